"""A local function on each of a Dask array's chunks, with its halo."""

import itertools
from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np

from ..._adapters.dask import ADAPTER, whole_along
from ..._core.grammar import Pair
from ..local import Local


def cut_axes(x: da.Array) -> list[int]:
    """The axes that are in several chunks."""
    return [axis for axis, lengths in enumerate(x.chunks) if len(lengths) > 1]


def _result_ranges(
    lengths: tuple[int, ...], before: int, stride: int, multiple: int, size: int
) -> list[Pair]:
    """The result's chunks along an axis. They end about where those of the unpadded array did."""
    ends = {(end - before) // stride for end in itertools.accumulate(lengths)}
    aligned = {end - end % multiple for end in ends if end < size}
    return list(itertools.pairwise([0, *sorted(end for end in aligned if end > 0), size]))


def _meta_of(function: Callable[..., np.ndarray], pieces: da.Array, local: Local) -> np.ndarray:
    """A user's function's result for its smallest piece, which shows its dtype and channels."""
    geometry = local.geometry()
    shape = list(pieces.chunksize)
    for axis, reach in zip(geometry.axes, geometry.reaches, strict=True):
        shape[axis] = reach + local.multiples.get(axis, 1) - 1
    ones = np.ma.ones if np.ma.isMaskedArray(pieces._meta) else np.ones
    with np.errstate(all="ignore"):
        try:
            return function(ones(shape, pieces.dtype))
        except (
            Exception
        ):  # It may need the size of a real piece. If it is at fault, it raises again.
            return function(ones(pieces.blocks[(0,) * pieces.ndim].shape, pieces.dtype))


def _with_sizes(
    function: Callable[..., np.ndarray], sizes: dict[int, int], piece: np.ndarray
) -> np.ndarray:
    """The function's result, which must have the sizes that the graph was told of."""
    result = function(piece)
    for axis, size in sizes.items():
        if result.shape[axis] != size:
            raise ValueError(
                f"fn returned {result.shape[axis]} cells on axis {axis} for a chunk, but {size} "
                "for a piece of ones; the sizes of its result must not depend on the cells"
            )
    return result


def map_chunks(
    function: Callable[..., np.ndarray],
    padded: da.Array,
    widths: dict[int, Pair],
    local: Local,
    is_joined: bool,
) -> da.Array:
    """Apply a function to each chunk with its halo, and to the operands, which come whole.

    One with no operands is a user's. It gets the other axes whole, and may change their sizes and
    the dtype. With `is_joined`, it gets the filtered axes whole too.
    """
    geometry = local.geometry()
    is_users = not local.operands
    if local.channels:
        whole = [geometry.channel_axis]
    elif is_users:
        whole = [axis for axis in range(padded.ndim) if is_joined or axis not in geometry.axes]
    else:
        whole = []
    pieces: da.Array = whole_along(padded, whole)
    chunks = list(pieces.chunks)
    shape = geometry.positions(padded.shape)
    for axis, stride in zip(geometry.axes, geometry.stride, strict=True):
        before, _ = widths.get(axis, (0, 0))
        multiple = local.multiples.get(axis, 1)
        ranges = _result_ranges(chunks[axis], before, stride, multiple, shape[axis])
        chunks[axis] = tuple(stop - start for start, stop in ranges)
        parts: list[da.Array] = [
            ADAPTER.cut(pieces, axis, *geometry.reads(axis, *ends)) for ends in ranges
        ]
        pieces = ADAPTER.xp.concat([part.rechunk({axis: -1}) for part in parts], axis=axis)
    if local.channels:
        chunks[geometry.channel_axis] = (local.channels,)
    meta = padded._meta
    if is_users:
        meta = _meta_of(function, pieces, local)
        for axis, size in enumerate(meta.shape):
            if axis not in geometry.axes:
                chunks[axis] = (size,)
        sizes = {axis: size for axis, size in enumerate(meta.shape) if axis not in geometry.axes}
        function = partial(_with_sizes, function, sizes)
    operands = [_as_one_task(operand) for operand in local.operands]
    return pieces.map_blocks(function, *operands, chunks=tuple(chunks), dtype=meta.dtype, meta=meta)


def _as_one_task(operand: "da.Array | None") -> object:
    return None if operand is None else operand.rechunk(-1).to_delayed().item()
