"""xarray's coordinates beyond the ends: a dimension's own goes on, and any other is data."""

import math
import sys
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from .._core.grammar import Pair
from .._core.mode import Mode
from .._core.plan import AFTER, BEFORE
from .._core.sizes import Shape
from .._modes.boundary import ModeAsRule
from .._modes.sphere import Across
from .dates import continued_dates
from .wrapper import Window

BoundsByDim: TypeAlias = dict[Hashable, Pair]  # the start and the stop, by dimension
Dims: TypeAlias = tuple[Hashable, ...]
Rule: TypeAlias = ModeAsRule | str  # a mode that copies, or `_MISSING`

_MISSING = "constant"  # the mode of a border in which a coordinate has no values
_MISSING_INDEX = -1  # for the `take` of pandas
_FLOAT64_EXACT = 2**53  # A float64 holds every integer up to this one.
_TEXT_ROUNDING = 100  # Labels that were stored as text may be off by one part in so many of a step.


class Variable(Protocol):
    """What is used of xarray's `Variable`, which is one coordinate."""

    dims: Dims
    shape: Shape
    dtype: np.dtype  # or one of pandas's
    data: np.ndarray  # or another library's array
    attrs: dict[Hashable, object]

    def to_index(self) -> Any: ...


def _integer_label(labels: np.ndarray, position: int) -> int:
    """The label at any position, in Python's integers, which do not overflow."""
    if position < 0:
        outermost = labels[:2].tolist()
        return int(outermost[0] + position * (outermost[-1] - outermost[0]))
    beyond = position - (len(labels) - 1)
    if beyond > 0:
        outermost = labels[-2:].tolist()
        return int(outermost[-1] + beyond * (outermost[-1] - outermost[0]))
    return int(labels[position])


def _continued_integers(window: Window, labels: np.ndarray, start: int, stop: int) -> np.ndarray:
    """They become int64, unless the new labels can be seen to fit their own dtype."""
    if type(labels) is not np.ndarray:
        return window(labels.astype(np.int64), (start, stop), "extrapolate")
    first = _integer_label(labels, start)
    last = _integer_label(labels, stop - 1)
    extremes = [first, last, int(labels.min()), int(labels.max())]
    for dtype in (labels.dtype, np.dtype(np.int64)):
        limits = np.iinfo(dtype)
        if limits.min <= min(extremes) and max(extremes) <= limits.max:
            return window(labels.astype(dtype), (start, stop), "extrapolate")
    raise OverflowError(f"its labels would run from {first} to {last}, which int64 cannot hold")


def _continued_floats(window: Window, labels: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Even labels go on by their mean step, as one step alone has the rounding errors of two."""
    count = len(labels)
    wide = labels.astype(np.promote_types(labels.dtype, np.float64))
    result = window(wide, (start, stop), "extrapolate")
    if count > 2 and np.isfinite(wide).all():
        step = (wide[-1] - wide[0]) / (count - 1)
        rounding = 2 * float(np.finfo(labels.dtype).eps) * abs(wide).max()
        unevenness = abs(wide[0] + step * np.arange(count) - wide).max()
        if unevenness <= max(rounding, abs(step) / _TEXT_ROUNDING):
            position = np.arange(start, stop)
            nearest = position.clip(0, count - 1)
            even = wide[nearest] + step * (position - nearest)
            # Where both ways agree, the outermost step is kept: 0.2 and 0.1 go on to exactly 0.
            result = np.where(abs(even - result) <= rounding / 2, result, even)
    return result.astype(labels.dtype)


def _continued_labels(window: Window, coordinate: Variable, start: int, stop: int) -> object:
    """A dimension's own coordinate."""
    dtype = coordinate.dtype
    labels = coordinate.data
    if not isinstance(dtype, np.dtype):  # It is one of pandas's.
        # For an index of whole categories, xarray's `values` would cast a missing one to a number.
        if dtype.name == "category" and coordinate.to_index().categories.dtype.kind not in "iub":
            index = window(np.arange(len(labels)), (start, stop), constant_values=_MISSING_INDEX)
            return sys.modules["pandas"].Series(labels).array.take(index, allow_fill=True)
        labels = np.asarray(labels, object if dtype.kind in "MO" else None)
    is_readable = type(labels) is np.ndarray
    is_dated = is_readable and labels.size > 0 and hasattr(labels.flat[0], "year")
    has_steps = dtype.kind in "iufcmM" or is_dated
    if labels.size == 0 or not has_steps:
        return window(labels.astype(object), (start, stop), constant_values=math.nan)
    if labels.dtype.kind in "iu":
        return _continued_integers(window, labels, start, stop)
    if labels.dtype.kind == "f" and is_readable:
        return _continued_floats(window, labels, start, stop)
    if is_dated or (dtype.kind in "mM" and is_readable):
        return continued_dates(window, coordinate.to_index(), labels, start, stop)
    return window(labels, (start, stop), "extrapolate")


def _for_coordinate(mode: Mode | None, dims: Dims, own_dims: Dims) -> Rule:
    """The rule that copies a coordinate as the data is copied, which has `dims`."""
    if isinstance(mode, Across):
        along = dims[mode.along]
        if along not in own_dims:
            return ModeAsRule(mode.mirror)
        # A coordinate, like a mask, crosses without the sign.
        return ModeAsRule(replace(mode, along=own_dims.index(along)).for_mask())
    return ModeAsRule(mode) if mode is not None and mode.copies_cells else _MISSING


def _with_room_for_missing(data: np.ndarray) -> tuple[np.ndarray, object]:
    """The data in a dtype that has a missing value, and that value."""
    kind = data.dtype.kind
    if kind in "mM":
        return data, np.array("NaT", data.dtype)
    if kind in "fc":
        return data, math.nan
    if kind in "iu":
        is_readable = type(data) is np.ndarray
        if not is_readable or (abs(data * 1.0) < _FLOAT64_EXACT).all():
            return data.astype(np.float64), math.nan
    return data.astype(object), math.nan


def _copied_data(
    window: Window, coordinate: Variable, box: dict[int, Pair], rules: dict[int, list[Rule]]
) -> object:
    """Any other coordinate."""
    reached = []  # the rules of the borders that have cells
    for axis, (start, stop) in box.items():
        if start < 0:
            reached.append(rules[axis][BEFORE])
        if stop > coordinate.shape[axis]:
            reached.append(rules[axis][AFTER])
    has_missing = _MISSING in reached
    data = coordinate.data
    if not isinstance(coordinate.dtype, np.dtype):  # pandas's own arrays have one axis.
        fill = {"constant_values": _MISSING_INDEX} if has_missing else {}
        index = window(np.arange(len(data)), box, rules, **fill)
        return sys.modules["pandas"].array(data).take(index, allow_fill=True)
    if not has_missing:
        return window(data, box, rules)
    data, missing = _with_room_for_missing(data)
    return window(data, box, rules, constant_values=missing)


def continued(
    window: Window,
    name: Hashable,
    coordinate: Variable,
    bounds: BoundsByDim,
    dims: Dims,
    modes: dict[int, list[Mode]],
) -> object:
    """A coordinate's values over those bounds. `dims` and `modes` are those of the data."""
    own_dims = coordinate.dims
    if own_dims == (name,):
        start, stop = bounds[name]
        try:
            return _continued_labels(window, coordinate, start, stop)
        except OverflowError as error:
            raise OverflowError(f"cannot continue the coordinate {name!r}: {error}") from error
    box = {}
    rules = {}
    for axis, dim in enumerate(own_dims):
        if dim in bounds:
            box[axis] = bounds[dim]
            pair = modes.get(dims.index(dim), (None, None))
            rules[axis] = [_for_coordinate(mode, dims, own_dims) for mode in pair]
    return _copied_data(window, coordinate, box, rules)
