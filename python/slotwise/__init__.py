"""Exact device memory sizes for accelerator graphs.

    slot = slotwise.size("model.onnx", dims={"batch": [1, 4, 8]})
    print(slot.total.bytes)

`slotwise.onnxruntime`, `slotwise.torch` and `slotwise.executorch` need those frameworks, and are imported on their own.
"""

from ._admit import Admission, Finding, Obstacle, admit
from ._arrays import Buffer
from ._devices import Device, devices
from ._diff import Change, Diff, diff
from ._embed import Embedding, embed
from ._errors import (
    DoesNotFitError,
    Error,
    FileError,
    InputWarning,
    InvalidInputError,
    OutOfMemoryError,
    Status,
    UnsafePlanError,
    UnsupportedError,
)
from ._fit import Fit, fit
from ._graph import Graph, Plan, Tensor
from ._library import version as _version
from ._lifetimes import Packing, plan, verify
from ._report import Advice, Suggestion, advise, report
from ._session import Session, State
from ._size import load, size
from ._slot import Layout, Region, RunReport, Total, Workspace, aggregate, run

__version__: str = _version()

__all__ = [
    "Admission",
    "Advice",
    "Buffer",
    "Change",
    "Device",
    "Diff",
    "DoesNotFitError",
    "Embedding",
    "Error",
    "FileError",
    "Finding",
    "Fit",
    "Graph",
    "InputWarning",
    "InvalidInputError",
    "Layout",
    "Obstacle",
    "OutOfMemoryError",
    "Packing",
    "Plan",
    "Region",
    "RunReport",
    "Session",
    "State",
    "Status",
    "Suggestion",
    "Tensor",
    "Total",
    "UnsafePlanError",
    "UnsupportedError",
    "Workspace",
    "admit",
    "advise",
    "aggregate",
    "devices",
    "diff",
    "embed",
    "fit",
    "load",
    "plan",
    "report",
    "run",
    "size",
    "verify",
]
