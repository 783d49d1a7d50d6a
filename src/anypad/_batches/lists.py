"""The one dtype of the items of a batch that are lists, and so state none. It imports NumPy."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from .._core.casting import dtype_name
from .._core.grammar import is_listed
from .._core.values import bare, is_number

_LARGEST_EXACT = 2**53  # of the integers that a float64 holds
_NO_INTEGER_HOLDS_ALL = "the items have negative integers and ones beyond int64; give dtype=float"


def _is_cut(fill: np.ndarray, dtype: np.dtype) -> bool:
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


def _holding(dtype: np.dtype, fills: Sequence[object], arrays: list[np.ndarray]) -> np.dtype:
    """The dtype, widened for each fill that it would cut."""
    wider = dtype
    text_kind = dtype.kind if dtype.kind in "SU" else None
    for fill in fills:
        given = np.asarray(bare("the fill", fill), text_kind)
        if type(fill) is int:
            given = with_all_digits(fill, given, dtype)
        if _is_cut(given, dtype):
            wider = np.result_type(wider, given)
    if dtype.kind in "iu" and wider != dtype:
        extremes = [int(end) for x in arrays if x.size for end in (x.min(), x.max())]
        largest = max(map(abs, extremes), default=0)
        if largest > _LARGEST_EXACT:
            raise ValueError(
                f"the fill is no integer, and a float cannot hold the items' {largest}; give a "
                "whole fill"
            )
    return wider


def _starts_with_an_int(item: Any) -> bool:
    while is_listed(item) and len(item) > 0:
        item = item[0]
    return type(item) is int


def with_all_digits(item: object, x: np.ndarray, dtype: object) -> np.ndarray:
    """x, or the integers of the list that NumPy has rounded to make it. `dtype` is the batch's.

    Python's integers become int64, as in the C kernel, also where NumPy's default has 32 bits.
    """
    if x.dtype == np.int32 and _starts_with_an_int(item):
        return x.astype(np.int64)
    if x.dtype != np.float64 or not is_listed(item) or not (abs(x) >= _LARGEST_EXACT).any():
        return x
    cells = np.array(item, object).ravel().tolist()
    is_for_integers = "int" in (dtype_name(dtype) or "") and np.isfinite(x).all()
    if not is_for_integers and not all(isinstance(cell, Integral) for cell in cells):
        return x
    whole = [int(cell) for cell in cells]
    for kind in (np.int64, np.uint64):
        if np.iinfo(kind).min <= min(whole) and max(whole) <= np.iinfo(kind).max:
            return np.array(whole, kind).reshape(x.shape)
    if dtype is None:
        raise OverflowError(_NO_INTEGER_HOLDS_ALL)
    return x


def _common(dtypes: set[np.dtype], arrays: list[np.ndarray]) -> np.dtype:
    """NumPy would make floats of int64 and uint64, and so lose their digits."""
    dtype = np.result_type(*dtypes)
    if dtype.kind != "f" or any(own.kind == "f" for own in dtypes):
        return dtype
    if any(x.dtype.kind == "i" and (x < 0).any() for x in arrays):
        raise OverflowError(_NO_INTEGER_HOLDS_ALL)
    return np.dtype(np.uint64)


def with_common_dtype(
    items: Sequence[object], arrays: list[np.ndarray], out: np.ndarray, fills: Sequence[object]
) -> list[np.ndarray]:
    """NumPy arrays, with one dtype for those that were made of lists. It holds the fills too.

    An item such as `[]`, or an empty Awkward row, is blank: it states no dtype or rank. It takes
    the others' dtype, or if all are blank, that of `out`. As a vector, it later takes their rank.
    """
    is_list = [is_listed(item) or is_number(item) for item in items]
    pairs = zip(items, arrays, strict=True)
    is_blank = [not hasattr(item, "dtype") and not x.size for item, x in pairs]
    if not any(is_list) and not any(is_blank):
        return arrays
    is_free = [listed or blank for listed, blank in zip(is_list, is_blank, strict=True)]
    stated = [x for x, blank in zip(arrays, is_blank, strict=True) if not blank]
    of_lists = {x.dtype for x, listed in zip(arrays, is_list, strict=True) if listed and x.size}
    if of_lists:
        dtype = _common(of_lists, arrays)
        if all(is_free):
            dtype = _holding(dtype, fills, arrays)
    elif stated:
        dtype = stated[0].dtype
    else:
        dtype = out.dtype if isinstance(out, np.ndarray) else arrays[0].dtype

    results = []
    for x, blank, free in zip(arrays, is_blank, is_free, strict=True):
        if blank and stated and not any(x.shape):
            x = x.reshape(0)
        results.append(x.astype(dtype, copy=False) if free else x)
    return results
