"""NumPy's masked arrays, also as Dask's chunks, taken apart and put together again."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.values import is_quantity


def split(x: Array) -> tuple[Array, Array | None]:
    """Views of the data and of the mask, which may not exist."""
    if not isinstance(x, np.ndarray):
        data, mask = [x.map_blocks(f, meta=f(x._meta)) for f in (np.asarray, np.ma.getmaskarray)]
        return data, mask
    if is_quantity(type(x.data)):
        raise TypeError(
            "cannot pad a mask around a quantity: its unit would be lost; pad its .data"
        )
    mask = np.ma.getmask(x)
    return np.asarray(x), None if mask is np.ma.nomask else mask


def split_fill(value: Any) -> tuple[Any, Any]:
    """`split`, with the default fill in the place of whatever lies under the mask."""
    if value is np.ma.masked:
        return 0, True
    if not isinstance(value, np.ndarray):
        return split(value)
    hides = value.recordmask.any()
    return (value.filled(0), np.ma.getmaskarray(value).copy()) if hides else (value.data, None)


def blank(x: Array, attached: bool) -> Array:
    """A mask that hides nothing, for an array with none. Only an `attached` one takes memory."""
    if attached:
        x.mask = False
        return np.ma.getmask(x)
    return np.broadcast_to(np.ma.make_mask_none((), x.dtype), x.shape)


def joined(data: Array, mask: Any, like: Array) -> Array:
    if not isinstance(like, np.ndarray):
        known = {axis: cuts for axis, cuts in enumerate(data.chunks) if not np.isnan(sum(cuts))}
        meta = np.ma.MaskedArray(data._meta)
        meta._fill_value = like._meta._fill_value
        return data.map_blocks(partial(joined, like=like._meta), mask.rechunk(known), meta=meta)
    result = np.ma.MaskedArray(
        data, np.ma.nomask if mask is None else mask, hard_mask=like.hardmask
    )
    result._fill_value = like._fill_value  # Reading `fill_value` would set the input's default.
    return result


def stacked(lib: Adapter, items: Sequence[Array]) -> Array:
    parts = [split(x) for x in items]
    masks = [blank(data, False) if mask is None else mask for data, mask in parts]
    return joined(lib.stack([data for data, _ in parts]), lib.stack(masks), items[0])


def store(out: Array, result: Array) -> None:
    np.asarray(out)[...] = np.asarray(result)
    if np.ma.getmask(out) is np.ma.nomask:
        out.mask = np.ma.getmask(result)
    else:
        np.ma.getmask(out)[...] = np.ma.getmask(result)  # also where the mask is hard
