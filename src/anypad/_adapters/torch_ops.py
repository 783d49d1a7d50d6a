"""The core's operations on PyTorch tensors, spelled so that every tracer can follow them."""

from collections.abc import Sequence
from typing import Any

import torch

from .._core.dtypes import INTEGER, Dtype, named
from .._core.ops import Array, Ops
from .._core.sizes import Size

_DTYPES = {
    dtype: named(str(dtype).removeprefix("torch."), 8 * dtype.itemsize)
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype)
}
# Types that most operators lack. Their bits are moved as those of a signed integer.
_SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_RARE = {
    dtype: _SIGNED[dtype.itemsize]
    for dtype, info in _DTYPES.items()
    if (info.kind == "uint" and info.bits > 8) or info.name.startswith(("float8", "complex32"))
}


def _is_symbolic(size: Size) -> bool:
    return isinstance(size, torch.SymInt) or torch.compiler.is_dynamo_compiling()


class TorchOps(Ops):
    name = "PyTorch"
    steps_back = False

    # A size is an int, a SymInt, under torch.compile a SymInt that passes for an int, or under
    # torch.jit.trace a 0-d tensor.

    def symbol(self, value: Any) -> Size | None:
        if isinstance(value, torch.Tensor):
            size = torch.jit.is_tracing() and value.ndim == 0 and value.dtype == torch.int64
            return value if size else None
        traced = self.as_traced(value)
        if self.owns(traced) and traced.ndim == 0 and self.dtype(traced).kind in INTEGER:
            return traced.item()
        return value if isinstance(value, torch.SymInt) else None

    def static(self, size: Size) -> bool:
        if not torch.compiler.is_dynamo_compiling():
            return isinstance(size, int)
        from torch.fx.experimental.symbolic_shapes import has_static_value

        return bool(has_static_value(size))

    def less(self, a: Size, b: Size) -> bool:
        if not (_is_symbolic(a) or _is_symbolic(b)):
            return isinstance(a, int) and isinstance(b, int) and a < b
        from torch.fx.experimental.symbolic_shapes import guard_or_false

        return bool(guard_or_false(a < b))

    def equal(self, a: Size, b: Size) -> bool:
        if not (_is_symbolic(a) or _is_symbolic(b)):
            return isinstance(a, int) and isinstance(b, int) and a == b
        from torch.fx.experimental.symbolic_shapes import statically_known_true

        return bool(statically_known_true(a == b))

    def larger(self, a: Size, b: Size) -> Size:
        if isinstance(a, torch.Tensor) or isinstance(b, torch.Tensor):
            return b + (a - b).clamp(min=0)
        return torch.sym_max(a, b)

    def owns(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def as_traced(self, value: Any) -> Any:
        hidden = torch.compiler.is_dynamo_compiling() and type(value).__module__ == "numpy"
        return torch.as_tensor(value) if hidden else value

    def dtype(self, x: Array) -> Dtype:
        return _DTYPES[x.dtype]

    def widest(self, kind: str, like: Array) -> str:
        return "float32" if kind == "float" and like.device.type == "mps" else kind + "64"

    def scalar(self, value: Any, like: Array) -> Array:
        if like.dtype == torch.uint64 and value >= 2**63:  # tracers hold no such constant
            return torch.full((), value - 2**64, device=like.device).to(torch.uint64)
        return torch.full((), value, dtype=like.dtype, device=like.device)

    def convert(self, value: Any, like: Array) -> Array:
        if isinstance(value, torch.Tensor):
            return value.to(like)
        return torch.tensor(value, dtype=like.dtype, device=like.device)

    def remainder(self, x: Array, size: Size) -> Array:
        # The ONNX exporter of PyTorch 2.13 takes a symbolic divisor only as a tensor.
        return x % (size if self.static(size) else x.new_zeros(()) + size)

    def copy(self, x: Array) -> Array:
        return x.clone()

    def astype(self, x: Array, name: str) -> Array:
        return x.to(getattr(torch, name))

    def cast(self, x: Array, like: Array) -> Array:
        return x.to(like.dtype)

    def cut(self, x: Array, axis: int, start: Size, stop: Size) -> Array:
        return x.narrow(axis, start, stop - start)

    def flip(self, x: Array, axis: int) -> Array:
        if x.dtype in _RARE:
            return self.take(x, x.shape[axis] - 1 - self.arange(x.shape[axis], x), axis)
        return x.flip(axis)

    def take(self, x: Array, index: Array, axis: int) -> Array:
        if x.dtype in _RARE and not x.requires_grad:
            return x.view(_RARE[x.dtype]).index_select(axis, index).view(x.dtype)
        return x.index_select(axis, index)

    def concat(self, pieces: Sequence[Array], axis: int) -> Array:
        x = pieces[0]
        if x.itemsize == 2 and (x.is_cpu or x.is_cuda) and torch.is_autocast_enabled(x.device.type):
            with torch.autocast(x.device.type, enabled=False):  # it refuses the other half type
                return torch.cat(list(pieces), axis)
        return torch.cat(list(pieces), axis)

    def permute(self, x: Array, axes: tuple[int, ...]) -> Array:
        return x.permute(axes)

    def accumulate(self, x: Array, axis: int, start: Size, stop: Size, value: Array) -> Array:
        self.cut(x, axis, start, stop).add_(value)
        return x

    def sum(self, x: Array, axis: int, name: str | None = None) -> Array:
        if name and x.dtype in _RARE:
            x = self.astype(x, name)
        return x.sum(axis, keepdim=True, dtype=getattr(torch, name) if name else x.dtype)

    def max(self, x: Array, axis: int) -> Array:
        return x.amax(axis, keepdim=True)

    def min(self, x: Array, axis: int) -> Array:
        return x.amin(axis, keepdim=True)

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        if key is None:
            return x.sort(axis).values
        return x.gather(axis, key.argsort(dim=axis, stable=True))
