"""Many windows of one array that share a shape. Each has its own start, and its own real cells."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeGuard

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.sizes import Shape, Size, Sizes

PerBox: TypeAlias = Any  # a vector with an integer for each box, or one `Size` for all of them


class Track(NamedTuple):
    """The boxes along one axis. c/python/boxes_call.c reads these fields in this order.

    A box is a window of its own real cells, which a mode continues. Here `origin` is 2, `size` is
    3, `start` is -1, `length` is 6, and the mode is "edge":

        the axis    a b c d e f g
        the box       c c d e e e
    """

    axis: int
    length: Size
    start: PerBox
    origin: PerBox
    size: PerBox


@dataclass
class Boxes:
    """Stacked, they have a new first axis, and then the array's axes but for the `sample_axis`."""

    count: Size
    tracks: tuple[Track, ...]  # in the order of the call's `axis`
    on_host: bool  # The vectors are NumPy's, and have been checked. Otherwise they are the array's.
    sample_axis: int | None = None  # Box i has only cell i of this axis.

    def axes(self) -> tuple[int, ...]:
        return tuple([track.axis for track in self.tracks])

    def stacked_shape(self, shape: Shape) -> Shape:
        """The shape of all the boxes of an array."""
        lengths = list(shape)
        for track in self.tracks:
            lengths[track.axis] = track.length
        kept = [length for axis, length in enumerate(lengths) if axis != self.sample_axis]
        return (self.count, *kept)


def is_vector(numbers: PerBox) -> TypeGuard[Array]:
    """Whether each box has a number of its own. A size that is unknown may be a 0-d array."""
    return not isinstance(numbers, int) and len(getattr(numbers, "shape", ())) > 0


def at_least(lib: Adapter, numbers: Array, least: PerBox) -> Array:
    return lib.xp.where(numbers < least, numbers * 0 + least, numbers)


def at_most(lib: Adapter, numbers: Array, most: PerBox) -> Array:
    return lib.xp.where(numbers > most, numbers * 0 + most, numbers)


def clipped(lib: Adapter, numbers: Array, least: PerBox, most: PerBox) -> Array:
    return at_most(lib, at_least(lib, numbers, least), most)


class EachBox(Sizes):
    """Arithmetic on sizes that are arrays, so that a cycle or a fit serves every box at once."""

    def __init__(self, lib: Adapter) -> None:
        self.lib = lib

    def larger(self, a: PerBox, b: PerBox) -> PerBox:
        return at_least(self.lib, a, b) if is_vector(a) else self.lib.sizes.larger(a, b)
