"""What several modes need to know about a border: its edge cell, its distances and its sum."""

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import DTYPES
from .._core.mode import Share
from .._core.operations import total
from .._core.plan import AFTER, Span
from .._core.sizes import resized

LONGEST_SUM = 1024  # terms; rounding errors grow with the number that are added in one row
_FIRST_STAGE = LONGEST_SUM // 4  # the terms that a longer sum adds in one row


def checked_in_graph(lib: Adapter, cells: Array, span: Span) -> Array:
    """A border's cells, which a graph has only at the sizes that their mode takes."""
    notes = lib.sizes.noting()
    if notes is lib.sizes or not span.mode.needs_cells:
        return cells
    span.mode.check_span(notes, span, lib.shape(cells))
    checked: Array = notes.enforced(cells, may_copy=True)
    return checked


def edge(lib: Adapter, x: Array, span: Span, side: int) -> Array:
    """The outermost cell on one side of the span's axis."""
    start = span.size - 1 if side == AFTER else 0
    return lib.cut(x, span.axis, start, start + 1)


def distances(lib: Adapter, span: Span, like: Array) -> Array:
    """How far each cell lies outside the input, 1 being the nearest, lined up with its axis."""
    farthest = span.skip + span.length
    index = DTYPES[lib.widest("int", like)]
    if lib.sizes.static(farthest) and farthest >= 2 ** (index.bits - 1):
        raise OverflowError(
            f"a cell lies {farthest} outside the array, too far for {lib.name}'s {index.name} "
            "indices; enable 64-bit types, or use a copying mode"
        )
    steps = lib.arange(span.length, like)
    steps = steps + (span.skip + 1) if span.side else farthest - steps
    return lib.xp.reshape(steps, resized((1,) * len(like.shape), span.axis, span.length))


def put_beside(parts: list[Array], span: Span, border: Array) -> None:
    """Add a border to the parts of an axis that are to be joined, at the end that it belongs to."""
    if span.side:
        parts.append(border)
    else:
        parts.insert(0, border)


def whole_periods(lib: Adapter, x: Array, axis: int, period: int) -> list[Array]:
    """The sum of the whole periods along an axis, and the cells that are left after them."""
    shape = lib.shape(x)
    length = shape[axis]
    count = length // period
    whole = lib.cut(x, axis, 0, count * period)
    stacked = lib.xp.reshape(whole, (*shape[:axis], count, period, *shape[axis + 1 :]))
    summed = lib.xp.reshape(long_total(lib, stacked, axis), resized(shape, axis, period))
    return [summed, lib.cut(x, axis, count * period, length)]


def long_total(lib: Adapter, x: Array, axis: int) -> Array:
    """The sum along an axis, in stages if it is long: NumPy adds along outer axes one by one."""
    length = lib.shape(x)[axis]
    if not lib.sizes.static(length) or length <= LONGEST_SUM:
        return total(lib, x, axis)
    stage, rest = whole_periods(lib, x, axis, length // _FIRST_STAGE)
    return long_total(lib, lib.xp.concat([stage, rest], axis=axis), axis)


def onto_edge(lib: Adapter, grad: Array, span: Span, side: int) -> Share:
    """The sum of a border's gradient, for the outermost cell on one side."""
    start = span.size - 1 if side == AFTER else 0
    return Share(start, start + 1, long_total(lib, grad, span.axis))
