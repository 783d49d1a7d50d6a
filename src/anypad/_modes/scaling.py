"""Scaling a condition's value, where a cast to the array's dtype would spoil it.

A gradient of 1e-46 is no float32, but over a spacing of 3e21 it makes a difference that is one. So
such a value is multiplied by its coefficient first, in float64. The product is kept in the dtype
that the border is computed in.

A scaled value has one axis more than the array, by which its mode knows it. That axis comes last,
so executors cut the value and continue it into the corners as they do any other.
"""

import math
import sys
from collections.abc import Iterable, Sequence
from numbers import Number

from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array, Operand
from .._core.dtypes import DTYPES, INEXACT, INTEGER, Dtype, working
from .._core.mode import lined_up
from .._core.operations import astype
from .._core.plan import Plan, Span
from .._core.values import (
    as_arrays,
    bare,
    cast_value,
    checked_lists,
    is_number,
    python_number,
    rank,
    refuse_masked,
)
from .coefficients import terms_of_arrays

SCALED = "scaled"  # Between `cast` and `fit`, a tuple that starts with this holds a scaled value.


def computed_in(dtype: Dtype) -> Dtype:
    """The dtype of a border's arithmetic. One whose format is unknown counts as float64."""
    return DTYPES.get(working(dtype) or dtype.name, DTYPES["float64"])


def _double(lib: Adapter, dtype: Dtype) -> Dtype:
    name = "complex128" if dtype.kind == "complex" else "float64"
    if getattr(lib.xp, name) is None:
        raise TypeError(
            f"A condition holds an array of float64, but {lib.name} has no {name} to scale it in; "
            f"convert it to {dtype.name}"
        )
    return DTYPES[name]


def wider_dtype(lib: Adapter, values: Iterable[object], dtype: Dtype) -> Dtype | None:
    """A dtype to compute in, if some of the library's own arrays can hold what this one cannot.

    Such arrays are never read, so they must be scaled before they are cast. NumPy's are read.
    """
    found = None
    for value in values:
        if is_number(value) or not lib.owns(value) or hasattr(value, "__array_interface__"):
            continue
        own = lib.dtype(lib.accept(value))
        if own.kind in INEXACT and own.exponent < computed_in(dtype).exponent:
            return _double(lib, dtype)
        is_large = own.kind in INTEGER and own.ends[1] > dtype.largest
        if is_large or (own.kind in INEXACT and own.exponent < dtype.exponent):
            found = computed_in(dtype)
    return found


def cell_like(lib: Adapter, x: Array, dtype: Dtype) -> Array:
    """A single cell of that dtype on x's device."""
    return astype(lib, lib.arange(1, x), dtype.name)


def _wide_array(name: str, value: object) -> "Array | None":
    """An array in host memory as one of float64 or complex128. None for anything else."""
    numpy = sys.modules.get("numpy")
    if numpy is None or compiling():
        return None
    if type(value) is not numpy.ndarray:
        refuse_masked(name, value)
        value = bare(name, value)
        if isinstance(value, type) or not hasattr(value, "__array_interface__"):
            return None
    cells = numpy.asarray(value)
    if not numpy.can_cast(cells.dtype, "complex128", "same_kind"):
        return None
    wide: Array = cells.astype("complex128" if cells.dtype.kind == "c" else "float64", copy=False)
    return wide


def _has_number(name: str, value: object, least: float, most: float, step: float = 0) -> bool:
    """Whether a value has a number on the host whose size lies strictly between two bounds.

    With a `step`, its whole multiples do not count.
    """
    if isinstance(value, (int, float)):
        size = abs(value)
        if isinstance(size, float) and most < math.inf:
            # As one comparison, a compiled graph that was made for other values also serves 0.
            is_between = min(most - size, size - least) > 0
        else:
            is_between = least < size < most
        return is_between and (step == 0 or size % step != 0)
    if isinstance(value, tuple):
        return any(_has_number(name, entry, least, most, step) for entry in value)
    if isinstance(value, Number):
        number = python_number(name, value)
        return _has_number(name, max(abs(number.real), abs(number.imag)), least, most, step)
    cells = _wide_array(name, value)
    if cells is None:
        return False
    sizes = abs(cells)
    found = sizes[(sizes > least) & (sizes < most)]
    if step != 0:
        found = found[found % step != 0]
    return found.shape[0] > 0


def has_number_above(name: str, value: object, most: float) -> bool:
    """Whether a value has a finite number on the host that is larger than that."""
    return _has_number(name, value, most, math.inf)


def _is_plainly_within(value: object, least: float, most: float) -> bool:
    """A quick test that most numbers and arrays of floats pass."""
    if compiling():
        return False
    if isinstance(value, (int, float)):
        return value == 0 or least <= abs(value) <= most
    numpy = sys.modules.get("numpy")
    if numpy is None or type(value) is not numpy.ndarray:
        return False
    cells = numpy.asarray(value)
    if cells.dtype.kind != "f" or cells.size == 0:
        return False
    sizes = abs(cells)
    return least <= float(sizes.min()) and float(sizes.max()) <= most


def has_number_outside(name: str, value: object, least: float, most: float) -> bool:
    """Whether a value has a number on the host, other than 0 or infinity, outside those sizes."""
    if _is_plainly_within(value, least, most):
        return False
    return _has_number(name, value, 0, least) or has_number_above(name, value, most)


def leaves_range(name: str, value: object, dtype: Dtype) -> bool:
    """Whether a value has a number on the host that is too small or too large to be normal."""
    return has_number_outside(name, value, 2.0**dtype.exponent, dtype.largest)


def refuse_underflow(name: str, value: object, dtype: Dtype) -> None:
    """Refuse a number on the host that is too small for the dtype to keep all its digits."""
    least_normal = 2.0**dtype.exponent
    least = 2.0 ** (dtype.exponent - dtype.digits + 1)
    if _has_number(name, value, 0, least_normal, step=least):
        raise OverflowError(
            f"{name} has a number below {least_normal:.0e}, which is outside {dtype.name}'s range; "
            f"use a wider dtype or other units, or round it to {dtype.name} yourself"
        )


def on_host(name: str, value: object, dtype: Dtype) -> "Operand | None":
    """A value as a Python number or a wide NumPy array, or None if it cannot be read."""
    if is_number(value) or isinstance(value, Number):
        number: complex = python_number(name, value)
        is_too_large = isinstance(number, int) and abs(number) > DTYPES["float64"].largest
        return None if is_too_large else number
    if isinstance(value, tuple) and "numpy" in sys.modules and not compiling():
        wide = DTYPES["complex128" if dtype.kind == "complex" else "float64"]
        lists, _ = checked_lists(name, value, wide)
        value = sys.modules["numpy"].asarray(lists)
    return _wide_array(name, value)


def scaled_terms(
    value: Operand, a: Operand, b: Operand, spacing: Operand, dtype: Dtype
) -> list[Operand] | None:
    """The scaled value, `of_cell` and `of_slope`, from four that are on the host, with one shape.

    None if their shapes do not broadcast, or if some ghost cell must be beyond the dtype's range.
    """
    numpy = sys.modules["numpy"]
    try:
        numpy.broadcast(value, a, b, spacing)
    except ValueError:  # Some have the padded size and others do not, or `fit` will refuse them.
        return None
    with numpy.errstate(all="ignore"):
        terms = terms_of_arrays(a, b, spacing, numpy.abs)
        scaled = value * (terms.numerator / terms.denominator)
        is_held = numpy.abs(scaled) <= dtype.largest
    if not numpy.all(is_held | ~numpy.isfinite(value)):
        return None
    return list(numpy.broadcast_arrays(scaled, terms.of_cell, terms.of_slope))


def cast_scaled(
    lib: Adapter, name: str, parts: Sequence[Operand], x: Array, dtype: Dtype
) -> tuple[object, ...]:
    """What `cast` gives for a scaled value, which may be followed by terms of the same shape."""
    like = cell_like(lib, x, computed_in(dtype))
    checked = [cast_value(lib, name, part, like, computed_in(dtype)) for part in parts]
    return (SCALED, *as_arrays(lib, checked, like))


def fit_scaled(
    lib: Adapter, name: str, parts: Sequence[Array], x: Array, span: Span, earlier: Plan
) -> Array:
    """What `fit` gives for those parts: one array, with a layer for each along its last axis."""
    ndim = len(x.shape)
    layers = []
    for part in parts:
        layer = lined_up(lib, name, part, x, span, earlier)
        shape = lib.shape(layer) if rank(layer) else (1,) * ndim
        layers.append(lib.xp.reshape(layer, (*shape, 1)))
    return lib.xp.concat(layers, axis=ndim)


def scaled_parts(lib: Adapter, value: Array, x: Array) -> list[Array]:
    """The parts that `fit_scaled` has joined. There are none if the value is not scaled."""
    axes = rank(value)
    if axes is None or axes <= len(x.shape):
        return []
    return [value[..., index] for index in range(lib.shape(value)[-1])]
