"""Checks on an array that is about to be written to."""

from typing import NoReturn

from .._adapters import adapter_for, is_masked
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.loading import loading
from .._core.plan import Values
from .._core.sizes import Shape


def refuse_mask(what: str) -> NoReturn:
    raise ValueError(f"{what} has no meaning for a masked array's mask; use array.filled() first")


def kind_name(lib: Adapter, x: Array) -> str:
    return f"masked {lib.name}" if is_masked(x) else lib.name


def _overlap(lib: Adapter, a: Array, b: Array, if_unknown: bool) -> bool:
    """Whether two arrays share a cell. A tracer, and many a library, hides where they lie."""
    if a is b:
        return True
    memory = lib.memory
    if memory is None or not memory.place(a) or not memory.place(b):
        return if_unknown
    return memory.layout(a).overlaps(memory.layout(b))


def apart_from(lib: Adapter, values: Values, buffer: Array) -> Values:
    """The values, with a copy of each one that writing to the buffer could change."""

    def could_change(value: Array) -> bool:
        return lib.mutable and _overlap(lib, value, buffer, if_unknown=True)

    return [
        lib.copy(value) if lib.owns(value) and could_change(value) else value for value in values
    ]


def check_writable(lib: Adapter, name: str, x: Array) -> None:
    reason = None if lib.memory is None else lib.memory.unwritable(x)
    if reason is not None:
        raise ValueError(f"{name} cannot be written to: {reason}; give a fresh copy")


def check_distinct_cells(lib: Adapter, name: str, x: Array) -> None:
    if lib.memory is not None and lib.memory.place(x) and lib.memory.layout(x).overlaps_itself():
        raise ValueError(f"{name} cannot be written to: its cells overlap; give a fresh copy")


def check_apart(lib: Adapter, out: Array, x: Array, whose: str) -> None:
    if _overlap(lib, out, x, if_unknown=False):
        raise ValueError(
            f"out shares memory with {whose}; give a separate array, or use anypad.fill_halo to "
            "refresh the border of a buffer in place"
        )


def _is_of_same_kind(lib: Adapter, out: object, x: Array) -> bool:
    if not lib.owns(out):
        return False
    its_library, _ = adapter_for(out)
    return its_library is lib and is_masked(out) == is_masked(x)


def checked_out(
    lib: Adapter, out: object, x: Array, shape: Shape, whose: str = "the input"
) -> Array:
    """`out` as an array that can take a result of that shape, made from x."""
    if not lib.mutable:
        raise TypeError(f"out cannot be used: {lib.name} arrays are immutable; use the result")
    if not _is_of_same_kind(lib, out, x):
        raise TypeError(
            f"out is a {type(out).__name__}; it must be an array of the input's kind "
            f"({kind_name(lib, x)})"
        )
    _, target = adapter_for(out)
    check_out_shape(lib, target, shape)
    if lib.device(target) != lib.device(x):
        found, wanted = [getattr(array, "device", None) for array in (target, x)]
        raise ValueError(f"out is on {found}; it must be on the input's, {wanted}")
    check_writable(lib, "out", target)
    check_distinct_cells(lib, "out", target)
    check_apart(lib, target, x, whose)
    return target


def check_out_shape(lib: Adapter, out: Array, shape: Shape) -> None:
    if lib.sizes.differ(lib.shape(out), shape):
        raise ValueError(f"out has shape {tuple(out.shape)}; it must have the result's, {shape}")


def check_out_dtype(out: Array, dtype: object) -> None:
    if out.dtype != dtype:
        raise TypeError(f"out has dtype {out.dtype}; it must have the result's, {dtype}")


def store(lib: Adapter, out: Array, result: Array) -> Array:
    """Write a whole result into a checked `out`, and return that."""
    check_out_dtype(out, result.dtype)
    if is_masked(out):
        with loading:
            from .._adapters import masked
        masked.store(out, result)
    else:
        lib.overwrite(out, result)
    return out
