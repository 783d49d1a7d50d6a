"""Ghost cells that impose a boundary condition."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from .._core.adapter import Adapter, Array
from .._core.arrays import cast, computable
from .._core.dtypes import INEXACT, Dtype
from .._core.mode import Formula, Share, lined_up
from .._core.plan import Plan, Span
from .._core.sizes import Shape, Sizes
from .._core.values import as_arrays, cast_value, is_number
from .borders import distances
from .corners import as_layers
from .mirrored import Ghosts

Coefficients: TypeAlias = tuple[Any, Any, Any]  # a, b and the spacing


def _is_zero(coefficient: Any) -> bool:
    return is_number(coefficient) and coefficient == 0


def singular_distance(a: Any, b: Any, spacing: Any, on_node: bool) -> Any:
    """The number of the ghost cell at which q is zero, if that is whole and positive."""
    return (-2 * b / (a * spacing) + 1 - int(on_node)) / 2


def is_whole(layer: Any, nearest: Any) -> Any:
    return (abs(layer - nearest) <= 1e-12 * nearest) & (nearest > 0)


@dataclass(unsafe_hash=True)
class Condition(Ghosts):
    """`a*u + b*du/dn = value`. Each ghost cell is `(value - mirrored * p) / q`."""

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

    def check_span(self, sizes: Sizes, span: Span, shape: Shape) -> None:
        super().check_span(sizes, span, shape)
        if (k := self._singular_layer()) and not sizes.less(span.width, k):
            a, b, spacing = ["..." if n is None else n for n in (self.a, self.b, self.spacing)]
            raise ValueError(
                f"Robin(a={a}, b={b}, spacing={spacing}) is singular: a/2 + b/d is zero for ghost "
                f"cell {k}; change a, b or the spacing"
            )

    def _singular_layer(self) -> int:
        """The ghost cell for which q is zero, or 0 if there is none."""
        a, b = self.a, self.b
        if not (a * b != 0 if self.is_complex else a * b < 0):
            return 0
        layer = singular_distance(a, b, self.spacing, self.on_node)
        k: int = round(layer.real if self.is_complex else layer)
        return k if is_whole(layer, k) else 0

    def _unpacked(self, lib: Adapter, span: Span, value: Any) -> tuple[Any, Coefficients]:
        """The value proper, and the coefficients."""
        return value, (self.a, self.b, self.spacing)

    def _layers(self, lib: Adapter, span: Span, like: Array) -> Any:
        """The number of each ghost cell, where it matters."""
        if _is_zero(self.b) or (lib.sizes.equal(span.length, 1) and lib.sizes.static(span.skip)):
            return span.skip + 1
        return cast(lib, distances(lib, span, like), like)

    def _p_and_q(self, coefficients: Coefficients, layer: Any) -> tuple[Any, Any]:
        a, b, spacing = coefficients
        if _is_zero(b):
            return a / 2, a / 2
        slope = b / ((2 * layer - (0 if self.on_node else 1)) * spacing)
        return a / 2 - slope, a / 2 + slope

    def _ghost(self, value: Any, coefficients: Coefficients, mirrored: Any, layer: Any) -> Any:
        p, q = self._p_and_q(coefficients, layer)
        return (value - mirrored * p) / q

    def border(self, lib: Adapter, x: Array, span: Span, value: Any) -> Array:
        cells = computable(lib, self.mirror.border(lib, x, span))
        value, coefficients = self._unpacked(lib, span, computable(lib, value))
        return self._ghost(value, coefficients, cells, self._layers(lib, span, cells))

    def formula(self, dtype: Dtype) -> Formula | None:
        if self._singular_layer():
            return None
        mirror, numbers = self.mirror, (self.a, self.b, self.spacing)
        return Formula(
            lambda of: self._ghost(of.value, numbers, of.mirrored, of.distance),
            mirror,
            mirror.apart,
        )

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: Any) -> list[Share]:
        p, q = self._p_and_q(self._unpacked(lib, span, value)[1], self._layers(lib, span, grad))
        weight = -p / q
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
        for name, part in zip(self._names[1:], value[1:], strict=True):
            if hasattr(part, "unit") or hasattr(part, "units"):
                raise TypeError(f"{name} has a unit, but the array has none; give plain numbers")
        parts = [cast_value(lib, name, value[i], x, dtype) for i, name in enumerate(self._names)]
        return tuple(as_arrays(lib, parts, x))

    def fit(self, lib: Adapter, value: Any, x: Array, span: Span, earlier: Plan) -> Any:
        names = enumerate(self._names)
        parts = [lined_up(lib, name, value[i], x, span, earlier) for i, name in names]
        return as_layers(lib, parts, lib.shape(x), span.axis, earlier)

    def _unpacked(self, lib: Adapter, span: Span, value: Any) -> tuple[Any, Coefficients]:
        value, count = computable(lib, value), len(self._names)
        layers = [lib.cut(value, span.axis, i, i + 1) for i in range(count)]
        a, b, spacing = [layers.pop(1) if n is None else n for n in (self.a, self.b, self.spacing)]
        return layers[0], (a, b, spacing)
