"""What anypad needs of an array that is spread over devices. Each holds one block of it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from .adapter import Adapter
from .array import Array
from .plan import AFTER, BEFORE, Values
from .sizes import Shape

Ranges: TypeAlias = list[tuple[int, int]]  # a half-open range for each shard along one axis
# The shard that holds some cells, the first of them in its block, and how many there are.
# No shard holds those that lie outside the axis.
Piece: TypeAlias = tuple[int | None, int, int]
# work(shards, block, values, operands) gives a device's block of the result. It is hashable.
Work: TypeAlias = Callable[["Shards", Array, Values, list[Array | None]], Array]


def _full_length(size: int, count: int) -> int:
    """The cells in a shard that is not short."""
    return (size + count - 1) // count


def shard_ranges(size: int, count: int) -> Ranges:
    """The cells of each shard. The last shards may be short, or empty."""
    step = _full_length(size, count)
    return [(min(shard * step, size), min((shard + 1) * step, size)) for shard in range(count)]


@dataclass
class Wanted:
    """The positions of an axis that each shard asks for."""

    ranges: Ranges
    wraps: Collection[int] = ()  # the sides beyond which the axis comes around again

    def pieces(self, shard: int, size: int) -> list[Piece]:
        """One shard's range, cut wherever its cells pass to another holder."""
        start, stop = self.ranges[shard]
        step = _full_length(size, len(self.ranges))
        pieces: list[Piece] = []
        while start < stop:
            side = BEFORE if start < 0 else AFTER
            if 0 <= start < size or side in self.wraps:
                cell = start % size
                first = cell % step
                length = min(stop - start, step - first, size - cell)
                pieces.append((cell // step, first, length))
            else:
                end = min(stop, 0) if side == BEFORE else stop
                length = end - start
                pieces.append((None, 0, length))
            start += length
        return pieces


class Shards(Protocol):
    """How one call's input and result are spread. Every device must take the same steps."""

    lib: Adapter  # of the blocks
    shape: Shape  # of the whole input
    counts: dict[int, int]  # how many shards there are along each axis that may exchange cells

    def mine(self, axis: int, numbers: list[int]) -> int | Array:
        """This device's number, of one for each shard. It is an int if all are the same."""

    def fetch(self, block: Array, axis: int, requests: list[Wanted]) -> list[Array]:
        """This device's cells for each request. Those that no shard holds may have any value."""

    def map(self, work: Work, x: Array, values: Values, operands: Sequence[Array | None]) -> Array:
        """Make the result block by block.

        A value arrives whole along the axes that exchange cells, and is cut like x along the
        others. An operand arrives whole. One that is None, as a missing bias is, stays None.
        """

    def map_then(
        self,
        work: Work,
        x: Array,
        values: Values,
        function: Callable[[Array], Array],
        cut: Collection[int],
    ) -> Array:
        """`map`, and then a user's function, which sees pieces that are `cut` along those axes
        only, and may resize the others. Arrays that it takes from outside get their gradients."""
