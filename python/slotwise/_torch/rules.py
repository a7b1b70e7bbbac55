"""What a PyTorch operator does to the bytes of its arguments."""

from typing import Any

import torch
from torch.utils._pytree import tree_leaves

# These copy their first argument and change part of the copy. Unlike the others, they have no in-place twin.
SCATTERS = {"slice_scatter", "select_scatter", "diagonal_scatter"}


def tensors_in(value: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _schema_arguments(operator: Any, args: Any, kwargs: Any) -> list[tuple[Any, Any]]:
    declared = operator._schema.arguments if hasattr(operator, "_schema") else []
    return [(one, args[i] if i < len(args) else kwargs.get(one.name)) for i, one in enumerate(declared)]


def named_arguments(operator: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    """None stands for one that is left to its default."""
    return {one.name: value for one, value in _schema_arguments(operator, args, kwargs)}


def _normalises_by(operator: Any, args: Any, kwargs: Any) -> str | None:
    """Whose statistics a batch or instance normalisation uses: the "batch"'s, or the "running" ones."""
    named = named_arguments(operator, args, kwargs)
    if "running_mean" not in named or "backward" in str(operator) or "functional" in str(operator):
        return None
    if "no_training" in str(operator):
        return "running"
    return {True: "batch", False: "running", None: None}[named.get("training", named.get("use_input_stats"))]


def mutated(operator: Any, args: Any, kwargs: Any) -> list[Any]:
    """The arguments whose data it changes."""
    if torch.Tag.inplace_view in getattr(operator, "tags", ()):
        return []
    # A normalisation that trains updates its statistics, though its schema does not say so.
    unlisted = ("running_mean", "running_var") if _normalises_by(operator, args, kwargs) == "batch" else ()
    return tensors_in(
        [
            value
            for one, value in _schema_arguments(operator, args, kwargs)
            if (one.alias_info is not None and one.alias_info.is_write) or one.name in unlisted
        ]
    )


def split_functionalized(operator: Any, kwargs: Any) -> tuple[list[Any], list[Any]]:
    """Of the arguments of an `auto_functionalized` call: those that `operator` gets copies of, and the others."""
    if "_all_bases" in kwargs:
        return list(kwargs["_all_bases"]), [value for key, value in kwargs.items() if key != "_all_bases"]
    written = [one.name for one in operator._schema.arguments if one.alias_info is not None and one.alias_info.is_write]
    return [kwargs[key] for key in written], [value for key, value in kwargs.items() if key not in written]


def is_custom(operator: Any) -> bool:
    return getattr(operator, "namespace", "aten") not in ("aten", "prim", "prims")


def trim(operator: Any, result: Any) -> Any:
    """Given a slice, these operators clone its whole storage to keep its strides. Only the slice is ever read."""
    if getattr(operator, "namespace", None) == "aten" and operator.overloadpacket.__name__ in {"copy", *SCATTERS}:
        return torch.empty_like(result) if operator._overloadname == "default" else result
    return result


def is_elementwise(operator: Any) -> bool:
    return torch.Tag.pointwise in getattr(operator, "tags", ())


def overwritable(operator: Any, args: Any, kwargs: Any) -> list[Any]:
    """The arguments that its first result could replace, if they are laid out as it is."""
    if is_elementwise(operator):
        return tensors_in((args, kwargs))
    if getattr(operator, "namespace", None) != "aten":
        return []
    name = operator.overloadpacket.__name__
    twin = getattr(getattr(torch.ops.aten, f"{name}_", None), operator._overloadname, None)
    has_twin = twin is not None and torch.Tag.inplace_view not in twin.tags
    if has_twin or name in SCATTERS or _normalises_by(operator, args, kwargs) == "running":
        return tensors_in(args[:1])
    return []
