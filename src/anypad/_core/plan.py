"""Plans: for each axis that changes, a size, a start and a stop. They hold no value or array.

Cell 0 of the input is at position 0, so a pad is a window that reaches outside.
No part of a plan is ever changed. The parts are dataclasses because PyTorch 2.8 cannot compile the
properties of a named tuple.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from .adapter import Adapter
from .array import Array
from .mode import Mode
from .sizes import Shape, Size, Sizes, resized

# What a call does. "pad" makes the padded array, "window" a box of it, and "halo" rewrites its
# borders. "adjoint" gives the gradient of its input. A "fit" is a window that ends where its
# borders do, and so takes every mode.
Task: TypeAlias = Literal["pad", "window", "fit", "halo", "adjoint"]
# A call's checked values, by slot: numbers, or arrays that broadcast against the unpadded input.
Values: TypeAlias = list[Any]

# The ends of an axis, as indices into a (before, after) pair.
BEFORE = 0
AFTER = 1


@dataclass(unsafe_hash=True)
class Span:
    """Border cells on one side of an axis: `length` of them, leaving out the `skip` nearest."""

    axis: int
    size: Size  # of the unpadded axis
    side: int  # BEFORE or AFTER
    skip: Size
    length: Size
    width: Size  # of the whole border
    mode: Mode
    slot: int | None  # where its value is, if the mode takes one

    @property
    def start(self) -> Size:
        """The position of the first of them."""
        if self.side == AFTER:
            return self.size + self.skip
        return -(self.skip + self.length)

    def is_beyond(self, position: Array) -> Array:
        """Which positions lie outside the input on this side."""
        return position >= self.size if self.side == AFTER else position < 0

    def moved(self, skip: Size, length: Size) -> "Span":
        """Other cells of the same border."""
        return Span(self.axis, self.size, self.side, skip, length, self.width, self.mode, self.slot)

    def part(self, offset: Size, length: Size) -> "Span":
        """Some of its cells, from the one at position `start + offset`."""
        nearer = offset if self.side == AFTER else self.length - offset - length
        return self.moved(self.skip + nearer, length)


@dataclass(unsafe_hash=True)
class Axis:
    """One axis of the result, which holds the positions from `start` up to `stop`."""

    axis: int
    size: Size
    start: Size
    stop: Size
    spans: tuple[Span, ...]  # the borders that have cells
    crops: bool  # Some of the input may be left out, which symbolic bounds could not tell.
    widths: tuple[Size, Size] = (0, 0)  # of the pad that this is, or that it is a window of

    @property
    def length(self) -> Size:
        return self.stop - self.start

    @property
    def padded_size(self) -> Size:
        return self.widths[0] + self.size + self.widths[1]

    def inside(self) -> tuple[Size, Size]:
        """The half-open range of input cells that is kept. A window must be static."""
        if not self.crops:
            return 0, self.size
        start = min(max(0, self.start), self.size)
        stop = max(start, min(self.size, self.stop))
        return start, stop

    def cut(self, lib: Adapter, padded: Array, span: Span | None = None) -> Array:
        """The interior of a padded array along this axis, or one of its borders."""
        if span is None:
            first = -self.start
            length = self.size
        else:
            first = span.start - self.start
            length = span.length
        return lib.cut(padded, self.axis, first, first + length)

    def whole(self) -> "Axis":
        """The pad that this is a window of."""
        before, after = self.widths
        spans = tuple([span.moved(0, self.widths[span.side]) for span in self.spans])
        stop = self.size + after
        return Axis(self.axis, self.size, -before, stop, spans, crops=False, widths=self.widths)

    def window(self, start: int, stop: int) -> "Axis":
        """The same axis, cut to some of its positions."""
        spans = []
        for span in self.spans:
            low = max(start, span.start)
            high = min(stop, span.start + span.length)
            if low < high:
                spans.append(span.part(low - span.start, high - low))
        return Axis(self.axis, self.size, start, stop, tuple(spans), crops=True, widths=self.widths)


Plan: TypeAlias = tuple[Axis, ...]  # in the order in which they are padded


def planned_as(task: Task) -> Task:
    """The task whose plans and executors serve this one."""
    return "window" if task == "fit" else task


def spans(plan: Plan) -> list[Span]:
    return [span for axis in plan for span in axis.spans]


def needed_whole(plan: Plan) -> list[int]:
    """The axes that must not be cut, because a border of another reads along them."""
    return [span.mode.other_axis for span in spans(plan) if span.mode.other_axis is not None]


def axes_read(plan: Plan) -> list[int]:
    """The axes along which a cell of the result may come from elsewhere."""
    return [axis.axis for axis in plan] + needed_whole(plan)


def widths_of(plan: Plan, axis: int) -> tuple[Size, Size]:
    """How many border cells lie before and after an axis."""
    lengths = {span.side: span.length for span in spans(plan) if span.axis == axis}
    return lengths.get(BEFORE, 0), lengths.get(AFTER, 0)


def result_shape(shape: Shape, plan: Plan) -> Shape:
    for axis in plan:
        shape = resized(shape, axis.axis, axis.length)
    return tuple(shape)


def unpadded_shape(shape: Shape, plan: Plan) -> Shape:
    for axis in plan:
        shape = resized(shape, axis.axis, axis.size)
    return tuple(shape)


def is_static(sizes: Sizes, shape: Shape, plan: Plan) -> bool:
    """Whether no size or position is a symbol."""
    numbers = list(shape)
    for axis in plan:
        numbers += [axis.size, axis.start, axis.stop]
    return sizes.static(*numbers)
