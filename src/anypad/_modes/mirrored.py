"""The modes that mirror an axis about its ends."""

from dataclasses import dataclass

from .._adapters.tracing import importing
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import choice
from .._core.mode import Mode, Term
from .._core.plan import Span
from .._core.sizes import Shape, Sizes
from .borders import distances
from .copying import LAST, LAST_BUT_ONE, SIZE, ZERO, Copying


class Mirror(Copying):
    """It copies the axis up and then down again."""

    option = "reflect_type"

    def configured(self, setting: object) -> Mode:
        if choice("reflect_type", setting, "even", "odd") == "even":
            return self
        with importing():
            from .signed import Odd
        return Odd(f"{self.label} with reflect_type='odd'", self)

    @property
    def apart(self) -> Term:
        """The cells from one mirror to the next."""
        _, _, (_, top), _ = self.before  # The way back starts at cell `size + top`.
        return 1, top + 1

    def crossed(self, lib: Adapter, span: Span, like: Array) -> Array | None:
        """How many mirrors lie between each cell and its source. None if it is one for all."""
        _, offset = self.apart
        apart = lib.sizes.larger(span.size + offset, 1)
        farthest = span.skip + span.length
        if lib.sizes.static(apart, farthest) and farthest <= apart:
            return None
        return (distances(lib, span, like) - 1) // apart + 1


class _Reflect(Mirror):
    """c b | a b c d | c b"""

    library_pad = "reflect"
    library_pad_margin = 1


class _Symmetric(Mirror):
    """b a | a b c d | d c"""

    library_pad = "symmetric"
    library_pad_margin = 0


_ENDS_ONCE = (ZERO, SIZE, LAST_BUT_ONE, LAST_BUT_ONE)
_ENDS_TWICE = (ZERO, SIZE, LAST, SIZE)
REFLECT: Mirror = _Reflect("mode 'reflect'", _ENDS_ONCE, _ENDS_ONCE)
SYMMETRIC: Mirror = _Symmetric("mode 'symmetric'", _ENDS_TWICE, _ENDS_TWICE)


@dataclass(unsafe_hash=True)
class Ghosts(Mode):
    """A mode that makes each ghost cell from its image in the one mirror at the boundary."""

    on_node: bool  # The boundary lies on the edge sample, and not half a cell outside it.

    @property
    def mirror(self) -> Mirror:
        return REFLECT if self.on_node else SYMMETRIC

    def for_mask(self) -> Mode:
        return self.mirror

    def depth(self, span: Span) -> int:
        return int(span.width + 1 if self.on_node else span.width)

    def check_span(self, sizes: Sizes, span: Span, shape: Shape) -> None:
        super().check_span(sizes, span, shape)
        samples = span.size - 1 if self.on_node else span.size
        if sizes.falls_short(samples, span.width, f"{self.label} must have cells to mirror"):
            raise ValueError(
                f"{self.label} mirrors one inner sample for each ghost cell, and axis {span.axis} "
                f"has {samples} to mirror for a width of {span.width}; use a smaller width"
            )
