"""Builds small ONNX models in a line or two."""

import numpy as np

import onnx
from bench.hostile_inputs import field
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64, INT32, BOOL, UINT8, INT8 = (
    getattr(TensorProto, name) for name in ("FLOAT", "INT64", "INT32", "BOOL", "UINT8", "INT8")
)


def node(op, inputs, outputs, **attributes):
    """Names are separated by spaces, with - for one that is left out. `op` may start with its domain."""
    domain, _, op = op.rpartition(".")
    inputs, outputs = (["" if name == "-" else name for name in names.split()] for names in (inputs, outputs))
    return helper.make_node(op, inputs, outputs, domain=domain, **attributes)


def declare(name, spec):
    """`spec` is a shape of floats, or a type and a shape."""
    return helper.make_tensor_value_info(name, *(spec if isinstance(spec, tuple) else (FLOAT, spec)))


def tensor(name, value):
    if isinstance(value, TensorProto):
        return value
    array = np.asarray(value)
    plain_reals = array.dtype == np.float64 and not isinstance(value, np.ndarray)
    return numpy_helper.from_array(array.astype(np.float32) if plain_reals else array, name)


def graph(nodes, inputs, outputs, constants=None, declared=None):
    """`inputs` maps names to specs; a subgraph's may be just names."""
    untyped = isinstance(inputs, str)
    return helper.make_graph(
        nodes,
        "test",
        [
            onnx.ValueInfoProto(name=name) if untyped else declare(name, inputs[name])
            for name in (inputs.split() if untyped else inputs)
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs.split()],
        [tensor(name, value) for name, value in (constants or {}).items()],
        value_info=[declare(name, spec) for name, spec in (declared or {}).items()],
    )


def imports(opset):
    versions = {"": opset, "com.microsoft": 1, "local": 1, "ai.onnx.ml": 3}
    return [helper.make_opsetid(domain, version) for domain, version in versions.items()]


def function(name, inputs, outputs, nodes, attributes=()):
    return helper.make_function("local", name, inputs.split(), outputs.split(), nodes, imports(17), list(attributes))


def model(*parts, opset=17, functions=(), **more):
    """Takes what `graph` does, and gives the file's bytes."""
    made = helper.make_model(graph(*parts, **more), ir_version=8, opset_imports=imports(opset))
    made.functions.extend(functions)
    return made.SerializeToString()


def external(name, location, dims, data_type=INT64, offset=0, length=None):
    stored = TensorProto(name=name, dims=dims, data_type=data_type, data_location=TensorProto.EXTERNAL)
    stored.external_data.add(key="location", value=str(location))
    stored.external_data.add(key="offset", value=str(offset))
    if length is not None:
        stored.external_data.add(key="length", value=str(length))
    return stored


def reshaped_by(stored):
    """A model that cannot be sized without the elements of the tensor "shape"."""
    return model([node("Reshape", "x shape", "y")], {"x": [6]}, "y", {"shape": stored})


def raw_model(graph_bytes, rest=b""):
    return b"\x08\x08" + field(7, graph_bytes) + b"".join(field(8, i.SerializeToString()) for i in imports(17)) + rest


def shape_of(sized):
    """As a list, after "<=" if it is an upper bound."""
    return ("<=", sized["shape"]) if sized.get("upper_bound") else sized["shape"]
