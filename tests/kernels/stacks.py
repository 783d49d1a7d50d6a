"""Random batches for the C kernel: any strides, empty items, long rows, and lists."""

import random

import numpy as np

import anypad

from .. import oracle
from ..batches import random_batch


def scattered(rng, x):
    """A copy in another order of axes, which may run backwards or skip cells."""
    order, steps = rng.sample(range(x.ndim), x.ndim), rng.choices([1, 1, 2, -1], k=x.ndim)
    room = np.empty([x.shape[axis] * abs(steps[axis]) for axis in order], x.dtype)
    view = room.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = x
    return view


def check_stack(seed):
    """Returns the batch's description."""
    rng = random.Random(seed)
    modes = ["constant"] if seed % 2 else [*oracle.COPYING, "constant", "colour"]
    batch = random_batch(
        seed, ["uint8", "int16", "int64", "complex128"], modes, rng.choice([5, 40])
    )
    items, expected = [rng.choice([x, x, scattered(rng, x)]) for x in batch.items], batch.expected()
    if expected.dtype == int and expected.ndim == 2 and expected.any() and any(map(len, items)):
        items = [x.tolist() for x in items]
    out = rng.choice([None, None, scattered(rng, np.ones_like(expected))])
    result, mask = batch.stack(items, return_mask=True, out=out)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape), seed
    assert result.tobytes() == expected.tobytes(), seed
    assert np.array_equal(mask, batch.mask()), seed
    return batch


def check_long_fill(seed):
    """Rows and borders of many patterns, in items whose size does not divide a pattern."""
    rng = random.Random(seed)
    dtype, size = rng.choice(["S3", "S7", "S300"]), rng.randint(1, 700)
    items = [np.arange(rng.randrange(size)).astype(dtype) for _ in range(4)]
    batch = anypad.pad_stack(items, size=size, side="both", constant_values=b"abc")
    for row, x in zip(batch, items, strict=True):
        before = (size - len(x)) // 2
        assert row.tolist() == [b"abc"] * before + x.tolist() + [b"abc"] * (size - len(x) - before)
