"""Lengths and other numbers that only a run decides: their bounds, and the task that decides each."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .dims import SYMBOLIC, expression

# A bound tries each combination of the branches of this many conds. The lengths of any others are bounded one by one.
MOST_CONDS = 6


def _symbols_in(values: Any) -> set[Any]:
    numbers = []
    for value in tree_leaves(values):
        numbers += [*value.shape, value.storage_offset()] if isinstance(value, torch.Tensor) else [value]
    return {symbol for number in numbers if isinstance(number, SYMBOLIC) for symbol in expression(number).free_symbols}


class Lengths:
    def __init__(self, shape_env: Any) -> None:
        self._shape_env = shape_env
        self._deciders: dict[Any, str] = {}
        self._conds: list[tuple[dict[Any, Any], dict[Any, Any]]] = []  # what its symbols are in each branch

    def note_decider(self, values: Any, task: str) -> None:
        for symbol in _symbols_in(values):
            self._deciders.setdefault(symbol, task)

    def deciders_of(self, values: Any) -> frozenset[str]:
        return frozenset(self._deciders[symbol] for symbol in _symbols_in(values) if symbol in self._deciders)

    def is_known(self, length: Any) -> bool:
        return bool(self._shape_env.replace(expression(length)).is_number)

    def most(self, length: Any) -> Any:
        """Its upper bound, which may be infinite."""
        return self._most(expression(length), MOST_CONDS)

    def _most(self, formula: Any, conds_left: int) -> Any:
        formula = self._shape_env.replace(formula)
        if formula.is_number:
            return formula
        most = self._shape_env.bound_sympy(formula).upper
        # One branch gives all of a cond's lengths, so [2, 8] or [8, 2] is 16 elements and not 64.
        cond = next((cond for cond in reversed(self._conds) if formula.free_symbols & cond[0].keys()), None)
        if cond is None or conds_left == 0:
            return most
        return min(most, max(self._most(formula.xreplace(branch), conds_left - 1) for branch in cond))

    def any_integer(self) -> Any:
        with self._shape_env.ignore_fresh_unbacked_symbols():
            return self._shape_env.create_unbacked_symint()

    def either(self, first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
        """Fresh results for a cond whose branches give these tensors and integers."""
        self._conds.append(({}, {}))
        return [self._either(one, other) for one, other in zip(first, second, strict=True)]

    def _either(self, one: Any, other: Any) -> Any:
        if one is None:
            return None
        if not isinstance(one, torch.Tensor):
            return self._either_integer(one, other)
        if list(map(expression, one.shape)) == list(map(expression, other.shape)):
            return torch.empty_like(one)
        shape = [self._either_integer(*pair) for pair in zip(one.shape, other.shape, strict=True)]
        # Two axes have one stride where the inner has length 1, and then the other branch tells their order.
        order = sorted(range(one.dim()), key=lambda axis: [-self.most(it.stride(axis)) for it in (one, other)])
        return torch.empty_permuted(shape, order, dtype=one.dtype, device=one.device)

    def _either_integer(self, one: Any, other: Any) -> Any:
        if expression(one) == expression(other):
            return one
        merged = self.any_integer()
        bounds = self._shape_env.bound_sympy(expression(one)) | self._shape_env.bound_sympy(expression(other))
        self._shape_env.constrain_symbol_range(expression(merged), bounds.lower, bounds.upper)
        for branch, value in zip(self._conds[-1], (one, other), strict=True):
            branch[merged.node._expr] = expression(value)
        return merged
