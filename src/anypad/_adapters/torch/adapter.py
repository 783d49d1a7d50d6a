"""PyTorch tensors, with operations spelled so that every tracer can follow them."""

import math
import sys
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from typing import TypeGuard

import torch
from torch import Tensor

from ..._core.adapter import RAGGED, Adapter, namespace
from ..._core.array import Array
from ..._core.dtypes import Dtype, dtype_named, working
from ..._core.grammar import Pair
from ..._core.memory import OUTSIDE_ITS_STORAGE, inverse
from ..._core.sizes import Shape, Size, resized
from ..._core.values import is_number
from .cuda import TorchCuda, to_gpu
from .memory import (
    TorchMemory,
    is_mapped,
    is_plain,
    is_profiling,
    known_values,
    reaches_outside_its_storage,
    shown_to_the_profiler,
    single,
)
from .own_pad import RECENT, Padder, is_autocast, own_pad, without_autocast
from .private import assert_in_graph, take_unchecked
from .sizes import (
    SIZES,
    is_compiling_for_itself,
    is_compiling_or_exporting,
    is_jit_tracing,
    is_making_a_portable_graph,
    is_traced_numpy,
)

_DTYPES = {
    dtype: dtype_named(str(dtype).removeprefix("torch."), 8 * dtype.itemsize)
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype)
}
# Types that most operators lack. Their bits are moved as those of a signed integer.
_SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_RARE = {
    dtype: _SIGNED[dtype.itemsize]
    for dtype, info in _DTYPES.items()
    if (info.kind == "uint" and info.bits > 8) or info.name.startswith(("float8", "complex32"))
}
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}  # by rank
_WIDEST_CUDA_WORD = 16  # bytes; the CUDA kernel's plan depends on how an address is aligned


def _stored(x: Tensor) -> Tensor:
    """A new tensor, which is no view. Given strides, torch.compile makes it in full before use."""
    return x.as_strided(x.shape, x.stride()) if is_compiling_for_itself() else x


def _take(x: Tensor, index: Tensor, axis: int) -> Tensor:
    if x.dtype in _RARE and not x.requires_grad:
        return x.view(_RARE[x.dtype]).index_select(axis, index).view(x.dtype)
    if x.dtype in _RARE or not is_compiling_for_itself():
        return x.index_select(axis, index)
    # Inductor would work out an index that is not stored anew for each row.
    return take_unchecked(x, _stored(index), axis)


def _flip(x: Tensor, axis: int) -> Tensor:
    if x.dtype in _RARE:
        backward = x.shape[axis] - 1 - torch.arange(x.shape[axis], device=x.device)
        return _take(x, backward, axis)
    return x.flip(axis)


def _where(condition: Tensor, if_true: Tensor, if_false: Tensor) -> Tensor:
    dtype = if_true.dtype
    is_tracked = if_true.requires_grad or if_false.requires_grad
    if dtype in _RARE and not is_tracked and is_plain(if_true):  # PyTorch 2.8 lacks it for these.
        signed = _RARE[dtype]
        return torch.where(condition, if_true.view(signed), if_false.view(signed)).view(dtype)
    return torch.where(condition, if_true, if_false)


def _concat(pieces: list[Tensor], axis: int) -> Tensor:
    x = pieces[0]
    is_old_float8 = not RECENT and x.itemsize == 1 and x.is_floating_point()  # It has no `cat`.
    if is_old_float8 and not any(piece.requires_grad for piece in pieces):
        return torch.cat([piece.view(torch.int8) for piece in pieces], axis).view(x.dtype)
    if is_autocast(x) and torch.jit.is_tracing():  # Its graph cannot switch autocast off.
        return torch.cat([piece.float() for piece in pieces], axis).to(x.dtype)
    return without_autocast(x, torch.cat, pieces, axis)  # It refuses the other half type.


def _sum(x: Tensor, axis: int, dtype: torch.dtype | None, keepdims: bool) -> Tensor:
    if dtype is None:
        dtype = x.dtype
    elif x.dtype in _RARE:
        x = x.to(dtype)
    if dtype in (torch.int32, torch.int64) and is_making_a_portable_graph():
        # ONNX Runtime sums integers as doubles, but its running sums are exact.
        zero = x.new_zeros(resized(tuple(x.shape), axis, 1), dtype=dtype)
        running = torch.cat([zero, x.to(dtype)], axis).cumsum(axis, dtype=dtype)
        last = running.select(axis, -1)
        return last.unsqueeze(axis) if keepdims else last
    return x.sum(axis, keepdims, dtype=dtype)


def _extreme(reduction: Callable[..., Tensor], x: Tensor, axis: int, keepdims: bool) -> Tensor:
    """The largest or the smallest cell of each lane, or NaN if it has one."""
    if x.dtype in (torch.uint8, torch.int8, torch.bool) and is_compiling_or_exporting():
        # Inductor 2.13, with AVX-512, gives 1 as the minimum of bytes that are all larger.
        return reduction(x.to(torch.int32), axis, keepdims).to(x.dtype)
    extreme = reduction(x, axis, keepdims)
    if x.is_floating_point() and is_making_a_portable_graph():  # ONNX Runtime passes over a NaN.
        return extreme.masked_fill(x.isnan().any(axis, keepdims), math.nan)
    return extreme


def _as_divisor(size: Tensor | Size, like: Tensor) -> Tensor | Size:
    """The ONNX exporter of PyTorch 2.13 takes a symbolic divisor only as a tensor."""
    return size if SIZES.static(size) or is_compiling_for_itself() else like.new_zeros(()) + size


def _is_host_data(value: object) -> bool:
    """Whether the value is cells in host memory, which need no gradient."""
    if isinstance(value, Tensor):
        return bool(value.is_cpu and is_plain(value) and not value.requires_grad)
    return not is_number(value)


class TorchAdapter(Adapter):
    name = "PyTorch"
    package = "torch"
    sizes = SIZES
    memory = TorchMemory()
    cuda = TorchCuda()
    steps_back = False
    has_scatter = True
    xp = namespace(
        torch,
        astype=lambda x, dtype: x.to(dtype),
        concat=_concat,
        flip=_flip,
        max=lambda x, axis, keepdims: _extreme(torch.amax, x, axis, keepdims),
        min=lambda x, axis, keepdims: _extreme(torch.amin, x, axis, keepdims),
        permute_dims=torch.permute,
        stack=torch.stack,
        sum=_sum,
        take=_take,
        where=_where,
    )

    def owns(self, value: object) -> TypeGuard[Tensor]:
        return isinstance(value, Tensor) or is_traced_numpy(value)

    def accept(self, array: Tensor) -> Tensor:
        if is_traced_numpy(array):
            array = torch.as_tensor(array)
        if array.is_nested:
            raise TypeError(f"cannot pad a nested torch.Tensor: {RAGGED}")
        if isinstance(array, torch.masked.MaskedTensor):
            raise TypeError(
                "cannot pad a torch MaskedTensor: its mask would be lost; pad its .get_data() and "
                "its .get_mask()"
            )
        if array.is_quantized:
            raise TypeError("cannot pad a quantized torch.Tensor; pad its .dequantize()")
        if array.layout != torch.strided:
            kind = "an mkldnn" if array.is_mkldnn else "a sparse"
            raise TypeError(f"cannot pad {kind} torch.Tensor; pad its .to_dense()")
        if not torch.compiler.is_dynamo_compiling() and reaches_outside_its_storage(array):
            raise ValueError(OUTSIDE_ITS_STORAGE)
        return array

    def scope(self, x: Tensor, name: str) -> AbstractContextManager[object] | None:
        if torch.compiler.is_dynamo_compiling() or not is_profiling() or not is_plain(x):
            return None
        return shown_to_the_profiler(f"anypad::{name}")

    def signature(self, x: Tensor) -> Hashable | None:
        if not is_plain(x):
            return None
        gpu_place = None if x.is_cpu else (x.get_device(), x.data_ptr() % _WIDEST_CUDA_WORD)
        is_tracked = x.requires_grad and torch.is_grad_enabled()
        return x.shape, x.stride(), gpu_place, is_tracked

    def dtype(self, x: Tensor) -> Dtype:
        return _DTYPES[x.dtype]

    def native_dtype(self, name: str, spelled: object) -> torch.dtype | None:
        return getattr(torch, name, None)

    def device(self, x: Tensor) -> torch.device:
        return x.device

    def widest(self, kind: str, like: Tensor) -> str:
        return "float32" if kind == "float" and like.device.type == "mps" else kind + "64"

    def convert(self, value: object, like: Tensor) -> Tensor:
        if like.is_cuda and is_plain(like) and _is_host_data(value):
            return to_gpu(value, like)
        if self.owns(value):
            tensor = self.accept(value)
            if tensor.dtype == like.dtype and tensor.device == like.device:
                return tensor  # A trace would keep even a conversion that does nothing.
            return tensor.to(like)
        if not is_number(value):
            return torch.tensor(value, dtype=like.dtype, device=like.device)
        if like.dtype == torch.uint64 and isinstance(value, (int, float)) and value >= 2**63:
            # Tracers hold no such constant, so it is given as the int64 with the same bits.
            return torch.full((), value - 2**64, device=like.device).to(torch.uint64)
        return single(value, like.dtype, like.device)

    def placed(self, cells: Tensor, like: Tensor) -> Tensor:
        if isinstance(cells, Tensor):
            return cells.to(like.device)
        return torch.as_tensor(cells if cells.flags.writeable else cells.copy(), device=like.device)

    def may_differentiate(self, x: Tensor) -> bool:
        # An exported graph may be trained later, whatever its example required. ONNX's is not.
        is_exported = is_making_a_portable_graph() and not torch.onnx.is_in_onnx_export()
        return is_exported or self.memory.tracked(x)

    def host_cells(self, x: Tensor) -> Array | None:
        if not is_plain(x) or not x.is_cpu or "numpy" not in sys.modules:
            return None
        wide = x.detach().to(torch.complex128 if x.is_complex() else torch.float64)
        cells: Array = torch.atleast_1d(wide).numpy()
        return cells

    def check_when_run(self, x: Tensor, ends: tuple[int, int], message: str) -> None:
        # ONNX has no assertion, and one that fails on a GPU ends the process.
        if x.is_cpu and is_compiling_for_itself() and not is_mapped(x):
            low, high = ends
            whole = x.detach().double().trunc()
            assert_in_graph(((whole >= float(low)) & (whole < float(high + 1))).all(), message)

    def host_extremes(self, x: Tensor) -> list[float] | None:
        if not is_compiling_or_exporting() and self.memory.is_watched(x):
            x = x.as_subclass(Tensor)
        if not is_plain(x) or not x.is_cpu:
            return None
        cells = x.detach()
        if x.is_complex():
            cells = torch.view_as_real(cells)
        if cells.numel() == 1 or cells.dtype in _RARE:
            every_cell: list[float] = cells.flatten().tolist()
            return every_cell
        extremes = [extreme.item() for extreme in cells.aminmax()]
        if all(map(math.isfinite, extremes)):
            return extremes
        finite_extremes = [extreme.item() for extreme in cells.nan_to_num(0, 0, 0).aminmax()]
        first_infinity = cells[cells.isinf()][:1].tolist()  # A NaN hides it from `aminmax`.
        return [*extremes, *finite_extremes, *first_infinity]

    def host_integers(self, x: Tensor) -> Array | None:
        if is_compiling_or_exporting() or not x.is_cpu:
            return None
        if is_plain(x):
            view: Array = x.numpy()
            return view
        values = known_values(x)
        if values is None:
            return None
        import numpy as np

        cells: Array = np.array(values).reshape(x.shape)
        return cells

    def arange(self, count: Size, like: Tensor) -> Tensor:
        return torch.arange(count, dtype=torch.int64, device=like.device)

    def remainder(self, x: Tensor, size: Size) -> Tensor:
        return x % _as_divisor(size, x)

    def quotient(self, x: Tensor, divisor: Tensor | Size) -> Tensor:
        # The ONNX exporter for torch.jit rounds `//` toward zero. The other takes `div` in floats.
        if is_jit_tracing():
            return torch.div(x, divisor, rounding_mode="floor")
        return x // _as_divisor(divisor, x)

    def copy(self, x: Tensor) -> Tensor:
        return x.clone()

    def cut(self, x: Tensor, axis: int, start: Size, stop: Size) -> Tensor:
        return x.narrow(axis, start, stop - start)

    def stack(self, items: Sequence[Tensor]) -> Tensor:
        is_for_a_class = any([self.memory.is_watched(x) for x in items])  # noqa: C419 (faster to trace)
        # A class may merge its items' metadata, or refuse them, if it sees this very function.
        stacked: Tensor = torch.stack(list(items)) if is_for_a_class else super().stack(items)
        return stacked.contiguous()

    def unstack(self, x: Tensor, count: int) -> list[Tensor]:
        return list(x.unbind())  # The gradient of each index would be as large as x.

    def stretch(self, cells: Tensor, x: Tensor, axis: int, length: Size) -> Tensor:
        is_one_layer = is_compiling_for_itself() and cells.requires_grad and SIZES.equal(length, 1)
        if not is_one_layer or SIZES.static(x.shape[axis]):
            return super().stretch(cells, x, axis, length)
        # Its gradient is a slice at a symbolic place. Inductor, up to 2.14 at least, may not see
        # that this has one layer, and broadcasts it wrongly. As half of two layers, it is summed.
        two_layers: Tensor = super().stretch(cells, x, axis, 2)
        return two_layers.narrow(axis, 0, 1)

    def overwrite(self, x: Tensor, value: Tensor) -> None:
        if is_compiling_or_exporting() and value.ndim > 0:
            # Inductor would make the value while it writes x, from cells that it has just changed.
            # It does not fuse a write with a stored concatenation.
            spare_layer = value.new_zeros((1, *value.shape[1:]))
            longer = _stored(_concat([value, spare_layer], 0))
            value = longer.narrow(0, 0, value.shape[0])
        x[...] = value

    def accumulate(self, x: Tensor, axis: int, start: Size, stop: Size, value: Tensor) -> Tensor:
        if not is_making_a_portable_graph():
            self.cut(x, axis, start, stop).add_(value)
            return x
        # One ONNX exporter loses a write into a view, and the other fails on it.
        before = self.cut(x, axis, 0, start)
        after = self.cut(x, axis, stop, x.shape[axis])
        return _concat([before, self.cut(x, axis, start, stop) + value, after], axis)

    def scatter_add(self, x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
        is_in_place = is_plain(x) and is_plain(rows)
        if x.dtype in _RARE:  # PyTorch cannot add these.
            wide = getattr(torch, working(_DTYPES[x.dtype]) or "int64")
            added = self.scatter_add(x.to(wide), index, rows.to(wide)).to(x.dtype)
            return x.copy_(added) if is_in_place else added
        if is_making_a_portable_graph():  # In ONNX, `index_add` may lose an index that repeats.
            lined_up = index.reshape(-1, *[1] * (rows.ndim - 1))
            return x.scatter_add(0, lined_up.expand_as(rows), rows)
        return x.index_add_(0, index, rows) if is_in_place else x.index_add(0, index, rows)

    def running_sum(self, x: Tensor) -> Tensor:
        return x.cumsum(0)

    def sort(self, x: Tensor, axis: int, key: Tensor | None = None) -> Tensor:
        if key is None:
            return x.sort(axis).values
        return x.gather(axis, key.argsort(dim=axis, stable=True))

    def finish(self, result: Tensor, like: Tensor, shape: Shape) -> Tensor:
        order = self.memory.order(like)
        if order == tuple(range(like.ndim)):
            return result.contiguous()
        if order[0] == 0 and not is_mapped(result):  # vmap knows no memory format.
            return result.contiguous(memory_format=CHANNELS_LAST[like.ndim])
        return result.permute(order).contiguous().permute(inverse(order))

    def prefers_gathers(self) -> bool:
        return is_compiling_for_itself()

    def own_pad(
        self, x: Tensor, name: str, widths: Sequence[Pair], fill: complex | None
    ) -> Padder | None:
        return None if isinstance(fill, complex) else own_pad(x, name, list(widths), fill)


ADAPTER = TorchAdapter()
