"""An array's axes as a kernel sees them: in memory order, and merged where that is possible."""

from typing import NamedTuple

from ..._core.cycle import Cycle, Run
from ..._core.memory import Layout, Order
from ..._core.plan import Axis, Plan, Span
from ..._core.sizes import INTEGERS

_NO_AXIS = -1  # the index of a level that the plan does not name


class Level(NamedTuple):
    """One loop of a kernel."""

    axis: Axis
    stride: int  # of the unpadded array, in bytes


def plain_level(size: int, stride: int) -> Level:
    """A level that is neither padded nor cut."""
    return Level(Axis(_NO_AXIS, size, 0, size, (), crops=False), stride)


def _ends_in_plain(levels: list[Level], stride: int) -> bool:
    """Whether the innermost level is a plain one with that stride."""
    return len(levels) > 0 and levels[-1].axis.axis == _NO_AXIS and levels[-1].stride == stride


def levels_of(plan: Plan, source: Layout, order: Order) -> tuple[list[Level], int]:
    """As few levels as possible, outermost first, and the bytes of a cell.

    A cell is what always moves as one: an item, or a run of them.
    """
    planned = {axis.axis: axis for axis in plan}
    levels: list[Level] = []
    for index in order:
        size = source.shape[index]
        stride = source.strides[index]
        if index in planned:
            levels.append(Level(planned[index], stride))
        elif size != 1:
            if _ends_in_plain(levels, size * stride):
                size *= levels.pop().axis.size
            levels.append(plain_level(size, stride))
    cell = source.itemsize
    if not levels:
        levels.append(plain_level(1, cell))
    elif len(levels) > 1 and _ends_in_plain(levels, cell):
        cell *= levels.pop().axis.size
    return levels, cell


def bit_for_each(truths: list[bool]) -> int:
    """A number whose bit k says whether something holds for level k."""
    return sum([1 << k for k, holds in enumerate(truths) if holds])


def cycle_of(span: Span | None) -> Cycle:
    """Which cells a border reads. A fill, or a side with no border, reads cell 0."""
    if span is None or not span.mode.copies_cells:
        return Cycle(0, 1)
    return span.mode.cycle(INTEGERS, span.size, span.side)


def first_run(span: Span | None) -> Run:
    if span is None:
        return Run(0, 1, 1)
    return cycle_of(span).runs(span.start, span.length)[0]


def is_wide(axis: Axis) -> bool:
    """Whether one of its borders is more than one run."""
    return any(first_run(span).length < span.length for span in axis.spans)
