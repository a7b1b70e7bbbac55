"""Graphs from `torch.export` programs, and from functions such as a training step.

graph = slotwise.torch.graph(torch.export.export(model, (x,)))
print(graph.plan().heap_bytes)
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch.export import ExportedProgram
from torch.nn import Module

from ._arguments import mapping
from ._graph import Graph
from ._torch.dims import bind
from ._torch.eager import trace_function
from ._torch.file import File, load
from ._torch.trace import trace_program

__all__ = ["graph", "trace"]


def graph(
    program: ExportedProgram | File,
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    name: str = "program",
    owner: str | None = None,
) -> Graph:
    """One buffer for each storage, and one task for each operator that touches data. Nothing is computed or changed.

    `program` may be a .pt2 file: its path, its bytes or a binary file object. PyTorch loads it, and that can run code
    from the file. `owner` replaces "self" in the names of weights and state, to tell the models of one slot apart.

    `dims` binds dynamic dimensions by the name of their `Dim` or by their symbol, and `shapes` by giving inputs their
    whole shapes. Raises InvalidInputError naming a dimension that is unbound or outside its range, or a tensor whose
    size depends on data without limit.
    """
    if not isinstance(program, ExportedProgram):
        program = load(program)
    binding = bind(program, mapping(dims, "dims"), mapping(shapes, "shapes"))
    return Graph({"name": name, "dims": binding.dims, **trace_program(program, binding, owner)})


def trace(function: Callable[..., Any], *arguments: Any, name: str = "step", owner: str | None = None) -> Graph:
    """The graph of `function(*arguments)` as eager PyTorch runs it, with any backward pass and optimizer's step.

    The function is called twice on copies of the arguments whose tensors are fake, and the second call is recorded. So
    the graph has the state that the first call makes, and no argument changes. Optimizers and what they train must be
    among the arguments. Raises UnsupportedError where the function needs a tensor's value.
    """
    if isinstance(function, Module):
        return trace(lambda module, *args: module(*args), function, *arguments, name=name, owner=owner)
    return Graph({"name": name, **trace_function(function, arguments, owner)})
