import re
import shlex

import pytest


def command_names(cli):
    listing = cli("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_version(cli):
    assert re.fullmatch(r"slotwise \d+\.\d+\.\d+\n", cli("--version").stdout)


def test_every_command_has_help_with_an_example(cli):
    for name in command_names(cli):
        text = cli("help", name).stdout
        assert text == cli(name, "--help").stdout
        assert f"Examples:\n  slotwise {name}" in text


def test_no_command(cli):
    assert "slotwise help" in cli.refusal()


def test_unknown_command_suggests_the_nearest(cli):
    assert 'did you mean "help"' in cli.refusal("hlep")


def test_escapes_in_an_argument_do_not_reach_the_terminal(cli):
    message = cli.refusal("a\x1b[2J\u009b\u202eb")
    assert r"a\x1b[2J\u009b\u202eb" in message


def test_every_example_parses(cli, tmp_path):
    for name in command_names(cli):
        for example in re.findall(r"^  slotwise (.*)", cli("help", name).stdout.split("Examples:")[1], re.MULTILINE):
            assert 'See "slotwise help' not in cli(*shlex.split(example), expect=None, cwd=tmp_path).stderr, example


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("size", "size needs FILE..."),
        ("tensors a b", '"b" is one too many'),
        ("build a", "build needs --output"),
        ("size a --aling 4", "did you mean --align?"),
        ("size a -json", "did you mean --json?"),
        ("size a --json=1", "takes no value"),
        ("size a --mode", "needs a value"),
        ("size a --mode --json", "needs a value"),
        ("size a --mode=tigth", 'did you mean "tight"?'),
        ("size a --mode tight --mode parallel", "given twice"),
        ("plan a --capacity 8G", "ambiguous"),
        ("plan a --capacity 1.5", "not a size"),
        ("plan a --capacity -1", "not a size"),
        ("plan a --capacity 16EiB", "overflows"),
        ("--json size a", "before the command"),
    ],
)
def test_bad_usage(cli, words, message):
    assert message in cli.refusal(*words.split())


@pytest.mark.parametrize(
    ("size", "exactly"), [("4096", 4096), ("64KiB", 65536), ("1.5GB", 1500000000), ("0.1 kib", 102), ("2B", 2)]
)
def test_sizes(cli, write, size, exactly):
    for asked, status in [(exactly, 0), (exactly + 1, 1)]:
        cli("plan", write(f"id,lower,upper,size\na,0,1,{asked}\n"), f"--capacity={size}", expect=status)


def test_two_dashes_end_the_options(cli, write):
    path = write("id,lower,upper,size\n", "--help")
    assert cli("plan", "--", "--help", cwd=path.parent).stdout == "id,lower,upper,size,offset\n"
