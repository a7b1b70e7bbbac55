"""Gives the dynamic dimensions of an exported program their values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch

from .._arguments import integer, require_known
from .._errors import invalid

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
LONGEST = 2**63 - 1


def expression(length: Any) -> Any:
    return length.node.expr if isinstance(length, SYMBOLIC) else sympy.sympify(length)


@dataclass
class Binding:
    values: dict[Any, Any]  # by symbol
    dims: dict[str, int]  # by name

    def evaluate(self, length: Any) -> int:
        return int(expression(length).xreplace(self.values))


def _input_lengths(program: Any) -> dict[str, list[Any]]:
    """The shape of each of the user's inputs. A dynamic integer counts as a shape of one length."""
    lengths = {}
    for node in program.graph.find_nodes(op="placeholder"):
        value = node.meta.get("val")
        if node.name in program.graph_signature.user_inputs and isinstance(value, torch.Tensor | torch.SymInt):
            lengths[node.name] = list(value.shape) if isinstance(value, torch.Tensor) else [value]
    return lengths


def _name_of(symbol: Any, shape_env: Any) -> str:
    """Export renames Dim("batch") to something like s77. The name is kept on the side, until a save."""
    given = getattr(shape_env, "source_name_to_debug_name", {})
    for other, sources in shape_env.var_to_sources.items():
        if shape_env.replace(other).free_symbols != {symbol}:
            continue
        for source in sources:
            formula = given.get(source.name() if callable(source.name) else source.name, "")  # "2*batch + 1"
            if found := re.search(r"[^\W\d]\w*", formula):
                return found[0]
    return str(symbol)


def _bind_shapes(inputs: dict[str, list[Any]], shapes: Mapping[str, Sequence[int]], values: dict[Any, Any]) -> None:
    equations = []
    for name, shape in shapes.items():
        require_known(name, inputs, "the program has no input")
        if len(shape) != len(inputs[name]):
            raise invalid(f'input "{name}" has {len(inputs[name])} dimensions, not {len(shape)}')
        for axis, (length, wanted) in enumerate(zip(inputs[name], shape, strict=True)):
            place = f'axis {axis} of "{name}"'
            equations.append((expression(length), integer(wanted, place, most=LONGEST), place))
    for formula, wanted, place in sorted(equations, key=lambda equation: len(equation[0].free_symbols)):
        left = formula.xreplace(values)
        if len(left.free_symbols) == 1:
            (symbol,) = left.free_symbols
            unknown = sympy.Dummy()  # the symbol itself is assumed positive, and 0 is a valid length
            roots = [root for root in sympy.solve(left.subs(symbol, unknown) - wanted, unknown) if root.is_Integer]
            if roots:
                values[symbol] = max(roots)
        if formula.xreplace(values) != wanted:
            raise invalid(f"{place} is {left}, so it cannot be {wanted}")


def _check_ranges(program: Any, values: dict[Any, Any], names: dict[Any, str]) -> None:
    for formula, allowed in sorted(program.range_constraints.items(), key=lambda pair: not pair[0].is_Symbol):
        value = formula.xreplace(values)
        # Export traces as if no length were 0 or 1, but PyTorch runs those wherever the range starts at 2.
        least = 0 if allowed.lower == 2 else allowed.lower
        if value.is_number and not least <= value <= allowed.upper:
            spelled = formula.xreplace({symbol: sympy.Symbol(name) for symbol, name in names.items()})
            top = f"to {allowed.upper}" if allowed.upper <= LONGEST else "up"
            raise invalid(f'dimension "{spelled}" is {value}, but was exported for values from {allowed.lower} {top}')


def bind(program: Any, dims: Mapping[str, int], shapes: Mapping[str, Sequence[int]]) -> Binding:
    inputs = _input_lengths(program)
    names: dict[Any, str] = {}
    places: dict[Any, str] = {}
    for name, lengths in inputs.items():
        for axis, length in enumerate(lengths):
            for symbol in sorted(expression(length).free_symbols - names.keys(), key=str):
                names[symbol] = _name_of(symbol, length.node.shape_env)
                places[symbol] = f'axis {axis} of "{name}"'

    values: dict[Any, Any] = {}
    for name, given in dims.items():
        symbols = [symbol for symbol in names if name in (names[symbol], str(symbol))]
        if not symbols:
            require_known(name, names.values(), "the program has no dynamic dimension")
        value = sympy.Integer(integer(given, f'dimension "{name}"', most=LONGEST))
        for symbol in symbols:
            if values.setdefault(symbol, value) != value:
                raise invalid(f'dimension "{names[symbol]}" is given two values')
    _bind_shapes(inputs, shapes, values)

    if free := [symbol for symbol in names if symbol not in values]:
        listed = ", ".join(f'"{names[symbol]}" ({places[symbol]})' for symbol in free)
        raise invalid(f'no value for {listed}; pass dims={{"{names[free[0]]}": ...}}, or whole shapes')
    _check_ranges(program, values, names)
    return Binding(values, {names[symbol]: int(values[symbol]) for symbol in names})
