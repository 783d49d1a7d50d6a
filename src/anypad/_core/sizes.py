"""Questions about sizes, which a compiler may have replaced with symbols."""

from typing import Any, TypeAlias

Size: TypeAlias = Any  # an int, or a library's symbol for one: add it, but do not hash or compare
Shape: TypeAlias = tuple[Size, ...]


class Sizes:
    """Answers for plain integers. A library with symbolic sizes overrides them."""

    def symbol(self, value: Any) -> Size | None:
        """The size that something other than an int stands for, if it does."""
        return None

    def static(self, *sizes: Size) -> bool:
        """Whether each size is a fixed number that Python may branch on."""
        return set(map(type, sizes)) <= {int}

    def less(self, a: Size, b: Size) -> bool:
        """Whether a < b, for checks. False where that cannot be decided."""
        return isinstance(a, int) and isinstance(b, int) and a < b

    def equal(self, a: Size, b: Size) -> bool:
        """Whether a == b for certain. Never constrains a symbol."""
        return isinstance(a, int) and isinstance(b, int) and a == b

    def at_least(self, size: Size, least: Size) -> bool:
        """Whether size >= least for every input that a trace accepts. Never constrains a symbol."""
        return isinstance(size, int) and isinstance(least, int) and size >= least

    def larger(self, a: Size, b: Size) -> Size:
        return a if a > b else b

    def check_axis(self, axis: int, size: Size, *widths: Size) -> None:
        """Refuse, now or when the graph runs, a size or a width that cannot be padded with."""

    def any_zero(self, shape: Shape) -> bool:
        return 0 in shape if self.static(*shape) else any(self.equal(size, 0) for size in shape)

    def differ(self, a: Shape, b: Shape) -> bool:
        """Whether two shapes differ for certain."""
        if len(a) != len(b):
            return True
        return any(self.less(m, n) or self.less(n, m) for m, n in zip(a, b, strict=True))


INTEGERS = Sizes()


def resized(shape: Shape, axis: int, size: Size) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])
