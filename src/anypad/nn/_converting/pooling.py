"""Pooling, on an input that has been extended."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..._core.fitting import reach
from .conversion import Conversion, EndWidths, TorchFunction, padding_left, per_axis


@dataclass
class _Windows:
    """Where a pool's windows lie. Each list has an entry for each spatial axis."""

    reaches: list[int]
    strides: list[int]
    padding: list[int]
    ceil_mode: bool

    def pair(self, axis: int) -> tuple[int, int]:
        width = self.padding[axis]
        if not self.ceil_mode:
            return width, width
        # The last window may hang over the padding, but it may not start there.
        return width, min(width + self.strides[axis], self.reaches[axis]) - 1

    def borders(self, conversion: Conversion, name: str) -> EndWidths:
        return conversion.borders_among(name, [self.pair(i) for i in range(len(self.reaches))])

    def extended(self, conversion: Conversion, x: Tensor, borders: EndWidths) -> Tensor:
        x = conversion.extend(x, borders)
        if self.ceil_mode:  # It must find no cells left over, as it would give them a window.
            for axis in borders:
                left_over = (x.shape[axis] - self.reaches[axis]) % self.strides[axis]
                x = x.narrow(axis, 0, x.shape[axis] - left_over)
        return x


def _windows(
    count: int, kernel: object, stride: object, padding: object, dilation: object, ceil_mode: bool
) -> _Windows:
    taps = per_axis(kernel, count)
    dilations = per_axis(dilation, count)
    reaches = [reach(taps[i], dilations[i]) for i in range(count)]
    strides = per_axis(stride or kernel, count)
    return _Windows(reaches, strides, per_axis(padding, count), ceil_mode)


def average(
    conversion: Conversion,
    operation: TorchFunction,
    count: int,
    input: Tensor,
    kernel_size: object,
    stride: object = None,
    padding: object = 0,
    ceil_mode: bool = False,
    *divisor: object,
    **named_divisor: object,
) -> Tensor | None:
    """The new cells are input to the pool, so they count whatever `count_include_pad` says."""
    windows = _windows(count, kernel_size, stride, padding, 1, ceil_mode)
    borders = windows.borders(conversion, f"avg_pool{count}d")
    if not borders:
        return None
    x = windows.extended(conversion, input, borders)
    kept = padding_left(windows.padding, borders)
    return operation(x, kernel_size, windows.strides, kept, ceil_mode, *divisor, **named_divisor)


def norm(
    conversion: Conversion,
    operation: TorchFunction,
    count: int,
    input: Tensor,
    norm_type: float,
    kernel_size: object,
    stride: object = None,
    ceil_mode: bool = False,
) -> Tensor | None:
    windows = _windows(count, kernel_size, stride, 0, 1, ceil_mode)
    borders = windows.borders(conversion, f"lp_pool{count}d")
    if not borders:
        return None
    x = windows.extended(conversion, input, borders)
    return operation(x, norm_type, kernel_size, stride, ceil_mode)


def maximum(
    conversion: Conversion,
    operation: TorchFunction,
    count: int,
    input: Tensor,
    kernel_size: object,
    stride: object = None,
    padding: object = 0,
    dilation: object = 1,
    ceil_mode: bool = False,
    *wants_indices: bool,
    **named_wants_indices: bool,
) -> Any:
    windows = _windows(count, kernel_size, stride, padding, dilation, ceil_mode)
    borders = windows.borders(conversion, f"max_pool{count}d")
    if not borders:
        return None
    x = windows.extended(conversion, input, borders)
    kept = padding_left(windows.padding, borders)
    geometry = kernel_size, windows.strides, kept, dilation, ceil_mode
    result = operation(x, *geometry, *wants_indices, **named_wants_indices)
    if not isinstance(result, tuple):
        return result

    if not conversion.has_sources:
        raise ValueError(
            f"max_pool{count}d returns indices, but in this mode a maximum may be no cell of its "
            "input; use a mode that copies cells, or keep the layer's edges with convert(layer, {})"
        )
    maxima, indices = result
    plane = input.shape[-count:]
    size = input.flatten(-count).shape[-1]
    numbers = torch.arange(size, device=input.device).reshape(*[1] * (x.ndim - count), *plane)
    sources = windows.extended(conversion, numbers, borders)
    return maxima, sources.flatten()[indices]
