"""MLX arrays, which are standard but for their spelling of devices and a few functions."""

import math
import mmap
from typing import TypeAlias, TypeGuard

import mlx.core as mx

from .._core.adapter import Adapter, NumberKind, namespace
from .._core.array import Array
from .._core.dtypes import Dtype, dtype_named
from .._core.sizes import Shape

_Integers: TypeAlias = "int | list[_Integers]"

_HUGE = 1 << 30  # bytes


def _signed(value: _Integers) -> _Integers:
    """The int64 numbers that have the bits of these uint64 ones."""
    if isinstance(value, list):
        return [_signed(entry) for entry in value]
    return value - 2**64 if value >= 2**63 else value


def _sum(x: mx.array, axis: int, dtype: mx.Dtype | None, keepdims: bool) -> mx.array:
    return x.astype(x.dtype if dtype is None else dtype).sum(axis, keepdims)


class MlxAdapter(Adapter):
    name = "MLX"
    package = "mlx"
    lazy = True
    has_scatter = True
    xp = namespace(
        mx,
        complex128=None,
        arange=mx.arange,
        astype=lambda x, dtype: x.astype(dtype),
        flip=lambda x, axis: x[(slice(None),) * axis + (slice(None, None, -1),)],
        isnan=lambda x: mx.isnan(mx.stop_gradient(x)),  # It would send zeros back, to meet a NaN.
        stack=mx.stack,
        sum=_sum,
    )

    def owns(self, value: object) -> TypeGuard[mx.array]:
        return isinstance(value, mx.array)

    def dtype(self, x: mx.array) -> Dtype:
        return dtype_named(str(x.dtype).rpartition(".")[2])

    def native_dtype(self, name: str, spelled: object) -> mx.Dtype | None:
        return getattr(mx, "bool_" if name == "bool" else name, None)

    def widest(self, kind: NumberKind, like: mx.array) -> str:
        return "int64" if kind == "int" else "float32"  # Its GPUs have no float64.

    def convert(self, value: object, like: mx.array) -> mx.array:
        if like.dtype == mx.uint64 and isinstance(value, (int, list)):
            value = mx.array(_signed(value), mx.int64)  # It reads Python's ints as signed.
        if self.owns(value):
            return value.astype(like.dtype)
        return mx.array(value, like.dtype)

    def may_differentiate(self, x: mx.array) -> bool:
        return True

    def host_cells(self, x: mx.array) -> Array | None:
        if mx.default_device() != mx.cpu:
            return None
        try:
            mx.eval(x)
        except ValueError:  # MLX has no other way to ask whether it is tracing.
            return None
        import numpy as np

        cells: Array = np.atleast_1d(x.astype(mx.float32) if x.dtype == mx.bfloat16 else x)
        return cells

    def scatter_add(self, x: mx.array, index: mx.array, rows: mx.array) -> mx.array:
        return x.at[index].add(rows)

    def running_sum(self, x: mx.array) -> mx.array:
        return mx.cumsum(x)

    def copy(self, x: mx.array) -> mx.array:
        return x.__copy__()

    def sort(self, x: mx.array, axis: int, key: mx.array | None = None) -> mx.array:
        if key is None:
            return mx.sort(x, axis)
        order = mx.stop_gradient(mx.argsort(key, axis))
        return mx.take_along_axis(x, order, axis)

    def finish(self, result: mx.array, like: mx.array, shape: Shape) -> mx.array:
        nbytes = math.prod(shape) * result.itemsize
        if nbytes >= _HUGE:  # MLX 0.32 crashes if an allocation fails, so try an untouched one.
            try:
                mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE).close()
            except OSError as error:
                raise MemoryError(f"cannot allocate the result's {nbytes} bytes") from error
        return result


ADAPTER = MlxAdapter()
