"""From `mode` and its options to a request, and from the values among them to checked ones."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from numbers import Number
from typing import Any

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import INTEGER, SUMMABLE, Dtype
from .._core.grammar import (
    chosen_axes,
    entries,
    integer,
    is_bare_pair,
    length,
    per_axis,
    show,
    spelled_axis,
)
from .._core.mode import Mode
from .._core.plan import Plan, Task, Values, planned_as
from .._core.planner import Request, Slot, padding_order
from .._core.values import rank
from .._modes import NAMED, SINGLE_OPTIONS, VALUE_OPTIONS, find_mode


def _outline(name: str, value: Any, leaf: Callable[[Any], Any], kept: Any, depth: int = 0) -> Any:
    """A hashable copy of an argument, with `leaf` applied to each single value not of type `kept`.

    A dict becomes a tuple of `dict` and its items.
    """
    kind = type(value)
    if depth == 0 and kind is not tuple and (kind is dict or isinstance(value, Mapping)):
        rows: Any = [dict]
        for key, row in value.items():
            key = key if type(key) is int else integer(f"a key of {name}", spelled_axis(key))
            rows.append((key, row if type(row) is kept else _outline(name, row, leaf, kept, 1)))
        return tuple(rows)
    count = len(value) if kind is tuple else None if kind is int or kind is float else length(value)
    if count is None:
        return leaf(value)
    if depth == 2 or (depth and count > 2):
        return object()  # It matches no request, and the grammar will say what is wrong with it.
    rows = value if kind is tuple else entries(name, value)
    return tuple([r if type(r) is kept else _outline(name, r, leaf, kept, depth + 1) for r in rows])


def _setting(value: Any) -> Hashable:
    """1, 1.0 and True are equal, but not as settings. What may change is equal to nothing."""
    return (type(value), value) if value is None or isinstance(value, (Number, str)) else object()


def _take(given: list[Any], value: Any) -> int:
    given.append(value)
    return len(given) - 1


def _take_rule(given: list[Any], rules: list[Mode], rule: Any) -> Any:
    mode, value = find_mode(rule)
    rules.append(mode)
    return _take(given, value)


def separate(mode: Any, axis: Any, options: dict[str, Any]) -> tuple[tuple[Any, ...], list[Any]]:
    """An outline of the arguments, which decides their request, and the values taken out of it.

    In the outline, a value's position stands in its place. Position 0 is the default value.
    """
    given: list[Any] = [0]
    rules: list[Mode] = []
    if type(mode) is not str:
        mode = _outline("mode", mode, partial(_take_rule, given, rules), str)
    if axis is not None and type(axis) is not int:
        axis = _outline("axis", axis, _setting, int)
    if not options and not rules:
        return (mode, axis), given
    parts = [mode, axis]
    for name, value in options.items():
        if name not in VALUE_OPTIONS:
            parts.append(value if type(value) is str else _outline(name, value, _setting, int))
        elif type(value) is int or type(value) is float:
            parts.append(_take(given, value))
        else:
            parts.append(_outline(name, value, partial(_take, given), None))
    return (*parts, *options, *rules), given


def _check_for_task(task: Task, mode: Mode, dtype: Dtype) -> None:
    if task == "window" and mode.needs_width:
        raise ValueError(
            f"window cannot use {mode.label}, whose values depend on the width; pad the array, "
            "then slice it"
        )
    if task == "adjoint" and not mode.linear_over:
        raise ValueError(
            f"pad_adjoint needs a mode known to be linear or affine, and {mode.label} is not; "
            "differentiate pad with PyTorch, JAX or TensorFlow instead"
        )
    if task == "adjoint" and dtype.kind in INTEGER and dtype.kind not in mode.linear_over:
        raise TypeError(f"{mode.label} is not linear over {dtype.name}; convert grad to a float")
    mode.check_dtype(dtype)


def read_modes(
    mode: Any, options: dict[str, Any], axes: list[int], ndim: int
) -> dict[int, list[Mode]]:
    """The mode before and after each axis that `mode` covers, with its setting."""
    given = per_axis("mode", mode, axes, ndim)
    modes = {i: [find_mode(one)[0].for_rank(ndim) for one in pair] for i, pair in given.items()}
    for name, value in options.items():
        if not any(one.option == name for pair in modes.values() for one in pair):
            users = [other for other, one in NAMED.items() if one.option == name]
            raise ValueError(
                f"{name} is not used by mode={show(mode)}; it belongs to {', '.join(users)}"
                if users
                else f"Unknown option {name!r}; the options are constant_values, end_values, "
                "stat_length and reflect_type"
            )
        whole = name in SINGLE_OPTIONS
        rows = dict.fromkeys(axes, (value, value)) if whole else per_axis(name, value, axes, ndim)
        for axis, pair in modes.items():
            for side in (0, 1):
                if pair[side].option == name and axis in rows:
                    pair[side] = pair[side].configured(rows[axis][side])
    return modes


def read_request(
    task: Task, dtype: Dtype, ndim: int, mode: Any, axis: Any, options: dict[str, Any]
) -> Request:
    """Check all that does not depend on the shape, the widths or the values."""
    if task == "adjoint" and dtype.kind not in SUMMABLE:
        raise TypeError(f"grad is {dtype.name}, which cannot be summed; convert it to a float")
    selected = chosen_axes(axis, ndim)
    axes = selected or [-1]  # With no axis to pad, the arguments are still checked.
    modes, positions = read_modes(mode, options, axes, ndim), {}
    outline, values = separate(mode, axis, options)
    for name, part in zip(["mode", "axis", *options], outline[: 2 + len(options)], strict=True):
        if name == "mode" or name in VALUE_OPTIONS:
            keyed = isinstance(part, tuple) and len(part) > 0 and part[0] is dict
            positions[name] = per_axis(name, dict(part[1:]) if keyed else part, axes, ndim)
    slots: list[Slot | None] = [None] * len(values)
    sides: dict[int, list[tuple[Mode, int | None]]] = {index: [] for index in modes}
    for index, pair in modes.items():
        for side, one in enumerate(pair):
            _check_for_task(task, one, dtype)
            given = positions.get(one.option or "mode", {}).get(index, (0, 0))[side]
            slot = given = 0 if isinstance(given, str) else given
            if one.value_per_side:
                slot, slots = len(slots), [*slots, None]
            if one.takes_value:
                slots[slot] = Slot(one, given)
            sides[index].append((one, slot if one.takes_value else None))
    named = None if axis is None else selected
    needed = slots if any(slots) else []
    order = padding_order(modes, ndim)
    return Request(planned_as(task), dtype, named, sides, needed, order, is_bare_pair(mode))


def cast_values(lib: Adapter, x: Array, request: Request, given: list[Any]) -> Values:
    """The values of a request's slots, checked against the dtype. An unused slot has None."""
    return [s and s.mode.cast(lib, given[s.position], x, request.dtype) for s in request.slots]


def fit_values(lib: Adapter, x: Array, task: Task, plan: Plan, values: Values) -> Values:
    """The values that a plan uses, checked against the unpadded array. The others are None."""
    for axis in plan if task in ("halo", "adjoint") else ():
        x = axis.cut(lib, x)
    fitted: Values = [None] * len(values)
    for i, span in [(i, span) for i, axis in enumerate(plan) for span in axis.spans]:
        if span.slot is not None:
            value = fitted[span.slot] = span.mode.fit(lib, values[span.slot], x, span, plan[:i])
            for index in [axis.axis for axis in plan[:i] if rank(value)]:
                if lib.sizes.equal(lib.shape(value)[index], 0):
                    raise ValueError(f"an array value cannot be continued along empty axis {index}")
    return fitted
