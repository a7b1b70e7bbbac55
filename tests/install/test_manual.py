"""The installed man page and completions."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.install.tools import run

COMPLETIONS = [
    ("slotwise rep", ["report"]),
    ("slotwise help fi", ["fit"]),
    ("slotwise fit model.onnx --bud", ["--budget"]),
    ("slotwise size --var", []),
    ("slotwise size --mode b", ["balanced"]),
]


def need(program):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")


def test_the_man_page_has_every_command_option_and_example(cli, prefix):
    need("groff")
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=400n", prefix / "share/man/man1/slotwise.1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    names = re.findall(r"^  (\w+)  ", cli("--help").stdout, re.MULTILINE)
    assert "fit" in names
    for name in names:
        for part in re.findall(r"^  (slotwise .*|--[\w-]+)", cli("help", name).stdout, re.MULTILINE):
            assert part in done.stdout


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        *COMPLETIONS,
        ("slotwise size --alias = v", ["views"]),
        ("slotwise size --effort =", ["fast", "default", "max"]),
        ("slotwise size mod", []),
    ],
)
def test_bash(prefix, line, offers):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _slotwise; echo "${COMPREPLY[@]}"'
    completion = prefix / "share/bash-completion/completions/slotwise"
    assert run("bash", "-c", script, completion, *line.split()).split() == offers


@pytest.mark.parametrize(("line", "offers"), COMPLETIONS)
def test_fish(prefix, tmp_path, line, offers):
    need("fish")
    script = f"source {shlex.quote(str(prefix))}/share/fish/vendor_completions.d/slotwise.fish; complete -C '{line}'"
    shown = run("fish", "--no-config", "-c", script, cwd=tmp_path, HOME=tmp_path, PATH=f"{prefix}/bin:/usr/bin:/bin")
    assert [offer.split("\t")[0] for offer in shown.splitlines()] == offers


def test_zsh(prefix, tmp_path):
    """Completion needs a terminal, so each line is typed with a tab, and a function prints what it became."""
    need("zsh")
    script = r"""
        zmodload zsh/zpty
        zpty shell zsh -f
        zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
        zpty -w shell "slotwise() { print \"got\"\": \$*\" }"
        for line in $@[2,-1]; do
            zpty -w shell "$line"$'\t'
            zpty -r shell shown $'*got: *\n'
            print -r -- ${shown##*got: }
        done
        zpty -d shell"""
    lines = [line for line, _ in COMPLETIONS]
    shown = run("timeout", "60", "zsh", "-fc", script, "zsh", prefix / "share/zsh/site-functions", *lines, cwd=tmp_path)
    last_words = [line.split()[-1].rstrip("=") for line in shown.splitlines() if line.strip()]
    assert last_words == [offers[0] if offers else line.split()[-1] for line, offers in COMPLETIONS]
