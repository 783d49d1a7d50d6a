"""Dates beyond the ends of an index. They go on by their frequency, so that months stay months."""

import sys
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np

from .._core.array import Array
from .wrapper import Window

_OUT_OF_RANGE = (
    "its unit cannot hold the new labels; convert them to a coarser one, such as seconds"
)

Dates = Callable[[int], Any]  # gives the label at any position


def _month_of(date: Any) -> int:
    return int(12 * date.year + date.month - 1)


def _monthly(labels: Any) -> Dates | None:
    """For labels that lie whole months apart: at the end, the same day or the middle of each."""
    if len(labels) < 2 or _month_of(labels[0]) == _month_of(labels[1]):
        return None
    first, months = labels[0], [_month_of(one) for one in labels]
    time = dict.fromkeys(["hour", "minute", "second", "microsecond"], 0)
    midnight = first.replace(day=1, **(time if hasattr(first, "hour") else {}))
    one_day, latest_day = timedelta(days=1), max(one.day for one in labels)

    def start(position: int, later: int = 0) -> Any:
        inside = min(max(position, 0), len(months) - 1)
        step = months[1] - months[0] if position < 0 else months[-1] - months[-2]
        year, month = divmod(months[inside] + (position - inside) * step + later, 12)
        return midnight.replace(year=year, month=month + 1)

    def same_day(position: int) -> Any:
        """A month that is too short has its last day instead."""
        day = min(start(position) + (latest_day - 1) * one_day, start(position, 1) - one_day)
        return day + (first - midnight) % one_day

    def middle(position: int) -> Any:
        return start(position) + (start(position, 1) - start(position)) / 2

    left = start(0, 1) - first
    ways: list[Dates] = [same_day, middle]
    if left <= one_day:
        ways.insert(0, lambda position: start(position, 1) - left)
    return next((way for way in ways if all(way(i) == one for i, one in enumerate(labels))), None)


def _uneven_frequency(index: Any) -> Any:
    """The offset that uneven labels keep to, such as business days, or None."""
    offsets = sys.modules["pandas"].offsets
    known = [offsets.BDay(), offsets.BMonthEnd(), offsets.BMonthBegin(), offsets.SemiMonthBegin()]
    if len(set(np.diff(index.asi8))) < 2:
        return None
    return next((one for one in known if (index[:-1] + one).equals(index[1:])), None)


def _by_frequency(index: Any) -> Dates | None:
    """For a DatetimeIndex whose steps are no fixed amount."""
    offsets, offset, on_the_clock = (
        sys.modules["pandas"].offsets,
        index.freq,
        index.tz_localize(None),
    )
    is_fixed = isinstance(offset, (offsets.Tick, offsets.Day))
    if offset is None and (months := _monthly(on_the_clock)):
        return lambda position: months(position).tz_localize(index.tz)
    if index.tz is not None and len(steps := (on_the_clock[1:] - on_the_clock[:-1]).unique()) == 1:
        first, step = on_the_clock[0], steps[0]
        if (offset is None or is_fixed) and not step % timedelta(days=1):  # Clocks may change.
            return lambda position: (first + position * step).tz_localize(index.tz)
    if is_fixed or (offset := offset or _uneven_frequency(on_the_clock)) is None:
        return None
    last = len(index) - 1
    return lambda i: index[0] + i * offset if i < 0 else index[last] + (i - last) * offset


def continued_dates(window: Window, index: Any, labels: Array, start: int, stop: int) -> Any:
    """Dates, durations or periods over those bounds. `labels` is the index as a NumPy array."""
    pandas, dates = sys.modules["pandas"], None
    try:
        is_of_timestamps = index.dtype == object and isinstance(index[0], pandas.Timestamp)
        typed = pandas.Index(index.tolist()) if is_of_timestamps else index
        if isinstance(typed, pandas.DatetimeIndex):
            dates = None if typed.hasnans else _by_frequency(typed)
        elif index.dtype == object and hasattr(index[0], "replace"):  # cftime's, or Python's own
            dates = _monthly(index)
        if dates is None:
            result = window(labels, (start, stop), "extrapolate")
        else:
            result = [index[i] if 0 <= i < len(index) else dates(i) for i in range(start, stop)]
        if labels.dtype.kind in "mM" and not index.hasnans and pandas.isna(result).any():
            raise OverflowError(_OUT_OF_RANGE)
        return np.array(result) if index.dtype == object else pandas.Index(result, index.dtype)
    except pandas.errors.OutOfBoundsDatetime as error:
        raise OverflowError(_OUT_OF_RANGE) from error
