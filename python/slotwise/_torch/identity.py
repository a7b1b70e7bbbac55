"""The number that stands for a weight's bytes, so that graphs share a weight only if its content is the same."""

import secrets
from collections.abc import Sequence
from hashlib import sha256
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch._subclasses.fake_tensor import is_fake

PIECE_BYTES = 16 << 20  # how much of a device's storage is on the host at a time

_stand_ins: WeakKeyDictionary[Any, bytes] = WeakKeyDictionary()  # for storages that have no content


def mark_as_blank(tensor: Any) -> None:
    """Its bytes only fill in for content that is missing."""
    _stand_ins.setdefault(tensor.untyped_storage(), secrets.token_bytes(16))


def has_content(tensor: Any) -> bool:
    return not (is_fake(tensor) or tensor.is_meta or tensor.untyped_storage() in _stand_ins)


def _digest(storage: Any, tensors: Sequence[Any]) -> bytes:
    if not has_content(tensors[0]):
        # Random, because a count would repeat in a graph that another process saved.
        mark_as_blank(tensors[0])
        return _stand_ins[storage]
    data = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
    # Hashed anew each time: a write through `.data` or NumPy leaves no trace that a cache could go by.
    hashed = sha256()
    for piece in data.split(PIECE_BYTES):
        hashed.update(piece.cpu().numpy())
    return hashed.digest()


def identity_of(tensors: Sequence[tuple[int, Any]]) -> int:
    """Of the memory that these tensors' storages make up. Each comes with its storage's offset in that memory."""
    storages: dict[tuple[int, int], list[Any]] = {}
    for offset, tensor in tensors:
        storages.setdefault((offset, tensor.untyped_storage().nbytes()), []).append(tensor)
    hashed = sha256()
    for (offset, _), sharers in sorted(storages.items()):
        hashed.update(offset.to_bytes(8, "little") + _digest(sharers[0].untyped_storage(), sharers))
    return int.from_bytes(hashed.digest()[:8], "little") or 1
