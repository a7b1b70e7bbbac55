"""Turns folders in the layout of ONNX's backend tests into seeds for `scripts/fuzz onnx_run`.

python3 tests/fuzz/make_onnx_run_seeds.py OUT_FOLDER TESTS_FOLDER...
"""

import random
import sys
from pathlib import Path

from google.protobuf.message import DecodeError

import onnx

CHOICE_BYTES, MOST_BYTES, SMALL_BYTES = 32, 4096, 100


def with_choices(model: bytes) -> bytes:
    """Appends a doc_string, whose bytes choose the values that the model runs on."""
    dice = random.Random(model)
    return model + bytes([6 << 3 | 2, CHOICE_BYTES]) + bytes(dice.randrange(140) for _ in range(CHOICE_BYTES))


def seed_of(folder: Path, first_stored: int) -> bytes:
    """Small inputs become initializers, since shapes may depend on them. Declared results would pin the shapes."""
    model = onnx.load_model_from_string((folder / "model.onnx").read_bytes())
    graph = model.graph
    for index in reversed(range(first_stored, len(graph.input))):
        path = folder / "test_data_set_0" / f"input_{index}.pb"
        if path.exists() and path.stat().st_size <= SMALL_BYTES:
            stored = graph.initializer.add()
            stored.ParseFromString(path.read_bytes())
            stored.name = graph.input.pop(index).name
    for output in graph.output:
        output.ClearField("type")
    graph.ClearField("value_info")
    graph.name = "g"
    return with_choices(model.SerializeToString())


def main(out: Path, *sources: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for folder in sorted(path.parent for source in sources for path in source.rglob("model.onnx")):
        for first_stored in (0, 1, 99):
            try:
                seed = seed_of(folder, first_stored)
            except DecodeError:
                continue  # an input that is not a tensor
            if len(seed) <= MOST_BYTES:
                (out / f"{folder.name}-{first_stored}").write_bytes(seed)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
