"""NumPy's masked arrays, taken apart into data and a mask, and put together again."""

from collections.abc import Sequence

import numpy as np

from .._core.adapter import Array
from .numpy import ADAPTER


def split(x: Array) -> tuple[Array, Array | None]:
    """Views of the data and of the mask, which may not exist."""
    mask = np.ma.getmask(x)
    return np.asarray(x), None if mask is np.ma.nomask else mask


def joined(data: Array, mask: Array | None, like: Array) -> Array:
    result = np.ma.MaskedArray(
        data, np.ma.nomask if mask is None else mask, hard_mask=like.hardmask
    )
    result._fill_value = like._fill_value  # Reading `fill_value` would set the input's default.
    return result


def stacked(items: Sequence[Array]) -> Array:
    masks = [np.ma.getmaskarray(x) for x in items]
    return joined(ADAPTER.stack([np.asarray(x) for x in items]), ADAPTER.stack(masks), items[0])


def store(out: Array, result: Array) -> None:
    np.asarray(out)[...] = np.asarray(result)
    if np.ma.getmask(out) is np.ma.nomask:
        out.mask = np.ma.getmask(result)
    else:
        np.ma.getmask(out)[...] = np.ma.getmask(result)  # also where the mask is hard
