"""The launch of filter.cu."""

import math
import struct
from typing import NamedTuple

from ..._core.memory import Layout, Order
from ..._core.plan import Axis, Plan
from .launch import CELLS, MOST_ARGUMENT_BYTES, Launch, as_counts, blocks_for, divisor, variant_of
from .levels import bit_for_each, levels_of, plain_level
from .sources import BIG_FROM, plan_sources

_UNROLLED = 49  # A filter of more taps keeps its loops, so that it compiles quickly.
_TAP_BITS = 4  # of the macro TAPS for each level
_MOST_LEVELS = 64 // _TAP_BITS
_NO_BIAS = Layout(address=0, shape=(1,), strides=(0,), itemsize=0)


class PlacedFilter(NamedTuple):
    """A `Filter`, with where its weights lie in place of them."""

    weights: Layout
    axes: tuple[int | None, ...]
    dilation: tuple[int | None, ...]


class _Taps(NamedTuple):
    """How a filter runs along one level."""

    number: int
    dilation: int
    stride: int  # of the weights, in bytes
    is_per_cell: bool = False  # Each cell has weights and a bias of its own.


_ONE_TAP = _Taps(number=1, dilation=1, stride=0)


def _taps_by_axis(one: PlacedFilter) -> dict[int, _Taps]:
    """Those of the array's axes along which there are several weights."""
    taps = {}
    for index, axis in enumerate(one.axes):
        count = one.weights.shape[index]
        stride = one.weights.strides[index]
        dilation = one.dilation[index]
        if axis is None or count <= 1:
            continue
        if dilation:
            taps[axis] = _Taps(count, dilation, stride)
        else:
            taps[axis] = _Taps(1, 0, stride, is_per_cell=True)
    return taps


def _unrolled(taps: list[_Taps]) -> int:
    """The macro TAPS: the count of each level whose loop is unrolled, and 0 for the others."""
    is_small = math.prod([along.number for along in taps]) <= _UNROLLED
    most = 2**_TAP_BITS - 1 if is_small else 1
    macro = 0
    for level, along in enumerate(taps):
        if along.number <= most:
            macro |= along.number << (_TAP_BITS * level)
    return macro


def _is_aligned(layout: Layout, item: int) -> bool:
    return math.gcd(layout.address, *layout.strides) % item == 0


def plan_filter(
    plan: Plan,
    source: Layout,
    order: Order,
    one: PlacedFilter,
    bias: Layout | None,
    big: bool = False,
) -> Launch | None:
    """How to filter floats into a dense result.

    None if some array is not aligned to its items, or if the plan is too large for an argument.
    """
    item = source.itemsize
    if bias is None:
        bias = _NO_BIAS
    if not all(_is_aligned(layout, item) for layout in (source, one.weights, bias)):
        return None
    for layout in (one.weights, bias):
        low, high = layout.reach()
        if high - low >= BIG_FROM * item:
            big = True

    # An axis with taps needs a level of its own, even if it is not padded.
    by_axis = _taps_by_axis(one)
    unpadded = [Axis(i, source.shape[i], 0, source.shape[i], (), crops=False) for i in by_axis]
    levels, cell = levels_of((*unpadded, *plan), source, order)
    if cell > item:
        levels.append(plain_level(cell // item, item))
    if len(levels) > _MOST_LEVELS:
        return None
    sources = plan_sources(plan, source, levels, item, item, big)

    taps = [by_axis.get(level.axis.axis, _ONE_TAP) for level in levels]
    cells = 1
    numbers = []
    for level, along in zip(levels, taps, strict=True):
        length = level.axis.length - (along.number - 1) * along.dilation
        cells *= length
        numbers += divisor(length, sources.big)
        numbers += [along.number, along.dilation, along.stride // item]
    addresses = struct.pack("<2Q", one.weights.address, bias.address)
    filtering = addresses + as_counts([cells, bias.strides[0] // item, *numbers], sources.big)
    if len(filtering) + sources.plan_bytes > MOST_ARGUMENT_BYTES:
        return None

    macros = {
        **sources.macros,
        "OWN": bit_for_each([along.is_per_cell for along in taps]),
        "TAPS": _unrolled(taps),
        "CELLS": CELLS,
        "FILTER_BYTES": len(filtering),
    }
    variant = variant_of(macros, levels, sources.plan_bytes)
    return Launch(variant, filtering + sources.plan, sources.slots, blocks_for(cells, CELLS))
