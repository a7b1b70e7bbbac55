import random
import re

import pytest

from tests.cli.terminal import on_terminal


@pytest.fixture
def hard_rows(write):
    """No search reaches their bound, so it spends all of its effort."""
    draw = random.Random(1).randrange
    rows = [f"b{i},{(start := draw(3000))},{start + 1 + draw(300)},{1 + draw(99999)}" for i in range(3000)]
    return write("\n".join(["id,lower,upper,size", *rows]))


@pytest.mark.parametrize("command", ["size", "plan"])
def test_a_long_search_shows_progress_on_a_terminal(cli, hard_rows, command):
    shown = on_terminal(cli, command, hard_rows, "--effort=max", until="bound")
    assert re.match(r"\rsearching \(\d+ %\): heap [\d,]+, bound [\d,]+", shown)


def test_progress_is_erased_before_the_result_and_never_reaches_a_pipe(cli, hard_rows):
    piped = cli("size", hard_rows)
    assert piped.stderr == ""
    progress, result = on_terminal(cli, "size", hard_rows).replace("\r\n", "\n").split("Total", 1)
    assert re.fullmatch(r"((\rsearching [^\r]*)+\r +\r)*", progress)
    assert "Total" + result == piped.stdout


def test_size_names_the_tensors_of_the_peak_largest_first(cli, write):
    path = write("id,lower,upper,size\nearly,0,1,1024\nsmall,1,3,2048\nlarge,2,4,8192\nlate,3,4,1024\n")
    peak = on_terminal(cli, "size", path).split("Peak of ")[1].split("\r\n\r\n")[0].splitlines()
    assert "10.0 KiB live" in peak[0]
    assert [line.split() for line in peak[1:]] == [["8.00", "KiB", "large"], ["2.00", "KiB", "small"]]
