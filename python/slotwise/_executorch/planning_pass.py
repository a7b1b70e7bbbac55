"""The pass that `slotwise.executorch.memory_planning_pass` gives. Unlike that module, this one imports ExecuTorch."""

from typing import Any

from executorch.exir.passes import MemoryPlanningPass

from .flow import PADDING, has_control_flow


class SlotwisePass(MemoryPlanningPass):  # type: ignore[misc]
    def run(self, graph_module: Any, graph_signature: Any = None) -> Any:
        graph_module.meta.pop(PADDING, None)  # planning sets it
        result = super().run(graph_module, graph_signature)
        # ExecuTorch calls no algorithm for a graph whose own tensors are all lent, and so forgets its bodies.
        if PADDING not in graph_module.meta and has_control_flow(graph_module):
            graph_module.input_mem_buffer_sizes = [0, 0]
            sizes = self.memory_planning_algo(self.alignment, [], graph_module, graph_signature, 0)
            graph_module.meta["non_const_buffer_sizes"] = sizes
        return result
