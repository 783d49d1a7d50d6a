"""Seeded arrays for the kernel's shuffles: short rows, and views of pixels."""

import math
import random

import numpy as np

import anypad

from .. import oracle


def _cells(rng, shape, dtype):
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(rng.randbytes(nbytes), dtype).reshape(shape).copy()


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
    x = _cells(rng, (rng.randint(1, 3), rng.randint(1, 6), length), dtype)
    widths = [(rng.randint(0, most), rng.randint(0, most)) for most in (1, 3, widest)]
    _check_copy(rng, x, widths, seed)


def check_pixels(seed):
    """Views of an image whose channels are reversed, picked or moved to the front."""
    rng = random.Random(seed)
    shape = rng.randint(1, 3), rng.randint(28, 90), rng.choice([1, 2, 3, 3, 4, 5, 9, 16])
    image = _cells(rng, shape, rng.choice(["u1", "u1", "u2", "u4"]))
    channels = rng.choice([slice(None, None, -1), slice(3), slice(None, None, 2), slice(None)])
    x = image[:, :: rng.choice([1, 1, -1, 2]), channels]
    widths = [(rng.randrange(3), rng.randrange(3)), (rng.randrange(40), rng.randrange(5))]
    widths.append(rng.choice([(0, 0), (0, 0), (0, 1), (2, 1)]))
    if rng.random() < 0.3:
        x = x.transpose(2, 0, 1)
        widths = [widths[2], *widths[:2]]
    _check_copy(rng, x, widths, seed)
    colour = _cells(rng, x.shape[-1:], x.dtype)
    expected = np.broadcast_to(colour, (x.shape[0] + 2, x.shape[1] + 3, len(colour))).copy()
    expected[1:-1, 3:] = x
    assert np.array_equal(anypad.pad(x, {0: 1, 1: (3, 0)}, anypad.Constant(colour)), expected), seed
