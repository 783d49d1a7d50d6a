"""The modes that mirror an axis about its ends."""

from dataclasses import dataclass
from typing import Any

from .._adapters.tracing import importing
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import choice
from .._core.mode import Mode
from .._core.plan import Span
from .._core.sizes import Shape, Sizes
from .borders import distances
from .copying import LAST, SIZE, ZERO, Copying, Term


class Mirror(Copying):
    option = "reflect_type"

    def configured(self, setting: Any) -> Mode:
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
        apart, farthest = lib.sizes.larger(span.size + self.apart[1], 1), span.skip + span.length
        if lib.sizes.static(apart, farthest) and farthest <= apart:
            return None
        return (distances(lib, span, like) - 1) // apart + 1


# c b | a b c d | c b
REFLECT = Mirror("mode 'reflect'", *[(ZERO, SIZE, (1, -2), (1, -2))] * 2)
# b a | a b c d | d c
SYMMETRIC = Mirror("mode 'symmetric'", *[(ZERO, SIZE, LAST, SIZE)] * 2)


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
        return int(span.width + self.on_node)

    def check_span(self, sizes: Sizes, span: Span, shape: Shape) -> None:
        super().check_span(sizes, span, shape)
        samples = span.size - int(self.on_node)
        if sizes.falls_short(samples, span.width, f"{self.label} must have cells to mirror"):
            raise ValueError(
                f"{self.label} mirrors one inner sample for each ghost cell, and axis {span.axis} "
                f"has {samples} to mirror for a width of {span.width}; use a smaller width"
            )
