"""Buffers and tasks, recorded from fake tensors: a tensor's storage is its buffer, and its strides give a range."""

from dataclasses import dataclass, field
from typing import Any

import sympy

from ._errors import Status, failure, invalid
from ._torch_dims import LONGEST, expression

SHARING_ARGS = 64  # only a task's first arguments can share bytes


@dataclass(eq=False)
class Buffer:
    name: str
    kind: str
    storage: Any  # held, so that no other storage takes its address
    dtype: str
    shape: list[Any]


@dataclass(frozen=True)
class Access:
    """A tensor as a task saw it. Lengths are SymPy expressions, as comparing PyTorch's own would constrain them."""

    buffer: Buffer
    offset: Any
    bytes: Any  # from its first element to the end of its last
    layout: tuple[Any, ...]


@dataclass
class Task:
    name: str
    kernel: str
    reads: list[Access]
    updates: list[Access] = field(default_factory=list)
    writes: list[Buffer] = field(default_factory=list)
    overwrites: list[Buffer] = field(default_factory=list)  # what the first of `writes` may replace
    after: frozenset[str] = frozenset()

    def uses(self, buffer: Buffer) -> bool:
        return buffer in self.writes or any(access.buffer is buffer for access in self.reads + self.updates)


def span(shape: list[Any], strides: list[Any], itemsize: int) -> Any:
    if 0 in shape:
        return 0
    return (1 + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))) * itemsize


class Record:
    def __init__(self, shape_env: Any) -> None:
        self._shape_env = shape_env
        self._buffers: dict[int, Buffer] = {}
        self._moved: dict[Buffer, Buffer] = {}
        self.tasks: list[Task] = []

    def find(self, tensor: Any) -> Buffer | None:
        return self._buffers.get(tensor.untyped_storage()._cdata)

    def declare(self, tensor: Any, name: str, kind: str = "temp") -> Buffer:
        storage = tensor.untyped_storage()
        buffer = Buffer(name, kind, storage, str(tensor.dtype).removeprefix("torch."), list(tensor.shape))
        self._buffers[storage._cdata] = buffer
        return buffer

    def access(self, tensor: Any) -> Access:
        shape, strides = ([expression(length) for length in lengths] for lengths in (tensor.shape, tensor.stride()))
        itemsize = tensor.element_size()
        return Access(
            self._buffers[tensor.untyped_storage()._cdata],
            expression(tensor.storage_offset()) * itemsize,
            sympy.sympify(span(shape, strides, itemsize)),
            (
                itemsize,
                *((length, stride if length != 1 else 0) for length, stride in zip(shape, strides, strict=True)),
            ),
        )

    def is_whole(self, access: Access) -> bool:
        return bool(access.offset == 0 and access.bytes == expression(access.buffer.storage.nbytes()))

    def store(self, value: Access, state: Access) -> None:
        """Makes `value` the state's new content: in place where the task that computes it allows, or else by a copy."""
        source, target = value.buffer, state.buffer
        target.kind = "state"
        if source is target:
            return
        if (
            source.kind == "temp"
            and source not in self._moved
            and self.is_whole(value)
            and value.layout == state.layout
        ):
            first = next(i for i, task in enumerate(self.tasks) if task.uses(source))
            producer = self.tasks[first]
            replaces = not producer.uses(target) or (producer.writes[0] is source and target in producer.overwrites)
            if replaces and not any(task.uses(target) for task in self.tasks[first + 1 :]):
                self._moved[source] = target
                return
        self.tasks.append(Task(f"{target.name}/store", "aten.copy_.default", [value], updates=[state]))

    def _most(self, length: Any, buffer: Buffer) -> int:
        formula = self._shape_env.replace(expression(length))
        most = formula if formula.is_number else self._shape_env.bound_sympy(formula).upper
        if formula.is_number or most < LONGEST - 1:
            return int(most)
        raise invalid(
            f'the size of "{buffer.name}" depends on data and has no upper bound; '
            "give its length one in the model, as in torch._check(length <= 4096)"
        )

    def _describe_buffer(self, buffer: Buffer) -> dict[str, Any]:
        size = buffer.storage.nbytes()
        return {
            "name": buffer.name,
            "kind": buffer.kind,
            "bytes": self._most(size, buffer),
            "dtype": buffer.dtype,
            "shape": [self._most(length, buffer) for length in buffer.shape],
            "upper_bound": not self._shape_env.replace(expression(size)).is_number,
        }

    def _name(self, buffer: Buffer) -> str:
        return self._moved.get(buffer, buffer).name

    def _describe_access(self, direction: str, access: Access) -> dict[str, Any]:
        described: dict[str, Any] = {direction: self._name(access.buffer)}
        if access.offset.is_number and access.bytes.is_number:
            # An empty view may start past the end of its storage.
            described |= {"offset": int(access.offset) if access.bytes else 0, "bytes": int(access.bytes)}
        return described

    def _describe_task(self, task: Task) -> dict[str, Any]:
        reads = list(dict.fromkeys(task.reads))
        args = [self._describe_access("in", access) for access in reads]
        args += [self._describe_access("inout", access) for access in task.updates]
        writes: list[dict[str, Any]] = [{"out": self._name(buffer)} for buffer in task.writes]
        if sources := [i for i, access in enumerate(reads[:SHARING_ARGS]) if access.buffer in task.overwrites]:
            writes[0]["may_overwrite"] = sources
        return {"name": task.name, "kernel": task.kernel, "args": args + writes, "after": sorted(task.after)}

    def describe(self) -> dict[str, Any]:
        """The buffers and tasks of a JSON graph."""
        return {
            "buffers": [self._describe_buffer(one) for one in self._buffers.values() if one not in self._moved],
            "tasks": [self._describe_task(task) for task in self.tasks],
        }


def unsupported(name: str, reason: str) -> Exception:
    return failure(Status.UNSUPPORTED, f'node "{name}": {reason}')
