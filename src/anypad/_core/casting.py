"""Reading a `dtype=` argument, and rounding floats to integers, alike for every library."""

import sys
from typing import NamedTuple

from .adapter import Adapter
from .array import Array, NativeDtype
from .dtypes import DTYPES, Dtype
from .grammar import show


class NamedDtype(NamedTuple):
    """A dtype that the caller has asked for."""

    info: Dtype
    native: NativeDtype


def dtype_name(given: object) -> str | None:
    """The name here of any library's dtype for numbers, or None for anything else."""
    if isinstance(given, str):
        name = given
    elif isinstance(given, type):
        name = f"{given.__name__}"  # torch.compile makes no constant of the attribute alone.
    elif type(given).__name__.lower().partition("[")[0].endswith("dtype"):  # or `dtype[uint8]`
        name = getattr(given, "name", None) or str(given).rpartition(".")[2]
    else:
        return None
    if name in DTYPES:
        return name
    try:  # NumPy has more spellings, such as "u1" and `numpy.intc`.
        name = sys.modules["numpy"].dtype(given).name
    except (KeyError, TypeError, ValueError):
        return None
    return name if name in DTYPES else None


def dtype_for_graph(given: object) -> object:
    """A dtype as a name, which torch.compile can put in a graph. It cannot put a class there."""
    if given is int or given is float:
        return "int" if given is int else "float"
    return given if isinstance(given, str) else dtype_name(given) or given


def read_dtype(lib: Adapter, given: object, like: Array) -> NamedDtype:
    """The dtype that an argument names, for an array with the library and device of `like`."""
    name: str | None
    word = given.__name__ if given is int or given is float else given
    if isinstance(word, str) and word in ("int", "float"):
        name = lib.widest("int" if word == "int" else "float", like)
    else:
        name = dtype_name(given)
    if name is None:
        raise TypeError(f"dtype is {show(given)}; give a dtype for numbers, or its name")
    native = lib.native_dtype(name, given)
    if native is None:
        raise TypeError(f"dtype is {name}, which {lib.name} lacks here; give a narrower one")
    return NamedDtype(DTYPES[name], native)


def as_dtype(lib: Adapter, x: Array, wanted: NamedDtype) -> Array:
    return x if x.dtype == wanted.native else lib.xp.astype(x, wanted.native)


def rounded(lib: Adapter, x: Array, wanted: NamedDtype) -> Array:
    """The nearest integers that a dtype holds. A tie goes to the even one, and NaN to 0."""
    xp = lib.xp
    low, high = wanted.info.ends
    spare_bits = max(high.bit_length() - lib.dtype(x).digits, 0)
    highest_float = high >> spare_bits << spare_bits
    bottom = lib.convert(float(low), x)
    top = lib.convert(float(highest_float), x)
    cells = xp.where(xp.isnan(x), lib.convert(0.0, x), xp.round(x))
    is_too_high = cells > top
    cells = xp.where(is_too_high, top, xp.where(cells < bottom, bottom, cells))
    result = xp.astype(cells, wanted.native)
    if highest_float == high:
        return result
    return xp.where(is_too_high, lib.convert(high, result), result)
