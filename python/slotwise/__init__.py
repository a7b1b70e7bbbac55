"""Exact device memory sizes for accelerator graphs.

    slot = slotwise.size("model.onnx", dims={"batch": [1, 4, 8]})
    print(slot.total_bytes)

`slotwise.torch` and `slotwise.executorch` are imported on their own, as they need those frameworks.
"""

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
from ._files import load, size
from ._graph import Graph, Plan, Tensor
from ._library import version as _version
from ._lifetimes import Packing, plan, verify
from ._slot import Layout, Region, RunReport, aggregate, run

__version__: str = _version()

__all__ = [
    "DoesNotFitError",
    "Error",
    "FileError",
    "Graph",
    "InputWarning",
    "InvalidInputError",
    "Layout",
    "OutOfMemoryError",
    "Packing",
    "Plan",
    "Region",
    "RunReport",
    "Status",
    "Tensor",
    "UnsafePlanError",
    "UnsupportedError",
    "aggregate",
    "load",
    "plan",
    "run",
    "size",
    "verify",
]
