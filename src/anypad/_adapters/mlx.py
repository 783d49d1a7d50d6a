"""MLX arrays, which are standard but for their spelling of devices and a few functions."""

import math
import mmap
from typing import Any

import mlx.core as mx

from .._core.dtypes import Dtype, named
from .._core.ops import Array
from .._core.plan import Plan, result_shape
from .base import Adapter, Call

_HUGE = 1 << 30  # bytes


def _signed(value: Any) -> Any:
    return [_signed(v) for v in value] if isinstance(value, list) else value - (value >> 63 << 64)


class MlxAdapter(Adapter):
    name = "MLX"
    lazy = True

    def owns(self, value: object) -> bool:
        return isinstance(value, mx.array)

    def dtype(self, x: Array) -> Dtype:
        return named(str(x.dtype).rpartition(".")[2])

    def widest(self, kind: str, like: Array) -> str:
        return "int64" if kind == "int" else "float32"  # its GPUs have no float64

    def place(self, like: Array) -> dict[str, Any]:
        return {}  # memory is shared, and operations have a device instead

    def same_device(self, a: Array, b: Array) -> bool:
        return True

    def prepare(self, x: Array, plan: Plan) -> Call:
        nbytes = math.prod(result_shape(x.shape, plan)) * x.itemsize
        if nbytes >= _HUGE:  # MLX 0.32 crashes if an allocation fails, so try one, untouched, first
            try:
                mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE).close()
            except OSError as error:
                raise MemoryError(f"cannot allocate the result's {nbytes} bytes") from error
        return super().prepare(x, plan)

    def scalar(self, value: Any, like: Array) -> Array:
        return self.convert(value, like)

    def convert(self, value: Any, like: Array) -> Array:
        if like.dtype == mx.uint64 and isinstance(value, (int, list)):
            value = mx.array(_signed(value), mx.int64)  # it reads Python's ints as signed
        return self.cast(value, like) if self.owns(value) else mx.array(value, like.dtype)

    def copy(self, x: Array) -> Array:
        return x.__copy__()

    def astype(self, x: Array, name: str) -> Array:
        return x.astype(self.native(name))

    def cast(self, x: Array, like: Array) -> Array:
        return x.astype(like.dtype)

    def flip(self, x: Array, axis: int) -> Array:
        return x[(slice(None),) * axis + (slice(None, None, -1),)]

    def sum(self, x: Array, axis: int, name: str | None = None) -> Array:
        x = self.astype(x, name) if name else x
        return x.sum(axis, keepdims=True).astype(x.dtype)

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        if key is None:
            return mx.sort(x, axis)
        return mx.take_along_axis(x, mx.stop_gradient(mx.argsort(key, axis)), axis)


MLX = MlxAdapter(mx)
