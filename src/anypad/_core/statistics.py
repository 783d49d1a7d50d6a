"""The maximum, mean, median and minimum of the cells nearest to one side."""

import math

from . import integers
from .dtypes import INTEGER, working
from .ops import Array, Ops
from .plan import Span
from .sizes import Size


def _keeping_nan(ops: Ops, result: Array, x: Array, axis: int) -> Array:
    """The result, but NaN for each lane of x that holds one. Sorting alone would hide it."""
    if ops.dtype(x).kind == "complex":
        found = ops.sum(ops.where(ops.xp.isnan(x), x, ops.scalar(0, x)), axis)
    else:
        found = ops.max(x, axis)
    return ops.where(ops.xp.isnan(found), found, result)


def _sorted(ops: Ops, x: Array, axis: int) -> Array:
    if ops.dtype(x).kind != "complex":
        return ops.sort(x, axis)
    x = ops.sort(x, axis, ops.xp.imag(x))
    return ops.sort(x, axis, ops.xp.real(x))


def _middle(ops: Ops, x: Array, axis: int, count: Size) -> Array:
    """The two middle values, which are the same one if the count is odd."""
    return ops.take(_sorted(ops, x, axis), (ops.arange(2, x) + (count - 1)) // 2, axis)


def _of_floats(ops: Ops, mode: str, x: Array, axis: int, count: Size) -> Array:
    if mode == "median":
        middle = _middle(ops, x, axis, count)
        low, high = ops.cut(middle, axis, 0, 1), ops.cut(middle, axis, 1, 2)
        return _keeping_nan(ops, ops.where(low == high, low, (low + high) / 2), x, axis)
    if ops.dtype(x).kind != "complex":
        return ops.max(x, axis) if mode == "maximum" else ops.min(x, axis)
    start = count - 1 if mode == "maximum" else 0
    return _keeping_nan(ops, ops.cut(_sorted(ops, x, axis), axis, start, start + 1), x, axis)


def _of_integers(ops: Ops, mode: str, x: Array, axis: int, count: Size) -> Array:
    if mode == "mean":
        return integers.mean(ops, x, axis, count)
    dtype = ops.dtype(x)
    # Not every library can order its rarer integer types.
    rare = dtype.bits < 8 or (dtype.kind == "uint" and dtype.bits > 8)
    cells = integers.widen(ops, x) if rare else x
    if mode == "median":
        result = integers.mean(ops, _middle(ops, cells, axis, count), axis, 2)
    else:
        result = ops.max(cells, axis) if mode == "maximum" else ops.min(cells, axis)
    return integers.narrow(ops, result, x) if rare else result


def nearest(ops: Ops, span: Span) -> tuple[Size, Size]:
    """The start and the count of the cells that a side's statistic is taken over."""
    if span.rule.setting is None:
        return 0, span.size
    count = ops.smaller(span.rule.setting, span.size)
    return span.size - count if span.side else 0, count


def statistic(ops: Ops, x: Array, span: Span) -> Array:
    """One side's statistic, with length 1 along the axis."""
    mode, axis, dtype = span.rule.mode, span.axis, ops.dtype(x)
    if span.rule.setting == 0:
        return ops.scalar(math.nan, x)
    start, count = nearest(ops, span)
    if span.rule.setting is not None and ops.static(count):
        x = ops.cut(x, axis, start, start + count)
    elif span.rule.setting is not None:  # a view would be compiled anew where it is the whole axis
        x = ops.take(x, ops.arange(count, x) + start, axis)
    own = ops.own_statistic(mode, x, axis)
    if own is not None:
        return own
    if dtype.kind == "bool":
        # NumPy stores any nonzero statistic as True.
        cells = ops.astype(x, "int8")
        if mode == "median":
            cells = _middle(ops, cells, axis, count)
        return (ops.min(cells, axis) if mode == "minimum" else ops.max(cells, axis)) != 0
    if dtype.kind in INTEGER:
        return _of_integers(ops, mode, x, axis, count)
    wider = working(dtype)
    if mode == "mean":
        total = ops.sum(x, axis, wider)
        return ops.cast(total / ops.number(count, total), x)
    return ops.cast(_of_floats(ops, mode, ops.astype(x, wider) if wider else x, axis, count), x)
