"""Work and memory grow no faster than the job. Work is counted in calls, never timed."""

import os
import subprocess
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import torch

import anypad
from anypad._core.dtypes import DTYPES
from anypad._core.values import checked_number

from ..matrix import assert_same, sample


def calls_made(function):
    """How many Python and C functions are called."""
    count = 0

    def counter(frame, event, argument):
        nonlocal count
        count += event.endswith("call")

    sys.setprofile(counter)
    try:
        function()
    finally:
        sys.setprofile(None)
    return count


def peak(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


LONG = np.ones(10**6, int)


@pytest.mark.parametrize(
    "call",
    [
        lambda: anypad.pad(3, LONG),
        lambda: anypad.pad([1], [LONG]),
        lambda: anypad.pad([1], range(10**9)),
        lambda: anypad.pad([1], 1, axis=LONG),
        lambda: anypad.pad([1], 1, constant_values=LONG),
        lambda: anypad.pad([1], 1, constant_values=LONG.reshape(2, -1)),
        lambda: anypad.pad([1], 1, "mean", stat_length={0: LONG}),
        lambda: anypad.window([1], LONG),
        lambda: anypad.padded_shape(LONG, 1),
        lambda: anypad.widths.from_torch(LONG),
        lambda: anypad.conv(sample((1, 1, 4)), [[[1]]], stride=LONG),
        lambda: anypad.conv(sample((1, 1, 4)), [[[1]]], padding=LONG),
    ],
)
def test_a_huge_argument_is_refused_without_being_read(call):
    def refused():
        with pytest.raises(ValueError, match=r"1000000+ entries|for one axis|2 pairs"):
            call()

    refused()
    assert calls_made(refused) < 3000


SPECIAL = [0, -0.0, np.nan, np.inf, -np.inf, 1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-30, 3e-8, 1e-40]


@pytest.mark.parametrize("given", ["float64", "float16", "complex128", ml_dtypes.bfloat16, "int64"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e5m2", "float32", "complex64"])
def test_a_fill_array_is_checked_as_a_whole_and_rounded_once(given, dtype):
    values = np.concatenate([SPECIAL, np.random.default_rng(0).normal(0, 30, 3000)])
    if given == "int64":
        huge = [2**60 + 2**52 + 1, -(2**60) - 2**52 - 1] * (dtype == "bfloat16")
        values = np.array([*huge, *range(-1500, 1500)])
    values = values.astype(given)
    x, rule = np.zeros((1, len(values)), dtype), anypad.Constant(values)
    expected = np.array([checked_number("", v.item(), DTYPES[dtype]) for v in values], dtype)
    assert_same(anypad.pad(x, {0: (1, 0)}, rule)[0], expected)
    assert calls_made(lambda: anypad.pad(x, {0: (1, 0)}, rule)) < 1000


@pytest.mark.parametrize(
    ("values", "dtype", "error"),
    [
        ([np.nan, 1], "int32", ValueError),
        ([np.nan, 1e6], "float16", OverflowError),
        ([np.nan, -np.inf], "float8_e4m3fn", ValueError),
        ([1, 2j], "float32", ValueError),
        ([1, 1e39j], "complex64", OverflowError),
    ],
)
def test_one_bad_cell_of_a_fill_array_is_found(values, dtype, error):
    with pytest.raises(error, match="Constant's value is"):
        anypad.pad(np.zeros((1, 2), dtype), {0: 1}, anypad.Constant(np.array(values)))


@pytest.mark.parametrize(
    "keywords",
    [
        {"mode": "reflect", "reflect_type": "odd"},
        *[{"mode": mode} for mode in ("antisymmetric", "extrapolate", "linear_ramp")],
    ],
    ids=str,
)
def test_a_wide_computed_border_needs_little_more_than_its_result(keywords):
    x, width = sample(5, "uint8"), 3_000_000
    result, used = peak(lambda: anypad.pad(x, width, **keywords))
    assert used < 1.6 * result.nbytes
    if keywords["mode"] != "linear_ramp":
        box, used = peak(lambda: anypad.window(x, (-width, width + 5), **keywords))
        assert used < 3 * result.nbytes
        assert_same(box, result)


def test_the_adjoints_steps_grow_slowly_with_the_rank():
    def steps(rank):
        grad = np.ones((4,) * rank, int)
        assert (anypad.pad_adjoint(grad, 1, "wrap") == 2**rank).all()
        return calls_made(lambda: anypad.pad_adjoint(grad, 1, "wrap"))

    assert steps(8) < 5 * steps(4)


def test_a_long_kernel_takes_no_step_for_each_tap_of_each_few_cells():
    x, weight = sample((1, 1, 20_000)), sample((2, 1, 4000))
    assert calls_made(lambda: anypad.conv(x, weight)) < 200_000
    assert calls_made(lambda: anypad.conv(x, weight[:1])) < 2000


def test_a_median_border_is_sorted_once(monkeypatch):
    x, sorted_cells, own = sample((90, 90, 90)), [], np.sort
    monkeypatch.setattr(np, "sort", lambda x, *a: sorted_cells.append(x.size) or own(x, *a))
    anypad.stencil(lambda p: anypad.unpad(p, 2), x, 2, "median")
    anypad.correlate(x, np.ones((5, 5, 5)), "median")
    assert 6 * x.size <= sum(sorted_cells) < 7 * x.size


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("mode", ["'wrap'", "anypad.Dirichlet(1)"])
def test_a_filter_needs_a_few_rows(mode):
    code = f"""
import anypad, numpy, re
most = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
x, out = numpy.ones((2, 3000, 3000))
anypad.correlate(x[:9], numpy.ones((5, 5)), {mode})
before = most()
for kernel in (numpy.ones((5, 5)), {{0: [1] * 15, 1: [1] * 15}}):
    anypad.correlate(x, kernel, {mode}, out=out)
assert most() - before < x.nbytes / 10, most() - before
"""
    subprocess.run(
        [sys.executable, "-c", code], check=True, env={**os.environ, "OMP_NUM_THREADS": "2"}
    )


def test_a_trainable_stencil_writes_into_out_once():
    def nodes(result):
        found, waiting = set(), [result.grad_fn]
        while waiting:
            if (node := waiting.pop()) is not None and node not in found:
                found.add(node)
                waiting += [parent for parent, _ in node.next_functions]
        return len(found)

    x, scale = torch.rand(2000, 1000), torch.tensor(2.0, requires_grad=True)
    out = anypad.stencil(lambda p: p[2:] * scale, x, {0: 1}, "wrap", out=torch.empty_like(x))
    assert nodes(out) < 6
    torch.testing.assert_close(torch.autograd.grad(out.sum(), scale)[0], x.sum())


@pytest.mark.parametrize("mode", ["constant", "reflect", "linear_ramp", "median"])
def test_a_separable_filter_costs_the_sum_of_its_halos(mode):
    x, taps = sample((24, 24, 24)), np.full(201, 1 / 201)
    kernel = dict.fromkeys(range(3), taps)
    anypad.correlate(x, {0: taps}, mode)  # It loads the code.
    result, most = peak(lambda: anypad.correlate(x, kernel, mode))
    assert x.nbytes * 5 < most < x.nbytes * 40, "all axes at once take 800 times the array"
    expected = anypad.pad(x, 100, mode)
    for axis in range(3):
        expected = anypad.unpad(anypad.correlate(expected, {axis: taps}), {axis: 100})
    assert_same(result, expected, False, 20)


def test_a_stencil_whose_result_cannot_be_allocated_fails_at_once():
    x = np.broadcast_to(np.ones(()), (10**8, 10**8))

    def call():
        with pytest.raises(MemoryError):
            anypad.stencil(lambda p: p[2:, 2:], x, 1, "edge")

    assert calls_made(call) < 20_000
