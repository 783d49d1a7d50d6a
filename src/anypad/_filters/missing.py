"""Filtering with `skip_nan`: NaN cells count for nothing, and the other taps make up for them."""

import math
from collections.abc import Iterator

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.casting import NamedDtype
from .._core.dtypes import DTYPES, Dtype
from .._core.operations import total
from .._core.values import Nested, arrays_among, checked_lists
from .._engine.call import Call
from .._engine.running import look_up
from .._engine.targets import store
from .._modes.copying import copies
from .by_kernel import Filters, unpadded
from .conversion import Casts, converted_by_kernel, stand_in
from .local import Borders, padded, zeros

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
    is_lists_or_numpys = not lib.owns(given)
    cells = given if is_lists_or_numpys else lib.host_cells(weights)
    if cells is None:
        return
    taps = list(_flat(checked_lists(name, cells, DTYPES["complex128"])[0]))
    if abs(sum(taps)) <= _tolerance(lib.dtype(weights)) * sum([abs(tap) for tap in taps]):
        raise ValueError(
            f"{name} sums to 0, and skip_nan=True scales each result by that sum; fill the missing "
            "cells first, and filter without skip_nan"
        )


def may_spread_nan(lib: Adapter, x: Array, borders: Borders) -> bool:
    """Whether the gradient of these borders could be NaN, though no NaN cell of theirs is used.

    That of a maximum is, in a lane that has a NaN, and so is that of a condition's coefficient.
    """
    entry, given = look_up("pad", lib, x, Call(x, *borders))
    modes = [mode for pair in entry.request.sides.values() for mode, _ in pair]
    if all(map(copies, modes)) or any(mode.may_hold_arrays for mode in modes):
        return False
    if any(map(lib.may_differentiate, arrays_among(lib, given))):
        return True
    return lib.may_differentiate(x) and not all(mode.linear_over for mode in modes)


def padded_apart_from_nan(lib: Adapter, x: Array, borders: Borders) -> Array:
    """The padded array, whose gradient passes through a pad that has met no NaN."""
    xp = lib.xp
    finite = padded(xp.where(xp.isnan(x), lib.convert(0.0, x), x), borders)
    return xp.where(xp.isnan(padded(x, borders)), lib.convert(math.nan, x), finite)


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
    own = NamedDtype(lib.dtype(piece), piece.dtype)
    casts = Casts(own, own, skips_nan=True, name="filter without NaN")
    like = stand_in(lib, piece, casts)
    if like is not None:
        result = converted_by_kernel(lib, piece, like, zeros({}), filters, casts, out)
        if result is not None:
            return result
    result = _by_two_filters(lib, piece, filters)
    return result if out is None else store(lib, out, result)
