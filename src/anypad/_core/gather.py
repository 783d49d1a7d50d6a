"""Reading the cells that an index map names, with slices where the sizes allow."""

from .maps import Cycle, Run, cycle, indices, runs
from .ops import Array, Ops
from .plan import Axis, Plan, Span, result_shape
from .rules import FILLED
from .sizes import Size, resized
from .values import as_array


def join(ops: Ops, pieces: list[Array], axis: int) -> Array:
    return pieces[0] if len(pieces) == 1 else ops.concat(pieces, axis)


def stretched(ops: Ops, x: Array, axis: int, length: Size) -> Array:
    """Broadcast one cell along an axis."""
    return ops.broadcast(x, resized(ops.shape(x), axis, length))


def oriented(ops: Ops, cells: Array, axis: int, run: Run) -> Array:
    """A run, from the input cells that it reads."""
    if run.step == 0:
        return stretched(ops, cells, axis, run.length)
    return cells if run.step == 1 else ops.flip(cells, axis)


def edge(ops: Ops, x: Array, axis: int, size: Size, side: int) -> Array:
    """The first (side 0) or last (side 1) cell along an axis."""
    return ops.cut(x, axis, size - 1, size) if side else ops.cut(x, axis, 0, 1)


def copied(ops: Ops, x: Array, span: Span, mode: str) -> Array:
    """Cells that broadcast to a border in a copying mode. They may be a view of x."""
    axis, size, length = span.axis, span.size, span.length
    if mode == "edge" or ops.equal(size, 1):
        return edge(ops, x, axis, size, span.side)
    pattern = cycle(ops, mode, size, span.side)
    static = ops.static(size) and ops.static(length) and ops.static(span.skip)
    if static and length <= pattern.period:
        parts = runs(pattern, span.start, length)
        return join(ops, [oriented(ops, ops.cut(x, axis, *r.cells), axis, r) for r in parts], axis)
    return ops.take(x, indices(ops, pattern, span.start, length, x), axis)


def gather_axis(ops: Ops, x: Array, axis: Axis) -> Array:
    """A whole axis whose rules only copy, as one gather. No size needs to be known."""
    start, length, size = -axis.before, axis.length, axis.size
    position = ops.arange(length, x) + start
    maps = [
        indices(ops, cycle(ops, "wrap" if rule.mode in FILLED else rule.mode, size, side), start,
                length, x)
        for side, rule in enumerate(axis.rules)
    ]  # fmt: skip
    index = ops.where(position < 0, maps[0], ops.where(position < size, position, maps[1]))
    result = ops.take(x, index, axis.axis)
    for side, rule in enumerate(axis.rules):
        if rule.mode in FILLED:
            outside = position >= size if side else position < 0
            lined_up = ops.reshape(outside, resized((1,) * len(x.shape), axis.axis, length))
            result = ops.where(lined_up, as_array(ops, rule.value, x), result)
    return result


def gather_box(ops: Ops, x: Array, plan: Plan) -> Array:
    """A static window whose rules only copy. It cuts every axis before it copies anything."""
    if not plan:
        return x
    last, axis = plan[-1], plan[-1].axis

    def read(pattern: Cycle, start: int, length: int) -> Array:
        parts = [
            oriented(ops, gather_box(ops, ops.cut(x, axis, *run.cells), plan[:-1]), axis, run)
            for run in runs(pattern, start, length)
        ]
        once = join(ops, parts, axis)
        if ops.shape(once)[axis] == length:
            return once
        return ops.take(once, ops.arange(length, x) % pattern.period, axis)

    def border(span: Span) -> list[Array]:
        if span.length == 0:
            return []
        if span.rule.mode in FILLED:
            shape = resized(result_shape(ops.shape(x), plan), axis, span.length)
            return [ops.broadcast(as_array(ops, span.rule.value, x), shape)]
        return [read(cycle(ops, span.rule.mode, span.size, span.side), span.start, span.length)]

    start, stop = last.inside()
    kept = start < stop or last.length == 0
    inside = [gather_box(ops, ops.cut(x, axis, start, stop), plan[:-1])] if kept else []
    return join(ops, [*border(last.span(0)), *inside, *border(last.span(1))], axis)
