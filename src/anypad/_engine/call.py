"""The record of one call, with its arguments as the caller gave them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

from .._core.grammar import Pair, chosen_axes, read_widths
from .._core.sizes import INTEGERS, Shape

Options: TypeAlias = Mapping[str, object]
Bounds: TypeAlias = dict[int, Pair]  # the start and the stop on each axis that changes


def bounds_of(shape: Shape, widths: dict[int, Pair]) -> Bounds:
    return {axis: (-before, shape[axis] + after) for axis, (before, after) in widths.items()}


@dataclass
class Call:
    """The arguments that anypad's functions have in common. None of them has been checked."""

    array: object
    extent: object  # what says how far the result reaches: widths, bounds, a size or a kernel
    mode: object = "constant"
    axis: object = None
    options: Options = field(default_factory=dict)
    out: object = None

    more_by_axis: ClassVar[tuple[str, ...]] = ()  # the fields of a subclass that may name axes

    def bounds(self, shape: Shape) -> Bounds:
        """Where the result for an array of that shape lies. By default, the extent is widths."""
        return bounds_of(shape, read_widths(INTEGERS, self.extent, self.axis, len(shape)))

    def row_axes(self, shape: Shape) -> list[int]:
        """The axes that the rows of `mode` refer to."""
        return chosen_axes(self.axis, len(shape))
