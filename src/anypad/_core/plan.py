"""Plans: immutable descriptions of one padding, as bounds and rules for each axis it changes."""

from typing import Any, NamedTuple, TypeAlias

from .rules import FILLED, INDEXED, UNUSED, Rule
from .sizes import Size, Sizes
from .values import is_number


class Span(NamedTuple):
    """Border cells on one side of an axis: `length` of them, leaving out the `skip` nearest."""

    axis: int
    size: Size  # of the unpadded axis
    side: int  # 0 before, 1 after
    skip: Size
    length: Size
    width: Size  # of the whole border
    rule: Rule

    @property
    def start(self) -> Size:
        """The position of the first of them, where cell 0 of the input is position 0."""
        return self.size + self.skip if self.side else -(self.skip + self.length)

    def part(self, offset: Size, length: Size) -> "Span":
        skip = self.skip + (offset if self.side else self.length - offset - length)
        return Span(self.axis, self.size, self.side, skip, length, self.width, self.rule)


class Axis(NamedTuple):
    """One axis of the result: positions `-before` up to `size + after`.

    Only in a window, which sets `crops`, may a width be negative.
    """

    axis: int
    size: Size
    before: Size
    after: Size
    rules: tuple[Rule, Rule]
    crops: bool = False
    whole: tuple[Size, Size] | None = None  # the widths of the padding that a window was cut from

    @property
    def length(self) -> Size:
        return self.before + self.size + self.after

    def ruled(self, before: Rule, after: Rule) -> "Axis":
        return Axis(
            self.axis, self.size, self.before, self.after, (before, after), self.crops, self.whole
        )

    def window(self, start: Size, stop: Size) -> "Axis":
        return Axis(
            self.axis,
            self.size,
            -start,
            stop - self.size,
            self.rules,
            True,
            (self.before, self.after),
        )

    def static(self, sizes: Sizes) -> bool:
        return sizes.static(self.size) and sizes.static(self.before) and sizes.static(self.after)

    def inside(self) -> tuple[Size, Size]:
        """The half-open range of input cells that is kept. A window must be static."""
        if not self.crops:
            return 0, self.size
        start = min(max(0, -self.before), self.size)
        return start, max(start, self.size + min(0, self.after))

    def span(self, side: int) -> Span:
        """The cells that lie on one side of the input. A window must be static."""
        width, other = (self.after, self.before) if side else (self.before, self.after)
        skip, length = 0, width
        if self.crops:
            skip = max(0, -other - self.size)
            length = max(0, width - skip)
        whole = width if self.whole is None else self.whole[side]
        return Span(self.axis, self.size, side, skip, length, whole, self.rules[side])


Plan: TypeAlias = tuple[Axis, ...]  # in ascending order of axis


def result_shape(shape: tuple[Size, ...], plan: Plan) -> tuple[Size, ...]:
    result = list(shape)
    for axis in plan:
        result[axis.axis] = axis.length
    return tuple(result)


def unpadded_shape(shape: tuple[Size, ...], plan: Plan) -> tuple[Size, ...]:
    result = list(shape)
    for axis in plan:
        result[axis.axis] = axis.size
    return tuple(result)


def is_static(sizes: Sizes, shape: tuple[Size, ...], plan: Plan) -> bool:
    return all(sizes.static(size) for size in shape) and all(axis.static(sizes) for axis in plan)


def copies(rule: Rule) -> bool:
    """Whether each cell is an input cell or one single fill value."""
    if rule.mode in FILLED:
        return is_number(rule.value) or len(rule.value.shape) == 0
    return rule.mode in INDEXED


def only_copies(plan: Plan) -> bool:
    return all(copies(rule) for axis in plan for rule in axis.rules)


def is_zeros(plan: Plan) -> bool:
    """Whether every border is the number zero."""
    rules = [rule for axis in plan for rule in axis.rules if rule.setting != UNUSED.setting]
    return all(r.mode in FILLED and is_number(r.value) and r.value == 0 for r in rules)


def values(plan: Plan) -> list[Any]:
    """The value of every side, None where its rule has none."""
    return [rule.value for axis in plan for rule in axis.rules]


def holds_arrays(plan: Plan, ndim: int = 0) -> bool:
    """Whether some value is an array of at least that many axes."""
    return any(v is not None and not is_number(v) and len(v.shape) >= ndim for v in values(plan))


def with_values(plan: Plan, new: list[Any]) -> Plan:
    """The same plan around other values, given in the order of `values`."""
    result = []
    for i, axis in enumerate(plan):
        a, b = axis.rules
        result.append(
            axis.ruled(Rule(a.mode, new[2 * i], a.setting), Rule(b.mode, new[2 * i + 1], b.setting))
        )
    return tuple(result)
