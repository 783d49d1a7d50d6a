"""Index maps: which input cell each position of an endlessly extended axis copies."""

from dataclasses import dataclass

from .adapter import Adapter
from .array import Array
from .sizes import Size, Sizes


@dataclass(unsafe_hash=True)
class Run:
    """`length` input cells from `start`, going up (step 1), down (-1) or nowhere (0)."""

    start: int
    length: int
    step: int

    @property
    def cells(self) -> tuple[int, int]:
        """The half-open range of input cells that it reads."""
        last = self.start + (self.length - 1) * self.step
        return min(self.start, last), max(self.start, last) + 1

    def oriented(self, lib: Adapter, cells: Array, axis: int) -> Array:
        """The run, made from the input cells that it reads."""
        if self.step == 0:
            return lib.stretch(cells, cells, axis, self.length)
        return cells if self.step == 1 else lib.xp.flip(cells, axis=axis)


@dataclass(unsafe_hash=True)
class Cycle:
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

    def runs(self, start: int, count: int) -> list[Run]:
        """At most three runs for `count` positions. If they are too few, they repeat."""
        period = self.period
        if period == 1:
            if count == 0:
                return []
            return [Run(self.first, count, 0 if count > 1 else 1)]
        runs = []
        phase = start % period
        left = min(count, period)
        while left:
            if phase < self.forward:
                length = min(left, self.forward - phase)
                runs.append(Run(self.first + phase, length, 1))
            else:
                length = min(left, period - phase)
                step = -1 if length > 1 else 1  # One cell needs no flip.
                runs.append(Run(self.top - (phase - self.forward), length, step))
            phase = (phase + length) % period
            left -= length
        return runs

    def indices(self, lib: Adapter, start: Size, count: Size, like: Array) -> Array:
        """The same map as an index array, for sizes that may be symbolic."""
        # Reducing the start first keeps far-away positions inside 32-bit indices.
        if lib.sizes.static(start, self.period):
            start = start % self.period
        phase = lib.remainder(lib.arange(count, like) + start, self.period)
        return self.cells_at(lib, lib.sizes, phase)

    def cells_at(self, lib: Adapter, sizes: Sizes, phase: Array) -> Array:
        """The input cell at each phase, which is a position's remainder by the period."""
        rising = phase if sizes.equal(self.first, 0) else phase + self.first
        if sizes.equal(self.backward, 0):
            return rising
        turned = (self.top + self.forward) - phase
        return lib.xp.where(phase < self.forward, rising, turned)
