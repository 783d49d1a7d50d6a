"""Tensors on a GPU: PyTorch's own operators, uploads and converted models."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

import anypad
import anypad.nn
from anypad._adapters.torch import cuda_operators
from anypad._core import settings

from .. import oracle
from ..matrix import assert_same, sample

LIBRARY = "torch"
pytestmark = pytest.mark.gpu


@pytest.fixture
def operators(backend, monkeypatch):
    """The names of those of PyTorch's operators that have given a result, in order."""
    if backend.variant != "cuda":
        pytest.skip("the other variants do not differ in this")
    used = []

    def noting(name, own, *arguments):
        result = own(*arguments)
        used.extend([] if result is None else [name])
        return result

    for name in ("padded", "folded"):
        own = getattr(cuda_operators, name)
        monkeypatch.setattr(cuda_operators, name, partial(noting, name, own))
    return used


def check_both_ways(backend, host, widths, mode, arrange=lambda x: x):
    x = arrange(backend.array(host)).requires_grad_()
    result = anypad.pad(x, widths, mode)
    expected = oracle.pad(host, widths, mode)
    assert_same(backend.host(result.detach()), expected)
    grad = np.random.default_rng(0).integers(0, 4, expected.shape).astype(host.dtype)
    (gradient,) = torch.autograd.grad(result, x, arrange(backend.array(grad)))
    assert_same(backend.host(gradient), anypad.pad_adjoint(grad, widths, mode))


@pytest.mark.parametrize("mode", ["edge", "reflect"])
@pytest.mark.parametrize(
    ("shape", "widths"),
    [
        ((3, 5), {1: (1, 4)}),
        ((2, 3, 5), {2: (0, 2)}),
        ((2, 3, 5), {1: (2, 1), 2: (1, 4)}),
        ((2, 1, 4, 5), {2: (3, 0)}),
        ((2, 3, 4, 5), {1: (1, 2), 3: (2, 0)}),
        ((2, 3, 4, 1, 5), {2: (1, 2), 4: (2, 3)}),
    ],
    ids=str,
)
def test_pytorchs_operators_run_where_they_are_right(backend, operators, shape, widths, mode):
    check_both_ways(backend, sample(shape), widths, mode)
    assert operators == ["padded", "folded"]


@pytest.mark.parametrize(
    ("shape", "widths", "mode", "expected"),
    [
        ((3, 5), {0: (1, 1)}, "edge", []),
        ((2, 5), {1: (5, 0)}, "reflect", []),
        ((2, 5), {1: (1, 1)}, "symmetric", []),
        ((2, 2, 2, 2, 2, 2), {5: (1, 1)}, "edge", []),
        ((65536, 2), {1: (1, 1)}, "reflect", []),
        ((2, 3, 3), {1: (40, 0), 2: (40, 0)}, "edge", ["padded"]),  # The corner's sum is long.
    ],
    ids=str,
)
def test_they_do_not_run_elsewhere(backend, operators, shape, widths, mode, expected):
    check_both_ways(backend, sample(shape), widths, mode)
    assert operators == expected


def test_narrow_floats_are_not_summed_by_the_operator(backend, operators):
    check_both_ways(backend, sample((2, 5), "float16"), {1: (2, 1)}, "edge")
    assert operators == ["padded"]


def test_channels_last_is_kept(backend, operators):
    def arrange(x):
        return x.contiguous(memory_format=torch.channels_last)

    host = sample((2, 3, 4, 5))
    check_both_ways(backend, host, {3: (1, 1)}, "reflect", arrange)
    result = anypad.pad(arrange(backend.array(host)), {3: 1}, "reflect")
    assert result.is_contiguous(memory_format=torch.channels_last)
    assert operators == []


def test_a_large_tensor_takes_the_kernel(backend, operators, monkeypatch):
    monkeypatch.setattr(settings, "OWN_PAD_BYTES", 2 * 7 * 4)
    check_both_ways(backend, sample((2, 5)), {1: (1, 1)}, "edge")
    assert operators == []


@pytest.mark.parametrize("mode", ["edge", "reflect"])
def test_deterministic_algorithms_get_no_atomics(backend, operators, mode):
    torch.use_deterministic_algorithms(True)
    try:
        check_both_ways(backend, sample((2, 5)), {1: (1, 1)}, mode)
    finally:
        torch.use_deterministic_algorithms(False)
    assert operators == ["padded"] * (mode == "reflect")


def test_the_input_is_not_saved_for_the_backward_pass(backend, operators):
    leaf = backend.array(sample((2, 5))).requires_grad_()
    x = leaf * 1
    result = anypad.pad(x, {1: (1, 0)}, "edge")
    x.zero_()
    result.backward(torch.ones_like(result))
    assert leaf.grad[0].tolist() == [2, 1, 1, 1, 1]
    assert operators == ["padded", "folded"]


@pytest.mark.hardware  # F.pad has other strides on the CPU.
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("mode", ["constant", "replicate", "reflect", "circular"])
def test_torch_pad_has_the_values_and_strides_of_f_pad(backend, mode, layout):
    x = backend.array(sample((2, 3, 4, 5))).contiguous(memory_format=layout)
    expected = nn.functional.pad(x, (1, 2, 3, 0), mode)
    for _ in range(2):  # The second call is found in the index.
        result = anypad.compat.torch_pad(x, (1, 2, 3, 0), mode)
        torch.testing.assert_close(result, expected, rtol=0, atol=0, check_stride=True)


@pytest.mark.hardware
def test_a_host_value_may_change_as_soon_as_the_call_returns(backend):
    x, colour = backend.array(sample((1, 3))), np.float32([1, 2, 3])
    anypad.pad(x, {0: 1}, anypad.Constant(colour))
    torch.cuda._sleep(10**9)  # The upload is queued behind this.
    result = anypad.pad(x, {0: 1}, anypad.Constant(colour))
    colour[:] = 0
    assert result[0].tolist() == [1, 2, 3]


@pytest.mark.hardware
def test_out_on_another_device_is_refused(backend):
    x = backend.array(sample(3))
    anypad.pad(x, 1, out=x.new_empty(5))
    others = [
        "cpu",
        *[f"cuda:{i}" for i in range(torch.cuda.device_count()) if i != x.get_device()],
    ]
    for device in others:
        with pytest.raises((TypeError, ValueError), match="device"):
            anypad.pad(x, 1, out=torch.empty(5, device=device))


@pytest.mark.needs_torch("2.8")
@pytest.mark.parametrize("mode", ["wrap", "reflect"])
def test_a_converted_model_is_a_larger_images_middle(backend, mode):
    torch.manual_seed(0)
    x = backend.array(sample((2, 3, 6, 8), "float64")).requires_grad_()
    model = nn.Sequential(
        nn.Upsample(scale_factor=2, mode="bilinear") if mode == "wrap" else nn.Identity(),
        nn.Conv2d(3, 4, 3, padding=1),
        *[nn.MaxPool2d(3, 1, 1), nn.ConvTranspose2d(4, 2, 3, padding=1)] * (mode == "wrap"),
    ).to(x)
    scale = 2 if mode == "wrap" else 1
    expected = anypad.unpad(model(anypad.pad(x, {-1: 4}, mode)), {-1: 4 * scale})
    result = anypad.nn.convert(model, {-1: mode})(x)
    torch.testing.assert_close(result, expected)
    gradients = [torch.autograd.grad(y.square().sum(), x) for y in (result, expected)]
    torch.testing.assert_close(*gradients)
