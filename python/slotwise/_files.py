"""From files of any format to plans."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from ctypes import c_uint64
from typing import TYPE_CHECKING, Any

from . import _abi
from ._arguments import Path, PlanOptions, apply_plan_options, encode_name, encode_path, integer, mapping, require_known
from ._errors import Error, Status, failure, invalid
from ._graph import Plan
from ._library import Handle, array, create, lib
from ._library import options as make_options
from ._slot import Layout, aggregate
from ._source import Source

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The library's messages suggest the command line's flags.
KEYWORDS = {"--dim ": "dims", "--shape ": "shapes", "--bound ": "bounds", "--inputs ": "inputs"}


def _up_to_the_limit(given: Iterable[Any]) -> list[Any]:
    """Reads no further than it takes to pass it, since an iterator may never end."""
    return list(itertools.islice(given, _abi.SW_MAX_BINDINGS + 1))


def _values(given: Any) -> list[Any]:
    """Of one dimension."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable) or getattr(given, "ndim", None) == 0:
        return [given]
    return _up_to_the_limit(given)


def _expand(dims: Mapping[str, Any], buckets: Iterable[Mapping[str, int]] | None) -> list[dict[str, int]]:
    """Each bucket, times every combination of the dimensions' values."""
    axes = {name: _values(given) for name, given in dims.items()}
    bases = [mapping(bucket, "a bucket") for bucket in _up_to_the_limit(buckets)] if buckets is not None else [{}]
    count = len(bases) * math.prod(map(len, axes.values()))
    if count == 0:
        raise invalid("an empty list of buckets or of a dimension's values makes no graph")
    if count > _abi.SW_MAX_BINDINGS:
        raise failure(Status.LIMIT_EXCEEDED, f"that makes more than {_abi.SW_MAX_BINDINGS} graphs of one model")
    for name in axes:
        if any(name in base for base in bases):
            raise invalid(f'"{name}" is given both in dims and in a bucket')
    return [
        {name: integer(value, f'dimension "{name}"') for name, value in [*base.items(), *zip(axes, row, strict=True)]}
        for base in bases
        for row in itertools.product(*axes.values())
    ]


def _dim_array(values: Mapping[str, int]) -> Any:
    pairs = [_abi.sw_dim(encode_name(name), integer(value, f'"{name}"')) for name, value in values.items()]
    return array(_abi.sw_dim, pairs)


def _shape_array(shapes: Mapping[str, Sequence[int]]) -> Any:
    made = []
    for name, shape in shapes.items():
        lengths = [integer(length, f'a length of "{name}"') for length in shape]
        made.append(_abi.sw_input_shape(encode_name(name), array(c_uint64, lengths), len(lengths)))
    return array(_abi.sw_input_shape, made)


def _make_plan(source: Source, bindings: Any, options: Mapping[str, Any]) -> Handle:
    planning = make_options(_abi.sw_plan_options)
    if stored := lib.sw_source_plan(source.handle):
        if not options:
            lib.sw_plan_retain(stored)
            return Handle(stored, lib.sw_plan_release)
        for field in ("mode", "alias", "effort", "alignment", "flags"):
            setattr(planning, field, getattr(lib.sw_plan_get_info(stored).contents, field))
    apply_plan_options(options, planning)
    return create(lib.sw_source_make_plan, source.handle, bindings, planning, release=lib.sw_plan_release)


def _plan_source(source: Source, wanted: list[dict[str, int]], bindings: Any, options: Mapping[str, Any]) -> list[Plan]:
    """Bindings that agree in all of this file's dimensions give it one graph."""
    plans = []
    own = ({name: value for name, value in dims.items() if name in source.dim_names} for dims in wanted)
    for dims in {frozenset(dims.items()): dims for dims in own}.values():
        bindings.dims, bindings.dim_count = _dim_array(dims), len(dims)
        try:
            plans.append(Plan(_make_plan(source, bindings, options)))
        except Error as error:
            spelled = "".join(f" {name}={value}" for name, value in dims.items())
            reason = error.message.removeprefix(f"{source.name}: ")
            if keywords := [keyword for flag, keyword in KEYWORDS.items() if flag in reason]:
                reason += f" (in Python, pass {' or '.join(keywords)})"
            raise failure(error.status, f"{source.name}{' with' if dims else ''}{spelled}: {reason}") from None
    return plans


def size(
    *files: Path | bytes,
    dims: Mapping[str, int | Iterable[int]] | None = None,
    buckets: Iterable[Mapping[str, int]] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    bounds: Mapping[str, int] | None = None,
    inputs: Path | None = None,
    **options: Unpack[PlanOptions],
) -> Layout:
    """Plans every file for every binding, and gives the one slot that serves them all, with the plans in it.

    A dimension in `dims` may have several values, and all their combinations are planned; `buckets` lists bindings
    instead. The other arguments are those of `load`.
    """
    apply_plan_options(options, make_options(_abi.sw_plan_options))  # to refuse them before any file is read
    wanted = _expand(mapping(dims, "dims"), buckets)
    shapes, bounds = mapping(shapes, "shapes"), mapping(bounds, "bounds")
    bindings = make_options(
        _abi.sw_bindings,
        shapes=_shape_array(shapes),
        shape_count=len(shapes),
        bounds=_dim_array(bounds),
        bound_count=len(bounds),
        inputs_directory=None if inputs is None else encode_path(inputs),
    )
    with ExitStack() as stack:
        sources = [stack.enter_context(closing(Source(file))) for file in files]
        if (any(wanted) or shapes or bounds or inputs is not None) and not any(one.is_model for one in sources):
            raise invalid("only an ONNX model has free dimensions and inputs to bind, and no file is one")
        for name in dict.fromkeys(itertools.chain(*wanted)):
            require_known(name, itertools.chain(*(one.dim_names for one in sources)), "no model has a free dimension")
        for name in shapes:
            require_known(name, itertools.chain(*(one.input_names for one in sources)), "no model has an input")
        for name in bounds:
            if not any(one.has_node(name) for one in sources):
                raise invalid(f'no model has a node or an output "{name}" to bound')
        return aggregate(plan for source in sources for plan in _plan_source(source, wanted, bindings, options))


def load(
    file: Path | bytes,
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    bounds: Mapping[str, int] | None = None,
    inputs: Path | None = None,
    **options: Unpack[PlanOptions],
) -> Plan:
    """Plans an ONNX model, a JSON graph, a deps.json, a lifetime CSV or a .swg file, given as a path or as its bytes.

    For ONNX, `dims` binds named dimensions, `shapes` gives inputs their whole shapes, `bounds` limits what depends on
    data, and `inputs` is a folder of input_N.pb files. The options are those of `Graph.plan`; a .swg file keeps its
    stored plan unless one is given.
    """
    for name, value in mapping(dims, "dims").items():
        if isinstance(value, list | tuple | range):
            raise TypeError(f'load() makes one plan, so "{name}" takes one value; size() takes several')
    return size(file, buckets=[dims or {}], shapes=shapes, bounds=bounds, inputs=inputs, **options).plans[0]
