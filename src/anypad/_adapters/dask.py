"""Dask arrays. Every operation only adds to the graph."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from .._core.dtypes import Dtype
from .._core.ops import Array
from .._core.plan import Plan
from .base import Adapter
from .numpy import NUMPY

_SMALL_CHUNK = 1 << 20  # bytes; a short axis is no reason to cut a wide border finer than this


class DaskAdapter(Adapter):
    name = "Dask"
    mutable = False
    lazy = True

    def owns(self, value: object) -> bool:
        return isinstance(value, da.Array)

    def check_axis(self, x: Array, axis: int) -> None:
        if math.isnan(x.shape[axis]):
            raise ValueError(
                f"axis {axis} has unknown chunk sizes; call array.compute_chunk_sizes() first"
            )

    def dtype(self, x: Array) -> Dtype:
        return NUMPY.dtype(x)

    def native(self, name: str) -> Any:
        return np.dtype(name)

    def scalar(self, value: Any, like: Array) -> Array:
        return self.convert(value, like)

    def convert(self, value: Any, like: Array) -> Array:
        if self.owns(value):
            return self.cast(value, like)
        return da.from_array(np.array(value, like.dtype), chunks=-1)

    def arange(self, count: int, like: Array) -> Array:
        return np.arange(count)  # Dask plans a gather only from an index that it can read

    def copy(self, x: Array) -> Array:
        return x.map_blocks(np.copy, meta=x._meta)

    def astype(self, x: Array, name: str) -> Array:
        return x.astype(name)

    def cast(self, x: Array, like: Array) -> Array:
        return x.astype(like.dtype)

    def concat(self, pieces: Sequence[Array], axis: int) -> Array:
        return da.concatenate(pieces, axis, allow_unknown_chunksizes=True)

    def border(self, cells: Array, x: Array, axis: int, length: int) -> Array:
        chunks = (*x.chunks[:axis], (length,), *x.chunks[axis + 1 :])
        if cells.ndim == 0:  # built on a slice of x, if some of its chunk sizes are unknown
            if not math.isnan(x.size):
                return da.broadcast_to(cells, tuple(map(sum, chunks)), chunks)
            cells, x = cells[(None,) * x.ndim], self.cut(x, axis, 0, 1)
        own = {i: chunks[i] for i in range(x.ndim) if cells.shape[i] > 1 and i != axis}
        cells = cells.rechunk({**own, axis: -1})
        if cells.shape == tuple(map(sum, chunks)):
            return cells
        if not math.isnan(x.size):
            return da.broadcast_to(cells, tuple(map(sum, chunks)), chunks)
        first = self.cut(x, axis, 0, 1)
        return da.map_blocks(_spread, cells, first, axis, length, chunks=chunks, meta=x._meta)

    def of_chunks(self) -> Adapter:
        return NUMPY

    def piece_length(self, x: Array, axis: int) -> int | None:
        face = math.prod(max(c) for i, c in enumerate(x.chunks) if i != axis) * x.itemsize
        small = _SMALL_CHUNK // max(face, 1) if len(x.chunks[axis]) == 1 and face == face else 1
        return int(max(*x.chunks[axis], small, 1))

    def reshape(self, x: Array, shape: tuple[int, ...]) -> Array:
        return x.reshape(shape)

    def permute(self, x: Array, axes: tuple[int, ...]) -> Array:
        return x.transpose(axes)

    def _along(self, function: Callable[..., Array], axis: int, *arrays: Array) -> Array:
        """Apply a function that needs whole lanes, in chunks that stay near their size."""
        x = arrays[0]
        if len(x.chunks[axis]) > 1:
            limit = max(math.prod(x.chunksize) * x.itemsize, _SMALL_CHUNK)
            others = {} if math.isnan(x.size) else dict.fromkeys(range(x.ndim), "auto")
            x = x.rechunk({**others, axis: -1}, block_size_limit=limit if others else None)
        return da.map_blocks(function, x, *[a.rechunk(x.chunks) for a in arrays[1:]], meta=x._meta)

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        arrays = [x] if key is None else [x, key]
        return self._along(lambda block, *key: NUMPY.sort(block, axis, *key), axis, *arrays)

    def map_rows(self, function: Callable[..., Array], x: Array) -> Array:
        return self._along(lambda block: NUMPY.map_rows(function, block), 1, x)

    def map_local(self, function: Callable[[Array], Array], padded: Array, plan: Plan) -> Array:
        halos = {axis.axis: axis.before + axis.after for axis in plan}
        tiles = padded.rechunk({i: -1 for i in range(padded.ndim) if i not in halos})
        chunks = list(tiles.chunks)
        for axis in plan:
            ends = [end - axis.before for end in itertools.accumulate(tiles.chunks[axis.axis])]
            cuts = [0, *[end for end in ends if 0 < end < axis.size], axis.size]
            ranges, i = list(itertools.pairwise(cuts)), axis.axis
            chunks[i] = tuple(stop - start for start, stop in ranges)
            parts = [self.cut(tiles, i, a, b + halos[i]).rechunk({i: -1}) for a, b in ranges]
            tiles = self.concat(parts, i)
        # The result's dtype is found on the smallest piece that the function accepts.
        shape = [1 + halos[i] if i in halos else n for i, n in enumerate(padded.shape)]
        with np.errstate(all="ignore"):
            sample = function(np.ones(shape, padded.dtype))
        return tiles.map_blocks(function, chunks=tuple(chunks), dtype=sample.dtype, meta=sample)


def _spread(cells: Any, first: Any, axis: int, length: int) -> Any:
    return np.broadcast_to(cells, (*first.shape[:axis], length, *first.shape[axis + 1 :]))


DASK = DaskAdapter(da)
