"""`pad`."""

from collections.abc import Callable
from types import EllipsisType
from typing import Literal, overload

from .._core.array import ArrayT, HostValues, Unpack
from .._core.grammar import Axes, Widths
from .._core.values import may_hold_none
from .._modes import ModeOptions, ModeOrFunction, Modes
from .calls import PadCall, perform
from .door import public


@overload
def pad(
    array: ArrayT | HostValues, pad_width: Widths, mode: Modes = ..., *, axis: Axes = ...,
    out: ArrayT | None = ..., **options: Unpack[ModeOptions],
) -> ArrayT: ...  # fmt: skip
@overload
def pad(
    array: ArrayT | HostValues, pad_width: Widths, mode: Callable[..., object], *, axis: Axes = ...,
    out: ArrayT | None = ..., **keywords: object,
) -> ArrayT: ...  # fmt: skip
@public(PadCall)  # type: ignore[misc]  # `reflect_type` is checked when it is used.
def pad(
    array: ArrayT | HostValues,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    out: ArrayT | None = None,
    constant_values: object = ...,
    end_values: object = ...,
    stat_length: object = ...,
    reflect_type: Literal["even", "odd"] | EllipsisType = ...,
    **keywords: object,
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
        The axes that the entries of `pad_width` refer to. The others are left alone.
    out
        An array to write into, with the result's shape, dtype and device.
    constant_values
        The fill for "constant"; 0 by default. A pair always means sides. None counts as not given,
        except for an array of objects.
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
    array
        A new array with the input's library, dtype and device, or `out`.
    """
    # The door would drop a None too, but the C index would then miss the call.
    if constant_values is not ... and (constant_values is not None or may_hold_none(array)):
        keywords["constant_values"] = constant_values
    if end_values is not ...:
        keywords["end_values"] = end_values
    if stat_length is not ...:
        keywords["stat_length"] = stat_length
    if reflect_type is not ...:
        keywords["reflect_type"] = reflect_type
    result: ArrayT = perform(PadCall, array, pad_width, mode, axis, keywords, out)
    return result
