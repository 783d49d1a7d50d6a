"""Running plans with the C kernel, for any adapter whose arrays lie in host memory."""

import math
from collections.abc import Callable
from typing import Any

from .._core.ops import Array
from .._core.plan import Plan, result_shape
from .._kernels import host
from .._kernels.geometry import Geometry
from .strided import StridedAdapter, Writer

_FOLDS = {"float32": 4, "complex64": 4, "float64": 8, "complex128": 8}


class HostAdapter(StridedAdapter):
    # What the kernel takes for an array, where that is not the array itself.
    buffer: Callable[[Array], Any] | None = None

    def movable(self, x: Array) -> bool:
        """Whether x's items are plain bytes in host memory."""
        raise NotImplementedError

    def threads(self, useful: int) -> int | tuple[int, int]:
        """The threads for work that can keep that many busy, as the kernel takes them."""
        return min(useful, host.allowed_threads())

    def kernel(self, x: Array, plan: Plan, order: tuple[int, ...], address: int) -> Writer | None:
        if host.kernel is None or not self.movable(x):
            return None
        layout = self.geometry(x, plan, order)
        if layout is None:
            return None
        program, pad, threads = host.program(layout), host.kernel.pad, self.threads
        useful = host.useful_threads(math.prod(result_shape(x.shape, plan)) * x.itemsize)
        if self.buffer is None and useful == 1:
            return lambda out, x: pad(program, out, x, 1)
        view = self.buffer or (lambda x: x)
        return lambda out, x: pad(program, view(out), view(x), useful > 1 and threads(useful))

    def fold_kernel(self, grad: Array, layout: Geometry) -> Writer | None:
        word = _FOLDS.get(self.dtype(grad).name)
        native = getattr(grad.dtype, "isnative", True)
        if host.kernel is None or word is None or not native or not self.movable(grad):
            return None
        program, fold, view = host.program(layout), host.kernel.fold, self.buffer or (lambda x: x)
        useful, threads = host.useful_threads(grad.nbytes), self.threads
        return lambda out, grad: fold(
            program, view(grad), view(out), useful > 1 and threads(useful), word
        )
