"""Each ordinary call is run by the executor that is meant for it. No value would show that."""

import os
import subprocess
import sys
from collections import deque
from importlib import import_module

import numpy as np
import pytest

import anypad
from anypad._engine import choice, shortcuts
from anypad._engine.executors import blocks, compiled, cuda, native, portable, sharded
from anypad._engine.executors import host as on_host
from anypad._filters import shifted
from anypad._filters.convolving import Convolving
from anypad._kernels import host

from ..caches import plan_count
from ..matrix import sample

X, WIDTHS = sample((2, 3, 8, 9)), {2: (1, 2), 3: 2}
CALLS = {
    "default": lambda b, x: anypad.pad(x, 1),
    "rows": lambda b, x: anypad.pad(x, [(0, 0), (0, 0), (1, 2), (9, 0)], "reflect"),
    "axis": lambda b, x: anypad.pad(x, np.int64(2), "wrap", axis=(2, 3)),
    "sides": lambda b, x: anypad.pad(x, WIDTHS, {2: "edge", 3: ("wrap", anypad.Constant(7))}),
    "fills": lambda b, x: anypad.pad(x, WIDTHS, constant_values=(np.float32(1.5), -np.inf)),
    "view": lambda b, x: anypad.pad(x[:, :, ::2, 1:], WIDTHS, "symmetric"),
    "compat": lambda b, x: anypad.compat.torch_pad(x, (1, 1, 2, 2), "replicate"),
    "window": lambda b, x: anypad.window(x, {2: (-2, 3), 3: (5, 9)}, "wrap"),
    "array of widths": lambda b, x: anypad.pad(x, np.array([1, 2]), "edge"),
    "other widths": lambda b, x: anypad.pad(x, deque([1, 2]), "edge"),
    "out": lambda b, x: anypad.pad(x, WIDTHS, "edge", out=b.array(sample((2, 3, 11, 13)))),
    "adjoint": lambda b, x: anypad.pad_adjoint(x, WIDTHS, "reflect"),
    "conv": lambda b, x: anypad.conv(x, sample((2, 3, 3, 3)), mode="wrap"),
    "stencil": lambda b, x: anypad.stencil(lambda p: p[..., 2:], x, {3: 1}, "wrap"),
    "computed": lambda b, x: anypad.pad(x, WIDTHS, "mean"),
    "colour": lambda b, x: anypad.pad(x, WIDTHS, anypad.Constant([[[1]], [[2]], [[3]]])),
    "halo": lambda b, x: anypad.fill_halo(x, WIDTHS, "wrap"),
    "line": lambda b, x: anypad.pad(x, WIDTHS, "linear_ramp", end_values=(1, 2.5)),
    "profile": lambda b, x: anypad.pad(x, {2: 1}, anypad.Dirichlet(b.array(sample(9)))),
    "tuple": lambda b, x: anypad.pad(x, {2: 1}, anypad.Constant(tuple(range(9)))),
}
NOT_ONE_PASS = ("computed", "colour", "line", "profile", "tuple")


def is_strided(backend):
    return backend.name in ("numpy", "torch", "cupy")


def kernel_of(backend):
    if not is_strided(backend) or backend.variant.endswith("pure"):
        return None
    return "cuda" if backend.name == "cupy" or backend.variant.startswith("cuda") else "host"


def has_every_kernel(backend):
    """On a GPU, those of the adjoint and the filter are off unless the variant asks for them."""
    return kernel_of(backend) == "host" or backend.variant.endswith("unproven")


def meant_for(backend, name):
    if backend.name == "jax":
        return "compiled"
    if backend.name == "tensorflow" and name in ("default", "view"):
        return "native"
    kernel = kernel_of(backend)
    if kernel == "host":
        planned_in_python = name in ("other widths", "colour")  # Nested lists are checked there.
        return "host" if planned_in_python else "shortcut"
    if name == "halo" or not is_strided(backend):
        return "blocks" if name == "halo" and backend.mutable else "portable"
    if kernel is None or name in NOT_ONE_PASS:
        return "portable" if name in ("window", "adjoint") else "blocks"
    if name == "adjoint":
        return "cuda" if has_every_kernel(backend) else "portable"
    return "cuda" if name == "other widths" else "shortcut"


@pytest.fixture
def ran(monkeypatch):
    """The names of the executors that have given a result, in order."""
    names = []

    def watched(program, name):
        def run(*arguments):
            result = program(*arguments)
            names.extend([] if result is None else [name])
            return result

        return program and run

    for module in (sharded, on_host, cuda, blocks, native, compiled, portable):
        name, own = module.__name__.rpartition(".")[2], module.prepare
        monkeypatch.setattr(module, "prepare", lambda job, n=name, f=own: watched(f(job), n))

    def offers(*arguments, own=choice.shortcuts_for):
        watching = [tuple(watched(one, "shortcut") for one in some) for some in own(*arguments)]
        return shortcuts.Shortcuts(*watching)

    monkeypatch.setattr(choice, "shortcuts_for", offers)
    return names


@pytest.mark.own_size
@pytest.mark.parametrize("name", CALLS)
def test_an_ordinary_call(backend, ran, name):
    if name == "out" and not backend.mutable:
        pytest.skip("arrays are immutable")
    for _ in range(2):
        CALLS[name](backend, backend.array(X))
    assert ran == [meant_for(backend, name)] * 2


@pytest.mark.own_size
def test_a_colour_beside_a_crop_is_not_planned_in_python(backend):
    if kernel_of(backend) != "host":
        pytest.skip("it has no C kernel")
    x = backend.array(X)
    colour = anypad.Constant(backend.array(sample((3, 1, 1))))
    anypad.window(x, {2: (-2, 3), 3: (5, 12)}, colour)
    anypad.pad_to(x, (4, 12), colour, side="both", larger="crop")
    assert not plan_count()


@pytest.mark.own_size
def test_autograd_uses_the_kernel_both_ways(backend, ran):
    if backend.name != "torch":
        pytest.skip("only PyTorch has both kernels and autograd")
    grad = backend.array(sample((2, 3, 11, 13)))
    backend.vjp(lambda x: anypad.pad(x, WIDTHS, "reflect"), [backend.array(X)], grad)
    # A shortcut brings its own adjoint, and asks no executor for one.
    meant = {"host": ["shortcut"], "cuda": ["shortcut"], None: ["blocks", "portable"]}
    assert ran == meant[kernel_of(backend)]


FILTERS = {
    "dense": lambda x: anypad.correlate(x, sample((3, 3)), "wrap"),
    "separable": lambda x: anypad.correlate(x, {2: [1, 2], 3: [1, 2, 1]}, constant_values=2),
    "computed": lambda x: anypad.correlate(x, [1, 2, 1], anypad.Dirichlet(1)),
    "depthwise": lambda x: anypad.conv(x, sample((3, 1, 3, 3)), [1, 2, 3], mode="edge", groups=3),
    "one channel": lambda x: anypad.conv(x[:, :1, ...], sample((1, 1, 3, 3)), mode="reflect"),
}


@pytest.fixture
def operators(monkeypatch):
    """A list that grows whenever ordinary operators filter an array."""
    used = []
    ways = [(shifted, "filtered"), (shifted, "tap_sums")]
    ways += [(Convolving, "on_whole"), (Convolving, "_on_padded")]
    for owner, name in ways:
        own = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, own=own: used.append(own) or own(*a))
    return used


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_takes_the_kernel(backend, operators, name):
    if not is_strided(backend):
        pytest.skip("it has no kernel")
    FILTERS[name](backend.array(X))
    own_conv = backend.variant.startswith("cuda") and name in ("depthwise", "one channel")
    assert bool(operators) == (not has_every_kernel(backend) or own_conv)


@pytest.mark.parametrize("mode", ["zeros", "circular"])
def test_a_depthwise_layer_takes_the_kernel_both_ways(backend, operators, monkeypatch, mode):
    if (backend.name, kernel_of(backend)) != ("torch", "host"):
        pytest.skip("only PyTorch has the C kernel and autograd")
    layer = import_module("anypad.nn").Conv2d(3, 3, 3, padding=1, groups=3, padding_mode=mode)
    monkeypatch.setattr(layer, "_convolution", operators.append)
    layer(backend.array(sample((2, 3, 5, 40))).requires_grad_()).sum().backward()
    assert not operators and layer.weight.grad.all()


@pytest.mark.parametrize(
    ("switch", "is_on"), [(None, False), ("", False), ("0", False), ("1", True)]
)
def test_a_kernel_that_no_gpu_has_run_is_off_by_default(switch, is_on):
    """The tests above show that this setting alone decides whether those kernels run."""
    env = {name: text for name, text in os.environ.items() if not name.startswith("ANYPAD_")}
    if switch is not None:
        env["ANYPAD_UNPROVEN_KERNELS"] = switch
    code = "from anypad._core import settings; print(settings.UNPROVEN)"
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == f"{is_on}\n"


def test_large_variants_do_take_the_paths_of_large_arrays(backend, ran):
    if not backend.variant.startswith("large"):
        pytest.skip("the thresholds are as users have them")
    if backend.name == "jax":
        pytest.skip("it makes no strips; tests/libraries/test_jax.py checks its own threshold")
    anypad.stencil(lambda p: p[..., 2:], backend.array(X), {3: 1}, "wrap")
    assert len(ran) == 2, "only the first and the last strip need a border"
    if kernel_of(backend):
        memory = anypad._adapters.adapter_for(backend.array(X))[0].memory
        assert host._threads_for(memory, X.nbytes, X.nbytes)[::2] == (3, True)
