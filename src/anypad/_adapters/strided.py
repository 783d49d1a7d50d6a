"""Running plans on strided, mutable memory: with a kernel where there is one, else in blocks."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from typing import Any, TypeAlias

from .._core.blocks import border_steps, interior, run_steps
from .._core.layout import Memory, dense_strides, is_dense, kept_order
from .._core.ops import Array
from .._core.plan import Plan, holds_arrays, only_copies, result_shape, unpadded_shape, values
from .._core.portable import extend
from .._core.tiles import boxes, slices
from .._kernels.cuda import Launch, plan_launch
from .._kernels.geometry import Geometry, geometry
from .base import Adapter, Call

Writer: TypeAlias = Callable[[Array, Array], None]  # of an output and an input


def _into_new(allocate: Call, write: Writer) -> Call:
    def call(x: Array) -> Array:
        out = allocate(x)
        write(out, x)
        return out

    return call


class StridedAdapter(Adapter):
    """For libraries whose arrays are strided views of mutable memory."""

    def memory(self, x: Array) -> Memory | None:
        """Where x's values lie, or None if they are not plain memory."""
        raise NotImplementedError

    def allocator(self, shape: tuple[int, ...], order: tuple[int, ...], like: Array) -> Call:
        """A function that makes an unfilled array to go with its argument."""
        raise NotImplementedError

    def kernel(self, x: Array, plan: Plan, order: tuple[int, ...], address: int) -> Writer | None:
        """A function of a dense output and x that runs the plan in one pass, if there is one."""
        return None

    def fold_kernel(self, grad: Array, layout: Geometry) -> Writer | None:
        """A function of a dense result and a dense gradient that folds in one pass, if any."""
        return None

    def encode(self, value: Any, like: Array) -> bytes:
        """The bytes of a fill value that `on_host` admits."""
        raise NotImplementedError

    def strip_bytes(self, x: Array) -> int | None:
        """The size of a strip of x that stays in cache, or None to work on it whole."""
        return None

    def geometry(self, x: Array, plan: Plan, order: tuple[int, ...]) -> Geometry | None:
        """The plan as a kernel takes it, if one can run it."""
        memory = self.memory(x)
        if memory is None or 0 in x.shape or 0 in result_shape(x.shape, plan):
            return None
        if not only_copies(plan) or not all(v is None or self.on_host(v) for v in values(plan)):
            return None
        encode = partial(self.encode, like=x)
        return geometry(plan, memory.shape, memory.strides, memory.itemsize, order, encode)

    def launch(self, x: Array, plan: Plan, order: tuple[int, ...], address: int) -> Launch | None:
        """The plan as the CUDA kernel takes it, if that can write an output at this address."""
        layout, memory = self.geometry(x, plan, order), self.memory(x)
        return (
            None
            if layout is None or memory is None or address % 16
            else plan_launch(layout, memory)
        )

    def order(self, x: Array) -> tuple[int, ...]:
        return kept_order(self, x.shape, x.strides, x.itemsize)

    def blocks(self, x: Array, plan: Plan) -> Writer:
        """A function of any output and x that copies the interior, then writes the borders."""
        budget, order = self.strip_bytes(x), self.order(x)
        large = budget is not None and x.nbytes > budget and bool(plan)
        inside = interior(plan, x.ndim)
        steps = border_steps(self, plan, x.ndim, innermost=order[-1] if large else None)

        def write(out: Array, x: Array) -> None:
            out[inside] = x
            run_steps(self, out, steps)

        if budget is None or not large or holds_arrays(plan, 1):
            return write
        # Finish one cache-sized slab of the outer, unpadded axes before the next.
        padded = [axis.axis for axis in plan]
        outer = dict.fromkeys(takewhile(lambda axis: axis not in padded, order), 1)
        cells = (1 if only_copies(plan) else 4) * budget // 2 // x.itemsize + 1
        slabs = [slices(box, x.ndim) for box in boxes(result_shape(x.shape, plan), outer, cells)]

        def by_slabs(out: Array, x: Array) -> None:
            for slab in slabs:
                write(out[slab], x[slab])

        return by_slabs

    def prepare(self, x: Array, plan: Plan) -> Call:
        order = self.order(x)
        write = None if self.pure else self.kernel(x, plan, order, 0)
        if write is None and plan and plan[0].crops:
            return lambda x: self.arrange(extend(self, x, plan), x)
        allocate = self.allocator(result_shape(x.shape, plan), order, x)
        return _into_new(allocate, write or self.blocks(x, plan))

    def write(self, x: Array, plan: Plan, out: Array) -> None:
        source, target = self.memory(x), self.memory(out)
        if source is None or target is None:
            return super().write(x, plan, out)
        order, write = target.dense_order(), None
        if not self.pure and order is not None and not source.meets(target):
            write = self.kernel(x, plan, order, target.address)
        (write or self.blocks(x, plan))(out, x)

    def prepare_adjoint(self, grad: Array, plan: Plan) -> Call:
        memory, order, write = self.memory(grad), self.order(grad), None
        shape = unpadded_shape(grad.shape, plan)
        if not self.pure and memory is not None and 0 not in shape and only_copies(plan):
            strides = dense_strides(shape, order, memory.itemsize)
            layout = geometry(plan, shape, strides, memory.itemsize, order, lambda _: b"0")
            write = self.fold_kernel(grad, layout)
        if write is None or memory is None:
            return super().prepare_adjoint(grad, plan)
        call = _into_new(self.allocator(shape, order, grad), write)
        if is_dense(self, memory.shape, memory.strides, memory.itemsize, order):
            return call
        dense = _into_new(self.allocator(memory.shape, order, grad), self.store)
        return lambda grad: call(dense(grad))

    def arrange(self, result: Array, like: Array) -> Array:
        order = self.order(like)
        if self.order(result) == order:
            return result
        return _into_new(self.allocator(result.shape, order, result), self.store)(result)

    def prepare_halo(self, padded: Array, plan: Plan) -> Call:
        return partial(run_steps, self, steps=border_steps(self, plan, padded.ndim, True))

    def overlaps_itself(self, x: Array) -> bool:
        memory = self.memory(x)
        return memory is not None and memory.overlaps_itself()

    def overlap(self, a: Array, b: Array) -> bool:
        first, second = self.memory(a), self.memory(b)
        return a is b or (first is not None and second is not None and first.meets(second))
