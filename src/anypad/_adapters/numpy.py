"""NumPy arrays, and whatever becomes one."""

from collections import UserList, deque
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import chain
from numbers import Number
from typing import Any, TypeGuard

import numpy as np

from .._core.adapter import RAGGED, Adapter, namespace
from .._core.array import Operand
from .._core.dtypes import DTYPES, Dtype, Kind
from .._core.grammar import is_listed, show
from .._core.memory import Layout, Memory, Order, Place, inverse, is_dense, kept_order
from .._core.sizes import INTEGERS, Shape, Size
from .._core.values import is_quantity
from .versions import is_older

_KINDS: dict[str, Kind] = {
    "f": "float", "c": "complex", "O": "object", "m": "duration", "M": "date",
}  # fmt: skip
_RAGGED = ("inhomogeneous", "not regular")  # what NumPy and Awkward say of rows that differ
_TAKES_RAGGED_LISTS = is_older(np.__version__, (1, 24))  # It makes an array of objects of them.
_MOST_AXES = 64
_MOST_RADIX_BYTES = 2  # For items up to this size, NumPy's stable sort is a radix sort.
_COMPILED_IN = 1  # the value of `dtype.isbuiltin` for one of NumPy's own types
_NESTING = (list, tuple, deque, UserList)
_PLAIN_CELLS = {bool, int, float, complex, str}


@lru_cache(maxsize=128)
def describe(dtype: np.dtype) -> Dtype:
    """Cached because NumPy works out a dtype's name anew each time."""
    if dtype.name in DTYPES:
        return DTYPES[dtype.name]
    return Dtype(str(dtype), _KINDS.get(dtype.kind, "opaque"), 8 * dtype.itemsize)


def _check_entries(rows: Sequence[Any]) -> None:
    """Refuse nested lists that hold a unit or a mask, which NumPy would drop."""
    for _ in range(_MOST_AXES):  # Each turn looks at one level of the nesting.
        kinds: set[Any] = set(map(type, rows))
        if kinds <= _PLAIN_CELLS:
            return

        column_kinds = tuple([kind for kind in kinds if hasattr(kind, "quantity")])  # astropy's
        has_unit = any(map(is_quantity, kinds))
        if column_kinds and not has_unit:
            has_unit = any(row.unit for row in rows if isinstance(row, column_kinds))
        if has_unit:
            raise TypeError(
                "cannot pad a list of quantities: their units would be lost; make it one quantity"
            )

        masked_kinds = tuple(
            [kind for kind in kinds if hasattr(kind, "recordmask") or hasattr(kind, "unmasked")]
        )
        if masked_kinds and any(
            np.ma.is_masked(row) for row in rows if isinstance(row, masked_kinds)
        ):
            raise TypeError(
                "cannot pad a list with masked cells: its mask would be lost; make it one masked "
                "array, as numpy.ma.stack does"
            )

        nested_kinds = tuple([kind for kind in kinds if issubclass(kind, _NESTING)])
        labelled_kinds = tuple([kind for kind in kinds if hasattr(kind, "coords")])
        if not nested_kinds and not labelled_kinds:
            return
        unlabelled = [row.data for row in rows if isinstance(row, labelled_kinds)]
        nested = [row for row in rows if isinstance(row, nested_kinds)]
        rows = [*chain.from_iterable(nested), *unlabelled]


def _says_ragged(error: Exception) -> bool:
    return any(word in str(error) for word in _RAGGED)


def _raise_if_ragged(rows: object) -> None:
    """Given a dtype, every NumPy refuses ragged lists, before it converts any cell."""
    try:
        np.asarray(rows, bool)
    except (TypeError, ValueError) as error:
        if _says_ragged(error):
            raise


def _as_array(value: object) -> np.ndarray:
    """Lists, a number or an array-like, as an array."""
    if isinstance(value, _NESTING):
        _check_entries(value)
    try:
        if _TAKES_RAGGED_LISTS and is_listed(value):
            _raise_if_ragged(value)
        array = np.asarray(value)
    except ValueError as error:
        if not _says_ragged(error):
            raise
        error_type = ValueError if is_listed(value) else TypeError
        raise error_type(f"cannot pad a ragged {type(value).__name__}: {RAGGED}") from error
    if array.ndim > 0 or array.dtype != object or isinstance(value, Number):
        return array
    if hasattr(value, "shape") and hasattr(value, "__getitem__"):  # as a section of a FITS file
        return np.asarray(value[...])
    raise TypeError(f"cannot pad {show(value)}, which is no array; give an array or a list")


def _check_nothing_is_lost(value: object, stored: np.ndarray) -> None:
    """NumPy cuts text to the dtype's length, and lets a date wrap around its unit's range."""
    if stored.dtype.kind in "SU":
        if (np.asarray(value, stored.dtype.kind) != stored).any():
            raise ValueError("the text is too long")
        return
    kind = np.asarray(value).dtype.kind
    if kind not in "iub" and not np.isnat(stored).all():
        if kind in "mM" and kind != stored.dtype.kind:
            raise TypeError("a date is no duration")
        # A value in a finer unit than the array's is cut, as a float is for an integer.
        own = np.asarray(value, stored.dtype.kind + "8")
        is_coarser = np.promote_types(own.dtype, stored.dtype) != own.dtype
        if is_coarser and (stored.astype(own.dtype).view("i8") != own.view("i8")).any():
            raise OverflowError("it is outside the unit's range")


class NumpyMemory(Memory):
    new = staticmethod(lambda like, shape: np.empty(shape, like.dtype))
    new_mask = staticmethod(lambda like, shape: np.empty(shape, bool))
    allocate = staticmethod(np.empty)

    def place(self, x: np.ndarray) -> Place:
        return "other" if x.dtype.hasobject or x.itemsize == 0 else "host"

    def layout(self, x: np.ndarray) -> Layout:
        address, _ = x.__array_interface__["data"]
        return Layout(address, x.shape, x.strides, x.itemsize)

    def order(self, x: np.ndarray) -> Order:
        return kept_order(INTEGERS, x.shape, x.strides, x.itemsize)

    def empty(self, like: np.ndarray, shape: Shape, order: Order | None = None) -> np.ndarray:
        if order is None:
            order = self.order(like)
        stored: np.ndarray = self.new(like, tuple([shape[axis] for axis in order]))
        if list(order) == sorted(order):
            return stored
        return stored.transpose(inverse(order))

    def encode(self, value: Operand, like: np.ndarray) -> bytes:
        return bytes(np.array(value, like.dtype).tobytes())

    def unwritable(self, x: np.ndarray) -> str | None:
        return None if x.flags.writeable else "it is read-only"


class NumpyAdapter(Adapter):
    name = "NumPy"
    package = "numpy"
    every_integer = True
    has_scatter = True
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

    def owns(self, value: object) -> TypeGuard[np.ndarray]:
        return isinstance(value, np.ndarray)

    def accept(self, array: object) -> np.ndarray:
        return np.asarray(array) if isinstance(array, np.ndarray) else _as_array(array)

    def signature(self, x: np.ndarray) -> Hashable:
        return x.shape, x.strides

    def dtype(self, x: np.ndarray) -> Dtype:
        return describe(x.dtype)

    def native_dtype(self, name: str, spelled: object) -> np.dtype | None:
        if name not in np.sctypeDict:  # bfloat16 is there once ml_dtypes has been imported.
            return None
        dtype = np.dtype(name)
        is_swapped = isinstance(spelled, str) and spelled.startswith(dtype.newbyteorder().str[0])
        if is_swapped or (isinstance(spelled, np.dtype) and not spelled.isnative):
            return dtype.newbyteorder()
        return dtype

    def convert(self, value: Any, like: np.ndarray) -> np.ndarray:
        if hasattr(type(value), "to_numpy") and like.dtype.kind in "mM":
            value = value.to_numpy()  # NumPy refuses pandas's NaT, and drops its nanoseconds.
        result = np.asarray(value, like.dtype)
        if result.dtype.kind in "SUmM":
            _check_nothing_is_lost(value, result)
        return result

    def placed(self, cells: np.ndarray, like: np.ndarray) -> np.ndarray:
        return cells

    def host_cells(self, x: np.ndarray) -> np.ndarray | None:
        return x.compressed() if hasattr(x, "mask") else np.atleast_1d(x)

    def host_integers(self, x: np.ndarray) -> np.ndarray | None:
        return x

    def arange(self, count: Size, like: np.ndarray) -> np.ndarray:
        return np.arange(count, dtype=np.int64)

    def copy(self, x: np.ndarray) -> np.ndarray:
        return x.copy(order="K")

    def stack(self, items: Sequence[np.ndarray]) -> np.ndarray:
        batch = self.memory.new(items[0], (len(items), *items[0].shape))
        for index, x in enumerate(items):
            batch[index, ...] = x
        return batch

    def scatter_add(self, x: np.ndarray, index: np.ndarray, rows: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # The C kernel does not warn either.
            np.add.at(x, index.astype(np.intp, copy=False), rows)
        return x

    def running_sum(self, x: np.ndarray) -> np.ndarray:
        return x.cumsum()

    def sort(self, x: np.ndarray, axis: int, key: np.ndarray | None = None) -> np.ndarray:
        if key is None:
            return np.sort(x, axis, "stable" if x.itemsize <= _MOST_RADIX_BYTES else None)
        return np.take_along_axis(x, np.argsort(key, axis, kind="stable"), axis)

    def finish(self, result: np.ndarray, like: np.ndarray, shape: Shape) -> np.ndarray:
        order = self.memory.order(like)
        if is_dense(self.sizes, result.shape, result.strides, result.itemsize, order):
            return result
        return self.memory.arranged(result, order)

    def own_reduction(self, function: str, x: np.ndarray, axis: int) -> np.ndarray | None:
        if function in ("max", "min") and x.dtype.isbuiltin == _COMPILED_IN:
            return getattr(self.xp, function)(x, axis, keepdims=True)
        if self.dtype(x).name in DTYPES:
            return None
        return getattr(np, function)(x, axis=axis, keepdims=True)


ADAPTER = NumpyAdapter()
