"""Checking and casting fill values, alike for every library."""

import math
from typing import Any

from .dtypes import INEXACT, INTEGER, NUMERIC, Dtype
from .grammar import show
from .ops import Array, Ops


def is_number(value: object) -> bool:
    return isinstance(value, (bool, int, float, complex))


def python_number(name: str, value: Any) -> Any:
    """A bool, int, float or complex from any host spelling of one."""
    if type(value) in (bool, int, float, complex):
        return value
    if hasattr(value, "__array_interface__") and getattr(value, "shape", None) == ():
        value = value.item()
    if not hasattr(value, "__dlpack__") and not isinstance(value, (str, bytes)):
        if hasattr(value, "__index__"):
            return int(value)
        if hasattr(value, "__complex__") and complex(value).imag != 0:
            return complex(value)
        if isinstance(value, complex):
            return value.real
        if hasattr(value, "__float__") and getattr(value, "shape", ()) == ():
            # A whole Fraction or Decimal may have more digits than a float.
            whole = 2**53 < abs(float(value)) < math.inf and int(value) == value
            return int(value) if whole else float(value)
    raise TypeError(f"{name} must be a number, but is {show(value)}")


def _rounded(value: Any, dtype: Dtype) -> Any:
    """Round once, to nearest even. Libraries go through a wider float, and so round twice."""
    if isinstance(value, int):
        spare = abs(value).bit_length() - dtype.digits
        if spare <= 0:
            return value
        quotient, rest = divmod(value, 1 << spare)
        return (quotient + (2 * rest + quotient % 2 > 1 << spare)) << spare
    if value == 0 or abs(value) > 2 * dtype.largest:
        return value
    unit = 2.0 ** (max(math.frexp(value)[1] - 1, dtype.exponent) - dtype.digits + 1)
    return math.copysign(round(value / unit) * unit, value)


def _real(name: str, value: Any, dtype: Dtype) -> Any:
    if isinstance(value, float) and not abs(value) < math.inf:
        held = dtype.has_infinity if abs(value) == math.inf else dtype.has_nan
        if dtype.kind not in INEXACT or not held:
            raise ValueError(f"{name} is {value}, which {dtype.name} cannot hold")
        return value
    if dtype.kind == "bool":
        return value != 0
    if dtype.kind in INTEGER:
        low = -(2 ** (dtype.bits - 1)) if dtype.kind == "int" else 0
        high, result = low + 2**dtype.bits - 1, int(value)
        if low <= result <= high:
            return result
        raise OverflowError(f"{name} is {value}, outside {dtype.name}'s range, {low} to {high}")
    twice = abs(value) > 2**53 if isinstance(value, int) else False
    rounds = twice or dtype.digits < 24 or abs(value) > dtype.largest
    stored = _rounded(value, dtype) if rounds else value
    if abs(stored) > dtype.largest:
        raise OverflowError(
            f"{name} is {show(value)}, outside {dtype.name}'s range, which ends at "
            f"{dtype.largest:g}"
        )
    return float(stored)


def checked_number(name: str, value: Any, dtype: Dtype) -> Any:
    """The Python number that an array of that dtype stores for the value."""
    value = python_number(name, value)
    if dtype.kind == "complex":
        if not isinstance(value, complex):
            return _real(name, value, dtype)
        return complex(_real(name, value.real, dtype), _real(name, value.imag, dtype))
    if isinstance(value, complex):
        if value.imag != 0:
            raise ValueError(f"{name} is {value}, but {dtype.name} has no imaginary part")
        value = value.real
    return _real(name, value, dtype)


def _checked_lists(name: str, value: Any, dtype: Dtype) -> tuple[Any, tuple[int, ...]]:
    """Nested lists of checked numbers, and their shape."""
    if hasattr(value, "__array_interface__"):
        value = value.tolist()
    if not isinstance(value, (list, tuple, range)):
        return checked_number(name, value, dtype), ()
    rows = [_checked_lists(name, row, dtype) for row in value]
    inner = rows[0][1] if rows else ()
    if any(row[1] != inner for row in rows):
        raise ValueError(f"{name} has rows of different lengths: {show(value)}")
    return [row[0] for row in rows], (len(rows), *inner)


def _checked_host_array(name: str, value: Any, dtype: Dtype) -> Any:
    """A NumPy array, checked without a Python loop where a plain cast is known to be right."""
    if not value.size:
        return value.astype("float32")  # lists would lose the axes after an empty one
    single_rounding = dtype.kind in INTEGER or dtype.digits >= 24
    if value.dtype.kind in "biuf" and single_rounding and dtype.bits >= 8:
        low, high = value.min().item(), value.max().item()
        if abs(low) < math.inf and abs(high) < math.inf:
            checked_number(name, low, dtype)
            checked_number(name, high, dtype)
            return value.astype(dtype.name)
    return _checked_lists(name, value, dtype)[0]


def cast_value(ops: Ops, name: str, value: Any, like: Array, dtype: Dtype) -> Any:
    """A checked Python number, or an array with the dtype and device of `like`."""
    if dtype.kind not in NUMERIC or (dtype.kind in INEXACT and not dtype.digits):
        try:
            return ops.convert(value, like)
        except (TypeError, ValueError, OverflowError) as error:
            kind = next(k for k in (OverflowError, TypeError, ValueError) if isinstance(error, k))
            raise kind(f"{name} is {show(value)}, which {dtype.name} cannot hold") from error
    if is_number(value):
        return checked_number(name, value, dtype)
    value = ops.as_traced(value)
    host = hasattr(value, "__array_interface__") and hasattr(value, "dtype")
    if host and hasattr(value, "mask") and value.mask.any():
        raise ValueError(f"{name} is masked, but constant cells never are; give a plain value")
    if not host and ops.owns(value):
        if ops.dtype(value).kind == "complex" and dtype.kind != "complex":
            raise ValueError(f"{name} is complex, but {dtype.name} has no imaginary part")
        return ops.convert(value, like)
    if host and value.ndim:
        return ops.convert(_checked_host_array(name, value, dtype), like)
    if isinstance(value, (list, tuple, range)):
        return ops.convert(_checked_lists(name, value, dtype)[0], like)
    if not host and hasattr(value, "shape"):
        raise TypeError(
            f"{name} is a {type(value).__module__}.{type(value).__name__}; give a Python or NumPy "
            f"value, or an array of the input's library ({ops.name})"
        )
    return checked_number(name, value, dtype)


def as_array(ops: Ops, value: Any, like: Array) -> Array:
    """The result of `cast_value` as an array."""
    return ops.scalar(value, like) if is_number(value) else value
