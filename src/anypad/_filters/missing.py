"""Filtering with `skip_nan`: NaN cells count for nothing, and the other taps make up for them."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import mul

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.casting import NamedDtype
from .._core.dtypes import DTYPES, INTEGER, Dtype
from .._core.operations import total
from .._core.values import Nested, arrays_among, checked_lists
from .._engine.call import Call
from .._engine.running import look_up
from .._engine.targets import store
from .._modes.copying import copies
from .by_kernel import Filters, unpadded
from .conversion import Casts, converted_by_kernel, stand_in
from .local import Borders, padded, zeros

# Weights sum to 0 if their sum is this part of their sizes, or less. That is four roundings of a
# float32, whatever the dtype, so that the same kernel is refused for every array.
_TOLERANCE = 2.0**-21


def _flat(numbers: Nested) -> Iterator[complex]:
    if isinstance(numbers, list):
        for row in numbers:
            yield from _flat(row)
    else:
        yield numbers


def check_sum(lib: Adapter, result: Dtype, name: str, given: object, weights: Array) -> None:
    """Refuse weights that sum to 0. `given` is their spelling.

    Such weights give NaN if they cannot be read. An integer result would hide that.
    """
    cells = lib.host_cells(weights) if lib.owns(given) else given
    if cells is None and result.kind in INTEGER:
        raise TypeError(
            f"{name} is traced, lazy or on a GPU, so skip_nan=True cannot check that it does not "
            f"sum to 0, which {result.name} would hide; give it as lists, or give a floating dtype"
        )
    if cells is None:
        return
    taps = list(_flat(checked_lists(name, cells, DTYPES["complex128"])[0]))
    if abs(sum(taps)) <= _TOLERANCE * sum([abs(tap) for tap in taps]) < math.inf:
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


def _weight_sums(lib: Adapter, filters: Filters) -> tuple[Array, Array]:
    """The sum of the whole kernel's weights, and that of their sizes.

    The first is NaN where `check_sum` would refuse it, since that cannot read traced weights.
    """
    xp = lib.xp
    sums = []
    sizes = []
    for each in filters:
        flat = xp.reshape(each.weights, (-1,))
        own_sum = xp.reshape(total(lib, flat, 0), ())
        sizes.append(xp.reshape(total(lib, abs(flat), 0), ()))
        is_zero = abs(own_sum) <= sizes[-1] * _TOLERANCE
        sums.append(xp.where(is_zero, lib.convert(math.nan, flat), own_sum))
    return reduce(mul, sums), reduce(mul, sizes)


def _by_two_filters(lib: Adapter, piece: Array, filters: Filters) -> Array:
    """No NaN meets a product or a quotient here, so that gradients stay finite."""
    xp = lib.xp
    zero = lib.convert(0.0, piece)
    one = lib.convert(1.0, piece)
    is_missing = xp.isnan(piece)
    sums = unpadded(lib, xp.where(is_missing, zero, piece), filters)
    all_taps, all_sizes = _weight_sums(lib, filters)
    share = unpadded(lib, xp.where(is_missing, zero, one), filters) / all_taps
    # A share counts as 0 if taps of both signs could have left it by rounding, or if its square
    # would leave the floats' range, as it does in the gradient.
    cancelled = (all_sizes / abs(all_taps) - 1.0) * _TOLERANCE
    exponent = lib.dtype(piece).exponent or DTYPES["float64"].exponent
    is_empty = (abs(share) <= cancelled) | (abs(share) < 2.0 ** (exponent // 2))
    scaled = sums / xp.where(is_empty, one, share)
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
