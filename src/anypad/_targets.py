"""Checks on an array that is about to be written to."""

from typing import Any

from ._adapters import adapter_for
from ._adapters.base import Adapter
from ._core.ops import Array
from ._core.sizes import Size


def check_writable(adapter: Adapter, name: str, x: Array) -> None:
    reason = adapter.unwritable(x)
    if reason is not None:
        raise ValueError(f"{name} cannot be written to: {reason}; give a fresh copy")


def check_distinct_cells(adapter: Adapter, name: str, x: Array) -> None:
    if adapter.overlaps_itself(x):
        raise ValueError(f"{name} cannot be written to: its cells overlap; give a fresh copy")


def checked_out(adapter: Adapter, out: Any, x: Array, shape: tuple[Size, ...]) -> Array:
    """`out` as an array that can take a result of that shape, made from x."""
    if not adapter.mutable:
        raise TypeError(f"out cannot be used: {adapter.name} arrays are immutable; use the result")
    if not adapter.owns(out) or adapter_for(out)[0] is not adapter:
        raise TypeError(
            f"out is a {type(out).__name__}; it must be an array of the input's kind "
            f"({adapter.name})"
        )
    target = adapter.accept(out)
    if adapter.shapes_differ(adapter.shape(target), shape):
        raise ValueError(f"out has shape {tuple(target.shape)}; it must have the result's, {shape}")
    if not adapter.same_device(target, x):
        raise ValueError(f"out is on {target.device}; it must be on the input's, {x.device}")
    check_writable(adapter, "out", target)
    check_distinct_cells(adapter, "out", target)
    if adapter.overlap(target, x):
        raise ValueError(
            "out shares memory with the input; give a separate array, or use anypad.fill_halo to "
            "refresh the border of a buffer in place"
        )
    return target


def check_out_dtype(out: Array, result: Array) -> None:
    if out.dtype != result.dtype:
        raise TypeError(f"out has dtype {out.dtype}; it must have the result's, {result.dtype}")
