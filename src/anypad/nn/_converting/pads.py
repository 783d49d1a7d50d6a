"""`F.pad`, and anypad's own functions, in a converted model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..._adapters.torch.adapter import ADAPTER
from ..._adapters.torch.sizes import SIZES
from ..._core.grammar import entries, read_widths
from ..._filters.conv import ConvCall
from ..._filters.geometry import read_geometry
from ..._padding.calls import PadCall
from ..._padding.door import PublicCall, enter
from .._conv import LEADING_AXES
from .conversion import (
    MOST_SPATIAL_AXES,
    Conversion,
    EndWidths,
    TorchFunction,
    is_zero,
)
from .notices import name_unconverted

# These of anypad's functions read nothing beyond an edge.
_WITHOUT_EDGES = ("unpad", "unpad_stack", "pack", "add_patches", "stitch")
# An image is padded with these. Any other fill may be a mask's, or a column of ones for attention.
_BLANKS = (0, math.inf, -math.inf)


def _doubt_about(x: Tensor, least_axes: int, fill: object) -> str | None:
    """Why a tensor that a call pads may be no image."""
    if isinstance(x, torch.nn.Parameter):
        return "it pads a parameter, which may be a kernel"
    if x.ndim < least_axes:
        return f"its input has {x.ndim} axes, too few for a batch of images"
    is_blank = isinstance(fill, (int, float)) and fill in _BLANKS
    if fill is not None and (x.dtype == torch.bool or not is_blank):
        return "it pads a mask, or fills with a value of its own"
    return None


def _taken_over(
    conversion: Conversion, name: str, x: Tensor, pairs: EndWidths, fill: object
) -> EndWidths:
    """Those of a pad's widths that the mode covers. `fill` is None unless the pad is constant.

    Unlike a convolution, a pad does not say which axes are spatial, and models also use constant
    ones on tokens, masks and kernels. So unless it is a layer, such a pad needs a batch of images.
    """
    if conversion.is_for_a_pad_layer:
        fill = None
    leading_axes = 1 if fill is None else LEADING_AXES
    rank = conversion.rank or min(max(x.ndim - leading_axes, 1), MOST_SPATIAL_AXES)
    borders = {axis: pair for axis, pair in pairs.items() if not is_zero(pair)}
    if all(axis < -rank for axis in borders):
        return {}  # It pads only the channels or the batch.

    covered = {axis: pair for axis, pair in borders.items() if conversion.covers(axis)}
    # A model of volumes may treat their slices as a batch of images.
    doubt = _doubt_about(x, leading_axes + min(rank, 2), fill)
    if doubt is None and min(borders) < -min(rank, x.ndim - leading_axes):
        doubt = "it also pads an axis before the spatial ones, so its channels may be last"
    elif not covered:
        return {}
    if doubt is not None:
        doubt += ". If it is an image, pad it with anypad.nn.Pad, or keep it with convert(part, {})"
    return {} if conversion.declines(name, doubt) else covered


def pad(
    conversion: Conversion,
    operation: TorchFunction,
    count: None,
    input: Tensor,
    pad: Sequence[Any],
    mode: str = "constant",
    value: float | None = None,
) -> Tensor | None:
    """What is left of the widths, negative ones included, goes to the pad that was called."""
    left = list(pad)
    if len(left) % 2 == 1:
        return None  # PyTorch raises its own error.
    widths = [SIZES.larger(width, 0) for width in left]
    pairs = {-1 - i: (widths[2 * i], widths[2 * i + 1]) for i in range(len(left) // 2)}
    fill = (0 if value is None else value) if mode == "constant" else None
    borders = _taken_over(conversion, "pad", input, pairs, fill)
    if not borders:
        return None

    for axis in borders:
        for i in (-2 * axis - 2, -2 * axis - 1):
            left[i] = left[i] - widths[i]
    x = conversion.extend(input, borders)
    if all(SIZES.equal(width, 0) for width in left):
        return x
    return operation(x, left, mode, value)


def constant_pad(
    conversion: Conversion,
    operation: TorchFunction,
    count: None,
    input: Tensor,
    widths: Sequence[int],
    value: float = 0,
) -> Tensor | None:
    return pad(conversion, torch.nn.functional.pad, count, input, widths, "constant", value)


def _with_fewer_widths(
    conversion: Conversion, call: PublicCall, x: Tensor, widths: EndWidths, fill: object
) -> PublicCall:
    """The call for an input that has been extended. The widths' axes count from the start."""
    pairs = {axis - x.ndim: pair for axis, pair in widths.items()}
    borders = _taken_over(conversion, f"anypad.{call.name}", x, pairs, fill)
    if not borders:
        return call
    left = {axis: (0, 0) if axis in borders else pair for axis, pair in pairs.items()}
    return replace(call, array=conversion.extend(x, borders), extent=left)


def own_call(conversion: Conversion, call: PublicCall) -> object:
    """The result of a call of one of anypad's functions."""
    x = call.array
    if not isinstance(x, Tensor) or call.name in _WITHOUT_EDGES:
        return enter(x, call)

    if call.name == "torch_pad":
        arguments: tuple[Any, ...] = call.written().arguments
        _, flat, mode, value = arguments
        result = pad(conversion, type(call).function, None, x, entries("pad", flat), mode, value)
        if result is not None:
            return result
    elif isinstance(call, PadCall):
        widths = read_widths(SIZES, call.extent, call.axis, x.ndim)
        is_constant = isinstance(call.mode, str) and call.mode == "constant"
        fill = call.options.get("constant_values", 0) if is_constant else None
        call = _with_fewer_widths(conversion, call, x, widths, fill)
    elif isinstance(call, ConvCall) and call.channel_axis in (0, 1):
        weight = torch.as_tensor(call.weight)
        given = call.arguments(tuple(weight.shape), None)
        widths = read_geometry(ADAPTER, SIZES, x, given).widths
        if conversion.axes_of("anypad.conv", weight.ndim - LEADING_AXES):
            call = _with_fewer_widths(conversion, call, x, widths, None)
    else:
        name_unconverted(f"anypad.{call.name}", "give the mode to that call itself")
    return enter(call.array, call)
