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


def inner(plan: Plan, box: Box) -> Box:
    """The ranges of a box of the padded array that lie inside the input, as the input's cells."""
    result = dict(box)
    for axis in plan:
        if axis.axis in box:
            low, high = result.pop(axis.axis)
            if axis.before <= low and high <= axis.before + axis.size:
                result[axis.axis] = (low - axis.before, high - axis.before)
    return result


def tile(ops: Ops, plan: Plan, box: Box) -> Plan:
    """The plan that makes a box of the padded array from the input, cut to the `inner` ranges."""
    axes, inside = {axis.axis: axis for axis in plan}, inner(plan, box)
    for index, (low, high) in box.items():
        own = axes.pop(index, None)
        # A value spans the borders of the axes before its own, and not those of later ones.
        for other in list(axes.values()):
            ends = (low, high) if other.axis > index else inside.get(index)
            if ends is not None:
                rules = [_cut_value(ops, rule, index, *ends) for rule in other.rules]
                axes[other.axis] = other.ruled(*rules)
        if own is not None and index not in inside:
            axes[index] = own.window(low - own.before, high - own.before)
    parts: list[Axis] = [axes[index] for index in sorted(axes)]
    if any(axis.crops for axis in parts):
        parts = [a if a.crops else a.window(-a.before, a.size + a.after) for a in parts]
    return tuple(parts)


def joined(ops: Ops, parts: list[tuple[Box, Array]], axes: list[int]) -> Array:
    """One array from the pieces for some `boxes`, without writing in place."""
    if not axes:
        return parts[0][1]
    rows = itertools.groupby(parts, lambda part: part[0][axes[0]])
    return ops.concat([joined(ops, list(row), axes[1:]) for _, row in rows], axes[0])
