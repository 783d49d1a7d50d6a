"""Reading starts, lengths and offsets.

Those that are at hand become a NumPy array, which the caller checks. Those that are traced or on a
GPU are never read, so the caller must make any value of theirs safe.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

from .._adapters import adapter_for, is_cached, is_wrapper
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import INTEGER
from .._core.grammar import is_listed, length, show, without_table
from .._core.sizes import Size, Sizes
from .._core.values import refuse_masked

if TYPE_CHECKING:
    import numpy as np

_LARGEST_INT64 = 2**63 - 1


@dataclass
class Numbers:
    """Integers in the type that their library indexes with. On the host, they are a copy."""

    lib: Adapter
    array: Array
    on_host: bool

    def beside(self, lib: Adapter, x: Array, *sizes: Size) -> "Numbers":
        """The numbers in a form that can be added to those sizes, which NumPy cannot trace."""
        if not self.on_host or lib.sizes.static(*sizes):
            return self
        return Numbers(lib, as_index(lib, self.array, x), on_host=False)


def as_index(lib: Adapter, integers: object, like: Array) -> Array:
    """Integers on that array's device, in the type that its library indexes with."""
    return lib.convert(integers, lib.arange(1, like))


def first_row(is_at_fault: "np.ndarray") -> int:
    return int(is_at_fault.nonzero()[0][0])


def differs(notes: Sizes, size: Size, wanted: Size, rule: str) -> bool:
    """Whether two sizes differ for certain. If a trace cannot tell, its graph checks them."""
    if notes.differ((size,), (wanted,)):
        return True
    notes.require_among(size, [wanted], rule)
    return False


def _from_host(name: str, host: "np.ndarray") -> Numbers:
    numbers = host.astype("int64")
    if host.dtype.kind == "u" and numbers.min(initial=0) < 0:
        row = first_row(numbers.reshape(-1, *host.shape[1:]) < 0)
        raise ValueError(f"{name}[{row}] is too large; it must lie within 2**61")
    return Numbers(*adapter_for(numbers), on_host=True)


def _from_array(lib: Adapter, name: str, value: object, like: Array) -> Numbers:
    own, array = adapter_for(value)
    if not is_cached(value):
        refuse_masked(name, value)
    if own.dtype(array).kind not in INTEGER and not own.sizes.any_zero(own.shape(array)):
        raise TypeError(
            f"{name} must be made of integers, but {name}[0] and the rest are "
            f"{own.dtype(array).name}; convert them"
        )
    host = own.host_integers(array)
    if host is not None:
        return _from_host(name, host)
    if own is not lib:
        raise TypeError(
            f"{name} is a {own.name} array that is traced or on a device, but the cells are "
            f"{lib.name}'s; give both in one library"
        )
    if "u" + lib.widest("int", like) == lib.dtype(array).name:
        raise TypeError(
            f"{name} is {lib.dtype(array).name}, which may hold more than an index does; convert "
            "it to a signed type"
        )
    return Numbers(lib, as_index(lib, lib.unsharded(array), like), on_host=False)


def _flattened(name: str, rows: Sequence[Any]) -> tuple[Sequence[object], tuple[int, ...]]:
    """The entries of a list, or of a list of lists, and its shape."""
    kinds = set(map(type, rows))
    if kinds <= {int}:
        return rows, (len(rows),)
    are_plain = kinds <= {tuple, list}
    widths = list(map(len if are_plain else length, rows))
    if len(set(widths)) > 1:
        row = next(index for index, width in enumerate(widths) if width != widths[0])
        raise ValueError(
            f"{name}[{row}] is {show(rows[row])}, but {name}[0] is {show(rows[0])}; give as many "
            "numbers in each"
        )
    width = widths[0]
    if width is None:
        return rows, (len(rows),)
    if not are_plain:
        rows = [row if is_listed(row) else [row[i] for i in range(width)] for row in rows]
    return list(chain.from_iterable(rows)), (len(rows), width)


def _from_symbol(lib: Adapter, name: str, symbol: Size, like: Array) -> int | Array:
    """A number that a tracer has made symbolic.

    A start needs no check, so one graph serves every value. A length or an offset is pinned to
    its value where the tracer allows it, so that it can be checked.
    """
    if not name.startswith("starts"):
        pinned = lib.sizes.pinned(symbol)
        if pinned is not None:
            return pinned
    zero = lib.arange(1, like)[0]
    return zero + symbol


def _single(lib: Adapter, name: str, entry: object, like: Array) -> int | Array:
    """One entry of a list: an int if it is at hand, and else a 0-d array of the library's."""
    if type(entry) is int:
        return entry
    if not lib.owns(entry):
        symbol = lib.sizes.symbol(entry)
        if symbol is not None:
            return _from_symbol(lib, name, symbol, like)
    if length(entry) is not None or not hasattr(entry, "dtype"):
        if isinstance(entry, int) and not isinstance(entry, bool):
            return int(entry)
        raise TypeError(f"{name} holds {show(entry)}; it must be made of integers")
    own, array = adapter_for(entry)
    if own.dtype(array).kind not in INTEGER:
        raise TypeError(f"{name} holds {show(entry)}; it must be made of integers")
    numbers = _from_array(lib, name, array, like)
    host: np.ndarray = numbers.array
    return int(host.item()) if numbers.on_host else numbers.array


def _from_lists(lib: Adapter, name: str, rows: Sequence[object], like: Array) -> Numbers:
    flat, shape = _flattened(name, rows)
    width = shape[-1] if len(shape) > 1 else 1
    if not set(map(type, flat)) <= {int}:
        flat = [_single(lib, f"{name}[{i // width}]", one, like) for i, one in enumerate(flat)]
        if not set(map(type, flat)) <= {int}:
            singles = [as_index(lib, one, like) for one in flat]
            return Numbers(lib, lib.xp.reshape(lib.stack(singles), shape), on_host=False)
    numpy, _ = adapter_for([])
    try:
        host = as_index(numpy, flat, like)
    except OverflowError:
        index = next(i for i, one in enumerate(flat) if abs(one) > _LARGEST_INT64)  # type: ignore[arg-type]
        raise ValueError(
            f"{name}[{index // width}] is too large; it must lie within 2**61"
        ) from None
    return Numbers(numpy, numpy.xp.reshape(host, shape), on_host=True)


def read_numbers(lib: Adapter, name: str, value: Any, like: Array) -> Numbers:
    """Integers with at least one axis, for a call on an array of that library."""
    if not is_cached(value):
        value = without_table(value)
        if is_listed(value):
            return _from_lists(lib, name, value, like)
        if is_wrapper(value):
            raise TypeError(f"{name} is a {type(value).__name__}; give the array inside it")
    if not hasattr(value, "shape") or len(value.shape) == 0:
        raise TypeError(f"{name} is {show(value)}; give a list or an array, with an entry for each")
    return _from_array(lib, name, value, like)
