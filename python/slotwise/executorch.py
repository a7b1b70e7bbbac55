"""Slotwise as ExecuTorch's memory planner. Its runtime needs no change.

config = ExecutorchBackendConfig(memory_planning_pass=slotwise.executorch.memory_planning_pass())
program = edge.to_executorch(config)
"""

import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ._arguments import Effort, choice
from ._errors import UnsafePlanError
from ._executorch.blocks import DEFAULT_ARENA, Block, arena_of, group, keep_results
from ._executorch.flow import PADDING, Timeline, has_control_flow, own_span, storage_of
from ._lifetimes import plan, verify

__all__ = ["algorithm", "memory_planning_pass"]


def _by_arena(blocks: dict[Any, Block]) -> dict[int, list[Block]]:
    arenas = defaultdict(list)
    # Some releases pass a set of specs, whose order changes from run to run.
    for block in sorted(dict.fromkeys(blocks.values()), key=Block.row):
        arenas[block.arena].append(block)
    return arenas


def _pack(blocks: dict[Any, Block], below: list[int], alignment: int, padding: int, effort: Effort) -> Any:
    """`below` has the bytes to leave at the start of each arena."""
    from executorch.exir.memory_planning import MemoryAlgoResult, SpecAllocResult

    sizes = below + [0] * (max([DEFAULT_ARENA, *map(arena_of, blocks)]) + 1 - len(below))
    places: dict[Any, Any] = {}
    for arena, packed in _by_arena(blocks).items():
        start = -(-sizes[arena] // alignment) * alignment
        packing = plan([block.row() for block in packed], alignments=[alignment] * len(packed), effort=effort)
        sizes[arena] = start + packing.heap_bytes + padding
        for block, offset in zip(packed, packing.offsets.tolist(), strict=True):
            # Specs that share bytes must have one mem_obj_id, so each arena is a single object.
            places |= {spec: SpecAllocResult(arena, 0, start + offset + at) for spec, at in block.offsets.items()}
    return MemoryAlgoResult(places, sizes)


def _is_safe(result: Any, blocks: dict[Any, Block]) -> bool:
    for arena, packed in _by_arena(blocks).items():
        offsets = []
        for block in packed:
            places = [(result.spec_dict[spec], at) for spec, at in block.offsets.items()]
            start = places[0][0].mem_offset - places[0][1]
            if any((place.mem_id, place.mem_offset) != (arena, start + at) for place, at in places):
                return False
            if start + block.size > result.bufsizes[arena]:
                return False
            offsets.append(start)
        try:
            verify([block.row() for block in packed], offsets)
        except UnsafePlanError:
            return False
    return True


def _holds_bodies(module: Any) -> bool:
    """Each device's specs are planned in a call of their own. The one that is told the bodies' sizes holds them."""
    return bool(getattr(module, "input_mem_buffer_sizes", None)) and has_control_flow(module)


def _plan_with_bodies(alignment: int, specs: list[Any], module: Any, padding: int, effort: Effort) -> Any:
    """The bodies were planned before, each alone. This plans them again, together with the graph around them."""
    from executorch.exir.memory_planning import SpecAllocResult

    timeline = Timeline(module, specs)
    for spec in timeline.specs:
        spec.realign(alignment)
    blocks = group(timeline.specs, timeline.spans, alignment)
    keep_results(timeline, blocks)
    result = _pack(blocks, [], alignment, max(padding, timeline.padding), effort)
    result.spec_dict.update({spec: SpecAllocResult(None, None, None) for spec in timeline.unfilled})
    return result


def _plan(
    alignment: int, specs: Iterable[Any], module: Any, signature: Any, padding: int, *, effort: Effort, greedy: Any
) -> Any:
    listed = list(dict.fromkeys(map(storage_of, specs)))
    meta = getattr(module, "meta", {})
    meta[PADDING] = padding
    if _holds_bodies(module):
        return _plan_with_bodies(alignment, listed, module, padding, effort)

    for spec in listed:
        spec.realign(alignment)
    blocks = group(listed, {spec: own_span(spec) for spec in listed}, alignment)
    below = list(getattr(module, "input_mem_buffer_sizes", None) or [])
    ours = _pack(blocks, below, alignment, padding, effort)
    if greedy is not None:
        theirs = greedy(alignment, listed, module, signature, padding)
        if sum(theirs.bufsizes) < sum(ours.bufsizes) and _is_safe(theirs, blocks):
            return theirs
    return ours


def algorithm(
    alignment: int,
    specs: Iterable[Any],
    graph_module: Any,
    graph_signature: Any = None,
    extra_padding: int = 0,
    *,
    effort: Effort = "default",
) -> Any:
    """An entry for `MemoryPlanningAlgorithmSuite(algo_list=[...])`. Every arena has passed Slotwise's verifier.

    For a graph with control flow the suite takes this plan even if another is smaller, since ExecuTorch's own
    algorithms let one body overwrite the result of another.
    """
    result = _plan(alignment, specs, graph_module, graph_signature, extra_padding, effort=effort, greedy=None)
    if _holds_bodies(graph_module):
        # The suite keeps the least sum of sizes. Entry 0 is no arena, and ExecuTorch drops it afterwards.
        result.bufsizes[0] = -1 - sum(result.bufsizes)
    return result


def memory_planning_pass(*, effort: Effort = "default", with_greedy: bool = True, **options: Any) -> Any:
    """A `MemoryPlanningPass`, which is given `options`, that plans with Slotwise.

    With `with_greedy`, ExecuTorch's default planner also runs on a method without control flow. Its plan is kept if it
    is smaller and passes Slotwise's verifier.
    """
    from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite, greedy

    from ._executorch.planning_pass import SlotwisePass

    choice("effort", effort)
    planner = functools.partial(_plan, effort=effort, greedy=greedy if with_greedy else None)
    return SlotwisePass(memory_planning_algo=MemoryPlanningAlgorithmSuite(algo_list=[planner]), **options)
