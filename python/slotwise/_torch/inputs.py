"""Fake tensors for a program's inputs. Parameters, buffers and constants share storage as the real ones do."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.export.graph_signature import InputKind

from .dims import Binding
from .record import Record, require_plain, unsupported


@dataclass
class Stored:
    key: Any  # what its fake is found by
    target: str  # its name in the module
    real: Any
    device: Any  # that it was exported for
    start: int = 0  # its storage's address


@dataclass
class Memory:
    """The bytes of one storage, or of several that overlap, as those made from one NumPy array can."""

    start: int
    end: int
    tensors: list[Stored] = field(default_factory=list)


def memories(tensors: list[Stored]) -> list[Memory]:
    spaces = defaultdict(list)
    for one in tensors:
        storage = one.real.untyped_storage()
        one.start = 0 if is_fake(one.real) or one.real.is_meta or not storage.nbytes() else storage.data_ptr()
        spaces[str(storage.device) if one.start else storage._cdata].append(one)
    memory_of = {}
    for space in spaces.values():
        memory = None
        for one in sorted(space, key=lambda one: one.start):
            if memory is None or (one.start and one.start >= memory.end):
                memory = Memory(one.start, one.start)
            memory.end = max(memory.end, one.start + one.real.untyped_storage().nbytes())
            memory_of[one.key] = memory
    # In the program's order, which addresses must not change.
    for one in tensors:
        memory_of[one.key].tensors.append(one)
    return [memory_of[one.key] for one in tensors if memory_of[one.key].tensors[0] is one]


def make_fakes(memory: Memory) -> dict[Any, Any]:
    size = memory.end - memory.start
    storage = torch.empty(size, dtype=torch.uint8, device=memory.tensors[0].device)
    fakes = {}
    for one in memory.tensors:
        itemsize = one.real.element_size()
        skipped, odd = divmod(one.start - memory.start, itemsize)
        if odd:
            raise unsupported(
                one.target, f"it starts inside an element of {memory.tensors[0].target}, whose bytes it shares"
            )
        elements = storage[: size - size % itemsize].view(one.real.dtype)
        fakes[one.key] = elements.as_strided(one.real.shape, one.real.stride(), skipped + one.real.storage_offset())
    return fakes


def declare(memory: Memory, fake: Any, name: str, module: str | None, record: Record) -> None:
    """As a weight with the type of `fake`, and with its shape if that takes all of the memory."""
    size = memory.end - memory.start
    if fake.numel() * fake.element_size() < size:
        dtype = torch.uint8 if size % fake.element_size() else fake.dtype
        fake = fake.detach().as_strided([0], [1], 0).view(dtype).as_strided([size // dtype.itemsize], [1], 0)
    record.declare(fake, name, "weight", module).content = [
        (one.start - memory.start, one.real) for one in memory.tensors
    ]


def _attributes(program: Any) -> Iterator[Stored]:
    """Export makes no input of a tensor that is written out in the body of control flow."""
    for path, module in program.graph_module.named_modules():
        for node in module.graph.find_nodes(op="get_attr") if isinstance(module, torch.fx.GraphModule) else ():
            if isinstance(real := attrgetter(node.target)(module), torch.Tensor):
                require_plain(real, node.name)
                yield Stored(node, f"{path}.{node.target}".lstrip("."), real, real.device)


def make_inputs(program: Any, binding: Binding, record: Record) -> dict[Any, Any]:
    """By node: the program's placeholders, and the attributes of any graph in it that are tensors."""
    inputs: dict[Any, Any] = {}
    stored = []
    reals = {**program.state_dict, **program.constants}
    nodes = program.graph.find_nodes(op="placeholder")
    for node, spec in zip(nodes, program.graph_signature.input_specs, strict=True):
        value = inputs[node] = node.meta.get("val")
        if isinstance(value, torch.SymInt):
            inputs[node] = binding.evaluate(value)
        if not isinstance(value, torch.Tensor):
            continue
        require_plain(value, node.name)
        if spec.target in reals:
            stored.append(Stored(node, spec.target, reals[spec.target], value.device))
            continue
        shape, strides = ([binding.evaluate(length) for length in lengths] for lengths in (value.shape, value.stride()))
        inputs[node] = torch.empty_strided(shape, strides, dtype=value.dtype, device=value.device)
        if spec.kind in (InputKind.USER_INPUT, InputKind.TOKEN):
            record.declare(inputs[node], node.name, "input", None)
        else:
            record.declare(inputs[node], f"{record.owner}.{spec.target}", "weight", spec.target.rpartition(".")[0])
    for memory in memories([*stored, *_attributes(program)]):
        inputs |= make_fakes(memory)
        # The module's own name lets the graphs of one slot share state; the prefix keeps it apart from nodes'.
        size = memory.end - memory.start
        named = max(memory.tensors, key=lambda one: min(one.real.numel() * one.real.element_size(), size))
        declare(memory, inputs[named.key], f"{record.owner}.{named.target}", named.target.rpartition(".")[0], record)
    return inputs
