"""Graphs from `torch.export` programs.

graph = slotwise.torch.graph(torch.export.export(model, (x,)))
print(graph.plan().heap_bytes)
"""

from collections.abc import Mapping, Sequence

from torch.export import ExportedProgram

from ._arguments import mapping
from ._graph import Graph
from ._torch_dims import bind
from ._torch_trace import trace

__all__ = ["graph"]


def graph(
    program: ExportedProgram,
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    name: str = "program",
) -> Graph:
    """One buffer for each storage, and one task for each operator that touches data. Nothing is computed or changed.

    `dims` binds dynamic dimensions by the name of their `Dim` or by their symbol, and `shapes` by giving inputs their
    whole shapes. Raises InvalidInputError naming a dimension that is unbound or outside its range, or a tensor whose
    size depends on data without limit.
    """
    if not isinstance(program, ExportedProgram):
        raise TypeError(f"expected what torch.export.export returns, not {type(program).__name__}")
    binding = bind(program, mapping(dims, "dims"), mapping(shapes, "shapes"))
    return Graph({"name": name, "dims": binding.dims, **trace(program, binding)})
