"""A check for a host that has NumPy and nothing more: `python -m tests.kernels.bare`."""

import platform
from unittest import mock

import numpy as np

import anypad
from anypad._core import settings
from anypad._kernels import host

from .. import oracle
from ..caches import forget_all
from . import filters, rows
from .plans import random_case


def check_boxes():
    x = np.random.default_rng(0).uniform(-99, 99, (50, 70)).astype("float32")
    starts = anypad.tile_starts(x.shape, (9, 45), overlap=(4, 7))
    tiles = anypad.patches(x, starts, (9, 45), "reflect")
    for (top, left), tile in zip(starts, tiles, strict=True):
        assert (tile == anypad.window(x, [(top, top + 9), (left, left + 45)], "reflect")).all()
    np.testing.assert_allclose(anypad.stitch(tiles, starts, x.shape), x, atol=1e-4)
    lengths = np.arange(21, 71)
    real = np.where(np.arange(70) < lengths[:, None], x, 0)
    assert (anypad.repad(x, lengths) == real).all()
    assert (anypad.pad_packed(*anypad.pack(x, lengths)) == real).all()


def check():
    check_boxes()
    for seed in range(500):
        case = random_case(seed)
        result = anypad.window(case.x, case.bounds, case.mode, **case.options)
        assert result.tobytes() == case.expected.tobytes(), seed
    for seed in range(200):
        rows.check_short_rows(seed)
        rows.check_pixels(seed)
    widths = {0: (1, 7), 1: (12, 2)}
    for dtype in ("float32", "float64", "int64"):
        x = np.random.default_rng(0).uniform(-99, 99, (3, 5)).astype(dtype)
        for mode in oracle.MODES:
            expected = oracle.pad(x, widths, mode)
            np.testing.assert_allclose(anypad.pad(x, widths, mode), expected, atol=1e-2)


if __name__ == "__main__":
    settings.THREAD_BYTES = 1
    with mock.patch.object(host, "_threads_for", return_value=(3, 0, True)) as launches:
        check()
        for seed in range(200):
            filters.check_c_kernel(seed)
    assert launches.call_count > 450, "the kernel did not run"
    settings.PURE = True
    forget_all()
    check()
    print(f"right on {platform.machine()}, with the kernel on three threads and without it")
