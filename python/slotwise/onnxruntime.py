"""ONNX Runtime in one slot.

session = slotwise.onnxruntime.InferenceSession("model.onnx")
session.record(largest_feeds)
print(session.slot_bytes)
outputs = session.run(None, feeds)
"""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime

from ._arguments import Path, encode_path, integer
from ._library import call, lib
from ._ort_hook import Hook, check_mode, check_providers, describe_settings

__all__ = ["InferenceSession"]


def _dimensions(value: Any) -> Sequence[int]:
    """What an input's size grows with."""
    if isinstance(value, np.ndarray):
        return tuple(value.shape)
    if isinstance(value, list | tuple):
        return (len(value), *(_dimensions(value[0]) if value else ()))
    return value.shape() if hasattr(value, "is_tensor") and value.is_tensor() else ()


class _Binding(onnxruntime.IOBinding):  # type: ignore[misc]
    """Remembers its inputs' shapes, which choose among the recorded runs."""

    def __init__(self, session: "InferenceSession") -> None:
        super().__init__(session)
        self.shapes: dict[str, Sequence[int]] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        super().bind_cpu_input(name, arr_on_cpu)
        self.shapes[name] = _dimensions(arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: Any) -> None:
        super().bind_ortvalue_input(name, ortvalue)
        self.shapes[name] = _dimensions(ortvalue)

    def bind_input(
        self, name: str, device_type: str, device_id: int, element_type: Any, shape: Sequence[int], buffer_ptr: int
    ) -> None:
        super().bind_input(name, device_type, device_id, element_type, shape, buffer_ptr)
        self.shapes[name] = tuple(shape)


class InferenceSession(onnxruntime.InferenceSession):  # type: ignore[misc]
    """ONNX Runtime's session, whose runs take their memory from one slot of `slot_bytes`.

    The first run is recorded, unless `record` or `load_recording` comes before it. What a run returns stays valid for
    as long as it is kept. With `strict`, a run that the slot cannot hold raises DoesNotFitError; otherwise it takes the
    rest from the system, and `misses` grows. Threads that run at once have a slot each, and wait once there are
    `max_slots`: by default 1 if strict, and otherwise any number. Raises UnsupportedError for a provider other than the
    CPU's, and for ORT_PARALLEL.
    """

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        *,
        recording: Path | None = None,
        strict: bool = False,
        max_slots: int | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"expected a model's path or bytes, not {type(path_or_bytes).__name__}")
        slots = 0 if max_slots is None else integer(max_slots, "max_slots", 1, 2**32 - 1)
        given = self._given_options = sess_options if sess_options is not None else onnxruntime.SessionOptions()
        check_providers(providers)
        check_mode(given)
        model = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fsdecode(path_or_bytes)
        settings = describe_settings(given, kwargs.get("disabled_optimizers"))
        self._hook = Hook(model, given.intra_op_num_threads, settings, strict, slots)
        self._worker: tuple[int, ThreadPoolExecutor] | None = None
        self._has_recording = False
        with self._hook.attached(given):
            super().__init__(path_or_bytes, given, providers, provider_options, **kwargs)
        # The options, or the model itself, may have asked for these too.
        check_providers(self.get_providers())
        check_mode(self.get_session_options())
        self._input_names = [meta.name for meta in self.get_inputs()]
        if recording is not None:
            self.load_recording(recording)

    @property
    def slot_bytes(self) -> int:
        """The memory of a run, with its outputs; 0 until one is recorded."""
        return int(self._hook.stats().slot_bytes)

    @property
    def peak_bytes(self) -> int:
        """The most that is live at once in a recorded run, below which no slot can go."""
        return int(self._hook.stats().peak_bytes)

    @property
    def misses(self) -> int:
        """How many requests, since the session was made, the slot could not hold."""
        return int(self._hook.stats().misses)

    def record(self, feeds: Any, run_options: Any = None) -> Any:
        """Runs once, makes the slot serve such runs too, and returns all outputs. `feeds` may be an IOBinding."""
        if isinstance(feeds, onnxruntime.IOBinding):
            return self._run_bound(feeds, run_options, record=True)
        return self._run_fed(super().run, None, feeds, run_options, record=True)

    def save_recording(self, path: Path) -> None:
        call(lib.sw_replay_save, self._hook.replay, encode_path(path))

    def load_recording(self, path: Path) -> None:
        """Takes the file's runs in place of those recorded, and allocates the slot. Raises InvalidInputError if it was
        made with another model, runtime, thread count or level of optimisation."""
        call(lib.sw_replay_load, self._hook.replay, encode_path(path))

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None) -> Any:
        return self._run_fed(super().run, output_names, input_feed, run_options)

    def run_with_ort_values(
        self, output_names: Sequence[str] | None, input_dict_ort_values: Mapping[str, Any], run_options: Any = None
    ) -> Any:
        return self._run_fed(super().run_with_ort_values, output_names, input_dict_ort_values, run_options)

    def io_binding(self) -> Any:
        return _Binding(self)

    def run_with_iobinding(self, iobinding: Any, run_options: Any = None) -> None:
        self._run_bound(iobinding, run_options, record=False)

    def run_with_ortvaluevector(
        self, run_options: Any, feed_names: Any, feeds: Any, fetch_names: Any, fetches: Any, fetch_devices: Any
    ) -> None:
        run = super().run_with_ortvaluevector
        arguments = run_options, feed_names, feeds, fetch_names, fetches, fetch_devices
        shape = self._shape_of(dict(zip(feed_names, feeds, strict=False)))
        self._hook.step(lambda: run(*arguments), b"run", shape, record=False)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[Any, Any, str], None],
        user_data: Any,
        run_options: Any = None,
    ) -> None:
        """These runs take turns on a thread of the session's, since the runtime's own threads cannot open a step."""
        feeds = dict(input_feed)

        def work() -> None:
            try:
                results, complaint = self.run(output_names, feeds, run_options), ""
            except Exception as error:
                results, complaint = [], str(error)
            try:
                callback(results, user_data, complaint)
            except Exception:
                sys.excepthook(*sys.exc_info())

        if self._worker is None or self._worker[0] != os.getpid():
            self._worker = os.getpid(), ThreadPoolExecutor(1, "slotwise")
        self._worker[1].submit(work)

    def set_providers(
        self, providers: Sequence[Any] | None = None, provider_options: Sequence[dict[Any, Any]] | None = None
    ) -> None:
        check_providers(providers)
        check_mode(self._given_options)
        with self._hook.attached(self._given_options):
            super().set_providers(providers, provider_options)

    def _shape_of(self, inputs: Mapping[str, Any]) -> list[int]:
        shape: list[int] = []
        for name in self._input_names:
            shape += _dimensions(inputs.get(name))
        return shape

    def _run_bound(self, binding: Any, run_options: Any, record: bool) -> None:
        run = super().run_with_iobinding
        shapes = getattr(binding, "shapes", {})
        shape = [size for name in self._input_names for size in shapes.get(name, ())]
        self._hook.step(lambda: run(binding, run_options), b"binding", shape, record)

    def _run_fed(
        self,
        run: Callable[..., Any],
        names: Sequence[str] | None,
        feeds: Mapping[str, Any],
        run_options: Any,
        record: bool = False,
    ) -> Any:
        fetched = names
        self._has_recording = self._has_recording or self._hook.stats().step_count > 0
        computes_all = run_options is None or not run_options.only_execute_path_to_fetches
        if not self._has_recording and computes_all and isinstance(names, list | tuple) and names:
            # The other outputs are computed anyway, and are recorded as outputs so that a later run may keep them.
            fetched = [*names, *(meta.name for meta in self.get_outputs() if meta.name not in names)]
        results = self._hook.step(lambda: run(fetched, feeds, run_options), b"run", self._shape_of(feeds), record)
        return results[: len(names)] if names else results
