#!/usr/bin/env python3
"""Compares the built libraries with the stored description of their public ABI, or records it anew.

    scripts/abi.py check|record [BUILD FOLDER]

Additions pass. Any other difference fails: record it only if programs built against the stored ABI keep working,
as when a struct that starts with `struct_size` gains a field at its end.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Container, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STORED = ROOT / "tests/compat/abi"
HEADERS = ROOT / "include/slotwise"
FUNCTION = re.compile(r"^SW_API [^;(]*?(sw_\w+)\([^;]*\)", re.M)
# abidiff sees neither macros nor enumerators that no signature mentions. Limits and the version may move.
CONSTANT = re.compile(r"#define (SW_\w+) +([^\n]+)|\b(SW_\w+) = ([^,}\n]+)")
MOVING = {"limits.h", "version.h", "api.h"}


def header_texts(skipped: Container[str] = ()) -> Iterator[str]:
    for path in sorted(HEADERS.iterdir()):
        if path.name not in skipped:
            yield re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)


def describe(library: Path, description: Path) -> None:
    """Describes a stand-in with the library's exports and the headers' types, in which opaque structs stay opaque."""
    exports = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True).split()
    declarations = (match for text in header_texts() for match in FUNCTION.finditer(text))
    source = "#include <slotwise/slotwise.h>\n" + "".join(
        f"{m[0]} {{ for (;;); }}\n" for m in declarations if m[1] in exports
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "api.c").write_text(source)
        subprocess.run(
            ["gcc", "-g", "-shared", "-fPIC", "-I", HEADERS.parent, "api.c", "-o", "api.so"], cwd=folder, check=True
        )
        options = [
            "--no-show-locs",
            "--no-corpus-path",
            "--no-comp-dir-path",
            "--no-elf-needed",
            "--type-id-style",
            "hash",
        ]
        subprocess.run(["abidw", *options, "--out-file", description, "api.so"], cwd=folder, check=True)


def differences(stored: Path, library: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        current = Path(folder, stored.name)
        describe(library, current)
        done = subprocess.run(
            ["abidiff", "--no-added-syms", stored, current], capture_output=True, text=True, check=False
        )
    return done.stdout + done.stderr if done.returncode != 0 else ""


def constants() -> list[str]:
    matches = (match for text in header_texts(MOVING) for match in CONSTANT.finditer(text))
    return sorted(f"{m[1] or m[3]} {(m[2] or m[4]).strip()}" for m in matches)


def check(build: Path, stored: Path = STORED) -> list[str]:
    faults = [differences(path, build / "lib" / f"{path.stem}.so") for path in sorted(stored.glob("*.abi"))]
    lost = set((stored / "constants.txt").read_text().splitlines()) - set(constants())
    return [fault for fault in faults if fault] + [f"changed or removed: {constant}" for constant in sorted(lost)]


def record(build: Path) -> None:
    STORED.mkdir(exist_ok=True)
    for library in sorted((build / "lib").glob("*.so")):
        describe(library, STORED / f"{library.stem}.abi")
    (STORED / "constants.txt").write_text("\n".join(constants()) + "\n")


def main() -> None:
    if len(sys.argv) not in (2, 3) or sys.argv[1] not in ("check", "record"):
        sys.exit(__doc__)
    build = Path(sys.argv[2]) if len(sys.argv) == 3 else ROOT / "build"
    if sys.argv[1] == "record":
        record(build)
    elif faults := check(build):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
