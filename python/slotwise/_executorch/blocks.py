"""Groups ExecuTorch's tensors into blocks: those that must or may lie at one address are packed as one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._errors import Status, failure, invalid
from .flow import Result, Timeline

DEFAULT_ARENA = 1


@dataclass(eq=False)
class Block:
    arena: int
    size: int
    lower: int
    upper: int
    offsets: dict[Any, int] = field(default_factory=dict)  # of each spec in it

    def row(self) -> tuple[int, int, int]:
        return self.lower, self.upper, self.size


def arena_of(spec: Any) -> int:
    return DEFAULT_ARENA if spec.mem_id is None else int(spec.mem_id)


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


def group(specs: list[Any], spans: Mapping[Any, tuple[int, int]], alignment: int) -> dict[Any, Block]:
    """Each spec's block. An owner lives as long as anything in it."""
    blocks: dict[Any, Block] = {}
    for spec, (owner, offset) in _find_homes(specs, alignment).items():
        if owner not in blocks:
            blocks[owner] = Block(arena_of(owner), owner.allocated_memory, *spans[owner])
        block = blocks[spec] = blocks[owner]
        block.lower, block.upper = min(block.lower, spans[spec][0]), max(block.upper, spans[spec][1])
        block.offsets[spec] = offset
    return blocks


def _merge(block: Block, other: Block, blocks: dict[Any, Block]) -> None:
    block.size, block.upper = max(block.size, other.size), max(block.upper, other.upper)
    block.offsets |= other.offsets
    blocks.update(dict.fromkeys(other.offsets, block))


def _share_among_branches(result: Result, blocks: dict[Any, Block], taken: set[Block]) -> Block | None:
    """Only one branch runs, so a block of each can be the same bytes. Those in `taken` serve another result."""
    shared = None
    for sources in result.by_branch:
        for block in (blocks[source] for source in sources if source in blocks):
            if block.lower > result.since and block not in taken and (shared is None or shared.arena == block.arena):
                if shared is None:
                    taken.add(shared := block)
                else:
                    _merge(shared, block, blocks)
                break
    return shared


def keep_results(timeline: Timeline, blocks: dict[Any, Block]) -> None:
    """Makes whatever a cond's result may be live as long as that result, and points the result's own spec at it."""
    taken: dict[int, set[Block]] = {}
    for result in timeline.results:
        own = blocks.get(result.spec)
        sources = [source for sources in result.by_branch for source in sources]
        for block in (blocks[source] for source in sources if source in blocks):
            block.upper = max(block.upper, timeline.spans[result.spec][1])
        shared = _share_among_branches(result, blocks, taken.setdefault(result.since, set()))
        if own is None:
            # The caller lends this output's memory, which the runtime then hands to the branch's tensor.
            for source in sources:
                timeline.find_views_at_run_time(source)
            continue
        is_fixed = shared is not None and all(shared.offsets.get(source) == 0 for source in sources)
        if _base_of(result.spec)[0] is not None or (len(own.offsets) > 1 and not is_fixed):
            raise failure(
                Status.UNSUPPORTED,
                "a tensor shares storage with a cond's result, whose address depends on the branch; copy the result",
            )
        if shared is not None:
            _merge(shared, own, blocks)
        if not is_fixed:
            timeline.find_views_at_run_time(result.spec)
