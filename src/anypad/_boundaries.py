"""The rules that come with anypad: constants that may be arrays, and boundary conditions."""

import math
from collections.abc import Hashable
from datetime import date, time, timedelta
from numbers import Number
from typing import Any, Literal

from ._adapters import adapter_for
from ._calls import run
from ._core.adapter import Array
from ._core.grammar import axis_index, choice, is_listed, positive
from ._core.mode import Mode
from ._core.values import python_number
from ._modes.boundary import FIELDS, SIDES, Boundary, Side
from ._modes.conditions import Condition
from ._modes.copying import Fill

Centering = Literal["cell", "node"]

_CONSTANT = Fill("Constant")
_IMMUTABLE = (Number, str, bytes, date, time, timedelta)


def _frozen(value: Any) -> Any:
    """Sequences as tuples, so that a rule cannot change. An array is kept as it is."""
    return tuple([_frozen(entry) for entry in value]) if is_listed(value) else value


def _identity(value: Any) -> Any:
    """What rules are compared by. An array may change, so it is equal only to itself."""
    if isinstance(value, tuple):
        return tuple([_identity(entry) for entry in value])
    numpy_scalar = hasattr(value, "__array_interface__") and isinstance(value, Hashable)
    by_value = numpy_scalar or isinstance(value, _IMMUTABLE)
    return (type(value), repr(value)) if by_value else id(value)


def _coefficient(name: str, value: Any) -> Any:
    number = python_number(name, value)
    if not abs(number) < math.inf:
        raise ValueError(f"{name} is {value}; it must be finite")
    return number


def _spacing(value: Any) -> Any:
    number = _coefficient("spacing", value)
    if isinstance(number, complex) or number <= 0:
        raise ValueError(f"spacing is {value}; it must be positive")
    return number


class _Given(Boundary):
    """A mode and its value, as a rule."""

    def __init__(self, parts: tuple[Mode, Any]) -> None:
        self.parts = parts

    def _anypad_mode(self) -> tuple[Mode, Any]:
        return self.parts


class _BuiltIn(Boundary):
    """A rule that has a mode of its own. Its public attributes are all its state and its pickle."""

    def _own_mode(self) -> tuple[Mode, Any]:
        raise NotImplementedError

    def _anypad_mode(self) -> tuple[Mode, Any]:
        return self._own_mode() if type(self).border is _BuiltIn.border else super()._anypad_mode()

    def border(self, array: Array, axis: int, side: Side, width: int) -> Array:
        lib, x = adapter_for(array)
        axis, width = axis_index("axis", axis, len(x.shape)), positive("width", width, lib.sizes, 0)
        start = -width if choice("side", side, *SIDES) == "before" else lib.shape(x)[axis]
        return run("window", x, {axis: (start, start + width)}, _Given(self._own_mode()), axis, {})

    def __setattr__(self, name: str, value: object) -> None:
        if type(self).__module__ == Boundary.__module__ and name not in type(self).__annotations__:
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._state() == other._state()

    def __hash__(self) -> int:
        return hash(self._state())

    def _state(self) -> Any:
        return _identity(tuple(vars(self).values()))


class Constant(_BuiltIn):
    """Fill with a value, which may be an array: a colour per channel, or a profile along a face.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([[1, 2, 3]], {0: 1}, anypad.Constant([7, 8, 9]))
    array([[7, 8, 9],
           [1, 2, 3],
           [7, 8, 9]])

    Parameters
    ----------
    value
        Broadcasts against the unpadded array with the padded axis at length 1, and receives
        gradients.
    """

    __module__ = Boundary.__module__
    value: Any

    def __init__(self, value: Any) -> None:
        self.value = _frozen(value)

    def _own_mode(self) -> tuple[Mode, Any]:
        return _CONSTANT, self.value


class Dirichlet(_BuiltIn):
    """Ghost cells that impose `u = value` on the boundary. See `Robin` for the arguments.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([1.0, 2.0, 4.0], 1, anypad.Dirichlet(10))
    array([19.,  1.,  2.,  4., 16.])
    """

    __module__ = Boundary.__module__
    value: Any
    centering: Centering

    def __init__(self, value: Any = 0, *, centering: Centering = "cell") -> None:
        self.value = _frozen(value)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, Any]:
        return Condition("Dirichlet", "value", 1, 0, False, 1, self.centering == "node"), self.value


class Neumann(_BuiltIn):
    """Ghost cells that impose `du/dn = gradient`, outwards. See `Robin` for the arguments.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([1.0, 2.0, 4.0], 1, anypad.Neumann(3, spacing=0.5))
    array([2.5, 1. , 2. , 4. , 5.5])
    """

    __module__ = Boundary.__module__
    gradient: Any
    spacing: float
    centering: Centering

    def __init__(
        self, gradient: Any = 0, *, spacing: float = 1, centering: Centering = "cell"
    ) -> None:
        self.gradient = _frozen(gradient)
        self.spacing = _spacing(spacing)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, Any]:
        on_node = self.centering == "node"
        return Condition("Neumann", "gradient", 0, 1, False, self.spacing, on_node), self.gradient


class Robin(_BuiltIn):
    """Ghost cells that impose `a*u + b*du/dn = value`, with `n` the outward normal.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([1.0, 2.0, 4.0], 1, anypad.Robin(2, 1, 5, spacing=0.5))
    array([2., 1., 2., 4., 3.])

    Parameters
    ----------
    a, b
        Python or NumPy numbers, not both zero.
    value
        A number or an array, as in `Constant`.
    spacing
        The distance between samples.
    centering
        "cell" if the boundary lies half a cell outside the edge sample, "node" if it lies on it.
    """

    __module__ = Boundary.__module__
    a: complex
    b: complex
    value: Any
    spacing: float
    centering: Centering

    def __init__(
        self,
        a: complex,
        b: complex,
        value: Any,
        *,
        spacing: float = 1,
        centering: Centering = "cell",
    ) -> None:
        self.a = _coefficient("Robin's a", a)
        self.b = _coefficient("Robin's b", b)
        if self.a == 0 and self.b == 0:
            raise ValueError("Robin(a=0, b=0) is singular, as it imposes nothing; change a or b")
        self.value = _frozen(value)
        self.spacing = _spacing(spacing)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, Any]:
        a, b, on_node = self.a, self.b, self.centering == "node"
        is_complex = isinstance(a, complex) or isinstance(b, complex)
        return Condition("Robin", "value", a, b, is_complex, self.spacing, on_node), self.value


FIELDS[Constant] = ("value",)
FIELDS[Dirichlet] = ("value", "centering")
FIELDS[Neumann] = ("gradient", "spacing", "centering")
FIELDS[Robin] = ("value", "a", "b", "spacing", "centering")
