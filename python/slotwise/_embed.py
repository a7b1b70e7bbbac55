"""Writes a plan into a TFLite model."""

from __future__ import annotations

import ctypes
import os
from dataclasses import dataclass, field

from . import _abi
from ._arguments import Effort, Path, boolean, choice, encode_name, encode_path
from ._library import call, create, lib, options
from ._request import open_workload


@dataclass(frozen=True)
class Embedding:
    """The sizes are the tensors' in TFLite Micro's arena. Its own data and its kernels' scratch come on top."""

    outcome: str  # written, no_gain, other_plan or plan_removed
    kernels: str | None
    reordered: bool
    before_bytes: int  # as the runtime's own planner lays them out
    after_bytes: int
    model: bytes = field(repr=False)  # the model to use


def embed(
    file: Path | bytes,
    path: Path | None = None,
    *,
    kernels: str | None = None,
    reorder: bool = False,
    effort: Effort = "default",
) -> Embedding:
    """Plans a TFLite model for TFLite Micro, and gives it with the plan inside. With `path`, also writes it there.

    `kernels` is "tflm-reference" or "tflm-cmsis-nn", and lets outputs overlap inputs. The model is then right only
    under those kernels. `reorder` also chooses the operators' order. A model that gains nothing, or has another tool's
    plan, comes back unchanged. An earlier file at `path` is replaced only by a whole model, and never if it is `file`.
    """
    if not isinstance(file, str | bytes | os.PathLike):
        raise TypeError(f"embed() takes a model's path or bytes, not {type(file).__name__}")
    reorder = boolean(reorder, "reorder")
    target = None if path is None else encode_path(path)
    asked = options(
        _abi.sw_embed_options,
        flags=_abi.SW_EMBED_REORDER if reorder else 0,
        kernels=None if kernels is None else encode_name(kernels),
        effort=choice("effort", effort),
    )
    with open_workload([file], {}) as workload:
        source = lib.sw_workload_source(workload, 0)
        handle = create(lib.sw_tflite_embed, source, asked, release=lib.sw_embedding_destroy)
    try:
        if target is not None:
            call(lib.sw_embedding_save, handle, target)
        made = ctypes.cast(handle.pointer, ctypes.POINTER(_abi.sw_embedding)).contents
        outcome, model = _abi.WORDS["embed"][made.outcome], ctypes.string_at(made.data, made.bytes)
        return Embedding(outcome, kernels, made.reordered, made.before_bytes, made.after_bytes, model)
    finally:
        handle.close()
