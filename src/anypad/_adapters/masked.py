"""NumPy's masked arrays, also as Dask's chunks, taken apart and put together again."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.values import is_quantity

if TYPE_CHECKING:
    import dask.array as da

Masked: TypeAlias = "np.ma.MaskedArray | da.Array"


def data_and_mask(x: Masked) -> tuple[Array, Array | None]:
    """Views of the data and of the mask, which may not exist."""
    if not isinstance(x, np.ndarray):
        data = x.map_blocks(np.asarray, meta=np.asarray(x._meta))
        mask = x.map_blocks(np.ma.getmaskarray, meta=np.ma.getmaskarray(x._meta))
        return data, mask
    if is_quantity(type(x.data)):
        raise TypeError(
            "cannot pad a mask around a quantity: its unit would be lost; pad its .data"
        )
    mask = np.ma.getmask(x)
    return np.asarray(x), None if mask is np.ma.nomask else mask


def split_fill(value: Masked) -> tuple[Array | int, Array | bool | None]:
    """`split`, with the default fill in the place of whatever lies under the mask."""
    if value is np.ma.masked:
        return 0, True
    if not isinstance(value, np.ndarray):
        return data_and_mask(value)
    if not value.recordmask.any():
        return value.data, None
    return value.filled(0), np.ma.getmaskarray(value).copy()


def with_nan(data: Masked, mask: Masked) -> Masked:
    """Floats, with NaN in the place of each masked one."""
    if not isinstance(data, np.ndarray):
        return data.map_blocks(with_nan, mask, meta=data._meta)
    cells = data.copy(order="K")
    np.copyto(cells, np.nan, where=mask)
    return cells


def blank(x: np.ma.MaskedArray, attached: bool) -> np.ndarray:
    """A mask that hides nothing, for an array with none. Only an `attached` one takes memory."""
    if attached:
        x.mask = False
        return np.ma.getmask(x)
    return np.broadcast_to(np.ma.make_mask_none((), x.dtype), x.shape)


def _joined_by_chunks(data: "da.Array", mask: "da.Array", like: "da.Array") -> "da.Array":
    known_chunks = {}
    for axis, lengths in enumerate(data.chunks):
        if not np.isnan(sum(lengths)):
            known_chunks[axis] = lengths
    meta = np.ma.MaskedArray(data._meta)
    if data.dtype == like.dtype:
        meta._fill_value = like._meta._fill_value
    join_chunk = partial(joined, like=like._meta)
    return data.map_blocks(join_chunk, mask.rechunk(known_chunks), meta=meta)


def joined(data: Array, mask: Array | None, like: Masked) -> Masked:
    """The data under the mask, with the fill value of `like`, and as hard a mask."""
    if not isinstance(like, np.ndarray):
        return _joined_by_chunks(data, mask, like)
    if mask is None:
        mask = np.ma.nomask
    result = np.ma.MaskedArray(data, mask, hard_mask=like.hardmask)
    if data.dtype == like.dtype:
        result._fill_value = like._fill_value  # Reading `fill_value` would set the input's default.
    return result


def stacked(lib: Adapter, items: Sequence[Masked]) -> Masked:
    all_data = []
    masks = []
    for x in items:
        data, mask = data_and_mask(x)
        all_data.append(data)
        masks.append(blank(data, attached=False) if mask is None else mask)
    return joined(lib.stack(all_data), lib.stack(masks), items[0])


def store(out: np.ma.MaskedArray, result: np.ma.MaskedArray) -> None:
    """Write a result's data and mask into `out`."""
    np.asarray(out)[...] = np.asarray(result)
    if np.ma.getmask(out) is np.ma.nomask:
        out.mask = np.ma.getmask(result)
    else:
        np.ma.getmask(out)[...] = np.ma.getmask(result)  # also where the mask is hard
