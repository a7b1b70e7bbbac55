"""Graphs and their plans."""

from __future__ import annotations

import ctypes
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _abi
from ._arguments import Path, PlanOptions, apply_plan_options, encode_path
from ._errors import Error, failure, printable
from ._library import Handle, call, collect_text, create, decode, lib
from ._library import options as make_options
from ._messages import Listener

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _as_json(value: Any) -> Any:
    """Spells what JSON lacks as the graph format does."""
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, bytes):
        return value.hex()
    if hasattr(value, "tolist"):
        return _as_json(value.tolist())
    raise TypeError(f"a graph cannot hold {value!r}")


def _read_description(description: Mapping[str, Any]) -> Handle:
    text = json.dumps({"slotwise": 1, "name": "graph", **_as_json(description)}).encode()
    with Listener() as listener:
        listening = make_options(_abi.sw_source_options, warnings=listener.warnings)
        try:
            source = create(lib.sw_source_open_memory, text, len(text), None, listening, release=lib.sw_source_close)
        except Error as error:
            # The caller never saw the text, so only the path of keys helps.
            message = re.sub(r"^line \d+, column \d+(?: \((.*?)\)(?=: )|: )", r"\1", error.message)
            raise failure(error.status, message) from None
    try:
        return create(lib.sw_source_graph, source, None, release=lib.sw_graph_release)
    finally:
        source.close()


def _label(name: str, dims: Mapping[str, int]) -> str:
    return " ".join([repr(name), *(f"{printable(dim)}={value}" for dim, value in dims.items())])


class Graph:
    """What runs: buffers and tasks. It never changes, so any thread may use it.

    `description` has the keys of the JSON graph: `Graph({"buffers": [...], "tasks": [...]})`.
    """

    def __init__(self, description: Mapping[str, Any]) -> None:
        if not isinstance(description, Mapping):
            raise TypeError(f"a graph is described by a mapping, not {type(description).__name__}; load() reads files")
        self._attach(_read_description(description))

    def _attach(self, handle: Handle) -> Graph:
        self._handle = handle
        info = lib.sw_graph_get_info(handle).contents
        properties = info.properties
        self.name: str = decode(properties.name)
        self.dims: dict[str, int] = {decode(dim.name): dim.value for dim in properties.dims[: properties.dim_count]}
        self.task_count: int = info.task_count
        self.buffer_count: int = info.buffer_count
        self.depth: int = info.depth
        self.weight_bytes: int = info.weight_bytes
        self.folded_bytes: int = info.folded_bytes
        self.state_bytes: int = info.state_bytes
        self.input_bytes: int = info.input_bytes
        self.output_bytes: int = info.output_bytes
        # Why the sizes are known to be too low; empty for most graphs.
        self.undersized: tuple[str, ...] = tuple(decode(info.undersized[i]) for i in range(info.undersized_count))
        return self

    def __repr__(self) -> str:
        return f"<slotwise.Graph {_label(self.name, self.dims)}: {self.task_count:,} tasks>"

    def plan(self, **options: Unpack[PlanOptions]) -> Plan:
        """Plans the heap and verifies it. The options are `mode`, `alias`, `effort`, `align`, `reorder` and `heap`."""
        if options.get("heap") == "slot":
            options["heap"] = None
            options["heap"] = self.plan(**options).heap_bytes
        planning = apply_plan_options(options, make_options(_abi.sw_plan_options))
        return Plan(create(lib.sw_plan_create, self._handle, planning, release=lib.sw_plan_release))

    @property
    def edges(self) -> tuple[tuple[str | int, str | int], ...]:
        """Pairs whose second waits for the first: tasks by name, and joins by number. A plan's joins are others."""
        ends: list[str | int] = []
        pairs = []
        count = ctypes.c_uint32()
        for node in range(lib.sw_graph_get_info(self._handle).contents.node_count):
            task = lib.sw_graph_node_task(self._handle, node)
            ends.append(decode(lib.sw_graph_task(self._handle, task).contents.name) if task < self.task_count else node)
            awaited = lib.sw_graph_node_predecessors(self._handle, node, ctypes.byref(count))
            pairs += [(ends[earlier], ends[node]) for earlier in awaited[: count.value]]
        return tuple(pairs)

    def find_data_race(self) -> tuple[str, str, str] | None:
        """A buffer and two tasks that explicit edges leave unordered, though one writes bytes that the other uses."""
        race = _abi.sw_data_race()
        call(lib.sw_graph_find_data_race, self._handle, ctypes.byref(race))
        if race.buffer >= self.buffer_count:
            return None
        first, second = (lib.sw_graph_task(self._handle, task).contents for task in (race.first_task, race.second_task))
        buffer = lib.sw_graph_buffer(self._handle, race.buffer).contents
        return decode(buffer.name), decode(first.name), decode(second.name)

    def heap_curve(self, **options: Unpack[PlanOptions]) -> list[tuple[int, int]]:
        """Sizes for `heap`, ascending, each with a depth that its plan does not pass. `alias` and `align` apply."""
        planning = apply_plan_options(options, make_options(_abi.sw_plan_options))
        curve = _abi.sw_heap_curve()
        call(lib.sw_graph_heap_curve, self._handle, planning, curve)
        return [(point.heap_bytes, point.depth) for point in curve.points[: curve.count]]

    def to_dict(self) -> dict[str, Any]:
        """The graph as declared, which `Graph` and, as JSON, every command read back."""
        return dict(json.loads(collect_text(lib.sw_graph_write_json, self._handle)))


@dataclass(frozen=True, slots=True)
class Tensor:
    """A buffer, and where a plan puts it."""

    name: str
    kind: str  # temp, input, output, weight, state or folded
    bytes: int
    offset: int | None  # None unless its bytes are the heap's
    shares: str | None  # the tensor that it views or overwrites
    lifetime: range  # the positions in Plan.order over which it is used
    dtype: str | None
    shape: tuple[int, ...] | None
    upper_bound: bool  # its size depends on data, and this is the most it can be
    module: str | None = None  # the part of the model that it belongs to, if the graph says


class Plan:
    """A graph with its verified offsets and its four sizes. `load`, `size` and `Graph.plan` make one."""

    def __init__(self, handle: Handle) -> None:
        if not isinstance(handle, Handle):
            raise TypeError("a Plan comes from load(), size() or Graph.plan()")
        self._handle = handle
        graph = lib.sw_plan_graph(handle)
        lib.sw_graph_retain(graph)
        self.graph: Graph = Graph.__new__(Graph)._attach(Handle(graph, lib.sw_graph_release))
        sizes = _abi.sw_sizes()
        lib.sw_plan_sizes(handle, ctypes.byref(sizes))
        self.heap_bytes: int = sizes.heap_bytes
        self.image_bytes: int = sizes.image_bytes
        self.definition_bytes: int = sizes.definition_bytes
        self.scheduler_bytes: int = sizes.scheduler_bytes
        info = self._info()
        self.heap_lower_bound: int = info.heap_lower_bound
        self.heap_limit: int | None = info.heap_limit if info.flags & _abi.SW_PLAN_LIMIT_HEAP else None
        self.heap_no_reuse: int = info.heap_no_reuse
        self.sealed_bytes: int = info.sealed_bytes
        self.planned_depth: int = info.planned_depth
        self.alignment: int = info.alignment
        self.undersized: tuple[str, ...] = self.graph.undersized

    def __repr__(self) -> str:
        return f"<slotwise.Plan {_label(self.graph.name, self.graph.dims)}: heap of {self.heap_bytes:,} bytes>"

    def _info(self) -> Any:
        return lib.sw_plan_get_info(self._handle).contents

    def _task_name(self, task: int) -> str:
        return decode(lib.sw_graph_task(self.graph._handle, task).contents.name)

    @cached_property
    def tensors(self) -> Mapping[str, Tensor]:
        """Every buffer by name, in the graph's order."""
        buffers = [lib.sw_graph_buffer(self.graph._handle, i).contents for i in range(self.graph.buffer_count)]
        placements = self._info().placements
        tensors = (_tensor(buffer, placements[i], buffers) for i, buffer in enumerate(buffers))
        return {tensor.name: tensor for tensor in tensors}

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The tasks' names, in the order that the heap was planned for."""
        return tuple(map(self._task_name, self._info().order[: self.graph.task_count]))

    @cached_property
    def added_edges(self) -> tuple[tuple[str | int, str | int], ...]:
        """Pairs whose second waits for the first, so that reusing bytes is safe: tasks by name, and joins by number."""
        info = self._info()
        task_count = self.graph.task_count

        def end(index: int) -> str | int:
            return self._task_name(index) if index < task_count else index - task_count

        return tuple((end(getattr(edge, "from")), end(edge.to)) for edge in info.added_edges[: info.added_edge_count])

    def save(self, path: Path) -> None:
        """Writes a .swg file. An earlier one stays whole until the new one is, whatever fails or ends the process."""
        call(lib.sw_plan_save, self._handle, encode_path(path))


def _is_in_heap(placement: Any, storage: Any) -> bool:
    """A temp that no task uses has no place, unless it is pinned or empty."""
    placed = placement.upper > 0 or storage.bytes == 0 or storage.flags & _abi.SW_BUFFER_PINNED
    return _abi.WORDS["buffer"][storage.kind] == "temp" and bool(placed)


def _tensor(buffer: Any, placement: Any, buffers: list[Any]) -> Tensor:
    typed = buffer.dtype is not None
    return Tensor(
        name=decode(buffer.name),
        kind=_abi.WORDS["buffer"][buffer.kind],
        bytes=buffer.bytes,
        offset=placement.offset if _is_in_heap(placement, buffers[placement.storage]) else None,
        shares=decode(buffers[placement.shares].name) if placement.shares != _abi.SW_NONE else None,
        lifetime=range(placement.lower, placement.upper),
        dtype=decode(buffer.dtype) if typed else None,
        shape=tuple(buffer.shape[: buffer.rank]) if typed else None,
        upper_bound=bool(buffer.flags & _abi.SW_BUFFER_UPPER_BOUND),
        module=None if buffer.module is None else decode(buffer.module),
    )
