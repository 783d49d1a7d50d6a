"""`window`."""

from .._adapters.tracing import compiling
from .._core.array import ArrayT, HostValues, Unpack
from .._core.grammar import Axes, Widths
from .._engine.running import recall
from .._modes import ModeOptions, Modes
from .calls import WindowCall
from .door import enter_or_be_a_node, public


@public(WindowCall)
def window(
    array: ArrayT | HostValues,
    bounds: Widths,
    mode: Modes = "constant",
    *,
    axis: Axes = None,
    out: ArrayT | None = None,
    **options: Unpack[ModeOptions],
) -> ArrayT:
    """A box of the endlessly extended array. It equals padding and then slicing.

    Floats that are computed, as a mean is, may differ from those of `pad` in their rounding.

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
        bound lies before cell 0; it never counts from the end. `range(start, stop)` is that pair.
        For starts that are traced, or for many boxes, use `patches`.
    mode, axis, out, **options
        As in `pad`, but not "linear_ramp", a function or a user's `Boundary`.

    Returns
    -------
    array
        A new array, or `out`. In the copying modes it costs only the box, however far away that is.
    """
    # This is `perform`, written out, since a small box is copied in little more than a call's time.
    result: ArrayT | None = None
    if not compiling():
        result = recall("window", array, bounds, mode, axis, options, out)
    if result is None:
        result = enter_or_be_a_node(WindowCall, array, bounds, mode, axis, options, out)
    return result
