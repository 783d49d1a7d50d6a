"""Running plans with the C kernel, for any adapter whose arrays lie in host memory."""

import math
from collections.abc import Callable
from typing import Any

from .._core.layout import dense_strides, is_dense
from .._core.ops import Array
from .._core.plan import Plan, only_copies, result_shape, unpadded_shape
from .._core.sizes import INTEGERS
from .._kernels import host
from .._kernels.geometry import geometry
from .base import Call, StridedAdapter

_FOLDS = {"float32": 4, "complex64": 4, "float64": 8, "complex128": 8}


class HostAdapter(StridedAdapter):
    # What the kernel takes for an array, where that is not the array itself.
    buffer: Callable[[Array], Any] | None = None

    def movable(self, x: Array) -> bool:
        """Whether x's items are plain bytes in host memory."""
        raise NotImplementedError

    def threads(self) -> int:
        return host.allowed_threads()

    def kernel(
        self, x: Array, plan: Plan, order: tuple[int, ...], address: int
    ) -> Callable[[Array, Array], None] | None:
        if host.kernel is None or not self.movable(x):
            return None
        layout = self.geometry(x, plan, order)
        if layout is None:
            return None
        program, pad, buffer, threads = (
            host.program(layout),
            host.kernel.pad,
            self.buffer,
            self.threads,
        )
        useful = host.useful_threads(math.prod(result_shape(x.shape, plan)) * x.itemsize)
        if buffer is None and useful == 1:
            return lambda out, x: pad(program, out, x, 1)
        view = buffer or (lambda x: x)
        return lambda out, x: pad(
            program, view(out), view(x), useful > 1 and min(useful, threads())
        )

    def prepare_adjoint(self, grad: Array, plan: Plan) -> Call:
        dtype, order = self.dtype(grad), self.order(grad)
        memory, shape = self.memory(grad), unpadded_shape(grad.shape, plan)
        if (
            self.pure
            or host.kernel is None
            or dtype.name not in _FOLDS
            or memory is None
            or 0 in shape
            or not only_copies(plan)
            or not self.movable(grad)
            or not getattr(grad.dtype, "isnative", True)
            or not is_dense(INTEGERS, grad.shape, memory.strides, grad.itemsize, order)
        ):
            return super().prepare_adjoint(grad, plan)
        strides = dense_strides(shape, order, grad.itemsize)
        program = host.program(geometry(plan, shape, strides, grad.itemsize, order, lambda _: b"0"))
        allocate, view = self.allocator(shape, order, grad), self.buffer or (lambda x: x)
        useful, word = host.useful_threads(grad.nbytes), _FOLDS[dtype.name]

        def call(grad: Array) -> Array:
            result = allocate(grad)
            threads = useful > 1 and min(useful, self.threads())
            host.kernel.fold(program, view(grad), view(result), threads, word)
            return result

        return call
