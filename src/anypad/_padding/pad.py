"""`pad`."""

from contextlib import nullcontext
from functools import partial
from types import EllipsisType
from typing import Any, Literal

from .._adapters import adapter_for, is_masked
from .._containers import is_wrapper
from .._containers import opening as door
from .._core.array import Array, ArrayT, HostValues
from .._core.grammar import Axes, Widths, chosen_axes
from .._core.plan import Task, result_shape, widths_of
from .._engine.executors.lanes import visit_lanes
from .._engine.executors.sharded import Blockwise
from .._engine.targets import check_out_dtype, checked_out, refuse_mask, store
from .._modes import ModeOrFunction, is_function
from .door import prepare, run
from .tracers import divert, is_diverted, public_as_it_is


def _by_function(
    task: Task, array: Any, pad_width: Widths, function: Any, axis: Any, keywords: Any, out: Any
) -> Array:
    if is_diverted(array, pad_width, axis, keywords, out):
        return divert(pad, array, pad_width, function, axis=axis, out=out, **keywords)
    if is_wrapper(array):
        arguments = {"mode": function, "axis": axis, **keywords}
        return door.through(pad, door.grown, array, pad_width, out, arguments)
    lib, x = adapter_for(array)
    if is_masked(x):
        refuse_mask("a function as mode")
    with lib.scope(x) or nullcontext():
        plan, zero, pad_with = prepare(task, lib, x, pad_width, "constant", axis, {})
        shape = result_shape(lib.shape(x), plan)
        if out is not None:
            check_out_dtype(checked_out(lib, out, x, shape), x)
        widths = {index: widths_of(plan, index) for index in chosen_axes(axis, len(shape))}
        visit = partial(visit_lanes, function=function, widths=widths, keywords=keywords)
        if lib.is_sharded(x) and (shards := lib.shards(x, (), widths, shape)):
            work, others = Blockwise(task, plan), [i for i in range(len(shape)) if i not in widths]
            result = shards.map_then(work, x, zero, partial(visit, shards.lib), others)
        else:
            result = lib.finish(visit(lib, pad_with(x, zero)), x, shape)
        return result if out is None else store(out, result)


@public_as_it_is
def pad(
    array: ArrayT | HostValues,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    out: ArrayT | None = None,
    constant_values: Any = ...,
    end_values: Any = ...,
    stat_length: Any = ...,
    reflect_type: Literal["even", "odd"] | EllipsisType = ...,
    **keywords: Any,
) -> ArrayT:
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
    if constant_values is not ...:
        keywords["constant_values"] = constant_values
    if end_values is not ...:
        keywords["end_values"] = end_values
    if stat_length is not ...:
        keywords["stat_length"] = stat_length
    if reflect_type is not ...:
        keywords["reflect_type"] = reflect_type
    how = _by_function if type(mode) is not str and is_function(mode) else run
    result: ArrayT = how("pad", array, pad_width, mode, axis, keywords, out)
    return result
