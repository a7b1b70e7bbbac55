"""What attention and convolution kernels may allocate inside. PyTorch picks the kernel when it runs, so each figure is
that of the hungriest: the one that a device falls back on."""

from collections.abc import Callable
from math import prod
from typing import Any

from .rules import named_arguments, tensors_in


def _attention(given: dict[str, Any], _: Any) -> list[Any]:
    """The math kernel works in float32 at least, on scaled copies of its arguments with a key for each query head."""
    query, key, value = given["query"], given["key"], given["value"]
    ranks = range(3, max(query.dim(), key.dim()) + 1)
    heads = prod(max(one.shape[-i] for one in (query, key) if one.dim() >= i) for i in ranks)
    queries, keys = query.shape[-2], key.shape[-2]
    scores = heads * queries * keys
    mask = given["attn_mask"]
    masks = queries * keys if given["is_causal"] else 0 if mask is None else mask.numel()
    copies = 2 * heads * (queries + keys) * (query.shape[-1] + value.shape[-1])
    # The scores and their softmax, with a byte for each that marks masked rows. Dropout adds its noise.
    width = max(query.element_size(), 4)
    return [((3 if given["dropout_p"] else 2) * scores + masks + copies) * width + scores]


def _convolution(x: Any, weight: Any, y: Any, groups: int, transposed: bool) -> list[Any]:
    """One kernel unrolls the patches into a matrix (im2col), and another copies all three tensors to its own layout."""
    patch = weight.shape[1] * groups * prod(weight.shape[2:])
    positions = x.numel() // weight.shape[0] if transposed else y.numel() // weight.shape[0]
    copies = x.numel() + weight.numel() + y.numel()
    return [(patch * positions + y.numel()) * y.element_size(), copies * y.element_size()]


def _forward(transposed: bool) -> Callable[[dict[str, Any], Any], list[Any]]:
    def sizes(given: dict[str, Any], y: Any) -> list[Any]:
        return _convolution(
            given["input"], given["weight"], y, given["groups"] or 1, given.get("transposed", transposed)
        )

    return sizes


def _backward(given: dict[str, Any], _: Any) -> list[Any]:
    return _convolution(given["input"], given["weight"], given["grad_output"], given["groups"], given["transposed"])


RULES: dict[str, Callable[[dict[str, Any], Any], list[Any]]] = {
    "aten.scaled_dot_product_attention": _attention,
    "aten._scaled_dot_product_attention_math": _attention,
    "aten.convolution": _forward(False),
    "aten._convolution": _forward(False),
    "aten.convolution_backward": _backward,
    **{f"aten.conv{rank}d": _forward(False) for rank in (1, 2, 3)},
    **{f"aten.conv_transpose{rank}d": _forward(True) for rank in (1, 2, 3)},
}


def workspaces(operator: Any, args: Any, kwargs: Any, result: Any) -> list[Any]:
    """The bytes that each kind of kernel takes. They may depend on data, so the caller finds the largest."""
    rule = RULES.get(str(getattr(operator, "overloadpacket", "")))
    return rule(named_arguments(operator, args, kwargs), next(iter(tensors_in(result)), None)) if rule else []
