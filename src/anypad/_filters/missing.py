"""Filtering with `skip_nan`: NaN cells count for nothing, and the other taps make up for them."""

import math
from collections.abc import Iterator

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.casting import Wanted
from .._core.dtypes import DTYPES, Dtype
from .._core.operations import total
from .._core.values import Nested, checked_lists
from .._engine.targets import store
from .by_kernel import Filters, unpadded
from .conversion import Conversion, converted_by_kernel, stand_in
from .local import zeros

_SUM_ROUNDINGS = 4  # Weights sum to 0 if they are within this many roundings of it.


def _tolerance(dtype: Dtype) -> float:
    """The part of the weights' sizes, added up, below which their sum counts as 0."""
    digits = dtype.digits or DTYPES["float64"].digits
    return _SUM_ROUNDINGS * 2.0 ** (1 - digits)


def _flat(numbers: Nested) -> Iterator[complex]:
    if isinstance(numbers, list):
        for row in numbers:
            yield from _flat(row)
    else:
        yield numbers


def check_sum(lib: Adapter, name: str, given: object, weights: Array) -> None:
    """Refuse weights that sum to 0, if they can be read. `given` is their spelling."""
    is_host_data = not lib.owns(given) or hasattr(given, "__array_interface__")
    cells = given if is_host_data else lib.host_cells(weights)
    if cells is None:
        return
    taps = list(_flat(checked_lists(name, cells, DTYPES["complex128"])[0]))
    if abs(sum(taps)) <= _tolerance(lib.dtype(weights)) * sum([abs(tap) for tap in taps]):
        raise ValueError(
            f"{name} sums to 0, and skip_nan=True scales each result by that sum; fill the missing "
            "cells first, and filter without skip_nan"
        )


def _weight_sum(lib: Adapter, weights: Array) -> Array:
    """It is NaN where `check_sum` would refuse it, since that cannot read traced weights."""
    flat = lib.xp.reshape(weights, (-1,))
    plain_sum = total(lib, flat, 0)
    is_zero = abs(plain_sum) <= total(lib, abs(flat), 0) * _tolerance(lib.dtype(weights))
    return lib.xp.reshape(lib.xp.where(is_zero, lib.convert(math.nan, flat), plain_sum), ())


def _by_two_filters(lib: Adapter, piece: Array, filters: Filters) -> Array:
    """No NaN meets a product or a quotient here, so that gradients stay finite."""
    xp = lib.xp
    zero = lib.convert(0.0, piece)
    one = lib.convert(1.0, piece)
    is_missing = xp.isnan(piece)
    sums = unpadded(lib, xp.where(is_missing, zero, piece), filters)
    counted = unpadded(lib, xp.where(is_missing, zero, one), filters)
    all_taps = one
    for each in filters:
        all_taps = all_taps * _weight_sum(lib, each.weights)
    is_empty = counted == zero
    scaled = sums * (all_taps / xp.where(is_empty, one, counted))
    return xp.where(is_empty, lib.convert(math.nan, piece), scaled)


def without_missing(
    lib: Adapter, piece: Array, filters: Filters, out: Array | None = None
) -> Array:
    """`unpadded`, with NaN cells skipped. The floats must be wide enough to compute in."""
    own = Wanted(lib.dtype(piece), piece.dtype)
    conversion = Conversion(own, own, skips_nan=True, name="filter without NaN")
    like = stand_in(lib, piece, conversion)
    if like is not None:
        result = converted_by_kernel(lib, piece, like, zeros({}), filters, conversion, out)
        if result is not None:
            return result
    result = _by_two_filters(lib, piece, filters)
    return result if out is None else store(lib, out, result)
