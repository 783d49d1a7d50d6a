"""The suites that need a GPU. Rows are as in pads.py, and the most telling come first."""

from functools import partial

import numpy as np

import anypad
from anypad._core import settings
from anypad._engine import running
from anypad._engine.cache import Cache

from . import calls, pads, timing
from .workloads import COPYING, LARGE, beyond_launch, keywords, on_gpu

DEVICE = "cuda"
NEW_SHAPES = "small, a new shape each call"
_FOLDED = [kind for kind in LARGE if kind.dtype != "uint8"][::2]
_FILTERED = [LARGE[-1], LARGE[2]]  # a plane, and a batch of small ones


def _new_shapes(rng, array, host, owns, wait):
    arrays = [array(x) for x in calls.small_arrays(rng)]
    for mode, own in owns.items():
        times = calls.in_turn(
            arrays,
            lambda x, mode=mode: anypad.pad(x, calls.PAIRS, mode),
            own,
            lambda a, b: np.testing.assert_array_equal(host(a), host(b)),
            wait,
        )
        yield NEW_SHAPES, "about 2x20x25 by 2", mode, times


def _with_and_without(function, equal):
    """A call as two contenders: with the unproven kernels, and with operators in their place."""

    def switched(unproven, requests):
        settings.UNPROVEN = unproven
        running.REQUESTS = requests  # A kept plan holds its executor.
        return function()

    ways = {"anypad": True, "operators": False}
    contenders = {name: partial(switched, on, Cache()) for name, on in ways.items()}
    equal(contenders["anypad"](), contenders["operators"]())
    return contenders


def _memcpy(x):
    """The device's own memcpy. CuPy's `copy` is a slower, elementwise kernel."""
    import cupy

    cupy.empty_like(x).data.copy_from_device_async(x.data, x.nbytes)


def _wait_for_cupy(_):
    import cupy

    cupy.cuda.Device().synchronize()


def _as_cupy(host, workload):
    import cupy

    order = workload.order or tuple(range(host.ndim))
    return cupy.asarray(host.transpose(order)).transpose(np.argsort(order).tolist())


def cupy_suite(rng):
    import cupy

    owns = {mode: lambda x, mode=mode: cupy.pad(x, calls.PAIRS, mode) for mode in COPYING}
    yield from _new_shapes(rng, cupy.asarray, cupy.ndarray.get, owns, _wait_for_cupy)
    for workload, mode, host, expected in pads.cases(on_gpu(rng)):
        x = _as_cupy(host, workload)
        pad = partial(pads.ours(workload, mode), x)
        result = pad()
        pads.check(result.get(), expected, workload)
        contenders = {"anypad": pad, "copy": partial(_memcpy, result)}
        if mode in pads.IN_NUMPY and mode != "median":
            contenders["own"] = partial(cupy.pad, x, workload.pairs, **keywords(mode))
        yield workload.group, workload.name, mode, timing.compare(contenders, _wait_for_cupy)


def cupy_kernels_suite(rng):
    """The cells and the taps are small integers, so every sum is exact."""
    import cupy
    from cupyx.scipy.ndimage import correlate

    def equal(a, b):
        assert a.shape == b.shape and bool((a == b).all())

    for workload in beyond_launch(rng, _FILTERED):
        x = _as_cupy(workload.data(), workload)
        taps = cupy.asarray(rng.integers(1, 9, (3, 3)).astype(x.dtype))
        contenders = _with_and_without(partial(anypad.correlate, x, taps, "wrap"), equal)
        own = partial(correlate, x, taps.reshape(*[1] * (x.ndim - 2), 3, 3), mode="wrap")
        equal(contenders["anypad"](), own())
        times = timing.compare(
            {**contenders, "copy": partial(_memcpy, x), "own": own}, _wait_for_cupy
        )
        yield "CuPy, `correlate` 3x3", workload.name, "wrap", times
    for workload in beyond_launch(rng, _FOLDED):
        x = _as_cupy(workload.data(), workload)
        grad = anypad.pad(x, workload.pairs, "wrap")
        for mode in ("reflect", "edge"):
            adjoint = partial(anypad.pad_adjoint, grad, workload.pairs, mode)
            padded = anypad.pad(x, workload.pairs, mode)
            assert (adjoint() * x).sum(dtype="f8") == (grad * padded).sum(dtype="f8")
            contenders = {**_with_and_without(adjoint, equal), "copy": partial(_memcpy, grad)}
            times = timing.compare(contenders, _wait_for_cupy)
            yield "CuPy, `pad_adjoint`", workload.name, mode, times


def _wait_for_torch(_):
    import torch

    torch.cuda.synchronize()


def torch_suite(rng):
    import torch
    import torch.nn.functional as F

    names = pads.TORCH_MODES.items()
    owns = {mode: lambda x, name=name: F.pad(x, calls.FLAT, name) for mode, name in names}
    yield from _new_shapes(
        rng, lambda x: torch.from_numpy(x).to(DEVICE), torch.Tensor.cpu, owns, _wait_for_torch
    )
    yield from pads.torch_rows(on_gpu(rng), DEVICE, _wait_for_torch)


def torch_kernels_suite(rng):
    import torch

    for workload in beyond_launch(rng, _FILTERED):
        x = torch.from_numpy(workload.data()).to(DEVICE)
        taps = torch.from_numpy(rng.integers(1, 9, (3, 3))).to(x)
        filtered = partial(anypad.correlate, x, taps, "wrap")
        close = partial(torch.testing.assert_close, rtol=1e-2, atol=1)  # cuDNN may use TF32.
        contenders = {**_with_and_without(filtered, close), "copy": x.clone}
        times = timing.compare(contenders, _wait_for_torch)
        yield "PyTorch, `correlate` 3x3", workload.name, "wrap", times
    for workload in [*beyond_launch(rng, _FOLDED), *[kind.drawn(rng) for kind in _FOLDED]]:
        leaf = torch.from_numpy(workload.data()).to(DEVICE).requires_grad_()
        grad = anypad.pad(leaf.detach(), workload.pairs, "wrap")
        for mode in ("reflect", "edge"):
            ours, own = [
                partial(pads.with_backward, make(workload, mode), leaf, grad)
                for make in (pads.ours, pads.torch_own)
            ]
            contenders = _with_and_without(ours, torch.testing.assert_close)
            times = timing.compare({**contenders, "own": own}, _wait_for_torch)
            yield f"PyTorch with backward, {workload.group}", workload.name, mode, times


def jax_suite(rng):
    yield from pads.jax_rows(on_gpu(rng), DEVICE)
