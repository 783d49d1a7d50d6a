"""`out=` is checked before it is written."""

import numpy as np
import pytest

import anypad
from anypad._adapters.numpy import ADAPTER as NUMPY

from .. import oracle
from ..calls import RULES, calls, floats, for_each
from ..matrix import sample

X = sample((2, 3))


@pytest.fixture
def mutable(backend):
    if not backend.mutable:
        pytest.skip("arrays are immutable")
    return backend


def test_out_is_written_or_refused_as_immutable(backend):
    out = backend.array(np.zeros((4, 5), "float32"))
    if backend.mutable:
        assert anypad.pad(backend.array(X), 1, "edge", out=out) is out
        backend.check(out, np.pad(X, 1, "edge"))
    else:
        with pytest.raises(TypeError, match="immutable"):
            anypad.pad(backend.array(X), 1, out=out)


def test_out_in_any_mode(mutable):
    @for_each(mutable, calls(floats(mutable), [*oracle.MODES, *RULES]), 40)
    def _(call):
        out = mutable.array(np.full_like(call.expected(), 99))
        call.pad(mutable.array(call.x), out=out)
        call.check(mutable, out)


@pytest.mark.parametrize(
    ("shape", "dtype", "keywords", "error", "message"),
    [
        ((4, 4), "float32", {}, ValueError, "out has shape"),
        ((4, 5), "int32", {}, TypeError, "out has dtype"),
        ((4, 5), "float32", {"constant_values": {1: 1e99}}, OverflowError, "constant_values"),
    ],
)
def test_a_refused_call_leaves_out_untouched(mutable, shape, dtype, keywords, error, message):
    out = mutable.array(np.full(shape, 7, dtype))
    with pytest.raises(error, match=message):
        anypad.pad(mutable.array(X), 1, out=out, **keywords)
    mutable.check(out, np.full(shape, 7, dtype))


def test_out_must_be_another_array_of_the_library(mutable):
    x = mutable.array(X)
    with pytest.raises(TypeError, match="out is a list"):
        anypad.pad(x, 0, out=X.tolist())
    with pytest.raises(ValueError, match="shares memory"):
        anypad.pad(x, 0, out=x)


@pytest.mark.parametrize("index", [np.s_[1:21], np.s_[0:40:2]], ids=["offset", "strided"])
def test_out_may_be_a_view(backend, index):
    if not backend.has_views:
        pytest.skip("the library promises no views")
    buffer, expected = backend.array(np.zeros(41, "float32")), np.zeros(41, "float32")
    anypad.pad(backend.array(X), 1, "wrap", out=buffer[index].reshape(4, 5))
    expected[index] = np.pad(X, 1, "wrap").ravel()
    backend.check(buffer, expected)


def test_out_may_hold_the_fill_value_but_not_the_input(backend):
    if not backend.has_views:
        pytest.skip("the library promises no views")
    out = backend.array(np.arange(4, dtype="float32"))
    with pytest.raises(ValueError, match="fill_halo"):
        anypad.pad(out[1:3], 1, out=out)
    anypad.pad(backend.array(np.full(2, 9, "float32")), 1, anypad.Constant(out[1:2]), out=out)
    backend.check(out, np.array([1, 9, 9, 1], "float32"))


@pytest.mark.parametrize("mode", ["wrap", "mean"])
def test_out_may_interleave_with_the_input(backend, mode):
    if not backend.has_views:
        pytest.skip("the library promises no views")
    host = sample((3, 2, 6))
    for source, target in [
        (np.s_[:, 0, :4], np.s_[:, 1]),
        (np.s_[::2, 0, 1:5], np.s_[1]),  # The input lies around a dense `out`.
    ]:
        state, expected = backend.array(host), host.copy()
        anypad.pad(state[source], {1: 1}, mode, out=state[target])
        expected[target] = oracle.pad(host[source], {1: (1, 1)}, mode)
        backend.check(state, expected, False)
    with pytest.raises(ValueError, match="shares memory"):
        anypad.pad(state[:2, 1, :4], {1: 1}, mode, out=state[1])


def test_the_search_for_a_shared_byte_agrees_with_numpy():
    rng, buffer, found = np.random.default_rng(0), np.zeros(2000, "u1"), []

    def view():
        shape, dtype = rng.integers(0 if rng.random() < 0.05 else 1, 5, rng.integers(4)), "u1 u2 u8"
        strides = rng.integers(-40, 40, len(shape))
        return np.ndarray(
            shape, rng.choice(dtype.split()), buffer, rng.integers(960, 1040), strides
        )

    for _ in range(3000):
        a, b = view(), view()
        found.append(NUMPY.memory.layout(a).overlaps(NUMPY.memory.layout(b)))
        assert found[-1] == np.shares_memory(a, b)
    assert 300 < sum(found) < 2700
    line = np.zeros(4_000_000, "u1")
    assert not NUMPY.memory.layout(line[::2]).overlaps(NUMPY.memory.layout(line[1::4]))


def test_a_halo_may_be_filled_with_cells_of_its_own_buffer(mutable):
    buffer = mutable.array(np.arange(1, 6, dtype="float32"))
    anypad.fill_halo(buffer, 1, (anypad.Constant(buffer[4:]), anypad.Constant(buffer[:1])))
    mutable.check(buffer, np.array([5, 2, 3, 4, 1], "float32"))
