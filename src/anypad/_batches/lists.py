"""The one dtype of the items of a batch that are lists, and so state none. It imports NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.array import Array
from .._core.grammar import is_listed
from .._core.values import bare, is_number


def _is_cut(fill: Array, dtype: Any) -> bool:
    """Whether an array of that dtype would lose a part of a fill."""
    if dtype.kind in "SU":
        return bool(fill.itemsize > dtype.itemsize)
    if dtype.kind in "mM" and fill.dtype.kind == dtype.kind:
        return bool(((fill.astype(dtype) != fill) & ~np.isnat(fill)).any())
    if dtype.kind not in "biuf" or fill.dtype.kind not in "iufc":
        return False
    if fill.imag.any():
        return True
    if dtype.kind == "b":
        return not ((fill == 0) | (fill == 1)).all()
    return dtype.kind != "f" and not (np.isfinite(fill) & (fill == fill.round())).all()


def _holding(dtype: Any, fills: Sequence[Any], arrays: list[Array]) -> Any:
    """The dtype, widened for each fill that it would cut."""
    wider = dtype
    for fill in fills:
        given = np.asarray(bare("the fill", fill), dtype.kind if dtype.kind in "SU" else None)
        wider = np.result_type(wider, given) if _is_cut(given, dtype) else wider
    if dtype.kind in "iu" and wider != dtype:
        largest = max([max(-int(x.min()), int(x.max())) for x in arrays if x.size], default=0)
        if largest > 2**53:
            raise ValueError(
                f"the fill is no integer, and a float cannot hold the items' {largest}; give a "
                "whole fill"
            )
    return wider


def with_common_dtype(
    items: Sequence[Any], arrays: list[Array], out: Any, fills: Sequence[Any]
) -> list[Array]:
    """NumPy arrays, with one dtype for those that were made of lists. It holds the fills too.

    An item such as `[]`, or an empty Awkward row, states no dtype or rank. It takes the others',
    or if all are empty, the dtype of `out`.
    """
    loose = [is_listed(item) or is_number(item) for item in items]
    blank = [not hasattr(i, "dtype") and not x.size for i, x in zip(items, arrays, strict=True)]
    if not any(loose) and not any(blank):
        return arrays
    stated = [x for x, empty in zip(arrays, blank, strict=True) if not empty] or arrays
    made = {x.dtype for x, free in zip(arrays, loose, strict=True) if free and x.size}
    dtype, least = np.result_type(*made) if made else stated[0].dtype, None
    dtype = out.dtype if all(blank) and isinstance(out, np.ndarray) else dtype
    if made and all(free or empty for free, empty in zip(loose, blank, strict=True)):
        dtype = _holding(dtype, fills, arrays)
    for i, x in enumerate(arrays):
        if blank[i] and not any(x.shape):
            least = least or tuple(map(min, zip(*[x.shape for x in stated], strict=False)))
            x = x.reshape((0, *least[1:]))
        arrays[i] = x.astype(dtype, copy=False) if loose[i] or blank[i] else x
    return arrays
