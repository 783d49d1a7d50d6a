"""The copying modes in the part of Python that torch.jit.script compiles. It imports PyTorch.

A script reads no global constant, so the few that it needs are local, or are default arguments.
"""

from typing import Optional, cast

import torch
from torch import Tensor

from .._modes.copying import EDGE, WRAP, Copying
from .._modes.mirrored import REFLECT, SYMMETRIC

Border = tuple[int, str, float]  # the width, F.pad's name for the mode, and the fill
ScriptBorders = list[tuple[Border, Border]]  # before and after each axis
# A factor of the axis's size and an offset, for each of the four numbers of a `Cycle`.
_Terms = tuple[int, int, int, int, int, int, int, int]


def _terms(mode: Copying) -> tuple[_Terms, _Terms]:
    before = tuple([number for term in mode.before for number in term])
    after = tuple([number for term in mode.after for number in term])
    return cast(_Terms, before), cast(_Terms, after)


def _sources(
    position: Tensor,
    size: int,
    is_after: bool,
    mode: str,
    edge: tuple[_Terms, _Terms] = _terms(EDGE),
    reflect: tuple[_Terms, _Terms] = _terms(REFLECT),
    symmetric: tuple[_Terms, _Terms] = _terms(SYMMETRIC),
    wrap: tuple[_Terms, _Terms] = _terms(WRAP),
) -> Tensor:
    """The input cell that each position copies, as in `Cycle.indices`."""
    by_mode = {"replicate": edge, "reflect": reflect, "symmetric": symmetric, "circular": wrap}
    before, after = by_mode[mode]
    terms = list(after if is_after else before)
    scales = terms[0::2]
    offsets = terms[1::2]
    first, forward, top, backward = [scales[i] * size + offsets[i] for i in range(len(scales))]
    phase = position.remainder(forward + max(backward, 0))
    return torch.where(phase < forward, phase + first, top + forward - phase)


def _cells(x: Tensor, axis: int, border: Border, is_after: bool) -> Tensor:
    """The cells of one border."""
    width, mode, fill = border
    if mode == "constant" or width == 0:
        shape = list(x.shape)
        shape[axis] = width
        return x.new_full(shape, fill)
    size = x.shape[axis]
    if size == 0:
        raise ValueError(f"cannot extend empty axis {axis} with mode '{mode}'; use 'constant'")
    start = size if is_after else -width
    position = torch.arange(width, device=x.device) + start
    return x.transpose(0, axis)[_sources(position, size, is_after, mode)].transpose(0, axis)


def _width(border: Border) -> int:
    return border[0]


def _extended(x: Tensor, axis: int, before: Border, after: Border) -> Tensor:
    """One axis padded. Autocast, which a script cannot switch off, may refuse to concatenate."""
    shape = list(x.shape)
    shape[axis] += _width(before) + _width(after)
    result = x.new_empty(shape)
    start = 0
    for piece in [
        _cells(x, axis, before, is_after=False),
        x,
        _cells(x, axis, after, is_after=True),
    ]:
        result.narrow(axis, start, piece.shape[axis]).copy_(piece)
        start += piece.shape[axis]
    return result


def _own_pad_takes_dtype(x: Tensor) -> bool:
    """Whether F.pad takes x's dtype in every mode. PyTorch 2.5 lacks float16 on the CPU."""
    if x.dtype in [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]:
        return True
    if x.dtype in [torch.complex64, torch.complex128]:
        return True
    if not x.is_floating_point() or x.element_size() == 1:
        return False
    return bool(x.is_cuda or x.dtype != torch.float16)


def pad_borders(x: Tensor, borders: ScriptBorders) -> Tensor:
    """Pad each axis of x by its borders, with F.pad where that is right."""
    flat: list[int] = []  # the widths in F.pad's order
    used: list[Border] = []
    are_narrow = True  # Each is narrower than its axis.
    first_axis = x.dim()  # that has a border
    for axis, (before, after) in enumerate(borders):
        flat = [_width(before), _width(after)] + flat  # noqa: RUF005 (TorchScript has no star)
        for border in [before, after]:
            if _width(border) >= x.shape[axis]:
                are_narrow = False
            if _width(border) > 0:
                used.append(border)
                first_axis = min(first_axis, axis)
    if len(used) == 0:
        return x.clone()

    _, mode, fill = used[0]
    are_alike = True
    for _, own_mode, own_fill in used:
        # PyTorch would let such a fill wrap around.
        if own_mode == "constant" and own_fill <= -1 and x.dtype == torch.uint8:
            raise OverflowError(f"the fill is {own_fill}, outside uint8's range, 0 to 255")
        if own_mode != mode or str(own_fill) != str(fill):  # The text tells -0.0 from 0.0.
            are_alike = False
    if are_alike and mode == "constant" and x.numel() > 0:
        return torch.nn.functional.pad(x, flat[: 2 * (x.dim() - first_axis)], mode, fill)

    # In its other modes, F.pad takes up to three axes, which come after one or two others.
    count = x.dim() - min(first_axis, 2)
    suits_own_pad = are_alike and are_narrow and first_axis > 0 and count <= 3
    if suits_own_pad and mode != "symmetric" and _own_pad_takes_dtype(x):
        padded = torch.nn.functional.pad(x, flat[: 2 * count], mode).to(x.dtype)  # for autocast
    else:
        padded = x
        for axis, (before, after) in enumerate(borders):
            if _width(before) + _width(after) > 0:
                padded = _extended(padded, axis, before, after)
    is_channels_last = x.dim() == 4 and not x.is_contiguous() and x.stride(1) == 1
    if is_channels_last:
        return padded.contiguous(memory_format=torch.channels_last)
    return padded


def _suits_own_pad(x: Tensor, pad: list[int], mode: str) -> bool:
    """Whether F.pad takes a call of `torch_pad` as it is, and gets it right."""
    count = len(pad) // 2
    if count == 0 or x.numel() == 0 or not _own_pad_takes_dtype(x):
        return False
    for index in range(count):
        before = pad[2 * index]
        after = pad[2 * index + 1]
        size = x.shape[-1 - index]
        kept = size + min(before, 0) + min(after, 0)
        sources = kept if mode == "circular" else size  # Only that mode crops first.
        if kept < 1 or (mode in ["reflect", "circular"] and max(before, after) >= sources):
            return False
    if mode == "constant":
        return bool(x.is_floating_point())  # `pad_borders` checks the fill of any other.
    return mode != "symmetric" and count <= 3 and x.dim() - count in [1, 2]


def torch_pad(
    input: Tensor,
    pad: list[int],
    mode: str = "constant",
    value: Optional[float] = None,  # noqa: UP045 (TorchScript does not read the other spelling)
) -> Tensor:
    """What torch.jit.script compiles in place of `compat.torch_pad`."""
    mode = "constant" if mode == "zeros" else mode
    names = ["constant", "replicate", "reflect", "circular", "symmetric"]
    if mode not in names:
        raise ValueError(f"Unknown PyTorch mode '{mode}': choose from {names}")
    fill = 0.0 if value is None else value
    if fill != 0 and mode != "constant":
        raise ValueError(f"value={fill} is not used by mode='{mode}'")
    if len(pad) % 2 == 1 or len(pad) > 2 * input.dim():
        raise ValueError(f"pad has {len(pad)} numbers; give two for each of the last axes")

    if _suits_own_pad(input, pad, mode):  # It then has F.pad's strides and dtype.
        return torch.nn.functional.pad(input, pad, mode, fill)

    x = input
    flat = pad + [0] * (2 * input.dim() - len(pad))
    crops_first = mode in ["circular", "symmetric"]  # as F.pad and torchvision do
    borders: ScriptBorders = []
    later_crops: list[tuple[int, int, int]] = []
    for axis, size in enumerate(input.shape):
        before = flat[-2 * axis - 2]
        after = flat[-2 * axis - 1]
        start = max(-before, 0)
        length = size - start + min(after, 0) if crops_first else before + size + after
        if length < 0:
            raise ValueError(f"widths ({before}, {after}) crop more than axis {axis} has")
        if min(before, after) < 0:
            if crops_first:
                x = x.narrow(axis, start, length)
            else:
                later_crops.append((axis, start, length))
        borders.append(((max(before, 0), mode, fill), (max(after, 0), mode, fill)))

    x = pad_borders(x, borders)
    for axis, start, length in later_crops:
        x = x.narrow(axis, start, length)
    if len(later_crops) > 0:
        x = x.clone()
    count = len(pad) // 2
    if mode in ["constant", "symmetric"] or count > 3 or input.dim() - count not in [1, 2]:
        return x
    is_channels_last = input.dim() > 3 and input.stride(1) == 1
    return x if is_channels_last and mode != "circular" and count > 1 else x.contiguous()
