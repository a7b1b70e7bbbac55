"""What the installed libraries define and need, and what their headers declare."""

import re

import pytest

from tests.install.tools import PARTS, module_of, needed, run

STRICT = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def defined(path, *options):
    lines = run("nm", "--defined-only", "--extern-only", *options, path).splitlines()
    return {line.split()[2] for line in lines if len(line.split()) == 3}


def test_every_library_is_known_to_these_tests(libdir):
    assert {path.name for path in libdir.glob("*.so")} == {f"lib{module_of(part)}.so" for part in PARTS}


@pytest.mark.parametrize("part", PARTS)
def test_only_prefixed_symbols(libdir, part):
    stem = f"lib{module_of(part)}"
    for symbols in [defined(libdir / f"{stem}.so", "--dynamic"), defined(libdir / f"{stem}.a")]:
        assert PARTS[part] in symbols
        assert sorted(name for name in symbols if not name.startswith("sw_")) == []


def test_the_exports_are_the_declared_functions_each_once(prefix, libdir, write, tmp_path):
    source = write("".join(f"#include <slotwise/{path.name}>\n" for path in prefix.glob("include/slotwise/*")), "all.c")
    run("gcc", "-fsyntax-only", f"-I{prefix}/include", "-aux-info", tmp_path / "declared", source)
    declared = re.findall(r"slotwise/\w+\.h:.*\*/ extern [^(]*?(\w+) \(", (tmp_path / "declared").read_text())
    exported = [name for path in libdir.glob("*.so") for name in defined(path, "--dynamic")]
    assert "sw_plan_sizes" in declared
    assert sorted(exported) == sorted(set(declared))


def test_the_core_needs_little(libdir):
    libc = {"libc", "libpthread"}
    names = {name.replace("msgpack-c", "msgpackc") for name in needed(libdir / "libslotwise.so")}
    assert {name for name in names - libc if not name.startswith("ld-")} == {"libmsgpackc", "libxxhash"}


@pytest.mark.parametrize("part", PARTS)
def test_each_shared_library_names_all_that_it_needs(libdir, part):
    assert not re.search("undefined symbol|not found", run("ldd", "-r", libdir / f"lib{module_of(part)}.so"))


@pytest.mark.parametrize("compiler", ["gcc -std=c11 -x c", "g++ -std=c++11 -x c++", "g++ -std=c++20 -x c++"])
def test_each_header_compiles_alone(prefix, write, compiler):
    headers = sorted(path.name for path in prefix.glob("include/slotwise/*"))
    assert "plan.h" in headers
    sources = [write(f"#include <slotwise/{name}>\n" * 2 + "extern int not_empty;\n", f"{name}.c") for name in headers]
    run(*compiler.split(), *STRICT, f"-I{prefix}/include", *sources)


def test_cpp_links_every_function(prefix, libdir, write, tmp_path):
    """Which it cannot if slotwise.h lacks a header, or a header lacks extern "C"."""
    libraries = list(libdir.glob("*.so"))
    uses = [f"(void (*)()){name}," for path in libraries for name in defined(path, "--dynamic")]
    text = f"#include <slotwise/slotwise.h>\nvoid (*all[])() = {{{''.join(uses)}}};\nint main() {{}}\n"
    run("g++", f"-I{prefix}/include", write(text, "all.cpp"), "-o", tmp_path / "all", *libraries)
