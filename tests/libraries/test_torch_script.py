"""torch.jit.script and torch.fx."""

import copy
import io
import pickle
import random

import numpy as np
import pytest
import torch

import anypad
import anypad.nn
from anypad import Constant, Dirichlet, Neumann, Robin, compat, widths

from ..calls import Slotted, Weighted
from ..matrix import sample
from .test_torch import close

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*torch.jit.* deprecated",
    "ignore:Node _anypad_constant",  # An older fx remarks on any attribute that is no tensor.
)

FILL = torch.tensor([[[1.0]], [[2.0]], [[3.0]]])


def tensor(shape, dtype="float32"):
    return torch.from_numpy(sample(shape, dtype))


def stored(script):
    file = io.BytesIO()
    torch.jit.save(script, file)
    return torch.jit.load(io.BytesIO(file.getvalue()))


def outcome(function, *arguments):
    try:
        result = function(*arguments)
    except (ValueError, torch.jit.Error) as error:
        assert "ValueError" in repr(error) + str(error)
        return "refused"
    return result.dtype, result.shape, result.numpy().tobytes()


def test_a_scripted_torch_pad_equals_the_eager_one_at_any_rank_dtype_and_width():
    script, rng, refused = stored(torch.jit.script(compat.torch_pad)), random.Random(0), 0
    rare = "uint16" if torch.__version__ >= "2.13" else "int64"
    for _ in range(1500):
        shape = [rng.choice([0, 1, 2, 3, 3, 4, 4, 4]) for _ in range(rng.randint(0, 6))]
        x = tensor(shape, rng.choice(["float32", "float32", "float16", "bool", "int8", rare]))
        choices = rng.choice([[0, 1], [0, 1, 2], [-3, -1, 0, 1, 2, 5]])
        flat = rng.choices(choices, k=2 * rng.randint(0, min(len(shape) + 1, 4)))
        mode = rng.choice(["constant", "zeros", "replicate", "reflect", "circular", "circular"])
        value = rng.choice([None, 2.0, -0.0] if mode == "constant" else [None] * 20 + [0.0, 1.0])
        expected = outcome(compat.torch_pad, x, flat, mode, value)
        assert outcome(script, x, flat, mode, value) == expected, (x.shape, x.dtype, flat, mode)
        refused += expected == "refused"
    assert refused < 700
    assert outcome(script, torch.ones(2), [1, 1], "mirror", None) == "refused"
    assert outcome(script, torch.ones(2), [1], "constant", None) == "refused"


def test_a_script_may_call_torch_pad():
    def function(x: torch.Tensor, width: int) -> torch.Tensor:
        return anypad.compat.torch_pad(
            compat.torch_pad(x, [1, 0], value=2.0), (width, 1), "reflect"
        )

    x, script = tensor((2, 3, 4, 5)).requires_grad_(), torch.jit.script(function)
    for width in (0, 2, 9):
        close(script(x, width), function(x, width))
        close(*[torch.autograd.grad(f(x, width).square().sum(), x) for f in (script, function)])
        last = script(x.contiguous(memory_format=torch.channels_last), width)
        assert last.is_contiguous(memory_format=torch.channels_last)
    assert script(x, 0).data_ptr() != x.data_ptr()


MODES = [
    {"mode": "constant"},
    {"mode": "constant", "constant_values": (np.float32(0.5), -2)},
    {"mode": "replicate"},
    {"mode": "reflect"},
    {"mode": "symmetric"},
    {"mode": "wrap"},
    {"mode": {-2: (Constant(3), "wrap"), -1: ("symmetric", "edge")}},
]


@pytest.mark.parametrize("keywords", MODES, ids=str)
def test_a_scripted_pad_layer_takes_any_rank(keywords):
    model = torch.nn.Sequential(anypad.nn.Pad({-2: (1, 0), -1: (2, 4)}, **keywords))
    layer, script = model[0], stored(torch.jit.script(model))
    assert model[0] is layer
    for shape in [(1, 1), (3, 5), (2, 3, 2), (2, 3, 4, 6), (2, 1, 2, 1, 3, 7)]:
        assert outcome(script, tensor(shape)) == outcome(model, tensor(shape)) != "refused"
    assert outcome(script, tensor(3)) == "refused"


@pytest.mark.parametrize("keywords", MODES[:2] + MODES[3:], ids=str)
def test_a_scripted_convolution(keywords):
    options = {k: v for k, v in keywords.items() if k != "mode"}
    layers = [
        anypad.nn.Conv2d(2, 4, padding_mode=keywords["mode"], **options, **arguments)
        for arguments in [
            {"kernel_size": 3, "padding": 1},
            {"kernel_size": (2, 4), "padding": "same", "stride": (2, 3), "bias": False},
            {"kernel_size": 3, "padding": "causal", "dilation": 2, "groups": 2},
            {"kernel_size": 4, "padding": ("causal", "same"), "stride": 2},
            {"kernel_size": 1, "padding": {3: (0, 9)}},
        ]
    ]
    for layer in layers:
        script = stored(torch.jit.script(layer))
        assert list(script.state_dict()) == list(layer.state_dict())
        for shape in [(1, 2, 4, 5), (3, 2, 5, 6), (2, 3, 7)]:
            close(script(tensor(shape)), layer(tensor(shape)))


def test_a_script_keeps_complex_and_float16():
    layer = anypad.nn.Conv2d(2, 2, 3, padding=1, padding_mode="wrap", dtype=torch.complex64)
    x = tensor((1, 2, 4, 5), "complex64")
    close(torch.jit.script(layer)(x), layer(x))
    for mode in ("symmetric", "reflect", "constant"):
        layer, x = anypad.nn.Pad(2, mode, axis=-1), tensor((2, 5), "float16")
        with torch.autocast("cpu", torch.bfloat16):
            assert outcome(torch.jit.script(layer), x) == outcome(layer, x)


@pytest.mark.parametrize("count", [1, 3])
def test_a_scripted_convolution_trains_the_layers_own_weight(count):
    layer = getattr(anypad.nn, f"Conv{count}d")(2, 2, 3, padding=1, padding_mode="circular")
    x, script = tensor((1, 2, *[4] * count)), torch.jit.script(layer)
    close(*[torch.autograd.grad(f(x).square().sum(), layer.weight) for f in (script, layer)])
    layer.padding_mode = "edge"
    close(torch.jit.script(layer)(x), pickle.loads(pickle.dumps(layer))(x))


@pytest.mark.parametrize(
    "mode",
    ["mean", Dirichlet(), Weighted(2), Constant(FILL), Constant(2**53 + 1), Constant(1j), print],
    ids=["mean", "condition", "rule", "array", "large", "complex", "function"],
)
def test_a_layer_that_cannot_be_scripted_says_what_to_use(mode):
    for layer in (anypad.nn.Pad(1, mode), anypad.nn.Conv2d(3, 1, 3, padding=1, padding_mode=mode)):
        with pytest.raises(RuntimeError, match=r"copying modes.*use torch\.jit\.trace"):
            torch.jit.script(torch.nn.Sequential(layer))


def test_a_function_that_cannot_be_scripted_says_what_to_use():
    def function(x):
        return anypad.pad(x, 1)

    for one in (function, anypad.window, widths.same, compat.tf_pad):
        with pytest.raises(RuntimeError, match=r"use anypad\.compat\.torch_pad"):
            torch.jit.script(one)


def ones_inside(vector, pair, axis, keywords):
    vector[: pair[0]] = keywords["fill"]


CALLS = {
    "pad": lambda x: anypad.pad(x, {-1: (1, 9)}, "reflect", reflect_type="odd"),
    "pad, a function": lambda x: anypad.pad(x, 1, ones_inside, axis=-1, fill=3),
    "pad, out": lambda x: anypad.pad(x[..., 2:], 1, "wrap", axis=-1, out=torch.empty_like(x)),
    "pad, a constant": lambda x: anypad.pad(FILL, {0: (x.shape[-1], 0)}, "edge"),
    "pad, NumPy's": lambda x: anypad.pad(x, np.array([1, 2]), constant_values=np.float64(0.5)),
    "Constant": lambda x: anypad.pad(x, {np.int64(3): 1}, Constant(x.mean(3, keepdim=True))),
    "Dirichlet": lambda x: anypad.pad(x, 1, {2: Dirichlet(FILL), 3: "wrap"}, axis=(2, 3)),
    "Neumann": lambda x: anypad.pad(x, {3: 1}, Neumann(x.sum(), spacing=0.5, centering="node")),
    "Robin": lambda x: anypad.pad(x, {3: 1}, (Robin(2, 1j.imag, [[[5]]]), Weighted(2))),
    "Robin, traced": lambda x: anypad.pad(x, {3: 1}, Robin(x.max(), 1, 0, spacing=x.abs().sum())),
    "Pole": lambda x: anypad.pad(torch.cat([x, -x]), {2: 1}, anypad.Pole(0, sign=x.max() * 0 - 1)),
    "Fold": lambda x: anypad.pad(x, {3: 1}, anypad.Fold(2, shift=1, sign=[-1])),
    "Boundary": lambda x: anypad.pad(x, {3: 1}, (Weighted(x.mean()), Slotted(x.max()))),
    "window": lambda x: anypad.window(x, {2: range(-2, 3), 3: (1, x.shape[3] + 2)}, "wrap"),
    "fill_halo": lambda x: anypad.fill_halo(x + 1, 1, "edge", axis=-1),
    "pad_adjoint": lambda x: anypad.pad_adjoint(x, 1, "wrap", axis=-1),
    "unpad": lambda x: anypad.unpad(x, {-1: 1}),
    "pad_to": lambda x: anypad.pad_to(x, (x.shape[3], 4), "edge", larger="crop"),
    "pad_stack": lambda x: anypad.pad_stack([x, x[..., 2:]], "wrap", side="both"),
    "pad_stack, of rows": lambda x: anypad.pad_stack(x, multiple=(4, 4), return_mask=True)[1],
    "unpad_stack": lambda x: anypad.unpad_stack(x[0], [2, x.shape[3] - 1, 1], axis=-1)[1],
    "patches": lambda x: anypad.patches(x, [(-1, 2), (x.shape[2] - 1, 0)], (2, 3), "wrap"),
    "add_patches": lambda x: anypad.add_patches(x + 1, x[None], [[1, -1]]),
    "stitch": lambda x: anypad.stitch(x[0], [[0, 1], [2, 2], [-1, 0]], (6, 6), weight=x[0, 0] ** 2),
    "tile_starts": lambda x: anypad.patches(x, anypad.tile_starts(x.shape, (3, 3)), (3, 3)),
    "repad": lambda x: anypad.repad(x[0], [1, 4, 2], 1, "edge", axis=-1),
    "pad_packed": lambda x: anypad.pad_packed(x[0], [0, 2, 3], "edge", multiple=4),
    "pack": lambda x: anypad.pack(x[0], [1, 4, 2], side="before")[0],
    "padded_shape": lambda x: x.new_ones(anypad.padded_shape(x.shape, 1)),
    "index_map": lambda x: x[..., anypad.index_map(x.shape[-1], 2, "wrap", xp=torch)],
    "stencil": lambda x: anypad.stencil(lambda p: p[..., 2:] * x, x, {3: 1}, "wrap"),
    "conv": lambda x: anypad.conv(x, FILL[None], [1.0], mode="edge", stride=2),
    "correlate": lambda x: anypad.correlate(x, {2: FILL.flatten(), 3: x[0, 0, 0, :2]}, "wrap"),
    "to_size": lambda x: anypad.pad(x, widths.to_size(x.shape, (9, 9))),
    "to_multiple": lambda x: anypad.pad(x, widths.to_multiple(x.shape[2:], (4, 4)), "edge"),
    "same": lambda x: anypad.pad(x, widths.same(x.shape, (3, 3), stride=2)),
    "causal": lambda x: anypad.pad(x, widths.causal(x.shape[2])),
    "from_torch": lambda x: anypad.pad(x, widths.from_torch([1, x.size(2)])),
    "from_onnx": lambda x: anypad.pad(x, widths.from_onnx([1, x.size(2)], [3])),
    "from_edges": lambda x: anypad.pad(x, widths.from_edges(0, 1, 2, x.size(2))),
    "trailing": lambda x: anypad.pad(x, widths.trailing([(1, x.size(2))])),
    "leading": lambda x: anypad.pad(x, widths.leading([(1, x.size(2))])),
    "torch_pad": lambda x: compat.torch_pad(x, (-1, x.size(2)), "circular"),
    "onnx_pad": lambda x: compat.onnx_pad(x, [1, -1], 2.5, [3]),
    "tf_pad": lambda x: compat.tf_pad(x, [[0, 1]] * 4, "SYMMETRIC"),
    "copy_make_border": lambda x: compat.copy_make_border(x[0], 1, 0, 2, 0, 0, (1, 2)),
    "mode_from": lambda x: anypad.pad(x, 1, **compat.mode_from("pywt", "smooth")),
}


def test_every_public_name_is_among_the_traced_calls():
    names = {*anypad.__all__, *widths.__all__, *compat.__all__}
    assert set(CALLS) >= names - {"widths", "compat", "typing", "register"}


@pytest.mark.parametrize("name", CALLS)
def test_fx_follows_every_function(name):
    traced = torch.fx.symbolic_trace(CALLS[name])
    traced.graph.eliminate_dead_code()
    traced.recompile()
    copies = [] if name == "index_map" else [pickle.loads(pickle.dumps(traced))]  # It holds torch.
    for module in (traced, torch.fx.Interpreter(traced).run, *copies):
        for x in (tensor((2, 3, 4, 5)), tensor((1, 3, 7, 6))):
            close(module(x), CALLS[name](x))


def test_a_traced_stencil_checks_its_result_and_out():
    def stencil(x, out):
        return anypad.stencil(lambda p: p[2:], x, 1, out=out)

    x = torch.full((3,), 1.5)
    traced = torch.fx.symbolic_trace(stencil)
    out = torch.zeros(3)
    assert traced(x, out) is out
    assert out.tolist() == [1.5, 1.5, 0]
    with pytest.raises(TypeError, match="out has dtype"):
        traced(x, out.long())
    with pytest.raises(ValueError, match="out has shape"):
        traced(x, torch.zeros(2, 3))

    too_long = torch.fx.symbolic_trace(lambda x: anypad.stencil(lambda p: p[1:], x, 1))
    too_long.graph.eliminate_dead_code()
    too_long.recompile()
    with pytest.raises(AssertionError, match="fn must shrink"):
        too_long(x)
    for pairs in ({-1: 1}, [(0, 0), (1, 1)]):
        traced = torch.fx.symbolic_trace(lambda x: anypad.stencil(lambda p: p[:1, 2:], x, pairs))  # noqa: B023
        assert traced(torch.ones(3, 4)).shape == (1, 4)
        traced = torch.fx.symbolic_trace(lambda x: anypad.stencil(lambda p: p[:1, 1:], x, pairs))  # noqa: B023
        with pytest.raises(AssertionError, match="fn must shrink"):
            traced(torch.ones(3, 4))


def test_a_call_is_one_node_under_its_public_name():
    traced = torch.fx.symbolic_trace(lambda x: anypad.pad(x, 2, "wrap"))
    assert [node.target for node in traced.graph.nodes] == ["x", anypad.pad, "output"]
    assert b"anypad._" not in pickle.dumps(traced)


@pytest.mark.filterwarnings("ignore:The TorchScript type system")  # about GraphModule itself
def test_an_fx_graph_of_torch_pad_can_be_scripted():
    def function(x):
        return compat.torch_pad(x, [1, x.size(1)], "reflect")

    x = tensor((2, 3))
    close(torch.jit.script(torch.fx.symbolic_trace(function))(x), function(x))


def test_fx_follows_the_layers_and_their_parameters():
    fill = torch.nn.Parameter(torch.ones(3, 1, 1))
    model = torch.nn.Sequential(
        anypad.nn.Pad({-1: (1, 9)}, "circular"),
        anypad.nn.Pad({-2: 1}, (Constant(fill), Dirichlet(FILL))),
        anypad.nn.Conv2d(3, 3, 3, padding="same", padding_mode={2: "edge", 3: Weighted(fill)}),
        anypad.nn.Conv2d(3, 2, 3, stride=2, padding=1, bias=False),
    )
    traced = torch.fx.symbolic_trace(model)
    for x in (tensor((2, 3, 4, 5)), tensor((3, 6, 7))):
        close(traced(x), model(x))
        close(copy.deepcopy(traced).double()(x.double()).float(), model(x))
        close(*[torch.autograd.grad(f(x).sum(), fill) for f in (traced, model)])
    for layer in model:
        close(torch.fx.symbolic_trace(layer)(x), layer(x))


def test_a_negative_fill_does_not_wrap_around_in_a_script():
    layer = torch.jit.script(anypad.nn.Pad(1, constant_values=-1))
    with pytest.raises(torch.jit.Error, match="outside uint8's range"):
        layer(torch.ones(2, dtype=torch.uint8))
