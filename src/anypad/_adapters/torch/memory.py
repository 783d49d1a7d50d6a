"""What a kernel may use behind PyTorch's back: plain memory, idle threads and the CUDA stream."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch.autograd.forward_ad import unpack_dual

from ..._core.array import Array
from ..._core.memory import Layout, Memory, Order, Place, dense_strides, kept_order
from ..._core.values import is_number
from ..cuda_graphs import words_of
from . import cuda_driver
from .openmp import Lender
from .private import Internals, base_of, direct_apply
from .sizes import SIZES

_TORCH = Internals(torch)
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_LENDER = Lender(_TORCH.library_file)
# A build for ROCm also calls its devices "cuda", and the driver is only looked for on Linux.
_GPU_PLACE: Place = "cuda" if torch.version.cuda and sys.platform == "linux" else "other"


def _unviewed(result: Array) -> Array:
    """Autograd lets nobody write to a view that an autograd function returned."""
    return result if base_of(result) is result else result.clone()


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    """Gives a kernel its gradients, which are differentiable in turn. See `Memory.record`."""

    @staticmethod
    def forward(ctx: Any, steps: Any, *arrays: Array) -> Array:
        forward, ctx.gradients, kept = steps
        if kept:
            ctx.save_for_backward(*kept)
        return _unviewed(forward())

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array, ...]:
        return None, *ctx.gradients(grad, ctx.needs_input_grad[1:], *ctx.saved_tensors)


_apply = direct_apply(_Recorded)
_has_storage, is_transformed = _TORCH.has_storage, _TORCH.is_transformed
_dual_level, _has_dispatch_mode = _TORCH.dual_level, _TORCH.has_dispatch_mode
_is_jit_tracing, _has_function_mode = _TORCH.is_jit_tracing, _TORCH.has_function_mode


def _is_ordinary(x: Array) -> bool:
    """Whether x's memory holds its values."""
    return not (
        type(x) not in _PLAIN
        or not _has_storage(x)
        or x.is_nested
        or x.is_quantized
        or x.is_conj()
        or x.is_neg()
    )


def _is_bare(x: Array) -> bool:
    """Whether x is an ordinary tensor, and nothing but autograd watches what is done to it."""
    return not (
        is_transformed()
        or _dual_level() >= 0
        or _has_dispatch_mode()
        or _is_jit_tracing()
        or (_has_function_mode() and not _TORCH.only_default_device())
    ) and _is_ordinary(x)


def _has_cells_in_memory(x: Array) -> bool:
    # Autograd's zeros have no memory, but a slice of them has an address.
    return bool((x.is_cpu or x.is_cuda) and x.data_ptr() and not _TORCH.is_zero_tensor(x))


def is_plain(x: Array) -> bool:
    """Whether a kernel may work on x's memory behind PyTorch's back."""
    return not torch.compiler.is_dynamo_compiling() and _is_bare(x) and _has_cells_in_memory(x)


def is_mapped(x: Array) -> bool:
    """Whether x may belong to a function transform, such as vmap."""
    return bool(is_transformed() and (torch.compiler.is_dynamo_compiling() or not _is_ordinary(x)))


def single(number: Any, dtype: Any, device: Any) -> Array:
    """A checked number as a 0-d tensor."""
    if dtype.is_floating_point and dtype.itemsize == 1:  # PyTorch 2.5 cannot fill one with float8.
        return torch.full((), number, dtype=torch.float32, device=device).to(dtype)
    return torch.full((), number, dtype=dtype, device=device)


def _is_capturing(x: Array) -> bool:
    """Whether work on a CUDA tensor is being captured into a graph."""
    with torch.cuda.device(x.device):
        return bool(torch.cuda.is_current_stream_capturing())


def to_gpu(value: Any, like: Array) -> Array:
    """Host cells with the dtype and device of a plain CUDA tensor, also within a CUDA graph."""
    host = torch.as_tensor(value, dtype=like.dtype, device="cpu").contiguous()
    if not _is_capturing(like):
        # CUDA reads pageable memory before it returns. The caller's own tensor may be pinned.
        return host.to(like.device, non_blocking=host is not value)
    words = words_of(ctypes.string_at(host.data_ptr(), host.nbytes))
    result = like.new_empty(len(words), dtype=torch.int64)
    for index, word in enumerate(words):
        result[index].fill_(word)  # To assign the number would upload it.
    return result.view(like.dtype)[: host.numel()].view(host.shape)


def _locate(x: Array) -> tuple[Any, ...]:
    return x.data_ptr(), x.storage_offset(), x.untyped_storage().nbytes(), x.shape, x.stride()


class TorchMemory(Memory):
    locate = staticmethod(_locate)
    allocate = staticmethod(_TORCH.empty_strided)
    address = staticmethod(torch.Tensor.data_ptr)
    new = staticmethod(lambda like, shape: like.new_empty(size=shape))  # faster by keyword
    new_mask = staticmethod(lambda like, shape: like.new_empty(size=shape, dtype=torch.bool))

    @staticmethod
    def locate_if_plain(x: Array) -> Any:
        return _locate(x) if x.is_cpu and _is_bare(x) else None

    @staticmethod
    def locate_if_free(x: Array) -> Any:
        tracked = x.requires_grad and torch.is_grad_enabled()
        return _locate(x) if not tracked and x.is_cpu and _is_bare(x) else None

    @staticmethod
    def locate_another(x: Array) -> Any:
        tracked = x.requires_grad and torch.is_grad_enabled()
        return _locate(x) if not tracked and x.is_cpu and _is_ordinary(x) else None

    def place(self, x: Array) -> Any:
        if not is_plain(x):
            return None
        return "host" if x.is_cpu else _GPU_PLACE

    def layout(self, x: Array) -> Layout:
        strides = tuple([stride * x.itemsize for stride in x.stride()])
        return Layout(x.data_ptr(), tuple(x.shape), strides, x.itemsize)

    def order(self, x: Array) -> Order:
        return kept_order(SIZES, x.shape, x.stride(), 1)

    def empty(self, like: Array, shape: tuple[int, ...], order: Order | None = None) -> Array:
        return like.new_empty_strided(shape, dense_strides(shape, order or self.order(like), 1))

    def encode(self, value: Any, like: Array) -> bytes:
        item = single(value, like.dtype, "cpu") if is_number(value) else value
        return ctypes.string_at(item.data_ptr(), item.itemsize)

    def threads(self) -> tuple[int, int]:
        return torch.get_num_threads(), _LENDER.handle()

    def operator_threads(self) -> int:
        return int(torch.get_num_threads())

    def cuda_kernel(self, source: str, like: Array) -> Callable[..., Any] | str:
        device, stream = like.get_device(), _TORCH.cuda_stream
        kernel = cuda_driver.load(source, torch.version.cuda, device)

        def bind(*launch: Any) -> Callable[[Array, Array], None]:
            start = cuda_driver.launcher(kernel, *launch)
            return lambda out, x: start(out.data_ptr(), x.data_ptr(), stream(device))

        return kernel if isinstance(kernel, str) else bind

    def tracked(self, *values: Any) -> bool:
        for value in values:
            if isinstance(value, torch.Tensor) and value.requires_grad:
                return bool(torch.is_grad_enabled())
        return False

    def place_when_recorded(self, x: Array) -> Place | None:
        if torch.compiler.is_dynamo_compiling() or _is_jit_tracing():
            return None
        if is_transformed() and not _TORCH.only_vmap():
            return None
        if not _is_ordinary(x) or not _has_cells_in_memory(x):
            return None
        if _dual_level() >= 0 and unpack_dual(x).tangent is not None:
            return None
        return "host" if x.is_cpu else _GPU_PLACE

    def record(self, forward: Any, backward: Any, kept: Any, *arrays: Array) -> Array:
        if len(arrays) > 1 and torch.overrides.has_torch_function(arrays):
            # A mode does not see an autograd function. It must see which tensors meet in this one.
            def anypad(kept: Any, *arrays: Array) -> Array:
                with _TORCH.outside_transforms() if is_transformed() else nullcontext():
                    return _apply((forward, backward, kept), *arrays)

            return torch.overrides.handle_torch_function(anypad, (), kept, *arrays)
        if not is_transformed():
            return _apply((forward, backward, kept), *arrays)
        with _TORCH.outside_transforms():  # vmap has nothing to do for an ordinary tensor.
            return _apply((forward, backward, kept), *arrays)

    @contextmanager
    def attempt(self) -> Iterator[Callable[[], None]]:
        random_state = torch.get_rng_state()
        # Hooks of our own keep what autograd saves from those of a checkpoint.
        hooks = torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved)
        with hooks if _TORCH.saving_hooks(False) else nullcontext():
            yield lambda: torch.set_rng_state(random_state)

    def is_watched(self, x: Array) -> bool:
        kind = type(x)
        return kind not in _PLAIN and kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__

    def as_one_call(self, x: Array, function: Callable[[Array], Array]) -> Array | None:
        def anypad(x: Array) -> Array:
            with _TORCH.hide_from_subclasses():
                return function(x.as_subclass(torch.Tensor) if self.is_watched(x) else x)

        if _TORCH.hide_from_subclasses is None:
            return None
        if not _TORCH.subclasses_see_calls():  # The class is in the middle of another call.
            return anypad(x)
        result = x.__torch_function__(anypad, (type(x),), (x,), {})
        return None if result is NotImplemented else result

    def unwritable(self, x: Array) -> str | None:
        if self.tracked(x) and base_of(x).is_leaf:
            return "it is, or is a view of, a leaf that requires grad"
        if is_plain(x) and x.is_inference() and not torch.is_inference_mode_enabled():
            return "it was made in inference mode"
        return None

    def mark_written(self, x: Array) -> None:
        torch.autograd.graph.increment_version(x)
