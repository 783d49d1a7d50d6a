"""From a call's arguments and its array to a plan. Every check is made here, before any write."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from .dtypes import INEXACT, INTEGER, NUMERIC, Dtype
from .grammar import Pair, Widths, read_widths
from .ops import Array, Ops
from .plan import Axis, Plan, result_shape
from .portable import extend
from .rules import FILLED, INDEXED, SIDES, STATISTICS, UNUSED, Rule, read_rules
from .sizes import Size, Sizes, resized
from .values import cast_value, is_number, python_number

_ARITHMETIC = (*NUMERIC, "object", "duration")
_SIGNED = (*INTEGER, *INEXACT, "object", "duration")
# The kinds of dtype that each computed mode is defined for.
_KINDS = {
    "maximum": (*_ARITHMETIC, "date"),
    "minimum": (*_ARITHMETIC, "date"),
    "mean": _ARITHMETIC,
    "median": _ARITHMETIC,
    "linear_ramp": _ARITHMETIC,
    "odd": _ARITHMETIC,
    "antisymmetric": _SIGNED,
    "extrapolate": _SIGNED,
    "robin": INEXACT,
}
_LARGEST = 2**62  # bytes; beyond it, some libraries' own size arithmetic overflows


def describe(rule: Rule) -> str:
    """A rule as the user spelled it, for messages."""
    if rule.mode == "odd":
        return f"mode {rule.setting!r} with reflect_type='odd'"
    if rule.mode in ("robin", "user"):
        return rule.source.replace("'", ".").partition(".")[0]
    return f"mode {rule.mode!r}"


def _typed(ops: Ops, rule: Rule, array: Array, dtype: Dtype) -> Rule:
    """Check a rule against the dtype, and cast its value."""
    mode, value, setting, source = rule
    if mode in _KINDS and dtype.kind not in _KINDS[mode]:
        if mode == "robin":
            raise TypeError(
                f"{describe(rule)} needs a floating or complex array, but this one is "
                f"{dtype.name}; convert it first"
            )
        raise TypeError(f"{describe(rule)} is not defined for {dtype.name}; use a copying mode")
    if mode in STATISTICS and setting == 0 and not (dtype.kind in INEXACT and dtype.has_nan):
        raise ValueError(f"stat_length is 0, so the {mode} is NaN, which {dtype.name} cannot hold")
    if mode == "robin" and dtype.kind != "complex" and complex in (type(c) for c in setting):
        raise ValueError(f"Robin has a complex coefficient, but the array is {dtype.name}")
    if not source or mode == "user":
        return rule if mode != "empty" else Rule(mode, cast_value(ops, mode, 0, array, dtype))
    cast = cast_value(ops, source, value, array, dtype)
    if mode == "linear_ramp" and dtype.kind in INTEGER and is_number(cast):
        # NumPy ramps from the end as given, and floors afterwards.
        end = python_number(source, value).real
        if end != cast:
            cast = cast_value(ops, source, math.floor(end), array, dtype)
            setting = end - math.floor(end)
    return Rule(mode, cast, setting, source)


def _check_robin(ops: Ops, rule: Rule, axis: Axis, width: Size) -> None:
    a, b, spacing, centering = rule.setting
    node = 1 if centering == "node" else 0
    if ops.less(axis.size - node, width):
        raise ValueError(
            f"{describe(rule)} mirrors one inner sample for each ghost cell, and axis {axis.axis} "
            f"has {max(axis.size - node, 0)} to mirror for a width of {width}; use a smaller width"
        )
    real = not isinstance(a, complex) and not isinstance(b, complex)
    if a * b < 0 if real else a * b != 0:
        layer = (-2 * b / (a * spacing) + 1 - node) / 2  # the k for which a/2 + b/d is zero
        nearest = round(layer if real else layer.real)
        if abs(layer - nearest) <= 1e-12 * nearest and nearest > 0 and not ops.less(width, nearest):
            raise ValueError(
                f"Robin(a={a}, b={b}) is singular at spacing {spacing}: a/2 + b/d is zero for "
                f"ghost cell {nearest}; change a, b or the spacing"
            )


def _user_border(ops: Ops, rule: Rule, array: Array, axis: int, side: int, width: Size) -> Array:
    border = rule.setting.border(array, axis, SIDES[side], width)
    if not ops.owns(border):
        raise TypeError(
            f"{rule.source} returned a {type(border).__name__}; it must return an array of the "
            f"input's library ({ops.name})"
        )
    if border.dtype != array.dtype:
        raise TypeError(
            f"{rule.source} returned dtype {border.dtype}; cast it to the array's, {array.dtype}"
        )
    expected = resized(ops.shape(array), axis, width)
    if ops.shapes_differ(ops.shape(border), expected):
        raise ValueError(
            f"{rule.source} returned shape {tuple(border.shape)} for the side {SIDES[side]} axis "
            f"{axis}; it must return {expected}"
        )
    return ops.convert(border, array)


def _aligned(ops: Ops, rule: Rule, shape: tuple[Size, ...], axis: int) -> Array:
    """An array value with as many axes as the input, checked to broadcast against one face."""
    face, own = resized(shape, axis, 1), ops.shape(rule.value)
    full = (1,) * (len(face) - len(own)) + own
    if len(own) > len(face) or any(
        not ops.equal(m, 1) and ops.differ(m, n) for m, n in zip(full, face, strict=True)
    ):
        raise ValueError(
            f"{rule.source} has shape {own}, which does not broadcast to {face}, the array's "
            f"shape with padded axis {axis} at length 1; add axes of length 1 to line it up"
        )
    return rule.value if len(own) == len(face) else ops.reshape(rule.value, full)


def _into_corners(ops: Ops, value: Array, earlier: list[Axis]) -> Array:
    """Continue an array value over the borders of the axes that were padded before its own."""
    shape, plan = ops.shape(value), []
    for axis in earlier:
        if not ops.equal(shape[axis.axis], 1):
            before, after = [Rule("wrap" if r.mode == "wrap" else "edge") for r in axis.rules]
            if ops.equal(axis.size, 0):
                raise ValueError(
                    f"an array value cannot be continued along axis {axis.axis}, which is empty"
                )
            plan.append(axis.ruled(before, after))
    return extend(ops, value, tuple(plan)) if plan else value


def _placed(ops: Ops, array: Array, axis: Axis, side: int, earlier: list[Axis]) -> Rule:
    """Check a side's rule against the shape, and give its array value the shape of its border."""
    rule, width = axis.rules[side], axis.after if side else axis.before
    if ops.static(width) and width <= 0:
        return UNUSED
    if rule.mode not in FILLED and rule.mode != "user" and ops.less(axis.size, 1):
        raise ValueError(
            f"cannot extend empty axis {axis.axis} with {describe(rule)}, which needs a cell to "
            "start from; use 'constant' or 'empty'"
        )
    if rule.mode in INDEXED:
        return rule
    if rule.mode == "robin":
        _check_robin(ops, rule, axis, width)
    if rule.mode == "user":
        border = _user_border(ops, rule, array, axis.axis, side, width)
        return Rule("user", _into_corners(ops, border, earlier), None, rule.source)
    if rule.value is None or is_number(rule.value) or len(rule.value.shape) == 0:
        return rule
    value = _into_corners(ops, _aligned(ops, rule, ops.shape(array), axis.axis), earlier)
    return Rule(rule.mode, value, rule.setting, rule.source)


def check_size(ops: Sizes, shape: tuple[Size, ...], dtype: Dtype) -> None:
    total = max(dtype.bits // 8, 1)
    for size in shape:
        if ops.static(size):
            total *= max(size, 1)
    if total > _LARGEST:
        raise ValueError(f"the result would have shape {shape}, which is too large for any array")


def bind(
    ops: Ops,
    array: Array,
    widths: dict[int, Pair],
    rules: dict[int, tuple[Rule, Rule]],
    crops: bool = False,
) -> Plan:
    """The plan that applies those widths and rules to this array."""
    shape, dtype = ops.shape(array), ops.dtype(array)
    typed, last, cast = {}, UNUSED, UNUSED
    for index, pair in rules.items():
        both = []
        for rule in pair:
            # Most calls give every side the same rule: cast its value once.
            plain = rule.setting is None and last.setting is None and rule.mode == last.mode
            if not (plain and rule.value is last.value):
                last, cast = rule, _typed(ops, rule, array, dtype)
            both.append(cast)
        typed[index] = (both[0], both[1])
    for index in widths:
        ops.check_axis(array, index)
    axes = [Axis(i, shape[i], widths[i][0], widths[i][1], typed[i], crops) for i in sorted(widths)]
    check_size(ops, result_shape(shape, tuple(axes)), dtype)
    plan: list[Axis] = []
    for axis in axes:
        before, after = _placed(ops, array, axis, 0, plan), _placed(ops, array, axis, 1, plan)
        plan.append(axis.ruled(before, after))
    return tuple(plan)


def plan_pad(
    ops: Ops, array: Array, pad_width: Widths, mode: Any, axis: Any, options: Mapping[str, Any]
) -> Plan:
    """The plan for a call with `pad`'s arguments."""
    ndim = len(array.shape)
    axes, widths = read_widths(ops, pad_width, axis, ndim)
    return bind(ops, array, widths, read_rules(mode, options, axes, list(widths), ndim))


def inner_shape(ops: Ops, padded: Array, widths: dict[int, Pair]) -> tuple[Size, ...]:
    """The shape of a padded array's interior."""
    shape = list(ops.shape(padded))
    for axis, (before, after) in widths.items():
        ops.check_axis(padded, axis)
        if ops.less(shape[axis], before + after):
            raise ValueError(
                f"pad_width is ({before}, {after}) on axis {axis}, which has only {shape[axis]} "
                "cells; give the padded array, with the widths that it was padded by"
            )
        shape[axis] = shape[axis] - before - after
    return tuple(shape)


def plan_inside(
    ops: Ops,
    padded: Array,
    pad_width: Widths,
    mode: Any,
    axis: Any,
    options: Mapping[str, Any],
    check: Callable[[Rule], None] = lambda rule: None,
) -> Plan:
    """The plan that would pad this array's interior, once each rule has passed `check`."""
    ndim = len(padded.shape)
    axes, widths = read_widths(ops, pad_width, axis, ndim)
    rules = read_rules(mode, options, axes, list(widths), ndim)
    for before, after in rules.values():
        check(before)
        check(after)
    shape, inside = inner_shape(ops, padded, widths), padded
    for index, (before, _) in widths.items():
        inside = ops.cut(inside, index, before, before + shape[index])
    return bind(ops, inside, widths, rules)
