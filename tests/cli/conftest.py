import os

import pytest


@pytest.fixture(scope="session")
def faults(build):
    """An environment in which calls fail. preload/faults.c lists the settings."""

    def environment(**settings):
        asked = {f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}
        return os.environ | asked | {"LD_PRELOAD": str(build / "tests/libcli_faults.so")}

    return environment


@pytest.fixture
def unnamed_files(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no O_TMPFILE")
