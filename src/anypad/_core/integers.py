"""Exact integer means and ramps that never overflow and need no float64."""

from typing import Any

from .dtypes import DTYPES
from .ops import Array, Ops
from .sizes import Size


def _bias(ops: Ops, like: Array) -> int:
    """What to add to fit the widest signed type. It is even, so rounding is not affected."""
    dtype, bits = ops.dtype(like), DTYPES[ops.widest("int", like)].bits
    return -(2 ** (bits - 1)) if dtype.kind == "uint" and dtype.bits >= bits else 0


def widen(ops: Ops, x: Array) -> Array:
    """The values in the widest signed type, in the same order and at the same distances."""
    wide, bias = ops.astype(x, ops.widest("int", x)), _bias(ops, x)
    return wide ^ bias if bias else wide


def narrow(ops: Ops, wide: Array, like: Array) -> Array:
    bias = _bias(ops, like)
    return ops.cast(wide ^ bias if bias else wide, like)


def _digit_bits(ops: Ops, divisor: Size, like: Array) -> int:
    """How many bits a digit may have, so that twice `divisor` digits still fit."""
    bits = DTYPES[ops.widest("int", like)].bits
    return max(1, bits - 2 - (divisor.bit_length() if ops.static(divisor) else 29))


def _fits_32(ops: Ops, x: Array, count: Size) -> bool:
    """Whether a sum of that many of x's values is safe in int32, which is faster."""
    return ops.static(count) and bool(ops.dtype(x).bits + count.bit_length() <= 30)


def _digits(x: Array, total: int, bits: int) -> list[Array]:
    """The digits of a number of `total` bits, highest first. Only the highest has a sign."""
    shifts = [bits * k for k in reversed(range(-(-total // bits)))]
    return [x // 2**shift if shift == shifts[0] else x // 2**shift % 2**bits for shift in shifts]


def _long_division(digits: list[Array], bits: int, divisor: Any) -> tuple[Array, Array]:
    """Floor quotient and remainder. A digit may be as large as `divisor` ordinary ones."""
    quotient, rest = digits[0] // divisor, digits[0] % divisor
    for digit in digits[1:]:
        carried = rest * 2**bits + digit
        quotient, rest = quotient * 2**bits + carried // divisor, carried % divisor
    return quotient, rest


def mean(ops: Ops, x: Array, axis: int, count: Size) -> Array:
    """The mean along an axis, rounded half to even."""
    total, bits = ops.dtype(x).bits, _digit_bits(ops, count, x)
    if total <= bits:
        sums = [ops.sum(x, axis, "int32" if _fits_32(ops, x, count) else ops.widest("int", x))]
    else:
        sums = [ops.sum(digit, axis) for digit in _digits(widen(ops, x), total, bits)]
    quotient, rest = _long_division(sums, bits, count)
    up = rest + quotient % 2 > count - rest
    return narrow(ops, quotient + ops.cast(up, quotient), x)


def ramp(ops: Ops, edge: Array, end: Array, distance: Array, width: Size, fraction: Any) -> Array:
    """floor(edge + (end + fraction - edge) * distance / width), for 0 < distance <= width."""
    if _fits_32(ops, edge, width) and not fraction:
        a, b, far = [ops.astype(part, "int32") for part in (edge, end, distance)]
        return ops.cast((a * (width - far) + b * far) // width, edge)
    a, b = widen(ops, edge), widen(ops, end)
    # (b - a) may overflow, so divide first. The slope may wrap, but the sum wraps back.
    spare = b % width - a % width
    slope, spare = b // width - a // width + spare // width, spare % width
    bits = _digit_bits(ops, width, edge)
    total = width.bit_length() if ops.static(width) else 29
    parts = [spare * digit for digit in _digits(distance, total, bits)]
    quotient, rest = _long_division(parts, bits, width)
    if fraction:
        extra = ops.cast(ops.astype(distance, ops.widest("float", edge)) * fraction, distance)
        quotient = quotient + (rest + extra) // width
    return narrow(ops, a + slope * distance + quotient, edge)
