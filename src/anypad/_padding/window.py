"""`window`."""

from typing import Any

from .._adapters.tracing import compiling
from .._core.array import ArrayT, HostValues
from .._core.grammar import Axes
from .._modes import Modes
from .door import recall, run
from .tracers import public_as_it_is


@public_as_it_is
def window(
    array: ArrayT | HostValues,
    bounds: Any,
    mode: Modes = "constant",
    *,
    axis: Axes = None,
    **options: Any,
) -> ArrayT:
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
        bound lies before cell 0; it never counts from the end. `range(start, stop)` is that pair.
    mode, axis, **options
        As in `pad`, but not "linear_ramp", a function or a user's `Boundary`.

    Returns
    -------
    A new array. In the copying modes it costs only the box, however far away that is.
    """
    # `run` begins with this too, but a small box is copied in little more than a call's time.
    made = None if compiling() else recall("window", array, bounds, mode, axis, options, None)
    result: ArrayT = run("window", array, bounds, mode, axis, options) if made is None else made
    return result
