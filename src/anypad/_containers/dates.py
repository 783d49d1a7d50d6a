"""Dates beyond the ends of an index. They go on by their frequency, so that months stay months."""

import sys
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import numpy as np

from .wrapper import Window

# Gives the label at any position. The dates of pandas and of cftime behave as Python's own do.
Dates: TypeAlias = Callable[[int], datetime]

_OUT_OF_RANGE = (
    "its unit cannot hold the new labels; convert them to a coarser one, such as seconds"
)
_ONE_DAY = timedelta(days=1)
_MONTHS_IN_A_YEAR = 12


def _month_of(date: datetime) -> int:
    """How many months have passed since the start of year 0."""
    return int(_MONTHS_IN_A_YEAR * date.year + date.month - 1)


def _start_of_month(date: datetime) -> datetime:
    if hasattr(date, "hour"):
        return date.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return date.replace(day=1)


def _monthly(labels: Sequence[datetime]) -> Dates | None:
    """For labels that lie whole months apart: at the end, the same day or the middle of each."""
    if len(labels) < 2 or _month_of(labels[0]) == _month_of(labels[1]):
        return None
    first = labels[0]
    months = [_month_of(label) for label in labels]
    start_of_first = _start_of_month(first)
    latest_day = max(label.day for label in labels)

    def start(position: int, months_later: int = 0) -> datetime:
        """The start of the month at a position. Beyond an end, the outermost step is repeated."""
        nearest = min(max(position, 0), len(months) - 1)
        step = months[1] - months[0] if position < 0 else months[-1] - months[-2]
        count = months[nearest] + (position - nearest) * step + months_later
        year, month = divmod(count, _MONTHS_IN_A_YEAR)
        return start_of_first.replace(year=year, month=month + 1)

    def end(position: int) -> datetime:
        return start(position, months_later=1)

    time_left = end(0) - first

    def last_day(position: int) -> datetime:
        return end(position) - time_left

    def same_day(position: int) -> datetime:
        """A month that is too short has its last day instead."""
        day = min(start(position) + (latest_day - 1) * _ONE_DAY, end(position) - _ONE_DAY)
        time_of_day = (first - start_of_first) % _ONE_DAY
        return day + time_of_day

    def middle(position: int) -> datetime:
        return start(position) + (end(position) - start(position)) / 2

    ways: list[Dates] = [same_day, middle]
    if time_left <= _ONE_DAY:
        ways.insert(0, last_day)
    for way in ways:
        if all(way(position) == label for position, label in enumerate(labels)):
            return way
    return None


def _uneven_frequency(index: Any) -> object:
    """The offset that an uneven DatetimeIndex keeps to, such as business days, or None."""
    if len(set(np.diff(index.asi8))) < 2:
        return None
    offsets = sys.modules["pandas"].offsets
    known = [offsets.BDay(), offsets.BMonthEnd(), offsets.BMonthBegin(), offsets.SemiMonthBegin()]
    for offset in known:
        if (index[:-1] + offset).equals(index[1:]):
            return offset
    return None


def _by_offset(index: Any, offset: Any) -> Dates:
    """For a DatetimeIndex that goes on by one of pandas's offsets."""
    last = len(index) - 1

    def date(position: int) -> datetime:
        nearest = 0 if position < 0 else last
        label: datetime = index[nearest] + (position - nearest) * offset
        return label

    return date


def _by_frequency(index: Any) -> Dates | None:
    """For a DatetimeIndex whose steps are no fixed amount of time."""
    offsets = sys.modules["pandas"].offsets
    offset = index.freq
    is_fixed = isinstance(offset, (offsets.Tick, offsets.Day))
    on_the_clock = index.tz_localize(None)

    def in_zone(clock_time: Any) -> datetime:
        label: datetime = clock_time.tz_localize(index.tz)
        return label

    if offset is None:
        months = _monthly(on_the_clock)
        if months is not None:
            return lambda position: in_zone(months(position))
    if index.tz is not None and (offset is None or is_fixed):
        # Whole days keep their time on the clock, even where the clocks change.
        steps = (on_the_clock[1:] - on_the_clock[:-1]).unique()
        if len(steps) == 1 and not steps[0] % _ONE_DAY:
            first = on_the_clock[0]
            step = steps[0]
            return lambda position: in_zone(first + position * step)
    if is_fixed:
        return None
    if offset is None:
        offset = _uneven_frequency(on_the_clock)
    return None if offset is None else _by_offset(index, offset)


def _by_calendar(index: Any) -> Dates | None:
    """How any index of pandas's goes on, or None if its outermost steps are simply repeated."""
    pandas = sys.modules["pandas"]
    is_of_timestamps = index.dtype == object and isinstance(index[0], pandas.Timestamp)
    typed = pandas.Index(index.tolist()) if is_of_timestamps else index
    if isinstance(typed, pandas.DatetimeIndex):
        return None if typed.hasnans else _by_frequency(typed)
    if index.dtype == object and hasattr(index[0], "replace"):  # cftime's, or Python's own
        return _monthly(index)
    return None


def continued_dates(
    window: Window, index: Any, labels: np.ndarray, start: int, stop: int
) -> object:
    """Dates, durations or periods over those bounds. `labels` is the index as a NumPy array."""
    pandas = sys.modules["pandas"]
    try:
        dates = _by_calendar(index)
        if dates is None:
            result = window(labels, (start, stop), "extrapolate")
        else:
            result = [index[i] if 0 <= i < len(index) else dates(i) for i in range(start, stop)]
        if labels.dtype.kind in "mM" and not index.hasnans and pandas.isna(result).any():
            raise OverflowError(_OUT_OF_RANGE)
        if index.dtype == object:
            return np.array(result)
        return pandas.Index(result, index.dtype)
    except pandas.errors.OutOfBoundsDatetime as error:
        raise OverflowError(_OUT_OF_RANGE) from error
