"""The portable executor: any plan on any array, without writing in place."""

from .borders import border
from .gather import gather_axis, gather_box
from .ops import Array, Ops
from .plan import Axis, Plan, Span, is_static, only_copies
from .rules import FILLED, INDEXED, Rule

_MOST_PIECES = 100_000


def full_border(ops: Ops, x: Array, span: Span) -> Array:
    """A border with its whole shape."""
    step = ops.piece_length(x, span.axis)
    if step is None or span.length <= step:
        return ops.border(border(ops, x, span), x, span.axis, span.length)
    if span.length > step * _MOST_PIECES:
        raise ValueError(
            f"a border of {span.length} cells is too large: it would take more than {_MOST_PIECES} "
            f"chunks of {step}; use larger chunks along axis {span.axis}"
        )
    parts = [span.part(i, min(step, span.length - i)) for i in range(0, span.length, step)]
    return ops.concat([full_border(ops, x, part) for part in parts], span.axis)


def extend_axis(ops: Ops, x: Array, axis: Axis) -> Array:
    """A new array with one axis padded, or cut to its window."""
    known = axis.static(ops) if axis.crops else ops.static(axis.before) and ops.static(axis.after)
    if not known:
        # A border of unknown length may be empty or a single cell. Compilers specialise on
        # both, so make no array of that length where one gather can do without.
        simple = all(rule.mode in INDEXED or rule.mode in FILLED for rule in axis.rules)
        if simple and not ops.equal(axis.size, 0):
            return gather_axis(ops, x, axis)
        if axis.crops:
            before, after = ops.larger(axis.before, 0), ops.larger(axis.after, 0)
            whole = extend_axis(ops, x, Axis(axis.axis, axis.size, before, after, axis.rules))
            start = before - axis.before
            return ops.take(whole, ops.arange(axis.length, x) + start, axis.axis)
    pieces = [ops.cut(x, axis.axis, *axis.inside()) if axis.crops else x]
    for side in (0, 1):
        span = axis.span(side)
        if not ops.equal(span.length, 0):
            pieces.insert(len(pieces) * side, full_border(ops, x, span))
    return ops.concat(pieces, axis.axis)


def extend(ops: Ops, x: Array, plan: Plan) -> Array:
    """Run a plan. The result shares no memory with x."""
    if not plan:
        return ops.copy(x)
    if plan[0].crops and not ops.lazy and only_copies(plan) and is_static(ops, (), plan):
        return ops.copy(gather_box(ops, x, plan))
    for axis in plan:
        x = extend_axis(ops, x, axis)
    return x


def rebuild(ops: Ops, padded: Array, plan: Plan) -> Array:
    """A padded array with new borders. Mode "empty" keeps the old ones."""
    if not plan:
        return padded
    axis, last = plan[-1].axis, plan[-1]
    inside = ops.cut(padded, axis, last.before, last.before + last.size)
    rules = list(last.rules)
    for side, rule in enumerate(rules):
        if rule.mode == "empty":
            span = last.span(side)
            start = last.before + span.start
            rules[side] = Rule("user", ops.cut(padded, axis, start, start + span.length))
    return extend_axis(ops, rebuild(ops, inside, plan[:-1]), last.ruled(*rules))
