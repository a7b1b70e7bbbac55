"""Copies of a traced function's arguments, in which every tensor is fake."""

import copy
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch._subclasses import fake_tensor
from torch.optim.optimizer import _default_to_fused_or_foreach, register_optimizer_step_pre_hook

from .._errors import invalid
from . import rules
from .holders import find, own_attributes
from .inputs import Memory, Stored, make_fakes, memories
from .record import require_plain

PASS_IT = "pass every model and optimizer as an argument, since only the arguments are copied"


def _device_of(tensor: Any) -> Any:
    """Meta has none of the fused kernels, so it would give the tensors of no real run."""
    return torch.device("cpu") if tensor.is_meta else tensor.device


def _as_leaf(fake: Any, real: Any) -> Any:
    if isinstance(real, torch.nn.Parameter):
        return torch.nn.Parameter(fake, real.requires_grad)
    return fake.requires_grad_(real.requires_grad)


class Copies:
    """The arguments with a fake for each tensor. Nothing that the function does reaches the originals."""

    def __init__(self, arguments: Mapping[str, Any], mode: Any) -> None:
        self.mode = mode
        self.memory_of: dict[Any, Memory] = {}  # by fake storage, while it has the real one's content
        self.captured: dict[int, Any] = {}  # by the id of a real tensor that is no argument
        originals = find(arguments)
        memo, stored = {}, []
        with mode:
            for key, held in originals.tensors.items():
                require_plain(held.tensor, held.name)
                if held.in_optimizer and held.tensor.dim() == 0 and held.name.endswith(".step"):
                    # An optimizer computes with its count on the host, and any count takes the same memory.
                    memo[key] = torch.tensor(1, dtype=held.tensor.dtype, device=_device_of(held.tensor))
                else:
                    stored.append(Stored(key, held.name, held.tensor, _device_of(held.tensor)))
            memo |= self._fakes(stored)
            for wrapper in originals.wrappers:
                keys, context = wrapper.__tensor_flatten__()
                inner = {key: memo.get(id(part := getattr(wrapper, key)), part) for key in keys}
                rebuilt = type(wrapper).__tensor_unflatten__(inner, context, wrapper.shape, wrapper.stride())
                memo[id(wrapper)] = _as_leaf(rebuilt, wrapper)
        self.arguments: dict[str, Any] = copy.deepcopy(dict(arguments), memo)
        for optimizer in originals.optimizers:
            _copy_own_attributes(optimizer, memo)
            _choose_implementation(optimizer, memo[id(optimizer)])

    def _fakes(self, stored: list[Stored]) -> dict[Any, Any]:
        fakes = {}
        for memory in memories(stored):
            made = make_fakes(memory)
            for one in memory.tensors:
                fake = fakes[one.key] = _as_leaf(made[one.key].detach(), one.real)
                vars(fake).update({} if fake_tensor.is_fake(one.real) else vars(one.real))
                self.memory_of[fake.untyped_storage()] = memory
        return fakes

    def stand_in(self, tensor: Any) -> Any:
        """For a tensor that the function may have found elsewhere, such as in a global variable."""
        if isinstance(tensor, fake_tensor.FakeTensor) and tensor.fake_mode is self.mode:
            return tensor
        if tensor.requires_grad and torch.is_grad_enabled():
            raise invalid(f"the function uses a parameter that none of its arguments holds; {PASS_IT}")
        if id(tensor) not in self.captured:
            name = f"captured.{len(self.captured)}"
            require_plain(tensor, name)
            self.captured |= self._fakes([Stored(id(tensor), name, tensor, _device_of(tensor))])
        return self.captured[id(tensor)]

    @contextmanager
    def refusing_other_optimizers(self) -> Iterator[None]:
        """One that the function found elsewhere has no gradients, so its step would be left out without a word."""
        thread = threading.get_ident()

        def check(optimizer: Any, *_: Any) -> None:
            parameters = rules.tensors_in([group["params"] for group in optimizer.param_groups])
            is_ours = all(fake_tensor.maybe_get_fake_mode(one) is self.mode for one in parameters)
            if threading.get_ident() == thread and not is_ours:
                raise invalid(f"the function steps an optimizer that is none of its arguments; {PASS_IT}")

        with register_optimizer_step_pre_hook(check):
            yield


def _copy_own_attributes(original: Any, memo: dict[int, Any]) -> None:
    copied = copy.deepcopy(original, memo)
    for key, part in own_attributes(original).items():
        if key == "step":
            # A scheduler has wrapped it, bound to the original. It warns if the wrapper's marks are missing.
            copied.step, copied._opt_called = partial(copied.step), True
            vars(copied.step).update(vars(part))
        elif key not in vars(copied):
            setattr(copied, key, copy.deepcopy(part, memo))


def _choose_implementation(original: Any, copied: Any) -> None:
    """On a GPU, an optimizer updates all parameters at once, which takes more memory; but never fake ones."""
    for real, group in zip(original.param_groups, copied.param_groups, strict=True):
        if real.get("foreach", False) is None and not real.get("fused"):
            group["foreach"] = _default_to_fused_or_foreach(real["params"], real.get("differentiable", False))[1]
