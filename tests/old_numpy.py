"""A right `numpy.pad` for NumPy 1, since many tests take it as their yardstick.

In a border that is wider than its axis, `wrap` loses the period before NumPy 1.25, and the mirrors
lose it before NumPy 2.
"""

import numpy as np

_own_pad = np.pad


def _one_period(mode, size):
    cells = np.arange(size)
    way_back = {"wrap": cells[:0], "symmetric": cells[::-1], "reflect": cells[-2:0:-1]}
    return np.concatenate([cells, way_back[mode]])


def _pad(array, pad_width, mode="constant", **options):
    padded = _own_pad(array, pad_width, mode, **options)
    repeats = mode in ("wrap", "symmetric", "reflect") and options.get("reflect_type") != "odd"
    if repeats and padded.size:
        pairs = np.broadcast_to(pad_width, (padded.ndim, 2)).tolist()
        sources = []
        for size, (before, after) in zip(np.shape(array), pairs, strict=True):
            period = _one_period(mode, size)
            sources.append(period[np.arange(-before, size + after) % len(period)])
        padded[...] = np.asarray(array)[np.ix_(*sources)]
    return padded


def mend_pad():
    if np.lib.NumpyVersion(np.__version__) < "2.0.0":
        np.pad = _pad
