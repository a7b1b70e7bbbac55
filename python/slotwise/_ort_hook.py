"""The C library's hook, and what ONNX Runtime's wheel needs to take it."""

import array
import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import onnxruntime

from . import _abi
from ._arguments import encode_path
from ._errors import Error, Status, failure
from ._library import call, create, decode, lib, options

# Earlier wheels keep an environment that the C interface cannot reach.
OLDEST_WHEEL = (1, 23)
USE_ENV_ALLOCATORS = "session.use_env_allocators"
# Azure's provider takes no operator of a model, and is among the stock wheel's available ones.
SERVED_PROVIDERS = {"CPUExecutionProvider", "AzureExecutionProvider"}

_STEP_OPTIONS_BYTES = ctypes.sizeof(_abi.sw_step_options)
_Result = TypeVar("_Result")


def unsupported(message: str) -> Error:
    return failure(Status.UNSUPPORTED, message)


@functools.cache
def api_base() -> ctypes.c_void_p:
    if tuple(int(number) for number in onnxruntime.__version__.split(".")[:2]) < OLDEST_WHEEL:
        oldest = ".".join(map(str, OLDEST_WHEEL))
        raise unsupported(f"this is onnxruntime {onnxruntime.__version__}, and Slotwise needs {oldest} or later")
    onnxruntime.SessionOptions().register_custom_ops_library(lib._name)
    return ctypes.c_void_p.in_dll(lib, "sw_python_ort_api_base")


def check_providers(providers: Sequence[Any] | None) -> None:
    """Anything but a list of providers is left for ONNX Runtime to refuse."""
    for provider in providers if isinstance(providers, list | tuple) else ():
        name = provider[0] if isinstance(provider, tuple) and provider else provider
        if isinstance(name, str) and name not in SERVED_PROVIDERS:
            raise unsupported(f"{name} cannot run in a slot; only CPUExecutionProvider can")


def check_mode(session_options: Any) -> None:
    if session_options.execution_mode != onnxruntime.ExecutionMode.ORT_SEQUENTIAL:
        raise unsupported("ORT_PARALLEL cannot run in a slot, as it allocates in no fixed order; use ORT_SEQUENTIAL")


def describe_settings(session_options: Any, disabled_optimizers: Any) -> str:
    """The options that change which blocks a run asks for."""
    words = [session_options.graph_optimization_level.name, f"order={session_options.execution_order.name}"]
    if not session_options.enable_mem_reuse:
        words.append("no-reuse")
    return " ".join(words + sorted(f"no-{name}" for name in disabled_optimizers or ()))


def config_entry(session_options: Any, key: str) -> str | None:
    try:
        return str(session_options.get_session_config_entry(key))
    except RuntimeError:
        return None


class Hook:
    def __init__(self, model: str | bytes, threads: int, settings: str, strict: bool, max_slots: int) -> None:
        request = options(
            _abi.sw_ort_options,
            flags=_abi.SW_REPLAY_STRICT if strict else 0,
            settings=settings.encode(),
            threads=max(threads, 0),
            max_slots=max_slots,
        )
        if isinstance(model, bytes):
            request.model_data, request.model_bytes = model, len(model)
        else:
            request.model_path = encode_path(model)
        self.handle = create(lib.sw_ort_create, api_base(), request, release=lib.sw_ort_destroy)
        self.replay = ctypes.c_void_p(lib.sw_ort_replay(self.handle))

    @contextlib.contextmanager
    def attached(self, session_options: Any) -> Iterator[None]:
        """A session that is made from the options meanwhile takes the hook. They cannot be copied, so they are changed
        and then restored, except that an entry cannot be removed."""
        with contextlib.ExitStack() as undo:
            undo.callback(lib.sw_ort_detach, self.handle)
            call(lib.sw_ort_attach, self.handle, None, None)
            undo.callback(setattr, session_options, "enable_mem_pattern", session_options.enable_mem_pattern)
            session_options.enable_mem_pattern = False
            former = config_entry(session_options, USE_ENV_ALLOCATORS)
            if former != "1":
                session_options.add_session_config_entry(USE_ENV_ALLOCATORS, "1")
                if former is not None:
                    undo.callback(session_options.add_session_config_entry, USE_ENV_ALLOCATORS, former)
            yield

    def stats(self) -> Any:
        return lib.sw_replay_get_stats(self.replay)

    def step(self, run: Callable[[], _Result], name: bytes, shape: list[int], record: bool) -> _Result:
        """Calls `run` as one step. This is the cost of every run, so it does without `call`."""
        numbers = array.array("Q", shape)
        flags = _abi.SW_STEP_RECORD if record else 0
        request = _abi.sw_step_options(_STEP_OPTIONS_BYTES, flags, name, *numbers.buffer_info())
        error = _abi.sw_error()
        handle, error_pointer = self.handle.pointer, ctypes.byref(error)
        try:
            if lib.sw_ort_begin(handle, ctypes.byref(request), error_pointer) == 0:
                result = run()
                if lib.sw_ort_end(handle, error_pointer) == 0:
                    return result
        except BaseException as cause:
            if lib.sw_ort_cancel(handle, error_pointer) == 0 or not isinstance(cause, Exception):
                raise
            raise failure(Status(error.status), decode(error.message)) from cause
        raise failure(Status(error.status), decode(error.message))
