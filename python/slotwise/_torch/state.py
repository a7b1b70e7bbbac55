"""Writes back the new contents of mutated buffers and inputs, which a decomposed program returns as tensors."""

from collections import defaultdict
from collections.abc import Sequence

from .record import Access, Buffer, Record, Task


class _Storer:
    def __init__(self, record: Record, values: Sequence[Access]) -> None:
        self._record = record
        self._values = {value.buffer for value in values}
        self._users: dict[Buffer, list[int]] = defaultdict(list)
        for i, task in enumerate(record.tasks):
            for buffer in task.buffers():
                self._users[buffer].append(i)

    def _last_use(self, state: Access) -> int:
        """The last task that needs the state's old content."""
        tasks = self._record.tasks
        return max((i for i in self._users[state.buffer] if tasks[i].touching(state)), default=-1)

    def _can_hold(self, state: Access, buffer: Buffer, last_use: int) -> bool:
        if buffer.kind != "temp" or buffer in self._record.moved:
            return False
        made = self._users[buffer][0]
        if made != last_use:
            return made > last_use
        producer = self._record.tasks[made]
        return producer.writes[0] is buffer and state in producer.overwrites

    def move(self, value: Access, state: Access) -> bool:
        """Computes the value in the state's own bytes, and so too the values that it replaces in turn."""
        record = self._record
        is_shared = state.buffer in self._values or any(state.overlaps(other) for other in record.moved.values())
        if is_shared or value.layout != state.layout or not record.is_whole(value):
            return False
        last_use = self._last_use(state)
        buffer = value.buffer if self._can_hold(state, value.buffer, last_use) else None
        while buffer is not None:
            record.moved[buffer] = state
            made = self._users[buffer][0]
            producer = record.tasks[made]
            replaced = (
                access.buffer
                for access in (producer.overwrites if producer.writes[0] is buffer else ())
                if record.is_whole(access) and self._users[access.buffer][-1] == made
                if access.buffer not in self._values and self._can_hold(state, access.buffer, last_use)
            )
            buffer = next(replaced, None)
        return record.moved.get(value.buffer) is state


def store(record: Record, mutations: Sequence[tuple[Access, Access]]) -> None:
    """Makes each value its state's content: in place where the tasks that compute it allow, or else by a copy."""
    storer = _Storer(record, [value for value, state in mutations if value != state])
    for value, state in mutations:
        state.buffer.kind = "state"
        if value != state and not storer.move(value, state):
            place = "" if record.is_whole(state) else f"+{state.offset}"
            record.tasks.append(Task(f"{state.buffer.name}{place}/store", "aten.copy_.default", [value], [state]))
