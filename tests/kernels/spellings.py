"""Seeded calls, ordinary and malformed, on which the C kernel must agree with Python."""

import math
import random
import sys
from contextlib import contextmanager

import ml_dtypes
import numpy as np

import anypad
from anypad import _calls
from anypad._executors import settings

from .. import oracle

DTYPES = [
    *"?bBhHiIqQefdFD", ">i4", ">f4", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3, ml_dtypes.int4, "U2", "M8[s]", "g",
]  # fmt: skip
NUMBERS = [0, 1, 1, 2, 2, 3, 9, np.int64(2), np.uint8(1), np.array(2)]
JUNK = [-1, True, 1.0, None, "1", b"1", 2**70, np.float32(1), np.True_, (), [[1]], range(2), int]
FILLS = [
    0, 1, -1, 2, True, 127, 128, -128, -129, 255, 256, 65504, 65519, 65520, 2**31, 2**53 + 1,
    2**63 - 1, 2**63, -(2**63), 2**64 - 1, -0.0, 0.1, 2.5, 1 + 2**-11 + 2**-40, 1 + 2**-8, 2**-25,
    2**-24 * 1.5, 1e-45, 5e-324, 3.4028235e38, 3.4028236e38, 1e300, math.inf, -math.inf, math.nan,
    -math.nan, 1j, np.float16(0.1), np.float32(1e-40), np.int8(-3), np.uint64(2**64 - 1),
    np.array(1.5), np.timedelta64(1), b"abcd", "1", None,
]  # fmt: skip


def _rows(rng, ndim, one):
    def pair():
        return rng.choice([tuple, list])(one() for _ in range(rng.choice([2] * 9 + [1, 1, 3])))

    keys = rng.sample(range(-ndim - 1, ndim + 1), rng.randint(0, min(ndim + 1, 2)))
    return rng.choice([
        one,
        pair,
        lambda: [pair() for _ in range(rng.choice([ndim, ndim, ndim, 1, 2]))],
        lambda: {key: rng.choice([one, pair, pair])() for key in keys},
    ])()  # fmt: skip


def random_call(seed):
    """A function, its array and its other arguments."""
    rng = random.Random(seed)
    shape = [rng.choice([1, 2, 3, 7, 7, 9, 0 if seed % 9 == 0 else 5]) for _ in range(seed % 5)]
    function = rng.choice([anypad.pad, anypad.pad, anypad.window, anypad.pad_adjoint])
    dtype = rng.choice("fdFi" if function is anypad.pad_adjoint else DTYPES)
    x = np.random.default_rng(seed).integers(0, 7, shape).astype(dtype)
    x = x.transpose(rng.sample(range(x.ndim), x.ndim)) if rng.random() < 0.3 else x
    numbers = NUMBERS + [-5, -2, 2**61, -(2**61)] * (function is anypad.window)

    def number():
        return rng.choice(JUNK if rng.random() < 0.03 else numbers[: -2 if seed % 50 else None])

    def fill():
        return rng.choice([rng.choice(FILLS), rng.gauss(0, 1) * 2.0 ** rng.randint(-30, 20), 3])

    keywords = {"mode": _rows(rng, x.ndim, lambda: rng.choice(oracle.COPYING))}
    if rng.random() < 0.5:
        keywords = rng.choice([{"mode": anypad.Constant(fill())}, {"constant_values": fill()}])
    if rng.random() < 0.15:
        keywords["constant_values"] = _rows(rng, x.ndim, fill)
    if rng.random() < 0.3:
        keywords["axis"] = tuple(rng.sample(range(-x.ndim, 1), rng.randint(0, x.ndim)))
    return function, x, _rows(rng, x.ndim, number), keywords


def outcome(function, x, extent, keywords):
    try:
        result = function(x, extent, **keywords)
    except (TypeError, ValueError, OverflowError, MemoryError) as error:
        return type(error).__name__, str(error)
    bits = result.tolist() if result.dtype == np.longdouble else result.tobytes()
    order = [stride for stride, size in zip(result.strides, result.shape, strict=True) if size > 1]
    return result.dtype, result.shape, repr(bits), result.size and function is anypad.pad and order


@contextmanager
def in_fresh_python():
    kept = settings.PURE, _calls.REQUESTS, _calls.PLANS
    settings.PURE, _calls.REQUESTS, _calls.PLANS = True, _calls.Cache(), _calls.Cache()
    try:
        yield
    finally:
        settings.PURE, _calls.REQUESTS, _calls.PLANS = kept


def check_call(seed):
    """Compare the kernel behind warm caches with Python behind none. Returns if it is valid."""
    call = random_call(seed)
    with in_fresh_python():
        expected = outcome(*call)
    assert outcome(*call) == expected, (seed, call)
    held = [call[1], *[call[2]] * isinstance(call[2], (list, dict))]
    counts = [sys.getrefcount(value) for value in held]
    assert outcome(*call) == expected, (seed, call)
    assert counts == [sys.getrefcount(value) for value in held], seed
    return not isinstance(expected[0], str)
