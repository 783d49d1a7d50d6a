"""Seeded arrays for the kernel's means, maxima and minima."""

import random

import numpy as np

import anypad

from ..matrix import assert_same, sample
from .plans import strided

REDUCED = ["maximum", "mean", "minimum"]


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
