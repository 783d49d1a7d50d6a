"""The launch of adjoint.cu."""

import math
from typing import NamedTuple

from ..._core.dtypes import Dtype
from ..._core.memory import Layout, Order, dense_strides
from ..._core.plan import Axis, Plan
from ..._core.sizes import Shape
from ..._modes.borders import LONGEST_SUM
from .launch import CELLS, Launch, as_counts, blocks_for, divisor, variant_of
from .levels import first_run, is_wide, levels_of, plain_level

_TOO_MANY_WORDS = 2**31  # The kernel has only 32-bit indices.
_MOST_LEVELS = 32


class _Float(NamedTuple):
    macro: int  # the value of FLOAT
    nbytes: int


# The float that each dtype is made of.
_FLOATS = {
    "bfloat16": _Float(0, 2),
    "float16": _Float(1, 2),
    "float32": _Float(2, 4),
    "complex64": _Float(2, 4),
    "float64": _Float(3, 8),
    "complex128": _Float(3, 8),
}


class _Share(NamedTuple):
    """Each of `cells` result cells from `low` on, called i, adds `terms` from `base + i * step`."""

    low: int
    cells: int
    base: int
    step: int
    terms: int


_NO_SHARE = _Share(0, 0, 0, 0, 0)


def _shares(axis: Axis) -> list[_Share]:
    """Those of the interior, of the border before it, and of the one after it."""
    interior = _Share(low=0, cells=axis.size, base=-axis.start, step=1, terms=1)
    borders = [_NO_SHARE, _NO_SHARE]
    for span in axis.spans:
        if not span.mode.copies_cells:
            continue
        run = first_run(span)
        low, high = run.cells
        base = span.start - axis.start - run.start * run.step
        terms = run.length if run.step == 0 else 1
        borders[span.side] = _Share(low, high - low, base, run.step, terms)
    return [interior, *borders]


def _terms_at(shares: list[_Share], cell: int) -> int:
    return sum([share.terms for share in shares if share.low <= cell < share.low + share.cells])


def _most_terms(shares: list[_Share]) -> int:
    """The most cells along one level that are added into one. It is where some share starts."""
    return max([_terms_at(shares, share.low) for share in shares])


def plan_adjoint(plan: Plan, shape: Shape, order: Order, dtype: Dtype) -> Launch | None:
    """How to make the gradient of an array of that shape from the dense one of its pad.

    None for a wide border, for 2**31 cells, or if one thread would add too many.
    """
    if dtype.name not in _FLOATS or any(is_wide(axis) for axis in plan):
        return None
    word = _FLOATS[dtype.name]
    item = dtype.bits // 8
    result = Layout(0, shape, dense_strides(shape, order, item), item)
    levels, cell = levels_of(plan, result, order)
    if cell > word.nbytes:
        levels.append(plain_level(cell // word.nbytes, word.nbytes))
    axes = [level.axis for level in levels]
    padded_words = math.prod([axis.length for axis in axes])
    if padded_words >= _TOO_MANY_WORDS or len(levels) > _MOST_LEVELS:
        return None

    words = math.prod([axis.size for axis in axes])
    numbers = [words]
    pitch = padded_words
    terms_in_a_corner = 1
    for axis in axes:
        pitch //= axis.length
        shares = _shares(axis)
        numbers += [*divisor(axis.size, big=False), pitch]
        for share in shares:
            numbers += share
        terms_in_a_corner *= _most_terms(shares)
    if terms_in_a_corner > LONGEST_SUM:
        return None
    packed = as_counts(numbers, big=False)
    variant = variant_of({"FLOAT": word.macro, "CELLS": CELLS, "BIG": 0}, levels, len(packed))
    return Launch(variant, packed, [], blocks_for(words, CELLS))
