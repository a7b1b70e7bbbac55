import pytest
import slotwise.torch
import torch
from torch.export import Dim

from tests.python.torch_programs import PAGE, checked, decomposed, export, forms, reloaded

pytestmark = pytest.mark.frameworks


@forms
@pytest.mark.parametrize(
    ("function", "heap"),
    [
        (lambda _, x: x.sin().view(4, 256).t()[3:].unsqueeze(0).expand(99, -1, -1).sum(), PAGE),
        (lambda _, x: x.sin().reshape(-1).sum(), PAGE),
        (lambda _, x: x.sin().t().reshape(-1).sum(), 2 * PAGE),
        (lambda _, x: x.sin().cos().exp().sum(), PAGE),
        (lambda _, x: x.sin().add_(1).relu_().sum(), PAGE),
        (lambda _, x: ((y := x.sin()) * y).sum(), PAGE),
        (lambda _, x: ((y := x.sin()) + y.t()).sum(), 2 * PAGE),
        (lambda _, x: torch.addmm(y := x.sin(), y, x).sum(), 2 * PAGE),
        (lambda _, x: x.sin().double().sum(), 3 * PAGE),
        (lambda _, x: (x.sin()[0] + x).sum(), 2 * PAGE),
        (lambda _, x: x.sort().values.sum(), 3 * PAGE),
        (lambda _, x: torch.mm(*x.sin().split(16)[:1], x), PAGE),
        (lambda _, x: x.sin()[32:].sum(), PAGE),
    ],
)
def test_storage_is_counted(form, function, heap):
    assert checked(form(export(function))).heap_bytes == heap


def test_a_returned_view_keeps_its_storage():
    plan = checked(export(lambda _, x: (x.sin()[0], x.t())))
    assert (plan.heap_bytes, plan.graph.input_bytes, plan.graph.output_bytes) == (0, PAGE, PAGE)


def test_views_of_other_bytes_do_not_wait():
    def halves(_, x):
        y = x.sin()
        y[:16].add_(1)
        y[16:].add_(2)
        return y.sum()

    assert checked(export(halves)).graph.depth == 3


@forms
def test_a_mutated_buffer_is_state(form):
    def step(module, x):
        module.cache[3] = x[0]
        return module.cache.sum()

    program = form(export(step))
    plan = checked(program)
    assert (plan.tensors["self.cache"].kind, plan.graph.state_bytes, plan.graph.weight_bytes) == ("state", PAGE, 0)
    assert plan.heap_bytes < PAGE
    assert not program.state_dict["cache"].any()


@forms
def test_state_that_is_read_crosswise_needs_a_temp(form):
    plan = checked(form(export(lambda module, x: module.cache.copy_(module.cache @ x).sum())))
    assert (plan.heap_bytes, plan.graph.state_bytes) == (PAGE, PAGE)


@forms
def test_a_mutated_input_is_state(form):
    assert checked(form(export(lambda _, x: x.mul_(2).sum()))).tensors["x"].kind == "state"


@pytest.mark.parametrize(("training", "state"), [(False, 0), (True, 2 * 32 * 4 + 8)])
@forms
def test_running_statistics(form, training, state):
    program = torch.export.export(torch.nn.BatchNorm1d(32).train(training), (torch.ones(4, 32),))
    assert checked(form(program)).graph.state_bytes == state


def test_tied_weights_count_once():
    model = torch.nn.Sequential(torch.nn.Linear(32, 32, bias=False), torch.nn.Linear(32, 32, bias=False))
    model[1].weight = model[0].weight
    assert checked(torch.export.export(model, (torch.ones(1, 32),))).graph.weight_bytes == PAGE


@pytest.mark.parametrize("form", [lambda program: program, decomposed])
def test_dynamic_dimensions(form):
    program = form(export(lambda _, x: x.sin().reshape(-1).sum(), {0: Dim("batch", min=2, max=64)}))
    for options in ({"dims": {"batch": 8}}, {"shapes": {"x": (8, 32)}}):
        plan = checked(program, **options)
        assert (plan.heap_bytes, plan.graph.dims) == (PAGE // 4, {"batch": 8})
    for options, words in [
        ({}, r'"batch" \(axis 0 of "x"\)'),
        ({"dims": {"batch": 65}}, '"batch" is 65.*from 2 to 64'),
        ({"dims": {"bach": 8}}, "there are: batch"),
        ({"shapes": {"x": (8, 31)}}, 'axis 1 of "x" is 32'),
        ({"shapes": {"x": (8,)}}, "2 dimensions"),
        ({"dims": {"batch": 4}, "shapes": {"x": (8, 32)}}, "cannot be 8"),
    ]:
        with pytest.raises(slotwise.InvalidInputError, match=words):
            slotwise.torch.graph(program, **options)


@pytest.mark.parametrize("dim", [Dim.DYNAMIC, Dim.AUTO, Dim("batch", min=2, max=64)])
@pytest.mark.parametrize("batch", [0, 1])
@forms
def test_lengths_of_zero_and_one_run_though_the_range_starts_at_two(form, dim, batch):
    program = form(torch.export.export(torch.nn.Linear(256, 8), (torch.ones(4, 256),), dynamic_shapes=({0: dim},)))
    eager = program.module()(torch.ones(batch, 256))
    assert checked(program, shapes={"input": (batch, 256)}).graph.output_bytes == eager.nbytes == batch * 32


def test_a_range_that_starts_higher_is_kept():
    program = export(lambda _, x: x.sin(), {0: Dim("batch", min=3)})
    assert checked(program, dims={"batch": 3}).graph.output_bytes == 3 * 32 * 4
    with pytest.raises(slotwise.InvalidInputError, match="from 3 up"):
        slotwise.torch.graph(program, dims={"batch": 1})


def test_a_derived_dimension():
    program = export(lambda _, x: x.sin().sum(), {0: 2 * Dim("half", max=64)})
    assert checked(program, dims={"half": 4}).heap_bytes == PAGE // 4
    assert checked(reloaded(program), shapes={"x": (8, 32)}).heap_bytes == PAGE // 4
    with pytest.raises(ValueError, match="cannot be 7"):
        slotwise.torch.graph(program, shapes={"x": (7, 32)})


def test_sizes_that_depend_on_data():
    found = checked(export(lambda _, x: x.nonzero().sum())).tensors["nonzero"]
    assert (found.bytes, found.shape, found.upper_bound) == (1024 * 2 * 8, (1024, 2), True)

    def zeros(x, most):
        length = x.sum().long().item()
        torch._check(length >= 0)
        if most:
            torch._check(length <= most)
        return torch.zeros(length)

    plan = checked(export(lambda _, x: zeros(x, 100)))
    assert (plan.graph.output_bytes, plan.graph.depth) == (400, 4)
    with pytest.raises(slotwise.InvalidInputError, match=r'"zeros".*torch\._check'):
        slotwise.torch.graph(export(lambda _, x: zeros(x, None)))


def test_control_flow():
    def branches(_, x):
        with torch.no_grad():
            y = x.sin()
        return torch.cond(x.sum() > 0, lambda a: a.repeat(4, 1).sum(), lambda a: a.repeat(9, 1).sum(), (y,))

    def loop(_, x):
        y = x.sin()
        return torch.while_loop(lambda a: a.sum() < 9, lambda a: ((a @ y) @ x,), (x,))

    def mixed(_, x):
        with torch.autocast("cpu"):
            return (x @ x).sum()

    assert 10 * PAGE <= checked(export(branches)).heap_bytes < 11 * PAGE
    assert checked(export(loop)).heap_bytes == 3 * PAGE
    assert checked(export(mixed)).heap_bytes == PAGE // 2
    with pytest.raises(slotwise.UnsupportedError, match="map_impl"):
        slotwise.torch.graph(export(lambda _, x: torch._higher_order_ops.map(torch.sin, x)))


@pytest.mark.parametrize(
    ("then", "otherwise"),
    [
        (lambda y: y[:4] * 2, lambda y: y * 3),
        (lambda y: y * 3, lambda y: y[:0] * 2),
        (lambda y: y.nonzero() * 2, lambda y: (y + 1).nonzero() * 3),
        (lambda y: y[y > 0], lambda y: y[0, :5] * 2),
        (lambda y: y.view(2, 512) * 2, lambda y: y.view(512, 2) * 3),
        (lambda y: torch.cond(y[0, 0] > 0, lambda z: z[:3] + 1, lambda z: z.repeat(2, 1), (y,)), lambda y: y[:7] + 1),
    ],
)
@forms
def test_branches_of_different_lengths(form, then, otherwise):
    program = form(export(lambda _, x: torch.cond(x.sum() > 0, then, otherwise, (x,)) + 1))
    ones = torch.ones(32, 32)
    largest = max(program.module()(x).nbytes for x in (ones, -2 * ones, ones - 2 * torch.eye(32)))
    plan = checked(program)
    assert plan.graph.output_bytes == largest
    assert [tensor.upper_bound for tensor in plan.tensors.values() if tensor.kind == "output"] == [True]


def test_a_tensor_written_out_in_a_branch_is_a_weight():
    def branches(_, x):
        return torch.cond(x.sum() > 0, lambda y: y * torch.tensor([2.0] * 32), lambda y: y + 1, (x,))

    assert checked(export(branches)).graph.weight_bytes == PAGE + 32 * 4


def test_a_cond_that_gives_a_length():
    def zeros(_, x):
        return x.new_zeros(torch.cond(x.sum() > 0, lambda y: (y + 1, 3), lambda y: (y - 1, 9), (x,))[1])

    graph = checked(export(zeros)).graph
    assert graph.output_bytes == 9 * 4
    assert "cond/join" in graph.to_dict()["tasks"][-1]["after"]


@pytest.mark.parametrize("form", [lambda program: program, decomposed])  # PyTorch cannot save it
def test_a_loop_that_counts_with_an_integer(form):
    def loop(_, x):
        count, y = torch.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * 2), (0, x))
        return y * count

    assert checked(form(export(loop))).graph.output_bytes == PAGE


def test_a_loops_count_is_not_its_first_value():
    def zeros(x, most):
        count, _ = torch.while_loop(lambda i, y: y.sum() < 9999, lambda i, y: (i + 1, y * 2), (0, x))
        torch._check(count >= 0)
        if most:
            torch._check(count <= most)
        return torch.zeros(count)

    assert checked(export(lambda _, x: zeros(x, 100))).graph.output_bytes == 400
    with pytest.raises(slotwise.InvalidInputError, match="no upper bound"):
        slotwise.torch.graph(export(lambda _, x: zeros(x, None)))


def test_a_tensor_waits_for_the_task_that_decides_its_length():
    assert checked(export(lambda _, x: torch.zeros(x.nonzero().shape[0]))).graph.depth == 2


@forms
def test_a_transformer(form):
    layer = torch.nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).eval()
    plan = checked(form(torch.export.export(layer, (torch.ones(2, 16, 32),))))
    assert plan.graph.weight_bytes == 4 * sum(weight.numel() for weight in layer.parameters())
    assert 0 < plan.heap_bytes < plan.heap_no_reuse / 2
