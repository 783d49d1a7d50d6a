"""Exact integer means and ramps that never overflow and need no float64."""

from collections.abc import Callable
from operator import floordiv
from typing import Any, TypeAlias

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import DTYPES
from .._core.operations import astype, cast, total
from .._core.sizes import Size

Divide: TypeAlias = Callable[[Any, Any], Any]


def _bias(lib: Adapter, like: Array) -> int:
    """What to add to fit the widest signed type. It is even, so rounding is not affected."""
    dtype, bits = lib.dtype(like), DTYPES[lib.widest("int", like)].bits
    return -(2 ** (bits - 1)) if dtype.kind == "uint" and dtype.bits >= bits else 0


def widen(lib: Adapter, x: Array) -> Array:
    """The values in the widest signed type, in the same order and at the same distances."""
    wide, bias = astype(lib, x, lib.widest("int", x)), _bias(lib, x)
    return wide ^ bias if bias else wide


def narrow(lib: Adapter, wide: Array, like: Array) -> Array:
    bias = _bias(lib, like)
    return cast(lib, wide ^ bias if bias else wide, like)


def _digit_bits(lib: Adapter, divisor: Size, like: Array) -> int:
    """How many bits a digit may have, so that twice `divisor` digits still fit."""
    bits = DTYPES[lib.widest("int", like)].bits
    return max(1, bits - 2 - (divisor.bit_length() if lib.sizes.static(divisor) else 29))


def _fits_32(lib: Adapter, x: Array, count: Size) -> bool:
    """Whether a sum of that many of x's values is safe in int32, which is faster."""
    return lib.sizes.static(count) and bool(lib.dtype(x).bits + count.bit_length() <= 30)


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
    whole, bits = lib.dtype(x).bits, _digit_bits(lib, count, x)
    if whole <= bits:
        sums = total(lib, x, axis, "int32" if _fits_32(lib, x, count) else lib.widest("int", x))
        quotient, rest = _divided(lib, sums, count)
    elif lib.sizes.static(count) and count.bit_length() <= bits:
        # Divide first. The sums may wrap, but what is left over is small, and so wraps back.
        wide = widen(lib, x)
        shares = total(lib, lib.quotient(wide, count), axis)
        spare = total(lib, wide, axis) - shares * count
        quotient, rest = shares + lib.quotient(spare, count), spare % count
    else:
        sums = [total(lib, digit, axis) for digit in _digits(lib, widen(lib, x), whole, bits)]
        quotient, rest = _long_division(lib, sums, bits, count)
    up = rest + quotient % 2 > count - rest
    return narrow(lib, quotient + cast(lib, up, quotient), x)


def short_ramp(edge: Any, end: Any, distance: Any, width: Any, floor: Divide = floordiv) -> Any:
    """`ramp`, where a value times the width cannot overflow."""
    return floor(edge * (width - distance) + end * distance, width)


def long_ramp(edge: Any, end: Any, distance: Any, width: Any, floor: Divide = floordiv) -> Any:
    """`ramp`, where the width's square cannot overflow. A term may wrap, but the sum wraps back."""
    slope, spare = floor(end, width) - floor(edge, width), end % width - edge % width
    return edge + slope * distance + floor(spare * distance, width)


def ramp(lib: Adapter, edge: Array, end: Array, distance: Array, width: Size, fraction: Any) -> Any:
    """floor(edge + (end + fraction - edge) * distance / width), for 0 < distance <= width."""
    if _fits_32(lib, edge, width) and fraction is None:
        a, b, far = [astype(lib, part, "int32") for part in (edge, end, distance)]
        return cast(lib, short_ramp(a, b, far, width, lib.quotient), edge)
    a, b, bits = widen(lib, edge), widen(lib, end), _digit_bits(lib, width, edge)
    whole = width.bit_length() if lib.sizes.static(width) else 29
    if whole <= bits and fraction is None:
        return narrow(lib, long_ramp(a, b, distance, width, lib.quotient), edge)
    # (b - a) may overflow, so divide first. The slope may wrap, but the sum wraps back.
    (start, start_rest), (stop, stop_rest) = _divided(lib, a, width), _divided(lib, b, width)
    borrowed, spare = _divided(lib, stop_rest - start_rest, width)
    slope = stop - start + borrowed
    parts = [spare * digit for digit in _digits(lib, distance, whole, bits)]
    quotient, rest = _long_division(lib, parts, bits, width)
    if fraction is not None:
        extra = cast(lib, astype(lib, distance, lib.widest("float", edge)) * fraction, distance)
        quotient = quotient + lib.quotient(rest + extra, width)
    return narrow(lib, a + slope * distance + quotient, edge)
