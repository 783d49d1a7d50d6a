"""Small operations that are written once, over any adapter."""

from .adapter import Adapter
from .array import Array
from .dtypes import INTEGER, working
from .sizes import Size


def cast(lib: Adapter, x: Array, like: Array) -> Array:
    """x in the dtype of another array."""
    return x if x.dtype == like.dtype else lib.xp.astype(x, like.dtype)


def astype(lib: Adapter, x: Array, name: str) -> Array:
    """x in the dtype of that name."""
    return lib.xp.astype(x, getattr(lib.xp, name))


def computable(lib: Adapter, x: Array) -> Array:
    """x in a dtype that the library has arithmetic for. Integers wrap when they are cast back."""
    dtype = lib.dtype(x)
    if dtype.kind in INTEGER:
        if lib.every_integer and dtype.bits >= 8:
            return x
        return astype(lib, x, lib.widest("int", x))
    wider = working(dtype)
    return x if wider is None else astype(lib, x, wider)


def has_narrow_gradient(lib: Adapter, x: Array) -> bool:
    """Whether a gather's gradient may be summed in x's narrow floats. bfloat16 stops at 256."""
    return working(lib.dtype(x)) is not None and lib.may_differentiate(x)


def with_gradient_of(lib: Adapter, copies: Array, widened: Array) -> Array:
    """Copies of narrow floats, through the same copies of wider ones. A NaN keeps its own bits."""
    return lib.xp.where(lib.xp.isnan(widened), copies, cast(lib, widened, copies))


def multiplier(lib: Adapter, whole: Array | Size, like: Array) -> Array | Size:
    """Whole numbers or a size, in a form that can multiply or divide `like`."""
    if lib.owns(whole) or (lib.chunks is not None and lib.chunks.adapter.owns(whole)):
        is_time = lib.dtype(like).kind in ("duration", "date")
        if not is_time:  # A time is multiplied by plain integers.
            return cast(lib, whole, like)
    return whole


def join(lib: Adapter, pieces: list[Array], axis: int) -> Array:
    """The pieces side by side. A single piece is not copied."""
    return pieces[0] if len(pieces) == 1 else lib.xp.concat(pieces, axis=axis)


def total(lib: Adapter, x: Array, axis: int, name: str | None = None) -> Array:
    """The sum along an axis, which is kept, in x's dtype or the one named."""
    if name is None:
        return cast(lib, lib.xp.sum(x, axis=axis, dtype=None, keepdims=True), x)
    return lib.xp.sum(x, axis=axis, dtype=getattr(lib.xp, name), keepdims=True)
