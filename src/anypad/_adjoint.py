"""`pad_adjoint`."""

from typing import Any

from ._adapters.base import Adapter, Call
from ._calls import prepared
from ._core.adjoint import LINEAR, LINEAR_IN_FLOATS
from ._core.dtypes import INEXACT, INTEGER
from ._core.grammar import Axes, Widths
from ._core.ops import Array
from ._core.plan import Plan
from ._core.planner import describe, plan_inside
from ._core.rules import Rule
from ._types import ArrayT, Mode, public


def _job(
    adapter: Adapter, x: Array, pad_width: Widths, mode: Any, axis: Axes, options: dict[str, Any]
) -> tuple[Plan, Call]:
    dtype = adapter.dtype(x)
    if dtype.kind not in INEXACT and dtype.kind not in INTEGER:
        raise TypeError(f"grad is {dtype.name}, which cannot be summed; convert it to a float")

    def check(rule: Rule) -> None:
        if rule.mode not in LINEAR_IN_FLOATS:
            raise ValueError(
                f"pad_adjoint needs a mode known to be linear or affine, and {describe(rule)} is "
                "not; differentiate pad with PyTorch, JAX or TensorFlow instead"
            )
        if rule.mode not in LINEAR and dtype.kind in INTEGER:
            raise TypeError(
                f"{describe(rule)} is not linear over {dtype.name}; convert grad to a float"
            )

    plan = plan_inside(adapter, x, pad_width, mode, axis, options, check)
    return plan, adapter.prepare_adjoint(x, plan)


@public
def pad_adjoint(
    grad: ArrayT, pad_width: Widths, mode: Mode = "constant", *, axis: Axes = None, **options: Any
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
    A new array with the unpadded shape. The same call always gives the same bits.
    """
    result: ArrayT = prepared(_job, grad, (pad_width, mode, axis, options))(grad)
    return result
