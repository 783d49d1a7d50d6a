"""The time that tracers take over anypad, beside the same work with the library's own pad.

A row's `group` is the call, and its `name` is what is timed.
"""

import statistics
import time
from functools import partial

import anypad
from anypad import compat

from .timing import compare

CALLS = 10  # in one traced function
ROUNDS = 5
PAIRS, FLAT = {-2: (1, 2), -1: (2, 1)}, (2, 1, 1, 2)
MODES = {"constant": "constant", "edge": "replicate", "reflect": "reflect", "wrap": "circular"}


def median_seconds(contenders):
    """As `compare`, for functions that take too long to be repeated often."""
    times = {name: [] for name in contenders}
    for turn in range(ROUNDS + 1):
        for name in sorted(contenders, reverse=turn % 2 == 1):
            start = time.perf_counter()
            contenders[name]()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def torch_calls():
    """Each call's name, anypad's way, and the same by hand."""
    import torch
    import torch.nn.functional as F

    import anypad.nn

    kernel = torch.rand(5, 5)
    torch._dynamo.mark_static(kernel)

    def to_multiple(x):
        return F.pad(x, (0, -x.shape[-1] % 8, 0, -x.shape[-2] % 8))

    def filtered(x):
        planes = F.pad(x, (2, 2, 2, 2), "replicate").flatten(0, 1)[:, None]
        return F.conv2d(planes, kernel[None, None]).view(x.shape)

    for mode, name in MODES.items():
        ours = lambda x, mode=mode: anypad.pad(x, PAIRS, mode)  # noqa: E731
        yield f"`pad`, {mode}", ours, lambda x, name=name: F.pad(x, FLAT, name)
    yield "`compat.torch_pad`", lambda x: compat.torch_pad(x, FLAT), lambda x: F.pad(x, FLAT)
    yield "`pad_to` a multiple", lambda x: anypad.pad_to(x, multiple=(8, 8)), to_multiple
    yield "`correlate`, 5x5, edge", lambda x: anypad.correlate(x, kernel, "edge"), filtered
    yield "`nn.Pad`", anypad.nn.Pad(PAIRS), torch.nn.ZeroPad2d(FLAT)
    layers = [nn.Conv2d(3, 3, 3, padding=1, padding_mode="reflect") for nn in (anypad.nn, torch.nn)]
    layers[0].load_state_dict(layers[1].state_dict())
    yield "`nn.Conv2d`, reflect", *layers


def torch_rows(rng):
    import torch

    class Repeated(torch.nn.Module):
        def __init__(self, call):
            super().__init__()
            self.call = call

        def forward(self, xs):
            return [self.call(x) for x in xs]

    def compile_anew(model, dynamic):
        torch.compiler.reset()
        torch.compile(model, backend="aot_eager", dynamic=dynamic, fullgraph=True)(xs)

    def export(model):
        torch.export.export(model, (xs,))

    shape = (2, 3, *rng.integers(9, 16, 2).tolist())
    xs = [torch.rand(shape) for _ in range(CALLS)]
    tracers = {
        "compile, fixed sizes": partial(compile_anew, dynamic=False),
        "compile, dynamic sizes": partial(compile_anew, dynamic=True),
        "export": export,
    }
    for group, ours, own in torch_calls():
        torch.testing.assert_close(ours(xs[0]), own(xs[0]))
        calls = {"anypad": ours, "own": own}
        for name, trace in tracers.items():
            traces = {key: partial(trace, Repeated(call)) for key, call in calls.items()}
            yield group, name, "", median_seconds(traces)
        torch.compiler.reset()
        compiled = {key: torch.compile(Repeated(call), dynamic=True) for key, call in calls.items()}
        with torch.no_grad():
            times = compare({key: partial(model, xs[:1]) for key, model in compiled.items()})
        yield group, "a small compiled call", "", times


def jax_rows(rng):
    import jax
    import jax.numpy as jnp

    def trace(pad, mode):
        """Each shape is new, so that nothing is found in a cache."""
        sizes = rng.integers(9, 10_000, (CALLS, 2)).tolist()
        xs = [jax.ShapeDtypeStruct((2, 3, *size), "float32") for size in sizes]
        widths = [(0, 0), (0, 0), PAIRS[-2], PAIRS[-1]]
        jax.jit(lambda xs: [pad(x, widths, mode) for x in xs]).lower(xs)

    for mode in MODES:
        traces = {"anypad": partial(trace, anypad.pad, mode), "own": partial(trace, jnp.pad, mode)}
        yield f"`pad`, {mode}", "jax.jit", "", median_seconds(traces)


def suite(rng):
    yield from torch_rows(rng)
    yield from jax_rows(rng)
