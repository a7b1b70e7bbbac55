import pytest

from tests.install.tools import run


@pytest.fixture(scope="session")
def prefix(build, tmp_path_factory):
    """An installation, moved so that no path from the time of installing can work."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def libdir(prefix):
    return next(prefix.rglob("libslotwise.a")).parent


@pytest.fixture(scope="session")
def prints_the_heap(cli, root, tmp_path_factory):
    """Checks a build of the manual's program."""
    plan = tmp_path_factory.mktemp("plan") / "model.swg"
    cli("build", root / "examples/model.onnx", "--dim=batch=3", "-o", plan)
    heap = cli.json("size", plan)["slot"]["heap_bytes"]

    def check(program, **environment):
        assert run(program, plan, **environment) == f"heap: {heap} bytes\n"

    return check
