"""Runs random programs with control flow in ExecuTorch's runtime, and compares their outputs with eager PyTorch's.

PYTHONPATH=build/python python bench/executorch_control_flow.py [--first SEED] [--count N] [--nested]
"""

import argparse
import copy
import itertools
import logging
import random
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import slotwise.executorch
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes import MemoryPlanningPass
from executorch.runtime import Runtime

SIDE = 4
CALLS = 6
# torch.cond and its kin export to these. Calling them directly saves compiling each body, which takes seconds.
HIGHER_ORDER = torch.ops.higher_order

# Each takes and gives matrices of SIDE columns. Values stay small, so that rounding does not grow.
OPERATORS: list[Callable[[Any, Any], Any]] = [
    lambda a, b: (a * 3).sin(),
    lambda a, b: (a + b).cos(),
    lambda a, b: (a * b + 0.5).tanh(),
    lambda a, b: a.view(-1, 2).flip(1).view(-1, SIDE) - b * 0.5,
    lambda a, b: a.view(-1).sin().view(-1, SIDE),
    lambda a, b: torch.cat([a, b, a], 1)[:, 3 : 3 + SIDE] * 0.9,
    lambda a, b: (a @ (b.t() @ a)).sin(),
    lambda a, b: a.repeat(1, 5).cos()[:, 1 : 1 + SIDE] + 0.25,
    lambda a, b: (a - b).index_put((b[0, :1].long() * 0,), a[1:2]),
]


@dataclass
class Step:
    kind: str  # operator, cond, map or scan
    operands: tuple[int, int]  # among the values so far
    choice: int
    bodies: Sequence["Body"] = ()


@dataclass
class Body:
    steps: list[Step]
    results: list[int]

    def count_conds(self) -> int:
        return sum((step.kind == "cond") + sum(body.count_conds() for body in step.bodies) for step in self.steps)

    def is_nested(self) -> bool:
        """Several conds in turn, one with another inside. More than six in all are slow to export."""
        conds = [step for step in self.steps if step.kind == "cond"]
        has_inner = any(body.count_conds() for step in conds for body in step.bodies)
        return len(conds) > 1 and has_inner and self.count_conds() <= 6


def make_body(rng: random.Random, inputs: int, results: int, depth: int, kinds: Sequence[str]) -> Body:
    steps, count = [], inputs
    for _ in range(rng.randint(3, 6) if depth == 0 else rng.randint(0, 3)):
        kind = rng.choice(kinds) if rng.random() < (0.6, 0.25, 0.15, 0)[depth] else "operator"
        made = {"cond": rng.randint(1, 2), "scan": 2}.get(kind, 1)
        bodies = [make_body(rng, 2, made, depth + 1, kinds) for _ in range({"operator": 0, "cond": 2}.get(kind, 1))]
        steps.append(Step(kind, (rng.randrange(count), rng.randrange(count)), rng.randrange(1000), bodies))
        count += made
    return Body(steps, [count - 1, *(rng.randrange(count) for _ in range(results - 1))])


def run_body(body: Body, signs: Any, *inputs: Any) -> list[Any]:
    values = list(inputs)
    for step in body.steps:
        values += run_step(step, signs, *(values[i] for i in step.operands))
    return values


def results_of(body: Body, signs: Any, a: Any, b: Any, copied: Callable[[Any], Any]) -> tuple[Any, ...]:
    """PyTorch lets a body return neither an input nor one tensor twice."""
    values = run_body(body, signs, a, b)
    return tuple(copied(values[i]) if i < 2 or i in body.results[:n] else values[i] for n, i in enumerate(body.results))


def run_step(step: Step, signs: Any, a: Any, b: Any) -> list[Any]:
    if step.kind == "operator":
        return [OPERATORS[step.choice % len(OPERATORS)](a, b)]
    if step.operands[0] == step.operands[1]:
        b = b + 1
    first, last = step.bodies[0], step.bodies[-1]
    if step.kind == "cond":
        # ExecuTorch drops a slice that takes everything, so that branch returns its operand itself.
        copied = torch.clone if step.choice % 2 else lambda x: torch.slice_copy(x, 1, 0, SIDE)
        return list(
            HIGHER_ORDER.cond(
                signs[step.choice % len(signs)] > 0,
                lambda x, y, signs: results_of(first, signs, x, y, copied),
                lambda x, y, signs: results_of(last, signs, x, y, copied),
                (a, b, signs),
            )
        )

    def trip(x: Any, y: Any, signs: Any) -> list[Any]:
        return list(results_of(first, signs, x, y, torch.neg))

    rows = torch.stack([a, b, a * b])
    if step.kind == "map":
        return [HIGHER_ORDER.map_impl(trip, [rows], [b, signs])[0].mean(0)]
    carried, stacked = HIGHER_ORDER.scan(trip, [a], [rows], (signs,))
    return [carried, stacked.mean(0)]


class Program(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, rng: random.Random, kinds: Sequence[str], has_state: bool) -> None:
        super().__init__()
        self.body, self.has_state = make_body(rng, 3, 2, 0, kinds), has_state
        self.weight = torch.nn.Parameter(torch.linspace(-1, 1, SIDE * SIDE).view(SIDE, SIDE), requires_grad=False)
        self.state = torch.nn.Buffer(torch.zeros(SIDE, SIDE))

    def forward(self, x: Any, signs: Any) -> tuple[Any, ...]:
        second, third = (self.state, self.weight) if self.has_state else (x.cos(), x @ self.weight)
        values = run_body(self.body, signs, x, second, third)
        # Some values stay live to the end, and the rest die early.
        total = sum(value * (i + 1) for i, value in enumerate(values[3::2]))
        first, last = values[self.body.results[0]], values[self.body.results[1]] + total
        if self.has_state:
            self.state.copy_(last.sin())
        return first, last


class Pools(MemoryPlanningPass):  # type: ignore[misc]
    """Puts the results of some operators in arenas of their own."""

    def run(self, module: Any, signature: Any = None) -> Any:
        for part in module.modules():
            for node in part.graph.nodes if isinstance(part, torch.fx.GraphModule) else ():
                if arena := {"sin.out": 2, "tanh.out": 3}.get(getattr(node.target, "__name__", "")):
                    node.meta["spec"].mem_id = arena
        return super().run(module, signature)


class Case:
    """One seed's methods and export options."""

    def __init__(self, seed: int) -> None:
        rng = random.Random(seed)
        self.seed = seed
        self.is_dynamic, self.has_pools, self.is_delegated, self.in_place = (rng.random() < 0.25 for _ in range(4))
        self.options: dict[str, Any] = rng.choice(
            [{}, {}, {"alignment": 128}, {"alloc_graph_input": False}, {"alloc_graph_output": False}]
        )
        kinds = ["cond"] if self.is_dynamic or rng.random() < 0.5 else ["cond", "cond", "map", "scan"]
        self.methods = {
            name: Program(rng, kinds, has_state=not (self.is_dynamic or self.is_delegated) and rng.random() < 0.4)
            for name in ["forward", "other"][: rng.choice([1, 1, 1, 2])]
        }
        if len(self.methods) > 1 and not self.has_pools and rng.random() < 0.5:
            self.options["share_mutable_buffers"] = True

    @cached_property
    def edge(self) -> Any:
        shapes = ({0: torch.export.Dim("rows", min=2, max=9)}, None) if self.is_dynamic else None
        example = (torch.ones(SIDE, SIDE), torch.ones(5))
        programs = {
            name: torch.export.export(one, example, dynamic_shapes=shapes) for name, one in self.methods.items()
        }
        return to_edge_transform_and_lower(programs, partitioner=[XnnpackPartitioner()] if self.is_delegated else None)

    def lower(self, algorithm: Any) -> Any:
        planner = (Pools if self.has_pools else MemoryPlanningPass)(memory_planning_algo=algorithm, **self.options)
        config = ExecutorchBackendConfig(memory_planning_pass=planner, run_reinplace_pass=self.in_place)
        return copy.deepcopy(self.edge).to_executorch(config)

    def equals_eager(self, lowered: Any) -> bool:
        """Calls the methods in turn, with signs that take different branches."""
        models = copy.deepcopy(self.methods)
        # The methods of one loaded program share its arenas, which only shared state survives.
        programs = {name: Runtime.get().load_program(lowered.buffer) for name in models}
        if self.options.get("share_mutable_buffers"):
            programs = dict.fromkeys(models, programs["forward"])
            for model in models.values():
                model.state = models["forward"].state
        loaded = [(programs[name].load_method(name), model) for name, model in models.items()]
        generator = torch.Generator().manual_seed(self.seed)
        for call in range(CALLS):
            rows = (9, 2, 5)[call % 3] if self.is_dynamic else SIDE
            x = torch.rand(rows, SIDE, generator=generator) - 0.5
            signs = torch.randn(5, generator=generator) if call > 1 else torch.full((5,), 1 - 2.0 * call)
            for method, model in loaded:
                expected = model(x, signs)
                got = method.execute([x.clone(), signs])
                if not all(torch.allclose(a, b, rtol=1e-3, atol=1e-3) for a, b in zip(got, expected, strict=True)):
                    return False
                if model.has_state:
                    # Each call can multiply a rounding error in the state tenfold, so eager goes on from the runtime's.
                    model.state.copy_(got[1].sin())
        return True


def arena_bytes(lowered: Any) -> int:
    return sum(sum(method.non_const_buffer_sizes) for method in lowered.executorch_program.execution_plan)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--nested", action="store_true", help="only programs with several conds, and one in another")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    totals: Counter[str] = Counter()
    cases = map(Case, itertools.count(options.first))
    chosen = (case for case in cases if not options.nested or case.methods["forward"].body.is_nested())
    for case in itertools.islice(chosen, options.count):
        ours = case.lower(slotwise.executorch.memory_planning_pass().memory_planning_algo)
        theirs = case.lower(None)
        try:
            theirs_right = case.equals_eager(theirs)
        except RuntimeError:  # its plan can lack an arena, and then does not load
            theirs_right = False
        row = {
            "programs": 1,
            "Slotwise right": int(case.equals_eager(ours)),
            "greedy right": int(theirs_right),
            "Slotwise larger than a right greedy": int(theirs_right and arena_bytes(ours) > arena_bytes(theirs)),
            "Slotwise bytes": arena_bytes(ours),
            "greedy bytes": arena_bytes(theirs),
        }
        print("seed", case.seed, *row.values(), flush=True)
        totals.update(row)
    for name, total in totals.items():
        print(f"{name}: {total:,}")
    return int(totals["Slotwise right"] != totals["programs"])


if __name__ == "__main__":
    raise SystemExit(main())
