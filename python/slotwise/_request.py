"""Inputs and keywords as the library's request. This is syntax alone: the library says whether they make sense."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from . import _abi
from ._arguments import Path, PlanOptions, apply_plan_options, encode_name, encode_path, integer, mapping
from ._errors import invalid
from ._graph import Graph, Plan
from ._library import Handle, array, create, decode, lib
from ._library import options as make_options
from ._messages import SPELLER, Listener
from ._slot import Layout

Input = Path | bytes | Graph | Plan | Layout
StatePairs = str | Mapping[str, str] | Iterable[str] | None


class WorkloadOptions(PlanOptions, total=False):
    dims: Mapping[str, int | Iterable[int]] | None
    buckets: Iterable[Mapping[str, int]] | None
    shapes: Mapping[str, Sequence[int]] | None
    bounds: Mapping[str, int] | None
    inputs: Path | None
    state: StatePairs
    reserve: int


class Options(WorkloadOptions, total=False):
    kernels: str | None


_KEPT = {
    "mode": _abi.SW_KEEP_MODE,
    "alias": _abi.SW_KEEP_ALIAS,
    "effort": _abi.SW_KEEP_EFFORT,
    "align": _abi.SW_KEEP_ALIGNMENT,
    "reorder": _abi.SW_KEEP_REORDER,
}


def _unnested(given: Iterable[Any]) -> Iterator[Any]:
    for one in given:
        yield from _unnested(one) if isinstance(one, list | tuple) else [one]


def flatten(given: Iterable[Any]) -> list[Any]:
    """A layout stands for its plans, and a list or a tuple for its items."""
    return [part for one in _unnested(given) for part in (one.plans if isinstance(one, Layout) else [one])]


def _input(given: Any) -> Any:
    if isinstance(given, Graph):
        return _abi.sw_workload_input(graph=given._handle.pointer)
    if isinstance(given, Plan):
        return _abi.sw_workload_input(plan=given._handle.pointer)
    if isinstance(given, bytes):
        return _abi.sw_workload_input(path=b"<bytes>", data=given, bytes=len(given))
    if not isinstance(given, str) and not hasattr(given, "__fspath__"):
        raise TypeError(f"expected a path, bytes, a Graph, a Plan or a Layout, not {type(given).__name__}")
    return _abi.sw_workload_input(path=encode_path(given))


def _up_to_the_limit(given: Iterable[Any]) -> list[Any]:
    """Reads no further than it takes to pass it, since an iterator may never end."""
    return list(itertools.islice(given, _abi.SW_MAX_BINDINGS + 1))


def _dims(values: Mapping[str, Any]) -> Any:
    pairs = [_abi.sw_dim(encode_name(name), integer(value, f'"{name}"')) for name, value in values.items()]
    return array(_abi.sw_dim, pairs)


def _numbers(given: Iterable[Any], what: str) -> Any:
    return array(ctypes.c_uint64, [integer(number, what) for number in given])


def _sweep(name: str, given: Any) -> Any:
    single = isinstance(given, str | bytes) or not isinstance(given, Iterable) or getattr(given, "ndim", None) == 0
    values = _numbers([given] if single else _up_to_the_limit(given), f'dimension "{name}"')
    return _abi.sw_sweep(encode_name(name), values, len(values))


def _buckets(given: Iterable[Mapping[str, int]] | None) -> list[Any]:
    listed = [_dims(mapping(bucket, "a bucket")) for bucket in _up_to_the_limit(given if given is not None else [{}])]
    if not listed:
        raise invalid("an empty list of buckets makes no graph")
    return [_abi.sw_bucket(dims, len(dims)) for dims in listed]


def _state(given: StatePairs) -> tuple[list[Any], bool]:
    """The pairs, and whether "none" is among them."""
    if isinstance(given, Mapping):
        return [_abi.sw_state_pair(encode_name(name), encode_name(output)) for name, output in given.items()], False
    texts = [encode_name(text) for text in ([given] if isinstance(given, str) else given or [])]
    for text in texts:
        if text != b"none" and b"=" not in text:
            raise invalid(f'state is "{decode(text)}"; expected "IN=OUT", "none", or a mapping from inputs to outputs')
    return [_abi.sw_state_pair(*text.split(b"=", 1)) for text in texts if text != b"none"], b"none" in texts


def _bindings(options: dict[str, Any]) -> Any:
    """Takes its keywords out of `options`."""
    shapes, bounds, inputs, kernels = (options.pop(name, None) for name in ("shapes", "bounds", "inputs", "kernels"))
    pairs, declared_only = _state(options.pop("state", None))
    lengths = {name: _numbers(shape, f'a length of "{name}"') for name, shape in mapping(shapes, "shapes").items()}
    listed = [_abi.sw_input_shape(encode_name(name), dims, len(dims)) for name, dims in lengths.items()]
    limits = _dims(mapping(bounds, "bounds"))
    return make_options(
        _abi.sw_bindings,
        shapes=array(_abi.sw_input_shape, listed),
        shape_count=len(listed),
        bounds=limits,
        bound_count=len(limits),
        inputs_directory=None if inputs is None else encode_path(inputs),
        speller=SPELLER,
        flags=_abi.SW_BINDINGS_NO_DEFAULT_STATE if declared_only else 0,
        state=array(_abi.sw_state_pair, pairs),
        state_count=len(pairs),
        kernels=None if kernels is None else encode_name(kernels),
    )


def make_request(given: Sequence[Any], options: Mapping[str, Any], listener: Listener) -> Any:
    """The request keeps what it is given alive."""
    kept_reserve = max((one.total.reserve_bytes for one in _unnested(given) if isinstance(one, Layout)), default=0)
    given = flatten(given)
    planning = dict(options)
    sweeps = [_sweep(name, values) for name, values in mapping(planning.pop("dims", None), "dims").items()]
    buckets = _buckets(planning.pop("buckets", None))
    bindings = _bindings(planning)
    reserve = integer(planning.pop("reserve", kept_reserve), "reserve")
    request = make_options(
        _abi.sw_workload_request,
        inputs=array(_abi.sw_workload_input, [_input(one) for one in given]),
        input_count=len(given),
        buckets=array(_abi.sw_bucket, buckets),
        bucket_count=len(buckets),
        sweeps=array(_abi.sw_sweep, sweeps),
        sweep_count=len(sweeps),
        bindings=ctypes.pointer(bindings),
        planning=ctypes.pointer(apply_plan_options(planning, make_options(_abi.sw_plan_options))),
        keep=sum(bit for name, bit in _KEPT.items() if name not in planning),
        flags=_abi.SW_WORKLOAD_SHARE_HEAP if planning.get("heap") == "slot" else 0,
        reserve_bytes=reserve,
        warnings=listener.warnings,
    )
    request.given = given
    return request


@contextmanager
def open_workload(given: Sequence[Any], options: Mapping[str, Any], flags: int = 0) -> Iterator[Handle]:
    with Listener() as listener:
        request = make_request(given, options, listener)
        request.bindings.contents.flags |= flags
        workload = create(lib.sw_workload_open, request, release=lib.sw_workload_close)
        try:
            yield workload
        finally:
            workload.close()
