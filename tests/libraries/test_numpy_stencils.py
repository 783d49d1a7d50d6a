"""A stencil's function that is not local gets the whole array, or pieces that suit it."""

import copy
from functools import partial

import numpy as np
import pytest
from array_api_compat import array_namespace, is_numpy_array

import anypad

from ..matrix import assert_same, sample
from .test_numpy import peak

LIBRARY = "numpy"


def pooled(p, size=4):
    """Each cell becomes the mean of its block of rows. The last block may be short."""
    inner = p[1:-1, 1:-1]
    starts = np.arange(0, len(inner), size)
    return np.repeat(np.add.reduceat(inner, starts) / size, size, 0)[: len(inner)]


def pooled_by_reshaping(p):
    inner = p[1:-1, 1:-1]
    return np.repeat(inner.reshape(-1, 4, inner.shape[1]).max(1), 4, 0)


def raised_in_part(p):
    result = p[2:, 2:] * 1
    all_but_first = result[1:]
    all_but_first += 1
    return result


def zeroed_in_part(p):
    result = p[2:, 2:] * 1
    result[0] = 0
    return result


def with_a_fallback(p):
    try:
        mean = p.mean()
    except TypeError:
        mean = 0
    return p[2:, 2:] - mean


def is_an_array(p):
    return type(p) is np.ndarray


def copied_and_raised(p):
    inner = p[2:, 2:] * 1
    raised = copy.copy(inner)
    raised += 1
    return raised - inner


# None of these can be proven local, and most are not.
NOT_LOCAL = {
    "pooled": pooled,
    "pooled by 3": lambda p: pooled(p, 3),
    "reshaped": pooled_by_reshaping,
    "normalised": lambda p: p[2:, 2:] / (p.max() + 1),
    "summed": lambda p: p[2:, 2:].cumsum(0),
    "rolled": lambda p: np.roll(p, 3, 0)[2:, 2:],
    "numbered": lambda p: p[2:, 2:] + np.arange(len(p) - 2)[:, None],
    "a few cells filled by the mean": lambda p: np.where(p == p[7, 7], p.mean(), p)[2:, 2:],
    "less its first row": lambda p: p[2:, 2:] - p[:1, 2:],
    "less its last row": lambda p: p[2:, 2:] - p[-1:, 2:],
    "less its fourth row": lambda p: p[2:, 2:] - p[3, 2:],
    "reversed": lambda p: p[::-1][2:, 2:],
    "accumulated": lambda p: np.maximum.accumulate(p[2:, 2:]),
    "raised in part": raised_in_part,
    "zeroed in part": zeroed_in_part,
    "by its type": lambda p: (p - p.mean() if isinstance(p, np.ndarray) else p)[2:, 2:],
    "by its type, then a ufunc": lambda p: np.tanh(
        p - p.mean() if isinstance(p, np.ndarray) else p
    )[2:, 2:],
    "by its exact type": lambda p: (p - p.mean() if type(p) is np.ndarray else p)[2:, 2:],
    "by a helper's test": lambda p: p[2:, 2:] * (2 if is_an_array(p) else 3),
    "by array-api-compat's test": lambda p: p[2:, 2:] * (2 if is_numpy_array(p) else 3),
    "by its protocol": lambda p: p[2:, 2:] * (2 if hasattr(p, "__array_interface__") else 3),
    "by its methods": lambda p: (p.clamp(min=0) if hasattr(p, "clamp") else abs(p))[2:, 2:],
    "deeply copied": lambda p: copy.deepcopy(p)[2:, 2:] - 2 * p[1:-1, 1:-1],
    "copied and raised": copied_and_raised,
    "with a fallback": with_a_fallback,
}


def with_one_blob():
    x = np.zeros((1000, 500))
    x[610:613, 7:20] = sample((3, 13))
    return x


@pytest.mark.parametrize("make", [lambda: sample((1000, 500), "float64"), with_one_blob])
@pytest.mark.parametrize("name", NOT_LOCAL)
def test_the_result_is_that_of_the_whole_array(name, make):
    x, fn = make(), NOT_LOCAL[name]
    expected = fn(np.pad(x, 1, "reflect"))
    assert_same(anypad.stencil(fn, x, 1, "reflect"), expected)
    assert_same(anypad.stencil(fn, x, 1, "reflect", out=np.empty_like(x)), expected)


@pytest.mark.parametrize("multiple", [4, (4, 1), {"0": 12}], ids=str)
def test_with_a_multiple_a_function_that_pools_gets_strips(multiple):
    x, rows = sample((1002, 500), "float64"), []
    result = anypad.stencil(lambda p: rows.append(len(p)) or pooled(p), x, 1, multiple=multiple)
    assert_same(result, pooled(np.pad(x, 1)))
    assert len(rows) > 2
    assert sum(rows) - 2 * len(rows) == 1002


def in_place(p):
    result = p[:, 2:, 2:] + p[:, :-2, :-2]
    result -= 2 * p[:, 1:-1, 1:-1]
    return result


def reaction(p):
    u, v = p
    return np.stack([u[2:, 2:] * v[:-2, :-2], np.tanh(v)[1:-1, 1:-1] ** 2])


def by_its_namespace(p):
    xp = array_namespace(p)
    return xp.maximum(xp.sin(p[..., 2:, 2:]), p[..., :-2, :-2])


LOCAL = {
    "a difference": lambda p: p[..., 2:, 2:] - p[..., :-2, :-2],
    "one axis after the other": lambda p: (p[:, 1:] + p[:, :-1])[:, 1:][..., 2:],
    "upwind": lambda p: np.where(p[:, 1:-1, 2:] > 0, p[:, 2:, 2:], -p[:, :-2, 2:]),
    "a rate for each field": lambda p: np.array([[[2.0]], [[np.nan]]]) * p[:, 2:, 2:],
    "NumPy's numbers": lambda p: np.float32(2) * abs(p[:, 2:, 2:]).clip(0, np.float64(1)),
    "converted": lambda p: (p[:, 2:, 2:] > 0).astype(p.dtype) / (p[:, 2:, 2:] != 0).astype("f4"),
    "fields swapped": lambda p: p[::-1, 2:, 2:],
    "divided by its size": lambda p: p[:, 2:, 2:] / p.shape[1] / len(p),
    "sliced by its size": lambda p: p[:, 1 : p.shape[1] - 1, 2 - p.shape[2] :],
    "differences": lambda p: np.diff(np.diff(p, 2), axis=1)[:, 1:],
    "in place": in_place,
    "a reaction": reaction,
    "by its namespace": by_its_namespace,
}


@pytest.mark.parametrize("name", LOCAL)
def test_slices_and_arithmetic_get_strips(name):
    x, fn = sample((2, 600, 400), "float64") + 9.5, LOCAL[name]
    out = np.empty_like(x)
    call = partial(anypad.stencil, fn, x, 1, "edge", axis=(1, 2), out=out)
    call()  # It loads what it needs.
    _, used = peak(call)
    np.testing.assert_array_equal(out, fn(np.pad(x, [(0, 0), (1, 1), (1, 1)], "edge")))
    assert used < x.nbytes * 0.6


def refilled(rng, p, buffer):
    return p[2:] * rng.random(out=buffer) + p[2:] * rng.random(out=buffer)


RANDOM = {
    "a factor": lambda rng, p: p[2:] * rng.random(),
    "a sign": lambda rng, p: p[2:] * rng.choice([-1, 1]),
    "a branch": lambda rng, p: p[2:] * 2 if rng.random() < 0.3 else p[2:],
    "a buffer": lambda rng, p: refilled(rng, p, np.empty(1)),
}


@pytest.mark.parametrize("name", RANDOM)
def test_random_numbers_are_drawn_once(name):
    x, fn = np.ones((900, 500)), RANDOM[name]
    for seed in range(6):
        result = anypad.stencil(partial(fn, np.random.default_rng(seed)), x, {0: 1}, "edge")
        assert_same(result, fn(np.random.default_rng(seed), np.ones((902, 500))))


def test_a_function_sees_out_as_it_was_before_the_call():
    out = np.zeros((900, 500))
    anypad.stencil(lambda p: p[2:] + out.max(), out + 1, {0: 1}, "edge", out=out)
    assert (out == 1).all()


def test_a_step_keeps_the_settings_that_it_was_taken_under():
    def reciprocal(p):
        with np.errstate(divide="ignore"):
            return 1 / p[2:]

    assert np.isinf(anypad.stencil(reciprocal, np.zeros((900, 500)), {0: 1})).all()


def test_a_field_of_coefficients_meets_the_whole_array():
    x, field = sample((900, 500)), sample((900, 1), seed=1)
    result = anypad.stencil(lambda p: field * p[2:, 2:], x, 1)
    assert_same(result, field * np.pad(x, 1)[2:, 2:])


def test_a_function_that_writes_to_its_argument_does_not_reach_the_array():
    def doubling(p):
        inner = p[2:]
        inner *= 2
        return inner

    x = np.ones((900, 500))
    assert (anypad.stencil(doubling, x, {0: 1}, "edge") == 2).all()
    assert (x == 1).all()


@pytest.mark.parametrize(("multiple", "error"), [(0, ValueError), (2.5, TypeError)])
def test_a_bad_multiple_is_refused(multiple, error):
    with pytest.raises(error, match="multiple"):
        anypad.stencil(pooled, sample((4, 4)), 1, multiple=multiple)
