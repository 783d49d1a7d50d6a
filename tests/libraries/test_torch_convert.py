"""What `convert` means: the original's result in the middle of a larger input."""

import itertools
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import anypad
import anypad.nn
from anypad import Pole, compat
from anypad.nn import convert
from backends.torch import ONE_GRAPH

from ..matrix import briefly

LIBRARY = "torch"
needs_one_graph = pytest.mark.skipif(not ONE_GRAPH, reason="it needs PyTorch 2.8")
pytestmark = [needs_one_graph, pytest.mark.filterwarnings("ignore:Using padding='same' with even")]


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def noise(*shape):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(1))


def middle(model, x, mode, before, **options):
    """The original's result for an input that is larger by these widths, cut back to x's part.

    Each width is a whole number of the axis's size, and of the model's strides.
    """
    plain = model(x)
    larger = model(anypad.pad(x, before, mode, **options))
    for axis in before:
        start = (larger.shape[axis] - plain.shape[axis]) // 2
        larger = larger.narrow(axis, start, plain.shape[axis])
    return larger


def check(model, x, mode, widths=None, **options):
    """Compare values, and the gradients of the input and of the parameters."""
    model, x = model.double(), x.requires_grad_()
    axes = mode if isinstance(mode, dict) else range(2 - x.ndim, 0)
    expected = middle(model, x, mode, widths or {i: 2 * x.shape[i] for i in axes}, **options)
    result = convert(model, mode, **options)(x)
    torch.testing.assert_close(result, expected)
    assert result.is_contiguous()
    inputs, grad = [x, *model.parameters()], noise(*result.shape)
    torch.testing.assert_close(*[torch.autograd.grad(y, inputs, grad) for y in (result, expected)])


def layers(rank):
    def layer(name, *arguments, **keywords):
        return getattr(nn, f"{name}{rank}d")(*arguments, **keywords)

    def resize(**keywords):
        return Calling(partial(F.interpolate, **keywords))

    def of_anypad(**keywords):
        return getattr(anypad.nn, f"Conv{rank}d")(2, 2, 3, **keywords)

    linear = ["linear", "bilinear", "trilinear"][rank - 1]
    pool = getattr(F, f"avg_pool{rank}d")
    return {
        "conv": layer("Conv", 2, 3, 3, padding=1),
        "strided": layer("Conv", 2, 2, 5, stride=2, padding=(4, 3, 4)[:rank], dilation=2),
        "even same": layer("Conv", 2, 2, 4, padding="same", groups=2),
        "reflecting": layer("Conv", 2, 2, 3, padding=1, padding_mode="reflect"),
        "transposed": layer("ConvTranspose", 2, 3, 4, stride=2, padding=1),
        "output padding": layer("ConvTranspose", 2, 2, 3, stride=2, padding=1, output_padding=1),
        "uncropped": layer("ConvTranspose", 2, 2, 3, stride=3, dilation=2, groups=2),
        "max": layer("MaxPool", 3, stride=2, padding=1),
        "max ceiling": layer("MaxPool", 3, stride=2, ceil_mode=True),
        "average": layer("AvgPool", 3, stride=1, padding=1),
        "uncounted": layer("AvgPool", 3, stride=2, padding=1, count_include_pad=False),
        "average ceiling": Calling(lambda x: pool(x, 3, 2, 1, True, False)),
        "norm": layer("LPPool", 2, 3, stride=2, ceil_mode=True),
        "pad layer": layer("ReplicationPad", (1, 2) * rank),
        "F.pad": Calling(lambda x: F.pad(x, (3, -1) * rank)),
        "filling layer": layer("ConstantPad", (2, 1) * rank, 7),
        "nearest": resize(scale_factor=2),
        "linear": nn.Upsample(scale_factor=2, mode=linear),
        "by half": resize(scale_factor=1.5, mode=linear),
        "by thirds": resize(scale_factor=4 / 3, mode=linear),
        "recomputed": resize(scale_factor=2.5, mode=linear, recompute_scale_factor=True),
        "our zeros": of_anypad(padding=1),
        "our causal": of_anypad(padding="causal", padding_mode="edge", groups=2),
        "our pad": anypad.nn.Pad(((2, 1),), "symmetric", axis=tuple(range(-rank, 0))),
        "torch_pad": Calling(lambda x: compat.torch_pad(x, (1, 2) * rank, "reflect")),
    }


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("name", layers(1))
def test_a_wrapped_axis_is_the_middle_of_copies_and_the_others_are_unchanged(name, rank):
    for mode in [{-1: "wrap"}, {-rank: "wrap"}, "wrap"][: 1 if rank == 1 else 3]:
        check(layers(rank)[name], noise(1, 2, *[6] * rank), mode)


MODES = ["constant", "edge", "reflect", "antisymmetric", "extrapolate", "mean", anypad.Constant(2)]


@pytest.mark.parametrize("name", briefly(layers(2), ["strided", "transposed", "max", "by thirds"]))
def test_a_layer_sees_any_mode_beyond_its_input(name):
    for mode in MODES:
        check(layers(2)[name], noise(2, 2, 6, 12), {-1: mode})
    globe = {-2: Pole(along=-1, sign=-1), -1: "wrap"}
    check(layers(2)[name], noise(1, 2, 6, 12), globe, {-2: 6, -1: 12})
    check(layers(2)[name], noise(1, 2, 6, 6), "reflect", reflect_type="odd")


def test_a_network_on_a_globe_is_the_original_on_the_cover_of_the_sphere():
    """Over both poles, a sphere unrolls to a torus, on which a symmetric kernel sees no edge."""
    blur = torch.tensor([1.0, 2, 1]).double().outer(torch.tensor([1.0, 3, 2]).double())

    def network(x):
        x = F.max_pool2d(F.conv2d(x, blur[None, None], padding=1), 3, 1, 1)
        return F.interpolate(x, scale_factor=2, mode="bicubic")

    check(Calling(network), noise(1, 1, 6, 8), {-2: Pole(along=-1), -1: "wrap"}, {-2: 6, -1: 8})


RESIZINGS = list(itertools.product(["bilinear", "bicubic", "lanczos"], [False, True]))


@pytest.mark.parametrize(("mode", "antialias"), RESIZINGS)
def test_interpolation_to_any_size(mode, antialias):
    if mode == "lanczos" and not (antialias and "lanczos" in F.interpolate.__doc__):
        pytest.skip("PyTorch does not have it")
    for rows, columns, axes in [(14, 22, [-1]), (5, 4, [-2, -1]), (7, 30, [-2]), (21, 3, [-2, -1])]:
        x = noise(2, 2, 7, 11)

        def resize(x, rows=rows, columns=columns):
            size = x.shape[2] // 7 * rows, x.shape[3] // 11 * columns
            return F.interpolate(x, size, mode=mode, antialias=antialias)

        check(Calling(resize), x, dict.fromkeys(axes, "wrap"))
    halve = partial(F.interpolate, scale_factor=0.5, mode=mode, antialias=antialias)
    check(Calling(halve), noise(1, 2, 8, 12), "wrap")


@pytest.mark.parametrize("size", [(12, 14), (9, 23)])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16])
def test_interpolation_keeps_its_dtype_and_layout(size, dtype):
    """Plain interpolation repeats the edge."""
    x = (noise(2, 3, 6, 7).sigmoid() * 255).to(dtype, memory_format=torch.channels_last)
    model = nn.Upsample(size, mode="bilinear")
    expected, result = model(x), convert(model, "edge")(x)
    assert result.stride() == expected.stride()
    torch.testing.assert_close(result, expected, atol=1, rtol=0.01)


def test_a_cubic_resize_that_keeps_its_size_still_has_edges():
    resize, x = partial(F.interpolate, scale_factor=(1, 1.125), mode="bicubic"), noise(1, 2, 3, 4)
    expected = resize(anypad.pad(x, {-1: 8}, "wrap"))[..., 9:13]
    torch.testing.assert_close(convert(Calling(resize), {-1: "wrap"})(x), expected)


def test_pools_keep_their_shapes_and_windows():
    """A pool's own padding acts as minus infinity."""
    for size, taps, stride, padding, dilation in itertools.product(
        (5, 6, 7), (2, 3), (1, 2, 4), (0, 1), (1, 2)
    ):
        pool = nn.MaxPool2d(taps, stride, padding, dilation, ceil_mode=True)
        x = noise(2, size, size + 1)
        expected = pool(x)
        assert convert(pool, {-1: "constant"}, constant_values=-torch.inf)(x).equal(expected)


@pytest.mark.parametrize("mode", ["wrap", {-2: Pole(-1)}], ids=str)
def test_the_indices_of_maxima_are_those_of_the_input(mode):
    x, pool = noise(2, 3, 6, 8), nn.MaxPool2d(3, 2, 1, return_indices=True)
    maxima, indices = convert(pool, mode)(x)
    assert maxima.equal(convert(nn.MaxPool2d(3, 2, 1), mode)(x))
    assert x.flatten(2).gather(2, indices.flatten(2)).equal(maxima.flatten(2))
    with pytest.raises(ValueError, match="may be no cell of its input"):
        convert(pool, "constant")(x)


def test_unfold_and_keywords():
    x, weight = noise(1, 2, 4, 5), noise(3, 2, 3, 3)
    padded = anypad.pad(x, {2: 1, 3: 1}, {2: "constant", 3: "wrap"})
    assert convert(nn.Unfold(3, padding=1), {-1: "wrap"})(x).equal(F.unfold(padded, 3))
    by_name = Calling(lambda x: torch.conv2d(padding=[1], weight=weight, input=x))
    torch.testing.assert_close(convert(by_name, {"-1": "circular"})(x), F.conv2d(padded, weight))


def test_a_pad_of_the_channels_is_no_edge():
    x, shortcut = noise(1, 2, 4, 5), Calling(lambda x: F.pad(x, (0, 0, 0, 0, 1, 1)))
    expected = shortcut(x)
    assert convert(shortcut, "wrap")(x).equal(expected)


def test_an_image_needs_no_batch_axis():
    model = nn.Sequential(nn.ZeroPad2d(1), nn.Conv2d(2, 2, 5, padding=1, padding_mode="reflect"))
    x, model = noise(2, 4, 5), convert(model.double(), "wrap")
    torch.testing.assert_close(model(x), model(x[None])[0])


def test_a_function_as_the_mode():
    def sevens(vector, widths, axis, keywords):
        vector[: widths[0]] = vector[len(vector) - widths[1] :] = keywords["fill"]

    padded = convert(nn.ZeroPad1d((1, 2)), sevens, fill=7)(torch.ones(1, 1, 2))
    assert padded.tolist() == [[[7, 1, 1, 7, 7]]]
