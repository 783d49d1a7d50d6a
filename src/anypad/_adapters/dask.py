"""Dask arrays. Every operation only adds to the graph."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .._core.convolution import Convolution
from .._core.dtypes import Dtype
from .._core.ops import Array
from .._core.plan import Plan
from .base import Adapter
from .numpy import NUMPY
from .tiling import convolve_by_products

_SMALL_CHUNK = 1 << 20  # bytes; a short axis is no reason to cut a wide border finer than this


class DaskAdapter(Adapter):
    name = "Dask"
    mutable = False
    lazy = True

    def owns(self, value: object) -> bool:
        return isinstance(value, da.Array)

    def accept(self, array: Any) -> Array:
        if type(array._meta) is not np.ndarray:
            raise TypeError(
                f"cannot pad a Dask array of {type(array._meta).__name__} chunks; convert them to "
                "plain NumPy arrays, and pad a mask on its own"
            )
        return array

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
        return np.arange(count)

    def copy(self, x: Array) -> Array:
        return x.map_blocks(np.copy, meta=x._meta)

    def astype(self, x: Array, name: str) -> Array:
        return x.astype(name)

    def cast(self, x: Array, like: Array) -> Array:
        return x.astype(like.dtype)

    def take(self, x: Array, index: Array, axis: int) -> Array:
        # Only an axis that is shorter than one chunk of the result is gathered from.
        x = x.rechunk({axis: -1})
        chunks = (*x.chunks[:axis], (len(index),), *x.chunks[axis + 1 :])
        return x.map_blocks(np.take, indices=index, axis=axis, chunks=chunks, meta=x._meta)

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

    def _whole_along(self, x: Array, axes: list[int]) -> Array:
        """x with one chunk along those axes, and the others cut so that chunks keep their size."""
        if all(len(x.chunks[axis]) == 1 for axis in axes):
            return x
        if math.isnan(x.size):
            return x.rechunk(dict.fromkeys(axes, -1))
        limit = max(math.prod(x.chunksize) * x.itemsize, _SMALL_CHUNK)
        return x.rechunk(
            [-1 if i in axes else "auto" for i in range(x.ndim)], block_size_limit=limit
        )

    def _along(self, function: Callable[..., Array], axis: int, *arrays: Array) -> Array:
        """Apply a function that needs whole lanes."""
        x = self._whole_along(arrays[0], [axis])
        return da.map_blocks(function, x, *[a.rechunk(x.chunks) for a in arrays[1:]], meta=x._meta)

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        arrays = [x] if key is None else [x, key]
        return self._along(lambda block, *key: NUMPY.sort(block, axis, *key), axis, *arrays)

    def map_rows(self, function: Callable[..., Array], x: Array) -> Array:
        return self._along(lambda block: NUMPY.map_rows(function, block), 1, x)

    def _overlapping(self, padded: Array, spec: Convolution, plan: Plan) -> tuple[Array, list[Any]]:
        """A block for each chunk of the input, with its halo; and the chunks of the result."""
        chunks, borders = list(padded.chunks), {axis.axis: axis.before for axis in plan}
        shape = spec.positions(padded.shape)
        for i, step in zip(spec.axes, spec.stride, strict=True):
            ends = {(end - borders.get(i, 0)) // step for end in itertools.accumulate(chunks[i])}
            cuts = [0, *sorted(end for end in ends if 0 < end < shape[i]), shape[i]]
            ranges = list(itertools.pairwise(cuts))
            chunks[i] = tuple(stop - start for start, stop in ranges)
            parts = [self.cut(padded, i, *spec.reads(i, *ends)).rechunk({i: -1}) for ends in ranges]
            padded = self.concat(parts, i)
        return padded, chunks

    def map_local(self, function: Callable[[Array], Array], padded: Array, plan: Plan) -> Array:
        spans, ones = {a.axis: a.before + 1 + a.after for a in plan}, (1,) * len(plan)
        whole = self._whole_along(padded, [i for i in range(padded.ndim) if i not in spans])
        reach = Convolution(tuple(spans), tuple(spans.values()), ones, ones)
        tiles, chunks = self._overlapping(whole, reach, plan)
        # The result's dtype is found on the smallest piece that the function accepts.
        with np.errstate(all="ignore"):
            sample = function(
                np.ones([spans.get(*p) for p in enumerate(padded.shape)], padded.dtype)
            )
        return tiles.map_blocks(function, chunks=tuple(chunks), dtype=sample.dtype, meta=sample)

    def prepare_conv(self, x: Array, plan: Plan, spec: Convolution) -> Callable[..., Array]:
        def call(x: Array, weight: Array, bias: Array) -> Array:
            padded = self._whole_along(self.prepare(x, plan)(x), [spec.channel_axis])
            tiles, chunks = self._overlapping(padded, spec, plan)
            chunks[spec.channel_axis] = weight.shape[:1]
            whole = [a if a is None else a.rechunk(-1).to_delayed().item() for a in (weight, bias)]
            product = partial(convolve_by_products, NUMPY, (), spec)
            return tiles.map_blocks(product, *whole, chunks=tuple(chunks), meta=x._meta)

        return call


def _spread(cells: Any, first: Any, axis: int, length: int) -> Any:
    return np.broadcast_to(cells, (*first.shape[:axis], length, *first.shape[axis + 1 :]))


DASK = DaskAdapter(da)
