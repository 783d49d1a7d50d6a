"""A tensor's sizes: ints, SymInts, which pass for ints under torch.compile, or, under
torch.jit.trace, 0-d tensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch.compiler import is_dynamo_compiling

from ..._core.sizes import Size, Sizes
from .checks import (
    copy_unless_negative,
    is_certain,
    view_unless_negative,
    widths_unless_negative,
)
from .private import guard, has_static_value, is_exporting, is_known, is_never_negative

_IS_INSIDE_A_NODE = ContextVar("is inside a node", default=False)


def is_traced_numpy(value: object) -> bool:
    """Whether it is a NumPy value that torch.compile traces, and whose contents it hides."""
    return bool(is_dynamo_compiling() and type(value).__module__ == "numpy")


@contextmanager
def inside_a_node() -> Iterator[None]:
    """The context of a call that torch.compile has made one node, and traces without Dynamo."""
    token = _IS_INSIDE_A_NODE.set(True)
    try:
        yield
    finally:
        _IS_INSIDE_A_NODE.reset(token)


def is_compiling_or_exporting() -> bool:
    return bool(torch.compiler.is_compiling() or _IS_INSIDE_A_NODE.get())


def is_compiling_for_itself() -> bool:
    """Whether torch.compile is tracing. Unlike an export, its graph checks all that it assumes."""
    return bool((is_dynamo_compiling() or _IS_INSIDE_A_NODE.get()) and not is_exporting())


def is_jit_tracing() -> bool:
    return not is_dynamo_compiling() and bool(torch.jit.is_tracing())


def is_making_a_portable_graph() -> bool:
    """Whether torch.export or torch.jit.trace is at work, whose graph may go on to ONNX."""
    return bool(torch.compiler.is_compiling() and is_exporting()) or is_jit_tracing()


def _is_symbolic(a: Size, b: Size) -> bool:
    return isinstance(a, torch.SymInt) or isinstance(b, torch.SymInt) or is_dynamo_compiling()


class TorchSizes(Sizes):
    def symbol(self, value: object) -> Size | None:
        if isinstance(value, torch.Tensor):
            is_size = torch.jit.is_tracing() and value.ndim == 0 and value.dtype == torch.int64
            return value if is_size else None
        if is_traced_numpy(value):
            traced = torch.as_tensor(value)
            is_integer = traced.ndim == 0 and "int" in str(traced.dtype)
            return traced.item() if is_integer else None
        return value if isinstance(value, torch.SymInt) else None

    def static(self, *sizes: Size) -> bool:
        if not is_dynamo_compiling():
            return super().static(*sizes)
        return all([has_static_value(size) for size in sizes])  # noqa: C419 (faster to trace)

    def pinned(self, size: Size) -> int | None:
        return int(size) if is_compiling_for_itself() else None

    def less(self, a: Size, b: Size) -> bool:
        return guard(a < b) if _is_symbolic(a, b) else super().less(a, b)

    def falls_short(self, size: Size, least: Size, rule: str) -> bool:
        return self.less(size, least)

    def equal(self, a: Size, b: Size) -> bool:
        return is_known(a == b) if _is_symbolic(a, b) else super().equal(a, b)

    def at_least(self, size: Size, least: Size) -> bool:
        if not _is_symbolic(size, least):
            return super().at_least(size, least)
        # torch.compile checks its assumption that a size is at least 2, and an export does not.
        if is_compiling_for_itself():
            return is_known(size >= least)
        if not is_dynamo_compiling():
            return is_never_negative(size - least)
        return (has_static_value(size) or is_known(size > 2)) and is_known(size >= least)

    def larger(self, a: Size, b: Size) -> Size:
        if isinstance(a, torch.Tensor) or isinstance(b, torch.Tensor):
            difference: torch.Tensor = a - b
            larger: Size = b + difference.clamp(min=0)
            return larger
        return max(a, b) if self.static(a, b) else torch.sym_max(a, b)

    def noting(self) -> Sizes:
        return _NotingSizes() if is_making_a_portable_graph() else self


class _NotingSizes(TorchSizes):
    """The sizes of one call in a portable graph. See `Sizes.noting`."""

    def __init__(self) -> None:
        self.margins: list[Size] = []

    def falls_short(self, size: Size, least: Size, rule: str) -> bool:
        self.require(size - least, rule)
        return self.less(size, least)

    def require(self, margin: Size, rule: str) -> None:
        if not self.static(margin) and not is_certain(margin):
            self.margins.append(margin)

    def enforced_by(self, smaller: Size, larger: Size) -> tuple[Size, Size]:
        margins = self.margins
        if not margins:
            return smaller, larger
        self.margins = []
        return widths_unless_negative(smaller, larger, margins)

    def enforced(self, x: torch.Tensor, may_copy: bool = False) -> torch.Tensor:
        if not self.margins:
            return x
        if may_copy:
            return copy_unless_negative(x, self.margins)
        return view_unless_negative(x, self.margins)


SIZES = TorchSizes()
