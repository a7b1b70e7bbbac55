"""Slotwise as ExecuTorch's memory planner. Its runtime needs no change.

config = ExecutorchBackendConfig(memory_planning_pass=slotwise.executorch.memory_planning_pass())
program = edge.to_executorch(config)
"""

import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ._arguments import Effort, choice
from ._errors import invalid
from ._lifetimes import plan

__all__ = ["algorithm", "memory_planning_pass"]

DEFAULT_ARENA = 1


def _base_of(spec: Any) -> tuple[Any, int]:
    """The spec whose bytes this one lies in, or None, and where. Releases name it differently."""
    if getattr(spec, "storage_base", None) is not None:
        return spec.storage_base, getattr(spec, "storage_base_offset", 0)
    return getattr(spec, "inplace_base", None), 0


def _find_homes(specs: list[Any], alignment: int) -> dict[Any, tuple[Any, int]]:
    """For each spec, the one that owns its bytes and its offset in that."""
    known = set(specs)
    homes: dict[Any, tuple[Any, int]] = {}
    for spec in specs:
        chain: list[tuple[Any, Any, int]] = []
        while spec not in homes:
            base, offset = _base_of(spec)
            if base is None:
                homes[spec] = (spec, 0)
                break
            if base not in known or len(chain) == len(known):
                raise invalid("a tensor lies inside one that is not planned, or inside itself")
            if offset < 0 or offset % alignment != 0 or offset + spec.allocated_memory > base.allocated_memory:
                raise invalid(
                    f"a tensor of {spec.allocated_memory} bytes cannot lie at offset {offset} in one of "
                    f"{base.allocated_memory} with alignment {alignment}"
                )
            chain.append((spec, base, offset))
            spec = base
        for guest, base, offset in reversed(chain):
            homes[guest] = (homes[base][0], homes[base][1] + offset)
    return homes


def _owner_rows(homes: dict[Any, tuple[Any, int]]) -> dict[Any, tuple[int, int, int]]:
    """(lower, upper, size) of each owner, which lives as long as anything in it. ExecuTorch counts both ends."""
    rows: dict[Any, tuple[int, int, int]] = {}
    for spec, (owner, _) in homes.items():
        first, last = spec.lifetime
        if first is None or last is None:
            raise invalid(f"a tensor of {spec.allocated_memory} bytes has no lifetime")
        lower, upper, size = rows.get(owner, (first, last + 1, owner.allocated_memory))
        rows[owner] = (min(lower, first), max(upper, last + 1), size)
    return rows


def algorithm(
    alignment: int,
    specs: Iterable[Any],
    graph_module: Any,
    graph_signature: Any = None,
    extra_padding: int = 0,
    *,
    effort: Effort = "default",
) -> Any:
    """An entry for `MemoryPlanningAlgorithmSuite(algo_list=[...])`. Every arena has passed Slotwise's verifier."""
    from executorch.exir.memory_planning import MemoryAlgoResult, SpecAllocResult

    listed = list(specs)
    for spec in listed:
        spec.realign(alignment)
    homes = _find_homes(listed, alignment)
    rows = _owner_rows(homes)
    arenas = defaultdict(list)
    # Some releases pass a set, whose order changes from run to run.
    for owner in sorted(rows, key=rows.__getitem__):
        arenas[DEFAULT_ARENA if owner.mem_id is None else owner.mem_id].append(owner)

    # The bodies of control flow were planned first, and lie at the start of each arena.
    below = {
        arena: size for arena, size in enumerate(getattr(graph_module, "input_mem_buffer_sizes", None) or []) if size
    }
    sizes = [below.get(arena, 0) for arena in range(max([DEFAULT_ARENA, *arenas, *below]) + 1)]
    places = {}
    for arena, owners in arenas.items():
        start = -(-sizes[arena] // alignment) * alignment
        packing = plan([rows[owner] for owner in owners], alignments=[alignment] * len(owners), effort=effort)
        sizes[arena] = start + packing.heap_bytes + extra_padding
        for owner, offset in zip(owners, packing.offsets.tolist(), strict=True):
            places[owner] = (arena, start + offset)

    # Specs that share bytes must have one mem_obj_id, so each arena is a single object.
    results = {
        spec: SpecAllocResult(places[owner][0], 0, places[owner][1] + offset) for spec, (owner, offset) in homes.items()
    }
    return MemoryAlgoResult(results, sizes)


def memory_planning_pass(*, effort: Effort = "default", with_greedy: bool = True, **options: Any) -> Any:
    """A `MemoryPlanningPass`, which is given `options`, that plans with Slotwise.

    With `with_greedy`, ExecuTorch's default planner runs too and the smaller plan is kept, so no arena total can grow.
    """
    from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite, greedy
    from executorch.exir.passes import MemoryPlanningPass

    choice("effort", effort)
    algorithms = [functools.partial(algorithm, effort=effort), *([greedy] if with_greedy else [])]
    return MemoryPlanningPass(memory_planning_algo=MemoryPlanningAlgorithmSuite(algo_list=algorithms), **options)
