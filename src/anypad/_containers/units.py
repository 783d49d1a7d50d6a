"""The quantities of pint and astropy: values are converted to the array's unit."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from .._adapters import is_wrapper
from .._adapters.refusals import check_plain
from .._core.array import Array
from .._core.grammar import show
from .._core.values import is_number
from .wrapper import Wrapper

if TYPE_CHECKING:
    import numpy as np

_CONVERSION_ERROR = 1e-15  # how far rounding may move a converted number, relative to it


class Unit(Protocol):
    """A unit of either library."""

    def __mul__(self, other: "Unit", /) -> "Unit": ...
    def __truediv__(self, other: "Unit", /) -> "Unit": ...


class Quantity(Protocol):
    """What the quantities of both libraries can do."""

    def __init__(self, numbers: object, unit: Unit | str, /) -> None: ...
    def __sub__(self, other: "Quantity", /) -> "Quantity": ...
    def to(self, unit: Unit, /) -> "Quantity": ...


def _needs_no_unit(value: Any) -> bool:
    """Whether it is a Python or NumPy value that is 0, NaN or infinite throughout."""
    if type(value) is tuple:
        return all(map(_needs_no_unit, value))
    if is_wrapper(value):
        return False
    if type(value).__module__.partition(".")[0] == "numpy":
        cells = sys.modules["numpy"].ma.filled(value, 0) if hasattr(value, "mask") else value
        if cells.dtype.kind not in "biufc":
            return False
        is_finite = abs(cells) < math.inf
        return not (cells != 0)[is_finite].any()
    is_single_number = hasattr(value, "conjugate") and not hasattr(value, "shape")
    return is_single_number and not 0 < abs(value) < math.inf


def _snapped(numbers: Any) -> object:
    """0.29 m comes out as 28.999999999999996 cm, which an array of integers would truncate."""
    nearest = numbers.round() if hasattr(numbers, "round") else round(numbers, 0)
    error = nearest - numbers
    is_from_rounding = abs(error) <= _CONVERSION_ERROR * abs(numbers)
    return (
        numbers + error * is_from_rounding
    )  # A product selects in every library, as `where` does.


class Units(Wrapper, ABC):
    """All of a quantity but its numbers. `one` is a single quantity like it."""

    kind: type[Quantity]

    def __init__(self, kind: type[Quantity], one: Quantity, array: Array | None) -> None:
        self.kind = kind
        self.one = one
        self.holds_integers = "int" in str(getattr(array, "dtype", ""))

    @abstractmethod
    def _numbers(self, quantity: Quantity) -> object:
        """A quantity without its unit."""

    @abstractmethod
    def _unit(self, quantity: Quantity) -> Unit:
        """A quantity's unit."""

    @abstractmethod
    def _one_of(self, unit: Unit | str) -> Quantity:
        """A single quantity in that unit."""

    @property
    def _dimensionless(self) -> Unit:
        return self._unit(self._one_of(""))

    def _unit_of(self, value: object) -> Unit:
        """The unit of a value that need not be a quantity."""
        return self._unit(value) if isinstance(value, self.kind) else self._dimensionless

    def _zeros_differ(self, given: Unit, unit: Unit) -> bool:
        """Whether zero in one unit is not zero in the other, as with Celsius and kelvin."""
        zero = type(self._one_of(given))(0, given)
        return self._numbers(zero.to(unit)) != 0

    def _in(self, unit: Unit, name: str, value: object, is_difference: bool = False) -> object:
        """A value's numbers in that unit."""
        if type(value) is tuple:
            return tuple([self._in(unit, name, entry, is_difference) for entry in value])
        if not isinstance(value, self.kind):
            if _needs_no_unit(value) or (unit == self._dimensionless and not is_wrapper(value)):
                return value
            library = self.kind.__module__.partition(".")[0]
            raise ValueError(
                f"{name} is {show(value)}, but must be one of {library}'s quantities, and convert "
                f"to '{unit}'; only 0, NaN and infinity need no unit"
            )
        if self._unit(value) == unit:
            return self._numbers(value)
        try:
            numbers = self._numbers(value.to(unit))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{name} is {show(value)}, which does not convert to '{unit}'"
            ) from error
        if is_difference and self._zeros_differ(self._unit(value), unit):
            raise ValueError(
                f"{name} is a difference, but {show(value)} is in a unit with an offset; give it "
                f"in '{unit}'"
            )
        return _snapped(numbers) if self.holds_integers else numbers

    def _check_scalable(self, factor: str) -> None:
        """Twice 10 degrees Celsius is not 20."""
        own = self._unit_of(self.one)
        if self._unit_of(self.one - self.one) != own:
            raise ValueError(
                f"{factor} cannot multiply an array in '{own}', which has an offset; convert the "
                "array to an absolute unit, such as kelvin"
            )

    def fill(self, name: str, value: object) -> object:
        return self._in(self._unit_of(self.one), name, value)

    def numbers(self, label: str, parts: dict[str, object]) -> dict[str, object]:
        """`a*u`, `b*du/dn` and the value must have one unit, which a sets, or else b."""
        own = self._unit_of(self.one)
        length = self._unit_of(parts.get("spacing"))
        implied_a = 0 if "gradient" in parts else 1  # Only Robin has an a of its own.
        a = parts.get("a", implied_a)
        differences: tuple[str, ...]
        if _needs_no_unit(a):  # With a at 0, only differences count: kelvins, for degrees Celsius.
            differences = ("gradient", "value")
            unit_of_a = self._unit_of(parts.get("b")) / length
            unit_of_value = unit_of_a * self._unit_of(self.one - self.one)
        else:
            differences = ()
            if not is_number(a) or a != 1:
                self._check_scalable(f"{label}'s a")
            unit_of_a = self._unit_of(a)
            unit_of_value = own if unit_of_a == self._dimensionless else unit_of_a * own
        units = {
            "value": unit_of_value,
            "gradient": unit_of_value,
            "a": unit_of_a,
            "b": unit_of_a * length,
            "spacing": length,
            "sign": self._dimensionless,
        }
        converted = dict(parts)
        for name, part in parts.items():
            if name not in units:
                continue
            called = f"{label}'s {name}"
            if name == "gradient" and length == self._dimensionless:
                called += ", with a spacing that has no unit,"
            converted[name] = self._in(units[name], called, part, name in differences)
        return converted

    def kernel(self, weights: list[object], axis: object) -> tuple[list[object], object, Wrapper]:
        """The result's unit is the array's, times that of each array of weights."""
        units = [self._unit(one) for one in weights if isinstance(one, self.kind)]
        of_result = self
        if units:
            self._check_scalable("a kernel with a unit")
            product = self._unit_of(self.one)
            for unit in units:
                product = product * unit
            of_result = type(self)(self.kind, self._one_of(product), None)
        bare = [self._in(self._unit_of(one), "kernel", one) for one in weights]
        return bare, axis, of_result

    def check_out(self, out: Any) -> None:
        given = self._unit_of(out.one)
        unit = self._unit_of(self.one)
        if given != unit:
            raise ValueError(f"out is in '{given}'; it must be in the result's unit, '{unit}'")


class Pint(Units):
    def __call__(self, array: Array) -> Quantity:
        return type(self.one)(array, self._unit(self.one))

    def _numbers(self, quantity: Any) -> object:
        return quantity.magnitude

    def _unit(self, quantity: Any) -> Unit:
        unit: Unit = quantity.units
        return unit

    def _one_of(self, unit: Unit | str) -> Quantity:
        return type(self.one)(1, unit)  # Each registry of units has a class of its own.


class Astropy(Units):
    """Its quantities are a subclass of NumPy's array."""

    one: "np.ndarray"

    def __call__(self, array: "np.ndarray") -> "np.ndarray":
        """A view keeps the dtype, and what a subclass adds, such as a longitude's wrap angle."""
        quantity = array.view(type(self.one))
        quantity.__array_finalize__(self.one)
        if self._has_limits and quantity.flags.writeable:
            quantity[...] = quantity  # A latitude refuses 100 degrees, and a longitude wraps.
        return quantity

    def kernel(self, weights: list[object], axis: object) -> tuple[list[object], object, Wrapper]:
        """Sums and differences of latitudes or longitudes are plain angles, as in astropy."""
        bare, axis, of_result = super().kernel(weights, axis)
        if of_result is self and self._has_limits:
            of_result = Astropy(self.kind, self.one * 1.0, None)
        return bare, axis, of_result

    @property
    def _has_limits(self) -> bool:
        """Whether its class looks at the values that are written, as a latitude does."""
        return type(self.one).__setitem__ is not vars(self.kind)["__setitem__"]

    @contextmanager
    def writing(self, array: "np.ndarray") -> Iterator[None]:
        before = array.copy() if self._has_limits else None
        yield
        try:
            self(array)
        except ValueError:
            array[...] = before
            raise

    def _numbers(self, quantity: "np.ndarray") -> object:
        return quantity.value

    def _unit(self, quantity: "np.ndarray") -> Unit:
        unit: Unit = quantity.unit
        return unit

    def _one_of(self, unit: Unit | str) -> Quantity:
        return self.kind(1, unit)


def unwrap_pint(x: Any) -> tuple[Array, Units]:
    one = type(x)(1, x.units)
    return x.magnitude, Pint(sys.modules["pint"].Quantity, one, x.magnitude)


def unwrap_astropy(x: "np.ndarray") -> tuple[Array, Units]:
    numpy = sys.modules["numpy"]
    if hasattr(x, "from_unmasked"):  # It is one of astropy's own masked arrays.
        check_plain(x, {"from_unmasked", "filled"})
    else:
        check_plain(x, set())
    one = numpy.ones(()).view(type(x))
    one.__array_finalize__(x)
    return x.view(numpy.ndarray), Astropy(sys.modules["astropy.units"].Quantity, one, x)
