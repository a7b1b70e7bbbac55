"""The one slot that serves several plans: its layout, their total, and a run through it."""

from collections.abc import Iterable, Mapping
from ctypes import c_void_p
from dataclasses import dataclass, field, fields
from typing import Any

from . import _abi
from ._arguments import integer
from ._devices import open_device
from ._errors import invalid
from ._graph import Plan
from ._library import Handle, array, call, create, decode, lib, options


@dataclass(frozen=True)
class Region:
    offset: int  # from the start of the arena
    bytes: int


@dataclass(frozen=True)
class Total:
    """All the device memory that the plans need. `bytes` is the sum of the others."""

    bytes: int
    slot_bytes: int
    weight_bytes: int
    folded_bytes: int
    state_bytes: int
    input_bytes: int
    output_bytes: int
    reserve_bytes: int


@dataclass(frozen=True)
class Workspace:
    """What a kernel may take without declaring it, at the task that may take most. It is not in the total."""

    kernel: str
    task: str
    plan: Plan
    bytes: int


@dataclass(frozen=True)
class Layout:
    """A slot is two allocations, the heap and the arena, each at a multiple of `alignment`.

    `total_bytes` is the slot's alone. `total` adds the weights, constants, state, inputs and outputs.
    """

    heap_bytes: int
    arena_bytes: int
    total_bytes: int
    alignment: int
    regions: Mapping[str, Region]  # the arena's, less those that are empty
    plans: tuple[Plan, ...]
    total: Total
    undeclared_workspace: tuple[Workspace, ...]  # largest first
    # From `size`: inputs and outputs that seem to be one cache, as `state` takes them.
    undeclared_state: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what the runtimes that the files are meant for need besides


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


def _retained(plan: int) -> Plan:
    lib.sw_plan_retain(plan)
    return Plan(Handle(plan, lib.sw_plan_release))


def read_deployment(info: Any, plans: tuple[Plan, ...] | None = None) -> Layout:
    """From an sw_deployment_info, whose plans the caller may already hold."""
    plans = plans or tuple(_retained(deployed.plan) for deployed in info.plans[: info.plan_count])
    layout = info.layout
    named = zip(_abi.WORDS["region"], layout.regions, strict=True)
    return Layout(
        heap_bytes=layout.heap_bytes,
        arena_bytes=layout.arena_bytes,
        total_bytes=layout.total_bytes,
        alignment=layout.alignment,
        regions={name: Region(region.offset, region.bytes) for name, region in named if region.bytes > 0},
        plans=plans,
        total=Total(*(getattr(info.total, part.name) for part in fields(Total))),
        undeclared_workspace=tuple(
            Workspace(decode(one.kernel), decode(one.task), plans[one.plan], one.bytes)
            for one in info.workspaces[: info.workspace_count]
        ),
        notes=tuple(decode(deployed.note) for deployed in info.plans[: info.plan_count] if deployed.note is not None),
    )


def take_deployment(deployment: Handle, plans: tuple[Plan, ...] | None = None) -> Layout:
    try:
        return read_deployment(lib.sw_deployment_get_info(deployment).contents, plans)
    finally:
        deployment.close()


def aggregate(plans: Plan | Iterable[Plan], *, reserve: int = 0) -> Layout:
    """The plans' total, and the smallest slot that can run any one of them: each region takes its maximum."""
    listed = _listed(plans)
    pointers = array(c_void_p, [plan._handle.pointer for plan in listed])
    chosen = options(_abi.sw_deployment_options, reserve_bytes=integer(reserve, "reserve"))
    deployment = create(lib.sw_deployment_create, pointers, len(listed), chosen, release=lib.sw_deployment_release)
    return take_deployment(deployment, listed)


def run(plans: Plan | Iterable[Plan], *, seed: int = 1, replays: int = 0, device: str = "sim") -> RunReport:
    """Runs the plans in exactly their slot, with witness kernels in place of real ones.

    `device` is "sim", "cuda", "opencl", or "opencl:WHICH" with a number from `devices()` or a part of a name. `seed`
    shuffles the simulator's ready tasks, unless it is 0. With `replays`, each plan is captured and they take turns that
    many times. Raises UnsafePlanError if a task finds its bytes overwritten.
    """
    listed = _listed(plans)
    witness = options(_abi.sw_witness_options, replays=integer(replays, "replays", most=2**32 - 1))
    pointers = array(c_void_p, [plan._handle.pointer for plan in listed])
    results = (_abi.sw_witness_result * len(listed))()
    report = _abi.sw_witness_report()
    opened, witness.launcher = open_device(device, integer(seed, "seed"))
    try:
        call(lib.sw_witness_run, opened, pointers, len(listed), witness, results, report)
    finally:
        opened.close()
    return RunReport(
        checksums=tuple(result.checksum for result in results),
        launches=tuple(result.launches for result in results),
        device_allocations=report.device_allocations,
        allocated_bytes=report.allocated_bytes,
        launch_allocations=report.launch_allocations,
    )
