"""Exact integer means and ramps that never overflow and need no float64."""

from collections.abc import Callable
from operator import floordiv
from typing import TypeAlias

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import DTYPES
from .._core.operations import astype, cast, total
from .._core.sizes import Size

Divide: TypeAlias = Callable[[Array, "Array | Size"], Array]  # It rounds down.

_SPARE_BITS = 2  # of a signed integer: one for the sign, and one so that two such can be added
INT32_ROOM = 32 - _SPARE_BITS
_BITS_OF_A_SYMBOL = 29  # A size that a trace does not know is taken to have no more than these.


def _bits_of(lib: Adapter, size: Size) -> int:
    return size.bit_length() if lib.sizes.static(size) else _BITS_OF_A_SYMBOL


def _widest_bits(lib: Adapter, like: Array) -> int:
    return DTYPES[lib.widest("int", like)].bits


def _bias(lib: Adapter, like: Array) -> int:
    """What to add to fit the widest signed type. It is even, so rounding is not affected."""
    dtype = lib.dtype(like)
    bits = _widest_bits(lib, like)
    return -(2 ** (bits - 1)) if dtype.kind == "uint" and dtype.bits >= bits else 0


def widen(lib: Adapter, x: Array) -> Array:
    """The values in the widest signed type, in the same order and at the same distances."""
    wide = astype(lib, x, lib.widest("int", x))
    bias = _bias(lib, x)
    return wide ^ bias if bias else wide


def narrow(lib: Adapter, wide: Array, like: Array) -> Array:
    """Undo `widen`."""
    bias = _bias(lib, like)
    return cast(lib, wide ^ bias if bias else wide, like)


def _digit_bits(lib: Adapter, divisor: Size, like: Array) -> int:
    """How many bits a digit may have, so that twice `divisor` digits still fit."""
    return max(1, _widest_bits(lib, like) - _SPARE_BITS - _bits_of(lib, divisor))


def _fits_32(lib: Adapter, x: Array, count: Size) -> bool:
    """Whether a sum of that many of x's values is safe in int32, which is faster."""
    return lib.sizes.static(count) and lib.dtype(x).bits + count.bit_length() <= INT32_ROOM


def _divided(lib: Adapter, x: Array, divisor: Size) -> tuple[Array, Array]:
    """The floor quotient and the remainder."""
    return lib.quotient(x, divisor), lib.remainder(x, divisor)


def _digits(lib: Adapter, x: Array, whole: int, bits: int) -> list[Array]:
    """The digits of a number of `whole` bits, highest first. Only the highest has a sign."""
    lower: list[Array] = []
    for _ in range((whole - 1) // bits):
        x, digit = _divided(lib, x, 2**bits)
        lower.insert(0, digit)
    return [x, *lower]


def _long_division(
    lib: Adapter, digits: list[Array], bits: int, divisor: Size
) -> tuple[Array, Array]:
    """Floor quotient and remainder. A digit may be as large as `divisor` ordinary ones."""
    quotient, rest = _divided(lib, digits[0], divisor)
    for digit in digits[1:]:
        part, rest = _divided(lib, rest * 2**bits + digit, divisor)
        quotient = quotient * 2**bits + part
    return quotient, rest


def mean(lib: Adapter, x: Array, axis: int, count: Size) -> Array:
    """The mean along an axis, rounded half to even."""
    item_bits = lib.dtype(x).bits
    digit_bits = _digit_bits(lib, count, x)
    if item_bits <= digit_bits:
        sum_dtype = "int32" if _fits_32(lib, x, count) else lib.widest("int", x)
        quotient, rest = _divided(lib, total(lib, x, axis, sum_dtype), count)
    elif lib.sizes.static(count) and count.bit_length() <= digit_bits:
        # Divide first. The sums may wrap, but what is left over is small, and so wraps back.
        wide = widen(lib, x)
        shares = total(lib, lib.quotient(wide, count), axis)
        spare = total(lib, wide, axis) - shares * count
        quotient = shares + lib.quotient(spare, count)
        rest = spare % count
    else:
        digits = _digits(lib, widen(lib, x), item_bits, digit_bits)
        sums = [total(lib, digit, axis) for digit in digits]
        quotient, rest = _long_division(lib, sums, digit_bits, count)
    # An odd quotient tips the balance where the rest is exactly half the count.
    rounds_up = rest + quotient % 2 > count - rest
    return narrow(lib, quotient + cast(lib, rounds_up, quotient), x)


def short_ramp(
    edge: Array, end: Array, distance: Array | int, width: Array | Size, floor: Divide = floordiv
) -> Array:
    """`ramp`, where a value times the width cannot overflow."""
    return floor(edge * (width - distance) + end * distance, width)


def long_ramp(
    edge: Array, end: Array, distance: Array | int, width: Array | Size, floor: Divide = floordiv
) -> Array:
    """`ramp`, where the width's square cannot overflow. A term may wrap, but the sum wraps back."""
    slope = floor(end, width) - floor(edge, width)
    spare = end % width - edge % width
    return edge + slope * distance + floor(spare * distance, width)


def ramp(
    lib: Adapter, edge: Array, end: Array, distance: Array, width: Size, fraction: float | None
) -> Array:
    """floor(edge + (end + fraction - edge) * distance / width), for 0 < distance <= width."""
    if _fits_32(lib, edge, width) and fraction is None:
        first, last, steps = [astype(lib, part, "int32") for part in (edge, end, distance)]
        return cast(lib, short_ramp(first, last, steps, width, lib.quotient), edge)

    first = widen(lib, edge)
    last = widen(lib, end)
    digit_bits = _digit_bits(lib, width, edge)
    width_bits = _bits_of(lib, width)
    if width_bits <= digit_bits and fraction is None:
        return narrow(lib, long_ramp(first, last, distance, width, lib.quotient), edge)

    # (last - first) may overflow, so divide first. The slope may wrap, but the sum wraps back.
    first_share, first_rest = _divided(lib, first, width)
    last_share, last_rest = _divided(lib, last, width)
    borrowed, spare = _divided(lib, last_rest - first_rest, width)
    slope = last_share - first_share + borrowed
    parts = [spare * digit for digit in _digits(lib, distance, width_bits, digit_bits)]
    quotient, rest = _long_division(lib, parts, digit_bits, width)
    if fraction is not None:
        extra = astype(lib, distance, lib.widest("float", edge)) * fraction
        quotient = quotient + lib.quotient(rest + cast(lib, extra, distance), width)
    return narrow(lib, first + slope * distance + quotient, edge)
