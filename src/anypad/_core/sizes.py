"""Questions about sizes, which a compiler may have replaced with symbols."""

from typing import Any, TypeAlias

Size: TypeAlias = Any  # an int, or a library's symbol for one: add it, but do not hash or compare


class Sizes:
    """Answers for plain integers. A library with symbolic sizes overrides them."""

    def symbol(self, value: Any) -> Size | None:
        """The size that something other than an int stands for, if it does."""
        return None

    def static(self, size: Size) -> bool:
        """Whether the size is a fixed number that Python may branch on."""
        return isinstance(size, int)

    def less(self, a: Size, b: Size) -> bool:
        """Whether a < b, for checks. False where that cannot be decided."""
        return self.static(a) and self.static(b) and bool(a < b)

    def equal(self, a: Size, b: Size) -> bool:
        """Whether a == b for certain. Never constrains a symbol."""
        return self.static(a) and self.static(b) and bool(a == b)

    def larger(self, a: Size, b: Size) -> Size:
        return a if a > b else b

    def smaller(self, a: Size, b: Size) -> Size:
        return a + b - self.larger(a, b)

    def differ(self, a: Size, b: Size) -> bool:
        return self.less(a, b) or self.less(b, a)

    def shapes_differ(self, a: tuple[Size, ...], b: tuple[Size, ...]) -> bool:
        return len(a) != len(b) or any(self.differ(m, n) for m, n in zip(a, b, strict=True))


INTEGERS = Sizes()


def resized(shape: tuple[Size, ...], axis: int, size: Size) -> tuple[Size, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])
