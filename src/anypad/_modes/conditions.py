"""Ghost cells that impose a boundary condition."""

from dataclasses import dataclass
from typing import Any

from .._core.adapter import Adapter, Array
from .._core.arrays import cast, computable
from .._core.dtypes import INEXACT, Dtype
from .._core.mode import Mode, Share
from .._core.plan import Span
from .._core.sizes import Sizes
from .borders import distances
from .mirrored import REFLECT, SYMMETRIC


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
        a, b, node, width = self.a, self.b, int(self.on_node), span.width
        if sizes.less(span.size - node, width):
            raise ValueError(
                f"{self.label} mirrors one inner sample for each ghost cell, and axis {span.axis} "
                f"has {span.size - node} to mirror for a width of {width}; use a smaller width"
            )
        if a * b != 0 if self.is_complex else a * b < 0:
            layer = (-2 * b / (a * self.spacing) + 1 - node) / 2  # the k for which q is zero
            k = round(layer.real if self.is_complex else layer)
            if abs(layer - k) <= 1e-12 * k and k > 0 and not sizes.less(width, k):
                raise ValueError(
                    f"Robin(a={a}, b={b}) is singular at spacing {self.spacing}: a/2 + b/d is zero "
                    f"for ghost cell {k}; change a, b or the spacing"
                )

    def _p_and_q(self, lib: Adapter, span: Span, like: Array) -> tuple[Any, Any]:
        if self.b == 0:
            return self.a / 2, self.a / 2
        if lib.sizes.equal(span.length, 1) and lib.sizes.static(span.skip):
            layer = span.skip + 1
        else:
            layer = cast(lib, distances(lib, span, like), like)
        slope = self.b / ((2 * layer - (0 if self.on_node else 1)) * self.spacing)
        return self.a / 2 - slope, self.a / 2 + slope

    def border(self, lib: Adapter, x: Array, span: Span, value: Any) -> Array:
        cells = computable(lib, (REFLECT if self.on_node else SYMMETRIC).border(lib, x, span))
        p, q = self._p_and_q(lib, span, cells)
        return (computable(lib, value) - cells * p) / q

    def adjoint(self, lib: Adapter, grad: Array, span: Span) -> list[Share]:
        p, q = self._p_and_q(lib, span, grad)
        weight = -p / q
        if self.is_complex:
            weight = weight.conjugate() if isinstance(weight, complex) else lib.xp.conj(weight)
        return (REFLECT if self.on_node else SYMMETRIC).adjoint(lib, grad * weight, span)
