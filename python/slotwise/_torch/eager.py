"""Runs a Python function on fake copies of its arguments, and records each operator that it dispatches.

This sees what `torch.export` cannot: the backward pass, and an optimizer's update.
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._subclasses import fake_tensor
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv
from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass
from torch.utils._pytree import tree_map_only

from .._errors import Status, failure
from . import rules
from .copies import Copies
from .holders import Holders, find
from .inputs import declare
from .lengths import Lengths
from .record import Buffer, Record, Task
from .trace import Tracer, Waits, mark_updated

RELEASE = "release"
LIBRARIES = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(os.path.dirname(__file__)) + os.sep)
NEEDS_DATA = (
    GuardOnDataDependentSymNode,
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
)


class _Rehearsal(TorchDispatchMode):  # type: ignore[misc]
    """The first call, which makes what later ones keep, such as an optimizer's state."""

    def __init__(self, copies: Copies) -> None:
        super().__init__()
        self.copies = copies

    def __torch_dispatch__(self, operator: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(map(is_traceable_wrapper_subclass, rules.tensors_in((args, kwargs)))):
            return NotImplemented  # the subclass turns it into operators on its inner tensors, which come back here
        if operator.namespace in ("prim", "profiler"):
            return operator(*args, **kwargs or {})
        if operator is not torch.ops.aten.lift_fresh.default:
            args, kwargs = tree_map_only(torch.Tensor, self.copies.stand_in, (args, kwargs))
        return self.call(operator, args, kwargs or {})

    def call(self, operator: Any, args: Any, kwargs: Any) -> Any:
        for tensor in rules.mutated(operator, args, kwargs):
            self.copies.memory_of.pop(tensor.untyped_storage(), None)
        return operator(*args, **kwargs)


class _Recording(_Rehearsal):
    def __init__(self, copies: Copies, record: Record) -> None:
        super().__init__(copies)
        self.record, self.tracer = record, Tracer(record, {})
        self.waits: Waits = frozenset()  # whatever follows may use a value that the host has read
        self._live: list[Buffer] = []  # the temps that something may still refer to
        self._gradients = Task("last_step", "gradients", [])

    def hold(self, tensor: Any, name: str, kind: str, module: str | None) -> None:
        if self.record.find(tensor) is not None:
            return
        if kind == "weight" and (memory := self.copies.memory_of.get(tensor.untyped_storage())):
            declare(memory, tensor, name, module, self.record)
        else:
            self.record.declare(tensor, name, kind, module)

    def hold_gradient(self, tensor: Any, name: str, module: str | None) -> None:
        """One that the last call left takes memory until this one drops it."""
        if self.record.find(tensor) is None:
            self._live.append(self.record.declare(tensor, name, "temp", module))
            self._gradients.writes.append(self._live[-1])

    def _release(self, buffers: list[Buffer]) -> None:
        """Eager PyTorch frees a tensor when the last reference to it goes, which may be long after its last use."""
        tasks = self.record.tasks
        just_used = tasks[-1].buffers() if tasks else set()
        if lingering := [self.record.whole(one) for one in buffers if one.kind == "temp" and one not in just_used]:
            tasks.append(Task(f"release_{len(tasks)}", RELEASE, lingering))

    def finish(self) -> None:
        self._release(self._live)
        used = {buffer for task in self.record.tasks if task.kernel != RELEASE for buffer in task.buffers()}
        for gradient in used.intersection(self._gradients.writes):
            gradient.kind = "state"  # it accumulates
        self._gradients.writes = [one for one in self._gradients.writes if one not in used]
        if self._gradients.writes:
            self.record.tasks.insert(0, self._gradients)
        for task in self.record.tasks:
            task.overwrites.clear()
        mark_updated(self.record)

    def call(self, operator: Any, args: Any, kwargs: Any) -> Any:
        # The record's own reference is one.
        if dropped := [one for one in self._live if torch._C._storage_Use_Count(one.storage._cdata) == 1]:
            self._release(dropped)
            self._live = [one for one in self._live if one not in dropped]
        known = len(self.record.tasks)
        result = self._record_call(f"{operator.overloadpacket.__name__}_{known}", operator, args, kwargs)
        self._live += [buffer for task in self.record.tasks[known:] for buffer in task.writes]
        return result

    def _record_call(self, name: str, operator: Any, args: Any, kwargs: Any) -> Any:
        if operator is torch.ops.aten.lift_fresh.default:
            self.tracer.add(name, str(operator), self.waits, (), writes=(made := operator(*args)))
            return made
        for tensor in rules.tensors_in((args, kwargs)):
            if self.record.find(tensor) is None:
                self.hold(tensor, f"captured.{self.record.buffer_count}", "weight", None)
        after = self.waits | self.record.lengths.deciders_of((args, kwargs))
        result, origins = self.tracer.call(name, operator, args, kwargs, after)
        if name in origins:
            self.waits = origins
        return result

    def follow(self, modules: Mapping[Any, str]) -> None:
        """Keeps the record told of the module whose forward pass is running."""
        outer = []

        def enter(module: Any, _: Any) -> None:
            outer.append(self.record.module)
            self.record.module = modules.get(module)

        def leave(*_: Any) -> None:
            self.record.module = outer.pop()

        for module in modules:
            module.register_forward_pre_hook(enter, prepend=True)
            module.register_forward_hook(leave, always_call=True)


def _name_arguments(function: Callable[..., Any], given: Sequence[Any], owner: str) -> dict[str, Any]:
    """After the function's parameters; but the first module is the owner, as in an exported program."""
    parameters = inspect.signature(function).parameters.values()
    names = [one.name for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    model = next((i for i, one in enumerate(given) if isinstance(one, torch.nn.Module)), None)
    names = [names[i] if i < len(names) and names[i] != owner else f"args.{i}" for i in range(len(given))]
    return {owner if i == model else names[i]: one for i, one in enumerate(given)}


def _hold_arguments(holders: Holders, recording: _Recording) -> None:
    for held in holders.tensors.values():
        is_input = held.module is None and not held.in_optimizer and not isinstance(held.tensor, torch.nn.Parameter)
        recording.hold(held.tensor, held.name, "input" if is_input else "weight", held.module)
        if held.tensor.is_leaf:
            for gradient in find({f"{held.name}.grad": held.tensor.grad}).tensors.values():
                recording.hold_gradient(gradient.tensor, gradient.name, held.module)


def trace_function(function: Callable[..., Any], given: Sequence[Any], owner: str | None) -> dict[str, Any]:
    shape_env = ShapeEnv()
    mode = FakeTensorMode(shape_env=shape_env, allow_non_fake_inputs=True)
    record = Record(Lengths(shape_env), owner)
    copies = Copies(_name_arguments(function, given, record.owner), mode)
    try:
        with mode, copies.refusing_other_optimizers():
            with _Rehearsal(copies):
                function(*copies.arguments.values())
            recording, holders = _Recording(copies, record), find(copies.arguments)
            _hold_arguments(holders, recording)
            recording.follow(holders.modules)
            with recording:
                result = function(*copies.arguments.values())
            # What an argument has come to hold outlives the call as its results do. A gradient does not: either the
            # next call replaces it unread, or it was updated in place.
            for held in find({"result": result, **copies.arguments}).tensors.values():
                if (buffer := record.find(held.tensor)) is not None and buffer.kind == "temp":
                    buffer.kind = "output"
    except NEEDS_DATA as error:
        frames = [frame for frame in inspect.trace(0) if not frame.filename.startswith(LIBRARIES)]
        place = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
        raise failure(Status.UNSUPPORTED, f"{place}the function needs a tensor's value, and fakes have none") from error
    recording.finish()
    return record.describe()
