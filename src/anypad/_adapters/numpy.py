"""NumPy arrays, and whatever becomes one."""

from collections import UserList, deque
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np

from .._core.adapter import RAGGED, Adapter, namespace
from .._core.array import Array
from .._core.dtypes import DTYPES, Dtype, Kind
from .._core.grammar import is_listed, show
from .._core.memory import Layout, Memory, is_dense
from .._core.sizes import Shape
from .._core.values import is_quantity

_KINDS: dict[str, Kind] = {
    "f": "float", "c": "complex", "O": "object", "m": "duration", "M": "date",
}  # fmt: skip
_RAGGED = ("inhomogeneous", "not regular")  # what NumPy and Awkward say of rows that differ
_MOST_AXES = 64
_NESTING = (list, tuple, deque, UserList)
_PLAIN_CELLS = {bool, int, float, complex, str}


@lru_cache(maxsize=128)
def describe(dtype: Any) -> Dtype:
    """Cached because NumPy works out a dtype's name anew each time."""
    kind = _KINDS.get(dtype.kind, "opaque")
    return DTYPES.get(dtype.name) or Dtype(str(dtype), kind, 8 * dtype.itemsize)


def _check_entries(rows: Sequence[Any]) -> None:
    """Refuse nested lists that hold a unit or a mask, which NumPy would drop."""
    for _ in range(_MOST_AXES):
        kinds = set(map(type, rows))
        if kinds <= _PLAIN_CELLS:
            return
        columns: Any = tuple([kind for kind in kinds if hasattr(kind, "quantity")])  # of astropy's
        has_unit = columns and any(row.unit for row in rows if isinstance(row, columns))
        if has_unit or any(is_quantity(kind) for kind in kinds):
            raise TypeError(
                "cannot pad a list of quantities: their units would be lost; make it one quantity"
            )
        masked = tuple([k for k in kinds if hasattr(k, "recordmask") or hasattr(k, "unmasked")])
        if masked and any(np.ma.is_masked(row) for row in rows if isinstance(row, masked)):
            raise TypeError(
                "cannot pad a list with masked cells: its mask would be lost; make it one masked "
                "array, as numpy.ma.stack does"
            )
        nested = tuple([kind for kind in kinds if issubclass(kind, _NESTING)])
        labelled: Any = tuple([kind for kind in kinds if hasattr(kind, "coords")])
        if not nested and not labelled:
            return
        inner = [row.data for row in rows if isinstance(row, labelled)]
        rows = [*chain.from_iterable(row for row in rows if isinstance(row, nested)), *inner]


def _as_array(value: Any) -> Array:
    """Lists, a number or an array-like, as an array."""
    if isinstance(value, _NESTING):
        _check_entries(value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        if not any(word in str(error) for word in _RAGGED):
            raise
        kind = ValueError if is_listed(value) else TypeError
        raise kind(f"cannot pad a ragged {type(value).__name__}: {RAGGED}") from error
    if array.ndim or array.dtype != object or isinstance(value, Number):
        return array
    if hasattr(value, "shape") and hasattr(value, "__getitem__"):  # as a section of a FITS file
        return np.asarray(value[...])
    raise TypeError(f"cannot pad {show(value)}, which is no array; give an array or a list")


def _check_nothing_is_lost(value: Any, stored: Array) -> None:
    """NumPy cuts text to the dtype's length, and lets a date wrap around its unit's range."""
    if stored.dtype.kind in "SU":
        if (np.asarray(value, stored.dtype.kind) != stored).any():
            raise ValueError("the text is too long")
    elif np.asarray(value).dtype.kind not in "iub":
        # A value in a finer unit than the array's is cut, as a float is for an integer.
        own = np.asarray(value, stored.dtype.kind + "8")
        is_coarser = np.promote_types(own.dtype, stored.dtype) != own.dtype
        if is_coarser and (stored.astype(own.dtype).view("i8") != own.view("i8")).any():
            raise OverflowError("it is outside the unit's range")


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
    package = "numpy"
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
        return np.asarray(array) if isinstance(array, np.ndarray) else _as_array(array)

    def signature(self, x: Array) -> Hashable:
        return x.shape, x.strides

    def dtype(self, x: Array) -> Dtype:
        return describe(x.dtype)

    def convert(self, value: Any, like: Array) -> Array:
        if hasattr(type(value), "to_numpy") and like.dtype.kind in "mM":
            value = value.to_numpy()  # NumPy refuses pandas's NaT, and drops its nanoseconds.
        result = np.asarray(value, like.dtype)
        if result.dtype.kind in "SUmM":
            _check_nothing_is_lost(value, result)
        return result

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

    def own_reduction(self, function: str, x: Array, axis: int) -> Array | None:
        if function in ("max", "min") and x.dtype.isbuiltin == 1:
            return getattr(self.xp, function)(x, axis, keepdims=True)
        known = self.dtype(x).name in DTYPES
        return None if known else getattr(np, function)(x, axis=axis, keepdims=True)


ADAPTER = NumpyAdapter()
