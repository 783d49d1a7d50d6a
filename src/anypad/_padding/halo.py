"""`fill_halo`."""

from typing import Any

from .._core.array import ArrayT
from .._core.grammar import Axes, Widths
from .._modes import Modes
from .door import run
from .tracers import public_as_it_is


@public_as_it_is
def fill_halo(
    padded: ArrayT,
    pad_width: Widths,
    mode: Modes = "constant",
    *,
    axis: Axes = None,
    **options: Any,
) -> ArrayT:
    """Rewrite only the border of a padded array, as if its interior had been padded afresh.

    Examples
    --------
    >>> import numpy as np, anypad
    >>> anypad.fill_halo(np.array([0, 1, 2, 3, 0]), 1, "wrap")
    array([3, 1, 2, 3, 1])

    Parameters
    ----------
    padded
        The buffer, border included.
    pad_width, mode, axis, **options
        As in `pad`. Mode "empty" leaves its side as it is.

    Returns
    -------
    `padded` itself, or a new array where the library's arrays are immutable.
    """
    result: ArrayT = run("halo", padded, pad_width, mode, axis, options)
    # A subclass, such as a memmap, was written to through a plain view of it.
    subclass = type(padded) is not type(result) and isinstance(padded, type(result))
    return padded if subclass else result
