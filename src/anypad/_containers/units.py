"""The quantities of pint and astropy: values are converted to the array's unit."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import mul
from typing import Any

from .._adapters import is_wrapper
from .._adapters.refusals import check_plain
from .._core.array import Array
from .._core.grammar import show
from .._core.values import is_number
from .wrapper import Wrapper


def _needs_no_unit(value: Any) -> bool:
    """Whether it is a Python or NumPy value that is 0, NaN or infinite throughout."""
    if type(value) is tuple:
        return all(map(_needs_no_unit, value))
    if is_wrapper(value):
        return False
    if type(value).__module__.partition(".")[0] == "numpy":
        cells = sys.modules["numpy"].ma.filled(value, 0) if hasattr(value, "mask") else value
        return cells.dtype.kind in "biufc" and not (cells != 0)[abs(cells) < math.inf].any()
    return (
        hasattr(value, "conjugate")
        and not hasattr(value, "shape")
        and not 0 < abs(value) < math.inf
    )


def _snapped(numbers: Any) -> Any:
    """0.29 m comes out as 28.999999999999996 cm, which an array of integers would truncate."""
    error = (numbers.round() if hasattr(numbers, "round") else round(numbers, 0)) - numbers
    return numbers + error * (abs(error) <= 1e-15 * abs(numbers))


class Units(Wrapper, ABC):
    """`one` is a single quantity like the array. `whole` says that the array holds integers."""

    def __init__(self, kind: type, one: Any, array: Array) -> None:
        self.kind, self.one, self.whole = kind, one, "int" in str(getattr(array, "dtype", ""))

    @abstractmethod
    def _split(self, quantity: Any) -> tuple[Any, Any]:
        """Its numbers and its unit."""

    @abstractmethod
    def _one_of(self, unit: Any) -> Any:
        """A single quantity in that unit."""

    @property
    def _dimensionless(self) -> Any:
        return self._split(self._one_of(""))[1]

    def _unit_of(self, value: Any) -> Any:
        return self._split(value)[1] if isinstance(value, self.kind) else self._dimensionless

    def _zero_of(self, unit: Any) -> Any:
        return type(self._one_of(unit))(0, unit)

    def _in(self, unit: Any, name: str, value: Any, is_difference: bool = False) -> Any:
        """A value's numbers in that unit."""
        if type(value) is tuple:
            return tuple([self._in(unit, name, entry, is_difference) for entry in value])
        given: Any = value
        if not isinstance(value, self.kind):
            if _needs_no_unit(value) or (unit == self._dimensionless and not is_wrapper(value)):
                return value
            library = self.kind.__module__.partition(".")[0]
            raise ValueError(
                f"{name} is {show(value)}, but must be one of {library}'s quantities, and convert "
                f"to '{unit}'; only 0, NaN and infinity need no unit"
            )
        if self._unit_of(value) == unit:
            return self._split(value)[0]
        try:
            numbers = self._split(given.to(unit))[0]
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{name} is {show(value)}, which does not convert to '{unit}'"
            ) from error
        if is_difference and self._split(self._zero_of(self._unit_of(value)).to(unit))[0] != 0:
            raise ValueError(
                f"{name} is a difference, but {show(value)} is in a unit with an offset; give it "
                f"in '{unit}'"
            )
        return _snapped(numbers) if self.whole else numbers

    def _check_scalable(self, factor: str) -> None:
        """Twice 10 degrees Celsius is not 20."""
        if self._unit_of(self.one - self.one) != (own := self._unit_of(self.one)):
            raise ValueError(
                f"{factor} cannot multiply an array in '{own}', which has an offset; convert the "
                "array to an absolute unit, such as kelvin"
            )

    def fill(self, name: str, value: Any) -> Any:
        return self._in(self._unit_of(self.one), name, value)

    def numbers(self, label: str, parts: dict[str, Any]) -> dict[str, Any]:
        """`a*u`, `b*du/dn` and the value must have one unit, which a sets, or else b."""
        own, length = self._unit_of(self.one), self._unit_of(parts.get("spacing"))
        differences: tuple[str, ...]
        a = parts.get("a", int("gradient" not in parts))
        if _needs_no_unit(a):  # With a at 0, only differences count: kelvins, for degrees Celsius.
            differences = ("gradient", "value")
            scale = self._unit_of(parts.get("b")) / length
            value = scale * self._unit_of(self.one - self.one)
        else:
            differences = ()
            if not is_number(a) or a != 1:
                self._check_scalable(f"{label}'s a")
            scale = self._unit_of(a)
            value = own if scale == self._dimensionless else scale * own
        units = {"value": value, "gradient": value, "a": scale, "spacing": length}
        units.update({"b": scale * length, "sign": self._dimensionless})
        names = {name: f"{label}'s {name}" for name in units}
        if length == self._dimensionless:
            names["gradient"] += ", with a spacing that has no unit,"
        return {
            name: self._in(units[name], names[name], part, name in differences)
            if name in units
            else part
            for name, part in parts.items()
        }

    def kernel(self, kernels: list[Any], axis: Any) -> tuple[list[Any], Any, Wrapper]:
        units = [self._unit_of(one) for one in kernels if isinstance(one, self.kind)]
        if units:
            self._check_scalable("a kernel with a unit")
        product = reduce(mul, units, self._unit_of(self.one))
        made = type(self)(self.kind, self._one_of(product), None) if units else self
        bare = [self._in(self._unit_of(one), "kernel", one) for one in kernels]
        return bare, axis, made

    def check_out(self, out: Any) -> None:
        if (given := self._unit_of(out.one)) != (unit := self._unit_of(self.one)):
            raise ValueError(f"out is in '{given}'; it must be in the result's unit, '{unit}'")


class Pint(Units):
    def __call__(self, array: Array) -> Any:
        return type(self.one)(array, self.one.units)

    def _split(self, quantity: Any) -> tuple[Any, Any]:
        return quantity.magnitude, quantity.units

    def _one_of(self, unit: Any) -> Any:
        return type(self.one)(1, unit)


class Astropy(Units):
    def __call__(self, array: Array) -> Any:
        """A view keeps the dtype, and what a subclass adds, such as a longitude's wrap angle."""
        quantity = array.view(type(self.one))
        quantity.__array_finalize__(self.one)
        if self._has_limits and quantity.flags.writeable:
            quantity[...] = quantity  # A latitude refuses 100 degrees, and a longitude wraps.
        return quantity

    def kernel(self, kernels: list[Any], axis: Any) -> tuple[list[Any], Any, Wrapper]:
        """Sums and differences of latitudes or longitudes are plain angles, as in astropy."""
        bare, axis, made = super().kernel(kernels, axis)
        if made is self and self._has_limits:
            made = Astropy(self.kind, self.one * 1.0, None)
        return bare, axis, made

    @property
    def _has_limits(self) -> bool:
        return type(self.one).__setitem__ is not vars(self.kind)["__setitem__"]

    @contextmanager
    def writing(self, array: Array) -> Iterator[None]:
        before = array.copy() if self._has_limits else None
        yield
        try:
            self(array)
        except ValueError:
            array[...] = before
            raise

    def _split(self, quantity: Any) -> tuple[Any, Any]:
        return quantity.value, quantity.unit

    def _one_of(self, unit: Any) -> Any:
        return self.kind(1, unit)


def unwrap_pint(x: Any) -> tuple[Array, Units]:
    return x.magnitude, Pint(sys.modules["pint"].Quantity, type(x)(1, x.units), x.magnitude)


def unwrap_astropy(x: Any) -> tuple[Array, Units]:
    np = sys.modules["numpy"]
    check_plain(x, {"from_unmasked", "filled"} if hasattr(x, "from_unmasked") else set())
    one = np.ones(()).view(type(x))
    one.__array_finalize__(x)
    return x.view(np.ndarray), Astropy(sys.modules["astropy.units"].Quantity, one, x)
