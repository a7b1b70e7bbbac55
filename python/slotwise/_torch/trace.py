"""Runs an exported program on fake tensors of the bound shapes, and records what touches which storage.

The program's own notes will not do: whether `reshape` or `contiguous` copies depends on the shapes, and a saved program
no longer says which tensors share a storage.
"""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export.graph_signature import OutputKind
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._pytree import tree_leaves, tree_map_only

from .._errors import Error, invalid
from . import rules
from .dims import Binding
from .inputs import make_inputs
from .lengths import Lengths
from .record import Record, Task, require_plain, unsupported
from .rules import tensors_in
from .state import store
from .workspace import workspaces

Waits = frozenset[str]

# These bring a tensor's value to the host, so what uses the value waits for them.
READS_TO_HOST = {
    "aten.item.default",
    "aten._local_scalar_dense.default",
    "aten.is_nonzero.default",
    "aten.equal.default",
}
ASSERTS_DATA = {"aten._assert_async.default", "aten._assert_async.msg"}


def _module_of(node: Any) -> str:
    """The path of the innermost module whose forward pass made the node."""
    paths = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
    return re.sub(r"^L\['self'\]\.?", "", paths[-1]) if paths else ""


class Tracer:
    def __init__(self, record: Record, stored: dict[Any, Any]) -> None:
        self.stored = stored
        self.record = record
        self.lengths = record.lengths

    def walk(self, module: Any, inputs: Sequence[Any], prefix: str = "", waits: Waits = frozenset()) -> Any:
        """Returns the module's results. Every task in it waits for the tasks in `waits`."""
        values = dict(zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True))
        # The tasks that a host value, or a view cut by one, comes from. No buffer orders their users.
        origins: dict[Any, Waits] = {}
        outer_module = self.record.module
        for node in module.graph.nodes:
            args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
            self.record.module = _module_of(node) or outer_module
            if node.op == "output":
                self.record.module = outer_module
                return args[0]
            name = prefix + node.name
            if node.op == "get_attr":
                values[node] = self.stored[node] if node in self.stored else operator.attrgetter(node.target)(module)
            elif node.op == "call_function":
                after = waits.union(*(origins.get(source, ()) for source in node.all_input_nodes))
                if node.target is not operator.getitem:
                    after |= self.lengths.deciders_of((args, kwargs))
                try:
                    values[node], origins[node] = self.call(name, node.target, args, kwargs, after)
                except Error:
                    raise
                except Exception as error:
                    reason = f"{node.target} fails at these shapes: {str(error).strip().partition(chr(10))[0]}"
                    raise unsupported(name, reason) from error
            elif node.op != "placeholder":
                raise unsupported(name, f"{node.op} cannot be sized")

    def call(self, name: str, target: Any, args: Any, kwargs: Any, after: Waits) -> tuple[Any, Waits]:
        if any(isinstance(arg, torch.fx.GraphModule) for arg in tree_leaves((args, kwargs))):
            if target.__name__ not in CONTROL_FLOW:
                raise unsupported(name, f"the higher-order operator {target.__name__} cannot be sized")
            return CONTROL_FLOW[target.__name__](self, name, after, *args), after
        if target is torch.ops.aten._assert_scalar.default:
            if args[0] is False:
                raise invalid(f'the program refuses these shapes at node "{name}": {args[1]}')
            torch._check(args[0], lambda: args[1])  # this is how a length that depends on data gets its bound
            return None, after
        if target is operator.getitem:
            return target(*args), after
        if getattr(target, "__name__", "") in ("auto_functionalized", "auto_functionalized_v2"):
            return self._update_copies(name, target, args, kwargs, after), frozenset()

        kernel = str(target)
        changed = rules.mutated(target, args, kwargs)
        reads = [self.record.access(one) for one in tensors_in((args, kwargs)) if all(one is not it for it in changed)]
        result = rules.trim(target, target(*args, **kwargs))
        task = Task(name, kernel, reads, [self.record.access(one) for one in changed], after=after)
        task.workspaces = workspaces(target, args, kwargs, result)
        self._declare_results(task, result)
        # A custom operator that gives no tensor still reads its arguments.
        to_host = kernel in READS_TO_HOST or bool(reads and rules.is_custom(target) and not tensors_in(result))
        if not (task.writes or task.updates or to_host or kernel in ASSERTS_DATA):
            return result, after  # a view, or arithmetic on shapes
        if task.writes and self.record.find(first := tensors_in(result)[0]) is task.writes[0]:
            self._allow_overwrites(task, first, rules.overwritable(target, args, kwargs), rules.is_elementwise(target))
        self.record.tasks.append(task)
        self.lengths.note_decider(result, name)
        return result, frozenset([name] if to_host else [])

    def _declare_results(self, task: Task, result: Any) -> None:
        for i, tensor in enumerate(results := tensors_in(result)):
            require_plain(tensor, task.name)
            if self.record.find(tensor) is None:
                name = f"{task.name}.{i}" if len(results) > 1 else task.name
                task.writes.append(self.record.declare(tensor, name, "temp", self.record.module))

    def _allow_overwrites(self, task: Task, result: Any, candidates: list[Any], elementwise: bool) -> None:
        written = self.record.access(result)
        for access in map(self.record.access, candidates):
            uses = task.touching(access)
            # x + x may overwrite x, but neither x + x.T nor addmm(x, x, w) may.
            alone = all(use == access for use in uses) if elementwise else len(uses) == 1
            if alone and access.layout == written.layout:
                task.overwrites.append(access)

    def add(self, name: str, kernel: str, after: Waits, reads: Any, updates: Any = (), writes: Any = ()) -> Waits:
        accesses = ([self.record.access(one) for one in tensors_in(group)] for group in (reads, updates))
        task = Task(name, kernel, next(accesses), next(accesses), after=after)
        self._declare_results(task, writes)
        self.record.tasks.append(task)
        return frozenset([name])

    def grad_mode(self, name: str, after: Waits, _enabled: bool, body: Any, *operands: Any) -> Any:
        return self.walk(body, operands, f"{name}/", after)

    def autocast(self, name: str, after: Waits, *args: Any) -> Any:
        device, dtype, enabled, _cache, body, *operands = args
        with torch.autocast(device, dtype, enabled, cache_enabled=False):
            return self.walk(body, operands, f"{name}/", after)

    def cond(self, name: str, after: Waits, predicate: Any, then: Any, otherwise: Any, operands: Any) -> Any:
        """Both branches, one after the other, each copying to the same results."""
        if isinstance(predicate, bool):
            return self.walk(then if predicate else otherwise, operands, f"{name}/", after)
        tested = self.add(f"{name}/test", "cond", after, predicate)
        first = self.walk(then, operands, f"{name}/true/", tested)
        between = len(self.record.tasks)
        second = self.walk(otherwise, operands, f"{name}/false/", frozenset([name]))
        _require_integers([*first, *second], name)
        results = self.lengths.either(first, second)
        self.lengths.note_decider(results, f"{name}/join")
        # The first copy runs between the branches, but its results' shapes depend on both.
        copied = self.add(name, "copy", tested | self.lengths.deciders_of(first), first, writes=results)
        self.record.tasks.insert(between, self.record.tasks.pop())
        self.add(f"{name}/join", "copy", copied | self.lengths.deciders_of(second), second, updates=results)
        return results

    def while_loop(self, name: str, after: Waits, test: Any, body: Any, carried: Any, operands: Any) -> Any:
        """One trip, since all take the same memory. The operands live to its end, for the next."""
        _require_integers(carried, name)
        state = [
            torch.empty_like(one) if isinstance(one, torch.Tensor) else self.lengths.any_integer() for one in carried
        ]
        started = self.add(name, "copy", after, carried, writes=state)
        self.lengths.note_decider(state, name)
        predicate = self.walk(test, [*state, *operands], f"{name}/cond/", started)
        tested = self.add(f"{name}/test", "while_loop", started | self.lengths.deciders_of(predicate), predicate)
        following = self.walk(body, [*state, *operands], f"{name}/body/", tested)
        self.add(f"{name}/join", "copy", tested | self.lengths.deciders_of(following), (following, operands), state)
        # What the body asserts of a counter need not hold once the loop ends.
        results = [one if isinstance(one, torch.Tensor) else self.lengths.any_integer() for one in state]
        self.lengths.note_decider(results, f"{name}/join")
        return results

    def _update_copies(self, name: str, target: Any, args: Any, kwargs: Any, after: Waits) -> Any:
        """Decomposing makes an operator update copies of its arguments. Each copy may replace its original."""
        originals, others = rules.split_functionalized(args[0], kwargs)
        results = target(*args, **kwargs)
        made = results[: len(results) - len(originals)]
        copies = tree_map_only(torch.Tensor, torch.empty_like, originals)
        for i, (original, copy) in enumerate(zip(tensors_in(originals), tensors_in(copies), strict=True)):
            self.add(f"{name}/copy.{i}", "copy", after, original, writes=copy)
            self._allow_overwrites(self.record.tasks[-1], copy, [original], elementwise=True)
        self.add(name, str(args[0]), after, others, copies, made)
        self.lengths.note_decider(made, name)
        return (*made, *copies)


CONTROL_FLOW: dict[str, Callable[..., Any]] = {
    "wrap_with_set_grad_enabled": Tracer.grad_mode,
    "wrap_with_autocast": Tracer.autocast,
    "cond": Tracer.cond,
    "while_loop": Tracer.while_loop,
}


def _require_integers(values: Any, name: str) -> None:
    for value in values:
        if isinstance(value, bool) or not isinstance(value, torch.Tensor | torch.SymInt | int | None):
            raise unsupported(name, "control flow that passes on anything but tensors and integers cannot be sized")


def mark_updated(record: Record) -> None:
    for task in record.tasks:
        for access in task.updates:
            if access.buffer.kind in ("input", "weight"):
                access.buffer.kind = "state"


def _mark_results(program: Any, inputs: dict[str, Any], results: Sequence[Any], record: Record) -> None:
    signature = program.graph_signature
    by_target = {spec.target or spec.arg.name: inputs.get(spec.arg.name) for spec in signature.input_specs}
    mutations = []
    for spec, result in zip(signature.output_specs, results, strict=True):
        if spec.kind.name.endswith("_MUTATION"):
            state = inputs[spec.target] if spec.kind == OutputKind.USER_INPUT_MUTATION else by_target[spec.target]
            mutations.append((record.access(result), record.access(state)))
        elif isinstance(result, torch.Tensor) and (access := record.access(result)).buffer.kind == "temp":
            access.buffer.kind = "output"
        elif isinstance(result, torch.Tensor) and access.buffer.kind == "weight":
            # The caller reads it, and only a weight that some task reads is counted.
            record.tasks.append(Task(f"output/{len(record.tasks)}", "return", [access]))
    mark_updated(record)
    store(record, mutations)


def trace_program(program: Any, binding: Binding, owner: str | None) -> dict[str, Any]:
    shape_env = ShapeEnv()
    record = Record(Lengths(shape_env), owner)
    with FakeTensorMode(shape_env=shape_env), torch.no_grad():
        fakes = make_inputs(program, binding, record)
        inputs = {node.name: fakes[node] for node in program.graph.find_nodes(op="placeholder")}
        results = Tracer(record, fakes).walk(program.graph_module, list(inputs.values()))
        _mark_results(program, inputs, results, record)
    return record.describe()
