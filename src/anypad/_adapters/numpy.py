"""NumPy arrays, and whatever becomes one."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .._core.adapter import RAGGED, Adapter, Array, namespace
from .._core.dtypes import DTYPES, Dtype, Kind
from .._core.grammar import is_listed
from .._core.memory import Layout, Memory, is_dense
from .._core.sizes import Shape

_KINDS: dict[str, Kind] = {
    "f": "float", "c": "complex", "O": "object", "m": "duration", "M": "date",
}  # fmt: skip
_RAGGED = ("inhomogeneous", "not regular")  # what NumPy and Awkward say of rows that differ


@lru_cache(maxsize=128)
def describe(dtype: Any) -> Dtype:
    """Cached because NumPy works out a dtype's name anew each time."""
    kind = _KINDS.get(dtype.kind, "opaque")
    return DTYPES.get(dtype.name) or Dtype(str(dtype), kind, 8 * dtype.itemsize)


class NumpyMemory(Memory):
    new = staticmethod(lambda like, shape: np.empty(shape, like.dtype))
    new_mask = staticmethod(lambda like, shape: np.empty(shape, bool))
    allocate = staticmethod(np.empty)

    def place(self, x: Array) -> Any:
        return "other" if x.dtype.hasobject or not x.itemsize else "host"

    def layout(self, x: Array) -> Layout:
        return Layout(x.__array_interface__["data"][0], x.shape, x.strides, x.itemsize)

    def encode(self, value: Any, like: Array) -> bytes:
        return bytes(np.array(value, like.dtype).tobytes())

    def unwritable(self, x: Array) -> str | None:
        return None if x.flags.writeable else "it is read-only"


class NumpyAdapter(Adapter):
    name = "NumPy"
    every_integer = True
    memory = NumpyMemory()
    # Methods and ufuncs skip the Python that NumPy's functions run first.
    xp = namespace(
        np,
        astype=lambda x, dtype: x.astype(dtype, copy=False),
        concat=lambda arrays, axis: np.concatenate(arrays, axis, dtype=arrays[0].dtype),
        flip=lambda x, axis: x[(slice(None),) * axis + (slice(None, None, -1),)],
        max=np.maximum.reduce,
        min=np.minimum.reduce,
        permute_dims=lambda x, axes: x.transpose(axes),
        reshape=lambda x, shape: x.reshape(shape),
        stack=np.stack,
        sum=np.add.reduce,
        take=lambda x, index, axis: x.take(index.astype(np.intp, copy=False), axis),  # for 32 bits
    )

    def owns(self, value: object) -> bool:
        return isinstance(value, np.ndarray)

    def accept(self, array: Any) -> Array:
        try:
            return np.asarray(array)
        except ValueError as error:
            if not any(word in str(error) for word in _RAGGED):
                raise
            kind = ValueError if is_listed(array) else TypeError
            raise kind(f"cannot pad a ragged {type(array).__name__}: {RAGGED}") from error

    def signature(self, x: Array) -> Hashable:
        return x.shape, x.strides

    def dtype(self, x: Array) -> Dtype:
        return describe(x.dtype)

    def convert(self, value: Any, like: Array) -> Array:
        return np.asarray(value, like.dtype)

    def arange(self, count: int, like: Array) -> Array:
        return np.arange(count, dtype=np.int64)

    def copy(self, x: Array) -> Array:
        return x.copy(order="K")

    def stack(self, items: Sequence[Array]) -> Array:
        batch = self.memory.new(items[0], (len(items), *items[0].shape))
        for index, x in enumerate(items):
            batch[index, ...] = x
        return batch

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        if key is None:
            return np.sort(x, axis, "stable" if x.itemsize <= 2 else None)  # a radix sort
        return np.take_along_axis(x, np.argsort(key, axis, kind="stable"), axis)

    def finish(self, result: Array, like: Array, shape: Shape) -> Array:
        order = self.memory.order(like)
        dense = is_dense(self.sizes, result.shape, result.strides, result.itemsize, order)
        return result if dense else self.memory.arranged(result, order)

    def filters_faster(self, x: Array, *_: Any) -> bool:
        return x.dtype.char in "fd"

    def own_reduction(self, function: str, x: Array, axis: int) -> Array | None:
        if function in ("max", "min") and x.dtype.isbuiltin == 1:
            return getattr(self.xp, function)(x, axis, keepdims=True)
        known = self.dtype(x).name in DTYPES
        return None if known else getattr(np, function)(x, axis=axis, keepdims=True)


ADAPTER = NumpyAdapter()
