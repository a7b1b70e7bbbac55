import json

import pytest

from .answers import AXES, met, task, unmet, unproven
from .binaries import FIXTURES


@pytest.fixture
def save(tmp_path):
    def write(content, name=None):
        path = tmp_path / (name or f"file{len(list(tmp_path.iterdir()))}")
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return write


@pytest.fixture
def graph(save):
    def write(*tasks, buffers=(), **more):
        state = {"name": "x", "bytes": 4096, "kind": "state"}
        return save({"slotwise": 1, "buffers": [state, *buffers], "tasks": tasks or [task()], **more})

    return write


@pytest.fixture
def admit(cli):
    def run(*args, device, code=None):
        done = cli(
            "admit", *args, "--device", device, *(["--code", FIXTURES / code] if code else []), "--json", expect=None
        )
        assert done.returncode in (0, 1), done.stderr
        answer = json.loads(done.stdout)
        assert answer["admitted"] == (done.returncode == 0) == (not answer["unmet"] and not answer["unproven"])
        assert set(unproven(answer)) <= set(answer["unchecked"])
        assert sorted([*unmet(answer), *met(answer), *answer["unchecked"]]) == sorted(AXES)
        return answer

    return run
