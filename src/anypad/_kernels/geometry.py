"""A plan in the terms that both kernels take: bytes, and as few axes as possible."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._core.maps import cycle
from .._core.plan import Axis, Plan
from .._core.rules import FILLED
from .._core.sizes import INTEGERS


class Stretch(NamedTuple):
    """`length` output cells: fill number `slot`, or if that is -1, a Cycle entered at `phase`."""

    length: int
    slot: int = -1
    phase: int = 0
    first: int = 0
    forward: int = 1
    top: int = 0
    backward: int = 0


class Level(NamedTuple):
    """One axis of the output."""

    stride: int  # of the input, in bytes
    before: Stretch
    inside: Stretch
    after: Stretch

    @property
    def length(self) -> int:
        return self.before.length + self.inside.length + self.after.length

    @property
    def plain(self) -> bool:
        return self.before.length == self.after.length == 0


class Geometry(NamedTuple):
    """The levels of a dense output, outermost first. Where fills meet, the higher slot wins."""

    levels: list[Level]
    cell: int  # bytes that move as one: an item, times any unpadded axes inside the last level
    fills: list[bytes]  # one item each


_NOTHING = Stretch(0)


def whole(stride: int, size: int, first: int = 0) -> Level:
    return Level(stride, _NOTHING, Stretch(size, -1, 0, first, max(size, 1)), _NOTHING)


def _level(axis: Axis, stride: int, fills: list[bytes], encode: Callable[[Any], bytes]) -> Level:
    sides = []
    for side in (0, 1):
        span = axis.span(side)
        if span.length == 0:
            sides.append(_NOTHING)
        elif span.rule.mode in FILLED:
            fill = encode(span.rule.value)
            if fills[-1:] != [fill]:
                fills.append(fill)
            sides.append(Stretch(span.length, len(fills) - 1))
        else:
            pattern = cycle(INTEGERS, span.rule.mode, axis.size, side)
            sides.append(Stretch(span.length, -1, span.start % pattern.period, *pattern))
    start, stop = axis.inside()
    return Level(stride, sides[0], whole(stride, stop - start, start).inside, sides[1])


def geometry(
    plan: Plan,
    shape: Sequence[int],
    strides: Sequence[int],
    itemsize: int,
    order: Sequence[int],
    encode: Callable[[Any], bytes],
) -> Geometry:
    """Lay a plan over an input. `order` is the output's, and `encode` gives a fill's bytes."""
    fills: list[bytes] = []
    changed = {axis.axis: _level(axis, strides[axis.axis], fills, encode) for axis in plan}
    levels: list[Level] = []
    merges = False  # whether the last level is a whole, unpadded axis
    for index in order:
        size, stride = shape[index], strides[index]
        if index in changed:
            levels.append(changed[index])
            merges = False
        elif size != 1:
            if merges and levels[-1].stride == size * stride:
                size *= levels.pop().length
            levels.append(whole(stride, size))
            merges = True
    cell = itemsize
    if merges and len(levels) > 1 and levels[-1].stride == itemsize:
        cell *= levels.pop().length
    return Geometry(levels or [whole(itemsize, 1)], cell, fills)
