"""The cells of one border, in every mode."""

from typing import Any

from . import integers
from .dtypes import DTYPES, INTEGER, working
from .gather import copied, edge
from .ops import Array, Ops
from .plan import Span
from .rules import FILLED, INDEXED, STATISTICS
from .sizes import resized
from .statistics import statistic
from .values import as_array, is_number


def lifted(ops: Ops, x: Array) -> Array:
    """x in a dtype that every library has arithmetic for. Integers wrap when cast back."""
    dtype = ops.dtype(x)
    if dtype.kind in INTEGER and ops.every_integer and dtype.bits >= 8:
        return x
    name = ops.widest("int", x) if dtype.kind in INTEGER else working(dtype)
    return ops.astype(x, name) if name else x


def distances(ops: Ops, span: Span, like: Array) -> Array:
    """How far each cell lies outside the input, 1 being the nearest, lined up with its axis."""
    farthest, index = span.skip + span.length, DTYPES[ops.widest("int", like)]
    if ops.static(farthest) and farthest >= 2 ** (index.bits - 1):
        raise OverflowError(
            f"a cell lies {farthest} outside the array, too far for {ops.name}'s {index.name} "
            "indices; enable 64-bit types, or use a copying mode"
        )
    steps = ops.arange(span.length, like)
    steps = steps + (span.skip + 1) if span.side else farthest - steps
    return ops.reshape(steps, resized((1,) * len(like.shape), span.axis, span.length))


def factor(ops: Ops, whole: Array, like: Array) -> Array:
    """Whole numbers, in a dtype that can multiply `like`."""
    return whole if ops.dtype(like).kind == "duration" else ops.cast(whole, like)


def mirrors(ops: Ops, span: Span, mode: str, like: Array) -> Array | None:
    """How many mirrors lie between each cell and its source. None if it is one for all."""
    reach = span.size if mode == "symmetric" else ops.larger(span.size - 1, 1)
    farthest = span.skip + span.length
    if ops.static(reach) and ops.static(farthest) and farthest <= reach:
        return None
    return (distances(ops, span, like) - 1) // reach + 1


def robin_terms(ops: Ops, span: Span, like: Array) -> tuple[str, Any, Any]:
    """The mirror, and p and q in ghost = (value - mirrored * p) / q."""
    a, b, spacing, centering = span.rule.setting
    mirror, shorter = ("reflect", 0) if centering == "node" else ("symmetric", 1)
    if b == 0:
        return mirror, a / 2, a / 2
    if ops.equal(span.length, 1) and ops.static(span.skip):
        layer = span.skip + 1
    else:
        layer = ops.cast(distances(ops, span, like), like)
    slope = b / ((2 * layer - shorter) * spacing)
    return mirror, a / 2 - slope, a / 2 + slope


def _odd(ops: Ops, x: Array, span: Span) -> Array:
    """Each mirror turns the signal about its end point: 0 -1 | 1 3 4 | 5 7."""
    mode, axis = span.rule.setting, span.axis
    if ops.equal(span.size, 1):
        return x
    count = mirrors(ops, span, mode, x)
    cells = lifted(ops, copied(ops, x, span, mode))
    near = lifted(ops, edge(ops, x, axis, span.size, span.side))
    truth = ops.dtype(x).kind == "bool"  # NumPy stores 2 * near - cell as True unless both are 0
    turned = near | cells if truth else 2 * near - cells
    if count is None:
        return turned
    far = lifted(ops, edge(ops, x, axis, span.size, 1 - span.side))
    if truth:
        return turned | (far & (count > 1))
    drift = factor(ops, count // 2 * 2, near) * (near - far)
    return ops.where(count > 1, ops.where(count % 2 == 1, turned, cells) + drift, turned)


def _antisymmetric(ops: Ops, x: Array, span: Span) -> Array:
    """-b -a | a b c | -c -b"""
    if ops.static(span.skip) and ops.static(span.size):  # it repeats, so come nearer
        span = Span(*span[:3], span.skip % (2 * span.size), *span[4:])
    cells = lifted(ops, copied(ops, x, span, "symmetric"))
    count = mirrors(ops, span, "symmetric", x)
    return -cells if count is None else ops.where(count % 2 == 1, -cells, cells)


def second_cell(span: Span) -> Span:
    """The span whose reflection is the cell next to the edge, or the edge if there is no other."""
    return Span(span.axis, span.size, span.side, 0, 1, 1, span.rule)


def _extrapolate(ops: Ops, x: Array, span: Span) -> Array:
    """-3 -1 | 1 3 4 | 5 6"""
    if ops.equal(span.size, 1):
        return x
    near = lifted(ops, edge(ops, x, span.axis, span.size, span.side))
    second = lifted(ops, copied(ops, x, second_cell(span), "reflect"))
    return near + factor(ops, distances(ops, span, x), near) * (near - second)


def _linear_ramp(ops: Ops, x: Array, span: Span) -> Array:
    near = edge(ops, x, span.axis, span.size, span.side)
    end, distance = as_array(ops, span.rule.value, x), distances(ops, span, x)
    kind, width = ops.dtype(x).kind, ops.larger(span.width, 1)
    if kind == "bool":
        return end | (near & (distance < width))
    if kind in INTEGER:
        return integers.ramp(ops, near, end, distance, width, span.rule.setting)
    near, end = lifted(ops, near), lifted(ops, end)
    steps = factor(ops, width - distance, near)
    if kind in ("object", "duration"):
        return end + (near - end) * steps / width
    return steps * ((near - end) / ops.number(width, near)) + end


def _robin(ops: Ops, x: Array, span: Span) -> Array:
    value = span.rule.value
    sample = lifted(ops, edge(ops, x, span.axis, span.size, span.side))
    mirror, p, q = robin_terms(ops, span, sample)
    cells = lifted(ops, copied(ops, x, span, mirror))
    return ((value if is_number(value) else lifted(ops, value)) - cells * p) / q


_COMPUTED = {
    "odd": _odd,
    "antisymmetric": _antisymmetric,
    "extrapolate": _extrapolate,
    "linear_ramp": _linear_ramp,
    "robin": _robin,
}


def border(ops: Ops, x: Array, span: Span) -> Array:
    """An array that broadcasts to the span's cells. x is padded along the earlier axes only."""
    mode, value = span.rule.mode, span.rule.value
    if mode in FILLED:
        return as_array(ops, value, x)
    if mode != "user" and any(ops.equal(size, 0) for size in ops.shape(x)):
        return ops.cut(x, span.axis, 0, 1)  # there is no cell to compute
    if mode in INDEXED:
        return copied(ops, x, span, mode)
    if mode in STATISTICS:
        return statistic(ops, x, span)
    if mode == "user":
        start = span.skip if span.side else span.width - span.skip - span.length
        return ops.cut(value, span.axis, start, start + span.length)
    return ops.cast(_COMPUTED[mode](ops, x, span), x)
