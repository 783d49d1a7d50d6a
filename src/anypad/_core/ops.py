"""The few array operations that the core is written in, in array API terms."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .dtypes import DTYPES, Dtype, named
from .sizes import Size, Sizes, resized

Array: TypeAlias = Any
Index: TypeAlias = tuple[slice, ...]


def along(axis: int, ndim: int, part: slice) -> Index:
    return (slice(None),) * axis + (part,) + (slice(None),) * (ndim - axis - 1)


class Ops(Sizes):
    """Operations on one library's arrays. An adapter overrides those that it spells otherwise.

    `like` is an array whose device, and dtype unless one is named, the result takes.
    """

    name = "array API"
    mutable = True  # `assign` writes in place
    steps_back = True  # a slice may have a negative step
    every_integer = False  # arithmetic works on every integer type of 8 bits and more
    assigns_numbers = False  # `assign` stores a Python number exactly
    lazy = False  # intermediate results are fused or culled, and so cost nothing

    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def owns(self, value: object) -> bool:
        """Whether the value is an array of this library."""
        namespace = getattr(value, "__array_namespace__", None)
        return namespace is not None and namespace() is self.xp

    def as_traced(self, value: Any) -> Any:
        """A NumPy value as an array of this library, while its compiler hides the contents."""
        return value

    def shape(self, x: Array) -> tuple[Size, ...]:
        return tuple(x.shape)

    def check_axis(self, x: Array, axis: int) -> None:
        """Refuse an axis whose size cannot be computed with."""

    def dtype(self, x: Array) -> Dtype:
        for name, dtype in DTYPES.items():
            if hasattr(self.xp, name) and x.dtype == getattr(self.xp, name):
                return dtype
        return named(str(x.dtype))

    def native(self, name: str) -> Any:
        """The library's own object for a dtype."""
        return getattr(self.xp, name)

    def widest(self, kind: str, like: Array) -> str:
        """The name of the widest "int" or "float" on that array's device."""
        return kind + "64"

    def place(self, like: Array) -> dict[str, Any]:
        """Keywords that put a new array on that array's device."""
        return {"device": like.device}

    # New arrays

    def scalar(self, value: Any, like: Array) -> Array:
        """A 0-d array of a Python number that the dtype holds."""
        return self.xp.full((), value, dtype=like.dtype, **self.place(like))

    def convert(self, value: Any, like: Array) -> Array:
        """Nested lists, a NumPy array or one of this library's, as an array to go with `like`."""
        if self.owns(value):
            value = self.cast(value, like)
        return self.xp.asarray(value, dtype=like.dtype, **self.place(like))

    def arange(self, count: Size, like: Array) -> Array:
        dtype = self.native(self.widest("int", like))
        return self.xp.arange(count, dtype=dtype, **self.place(like))

    def number(self, size: Size, like: Array) -> Any:
        """A size, in a form that can enter arithmetic with `like`."""
        return size

    def remainder(self, x: Array, size: Size) -> Array:
        return x % size

    def copy(self, x: Array) -> Array:
        return self.xp.asarray(x, copy=True)

    def astype(self, x: Array, name: str) -> Array:
        return self.xp.astype(x, self.native(name))

    def cast(self, x: Array, like: Array) -> Array:
        return x if x.dtype == like.dtype else self.xp.astype(x, like.dtype)

    # Moving data. These must keep every bit.

    def cut(self, x: Array, axis: int, start: Size, stop: Size) -> Array:
        return x[along(axis, len(x.shape), slice(start, stop))]

    def every(self, x: Array, axis: int, start: Size, count: Size, step: int) -> Array:
        """`count` cells, `step` apart."""
        return x[along(axis, len(x.shape), slice(start, start + (count - 1) * step + 1, step))]

    def flip(self, x: Array, axis: int) -> Array:
        return self.xp.flip(x, axis=axis)

    def take(self, x: Array, index: Array, axis: int) -> Array:
        """Gather along an axis. The index is 1-D and in bounds."""
        return self.xp.take(x, index, axis=axis)

    def concat(self, pieces: Sequence[Array], axis: int) -> Array:
        return self.xp.concat(list(pieces), axis=axis)

    def broadcast(self, x: Array, shape: tuple[Size, ...]) -> Array:
        return self.xp.broadcast_to(x, shape)

    def reshape(self, x: Array, shape: tuple[Size, ...]) -> Array:
        return self.xp.reshape(x, shape)

    def permute(self, x: Array, axes: tuple[int, ...]) -> Array:
        return self.xp.permute_dims(x, axes)

    def where(self, condition: Array, a: Array, b: Array) -> Array:
        return self.xp.where(condition, a, b)

    def assign(self, x: Array, index: Index, value: Array) -> Array:
        """Write into part of an array, and return the array that holds the result."""
        x[index] = value
        return x

    def accumulate(self, x: Array, axis: int, start: Size, stop: Size, value: Array) -> Array:
        """Add to some cells along an axis of an array that the caller owns."""
        total = self.cut(x, axis, start, stop) + value
        if self.mutable:
            return self.assign(x, along(axis, len(x.shape), slice(start, stop)), total)
        before, after = self.cut(x, axis, 0, start), self.cut(x, axis, stop, self.shape(x)[axis])
        return self.concat([before, total, after], axis)

    def border(self, cells: Array, x: Array, axis: int, length: Size) -> Array:
        """Broadcast some cells to a border of x that is ready to be joined to it."""
        return self.broadcast(cells, resized(self.shape(x), axis, length))

    def of_chunks(self) -> Any:
        """The operations on the arrays that a user's function is handed."""
        return self

    def piece_length(self, x: Array, axis: int) -> int | None:
        """The most cells along an axis that one piece of a border should have, if x is chunked."""
        return None

    # Reductions, all of which keep the axis

    def sum(self, x: Array, axis: int, name: str | None = None) -> Array:
        dtype = x.dtype if name is None else self.native(name)
        return self.xp.sum(x, axis=axis, dtype=dtype, keepdims=True)

    def max(self, x: Array, axis: int) -> Array:
        return self.xp.max(x, axis=axis, keepdims=True)

    def min(self, x: Array, axis: int) -> Array:
        return self.xp.min(x, axis=axis, keepdims=True)

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        """Sort, or with a key, reorder stably by it."""
        if key is None:
            return self.xp.sort(x, axis=axis, stable=False)
        return self.xp.take_along_axis(x, self.xp.argsort(key, axis=axis, stable=True), axis=axis)

    def own_statistic(self, mode: str, x: Array, axis: int) -> Array | None:
        """The library's own statistic, where that is known to equal NumPy's."""
        return None

    def map_rows(self, function: Callable[[Array], Array], x: Array) -> Array:
        """Apply a function to a private copy of each row of a matrix."""
        rows = [function(self.copy(x[i, :])) for i in range(x.shape[0])]
        return self.xp.stack(rows)
