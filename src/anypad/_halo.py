"""`fill_halo`."""

from typing import Any

from ._adapters.base import Adapter, Call
from ._calls import prepared
from ._core.grammar import Axes, Widths
from ._core.ops import Array
from ._core.plan import Plan
from ._core.planner import plan_inside
from ._pad import apart_from
from ._targets import check_distinct_cells, check_writable
from ._types import ArrayT, Mode, public


def _job(
    adapter: Adapter, x: Array, pad_width: Widths, mode: Any, axis: Axes, options: dict[str, Any]
) -> tuple[Plan, Call]:
    plan = plan_inside(adapter, x, pad_width, mode, axis, options)
    check_distinct_cells(adapter, "padded", x)
    refresh = adapter.prepare_halo(x, apart_from(adapter, plan, x))

    def call(x: Array) -> Array:
        check_writable(adapter, "padded", x)
        return refresh(x)

    return plan, call


@public
def fill_halo(
    padded: ArrayT, pad_width: Widths, mode: Mode = "constant", *, axis: Axes = None, **options: Any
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
    result: ArrayT = prepared(_job, padded, (pad_width, mode, axis, options))(padded)
    # A subclass, such as a memmap, was written to through a plain view of it.
    subclass = type(padded) is not type(result) and isinstance(padded, type(result))
    return padded if subclass else result
