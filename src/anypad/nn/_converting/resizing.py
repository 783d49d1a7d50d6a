"""Interpolation of an input that has been extended.

Output cell `i` lies at `(i + 0.5) / factor - 0.5` among the input's. Where a few input cells make a
whole number of output cells, the extended input is resized and then cropped. At any other factor a
border would shift those places, so each output cell is summed from its taps.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..._adapters.torch.private import pinned_float
from ..._adapters.torch.sizes import SIZES
from ..._core.sizes import Size, Sizes
from .._conv import LEADING_AXES
from .conversion import Conversion, TorchFunction, per_axis
from .notices import name_unconverted

# How far each kernel reaches. The other modes read no cell beyond the input.
_RADII = {"linear": 1, "bilinear": 1, "trilinear": 1, "bicubic": 2, "lanczos": 3}
_PERIODS = (1, 2, 4, 8)  # A factor is exact as a float only if it is whole after one of these.


@dataclass
class _Axis:
    """An axis whose factor is `becomes / cells`: its two sizes, or a scale factor and 1."""

    length: Size  # of the output
    cells: Size
    becomes: Any  # a float if it is a scale factor

    def is_copied(self, size: Size, follows_any_factor: bool) -> bool:
        """Most kernels copy an axis whose size stays, even if its scale factor is not 1."""
        if follows_any_factor and isinstance(self.becomes, float):
            return self.becomes == 1
        return SIZES.equal(self.length, size)

    def stretch(self, antialias: bool) -> Any:
        """How many times wider the kernel is than usual."""
        if not antialias:
            return 1
        if isinstance(self.becomes, float):
            return max(1 / self.becomes, 1)
        return SIZES.larger(self.cells, self.becomes) / self.becomes

    def period(self) -> int | None:
        """A small number of input cells that make a whole number of output cells."""
        if not SIZES.static(self.cells):
            return None
        if not isinstance(self.becomes, float) and not SIZES.static(self.becomes):
            return None
        for period in _PERIODS:
            if period * self.becomes % self.cells == 0:
                return period
        return None

    def border(self, notes: Sizes, radius: int, antialias: bool) -> int:
        """The width that the kernel reaches, rounded up to whole periods."""
        reach = int(math.ceil(radius * self.stretch(antialias)))  # noqa: RUF046 (it fixes a symbol)
        if antialias and not isinstance(self.becomes, float):
            rule = "a graph has taps for no more shrinking than it was traced with"
            notes.require(reach * self.becomes - radius * self.cells, rule)
        period = self.period() or 1
        return (reach + period - 1) // period * period

    def grown(self, cells: int) -> int:
        return int(cells * self.becomes // self.cells)


def _floor(number: Any) -> Any:
    """Under torch.jit.trace, a size is a tensor."""
    return number.floor().long() if isinstance(number, Tensor) else math.floor(number)


def _read_axes(x: Tensor, size: object, factor: object, recomputes: bool) -> list[_Axis]:
    sizes = x.shape[LEADING_AXES:]
    if size is not None:
        lengths = per_axis(size, len(sizes))
        return [_Axis(length, cells, length) for cells, length in zip(sizes, lengths, strict=True)]
    axes = []
    for cells, one in zip(sizes, per_axis(factor, len(sizes)), strict=True):
        scale = pinned_float(float(one))
        length = cells * int(scale) if scale % 1 == 0 else _floor(cells * scale)
        axes.append(_Axis(length, cells, length) if recomputes else _Axis(length, 1, scale))
    return axes


def _weights(distance: Tensor, mode: str, antialias: bool) -> Tensor:
    if mode == "lanczos":
        return torch.where(distance < 3, distance.sinc() * (distance / 3).sinc(), 0)
    if mode != "bicubic":
        return (1 - distance).clamp(min=0)
    slope = -0.5 if antialias else -0.75  # of Keys's kernel at a distance of 1, as in PyTorch
    near = ((slope + 2) * distance - (slope + 3)) * distance * distance + 1
    far = slope * (distance - 1) * (distance - 2) * (distance - 2)
    return torch.where(distance < 1, near, torch.where(distance < 2, far, 0))


def _by_taps(x: Tensor, axis: int, plan: _Axis, width: int, mode: str, antialias: bool) -> Tensor:
    """Resize one axis of a floating tensor, which has that many more cells on each side."""
    cell = torch.arange(plan.length, dtype=x.dtype, device=x.device)
    place = (cell + 0.5) * (plan.cells / plan.becomes) - 0.5
    first = place.floor() - (width - 1)
    taps = first + torch.arange(2 * width, dtype=x.dtype, device=x.device)[:, None]
    weights = _weights((taps - place).abs() / plan.stretch(antialias), mode, antialias)
    weights = weights / weights.sum(0)
    weights = weights.reshape(2 * width, -1, *[1] * (-1 - axis))
    indices = taps.long() + width
    total = x.index_select(axis, indices[0]) * weights[0]
    for tap in range(1, 2 * width):
        total = total.addcmul(x.index_select(axis, indices[tap]), weights[tap])
    return total


def _laid_out_like(x: Tensor, original: Tensor) -> Tensor:
    """A dense x, whose channels are last if the original's are."""
    if original.stride(1) == 1 and not original.is_contiguous():
        return x.movedim(1, -1).contiguous().movedim(-1, 1)
    return x.contiguous()


def interpolate(
    conversion: Conversion,
    operation: TorchFunction,
    count: None,
    input: Tensor,
    size: object = None,
    scale_factor: object = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor | None:
    is_refused = (size is None) == (scale_factor is None) or input.ndim <= LEADING_AXES
    if mode not in _RADII or is_refused:
        return None
    plans = _read_axes(input, size, scale_factor, bool(recompute_scale_factor))
    covered = conversion.axes_of("interpolate", len(plans))
    follows_any_factor = mode == "bicubic" and not antialias
    axes = [
        axis for axis in covered if not plans[axis].is_copied(input.shape[axis], follows_any_factor)
    ]
    if not axes:
        return None
    if align_corners:
        reason = "with align_corners=True, its samples are tied to the first and last cells"
        name_unconverted("interpolate", reason)
        return None

    notes = SIZES.noting()
    widths = {axis: plans[axis].border(notes, _RADII[mode], antialias) for axis in axes}
    borders = {axis: (width, width) for axis, width in widths.items()}
    x = conversion.extend(notes.enforced(input), borders)

    tapped = [axis for axis in axes if plans[axis].period() is None]
    if tapped:
        x = x.to(torch.promote_types(x.dtype, torch.float32))
        for axis in tapped:
            x = _by_taps(x, axis, plans[axis], widths[axis], mode, antialias)
        if not input.is_floating_point():
            x = x.round().clamp(0, torch.iinfo(input.dtype).max)
        x = x.to(input.dtype)

    # PyTorch resizes the other axes.
    crops = {axis: plans[axis].grown(widths[axis]) for axis in axes if axis not in tapped}
    every_axis = range(-len(plans), 0)
    how = {"mode": mode, "align_corners": False, "antialias": antialias}
    if size is not None or recompute_scale_factor:
        lengths = [plans[axis].length + 2 * crops.get(axis, 0) for axis in every_axis]
        x = functional.interpolate(x, size=lengths, **how)
    else:
        factors = [1.0 if axis in tapped else plans[axis].becomes for axis in every_axis]
        x = functional.interpolate(x, scale_factor=factors, **how)
    for axis, crop in crops.items():
        x = x.narrow(axis, crop, plans[axis].length)
    return _laid_out_like(x, input)
