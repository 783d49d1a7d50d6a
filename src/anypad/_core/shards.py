"""What anypad needs of an array that is spread over devices. Each holds one block of it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from .array import Array
from .sizes import Shape

if TYPE_CHECKING:
    from .adapter import Adapter

Ranges: TypeAlias = list[tuple[int, int]]  # a half-open range for each shard along one axis
# work(shards, block, values, operands) gives a device's block of the result. It is hashable.
Work: TypeAlias = Callable[["Shards", Array, list[Any], list[Array]], Array]


def shard_ranges(size: int, count: int) -> Ranges:
    """The cells of each shard. The last shards may be short, or empty."""
    step = -(-size // count)
    return [(min(k * step, size), min((k + 1) * step, size)) for k in range(count)]


@dataclass
class Wanted:
    """The positions of an axis that each shard asks for."""

    ranges: Ranges
    wraps: Collection[int] = ()  # the sides beyond which the axis comes around again

    def pieces(self, shard: int, size: int) -> list[tuple[Any, int, int]]:
        """One shard's range, piece by piece: the shard that holds it, its first cell there, and
        its length. The holder is None outside the axis."""
        (start, stop), step = self.ranges[shard], -(-size // len(self.ranges))
        pieces: list[tuple[Any, int, int]] = []
        while start < stop:
            if 0 <= start < size or int(start >= 0) in self.wraps:
                cell = start % size
                length = min(stop - start, step - cell % step, size - cell)
                pieces.append((cell // step, cell % step, length))
            else:
                pieces.append((None, 0, (min(stop, 0) if start < 0 else stop) - start))
            start += pieces[-1][2]
        return pieces


class Shards(Protocol):
    """How one call's input and result are spread. Every device must take the same steps."""

    lib: "Adapter"  # of the blocks
    shape: Shape  # of the whole input
    counts: dict[int, int]  # how many shards there are along each axis that may exchange cells

    def mine(self, axis: int, numbers: list[int]) -> Any:
        """This device's number, of one for each shard. It is an int if all are the same."""

    def fetch(self, block: Array, axis: int, requests: list[Wanted]) -> list[Array]:
        """This device's cells for each request. Those that no shard holds may have any value."""

    def map(self, work: Work, x: Array, values: list[Any], operands: Sequence[Array]) -> Array:
        """Make the result block by block. A value arrives whole along the axes that exchange
        cells, and is cut like x along the others. An operand arrives whole."""

    def map_then(
        self, work: Work, x: Array, values: list[Any], function: Any, cut: Collection[int]
    ) -> Array:
        """`map`, and then a user's function, which sees pieces that are `cut` along those axes
        only. Arrays that it takes from outside get their gradients."""
