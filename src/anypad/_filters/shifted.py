"""Filtering a padded array with ordinary operations: shifted slices, or the library's own way."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.memory import inverse
from .._core.operations import total
from .._kernels.filters import Filter, lined_up, taps_of
from .convolution import Convolution
from .libraries import convolutions_of

_Taps = list[tuple[int, int, int]]


def _shifts(lib: Adapter, x: Array, axis: int, count: int, step: int) -> Callable[[int], Array]:
    """A function that gives the cells which one tap reads."""
    length = lib.shape(x)[axis] - (count - 1) * step
    return lambda tap: lib.cut(x, axis, tap * step, tap * step + length)


def _weighted(lib: Adapter, x: Array, weights: Array, taps: _Taps) -> Array:
    if not taps:
        return x * weights
    (axis, count, _), shift, result = taps[0], _shifts(lib, x, *taps[0]), None
    for tap in range(count):
        part = _weighted(lib, shift(tap), lib.cut(weights, axis, tap, tap + 1), taps[1:])
        result = part if result is None else result + part
    return result


def _convolved(lib: Adapter, x: Array, weights: Array, taps: _Taps) -> Array:
    """The library's own convolution, if it has one, with all other axes as its batch."""
    xp, ndim, count = lib.xp, len(x.shape), len(taps)
    axes, kernel, dilation = [tuple([row[k] for row in taps]) for k in range(3)]
    spec = Convolution(tuple(range(2, 2 + count)), kernel, (1,) * count, dilation)
    own = convolutions_of(lib)
    if not own.can_convolve(lib, x, spec.no_zeros):
        return _weighted(lib, x, weights, taps)
    order = (*[axis for axis in range(ndim) if axis not in axes], *axes)
    x, weights = xp.permute_dims(x, order), xp.permute_dims(weights, order)
    others, batch = lib.shape(x)[: ndim - count], 1
    for size in others:
        batch = batch * size
    planes = xp.reshape(x, (batch, 1, *lib.shape(x)[ndim - count :]))
    y = own.convolve(lib, spec, spec.no_zeros, planes, xp.reshape(weights, (1, 1, *kernel)), None)
    return xp.permute_dims(xp.reshape(y, (*others, *lib.shape(y)[2:])), inverse(order))


def _filtered(lib: Adapter, x: Array, one: Filter) -> Array:
    weights, taps = lined_up(lib, one, len(x.shape)), [t for t in taps_of(one) if t[1] > 1]
    count = math.prod([row[1] for row in taps])
    can_be_convolved = 1 <= len(taps) <= 3 and None not in one.dilation
    if not can_be_convolved or lib.sizes.any_zero(lib.shape(x)):
        return _weighted(lib, x, weights, taps)
    own = convolutions_of(lib)
    if own.beats_slices(x, count):
        return _convolved(lib, x, weights, taps)
    by_slices = own.differentiable(
        x,
        count,
        lambda x, weights: _weighted(lib, x, weights, taps),
        lambda x, weights: _convolved(lib, x, weights, taps),
    )
    return by_slices(x, weights)


@lru_cache(maxsize=64)
def _compiled(lib: Adapter, axes: Any, dilation: tuple[int, ...]) -> Callable[..., Array]:
    assert lib.compiler is not None
    run = lambda x, values: _filtered(lib, x, Filter(values[0], axes, dilation))  # noqa: E731
    return lib.compiler.compile(run, list(axes), 0)


def filtered(lib: Adapter, padded: Array, one: Filter) -> Array:
    if lib.compiler is None:
        return _filtered(lib, padded, one)
    return _compiled(lib, one.axes, one.dilation)(padded, [one.weights])


def _products(lib: Adapter, x: Array, grad: Array, taps: _Taps, summed: list[int]) -> Array:
    if not taps:
        result = x * grad
        for axis in summed:
            result = total(lib, result, axis)
        return result
    (axis, count, _), shift = taps[0], _shifts(lib, x, *taps[0])
    parts = [_products(lib, shift(tap), grad, taps[1:], summed) for tap in range(count)]
    return lib.xp.concat(parts, axis=axis)


def tap_sums(lib: Adapter, padded: Array, grad: Array, one: Filter) -> Array:
    """The gradient of a filter's real weights, from that of its result."""
    own = [axis for axis, step in zip(one.axes, one.dilation, strict=True) if step is None]
    summed = [axis for axis in range(padded.ndim) if axis not in own]
    sums = _products(lib, padded, grad, taps_of(one), summed)
    named = [axis for axis in one.axes if axis is not None]
    order = (*named, *[axis for axis in range(padded.ndim) if axis not in named])
    return lib.xp.reshape(lib.xp.permute_dims(sums, order), tuple(one.weights.shape))
