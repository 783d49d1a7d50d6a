"""`window`."""

from collections.abc import Mapping
from typing import Any, overload

from ._adapters.base import Adapter, Call
from ._calls import prepared
from ._core.grammar import Axes, Pair, chosen_axes, integer, is_bare_pair, items, per_axis, show
from ._core.ops import Array
from ._core.plan import Plan
from ._core.planner import bind, describe
from ._core.rules import ZERO, read_rules
from ._types import ArrayT, HostValues, Mode, public


def _read_bounds(adapter: Adapter, bounds: Any, axes: list[int], ndim: int) -> dict[int, Pair]:
    rows = list(bounds.values()) if isinstance(bounds, Mapping) else items(bounds)
    if not is_bare_pair(bounds) and (rows is None or not all(is_bare_pair(row) for row in rows)):
        raise ValueError(
            f"bounds is {show(bounds)}; give a (start, stop) pair, a pair per axis, or "
            "{axis: (start, stop)}"
        )
    result = {}
    for index, pair in per_axis("bounds", bounds, axes, ndim).items():
        start, stop = integer("bounds", pair[0], adapter), integer("bounds", pair[1], adapter)
        if adapter.less(stop, start):
            raise ValueError(
                f"bounds stop at {stop} before they start at {start}; a negative bound lies before "
                "cell 0, and never counts from the end"
            )
        if adapter.less(start, -(2**61)) or adapter.less(2**61, stop):
            raise ValueError(f"bounds {show(pair)} are too far away; they must lie within 2**61")
        result[index] = (start, stop)
    return result


def _job(
    adapter: Adapter, x: Array, bounds: Any, mode: Any, axis: Axes, options: dict[str, Any]
) -> tuple[Plan, Call]:
    shape = adapter.shape(x)
    axes, widths, outside = chosen_axes(axis, len(shape)), {}, []
    for index, (start, stop) in _read_bounds(adapter, bounds, axes, len(shape)).items():
        before, after = -start, stop - shape[index]
        if not (adapter.equal(before, 0) and adapter.equal(after, 0)):
            widths[index] = (before, after)
        if not all(adapter.static(width) and width <= 0 for width in (before, after)):
            outside.append(index)
    rules = read_rules(mode, options, axes, outside, len(shape))
    for rule in [rule for pair in rules.values() for rule in pair]:
        if rule.mode in ("linear_ramp", "user"):
            raise ValueError(
                f"window cannot use {describe(rule)}, whose values depend on the width; pad the "
                "array, then slice it"
            )
    plan = bind(adapter, x, widths, {**dict.fromkeys(widths, (ZERO, ZERO)), **rules}, crops=True)
    return plan, adapter.prepare(x, plan)


@overload
def window(
    array: ArrayT, bounds: Any, mode: Mode = "constant", *, axis: Axes = None, **options: Any
) -> ArrayT: ...
@overload
def window(
    array: HostValues, bounds: Any, mode: Mode = "constant", *, axis: Axes = None, **options: Any
) -> Any: ...
@public
def window(
    array: Any, bounds: Any, mode: Mode = "constant", *, axis: Axes = None, **options: Any
) -> Any:
    """A box of the endlessly extended array. It equals padding and then slicing.

    Examples
    --------
    >>> import anypad
    >>> anypad.window([1, 2, 3], (-2, 2))
    array([0, 0, 1, 2])
    >>> anypad.window([1, 2, 3], (3_000_000_000, 3_000_000_004), "wrap")
    array([1, 2, 3, 1])

    Parameters
    ----------
    array
        An array of any supported library.
    bounds
        A half-open `(start, stop)` pair, a pair per axis, or `{axis: (start, stop)}`. A negative
        bound lies before cell 0; it never counts from the end.
    mode, axis, **options
        As in `pad`, but not "linear_ramp", a function or a user's `Boundary`.

    Returns
    -------
    A new array. In the copying modes it costs only the box, however far away that is.
    """
    return prepared(_job, array, (bounds, mode, axis, options))(array)
