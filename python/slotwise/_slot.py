"""The one slot that serves several plans: its layout, and a run through it."""

from collections.abc import Iterable, Mapping
from ctypes import c_void_p
from dataclasses import dataclass

from . import _abi
from ._arguments import integer
from ._errors import invalid
from ._graph import Plan, sizes_of
from ._library import array, call, create, lib, options


@dataclass(frozen=True)
class Region:
    offset: int  # from the start of the arena
    bytes: int


@dataclass(frozen=True)
class Layout:
    """A slot is two allocations, the heap and the arena, each at a multiple of `alignment`."""

    heap_bytes: int
    arena_bytes: int
    total_bytes: int
    alignment: int
    regions: Mapping[str, Region]  # the arena's, less those that are empty
    plans: tuple[Plan, ...]


@dataclass(frozen=True)
class RunReport:
    checksums: tuple[int, ...]  # of each plan's outputs and state: the same for every safe plan of its graph
    launches: tuple[int, ...]
    device_allocations: int  # the slot's, not the caller's buffers
    allocated_bytes: int
    launch_allocations: int  # made from the first launch on


def _listed(plans: Plan | Iterable[Plan]) -> tuple[Plan, ...]:
    listed = (plans,) if isinstance(plans, Plan) else tuple(plans)
    if not listed:
        raise invalid("a slot needs at least one plan")
    for plan in listed:
        if not isinstance(plan, Plan):
            raise TypeError(f"expected plans, but one is {plan!r}")
    return listed


def aggregate(plans: Plan | Iterable[Plan]) -> Layout:
    """The smallest slot that can run any one of the plans: each region takes its maximum."""
    listed = _listed(plans)
    layout = _abi.sw_layout()
    call(lib.sw_layout_aggregate, array(_abi.sw_sizes, [sizes_of(plan) for plan in listed]), len(listed), layout)
    named = zip(_abi.WORDS["region"], layout.regions, strict=True)
    regions = {name: Region(region.offset, region.bytes) for name, region in named if region.bytes > 0}
    return Layout(layout.heap_bytes, layout.arena_bytes, layout.total_bytes, layout.alignment, regions, listed)


def run(plans: Plan | Iterable[Plan], *, seed: int = 1, replays: int = 0) -> RunReport:
    """Runs the plans in exactly their slot on the simulator, with witness kernels in place of real ones.

    `seed` shuffles the ready tasks, unless it is 0. With `replays`, each plan is captured and they take turns that many
    times. Raises UnsafePlanError if a task finds its bytes overwritten.
    """
    listed = _listed(plans)
    witness = options(_abi.sw_witness_options, replays=integer(replays, "replays", most=2**32 - 1))
    simulator = options(_abi.sw_sim_options, seed=integer(seed, "seed"))
    pointers = array(c_void_p, [plan._handle.pointer for plan in listed])
    results = (_abi.sw_witness_result * len(listed))()
    report = _abi.sw_witness_report()
    device = create(lib.sw_sim_create, simulator, release=lib.sw_device_release)
    try:
        call(lib.sw_witness_run, device, pointers, len(listed), witness, results, report)
    finally:
        device.close()
    return RunReport(
        checksums=tuple(result.checksum for result in results),
        launches=tuple(result.launches for result in results),
        device_allocations=report.device_allocations,
        allocated_bytes=report.allocated_bytes,
        launch_allocations=report.launch_allocations,
    )
