"""`fill_halo`."""

from .._core.array import ArrayT, Unpack
from .._core.grammar import Axes, Widths
from .._modes import ModeOptions, Modes
from .calls import HaloCall, as_given, perform
from .door import public


@public(HaloCall)
def fill_halo(
    padded: ArrayT,
    pad_width: Widths,
    mode: Modes = "constant",
    *,
    axis: Axes = None,
    **options: Unpack[ModeOptions],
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
    array
        `padded` itself, or a new array where the library's arrays are immutable.
    """
    result: ArrayT = perform(HaloCall, padded, pad_width, mode, axis, options)
    return as_given(padded, result)
