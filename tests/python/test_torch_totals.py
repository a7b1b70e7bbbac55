"""What a PyTorch graph brings to the total: shared weights, modules and undeclared workspace; and .pt2 files."""

import copy
import io
import tempfile
import zipfile

import pytest
import slotwise.torch
import torch
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.torch_memory import measure
from tests.python.torch_programs import PAGE, Function, decomposed, export, forms, reloaded

pytestmark = pytest.mark.frameworks


def linear(width=32, **options):
    return nn.Linear(width, width, bias=False, **options)


def exported(model, rows=1):
    return torch.export.export(model, (model.weight.new_ones(rows, model.in_features),))


def weights_of(*programs, **options):
    return slotwise.size([slotwise.torch.graph(one, **options) for one in programs]).total.weight_bytes


@forms
def test_weights_are_shared_by_content_and_not_by_name(form):
    model, other = linear(), linear()
    assert weights_of(form(exported(model, 8)), form(exported(model))) == PAGE
    assert weights_of(form(exported(model)), form(exported(other))) == 2 * PAGE
    renamed = torch.export.export(nn.Sequential(copy.deepcopy(model)), (torch.ones(32),))
    assert weights_of(form(exported(model)), form(renamed)) == PAGE


def test_every_byte_of_a_weight_counts(monkeypatch):
    monkeypatch.setattr("slotwise._torch.identity.PIECE_BYTES", 1 << 16)
    model = linear(300, dtype=torch.bfloat16)
    for index in (1, 45001, -1):
        other = copy.deepcopy(model)
        other.weight.data.view(torch.uint8).view(-1)[index] ^= 1
        assert weights_of(exported(model), exported(other)) == 2 * model.weight.nbytes


def test_one_changed_number_makes_another_weight():
    model = linear(256)
    programs = [exported(model, rows) for rows in (1, 2)]
    before = [slotwise.torch.graph(program) for program in programs]
    model.weight.data[7, 7] += 1
    assert slotwise.size(before, slotwise.torch.graph(programs[0])).total.weight_bytes == 2 * model.weight.nbytes


def test_weights_made_in_inference_mode():
    with torch.inference_mode():
        model = linear(256)
        before = slotwise.torch.graph(program := exported(model))
        assert weights_of(program, program) == model.weight.nbytes
        model.weight[7, 7] += 1
        assert slotwise.size(before, slotwise.torch.graph(program)).total.weight_bytes == 2 * model.weight.nbytes


@pytest.mark.parametrize("blank", [lambda: torch.device("meta"), FakeTensorMode])
def test_weights_without_content_are_the_same_if_their_storage_or_their_owner_is(blank):
    with blank():
        model, other = linear(), linear()
        prefill, decode, draft = exported(model, 8), exported(model), exported(other)
    assert weights_of(prefill, decomposed(decode)) == PAGE
    assert weights_of(prefill, draft) == 2 * PAGE
    assert weights_of(prefill, draft, owner="llama") == PAGE
    files = [saved(prefill), saved(draft)]
    assert (weights_of(*files), weights_of(*files, owner="llama")) == (2 * PAGE, PAGE)


def test_state_is_shared_by_its_name():
    writer, reader = export(lambda m, x: m.cache.add_(x).sum()), export(lambda m, x: m.cache @ x)
    buffers = slotwise.torch.graph(writer).to_dict()["buffers"]
    assert [one for one in buffers if "identity" in one] == []
    total = slotwise.size(slotwise.torch.graph(reader), slotwise.torch.graph(writer)).total
    assert (total.weight_bytes, total.state_bytes) == (0, PAGE)
    two = [slotwise.torch.graph(writer, owner=owner) for owner in ("draft", "target")]
    assert slotwise.size(two).total.state_bytes == 2 * PAGE


@forms
def test_a_weight_counts_only_if_it_is_read(form):
    assert weights_of(form(export(lambda _, x: x.sin()))) == 0
    assert weights_of(form(export(lambda m, x: x + m.cache.shape[0]))) == 0
    assert weights_of(form(export(lambda m, x: x + m.cache[0]))) == PAGE
    assert weights_of(form(export(lambda m, x: (x.sin(), m.cache.t())))) == PAGE


@forms
def test_buffers_name_their_module(form):
    branching = Function(lambda _, x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)))
    model = Function(lambda m, x: m.blocks(x).exp())
    model.blocks = nn.Sequential(nn.Sequential(linear(), nn.Tanh()), branching)
    tensors = slotwise.torch.graph(form(torch.export.export(model, (torch.ones(4, 32),)))).plan().tensors
    modules = {name.rpartition("/")[2]: tensor.module for name, tensor in tensors.items()}
    wanted = {"self.blocks.0.0.weight": "blocks.0.0", "tanh": "blocks.0.1", "sin": "blocks.1", "exp": None, "x": None}
    assert {name: modules[name] for name in wanted} == wanted


def workspace_and_use(function, *tensors):
    """What is stated, and what the kernel takes beyond its result."""

    class Call(nn.Module):
        def forward(self, *tensors):
            return function(*tensors)

    (stated,) = slotwise.size(slotwise.torch.graph(torch.export.export(Call(), tensors))).undeclared_workspace
    allocated = measure(lambda: function(*tensors))
    return stated.bytes, allocated.peak - allocated.between_operators


@pytest.mark.parametrize(
    ("dtype", "key_heads", "options"),
    [
        (torch.float32, 8, {}),
        (torch.float32, 2, {"is_causal": True, "enable_gqa": True}),
        (torch.float32, 8, {"dropout_p": 0.1}),
        (torch.bfloat16, 8, {}),
    ],
)
def test_attentions_workspace_is_the_math_kernels(dtype, key_heads, options):
    query, key = torch.ones(2, 8, 200, 16, dtype=dtype), torch.ones(2, key_heads, 300, 16, dtype=dtype)
    with sdpa_kernel(SDPBackend.MATH):
        stated, used = workspace_and_use(
            lambda *qkv: functional.scaled_dot_product_attention(*qkv, **options), query, key, key.clone()
        )
    assert used <= stated <= 1.3 * used


@pytest.mark.parametrize(
    ("function", "x", "weight"),
    [
        (functional.conv1d, (2, 64, 3000), (32, 64, 3)),
        (lambda x, w: functional.conv2d(x, w, padding="same"), (2, 32, 56, 56), (64, 32, 3, 3)),
        (lambda x, w: functional.conv2d(x, w, stride=2), (2, 3, 224, 224), (16, 3, 7, 7)),
        (functional.conv2d, (16, 64, 28, 28), (256, 64, 1, 1)),
        (functional.conv3d, (2, 16, 16, 16, 16), (16, 16, 3, 3, 3)),
        (lambda x, w: functional.conv_transpose2d(x, w, stride=2), (1, 64, 56, 56), (64, 32, 4, 4)),
    ],
)
def test_a_convolutions_workspace_covers_both_cpu_kernels(function, x, weight, monkeypatch):
    uses = []
    for is_enabled in (True, False):
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", is_enabled)
        stated, used = workspace_and_use(function, torch.ones(x), torch.ones(weight))
        uses.append(used)
    assert max(uses) <= 1.02 * stated <= 1.6 * max(uses)


def test_workspace_follows_the_binding_and_is_not_counted():
    def attend(_, x):
        return functional.scaled_dot_product_attention(x, x, x)

    program = export(attend, {0: torch.export.Dim("tokens")})
    short, long = (slotwise.size(slotwise.torch.graph(program, dims={"tokens": n})) for n in (32, 4096))
    assert not short.undeclared_workspace
    assert long.undeclared_workspace[0].bytes > 2 * 4 * 4096**2 > 20 * long.total.bytes
    bounded = slotwise.torch.graph(export(lambda _, x: attend(_, x.nonzero().float())))
    assert slotwise.size(bounded).undeclared_workspace[0].bytes > 2 * 4 * 1024**2


def saved(value, save=torch.export.save):
    stream = io.BytesIO()
    save(value, stream)
    return stream.getvalue()


def test_a_pt2_as_a_path_a_file_or_bytes(write, cli):
    program = exported(linear())
    expected = slotwise.torch.graph(reloaded(program)).to_dict()
    path = write(saved(program), "model.pt2")
    with path.open("rb") as stream, tempfile.NamedTemporaryFile() as just_written:
        just_written.write(saved(program))
        for given in (path, str(path), write(saved(program), "no suffix"), saved(program), stream, just_written):
            assert slotwise.torch.graph(given).to_dict() == expected
        assert not stream.closed
    assert "slotwise.torch" in cli.refusal("size", path)
    with pytest.raises(slotwise.InvalidInputError, match=r"slotwise\.torch"):
        slotwise.size(path)


def rezipped(content, change):
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return stream.getvalue()


def test_a_file_that_is_no_pt2_is_named(write, root, tmp_path):
    good = saved(exported(linear()))
    assert weights_of(write(rezipped(good, lambda *entry: entry))) == PAGE
    for content, words in [
        (b"", "empty"),
        ((root / "examples/model.onnx").read_bytes(), r"not a \.pt2.*slotwise\.load"),
        (good[: len(good) // 2], "damaged or cut short"),
        (saved(linear().state_dict(), torch.save), "checkpoint from torch.save"),
        (
            rezipped(good, lambda name, data: (name.replace("models/", "sheets/"), data)),
            r"zip archive, but not a \.pt2",
        ),
        (rezipped(good, lambda name, data: (name.replace("s/model.json", "s/encoder.json"), data)), "programs encoder"),
        (rezipped(good, lambda name, data: (name, data[:9] if "models/" in name else data)), "cannot load it: JSON"),
    ]:
        with pytest.raises(slotwise.InvalidInputError, match=rf"bad\.pt2: .*{words}"):
            slotwise.torch.graph(write(content, "bad.pt2"))
    for path, words in [(tmp_path / "absent.pt2", r"absent\.pt2: No such file"), (tmp_path, "Is a directory")]:
        with pytest.raises(slotwise.FileError, match=words):
            slotwise.torch.graph(path)
    for wrong, words in [(linear(), "not Linear"), (io.StringIO("PK"), "binary mode")]:
        with pytest.raises(TypeError, match=words):
            slotwise.torch.graph(wrong)
