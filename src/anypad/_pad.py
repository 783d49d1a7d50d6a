"""`pad`."""

from collections.abc import Callable
from contextlib import nullcontext
from types import EllipsisType
from typing import Any, Literal, overload

from ._adapters import adapter_for
from ._adapters.base import Adapter, Call
from ._calls import prepared
from ._core.grammar import Axes, Widths, read_widths
from ._core.lanes import visit_lanes
from ._core.ops import Array
from ._core.plan import Plan, result_shape, values, with_values
from ._core.planner import plan_pad
from ._core.rules import is_function
from ._targets import check_out_dtype, checked_out
from ._types import ArrayT, HostValues, ModeOrFunction, public

_OPTIONS = ("constant_values", "end_values", "stat_length", "reflect_type")


def _given(options: tuple[Any, ...]) -> dict[str, Any]:
    return {name: value for name, value in zip(_OPTIONS, options, strict=True) if value is not ...}


def _job(
    adapter: Adapter, x: Array, pad_width: Widths, mode: Any, axis: Axes, *options: Any
) -> tuple[Plan, Call]:
    if is_function(mode):
        return (), lambda x: _by_lanes(adapter, x, pad_width, mode, axis, _given(options))
    plan = plan_pad(adapter, x, pad_width, mode, axis, _given(options))
    return plan, adapter.prepare(x, plan)


def _by_lanes(
    adapter: Adapter,
    x: Array,
    pad_width: Widths,
    function: Callable[..., Any],
    axis: Axes,
    keywords: dict[str, Any],
) -> Array:
    axes, widths = read_widths(adapter, pad_width, axis, len(x.shape))
    zeros = adapter.prepare(x, plan_pad(adapter, x, widths, "constant", None, {}))(x)
    visited = {index: widths.get(index, (0, 0)) for index in axes}
    return adapter.arrange(visit_lanes(adapter, zeros, function, visited, keywords), x)


def _uncached(
    array: Any, pad_width: Widths, mode: Any, axis: Axes, out: Any, options: dict[str, Any]
) -> Array:
    adapter, x = adapter_for(array)
    with adapter.elsewhere(x) or nullcontext():
        if out is None and is_function(mode):
            return _by_lanes(adapter, x, pad_width, mode, axis, options)
        if is_function(mode):
            plan = plan_pad(adapter, x, pad_width, "constant", axis, {})
        else:
            plan = plan_pad(adapter, x, pad_width, mode, axis, options)
        target = checked_out(adapter, out, x, result_shape(adapter.shape(x), plan))
        check_out_dtype(target, x)
        if is_function(mode):
            adapter.store(target, _by_lanes(adapter, x, pad_width, mode, axis, options))
        else:
            adapter.write(x, apart_from(adapter, plan, target), target)
    return out


def apart_from(adapter: Adapter, plan: Plan, buffer: Array) -> Plan:
    """The plan with a copy of each value that writing to the buffer could change."""
    return with_values(
        plan,
        [
            adapter.copy(value) if adapter.owns(value) and adapter.overlap(value, buffer) else value
            for value in values(plan)
        ],
    )


@overload
def pad(
    array: ArrayT,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    out: ArrayT | None = None,
    constant_values: Any = ...,
    end_values: Any = ...,
    stat_length: Any = ...,
    reflect_type: Literal["even", "odd"] = ...,
    **keywords: Any,
) -> ArrayT: ...
@overload
def pad(
    array: HostValues,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    **options: Any,
) -> Any: ...
@public
def pad(
    array: Any,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    out: Any = None,
    constant_values: Any = ...,
    end_values: Any = ...,
    stat_length: Any = ...,
    reflect_type: Literal["even", "odd"] | EllipsisType = ...,
    **keywords: Any,
) -> Any:
    """Pad an array of any library, with the values that `numpy.pad` defines.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([1, 2, 3], (1, 4), "wrap")
    array([3, 1, 2, 3, 1, 2, 3, 1])
    >>> anypad.pad([[1, 2]], {-1: (1, 2)}, ("edge", "constant"), constant_values=9)
    array([[1, 1, 2, 9, 9]])

    Parameters
    ----------
    array
        An array of any supported library. Lists and scalars become NumPy arrays.
    pad_width
        One width, a `(before, after)` pair, a pair per axis, or `{axis: width or pair}`.
        `mode`, `constant_values`, `end_values` and `stat_length` take the same forms.
    mode
        "constant", "edge", "reflect", "symmetric", "wrap", "linear_ramp", "maximum", "mean",
        "median", "minimum", "empty", "antisymmetric", "extrapolate" or a `Boundary`. Or, for the
        whole array, `function(vector, (before, after), axis, keywords)`, which fills the borders
        of one zero-padded vector in place, or returns it filled.
    axis
        The axes that the rows of `pad_width` refer to. The others are left alone.
    out
        An array to write into, with the result's shape, dtype and device.
    constant_values
        The fill for "constant"; 0 by default. A pair always means sides.
    end_values
        Where a "linear_ramp" ends; 0 by default.
    stat_length
        How many of the nearest cells a statistic is taken over; all by default.
    reflect_type
        "even" (the default) or "odd", for "reflect" and "symmetric".
    **keywords
        Passed on to a function given as `mode`.

    Returns
    -------
    A new array with the input's library, dtype and device, or `out`.
    """
    arguments = (pad_width, mode, axis, constant_values, end_values, stat_length, reflect_type)
    if out is None and not keywords:
        return prepared(_job, array, arguments)(array)
    return _uncached(array, pad_width, mode, axis, out, {**_given(arguments[3:]), **keywords})
