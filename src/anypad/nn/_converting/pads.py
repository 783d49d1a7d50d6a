"""`F.pad`, and anypad's own functions, in a converted model."""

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
from .conversion import LEADING_AXES, Borders, Conversion, Operation, is_zero
from .notices import name_unconverted

# These of anypad's functions read nothing beyond an edge.
_WITHOUT_EDGES = ("unpad", "unpad_stack", "pack", "add_patches", "stitch")


def _taken_over(conversion: Conversion, name: str, x: Tensor, pairs: Borders) -> Borders:
    """Those of a pad's widths that lie on the named spatial axes. A pad has no rank of its own."""
    borders = {axis: pair for axis, pair in pairs.items() if not is_zero(pair)}
    rank = conversion.rank or max(x.ndim - LEADING_AXES, 1)
    if isinstance(conversion.mode, dict):
        rank = max([rank, *[-axis for axis in conversion.mode]])
    spatial = {axis: pair for axis, pair in borders.items() if axis >= -rank}
    named = {axis: pair for axis, pair in spatial.items() if conversion.names(axis)}
    if not named:
        return {}
    if isinstance(x, torch.nn.Parameter):
        reason = "it pads a parameter, which may be a kernel"
    elif x.ndim <= rank:
        reason = f"its input has {x.ndim} axes, too few for channels and {rank} spatial ones"
    elif len(spatial) < len(borders):
        reason = f"it pads more than the last {rank} axes, so its channels may be last"
    else:
        return named
    name_unconverted(name, reason)
    return {}


def pad(
    conversion: Conversion,
    operation: Operation,
    count: None,
    input: Tensor,
    pad: Sequence[Any],
    *mode_and_value: object,
    **named_mode_and_value: object,
) -> Tensor | None:
    """What is left of the widths, negative ones included, goes to the pad that was called."""
    left = list(pad)
    if len(left) % 2 == 1:
        return None  # PyTorch raises its own error.
    widths = [SIZES.larger(width, 0) for width in left]
    pairs = {-1 - i: (widths[2 * i], widths[2 * i + 1]) for i in range(len(left) // 2)}
    borders = _taken_over(conversion, "pad", input, pairs)
    if not borders:
        return None

    for axis in borders:
        for i in (-2 * axis - 2, -2 * axis - 1):
            left[i] = left[i] - widths[i]
    x = conversion.extend(input, borders)
    if all(SIZES.equal(width, 0) for width in left):
        return x
    return operation(x, left, *mode_and_value, **named_mode_and_value)


def _with_fewer_widths(
    conversion: Conversion, call: PublicCall, x: Tensor, widths: Borders
) -> PublicCall:
    """The call for an input that has been extended. The widths' axes count from the start."""
    pairs = {axis - x.ndim: pair for axis, pair in widths.items()}
    borders = _taken_over(conversion, f"anypad.{call.name}", x, pairs)
    if not borders:
        return call
    left = {axis: (0, 0) if axis in borders else pair for axis, pair in pairs.items()}
    return replace(call, array=conversion.extend(x, borders), extent=left)


def own_call(conversion: Conversion, call: PublicCall) -> object:
    """The result of a call of one of anypad's functions."""
    x = call.array
    if not isinstance(x, Tensor) or call.name in _WITHOUT_EDGES or conversion.is_empty():
        return enter(x, call)

    if call.name == "torch_pad":
        _, flat, mode, value = call.written().arguments
        result = pad(conversion, type(call).function, None, x, entries("pad", flat), mode, value)
        if result is not None:
            return result
    elif isinstance(call, PadCall):
        widths = read_widths(SIZES, call.extent, call.axis, x.ndim)
        call = _with_fewer_widths(conversion, call, x, widths)
    elif isinstance(call, ConvCall) and call.channel_axis in (0, 1):
        weight = torch.as_tensor(call.weight)
        given = call.arguments(tuple(weight.shape), None)
        widths = read_geometry(ADAPTER, SIZES, x, given).widths
        if conversion.axes_of("anypad.conv", weight.ndim - LEADING_AXES):
            call = _with_fewer_widths(conversion, call, x, widths)
    else:
        name_unconverted(f"anypad.{call.name}", "give the mode to that call itself")
    return enter(call.array, call)
