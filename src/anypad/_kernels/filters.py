"""A filter: weights, and how they lie along an array's axes."""

from typing import NamedTuple, TypeAlias

from .._core.adapter import Adapter
from .._core.array import Array

# A filter's `axes` and `dilation`. Without its weights, it can be hashed.
TapLayout: TypeAlias = tuple[tuple[int | None, ...], tuple[int | None, ...]]


class Filter(NamedTuple):
    """The tuples have an entry for each axis of the weights, whose sizes are plain integers."""

    weights: Array
    axes: tuple[int | None, ...]  # of the array; None for an axis of one cell that runs along none
    # The cells from one tap to the next. None where each cell of the array has weights of its own.
    dilation: tuple[int | None, ...]


def is_depthwise(one: Filter) -> bool:
    """Whether each channel has weights of its own, as in `conv`."""
    return None in one.dilation


def taps_of(one: Filter) -> list[tuple[int, int, int]]:
    """The array's axis, the number of taps and their dilation, for each axis that has taps."""
    taps = []
    for axis, count, dilation in zip(one.axes, tuple(one.weights.shape), one.dilation, strict=True):
        if axis is not None and dilation:
            taps.append((axis, int(count), dilation))
    return taps


def halos_of(filters: tuple[Filter, ...]) -> dict[int, int]:
    """How many cells shorter each filtered axis becomes."""
    halos = {}
    for one in filters:
        for axis, count, dilation in taps_of(one):
            halos[axis] = (count - 1) * dilation
    return halos


def weights_along(lib: Adapter, one: Filter, ndim: int) -> Array:
    """The weights with the array's axes, of which the others have one cell."""
    shape = [1] * ndim
    for axis, count in zip(one.axes, tuple(one.weights.shape), strict=True):
        if axis is not None:
            shape[axis] = int(count)  # A trace then refuses weights of another size.
    # The weights' axes that run along none come first, and the others in the array's order.
    order = [own for own, axis in enumerate(one.axes) if axis is None]
    for wanted in range(ndim):
        order += [own for own, axis in enumerate(one.axes) if axis == wanted]
    weights = one.weights
    if order != list(range(len(order))):
        weights = lib.xp.permute_dims(weights, tuple(order))
    return lib.xp.reshape(weights, tuple(shape))
