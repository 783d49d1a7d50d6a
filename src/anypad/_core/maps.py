"""Index maps: which input cell each output cell of one axis copies."""

from typing import NamedTuple

from .ops import Array, Ops
from .sizes import Size, Sizes


class Run(NamedTuple):
    """`length` input cells from `start`, going up (step 1), down (-1) or nowhere (0)."""

    start: int
    length: int
    step: int

    @property
    def cells(self) -> tuple[int, int]:
        """The half-open range of input cells that it reads."""
        last = self.start + (self.length - 1) * self.step
        return min(self.start, last), max(self.start, last) + 1

    def split(self, longest: int) -> list["Run"]:
        return [
            Run(self.start + done * self.step, min(longest, self.length - done), self.step)
            for done in range(0, self.length, longest)
        ]


class Cycle(NamedTuple):
    """An endless map: `forward` cells up from `first`, `backward` cells down from `top`, again.

    Position 0 is the start of a cycle, and also cell 0 of the unpadded axis.
    """

    first: Size
    forward: Size
    top: Size = 0
    backward: Size = 0

    @property
    def period(self) -> Size:
        return self.forward + self.backward


def cycle(sizes: Sizes, mode: str, size: Size, side: int) -> Cycle:
    """The definition of the copying modes, for the side before (0) or after (1) an axis."""
    if mode == "edge":  # a a | a b c d | d d
        return Cycle(size - 1 if side else 0, 1)
    if mode == "wrap":  # c d | a b c d | a b
        return Cycle(0, size)
    if mode == "symmetric":  # b a | a b c d | d c
        return Cycle(0, size, size - 1, size)
    return Cycle(0, size, size - 2, sizes.larger(size - 2, 0))  # reflect: c b | a b c d | c b


def runs(pattern: Cycle, start: int, count: int) -> list[Run]:
    """At most three runs for `count` positions. If they are too few, they repeat."""
    first, forward, top, backward = pattern
    period = forward + backward
    if period == 1:
        return [Run(first, count, 0 if count > 1 else 1)] if count else []
    result = []
    phase, left = start % period, min(count, period)
    while left:
        if phase < forward:
            run = Run(first + phase, min(left, forward - phase), 1)
        else:
            length = min(left, period - phase)
            run = Run(top - (phase - forward), length, -1 if length > 1 else 1)
        result.append(run)
        phase, left = (phase + run.length) % period, left - run.length
    return result


def indices(ops: Ops, pattern: Cycle, start: Size, count: Size, like: Array) -> Array:
    """The same map as an index array, for sizes that may be symbolic."""
    first, forward, top, backward = pattern
    period = forward + backward
    # Reducing the start first keeps far-away positions inside 32-bit indices.
    if ops.static(start) and ops.static(period):
        start = start % period
    phase = ops.remainder(ops.arange(count, like) + start, period)
    if ops.equal(backward, 0):
        return phase + first
    return ops.where(phase < forward, phase + first, (top + forward) - phase)
