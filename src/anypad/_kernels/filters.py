"""A filter: weights, and how they lie along an array's axes."""

from typing import NamedTuple

from .._core.adapter import Adapter
from .._core.array import Array


class Filter(NamedTuple):
    """The tuples have an entry for each axis of the weights, whose sizes are plain integers."""

    weights: Array
    axes: tuple[int | None, ...]  # of the array; None for an axis of one cell that runs along none
    # The cells from one tap to the next. None where each cell of the array has weights of its own.
    dilation: tuple[int | None, ...]


def taps_of(one: Filter) -> list[tuple[int, int, int]]:
    """The array's axis, the number of taps and their dilation, for each axis that has taps."""
    rows = zip(one.axes, tuple(one.weights.shape), one.dilation, strict=True)
    return [(axis, int(count), step) for axis, count, step in rows if axis is not None and step]


def halos_of(filters: tuple[Filter, ...]) -> dict[int, int]:
    """How many cells shorter each filtered axis becomes."""
    return {axis: (count - 1) * step for one in filters for axis, count, step in taps_of(one)}


def lined_up(lib: Adapter, one: Filter, ndim: int) -> Array:
    """The weights with the array's axes, of which the others have one cell."""
    places = [-1 if axis is None else axis for axis in one.axes]
    shape = [1] * ndim
    for axis, count in zip(one.axes, tuple(one.weights.shape), strict=True):
        if axis is not None:
            shape[axis] = int(count)  # A trace then refuses a kernel of another size.
    order = tuple([k for axis in range(-1, ndim) for k in range(len(places)) if places[k] == axis])
    in_order = order == tuple(range(len(order)))
    weights = one.weights if in_order else lib.xp.permute_dims(one.weights, order)
    return lib.xp.reshape(weights, tuple(shape))
