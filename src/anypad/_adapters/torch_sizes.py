"""A tensor's sizes: ints, SymInts, which pass for ints under torch.compile, or, under
torch.jit.trace, 0-d tensors."""

from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from .._core.sizes import Size, Sizes


def is_traced_numpy(value: object) -> bool:
    """Whether it is a NumPy value that torch.compile traces, and whose contents it hides."""
    return bool(is_dynamo_compiling() and type(value).__module__ == "numpy")


def _is_symbolic(a: Size, b: Size) -> bool:
    return isinstance(a, torch.SymInt) or isinstance(b, torch.SymInt) or is_dynamo_compiling()


class TorchSizes(Sizes):
    def symbol(self, value: Any) -> Size | None:
        if isinstance(value, torch.Tensor):
            size = torch.jit.is_tracing() and value.ndim == 0 and value.dtype == torch.int64
            return value if size else None
        if is_traced_numpy(value):
            traced = torch.as_tensor(value)
            return traced.item() if traced.ndim == 0 and "int" in str(traced.dtype) else None
        return value if isinstance(value, torch.SymInt) else None

    def static(self, *sizes: Size) -> bool:
        if not is_dynamo_compiling():
            return super().static(*sizes)
        from torch.fx.experimental.symbolic_shapes import has_static_value

        return all([has_static_value(size) for size in sizes])  # noqa: C419 (faster to trace)

    def less(self, a: Size, b: Size) -> bool:
        if not _is_symbolic(a, b):
            return super().less(a, b)
        from torch.fx.experimental.symbolic_shapes import guard_or_false

        return bool(guard_or_false(a < b))

    def equal(self, a: Size, b: Size) -> bool:
        if not _is_symbolic(a, b):
            return super().equal(a, b)
        from torch.fx.experimental.symbolic_shapes import statically_known_true

        return bool(statically_known_true(a == b))

    def larger(self, a: Size, b: Size) -> Size:
        if isinstance(a, torch.Tensor) or isinstance(b, torch.Tensor):
            return b + (a - b).clamp(min=0)
        return torch.sym_max(a, b)


SIZES = TorchSizes()
