"""Random boxes for the C kernel: any strides, long rows, many patches, and malformed places."""

import random
from unittest import mock

import numpy as np

import anypad
from anypad._core import settings

from ..boxes import random_packed, random_patches, random_rows
from ..caches import forget_all
from ..matrix import assert_same, sample
from .stacks import scattered

DTYPES = ["uint8", "int16", "int32", "int64", "float32", "float64", "complex128"]
EXTREMES = [-1, 0, 1, 2, 7, 2**31, 2**60, -(2**61), 2**61, 2**63 - 1, -(2**63)]


def by_kernel(function):
    """The result, from a call that must not reach the routes in Python."""
    refuse = mock.Mock(side_effect=AssertionError("the kernel declined"))
    with mock.patch.multiple("anypad._boxes.indices", gather=refuse, scatter=refuse):
        return function()


def without_kernel(function):
    forget_all()
    with mock.patch.object(settings, "PURE", True):
        result = function()
    forget_all()
    return result


def check_boxes(seed, run=by_kernel):
    """The matrix holds Python's routes to the oracle, which is too slow for these sizes.

    Returns the case of patches.
    """
    rng = random.Random(seed)
    longest = rng.choice([3, 6, 6, 45])

    def check_same_as_python(function, exact=True):
        assert_same(run(function), without_kernel(function), exact, 1000)

    def laid_out(x):
        return rng.choice([x, x, scattered(rng, x)])

    case = random_patches(seed, DTYPES, longest=longest)
    x = laid_out(case.x)
    expected = without_kernel(lambda: case.cut(x, case.starts))
    out = rng.choice([None, scattered(rng, np.ones_like(expected))])
    assert_same(run(lambda: case.cut(x, case.starts, out=out)), expected)

    if case.batch_axis is None:
        count = rng.choice([1, 5, 60]) if expected[0].size < 2000 else 3
        starts = np.random.default_rng(seed).integers(-longest, longest, (count, len(case.axes)))
        patches = laid_out(sample((count, *expected.shape[1:]), x.dtype, seed))
        check_same_as_python(
            lambda: anypad.add_patches(scattered(rng, x), patches, starts, axis=case.axes), False
        )
        floats = patches.real.astype(rng.choice("fd")) % 2
        weight = np.floor(sample(patches.shape[rng.randint(1, patches.ndim) :]) + 1)
        check_same_as_python(
            lambda: anypad.stitch(floats, starts, x.shape, axis=case.axes, weight=weight), False
        )

    rows = random_rows(seed, DTYPES, longest)
    batch = laid_out(rows.batch)
    check_same_as_python(lambda: rows.repad(batch, rows.lengths))
    lengths = rows.lengths[:, 0] % (batch.shape[1] + 1)
    total = lengths.sum() + seed % 2
    check_same_as_python(lambda: anypad.pack(batch, lengths, side=rows.side, total=total)[0])
    packed = random_packed(seed, DTYPES, longest=rng.choice([6, 400]))
    if packed.offsets[-1] > packed.offsets[0]:
        values = laid_out(packed.values)
        check_same_as_python(lambda: packed.pad(values, packed.offsets))
    return case


def spoiled_extent(rng, case, dtype):
    """What the kernel reads for some patches, with a few numbers that may be anything."""
    count = len(case.starts)
    tracks = []
    for axis, length, starts in zip(case.axes, case.size, case.starts.T, strict=True):
        numbers = [starts.copy(), np.zeros(count, "i8"), np.full(count, case.x.shape[axis], "i8")]
        if rng.random() < 0.4:
            rng.choice(numbers)[rng.randrange(count)] = rng.choice(EXTREMES)
        tracks.append((axis if rng.random() < 0.95 else rng.choice(EXTREMES), length, *numbers))
    stacked = np.ones(case.cut(case.x, case.starts).shape, dtype)
    return count, tuple(tracks), case.batch_axis, stacked, stacked[0].copy()
