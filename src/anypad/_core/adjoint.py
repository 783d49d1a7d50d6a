"""The transpose of a plan that is linear or affine in its input."""

from typing import NamedTuple

from .borders import distances, factor, lifted, mirrors, robin_terms, second_cell
from .maps import Cycle, cycle, runs
from .ops import Array, Ops
from .plan import Plan, Span
from .rules import FILLED, INDEXED
from .sizes import Size, resized
from .statistics import nearest

LINEAR = (*FILLED, *INDEXED, "odd", "antisymmetric", "extrapolate")  # also over the integers
LINEAR_IN_FLOATS = (*LINEAR, "linear_ramp", "mean", "robin")


class Share(NamedTuple):
    """Cells to add to the input's gradient from `start` to `stop`. They may broadcast."""

    start: Size
    stop: Size
    cells: Array


def _onto_edge(ops: Ops, grad: Array, span: Span, side: int) -> Share:
    start = span.size - 1 if side else 0
    return Share(start, start + 1, ops.sum(grad, span.axis))


def _scattered_by_period(ops: Ops, grad: Array, span: Span, pattern: Cycle) -> list[Share]:
    """For sizes that are unknown: sum the border's cells that have the same phase."""
    axis, period, shape = span.axis, pattern.period, ops.shape(grad)
    first = (ops.arange(period, grad) - span.start) % period
    rounds = ops.arange((span.length + period - 1) // period + 1, grad) * period
    index = ops.reshape(rounds[:, None] + first[None, :], (-1,))
    zero = ops.border(ops.scalar(0, grad), grad, axis, 1)
    cells = ops.take(
        ops.concat([grad, zero], axis),
        ops.where(index < span.length, index, index * 0 + span.length),
        axis,
    )
    stacked = ops.reshape(cells, (*shape[:axis], ops.shape(rounds)[0], period, *shape[axis + 1 :]))
    total = ops.reshape(ops.sum(stacked, axis), resized(shape, axis, period))
    shares = [Share(0, span.size, ops.cut(total, axis, 0, span.size))]
    if not ops.equal(pattern.backward, 0):
        stop, back = pattern.top + 1, ops.flip(ops.cut(total, axis, span.size, period), axis)
        shares.append(Share(stop - pattern.backward, stop, back))
    return shares


def _scattered(ops: Ops, grad: Array, span: Span, mode: str) -> list[Share]:
    """The transpose of copying a border."""
    if mode == "edge" or ops.equal(span.size, 1):
        return [_onto_edge(ops, grad, span, span.side)]
    axis, pattern = span.axis, cycle(ops, mode, span.size, span.side)
    if not (ops.static(span.size) and ops.static(span.length)):
        return _scattered_by_period(ops, grad, span, pattern)
    period, length, parts = pattern.period, span.length, [(grad, span.length)]
    if length > period:  # sum the whole periods first, so that the work is a few operations
        shape, rest = ops.shape(grad), length % period
        whole = ops.cut(grad, axis, 0, length - rest)
        stacked = ops.reshape(whole, (*shape[:axis], length // period, period, *shape[axis + 1 :]))
        summed = ops.reshape(ops.sum(stacked, axis), resized(shape, axis, period))
        parts = [(summed, period), (ops.cut(grad, axis, length - rest, length), rest)]
    shares = []
    for part, count in parts:
        done = 0
        for run in runs(pattern, span.start, count):
            cells = ops.cut(part, axis, done, done + run.length)
            shares.append(Share(*run.cells, ops.flip(cells, axis) if run.step < 0 else cells))
            done += run.length
    return shares


def _shares(ops: Ops, grad: Array, span: Span) -> list[Share]:
    """What the gradient of one border adds to that of the cells it was made from."""
    mode, side = span.rule.mode, span.side
    if mode in INDEXED:
        return _scattered(ops, grad, span, mode)
    if mode == "mean":
        start, count = nearest(ops, span)
        if ops.equal(count, 0):
            return []
        return [Share(start, start + count, ops.sum(grad, span.axis) / ops.number(count, grad))]
    if mode == "robin":
        mirror, p, q = robin_terms(ops, span, grad)
        weight = -p / q
        if complex in (type(c) for c in span.rule.setting):
            weight = weight.conjugate() if isinstance(weight, complex) else ops.xp.conj(weight)
        return _scattered(ops, grad * weight, span, mirror)
    if mode == "linear_ramp":
        weight = factor(ops, span.width - distances(ops, span, grad), grad)
        return [_onto_edge(ops, grad * weight / ops.number(span.width, grad), span, side)]
    if mode == "extrapolate":
        slope = grad * factor(ops, distances(ops, span, grad), grad)
        second = _scattered(ops, -ops.sum(slope, span.axis), second_cell(span), "reflect")
        return [_onto_edge(ops, grad + slope, span, side), *second]
    mirror = span.rule.setting if mode == "odd" else "symmetric"
    count = mirrors(ops, span, mirror, grad)
    signed = -grad if count is None else ops.where(count % 2 == 1, -grad, grad)
    shares = _scattered(ops, signed, span, mirror)
    if mode == "odd" and count is None:
        shares.append(_onto_edge(ops, 2 * grad, span, side))
    elif mode == "odd" and count is not None:
        shares.append(_onto_edge(ops, grad * factor(ops, (count + 1) // 2 * 2, grad), span, side))
        shares.append(_onto_edge(ops, grad * factor(ops, count // 2 * -2, grad), span, 1 - side))
    return shares


def _fold(ops: Ops, grad: Array, plan: Plan) -> Array:
    # Earlier axes are folded first, on a view, so that the interior is copied only once.
    if not plan:
        return ops.copy(grad)
    axis, earlier = plan[-1], plan[:-1]
    inside = ops.cut(grad, axis.axis, axis.before, axis.before + axis.size)
    result = _fold(ops, inside, earlier)
    for side in (0, 1):
        span = axis.span(side)
        if span.rule.mode in FILLED or ops.equal(span.length, 0):
            continue
        start = axis.before + span.start
        strip = ops.cut(grad, axis.axis, start, start + span.length)
        folded = _fold(ops, strip, earlier) if earlier else strip
        for share in _shares(ops, folded, span):
            result = ops.accumulate(result, axis.axis, *share)
    return result


def fold(ops: Ops, grad: Array, plan: Plan) -> Array:
    """The gradient of a plan's input, from that of its result. Sums run in a fixed order."""
    return ops.cast(_fold(ops, lifted(ops, grad), plan), grad)
