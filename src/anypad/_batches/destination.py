"""The dtype, the library and the device that `dtype` and `like` give a batch."""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, NamedTuple

from .._adapters import adapter_for, is_cached, is_masked
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.blame import REFUSALS
from .._core.casting import NamedDtype, as_dtype, read_dtype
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
    try:
        return adapter_for(like)
    except TypeError as error:
        raise TypeError(f"like is a {type(like).__name__}; give a plain, dense array") from error


def must_cross_by_numpy(lib: Adapter, like: object) -> bool:
    return like is not None and lib.package != "numpy" and _read_like(like)[0] is not lib


def as_numpy(lib: Adapter, items: Items) -> Items:
    """Items on their way to another library."""
    with loading:
        import numpy as np
    if lib.memory is not None and lib.memory.tracked(*items):
        raise TypeError(f"like is not {lib.name}'s, and the items' gradients would be lost there")
    try:
        return [np.asanyarray(x) for x in items]
    except TypeError as error:
        raise TypeError(
            f"like is not {lib.name}'s, and the items cannot cross as NumPy arrays; they must be "
            "in host memory, not traced, and of a dtype that NumPy has"
        ) from error


def _name_on(lib: Adapter, like: Array, own: Dtype) -> str:
    """The dtype that cells keep when they move to an array's device."""
    widest = lib.widest("int" if own.kind in INTEGER else "float", like)
    return own.name if widest.endswith("64") else _NARROWER.get(own.name, own.name)


def _check_numeric(own: Dtype) -> None:
    if own.kind not in NUMERIC or own.name not in DTYPES:
        raise TypeError(f"dtype and like need numbers of up to 64 bits, but these are {own.name}")


def read_destination(lib: Adapter, x: Array, dtype: object, like: object) -> Destination | None:
    """For items like x, which are NumPy's if `like` is of another library than theirs.

    None if they are already as the batch is to be.
    """
    own = lib.dtype(x)
    there, place = (lib, x) if like is None else _read_like(like)
    if dtype is None and there is lib and lib.device(place) == lib.device(x):
        return None
    _check_numeric(own)
    if there is not lib and is_masked(x):
        raise TypeError(f"like is {there.name}'s, and the items' masks would be lost there")
    wanted = read_dtype(there, _name_on(there, place, own) if dtype is None else dtype, place)
    carrier = wanted
    if there is not lib:
        crosses_as_it_is = wanted.info.kind not in INEXACT or wanted.info.name in _NUMPYS_FLOATS
        name = wanted.info.name if crosses_as_it_is else "float32"
        carrier = read_dtype(lib, name, x)
    return Destination(there, None if like is None else place, wanted, carrier)


def vector_like(destination: Destination) -> Array | None:
    """An array like the batch, for the C kernel to read lists as, unless that is on a device."""
    there, like, wanted, _ = destination
    if there.memory is None or (like is not None and not is_cached(like)):
        return None
    if like is None:
        _, like = adapter_for([])
    vector = there.memory.new(there.xp.astype(there.memory.new(like, (0,)), wanted.native), (1,))
    return vector if there.memory.place(vector) == "host" else None


@lru_cache(maxsize=32, typed=True)
def _numpy_vector(dtype: Hashable) -> Array:
    lib, x = adapter_for([0])
    return lib.xp.astype(x, read_dtype(lib, dtype, x).native)


def numpy_vector(dtype: object) -> Array | None:
    """A NumPy vector of an unchecked `dtype`, by which the C index finds its kernel for lists."""
    try:
        return _numpy_vector(dtype)
    except TypeError:
        return None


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


def _checked_chunk(lib: Adapter, limits: Dtype, chunk: Array) -> Array:
    check_held(lib, "a cell", chunk, limits)
    return chunk


def _checked_off_the_host(lib: Adapter, x: Any, limits: Dtype) -> Any:
    """x, which is to become integers. A cell beyond their range would silently wrap around."""
    if lib.sizes.any_zero(lib.shape(x)):
        return x
    if lib.chunks is not None:
        return x.map_blocks(partial(_checked_chunk, lib.chunks.adapter, limits), meta=x._meta)
    is_in_memory = lib.memory is not None and lib.memory.place(x) is not None
    if not is_in_memory and not (lib.compiler is not None and lib.compiler.is_eager(x)):
        raise TypeError(
            f"dtype is {limits.name}, which cannot hold every {lib.dtype(x).name}, and the cells "
            "are traced or cannot be read to check that; cast the items yourself first"
        )
    flat = lib.xp.reshape(x, (-1,))
    for reduction in (lib.xp.min, lib.xp.max):
        extreme: Any = reduction(flat, axis=0, keepdims=False)
        checked_number("a cell", extreme.item(), limits)
    return x


def cast_batch(lib: Adapter, x: Array, destination: Destination) -> Array:
    """x in the carrier's dtype. Its cells are checked as fills are, and for integers anywhere."""
    limits = destination.dtype.info
    _check_numeric(lib.dtype(x))
    if lib.dtype(x).kind == "complex" and limits.kind != "complex":
        raise TypeError(f"dtype is {limits.name}, but the items are complex; give a complex one")
    is_checked = check_held(lib, "a cell", x, limits)
    if not is_checked and limits.kind in INTEGER:
        x = _checked_off_the_host(lib, x, limits)
    return as_dtype(lib, x, destination.carrier)


def cast_items(lib: Adapter, items: Items, destination: Destination) -> Items:
    results = []
    for index, x in enumerate(items):
        try:
            results.append(cast_batch(lib, x, destination))
        except REFUSALS as error:
            blame(index, error)
    return results


def placed(x: Array, destination: Destination, is_mask: bool = False) -> Array:
    """A batch in the carrier's dtype, or its mask, where it is to be."""
    there, like, wanted, _ = destination
    if like is None:
        return x
    with there.scope(like, "pad_stack") or nullcontext():
        x = there.placed(x, like)
        return x if is_mask else as_dtype(there, x, wanted)
