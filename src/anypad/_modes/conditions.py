"""Ghost cells that impose a boundary condition."""

from dataclasses import dataclass
from typing import Any

from .._core.adapter import Adapter, Array
from .._core.arrays import cast, computable
from .._core.dtypes import INEXACT, Dtype
from .._core.mode import Formula, Mode, Share
from .._core.plan import Span
from .._core.sizes import Sizes
from .borders import distances
from .mirrored import REFLECT, SYMMETRIC, Mirror


@dataclass(unsafe_hash=True)
class Condition(Mode):
    """`a*u + b*du/dn = value`. Each ghost cell is `(value - mirrored * p) / q`."""

    argument: str  # the name of the rule's value
    a: Any
    b: Any
    is_complex: bool  # 2 and 2+0j are equal, but only one of them suits a real array.
    spacing: Any
    on_node: bool  # The boundary lies on the edge sample, and not half a cell outside it.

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

    def check_span(self, sizes: Sizes, span: Span) -> None:
        super().check_span(sizes, span)
        node, width = int(self.on_node), span.width
        if sizes.less(span.size - node, width):
            raise ValueError(
                f"{self.label} mirrors one inner sample for each ghost cell, and axis {span.axis} "
                f"has {span.size - node} to mirror for a width of {width}; use a smaller width"
            )
        if (k := self._singular_layer()) and not sizes.less(width, k):
            raise ValueError(
                f"Robin(a={self.a}, b={self.b}) is singular at spacing {self.spacing}: a/2 + b/d "
                f"is zero for ghost cell {k}; change a, b or the spacing"
            )

    def _singular_layer(self) -> int:
        """The ghost cell for which q is zero, or 0 if there is none."""
        a, b = self.a, self.b
        if not (a * b != 0 if self.is_complex else a * b < 0):
            return 0
        layer = (-2 * b / (a * self.spacing) + 1 - int(self.on_node)) / 2
        k: int = round(layer.real if self.is_complex else layer)
        return k if abs(layer - k) <= 1e-12 * k and k > 0 else 0

    @property
    def _mirror(self) -> Mirror:
        return REFLECT if self.on_node else SYMMETRIC

    def _layers(self, lib: Adapter, span: Span, like: Array) -> Any:
        """The number of each ghost cell, where it matters."""
        if self.b == 0 or (lib.sizes.equal(span.length, 1) and lib.sizes.static(span.skip)):
            return span.skip + 1
        return cast(lib, distances(lib, span, like), like)

    def _p_and_q(self, layer: Any) -> tuple[Any, Any]:
        if self.b == 0:
            return self.a / 2, self.a / 2
        slope = self.b / ((2 * layer - (0 if self.on_node else 1)) * self.spacing)
        return self.a / 2 - slope, self.a / 2 + slope

    def _ghost(self, value: Any, mirrored: Any, layer: Any) -> Any:
        p, q = self._p_and_q(layer)
        return (value - mirrored * p) / q

    def border(self, lib: Adapter, x: Array, span: Span, value: Any) -> Array:
        cells = computable(lib, self._mirror.border(lib, x, span))
        return self._ghost(computable(lib, value), cells, self._layers(lib, span, cells))

    def formula(self, dtype: Dtype) -> Formula | None:
        if self._singular_layer():
            return None
        mirror = self._mirror
        return Formula(
            lambda of: self._ghost(of.value, of.mirrored, of.distance), mirror, mirror.apart
        )

    def adjoint(self, lib: Adapter, grad: Array, span: Span) -> list[Share]:
        p, q = self._p_and_q(self._layers(lib, span, grad))
        weight = -p / q
        if self.is_complex:
            weight = weight.conjugate() if isinstance(weight, complex) else lib.xp.conj(weight)
        return self._mirror.adjoint(lib, grad * weight, span)
