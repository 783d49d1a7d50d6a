"""`pad_to`."""

from functools import partial
from typing import Any

from .._adapters import adapter_for
from .._adapters.tracing import compiling
from .._containers import is_wrapper
from .._containers import opening as door
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues
from .._core.fitting import Fit, Larger, Odd, Side, read_fit
from .._core.grammar import Axes, Pair
from .._core.plan import Task
from .._core.sizes import INTEGERS, Shape
from .._modes import ModeOrFunction, is_function
from .door import Cache, is_literal, run, spelling
from .pad import pad
from .tracers import public

_FITS = Cache()


def fit_for(lib: Adapter, x: Array, sizing: tuple[Any, ...]) -> Fit:
    """`read_fit` for arrays like x. It is kept if its arguments are plain."""
    if compiling():
        return read_fit(lib.sizes, len(x.shape), *sizing)
    key = len(x.shape), spelling(sizing)
    if (fit := _FITS.get(key)) is None:
        fit = read_fit(lib.sizes, len(x.shape), *sizing)
        if key[1] is not None and is_literal(sizing):
            _FITS.keep(key, fit)
    return fit


def known_shape(lib: Adapter, x: Array, axes: list[int]) -> Shape:
    """The shape of an array, which must have a size on those axes."""
    shape = lib.shape(x)
    for axis in axes:
        lib.sizes.check_axis(axis, shape[axis])
    return shape


def _bounds(shape: Shape, widths: dict[int, Pair]) -> dict[int, Pair]:
    return {axis: (-before, shape[axis] + after) for axis, (before, after) in widths.items()}


def _located(sizing: dict[str, Any], size: Any, axis: Any, shape: Shape) -> dict[int, Pair]:
    """The bounds of a call's result."""
    words = sizing["side"], sizing["odd"], sizing["larger"]
    fit = read_fit(INTEGERS, len(shape), size, sizing["multiple"], axis, *words)
    return _bounds(shape, fit.widths(INTEGERS, shape, fit.target(INTEGERS, shape)))


def fitted(
    lib: Adapter, x: Array, fit: Fit, target: Shape, mode: Any, options: Any, out: Array = None
) -> Array:
    """x with the target shape: padded where it is short, and then cropped where it is long."""
    sizes, shape = lib.sizes, lib.shape(x)
    widths, crops = fit.widths(sizes, shape, target), fit.may_crop(sizes, shape, target)
    if type(mode) is str or not is_function(mode):
        task: Task = "fit" if crops else "pad"
        extent = _bounds(shape, widths) if crops else widths
        result = run(task, x, extent, mode, fit.axes, options, out)
        # A graph may not see that a size of its own, and the widths, add up to a fixed one.
        return result if lib.mutable or sizes.static(*shape) else lib.finish(result, x, target)
    grown = {axis: [sizes.larger(width, 0) for width in pair] for axis, pair in widths.items()}
    padded = pad(x, grown, mode, axis=fit.axes, out=None if crops else out, **options)
    return fitted(lib, padded, fit, target, "constant", {}, out) if crops else padded


@public
def pad_to(
    array: ArrayT | HostValues,
    size: Any = None,
    mode: ModeOrFunction = "constant",
    *,
    multiple: Any = None,
    axis: Axes = None,
    side: Side = "after",
    odd: Odd = "after",
    larger: Larger = "raise",
    out: ArrayT | None = None,
    **options: Any,
) -> ArrayT:
    """Pad an array to a size or to a multiple, and crop it if that is asked for.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad_to([1, 2, 3], 6, "edge", side="both")
    array([1, 1, 2, 3, 3, 3])
    >>> anypad.pad_to([1, 2, 3], multiple=4, side="before")
    array([0, 1, 2, 3])
    >>> anypad.pad_to([[1, 2, 3]], (2, 2), larger="crop")
    array([[1, 2],
           [0, 0]])

    Parameters
    ----------
    array
        An array of any supported library. Lists become NumPy arrays.
    size
        One size, or one for each axis that may change. By default, an axis has its own.
    mode, **options
        As in `pad`, with a row for each axis that may change.
    multiple
        One number, or one for each of those axes, to which the size is rounded up.
    axis
        The axes that may change. Without it, a tuple `size` or `multiple` names the trailing
        axes, and one number needs a 1-D array.
    side
        Where cells are added, or cropped: "after", "before" or "both".
    odd
        With "both", the side that gains or loses the odd cell.
    larger
        What becomes of an axis that is beyond its size: "raise" an error, "keep" it as it is, or
        "crop" it.
    out
        An array to write into, with the result's shape, dtype and device.

    Returns
    -------
    A new array with the input's library, dtype and device, or `out`.
    """
    if is_wrapper(array):
        sizing = {"multiple": multiple, "axis": axis, "side": side, "odd": odd, "larger": larger}
        keywords = {"mode": mode, **sizing, **options}
        return door.through(pad_to, partial(_located, sizing), array, size, out, keywords)  # type: ignore[no-any-return]
    lib, x = adapter_for(array)
    fit = fit_for(lib, x, (size, multiple, axis, side, odd, larger))
    shape = known_shape(lib, x, fit.axes)
    target = fit.target(lib.sizes, shape)
    fit.check(lib.sizes, "the array", shape, target)
    result: ArrayT = fitted(lib, x, fit, target, mode, options, out)
    return result
