"""The rules that take a value: constants that may be arrays, and boundary conditions."""

import math
import sys
from typing import TYPE_CHECKING, Any

from .._adapters import adapter_for
from .._adapters.tracing import compiling
from .._core.grammar import choice, show
from .._core.mode import Mode
from .._core.values import bare, is_number
from .._modes.boundary import FIELDS, Boundary
from .._modes.conditions import Condition, is_whole, singular_distance
from .._modes.copying import FillOrBlock
from .._modes.varying import VaryingCondition
from .rules import BuiltIn, Centering, frozen, is_readable, number_or_array

if TYPE_CHECKING:
    import numpy as np

_CONSTANT = FillOrBlock("Constant")
_IMPOSES_NOTHING = "Robin(a=0, b=0) is singular, as it imposes nothing; change a or b"
_NO_LAYER = 0  # Ghost cells are counted from 1.


def _numbers(name: str, value: object) -> "np.ndarray":
    """A sequence or a NumPy array as an array of numbers."""
    cells = sys.modules["numpy"].asarray(value)
    if cells.dtype.kind in "OSU":
        raise TypeError(f"{name} must be made of numbers, but is {show(value)}")
    return cells


def _must_be(quality: str, name: str, value: object) -> ValueError:
    return ValueError(f"{name} is {show(value)}; it must be {quality}")


def _coefficient(name: str, value: object, positive: bool = False) -> object:
    """A coefficient, checked unless it is another library's array."""
    given = number_or_array(name, value)
    # A complex number has no order, so a positive one is found by its being its own magnitude.
    if is_number(given):
        if not abs(given) < math.inf:
            raise _must_be("finite", name, value)
        if positive and not (given == abs(given) and given != 0):
            raise _must_be("positive", name, value)
    elif is_readable(given):
        cells = _numbers(name, given)
        if not (abs(cells) < math.inf).all():
            raise _must_be("finite", name, value)
        if positive and not ((cells == abs(cells)).all() and (cells != 0).all()):
            raise _must_be("positive", name, value)
    return given


def _checked_on_host(name: str, value: object) -> object:
    """Another library's array as NumPy's, checked, if it is on the host. Else the value itself.

    That is done for each call, since such an array may be trained.
    """
    if is_number(value) or compiling() or is_readable(value):
        return value
    given = bare(name, value)
    if not hasattr(given, "__dlpack__"):
        return _coefficient(name, given, positive=name == "spacing")
    lib, array = adapter_for(given)
    cells = array if is_readable(array) else lib.host_cells(array)
    return value if cells is None else _coefficient(name, cells, positive=name == "spacing")


def _singular_layer(coefficients: tuple[object, object, object], on_node: bool) -> int:
    """The first ghost cell that is singular anywhere, if a, b and the spacing can be read."""
    if not all(is_readable(one) or is_number(one) for one in coefficients):
        return _NO_LAYER
    try:
        a, b, spacing = sys.modules["numpy"].broadcast_arrays(*coefficients)
    except ValueError:  # Some have the padded size and others do not, or `fit` will refuse them.
        return _NO_LAYER
    if ((a == 0) & (b == 0)).any():
        raise ValueError(_IMPOSES_NOTHING)
    may_be_singular = a != 0
    a, b, spacing = [one[may_be_singular].astype(complex) for one in (a, b, spacing)]
    layer = singular_distance(a, b, spacing, on_node)
    nearest = layer.real.round()
    return int(min(nearest[is_whole(layer, nearest)], default=_NO_LAYER))


def _condition(
    label: str,
    argument: str,
    value: object,
    centering: Centering,
    a: object,
    b: object,
    spacing: object,
) -> tuple[Mode, object]:
    """The mode that imposes `a*u + b*du/dn = value`, and what it is given as its value.

    `label` and `argument` are what messages call the rule and its value.
    """
    on_node = centering == "node"
    is_complex = isinstance(a, complex) or isinstance(b, complex)
    if is_number(a) and is_number(b) and is_number(spacing):
        return Condition(label, on_node, argument, a, b, abs(spacing), is_complex), value
    # A mode holds no array. It has None in the place of each, and they follow its value.
    arrays = [one for one in (a, b, spacing) if not is_number(one)]
    coefficients = (
        _checked_on_host("Robin's a", a),
        _checked_on_host("Robin's b", b),
        _checked_on_host("spacing", spacing),
    )
    a = a if is_number(a) else None
    b = b if is_number(b) else None
    spacing = abs(spacing) if is_number(spacing) else None
    singular = _singular_layer(coefficients, on_node) if label == "Robin" else _NO_LAYER
    mode = VaryingCondition(label, on_node, argument, a, b, spacing, is_complex, singular)
    return mode, (value, *arrays)


def _as_floats(value: object) -> object:
    if type(value) is tuple:
        return tuple([_as_floats(entry) for entry in value])
    return float(value) if type(value) is int else value


class _Imposing(BuiltIn):
    """A boundary condition."""

    def _leaves(self) -> dict[str, object]:
        """Whole numbers count as the floats that they stand for, which JAX can differentiate."""
        return {name: _as_floats(part) for name, part in vars(self).items() if name != "centering"}


class Constant(BuiltIn):
    """Fill with a value, which may be an array: a colour, a profile along a face, or a whole block.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([[1, 2, 3]], {0: 1}, anypad.Constant([7, 8, 9]))
    array([[7, 8, 9],
           [1, 2, 3],
           [7, 8, 9]])
    >>> anypad.pad([1, 2, 3], (2, 0), anypad.Constant([8, 9]))
    array([8, 9, 1, 2, 3])

    Parameters
    ----------
    value
        Broadcasts against the unpadded array with the padded axis at length 1, and receives
        gradients. Along an axis that is padded earlier, it may have the padded size instead.
        If its length along the padded axis is the border's width, it is the border itself.
    """

    __module__ = Boundary.__module__
    value: Any

    def __init__(self, value: object) -> None:
        super().__init__()
        self.value = frozen(value)

    def _leaves(self) -> dict[str, object]:
        return {"value": self.value}

    def _own_mode(self) -> tuple[Mode, object]:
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

    def __init__(self, value: object = 0, *, centering: Centering = "cell") -> None:
        super().__init__()
        self.value = frozen(value)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, object]:
        return _condition("Dirichlet", "value", self.value, self.centering, a=1, b=0, spacing=1)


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
        self, gradient: object = 0, *, spacing: object = 1, centering: Centering = "cell"
    ) -> None:
        super().__init__()
        self.gradient = frozen(gradient)
        self.spacing = _coefficient("spacing", spacing, positive=True)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, object]:
        return _condition(
            "Neumann", "gradient", self.gradient, self.centering, a=0, b=1, spacing=self.spacing
        )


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
        self,
        a: object,
        b: object,
        value: object,
        *,
        spacing: object = 1,
        centering: Centering = "cell",
    ) -> None:
        super().__init__()
        self.a = _coefficient("Robin's a", a)
        self.b = _coefficient("Robin's b", b)
        if is_number(self.a) and is_number(self.b) and self.a == 0 and self.b == 0:
            raise ValueError(_IMPOSES_NOTHING)
        self.value = frozen(value)
        self.spacing = _coefficient("spacing", spacing, positive=True)
        self.centering = choice("centering", centering, "cell", "node")

    def _own_mode(self) -> tuple[Mode, object]:
        return _condition(
            "Robin", "value", self.value, self.centering, self.a, self.b, self.spacing
        )


FIELDS[Constant] = ("value",)
FIELDS[Dirichlet] = ("value", "centering")
FIELDS[Neumann] = ("gradient", "spacing", "centering")
FIELDS[Robin] = ("value", "a", "b", "spacing", "centering")
