import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("file", "wrong", "right"),
    [
        ("graph/a.c", "sizing/plan.h", "abi/image.h"),
        ("base/a.c", "slotwise/graph.h", "slotwise/status.h"),
        ("sim/a.c", "devices/cuda/driver.h", "runtime/slot.h"),
        ("onnx/a.c", "graph/graph.h", "slotwise/graph.h"),
        ("cli/a.c", "cli/../graph/graph.h", "base/pool.h"),
        ("include/slotwise/graph.h", "base/pool.h", "slotwise/api.h"),
    ],
)
def test_an_include_that_points_the_wrong_way_fails(root, tmp_path, file, wrong, right):
    (tmp_path / file).parent.mkdir(parents=True)
    for header, status in (wrong, 1), (right, 0):
        (tmp_path / file).write_text(f'#include "{header}"\n')
        done = subprocess.run(
            [sys.executable, root / "scripts/check_includes.py", tmp_path], capture_output=True, text=True
        )
        assert done.returncode == status
        assert (header in done.stderr) == (status == 1)


def test_a_circle_of_includes_fails(root, tmp_path):
    (tmp_path / "graph").mkdir()
    (tmp_path / "graph/a.c").write_text('#include "graph/a.h"\n#include "graph/b.h"\n')
    for header, status in ("graph/a.h", 1), ("graph/c.h", 0):
        (tmp_path / "graph/b.h").write_text(f'#include "{header}"\n')
        done = subprocess.run(
            [sys.executable, root / "scripts/check_includes.py", tmp_path], capture_output=True, text=True
        )
        assert (done.returncode, "circle" in done.stderr) == (status, status == 1)
