"""The dtype, the library and the device that `dtype` and `like` give a batch."""

from collections.abc import Sequence
from contextlib import nullcontext
from types import ModuleType
from typing import NamedTuple

from .._adapters import adapter_for, is_masked
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.casting import NamedDtype, read_dtype
from .._core.dtypes import DTYPES, INEXACT, INTEGER, NUMERIC, Dtype
from .._core.grammar import show
from .._core.loading import loading
from .._core.values import check_held, checked_number
from .items import Items, blame

# What each 64-bit dtype becomes, for a device that lacks it.
_NARROWER = {
    "int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64",
}  # fmt: skip
_NUMPYS_FLOATS = ("float16", "float32", "float64", "complex64", "complex128")


class Destination(NamedTuple):
    lib: Adapter
    like: Array | None  # None if the batch stays where its items are
    dtype: NamedDtype  # of the batch
    carrier: NamedDtype  # the same in the items' library, or floats that hold it


def _read_like(like: object) -> tuple[Adapter, Array]:
    if isinstance(like, (type, ModuleType)) or not hasattr(like, "dtype"):
        raise TypeError(f"like is {show(like)}; give any array of that library, as torch.empty(0)")
    return adapter_for(like)


def _name_on(lib: Adapter, like: Array, own: Dtype) -> str:
    """The dtype that cells keep when they move to an array's device."""
    widest = lib.widest("int" if own.kind in INTEGER else "float", like)
    return own.name if widest.endswith("64") else _NARROWER.get(own.name, own.name)


def read_destination(lib: Adapter, x: Array, dtype: object, like: object) -> Destination | None:
    """For items like x. None if they are already as the batch is to be."""
    own = lib.dtype(x)
    there, place = (lib, x) if like is None else _read_like(like)
    if dtype is None and there is lib and lib.device(place) == lib.device(x):
        return None
    if own.kind not in NUMERIC or own.name not in DTYPES:
        raise TypeError(f"dtype and like need items of numbers, but these are {own.name}")
    if there is not lib and is_masked(x):
        raise TypeError(f"like is {there.name}'s, and the items' masks would be lost there")
    wanted = read_dtype(there, _name_on(there, place, own) if dtype is None else dtype, place)
    carrier = wanted
    if there is not lib:
        crosses_as_it_is = wanted.info.kind not in INEXACT or wanted.info.name in _NUMPYS_FLOATS
        name = wanted.info.name if crosses_as_it_is else "float32"
        native = lib.native_dtype(name, name)
        carrier = NamedDtype(own, x.dtype) if native is None else NamedDtype(DTYPES[name], native)
    return Destination(there, None if like is None else place, wanted, carrier)


def _holds(dtype: Dtype, fill: object) -> bool:
    """Whether a fill is a whole number that the dtype stores exactly."""
    if not isinstance(fill, (int, float)) or fill % 1 != 0:
        return False
    if dtype.kind in INEXACT:
        return abs(fill) <= 1 << dtype.digits
    low, high = (0, 1) if dtype.kind == "bool" else dtype.ends
    return low <= fill <= high and repr(fill) != "-0.0"


def commutes(own: Dtype, fills: Sequence[object], destination: Destination) -> bool:
    """Whether a batch with copied cells and these fills may as well be cast once it is made."""
    if not all([_holds(own, fill) for fill in fills]):  # noqa: C419 (faster to trace)
        return False
    for fill in fills:
        checked_number("the fill", fill, destination.dtype.info)
    return True


def cast_batch(lib: Adapter, x: Array, destination: Destination) -> Array:
    """x in the carrier's dtype. Cells in host memory are checked, as fills are."""
    limits = destination.dtype.info
    native = destination.carrier.native
    if lib.dtype(x).kind == "complex" and limits.kind != "complex":
        raise TypeError(f"dtype is {limits.name}, but the items are complex; give a complex one")
    check_held(lib, "a cell", x, limits)
    return x if x.dtype == native else lib.xp.astype(x, native)


def cast_items(lib: Adapter, items: Items, destination: Destination) -> Items:
    results = []
    for index, x in enumerate(items):
        try:
            results.append(cast_batch(lib, x, destination))
        except (ValueError, OverflowError) as error:
            blame(index, error)
    return results


def placed(lib: Adapter, x: Array, destination: Destination, is_mask: bool = False) -> Array:
    """A batch in the carrier's dtype, or its mask, where it is to be."""
    there, like, wanted, _ = destination
    if like is None:
        return x
    if there is not lib:
        if lib.memory is not None and lib.memory.tracked(x):
            raise TypeError(f"like is {there.name}'s, and the items' gradients would be lost there")
        with loading:
            import numpy as np
        x = np.asarray(x)
    with there.scope(like, "pad_stack") or nullcontext():
        x = there.placed(x, like)
        return x if is_mask or x.dtype == wanted.native else there.xp.astype(x, wanted.native)
