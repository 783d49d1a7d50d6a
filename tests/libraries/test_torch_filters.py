"""`correlate` and depthwise layers, whose kernels give autograd their own gradients."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import anypad
import anypad.nn

from ..matrix import sample
from .test_torch import close

LIBRARY = "torch"
pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")


def tracked(backend, *shapes, dtype="float64"):
    return [backend.array(sample(s, dtype, i)).requires_grad_() for i, s in enumerate(shapes)]


@pytest.mark.parametrize("mode", ["zeros", "reflect", "circular"])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(
    ("sizes", "arguments"),
    [
        ((9, 61), {"kernel_size": 3, "padding": 1}),
        ((7, 17), {"kernel_size": (4, 5), "padding": "same", "bias": False}),
        ((9, 19), {"kernel_size": 3, "padding": (5, 0), "dilation": 2}),
        ((20,), {"kernel_size": 3, "padding": "valid"}),
        ((4, 3, 16), {"kernel_size": 3, "padding": 1}),
    ],
    ids=str,
)
def test_a_depthwise_layer_trains_as_torchs_does(backend, mode, channels_last, sizes, arguments):
    (x,) = tracked(backend, (2, 3, *sizes), dtype="float32")
    given = x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x
    name, results = f"Conv{len(sizes)}d", []
    for module in (torch.nn, anypad.nn):
        torch.manual_seed(0)
        layer = getattr(module, name)(3, 3, **arguments, groups=3, padding_mode=mode).to(x.device)
        y = layer(given)
        grad = backend.array(sample(y.shape))
        results.append([y, *torch.autograd.grad(y, [x, *layer.parameters()], grad)])
        with torch.no_grad():
            results[-1] += [layer(given), layer(given[0])]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:Please use `torch.vmap`")  # in gradcheck, on PyTorch 2.5
@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_second_derivatives(backend, mode):
    for function, shapes in [
        (lambda x, k: anypad.correlate(x, k, mode, axis=(1, 0)), [(4, 5), (3, 3)]),
        (lambda x, a, b: anypad.correlate(x, {0: a, 1: b}, mode), [(4, 5), 3, 2]),
        (lambda *a: anypad.conv(*a, mode=mode, groups=2), [(1, 2, 16), (2, 1, 3), 2]),
    ]:
        arguments = tracked(backend, *shapes)
        assert gradcheck(function, arguments, fast_mode=True, check_batched_grad=True)
        assert gradgradcheck(function, arguments, fast_mode=True)


def test_a_fill_gets_its_gradient_where_nothing_else_is_tracked(backend):
    x, (fill,) = backend.array(sample((1, 2, 4), "float64")), tracked(backend, ())
    anypad.correlate(x, [1, 2, 3], constant_values=fill).sum().backward()
    anypad.conv(x, [[[1, 2, 3]]] * 2, groups=2, mode=anypad.Constant(fill)).sum().backward()
    assert fill.grad == 16


def test_the_input_is_kept_for_backward_only_where_torch_keeps_it(backend):
    x, weight = tracked(backend, (1, 2, 16), (2, 1, 3))
    expected = torch.autograd.grad(anypad.conv(x, weight, mode="wrap", groups=2).sum(), weight)
    given = x.clone()
    wrapped, zeroed = [anypad.conv(given, weight, mode=m, groups=2) for m in ("wrap", "constant")]
    given.zero_()
    close(torch.autograd.grad(wrapped.sum(), weight), expected)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        zeroed.sum().backward()


@pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")  # PyTorch's forward mode uses it.
def test_transforms_and_autocast(backend):
    x, kernels = backend.array(sample((2, 4, 5))), backend.array(sample((2, 3, 3)))

    def filtered(x, kernel):
        return anypad.correlate(x, kernel, "reflect")

    expected = torch.stack([filtered(*pair) for pair in zip(x, kernels, strict=True)])
    close(torch.vmap(filtered)(x, kernels), expected)
    close(torch.vmap(filtered, (None, 0))(x[1], kernels)[1], expected[1])
    close(torch.func.jvp(lambda x: filtered(x, kernels[0]), (x[1],), (x[0],))[1], expected[0])
    with torch.autocast(x.device.type, torch.bfloat16):
        close(filtered(x[0], kernels[0]), expected[0])
        assert anypad.conv(x, [[[1, 2, 3]]] * 4, mode="wrap", groups=4).dtype == torch.bfloat16
    assert filtered(x.to("meta"), kernels[0]).shape == x.shape
