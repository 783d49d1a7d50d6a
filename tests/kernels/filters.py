"""Seeded random filters for the kernels. All numbers are small integers, so every sum is exact."""

import random
from typing import NamedTuple

import numpy as np

import anypad
from anypad._adapters.numpy import ADAPTER as NUMPY
from anypad._filters.by_kernel import FilterOperands, by_c_kernel, filter_by_kernel
from anypad._filters.conversion import (
    as_result,
    converted_by_kernel,
    index_name,
    read_casts,
    stand_in,
)
from anypad._filters.local import Borders
from anypad._kernels.filters import Filter, halos_of

from .. import oracle
from .plans import strided

# Each of these keeps small integers whole.
WALLS = [
    "antisymmetric", "extrapolate", anypad.Dirichlet(2), anypad.Neumann(-3),
    anypad.Dirichlet(1, centering="node"),
]  # fmt: skip


class Case(NamedTuple):
    x: np.ndarray
    borders: Borders
    filters: tuple
    bias: np.ndarray | None
    padded: np.ndarray
    expected: np.ndarray


def _integers(rng, shape, dtype, aligned):
    """An array with any strides, in exactly the memory that it spans."""
    x = strided(rng, shape, dtype, aligned)[2]
    x[...] = np.random.default_rng(rng.randrange(99)).integers(-3, 4, shape)
    return x


def _taps(padded, one):
    """Each index of the weights' taps, with the cells that it reads and its weights."""
    halos, counts = halos_of((one,)), zip(one.weights.shape, one.dilation, strict=True)
    for tap in np.ndindex(*[count if step else 1 for count, step in counts]):
        cells, where, shape = [slice(None)] * padded.ndim, list(tap), [1] * padded.ndim
        for k, (axis, step) in enumerate(zip(one.axes, one.dilation, strict=True)):
            if step:
                cells[axis] = slice(tap[k] * step, tap[k] * step + padded.shape[axis] - halos[axis])
            else:
                where[k], shape[axis] = slice(None), -1
        yield tuple(where), padded[tuple(cells)], np.reshape(one.weights[tuple(where)], shape)


def random_case(seed, aligned=False, with_walls=False):
    rng = random.Random(seed)
    dtype, rank = np.dtype(rng.choice("fd")), rng.randint(1, 4)
    shape = [rng.choice([1, 2, 3, 4, 7]) for _ in range(rank)]
    shape[rng.choice([-1, -1, rng.randrange(rank)])] = rng.choice([1, 5, 8, 17, 50, 101, 220])
    x, axes = _integers(rng, shape, dtype, aligned), rng.sample(range(rank), rng.randint(1, rank))
    counts = [rng.choice([1, 2, 3, 3, 3, 3, 5, 12][: 9 - len(axes)]) for _ in axes]
    dilation, bias = [rng.choice([1, 1, 1, 1, 2, 3][: 8 - len(axes)]) for _ in axes], None
    kind = rng.choice(["dense", "dense", "separable", "depthwise"])
    if kind == "depthwise" and len(axes) > 1:
        counts[0], dilation[0] = shape[axes[0]], None
        bias = _integers(rng, counts[:1], dtype, aligned) if rng.random() < 0.5 else None
    rows = list(zip(counts, axes, dilation, strict=True))
    filters = []
    for group in [[row] for row in rows] if kind == "separable" else [rows]:
        sizes, *layout = zip(*group, strict=True)
        filters.append(Filter(_integers(rng, sizes, dtype, aligned), *layout))
    widths, mode, fills, valid = {}, {}, {}, rng.random() < 0.2
    for axis, halo in halos_of(tuple(filters)).items():
        least = max(halo + 1 - shape[axis], 0)
        total = least if valid else rng.choice([halo, halo, halo, least, 2 * halo + 1])
        before = rng.choice([total // 2, rng.randint(0, total)])
        widths[axis], fills[axis] = (before, total - before), rng.choice([(0, 0), (2, -1)])
        has_room = with_walls and max(widths[axis]) <= min(halo, shape[axis] - 1)
        modes = oracle.COPYING + WALLS * 2 * has_room
        mode[axis] = rng.choice(modes), rng.choice(modes)
    constant = any("constant" in pair for pair in mode.values())
    borders = Borders(widths, mode, None, {"constant_values": fills} if constant else {})
    expected = padded = anypad.pad(x, widths, mode, **borders.options)
    for one in filters:
        expected = sum(cells * weights for _, cells, weights in _taps(expected, one))
    if bias is not None:
        expected += bias.reshape([-1 if axis == axes[0] else 1 for axis in range(rank)])
    return Case(x, borders, tuple(filters), bias, padded, expected)


def check_c_kernel(seed):
    """Filter into a new array and into any `out`, and sum each tap's gradient."""
    x, borders, filters, bias, padded, expected = random_case(seed, with_walls=seed % 3 == 0)
    rng = random.Random(seed)
    assert np.array_equal(filter_by_kernel(NUMPY, x, borders, filters, bias), expected), seed
    memory, _, out = strided(rng, expected.shape, x.dtype, False)
    before, kept = memory.copy(), out.copy()
    if filter_by_kernel(NUMPY, x, borders, filters, bias, out) is not None:
        assert np.array_equal(out, expected), seed
        out[...] = kept
    assert memory.tobytes() == before.tobytes(), f"{seed} wrote between the cells of out"
    if len(filters) > 1:
        return False
    grad = _integers(rng, expected.shape, x.dtype, False).copy()
    sums = np.empty(filters[0].weights.shape, x.dtype)
    operands = FilterOperands(borders.widths, (filters[0]._replace(weights=sums),), grad)
    assert by_c_kernel("tap sums", NUMPY, x, borders, operands) is not None, seed
    own = filters[0].axes[:1] if None in filters[0].dilation else ()
    for where, cells, _ in _taps(padded, filters[0]):
        summed = (cells * grad).sum(tuple(set(range(x.ndim)) - set(own)))
        assert np.array_equal(sums[where], summed), seed
    return True


def check_conversion(seed):
    """Filter integers into integers, or skip NaN cells. Returns whether the kernel did."""
    x, borders, filters, *_ = random_case(seed, with_walls=seed % 3 == 0)
    if None in filters[0].dilation:
        return False
    rng = random.Random(seed)
    source = rng.choice([x.dtype, "?", "u1", "i1", "u2", "i2", "i4"])
    target = rng.choice([x.dtype, "u1", "i1", "u2", "i2", "i4"])
    x = _integers(rng, x.shape, np.dtype(source), False)
    if x.dtype == "u2":
        x %= 1000  # Negative numbers have wrapped around, and their sums would not be exact.
    skips_nan = rng.random() < 0.5
    if skips_nan and x.dtype.kind == "f":
        x[x == 1] = np.nan
    conversion = read_casts(NUMPY, x, target, skips_nan, index_name(target, skips_nan))
    like = stand_in(NUMPY, x, conversion)
    if like is None:
        return False
    filters = tuple(one._replace(weights=one.weights.astype(like.dtype)) for one in filters)
    padded = anypad.pad(x.astype(like.dtype), borders.widths, borders.mode, **borders.options)
    sums = np.nan_to_num(padded)
    counted = (padded == padded).astype(like.dtype)
    for one in filters:
        sums = sum(cells * weights for _, cells, weights in _taps(sums, one))
        counted = sum(cells * weights for _, cells, weights in _taps(counted, one))
    if skips_nan:
        all_taps = np.prod([one.weights.sum() for one in filters], dtype=float) or np.nan
        sums = sums / (np.where(counted == 0, np.nan, counted) * like.dtype.type(1 / all_taps))
    memory, _, out = strided(rng, counted.shape, np.dtype(target), False)
    before, kept = memory.copy(), out.copy()
    results = [
        converted_by_kernel(NUMPY, x, like, borders, filters, conversion, one)
        for one in (None, out)
    ]
    for result in results:
        if result is not None:
            expected = as_result(NUMPY, sums, conversion)
            assert np.array_equal(result, expected, equal_nan=True), seed
    out[...] = kept
    assert memory.tobytes() == before.tobytes(), f"{seed} wrote between the cells of out"
    return results[0] is not None
