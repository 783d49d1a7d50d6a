"""Dask arrays. Every operation only adds to the graph."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import TypeGuard

import dask.array as da
import numpy as np

from .._core.adapter import Adapter, namespace
from .._core.dtypes import Dtype
from .._core.sizes import Shape, Size, Sizes, resized
from .numpy import ADAPTER as NUMPY

_SMALL_CHUNK = 1 << 20  # bytes; a short axis is no reason to cut a wide border finer than this


def _chunks_with(x: da.Array, axis: int, length: int) -> tuple[tuple[int, ...], ...]:
    """x's chunks, but for one axis, which gets a single chunk of that length."""
    return (*x.chunks[:axis], (length,), *x.chunks[axis + 1 :])


def _take(x: da.Array, index: np.ndarray, axis: int) -> da.Array:
    # Only an axis that is shorter than one chunk of the result is gathered from.
    x = x.rechunk({axis: -1})
    chunks = _chunks_with(x, axis, len(index))
    return x.map_blocks(
        np.take, indices=index.astype(np.intp), axis=axis, chunks=chunks, meta=x._meta
    )


def _spread(cells: np.ndarray, first: np.ndarray, axis: int, length: int) -> np.ndarray:
    return np.broadcast_to(cells, resized(first.shape, axis, length))


def whole_along(x: da.Array, axes: Collection[int]) -> da.Array:
    """x with one chunk along those axes, and the others cut so that chunks keep their size."""
    if all(len(x.chunks[axis]) == 1 for axis in axes):
        return x
    if math.isnan(x.size):
        return x.rechunk(dict.fromkeys(axes, -1))
    limit = max(math.prod(x.chunksize) * x.itemsize, _SMALL_CHUNK)
    chunks = [-1 if axis in axes else "auto" for axis in range(x.ndim)]
    return x.rechunk(chunks, block_size_limit=limit)


def _by_lanes(
    function: Callable[..., np.ndarray], axis: int, x: da.Array, *others: da.Array
) -> da.Array:
    """Apply a function that needs whole lanes. It gets a chunk of each of the arrays."""
    x = whole_along(x, [axis])
    aligned = [other.rechunk(x.chunks) for other in others]
    return da.map_blocks(function, x, *aligned, meta=x._meta)


class DaskSizes(Sizes):
    def check_axis(self, axis: int, size: Size) -> None:
        if math.isnan(size):
            raise ValueError(
                f"axis {axis} has unknown chunk sizes; call array.compute_chunk_sizes() first"
            )


class DaskChunks:
    adapter: Adapter = NUMPY

    def piece_length(self, x: da.Array, axis: int) -> int:
        lengths = x.chunks[axis]
        across = [max(cuts) for other, cuts in enumerate(x.chunks) if other != axis]
        layer_bytes = math.prod(across) * x.itemsize
        if len(lengths) > 1 or math.isnan(layer_bytes):
            return int(max(*lengths, 1))
        in_small_chunk = _SMALL_CHUNK // max(layer_bytes, 1)
        return int(max(*lengths, in_small_chunk, 1))


class DaskAdapter(Adapter):
    name = "Dask"
    package = "dask"
    sizes = DaskSizes()
    chunks: DaskChunks = DaskChunks()
    mutable = False
    lazy = True
    xp = namespace(
        da,
        arange=np.arange,  # Indices are few, and known at once.
        astype=lambda x, dtype: x.astype(dtype),
        concat=lambda arrays, axis: da.concatenate(arrays, axis, allow_unknown_chunksizes=True),
        permute_dims=da.transpose,
        reshape=lambda x, shape: x.reshape(shape),
        take=_take,
    )

    def owns(self, value: object) -> TypeGuard[da.Array]:
        return isinstance(value, da.Array)

    def accept(self, array: da.Array) -> da.Array:
        if type(array._meta) is not np.ndarray:
            raise TypeError(
                f"cannot use a Dask array of {type(array._meta).__name__} chunks here; convert "
                "them to plain NumPy arrays with its .map_blocks"
            )
        return array

    def dtype(self, x: da.Array) -> Dtype:
        return NUMPY.dtype(x)

    def native_dtype(self, name: str, spelled: object) -> np.dtype | None:
        return NUMPY.native_dtype(name, spelled)

    def convert(self, value: object, like: da.Array) -> da.Array:
        if self.owns(value):
            return value.astype(like.dtype)
        return da.from_array(NUMPY.convert(value, like).copy(), chunks=-1)

    def host_integers(self, x: da.Array) -> np.ndarray:
        """They decide which chunks a result depends on, so they are computed at once."""
        return np.asarray(x)

    def copy(self, x: da.Array) -> da.Array:
        return x.map_blocks(np.copy, meta=x._meta)

    def stack(self, items: Sequence[da.Array]) -> da.Array:
        # Left to itself, Dask would cut every item at the chunks' ends of all the others.
        arrays = [da.asarray(x) for x in items]
        common = {}
        for axis, cuts in enumerate(zip(*[x.chunks for x in arrays], strict=True)):
            if len(set(cuts)) > 1:
                longest = max([max(lengths) for lengths in cuts])
                common[axis] = max(longest, 1)
        return da.stack([x.rechunk(common) for x in arrays])

    def stretch(self, cells: da.Array, x: da.Array, axis: int, length: Size) -> da.Array:
        chunks = _chunks_with(x, axis, length)
        shape = tuple(map(sum, chunks))
        is_known = not math.isnan(x.size)
        if cells.ndim > 0 or not is_known:
            cells = cells[(None,) * (x.ndim - cells.ndim)]
            like_x = {other: chunks[other] for other in range(x.ndim) if cells.shape[other] > 1}
            cells = cells.rechunk({**like_x, axis: -1})
        if cells.shape == shape:
            return cells
        if is_known:
            return da.broadcast_to(cells, shape, chunks)
        first = self.cut(x, axis, 0, 1)  # Its chunks tell the sizes that are unknown now.
        return da.map_blocks(_spread, cells, first, axis, length, chunks=chunks, meta=x._meta)

    def finish(self, result: da.Array, like: da.Array, shape: Shape) -> da.Array:
        """An axis that was one chunk stays one, as a gufunc needs, unless it has grown much."""
        rejoined = {}
        for axis in range(like.ndim):
            was_cut = len(like.chunks[axis]) == 1 and len(result.chunks[axis]) > 1
            if was_cut and shape[axis] <= like.shape[axis] + self.chunks.piece_length(like, axis):
                rejoined[axis] = -1
        return result.rechunk(rejoined) if rejoined else result

    def sort(self, x: da.Array, axis: int, key: da.Array | None = None) -> da.Array:
        if key is None:
            return _by_lanes(lambda block: NUMPY.sort(block, axis), axis, x)
        return _by_lanes(lambda block, keys: NUMPY.sort(block, axis, keys), axis, x, key)

    def map_rows(self, function: Callable[[np.ndarray], np.ndarray], x: da.Array) -> da.Array:
        return _by_lanes(lambda block: NUMPY.map_rows(function, block), 1, x)


ADAPTER = DaskAdapter()
