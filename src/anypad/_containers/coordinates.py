"""xarray's coordinates beyond the ends: a dimension's own goes on, and any other is data."""

import math
import sys
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from .._core.array import Array
from .._core.grammar import Pair
from .._core.mode import Mode
from .._modes.boundary import ModeAsRule
from .._modes.copying import Copying
from .._modes.sphere import Across
from .dates import continued_dates
from .wrapper import Window

Bounds: TypeAlias = dict[Hashable, Pair]  # the start and the stop, by dimension


def _continued_integers(window: Window, labels: Array, start: int, stop: int) -> Array:
    """They become int64, unless the new labels can be seen to fit their own dtype."""
    if type(labels) is not np.ndarray:
        return window(labels.astype(np.int64), (start, stop), "extrapolate")
    ends = labels.astype(object)
    first, last = [window(ends, (i, i + 1), "extrapolate")[0] for i in (start, stop - 1)]
    extremes = [first, last, int(labels.min()), int(labels.max())]
    for dtype in (labels.dtype, np.dtype(np.int64)):
        if np.iinfo(dtype).min <= min(extremes) and max(extremes) <= np.iinfo(dtype).max:
            return window(labels.astype(dtype), (start, stop), "extrapolate")
    raise OverflowError(f"its labels would run from {first} to {last}, which int64 cannot hold")


def _continued_floats(window: Window, labels: Array, start: int, stop: int) -> Array:
    """Even labels go on by their mean step, as one step alone has the rounding errors of two."""
    wide, count = labels.astype(np.promote_types(labels.dtype, np.float64)), len(labels)
    result = window(wide, (start, stop), "extrapolate")
    if count > 2 and np.isfinite(wide).all():
        step = (wide[-1] - wide[0]) / (count - 1)
        rounding = 2 * float(np.finfo(labels.dtype).eps) * abs(wide).max()
        error = abs(wide[0] + step * np.arange(count) - wide).max()
        if error <= max(rounding, abs(step) / 100):  # Labels may also have been rounded as text.
            position = np.arange(start, stop)
            nearest = position.clip(0, count - 1)
            even = wide[nearest] + step * (position - nearest)
            # Where both ways agree, the outermost step is kept: 0.2 and 0.1 go on to exactly 0.
            result = np.where(abs(even - result) <= rounding / 2, result, even)
    return result.astype(labels.dtype)


def _continued_labels(window: Window, coordinate: Any, start: int, stop: int) -> Any:
    """A dimension's own coordinate."""
    dtype, labels = coordinate.dtype, coordinate.data
    if not isinstance(dtype, np.dtype):  # It is one of pandas's.
        labels = np.asarray(labels, object if dtype.kind in "MO" else None)
    is_readable = type(labels) is np.ndarray
    is_dated = is_readable and labels.size and hasattr(labels.flat[0], "year")
    if not labels.size or not (dtype.kind in "iufcmM" or (is_dated and dtype.name != "category")):
        return window(labels.astype(object), (start, stop), constant_values=math.nan)
    if labels.dtype.kind in "iu":
        return _continued_integers(window, labels, start, stop)
    if labels.dtype.kind == "f" and is_readable:
        return _continued_floats(window, labels, start, stop)
    if is_dated or (dtype.kind in "mM" and is_readable):
        return continued_dates(window, coordinate.to_index(), labels, start, stop)
    return window(labels, (start, stop), "extrapolate")


def _for_coordinate(
    mode: Mode | None, dims: tuple[Hashable, ...], own: tuple[Hashable, ...]
) -> Any:
    """The mode that copies a coordinate with its `own` dimensions as the data is, or "constant"."""
    if isinstance(mode, Across):
        if dims[mode.along] not in own:
            return ModeAsRule(mode.mirror)
        return ModeAsRule(replace(mode, along=own.index(dims[mode.along])).for_mask())
    return ModeAsRule(mode) if isinstance(mode, Copying) else "constant"


def _with_room_for_missing(data: Array) -> tuple[Array, Any]:
    """The data in a dtype that has a missing value, and that value."""
    kind = data.dtype.kind
    if kind in "mM":
        return data, np.array("NaT", data.dtype)
    if kind in "iu" and (type(data) is not np.ndarray or (abs(data * 1.0) < 2**53).all()):
        return data.astype(np.float64), math.nan
    return data if kind in "fc" else data.astype(object), math.nan


def _copied_data(
    window: Window, coordinate: Any, box: dict[int, Pair], modes: dict[int, list[Any]]
) -> Any:
    """Any other coordinate."""
    reached = [modes[axis][0] for axis, (start, _) in box.items() if start < 0]
    reached += [modes[axis][1] for axis, (_, stop) in box.items() if stop > coordinate.shape[axis]]
    data, has_missing = coordinate.data, any(isinstance(mode, str) for mode in reached)
    if not isinstance(coordinate.dtype, np.dtype):  # pandas's own arrays have one axis.
        fill = {"constant_values": -1} if has_missing else {}
        index = window(np.arange(len(data)), box, modes, **fill)
        return sys.modules["pandas"].array(data).take(index, allow_fill=True)
    if not has_missing:
        return window(data, box, modes)
    data, missing = _with_room_for_missing(data)
    return window(data, box, modes, constant_values=missing)


def continued(
    window: Window,
    name: Hashable,
    coordinate: Any,
    bounds: Bounds,
    dims: tuple[Hashable, ...],
    modes: dict[int, list[Mode]],
) -> Any:
    """A coordinate's values over those bounds. `modes` are the data's, whose `dims` those are."""
    own = coordinate.dims
    if own == (name,):
        try:
            return _continued_labels(window, coordinate, *bounds[name])
        except OverflowError as error:
            raise OverflowError(f"cannot continue the coordinate {name!r}: {error}") from error
    box = {axis: bounds[dim] for axis, dim in enumerate(own) if dim in bounds}
    sides = {axis: modes.get(dims.index(own[axis]), [None, None]) for axis in box}
    copying = {i: [_for_coordinate(mode, dims, own) for mode in pair] for i, pair in sides.items()}
    return _copied_data(window, coordinate, box, copying)
