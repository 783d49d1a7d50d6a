"""Arrays that are strided views of mutable memory: where they lie, and what kernels need."""

import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from operator import attrgetter
from typing import Concatenate, Literal, NamedTuple, TypeAlias, TypeGuard

from .array import Array, NativeDtype, Operand
from .sizes import INTEGERS, Shape, Sizes

Place: TypeAlias = Literal["host", "cuda", "other"]
Order: TypeAlias = tuple[int, ...]  # the axes from outermost to innermost

# The first item's address, its offset in items within the storage, the storage's bytes, the shape,
# and the strides in items.
Location: TypeAlias = tuple[int, int, int, Sequence[int], Sequence[int]]
Locate: TypeAlias = Callable[[Array], Location | None]
AllocateDense: TypeAlias = Callable[[Shape, NativeDtype], Array]
AllocateStrided: TypeAlias = Callable[[Shape, Sequence[int], NativeDtype], Array]

# backward(grad, needed, *kept), as `Memory.record` describes it. Python 3.10 needs the quotes.
Backward: TypeAlias = "Callable[Concatenate[Array, Sequence[bool], ...], Sequence[Array | None]]"

OUTSIDE_ITS_STORAGE = "the array reaches outside its storage, which may have been freed"

_MOST_CANDIDATES = 100_000  # that the search for a shared byte follows before it assumes one
_CHANNELS_LAST = {4: (0, 2, 3, 1), 5: (0, 2, 3, 4, 1)}  # the order for each rank that has it


class Layout(NamedTuple):
    """Where a strided array lies. Strides are in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    def reach(self) -> tuple[int, int]:
        """The half-open range of addresses that it touches, if it is not empty."""
        low = self.address
        high = self.address + self.itemsize
        for size, stride in zip(self.shape, self.strides, strict=True):
            move = (size - 1) * stride
            if move < 0:
                low += move
            else:
                high += move
        return low, high

    def overlaps(self, other: "Layout") -> bool:
        """Whether the two share a byte.

        They do if steps up from the lowest byte of one, and down from the highest byte of the
        other, can cover the gap between those. The steps are tried from the longest.
        """
        sizes = self.shape + other.shape
        if 0 in sizes:
            return False
        steps: Counter[int] = Counter()  # how often a step of each length can be taken
        for size, stride in zip(sizes, self.strides + other.strides, strict=True):
            if size > 1 and stride != 0:
                steps[abs(stride)] += size - 1
        slack = (self.itemsize - 1) + (other.itemsize - 1)  # the bytes to move within two items
        lowest, _ = self.reach()
        _, end = other.reach()
        gaps = {end - 1 - lowest}
        for stride in sorted(steps, reverse=True):
            unit = math.gcd(*steps)
            count = steps.pop(stride)
            coverable = slack + sum(step * times for step, times in steps.items())
            remainders = []  # for each gap, what steps of this length can leave to the shorter ones
            for gap in gaps:
                if gap % unit <= slack:
                    least = gap - min(count, gap // stride) * stride
                    remainders.append(range(least, min(gap, coverable) + 1, stride))
            if sum(map(len, remainders)) > _MOST_CANDIDATES:
                return True
            gaps = set().union(*remainders)
        return any(0 <= gap <= slack for gap in gaps)

    def overlaps_itself(self) -> bool:
        """Whether the strides fail to nest, as those of a broadcast or a sliding window do."""
        span = self.itemsize
        for stride, size in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if size > 1 and stride < span:
                return 0 not in self.shape
            span += (size - 1) * stride
        return False

    def is_dense(self, order: Order) -> bool:
        """Whether the axes, in that order, fill one block of memory."""
        return is_dense(INTEGERS, self.shape, self.strides, self.itemsize, order)

    def dense_order(self) -> Order | None:
        """The order of the axes, if it fills one block of memory."""
        order = tuple(sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis]))
        return order if self.is_dense(order) else None


class Memory:
    """The part of an adapter that knows where arrays lie, and what watches them."""

    # The C kernel reads arrays by the buffer protocol, or else through these functions.
    # `locate_if_plain` gives None for an array that no kernel on the host may read, and
    # `locate_if_free` also for one that is tracked. Once that has found one array,
    # `locate_another` does the same for others, and looks only at the array.
    locate: Locate | None = None
    locate_if_plain: Locate | None = None
    locate_if_free: Locate | None = None
    locate_another: Locate | None = None
    # The shape of an array that it may slice with no more checks, or else None.
    shape_if_plain: Callable[[Array], Shape | None] = attrgetter("shape")
    # It makes a result by `allocate(shape, dtype)`, or without the buffer protocol, by
    # `allocate(shape, strides, dtype)` and `address(result)`.
    allocate: AllocateDense | AllocateStrided | None = None
    address: Callable[[Array], int] | None = None
    # It is told the address and the bytes of a large array that `allocate` has made.
    prepare_pages: Callable[[int, int], None] | None = None
    new: Callable[[Array, Shape], Array]  # an unfilled array like the first, in C order
    new_mask: Callable[[Array, Shape], Array]  # the same, of booleans, for the C kernel

    def place(self, x: Array) -> Place | None:
        """Which kernel can move x's items. None unless its memory holds its values, and nothing
        but autograd watches it."""
        raise NotImplementedError

    def layout(self, x: Array) -> Layout:
        """Where an array that has a place lies."""
        raise NotImplementedError

    def order(self, x: Array) -> Order:
        """The order that a result keeps from x. See `kept_order`."""
        raise NotImplementedError

    def empty(self, like: Array, shape: tuple[int, ...], order: Order | None = None) -> Array:
        """An unfilled array, by default in the order that a result keeps from `like`."""
        raise NotImplementedError

    def arranged(self, x: Array, order: Order) -> Array:
        """A dense copy of x in that order."""
        result = self.empty(x, tuple(x.shape), order)
        result[...] = x
        return result

    def encode(self, value: Operand, like: Array) -> bytes:
        """The bytes of one checked value on the host."""
        raise NotImplementedError

    def threads(self, worth_starting: int) -> tuple[int, int]:
        """How many threads a kernel may use, and the handle of a library that lends them, or 0."""
        if worth_starting <= 1:
            return 1, 0
        if hasattr(os, "sched_getaffinity"):
            count = len(os.sched_getaffinity(0))
        else:
            count = os.cpu_count() or 1
        asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        if asked.isdecimal() and int(asked) > 0:
            count = min(count, int(asked))
        return min(count, worth_starting), 0

    def operator_threads(self) -> int:
        """How many threads the library's own operators share their work among."""
        return 1

    def tracked(self, *values: object) -> bool:
        """Whether autograd is recording what is done to any of these."""
        return False

    def place_when_recorded(self, x: Array) -> Place | None:
        """x's `place` if nothing watched it, or None if `record` cannot take x.

        A checkpoint runs a call twice, and takes the second run's saved arrays for the first's.
        Only one of the two may be watched, so what is saved must depend on this and not on `place`.
        """
        return None

    def record(
        self,
        forward: Callable[[], Array],
        backward: Backward,
        kept: tuple[Array, ...],
        *arrays: Array | None,
    ) -> Array:
        """`forward()` as one step for autograd, which saves the `kept` arrays and no others.

        `backward(grad, needed, *kept)` gives a gradient for each of the arrays, or None where
        `needed` says so. This is the only way in which a kernel gets a gradient.
        """
        raise NotImplementedError

    def attempt(self) -> AbstractContextManager[Callable[[], None]]:
        """A context for work that may be given up. It gives a function that undoes the work's
        traces in the library, such as the random numbers that were drawn."""
        return nullcontext(lambda: None)

    def is_watched(self, x: Array) -> bool:
        """Whether x is an ordinary array but for its class, which sees each function call."""
        return False

    def as_one_call(self, x: Array, function: Callable[[Array], Array]) -> Array | None:
        """Show a watched array's class one function of an ordinary array. None if it refuses."""
        raise NotImplementedError

    def unwritable(self, x: Array) -> str | None:
        """Why x cannot be written to, if so."""
        return None

    def takes_result(self, out: object, x: Array) -> TypeGuard[Array]:
        """Whether a kernel may be offered `out`, of which it then checks the strides."""
        return type(out) is type(x) and out.dtype == x.dtype and self.unwritable(out) is None

    def mark_written(self, x: Array) -> None:
        """Tell the library that a kernel has changed x."""


def is_dense(sizes: Sizes, shape: Shape, strides: Shape, unit: int, order: Order) -> bool:
    """Whether the items fill one block in that order. `unit` is the stride of one item."""
    step = unit
    for axis in reversed(order):
        if not sizes.equal(shape[axis], 1) and not sizes.equal(strides[axis], step):
            return False
        step = step * shape[axis]
    return True


def _descends(sizes: Sizes, strides: Shape, order: Order) -> bool:
    """Whether no stride is known to exceed the one before it in that order."""
    for position in range(1, len(order)):
        outer = strides[order[position - 1]]
        inner = strides[order[position]]
        if sizes.static(outer, inner) and outer < inner:
            return False
    return True


def kept_order(sizes: Sizes, shape: Shape, strides: Shape, unit: int) -> Order:
    """The order that a result keeps: channels-last, Fortran, or else C order."""
    ndim = len(shape)
    if ndim in _CHANNELS_LAST and sizes.equal(strides[1], unit) and not sizes.equal(shape[1], 1):
        channels_last = _CHANNELS_LAST[ndim]
        if _descends(sizes, strides, channels_last) and not sizes.equal(strides[-1], unit):
            return channels_last
    c_order = tuple(range(ndim))
    if is_dense(sizes, shape, strides, unit, c_order):
        return c_order
    fortran_order = c_order[::-1]
    return fortran_order if is_dense(sizes, shape, strides, unit, fortran_order) else c_order


def dense_strides(shape: Sequence[int], order: Sequence[int], unit: int) -> tuple[int, ...]:
    strides = [0] * len(shape)
    step = unit
    for axis in reversed(order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def inverse(order: Sequence[int]) -> Order:
    """The permutation of axes that undoes this one."""
    return tuple([order.index(axis) for axis in range(len(order))])
