"""Prompt in, text out, from SmolLM2-135M-Instruct in one slot.

    pip install slotwise numpy tokenizers onnxruntime-genai onnx_ir torch transformers
    python examples/generate.py "What is the capital of France?"

The first run exports the model into --model, which is all that the last four packages are for. The folder may also
hold another decoder from the same builder.
"""

from __future__ import annotations

import argparse
import itertools
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slotwise

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"


def export(folder: Path, precision: str) -> None:
    print(f"exporting {MODEL} into {folder}", file=sys.stderr)
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-m", MODEL, "-o", str(folder)]
    options = ["-c", str(folder / "download"), "-p", precision, "-e", "cpu", "--extra_options", "hf_token=false"]
    if subprocess.run([*builder, *options], stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("the export failed; it needs: pip install onnxruntime-genai onnx_ir torch transformers")


def plan(model: Path, head_size: int, context: int, chunk: int) -> slotwise.Layout:
    """Prefill and decode. The cache has one length in both, so it is one state that both update in place."""
    dims = {
        "batch_size": 1,
        "past_sequence_length": context,
        "total_sequence_length": context,
        "kv_cache_dim": head_size,
    }
    buckets = [{"sequence_length": length} for length in dict.fromkeys([chunk, 1])]
    return slotwise.size(model, dims=dims, buckets=buckets, kernels="builtin")


def next_token(session: slotwise.Session, tokens: Sequence[int], length: int, context: int) -> int:
    """Runs the last `length` tokens. The mask's sum says where they end; the next step overwrites any padding."""
    fresh = tokens[-length:]
    ids = np.zeros((1, length), np.int64)
    ids[0, : len(fresh)] = fresh
    mask = (np.arange(context) < max(len(tokens), length)).astype(np.int64)[None]
    logits = session.run({"input_ids": ids, "attention_mask": mask})["logits"]
    return int(logits[0, len(fresh) - 1].argmax())


def generate(session: slotwise.Session, prompt: Sequence[int], context: int, chunk: int) -> Iterator[int]:
    """Greedy tokens, until the cache is full. The prompt's last chunk overlaps the one before it."""
    tokens = list(prompt)
    for end in range(chunk, len(tokens), chunk):
        next_token(session, tokens[:end], chunk, context)
    length = chunk
    while len(tokens) <= context:
        tokens.append(next_token(session, tokens, length, context))
        yield tokens[-1]
        length = 1


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt")
    parser.add_argument("--precision", choices=["fp32", "int4"], default="fp32", help="of a new export")
    parser.add_argument("--model", type=Path, help="the export's folder (default smollm2-PRECISION)")
    parser.add_argument("--tokens", type=int, default=64, help="the most to generate")
    parser.add_argument("--context", type=int, default=1024, help="positions in the cache")
    parser.add_argument("--chunk", type=int, default=32, help="tokens that one prefill step takes")
    arguments = parser.parse_args()
    if arguments.tokens < 0 or not 1 <= arguments.chunk <= arguments.context:
        parser.error("--tokens must be 0 or more, and --chunk from 1 to --context")
    return arguments


def main() -> None:
    arguments = read_arguments()
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream

    folder = arguments.model or Path(f"smollm2-{arguments.precision}")
    if not (folder / "model.onnx").exists():
        export(folder, arguments.precision)
    config: dict[str, Any] = json.loads((folder / "genai_config.json").read_text())["model"]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = tokenizer.encode(CHAT.format(arguments.prompt)).ids
    if not len(prompt) <= arguments.context <= config["context_length"]:
        sys.exit(f"--context must be from the prompt's {len(prompt)} tokens to the model's {config['context_length']}")

    layout = plan(folder / "model.onnx", config["decoder"]["head_size"], arguments.context, arguments.chunk)
    print(f"total: {layout.total.bytes:,} bytes", file=sys.stderr)
    with slotwise.Session(layout) as session:
        print(f"allocated: {session.device_bytes:,} bytes", file=sys.stderr)
        ends, pieces = np.atleast_1d(config["eos_token_id"]), DecodeStream(skip_special_tokens=True)
        for token in itertools.islice(generate(session, prompt, arguments.context, arguments.chunk), arguments.tokens):
            if token in ends:
                break
            print(pieces.step(tokenizer, token) or "", end="", flush=True)
        print()
        print(f"allocated after the last token: {session.device_bytes:,} bytes", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (slotwise.Error, OSError) as error:
        sys.exit(str(error))
