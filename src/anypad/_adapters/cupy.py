"""CuPy arrays."""

from collections.abc import Hashable
from typing import Any

import cupy

from .._core.layout import Memory
from .._core.ops import Array
from .._core.plan import Plan
from .._kernels import cuda
from .._kernels.geometry import Geometry
from .numpy import NumpyLike
from .strided import StridedAdapter, Writer


class CupyAdapter(NumpyLike, StridedAdapter):
    name = "CuPy"
    product_bytes = 1 << 27

    def cacheable(self, kind: type) -> bool:
        return kind is cupy.ndarray

    def owns(self, value: object) -> bool:
        return isinstance(value, cupy.ndarray)

    def elsewhere(self, x: Array) -> Any:
        return None if x.data.device_id == cupy.cuda.runtime.getDevice() else x.device

    def signature(self, x: Array) -> Hashable | None:
        data = x.data
        if data.device_id != cupy.cuda.runtime.getDevice():
            return None
        return x.shape, x.strides, x.dtype, data.ptr % 16, data.device_id

    def scalar(self, value: Any, like: Array) -> Array:
        # `full` clears memory for any value that equals zero, and so loses the sign of -0.0.
        return (
            cupy.positive(like.dtype.type(value))
            if like.dtype.kind != "b"
            else cupy.full((), value)
        )

    def convert(self, value: Any, like: Array) -> Array:
        return cupy.asarray(value, like.dtype)

    def concat(self, pieces: Any, axis: int) -> Array:
        return cupy.concatenate(pieces, axis)

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        if key is None:
            return cupy.sort(x, axis)
        return cupy.take_along_axis(x, cupy.argsort(key, axis), axis)  # always stable

    def own_statistic(self, mode: str, x: Array, axis: int) -> Array | None:
        return x.mean(axis, keepdims=True) if mode == "mean" and x.dtype.char in "fd" else None

    def memory(self, x: Array) -> Memory:
        return Memory(x.data.ptr, x.shape, x.strides, x.itemsize)

    def kernel(self, x: Array, plan: Plan, order: tuple[int, ...], address: int) -> Writer | None:
        launch = self.launch(x, plan, order, address)
        return cuda.launcher(launch) if launch else None

    def fold_kernel(self, grad: Array, layout: Geometry) -> Writer | None:
        launch = cuda.plan_fold(layout, grad.dtype.name)
        return cuda.launcher(launch) if launch else None


CUPY = CupyAdapter(cupy)
