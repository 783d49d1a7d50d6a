"""Filtering a padded array with ordinary operations: shifted slices, or the library's own way."""

import math
from typing import NamedTuple

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.memory import inverse
from .._core.operations import total
from .._core.plan import Values
from .._engine.executors.compiled import compiled_once
from .._kernels.filters import Filter, TapLayout, is_depthwise, taps_of, weights_along
from .convolution import Convolution
from .libraries import convolutions_of

_MOST_CONVOLVED_AXES = 3


class _Taps(NamedTuple):
    """A filter's taps along one of the array's axes."""

    axis: int
    number: int
    dilation: int


def _taps(one: Filter) -> list[_Taps]:
    return [_Taps(axis, number, dilation) for axis, number, dilation in taps_of(one)]


def _read_by(lib: Adapter, x: Array, taps: _Taps, tap: int) -> Array:
    """The cells that one tap reads."""
    length = lib.shape(x)[taps.axis] - (taps.number - 1) * taps.dilation
    start = tap * taps.dilation
    return lib.cut(x, taps.axis, start, start + length)


def _weighted(lib: Adapter, x: Array, weights: Array, axes: list[_Taps]) -> Array:
    """The sum of x's shifted slices, each times its weight."""
    if not axes:
        return x * weights
    taps = axes[0]

    def term(tap: int) -> Array:
        weight = lib.cut(weights, taps.axis, tap, tap + 1)
        return _weighted(lib, _read_by(lib, x, taps, tap), weight, axes[1:])

    result = term(0)
    for tap in range(1, taps.number):
        result = result + term(tap)
    return result


def _permuted(lib: Adapter, x: Array, order: tuple[int, ...]) -> Array:
    """A trace would keep even a permutation that does nothing."""
    return x if order == tuple(sorted(order)) else lib.xp.permute_dims(x, order)


def _convolved(lib: Adapter, x: Array, weights: Array, axes: list[_Taps]) -> Array:
    """The library's own convolution, if it has one, with all other axes as its batch."""
    xp = lib.xp
    count = len(axes)
    spec = Convolution(
        axes=tuple(range(2, 2 + count)),
        taps=tuple([taps.number for taps in axes]),
        stride=(1,) * count,
        dilation=tuple([taps.dilation for taps in axes]),
    )
    own = convolutions_of(lib)
    if not own.can_convolve(lib, x, spec.no_zeros):
        return _weighted(lib, x, weights, axes)
    filtered_axes = [taps.axis for taps in axes]
    other_axes = [axis for axis in range(len(x.shape)) if axis not in filtered_axes]
    order = (*other_axes, *filtered_axes)
    x = _permuted(lib, x, order)
    weights = xp.reshape(_permuted(lib, weights, order), (1, 1, *spec.taps))
    other_sizes = lib.shape(x)[: len(other_axes)]
    batch = 1
    for size in other_sizes:
        batch = batch * size
    planes = xp.reshape(x, (batch, 1, *lib.shape(x)[len(other_axes) :]))
    y = own.convolve(lib, spec, spec.no_zeros, planes, weights, None)
    return _permuted(lib, xp.reshape(y, (*other_sizes, *lib.shape(y)[2:])), inverse(order))


def _filtered(lib: Adapter, x: Array, one: Filter) -> Array:
    weights = weights_along(lib, one, len(x.shape))
    axes = [taps for taps in _taps(one) if taps.number > 1]
    can_be_convolved = 1 <= len(axes) <= _MOST_CONVOLVED_AXES and not is_depthwise(one)
    if not can_be_convolved or lib.sizes.any_zero(lib.shape(x)):
        return _weighted(lib, x, weights, axes)
    own = convolutions_of(lib)
    count = math.prod([taps.number for taps in axes])
    if own.beats_slices(x, count):
        return _convolved(lib, x, weights, axes)
    if all(taps.dilation == 1 for taps in axes):
        result = own.by_windows(x, weights, {taps.axis: taps.number for taps in axes})
        if result is not None:
            return result
    by_slices = own.differentiable(
        x,
        count,
        lambda x, weights: _weighted(lib, x, weights, axes),
        lambda x, weights: _convolved(lib, x, weights, axes),
    )
    return by_slices(x, weights)


def _by_layout(lib: Adapter, x: Array, layout: TapLayout, values: Values) -> Array:
    """A way to compile, whose one value is the weights."""
    (weights,) = values
    axes, dilation = layout
    return _filtered(lib, x, Filter(weights, axes, dilation))


def filtered(lib: Adapter, padded: Array, one: Filter) -> Array:
    if lib.compiler is None:
        return _filtered(lib, padded, one)
    axes = tuple([axis for axis in one.axes if axis is not None])
    program = compiled_once(lib, _by_layout, (one.axes, one.dilation), axes, 0)
    return program(padded, [one.weights])


def _products(lib: Adapter, x: Array, grad: Array, axes: list[_Taps], summed: list[int]) -> Array:
    """For each tap, the sum of the cells that it reads, times the gradient."""
    if not axes:
        result = x * grad
        for axis in summed:
            result = total(lib, result, axis)
        return result
    taps = axes[0]
    shifts = [_read_by(lib, x, taps, tap) for tap in range(taps.number)]
    parts = [_products(lib, cells, grad, axes[1:], summed) for cells in shifts]
    return lib.xp.concat(parts, axis=taps.axis)


def tap_sums(lib: Adapter, padded: Array, grad: Array, one: Filter) -> Array:
    """The gradient of a filter's real weights, from that of its result."""
    pairs = zip(one.axes, one.dilation, strict=True)
    with_own_weights = [axis for axis, dilation in pairs if dilation is None]
    summed = [axis for axis in range(padded.ndim) if axis not in with_own_weights]
    sums = _products(lib, padded, grad, _taps(one), summed)
    named = [axis for axis in one.axes if axis is not None]
    order = (*named, *[axis for axis in range(padded.ndim) if axis not in named])
    return lib.xp.reshape(lib.xp.permute_dims(sums, order), tuple(one.weights.shape))
