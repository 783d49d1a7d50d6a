"""`correlate` on integer images beside OpenCV, and with `skip_nan` beside a plain filter.

The rows are as in targets.py.
"""

import itertools
import os
from functools import partial

import numpy as np

import anypad

from .targets import named, row
from .timing import compare
from .workloads import near

IMAGES = [(224, 224, 3), (1000, 1000), (1080, 1920, 3)]
SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], "float32")


def mean_of(rng, size):
    weights = rng.random((size, size), "float32")
    return weights / weights.sum()


def beside(ours, own):
    assert np.abs(ours().astype(int) - own()).max() <= 1  # A sum near a half may round either way.
    return compare({"anypad": ours, "own": own})


def integers(rng):
    import cv2

    if os.environ.get("OMP_NUM_THREADS") == "1":
        cv2.setNumThreads(1)
    for shape, dtype in itertools.product(IMAGES, ("uint8", "uint16")):
        x = rng.integers(0, np.iinfo(dtype).max, (*near(rng, shape[:2]), *shape[2:]), dtype)
        filtered = partial(anypad.correlate, x, mode="reflect", axis=(0, 1), dtype=dtype)
        kernels = {"3x3": mean_of(rng, 3), "5x5": mean_of(rng, 5), "3x3 with zeros": SHARPEN}
        for name, kernel in kernels.items():
            times = beside(partial(filtered, kernel), partial(cv2.filter2D, x, -1, kernel))
            group = f"uint8, {name}" if dtype == "uint8" else "uint16, 3x3 and 5x5"
            yield row(group, "cv2.filter2D", 1, named(x, name), times)
        for size in (3, 5, 7, 11, 31):
            taps = cv2.getGaussianKernel(size, size / 4).astype("float32").ravel()
            own = partial(cv2.sepFilter2D, x, -1, taps, taps)
            times = beside(partial(filtered, {0: taps, 1: taps}), own)
            lengths = "3 to 31" if dtype == "uint16" else "3 and 5" if size <= 5 else "7 to 31"
            group = f"{dtype}, separable, {lengths} taps"
            yield row(group, "cv2.sepFilter2D", 1, named(x, size, "taps"), times)


def holes(rng):
    for shape, dtype in itertools.product(IMAGES, ("float32", "float64")):
        full = rng.random((*near(rng, shape[:2]), *shape[2:]), dtype)
        masked = np.ma.masked_less(full, 0.05)
        bell = np.hanning(13)[1:-1]
        kernels = {"3x3": mean_of(rng, 3), "7x7": mean_of(rng, 7), "separable": {0: bell, 1: bell}}
        arrays = {"`skip_nan`": masked.filled(np.nan), "`skip_nan` on a masked array": masked}
        for (name, kernel), (group, x) in itertools.product(kernels.items(), arrays.items()):
            filtered = partial(anypad.correlate, kernel=kernel, mode="reflect", axis=(0, 1))
            ours = partial(filtered, x, skip_nan=True)
            times = compare({"anypad": ours, "own": partial(filtered, full)})
            yield row(group, "a plain filter", 2.5, named(x, name), times)


def suite(rng):
    yield from integers(rng)
    yield from holes(rng)
