"""Parameters, buffers and constants that share a storage, and state that a decomposed program writes back."""

import copy
import random

import numpy as np
import pytest
import slotwise.torch
import torch
from torch import nn
from torch.nn import functional

from tests.python.torch_programs import PAGE, checked, decomposed, export, forms, reloaded
from tests.python.torch_replay import Replay

pytestmark = pytest.mark.frameworks


class Holder(nn.Module):
    def __init__(self, function, **tensors):
        super().__init__()
        self.function = function
        for name, tensor in tensors.items():
            setattr(self, name, tensor)

    def forward(self, x):
        return self.function(self, x)


def assert_replays_like_eager(model, program, inputs):
    graph = slotwise.torch.graph(program)
    for options in ({}, {"reorder": True}):
        replay, eager = Replay(program, graph.plan(**options)), copy.deepcopy(model)
        for given in inputs:
            expected = eager(*copy.deepcopy(given))
            torch.testing.assert_close(replay(*copy.deepcopy(given)), [expected.detach()], rtol=1e-4, atol=1e-4)
    return graph


@pytest.mark.parametrize(
    "views",
    [
        lambda w: (w, w),
        lambda w: (w, w.T),
        lambda w: (w[3:5], w),
        lambda w: (w[:16], w[16:]),
        lambda w: (w[::2, 1::3], w[1]),
        lambda w: (w[5, 5].expand(99, 99), w[:0]),
        lambda w: (w.view(torch.int8)[:, 1:33], w[:1]),
        lambda w: (torch.from_numpy((array := w.numpy())[:20]), torch.from_numpy(array[12:])),
    ],
)
@pytest.mark.parametrize("wrap", [lambda tensor: nn.Parameter(tensor, requires_grad=False), nn.Buffer, lambda x: x])
def test_a_storage_counts_once_and_fully(views, wrap):
    a, b = views(torch.ones(32, 32))
    model = Holder(lambda m, x: x + m.a.sum() + m.b.sum(), a=nn.Parameter(a, requires_grad=False), b=wrap(b))
    program = torch.export.export(model, (torch.ones(1),))
    assert checked(program).graph.weight_bytes == PAGE


@pytest.mark.parametrize(("form", "device"), [(decomposed, "cpu"), (reloaded, "cpu"), (decomposed, "meta")])
def test_a_transposed_tie_beside_an_equal_weight(form, device):
    weight = torch.ones(32, 32, device=device)
    parameters = {"decoder": weight.T, "encoder": weight, "other": weight.clone()}
    model = Holder(
        lambda m, x: x @ m.encoder @ m.other @ m.decoder, **{k: nn.Parameter(v) for k, v in parameters.items()}
    )
    plan = checked(form(torch.export.export(model, (torch.ones(4, 32, device=device),))))
    weights = {name: tensor.bytes for name, tensor in plan.tensors.items() if tensor.kind == "weight"}
    assert weights == {"self.decoder": PAGE, "self.other": PAGE}


def test_views_that_split_an_element_are_refused():
    def graph(skipped):
        data = np.zeros(64, np.uint8)
        tensors = {"a": torch.from_numpy(data), "b": torch.frombuffer(data, dtype=torch.int32, count=4, offset=skipped)}
        return slotwise.torch.graph(
            torch.export.export(Holder(lambda m, x: m.a[:4] + m.b + x, **tensors), (torch.ones(4),))
        )

    assert graph(4).weight_bytes == 64
    with pytest.raises(slotwise.UnsupportedError, match="starts inside an element"):
        graph(3)


@pytest.mark.parametrize("form", [lambda program: program, reloaded])
def test_a_write_to_a_view_stays_after_a_read_of_its_cache(form):
    def step(m, x):
        big = x.repeat(64, 1)
        old = m.kv.repeat(8, 1)
        m.k.add_(big.sum(0))
        return old * 2

    kv = torch.zeros(2, 64)
    model = Holder(step, k=nn.Buffer(kv[1]), kv=nn.Buffer(kv))
    program = form(torch.export.export(model, (torch.ones(64),)))
    graph = assert_replays_like_eager(model, program, [(torch.ones(64),)] * 2)
    assert (graph.weight_bytes, graph.state_bytes, graph.plan().tensors["self.kv"].shape) == (0, 512, (2, 64))


@forms
def test_halves_of_one_cache_are_updated_in_place_and_apart(form):
    def step(m, x):
        m.k.add_(x)
        m.v.mul_(2).add_(1)
        return m.k[0] + m.v[1]

    kv = torch.zeros(2, 32, 32)
    model = Holder(step, k=nn.Buffer(kv[0]), v=nn.Buffer(kv[1]))
    x = torch.ones(32, 32)
    graph = assert_replays_like_eager(model, form(torch.export.export(model, (x,))), [(x,)] * 2)
    assert (graph.state_bytes, graph.plan().heap_bytes, graph.depth) == (2 * PAGE, 0, 3)


@torch.library.custom_op("slotwise_test::write", mutates_args=("cache", "others"))
def write(cache: torch.Tensor, others: list[torch.Tensor], x: torch.Tensor) -> None:
    for one in [cache, *others]:
        one[: len(x)] = x


@torch.library.custom_op("slotwise_test::send", mutates_args=())
def send(x: torch.Tensor) -> None:
    pass


send.register_fake(lambda x: None)


@pytest.mark.parametrize(
    "update",
    [
        lambda cache, x: write(cache, [], x),
        lambda cache, x: write(cache[8:], [], x),
        lambda cache, x: (write(cache, [], x), write(cache[4:], [], x)),
        lambda cache, x: write(x.cos(), [cache], x),
        lambda cache, x: (cache.mul_(2), write(cache, [], x), cache.add_(1)),
        lambda cache, x: (cache[:2].copy_(x), cache[2:4].copy_(x), cache.add_(1)),
    ],
)
@pytest.mark.parametrize("version_2", [True, False])
def test_decomposing_makes_no_second_cache(update, version_2):
    def step(module, x):
        update(module.cache, x[:2].sin())
        return module.cache[:8].sum(0)

    with torch._export.config.patch(enable_auto_functionalized_v2_for_export=version_2):
        program = decomposed(export(step))
    plan = checked(program)
    # The first version copies a view out and back.
    assert plan.heap_bytes < (PAGE / 4 if version_2 else PAGE)
    assert plan.graph.state_bytes == PAGE


def test_a_cache_is_copied_while_its_old_content_is_needed():
    def step(module, x):
        old = module.cache.clone()
        write(module.cache, [], x[:2])
        return (old @ module.cache).sum()

    assert checked(decomposed(export(step))).heap_bytes == 2 * PAGE


def test_a_custom_operator_that_gives_nothing_still_reads():
    plan = checked(export(lambda _, x: (y := x.sin(), z := y.cos(), send(y), z.sum())[-1]))
    assert (plan.order, plan.heap_bytes) == (("sin", "cos", "send", "sum_1"), 2 * PAGE)


class Decoder(nn.Module):
    """Its head is its embedding, its projections are slices of one matrix, and its layers' caches of one tensor."""

    LAYERS, CONTEXT, WIDTH, WORDS = 3, 512, 16, 50

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(self.WORDS, self.WIDTH)
        self.head = nn.Parameter(self.embedding.weight.T)
        caches = torch.zeros(self.LAYERS, 2, self.CONTEXT, self.WIDTH)
        self.layers = nn.ModuleList(nn.Module() for _ in caches)
        for layer, cache in zip(self.layers, caches, strict=True):
            layer.q, layer.k, layer.v = map(nn.Parameter, (torch.randn(self.WIDTH, 3 * self.WIDTH) / 4).chunk(3, 1))
            layer.keys, layer.values = map(nn.Buffer, cache)

    @torch.no_grad()
    def forward(self, token, position):
        x = self.embedding(token)
        hidden = torch.arange(self.CONTEXT) > position
        for layer in self.layers:
            y = functional.layer_norm(x, [self.WIDTH])
            layer.keys.index_copy_(0, position, y @ layer.k)
            layer.values.index_copy_(0, position, y @ layer.v)
            x = x + (y @ layer.q @ layer.keys.T).masked_fill(hidden, -1e9).softmax(-1) @ layer.values
        return x @ self.head


def test_a_decoder_with_tied_weights_and_a_static_cache():
    torch.manual_seed(0)
    model = Decoder().requires_grad_(False)
    steps = [(torch.tensor([7 * i]), torch.tensor([i])) for i in range(4)]
    with torch.no_grad():
        program = torch.export.export(model, steps[0])
    cache = 4 * Decoder.CONTEXT * Decoder.WIDTH
    for form in (program, reloaded(program), decomposed(program)):
        graph = assert_replays_like_eager(model, form, steps)
        assert graph.state_bytes == 2 * Decoder.LAYERS * cache
        assert graph.weight_bytes == 4 * Decoder.WIDTH * (Decoder.WORDS + 3 * Decoder.LAYERS * Decoder.WIDTH)
        assert graph.plan().heap_bytes < cache / 2


UPDATES = [
    lambda state, x: state.add_(x.sin()),
    lambda state, x: state.copy_(x.cos()),
    lambda state, x: state.copy_((state @ x).tanh()),
    lambda state, x: state[1:3].copy_(x[:2] * 0.5),
    lambda state, x: state.mul_(0.5).sub_(x.t().sin()),
    lambda state, x: state.index_fill_(0, torch.tensor([2]), 0.25),
]
READS = [
    lambda state, x: (state + x).sin(),
    lambda state, x: state.repeat(9, 1).cos()[4:8] * x,
    lambda state, x: (x @ state).tanh(),
    lambda state, x: state.clone(),
]


@pytest.mark.parametrize("seed", range(40))
def test_random_updates_of_shared_state(seed):
    rng = random.Random(seed)
    whole = torch.linspace(-1, 1, 48).view(12, 4)
    # PyTorch cannot decompose a program whose mutated buffers overlap.
    is_decomposed = seed % 2 == 0
    views = [whole[:4], whole[4:8], whole[8:].clone()] if is_decomposed else [whole[:4], whole[2:6].t(), whole[::3]]
    steps = [(rng.choice(UPDATES + READS), rng.choice("abc"), rng.random()) for _ in range(10)]

    def run(module, x):
        values = [x]
        for step, name, pick in steps:
            result = step(getattr(module, name), values[int(pick * len(values))])
            values += [result] if step in READS else []
        return sum(values[::2]) + module.a + 2 * module.b + 3 * module.c

    model = Holder(run, **{name: nn.Buffer(view) for name, view in zip("abc", views, strict=True)})
    inputs = [(torch.full((4, 4), 0.3).tril(i),) for i in range(3)]
    program = torch.export.export(copy.deepcopy(model), inputs[0])
    assert_replays_like_eager(model, decomposed(program) if is_decomposed else program, inputs)
