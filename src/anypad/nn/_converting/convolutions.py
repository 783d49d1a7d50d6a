"""Convolutions, their transposes and `unfold`, on an input that has been extended."""

from typing import Any

import torch
from torch import Tensor

from ..._adapters.torch.sizes import SIZES
from ..._core.fitting import halves, reach
from ..._core.grammar import Pair
from ..._core.sizes import Size
from .conversion import Conversion, TorchFunction, padding_left, per_axis


def _last_taps(weight: Tensor, dilation: object, count: int) -> list[Size]:
    """How far a kernel's last tap lies from its first, along each axis."""
    dilations = per_axis(dilation, count)
    return [reach(weight.shape[axis], dilations[axis]) - 1 for axis in range(-count, 0)]


def _pairs(padding: object, weight: Tensor, dilation: object, count: int) -> list[Pair]:
    if padding == "same":
        return [halves(last) for last in _last_taps(weight, dilation, count)]
    return [(width, width) for width in per_axis(0 if padding == "valid" else padding, count)]


def convolve(
    conversion: Conversion,
    operation: TorchFunction,
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: object = 0,
    dilation: object = 1,
    groups: int = 1,
) -> Tensor | None:
    is_refused = padding == "same" and max(per_axis(stride, count)) > 1
    if is_refused or (isinstance(padding, str) and padding not in ("same", "valid")):
        return None  # PyTorch raises its own error.
    pairs = _pairs(padding, weight, dilation, count)
    borders = conversion.borders_among(f"conv{count}d", pairs)
    if not borders:
        return None

    x = conversion.extend(input, borders)
    kept = [(0, 0) if axis in borders else pairs[axis] for axis in range(-count, 0)]
    if padding == "same":  # An even kernel has one more zero after than before.
        odd_zeros = [width for before, after in kept[::-1] for width in (0, after - before)]
        if not all(SIZES.equal(width, 0) for width in odd_zeros):
            x = torch.nn.functional.pad(x, odd_zeros)
    return operation(x, weight, bias, stride, [before for before, _ in kept], dilation, groups)


def convolve_transposed(
    conversion: Conversion,
    operation: TorchFunction,
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: object = 1,
    padding: object = 0,
    output_padding: object = 0,
    groups: int = 1,
    dilation: object = 1,
) -> Tensor | None:
    """Its `padding` crops the result, and so can take off what the new input cells add."""
    strides = per_axis(stride, count)
    crops = per_axis(padding, count)
    extras = per_axis(output_padding, count)
    pairs = []
    for i, last in enumerate(_last_taps(weight, dilation, count)):
        # So many cells beyond the end of the input reach into the result.
        width = SIZES.larger((last - crops[i] + extras[i]) // strides[i], 0)
        pairs.append((width, width))
    borders = conversion.borders_among(f"conv_transpose{count}d", pairs)
    if not borders:
        return None

    for axis, (width, _) in borders.items():
        crops[axis] = crops[axis] + width * strides[axis]
    x = conversion.extend(input, borders)
    return operation(x, weight, bias, stride, crops, output_padding, groups, dilation)


def unfold(
    conversion: Conversion,
    operation: TorchFunction,
    count: int,
    input: Tensor,
    kernel_size: object,
    dilation: object = 1,
    padding: object = 0,
    stride: object = 1,
) -> Tensor | None:
    widths = per_axis(padding, count)
    borders = conversion.borders_among("unfold", [(width, width) for width in widths])
    if not borders:
        return None
    kept = padding_left(widths, borders)
    return operation(conversion.extend(input, borders), kernel_size, dilation, kept, stride)
