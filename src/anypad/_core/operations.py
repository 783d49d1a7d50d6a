"""Small operations that are written once, over any adapter."""

from .adapter import Adapter
from .array import Array
from .dtypes import INTEGER, working
from .sizes import Size


def cast(lib: Adapter, x: Array, like: Array) -> Array:
    return x if x.dtype == like.dtype else lib.xp.astype(x, like.dtype)


def astype(lib: Adapter, x: Array, name: str) -> Array:
    return lib.xp.astype(x, getattr(lib.xp, name))


def computable(lib: Adapter, x: Array) -> Array:
    """x in a dtype that the library has arithmetic for. Integers wrap when they are cast back."""
    dtype = lib.dtype(x)
    if dtype.kind in INTEGER and lib.every_integer and dtype.bits >= 8:
        return x
    name = lib.widest("int", x) if dtype.kind in INTEGER else working(dtype)
    return astype(lib, x, name) if name else x


def multiplier(lib: Adapter, whole: Array | Size, like: Array) -> Array:
    """Whole numbers or a size, in a form that can multiply or divide `like`."""
    is_array = lib.owns(whole) or (lib.chunks is not None and lib.chunks.adapter.owns(whole))
    is_time = is_array and lib.dtype(like).kind in ("duration", "date")
    return cast(lib, whole, like) if is_array and not is_time else whole


def join(lib: Adapter, pieces: list[Array], axis: int) -> Array:
    return pieces[0] if len(pieces) == 1 else lib.xp.concat(pieces, axis=axis)


def total(lib: Adapter, x: Array, axis: int, name: str | None = None) -> Array:
    """The sum along an axis, which is kept, in x's dtype or the one named."""
    result = lib.xp.sum(x, axis=axis, dtype=name and getattr(lib.xp, name), keepdims=True)
    return result if name else cast(lib, result, x)
