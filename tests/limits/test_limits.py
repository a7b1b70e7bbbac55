import re

import pytest

from bench.hostile_inputs import CASES, cap_memory, graph, task


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.make.__name__)
def test_a_hostile_file_is_refused_for_its_cause_within_the_memory_cap(cli, write, case):
    assert "partial" not in cli(case.command, write(case.make(False)), preexec_fn=cap_memory).stdout
    path = write(case.make(True))
    done = cli(case.command, path, expect=case.status, preexec_fn=cap_memory)
    path.unlink()  # some are large
    refusal = done.stderr.split("input:", 1)[1] if case.status else done.stdout
    assert case.cause in refusal
    assert "out of host memory" not in refusal


@pytest.mark.parametrize("size", [0, 5 << 30])
def test_empty_and_huge_tensors_are_planned_stored_and_run(cli, write, tmp_path, size):
    buffers = [{"name": "t", "bytes": 64}, {"name": "y", "bytes": size, "kind": "output"}]
    tail = {"offset": max(size - 8, 0), "bytes": min(size, 8)}
    tasks = [task("a", {"out": "t"}), task("b", {"in": "t"}, {"out": "y", **tail})]
    assert cli.json("run", write(graph(buffers=buffers, tasks=tasks)))["ok"]
    buffers[0]["bytes"] = size
    cli("build", write(graph(buffers=buffers, tasks=tasks)), "-o", tmp_path / "plan.swg")
    assert cli.json("size", tmp_path / "plan.swg")["graphs"][0]["heap_bytes"] == size


def test_the_table_has_every_limit_with_its_value(root):
    header = re.findall(
        r"#define (SW_\w+) ([-<()\dU ]+?)(?: +/\*.*)?$", (root / "include/slotwise/limits.h").read_text(), re.M
    )
    table = re.findall(r"^\| `(SW_\w+)` \| ([\d,]+) \|", (root / "docs/reference/limits.md").read_text(), re.M)
    assert len(header) == (root / "include/slotwise/limits.h").read_text().count("#define SW_")
    assert {name: int(value.replace(",", "")) for name, value in table} == {
        name: eval(value.replace("U", "")) for name, value in header
    }
