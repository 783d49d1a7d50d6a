"""`pad` on each library, beside a copy of the output and the pad that users have today.

A suite yields rows: a group, a workload, a mode, and the seconds of each contender.
"""

from functools import partial

import numpy as np

import anypad

from .timing import compare
from .workloads import COMPUTED, COPYING, SHARES, keywords, on_host

TORCH_MODES = {
    "constant": "constant",
    "edge": "replicate",
    "reflect": "reflect",
    "wrap": "circular",
}
IN_NUMPY = [*COPYING, *COMPUTED]
OPENCV_MODES = {"constant": 0, "edge": 1, "symmetric": 2, "wrap": 3, "reflect": 4}


def cases(workloads):
    for workload in workloads:
        host = workload.data()
        for mode in workload.modes:
            # The matrix holds anypad's own modes to their definitions.
            pad = np.pad if mode in IN_NUMPY else anypad.pad
            yield workload, mode, host, pad(host, workload.pairs, **keywords(mode))


def check(result, expected, workload):
    # NumPy's integer ramps err by up to one for each padded axis.
    slack = 0 if workload.modes[0] in COPYING else 2 if expected.dtype.kind == "u" else 0.01
    assert result.shape == expected.shape
    assert np.array_equal(result, expected) or np.abs(result - expected.astype("f")).max() <= slack


def ours(workload, mode):
    """Called as users call it: `partial` with keywords would add a dict to every call."""
    pairs, options = workload.pairs, keywords(mode)
    if len(options) > 1:
        return lambda x: anypad.pad(x, pairs, **options)
    mode = options["mode"]
    return lambda x: anypad.pad(x, pairs, mode)


def into_buffer(x, workload, mode, result, copy_to):
    """The pad and the copy, with no allocation: both write to memory that is used again."""
    pairs, options = workload.pairs, keywords(mode)
    out = anypad.pad(x, pairs, **options)
    return {
        "with out": lambda: anypad.pad(x, pairs, out=out, **options),
        "copy to out": partial(copy_to, out, result),
    }


def extra(x, workload, mode):
    """array-api-extra's pad, which has only the constant mode."""
    import array_api_extra

    return (
        {"extra": partial(array_api_extra.pad, x, list(workload.pairs))}
        if mode == "constant"
        else {}
    )


def numpy_suite(rng):
    import cv2

    for workload, mode, x, expected in cases(on_host(rng)):
        pad = partial(ours(workload, mode), x)
        result = pad()
        check(result, expected, workload)
        contenders = {
            "anypad": pad,
            "copy": partial(result.copy, "K"),
            **into_buffer(x, workload, mode, result, np.copyto),
            **extra(x, workload, mode),
        }
        if mode in IN_NUMPY:
            contenders["own"] = partial(np.pad, x, workload.pairs, **keywords(mode))
        image = x.ndim == 2 or (x.ndim == 3 and workload.axes == (0, 1))
        if image and mode in OPENCV_MODES and not workload.order:
            edges = (*workload.pairs[0], *workload.pairs[1])
            contenders["opencv"] = partial(cv2.copyMakeBorder, x, *edges, OPENCV_MODES[mode])
            check(contenders["opencv"](), expected, workload)
        yield workload.group, workload.name, mode, compare(contenders)


def torch_own(workload, mode):
    """F.pad, with the views that it needs in order to take the array at all; or None."""
    import torch.nn.functional as F

    axes, ndim = workload.axes, len(workload.shape)
    if mode == "constant":
        flat = [width for pair in workload.pairs[axes[0] :][::-1] for width in pair]
        return lambda x: F.pad(x, flat)
    if mode not in TORCH_MODES or (mode != "edge" and workload.width >= workload.shape[axes[0]]):
        return None
    flat, name = [workload.width] * (2 * len(axes)), TORCH_MODES[mode]
    if ndim == len(axes):
        return lambda x: F.pad(x[None], flat, name)[0]
    if axes[-1] == ndim - 1:
        return lambda x: F.pad(x, flat, name)
    return lambda x: F.pad(x.movedim(-1, -3), flat, name).movedim(-3, -1)


def with_backward(function, leaf, grad):
    import torch

    return torch.autograd.grad(function(leaf), leaf, grad)[0]


def torch_suite(rng):
    return torch_rows(on_host(rng), "cpu", lambda _: None, extra)


def torch_rows(workloads, device, wait, others=lambda *case: {}):
    import torch

    for workload, mode, host, expected in cases(workloads):
        x, pad, own = (
            torch.from_numpy(host).to(device),
            ours(workload, mode),
            torch_own(workload, mode),
        )
        result = pad(x)
        check(result.cpu().numpy(), expected, workload)
        contenders = {"anypad": partial(pad, x), "copy": result.clone, **others(x, workload, mode)}
        if x.is_cpu:
            contenders |= into_buffer(x, workload, mode, result, torch.Tensor.copy_)
        if own is not None:
            check(own(x).cpu().numpy(), expected, workload)
            contenders["own"] = partial(own, x)
        yield workload.group, workload.name, mode, compare(contenders, wait)
        large = workload.group in ("large", *SHARES)
        if large and own and mode != "constant" and x.is_floating_point():
            leaf = x.detach().requires_grad_()
            ways = [partial(with_backward, function, leaf, result) for function in (pad, own)]
            torch.testing.assert_close(ways[0](), ways[1]())
            times = compare({"anypad": ways[0], "own": ways[1]}, wait)
            yield "with backward", workload.name, mode, times


def jax_suite(rng):
    return jax_rows(on_host(rng), "cpu")


def jax_rows(workloads, platform):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    copy = jax.jit(jnp.copy)
    # JAX has no memory orders, so the channels-last workloads would only repeat others.
    for workload, mode, host, expected in cases([w for w in workloads if not w.order]):
        x = jax.device_put(host, jax.devices(platform)[0])
        pad, own = (
            ours(workload, mode),
            partial(jnp.pad, pad_width=workload.pairs, **keywords(mode)),
        )
        if workload.group != "small":
            pad, own = jax.jit(pad), jax.jit(own)
        result = pad(x)
        check(np.asarray(result), expected, workload)
        contenders = {"anypad": partial(pad, x), "copy": partial(copy, result)}
        # With a wide border in any other mode, jnp.pad compiles for minutes.
        if mode in (IN_NUMPY if workload.width < 1000 else ("constant", "edge")):
            contenders["own"] = partial(own, x)
        if platform == "cpu":  # queued calls would run side by side, on fresh memory each
            contenders = {k: lambda f=f: f().block_until_ready() for k, f in contenders.items()}
        yield workload.group, workload.name, mode, compare(contenders, jax.block_until_ready)
