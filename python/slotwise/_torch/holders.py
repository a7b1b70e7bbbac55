"""Finds and names the tensors that the arguments of a traced function hold."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import torch
from torch.optim import Optimizer
from torch.utils._python_dispatch import is_traceable_wrapper_subclass


@dataclass
class Held:
    name: str
    tensor: Any
    module: str | None  # None outside a module
    in_optimizer: bool = False


@dataclass
class Holders:
    """A tensor, module or optimizer that several paths lead to is listed once, under the first."""

    tensors: dict[int, Held] = field(default_factory=dict)  # by id
    wrappers: list[Any] = field(default_factory=list)  # such as quantised weights; each after those inside it
    modules: dict[Any, str] = field(default_factory=dict)  # to their paths inside the outermost
    optimizers: dict[Any, str] = field(default_factory=dict)
    _seen: set[int] = field(default_factory=set)

    def visit(self, value: Any, name: str, module: str | None = None) -> None:
        if id(value) in self._seen or isinstance(value, type | ModuleType) or inspect.isroutine(value):
            return
        self._seen.add(id(value))
        if is_traceable_wrapper_subclass(value):
            for key in value.__tensor_flatten__()[0]:
                self.visit(getattr(value, key), f"{name}.{key}", module)
            self.wrappers.append(value)
        elif isinstance(value, torch.Tensor):
            self.tensors[id(value)] = Held(name, value, module)
        elif isinstance(value, Optimizer):
            self.optimizers[value] = name
            for key, part in own_attributes(value).items():
                self.visit(part, f"{name}.{key}", "")
        else:
            if isinstance(value, torch.nn.Module):
                module = self.modules[value] = module or ""
            for key, part in _parts(value):
                is_child = isinstance(part, torch.nn.Module) and module is not None
                self.visit(part, f"{name}.{key}", f"{module}.{key}".lstrip(".") if is_child else module)

    def visit_optimizers(self) -> None:
        """Last, so that a parameter has its module's name, and its state is named after it."""
        for optimizer, name in list(self.optimizers.items()):
            for i, parameter in enumerate(one for group in optimizer.param_groups for one in group["params"]):
                self.visit(parameter, place := f"{name}.params.{i}")
                owner, known = self.tensors.get(id(parameter), Held(place, parameter, "")), len(self.tensors)
                self.visit(optimizer.state.get(parameter), f"{name}.{owner.name.partition('.')[2]}", owner.module)
                for key, _ in zip(reversed(self.tensors), range(len(self.tensors) - known), strict=False):
                    self.tensors[key].in_optimizer = True
            self.visit(optimizer.param_groups, f"{name}.param_groups")


def own_attributes(optimizer: Any) -> dict[str, Any]:
    """What a subclass or a scheduler has added, which a copy of an optimizer leaves out."""
    return {key: part for key, part in vars(optimizer).items() if key not in ("state", "param_groups", "defaults")}


def _parts(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, torch.nn.Module):
        for members in (value._parameters, value._buffers, value._modules):
            yield from members.items()
    if isinstance(value, Mapping):
        yield from ((key if isinstance(key, str) else i, part) for i, (key, part) in enumerate(value.items()))
    elif isinstance(value, list | tuple):
        yield from enumerate(value)
    else:
        yield from getattr(value, "__dict__", {}).items()


def find(arguments: Mapping[str, Any]) -> Holders:
    holders = Holders()
    for name, value in sorted(arguments.items(), key=lambda pair: not isinstance(pair[1], torch.nn.Module)):
        holders.visit(value, name)
    holders.visit_optimizers()
    return holders
