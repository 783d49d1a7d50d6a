"""The rules that come with anypad: constants that may be arrays, and boundary conditions."""

import math
from typing import Any, Literal

from ._adapters import adapter_for
from ._core.grammar import axis_index, read_widths, show
from ._core.ops import Array
from ._core.planner import bind
from ._core.portable import full_border
from ._core.rules import SIDES, Boundary, Rule, Side
from ._core.values import python_number

Centering = Literal["cell", "node"]


def _frozen(value: Any) -> Any:
    """Lists as tuples, so that a rule cannot change. An array is kept as it is."""
    return tuple([_frozen(entry) for entry in value]) if isinstance(value, (list, tuple)) else value


def _identity(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple([_identity(entry) for entry in value])
    return repr(value) if isinstance(value, (int, float, complex, str)) else id(value)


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


def _centering(value: Any) -> Any:
    if not isinstance(value, str) or value not in ("cell", "node"):
        raise ValueError(f"centering is {show(value)}; it must be 'cell' or 'node'")
    return value


class _BuiltIn(Boundary):
    """A rule that the core defines. Its public attributes are all its state, and its pickle."""

    def _own_rule(self) -> Rule:
        raise NotImplementedError

    def _rule(self) -> Rule:
        return self._own_rule() if type(self).border is _BuiltIn.border else super()._rule()

    def border(self, array: Array, axis: int, side: Side, width: int) -> Array:
        if side not in SIDES:
            raise ValueError(f"side is {show(side)}; it must be 'before' or 'after'")
        adapter, x = adapter_for(array)
        axis, rule = axis_index("axis", axis, len(x.shape)), self._own_rule()
        pair = (width, 0) if side == "before" else (0, width)
        widths = read_widths(adapter, {axis: pair}, None, len(x.shape), "width")[1]
        if not widths:
            return adapter.copy(adapter.cut(x, axis, 0, 0))
        span = bind(adapter, x, widths, {axis: (rule, rule)})[0].span(SIDES.index(side))
        return adapter.copy(full_border(adapter, x, span))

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

    def _own_rule(self) -> Rule:
        return Rule("constant", self.value, None, "Constant's value")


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
        self.centering = _centering(centering)

    def _own_rule(self) -> Rule:
        return Rule("robin", self.value, (1, 0, 1, self.centering), "Dirichlet's value")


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
        self.centering = _centering(centering)

    def _own_rule(self) -> Rule:
        setting = (0, 1, self.spacing, self.centering)
        return Rule("robin", self.gradient, setting, "Neumann's gradient")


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
        self.centering = _centering(centering)

    def _own_rule(self) -> Rule:
        setting = (self.a, self.b, self.spacing, self.centering)
        return Rule("robin", self.value, setting, "Robin's value")
