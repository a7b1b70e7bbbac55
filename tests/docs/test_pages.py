import re

import pytest

from tests.docs.pages import BLOCKS, PAGES, ROOT, broken_links, prose_of
from tests.docs.runner import Runner


@pytest.fixture(scope="module")
def runners():
    """One for each page, so that a block finds the files that those above it wrote."""
    return {}


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_block(block, runners, build, tmp_path):
    if block.page not in runners:
        runners[block.page] = Runner(tmp_path, build)
    runners[block.page].run(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    assert list(broken_links(page)) == []


def test_no_block_escapes_by_being_indented():
    found = {page.name: re.findall(r"\n\n {4}(\S.*)", prose_of(page)) for page in PAGES}
    assert {name: lines for name, lines in found.items() if lines} == {}
