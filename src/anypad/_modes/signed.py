"""The modes that mirror an axis about its ends, and change the sign of what they mirror."""

from dataclasses import dataclass

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import ARITHMETIC, SIGNED, SUMMABLE, Dtype
from .._core.mode import Formula, Mode, Share
from .._core.operations import computable, multiplier
from .._core.plan import Span
from .borders import edge, onto_edge
from .mirrored import SYMMETRIC, Mirror
from .ranges import in_range


def _signed(lib: Adapter, cells: Array, crossed: Array | None) -> Array:
    """The cells, with their sign flipped at each mirror."""
    return -cells if crossed is None else lib.xp.where(crossed % 2 == 1, -cells, cells)


def _turned(near: Array, cells: Array) -> Array:
    return 2 * near - cells


@dataclass(unsafe_hash=True)
class Odd(Mode):
    """Each mirror turns the signal about its end point: -2 -1 | 1 3 4 | 5 7."""

    mirror: Mirror

    kinds = ARITHMETIC
    linear_over = SUMMABLE

    def depth(self, span: Span) -> int:
        return int(span.width + 1)

    def border(self, lib: Adapter, x: Array, span: Span, value: object) -> Array:
        if lib.sizes.equal(span.size, 1):
            return x
        crossed = self.mirror.crossed(lib, span, x)
        cells = computable(lib, self.mirror.border(lib, x, span))
        near = computable(lib, edge(lib, x, span, span.side))
        far = near if crossed is None else computable(lib, edge(lib, x, span, 1 - span.side))
        if lib.dtype(x).kind == "bool":  # NumPy stores 2*near - cell as True unless both are 0.
            if crossed is None:
                return near | cells
            return near | cells | (far & (crossed > 1))

        def continued(near: Array, far: Array, cells: Array) -> Array:
            turned = _turned(near, cells)
            if crossed is None:
                return turned
            # Two turns, one about each end, shift the signal by twice the ends' difference.
            drift = multiplier(lib, crossed // 2 * 2, near) * (near - far)
            is_beyond_the_first = crossed > 1
            shifted = lib.xp.where(crossed % 2 == 1, turned, cells) + drift
            return lib.xp.where(is_beyond_the_first, shifted, turned)

        return in_range(lib, continued, (near, far), cells)

    def formula(self, dtype: Dtype) -> Formula:
        return Formula(lambda of: _turned(of.edge, of.mirrored), self.mirror, self.mirror.apart)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object) -> list[Share]:
        crossed = self.mirror.crossed(lib, span, grad)
        shares = self.mirror.adjoint(lib, _signed(lib, grad, crossed), span)
        if crossed is None:
            return [*shares, onto_edge(lib, 2 * grad, span, span.side)]
        # How many times each cell holds the near end, and the far one.
        of_near = multiplier(lib, (crossed + 1) // 2 * 2, grad)
        of_far = multiplier(lib, crossed // 2 * -2, grad)
        shares.append(onto_edge(lib, grad * of_near, span, span.side))
        shares.append(onto_edge(lib, grad * of_far, span, 1 - span.side))
        return shares


class Antisymmetric(Mode):
    """-b -a | a b c | -c -b"""

    kinds = SIGNED
    linear_over = SUMMABLE

    def for_mask(self) -> Mode:
        return SYMMETRIC

    def depth(self, span: Span) -> int:
        return int(span.width)

    def border(self, lib: Adapter, x: Array, span: Span, value: object) -> Array:
        if lib.sizes.static(span.skip, span.size):  # It repeats, so a far window can come nearer.
            span = span.moved(span.skip % (2 * span.size), span.length)
        cells = computable(lib, SYMMETRIC.border(lib, x, span))
        return _signed(lib, cells, SYMMETRIC.crossed(lib, span, x))

    def formula(self, dtype: Dtype) -> Formula:
        return Formula(lambda of: -of.mirrored, SYMMETRIC, SYMMETRIC.apart)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object) -> list[Share]:
        return SYMMETRIC.adjoint(lib, _signed(lib, grad, SYMMETRIC.crossed(lib, span, grad)), span)


NAMED: dict[str, Mode] = {"antisymmetric": Antisymmetric("mode 'antisymmetric'")}
