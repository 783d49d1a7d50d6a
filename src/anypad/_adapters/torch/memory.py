"""What a kernel may use behind PyTorch's back: plain memory and idle threads."""

import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import TypeAlias

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.autograd.function import FunctionCtx

from ..._core import settings
from ..._core.memory import Layout, Memory, Order, Place, dense_strides, kept_order
from ..._core.sizes import Shape
from ..._core.values import is_number
from .openmp import Lender
from .pages import ask_for_huge_pages
from .private import Internals, base_of, direct_apply, is_functional, is_making_a_graph
from .sizes import SIZES, is_jit_tracing

# The address, the offset in items, the storage's bytes, the shape and the strides in items.
_Location: TypeAlias = tuple[int, int, int, tuple[int, ...], tuple[int, ...]]
# These are the first three arguments of `Memory.record`.
_Forward: TypeAlias = Callable[[], Tensor]
_Backward: TypeAlias = Callable[..., Sequence[Tensor | None]]
_Kept: TypeAlias = tuple[Tensor, ...]

INTERNALS = Internals(torch)
_PLAIN = (Tensor, torch.nn.Parameter)
_STRIDED = torch.strided
_LENDER = Lender(INTERNALS.library_file)
# A build for ROCm also calls its devices "cuda", and the driver is only looked for on Linux.
GPU_PLACE: Place = "cuda" if torch.version.cuda and sys.platform == "linux" else "other"


def _unviewed(result: Tensor) -> Tensor:
    """Autograd lets nobody write to a view that an autograd function returned."""
    return result if base_of(result) is result else result.clone()


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    """Gives a kernel its gradients, which are differentiable in turn. See `Memory.record`."""

    @staticmethod
    def forward(
        ctx: FunctionCtx, steps: tuple[_Forward, _Backward, _Kept], *arrays: Tensor | None
    ) -> Tensor:
        forward, backward, kept = steps
        ctx.gradients = backward
        if kept:
            ctx.save_for_backward(*kept)
        return _unviewed(forward())

    @staticmethod
    def backward(ctx: FunctionCtx, grad: Tensor) -> tuple[Tensor | None, ...]:
        needed = ctx.needs_input_grad[1:]  # The first input is `steps`, which has no gradient.
        return None, *ctx.gradients(grad, needed, *ctx.saved_tensors)


_apply = direct_apply(_Recorded)
# Every small call asks these, so each is spared the look-up of an attribute.
is_transformed = INTERNALS.is_transformed
_has_storage = INTERNALS.has_storage
_dual_level = INTERNALS.dual_level
_has_dispatch_mode = INTERNALS.has_dispatch_mode
_has_function_mode = INTERNALS.has_function_mode
_is_jit_tracing = INTERNALS.is_jit_tracing
is_profiling = INTERNALS.is_profiling
_IS_SHOWN = ContextVar("is shown to the profiler", default=False)


@contextmanager
def shown_to_the_profiler(name: str) -> Iterator[None]:
    """A profiler cannot see a kernel. So while one is on, a call takes none outside this."""
    token = _IS_SHOWN.set(True)
    try:
        with torch.profiler.record_function(name):
            yield
    finally:
        _IS_SHOWN.reset(token)


def is_hidden_from_the_profiler() -> bool:
    return bool(is_profiling() and not _IS_SHOWN.get())


def _is_ordinary(x: Tensor) -> bool:
    """Whether x's memory holds its values."""
    return not (
        type(x) not in _PLAIN
        or not _has_storage(x)
        or x.is_nested
        or x.is_quantized
        or x.is_conj()
        or x.is_neg()
    )


def is_bare(x: Tensor) -> bool:
    """Whether x is an ordinary tensor, and nothing but autograd watches what is done to it."""
    is_observed = (
        is_transformed()
        or _dual_level() >= 0
        or _has_dispatch_mode()
        or _is_jit_tracing()
        or (_has_function_mode() and not INTERNALS.only_default_device())
    )
    return not is_observed and _is_ordinary(x)


def _has_cells_in_memory(x: Tensor) -> bool:
    # Autograd's zeros have no memory, but a slice of them has an address.
    return bool((x.is_cpu or x.is_cuda) and x.data_ptr() and not INTERNALS.is_zero_tensor(x))


def is_plain(x: Tensor) -> bool:
    """Whether a kernel may work on x's memory behind PyTorch's back."""
    return not torch.compiler.is_dynamo_compiling() and is_bare(x) and _has_cells_in_memory(x)


def known_values(x: Tensor) -> list[object] | None:
    """x's values, outside torch.compile. None if it has none, or a graph would keep them."""
    if _is_jit_tracing() or (_has_dispatch_mode() and is_making_a_graph()):
        return None
    has_own_cells = type(x).__torch_dispatch__ is Tensor.__torch_dispatch__
    if not has_own_cells or not _has_storage(x) or is_functional(x):
        return None
    # Inside a transform, the `tolist` of PyTorch 2.8 wraps x, and then finds no storage.
    can_leave = is_transformed() and INTERNALS.outside_transforms is not None
    with INTERNALS.outside_transforms() if can_leave else nullcontext():
        values: list[object] = x.tolist()
    return values


def is_mapped(x: Tensor) -> bool:
    """Whether x may belong to a function transform, such as vmap."""
    return bool(is_transformed() and (torch.compiler.is_dynamo_compiling() or not _is_ordinary(x)))


def single(number: object, dtype: torch.dtype, device: torch.device | str) -> Tensor:
    """A checked number as a 0-d tensor."""
    if dtype.is_floating_point and dtype.itemsize == 1:  # PyTorch 2.5 cannot fill one with float8.
        return torch.full((), number, dtype=torch.float32, device=device).to(dtype)
    return torch.full((), number, dtype=dtype, device=device)


def locate(x: Tensor) -> _Location:
    return x.data_ptr(), x.storage_offset(), x.untyped_storage().nbytes(), x.shape, x.stride()


def reaches_outside_its_storage(x: Tensor) -> bool:
    """Whether a tensor's storage has shrunk under it, as FSDP's do when it frees them.

    PyTorch's own operators may end the process on such a tensor, as a kernel would.
    """
    if not (x.is_cpu or x.is_cuda) or not is_bare(x):
        return False
    last = x.storage_offset()
    for size, stride in zip(x.shape, x.stride(), strict=True):
        if size == 0:
            return False
        last += (size - 1) * stride
    return bool((last + 1) * x.itemsize > x.untyped_storage().nbytes())


def _on_huge_pages(new: Tensor) -> Tensor:
    """A dense tensor that has just been allocated, with its pages advised if it is large."""
    if new.nbytes >= settings.HUGE_PAGE_BYTES and new.is_cpu and is_plain(new):
        ask_for_huge_pages(new.data_ptr(), new.nbytes)
    return new


class TorchMemory(Memory):
    locate = staticmethod(locate)
    allocate = staticmethod(INTERNALS.empty_strided)
    address = staticmethod(torch.Tensor.data_ptr)
    prepare_pages = staticmethod(ask_for_huge_pages)

    @staticmethod
    def new(like: Tensor, shape: Shape) -> Tensor:
        return _on_huge_pages(like.new_empty(size=shape))  # It is faster by keyword.

    @staticmethod
    def new_mask(like: Tensor, shape: Shape) -> Tensor:
        return _on_huge_pages(like.new_empty(size=shape, dtype=torch.bool))

    @staticmethod
    def locate_if_plain(x: Tensor) -> _Location | None:
        if is_profiling() and not _IS_SHOWN.get():
            return None
        return locate(x) if x.is_cpu and is_bare(x) else None

    @staticmethod
    def locate_if_free(x: Tensor) -> _Location | None:
        if is_profiling() and not _IS_SHOWN.get():
            return None
        tracked = x.requires_grad and torch.is_grad_enabled()
        return locate(x) if not tracked and x.is_cpu and is_bare(x) else None

    @staticmethod
    def shape_if_plain(x: Tensor) -> Shape | None:
        is_unusual = x.layout is not _STRIDED or x.is_nested or x.is_quantized
        return None if is_unusual or is_profiling() else x.shape

    @staticmethod
    def locate_another(x: Tensor) -> _Location | None:
        tracked = x.requires_grad and torch.is_grad_enabled()
        return locate(x) if not tracked and x.is_cpu and _is_ordinary(x) else None

    def place(self, x: Tensor) -> Place | None:
        if not is_plain(x):
            return None
        return "host" if x.is_cpu else GPU_PLACE

    def layout(self, x: Tensor) -> Layout:
        strides = tuple([stride * x.itemsize for stride in x.stride()])
        return Layout(x.data_ptr(), tuple(x.shape), strides, x.itemsize)

    def order(self, x: Tensor) -> Order:
        return kept_order(SIZES, x.shape, x.stride(), 1)

    def empty(self, like: Tensor, shape: tuple[int, ...], order: Order | None = None) -> Tensor:
        if order is None:
            order = self.order(like)
        return _on_huge_pages(like.new_empty_strided(shape, dense_strides(shape, order, 1)))

    def encode(self, value: Tensor | complex, like: Tensor) -> bytes:
        item: Tensor = single(value, like.dtype, "cpu") if is_number(value) else value
        return ctypes.string_at(item.data_ptr(), item.itemsize)

    def threads(self, worth_starting: int) -> tuple[int, int]:
        count = torch.get_num_threads()
        lender = _LENDER.handle() if count > 1 else 0
        # OpenMP ends the threads that a smaller team leaves out, so it gets them all.
        return (count if lender else min(count, worth_starting)), lender

    def operator_threads(self) -> int:
        return int(torch.get_num_threads())

    def tracked(self, *values: object) -> bool:
        for value in values:
            if isinstance(value, Tensor) and value.requires_grad:
                return bool(torch.is_grad_enabled())
        return False

    def place_when_recorded(self, x: Tensor) -> Place | None:
        if torch.compiler.is_dynamo_compiling() or _is_jit_tracing():
            return None
        if is_transformed() and not INTERNALS.only_vmap():
            return None
        if not _is_ordinary(x) or not _has_cells_in_memory(x):
            return None
        if _dual_level() >= 0 and unpack_dual(x).tangent is not None:
            return None
        return "host" if x.is_cpu else GPU_PLACE

    def record(
        self, forward: _Forward, backward: _Backward, kept: _Kept, *arrays: Tensor | None
    ) -> Tensor:
        if len(arrays) > 1 and torch.overrides.has_torch_function(arrays):
            # A mode does not see an autograd function. It must see which tensors meet in this one.
            def anypad(kept: _Kept, *arrays: "Tensor | None") -> Tensor:
                with INTERNALS.outside_transforms() if is_transformed() else nullcontext():
                    return _apply((forward, backward, kept), *arrays)

            return torch.overrides.handle_torch_function(anypad, (), kept, *arrays)
        if not is_transformed():
            return _apply((forward, backward, kept), *arrays)
        with INTERNALS.outside_transforms():  # vmap has nothing to do for an ordinary tensor.
            return _apply((forward, backward, kept), *arrays)

    @contextmanager
    def attempt(self) -> Iterator[Callable[[], None]]:
        random_state = torch.get_rng_state()
        # Hooks of our own keep what autograd saves from those of a checkpoint.
        hooks = torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved)
        with ExitStack() as stack:
            if INTERNALS.saving_hooks(False):
                with suppress(RuntimeError):  # Where hooks are disabled, no checkpoint has any.
                    stack.enter_context(hooks)
            yield lambda: torch.set_rng_state(random_state)

    def is_watched(self, x: Tensor) -> bool:
        kind = type(x)
        return kind not in _PLAIN and kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__

    def as_one_call(self, x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor | None:
        def anypad(x: Tensor) -> Tensor:
            with INTERNALS.hide_from_subclasses():
                return function(x.as_subclass(Tensor) if self.is_watched(x) else x)

        if INTERNALS.hide_from_subclasses is None:
            return None
        if not INTERNALS.subclasses_see_calls():  # The class is in the middle of another call.
            return anypad(x)
        result = x.__torch_function__(anypad, (type(x),), (x,), {})
        return None if result is NotImplemented else result

    def unwritable(self, x: Tensor) -> str | None:
        if self.tracked(x) and base_of(x).is_leaf:
            return "it is, or is a view of, a leaf that requires grad"
        if is_plain(x) and x.is_inference() and not torch.is_inference_mode_enabled():
            return "it was made in inference mode"
        if is_jit_tracing() and torch.onnx.is_in_onnx_export() and base_of(x) is not x:
            return "it is a view, and the ONNX exporter with dynamo=False loses a write to one"
        return None

    def mark_written(self, x: Tensor) -> None:
        torch.autograd.graph.increment_version(x)
