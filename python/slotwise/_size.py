"""From files of any format to plans and their total."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from . import _abi
from ._arguments import Path, PlanOptions, integer, mapping
from ._errors import Status, failure
from ._graph import Plan
from ._library import Handle, call, create, decode, lib
from ._request import Input, Options, StatePairs, open_workload
from ._slot import Layout, take_deployment

if TYPE_CHECKING:
    from typing_extensions import Unpack


def take_with_advice(workload: Handle, deployment: Handle) -> Layout:
    """The layout of the workload's deployment, with the cache that it seems to hold."""
    cache = _abi.sw_undeclared_state()
    call(lib.sw_workload_find_state, workload, lib.sw_deployment_get_info(deployment), cache)
    pairs = {decode(cache.pairs[i].input): decode(cache.pairs[i].output) for i in range(cache.pair_count)}
    return replace(take_deployment(deployment), undeclared_state=pairs)


def deploy(files: Sequence[Input], options: Mapping[str, Any], flags: int = 0) -> Layout:
    with open_workload(files, options, flags) as workload:
        return take_with_advice(workload, create(lib.sw_workload_deploy, workload, release=lib.sw_deployment_release))


def size(*files: Input, budget: int | None = None, **options: Unpack[Options]) -> Layout:
    """Plans every file for every binding, and gives their total and the one slot that serves them all.

    A dimension in `dims` may have several values, and all their combinations are planned; `buckets` lists bindings
    instead. `reserve` is added to the total. Raises DoesNotFitError if that is over `budget`. The other keywords are
    those of `load`.
    """
    most = None if budget is None else integer(budget, "budget")
    layout = deploy(files, options)
    if most is not None and layout.total.bytes > most:
        raise failure(Status.DOES_NOT_FIT, f"the total of {layout.total.bytes:,} bytes is over the budget of {most:,}")
    return layout


def load(
    file: Path | bytes,
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    bounds: Mapping[str, int] | None = None,
    inputs: Path | None = None,
    state: StatePairs = None,
    kernels: str | None = None,
    **options: Unpack[PlanOptions],
) -> Plan:
    """Plans an ONNX or TFLite model, a JSON graph, a deps.json, a recording, a lifetime CSV or a .swg file.

    `file` is a path or the bytes. A TFLite model keeps its embedded plan, and UnsafePlanError says if that is unsafe.
    For ONNX, `dims` binds named dimensions, `shapes` gives inputs their whole shapes, `bounds` limits what depends on
    data, and `inputs` is a folder of input_N.pb files. `state` pairs inputs with outputs, and `kernels` says whose will
    run. The options are those of `Graph.plan`; a .swg file keeps its stored plan unless one is given.
    """
    for name, value in mapping(dims, "dims").items():
        if isinstance(value, list | tuple | range):
            raise TypeError(f'load() makes one plan, so "{name}" takes one value; size() takes several')
    if isinstance(file, list | tuple | Layout):
        raise TypeError("load() makes one plan, so it takes one file; size() takes several")
    bindings = {"shapes": shapes, "bounds": bounds, "inputs": inputs, "state": state, "kernels": kernels}
    # A plan that runs may be saved, and must then know its weights wherever their files are moved.
    flags = 0 if kernels is None else _abi.SW_BINDINGS_READ_CONSTANTS
    return deploy([file], {"buckets": [dims or {}], **bindings, **options}, flags).plans[0]
