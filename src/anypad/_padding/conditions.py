"""The rules that take a value: constants that may be arrays, and boundary conditions."""

import math
import sys
from typing import Any

from .._core.grammar import choice, show
from .._core.mode import Mode
from .._core.values import is_number
from .._modes.boundary import FIELDS, Boundary
from .._modes.conditions import Condition, VaryingCondition, is_whole, singular_distance
from .._modes.copying import Fill
from .rules import BuiltIn, Centering, frozen, is_readable, number_or_array

_CONSTANT = Fill("Constant")
_IMPOSES_NOTHING = "Robin(a=0, b=0) is singular, as it imposes nothing; change a or b"


def _numbers(name: str, value: Any) -> Any:
    """A sequence or a NumPy array as an array of numbers."""
    cells = sys.modules["numpy"].asarray(value)
    if cells.dtype.kind in "OSU":
        raise TypeError(f"{name} must be made of numbers, but is {show(value)}")
    return cells


def _coefficient(name: str, value: Any, positive: bool = False) -> Any:
    """A coefficient, checked unless it is another library's array."""
    given = number_or_array(name, value)
    if is_number(given) or is_readable(given):
        cells, every = (given, bool) if is_number(given) else (_numbers(name, given), _all)
        if not every(abs(cells) < math.inf):
            raise ValueError(f"{name} is {show(value)}; it must be finite")
        if positive and not every(cells == abs(cells)) & every(cells != 0):
            raise ValueError(f"{name} is {show(value)}; it must be positive")
    return given


def _all(truths: Any) -> bool:
    return bool(truths.all())


def _singular_layer(coefficients: tuple[Any, ...], on_node: bool) -> int:
    """The first ghost cell that is singular anywhere. 0 if none is, or that cannot be told."""
    if not all(is_readable(one) or is_number(one) for one in coefficients):
        return 0
    np = sys.modules["numpy"]
    try:
        a, b, spacing = np.broadcast_arrays(*coefficients)
    except ValueError:  # Some have the padded size and others do not, or `fit` will refuse them.
        return 0
    if ((a == 0) & (b == 0)).any():
        raise ValueError(_IMPOSES_NOTHING)
    a, b, spacing = [one[a != 0].astype(complex) for one in (a, b, spacing)]
    layer = singular_distance(a, b, spacing, on_node)
    nearest = layer.real.round()
    return int(min(nearest[is_whole(layer, nearest)], default=0))


def _condition(
    label: str, argument: str, value: Any, centering: str, *given: Any
) -> tuple[Mode, Any]:
    """The mode for a, b and a spacing, and its value."""
    (a, b, spacing), on_node = given, centering == "node"
    is_complex = isinstance(a, complex) or isinstance(b, complex)
    if is_number(a) and is_number(b) and is_number(spacing):
        return Condition(label, on_node, argument, a, b, spacing, is_complex), value
    a, b, spacing = [one if is_number(one) else None for one in given]
    singular = _singular_layer(given, on_node) if label == "Robin" else 0
    mode = VaryingCondition(label, on_node, argument, a, b, spacing, is_complex, singular)
    return mode, (value, *[one for one in given if not is_number(one)])


class _Imposing(BuiltIn):
    def _leaves(self) -> dict[str, Any]:
        """Whole numbers count as the floats that they stand for, which JAX can differentiate."""
        parts = {name: part for name, part in vars(self).items() if name != "centering"}
        return {name: _as_floats(part) for name, part in parts.items()}


def _as_floats(value: Any) -> Any:
    if type(value) is tuple:
        return tuple([_as_floats(entry) for entry in value])
    return float(value) if type(value) is int else value


class Constant(BuiltIn):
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
        gradients. Along an axis that is padded earlier, it may have the padded size instead.
    """

    __module__ = Boundary.__module__
    value: Any

    def __init__(self, value: Any) -> None:
        super().__init__()
        self.value = frozen(value)

    def _leaves(self) -> dict[str, Any]:
        return {"value": self.value}

    def _own_mode(self) -> tuple[Mode, Any]:
        return _CONSTANT, self.value


class Dirichlet(_Imposing):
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
        super().__init__()
        self.value = frozen(value)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, Any]:
        return _condition("Dirichlet", "value", self.value, self.centering, 1, 0, 1)


class Neumann(_Imposing):
    """Ghost cells that impose `du/dn = gradient`, outwards. See `Robin` for the arguments.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([1.0, 2.0, 4.0], 1, anypad.Neumann(3, spacing=0.5))
    array([2.5, 1. , 2. , 4. , 5.5])
    """

    __module__ = Boundary.__module__
    gradient: Any
    spacing: Any
    centering: Centering

    def __init__(
        self, gradient: Any = 0, *, spacing: Any = 1, centering: Centering = "cell"
    ) -> None:
        super().__init__()
        self.gradient = frozen(gradient)
        self.spacing = _coefficient("spacing", spacing, positive=True)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, Any]:
        return _condition("Neumann", "gradient", self.gradient, self.centering, 0, 1, self.spacing)


class Robin(_Imposing):
    """Ghost cells that impose `a*u + b*du/dn = value`, with `n` the outward normal.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([1.0, 2.0, 4.0], 1, anypad.Robin(2, 1, 5, spacing=0.5))
    array([2., 1., 2., 4., 3.])

    Parameters
    ----------
    a, b
        The coefficients, which are nowhere both zero.
    value
        Like `a`, `b` and `spacing`, a number or an array, as in `Constant`.
    spacing
        The distance between samples.
    centering
        "cell" if the boundary lies half a cell outside the edge sample, "node" if it lies on it.
    """

    __module__ = Boundary.__module__
    a: Any
    b: Any
    value: Any
    spacing: Any
    centering: Centering

    def __init__(
        self, a: Any, b: Any, value: Any, *, spacing: Any = 1, centering: Centering = "cell"
    ) -> None:
        super().__init__()
        self.a = _coefficient("Robin's a", a)
        self.b = _coefficient("Robin's b", b)
        if is_number(self.a) and is_number(self.b) and self.a == 0 and self.b == 0:
            raise ValueError(_IMPOSES_NOTHING)
        self.value = frozen(value)
        self.spacing = _coefficient("spacing", spacing, positive=True)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, Any]:
        return _condition(
            "Robin", "value", self.value, self.centering, self.a, self.b, self.spacing
        )


FIELDS[Constant] = ("value",)
FIELDS[Dirichlet] = ("value", "centering")
FIELDS[Neumann] = ("gradient", "spacing", "centering")
FIELDS[Robin] = ("value", "a", "b", "spacing", "centering")
