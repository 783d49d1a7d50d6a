"""Very large sizes, and caches that neither grow nor hold a user's arrays."""

import gc
import subprocess
import sys
import weakref
from collections import deque

import numpy as np
import pytest

import anypad
from anypad._core import settings
from anypad._engine.cache import INDEX, REQUESTS, Cache

from ..caches import plan_count
from ..matrix import sample


@pytest.mark.full
def test_an_output_of_over_two_billion_cells():
    x, widths = sample((5, 1001), "uint8"), [(23_000, 23_500), (22_000, 23_500)]
    result = anypad.pad(x, widths, "reflect")
    assert result.size > 2**31
    rows, columns = [
        np.pad(np.arange(n), w, "reflect") for n, w in zip(x.shape, widths, strict=True)
    ]
    for i in (0, 23_002, 46_181, 46_182, len(rows) - 1):
        np.testing.assert_array_equal(result[i], x[rows[i], columns])
    np.testing.assert_array_equal(result[:, -1], x[rows, columns[-1]])


def test_the_cache_is_bounded_and_holds_no_array(no_caches):
    arrays = [sample(3), sample(()), sample(1), np.array([1, 2])]
    x, fill, profile, widths = arrays
    anypad.pad(x, widths, constant_values=fill)
    anypad.pad(x, 1, anypad.Constant(profile))
    anypad.fill_halo(x, 1, anypad.Dirichlet(fill))
    anypad.conv(x[None, None], profile[None, None])
    references = [weakref.ref(array) for array in arrays]
    del arrays, x, fill, profile, widths
    gc.collect()
    assert [reference() for reference in references] == [None] * 4
    for width in range(Cache.limit + 10):
        for widths in (width, deque([width])):  # The second is planned in Python.
            anypad.pad(sample(1), widths, "mean", stat_length=width + 1)
        assert plan_count() > min(width, Cache.limit - 10), "it forgot all at once"
    assert [plan_count(), len(REQUESTS), len(INDEX[np.ndarray])] == [Cache.limit] * 3


@pytest.mark.usefixtures("no_caches")
@pytest.mark.parametrize("pure", [False, True])
def test_a_new_shape_width_value_or_out_is_no_new_request(monkeypatch, pure):
    monkeypatch.setattr(settings, "PURE", pure)
    for n in range(1, 9):
        x, out = sample((n, 3)), np.empty((3 * n, 3), "float32")
        for target in (None, out):
            result = anypad.pad(x, {0: n}, constant_values=n / 2, out=target)
            np.testing.assert_array_equal(
                result, np.pad(x, [(n, n), (0, 0)], constant_values=n / 2)
            )
    assert len(REQUESTS) == 1
    assert plan_count() == (8 if pure else 0)


@pytest.mark.parametrize("mode", ["constant", {2: ("wrap", anypad.Dirichlet(3))}], ids=str)
def test_a_convolution_plans_nothing_for_a_new_shape(no_caches, mode):
    counts = []
    for size in range(3, 12):
        anypad.conv(sample((size, 2, size)), sample((1, 2, 3)), mode=mode, stride=2)
        counts.append(plan_count())
    assert set(counts[1:]) == {counts[1]}, "only odd and even sizes have widths of their own"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("mode", ["'wrap'", "constant_values=i / 2", "anypad.Constant((i,))"])
def test_no_leak_over_many_calls(mode):
    code = f"""
import sys, anypad, numpy
def use(count):
    for i in range(count):
        anypad.pad(x, 1 if i % 100 else i % 110_000 // 100, {mode})
    return sys.getrefcount(x), int(open("/proc/self/statm").read().split()[1])
x = numpy.ones(4)
before, after = use(110_000), use(330_000)
assert after[0] == before[0] and after[1] - before[1] < 150, (before, after)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
