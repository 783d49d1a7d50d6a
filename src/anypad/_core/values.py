"""Checking and casting fill values, alike for every library."""

import math
from collections.abc import Sequence
from numbers import Number
from typing import Any, TypeAlias, TypeGuard

from .adapter import Adapter
from .array import Array, Operand
from .dtypes import DTYPES, INEXACT, INTEGER, NUMERIC, Dtype
from .grammar import defines, is_listed, show, without_table
from .sizes import Shape

Nested: TypeAlias = "complex | list[Nested]"  # a Python number, or lists of them to any depth

_FLOAT32_DIGITS = 24
_FLOAT64_EXACT = 2**53  # A float64 holds every integer up to this one.
_FLOAT64_EXPONENT_BITS = 0x7FF << 52
_INT64_SPARE_BITS = 11  # the lowest bits of a 64-bit integer, which a float64 may have no room for


def is_number(value: object) -> TypeGuard[complex]:
    """Whether it is one of Python's own numbers. To a type checker, `complex` means any of them."""
    return isinstance(value, (bool, int, float, complex))


def rank(value: Any) -> int | None:
    """How many axes a checked value has, or None if it is no array."""
    if value is None or is_number(value) or isinstance(value, tuple):
        return None
    return len(value.shape)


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
        if hasattr(type(value), "m_as"):  # pint's
            return value.m_as("")
        return value.to_value("")
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} has a unit, but the array has none; give plain numbers") from error


def _refuse_times(name: str, value: object) -> None:
    """NumPy gives a date or a duration in nanoseconds as a plain integer."""
    if not is_number(value) and getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M"):
        raise TypeError(f"{name} must be a number, but is {show(value)}")


def python_number(name: str, value: object) -> complex:
    """A bool, int, float or complex from any host spelling of one."""
    given = bare(name, value)
    _refuse_times(name, given)
    is_numpys = not is_number(given) and hasattr(given, "__array_interface__")
    if is_numpys and getattr(given, "shape", None) == ():
        given = given.item()
    if type(given) in (bool, int, float, complex):
        number: complex = given
        return number
    # In NumPy 2.6, a scalar has this method too.
    is_array = hasattr(given, "__dlpack__") and not isinstance(given, Number)
    if not is_array and not isinstance(given, (str, bytes, type)):
        if hasattr(given, "__index__"):
            return int(given)
        may_be_complex = isinstance(given, complex) or hasattr(given, "__complex__")
        if may_be_complex and complex(given).imag != 0:
            return complex(given)
        if isinstance(given, complex):
            return given.real
        if hasattr(given, "__float__") and getattr(given, "shape", ()) == ():
            # A whole Fraction or Decimal may have more digits than a float.
            if _FLOAT64_EXACT < abs(float(given)) < math.inf and int(given) == given:
                return int(given)
            return float(given)
    raise TypeError(f"{name} must be a number, but is {show(given)}")


def _rounded_integer(value: int, digits: int) -> int:
    """The nearest integer that has so many significant bits. A tie goes to the even one."""
    spare_bits = abs(value).bit_length() - digits
    if spare_bits <= 0:
        return value
    unit = 1 << spare_bits
    units, rest = divmod(value, unit)
    if 2 * rest > unit or (2 * rest == unit and units % 2 == 1):
        units += 1
    return units * unit


def _rounded(value: float, dtype: Dtype) -> float:
    """Round once, to nearest even. Libraries go through a wider float, and so round twice."""
    if isinstance(value, int):
        return _rounded_integer(value, dtype.digits)
    if value == 0 or abs(value) > 2 * dtype.largest:
        return value
    exponent = max(math.frexp(value)[1] - 1, dtype.exponent)  # of the leading bit
    unit = 2.0 ** (exponent - dtype.digits + 1)  # what the last bit is worth
    return math.copysign(round(value / unit) * unit, value)


def _checked_real(name: str, value: float, dtype: Dtype) -> float:
    """`checked_number` for a bool, an int or a float."""
    if isinstance(value, float) and not abs(value) < math.inf:
        is_held = dtype.has_infinity if abs(value) == math.inf else dtype.has_nan
        if dtype.kind not in INEXACT or not is_held:
            raise ValueError(f"{name} is {value}, which {dtype.name} cannot hold")
        return value
    if dtype.kind == "bool":
        return value != 0
    if dtype.kind in INTEGER:
        low, high = dtype.ends
        truncated = int(value)
        if low <= truncated <= high:
            return truncated
        raise OverflowError(
            f"{name} is {show(value)}, outside {dtype.name}'s range, {low} to {high}"
        )
    if dtype.digits >= _FLOAT32_DIGITS:
        limit = _FLOAT64_EXACT if isinstance(value, int) else dtype.largest
        if abs(value) <= limit:
            return float(value)  # The library rounds it once.
    stored = _rounded(value, dtype)
    if abs(stored) > dtype.largest:
        raise OverflowError(
            f"{name} is {show(value)}, outside {dtype.name}'s range, which ends at "
            f"{dtype.largest:g}"
        )
    return float(stored)


def checked_number(name: str, value: object, dtype: Dtype) -> complex:
    """The Python number that an array of that dtype stores for the value."""
    number = python_number(name, value)
    if isinstance(number, (int, float)):
        return _checked_real(name, number, dtype)
    if dtype.kind == "complex":
        real = _checked_real(name, number.real, dtype)
        return complex(real, _checked_real(name, number.imag, dtype))
    if number.imag != 0:
        raise ValueError(f"{name} is {number}, but {dtype.name} has no imaginary part")
    return _checked_real(name, number.real, dtype)


def checked_lists(name: str, value: object, dtype: Dtype) -> tuple[Nested, Shape]:
    """Nested lists of checked numbers, and their shape."""
    if is_number(value):  # torch.compile cannot ask a symbolic one for its attributes.
        return checked_number(name, value, dtype), ()
    refuse_masked(name, value)
    given = bare(name, value)
    if hasattr(given, "__array_interface__") and not isinstance(given, type):
        _refuse_times(name, given)
        given = given.tolist()
    elif hasattr(given, "__dlpack__") and not isinstance(given, type):
        raise TypeError(f"{name} must be a number or one array, but lists arrays; stack them")
    if not is_listed(given):
        return checked_number(name, given, dtype), ()
    rows = [checked_lists(name, row, dtype) for row in given]
    row_shape = rows[0][1] if rows else ()
    if any(shape != row_shape for _, shape in rows):
        raise ValueError(f"{name} has rows of different lengths: {show(given)}")
    return [numbers for numbers, _ in rows], (len(rows), *row_shape)


def _rounded_array(array: Any, dtype: Dtype) -> Any:
    """`_rounded` for a NumPy array, whose result is float64."""
    if array.dtype.kind in "iu" and array.itemsize == 8:
        # Bits that a float64 would drop are kept as one, which is all that rounding looks at.
        is_long = abs(array.astype("float64")) >= _FLOAT64_EXACT
        kept = array[is_long] >> _INT64_SPARE_BITS
        drops_bits = (kept << _INT64_SPARE_BITS) != array[is_long]
        array = array.copy()
        array[is_long] = (kept | drops_bits) << _INT64_SPARE_BITS
    result = array.astype("float64")
    is_finite = abs(result) < math.inf
    finite = result[is_finite]
    leading_bit = (finite.view("int64") & _FLOAT64_EXPONENT_BITS).view("float64")
    unit = leading_bit.clip(2.0**dtype.exponent) / 2 ** (dtype.digits - 1)
    result[is_finite] = (finite / unit).round() * unit
    return result


def _extremes(array: Any) -> list[Any]:
    """A few cells of a real NumPy array. A dtype that holds these holds all of them."""
    extremes = [array.min(), array.max()]
    if not all(abs(number.item()) < math.inf for number in extremes):
        # A NaN hides the infinities, and these hide the finite cells.
        magnitude = abs(array)
        for part in (array[magnitude < math.inf], array[magnitude == math.inf]):
            if part.size > 0:
                extremes += [part.min(), part.max()]
    return extremes


def _checked_host_array(name: str, array: Any, dtype: Dtype) -> Any:
    """A NumPy array, checked by its extremes, that any library casts without rounding twice.

    An array of objects gives nested lists instead.
    """
    if array.size == 0:
        return array.real.astype("float32")  # Lists would lose the axes after an empty one.
    if array.dtype.kind == "c":
        result = _checked_host_array(name, array.real, dtype)
        if dtype.kind == "complex":
            result = result.astype("complex128")
            result.imag = _checked_host_array(name, array.imag, dtype).real
        elif array.imag.any():
            checked_number(name, array[array.imag != 0][0], dtype)  # It raises.
        return result
    if array.dtype.kind not in "biuf" and array.dtype.name not in DTYPES:
        numbers, _ = checked_lists(name, array, dtype)
        return numbers
    is_narrow_float = array.dtype.kind not in "biu" and array.itemsize < 4
    if is_narrow_float:
        array = array.astype("float32")
    for number in _extremes(array):
        checked_number(name, number, dtype)
    if dtype.kind in INEXACT and dtype.digits < _FLOAT32_DIGITS:
        return _rounded_array(array, dtype).astype("float32")
    return array.astype(dtype.name if dtype.bits >= 8 else "int8")


def refuse_masked(name: str, value: object) -> None:
    """Refuse a NumPy value with masked cells, where only its data would be used."""
    if hasattr(value, "recordmask") and not isinstance(value, type) and value.recordmask.any():
        raise ValueError(
            f"{name} is masked, and its mask would be lost; use numpy.ma.filled(value, 0). Only a "
            "constant fill of a masked array may be masked"
        )


def check_held(lib: Adapter, name: str, value: Array, dtype: Dtype) -> bool:
    """Check that a dtype holds the cells of the library's own array.

    Gives False if that depends on cells which are not on the host, and so was not checked.
    """
    own = lib.dtype(value)
    if own.name == dtype.name or own.kind == "bool":
        return True
    if own.kind in INTEGER and dtype.kind in INTEGER:
        low, high = dtype.ends
        if low <= own.ends[0] and own.ends[1] <= high:
            return True
    largest = 2.0**own.bits if own.kind in INTEGER else own.largest
    if dtype.kind in INEXACT and dtype.has_infinity and largest <= dtype.largest:
        return True
    extremes: Any = lib.host_extremes(value)
    if extremes is None:
        return False
    if is_listed(extremes):
        checked_lists(name, extremes, dtype)
    elif own.kind != "complex" and own.bits >= 32 and 0 not in extremes.shape:
        for number in _extremes(extremes):  # This spares the cast below.
            checked_number(name, number.item(), dtype)
    else:
        _checked_host_array(name, extremes, dtype)
    return True


def _converted_by_library(
    lib: Adapter, name: str, value: object, like: Array, dtype: Dtype
) -> Array:
    """A value for a dtype whose limits only its library knows, such as text or dates."""
    try:
        return lib.convert(value, like)
    except (TypeError, ValueError, OverflowError) as error:
        kinds = (OverflowError, TypeError, ValueError)
        built_in = next(kind for kind in kinds if isinstance(error, kind))
        raise built_in(
            f"{name} is {show(value)}, which {dtype.name} cannot hold; convert the array to a "
            "dtype that can"
        ) from error


def cast_value(lib: Adapter, name: str, value: object, like: Array, dtype: Dtype) -> Operand:
    """A checked Python number, or an array with the dtype and device of `like`."""
    has_known_limits = dtype.kind in NUMERIC and (dtype.digits > 0 or dtype.kind not in INEXACT)
    if has_known_limits:
        if type(value) is float or type(value) is int:
            return _checked_real(name, value, dtype)
        if is_number(value) or isinstance(value, Number):
            return checked_number(name, value, dtype)

    refuse_masked(name, value)
    given = bare(name, value)
    if lib.owns(given):
        given = lib.accept(given)
    is_class = isinstance(given, type)
    is_numpys = not is_class and hasattr(given, "__array_interface__")
    if not has_known_limits:
        return _converted_by_library(lib, name, given, like, dtype)

    if is_numpys:
        if hasattr(given, "ndim") and given.ndim:
            return lib.convert(_checked_host_array(name, given.__array__(), dtype), like)
    elif lib.owns(given):
        if lib.dtype(given).kind == "complex" and dtype.kind != "complex":
            raise ValueError(f"{name} is complex, but {dtype.name} has no imaginary part")
        if not check_held(lib, name, given, dtype) and dtype.kind in INTEGER:
            lib.check_when_run(given, dtype.ends, f"{name} is outside {dtype.name}'s range")
        return lib.convert(given, like)
    elif hasattr(given, "shape") and not is_class:
        raise TypeError(
            f"{name} is a {type(given).__module__}.{type(given).__name__}; give a Python or NumPy "
            f"value, or an array of the input's library ({lib.name})"
        )
    numbers, _ = checked_lists(name, given, dtype)
    return lib.convert(numbers, like) if isinstance(numbers, list) else numbers


def as_operand(lib: Adapter, name: str, value: Any, x: Array) -> Array:
    """A weight or a bias as an array with the library, dtype and device of x."""
    is_alike = lib.memory is not None and type(value) is type(x) and value.dtype == x.dtype
    if is_alike and lib.device(value) == lib.device(x):
        return lib.accept(value)
    refuse_masked(name, value)
    given = bare(name, value)
    if lib.owns(given):
        array = lib.accept(given)
        if array.dtype == x.dtype:
            return lib.convert(array, x)
    checked = cast_value(lib, name, given, x, lib.dtype(x))
    operand: Array = as_arrays(lib, [checked], x)[0]
    return operand


def arrays_among(lib: Adapter, values: Sequence[object]) -> list[Array]:
    """The values that are the library's arrays. Some modes have several in a tuple."""
    arrays = []
    for value in values:
        parts = value if type(value) is tuple else (value,)
        for part in parts:
            if lib.owns(part):
                arrays.append(part)
    return arrays


def as_arrays(lib: Adapter, values: Sequence[object], like: Array) -> list[Any]:
    """Results of `cast_value`, with the numbers among them as arrays too. None stays None."""
    return [lib.convert(value, like) if is_number(value) else value for value in values]


def may_hold_none(array: object) -> bool:
    """Whether None is a fill for an input. For any other, it stands for no fill at all."""
    dtype = getattr(array, "dtype", None)
    if dtype is not None:
        return getattr(dtype, "kind", "") == "O" or hasattr(dtype, "na_object")
    if isinstance(array, (tuple, list)):
        return any(map(may_hold_none, array))
    return not isinstance(array, (Number, str, bytes))
