"""Buffers and tasks, recorded from fake tensors: a tensor's storage is its buffer, and its strides give a range."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from .._errors import Status, failure, invalid
from .dims import LONGEST, expression
from .identity import has_content, identity_of
from .lengths import Lengths

SHARING_ARGS = 64  # only a task's first arguments can share bytes


@dataclass(eq=False)
class Buffer:
    name: str
    kind: str
    storage: Any  # held, so that no other storage takes its address
    dtype: str
    shape: list[Any]
    module: str | None
    content: Sequence[tuple[int, Any]] = ()  # the real tensors of a weight, each with its storage's offset


@dataclass(frozen=True)
class Access:
    """A tensor as a task saw it. Lengths are SymPy expressions, as comparing PyTorch's own would constrain them."""

    buffer: Buffer
    offset: Any
    bytes: Any  # from its first element to the end of its last
    layout: tuple[Any, ...]

    def overlaps(self, other: "Access") -> bool:
        """True also where only a run can tell."""
        gaps = (other.offset - self.offset - self.bytes, self.offset - other.offset - other.bytes)
        return self.buffer is other.buffer and not any(gap.is_number and gap >= 0 for gap in gaps)


@dataclass
class Task:
    name: str
    kernel: str
    reads: list[Access]
    updates: list[Access] = field(default_factory=list)
    writes: list[Buffer] = field(default_factory=list)
    overwrites: list[Access] = field(default_factory=list)  # what the first of `writes` may replace
    after: frozenset[str] = frozenset()
    workspaces: list[Any] = field(default_factory=list)  # undeclared; one for each kernel that may run it

    def buffers(self) -> set[Buffer]:
        return {*self.writes, *(access.buffer for access in self.reads + self.updates)}

    def touching(self, access: Access) -> list[Access]:
        return [use for use in self.reads + self.updates if use.overlaps(access)]


def span(shape: list[Any], strides: list[Any], itemsize: int) -> Any:
    if 0 in shape:
        return 0
    return (1 + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))) * itemsize


class Record:
    def __init__(self, lengths: Lengths, owner: str | None) -> None:
        self.owner = owner or "self"
        self._is_owner_named = owner is not None
        self.module: str | None = None  # that the next results belong to
        self.lengths = lengths
        self._buffers: dict[int, Buffer] = {}
        self.moved: dict[Buffer, Access] = {}  # temps that are computed in a state's bytes
        self.tasks: list[Task] = []

    @property
    def buffer_count(self) -> int:
        return len(self._buffers)

    def find(self, tensor: Any) -> Buffer | None:
        return self._buffers.get(tensor.untyped_storage()._cdata)

    def declare(self, tensor: Any, name: str, kind: str, module: str | None) -> Buffer:
        storage = tensor.untyped_storage()
        buffer = Buffer(name, kind, storage, str(tensor.dtype).removeprefix("torch."), list(tensor.shape), module)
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

    def whole(self, buffer: Buffer) -> Access:
        return Access(buffer, sympy.Integer(0), expression(buffer.storage.nbytes()), ())

    def is_whole(self, access: Access) -> bool:
        return bool(access.offset == 0 and access.bytes == expression(access.buffer.storage.nbytes()))

    def _most(self, length: Any, buffer: Buffer) -> int:
        most = self.lengths.most(length)
        if self.lengths.is_known(length) or most < LONGEST - 1:
            return int(most)
        raise invalid(
            f'the size of "{buffer.name}" depends on data and has no upper bound; '
            "give its length one in the model, as in torch._check(length <= 4096)"
        )

    def _identity(self, buffer: Buffer) -> int:
        """0 for a weight that is shared by its name."""
        if not buffer.content or (self._is_owner_named and not has_content(buffer.content[0][1])):
            return 0
        return identity_of(buffer.content)

    def _describe_buffer(self, buffer: Buffer, is_read: bool) -> dict[str, Any]:
        size = buffer.storage.nbytes()
        described = {
            "name": buffer.name,
            "kind": buffer.kind,
            "bytes": self._most(size, buffer),
            "dtype": buffer.dtype,
            "shape": [self._most(length, buffer) for length in buffer.shape],
            "upper_bound": not self.lengths.is_known(size),
        }
        if buffer.module:
            described["module"] = buffer.module
        if buffer.kind == "weight" and is_read and (identity := self._identity(buffer)):
            described["identity"] = str(identity)
        return described

    def _describe_access(self, direction: str, access: Access) -> dict[str, Any]:
        home = self.moved.get(access.buffer)
        described: dict[str, Any] = {direction: (home or access).buffer.name}
        if access.offset.is_number and access.bytes.is_number:
            # An empty view may start past the end of its storage.
            offset = access.offset + (home.offset if home else 0) if access.bytes else 0
            described |= {"offset": int(offset), "bytes": int(access.bytes)}
        elif home:
            described |= {"offset": int(home.offset), "bytes": int(home.bytes)}
        return described

    def _describe_write(self, buffer: Buffer) -> dict[str, Any]:
        home = self.moved.get(buffer)
        return self._describe_access("out", home) if home else {"out": buffer.name}

    def _describe_task(self, task: Task) -> dict[str, Any]:
        reads = list(dict.fromkeys(task.reads))
        args = [self._describe_access("in", access) for access in reads]
        args += [self._describe_access("inout", access) for access in task.updates]
        writes = [self._describe_write(buffer) for buffer in task.writes]
        replaceable = [access for access in task.overwrites if self.is_whole(access)]
        if sources := [i for i, access in enumerate(reads[:SHARING_ARGS]) if access in replaceable]:
            writes[0]["may_overwrite"] = sources
        described = {"name": task.name, "kernel": task.kernel, "args": args + writes, "after": sorted(task.after)}
        if task.workspaces:
            workspace = min(max(map(self.lengths.most, task.workspaces)), LONGEST)
            return described | {"undeclared_workspace": int(workspace)}
        return described

    def describe(self) -> dict[str, Any]:
        """The buffers and tasks of a JSON graph. It reads real tensors, so no fake mode may be active."""
        read = {access.buffer for task in self.tasks for access in task.reads}
        return {
            "buffers": [
                self._describe_buffer(one, one in read) for one in self._buffers.values() if one not in self.moved
            ],
            "tasks": [self._describe_task(task) for task in self.tasks],
        }


def unsupported(name: str, reason: str) -> Exception:
    return failure(Status.UNSUPPORTED, f'node "{name}": {reason}')


def require_plain(tensor: Any, name: str) -> None:
    if tensor.layout != torch.strided or tensor.is_nested:
        raise unsupported(name, "sparse and nested tensors cannot be sized")
    if is_traceable_wrapper_subclass(tensor):
        raise unsupported(name, "a tensor subclass hides its storage; pass program.run_decompositions()")
