"""Programs planned by Slotwise, run in ExecuTorch's own runtime."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.memory_planning import Verifier, greedy
from executorch.exir.passes import MemoryPlanningPass
from executorch.runtime import Runtime
from slotwise.executorch import memory_planning_pass
from torch import nn

pytestmark = pytest.mark.frameworks


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.narrow = nn.Conv2d(8, 24, 3, padding=1), nn.Conv2d(24, 8, 1)

    def forward(self, x):
        for _ in range(3):
            x = x + self.narrow(self.wide(x).relu()).cumsum(1).sin()
        return x.flatten(1).softmax(1), x.amax(1, keepdim=True)


class Branches(nn.Module):
    def forward(self, x):
        kept = x.exp()
        return kept + torch.cond(x.sum() > 0, lambda a: a.sin() * a.cos(), lambda a: a.tanh() + 1, (x * 2,))


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(4, 8, 6, 6))

    def forward(self, x):
        self.rows.index_put_((torch.tensor([1, 2]),), x.sin())
        return (x.cos() * 2).index_put((torch.tensor([0]),), self.rows[2:3]) + self.rows[1]


def lower(model, x, planner, *, delegate=False, dynamic=False, **config):
    shapes = ({0: torch.export.Dim("batch", min=1, max=6)},) if dynamic else None
    exported = torch.export.export(model, (x,), dynamic_shapes=shapes)
    edge = to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()] if delegate else None)
    return edge.to_executorch(ExecutorchBackendConfig(memory_planning_pass=planner, **config))


def run(program, inputs):
    loaded = Runtime.get().load_program(program.buffer)
    method = loaded.load_method("forward")
    outputs = [[output.clone() for output in method.execute([x])] for x in inputs]
    return outputs, sum(program.executorch_program.execution_plan[0].non_const_buffer_sizes)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (Residual, {}),
        (Residual, {"delegate": True}),
        (Residual, {"dynamic": True}),
        (Residual, {"run_reinplace_pass": True}),
        (Branches, {}),
        (Cache, {}),
        (Cache, {"run_reinplace_pass": True}),
    ],
)
def test_same_outputs_in_no_more_memory(make, options):
    torch.manual_seed(0)
    model, x = make().eval(), torch.rand(2, 8, 6, 6)
    inputs = [x, -x, *([torch.rand(6, 8, 6, 6)] if options.get("dynamic") else [])]
    ours = lower(model, x, memory_planning_pass(with_greedy=False), **options)
    planned = ours.exported_program()
    assert Verifier(planned.graph_module, True, True, True, planned.graph_signature).verify_storage_reuse() > 0

    outputs, arena = run(ours, inputs)
    default_outputs, default_arena = run(lower(model, x, MemoryPlanningPass(), **options), inputs)
    assert arena <= default_arena
    torch.testing.assert_close(outputs, default_outputs, rtol=0, atol=0)
    for given, got in zip(inputs, outputs, strict=True):
        expected = model(given)
        torch.testing.assert_close(
            got, list(expected) if isinstance(expected, tuple) else [expected], rtol=1e-4, atol=1e-4
        )


def test_beside_greedy_with_the_passes_own_options():
    model, x = Residual().eval(), torch.rand(2, 8, 6, 6)
    options = {"alloc_graph_input": False, "alignment": 64}
    outputs, arena = run(lower(model, x, memory_planning_pass(effort="fast", **options)), [x])
    default_outputs, default_arena = run(lower(model, x, MemoryPlanningPass(**options)), [x])
    assert arena <= default_arena
    assert arena % 64 == 0
    torch.testing.assert_close(outputs, default_outputs, rtol=0, atol=0)


@pytest.mark.parametrize("is_safe", [True, False])
def test_a_smaller_greedy_plan_wins_only_if_it_is_safe(monkeypatch, is_safe):
    model, x = Residual().eval(), torch.rand(2, 8, 6, 6)
    greedy_arena = run(lower(model, x, MemoryPlanningPass()), [])[1]

    def without_reuse(rows, **_):
        sizes = np.array([size for _, _, size in rows])
        return SimpleNamespace(offsets=sizes.cumsum() - sizes, heap_bytes=int(sizes.sum()))

    def overlapping(*args):
        result = greedy(*args)
        for place in result.spec_dict.values():
            place.mem_offset = 0
        return result

    monkeypatch.setattr("slotwise.executorch.plan", without_reuse)
    monkeypatch.setattr("executorch.exir.memory_planning.greedy", greedy if is_safe else overlapping)
    (outputs,), arena = run(lower(model, x, memory_planning_pass()), [x])
    assert arena == greedy_arena if is_safe else arena > greedy_arena
    torch.testing.assert_close(outputs, list(model(x)), rtol=1e-4, atol=1e-4)
