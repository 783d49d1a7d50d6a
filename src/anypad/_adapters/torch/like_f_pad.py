"""What `compat.torch_pad` takes from `F.pad` beside values: widths, nodes, strides and dtypes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._core.grammar import Pair
from ..._core.sizes import Size
from ..._core.values import checked_number, is_number
from .adapter import ADAPTER, CHANNELS_LAST
from .memory import is_mapped
from .own_pad import is_autocast
from .sizes import SIZES, is_jit_tracing, is_making_a_portable_graph

_BY_OWN_KERNELS = ("reflect", "replicate")  # F.pad makes its other modes from slices and copies.
_MOST_AXES = 3  # that F.pad pads, outside "constant"


def whole_widths(flat: object) -> object:
    """Under torch.jit.trace, `ceil` makes a float tensor of a size, and F.pad takes that."""
    if not isinstance(flat, (tuple, list)) or not is_jit_tracing():
        return flat
    return [one.long() if isinstance(one, Tensor) else one for one in flat]


def _is_shorter(cells: int, size: Size) -> bool:
    """Whether it is so in this trace, which then requires it, as F.pad's would."""
    if torch.compiler.is_dynamo_compiling():
        return SIZES.less(cells, size)
    try:
        return bool(cells < size)  # An ONNX export answers no gentler question.
    except RuntimeError:  # The size depends on data.
        return False


def _suits_a_fill(x: Tensor, widths: dict[int, Pair]) -> bool:
    """Whether they are a trace's, and may be negative. F.pad pads and crops in one operator."""
    if not SIZES.static(*[width for pair in widths.values() for width in pair]):
        return True
    crops = {axis: -min(before, 0) - min(after, 0) for axis, (before, after) in widths.items()}
    if not any(crops.values()) or ADAPTER.memory.place_when_recorded(x) is not None:
        return False
    return all(_is_shorter(crop, x.shape[axis]) for axis, crop in crops.items() if crop)


def _suits_onnx(x: Tensor, widths: dict[int, Pair]) -> bool:
    """Whether ONNX's Pad may copy the borders, as it does for F.pad, with no least size declared.

    For a shorter axis, ONNX Runtime wraps rightly, and refuses to reflect.
    """
    if is_jit_tracing() or not is_making_a_portable_graph() or not torch.onnx.is_in_onnx_export():
        return False
    for axis, pair in widths.items():
        if not SIZES.static(*pair) or min(pair) < 0 or not _is_shorter(max(pair), x.shape[axis]):
            return False
    return True


def by_f_pad(x: Tensor, mode: str, widths: dict[int, Pair], value: object) -> Tensor | None:
    """x by F.pad itself, where a trace would else get more steps than F.pad gives it, or None.

    `mode` is anypad's name, and the axes of `widths` are negative.
    """
    if len(widths) > x.ndim:
        return None
    fill = None
    if mode == "constant":
        given = 0 if value is None else value
        if not is_number(given) or not _suits_a_fill(x, widths):
            return None
        fill = checked_number("value", given, ADAPTER.dtype(x))
    elif not _suits_onnx(x, widths):
        return None
    pairs = [widths.get(axis, (0, 0)) for axis in range(-x.ndim, 0)]
    padder = ADAPTER.own_pad(x, mode, pairs, fill)
    return None if padder is None else padder(x)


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
