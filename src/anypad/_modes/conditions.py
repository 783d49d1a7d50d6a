"""Ghost cells that impose a boundary condition."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import DTYPES, INEXACT, Dtype, working
from .._core.mode import Formula, Share, lined_up
from .._core.operations import cast, computable
from .._core.plan import Plan, Span
from .._core.sizes import Shape, Sizes
from .._core.values import as_arrays, cast_value, is_number
from .borders import distances
from .corners import as_layers
from .mirrored import Ghosts


class _Terms(NamedTuple):
    """A condition, scaled so that neither `of_cell` nor `of_slope` is much larger than 1:

    of_cell*(ghost + mirrored) + of_slope*(ghost - mirrored)/(cells apart) = 2*of_value*value
    """

    of_cell: Any
    of_slope: Any
    of_value: Any


def _is_zero(coefficient: Any) -> bool:
    return is_number(coefficient) and coefficient == 0


def _terms_of_numbers(a: Any, b: Any, spacing: Any) -> _Terms:
    if b == 0 or abs(a) / 2 * spacing >= abs(b):
        return _Terms(1, b / a * 2 / spacing, 1 / a)
    return _Terms(a / 2 * spacing / b, 1, spacing / 2 / b)


def _terms_of_arrays(lib: Adapter, a: Any, b: Any, spacing: Any, like: Array) -> _Terms:
    """The same, where some of the three are arrays."""

    def size(coefficient: Any) -> Any:
        return abs(coefficient) if is_number(coefficient) else cast(lib, abs(coefficient), like)

    if _is_zero(b):
        return _Terms(1, 0, 1 / a)
    if _is_zero(a):
        return _Terms(0, 1, spacing / 2 / b)
    common = size(a) / 2 + size(b) / 2
    of_cell, of_slope = a / common / 2 * spacing, b / common
    larger = size(of_cell) + size(of_slope)
    return _Terms(of_cell / larger, of_slope / larger, spacing / larger / 2 / common)


def singular_distance(a: Any, b: Any, spacing: Any, on_node: bool) -> Any:
    """The number of the ghost cell at which `a/2 + b/d` is zero, if that is whole and positive."""
    return (-2 * (b / a) / spacing + 1 - int(on_node)) / 2


def is_whole(layer: Any, nearest: Any) -> Any:
    return (abs(layer - nearest) <= 1e-12 * nearest) & (nearest > 0)


@dataclass(unsafe_hash=True)
class Condition(Ghosts):
    """`a*u + b*du/dn = value`."""

    argument: str  # the name of the rule's value
    a: Any
    b: Any
    spacing: Any
    is_complex: bool  # 2 and 2+0j are equal, but only one of them suits a real array.

    kinds = linear_over = INEXACT
    takes_value = True

    @property
    def value_name(self) -> str:
        return f"{self.label}'s {self.argument}"

    def check_dtype(self, dtype: Dtype) -> None:
        if dtype.kind not in self.kinds:
            raise TypeError(
                f"{self.label} needs a floating or complex array, but this one is {dtype.name}; "
                "convert it first"
            )
        if self.is_complex and dtype.kind != "complex":
            raise ValueError(f"Robin has a complex coefficient, but the array is {dtype.name}")
        self._check_range(DTYPES.get(working(dtype) or dtype.name, DTYPES["float64"]))

    def _check_range(self, computed_in: Dtype) -> None:
        """The number that the value is multiplied by must be one that the dtype holds."""
        if self.a is None or self.b is None or self.spacing is None:
            return
        factor = 2 * abs(_terms_of_numbers(self.a, self.b, self.spacing).of_value)
        if not 2.0 ** (computed_in.exponent + 3) <= factor <= computed_in.largest:
            raise OverflowError(
                f"{self.label} would multiply its {self.argument} by about {factor:.0e}, which is "
                f"outside {computed_in.name}'s range; use a wider dtype, or other units"
            )

    def check_span(self, sizes: Sizes, span: Span, shape: Shape) -> None:
        super().check_span(sizes, span, shape)
        k = self._singular_layer()
        if k and sizes.falls_short(k - 1, span.width, f"Robin's ghost cell {k} is singular"):
            a, b, spacing = ["..." if n is None else n for n in (self.a, self.b, self.spacing)]
            raise ValueError(
                f"Robin(a={a}, b={b}, spacing={spacing}) is singular: a/2 + b/d is zero for ghost "
                f"cell {k}; change a, b or the spacing"
            )

    def _singular_layer(self) -> int:
        """The ghost cell for which `a/2 + b/d` is zero, or 0 if there is none."""
        a, b = self.a, self.b
        if a == 0 or b == 0 or not (self.is_complex or a < 0 < b or b < 0 < a):
            return 0
        layer = singular_distance(a, b, self.spacing, self.on_node)
        if abs(layer) > 2**62:
            return 0
        k: int = round(layer.real if self.is_complex else layer)
        return k if is_whole(layer, k) else 0

    def _unpacked(self, lib: Adapter, span: Span, value: Any) -> tuple[Any, _Terms]:
        """The value proper, and what the coefficients come to."""
        return value, _terms_of_numbers(self.a, self.b, self.spacing)

    def _layers(self, lib: Adapter, span: Span, like: Array) -> Any:
        """The number of each ghost cell, where it matters."""
        if _is_zero(self.b) or (lib.sizes.equal(span.length, 1) and lib.sizes.static(span.skip)):
            return span.skip + 1
        return cast(lib, distances(lib, span, like), like)

    def _cells_apart(self, layer: Any) -> Any:
        """How many spacings lie between a ghost cell and the sample that it mirrors."""
        return 2 * layer - (0 if self.on_node else 1)

    def _ghost(self, value: Any, terms: _Terms, mirrored: Any, layer: Any) -> Any:
        """Each step stays in range if the ghost cell does, which is why one term is added twice."""
        if _is_zero(terms.of_slope):
            wall = value * terms.of_value
            return (wall - mirrored) + wall
        apart = self._cells_apart(layer)
        if _is_zero(terms.of_cell):  # To subtract 0.0 keeps a mirrored -0.0.
            half_fall = (0 - value) * terms.of_value
            half_fall = half_fall if is_number(apart) and apart == 1 else half_fall * apart
            return (mirrored - half_fall) - half_fall
        excess = value * (terms.of_value / 4) - mirrored * (terms.of_cell / 4)
        half_rise = excess / ((terms.of_cell + terms.of_slope / apart) / 4)
        return (mirrored + half_rise) + half_rise

    def border(self, lib: Adapter, x: Array, span: Span, value: Any) -> Array:
        cells = computable(lib, self.mirror.border(lib, x, span))
        value, terms = self._unpacked(lib, span, computable(lib, value))
        return self._ghost(value, terms, cells, self._layers(lib, span, cells))

    def formula(self, dtype: Dtype) -> Formula | None:
        if self._singular_layer():
            return None
        mirror, terms = self.mirror, _terms_of_numbers(self.a, self.b, self.spacing)
        return Formula(
            lambda of: self._ghost(of.value, terms, of.mirrored, of.distance),
            mirror,
            mirror.apart,
        )

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: Any) -> list[Share]:
        terms = self._unpacked(lib, span, value)[1]
        of_cell = terms.of_cell * self._cells_apart(self._layers(lib, span, grad))
        weight = (terms.of_slope - of_cell) / (terms.of_slope + of_cell)
        if lib.dtype(grad).kind == "complex":
            weight = weight.conjugate() if is_number(weight) else lib.xp.conj(weight)
        return self.mirror.adjoint(lib, grad * weight, span)


@dataclass(unsafe_hash=True)
class VaryingCondition(Condition):
    """A condition whose coefficients are None where they are arrays.

    Those arrays follow its value in a tuple. `fit` makes them the layers of one array along the
    padded axis, so that executors treat them as any other value.
    """

    singular: int  # the first ghost cell that is known to be singular, or 0

    value_per_side = True
    lanes_alike = False

    @property
    def _names(self) -> list[str]:
        given = {"a": self.a, "b": self.b, "spacing": self.spacing}
        arrays = [f"{self.label}'s {name}" for name, number in given.items() if number is None]
        return [self.value_name, *arrays]

    def _singular_layer(self) -> int:
        return self.singular

    def formula(self, dtype: Dtype) -> None:
        return None

    def cast(self, lib: Adapter, value: Any, x: Array, dtype: Dtype) -> Any:
        parts = [cast_value(lib, name, value[i], x, dtype) for i, name in enumerate(self._names)]
        return tuple(as_arrays(lib, parts, x))

    def fit(self, lib: Adapter, value: Any, x: Array, span: Span, earlier: Plan) -> Any:
        names = enumerate(self._names)
        parts = [lined_up(lib, name, value[i], x, span, earlier) for i, name in names]
        return as_layers(lib, parts, lib.shape(x), span.axis, earlier)

    def _unpacked(self, lib: Adapter, span: Span, value: Any) -> tuple[Any, _Terms]:
        value, count = computable(lib, value), len(self._names)
        layers = [lib.cut(value, span.axis, i, i + 1) for i in range(count)]
        a, b, spacing = [layers.pop(1) if n is None else n for n in (self.a, self.b, self.spacing)]
        return layers[0], _terms_of_arrays(lib, a, b, spacing, value)
