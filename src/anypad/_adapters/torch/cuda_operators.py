"""PyTorch's own operators for "edge" and "reflect" on CUDA, and the calls that they get right.

Each is one launch that is made from C++, so it costs the host less than one of anypad's. On large
tensors the device decides the time instead, and there anypad's kernel runs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..._core import settings
from ..._core.grammar import Pair
from .memory import is_plain
from .own_pad import MOST_LEADING_AXES, MOST_PADDED_AXES, is_autocast

MODES = {"edge": "replicate", "reflect": "reflect"}
DTYPES = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_BACKWARD = {"edge": "replication_pad{}d_backward", "reflect": "reflection_pad{}d_backward"}
_MOST_PLANES = 65535  # Some of the operators put each leading axis on a side of their grid.
_NO_BORDER = (0, 0)


def _flat_widths(
    mode: str, shape: Sequence[int], widths: dict[int, Pair], itemsize: int
) -> list[int] | None:
    """The widths in F.pad's order, if the operators suit an unpadded tensor of that shape."""
    leading = min(*widths, MOST_LEADING_AXES) if widths else 0
    if leading == 0 or len(shape) - leading > MOST_PADDED_AXES:
        return None
    nbytes = itemsize
    for axis in range(leading):
        if shape[axis] > _MOST_PLANES:
            return None
        nbytes *= shape[axis]
    flat = []
    for axis in range(len(shape) - 1, leading - 1, -1):
        size = shape[axis]
        before, after = widths.get(axis, _NO_BORDER)
        if before < 0 or after < 0:
            return None
        if mode == "reflect" and (before >= size or after >= size):
            return None
        nbytes *= before + size + after
        flat += [before, after]
    return flat if nbytes < settings.OWN_PAD_BYTES else None


def _is_in_c_order(x: Tensor) -> bool:
    """The operators give that order, whatever their input's."""
    return bool(x.is_contiguous() and x.stride(-1) == 1)


def padded(mode: str, x: Tensor, widths: dict[int, Pair]) -> Tensor | None:
    """The pad of a plain tensor, which autograd does not record."""
    if not _is_in_c_order(x) or is_autocast(x):
        return None
    if mode == "edge" and torch.are_deterministic_algorithms_enabled():
        return None  # F.pad then gathers, in several launches.
    flat = _flat_widths(mode, x.shape, widths, x.itemsize)
    if flat is None:
        return None
    return pad(x.detach() if x.requires_grad else x, flat, MODES[mode])


def _most_copies(mode: str, widths: dict[int, Pair]) -> int:
    """A bound on how often a cell occurs in the padded tensor."""
    copies = 1
    for before, after in widths.values():
        copies *= 1 + before + after if mode == "edge" else 1 + (before > 0) + (after > 0)
    return copies


def folded(mode: str, most_terms: int, grad: Tensor, widths: dict[int, Pair]) -> Tensor | None:
    """The gradient of a pad's input. It is summed with atomics, and so in no fixed order."""
    if not is_plain(grad) or not _is_in_c_order(grad):
        return None
    is_tracked = grad.requires_grad and torch.is_grad_enabled()
    if is_tracked or torch.are_deterministic_algorithms_enabled():
        return None
    shape = list(grad.shape)
    for axis, (before, after) in widths.items():
        shape[axis] -= before + after
    flat = _flat_widths(mode, shape, widths, grad.itemsize)
    if flat is None or _most_copies(mode, widths) > most_terms:
        return None
    backward = getattr(torch.ops.aten, _BACKWARD[mode].format(len(flat) // 2))
    return backward.default(grad, grad.new_empty(shape), flat)  # It reads only that one's shape.
