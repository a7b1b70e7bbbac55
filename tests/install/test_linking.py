import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.docs.pages import BLOCKS
from tests.install.tools import PARTS, PROGRAM, configure, module_of, needed, run

HEAD = "cmake_minimum_required(VERSION 3.22)\nproject(loader C)\n"
SNIPPETS = [block for block in BLOCKS if block.language == "cmake" and "not run" not in block.notes]
# Run in the parent project, after Slotwise is added.
NO_LEAKS = """
foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
  get_directory_property(value ${property})
  string(APPEND leaked "${value}")
endforeach()
string(APPEND leaked "${CMAKE_BUILD_TYPE}${CMAKE_C_STANDARD}${CMAKE_POSITION_INDEPENDENT_CODE}${CPACK_GENERATOR}")
if(NOT leaked STREQUAL "" OR TARGET test_support)
  message(FATAL_ERROR "leaked: ${leaked}")
endif()
"""


def program_using(part):
    return f"{PROGRAM}void (*used)(void) = (void (*)(void)){PARTS[part]};\n"


def check_kind(program, part, static):
    ours = {name for name in needed(program) if name.startswith("libslotwise")}
    assert ours == set() if static else f"lib{module_of(part)}" in ours


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("part", PARTS)
def test_pkg_config(libdir, prints_the_heap, write, part, static):
    asked = ["--cflags", "--libs", *["--static"] * static, module_of(part)]
    flags = run("pkg-config", *asked, PKG_CONFIG_PATH=libdir / "pkgconfig")
    if static:
        flags = re.sub(r"-l(slotwise\w*)", r"-l:lib\1.a", flags)
    source = write(program_using(part), "heap.c")
    run("cc", source, "-o", source.with_suffix(""), *shlex.split(flags))
    check_kind(source.with_suffix(""), part, static)
    prints_the_heap(source.with_suffix(""), LD_LIBRARY_PATH=libdir)


def test_find_package(prefix, prints_the_heap, tmp_path):
    text = HEAD + "find_package(slotwise 0.1 REQUIRED COMPONENTS sim cli)\n"
    targets = [(part, suffix) for part in PARTS for suffix in ["", "_static"]]
    for part, suffix in targets:
        (tmp_path / f"{part}.c").write_text(program_using(part))
        text += f"add_executable({part}{suffix} {part}.c)\n"
        text += f"target_link_libraries({part}{suffix} PRIVATE slotwise::{part}{suffix})\n"
    configure(tmp_path, text, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    for part, suffix in targets:
        check_kind(tmp_path / "build" / f"{part}{suffix}", part, static=suffix != "")
        prints_the_heap(tmp_path / "build" / f"{part}{suffix}")
    assert 'no part "tpu"' in configure(tmp_path, text.replace(" cli)", " tpu)"), expect=1)


def only_modules(folder, *names):
    """A search path on which pkg-config finds no other package."""
    folder.mkdir()
    for place in run("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":"):
        for name in names:
            for found in Path(place).glob(f"{name}.pc"):
                shutil.copy(found, folder)
    return folder


@pytest.mark.parametrize("block", SNIPPETS, ids=str)
def test_the_manuals_cmake(block, prefix, root, prints_the_heap, tmp_path):
    """A fragment gets the rest of a project, and every source file that it names is the manual's program."""
    text = block.text if "project(" in block.text else HEAD + block.text
    target = re.search(r"target_link_libraries\((\S+)", text)[1]
    if "add_executable" not in text:
        text = text.replace("target_link_libraries", f"add_executable({target} heap.c)\ntarget_link_libraries", 1)
    for name in re.findall(r"\w+\.c\b", text):
        (tmp_path / name).write_text(PROGRAM)
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DSLOTWISE_GIT_URL=unused", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]
    environment = {}
    if "set(SLOTWISE_PARTS sim)" in text:
        environment["PKG_CONFIG_LIBDIR"] = only_modules(tmp_path / "pc", "msgpack", "msgpack-c", "libxxhash", "libffi")
    configure(tmp_path, text + NO_LEAKS, *options, f"-DFETCHCONTENT_SOURCE_DIR_SLOTWISE={root}", **environment)
    run("cmake", "--build", tmp_path / "build", "--target", target)
    prints_the_heap(tmp_path / "build" / target)


def test_a_subproject_adds_nothing_to_its_parent(root, write, tmp_path):
    write(PROGRAM, "heap.c")
    text = f"""{HEAD}enable_testing()
        add_subdirectory("{root}" slotwise)
        add_executable(heap heap.c)
        target_link_libraries(heap PRIVATE slotwise::formats){NO_LEAKS}"""
    configure(tmp_path, text)
    build = tmp_path / "build"
    compiling = run("ninja", "-C", build, "-t", "commands", "-s", "CMakeFiles/heap.dir/heap.c.o")
    assert [word for word in shlex.split(compiling) if re.match("-[IWDfO]|-std", word)] == [f"-I{root}/include"]
    assert "Total Tests: 0" in run("ctest", "--test-dir", build, "-N")
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert not any(path.exists() for path in [tmp_path / "prefix", build / "compile_commands.json"])
    assert 'no part "simm"' in configure(tmp_path, text, "-DSLOTWISE_PARTS=simm", expect=1)
