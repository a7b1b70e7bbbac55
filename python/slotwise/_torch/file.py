"""Opens what `torch.export.save` writes."""

import io
import json
import os
import zipfile
from typing import IO, Any

import torch

from .._arguments import Path
from .._errors import Error, Status, failure, invalid
from .identity import mark_as_blank

File = Path | bytes | IO[bytes]

SAVE_IT = "save the model with torch.export.save(torch.export.export(model, inputs), path)"
TABLES = ("data/weights/model_weights_config.json", "data/constants/model_constants_config.json")


def _require_program(entries: dict[str, Any]) -> None:
    programs = [name.removeprefix("models/").removesuffix(".json") for name in entries if name.startswith("models/")]
    if "model" in programs or "serialized_exported_program.json" in entries:
        return
    if programs:
        raise invalid(f"the archive has the programs {', '.join(programs)}; load it with load_pt2 and pass one of them")
    if any(name.startswith("data/aotinductor/") for name in entries):
        raise invalid(f"the file is an AOTInductor package, which has compiled code and no graph; {SAVE_IT}")
    if "constants.pkl" in entries:
        raise invalid(f"the file is a TorchScript archive, not a .pt2; {SAVE_IT}")
    if "data.pkl" in entries:
        raise invalid(f"the file is a checkpoint from torch.save, which has weights and no graph; {SAVE_IT}")
    raise invalid("the file is a zip archive, but not a .pt2")


def _saved_without_content(archive: zipfile.ZipFile, entries: dict[str, Any]) -> list[str]:
    """PyTorch loads a fake tensor as zeros, which would make all weights of one size the same."""
    names = []
    for table in filter(entries.__contains__, TABLES):
        for name, payload in json.loads(archive.read(entries[table]))["config"].items():
            if entries[f"{os.path.dirname(table)}/{payload['path_name']}"].file_size == 0:
                names.append(name)
    return names


def _read(stream: IO[bytes]) -> Any:
    stream.seek(0)
    head = stream.read(4)
    if not head:
        raise invalid("the file is empty")
    if head != b"PK\x03\x04":
        raise invalid("the file is not a .pt2, which torch.export.save writes; slotwise.load reads other formats")
    try:
        with zipfile.ZipFile(stream) as archive:
            # Entries lie in one folder, which is named after the file as it was first saved.
            entries = {entry.filename.split("/", 1)[-1]: entry for entry in archive.infolist()}
            _require_program(entries)
            blanks = _saved_without_content(archive, entries)
        stream.seek(0)
        program = torch.export.load(stream)
    except (Error, MemoryError):
        raise
    except zipfile.BadZipFile as error:
        raise failure(Status.CORRUPT, "the archive is damaged or cut short") from error
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise invalid(f"PyTorch {torch.__version__} cannot load it: {type(error).__name__}: {reason}") from error
    stored = {**program.state_dict, **program.constants}
    for name in blanks:
        mark_as_blank(stored[name])
    return program


def _as_stream(file: Any) -> IO[bytes]:
    if isinstance(file, io.BufferedIOBase | io.RawIOBase) and file.seekable():
        return file  # type: ignore[return-value]
    if isinstance(file, bytes):
        return io.BytesIO(file)
    if not hasattr(file, "read"):
        raise TypeError(f"expected what torch.export.export returns, or a .pt2 file, not {type(file).__name__}")
    if not isinstance(file.read(0), bytes):
        raise TypeError("a .pt2 file must be opened in binary mode")
    if getattr(file, "seekable", bool)():
        file.seek(0)
    return io.BytesIO(file.read())


def load(file: File) -> Any:
    is_path = isinstance(file, str | os.PathLike)
    label = os.fspath(file) if isinstance(file, str | os.PathLike) else getattr(file, "name", "<bytes>")
    try:
        if not is_path:
            return _read(_as_stream(file))
        with open(label, "rb") as stream:
            return _read(_as_stream(stream))
    except Error as error:
        raise failure(error.status, f"{label}: {error.message}") from error.__cause__
    except OSError as error:
        raise failure(Status.IO_ERROR, f"{label}: {error.strerror or error}") from None
