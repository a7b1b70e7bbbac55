import re
import subprocess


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


def test_a_failed_write_is_an_error(cli):
    with open("/dev/full", "w") as full:
        done = subprocess.run([cli.path, "--help"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert "cannot write to standard output" in done.stderr
