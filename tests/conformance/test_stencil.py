"""`stencil(fn, ...)` equals `fn(pad(...))`, however the array is cut."""

import numpy as np
import pytest

import anypad

from .. import oracle
from ..calls import RULES, calls, floats, for_each
from ..matrix import sample


def corners(widths):
    """A function that reads the two farthest cells of each padded axis."""

    def fn(p):
        for axis, (before, after) in widths.items():
            halo, lead = before + after, (slice(None),) * axis
            p = p[(*lead, slice(0, -halo or None), ...)] - p[(*lead, slice(halo, None), ...)] / 2
        return p

    return fn


def test_a_stencil_equals_pad_then_apply(backend):
    @for_each(backend, calls(floats(backend), [*oracle.MODES, *RULES, "user"]), 48)
    def _(call):
        fn, x = corners(call.widths), backend.array(call.x)
        result = anypad.stencil(fn, x, call.widths, call.mode, **call.options)
        expected = call.expected()
        backend.check(result, fn(expected), False, 20 * np.abs(expected).max())


@pytest.mark.own_size
@pytest.mark.parametrize("mode", ["wrap", "linear_ramp", anypad.Dirichlet(1)], ids=str)
def test_a_large_array_and_another_dtype(backend, mode):
    x, shapes = sample((2, 700, 900)), set()

    def rises(p):
        shapes.add(p.shape[0])
        return p[:, 3:, 1:] > p[:, :-3, :-1]

    widths = {1: (1, 2), 2: (0, 1)}
    padded = backend.host(anypad.pad(backend.array(x), widths, mode))
    backend.check(anypad.stencil(rises, backend.array(x), widths, mode, multiple=1), rises(padded))
    assert shapes == {2}, "an unpadded axis was cut"


@pytest.mark.filterwarnings("ignore:anypad.stencil joins")
def test_a_function_that_looks_far_away_gets_the_whole_array(backend):
    def less_the_first_row(p):
        return p[2:, 1:] - p[:1, 1:]

    x, widths = sample((30, 4)), {0: (1, 1), 1: (0, 1)}
    result = anypad.stencil(less_the_first_row, backend.array(x), widths, "wrap")
    backend.check(result, less_the_first_row(oracle.pad(x, widths, "wrap")), exact=False)


def test_a_stencil_writes_into_out(backend):
    x, fn = sample((5, 4)), corners({0: (1, 1)})
    out = backend.array(np.zeros_like(x))
    if not backend.mutable:
        with pytest.raises(TypeError, match="immutable"):
            anypad.stencil(fn, backend.array(x), {0: 1}, out=out)
        return
    with pytest.raises(TypeError, match="out has dtype"):
        anypad.stencil(lambda p: fn(p) > 0, backend.array(x), {0: 1}, out=out)
    backend.check(out, np.zeros_like(x))
    assert anypad.stencil(fn, backend.array(x), {0: 1}, "wrap", out=out) is out
    backend.check(out, fn(oracle.pad(x, {0: (1, 1)}, "wrap")), exact=False)


@pytest.mark.filterwarnings("ignore:anypad.stencil joins")
def test_a_function_that_does_not_shrink_is_an_error(backend):
    with pytest.raises(ValueError, match="must shrink each padded axis"):
        anypad.stencil(lambda p: p, backend.array(sample((5, 4))), 1)
    with pytest.raises(TypeError, match="fn returned a NoneType"):
        anypad.stencil(lambda p: None, backend.array(sample((5, 4))), 1)


def test_a_stencil_has_a_gradient(backend):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    x, grad = backend.array(sample((5, 4))), backend.array(sample((5, 4), seed=1))
    scale, fn = backend.array(sample(())), corners({0: (1, 1), 1: (1, 1)})
    for i in (0, 1):

        def gradient(apply, i=i):
            def run(argument):
                array, factor = (x, argument) if i else (argument, scale)
                return apply(lambda p: fn(p) * factor, array)

            return backend.vjp(run, [(x, scale)[i]], grad)[0]

        expected = backend.host(gradient(lambda f, x: f(anypad.pad(x, 1, "reflect"))))
        backend.check(
            gradient(lambda f, x: anypad.stencil(f, x, 1, "reflect")), expected, False, 50
        )


def with_channels(xp, count):
    """A function of (channels, rows, columns) that makes so many channels of four."""

    def fn(p):
        slopes = [p[:, 2:, 1:-1] - p[:, :-2, 1:-1], p[:, 1:-1, 2:] - p[:, 1:-1, :-2]]
        join = xp.concatenate if hasattr(xp, "concatenate") else xp.concat
        return join(slopes, axis=0)[:count, ...]

    return fn


@pytest.mark.filterwarnings("ignore:anypad.stencil joins")
@pytest.mark.parametrize("multiple", [None, 1])
@pytest.mark.parametrize("count", [1, 7])
def test_a_function_may_change_the_number_of_channels(backend, count, multiple):
    x, widths = sample((4, 6, 8)), {1: (1, 1), 2: (1, 1)}
    expected = with_channels(np, count)(oracle.pad(x, widths, "wrap"))

    def run(**keywords):
        fn = with_channels(np if backend.name == "dask" else backend.xp, count)
        return anypad.stencil(fn, backend.array(x), widths, "wrap", multiple=multiple, **keywords)

    backend.check(run(), expected)
    if backend.mutable:
        out = backend.array(np.zeros_like(expected))
        assert run(out=out) is out
        backend.check(out, expected)
        out = backend.array(x)
        with pytest.raises(ValueError, match="out has shape"):
            run(out=out)
        backend.check(out, x)


@pytest.mark.filterwarnings("ignore:anypad.stencil joins")
def test_a_function_may_not_change_the_rank(backend):
    with pytest.raises(ValueError, match="keep the rank"):
        anypad.stencil(lambda p: p[2:, 0], backend.array(sample((5, 4))), {0: 1})
