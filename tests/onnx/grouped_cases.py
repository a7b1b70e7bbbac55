"""Random uses of GroupQueryAttention, each with its result by NumPy."""

import numpy as np

from tests.onnx.random_cases import Case, Dice, rotated, softmax

GROUPED_INPUTS = "q k v past_k past_v last total cos sin positions bias sinks k_scale v_scale q_norm k_norm valid"


def resident(length, capacity, attributes):
    """How many of `length` positions are in the cache."""
    if not attributes.get("sliding_window_cache") or length <= capacity:
        return length
    step = capacity - attributes["local_window_size"] + 1
    return length + (capacity - length) // step * step


def grouped_heads(x, attributes):
    """The new queries, keys and values, each as [batch, heads, tokens, width]."""
    heads, shared = attributes["num_heads"], attributes["kv_num_heads"]
    width = x["q"].shape[2] // (heads if "k" in x else heads + 2 * shared)
    parts = [x[name] for name in "qkv"] if "k" in x else np.split(x["q"], [heads * width, (heads + shared) * width], 2)
    q, k, v = (part.reshape(*part.shape[:2], part.shape[2] // width, width).swapaxes(1, 2) for part in parts)
    if "q_norm" in x:
        epsilons = [attributes.get(f"{part}_norm_epsilon", attributes.get("qk_norm_epsilon", 1e-6)) for part in "qk"]
        q = q / np.sqrt((q * q).mean(-1, keepdims=True) + epsilons[0]) * x["q_norm"]
        k = k / np.sqrt((k * k).mean(-1, keepdims=True) + epsilons[1]) * x["k_norm"]
    return q, k, v


def grouped_weights(q, keys, own, length, bias, x, attributes):
    """The scores and their softmax, for queries at the positions `own`."""
    scores = q @ keys.swapaxes(1, 2) * attributes.get("scale", q.shape[2] ** -0.5)
    if cap := attributes.get("softcap"):
        scores = cap * np.tanh(scores / cap)
    scores = scores + bias
    end = np.minimum(own + 1, length)[:, None] if attributes.get("causal", 1) else length
    columns = np.arange(length)
    seen = (columns < end) & (columns >= end - attributes.get("local_window_size", length))
    sinks = x["sinks"][:, None, None] if "sinks" in x else 0 if attributes.get("smooth_softmax") else -np.inf
    return np.where(seen, scores, 0), softmax(np.where(seen, scores, -np.inf), sinks)


def grouped_attention(inputs, attributes):
    """The output, the present keys and values, and the scores."""
    x = {name: value.astype(np.float64) if value.dtype.kind == "f" else value for name, value in inputs.items()}
    q, k, v = grouped_heads(x, attributes)
    (batches, heads, tokens, width), shared, total = q.shape, attributes["kv_num_heads"], int(x["total"])
    pasts = [x.get(name, np.zeros((batches, shared, 0, width))) for name in ("past_k", "past_v")]
    capacity = pasts[0].shape[2] if attributes.get("sliding_window_cache") else max(pasts[0].shape[2], total)
    y, shown = np.zeros(q.shape), np.zeros((batches, heads, tokens, total))
    presents = np.zeros((2, batches, shared, capacity, width))
    for b in range(batches):
        length, valid = x["last"][b] + 1, x["valid"][b] if "valid" in x else tokens
        prompt = tokens == total and "valid" not in x
        own = np.arange(valid) + (0 if prompt else length - valid)
        new = [q[b, :, :valid], k[b, :, :valid], v[b, :, :valid]]
        if attributes.get("do_rotary"):
            rows = own if "positions" not in x else x["positions"][0, 0] + own if prompt else x["positions"][b, :valid]
            for i in range(2 if k.size else 1):
                new[i] = rotated(new[i], x["cos"][rows], x["sin"][rows], attributes.get("rotary_interleaved"))
        before = length if not k.size else 0 if prompt else length - valid
        held = resident(before, capacity, attributes)
        evicted = np.zeros((shared, before - held, width))
        caches = np.stack([np.concatenate([evicted, pasts[i][b, :, :held], new[i + 1]], 1) for i in (0, 1)])
        kept = resident(caches.shape[2], capacity, attributes)
        presents[:, b, :, :kept] = caches[:, :, caches.shape[2] - kept :]
        keys, values = caches[:, :, :length].repeat(heads // shared, 1)
        bias = x["bias"][b % len(x["bias"]), :, :valid, :length] if "bias" in x else 0
        stages = grouped_weights(new[0], keys, own, length, bias, x, attributes)
        y[b, :, :valid] = stages[1] @ values
        shown[b, :, :valid, :length] = stages[attributes.get("qk_output", 1) - 1]
    results = y.swapaxes(1, 2).reshape(batches, tokens, -1), *presents, shown
    return {
        name: result.astype(inputs["q"].dtype)
        for name, result in zip(["y", "new_k", "new_v", "qk"], results, strict=True)
    }


GROUPED_KINDS = ["no past", "prompt", "shared", "growing", "padded", "evicting", "borrowed"]


def grouped_lengths(dice, kind):
    """The number of tokens, the length of the past tensors, and the inputs that hold lengths."""
    tokens = dice.pick(1, 1, 2, 5, 17, 150)
    cached = tokens + dice.pick(1, 4, 30, 300)
    batches = dice.between(1, 3) if tokens == 1 or kind in ("no past", "prompt", "padded") else 1
    cached = {"no past": 0, "evicting": dice.pick(1, 4, 9, 140)}.get(kind, cached)
    total = {"no past": tokens, "prompt": tokens, "growing": cached + tokens, "evicting": 400}.get(kind, cached)
    lengths = dice.between(1 if total == tokens else tokens, total, batches)
    inputs = {"total": np.array(total, np.int32)}
    if kind == "padded" or (kind == "evicting" and dice.chance()):
        inputs["valid"] = dice.between(0, tokens, batches).astype(np.int32)
        lengths = np.maximum(lengths - tokens + inputs["valid"], 1)
    return tokens, cached, inputs | {"last": (lengths - 1).astype(np.int32)}


def grouped_options(dice, case, tokens, width):
    inputs, attributes = case.inputs, case.attributes
    batches, heads, total = len(inputs["last"]), attributes["num_heads"], int(inputs["total"])
    if dice.chance():
        inputs |= dice.angles(total + 9, dice.pick(8, width // 2))
        attributes |= {"do_rotary": 1, "rotary_interleaved": dice.between(0, 1)}
        if dice.chance(3):
            inputs["positions"] = dice.between(0, 9, batches, tokens)
    if dice.chance(3):
        inputs["bias"] = dice.floats(dice.pick(1, batches), dice.pick(1, heads), tokens, total)
    if dice.chance(4):
        inputs["sinks"] = dice.floats(heads)
    options = {"scale": 0.125, "softcap": 1.5, "smooth_softmax": 1, "local_window_size": dice.pick(1, 3, 20, 131)}
    attributes |= {name: value for name, value in options.items() if name not in attributes and dice.chance(3)}
    if "local_window_size" not in attributes and "valid" not in inputs and dice.chance(4):
        attributes["causal"] = 0


def grouped_case(kind, seed):
    dice = Dice(seed)
    tokens, cached, inputs = grouped_lengths(dice, kind)
    batches, shared, width = len(inputs["last"]), dice.between(1, 3), dice.pick(16, 32, 80)
    heads = shared * dice.pick(1, 2, 3, 7)
    case = Case("GroupQueryAttention", GROUPED_INPUTS, inputs, {"num_heads": heads, "kv_num_heads": shared})
    if kind != "borrowed" and dice.chance():
        inputs["q"] = dice.floats(batches, tokens, (heads + 2 * shared) * width)
    else:
        inputs["q"] = dice.floats(batches, tokens, heads * width)
        inputs["k"], inputs["v"] = dice.floats(2, batches, 0 if kind == "borrowed" else tokens, shared * width)
    if kind == "evicting":
        case.attributes |= {"sliding_window_cache": 1, "local_window_size": dice.between(1, cached)}
    if cached > 0:
        inputs["past_k"], inputs["past_v"] = dice.floats(2, batches, shared, cached, width)
    grouped_options(dice, case, tokens, width)
    if kind != "evicting" and dice.chance(4):
        case.attributes["qk_output"] = dice.between(1, 2)
    return case


def unused_rows(case):
    """For each entry of the batch, the first row of the past that holds no position."""
    x, tokens = case.inputs, case.inputs["q"].shape[1]
    new = x.get("valid", x["k"].shape[1] if "k" in x else tokens)
    before = (x["last"] + 1 - new) * (x["total"] != tokens or "valid" in x)
    return [resident(length, x["past_k"].shape[2], case.attributes) for length in before]


def finished(case, filler=0):
    """Fills the past's unused rows, and adds the results. Rows that a present does not define are never compared."""
    for b, first in enumerate(unused_rows(case) if "past_k" in case.inputs else []):
        case.inputs["past_k"][b, :, first:] = case.inputs["past_v"][b, :, first:] = filler
    case.outputs = grouped_attention(case.inputs, case.attributes)
    if "qk_output" not in case.attributes or filler != 0:
        del case.outputs["qk"]
    if filler != 0 or case.attributes.get("sliding_window_cache"):
        case.outputs, case.unread = {"y": case.outputs["y"]}, "new_k new_v"
    return case
