"""From sizes and multiples to a target shape, and from that to widths. A negative width crops."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from . import grammar
from .grammar import End, Pair
from .sizes import Shape, Size, Sizes

Side: TypeAlias = Literal["before", "after", "both"]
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


@dataclass
class Fit:
    """How arrays are brought to a size. `goals` and `steps` have an entry for each of `axes`."""

    axes: list[int]  # those that may change
    goals: Shape | None  # None where the arrays' own sizes decide
    steps: Shape | None  # what each size is rounded up to a multiple of
    side: Side
    odd: End
    larger: Larger

    def target(self, sizes: Sizes, largest: Shape) -> Shape:
        """The shape that arrays of up to that shape get."""
        if self.goals is None and self.steps is None:
            return tuple(largest)
        shape = list(largest)
        for i, axis in enumerate(self.axes):
            goal = largest[axis] if self.goals is None else self.goals[i]
            if self.steps is not None:
                goal = goal + to_next_multiple(goal, self.steps[i])
            if self.larger == "keep" and self.goals is not None:
                goal = sizes.larger(goal, largest[axis])
            shape[axis] = goal
        return tuple(shape)

    def too_long(self, sizes: Sizes, shape: Shape, target: Shape) -> int | None:
        """The first axis that is beyond its target and may not be."""
        if self.larger != "raise" or self.goals is None:
            return None
        for axis in self.axes:
            if sizes.falls_short(target[axis], shape[axis], WITHIN_TARGET):
                return axis
        return None

    def check(self, sizes: Sizes, whose: str, shape: Shape, target: Shape) -> None:
        """Refuse a shape that is `too_long`. `whose` is what the message calls its array."""
        axis = self.too_long(sizes, shape, target)
        if axis is not None:
            raise ValueError(
                f"{whose} has {shape[axis]} cells on axis {axis}, more than the size "
                f"{target[axis]}; give larger='crop' to cut it, or larger='keep' to leave it whole"
            )

    def may_crop(self, sizes: Sizes, shape: Shape, target: Shape) -> bool:
        """Whether an axis loses cells, or could for some input that a trace accepts."""
        if self.larger != "crop" or self.goals is None:
            return False
        fitting = [sizes.at_least(target[axis], shape[axis]) for axis in self.axes]
        return not all(fitting)

    def widths(self, sizes: Sizes, shape: Shape, target: Shape) -> dict[int, Pair]:
        """The widths that bring a shape to its target."""
        may_crop_both_ends = self.side == "both" and self.may_crop(sizes, shape, target)
        widths = {}
        for axis in self.axes:
            total = target[axis] - shape[axis]
            parts = None
            if may_crop_both_ends:  # The odd cell is lost where it would have been gained.
                gained = sizes.larger(total, 0)
                lost = sizes.larger(-total, 0)
                small = gained // 2 - lost // 2
                parts = small, total - small
            widths[axis] = split(total, self.side, self.odd, parts)
        return widths


def read_fit(
    sizes: Sizes,
    ndim: int,
    size: object,
    multiple: object,
    axis: object,
    side: object,
    odd: object,
    larger: object,
) -> Fit:
    """Check the arguments of `pad_to` or `pad_stack`."""
    if axis is not None or (size is None and multiple is None):
        axes = grammar.chosen_axes(axis, ndim)
    elif multiple is None or grammar.length(size) is not None:
        axes = [ndim + index for index in trailing_axes("size", size, ndim)]
    else:
        axes = [ndim + index for index in trailing_axes("multiple", multiple, ndim)]
    goals = None if size is None else grammar.positives("size", size, len(axes), sizes, least=0)
    steps = None if multiple is None else grammar.positives("multiple", multiple, len(axes), sizes)
    if_larger: Larger = grammar.choice("larger", larger, "raise", "keep", "crop")
    padded_side, odd_end = read_sides(side, odd)
    return Fit(axes, goals, steps, padded_side, odd_end, if_larger)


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
