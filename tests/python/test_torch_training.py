"""`slotwise.torch.trace`, beside what PyTorch's allocator hands out in the same step."""

import copy
from functools import partial

import pytest
import slotwise.torch
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from torchao.quantization import Int8WeightOnlyConfig, quantize_

from bench.torch_memory import measure

pytestmark = pytest.mark.frameworks

WORDS = 500


class Transformer(nn.Module):
    def __init__(self, recomputes=False):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 64)
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(64, 4, 256, 0.1, batch_first=True) for _ in range(2))
        self.head = nn.Linear(64, WORDS, bias=False)
        self.head.weight = self.embedding.weight
        self.recomputes = recomputes

    def forward(self, tokens):
        x = self.embedding(tokens)
        for layer in self.layers:
            x = checkpoint(layer, x, use_reentrant=False) if self.recomputes else layer(x)
        return self.head(x)


def loss_of(model, tokens):
    return functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())


def step(model, optimizer, tokens):
    loss_of(model, tokens).backward()
    optimizer.step()
    optimizer.zero_grad()


def clipped_step(model, optimizer, tokens):
    loss = loss_of(model, tokens)
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    return loss.item()


def accumulating_step(model, optimizer, tokens):
    for half in tokens.chunk(2):
        loss_of(model, half).backward()
    optimizer.step()
    optimizer.zero_grad(set_to_none=False)


def mixed_step(model, optimizer, tokens):
    with torch.autocast("cpu"):
        loss = loss_of(model, tokens)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


def lingering_step(model, optimizer, tokens):
    """The last step's gradients live through the forward pass, and the logits to the end."""
    logits = model(tokens)
    loss = functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def assert_totals_like_eager(function, model, optimizer, x):
    graph = slotwise.torch.trace(function, model, optimizer, x)
    # The first step is measured too, for the optimizer's state and any gradients that it leaves.
    held = sum(one.nbytes for one in [*model.parameters(), *model.buffers(), x])
    allocated = measure(lambda: [function(model, optimizer, x) for _ in range(2)])
    layout = slotwise.size(graph, align=16)
    total = layout.total
    without_arena = total.bytes - total.slot_bytes + layout.heap_bytes
    assert without_arena == pytest.approx(held + allocated.between_operators, rel=0.002)
    return layout


@pytest.mark.parametrize(
    ("function", "make_optimizer", "batch"),
    [
        (step, torch.optim.AdamW, 16),
        (step, partial(torch.optim.AdamW, fused=True), 16),
        (step, partial(torch.optim.Adam, foreach=True, amsgrad=True), 1),
        (clipped_step, partial(torch.optim.SGD, momentum=0.9), 16),
        (accumulating_step, torch.optim.RMSprop, 16),
        (lingering_step, torch.optim.AdamW, 2),
        (lingering_step, torch.optim.AdamW, 8),
        (mixed_step, torch.optim.SGD, 16),
    ],
)
def test_a_transformers_step_takes_what_eager_takes(function, make_optimizer, batch):
    model = Transformer()
    tokens = torch.randint(WORDS, (batch, 4 * batch))
    layout = assert_totals_like_eager(function, model, make_optimizer(model.parameters()), tokens)
    assert layout.total.weight_bytes == 0
    plan = layout.plans[0]
    assert slotwise.run(plan).checksums == slotwise.run(plan.graph.plan(alias="none")).checksums


def test_recomputing_takes_less():
    heaps = []
    for model in (Transformer(), Transformer(recomputes=True)):
        optimizer = torch.optim.SGD(model.parameters())
        heaps.append(assert_totals_like_eager(step, model, optimizer, torch.randint(WORDS, (16, 64))).heap_bytes)
    assert heaps[1] < 0.75 * heaps[0]


def small_step(model, optimizer, x):
    optimizer.zero_grad()
    loss = model(x).square().mean()
    loss.backward()
    optimizer.step()
    return loss


def small(device="cpu"):
    with torch.device(device):
        model = nn.Sequential(nn.Linear(32, 64), nn.BatchNorm1d(64), nn.ReLU(), nn.Linear(64, 8))
        model[0].requires_grad_(False)
        return model, torch.optim.AdamW(model[1:].parameters()), torch.ones(16, 32)


def test_a_convolutional_step():
    def function(model, optimizer, x):
        small_step(model, optimizer, x)
        optimizer.zero_grad()

    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 32, 3), nn.MaxPool2d(2))
    layout = assert_totals_like_eager(function, model, torch.optim.SGD(model.parameters()), torch.randn(8, 3, 32, 32))
    kernels = {one.kernel for one in layout.undeclared_workspace}
    assert kernels == {"aten.convolution.default", "aten.convolution_backward.default"}


def test_a_head_that_trains_on_quantised_layers():
    model = nn.Sequential(nn.Linear(256, 512, bias=False), nn.ReLU(), nn.Linear(512, 8))
    quantize_(model[:1].requires_grad_(False), Int8WeightOnlyConfig())
    arguments = (model, torch.optim.AdamW(model[2].parameters()), torch.ones(64, 256))
    layout = slotwise.size(slotwise.torch.trace(small_step, *arguments), align=16)
    assert layout.total.weight_bytes == model[0].weight.qdata.nbytes + model[0].weight.scale.nbytes
    small_step(*arguments)
    gradients = sum(one.nbytes for one in model[2].parameters())
    peak = measure(lambda: small_step(*arguments)).between_operators
    assert peak <= layout.heap_bytes <= peak + gradients


def test_names_kinds_and_modules():
    tensors = slotwise.torch.trace(small_step, *small()).plan().tensors
    assert {name: (tensors[name].kind, tensors[name].module) for name in tensors if "0.w" in name or "3.w" in name} == {
        "self.0.weight": ("weight", "0"),
        "self.3.weight": ("state", "3"),
        "self.3.weight.grad": ("temp", "3"),  # the last step's, until zero_grad
        "optimizer.3.weight.step": ("state", "3"),
        "optimizer.3.weight.exp_avg": ("state", "3"),
        "optimizer.3.weight.exp_avg_sq": ("state", "3"),
    }
    assert (tensors["x"].kind, tensors["self.1.running_mean"].kind) == ("input", "state")
    assert [one.module for name, one in tensors.items() if name.startswith("addmm")] == ["0", "3"]
    assert [one.bytes for one in tensors.values() if one.kind == "output"] == [4]


def test_the_total_is_the_same_before_training_during_it_and_on_meta():
    arguments = small()
    before = slotwise.size(slotwise.torch.trace(small_step, *arguments)).total
    assert before.weight_bytes == 4 * 33 * 64
    small_step(*arguments)
    assert slotwise.size(slotwise.torch.trace(small_step, *arguments)).total == before
    assert slotwise.size(slotwise.torch.trace(small_step, *small("meta"))).total == before


@pytest.mark.filterwarnings("error")
def test_nothing_real_changes():
    def function(model, optimizer, x, scheduler):
        small_step(model, optimizer, functional.dropout(x))
        scheduler.step()

    model, optimizer, x = small()
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    before, random_state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    slotwise.torch.trace(function, model, optimizer, x, scheduler)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert not optimizer.state and optimizer.param_groups[0]["lr"] == 1e-3 and scheduler.last_epoch == 0
    assert all(one.grad is None for one in model.parameters()) and torch.equal(torch.get_rng_state(), random_state)


def test_training_and_evaluation_share_the_model():
    model, optimizer, x = small()
    training = slotwise.torch.trace(small_step, model, optimizer, x)
    alone = slotwise.size(training).total
    with torch.no_grad():
        for other in (slotwise.torch.graph(torch.export.export(model.eval(), (x,))), slotwise.torch.trace(model, x)):
            both = slotwise.size(training, other).total
            assert (both.weight_bytes, both.state_bytes) == (alone.weight_bytes, alone.state_bytes)


def test_a_model_or_optimizer_that_is_no_argument_is_refused():
    model, optimizer, x = small()
    with pytest.raises(slotwise.InvalidInputError, match="a parameter that none of its arguments holds"):
        slotwise.torch.trace(lambda x: small_step(model, optimizer, x), x)
    with pytest.raises(slotwise.InvalidInputError, match="an optimizer that is none of its arguments"):
        slotwise.torch.trace(lambda model, x: small_step(model, optimizer, x), model, x)
    assert not optimizer.state and all(one.grad is None for one in model.parameters())
    small_step(model, optimizer, x)
    assert optimizer.state


def test_an_optimizer_with_attributes_of_its_own():
    class Lagging(torch.optim.SGD):
        def __init__(self, parameters):
            super().__init__(parameters)
            self.averages = [one.detach().clone() for one in self.param_groups[0]["params"]]

        @torch.no_grad()
        def step(self):
            super().step()
            torch._foreach_lerp_(self.averages, self.param_groups[0]["params"], 0.1)

    model = nn.Linear(32, 32, bias=False)
    assert slotwise.torch.trace(small_step, model, Lagging(model.parameters()), torch.ones(32)).state_bytes == 2 * 4096


def test_tensors_from_elsewhere():
    table, count = torch.ones(100), torch.zeros(10)

    def function(x):
        count.add_(1)
        return x * table[:2] + torch.tensor([1.0, 2.0])

    total = slotwise.size(slotwise.torch.trace(function, torch.ones(2))).total
    assert (total.weight_bytes, total.state_bytes, total.input_bytes, total.output_bytes) == (400, 40, 8, 8)
    assert not count.any()


def test_what_a_model_keeps_is_not_in_the_heap():
    class Average(nn.Module):
        mean = 0

        def forward(self, x):
            self.mean = 0.9 * self.mean + x

    total = slotwise.size(slotwise.torch.trace(Average(), torch.ones(100))).total
    assert (total.weight_bytes + total.state_bytes, total.output_bytes) == (400, 400)


def test_a_branch_on_data_is_refused_with_its_line():
    def function(x):
        return x.sin() if x.sum() > 0 else x

    with pytest.raises(
        slotwise.UnsupportedError, match=rf"training.py:{function.__code__.co_firstlineno + 1}: .*value"
    ):
        slotwise.torch.trace(function, torch.ones(4))
    assert slotwise.torch.trace(lambda x: x[x > 0], torch.ones(4)).output_bytes == 16


def test_a_task_waits_for_a_value_that_the_host_read():
    assert slotwise.torch.trace(lambda x: torch.ones(4) * x.sum().item(), torch.ones(4)).depth == 3
