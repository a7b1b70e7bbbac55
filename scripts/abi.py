#!/usr/bin/env python3
"""Compares the built libraries with the stored description of their public ABI, or records it anew.

    scripts/abi.py check|record [BUILD FOLDER]

Additions and raised limits pass. Any other difference fails: record it only if programs written against the stored ABI
still compile and work, as when a struct that starts with `struct_size` gains a field at its end.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STORED = ROOT / "tests/compat/abi"
HEADERS = ROOT / "include/slotwise"
FUNCTION = re.compile(r"^SW_API [^;(]*?(sw_\w+)\([^;]*\)", re.M)
# What abidiff does not see, or calls harmless, is compared as text: macros, enumerators that no signature mentions,
# inline functions, the members of unions, `const`, and the names of types, fields and parameters.
CONSTANT = re.compile(r"#define (SW_\w+) +([^\n]+)|\b(SW_\w+) = ([^,}\n]+)")
STRUCT = re.compile(r"^typedef struct (\w+) \{(.*?)^\}", re.M | re.S)
DECLARATION = re.compile(r"^SW_API (?:SW_MUST_USE )?([^;]*)|^(static inline [^{]*|typedef [^;{]*)|\} (sw_\w+);", re.M)


def header_texts() -> Iterator[tuple[str, str]]:
    for path in sorted(HEADERS.iterdir()):
        yield path.name, re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)


def describe(library: Path, description: Path) -> None:
    """Describes a stand-in with the library's exports and the headers' types, in which opaque structs stay opaque."""
    exports = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True).split()
    functions = (match for _, text in header_texts() for match in FUNCTION.finditer(text))
    source = "#include <slotwise/slotwise.h>\n" + "".join(
        f"{m[0]} {{ for (;;); }}\n" for m in functions if m[1] in exports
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


def constants() -> Iterator[str]:
    for header, text in header_texts():
        for match in CONSTANT.finditer(text):
            name, value = match[1] or match[3], (match[2] or match[4]).strip()
            if header == "limits.h":
                yield f"{name} >= {eval(value.replace('U', ''))}"
            else:
                yield name if header == "version.h" else f"{name} {value}"


def declarations() -> Iterator[str]:
    for _, text in header_texts():
        found = [match[1] or match[2] or f"typedef {match[3]}" for match in DECLARATION.finditer(text)]
        for struct in STRUCT.finditer(text):
            fields = re.findall(r"[^;{}]+(?=;)", struct[2])
            found += [f"{struct[1]}: {field}" for field in fields if not re.search(r"\breserved\d*\b", field)]
        yield from (" ".join(declaration.split()).replace("( ", "(") for declaration in found)


LISTS = {"constants.txt": constants, "declarations.txt": declarations}


def is_kept(line: str, current: set[str]) -> bool:
    limit, mark, least = line.partition(" >= ")
    if not mark:
        return line in current
    return any(int(now.split()[-1]) >= int(least) for now in current if now.startswith(limit + mark))


def lost_lines() -> list[str]:
    current = {*constants(), *declarations()}
    lines = (line for name in LISTS for line in (STORED / name).read_text().splitlines())
    return [f"changed or removed: {line}" for line in lines if not is_kept(line, current)]


def check(build: Path) -> list[str]:
    faults = [differences(path, build / "lib" / f"{path.stem}.so") for path in sorted(STORED.glob("*.abi"))]
    return [fault for fault in faults if fault] + lost_lines()


def record(build: Path) -> None:
    STORED.mkdir(exist_ok=True)
    for library in sorted((build / "lib").glob("*.so")):
        describe(library, STORED / f"{library.stem}.abi")
    for name, lines in LISTS.items():
        (STORED / name).write_text("\n".join(sorted(set(lines()))) + "\n")


def main() -> None:
    if len(sys.argv) not in (2, 3) or sys.argv[1] not in ("check", "record"):
        sys.exit(__doc__)
    build = Path(sys.argv[2]) if len(sys.argv) == 3 else ROOT / "build"
    if missing := [path.stem for path in sorted(STORED.glob("*.abi")) if not (build / f"lib/{path.stem}.so").exists()]:
        sys.exit(f"{build} lacks {', '.join(missing)}; build everything first")
    if sys.argv[1] == "record":
        record(build)
    elif faults := check(build):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
