"""Keeping the steps of a border in a float's range, wherever its result is."""

from collections.abc import Callable

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import INEXACT


def in_range(
    lib: Adapter, linear: Callable[..., Array], ends: tuple[Array, Array], *others: Array
) -> Array:
    """`linear(*ends, *others)`, with each lane scaled meanwhile if its `ends` are huge or tiny.

    A kernel needs none of this. It leaves to Python any call in which a float went out of range.
    """
    like, dtype = ends[0], lib.dtype(ends[0])
    if dtype.kind not in INEXACT or not dtype.digits:
        return linear(*ends, *others)
    down, up = 2.0**-3, 2.0**32  # Scaling by a power of two changes no digit.
    first, second, one = abs(ends[0]), abs(ends[1]), lib.convert(1, like)
    huge, tiny = 2.0 ** (-dtype.exponent - 4), 2.0**dtype.exponent * up
    is_huge = (first > huge) | (second > huge)
    if others:  # They could be too large to scale up.
        scale = lib.xp.where(is_huge, lib.convert(down, like), one)
    else:  # Beside a small end, a huge one overflows only if the result does.
        scale = lib.xp.where(is_huge & (first > 1) & (second > 1), lib.convert(down, like), one)
        is_tiny = (first < tiny) & (second < tiny) & (ends[0] != ends[1])
        scale = lib.xp.where(is_tiny, lib.convert(up, like), scale)
    return linear(*[cells * scale for cells in (*ends, *others)]) / scale
