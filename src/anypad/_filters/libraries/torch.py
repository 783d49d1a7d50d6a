"""PyTorch's convolution."""

import math

import torch
from torch import Tensor

from ..._adapters.torch.memory import is_mapped
from ..._adapters.torch.sizes import is_compiling_for_itself
from ..._core.adapter import Adapter
from ..._core.dtypes import INEXACT
from ..._core.grammar import Pair
from ..convolution import Convolution, channels_first, channels_restored
from .base import Convolutions, Depthwise

_BY_AXES = {1: torch.conv1d, 2: torch.conv2d, 3: torch.conv3d}
_KERNEL_DTYPES = (torch.float32, torch.float64)
_AUTOCAST_DEVICES = ("cpu", "cuda", "mps", "xpu")
_FUSED_TAPS = 128  # Inductor makes one fast loop of shifted slices, but is slow to compile more.
_UNROLLED_TAPS = 7  # along one axis. Inductor makes a slow loop of a longer sum.
_WINDOW_TAPS = 27  # For many more, it stores the partial sums.
_SMALL_PLANE = 1 << 14  # cells; for fewer, the cost of the call outweighs that of the filter
_SHORT_ROW = 28  # cells
_FAST_WIDTH = 3  # taps; for a wider 2-D kernel, PyTorch makes the weight's gradient slowly


class TorchConvolutions(Convolutions):
    def can_convolve(self, lib: Adapter, x: Tensor, zeros: list[Pair]) -> bool:
        sides_are_alike = all([lib.sizes.equal(before, after) for before, after in zeros])  # noqa: C419 (faster to trace)
        return sides_are_alike and lib.dtype(x).kind in INEXACT

    def convolve(
        self,
        lib: Adapter,
        spec: Convolution,
        zeros: list[Pair],
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
    ) -> Tensor:
        has_its_layout = spec.batched and spec.channel_axis == 1
        if not has_its_layout:
            x = channels_first(lib, x, spec)
        widths = [before for before, _ in zeros]
        function = _BY_AXES[len(spec.axes)]
        y = function(x, weight, bias, spec.stride, widths, spec.dilation, spec.groups)
        return y if has_its_layout else channels_restored(lib, y, spec)

    def beats_slices(self, x: Tensor, taps: int) -> bool:
        if not x.is_floating_point():
            return False
        device = x.device.type
        if device in _AUTOCAST_DEVICES and torch.is_autocast_enabled(device):
            return False  # Autocast would round even float32 to a half type.
        if x.dtype == torch.float64 and torch.onnx.is_in_onnx_export():
            return False  # ONNX Runtime has no convolution of doubles.
        if is_compiling_for_itself():
            return taps > _FUSED_TAPS
        # On the CPU it is no faster, and may copy the array for each tap. An export is one node.
        return not x.is_cpu or bool(torch.compiler.is_compiling())

    def by_windows(self, x: Tensor, weights: Tensor, taps: dict[int, int]) -> Tensor | None:
        # Inductor makes a better loop of these few steps than of slices, and sooner. But the
        # gradient of a window is a slow scatter.
        is_tracked = torch.is_grad_enabled() and (x.requires_grad or weights.requires_grad)
        is_in_a_node = is_compiling_for_itself() and not torch.compiler.is_dynamo_compiling()
        if is_tracked or not is_in_a_node or is_mapped(x):  # In a node, x is a new, padded array.
            return None
        if max(taps.values()) > _UNROLLED_TAPS or math.prod(taps.values()) > _WINDOW_TAPS:
            return None
        ndim = x.ndim
        shape = list(x.shape)
        strides = list(x.stride())
        for axis, number in taps.items():
            shape[axis] -= number - 1
            shape.append(number)
            strides.append(strides[axis])
            weights = weights.unfold(axis, number, 1)
        # Inductor stores what `as_strided` reads. Else it would find the borders anew for each tap.
        windows = x.as_strided(shape, strides)
        # Without a layout of its own, the product would need a graph for each order of the sizes.
        products = windows.clone(memory_format=torch.contiguous_format) * weights
        while products.ndim > ndim:
            products = products.sum(-1, dtype=x.dtype)
        return products

    def yields_to_kernel(self, lib: Adapter, layer: Depthwise) -> bool:
        x: Tensor = layer.x
        weight: Tensor = layer.weight
        if not x.is_cpu or x.dtype not in _KERNEL_DTYPES or torch.is_autocast_enabled("cpu"):
            return False
        assert lib.memory is not None
        trains_wide_kernel = (
            weight.ndim == 4 and weight.shape[-1] > _FAST_WIDTH and lib.memory.tracked(weight)
        )
        # PyTorch needs no padded copy for zeros, and otherwise has the faster backward pass.
        favours_torch = layer.within_zeros or lib.memory.tracked(x, weight, layer.bias)
        if x.shape[layer.channel_axis] == 1:
            return x.numel() >= _SMALL_PLANE or not favours_torch
        # PyTorch's vectors run along the channels, which suits that layout and short rows.
        if x.stride(layer.channel_axis) == 1:
            return trains_wide_kernel or not favours_torch
        if x.stride(-1) != 1 or weight.stride(1) == 1:  # Its result may have another layout.
            return False
        return trains_wide_kernel or not layer.within_zeros or layer.row >= _SHORT_ROW


CONVOLUTIONS: Convolutions = TorchConvolutions()
