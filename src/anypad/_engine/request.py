"""From `mode` and its options to a request, and to the values that are taken out of them."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from numbers import Number
from typing import Any, TypeAlias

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
from .._core.plan import AFTER, BEFORE, Task, Values, planned_as
from .._core.planner import Request, Slot, padding_order
from .._core.values import arrays_among
from .._modes import SINGLE_OPTIONS, VALUE_OPTIONS, all_named, find_mode, is_function
from .._modes.boundary import Boundary
from .call import Options

Given: TypeAlias = list[object]  # the values in a call's mode and options, unchecked
Outline: TypeAlias = tuple[Hashable, ...]

_DEFAULT = 0  # the position of the default value among those that are given
_A_FUNCTION = object()  # stands for any function in an outline
_WAS_A_DICT = dict  # In an outline, the items of a dict follow this.
# The levels of an argument's nesting:
_WHOLE = 0
_ROW = 1  # for one axis
_SIDE = 2
_FIRST_PARTS = ("mode", "axis")  # of an outline. One for each option follows.


def _unequalled() -> Hashable:
    """A part of an outline that matches no request, so that its argument is checked afresh."""
    return object()


def _outline(
    name: str,
    value: Any,
    single: Callable[[object], object],
    kept: type | None,
    level: int = _WHOLE,
) -> Hashable:
    """A hashable copy of an argument, with `single` applied to each value not of type `kept`."""
    kind = type(value)
    rows: list[Hashable] = []
    may_be_mapping = level == _WHOLE and kind is not tuple
    if may_be_mapping and (kind is dict or isinstance(value, Mapping)):
        rows.append(_WAS_A_DICT)
        for key, row in value.items():
            axis = key if type(key) is int else integer(f"a key of {name}", spelled_axis(key))
            part = row if type(row) is kept else _outline(name, row, single, kept, _ROW)
            rows.append((axis, part))
        return tuple(rows)
    if kind is int or kind is float:
        return single(value)
    count = len(value) if kind is tuple else length(value)
    if count is None:
        return single(value)
    if level == _SIDE or (level == _ROW and count > 2):
        return _unequalled()  # The grammar will say what is wrong with it.
    for row in value if kind is tuple else entries(name, value):
        rows.append(row if type(row) is kept else _outline(name, row, single, kept, level + 1))
    return tuple(rows)


def _setting(value: object) -> object:
    """1, 1.0 and True are equal, but not as settings. What may change is equal to nothing."""
    if value is None or isinstance(value, (Number, str)):
        return type(value), value
    return _unequalled()


def _take(given: Given, value: object) -> int:
    given.append(value)
    return len(given) - 1


def _take_rule(given: Given, rules: list[Mode], rule: object) -> int:
    mode, value = find_mode(rule)
    rules.append(mode)
    return _take(given, value)


def separate(mode: object, axis: object, options: Options) -> tuple[Outline, Given]:
    """An outline of the arguments, which decides their request, and the values taken out of it.

    In the outline, a value's position stands in its place. The first value is the default one.
    """
    given: Given = [0]
    if type(mode) is str and axis is None and not options:
        return (mode, None), given
    rules: list[Mode] = []
    axes: Hashable = axis
    if axis is not None and type(axis) is not int:
        axes = _outline("axis", axis, _setting, int)
    modes: Hashable
    if type(mode) is str:
        modes = mode
    elif is_function(mode):  # The options are the function's own.
        return (_A_FUNCTION, axes), [0, mode]
    else:
        modes = _outline("mode", mode, partial(_take_rule, given, rules), str)
    if not options and not rules:
        return (modes, axes), given
    parts = [modes, axes]
    for name, value in options.items():
        if name not in VALUE_OPTIONS:
            parts.append(value if type(value) is str else _outline(name, value, _setting, int))
        elif type(value) is int or type(value) is float:
            parts.append(_take(given, value))
        else:
            parts.append(_outline(name, value, partial(_take, given), None))
    # The options' names and the rules tell calls apart too.
    return (*parts, *options, *rules), given


def brings_arrays_or_code(lib: Adapter, mode: object, options: Options) -> bool:
    """Whether a call has one of the library's arrays as a value, or a user's rule or function."""
    if type(mode) is str and not options:
        return False
    _, given = separate(mode, None, options)
    has_code = any(isinstance(value, Boundary) or callable(value) for value in given)
    return has_code or len(arrays_among(lib, given)) > 0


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


def _unused_option(name: str, mode: object) -> ValueError:
    users = [other for other, one in all_named().items() if one.option == name]
    if users:
        return ValueError(
            f"{name} is not used by mode={show(mode)}; it belongs to {', '.join(users)}"
        )
    return ValueError(
        f"Unknown option {name!r}; the options are constant_values, end_values, stat_length and "
        "reflect_type"
    )


def read_modes(mode: object, options: Options, axes: list[int], ndim: int) -> dict[int, list[Mode]]:
    """The mode before and after each axis that `mode` covers, with its setting."""
    modes = {}
    for axis, spelled in per_axis("mode", mode, axes, ndim).items():
        modes[axis] = [find_mode(one)[0].for_rank(ndim) for one in spelled]
    for name, value in options.items():
        if not any(one.option == name for pair in modes.values() for one in pair):
            raise _unused_option(name, mode)
        if name in SINGLE_OPTIONS:
            rows = dict.fromkeys(axes, (value, value))
        else:
            rows = per_axis(name, value, axes, ndim)
        for axis, pair in modes.items():
            for side in (BEFORE, AFTER):
                if pair[side].option == name and axis in rows:
                    pair[side] = pair[side].configured(rows[axis][side])
    return modes


def _positions(
    outline: Outline, options: Options, axes: list[int], ndim: int
) -> dict[str, dict[int, tuple[object, object]]]:
    """What the outline has on each side of each axis, for `mode` and the options with values."""
    positions = {}
    for index, name in enumerate([*_FIRST_PARTS, *options]):
        part = outline[index]
        if name == "mode" or name in VALUE_OPTIONS:
            if isinstance(part, tuple) and len(part) > 0 and part[0] is _WAS_A_DICT:
                positions[name] = per_axis(name, dict(part[1:]), axes, ndim)
            else:
                positions[name] = per_axis(name, part, axes, ndim)
    return positions


def read_request(
    task: Task, dtype: Dtype, ndim: int, mode: object, axis: object, options: Options
) -> Request:
    """Check all that does not depend on the shape, the widths or the values."""
    if task == "adjoint" and dtype.kind not in SUMMABLE:
        raise TypeError(f"grad is {dtype.name}, which cannot be summed; convert it to a float")
    by_function = task == "pad" and is_function(mode)
    if by_function:  # It is handed vectors that have been padded with zeros.
        mode = "constant"
        options = {}
    selected = chosen_axes(axis, ndim)
    axes = selected if selected else [-1]  # With no axis to pad, the arguments are still checked.
    modes = read_modes(mode, options, axes, ndim)
    if task == "window":
        modes = {index: [one.for_any_width() for one in pair] for index, pair in modes.items()}
    outline, given = separate(mode, axis, options)
    positions = _positions(outline, options, axes, ndim)

    slots: list[Slot | None] = [None] * len(given)
    sides: dict[int, list[tuple[Mode, int | None]]] = {index: [] for index in modes}
    for index, pair in modes.items():
        for side, one in enumerate(pair):
            _check_for_task(task, one, dtype)
            if not one.takes_value:
                sides[index].append((one, None))
                continue
            argument = "mode" if one.option is None else one.option  # that holds its value
            row = positions.get(argument, {}).get(index)
            part = _DEFAULT if row is None else row[side]
            position = part if isinstance(part, int) else _DEFAULT  # A name brings no value.
            if one.value_per_side:
                slot = len(slots)
                slots.append(None)
            else:
                slot = position
            slots[slot] = Slot(one, position)
            sides[index].append((one, slot))
    return Request(
        task=planned_as(task),
        dtype=dtype,
        selected=None if axis is None else selected,
        sides=sides,
        slots=slots if any(slots) else [],
        order=padding_order(modes, ndim),
        bare_pair=is_bare_pair(mode),
        by_function=by_function,
    )


def cast_values(lib: Adapter, x: Array, request: Request, given: Given) -> Values:
    """The values of a request's slots, checked against the dtype. An unused slot has None."""
    return [
        None if slot is None else slot.mode.cast(lib, given[slot.position], x, request.dtype)
        for slot in request.slots
    ]
