"""A window of an array in a file, such as zarr's or h5py's, which reads only the cells it needs."""

from dataclasses import replace
from itertools import accumulate, product
from typing import Any

import numpy as np
import numpy.ma  # `np.unique` would load it later, out of a fork's sight.

from .._adapters.numpy import ADAPTER as NUMPY
from .._core.array import Array
from .._core.plan import Axis, needed_whole
from .._core.values import rank, refuse_masked
from .._engine.call import Call
from .._engine.choice import choose
from .._engine.job import Job
from .._engine.running import prepare
from .._modes.copying import Copying, sources

Ranges = list[tuple[int, int]]  # half-open, in ascending order


def _gathered(axis: Axis) -> tuple[Ranges, Array]:
    """The cells that an axis copies, and the place of each result among them."""
    cells, index = np.unique(sources(NUMPY, axis, axis.start, None), return_inverse=True)
    runs = np.split(cells, np.flatnonzero(np.diff(cells) > 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if run.size], index


def _shortened(axis: Axis) -> tuple[Ranges, Axis]:
    """The cells that an axis keeps or makes its borders from, and its plan for those alone."""
    low, high = axis.inside()
    for span in axis.spans:
        depth = min(span.mode.depth(span), axis.size)
        low, high = (min(low, axis.size - depth), high) if span.side else (low, max(high, depth))
    spans = tuple([replace(span, size=high - low) for span in axis.spans])
    moved = replace(
        axis, size=high - low, start=axis.start - low, stop=axis.stop - low, spans=spans
    )
    return [(low, high)], moved


def _cells(store: Any, box: tuple[slice, ...]) -> Array:
    cells = store[box]
    refuse_masked("what the store holds", cells)
    return NUMPY.accept(cells)


def _read(store: Any, wanted: list[Ranges], like: Array) -> Array:
    """Those ranges of each axis, side by side."""
    ends = [list(accumulate([b - a for a, b in ranges], initial=0)) for ranges in wanted]
    block, ndim = np.empty([own[-1] for own in ends], like.dtype), len(store.shape)
    for picks in product(*[range(len(ranges)) for ranges in wanted]) if block.size else ():
        source = tuple([slice(*wanted[axis][i]) for axis, i in enumerate(picks)])
        target = tuple([slice(*ends[axis][i : i + 2]) for axis, i in enumerate(picks)])
        block[target] = _cells(store, source[:ndim])[(..., *source[ndim:])]
    return block


def window_of(call: Call) -> Array:
    store: Any = call.array
    # The call is checked against an array of the same shape that takes no memory.
    cell = np.empty((), store.dtype)  # One of h5py's array dtypes gives it axes.
    like = np.broadcast_to(cell, (*store.shape, *cell.shape))
    plan, values, _, _ = prepare("window", NUMPY, like, call)
    varying = [i for value in values if rank(value) for i, n in enumerate(value.shape) if n != 1]
    whole, wanted = [*needed_whole(plan), *varying], [[(0, size)] for size in like.shape]
    rest, indices = [], {}
    for axis in plan:
        if axis.axis in whole:
            rest.append(axis)
        elif axis.spans and all(isinstance(span.mode, Copying) for span in axis.spans):
            wanted[axis.axis], indices[axis.axis] = _gathered(axis)
        else:
            wanted[axis.axis], shorter = _shortened(axis)
            rest += [shorter] if axis.spans else []
    block = _read(store, wanted, like)
    for index, cells in indices.items():
        block = block.take(cells, index)
    return (
        choose(Job("window", NUMPY, block, tuple(rest), values))(block, values) if rest else block
    )
