"""Seeded random inputs for the kernels: any strides, alignment, item size and byte order."""

import random
from typing import NamedTuple

import numpy as np

from .. import oracle

ITEMS = ["u1", "u2", "u4", "u8", "c16", ">u2", ">u4", "S3", "S7", "S24"]


class Case(NamedTuple):
    memory: np.ndarray  # exactly the bytes that x spans, after up to 15 that misalign it
    offset: int
    x: np.ndarray
    bounds: dict
    mode: dict
    options: dict
    expected: np.ndarray


def strided(rng, shape, dtype, aligned):
    order, strides, step = list(range(len(shape)))[::-1], [0] * len(shape), dtype.itemsize
    if rng.random() < 0.3:
        rng.shuffle(order)
    for axis in order:
        strides[axis] = step * rng.choice([1, 1, 1, 1, 1, 1, 2, -1, 0])
        step = max(abs(strides[axis]) * shape[axis], step)
    moves = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    skew = rng.choice([0, rng.randrange(16)])
    skew -= skew % dtype.itemsize if aligned else 0
    offset = skew - sum(move for move in moves if move < 0)
    size = offset + sum(move for move in moves if move > 0) + dtype.itemsize
    memory = np.frombuffer(rng.randbytes(size), "u1").copy()
    if dtype.kind == "c":
        memory &= 0x3F  # no NaN, which would not compare
    return memory, offset, np.ndarray(shape, dtype, memory, offset, strides)


def random_case(seed, items=ITEMS, aligned=False, most_axes=4):
    """A window, which is a plain pad more often than not, and what it must give."""
    rng = random.Random(seed)
    shape = [rng.choice([1, 2, 3, 3, 5]) for _ in range(rng.randint(1, most_axes))]
    shape[rng.choice([-1, rng.randrange(len(shape))])] = rng.choice([1, 4, 14, 33, 70, 150, 300])
    memory, offset, x = strided(rng, shape, np.dtype(rng.choice(items)), aligned)
    bounds, mode, fills, expected = {}, {}, {}, x
    for axis in sorted(rng.sample(range(x.ndim), rng.randint(1, min(x.ndim, 3)))):
        n, widths = shape[axis], [0, 1, 1, 1, 2, 3, 6] + [45] * (expected.size < 2000)
        bounds[axis] = (-rng.choice(widths), n + rng.choice(widths))
        if rng.random() < 0.15:
            start = rng.randint(-9, n + 9)
            bounds[axis] = (start, start + rng.randint(1, n + 9))
        first = rng.choice(oracle.COPYING)
        mode[axis] = (first, rng.choice([first, rng.choice(oracle.COPYING)]))
        fills[axis] = rng.choice([(0, 0), (7, 7), (rng.randrange(99), 1)])
        positions = range(*bounds[axis])
        ways = [mode[axis][i >= 0].replace("constant", "edge") for i in positions]
        expected = expected.take(
            [oracle.source(*p) for p in zip(positions, [n] * len(ways), ways, strict=True)], axis
        )
        for k, i in enumerate(positions):
            if not 0 <= i < n and mode[axis][i >= 0] == "constant":
                np.moveaxis(expected, axis, 0)[k] = fills[axis][i >= 0]
    constant = any("constant" in pair for pair in mode.values())
    options = {"constant_values": fills} if constant else {}
    return Case(memory, offset, x, bounds, mode, options, expected.astype(x.dtype))
