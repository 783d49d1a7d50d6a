"""`pad_adjoint`."""

from .._core.array import ArrayT, Unpack
from .._core.grammar import Axes, Widths
from .._modes import ModeOptions, Modes
from .calls import AdjointCall, perform
from .door import public


@public(AdjointCall)
def pad_adjoint(
    grad: ArrayT,
    pad_width: Widths,
    mode: Modes = "constant",
    *,
    axis: Axes = None,
    **options: Unpack[ModeOptions],
) -> ArrayT:
    """The gradient of `pad` with respect to its input: each border, added to where it came from.

    Examples
    --------
    >>> import numpy as np, anypad
    >>> anypad.pad_adjoint(np.array([10.0, 1, 2, 3, 20]), 1, "wrap")
    array([21.,  2., 13.])

    Parameters
    ----------
    grad
        The gradient of the padded array.
    pad_width, mode, axis, **options
        As in `pad`. The mode must be linear or affine: not "maximum", "median", "minimum", a
        function or a user's `Boundary`.

    Returns
    -------
    array
        A new array with the unpadded shape. The same call always gives the same bits.
    """
    result: ArrayT = perform(AdjointCall, grad, pad_width, mode, axis, options)
    return result
