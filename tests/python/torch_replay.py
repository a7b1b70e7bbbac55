"""Runs a program without control flow with PyTorch's kernels, but in a plan's order and at its offsets."""

import copy
import operator

import torch
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map_only


def _key(tensor):
    return tensor.untyped_storage()._cdata


def _tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _call(node, value_of):
    result = node.target(*map_arg(node.args, value_of), **map_arg(node.kwargs, value_of))
    if str(node.target).removesuffix(".default").endswith(("aten.copy", "_scatter")):
        return torch.empty_like(result).copy_(result)  # not the whole storage that the kernel cloned
    return result


class Replay:
    """It keeps its own copy of the program's parameters and buffers, from one call to the next."""

    def __init__(self, program, plan):
        self.program, self.plan = program, plan
        self.tasks = {task["name"]: task for task in plan.graph.to_dict()["tasks"]}
        self.stored = copy.deepcopy(
            {name: one.detach() for name, one in (program.state_dict | program.constants).items()}
        )

    def _rehearse(self, inputs):
        """A plain run on copies shows which storage each node's value lies in, and where."""
        given = iter(inputs)
        specs = self.program.graph_signature.input_specs
        reals = [self.stored[spec.target] if spec.target else next(given) for spec in specs]
        values = dict(zip(self.program.graph.find_nodes(op="placeholder"), copy.deepcopy(reals), strict=True))
        places, memory = {}, {}
        for (node, value), real, spec in zip(values.items(), reals, specs, strict=True):
            name = f"self.{spec.target}" if spec.target else node.name
            memory[name] = places[_key(value)] = torch.empty(0, dtype=torch.uint8).set_(real.untyped_storage())
        heap = torch.full((self.plan.heap_bytes,), 255, dtype=torch.uint8)
        for name, tensor in self.plan.tensors.items():
            if tensor.kind in ("temp", "output"):
                memory[name] = heap[tensor.offset :] if tensor.kind == "temp" else heap.new_full((tensor.bytes,), 255)
        for node in self.program.graph.nodes:
            if node.op == "call_function":
                values[node] = _call(node, values.get)
                made = [one for one in _tensors(values[node]) if _key(one) not in places]
                outs = [arg for arg in self.tasks.get(node.name, {}).get("args", ()) if "out" in arg]
                for one, out in zip(made, outs, strict=True):
                    places[_key(one)] = memory[out["out"]][out.get("offset", 0) :][: one.untyped_storage().nbytes()]
        return values, places

    @torch.no_grad()
    def __call__(self, *inputs):
        values, places = self._rehearse(inputs)

        def place(tensor):
            elements = places[_key(tensor)].view(tensor.dtype)
            offset = elements.storage_offset() + tensor.storage_offset()
            return elements.as_strided(tensor.shape, tensor.stride(), offset)

        def value_of(node):
            return tree_map_only(torch.Tensor, place, values[node])

        nodes = {node.name: node for node in self.program.graph.nodes}
        signature = self.program.graph_signature
        states = {spec.target or spec.arg.name: nodes[spec.arg.name] for spec in signature.input_specs}
        stores = {}
        for value, target in (signature.buffers_to_mutate | signature.user_inputs_to_mutate).items():
            state = value_of(states[target])
            stores[state.untyped_storage()._cdata, state.storage_offset() * state.itemsize] = state, nodes[value]
        for name in self.plan.order:
            if name in nodes:
                assert nodes[name].target is not operator.getitem
                for home, result in zip(
                    _tensors(value_of(nodes[name])), _tensors(_call(nodes[name], value_of)), strict=True
                ):
                    home.copy_(result)
            else:
                target = self.tasks[name]["args"][-1]
                owner = value_of(states[target["inout"].removeprefix("self.")])
                state, value = stores[_key(owner), target.get("offset", 0)]
                state.copy_(value_of(value).clone())
        return [value_of(nodes[name]).clone() for name in signature.user_outputs]
