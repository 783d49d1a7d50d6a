"""The layers under torch.jit.script: their borders, planned in Python, and the code it compiles."""

from numbers import Integral, Number, Real
from typing import Optional

import torch
from torch import Tensor

from .._core.dtypes import DTYPES
from .._core.grammar import Axes, Widths
from .._core.mode import Mode
from .._core.plan import spans
from .._core.planner import make_plan, read_extent
from .._core.sizes import INTEGERS
from .._engine.request import read_request, separate
from .._modes.copying import EDGE, WRAP, Copying, copies
from .._modes.mirrored import REFLECT, SYMMETRIC
from .._padding.torchscript import Border, ScriptBorders, pad_borders

_NAMES = {EDGE: "replicate", REFLECT: "reflect", SYMMETRIC: "symmetric", WRAP: "circular"}
_NO_BORDER: Border = (0, "constant", 0.0)
_MOST_AXES = 16  # of a scripted layer's input
_EXACT_IN_A_FLOAT = 2**53  # A float holds every integer up to this one.


def _refusal(what: str) -> RuntimeError:
    return RuntimeError(
        f"torch.jit.script compiles anypad's layers in the copying modes, with fills that a float "
        f"holds, and not with {what}; use torch.jit.trace, torch.export or torch.compile"
    )


def _border(mode: Mode, width: int, fill: object) -> Border:
    if isinstance(mode, Copying):
        return width, _NAMES[mode], 0.0
    is_too_long = isinstance(fill, Integral) and abs(int(fill)) > _EXACT_IN_A_FLOAT
    if is_too_long or not isinstance(fill, Real):
        raise _refusal(f"the fill {fill}" if isinstance(fill, Number) else "an array as a fill")
    return width, "constant", float(fill)


def borders_of(
    ndim: int, widths: Widths, mode: object, axis: Axes, options: dict[str, object]
) -> ScriptBorders:
    """The borders of a call to `pad` with an array of that rank."""
    request = read_request("pad", DTYPES["float64"], ndim, mode, axis, options)
    if request.by_function:
        raise _refusal("a function as mode")
    for pair in request.sides.values():
        for own_mode, _ in pair:
            if not copies(own_mode):
                raise _refusal(own_mode.label)

    shape = (1,) * ndim
    _, given = separate(mode, axis, options)
    extent = read_extent(INTEGERS, request, shape, widths)
    plan = make_plan(INTEGERS, request, shape, extent, mode)
    fills: dict[int | None, object] = {
        index: given[slot.position] for index, slot in enumerate(request.slots) if slot
    }
    borders = [[_NO_BORDER, _NO_BORDER] for _ in range(ndim)]
    for span in spans(plan):
        borders[span.axis][span.side] = _border(span.mode, span.length, fills.get(span.slot))
    return [(before, after) for before, after in borders]


def borders_by_rank(
    widths: Widths, mode: object, axis: Axes, options: dict[str, object]
) -> dict[int, ScriptBorders]:
    """`borders_of` each rank that the arguments suit. A script cannot know its input's rank."""
    found = {}
    errors = []
    for ndim in range(_MOST_AXES + 1):
        try:
            found[ndim] = borders_of(ndim, widths, mode, axis, options)
        except ValueError as error:
            errors.append(error)
    if not found:
        raise errors[-1]
    return found


# torch.jit.script compiles all that follows.


def pad_by_rank(x: Tensor, borders: dict[int, ScriptBorders]) -> Tensor:
    """A scripted `nn.Pad`."""
    if x.dim() not in borders:
        raise ValueError(f"the input has {x.dim()} axes; the layer takes {borders.keys()}")
    return pad_borders(x, borders[x.dim()])


def _at_stride(
    widest: ScriptBorders, shape: list[int], stride: list[int], are_same: list[bool]
) -> ScriptBorders:
    """The borders for a batch of that shape. Those of "same" are given for a stride of 1."""
    leading_axes = len(shape) - len(stride)
    borders = widest[:leading_axes]
    for axis, step in enumerate(stride, leading_axes):
        before, after = widest[axis]
        if not are_same[axis - leading_axes]:
            borders.append((before, after))
            continue
        before_width, before_mode, before_fill = before
        after_width, after_mode, after_fill = after
        unused = (shape[axis] - 1) % step
        total = max(before_width + after_width - unused, 0)
        before = (total // 2, before_mode, before_fill)
        after = (total - total // 2, after_mode, after_fill)
        borders.append((before, after))
    return borders


def _are_even_zeros(borders: ScriptBorders) -> bool:
    """Whether PyTorch's convolution can make these borders by itself."""
    are_even_zeros = True
    for before, after in borders:
        width_before, _, _ = before
        for width, mode, fill in [before, after]:
            if width != width_before or mode != "constant" or fill != 0:
                are_even_zeros = False
    return are_even_zeros


def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],  # noqa: UP045 (TorchScript does not read the other spelling)
    geometry: tuple[ScriptBorders, list[bool], list[int], list[int], int],
) -> Tensor:
    """A scripted `nn.Conv*`."""
    borders, are_same, stride, dilation, groups = geometry
    lacks_batch = input.dim() < weight.dim()
    x = input.unsqueeze(0) if lacks_batch else input
    borders = _at_stride(borders, list(x.shape), stride, are_same)

    spatial = borders[-len(stride) :]
    if _are_even_zeros(spatial):
        zeros = [before[0] for before, _ in spatial]
    else:
        zeros = [0] * len(stride)
        x = pad_borders(x, borders)

    if len(stride) == 1:
        y = torch.conv1d(x, weight, bias, stride, zeros, dilation, groups)
    elif len(stride) == 2:
        y = torch.conv2d(x, weight, bias, stride, zeros, dilation, groups)
    else:
        y = torch.conv3d(x, weight, bias, stride, zeros, dilation, groups)
    return y.squeeze(0) if lacks_batch else y
