"""The Hugging Face models of total.py, as PyTorch modules and as ONNX files.

python bench/total_models.py FOLDER MODEL...    exports them to ONNX
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from onnxruntime import quantization
from torchao.quantization import Int8WeightOnlyConfig, quantize_


class Plain(torch.nn.Module):  # type: ignore[misc]
    """Takes one tensor and gives one."""

    def __init__(self, model: Any, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, x: Any) -> Any:
        return self.model(x, **self.options)[0]


def load_float(name: str) -> tuple[Any, Any]:
    """The module and an input."""
    torch.manual_seed(0)
    match name:
        case "resnet50":
            model = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
            return Plain(model).eval(), torch.randn(4, 3, 224, 224)
        case "minilm":
            model = transformers.AutoModel.from_pretrained(
                "sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False
            )
            return Plain(model).eval(), torch.randint(30000, (8, 256))
        case "whisper_encoder":
            model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
            return Plain(model).eval(), torch.randn(1, 80, 3000)
        case "smollm2":
            model = transformers.AutoModelForCausalLM.from_pretrained(
                "HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32
            )
            return Plain(model, use_cache=False, logits_to_keep=1).eval(), torch.randint(49000, (1, 256))
    raise SystemExit(f"there is no model {name}")


def infer(model: Any, x: Any) -> Any:
    with torch.no_grad():
        return model(x)


def train(model: Any, optimizer: Any, x: Any) -> None:
    model(x).backward()
    optimizer.step()
    optimizer.zero_grad()


class Case:
    """A model in eager PyTorch: NAME, NAME_int8 with its linear layers' weights quantised, or resnet50_training."""

    def __init__(self, name: str) -> None:
        self.trains = name.endswith("_training")
        self.model, self.x = load_float(name.removesuffix("_int8").removesuffix("_training"))
        # A checkpoint is mapped, and would be resident only where it is read.
        for tensor in [*self.model.parameters(), *self.model.buffers()]:
            tensor.data = tensor.data.clone()
        if name.endswith("_int8"):
            quantize_(self.model, Int8WeightOnlyConfig())
        self.function: Callable[..., Any] = train if self.trains else infer
        self.arguments: tuple[Any, ...] = (self.model.requires_grad_(self.trains), self.x)
        if self.trains:
            self.model.options = {"labels": torch.zeros(len(self.x), dtype=torch.long)}
            self.arguments = (self.model.train(), torch.optim.AdamW(self.model.parameters()), self.x)

    def run(self) -> Any:
        return self.function(*self.arguments)

    def export(self) -> Any:
        return torch.export.export(self.model, (self.x,)).run_decompositions({})

    def held_bytes(self) -> int:
        """Of the parameters, the buffers and the input."""
        storages = {}
        for tensor in [*self.model.parameters(), *self.model.buffers(), self.x]:
            keys = tensor.__tensor_flatten__()[0] if hasattr(tensor, "__tensor_flatten__") else []
            for storage in (one.untyped_storage() for one in [getattr(tensor, key) for key in keys] or [tensor]):
                storages[storage.data_ptr()] = storage.nbytes()
        return sum(storages.values())


def quantise(original: Path, path: Path, x: Any) -> None:
    """As ONNX Runtime advises: statically for convolutions, and dynamically for transformers."""

    class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
        batches = iter([{"x": x.numpy()}])

        def get_next(self) -> Any:
            return next(self.batches, None)

    if x.dim() == 4:
        quantization.quantize_static(original, path, Calibration())
    else:
        quantization.quantize_dynamic(original, path, op_types_to_quantize=["MatMul", "Gather"])


def export(name: str, folder: Path) -> None:
    """Writes NAME.onnx and NAME_int8.onnx, and the input as NAME.npy."""
    model, x = load_float(name)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        original = Path(scratch, f"{name}.onnx")
        program = torch.onnx.export(model, (x,), input_names=["x"], output_names=["y"], verbose=False)
        program.save(original, external_data=False)
        quantise(original, Path(scratch, f"{name}_int8.onnx"), x)
        np.save(folder / f"{name}.npy", x.numpy())
        for file in (f"{name}_int8.onnx", f"{name}.onnx"):
            Path(scratch, file).rename(folder / file)


if __name__ == "__main__":
    for wanted in sys.argv[2:]:
        export(wanted, Path(sys.argv[1]))
