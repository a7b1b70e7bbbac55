"""Programs with cond, map and scan give eager's outputs in ExecuTorch's own runtime."""

import itertools
import logging

import pytest
import slotwise.executorch
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.backend.partitioner import PartitionResult
from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite, greedy
from executorch.exir.passes import MemoryPlanningPass
from executorch.runtime import Runtime
from slotwise.executorch import memory_planning_pass
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan

from bench.executorch_control_flow import Case, Pools

pytestmark = pytest.mark.frameworks

X = torch.linspace(0.5, 2, 32).view(4, 8)
SIGNS = [torch.tensor(signs) for signs in itertools.product([1.0, -1.0], repeat=2)]


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, signs):
        return self.function(x, signs[0] > 0, signs[1] > 0)


def lower(function, planner, partitioner=None, **config):
    edge = to_edge_transform_and_lower(torch.export.export(Function(function), (X, SIGNS[0])), partitioner=partitioner)
    return edge.to_executorch(ExecutorchBackendConfig(memory_planning_pass=planner, **config))


def equals_eager(function, lowered):
    program = Runtime.get().load_program(lowered.buffer)
    method = program.load_method("forward")
    for call, signs in enumerate(SIGNS + SIGNS[::-1]):
        with torch.compiler.set_stance("force_eager"):
            expected = Function(function)(X + call, signs)
        got = method.execute([X + call, signs])
        if not all(torch.allclose(a, b, atol=1e-4) for a, b in zip(got, expected, strict=True)):
            return False
    return True


def arenas(lowered):
    return lowered.executorch_program.execution_plan[0].non_const_buffer_sizes


def itself(x):
    """ExecuTorch drops this copy, so the branch returns its operand."""
    return torch.slice_copy(x, 0, 0, len(x))


def two_conds(x, p, q):
    a = torch.cond(p, lambda y: y * 2, lambda y: y * 3, (x,))
    b = torch.cond(q, lambda y: y * 10, lambda y: y * 20, (x,))
    return (a + b,)


def nested(x, p, q):
    def inner(y):
        return torch.cond(q, torch.sin, torch.cos, (y,)) - torch.cond(q, torch.exp, torch.tanh, (y,))

    return (torch.cond(p, inner, lambda y: torch.cond(q, inner, torch.neg, (y * 2,)), (x,)) * inner(x + 1),)


def viewed_result(x, p, q):
    return (torch.cond(p, torch.sin, torch.cos, (x,)).view(8, 4) * 2,)


def returned_operand(x, p, q):
    a = torch.cond(p, itself, torch.cos, (x.sin(),))
    return a, (x * 2).exp().tanh() + a.view(8, 4).sum()


def one_tensor_for_two_results(x, p, q):
    a, b = torch.cond(p, lambda y: (z := y.sin(), itself(z)), lambda y: (y.cos(), y.exp()), (x,))
    return (a.view(-1) * 2 + b.view(-1),)


def updated_result(x, p, q):
    a = torch.cond(p, torch.sin, torch.cos, (x,))
    b = torch.cond(q, torch.neg, torch.exp, (x,))
    return (a.view(8, 4).index_put((torch.tensor([1]),), b[0, :4]) + 1,)


def map_after_a_cond(x, p, q):
    a = torch.cond(p, torch.sin, torch.cos, (x,))
    return (a + map_rows(lambda row, b: torch.cond(q, torch.exp, torch.neg, (row,)) + b.view(8, 4).sum(1), x, a * 2),)


def scan_that_views_its_carry(x, p, q):
    a = torch.cond(p, torch.sin, torch.cos, (x,))
    last, rows = scan(lambda total, row: (total.view(2, 4).flip(0).reshape(8) + row, total * row), x[0] * 2, a)
    return last, rows + a


@pytest.mark.parametrize(
    "function",
    [
        two_conds,
        nested,
        viewed_result,
        returned_operand,
        one_tensor_for_two_results,
        updated_result,
        map_after_a_cond,
        scan_that_views_its_carry,
    ],
)
def test_outputs_equal_eager(function, caplog):
    # This turns on ExecuTorch's own check for overlap, which takes an updated view and its base for two tensors.
    caplog.set_level(logging.INFO if function is updated_result else logging.DEBUG)
    assert equals_eager(function, lower(function, memory_planning_pass(), run_reinplace_pass=True))


def test_the_comparison_notices_executorchs_own_plan():
    assert not equals_eager(two_conds, lower(two_conds, MemoryPlanningPass()))


@pytest.mark.parametrize("function", [two_conds, returned_operand])
def test_the_caller_lends_inputs_and_outputs(function):
    planner = memory_planning_pass(alloc_graph_input=False, alloc_graph_output=False)
    assert equals_eager(function, lower(function, planner))


def test_a_method_whose_only_tensors_are_its_branches():
    class Only(torch.nn.Module):
        def forward(self, x, test):
            return torch.cond(test, lambda y: y.sin().cos(), torch.exp, (x,))

    planner = memory_planning_pass(alloc_graph_input=False, alloc_graph_output=False)
    edge = to_edge_transform_and_lower(torch.export.export(Only(), (X, torch.tensor(True))))
    program = Runtime.get().load_program(
        edge.to_executorch(ExecutorchBackendConfig(memory_planning_pass=planner)).buffer
    )
    method = program.load_method("forward")
    for test, expected in [(True, X.sin().cos()), (False, X.exp())] * 2:
        torch.testing.assert_close(method.execute([X, torch.tensor(test)]), [expected])


def test_a_chain_of_conds_reuses_its_bytes():
    def chain(x, p, q):
        x = x.repeat(32, 1)
        for _ in range(5):
            x = torch.cond(p, torch.sin, torch.cos, (x,))
        return (x,)

    lowered = lower(chain, memory_planning_pass())
    assert equals_eager(chain, lowered)
    assert sum(arenas(lowered)) // (32 * X.nbytes) == 2


@pytest.mark.parametrize("with_greedy", [True, False])
def test_an_arena_that_only_a_branch_uses(with_greedy):
    def function(x, p, q):
        return (torch.cond(p, lambda y: y.sin() * 2, lambda y: y.sin() + 1, (x,)) + x,)

    lowered = lower(function, Pools(memory_planning_pass(with_greedy=with_greedy).memory_planning_algo))
    assert equals_eager(function, lowered)
    assert arenas(lowered)[2:] == [X.nbytes]


def test_branches_whose_results_lie_in_different_arenas():
    lowered = lower(viewed_result, Pools(memory_planning_pass().memory_planning_algo))
    assert equals_eager(viewed_result, lowered)
    assert arenas(lowered)[2:] == [X.nbytes]


@pytest.mark.parametrize("step", [1, -1])
def test_a_smaller_plan_in_ones_own_suite_does_not_win(step):
    def three_results(x, p, q):
        return (
            torch.cond(p, lambda y: y.sin().cos().exp(), torch.neg, (x,)) + torch.cond(q, torch.sin, torch.cos, (x,)),
        )

    def overlapping(*args):
        result = greedy(*args)
        for place in result.spec_dict.values():
            place.mem_offset = 0
        result.bufsizes[1] = X.nbytes
        return result

    for other in (greedy, overlapping):
        suite = MemoryPlanningAlgorithmSuite([other, slotwise.executorch.algorithm][::step])
        lowered = lower(three_results, MemoryPlanningPass(suite))
        assert equals_eager(three_results, lowered)
        assert arenas(lowered)[0] == 0


def test_a_delegate_in_a_branch_keeps_its_padding():
    def function(x, p, q):
        return (torch.cond(p, lambda y: y.sigmoid(), lambda y: y.cumsum(0), (x,)),)

    class InBranches(XnnpackPartitioner):
        def partition(self, program):
            (node,) = [
                node
                for branch in program.graph_module.children()
                for node in branch.graph.nodes
                if "sigmoid" in node.name
            ]
            node.meta["delegation_tag"] = "branch"
            return PartitionResult(program, {"branch": self.delegation_spec})

    plain, delegated = (lower(function, memory_planning_pass(), one) for one in (None, [InBranches()]))
    assert equals_eager(function, delegated)
    assert arenas(delegated)[1] == arenas(plain)[1] + 64


@pytest.mark.parametrize("seed", [1, 2, 3, 4, 6, 7, 10, 12, 13, 15, 22, 31, 33, 42, 5222])
def test_a_random_program_equals_eager(seed):
    case = Case(seed)
    assert case.equals_eager(case.lower(memory_planning_pass().memory_planning_algo))
