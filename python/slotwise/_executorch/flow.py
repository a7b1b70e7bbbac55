"""Lays an ExecuTorch graph and the bodies of its control flow on one timeline, as its emitter does.

ExecuTorch plans each body alone and puts them all at the start of the arena. But a `cond` copies nothing out: its
result is the branch's own tensor, which the next body then overwrites. `map` and `scan` do copy their results.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .._errors import Status, failure, invalid

# The arguments that hold each operator's bodies.
BODIES = {"cond": (1, 2), "map_impl": (0,), "scan": (0,)}
PADDING = "slotwise_padding"  # in a graph's meta: the bytes that its delegates may read past the arena's last tensor


@dataclass
class Result:
    """One result of a `cond`."""

    spec: Any
    since: int  # when the cond starts
    by_branch: list[list[Any]]  # for each branch, the specs whose bytes the result may turn out to be


def storage_of(spec: Any) -> Any:
    """A view's spec stands for its base's."""
    while hasattr(spec, "_base"):
        spec = spec._base
    return spec


def _operator(node: Any) -> str:
    return str(getattr(node.target, "__name__", "")) if node.op == "call_function" else ""


def _is_control_flow(node: Any) -> bool:
    return _operator(node) in BODIES and getattr(node.target, "namespace", None) == "higher_order"


def has_control_flow(module: Any) -> bool:
    return hasattr(module, "graph") and any(map(_is_control_flow, module.graph.nodes))


def _specs_of(node: Any) -> list[Any]:
    from executorch.exir.memory_planning import get_node_tensor_specs

    return [storage_of(spec) for spec in get_node_tensor_specs(node)] if hasattr(node, "meta") else []


def own_span(spec: Any) -> tuple[int, int]:
    """When it is live in its own graph, as [lower, upper). ExecuTorch counts both ends."""
    first, last = spec.lifetime
    if first is None or last is None:
        raise invalid(f"a tensor of {spec.allocated_memory} bytes has no lifetime")
    return first, last + 1


class Timeline:
    """`specs` are those of `module` that need a place. Its bodies have been planned, which marks theirs."""

    def __init__(self, module: Any, specs: Iterable[Any]) -> None:
        self.specs = list(specs)  # those of the bodies join them
        self.spans: dict[Any, tuple[int, int]] = {}
        self.results: list[Result] = []  # inner conds come before the one around them
        self.unfilled: list[Any] = []  # bodies' inputs that stand for an operand, and so have no bytes of their own
        self.padding = 0
        self._nodes_by_spec: dict[Any, list[Any]] = defaultdict(list)
        self._sources: dict[Any, list[Any]] = {}
        self._now = 0
        self._walk(module)

    def _walk(self, module: Any) -> None:
        starts = []
        for node in module.graph.nodes:
            starts.append(self._now)
            self._now += 1
            if _is_control_flow(node):
                self._enter(module, node)
        starts.append(self._now)
        own = [(spec, node) for node in module.graph.nodes if node.op != "get_attr" for spec in _specs_of(node)]
        if any(spec in self.spans for spec, _ in own):
            raise failure(Status.UNSUPPORTED, "two bodies of control flow share a tensor's spec; give each its own")
        for spec, node in own:
            lower, upper = own_span(spec)
            self.spans[spec] = (starts[lower], starts[upper])
            self._nodes_by_spec[spec].append(node)

    def _enter(self, module: Any, node: Any) -> None:
        since = self._now - 1
        returned = []
        for index in BODIES[_operator(node)]:
            body = getattr(module, node.args[index].target)
            inputs = zip(body.graph.find_nodes(op="placeholder"), _operands(node), strict=True)
            stand_ins = {
                spec: list(self._resolve(operand))
                for placeholder, operand in inputs
                if operand is not None
                for spec in _specs_of(placeholder)
            }
            self._sources |= stand_ins
            self.unfilled += stand_ins
            self._walk(body)
            held = dict.fromkeys(spec for one in body.graph.nodes if one.op != "get_attr" for spec in _specs_of(one))
            self.specs += [spec for spec in held if spec.mem_offset is not None and spec not in stand_ins]
            self.padding = max(self.padding, body.meta.get(PADDING, 0))
            returned.append([list(self._resolve(value)) for value in body.graph.output_node().args[0]])
        if _operator(node) == "cond":
            for spec, *by_branch in zip(node.meta["spec"], *returned, strict=True):
                if hasattr(spec, "lifetime"):  # not a number
                    self._sources[spec] = list(dict.fromkeys(source for sources in by_branch for source in sources))
                    self.results.append(Result(spec, since, by_branch))

    def _resolve(self, value: Any) -> Iterator[Any]:
        for spec in _specs_of(value):
            yield from self._sources.get(spec, [spec])

    def find_views_at_run_time(self, spec: Any) -> None:
        """The emitter fixes a view's address at its base's offset, unless the view has a spec without one."""
        from executorch.exir.tensor import TensorSpec

        unplaced: dict[Any, Any] = {}
        for node in self._nodes_by_spec[spec]:
            view = node.meta.get("spec")
            if node.op != "output" and hasattr(view, "_base"):
                if view not in unplaced:
                    unplaced[view] = TensorSpec(view.dtype, view.shape)
                    vars(unplaced[view]).update(_base=spec, lifetime=spec.lifetime, shape_dynamism=view.shape_dynamism)
                node.meta["spec"] = unplaced[view]


def _operands(node: Any) -> list[Any]:
    """What each input of the node's body stands for. None marks a slice, which each trip copies into the input."""
    if _operator(node) == "cond":
        return list(node.args[3])
    if _operator(node) == "map_impl":
        return [*(None for _ in node.args[1]), *node.args[2]]
    _, carried, sliced, others = node.args
    return [*carried, *(None for _ in sliced), *others]
