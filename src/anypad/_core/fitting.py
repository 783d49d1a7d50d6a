"""From sizes and multiples to a target shape, and from that to widths. A negative width crops."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

from . import grammar
from .grammar import End, Pair
from .sizes import Shape, Size, Sizes

Side: TypeAlias = Literal["before", "after", "both"]
Sides: TypeAlias = Side | Sequence[Side] | Mapping[Any, Side]  # one for all axes, or for each
Larger: TypeAlias = Literal["raise", "keep", "crop"]  # what becomes of an axis beyond its target

WITHIN_TARGET = "an axis must not be beyond its size"  # the rule, for a check in a graph


def trailing_axes(name: str, value: object, ndim: int) -> list[int]:
    """The axes that the entries of `value` refer to when no `axis` is given. They are negative."""
    count = grammar.length(value)
    if isinstance(value, Mapping):
        raise TypeError(f"{name} is {grammar.show(value)}; give a tuple, and its axes as axis=")
    if count is None and ndim > 1:
        raise ValueError(
            f"{name} is one number, but the shape has {ndim} axes; name them with axis=, or give "
            "a tuple for the trailing axes"
        )
    if count is None:
        count = 1
    if count > ndim:
        raise ValueError(f"{name} has {count} entries, but the shape has only {ndim} axes")
    return list(range(-count, 0))


def signed_axes(axis: object, ndim: int) -> list[int]:
    """The checked axes of `axis=`, each with the sign that it was given."""
    indices = grammar.chosen_axes(axis, ndim)
    axes = []
    for index, given in zip(indices, grammar.entries("axis", axis), strict=True):
        is_negative = grammar.integer("axis", given) < 0
        axes.append(index - ndim if is_negative else index)
    return axes


def read_sides(side: object, odd: object) -> tuple[Side, End]:
    """The side that is padded, and the end that gets the odd cell if both are."""
    return (
        grammar.choice("side", side, "before", "after", "both"),
        grammar.choice("odd", odd, "before", "after"),
    )


def split(total: Size, side: Side, odd: End, parts: Pair | None = None) -> Pair:
    """The widths before and after. `parts` are the smaller and the larger half of the total."""
    if side != "both":
        return (total, 0) if side == "before" else (0, total)
    if parts is None:
        # A tracer sees that these two add up to the total, and so to any size that is fixed.
        small = total // 2
        large = total - small
    else:
        small, large = parts
    return (small, large) if odd == "after" else (large, small)


def to_next_multiple(size: Size, step: Size) -> Size:
    """How many cells a size lacks, as a remainder, which a tracer knows is not negative."""
    return (step - size % step) % step


def roomier(size: int) -> int:
    """One of a few sizes that is up to half as large again, and larger by an even number."""
    step = 1 << max(size.bit_length() - 2, 1)  # a power of two: at most half the size, or else 2
    return int(size + to_next_multiple(size, step) + size % 2)


def _next_bucket(sizes: Sizes, size: Size, buckets: Shape) -> Size:
    """The first of some ascending sizes that is at least as large, or else the last."""
    if sizes.static(size):
        return next((bucket for bucket in buckets if bucket >= size), buckets[-1])
    result = buckets[0]
    for lower, upper in pairwise(buckets):
        is_beyond = 1 - sizes.larger(1 - sizes.larger(size - lower, 0), 0)  # It is 1 or 0.
        result = result + (upper - lower) * is_beyond
    return result


class AxisFit(NamedTuple):
    """How one axis is brought to a size."""

    axis: int
    goal: Size | None  # None where the arrays' own sizes decide
    step: Size | None  # what the size is rounded up to a multiple of
    limit: Size | None  # This and the buckets are for a size that the arrays decide.
    buckets: Shape | None
    side: Side
    crop_side: Side

    @property
    def is_bounded(self) -> bool:
        """Whether an array could be beyond the target."""
        return self.goal is not None or self.limit is not None or self.buckets is not None

    def target(self, sizes: Sizes, largest: Size) -> Size:
        size = largest if self.goal is None else self.goal
        if self.step is not None:
            size = size + to_next_multiple(size, self.step)
        if self.goal is None and self.buckets is not None:
            size = _next_bucket(sizes, size, self.buckets)
        if self.goal is None and self.limit is not None:
            size = self.limit - sizes.larger(self.limit - size, 0)
        return size


@dataclass
class Fit:
    """How arrays are brought to a size."""

    rows: list[AxisFit]  # for the axes that may change
    odd: End
    larger: Larger
    has_trailing_axes: bool  # A tuple of sizes has named the axes, or else one number has.

    @property
    def axes(self) -> list[int]:
        return [row.axis for row in self.rows]

    @property
    def is_bounded(self) -> bool:
        return any([row.is_bounded for row in self.rows])  # noqa: C419 (faster to trace)

    def undoing_crops(self) -> "Fit":
        """The fit that pads where this one crops."""
        return replace(self, rows=[row._replace(side=row.crop_side) for row in self.rows])

    def target(self, sizes: Sizes, largest: Shape) -> Shape:
        """The shape that arrays of up to that shape get."""
        shape = list(largest)
        for row in self.rows:
            size = row.target(sizes, largest[row.axis])
            if self.larger == "keep" and row.is_bounded:
                size = sizes.larger(size, largest[row.axis])
            shape[row.axis] = size
        return tuple(shape)

    def too_long(self, sizes: Sizes, shape: Shape, target: Shape) -> int | None:
        """The first axis that is beyond its target and may not be."""
        if self.larger != "raise":
            return None
        for row in self.rows:
            axis = row.axis
            if row.is_bounded and sizes.falls_short(target[axis], shape[axis], WITHIN_TARGET):
                return axis
        return None

    def check(self, sizes: Sizes, whose: str, shape: Shape, target: Shape) -> None:
        """Refuse a shape that is `too_long`. `whose` is what the message calls its array."""
        axis = self.too_long(sizes, shape, target)
        if axis is not None:
            is_given = self.rows[self.axes.index(axis)].goal is not None
            reason = "" if is_given else " that max_size or buckets allows"
            raise ValueError(
                f"{whose} has {shape[axis]} cells on axis {axis}, more than the size "
                f"{target[axis]}{reason}; give larger='crop' to cut it, or larger='keep' to leave "
                "it whole"
            )

    def _may_crop(self, sizes: Sizes, row: AxisFit, shape: Shape, target: Shape) -> bool:
        if self.larger != "crop" or not row.is_bounded:
            return False
        return not sizes.at_least(target[row.axis], shape[row.axis])

    def may_crop(self, sizes: Sizes, shape: Shape, target: Shape) -> bool:
        """Whether an axis loses cells, or could for some input that a trace accepts."""
        cropped = [self._may_crop(sizes, row, shape, target) for row in self.rows]
        return any(cropped)

    def widths(self, sizes: Sizes, shape: Shape, target: Shape) -> dict[int, Pair]:
        """The widths that bring a shape to its target."""
        widths = {}
        for row in self.rows:
            total = target[row.axis] - shape[row.axis]
            has_one_end = row.side != "both" and row.crop_side == row.side
            if has_one_end or not self._may_crop(sizes, row, shape, target):
                widths[row.axis] = split(total, row.side, self.odd)
                continue
            gained, _ = split(sizes.larger(total, 0), row.side, self.odd)
            lost, _ = split(sizes.larger(-total, 0), row.crop_side, self.odd)
            widths[row.axis] = gained - lost, total - (gained - lost)
        return widths


def reach(taps: Size, dilation: Size) -> Size:
    """How many cells a filter covers, from its first tap to its last."""
    return (taps - 1) * dilation + 1


def same_total(sizes: Sizes, size: Size, span: Size, stride: Size) -> Size:
    """The padding that makes the output's length the input's over the stride, rounded up."""
    if sizes.equal(stride, 1):
        return span - 1
    return sizes.larger(span - 1 - (size + stride - 1) % stride, 0)


def halves(total: Size) -> tuple[Size, Size]:
    """The smaller and the larger half, in terms that a tracer can prove are not negative."""
    return total // 2, (total + 1) // 2
