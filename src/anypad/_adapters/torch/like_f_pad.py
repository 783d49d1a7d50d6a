"""What `compat.torch_pad` takes from `F.pad` beyond its values: widths, strides and dtypes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._core.sizes import Size
from .adapter import CHANNELS_LAST
from .memory import is_mapped
from .own_pad import is_autocast
from .sizes import SIZES, is_jit_tracing

_BY_OWN_KERNELS = ("reflect", "replicate")  # F.pad makes its other modes from slices and copies.
_MOST_AXES = 3  # that F.pad pads, outside "constant"


def whole_widths(flat: object) -> object:
    """Under torch.jit.trace, `ceil` makes a float tensor of a size, and F.pad takes that."""
    if not isinstance(flat, (tuple, list)) or not is_jit_tracing():
        return flat
    return [one.long() if isinstance(one, Tensor) else one for one in flat]


def _takes(x: Tensor, mode: str, count: int) -> bool:
    """Whether F.pad has that mode for so many axes of x."""
    if mode == "constant":
        return True
    return mode != "symmetric" and 1 <= count <= _MOST_AXES and x.ndim - count in (1, 2)


def _with_its_dtype(result: Tensor, mode: str, count: int) -> Tensor:
    """Autocast widens some of F.pad's kernels on some devices, so one of them is asked."""
    if not is_autocast(result) or mode not in _BY_OWN_KERNELS:
        return result
    one_cell = result.new_zeros((1,) * result.ndim)
    return result.to(torch.nn.functional.pad(one_cell, (0, 0) * count, mode).dtype)


def _looks_channels_last(x: Tensor) -> bool:
    """Whether PyTorch takes it for that. Its strides rise in that order, and may leave gaps."""
    strides = x.stride()
    if x.ndim not in CHANNELS_LAST or SIZES.equal(strides[1], 0):
        return False
    spanned = 0
    for axis in (1, *range(x.ndim - 1, 1, -1)):
        if SIZES.less(strides[axis], spanned):
            return False
        spanned = strides[axis] * x.shape[axis]
    is_one_cell = SIZES.equal(spanned, strides[1])  # Either layout would then fit.
    return not is_one_cell and not SIZES.less(strides[0], spanned)


def _keeps_channels_last(x: Tensor, mode: str, count: int) -> bool:
    if not _looks_channels_last(x):
        return False
    if mode in _BY_OWN_KERNELS:
        return bool(x.is_cpu and count > 1)
    return mode == "constant"


def like_f_pad(result: Tensor, x: Tensor, mode: str, flat: Sequence[Size]) -> Tensor:
    """The padded x, with the dtype and the strides that F.pad would give it."""
    count = len(flat) // 2
    mode = "constant" if mode == "zeros" else mode
    if not _takes(x, mode, count):
        return result
    result = _with_its_dtype(result, mode, count)
    if is_mapped(result):  # vmap knows no memory format.
        return result
    if mode == "constant" and SIZES.static(*flat) and all(width <= 0 for width in flat):
        for axis in range(-count, 0):  # F.pad then copies a slice, and keeps its order of axes.
            x = x.narrow(axis, -flat[-2 * axis - 2], result.shape[axis])
        return x.clone()
    if _keeps_channels_last(x, mode, count):
        return result.contiguous(memory_format=CHANNELS_LAST[x.ndim])
    return result.contiguous()
