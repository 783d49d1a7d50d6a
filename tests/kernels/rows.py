"""Seeded arrays for the kernel's vector loops: short rows, pixels, and lanes that are reduced."""

import random

import numpy as np

import anypad

from .. import oracle
from ..matrix import assert_same, sample
from .plans import strided

REDUCED = ["maximum", "mean", "minimum"]


def _check_copy(rng, x, widths, seed):
    mode = rng.choice(oracle.COPYING)
    fills = [(rng.randrange(3), rng.randrange(3)) for _ in widths]
    options = {"constant_values": rng.choice([7, fills])} if mode == "constant" else {}
    expected = np.pad(x, widths, mode, **options)
    assert anypad.pad(x, widths, mode, **options).tobytes() == expected.tobytes(), seed


def check_short_rows(seed):
    """Rows of any length up to 2 kB, whose borders are from nothing to a few vectors wide."""
    rng = random.Random(seed)
    dtype = np.dtype(rng.choice(["u1", "u1", "u2", "u4", "u8"]))
    length = 1 + rng.randrange(rng.choice([40, 100, 300, 2100]) // dtype.itemsize)
    widest = rng.choice([3, 20, 70]) // dtype.itemsize + 1
    x = sample((rng.randint(1, 3), rng.randint(1, 6), length), dtype, seed)
    widths = [(rng.randint(0, most), rng.randint(0, most)) for most in (1, 3, widest)]
    _check_copy(rng, x, widths, seed)


def check_pixels(seed):
    """Views of an image whose channels are reversed, picked or moved to the front."""
    rng = random.Random(seed)
    shape = rng.randint(1, 3), rng.randint(28, 90), rng.choice([1, 2, 3, 3, 4, 5, 9, 16])
    image = sample(shape, rng.choice(["u1", "u1", "u2", "u4"]), seed)
    channels = rng.choice([slice(None, None, -1), slice(3), slice(None, None, 2), slice(None)])
    x = image[:, :: rng.choice([1, 1, -1, 2]), channels]
    widths = [(rng.randrange(3), rng.randrange(3)), (rng.randrange(40), rng.randrange(5))]
    widths.append(rng.choice([(0, 0), (0, 0), (0, 1), (2, 1)]))
    if rng.random() < 0.3:
        x = x.transpose(2, 0, 1)
        widths = [widths[2], *widths[:2]]
    _check_copy(rng, x, widths, seed)
    colour = sample(x.shape[-1], x.dtype)
    expected = np.broadcast_to(colour, (x.shape[0] + 2, x.shape[1] + 3, len(colour))).copy()
    expected[1:-1, 3:] = x
    assert_same(anypad.pad(x, {0: 1, 1: (3, 0)}, anypad.Constant(colour)), expected)


def _statistic(lanes, mode, axis):
    """Integer means are worked out exactly, and rounded half to even."""
    if mode != "mean":
        return getattr(np, mode).reduce(lanes, axis, keepdims=True)
    if lanes.dtype.kind == "f":
        return lanes.mean(axis, np.longdouble, keepdims=True).astype(lanes.dtype)
    count = lanes.shape[axis]
    totals = lanes.astype(object).sum(axis, keepdims=True)
    quotients = totals // count
    twice_the_rest = 2 * (totals % count)
    rounds_up = twice_the_rest + quotients % 2 > count
    return (quotients + rounds_up.astype(object)).astype(lanes.dtype)


def _with_statistics(x, widths, mode, lengths):
    for axis, (before, after) in widths.items():
        first = x.take(range(x.shape[axis])[: lengths[0]], axis)
        last = x.take(range(x.shape[axis])[::-1][: lengths[1]], axis)
        leading = _statistic(first, mode, axis).repeat(before, axis)
        trailing = _statistic(last, mode, axis).repeat(after, axis)
        x = np.concatenate([leading, x, trailing], axis)
    return x


def check_statistics(seed):
    """Lanes of any length and stride, with the extremes of each dtype among their cells."""
    rng = random.Random(seed)
    dtype = np.dtype(rng.choice("bBBhHiIqQffdd"))
    mode = rng.choice(REDUCED)
    shape = [rng.choice([1, 3, 4, 15, 16, 17, 33]) for _ in range(rng.randint(1, 3))]
    shape[rng.randrange(len(shape))] = rng.choice([7, 8, 9, 70, 130, 257, 1030])
    x = strided(rng, shape, dtype, aligned=False)[2]
    x[...] = sample(shape, dtype, seed)
    if dtype.kind != "f" and rng.random() < 0.2:
        x[...] = rng.choice([np.iinfo(dtype).min, np.iinfo(dtype).max])
    if dtype.kind == "f" and rng.random() < 0.4:
        cell = tuple(rng.randrange(size) for size in shape)
        x[cell] = rng.choice([np.nan, -np.nan, np.inf, -np.inf])
    axes = sorted(rng.sample(range(x.ndim), rng.randint(1, x.ndim)))
    widths = {axis: (rng.randrange(4), rng.randrange(4)) for axis in axes}
    lengths = rng.choice([(None, None), (None, None), (2, 20), (100, None)])
    result = anypad.pad(x, widths, mode, stat_length=lengths)
    is_exact = mode != "mean" and not np.isnan(x).any()
    assert_same(result, _with_statistics(x, widths, mode, lengths), is_exact)
