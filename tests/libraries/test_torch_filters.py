"""`correlate` and depthwise layers, whose kernels give autograd their own gradients."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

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
        ((7, 33), {"kernel_size": (4, 5), "padding": "same", "bias": False}),
        ((9, 35), {"kernel_size": 3, "padding": (5, 0), "dilation": 2}),
        ((5, 7), {"kernel_size": 3, "padding": 1}),
        ((6, 7), {"kernel_size": 7, "padding": 3}),
        ((36,), {"kernel_size": 3, "padding": "valid"}),
        ((4, 3, 32), {"kernel_size": 3, "padding": 1}),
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


def depthwise_layers(**arguments):
    layers = [m.Conv2d(4, 4, 3, padding=1, groups=4, **arguments) for m in (torch.nn, anypad.nn)]
    layers[1].load_state_dict(layers[0].state_dict())
    return layers


@pytest.mark.parametrize("mode", ["zeros", "replicate"])
@pytest.mark.parametrize("of_weight", [torch.contiguous_format, torch.channels_last], ids=str)
def test_a_depthwise_layer_keeps_torchs_layout(mode, of_weight):
    layers = [layer.to(memory_format=of_weight) for layer in depthwise_layers(padding_mode=mode)]
    x = torch.rand(2, 8, 5, 36)
    last = x.contiguous(memory_format=torch.channels_last)
    for given in [x[:, :4], last[:, :4], *[last[:, ::2]] * (mode == "zeros")]:
        with torch.no_grad():
            torch.testing.assert_close(*[layer(given) for layer in layers], check_stride=True)


@pytest.mark.filterwarnings("ignore:.*torch.jit.* deprecated")
def test_a_depthwise_layer_takes_what_torchs_does():
    (theirs, ours), x = depthwise_layers(), torch.rand(2, 4, 5, 36)
    close(torch.jit.trace(ours, x[..., :33])(x), theirs(x))
    if torch.backends.mkldnn.is_available():
        with torch.no_grad():
            close(ours(x.to_mkldnn()).to_dense(), theirs(x))


@pytest.mark.parametrize("frozen", [False, True])
def test_a_checkpoint_may_run_again_under_a_dispatch_mode(frozen):
    x, gradients = torch.rand(2, 4, 5, 36, requires_grad=True), []
    for layer in depthwise_layers():
        y = checkpoint(layer.requires_grad_(not frozen), x, use_reentrant=False)
        with FlopCounterMode(display=False):
            y.sum().backward()
        gradients.append(x.grad)
        x.grad = None
    close(*gradients)


@pytest.mark.skipif(torch.__version__ < "2.8", reason="one graph needs PyTorch 2.8")
@pytest.mark.full
def test_a_list_of_symbolic_numbers_as_a_kernel():
    x, bell = torch.rand(5, 6), [0.25, 0.5, 0.25]

    def blurred(x):
        return anypad.correlate(x, {0: bell, 1: bell}, "wrap")

    compiled = torch.compile(blurred, fullgraph=True, dynamic=True, backend="eager")
    for bell[0] in (0.25, 2.0):
        close(compiled(x), blurred(x))


@pytest.mark.filterwarnings("ignore:.*(torch.jit.* deprecated|to a Python integer)")
def test_a_trace_fixes_the_size_of_the_kernel_alone():
    x, kernel = torch.rand(4, 9), torch.rand(3)
    traced = torch.jit.trace(lambda x, k: anypad.correlate(x, k, "edge"), (x[:2, :5], kernel + 1))
    close(traced(x, kernel), anypad.correlate(x, kernel, "edge"))
    with pytest.raises(RuntimeError, match="invalid for input of size 5"):
        traced(x, torch.rand(5))


def test_the_input_of_a_fixed_filter_may_be_updated_in_place():
    x = torch.ones(3, requires_grad=True)
    y = x.clone()
    y += anypad.correlate(y, [1, 2, 4])
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [4, 8, 7]


@pytest.mark.filterwarnings("ignore:Please use `torch.vmap`")  # in gradcheck, on PyTorch 2.5
@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_second_derivatives(backend, mode):
    for function, shapes in [
        (lambda x, k: anypad.correlate(x, k, mode, axis=(1, 0)), [(4, 5), (3, 3)]),
        (lambda x, a, b: anypad.correlate(x, {0: a, 1: b}, mode), [(4, 5), 3, 2]),
        (lambda *a: anypad.conv(*a, mode=mode, groups=2), [(1, 2, 32), (2, 1, 3), 2]),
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
    x, weight = tracked(backend, (1, 2, 32), (2, 1, 3))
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
