"""A backward pass depends neither on what watches PyTorch, nor on the caller's arguments."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.overrides import BaseTorchFunctionMode
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import anypad
import anypad.nn
from anypad import Constant, Dirichlet, compat

from .. import oracle
from ..matrix import sample
from .test_torch import close

LIBRARY = "torch"
WATCHERS = {
    "nothing": nullcontext,
    "a dispatch mode": lambda: FlopCounterMode(display=False),
    "a function mode": BaseTorchFunctionMode,
    "forward mode": forward_ad.dual_level,
}


def depthwise(x, taps, **keywords):
    return anypad.conv(x, taps.expand(2, 1, 3).contiguous(), groups=2, **keywords)


def noisy(p):
    return torch.dropout(p[..., 2:] - p[..., :-2], 0.5, True)


# Each takes an array of shape (1, 2, 32), and three taps.
CALLS = {
    **{mode: lambda x, k, m=mode: anypad.pad(x, {-1: 1}, m) for mode in oracle.MODES},
    "wide": lambda x, k: anypad.pad(x, {1: 5, 2: (0, 70)}, "reflect"),
    "every axis": lambda x, k: anypad.pad(x, 1, "edge").mul_(2),
    "a value": lambda x, k: anypad.pad(x, {-1: 1}, (Constant(k[0]), Dirichlet(k[1]))),
    "torch_pad": lambda x, k: compat.torch_pad(x, (2, -1), "reflect"),
    "window": lambda x, k: anypad.window(x, {2: (-3, 90)}, "wrap"),
    "adjoint": lambda x, k: anypad.pad_adjoint(x, {2: 2}, "reflect"),
    "halo": lambda x, k: anypad.fill_halo(x + 0, {2: 2}, "reflect"),
    "batch": lambda x, k: anypad.pad_stack([x[0], x[0, :, 9:]], "reflect"),
    "cropped batch": lambda x, k: anypad.pad_stack(x, "wrap", size=(9, 7), larger="crop"),
    "filter": lambda x, k: anypad.correlate(x, k, "reflect"),
    "fixed filter": lambda x, k: anypad.correlate(x, [1, 2, 4]),
    "even filter": lambda x, k: anypad.correlate(x, k[:2]),
    "separable": lambda x, k: anypad.correlate(x, {1: k, 2: [1, 2]}, "edge"),
    "half filter": lambda x, k: anypad.correlate(x.half(), k, "wrap").float(),
    "conv": lambda x, k: anypad.conv(x, k.expand(3, 2, 3), mode="reflect"),
    "depthwise": lambda x, k: depthwise(x, k, mode="reflect"),
    "zeros": depthwise,
    "given zeros": lambda x, k: depthwise(x, k, constant_values=0),
    "ones": lambda x, k: depthwise(x, k, constant_values=1),
    "wide zeros": lambda x, k: depthwise(x, k, padding=4),
    "uneven zeros": lambda x, k: depthwise(x, k, padding="causal"),
    "unbatched": lambda x, k: depthwise(x[0], k, mode="wrap", channel_axis=0),
    "layer": lambda x, k: anypad.nn.Conv1d(2, 2, 3, 1, 1, 1, 2, True, "reflect", x.device)(x),
    "stencil": lambda x, k: anypad.stencil(lambda p: p[..., 2:] * k[0], x.detach(), {2: 1}, "edge"),
    "noise": lambda x, k: k[0] * anypad.stencil(noisy, x.detach(), {2: 1}, "edge"),
}


def inputs_and_model(backend, name):
    """What follows the call saves a tensor with the shape of the call's input."""

    def model(x, taps):
        y = CALLS[name](x * 1, taps * 1)
        return (y[..., 2:] - y[..., :-2]).tanh()

    arrays = sample((1, 2, 32)), sample(3, seed=1)
    return [backend.array(host).requires_grad_() for host in arrays], model


def gradients(y, inputs):
    return torch.autograd.grad(y.sum(), inputs, materialize_grads=True)


@pytest.mark.parametrize("name", CALLS)
def test_either_run_of_a_checkpoint_may_be_watched(backend, name):
    inputs, model = inputs_and_model(backend, name)
    torch.manual_seed(0)
    expected = gradients(model(*inputs), inputs)
    for watcher in WATCHERS.values():
        for first, second in [(watcher, nullcontext), (nullcontext, watcher)]:
            torch.manual_seed(0)
            with first():
                y = checkpoint(model, *inputs, use_reentrant=False)
            with second():
                close(gradients(y, inputs), expected)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("name", ["reflect", "wide", "cropped batch", "filter", "depthwise"])
@pytest.mark.needs_torch("2.5")
def test_the_second_run_of_a_checkpoint_may_be_under_vmap(backend, name):
    inputs, model = inputs_and_model(backend, name)
    y = checkpoint(model, *inputs, use_reentrant=False)
    rows = torch.vmap(lambda grad: torch.autograd.grad(y, inputs[0], grad)[0])(y[None].detach())
    close(rows[0], torch.autograd.grad(model(*inputs), inputs[0], y.detach())[0])


def test_a_backward_pass_does_not_read_the_arguments_again(backend):
    x = backend.array(sample(3)).requires_grad_()
    for call, expected in [
        (
            lambda mode, size, axis, taps: anypad.pad_stack([x], mode, size=size, axis=axis),
            [1, 1, 3],
        ),
        (lambda mode, size, axis, taps: anypad.pad_to(x, size, mode, axis=axis), [1, 1, 3]),
        (lambda mode, size, axis, taps: anypad.correlate(x, taps, mode, axis=axis), [4, 7, 10]),
        (lambda mode, size, axis, taps: anypad.correlate(x, {0: taps}, axis=axis), [3, 7, 6]),
    ]:
        mode, size, axis, taps = {0: "edge"}, [5], [0], np.array([1, 2, 4], "float32")
        y = call(mode, size, axis, taps)
        mode[0], size[0], axis[0], taps[0] = "wrap", 4, 1, 9
        assert gradients(y, [x])[0].tolist() == expected


def test_a_stencil_on_strips_needs_no_hooks_outside_a_checkpoint():
    x = torch.ones(1000, 1000)
    with torch.autograd.graph.disable_saved_tensors_hooks("they are off"):
        assert anypad.stencil(lambda p: p[2:] + p[:-2], x, {0: 1}, "edge").eq(2).all()
