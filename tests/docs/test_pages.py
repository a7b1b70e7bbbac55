import re

import pytest

from tests.docs.pages import BLOCKS, PAGES, ROOT, broken_links, prose_of
from tests.docs.runner import Runner, check_names

ELSEWHERE = [block for block in BLOCKS if "tested by" in block.notes]
HERE = [block for block in BLOCKS if block not in ELSEWHERE]


@pytest.fixture(scope="module")
def runners():
    """One for each page, so that a block finds the files that those above it wrote."""
    return {}


@pytest.mark.parametrize(
    "block",
    [pytest.param(block, marks=[pytest.mark.frameworks] if block.needs_frameworks else []) for block in HERE],
    ids=str,
)
def test_block(block, runners, build, tmp_path):
    if block.page not in runners:
        runners[block.page] = Runner(tmp_path, build)
    runner = runners[block.page]
    if block.needs_frameworks:  # its suite leaves out the blocks above it, which it may build on
        for earlier in HERE:
            is_due = earlier.page == block.page and runner.last_line < earlier.line < block.line
            if is_due and not earlier.notes.keys() & {"not run", "corpus"}:
                runner.run(earlier)
    runner.run(block)


@pytest.mark.parametrize("block", ELSEWHERE, ids=str)
def test_a_block_that_is_tested_elsewhere_names_real_files(block):
    assert (ROOT / block.notes["tested by"]).is_file()
    check_names(block.text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    assert list(broken_links(page)) == []


def test_no_block_escapes_by_being_indented():
    found = {page.name: re.findall(r"\n\n {4}(\S.*)", prose_of(page)) for page in PAGES}
    assert {name: lines for name, lines in found.items() if lines} == {}
