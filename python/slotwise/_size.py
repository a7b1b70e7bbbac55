"""From files of any format to plans and their total."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ._arguments import Path, PlanOptions, integer, mapping
from ._errors import Status, failure
from ._graph import Plan
from ._library import create, lib
from ._request import Input, Options, open_workload
from ._slot import Layout, take_deployment

if TYPE_CHECKING:
    from typing_extensions import Unpack


def size(*files: Input, budget: int | None = None, **options: Unpack[Options]) -> Layout:
    """Plans every file for every binding, and gives their total and the one slot that serves them all.

    A dimension in `dims` may have several values, and all their combinations are planned; `buckets` lists bindings
    instead. `reserve` is added to the total. Raises DoesNotFitError if that is over `budget`. The other keywords are
    those of `load`.
    """
    most = None if budget is None else integer(budget, "budget")
    with open_workload(files, options) as workload:
        layout = take_deployment(create(lib.sw_workload_deploy, workload, release=lib.sw_deployment_release))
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
    **options: Unpack[PlanOptions],
) -> Plan:
    """Plans an ONNX model, a JSON graph, a deps.json, a recording, a lifetime CSV or a .swg file, by path or as bytes.

    For ONNX, `dims` binds named dimensions, `shapes` gives inputs their whole shapes, `bounds` limits what depends on
    data, and `inputs` is a folder of input_N.pb files. The options are those of `Graph.plan`; a .swg file keeps its
    stored plan unless one is given.
    """
    for name, value in mapping(dims, "dims").items():
        if isinstance(value, list | tuple | range):
            raise TypeError(f'load() makes one plan, so "{name}" takes one value; size() takes several')
    if isinstance(file, list | tuple | Layout):
        raise TypeError("load() makes one plan, so it takes one file; size() takes several")
    return size(file, buckets=[dims or {}], shapes=shapes, bounds=bounds, inputs=inputs, **options).plans[0]
