"""A stencil's function that is not local gets the whole array, or pieces that suit it."""

import numpy as np
import pytest

import anypad

from ..matrix import assert_same, sample

LIBRARY = "numpy"


def pooled(p, size=4):
    """Each cell becomes the mean of its block of rows. The last block may be short."""
    inner = p[1:-1, 1:-1]
    starts = np.arange(0, len(inner), size)
    return np.repeat(np.add.reduceat(inner, starts) / size, size, 0)[: len(inner)]


def pooled_by_reshaping(p):
    inner = p[1:-1, 1:-1]
    return np.repeat(inner.reshape(-1, 4, inner.shape[1]).max(1), 4, 0)


NOT_LOCAL = {
    "pooled": pooled,
    "pooled by 3": lambda p: pooled(p, 3),
    "reshaped": pooled_by_reshaping,
    "normalised": lambda p: p[2:, 2:] / (p.max() + 1),
    "summed": lambda p: p[2:, 2:].cumsum(0),
    "rolled": lambda p: np.roll(p, 3, 0)[2:, 2:],
    "numbered": lambda p: p[2:, 2:] + np.arange(len(p) - 2)[:, None],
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


def test_a_local_function_gets_strips_whatever_their_values():
    x, rows = sample((1000, 500), "float64"), []
    x[:400], x[600:, ::7] = 0, np.nan
    result = anypad.stencil(lambda p: rows.append(len(p)) or p[2:, 2:] - p[:-2, :-2], x, 1)
    np.testing.assert_array_equal(result, np.pad(x, 1)[2:, 2:] - np.pad(x, 1)[:-2, :-2])
    assert max(rows) < 300


@pytest.mark.parametrize(("multiple", "error"), [(0, ValueError), (2.5, TypeError)])
def test_a_bad_multiple_is_refused(multiple, error):
    with pytest.raises(error, match="multiple"):
        anypad.stencil(pooled, sample((4, 4)), 1, multiple=multiple)


@pytest.mark.parametrize("name", ["normalised", "summed"])
@pytest.mark.parametrize("rows", [slice(900, 901), slice(700, None)], ids=str)
def test_a_late_strip_may_be_the_first_to_differ(name, rows):
    x, fn = np.random.default_rng(0).integers(0, 9, (1000, 500)) * 1.0, NOT_LOCAL[name]
    x[rows, 7] = 1000
    assert_same(anypad.stencil(fn, x, 1, "edge"), fn(np.pad(x, 1, "edge")))
