"""A com.microsoft node with random inputs and its expected outputs, and the tools to make one."""

from dataclasses import dataclass, field

import numpy as np

from tests.onnx.models import model, node, tensor


@dataclass
class Case:
    op: str
    order: str  # of all the inputs that the operator has
    inputs: dict
    attributes: dict
    outputs: dict = field(default_factory=dict)
    unread: str = ""  # outputs of the node that are not the model's
    constants: dict = field(default_factory=dict)

    def model(self):
        names = " ".join(name if name in self.inputs | self.constants else "-" for name in self.order.split()).rstrip(
            " -"
        )
        made = node(f"com.microsoft.{self.op}", names, f"{' '.join(self.outputs)} {self.unread}", **self.attributes)
        specs = {name: (tensor(name, x).data_type, list(x.shape)) for name, x in self.inputs.items()}
        return model([made], specs, " ".join(self.outputs), self.constants)

    def check(self, cli, folder, *options, expect=0):
        data = folder / "test_data_set_0"
        data.mkdir(exist_ok=True)
        for old in data.iterdir():
            old.unlink()
        (folder / "model.onnx").write_bytes(self.model())
        for kind, arrays in (("input", self.inputs), ("output", self.outputs)):
            for index, (name, value) in enumerate(arrays.items()):
                (data / f"{kind}_{index}.pb").write_bytes(tensor(name, value).SerializeToString())
        halves = any(x.dtype == np.float16 for x in self.outputs.values())
        done = cli("check", folder, *(["--atol", 0.02, "--rtol", 0.01] if halves else []), *options, expect=None)
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stderr


class Dice:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dtype = np.float16 if seed % 4 == 3 else np.float32

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, one_in=2):
        return self.random.integers(one_in) == 0

    def between(self, least, most, *shape):
        return self.random.integers(least, most + 1, shape) if shape else int(self.random.integers(least, most + 1))

    def floats(self, *shape):
        return self.random.standard_normal(shape).astype(self.dtype)

    def angles(self, *shape):
        angles = self.random.uniform(0, 7, shape)
        return {"cos": np.cos(angles).astype(self.dtype), "sin": np.sin(angles).astype(self.dtype)}


def rotated(x, cos, sin, interleaved):
    half = cos.shape[-1]
    first = np.s_[..., : 2 * half : 2] if interleaved else np.s_[..., :half]
    second = np.s_[..., 1 : 2 * half : 2] if interleaved else np.s_[..., half : 2 * half]
    out = x.copy()
    out[first], out[second] = x[first] * cos - x[second] * sin, x[first] * sin + x[second] * cos
    return out


def softmax(scores, sinks=-np.inf):
    top = np.maximum(scores.max(-1, keepdims=True, initial=-1e30), sinks)
    weights = np.exp(scores - top)
    return weights / np.maximum(weights.sum(-1, keepdims=True) + np.exp(sinks - top), 1e-30)
