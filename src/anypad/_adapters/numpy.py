"""NumPy arrays, and whatever becomes one."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from .._core.dtypes import DTYPES, Dtype, Kind
from .._core.layout import Memory, inverse
from .._core.ops import Array
from .._core.values import is_number
from .base import Call
from .on_host import HostAdapter

_KINDS: dict[str, Kind] = {
    "f": "float", "c": "complex", "O": "object", "m": "duration", "M": "date",
}  # fmt: skip
_STATISTICS = {"maximum": np.max, "minimum": np.min, "mean": np.mean, "median": np.median}


@lru_cache(maxsize=128)
def describe(dtype: Any) -> Dtype:
    """Cached because NumPy works out a dtype's name anew each time."""
    return DTYPES.get(dtype.name) or Dtype(
        str(dtype), _KINDS.get(dtype.kind, "opaque"), 8 * dtype.itemsize
    )


class NumpyLike:
    """What NumPy and CuPy spell alike, and otherwise than the standard."""

    xp: Any
    every_integer = True

    def dtype(self, x: Array) -> Dtype:
        return describe(x.dtype)

    def native(self, name: str) -> Any:
        return np.dtype(name)

    def place(self, like: Array) -> dict[str, Any]:
        return {}

    def astype(self, x: Array, name: str) -> Array:
        return x.astype(name, copy=False)

    def cast(self, x: Array, like: Array) -> Array:
        return x.astype(like.dtype, copy=False)

    def copy(self, x: Array) -> Array:
        return x.copy(order="K")

    def permute(self, x: Array, axes: tuple[int, ...]) -> Array:
        return x.transpose(axes)

    def sum(self, x: Array, axis: int, name: str | None = None) -> Array:
        total = x.sum(axis=axis, dtype=name, keepdims=True)
        return total if name else total.astype(x.dtype, copy=False)

    def accumulate(self, x: Array, axis: int, start: int, stop: int, value: Array) -> Array:
        x[(slice(None),) * axis + (slice(start, stop),)] += value
        return x

    def allocator(self, shape: tuple[int, ...], order: tuple[int, ...], like: Array) -> Call:
        empty = self.xp.empty
        if order == tuple(range(len(shape))):
            return lambda x: empty(shape, x.dtype)
        stored, back = tuple(shape[axis] for axis in order), inverse(order)
        return lambda x: empty(stored, x.dtype).transpose(back)

    def encode(self, value: Any, like: Array) -> bytes:
        return bytes(np.array(value, like.dtype).tobytes())


class NumpyAdapter(NumpyLike, HostAdapter):
    name = "NumPy"
    assigns_numbers = True

    def cacheable(self, kind: type) -> bool:
        return kind is np.ndarray

    def accept(self, array: Any) -> Array:
        return np.asarray(array)

    def owns(self, value: object) -> bool:
        return isinstance(value, np.ndarray)

    def signature(self, x: Array) -> Hashable:
        return x.shape, x.strides, x.dtype

    def scalar(self, value: Any, like: Array) -> Array:
        return self.convert(value, like)

    def convert(self, value: Any, like: Array) -> Array:
        return np.asarray(value, like.dtype)

    def concat(self, pieces: Any, axis: int) -> Array:
        return np.concatenate(pieces, axis, dtype=pieces[0].dtype)  # keeps the byte order

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        if key is None:
            return np.sort(x, axis, "stable" if x.itemsize <= 2 else None)  # a radix sort
        return np.take_along_axis(x, np.argsort(key, axis, kind="stable"), axis)

    def own_statistic(self, mode: str, x: Array, axis: int) -> Array | None:
        ordered = mode in ("maximum", "minimum") and x.dtype.isbuiltin == 1
        if ordered or self.dtype(x).name not in DTYPES:
            return _STATISTICS[mode](x, axis=axis, keepdims=True)
        return None

    def memory(self, x: Array) -> Memory:
        return Memory(x.__array_interface__["data"][0], x.shape, x.strides, x.itemsize)

    def movable(self, x: Array) -> bool:
        return not x.dtype.hasobject and x.itemsize > 0

    def on_host(self, value: Any) -> bool:
        return is_number(value) or value.ndim == 0

    def strip_bytes(self, x: Array) -> int:
        return 1 << 19

    def same_device(self, a: Array, b: Array) -> bool:
        return True

    def unwritable(self, x: Array) -> str | None:
        return None if x.flags.writeable else "it is read-only"

    def overlap(self, a: Array, b: Array) -> bool:
        return bool(np.may_share_memory(a, b, max_work=100_000))


NUMPY = NumpyAdapter(np)
