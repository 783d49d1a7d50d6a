"""PyTorch tensors: kernels for plain memory, and ordinary operators for whatever is traced."""

import ctypes
from collections.abc import Callable, Hashable
from typing import Any

import torch

from .._core.adjoint import fold
from .._core.convolution import Convolution
from .._core.dtypes import INEXACT
from .._core.layout import Memory, dense_strides, inverse, kept_order
from .._core.ops import Array
from .._core.plan import Plan, holds_arrays, is_static, only_copies, values
from .._core.portable import extend, rebuild
from .._kernels import cuda, driver
from .._kernels.geometry import Geometry
from .base import Adapter, Call
from .on_host import HostAdapter
from .strided import Writer
from .torch_conv import prepare_conv
from .torch_ops import TorchOps
from .torch_plain import PLAIN, is_plain, needs_grad, openmp_address


def _on_cuda(launch: cuda.Launch | None, device: int) -> Writer | None:
    if launch is None or torch.version.cuda is None:  # ROCm's devices are called cuda too
        return None
    run, stream = (
        driver.launcher(launch, torch.version.cuda, device),
        torch._C._cuda_getCurrentRawStream,
    )
    return None if run is None else lambda out, x: run(out.data_ptr(), x.data_ptr(), stream(device))


def _adjoint(plan: Plan) -> Call:
    """The plan's transpose, prepared anew only when the gradient's signature changes."""
    last: list[tuple[Hashable, Call]] = []

    def call(grad: Array) -> Array:
        signature = TORCH.signature(grad)
        entry = last[0] if last else None
        if signature is None or entry is None or entry[0] != signature:
            entry = signature, TORCH.prepare_adjoint(grad, plan)
            last[:] = [entry]
        return entry[1](grad)

    return call


class _Pad(torch.autograd.Function):  # type: ignore[misc]
    """Gives a kernel its gradient, which is differentiable in turn."""

    @staticmethod
    def forward(ctx: Any, x: Array, call: Call, adjoint: Call) -> Array:
        ctx.adjoint = adjoint
        return call(x)

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array, None, None]:
        return ctx.adjoint(grad), None, None


class TorchAdapter(TorchOps, HostAdapter):
    def cacheable(self, kind: type) -> bool:
        return kind in PLAIN

    def accept(self, array: Any) -> Array:
        if array.layout != torch.strided or array.is_nested or array.is_quantized:
            kind = "nested" if array.is_nested else "quantized" if array.is_quantized else "sparse"
            raise TypeError(f"cannot pad a {kind} torch.Tensor; make it an ordinary one first")
        return array

    def signature(self, x: Array) -> Hashable | None:
        if not is_plain(x):
            return None
        place = x.is_cpu or (x.get_device(), x.data_ptr() % 16)
        return x.shape, x.stride(), x.dtype, place, x.requires_grad and torch.is_grad_enabled()

    def memory(self, x: Array) -> Memory | None:
        if not is_plain(x):
            return None
        strides = tuple([stride * x.itemsize for stride in x.stride()])
        return Memory(x.data_ptr(), tuple(x.shape), strides, x.itemsize)

    def order(self, x: Array) -> tuple[int, ...]:
        return kept_order(self, x.shape, x.stride(), 1)

    def allocator(self, shape: tuple[int, ...], order: tuple[int, ...], like: Array) -> Call:
        strides = dense_strides(shape, order, 1)
        return lambda x: x.new_empty_strided(shape, strides)

    def movable(self, x: Array) -> bool:
        return bool(x.is_cpu)

    @staticmethod
    def buffer(x: Array) -> tuple[int, int, int]:
        storage = x.untyped_storage()
        start = storage.data_ptr()
        return start, storage.nbytes(), x.data_ptr() - start

    def encode(self, value: Any, like: Array) -> bytes:
        item = torch.full((), value, dtype=like.dtype, device="cpu")
        return ctypes.string_at(item.data_ptr(), item.itemsize)

    def threads(self, useful: int) -> tuple[int, int]:
        count, openmp = torch.get_num_threads(), openmp_address()
        # OpenMP ends the threads that a smaller team leaves out, so it gets all of them.
        return count if openmp else min(count, useful), openmp

    def kernel(self, x: Array, plan: Plan, order: tuple[int, ...], address: int) -> Writer | None:
        if x.is_cpu:
            return super().kernel(x, plan, order, address)
        return _on_cuda(self.launch(x, plan, order, address), x.get_device())

    def fold_kernel(self, grad: Array, layout: Geometry) -> Writer | None:
        if grad.is_cpu:
            return super().fold_kernel(grad, layout)
        return _on_cuda(cuda.plan_fold(layout, self.dtype(grad).name), grad.get_device())

    def arrange(self, result: Array, like: Array) -> Array:
        order = self.order(like)
        if order == tuple(range(like.ndim)):
            return result.contiguous()
        return result.permute(order).contiguous().permute(inverse(order))

    def prepare(self, x: Array, plan: Plan) -> Call:
        if is_plain(x) and all(is_plain(v) for v in values(plan) if self.owns(v)):
            if not needs_grad(x, *values(plan)):
                return super().prepare(x, plan)
            if plan and only_copies(plan) and not holds_arrays(plan) and not plan[0].crops:
                call, adjoint = super().prepare(x, plan), _adjoint(plan)
                return lambda x: _Pad.apply(x, call, adjoint)
        return lambda x: self.arrange(extend(self, x, plan), x)

    def write(self, x: Array, plan: Plan, out: Array) -> None:
        if needs_grad(x, out, *values(plan)):
            return Adapter.write(self, x, plan, out)
        super().write(x, plan, out)
        if is_plain(out):
            torch.autograd.graph.increment_version(out)  # autograd cannot see a kernel's writes

    def prepare_halo(self, padded: Array, plan: Plan) -> Call:
        if not needs_grad(padded, *values(plan)) and is_static(self, padded.shape, plan):
            return super().prepare_halo(padded, plan)
        # Autograd may keep the cells that a border is made from, so those must be a copy.
        return lambda x: x.copy_(rebuild(self, x.clone(), plan))

    def prepare_adjoint(self, grad: Array, plan: Plan) -> Call:
        if is_plain(grad) and not needs_grad(grad):
            return super().prepare_adjoint(grad, plan)
        return lambda grad: fold(self, grad, plan)  # torch.compile pins the sizes in a `partial`

    def prepare_conv(self, x: Array, plan: Plan, spec: Convolution) -> Callable[..., Array] | None:
        return prepare_conv(self, x, plan, spec) if self.dtype(x).kind in INEXACT else None

    def strip_bytes(self, x: Array) -> int | None:
        return (
            int(torch.get_num_threads()) << 19
            if is_plain(x) and x.is_cpu and not needs_grad(x)
            else None
        )

    def unwritable(self, x: Array) -> str | None:
        if needs_grad(x) and (x if x._base is None else x._base).is_leaf:
            return "it is, or is a view of, a leaf that requires grad"
        if is_plain(x) and x.is_inference() and not torch.is_inference_mode_enabled():
            return "it was made in inference mode"
        return None


TORCH = TorchAdapter(torch)
