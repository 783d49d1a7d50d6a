"""Keeping the steps of a border in a float's range, wherever its result is."""

from collections.abc import Callable

from .._core.adapter import Adapter
from .._core.array import Array, Operand
from .._core.dtypes import INEXACT
from .._core.values import as_arrays, is_number

# Scaling by a power of two changes no digit.
_DOWN = 2.0**-3
_UP = 2.0**32
_HUGE_BITS = 4  # A float is huge from this many bits below the smallest normal one's reciprocal.


def in_range(
    lib: Adapter, linear: Callable[..., Array], ends: tuple[Array, Array], *others: Array
) -> Array:
    """`linear(*ends, *others)`, with each lane scaled meanwhile if its `ends` are huge or tiny.

    A kernel needs none of this. It leaves to Python any call in which a float went out of range.
    """
    like = ends[0]
    dtype = lib.dtype(like)
    if dtype.kind not in INEXACT or not dtype.digits:
        return linear(*ends, *others)
    huge = 2.0 ** (-dtype.exponent - _HUGE_BITS)
    tiny = 2.0**dtype.exponent * _UP
    first = abs(ends[0])
    second = abs(ends[1])
    one = lib.convert(1, like)
    is_huge = (first > huge) | (second > huge)
    if others:  # They could be too large to scale up.
        scale = lib.xp.where(is_huge, lib.convert(_DOWN, like), one)
    else:  # Beside a small end, a huge one overflows only if the result does.
        scale = lib.xp.where(is_huge & (first > 1) & (second > 1), lib.convert(_DOWN, like), one)
        is_tiny = (first < tiny) & (second < tiny) & (ends[0] != ends[1])
        scale = lib.xp.where(is_tiny, lib.convert(_UP, like), scale)
    return linear(*[cells * scale for cells in (*ends, *others)]) / scale


def times_fraction(lib: Adapter, value: Array, numerator: Operand, denominator: Operand) -> Array:
    """`value * (numerator / denominator)`, even where the fraction alone is out of range."""
    if is_number(denominator) and denominator == 1:
        return value * numerator
    dtype = lib.dtype(value)
    if not dtype.digits:
        return value * (numerator / denominator)
    above, below = as_arrays(lib, [numerator, denominator], value)
    tiny = 2.0**dtype.exponent
    scale = lib.convert(1, value)
    scale = lib.xp.where(abs(above) * tiny > abs(below), lib.convert(tiny, value), scale)
    scale = lib.xp.where(abs(below) * tiny > abs(above), lib.convert(1 / tiny, value), scale)
    product: Array = value * (above * scale / below) / scale
    return product
