"""Graphs that are loaded into one slot, and run on real data."""

from __future__ import annotations

import ctypes
import numbers
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _abi
from ._arguments import Path, encode_name, encode_path, integer, mapping, require_known
from ._arrays import Buffer, as_array, empty_array, fits, read_buffer
from ._devices import open_device
from ._errors import Status, failure, invalid
from ._graph import Plan
from ._library import Handle, array, call, create, decode, lib
from ._library import options as make_options
from ._messages import Listener
from ._request import Input, WorkloadOptions, open_workload
from ._slot import Layout, Total, read_deployment

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class _Signature:
    label: str
    buffers: Mapping[str, Buffer]
    scalars: Mapping[str, str]  # the type of each

    def names(self, *kinds: str) -> list[str]:
        return [name for name, buffer in self.buffers.items() if buffer.kind in kinds]

    def takes(self) -> list[str]:
        return [*self.names("input"), *self.scalars, *self.names("state", "weight", "folded")]


def _signature(deployed: Any) -> _Signature:
    graph = lib.sw_plan_graph(deployed.plan)
    info = lib.sw_graph_get_info(graph).contents
    buffers = [read_buffer(lib.sw_graph_buffer(graph, info.externals[i]).contents) for i in range(info.external_count)]
    scalars = {
        decode(info.scalars[i].name): decode(lib.sw_arg_kind_name(info.scalars[i].type))
        for i in range(info.scalar_count)
    }
    return _Signature(decode(deployed.label), {buffer.name: buffer for buffer in buffers}, scalars)


def _scalar(name: str, kind: str, given: Any) -> Any:
    scalar = _abi.sw_scalar_value()
    if kind.startswith("f") and not isinstance(given, numbers.Real):
        raise TypeError(f'scalar "{name}" must be a number, not {given!r}')
    half = 2 ** (int(kind[1:]) - 1)
    value = float(given) if kind.startswith("f") else integer(given, f'scalar "{name}"', -half, half - 1)
    setattr(scalar.value, kind, value)
    return scalar


def _objection(signature: _Signature, feeds: Mapping[str, Any]) -> str | None:
    """Why the graph does not take these names, types and shapes."""
    for name in [*signature.names("input"), *signature.scalars]:
        if name not in feeds:
            return f'"{name}" is not given'
    for name, given in feeds.items():
        buffer = signature.buffers.get(name)
        if name not in signature.scalars and (buffer is None or buffer.kind == "output"):
            return f'it takes no "{name}"'
        if buffer is not None and not fits(buffer, held := as_array(buffer, given)):
            size = f"{held.nbytes:,} bytes" if buffer.shape is None else list(held.shape)
            return f'"{name}" is {buffer}, and is given {size}'
    return None


def _add_opencl_kernels(device: Handle, source: bytes | None) -> None:
    program = ctypes.c_void_p()
    call(lib.sw_opencl_build_file, device, source, None, ctypes.byref(program))
    call(lib.sw_opencl_add_program, device, program, None)


def _close(session: Any) -> None:
    lib.sw_session_close(session, None)


class State(Mapping[str, Any]):
    """A session's state by name. Reading gives a copy, and assigning writes the whole buffer."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __iter__(self) -> Iterator[str]:
        return iter(self._session._state_graphs)

    def __len__(self) -> int:
        return len(self._session._state_graphs)

    def __contains__(self, name: object) -> bool:
        return name in self._session._state_graphs

    def __getitem__(self, name: str) -> Any:
        with self._session._open():
            return self._session._read(self._session._state_graphs[name], name)

    def __setitem__(self, name: str, value: Any) -> None:
        session = self._session
        require_known(name, self, "the session has no state")
        with session._open():
            for graph in [session._state_graphs[name], *range(len(session._signatures))]:
                buffer = session._signatures[graph].buffers.get(name)
                if buffer is not None and buffer.kind == "state" and fits(buffer, as_array(buffer, value)):
                    return session._write(graph, name, value)
            buffer = session._signatures[session._state_graphs[name]].buffers[name]
            raise invalid(f'state "{name}" is {buffer}, and is given {list(as_array(buffer, value).shape)}')


class Session:
    """Loads models, stored plans, graphs or a layout into one slot, in exactly their total.

    It takes what `size` takes. `kernels` is "builtin", a shared library that exports a graph's kernels, or their source
    for `device="opencl"`. `weights` is the folder of a stored plan's weight files. On the simulator, `workers` threads
    run the tasks, and `seed` shuffles those that are ready. Threads may share a session, and take turns.
    """

    def __init__(
        self,
        *files: Input,
        kernels: Path = "builtin",
        device: str = "sim",
        weights: Path | None = None,
        workers: int = 0,
        seed: int = 0,
        **options: Unpack[WorkloadOptions],
    ) -> None:
        library = None if isinstance(kernels, str) and kernels == "builtin" else encode_path(kernels)
        if library is None and device != "sim":
            raise invalid('the built-in kernels run only on the device "sim"')
        bindings = {**options, "kernels": "builtin" if library is None else None}
        with open_workload(files, bindings) as workload, Listener() as heard:
            opened, _ = open_device(device, integer(seed, "seed"), integer(workers, "workers", most=2**32 - 1))
            try:
                if device != "sim":
                    _add_opencl_kernels(opened, library)
                loading = make_options(
                    _abi.sw_session_options,
                    device=opened.pointer,
                    library=library if device == "sim" else None,
                    weights=None if weights is None else encode_path(weights),
                    warnings=heard.warnings,
                )
                self._handle = create(lib.sw_session_open, workload, loading, release=_close)
            finally:
                opened.close()
        self._lock = threading.Lock()
        info = lib.sw_session_get_info(self._handle).contents
        self._device = info.device
        deployment = info.deployment.contents
        self.layout: Layout = read_deployment(deployment)
        self._signatures = [_signature(deployed) for deployed in deployment.plans[: deployment.plan_count]]
        # For each state, the graph as whose buffer it was last written.
        self._state_graphs: dict[str, int] = {}
        for graph, signature in enumerate(self._signatures):
            for name in signature.names("state"):
                self._state_graphs.setdefault(name, graph)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the device's memory. Arrays that were returned stay valid."""
        with self._lock:
            self._handle.close()

    @contextmanager
    def _open(self) -> Iterator[None]:
        with self._lock:
            if not self._handle.close.alive:
                raise failure(Status.INVALID_STATE, "the session is closed")
            yield

    @property
    def total(self) -> Total:
        return self.layout.total

    @property
    def state(self) -> State:
        return State(self)

    @property
    def device_bytes(self) -> int:
        """All that the device has ever allocated, by its own count."""
        with self._open():
            return int(lib.sw_device_get_counters(self._device).allocated_bytes)

    def buffers(self, graph: int = 0) -> tuple[Buffer, ...]:
        """The inputs, outputs, state and constants of one of `layout.plans`."""
        return tuple(self._signatures[self._index(graph)].buffers.values())

    def reset(self) -> None:
        """Zeroes all state."""
        with self._open():
            call(lib.sw_session_reset, self._handle)

    def run(
        self, feeds: Mapping[str, Any], *, outputs: Iterable[str] | None = None, graph: int | Plan | None = None
    ) -> dict[str, Any]:
        """Runs the graph whose inputs have the names and shapes of `feeds`, and gives copies of its outputs by name.

        `feeds` also has the scalars, and may set state and weights, which then stay. `outputs` names those that are
        wanted, and `graph` is one of `layout.plans`, or its index, where several fit. A refusal changes nothing.
        """
        feeds = mapping(feeds, "feeds")
        chosen = self._choose(feeds, range(len(self._signatures)) if graph is None else [self._index(graph)])
        signature = self._signatures[chosen]
        wanted = signature.names("output") if outputs is None else [outputs] if isinstance(outputs, str) else [*outputs]
        for name in wanted:
            if name not in signature.names("output", "state"):
                hint = "; an output that is state goes by its input's name" if signature.names("state") else ""
                listed = ", ".join(signature.names("output")) or "none"
                raise invalid(f'the graph has no output or state "{name}" (its outputs: {listed}){hint}')
        scalars = array(
            _abi.sw_scalar_value, [_scalar(*scalar, feeds[scalar[0]]) for scalar in signature.scalars.items()]
        )
        with self._open():
            for name in feeds.keys() & signature.buffers.keys():
                self._write(chosen, name, feeds[name])
            call(lib.sw_session_run, self._handle, chosen, scalars)
            self._state_graphs.update(dict.fromkeys(signature.names("state"), chosen))
            return {name: self._read(chosen, name) for name in wanted}

    def _index(self, graph: int | Plan) -> int:
        if isinstance(graph, Plan):
            for index, plan in enumerate(self.layout.plans):
                if plan._handle.pointer.value == graph._handle.pointer.value:
                    return index
            raise invalid("that plan is not one of the session's")
        return integer(graph, "graph", most=len(self._signatures) - 1)

    def _choose(self, feeds: Mapping[str, Any], candidates: Iterable[int]) -> int:
        objections = {graph: _objection(self._signatures[graph], feeds) for graph in candidates}
        fitting = [graph for graph, objection in objections.items() if objection is None]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            listed = ", ".join(f"{graph} ({self._signatures[graph].label})" for graph in fitting)
            raise invalid(f"several graphs take these feeds; choose with graph=: {listed}")
        for name in feeds:
            if not any(name in self._signatures[graph].takes() for graph in objections):
                required = [known for graph in objections for known in self._signatures[graph].names("input", "state")]
                require_known(name, required, "no graph has an input or state")
        reasons = (f"{self._signatures[graph].label}: {objection}" for graph, objection in objections.items())
        raise invalid("no graph takes these feeds. " + "; ".join(reasons))

    def _write(self, graph: int, name: str, given: Any) -> None:
        import numpy

        buffer = self._signatures[graph].buffers[name]
        data = numpy.ascontiguousarray(as_array(buffer, given))
        call(
            lib.sw_session_write, self._handle, graph, encode_name(name), ctypes.c_void_p(data.ctypes.data), data.nbytes
        )
        if buffer.kind == "state":
            self._state_graphs[name] = graph

    def _read(self, graph: int, name: str) -> Any:
        data = empty_array(self._signatures[graph].buffers[name])
        call(
            lib.sw_session_read, self._handle, graph, encode_name(name), ctypes.c_void_p(data.ctypes.data), data.nbytes
        )
        return data
