"""ONNX Runtime in one slot, beside its default arena and its arena without the memory pattern.

The models are files of one folder, and one that is missing is skipped. docs/benchmarks/onnxruntime.md says where each
comes from. Each memory figure has a process of its own.
"""

import argparse
import ctypes
import gc
import itertools
import json
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import slotwise.onnxruntime
from common import output_of, print_header, print_row

Feeds = dict[str, Any]
MIB = 1 << 20
RUNS = 3
TABLES = ["memory", "time", "shapes", "misses", "speech"]
SMALLER_SHAPES = 30
SPOKEN_RUNS = 20


def tokens(batch: int, length: int) -> Any:
    return np.random.default_rng(0).integers(1000, 20000, (batch, length))


def sentences(batch: int, length: int) -> Feeds:
    ones = np.ones((batch, length), np.int64)
    return {"input_ids": tokens(batch, length), "attention_mask": ones, "token_type_ids": 0 * ones}


def decoder(batch: int, length: int, past: int) -> Feeds:
    cache = np.random.default_rng(0).standard_normal((batch, 3, past, 64), np.float32)
    feeds = {f"past_key_values.{layer}.{kind}": cache for layer in range(30) for kind in ("key", "value")}
    return feeds | {"input_ids": tokens(batch, length), "attention_mask": np.ones((batch, past + length), np.int64)}


def noise(*shape: int) -> Feeds:
    return {"x": np.random.default_rng(0).standard_normal(shape, np.float32)}


def speech(phonemes: int, randomness: float = 1) -> Feeds:
    return {
        "input": np.random.default_rng(0).integers(3, 120, (1, phonemes)),
        "input_lengths": np.array([phonemes]),
        "scales": np.array([0.667 * randomness, 1, 0.8 * randomness], np.float32),
    }


@dataclass
class Case:
    file: str
    feeds: Callable[[], Feeds]
    smaller: Callable[[Callable[[int, int], int]], Feeds] | None = None  # given a source of random numbers
    steady: Callable[[], Feeds] | None = None  # where `feeds` give random results


MINILM = "mini/onnx/model.onnx"
SMOLLM = "smollm2-fp32/model.onnx"
PIPER = "piper/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
CASES = {
    "MiniLM, 8 x 128": Case(MINILM, lambda: sentences(8, 128), lambda pick: sentences(pick(1, 8), pick(1, 128))),
    "MiniLM, 2 x 512": Case(MINILM, lambda: sentences(2, 512), lambda pick: sentences(pick(1, 2), pick(1, 512))),
    "ResNet-50, batch 4": Case("resnet50.onnx", lambda: noise(4, 3, 224, 224)),
    "SmolLM2, prefill of 256": Case(SMOLLM, lambda: decoder(1, 256, 0), lambda pick: decoder(1, pick(1, 256), 0)),
    "SmolLM2, decode after 1024": Case(SMOLLM, lambda: decoder(1, 1, 1024), lambda pick: decoder(1, 1, pick(1, 1024))),
    "Whisper-tiny's encoder": Case("whisper_encoder.onnx", lambda: noise(1, 80, 3000)),
    "MiniLM in int8, 8 x 256": Case("minilm_int8.onnx", lambda: {"x": tokens(8, 256)}),
    "Piper, 100 phonemes": Case(
        PIPER,
        lambda: speech(100),
        lambda pick: speech(pick(1, 70)),
        steady=lambda: speech(100, 0),
    ),
}


def open_session(model: Path, kind: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # it would count as CPU time
    options.enable_mem_pattern = kind != "no pattern"
    return (slotwise.onnxruntime if kind == "slot" else onnxruntime).InferenceSession(model, options)


def status(key: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0])


def measure_memory(model: Path, kind: str, threads: int, runs: list[Feeds]) -> dict[str, int]:
    """In a slot, the first run records."""
    session = open_session(model, kind, threads)
    # What loading has freed would otherwise hide a part of the runs' memory.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    loaded = status("VmRSS")
    totals = [0]
    for feeds in runs:
        session.run(None, feeds)
        totals.append(session.misses if kind == "slot" else 0)
    figures = {"peak": status("VmHWM"), "growth": status("VmHWM") - loaded}
    if kind == "slot":
        misses = [after - before for before, after in itertools.pairwise(totals)]
        figures |= {"live": session.peak_bytes, "slot": session.slot_bytes, "misses": sum(misses)}
        figures |= {"runs that missed": sum(map(bool, misses)), "most misses": max(misses)}
    return figures


def measure_in_children(folder: Path, threads: int, *words: str) -> list[dict[str, int]]:
    command = [sys.executable, __file__, str(folder), f"--threads={threads}", *words, "--child"]
    return [json.loads(output_of(*command, kind)) for kind in ("slot", "default", "no pattern")]


def show_memory(cases: dict[str, Case], folder: Path, threads: int) -> None:
    print_header(
        "model", "live peak", "slot", "growth", "over live", "default", "no pattern", "whole process", "misses"
    )
    for name in cases:
        slot, default, plain = measure_in_children(folder, threads, "--only", name)
        print_row(
            name,
            *(f"{slot[key] / MIB:.1f}" for key in ("live", "slot", "growth")),
            f"{slot['growth'] / slot['live'] - 1:+.0%}",
            *(f"{size / MIB:.1f}" for size in (default["growth"], plain["growth"])),
            " / ".join(f"{1 - slot['peak'] / other['peak']:.0%}" for other in (default, plain)),
            slot["misses"],
        )


def are_equal(first: list[Any], second: list[Any]) -> bool:
    return all(a.shape == b.shape and a.tobytes() == b.tobytes() for a, b in zip(first, second, strict=True))


def time_run(session: Any, feeds: Feeds) -> float:
    start = time.process_time()
    session.latest = session.run(None, feeds)  # kept until the next result is made, as in most loops
    return time.process_time() - start


def show_time(cases: dict[str, Case], folder: Path, threads: int, seconds: float) -> None:
    print_header("model", "equal bits", "default, ms", "slot / default", "pairs", "recording / default")
    for name, case in cases.items():
        feeds = (case.steady or case.feeds)()
        default, slot = (open_session(folder / case.file, kind, threads) for kind in ("default", "slot"))
        expected = default.run(None, feeds)
        start = time.process_time()
        equal = are_equal(slot.record(feeds), expected)
        recording = time.process_time() - start
        equal &= all(are_equal(session.run(None, feeds), expected) for session in (slot, default, slot))
        pairs: list[tuple[float, float]] = []
        while len(pairs) < 6 or sum(map(sum, pairs)) < seconds:
            order = (default, slot) if len(pairs) % 2 == 0 else (slot, default)
            times = {id(session): time_run(session, feeds) for session in order}
            pairs.append((times[id(default)], times[id(slot)]))
        usual = statistics.median(theirs for theirs, _ in pairs)
        ratio = statistics.median(ours / theirs for theirs, ours in pairs)
        print_row(
            name,
            "yes" if equal else "NO",
            f"{usual * 1000:.0f}",
            f"{ratio:.3f}",
            len(pairs),
            f"{recording / usual:.2f}",
        )


def show_shapes(cases: dict[str, Case], folder: Path, threads: int) -> None:
    print_header("recorded", "smaller shapes", "equal bits", "misses")
    for name, case in cases.items():
        if case.smaller is not None:
            default, slot = (open_session(folder / case.file, kind, threads) for kind in ("default", "slot"))
            slot.record(case.feeds())
            pick = random.Random(0).randint
            equal = 0
            for _ in range(SMALLER_SHAPES):
                feeds = case.smaller(pick)
                results = slot.run(None, feeds)
                equal += case.steady is None and are_equal(results, default.run(None, feeds))
            print_row(name, SMALLER_SHAPES, equal if case.steady is None else "random", slot.misses)


def show_misses(cases: dict[str, Case], folder: Path, threads: int) -> None:
    """The worst case: a first run that is far smaller than those that follow."""
    print_header("run after the smallest shape was recorded", "misses in a run", "slot / default")
    for name, case in cases.items():
        if case.smaller is not None:
            default, slot = (open_session(folder / case.file, kind, threads) for kind in ("default", "slot"))
            slot.record(case.smaller(min))
            feeds = (case.steady or case.feeds)()
            ratios = [time_run(slot, feeds) / time_run(default, feeds) for _ in range(RUNS + 2)]
            print_row(name, slot.misses // len(ratios), f"{statistics.median(ratios[2:]):.2f}")


def show_speech(folder: Path, threads: int) -> None:
    """Piper draws the length of its speech anew in each run."""
    print_header(
        "phonemes of the first run", "slot", f"runs of {SPOKEN_RUNS} that missed", "most misses in a run", "growth",
        "default", "no pattern",
    )  # fmt: skip
    for phonemes in (100, 140):
        slot, *others = measure_in_children(folder, threads, f"--phonemes={phonemes}")
        growths = (f"{figures['growth'] / MIB:.1f}" for figures in (slot, *others))
        print_row(phonemes, f"{slot['slot'] / MIB:.1f}", slot["runs that missed"], slot["most misses"], *growths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=10, help="of timed runs for each case")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    parser.add_argument("--phonemes", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        if given.phonemes:
            file, runs = PIPER, [speech(given.phonemes), *[speech(100)] * SPOKEN_RUNS]
        else:
            case = CASES[given.only]
            file, runs = case.file, [(case.steady or case.feeds)()] * RUNS
        print(json.dumps(measure_memory(given.models / file, given.child, given.threads, runs)))
        return
    cases = {name: case for name, case in CASES.items() if given.only in name}
    for name in [name for name, case in cases.items() if not (given.models / case.file).exists()]:
        print(f"skipped: {name}, for lack of {cases.pop(name).file}")
    if "memory" in given.tables:
        show_memory(cases, given.models, given.threads)
    if "time" in given.tables:
        show_time(cases, given.models, given.threads, given.seconds)
    if "shapes" in given.tables:
        show_shapes(cases, given.models, given.threads)
    if "misses" in given.tables:
        show_misses(cases, given.models, given.threads)
    if "speech" in given.tables and any(case.file == PIPER for case in cases.values()):
        show_speech(given.models, given.threads)


if __name__ == "__main__":
    main()
