"""Dask arrays. Every operation only adds to the graph."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from .._core.adapter import Adapter, namespace
from .._core.array import Array
from .._core.dtypes import Dtype
from .._core.sizes import Shape, Size, Sizes, resized
from .numpy import ADAPTER as NUMPY

_SMALL_CHUNK = 1 << 20  # bytes; a short axis is no reason to cut a wide border finer than this


def _take(x: Array, index: Array, axis: int) -> Array:
    # Only an axis that is shorter than one chunk of the result is gathered from.
    x = x.rechunk({axis: -1})
    chunks = resized(x.chunks, axis, (len(index),))
    return x.map_blocks(
        np.take, indices=index.astype(np.intp), axis=axis, chunks=chunks, meta=x._meta
    )


def _spread(cells: Any, first: Any, axis: int, length: int) -> Any:
    return np.broadcast_to(cells, resized(first.shape, axis, length))


def whole_along(x: Array, axes: list[int]) -> Array:
    """x with one chunk along those axes, and the others cut so that chunks keep their size."""
    if all(len(x.chunks[axis]) == 1 for axis in axes):
        return x
    if math.isnan(x.size):
        return x.rechunk(dict.fromkeys(axes, -1))
    limit = max(math.prod(x.chunksize) * x.itemsize, _SMALL_CHUNK)
    return x.rechunk([-1 if i in axes else "auto" for i in range(x.ndim)], block_size_limit=limit)


def _by_lanes(function: Callable[..., Array], axis: int, x: Array, *others: Array) -> Array:
    """Apply a function that needs whole lanes."""
    x = whole_along(x, [axis])
    return da.map_blocks(function, x, *[a.rechunk(x.chunks) for a in others], meta=x._meta)


class DaskSizes(Sizes):
    def check_axis(self, axis: int, size: Size) -> None:
        if math.isnan(size):
            raise ValueError(
                f"axis {axis} has unknown chunk sizes; call array.compute_chunk_sizes() first"
            )


class DaskChunks:
    adapter: Adapter = NUMPY

    def piece_length(self, x: Array, axis: int) -> int:
        face = math.prod(max(c) for i, c in enumerate(x.chunks) if i != axis) * x.itemsize
        small = _SMALL_CHUNK // max(face, 1) if len(x.chunks[axis]) == 1 and face == face else 1
        return int(max(*x.chunks[axis], small, 1))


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

    def owns(self, value: object) -> bool:
        return isinstance(value, da.Array)

    def accept(self, array: Any) -> Array:
        if type(array._meta) is not np.ndarray:
            raise TypeError(
                f"cannot use a Dask array of {type(array._meta).__name__} chunks here; convert "
                "them to plain NumPy arrays with its .map_blocks"
            )
        return array

    def dtype(self, x: Array) -> Dtype:
        return NUMPY.dtype(x)

    def convert(self, value: Any, like: Array) -> Array:
        if self.owns(value):
            return value.astype(like.dtype)
        return da.from_array(NUMPY.convert(value, like).copy(), chunks=-1)

    def copy(self, x: Array) -> Array:
        return x.map_blocks(np.copy, meta=x._meta)

    def stack(self, items: Sequence[Array]) -> Array:
        # Left to itself, Dask would cut every item at the chunks' ends of all the others.
        arrays = [da.asarray(x) for x in items]
        cuts = enumerate(zip(*[x.chunks for x in arrays], strict=True))
        common = {axis: max(max(map(max, c)), 1) for axis, c in cuts if len(set(c)) > 1}
        return da.stack([x.rechunk(common) for x in arrays])

    def stretch(self, cells: Array, x: Array, axis: int, length: int) -> Array:
        chunks = resized(x.chunks, axis, (length,))
        shape, known = tuple(map(sum, chunks)), not math.isnan(x.size)
        if cells.ndim or not known:
            cells = cells[(None,) * (x.ndim - cells.ndim)]
            own = {i: chunks[i] for i in range(x.ndim) if cells.shape[i] > 1}
            cells = cells.rechunk({**own, axis: -1})
        if cells.shape == shape or known:
            return cells if cells.shape == shape else da.broadcast_to(cells, shape, chunks)
        first = self.cut(x, axis, 0, 1)  # Its chunks tell the sizes that are unknown now.
        return da.map_blocks(_spread, cells, first, axis, length, chunks=chunks, meta=x._meta)

    def finish(self, result: Array, like: Array, shape: Shape) -> Array:
        """An axis that was one chunk stays one, as a gufunc needs, unless it has grown much."""
        single = [i for i in range(like.ndim) if len(like.chunks[i]) == 1 < len(result.chunks[i])]
        thin = [i for i in single if shape[i] <= like.shape[i] + self.chunks.piece_length(like, i)]
        return result.rechunk(dict.fromkeys(thin, -1)) if thin else result

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        keys = [] if key is None else [key]
        return _by_lanes(lambda block, *key: NUMPY.sort(block, axis, *key), axis, x, *keys)

    def map_rows(self, function: Callable[..., Array], x: Array) -> Array:
        return _by_lanes(lambda block: NUMPY.map_rows(function, block), 1, x)


ADAPTER = DaskAdapter()
