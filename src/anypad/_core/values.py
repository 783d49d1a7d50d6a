"""Checking and casting fill values, alike for every library."""

import math
from numbers import Number
from typing import Any

from .adapter import Adapter
from .array import Array
from .dtypes import DTYPES, INEXACT, INTEGER, NUMERIC, Dtype
from .grammar import defines, is_listed, show, without_table


def is_number(value: object) -> bool:
    return isinstance(value, (bool, int, float, complex))


def rank(value: Any) -> int | None:
    """How many axes a checked value has, or None if it is no array."""
    no_array = value is None or is_number(value) or isinstance(value, tuple)
    return None if no_array else len(value.shape)


def is_quantity(kind: type) -> bool:
    """Whether it is the class of pint's or of astropy's quantities."""
    return defines(kind, "m_as") or (defines(kind, "to_value") and defines(kind, "unit"))


def bare(name: str, value: Any) -> Any:
    """A value without its table or its unit, which must be one such as percent."""
    if is_number(value):  # torch.compile cannot ask a symbolic one for its attributes.
        return value
    if defines(type(value), "quantity") and value.unit is not None:  # a column of astropy's
        value = value.quantity
    if not is_quantity(type(value)):
        return without_table(value)
    try:
        return value.m_as("") if hasattr(type(value), "m_as") else value.to_value("")
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} has a unit, but the array has none; give plain numbers") from error


def python_number(name: str, value: Any) -> Any:
    """A bool, int, float or complex from any host spelling of one."""
    value = bare(name, value)
    if not is_number(value) and hasattr(value, "__array_interface__"):
        value = value.item() if getattr(value, "shape", None) == () else value
    if type(value) in (bool, int, float, complex):
        return value
    if not hasattr(value, "__dlpack__") and not isinstance(value, (str, bytes, type)):
        if hasattr(value, "__index__"):
            return int(value)
        may_be_complex = isinstance(value, complex) or hasattr(value, "__complex__")
        if may_be_complex and complex(value).imag != 0:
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
        (low, high), result = dtype.ends, int(value)
        if low <= result <= high:
            return result
        raise OverflowError(
            f"{name} is {show(value)}, outside {dtype.name}'s range, {low} to {high}"
        )
    if dtype.digits >= 24 and abs(value) <= (2**53 if isinstance(value, int) else dtype.largest):
        return float(value)  # The library rounds it once.
    stored = _rounded(value, dtype)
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


def checked_lists(name: str, value: Any, dtype: Dtype) -> tuple[Any, tuple[int, ...]]:
    """Nested lists of checked numbers, and their shape."""
    if is_number(value):  # torch.compile cannot ask a symbolic one for its attributes.
        return checked_number(name, value, dtype), ()
    refuse_masked(name, value)
    value = bare(name, value)
    if hasattr(value, "__array_interface__") and not isinstance(value, type):
        value = value.tolist()
    elif hasattr(value, "__dlpack__") and not isinstance(value, type):
        raise TypeError(f"{name} must be a number or one array, but lists arrays; stack them")
    if not is_listed(value):
        return checked_number(name, value, dtype), ()
    rows = [checked_lists(name, row, dtype) for row in value]
    inner = rows[0][1] if rows else ()
    if any(row[1] != inner for row in rows):
        raise ValueError(f"{name} has rows of different lengths: {show(value)}")
    return [row[0] for row in rows], (len(rows), *inner)


def _rounded_array(value: Any, dtype: Dtype) -> Any:
    """`_rounded` for a NumPy array, whose result is float64."""
    if value.dtype.kind in "iu" and value.itemsize == 8:
        # Bits that a float64 would drop are kept as one, which is all that rounding looks at.
        value, long = value.copy(), abs(value.astype("float64")) >= 2**53
        value[long] = (value[long] >> 11 | (value[long] & 2047 != 0)) << 11
    result = value.astype("float64")
    finite = abs(result) < math.inf
    power = (result[finite].view("int64") & 0x7FF << 52).view("float64")  # the leading bit's
    unit = power.clip(2.0**dtype.exponent) / 2 ** (dtype.digits - 1)
    result[finite] = (result[finite] / unit).round() * unit
    return result


def _checked_host_array(name: str, value: Any, dtype: Dtype) -> Any:
    """A NumPy array, checked by its extremes, that any library casts without rounding twice."""
    if not value.size:
        return value.real.astype("float32")  # Lists would lose the axes after an empty one.
    if value.dtype.kind == "c":
        result = _checked_host_array(name, value.real, dtype)
        if dtype.kind == "complex":
            result = result.astype("complex128")
            result.imag = _checked_host_array(name, value.imag, dtype).real
        elif value.imag.any():
            checked_number(name, value[value.imag != 0][0], dtype)
        return result
    if value.dtype.kind not in "biuf" and value.dtype.name not in DTYPES:
        return checked_lists(name, value, dtype)[0]
    if value.dtype.kind not in "biu" and value.itemsize < 4:
        value = value.astype("float32")
    extremes = [value.min(), value.max()]
    if not all(abs(number.item()) < math.inf for number in extremes):
        size = abs(value)
        parts = [part for part in (value[size < math.inf], value[size == math.inf]) if part.size]
        extremes += [number for part in parts for number in (part.min(), part.max())]
    for number in extremes:
        checked_number(name, number, dtype)
    if dtype.kind in INEXACT and dtype.digits < 24:
        return _rounded_array(value, dtype).astype("float32")
    return value.astype(dtype.name if dtype.bits >= 8 else "int8")


def refuse_masked(name: str, value: Any) -> None:
    """Refuse a NumPy value with masked cells, where only its data would be used."""
    if hasattr(value, "recordmask") and not isinstance(value, type) and value.recordmask.any():
        raise ValueError(
            f"{name} is masked, and its mask would be lost; use numpy.ma.filled(value, 0). Only a "
            "constant fill of a masked array may be masked"
        )


def _check_if_on_host(lib: Adapter, name: str, value: Array, dtype: Dtype) -> None:
    """Check an array of the library's own, unless the dtype holds every value of its kind."""
    own = lib.dtype(value)
    if own.name == dtype.name or own.kind == "bool":
        return
    largest = 2.0**own.bits if own.kind in INTEGER else own.largest
    if dtype.kind in INEXACT and dtype.has_infinity and largest <= dtype.largest:
        return
    if (cells := lib.host_extremes(value)) is None:
        return
    (checked_lists if is_listed(cells) else _checked_host_array)(name, cells, dtype)


def cast_value(lib: Adapter, name: str, value: Any, like: Array, dtype: Dtype) -> Any:
    """A checked Python number, or an array with the dtype and device of `like`."""
    known = dtype.kind in NUMERIC and (dtype.digits or dtype.kind not in INEXACT)
    if known and (type(value) is float or type(value) is int):
        return _real(name, value, dtype)
    if known and (is_number(value) or isinstance(value, Number)):
        return checked_number(name, value, dtype)
    refuse_masked(name, value)
    value = bare(name, value)
    value = lib.accept(value) if lib.owns(value) else value
    host = not isinstance(value, type) and hasattr(value, "__array_interface__")
    if not known:
        try:
            return lib.convert(value, like)
        except (TypeError, ValueError, OverflowError) as error:
            kind = next(k for k in (OverflowError, TypeError, ValueError) if isinstance(error, k))
            raise kind(
                f"{name} is {show(value)}, which {dtype.name} cannot hold; convert the array to a "
                "dtype that can"
            ) from error
    if host and hasattr(value, "ndim") and value.ndim:
        return lib.convert(_checked_host_array(name, value.__array__(), dtype), like)
    if not host and lib.owns(value):
        if lib.dtype(value).kind == "complex" and dtype.kind != "complex":
            raise ValueError(f"{name} is complex, but {dtype.name} has no imaginary part")
        _check_if_on_host(lib, name, value, dtype)
        return lib.convert(value, like)
    if not host and hasattr(value, "shape") and not isinstance(value, type):
        raise TypeError(
            f"{name} is a {type(value).__module__}.{type(value).__name__}; give a Python or NumPy "
            f"value, or an array of the input's library ({lib.name})"
        )
    checked, shape = checked_lists(name, value, dtype)
    return lib.convert(checked, like) if shape else checked


def as_operand(lib: Adapter, name: str, value: Any, x: Array) -> Array:
    """A weight or a bias as an array with the library, dtype and device of x."""
    alike = lib.memory is not None and type(value) is type(x) and value.dtype == x.dtype
    if alike and lib.device(value) == lib.device(x):
        return lib.accept(value)
    refuse_masked(name, value)
    value = bare(name, value)
    if lib.owns(value) and (array := lib.accept(value)).dtype == x.dtype:
        return lib.convert(array, x)
    return as_arrays(lib, [cast_value(lib, name, value, x, lib.dtype(x))], x)[0]


def arrays_among(lib: Adapter, values: list[Any]) -> list[Array]:
    """The values that are the library's arrays. Some modes have several in a tuple."""
    parts = [part for value in values for part in (value if type(value) is tuple else [value])]
    return [part for part in parts if lib.owns(part)]


def as_arrays(lib: Adapter, values: list[Any], like: Array) -> list[Any]:
    """Results of `cast_value`, with the numbers among them as arrays too."""
    return [lib.convert(value, like) if is_number(value) else value for value in values]
