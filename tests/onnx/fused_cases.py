"""Random uses of the other com.microsoft operators of transformer exports, each with its result by NumPy."""

import numpy as np

from onnx import TensorProto
from tests.onnx.random_cases import Case, Dice, rotated, softmax

UINT4, INT4 = 21, 22


def apart(x, heads):
    return x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def joined(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)


def wide(x):
    return x.astype(np.float32)


def rotary_case(seed):
    dice = Dice(seed)
    batches, heads, tokens, width = dice.between(1, 3), dice.between(1, 4), dice.pick(1, 5), dice.pick(4, 16, 40)
    attributes = {"interleaved": dice.between(0, 1)}
    if dice.chance():
        attributes |= {"num_heads": heads, "rotary_embedding_dim": dice.pick(0, 2, width // 2, width)}
    x, angles = (
        dice.floats(batches, heads, tokens, width),
        dice.angles(20, (attributes.get("rotary_embedding_dim") or width) // 2),
    )
    positions = dice.between(0, 14, *dice.pick([1], [batches, tokens]))
    rows = positions[:, None] if positions.ndim == 2 else positions + np.arange(tokens)
    y = rotated(x, angles["cos"][rows], angles["sin"][rows], attributes["interleaved"])
    x, y = (x, y) if dice.chance() else (joined(x), joined(y))
    return Case(
        "RotaryEmbedding", "x positions cos sin", {"x": x, "positions": positions} | angles, attributes, {"y": y}
    )


def attend(dice, case, q, k, v):
    """Adds masks and options to the case, and gives the output."""
    (batches, heads, tokens, width), keys = q.shape, k.shape[2]
    scores, columns = q @ k.swapaxes(2, 3), np.arange(keys)
    if dice.chance():
        case.attributes["scale"] = 0.25
    scores *= case.attributes.get("scale", width**-0.5)
    if "past" not in case.inputs and dice.chance():
        case.inputs["score_bias"] = dice.floats(dice.pick(1, batches), dice.pick(1, heads), tokens, keys)
        scores += case.inputs["score_bias"]
    if shape := dice.pick(None, [batches], [batches, keys], [batches, tokens, keys]):
        mask = dice.between(1, keys, batches) if len(shape) == 1 else dice.between(0, 1, *shape) | (columns == 0)
        case.inputs["padding"] = mask.astype(np.int32)
        seen = columns < mask[:, None] if len(shape) == 1 else mask
        case.attributes["mask_filter_value"] = dice.pick(-10000.0, -2.0)
        scores += np.where(seen, 0, case.attributes["mask_filter_value"]).reshape(batches, 1, -1, keys)
    if case.attributes.get("unidirectional"):
        scores = np.where(columns <= np.arange(keys - tokens, keys)[:, None], scores, -np.inf)
    return joined(softmax(scores) @ v).astype(dice.dtype)


def multi_head_case(seed):
    dice = Dice(seed)
    batches, heads, tokens, width = dice.between(1, 3), dice.between(1, 4), dice.pick(1, 3, 140), dice.pick(8, 20)
    kind = dice.pick("self", "past", "cross", "cached cross")
    keys, widths = dice.pick(2, 9) if "cross" in kind else tokens, [width, width, width + 4 * (kind == "cross")]
    inputs = {
        name: dice.floats(batches, n, heads * w) for name, n, w in zip("qkv", [tokens, keys, keys], widths, strict=True)
    }
    attributes = {"num_heads": heads, "unidirectional": int("cross" not in kind and dice.chance())}
    case = Case("MultiHeadAttention", "q k v bias padding score_bias past_k past_v", inputs, attributes)
    biases = [0, 0, 0]
    if dice.chance():
        inputs["bias"] = dice.floats(heads * sum(widths))
        biases = np.split(inputs["bias"], [heads * width, 2 * heads * width])
    q, k, v = (apart(wide(inputs[name]) + bias, heads) for name, bias in zip("qkv", biases, strict=True))
    if kind == "cached cross":
        inputs["k"], inputs["v"] = k.astype(dice.dtype), v.astype(dice.dtype)
    if kind == "past":
        inputs["past_k"], inputs["past_v"] = dice.floats(2, batches, heads, dice.pick(0, 1, 6), width)
        k, v = np.concatenate([inputs["past_k"], k], 2), np.concatenate([inputs["past_v"], v], 2)
    case.outputs["y"] = attend(dice, case, q, k, v)
    if "cross" not in kind:
        case.outputs |= {"new_k": k.astype(dice.dtype), "new_v": v.astype(dice.dtype)}
    return case


def projected_case(seed):
    dice = Dice(seed)
    batches, heads, tokens, width = dice.between(1, 3), dice.between(1, 4), dice.pick(1, 3, 140), dice.pick(8, 20)
    kind = dice.pick("plain", "past", "wide values")
    sizes = [heads * width, heads * width, heads * (width + 4 * (kind == "wide values"))]
    inputs = {
        "x": dice.floats(batches, tokens, 9),
        "w": dice.floats(9, sum(sizes)) / 3,
        "bias": dice.floats(sum(sizes)),
    }
    attributes = {"num_heads": heads, "unidirectional": dice.between(0, 1)}
    case = Case("Attention", "x w bias padding past score_bias", inputs, attributes)
    projection = wide(inputs["x"]) @ inputs["w"] + inputs["bias"]
    q, k, v = (apart(part, heads) for part in np.split(projection, np.cumsum(sizes[:2]), 2))
    if kind == "wide values":
        attributes["qkv_hidden_sizes"] = sizes
    if kind == "past":
        inputs["past"] = dice.floats(2, batches, heads, dice.pick(1, 6), width)
        k, v = np.concatenate([inputs["past"], [k, v]], 3)
    case.outputs["y"] = attend(dice, case, q, k, v)
    if kind == "past":
        case.outputs["present"] = np.stack([k, v]).astype(dice.dtype)
    return case


def embedding_case(seed):
    dice = Dice(seed)
    shape, width = (dice.between(1, 3), dice.between(1, 9)), dice.pick(8, 37)
    inputs = {name: dice.floats(9, width) for name in ("words", "positions")}
    inputs |= {"ids": dice.between(0, 8, *shape), "gamma": dice.floats(width), "beta": dice.floats(width)}
    if dice.chance():
        inputs["position_ids"] = dice.between(0, 8, dice.pick(1, shape[0]), shape[1])
    total = wide(inputs["words"][inputs["ids"]]) + inputs["positions"][inputs.get("position_ids", np.arange(shape[1]))]
    if dice.chance():
        inputs |= {"segments": dice.floats(2, width), "segment_ids": dice.between(0, 1, *shape)}
        total += inputs["segments"][inputs["segment_ids"]]
    lengths = np.zeros(shape[0], np.int32)
    if dice.chance():
        lengths += dice.between(0, shape[1], shape[0])
        inputs["mask"] = np.arange(shape[1]) < lengths[:, None]
    y = (total - total.mean(2, keepdims=True)) / np.sqrt(total.var(2, keepdims=True) + 0.5)
    y = (y * inputs["gamma"] + inputs["beta"]).astype(dice.dtype)
    return Case(
        "EmbedLayerNormalization",
        "ids segment_ids words positions segments gamma beta mask position_ids",
        {name: x if x.dtype.kind == "f" else x.astype(np.int32) for name, x in inputs.items()},
        {"epsilon": 0.5},
        {"y": y, "lengths": lengths, "sum": total.astype(dice.dtype)},
    )


def packed(codes, bits):
    digits = np.unpackbits(codes.astype(np.uint8)[..., None], -1, bits, "little")
    return np.packbits(digits.reshape(*codes.shape[:-1], -1), -1, "little")


def quantised(dice, shape, bits, block):
    """Inputs for a table whose last axis is cut into blocks, and its values."""
    blocks = -(-shape[-1] // block)
    codes, zeros = dice.between(0, 2**bits - 1, *shape), dice.between(0, 2**bits - 1, *shape[:-1], blocks)
    inputs = {"codes": packed(codes, bits), "scales": dice.floats(*zeros.shape) * 0.5**bits}
    if dice.chance():
        inputs["zeros"] = packed(zeros, bits)
    else:
        zeros[:] = 2 ** (bits - 1)
    zeros, scales = (x.repeat(block, -1)[..., : shape[-1]] for x in (zeros, inputs["scales"]))
    return inputs, wide(codes - zeros) * scales


def block_gather_case(seed):
    dice = Dice(seed)
    bits, block, shape = dice.pick(2, 4, 8), dice.pick(16, 32), dice.pick([7, 96], [7, 40], [7, 2, 48])
    inputs, table = quantised(dice, shape, bits, block)
    indices = inputs["indices"] = dice.between(-9, 8, *dice.pick([5], [2, 3])).astype(dice.pick(np.int32, np.int64))
    y = table[indices % 7].astype(dice.dtype)
    y[(indices < -7) | (indices >= 7)] = 0
    attributes = {"bits": bits, "block_size": block, "quantize_axis": len(shape) - 1}
    return Case("GatherBlockQuantized", "codes indices scales zeros", inputs, attributes, {"y": y})


def nibble_gather_case(seed):
    """A table of int4 or uint4, gathered and cut into blocks along any axes."""
    dice = Dice(seed)
    data_type, least = dice.pick((UINT4, 0), (INT4, -8))
    shape, gathered, blocked = [5, 19, 35], dice.between(-3, 2), dice.between(-3, 2)
    blocks = np.arange(shape[blocked]) // 16
    tables = {"codes": dice.between(least, least + 15, *shape)}
    shape[blocked] = blocks[-1] + 1
    inputs = {"indices": dice.between(-5, 4, 2, 3), "scales": dice.floats(*shape)}
    values = wide(tables["codes"])
    if dice.chance():
        tables["zeros"] = dice.between(least, least + 15, *shape)
        values -= tables["zeros"].take(blocks, blocked)
    y = (values * inputs["scales"].take(blocks, blocked)).take(inputs["indices"], gathered).astype(dice.dtype)
    constants = {
        name: TensorProto(name=name, dims=x.shape, data_type=data_type, raw_data=packed(x.ravel(), 4).tobytes())
        for name, x in tables.items()
    }
    attributes = {"block_size": 16, "gather_axis": gathered, "quantize_axis": blocked}
    return Case("GatherBlockQuantized", "codes indices scales zeros", inputs, attributes, {"y": y}, constants=constants)


def packed_product_case(seed):
    dice = Dice(seed)
    bits, block, columns = dice.pick(2, 4, 4, 8), dice.pick(16, 32, 32, 64, 128), dice.pick(1, 7, 130)
    blocks = dice.between(1, 5)
    depth = blocks * block - dice.pick(0, 0, 5)
    inputs, weights = quantised(dice, [columns, blocks * block], bits, block)
    inputs["codes"] = inputs["codes"].reshape(columns, blocks, -1)
    inputs["a"] = dice.floats(*dice.pick([1, 1], [1], [3], [2, 2], [2, 5]), depth) / 4
    y = wide(inputs["a"]) @ weights[:, :depth].T
    if dice.chance():
        inputs["bias"] = dice.floats(columns)
        y += inputs["bias"]
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    return Case("MatMulNBits", "a codes scales zeros groups bias", inputs, attributes, {"y": y.astype(dice.dtype)})


MAKERS = [
    rotary_case,
    multi_head_case,
    projected_case,
    embedding_case,
    block_gather_case,
    nibble_gather_case,
    packed_product_case,
]
