"""Questions about sizes, which a compiler may have replaced with symbols."""

from collections.abc import Mapping
from typing import TypeAlias

from .array import Array

# An int, or a library's symbol for one. Add it, but do not hash it, and ask `Sizes` to compare it.
Size: TypeAlias = int
Shape: TypeAlias = tuple[Size, ...]
PartialShape: TypeAlias = tuple[Size | None, ...]  # None is a size that is not known.


class Sizes:
    """Answers for plain integers. A library with symbolic sizes overrides them."""

    def symbol(self, value: object) -> Size | None:
        """The size that something other than an int stands for, if it does."""
        return None

    def static(self, *sizes: Size) -> bool:
        """Whether each size is a fixed number that Python may branch on."""
        return set(map(type, sizes)) <= {int}

    def pinned(self, size: Size) -> int | None:
        """A symbol's value in this call, if the compiler will make a new graph for another."""
        return None

    def less(self, a: Size, b: Size) -> bool:
        """Whether a < b. False where that cannot be decided."""
        return isinstance(a, int) and isinstance(b, int) and a < b

    def falls_short(self, size: Size, least: Size, rule: str) -> bool:
        """`less`, for a check whose caller then raises. See `require` for when it is undecided."""
        return isinstance(size, int) and isinstance(least, int) and size < least

    def require(self, margin: Size, rule: str) -> None:
        """Check that a margin is not negative, where a trace may not know it.

        `rule` says why, as a clause. The check goes into the graph at once. If it needs an array to
        hang on, the sizes from `noting` keep it until `enforced` is called. If no graph can hold
        the check, the trace is refused.
        """

    def require_among(self, size: Size, allowed: list[Size], rule: str) -> None:
        """`require` a size to be one of some others."""
        product = 1
        for other in allowed:
            if self.equal(size, other):
                return
            product = product * (size - other)
        # The product is zero just if one of its factors is.
        self.require(product, rule)
        self.require(-product, rule)

    def noting(self) -> "Sizes":
        """Sizes for one call, which note what its graph must check.

        It is this very object unless such a graph is being made.
        """
        return self

    def enforced(self, x: Array, may_copy: bool = False) -> Array:
        """x, or a view of it, through steps that raise when the graph runs if a noted check fails.

        With `may_copy`, x is small, and the checks may be for an empty axis.
        """
        return x

    def enforced_by(self, smaller: Size, larger: Size) -> tuple[Size, Size]:
        """An axis's two widths, made so that they carry the noted checks into any library's pad."""
        return smaller, larger

    def equal(self, a: Size, b: Size) -> bool:
        """Whether a == b for certain. Never constrains a symbol."""
        return isinstance(a, int) and isinstance(b, int) and a == b

    def at_least(self, size: Size, least: Size) -> bool:
        """Whether size >= least for every input that a trace accepts. Never constrains a symbol."""
        return isinstance(size, int) and isinstance(least, int) and size >= least

    def larger(self, a: Size, b: Size) -> Size:
        return a if a > b else b

    def check_axis(self, axis: int, size: Size) -> None:
        """Refuse an axis whose size is not known and has no symbol."""

    def any_zero(self, shape: Shape) -> bool:
        """Whether a shape has no cells for certain."""
        if self.static(*shape):
            return 0 in shape
        return any(self.equal(size, 0) for size in shape)

    def differ(self, a: Shape, b: Shape) -> bool:
        """Whether two shapes differ for certain."""
        if len(a) != len(b):
            return True
        return any(self.less(m, n) or self.less(n, m) for m, n in zip(a, b, strict=True))


INTEGERS = Sizes()


def resized(shape: Shape, axis: int, size: Size) -> Shape:
    """The shape with another size on one non-negative axis."""
    return (*shape[:axis], size, *shape[axis + 1 :])


def shrunk(shape: Shape, halos: Mapping[int, int]) -> Shape:
    """The shape with so many cells less on some non-negative axes."""
    return tuple([size - halos.get(axis, 0) for axis, size in enumerate(shape)])
