"""Seeded calls, ordinary and malformed, on which the C kernel must agree with Python."""

import math
import random
import re
import sys
import warnings
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np

import anypad
from anypad._core import settings

from .. import oracle
from ..caches import set_aside
from ..matrix import sample

try:
    from ml_dtypes import bfloat16, float8_e4m3, float8_e4m3fn, float8_e5m2, int4

    NARROW_DTYPES = [bfloat16, float8_e5m2, float8_e4m3fn, float8_e4m3, int4]
except ImportError:  # It has no wheel for musl.
    NARROW_DTYPES = []

DTYPES = [
    *"?bBhHiIqQefdFD", ">i4", ">f4", *NARROW_DTYPES, "U2", "M8[s]", "g",
]  # fmt: skip
COMPUTED = [*"ffddbBhHiIqQ"]  # the dtypes that the kernel computes borders in
NUMBERS = [0, 1, 1, 2, 2, 3, 9, np.int64(2), np.uint8(1), np.array(2)]
JUNK = [-1, True, 1.0, None, "1", b"1", 2**70, np.float32(1), np.True_, (), [[1]], range(2), int]
FILLS = [
    0, 1, -1, 2, True, 127, 128, -128, -129, 255, 256, 65504, 65519, 65520, 2**31, 2**53 + 1,
    2**63 - 1, 2**63, -(2**63), 2**64 - 1, -0.0, 0.1, 2.5, 1 + 2**-11 + 2**-40, 1 + 2**-8, 2**-25,
    2**-24 * 1.5, 1e-45, 5e-324, 3.4028235e38, 3.4028236e38, 1e300, math.inf, -math.inf, math.nan,
    -math.nan, 1j, np.float16(0.1), np.float32(1e-40), np.int8(-3), np.uint64(2**64 - 1),
    np.array(1.5), np.timedelta64(1, "s"), b"abcd", "1", None,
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


def _value(rng, x, number):
    """A rule's value: a number, a tuple or a list, or an array that may or may not fit."""
    sizes = x.shape[rng.randint(0, x.ndim) :]  # Two more cells may be an axis's padded size.
    shape = [
        rng.choice([1, 1, 1, 1, size, size + 2, rng.randint(2, 3)]) for size in sizes
    ]  # or a width
    dtype = rng.choice([x.dtype] * 5 + ["f8"])
    array = np.random.default_rng(len(shape)).integers(0, 7, shape).astype(dtype)
    listed = [number() for _ in range(rng.choice([1, 3, *x.shape[-1:] * 3]))]
    part_of_x = x[(..., *[slice(rng.choice([1, 1, None]))] * x.ndim)]
    return rng.choice(
        [number(), number(), array, array.T.copy().T, tuple(listed), listed, part_of_x]
    )


def _computed(rng, x, number):
    """The keywords for modes of any kind."""

    def one():
        value, centering = _value(rng, x, number), rng.choice(["cell", "node"])
        return rng.choice([
            *oracle.MODES, "linear_ramp", "empty", anypad.Constant(value), anypad.Constant(value),
            anypad.Dirichlet(value, centering=centering), anypad.Neumann(value, spacing=0.3),
            anypad.Robin(rng.choice([2, -1]), rng.choice([1, 0.7]), value, centering=centering),
        ])  # fmt: skip

    mode = rng.choice([one, one, lambda: {i: (one(), one()) for i in range(x.ndim)}])()
    names = re.findall(r"'(\w+)'", repr(mode))
    keywords = {"mode": mode}
    for option, users, value in [
        ("reflect_type", {"reflect", "symmetric"}, "odd"),
        ("end_values", {"linear_ramp"}, _rows(rng, x.ndim, number)),
        ("stat_length", set(oracle.STATISTICS), rng.choice([0, 1, (2, 3), None])),
    ]:
        if users & set(names) and rng.random() < 0.7:
            keywords[option] = value
    return keywords


def _into_buffer(seed, x, widths, **keywords):
    """`pad` with an `out` that is in any order, and now and then has gaps."""
    rng, shape = (
        random.Random(seed),
        anypad.padded_shape(x.shape, widths, axis=keywords.get("axis")),
    )
    out = np.zeros((*shape[::-1], rng.choice([1, 1, 1, 2])), x.dtype)[..., 0].T
    out = out if rng.random() < 0.5 else out.copy()
    assert anypad.pad(x, widths, out=out, **keywords) is out
    return out


def _halo(x, widths, **keywords):
    return anypad.fill_halo(
        x.copy("K")[(..., *[slice(None, None, -1)][: x.ndim])], widths, **keywords
    )


def random_call(seed):
    """A function, its array and its other arguments."""
    rng = random.Random(seed)
    sizes = [1, 2, 3, 7, 7, 9, 0 if seed % 9 == 0 else 5, 70 if seed % 7 == 0 else 12]
    shape = [rng.choice(sizes[: None if axis < 2 else -1]) for axis in range(seed % 5)][::-1]
    function = rng.choice(
        [anypad.pad] * 3 + [anypad.window, anypad.pad_adjoint, _halo, partial(_into_buffer, seed)]
    )
    computes = function is not anypad.pad_adjoint and rng.random() < 0.5
    dtype = rng.choice(
        "fdFi" if function is anypad.pad_adjoint else DTYPES + COMPUTED * 3 * computes
    )
    x = np.random.default_rng(seed).integers(0, 7, shape).astype(dtype)
    if computes and dtype in COMPUTED and rng.random() < 0.5:
        x = sample(shape, dtype, seed)
        if x.dtype.kind == "f" and x.size and rng.random() < 0.3:
            x.flat[0] = rng.choice([math.inf, -0.0, np.finfo(dtype).max])
            factor = rng.choice([1, 1, np.finfo(dtype).tiny])
            if np.isfinite(x).all():  # Beside an infinity, only Python's steps would underflow.
                x *= factor
    order = (0, 3, 1, 2) if x.ndim == 4 and seed % 2 else rng.sample(range(x.ndim), x.ndim)
    x = x.transpose(order) if rng.random() < 0.3 else x
    numbers = NUMBERS + [-5, -2, 2**61, -(2**61)] * (function is anypad.window)
    far = seed % 50 == 0 and not computes

    def number():
        return rng.choice(JUNK if rng.random() < 0.03 else numbers[: None if far else -2])

    def fill():
        return rng.choice([rng.choice(FILLS), rng.gauss(0, 1) * 2.0 ** rng.randint(-30, 20), 3])

    keywords = {"mode": _rows(rng, x.ndim, lambda: rng.choice(oracle.COPYING))}
    if rng.random() < 0.5:
        keywords = rng.choice([{"mode": anypad.Constant(fill())}, {"constant_values": fill()}])
    if rng.random() < 0.15:
        keywords["constant_values"] = _rows(rng, x.ndim, fill)
    if computes:
        keywords = _computed(rng, x, lambda: rng.choice([0, 1, 5, 5, 100, fill()]))
    if rng.random() < (0.1 if computes else 0.3):
        keywords["axis"] = tuple(rng.sample(range(-x.ndim, 1), rng.randint(0, x.ndim)))
    extent = _rows(rng, x.ndim, number)
    if rng.random() < 0.1:
        shape = rng.choice([(), (1,), (2,), (x.ndim, 2), (x.ndim, 1), (1, 2), (0, 2), (2, 2, 1)])
        extent = np.random.default_rng(seed).integers(0, 4, shape).astype(rng.choice("qqBf?"))
    return function, x, extent, keywords


def _stacked(items, size, **keywords):
    """`pad_stack`. A batch and its mask are given as one array, which spells them both out."""
    made = anypad.pad_stack(items, size=size, **keywords)
    if not isinstance(made, tuple):
        return made
    return np.frombuffer(repr([(x.dtype, x.shape, x.tolist()) for x in made]).encode(), "u1")


def random_sized_call(seed):
    """The same for `pad_to`, `pad_stack` and `unpad`."""
    rng = random.Random(seed)
    rank = rng.choice([1, 1, 2, 3])
    dtype = rng.choice(["u1", "i8", "f4", "f8", ">i4"])
    shapes = [[rng.choice([0, *[1, 2, 5, 8] * 5]) for _ in range(rank)] for _ in range(3)]
    items = [np.random.default_rng(seed).integers(0, 7, shape).astype(dtype) for shape in shapes]

    def number():
        return rng.choice(JUNK if rng.random() < 0.03 else [*NUMBERS, 8, 12, 12])

    def sizes():
        count = rng.choice([rank, rank, rank, 1, 2])
        listed = rng.choice([tuple, list])(number() for _ in range(count))
        return rng.choice([None, number(), listed, listed])

    keywords = {}
    if rng.random() < 0.3:
        keywords["axis"] = rng.choice([0, -1, tuple(rng.sample(range(-rank, 1), rank))])
    function = rng.choice([anypad.pad_to, anypad.pad_to, _stacked, _stacked, anypad.unpad])
    if function is anypad.unpad:
        return function, items[0], _rows(rng, rank, number), keywords
    for name, value in [
        ("multiple", sizes()),
        ("side", rng.choice([*["after", "before", "both", "both"] * 5, "left", None])),
        ("odd", rng.choice([*["after", "before"] * 9, "both", 1])),
        ("larger", rng.choice([*["raise", "keep", "crop", "crop"] * 5, "cut", True])),
        ("larger", "crop"),
        ("mode", rng.choice([*oracle.COPYING, "linear_ramp", "maximum", anypad.Constant((1, 2))])),
    ]:
        if rng.random() < 0.5:
            keywords[name] = value
    if "mode" not in keywords and rng.random() < 0.5:
        keywords["constant_values"] = rng.choice([3, (1, 2), 0.5, rng.choice(FILLS)])
    if function is anypad.pad_to:
        return function, items[0], sizes(), keywords
    keywords["return_mask"] = rng.choice([False, False, True, True, 1])
    if rank == 1 and rng.random() < 0.5:
        items = [x.tolist() for x in items]
        items[-1] += rng.choice([[], [], [], [2], [0.5], [True], [2**53 + 1], [2**63], [math.nan]])
    return function, rng.choice([list, tuple])(items), sizes(), keywords


class _Rounded:
    """Floats that were added up in some order. Others are equal if they differ only by that."""

    def __init__(self, cells):
        self.cells = cells

    def __eq__(self, other):
        limits = np.finfo(self.cells.dtype)
        largest = np.abs(self.cells[np.isfinite(self.cells)]).max(initial=limits.tiny)
        slack = 100 * float(limits.eps) * float(largest)
        return np.allclose(self.cells, other.cells, rtol=0, atol=slack, equal_nan=True)


def outcome(function, x, extent, keywords):
    """All that a caller can tell: the error, or the result's bits and order, and the warnings."""
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn"):
        warnings.simplefilter("always")
        try:
            result = function(x, extent, **keywords)
        except (TypeError, ValueError, OverflowError, MemoryError) as error:
            return type(error).__name__, str(error)
    bits = result.tolist() if result.dtype == np.longdouble else result.tobytes()
    if result.dtype.kind == "f" and "constant_values" not in keywords and np.isnan(result).any():
        bits = result.tolist()  # Arithmetic may give a NaN either sign.
    cells = repr(bits)
    if result.dtype in ("f4", "f8") and "'mean'" in repr(keywords.get("mode")):
        cells = _Rounded(result)
    order = [stride for stride, size in zip(result.strides, result.shape, strict=True) if size > 1]
    order = result.size and function is anypad.pad and order
    return result.dtype, result.shape, cells, order, {str(one.message) for one in caught}


@contextmanager
def in_fresh_python():
    with mock.patch.object(settings, "PURE", True), set_aside():
        yield


def _objects_in(value):
    """All that an argument is made of, but for the objects that any code may hold."""
    if isinstance(value, anypad.Boundary):
        return [value, *_objects_in(list(vars(value).values()))[1:]]
    if isinstance(value, (tuple, list, dict)) and value:
        parts = value.values() if isinstance(value, dict) else value
        return [value, *[found for part in parts for found in _objects_in(part)]]
    return [value] if isinstance(value, (np.ndarray, np.generic, float)) else []


def check_call(seed):
    return _compare(seed, random_call(seed))


def check_sized_call(seed):
    return _compare(seed, random_sized_call(seed))


def _compare(seed, call):
    """Compare the kernel behind warm caches with Python behind none. Returns if it is valid."""
    with in_fresh_python():
        expected = outcome(*call)
    assert outcome(*call) == expected, (seed, call)
    held = _objects_in(call[1:])
    counts = [sys.getrefcount(value) for value in held]
    assert outcome(*call) == expected, (seed, call)
    assert counts == [sys.getrefcount(value) for value in held], seed
    return not isinstance(expected[0], str)
