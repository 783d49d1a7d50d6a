"""Ghost cells that impose a boundary condition."""

from dataclasses import dataclass
from typing import Any, TypeVar

from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import DTYPES, INEXACT, Dtype
from .._core.mode import CastValue, Formula, Share
from .._core.operations import cast, computable
from .._core.plan import Plan, Span
from .._core.sizes import Shape, Size, Sizes
from .._core.values import cast_value, is_number
from . import scaling
from .borders import distances
from .coefficients import Terms, is_zero, terms_of_numbers
from .mirrored import Ghosts

_Numbers = TypeVar("_Numbers", complex, Array)

_WHOLE_WITHIN = 1e-12  # A number is taken to be whole if it is off by no more than this share.
_FARTHEST_LAYER = 2**62  # No array has a wider border.
_SPARE_BITS = 3  # A factor stays this far above the smallest normal float, since it is divided.


def singular_distance(a: _Numbers, b: _Numbers, spacing: _Numbers, on_node: bool) -> _Numbers:
    """The number of the ghost cell at which `a/2 + b/d` is zero, if that is whole and positive."""
    cells_apart = -2 * (b / a) / spacing
    return cells_apart / 2 if on_node else (cells_apart + 1) / 2


def is_whole(layer: Any, nearest: Any) -> Any:
    """Whether numbers, or which cells of NumPy arrays, are at their nearest positive integer."""
    return (abs(layer - nearest) <= _WHOLE_WITHIN * nearest) & (nearest > 0)


@dataclass(unsafe_hash=True)
class Condition(Ghosts):
    """`a*u + b*du/dn = value`. For a value that the dtype cannot hold, see scaling.py."""

    argument: str  # the name of the rule's value
    a: complex | None  # A coefficient is None only in a `VaryingCondition`.
    b: complex | None
    spacing: float | None
    is_complex: bool  # 2 and 2+0j are equal, but only one of them suits a real array.

    kinds = INEXACT
    linear_over = INEXACT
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
        self._check_factor(DTYPES["float64"], scaling.computed_in(dtype))

    def _number_terms(self) -> tuple[complex, complex, complex]:
        assert self.a is not None and self.b is not None and self.spacing is not None
        return terms_of_numbers(self.a, self.b, self.spacing)

    def _factor(self) -> float:
        """About what the value is multiplied by."""
        _, _, of_value = self._number_terms()
        return 2 * abs(of_value)

    def _holds_factor(self, dtype: Dtype) -> bool:
        return bool(2.0 ** (dtype.exponent + _SPARE_BITS) <= self._factor() <= dtype.largest)

    def _check_factor(self, multiplied_in: Dtype, computed_in: Dtype) -> None:
        if not self._holds_factor(multiplied_in):
            raise OverflowError(
                f"{self.label} would multiply its {self.argument} by about {self._factor():.0e}, "
                f"which is outside {computed_in.name}'s range; use a wider dtype, or other units"
            )

    def check_span(self, sizes: Sizes, span: Span, shape: Shape) -> None:
        super().check_span(sizes, span, shape)
        layer = self._singular_layer()
        if not layer:
            return
        if sizes.falls_short(layer - 1, span.width, f"Robin's ghost cell {layer} is singular"):
            a, b, spacing = ["..." if n is None else n for n in (self.a, self.b, self.spacing)]
            raise ValueError(
                f"Robin(a={a}, b={b}, spacing={spacing}) is singular: a/2 + b/d is zero for ghost "
                f"cell {layer}; change a, b or the spacing"
            )

    def _singular_layer(self) -> int:
        """The ghost cell for which `a/2 + b/d` is zero, or 0 if there is none."""
        a, b, spacing = self.a, self.b, self.spacing
        assert a is not None and b is not None and spacing is not None
        if a == 0 or b == 0:
            return 0
        if not isinstance(a, complex) and not isinstance(b, complex):
            # torch.compile cannot compare two symbolic truths with each other.
            have_one_sign = (a < 0 and b < 0) or (a > 0 and b > 0)
            if have_one_sign:
                return 0
        layer = singular_distance(a, b, spacing, self.on_node)
        if abs(layer) > _FARTHEST_LAYER:
            return 0
        nearest = round(layer.real if isinstance(layer, complex) else layer)
        return nearest if is_whole(layer, nearest) else 0

    def cast(self, lib: Adapter, value: object, x: Array, dtype: Dtype) -> CastValue:
        if not dtype.digits:  # Only the library knows its range.
            return super().cast(lib, value, x, dtype)
        name = self.value_name
        computed_in = scaling.computed_in(dtype)
        _, _, of_value = self._number_terms()
        wider = scaling.wider_dtype(lib, [value], dtype)
        if wider is not None and abs(of_value) != 1 and self._holds_factor(wider):
            return self._scaled_in(wider, lib, value, x, dtype)
        if self._holds_factor(computed_in):
            is_own = not is_number(value) and lib.owns(value)
            if is_own and compiling():  # A NumPy array is then a tensor, once it is accepted.
                value = lib.accept(value)
            if is_own and getattr(value, "dtype", None) == x.dtype:
                return super().cast(lib, value, x, dtype)
            if not scaling.leaves_range(name, value, dtype):
                return super().cast(lib, value, x, dtype)

        cells = scaling.on_host(name, value, dtype)
        largest = dtype.largest / abs(of_value)  # Beyond it, the ghost cell is out of range.
        if cells is not None and not scaling.has_number_above(name, cells, largest):
            return scaling.cast_scaled(lib, name, [cells * of_value], x, dtype)
        self._check_factor(computed_in, computed_in)
        checked = super().cast(lib, value, x, dtype)
        scaling.refuse_underflow(name, value, dtype)
        return checked

    def _scaled_in(
        self, wider: Dtype, lib: Adapter, value: object, x: Array, dtype: Dtype
    ) -> CastValue:
        """`cast` for an array of the library's own, which may have numbers beyond the dtype."""
        name = self.value_name
        _, _, of_value = self._number_terms()
        scaled = cast_value(lib, name, value, scaling.cell_like(lib, x, wider), wider) * of_value
        cast_value(lib, f"{name}, once it is scaled,", scaled, x, dtype)  # This only checks it.
        return scaling.cast_scaled(lib, name, [scaled], x, dtype)

    def fit(self, lib: Adapter, value: Any, x: Array, span: Span, earlier: Plan) -> CastValue:
        if isinstance(value, tuple):
            return scaling.fit_scaled(lib, self.value_name, value[1:], x, span, earlier)
        return super().fit(lib, value, x, span, earlier)

    def _unpacked(self, lib: Adapter, span: Span, value: Array, x: Array) -> tuple[Array, Terms]:
        """The value proper, and what the coefficients come to."""
        of_cell, of_slope, of_value = self._number_terms()
        parts = scaling.scaled_parts(lib, value, x)
        if parts:
            return parts[0], Terms(of_cell, of_slope, 1)
        return value, Terms(of_cell, of_slope, of_value)

    def _layers(self, lib: Adapter, span: Span, like: Array) -> Array | Size:
        """The number of each ghost cell, where it matters."""
        is_one_layer = lib.sizes.equal(span.length, 1) and lib.sizes.static(span.skip)
        if is_zero(self.b) or is_one_layer:
            return span.skip + 1
        return cast(lib, distances(lib, span, like), like)

    def _cells_apart(self, layer: Array | Size) -> Array | Size:
        """How many spacings lie between a ghost cell and the sample that it mirrors."""
        return 2 * layer - (0 if self.on_node else 1)

    def _ghost(self, value: Array, terms: Terms, mirrored: Array, layer: Array | Size) -> Array:
        """Each step stays in range if the ghost cell does, which is why one term is added twice."""
        if is_zero(terms.of_slope):
            wall = value * terms.of_value
            return (wall - mirrored) + wall
        apart = self._cells_apart(layer)
        if is_zero(terms.of_cell):  # To subtract 0.0 keeps a mirrored -0.0.
            half_fall = (0 - value) * terms.of_value
            if not is_number(apart) or apart != 1:
                half_fall = half_fall * apart
            return (mirrored - half_fall) - half_fall
        excess = value * (terms.of_value / 4) - mirrored * (terms.of_cell / 4)
        half_rise = excess / ((terms.of_cell + terms.of_slope / apart) / 4)
        return (mirrored + half_rise) + half_rise

    def border(self, lib: Adapter, x: Array, span: Span, value: Array) -> Array:
        cells = computable(lib, self.mirror.border(lib, x, span))
        value, terms = self._unpacked(lib, span, computable(lib, value), x)
        return self._ghost(value, terms, cells, self._layers(lib, span, cells))

    def formula(self, dtype: Dtype) -> Formula | None:
        if self._singular_layer() or not self._holds_factor(scaling.computed_in(dtype)):
            return None
        terms = Terms(*self._number_terms())
        return Formula(
            lambda of: self._ghost(of.value, terms, of.mirrored, of.distance),
            self.mirror,
            self.mirror.apart,
        )

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: Array) -> list[Share]:
        _, terms = self._unpacked(lib, span, value, grad)
        of_cell = terms.of_cell * self._cells_apart(self._layers(lib, span, grad))
        weight = (terms.of_slope - of_cell) / (terms.of_slope + of_cell)
        if lib.dtype(grad).kind == "complex":
            if isinstance(weight, (int, float, complex)):
                weight = weight.conjugate()
            else:
                weight = lib.xp.conj(weight)
        return self.mirror.adjoint(lib, grad * weight, span)
