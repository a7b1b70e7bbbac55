"""What PyTorch's CPU allocator hands out while a function runs, by the profiler's count."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch._C._profiler import _EventType
from torch.profiler import ProfilerActivity, profile


@dataclass
class Allocated:
    """Bytes beyond those that were held before the call."""

    peak: int = 0
    between_operators: int = 0  # the peak without what an operator allocates and frees inside
    operator: str = ""  # that was running at the peak


def measure(function: Callable[[], Any]) -> Allocated:
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        function()
    found, held = Allocated(), 0

    def visit(event: Any, operator: str) -> None:
        nonlocal held
        if event.tag == _EventType.Allocation:
            held += event.extra_fields.alloc_size
            if held > found.peak:
                found.peak, found.operator = held, operator
        is_outermost = not operator and "::" in event.name and not event.name.startswith("autograd::")
        for child in event.children:
            visit(child, event.name if is_outermost else operator)
        if not operator:
            found.between_operators = max(found.between_operators, held)

    for root in sorted(profiler.profiler.kineto_results.experimental_event_tree(), key=lambda one: one.start_time_ns):
        visit(root, "")
    return found
