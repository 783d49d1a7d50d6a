"""Cutting a plan into tiles, so that the whole padded array never has to exist."""

import itertools
import math
from collections.abc import Sequence
from typing import TypeAlias

from .ops import Array, Index, Ops
from .plan import Axis, Plan
from .rules import Rule
from .values import is_number

Box: TypeAlias = dict[int, tuple[int, int]]  # half-open ranges; an axis that is missing is whole


def boxes(shape: Sequence[int], least: dict[int, int], cells: int) -> list[Box]:
    """Cover a shape with boxes of about that many cells, in row-major order of `least`.

    Only the axes in `least` are cut, earlier ones first, and each no shorter than its entry.
    """
    total, cuts = math.prod(shape), {}
    for axis, shortest in least.items():
        size = shape[axis]
        if total <= 2 * cells:
            break
        count = size // max(shortest, cells * size // total, 1)
        if count > 1:
            cuts[axis] = [(size * i // count, size * (i + 1) // count) for i in range(count)]
            total //= count
    return [dict(zip(cuts, box, strict=True)) for box in itertools.product(*cuts.values())]


def slices(box: Box, ndim: int) -> Index:
    return tuple([slice(*box.get(axis, (None,))) for axis in range(ndim)])


def _cut_value(ops: Ops, rule: Rule, axis: int, start: int, stop: int) -> Rule:
    value = rule.value
    if value is None or is_number(value) or len(value.shape) == 0 or value.shape[axis] == 1:
        return rule
    return Rule(rule.mode, ops.cut(value, axis, start, stop), rule.setting, rule.source)


def tile(ops: Ops, x: Array, plan: Plan, box: Box) -> tuple[Array, Plan]:
    """A view of x and a plan for it, which together make one box of the padded array."""
    axes = {axis.axis: axis for axis in plan}
    for index, (low, high) in box.items():
        own = axes.pop(index, None)
        start, stop = (low, high) if own is None else (low - own.before, high - own.before)
        inside = own is None or (start >= 0 and stop <= own.size)
        # A value spans the borders of the axes before its own, and not those of later ones.
        for other in list(axes.values()):
            if inside or other.axis > index:
                ends = (low, high) if other.axis > index else (start, stop)
                axes[other.axis] = other.ruled(
                    *[_cut_value(ops, r, index, *ends) for r in other.rules]
                )
        if own is None or inside:
            x = ops.cut(x, index, start, stop)
        else:
            axes[index] = own.window(start, stop)
    parts: list[Axis] = [axes[index] for index in sorted(axes)]
    if any(axis.crops for axis in parts):
        parts = [a if a.crops else a.window(-a.before, a.size + a.after) for a in parts]
    return x, tuple(parts)


def joined(ops: Ops, parts: list[tuple[Box, Array]], axes: list[int]) -> Array:
    """One array from the pieces for some `boxes`, without writing in place."""
    if not axes:
        return parts[0][1]
    rows = itertools.groupby(parts, lambda part: part[0][axes[0]])
    return ops.concat([joined(ops, list(row), axes[1:]) for _, row in rows], axes[0])
