import json
import re
import shlex
import shutil

import pytest

from tests.install.tools import PROGRAM, run


@pytest.fixture(scope="module")
def package(build, tmp_path_factory):
    if shutil.which("dpkg-shlibdeps") is None:
        pytest.skip("dpkg-dev is not installed")
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    (made,) = folder.glob("*.deb")
    run("dpkg-deb", "--extract", made, folder / "root")
    return made


@pytest.fixture
def usr(package):
    return package.parent / "root/usr"


def heap_from(usr, *words):
    return json.loads(run(usr / "bin/slotwise", "size", *words, "--json", cwd=usr))["slot"]["heap_bytes"]


def test_dependencies(package):
    depends = {item.split()[0] for item in run("dpkg-deb", "--field", package, "Depends").split(",")}
    for library in [
        "libc6",
        "libxxhash",
        "libmsgpack",
        "libffi",
        "libyajl",
        "zlib",
        "libzstd",
        "liblz4",
        "libopenblas",
    ]:
        assert any(name.startswith(library) for name in depends), library
    assert not any(name.endswith("-dev") or "slotwise" in name for name in depends)


def test_layout(package, usr):
    for path in ["man/man1/slotwise.1.gz", "doc/slotwise/copyright", "zsh/vendor-completions/_slotwise"]:
        assert (usr / "share" / path).is_file()
    for line in run("dpkg-deb", "--contents", package).splitlines():
        assert re.match(r"(l.........|[d-]rw.r-.r-.) root/root .* \./usr/", line), line


def test_it_sizes_the_example(cli, root, usr):
    words = [root / "examples/model.onnx", "--dim=batch=1,4,8"]
    assert heap_from(usr, *words) == cli.json("size", *words)["slot"]["heap_bytes"] > 0


def test_it_sizes_a_real_model(cli, corpus, usr):
    words = [corpus / "onnx/resnet50.onnx", "--dim=batch=1,height=224,width=224"]
    assert heap_from(usr, *words) == cli.json("size", *words)["slot"]["heap_bytes"] > 0


def test_a_program_links_its_library(usr, write, prints_the_heap):
    modules = next(usr.rglob("pkgconfig"))
    flags = run("pkg-config", "--cflags", "--libs", "slotwise", PKG_CONFIG_PATH=modules)
    source = write(PROGRAM, "heap.c")
    run("cc", source, "-o", source.with_suffix(""), *shlex.split(flags))
    prints_the_heap(source.with_suffix(""), LD_LIBRARY_PATH=modules.parent)
