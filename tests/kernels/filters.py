"""Seeded random filters for the kernels. All numbers are small integers, so every sum is exact."""

import random
from typing import NamedTuple

import numpy as np

import anypad
from anypad._adapters.numpy import ADAPTER as NUMPY
from anypad._filters.by_kernel import FilterOperands, by_c_kernel, filter_by_kernel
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
    if by_c_kernel("tap sums", NUMPY, x, borders, operands) is None:
        assert None in filters[0].dilation, seed  # It has no sums for channels that are innermost.
        return False
    own = filters[0].axes[:1] if None in filters[0].dilation else ()
    for where, cells, _ in _taps(padded, filters[0]):
        summed = (cells * grad).sum(tuple(set(range(x.ndim)) - set(own)))
        assert np.array_equal(sums[where], summed), seed
    return True
