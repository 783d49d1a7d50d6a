"""A filter whose array or result is not of the floats that it computes in."""

from functools import lru_cache, partial
from typing import NamedTuple

from .._adapters import is_cached
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.casting import NamedDtype, as_dtype, read_dtype, rounded
from .._core.dtypes import DTYPES, INEXACT, INTEGER, NUMERIC, SUMMABLE, Dtype
from .._core.planner import Request
from .._engine import running, shortcuts
from .._engine.call import Call
from .._engine.shortcuts import Shortcuts
from .._kernels.packing import STORAGES, Storage
from .by_kernel import FilterOperands, Filters, takes_borders
from .local import Borders

_FLOAT32_BITS = 16  # of the widest integers that are filtered as float32


class Casts(NamedTuple):
    working: NamedDtype  # the floats that the filter computes in
    result: NamedDtype
    skips_nan: bool
    name: str  # by which the C index knows such calls


@lru_cache(maxsize=64, typed=True)
def _hashable_name(dtype: object, skip_nan: object) -> str:
    return f"filter to {dtype!r}, {skip_nan!r}"


def index_name(dtype: object, skip_nan: object) -> str:
    """What the C index calls a filter with these arguments, which are unchecked."""
    try:
        return _hashable_name(dtype, skip_nan)
    except TypeError:
        return "an unusual filter"


def _needs_double(dtype: Dtype) -> bool:
    if dtype.kind in INTEGER:
        return dtype.bits > _FLOAT32_BITS
    return dtype.kind in INEXACT and not 0 < dtype.digits <= DTYPES["float32"].digits


def _working_name(lib: Adapter, x: Array, own: Dtype, result: Dtype) -> str:
    """The narrowest floats that hold the values of both dtypes, if the device has them."""
    wide = [dtype for dtype in (own, result) if _needs_double(dtype)]
    has_double = lib.widest("float", x) == "float64" or any(one.kind in INEXACT for one in wide)
    is_double = len(wide) > 0 and has_double
    if result.kind == "complex":
        return "complex128" if is_double else "complex64"
    return "float64" if is_double else "float32"


def read_casts(lib: Adapter, x: Array, dtype: object, skips_nan: bool, name: str) -> Casts:
    own = lib.dtype(x)
    if own.kind not in NUMERIC:
        raise TypeError(f"correlate needs an array of numbers, but this one is {own.name}")
    if dtype is None and own.kind not in INEXACT:
        raise TypeError(
            f"the array is {own.name}, not floating or complex, so correlate needs the result's "
            "dtype; give dtype='float32', or an integer dtype to round and clip to"
        )
    result = NamedDtype(own, x.dtype) if dtype is None else read_dtype(lib, dtype, x)
    if result.info.kind not in SUMMABLE:
        raise TypeError(
            f"dtype is {result.info.name}; a filter gives numbers, so give dtype='float32'"
        )
    if own.kind == "complex" and result.info.kind != "complex":
        raise TypeError(
            f"dtype is {result.info.name}, but the array is complex; give a complex one"
        )
    if own.name not in DTYPES and dtype is None:  # It is wider than any other, as longdouble is.
        return Casts(result, result, skips_nan, name)
    working = read_dtype(lib, _working_name(lib, x, own, result.info), x)
    return Casts(working, result, skips_nan, name)


def as_result(lib: Adapter, floats: Array, casts: Casts) -> Array:
    if casts.result.info.kind in INTEGER:
        return rounded(lib, floats, casts.result)
    return as_dtype(lib, floats, casts.result)


def _storage(lib: Adapter, x: Array, casts: Casts) -> Storage | None:
    """How the C kernel reads x and writes the result, if it can."""
    working, result, skips_nan, _ = casts
    names = []
    for wanted in (NamedDtype(lib.dtype(x), x.dtype), result):
        name = None if wanted.native == working.native else wanted.info.name
        if name not in STORAGES or not getattr(wanted.native, "isnative", True):
            return None
        names.append(name)
    return Storage(names[0], names[1], result.native, skips_nan)


def stand_in(lib: Adapter, x: Array, casts: Casts) -> Array | None:
    """An empty array like x but of the working floats, if the C kernel might convert x itself."""
    memory = lib.memory
    if memory is None or not is_cached(x) or memory.place(x) != "host" or memory.tracked(x):
        return None
    if _storage(lib, x, casts) is None:
        return None
    return as_dtype(lib, memory.new(x, (0,) * x.ndim), casts.working)


def _bind(casts: Casts, like: Array, lib: Adapter, x: Array, request: Request) -> Shortcuts:
    memory = lib.memory
    if memory is None or not takes_borders(lib, like, shortcuts.kernel_modes(lib, x, request)):
        return Shortcuts()
    storage = _storage(lib, x, casts)
    kernel = shortcuts.bound("filter", lib, like, request, memory.locate_if_free, storage=storage)
    if kernel is None:
        return Shortcuts()
    like_result = as_dtype(lib, like, casts.result)
    return Shortcuts((kernel,), (partial(shortcuts.writing, memory, kernel, like=like_result),))


def converted_by_kernel(
    lib: Adapter,
    x: Array,
    like: Array,
    borders: Borders,
    filters: Filters,
    casts: Casts,
    out: Array | None,
) -> Array | None:
    """The result, made with no copy of x, or None. `like` is x's `stand_in`."""
    operands = FilterOperands(borders.widths, filters, None)
    call = Call(x, operands, borders.mode, borders.axis, borders.options, out)
    bind = partial(_bind, casts, like)
    return running.offer_as(like, casts.name, bind, lib, x, call)
