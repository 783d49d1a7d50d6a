"""MLX arrays, which are standard but for their spelling of devices and a few functions."""

import math
import mmap
from typing import Any

import mlx.core as mx

from .._core.adapter import Adapter, namespace
from .._core.array import Array
from .._core.dtypes import Dtype, named
from .._core.sizes import Shape

_HUGE = 1 << 30  # bytes


def _signed(value: Any) -> Any:
    return [_signed(v) for v in value] if isinstance(value, list) else value - (value >> 63 << 64)


class MlxAdapter(Adapter):
    name = "MLX"
    package = "mlx"
    lazy = True
    xp = namespace(
        mx,
        arange=mx.arange,
        astype=lambda x, dtype: x.astype(dtype),
        flip=lambda x, axis: x[(slice(None),) * axis + (slice(None, None, -1),)],
        stack=mx.stack,
        sum=lambda x, axis, dtype, keepdims: x.astype(dtype or x.dtype).sum(axis, keepdims),
    )

    def owns(self, value: object) -> bool:
        return isinstance(value, mx.array)

    def dtype(self, x: Array) -> Dtype:
        return named(str(x.dtype).rpartition(".")[2])

    def widest(self, kind: str, like: Array) -> str:
        return "int64" if kind == "int" else "float32"  # Its GPUs have no float64.

    def convert(self, value: Any, like: Array) -> Array:
        if like.dtype == mx.uint64 and isinstance(value, (int, list)):
            value = mx.array(_signed(value), mx.int64)  # It reads Python's ints as signed.
        return value.astype(like.dtype) if self.owns(value) else mx.array(value, like.dtype)

    def copy(self, x: Array) -> Array:
        return x.__copy__()

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        if key is None:
            return mx.sort(x, axis)
        return mx.take_along_axis(x, mx.stop_gradient(mx.argsort(key, axis)), axis)

    def finish(self, result: Array, like: Array, shape: Shape) -> Array:
        nbytes = math.prod(shape) * result.itemsize
        if nbytes >= _HUGE:  # MLX 0.32 crashes if an allocation fails, so try an untouched one.
            try:
                mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE).close()
            except OSError as error:
                raise MemoryError(f"cannot allocate the result's {nbytes} bytes") from error
        return result


ADAPTER = MlxAdapter()
