"""Memory order: which one a result keeps, and which bytes an array reaches."""

from collections.abc import Sequence
from typing import NamedTuple

from .sizes import INTEGERS, Size, Sizes


class Memory(NamedTuple):
    """Where a strided array lies. Strides are in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    def reach(self) -> tuple[int, int]:
        """The half-open range of addresses that it touches."""
        if 0 in self.shape:
            return self.address, self.address
        moves = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low, high = sum(m for m in moves if m < 0), sum(m for m in moves if m > 0)
        return self.address + low, self.address + high + self.itemsize

    def meets(self, other: "Memory") -> bool:
        """Whether the two ranges of addresses intersect."""
        (a, b), (c, d) = self.reach(), other.reach()
        return max(a, c) < min(b, d)

    def overlaps_itself(self) -> bool:
        """Whether the strides fail to nest, as those of a broadcast or a sliding window do."""
        span = self.itemsize
        for stride, size in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if size > 1 and stride < span:
                return 0 not in self.shape
            span += (size - 1) * stride
        return False

    def dense_order(self) -> tuple[int, ...] | None:
        """The axes from outermost to innermost, if it fills one block of memory in that order."""
        order = tuple(sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis]))
        return order if is_dense(INTEGERS, self.shape, self.strides, self.itemsize, order) else None


def is_dense(
    sizes: Sizes, shape: Sequence[Size], strides: Sequence[Size], unit: int, order: Sequence[int]
) -> bool:
    step = unit
    for axis in reversed(order):
        if not sizes.equal(shape[axis], 1) and not sizes.equal(strides[axis], step):
            return False
        step = step * shape[axis]
    return True


def kept_order(
    sizes: Sizes, shape: Sequence[Size], strides: Sequence[Size], unit: int
) -> tuple[int, ...]:
    """The result's axes from outermost to innermost: channels-last, Fortran, or else C order."""
    rows = tuple(range(len(shape)))
    if len(shape) in (4, 5) and sizes.equal(strides[1], unit) and not sizes.equal(shape[1], 1):
        last = (0, *rows[2:], 1)
        descending = all(
            not (sizes.static(strides[a]) and sizes.static(strides[b])) or strides[a] >= strides[b]
            for a, b in zip(last[:-1], last[1:], strict=True)  # noqa: RUF007 (compilers trace zip)
        )
        if descending and not sizes.equal(strides[-1], unit):
            return last
    if is_dense(sizes, shape, strides, unit, rows):
        return rows
    return rows[::-1] if is_dense(sizes, shape, strides, unit, rows[::-1]) else rows


def dense_strides(shape: Sequence[int], order: Sequence[int], unit: int) -> tuple[int, ...]:
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = unit
        unit *= max(shape[axis], 1)
    return tuple(strides)


def inverse(order: Sequence[int]) -> tuple[int, ...]:
    return tuple([order.index(axis) for axis in range(len(order))])
