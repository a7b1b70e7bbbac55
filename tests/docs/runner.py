"""Runs one block of the manual, in a folder that stands in for the project's root."""

import json
import os
import re
import subprocess
import sys
from functools import cache

import pytest

from scripts.check_skips import ALLOWED
from tests.conftest import find_corpus
from tests.docs.pages import ROOT

NOT_CODE = {"text", "csv", "cpp", "cmake"}  # tests/install builds the CMake blocks
ELLIPSIS = re.compile(r"^(?:/\* *(?:\.\.\.|…) *\*/|\.\.\.|…)$", re.MULTILINE)
C_ERRORS = ["-Werror=implicit", "-Werror=incompatible-pointer-types", "-Werror=int-conversion"]
SEPARATOR = "--- next command ---"


def unindented(text):
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())


@cache
def c_sources():
    folders = [path for path in ROOT.iterdir() if not path.name.startswith((".", "build"))]
    return [unindented(path.read_text(errors="replace")) for folder in folders for path in folder.rglob("*.[ch]")]


def is_excerpt(text):
    pattern = ".*?".join(re.escape(piece.strip()) for piece in ELLIPSIS.split(unindented(text)))
    return any(re.search(pattern, source, re.DOTALL) for source in c_sources())


def matches(expected, shown):
    lines = [
        r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
        for line in expected.rstrip().splitlines()
    ]
    return re.fullmatch("".join(lines), shown.rstrip() + "\n" if shown.strip() else "") is not None


def check_names(text):
    for name in re.findall(r"(?<![\w./-])(?:\./)?((?:scripts|bench|examples|tests|\.ci)/[\w./-]*\w)", text):
        assert (ROOT / name).exists(), f"{name} does not exist"


class Runner:
    def __init__(self, folder, build):
        """The folder links to each entry of the project, so new files at its top stay out of the tree."""
        self.folder, self.build = folder, build
        for entry in ROOT.iterdir():
            if entry.name not in ("build", ".git"):
                (folder / entry.name).symlink_to(entry)
        (folder / "build").mkdir()
        for entry in build.iterdir():
            (folder / "build" / entry.name).symlink_to(entry)
        self.environment = {
            **os.environ,
            "PATH": f"{build}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
            "PYTHONPATH": str(build / "python"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.python_so_far = ""
        self.last_line = 0

    def call(self, *command, check=True):
        done = subprocess.run(
            [*map(str, command)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=600,
            check=False,
        )
        assert not check or done.returncode == 0, f"exit {done.returncode}:\n{done.stdout}"
        return done

    def save(self, name, text):
        path = self.folder / name
        assert path.resolve().is_relative_to(self.folder.resolve()), f"{name} is a file of the project"
        path.write_text(text)
        return path

    def run(self, block):
        self.last_line = block.line
        if "file" in block.notes:
            self.save(block.notes["file"], block.text)
        if "not run" in block.notes:
            check_names(block.text)
            kind = "benchmark: " if block.page.parent.name == "benchmarks" else ""
            reason = kind + block.notes["not run"]
            assert reason.startswith(ALLOWED), f"CI allows only a reason that starts with one of {ALLOWED}"
            pytest.skip(reason)
        if "corpus" in block.notes:
            name, _, source = block.notes["corpus"].partition("=")
            (self.folder / name).symlink_to(find_corpus() / source)
        if block.language not in NOT_CODE:
            assert hasattr(self, f"run_{block.language}"), f'unknown language "{block.language}"'
            getattr(self, f"run_{block.language}")(block.text)

    def run_sh(self, text):
        self.call("bash", "-euxo", "pipefail", "-c", text)

    def run_console(self, text):
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
        assert text.startswith("$ ")
        script = "".join(f"{command}\necho '{SEPARATOR}' $?\n" for command, _ in steps)
        results = re.findall(f"(.*?){SEPARATOR} (\\d+)\n", self.call("bash", "-c", script).stdout, re.DOTALL)
        for (command, expected), (shown, status) in zip(steps, results, strict=True):
            assert matches(expected, shown), f"$ {command}\n{shown}"
            # A refusal must be shown, not hidden by an ellipsis.
            assert status == "0" or expected.strip(". \n"), f"$ {command}\nexit {status}:\n{shown}"

    def run_c(self, text):
        compiler = ["cc", "-std=gnu11", *C_ERRORS, f"-I{ROOT}/include", f"-I{ROOT}"]
        if re.search(r"\bint main\(", text) and not ELLIPSIS.search(unindented(text)):
            libraries = [*self.build.glob("lib/libslotwise*.so"), f"-Wl,-rpath,{self.build}/lib", "-lm"]
            self.call(*compiler, self.save("snippet.c", text), "-o", "snippet", *libraries)
            self.call("./snippet")
        elif not is_excerpt(text):
            head = "".join(f"#include <{name}.h>\n" for name in ["slotwise/slotwise", "stdio", "stdlib", "string"])
            body = f'#include "{ROOT}/tests/docs/harness.h"\nint snippet(void) {{\n{text}}}\n'
            trials = [
                self.call(*compiler, "-fsyntax-only", self.save("snippet.c", head + form), check=False)
                for form in [text, body]
            ]
            assert any(done.returncode == 0 for done in trials), f"no excerpt, nor does it compile:\n{trials[1].stdout}"

    def run_json(self, text):
        value = json.loads(text)
        if isinstance(value, dict) and "slotwise" in value:
            self.call("slotwise", "size", self.save("snippet.json", text))

    def run_python(self, text):
        """A page's blocks are one program, so the earlier ones run again first."""
        program = self.python_so_far + text
        self.call(sys.executable, self.save("snippet.py", program))
        self.python_so_far = program
