"""The record of one call, with its arguments as the caller gave them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, TypeAlias

from .._core.grammar import Pair, chosen_axes, has_rows, read_widths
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

    def along(self, shape: Shape, keys: Mapping[int, Hashable]) -> "Call":
        """The call for an array that has only some of the axes, with these keys for them.

        Only the extent and the axes are changed.
        """
        widths = read_widths(INTEGERS, self.extent, self.axis, len(shape))
        return self._with_pairs(widths, keys)

    def _with_pairs(self, pairs: dict[int, Pair], keys: Mapping[int, Hashable]) -> "Call":
        extent = {keys[axis]: pair for axis, pair in pairs.items() if axis in keys}
        return replace(self, extent=extent, axis=tuple(keys.values()))

    def has_rows(self) -> bool:
        """Whether the extent refers to several axes by their order."""
        return has_rows(self.extent)

    def row_axes(self, shape: Shape) -> list[int]:
        """The axes that the rows of `mode` refer to."""
        return chosen_axes(self.axis, len(shape))
