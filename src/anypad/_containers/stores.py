"""A window of an array in a file, such as zarr's or h5py's, which reads only the cells it needs."""

from dataclasses import replace
from itertools import product
from typing import Protocol, TypeAlias, cast

import numpy as np
import numpy.ma  # `np.unique` would load it later, out of a fork's sight.

from .._adapters.numpy import ADAPTER as NUMPY
from .._core.array import Array, Index
from .._core.plan import AFTER, Axis, Plan, Values, needed_whole
from .._core.sizes import Shape
from .._core.values import rank, refuse_masked
from .._engine.call import Call
from .._engine.choice import choose
from .._engine.job import Job
from .._engine.running import prepare
from .._modes.copying import sources

Reads: TypeAlias = list[tuple[int, int]]  # half-open, in ascending order


class Store(Protocol):
    """An array that is read by slicing it."""

    shape: Shape
    dtype: np.dtype

    def __getitem__(self, box: Index, /) -> object: ...


def _gathered(axis: Axis, like: np.ndarray) -> tuple[Reads, np.ndarray]:
    """The cells that an axis copies, and the place of each result among them."""
    cells, places = np.unique(sources(NUMPY, axis, axis.start, like), return_inverse=True)
    after_gaps = np.flatnonzero(np.diff(cells) > 1) + 1
    runs = np.split(cells, after_gaps)
    ranges = [(int(run[0]), int(run[-1]) + 1) for run in runs if run.size > 0]
    return ranges, places


def _shortened(axis: Axis) -> tuple[Reads, Axis]:
    """The cells that an axis keeps or makes its borders from, and its plan for those alone."""
    low, high = axis.inside()
    for span in axis.spans:
        depth = min(span.mode.depth(span), axis.size)
        if span.side == AFTER:
            low = min(low, axis.size - depth)
        else:
            high = max(high, depth)
    size = high - low
    spans = tuple([replace(span, size=size) for span in axis.spans])
    moved = replace(axis, size=size, start=axis.start - low, stop=axis.stop - low, spans=spans)
    return [(low, high)], moved


def _varying_axes(values: Values) -> list[int]:
    """The axes along which some value is not the same throughout."""
    axes = []
    for value in values:
        if rank(value):
            axes += [axis for axis, size in enumerate(value.shape) if size != 1]
    return axes


def _side_by_side(ranges: Reads) -> list[tuple[slice, slice]]:
    """Where each range lies in the store, and where it lies once the gaps are closed."""
    places = []
    filled = 0
    for start, stop in ranges:
        places.append((slice(start, stop), slice(filled, filled + stop - start)))
        filled += stop - start
    return places


def _read(store: Store, wanted: list[Reads], dtype: np.dtype) -> np.ndarray:
    """Those ranges of each axis, side by side."""
    shape = [sum(stop - start for start, stop in ranges) for ranges in wanted]
    block = np.empty(shape, dtype)
    if block.size == 0:
        return block
    ndim = len(store.shape)  # Any further axes are those of its dtype, which are always read whole.
    for places in product(*[_side_by_side(ranges) for ranges in wanted]):
        source = tuple([in_store for in_store, _ in places])
        target = tuple([in_block for _, in_block in places])
        cells = store[source[:ndim]]
        refuse_masked("what the store holds", cells)
        block[target] = NUMPY.accept(cells)[(..., *source[ndim:])]
    return block


def stand_in_for(array: object) -> np.ndarray:
    """An array like a store, which takes no memory. A call is checked against it."""
    store = cast(Store, array)
    cell = np.empty((), store.dtype)  # One of h5py's array dtypes gives it axes.
    return np.broadcast_to(cell, (*store.shape, *cell.shape))


def window_of(call: Call) -> object:
    """The result of a call of `window` whose array is a store."""
    like = stand_in_for(call.array)
    plan, values, _, _ = prepare("window", NUMPY, like, call)
    cells = _cells_of(cast(Store, call.array), like, plan, values)
    if call.out is None:
        return cells
    NUMPY.overwrite(NUMPY.accept(call.out), cells)
    return call.out


def _cells_of(store: Store, like: np.ndarray, plan: Plan, values: Values) -> Array:
    read_whole = needed_whole(plan) + _varying_axes(values)
    wanted = [[(0, size)] for size in like.shape]
    places = {}  # for each axis that only copies, where its results lie among the cells read
    rest = []  # the plan for the other axes
    for axis in plan:
        if axis.axis in read_whole:
            rest.append(axis)
        elif axis.spans and all(span.mode.copies_cells for span in axis.spans):
            wanted[axis.axis], places[axis.axis] = _gathered(axis, like)
        else:
            wanted[axis.axis], shorter = _shortened(axis)
            if axis.spans:
                rest.append(shorter)

    block = _read(store, wanted, like.dtype)
    for index, order in places.items():
        block = block.take(order, index)
    cells: Array = block
    if not rest:
        return cells
    program = choose(Job("window", NUMPY, cells, tuple(rest), values))
    return program(cells, values)
