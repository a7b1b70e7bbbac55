"""The manual's test notices what is wrong."""

import pytest

from tests.docs.pages import blocks_of, broken_links
from tests.docs.runner import Runner


@pytest.fixture
def run(write, build, tmp_path):
    (tmp_path / "root").mkdir()
    runner = Runner(tmp_path / "root", build)

    def run_block(language, text, comment=""):
        (block,) = blocks_of(write(f"Text.\n\n{comment}\n```{language}\n{text}\n```\n", "page.md"))
        runner.run(block)

    return run_block


@pytest.mark.parametrize(
    ("language", "right", "wrong"),
    [
        ("sh", "slotwise --version\ntrue", "slotwise --verison\ntrue"),
        ("console", "$ seq 5\n1\n...\n5", "$ seq 5\n1\n...\n4"),
        ("console", "$ echo a b c\na ... c\n$ true", "$ echo a b c\n$ true"),
        ("console", "$ slotwise sise\nslotwise: ...\n...", "$ slotwise sise\n..."),
        ("c", "int main(void) { return 0; }", "int main(void) { return 1; }"),
        ("c", "const char *name;\nname = sw_version();", "const char *name;\nname = sw_verison();"),
        ("c", "typedef struct sw_region {\n...\n} sw_region;", "typedef struct sw_regoin {\n...\n} sw_region;"),
        ("json", '{"slotwise": 1, "buffers": [], "tasks": []}', '{"slotwise": 1, "bufers": []}'),
        ("python", "import json", "import jsno"),
    ],
)
def test_a_wrong_block_fails(run, language, right, wrong):
    run(language, right)
    with pytest.raises(AssertionError):
        run(language, wrong)


def test_a_block_needs_a_language(run):
    run("text", "words")
    with pytest.raises(AssertionError, match="unknown language"):
        run("", "words")


def test_a_block_that_is_not_run_is_skipped_and_names_real_scripts(run):
    with pytest.raises(pytest.skip.Exception, match=r"^benchmark: too slow"):
        run("sh", "scripts/test", "<!-- not run: benchmark: too slow -->")
    with pytest.raises(AssertionError, match="CI allows only"):
        run("sh", "scripts/test", "<!-- not run: too slow -->")
    with pytest.raises(AssertionError, match="does not exist"):
        run("sh", "scripts/tset", "<!-- not run: benchmark: too slow -->")


def test_broken_links(write):
    write("# The `size` command\n", "other.md")
    links = "[a](other.md#the-size-command) [b](other.md#size) ![c](gone.png) [d](https://example.com) `x[0](y)`"
    assert list(broken_links(write(links, "page.md"))) == ["other.md#size", "gone.png"]
