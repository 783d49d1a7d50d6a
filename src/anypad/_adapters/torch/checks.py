"""Checks on sizes that an exported or traced graph makes each time it runs.

ONNX has no assertion, and its exporters drop PyTorch's. So a check is an index that is out of
range where it fails, into an array that the result is made from.
"""

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ..._core.sizes import Size
from .private import assume, guard, holds_at_any_size


def is_certain(margin: Size) -> bool:
    """Whether a size that is not static is never negative, whatever the graph is given."""
    if isinstance(margin, Tensor) or is_dynamo_compiling():
        return False
    return holds_at_any_size(margin)


def view_unless_negative(x: Tensor, margins: list[Size]) -> Tensor:
    """A view of x. It raises an IndexError in a graph that is given a size that anypad refuses."""
    shortfall = 0
    for margin in margins:
        if isinstance(margin, Tensor):
            shortfall = shortfall - margin.clamp(max=0)
        else:
            shortfall = shortfall - torch.sym_min(margin, 0)
    if not isinstance(shortfall, Tensor) and not guard(shortfall < 1):
        # It depends on data, and PyTorch 2.8 must know that an index is in range.
        assume(shortfall >= 0)
        assume(shortfall < 1)
    return x.unsqueeze(0).select(0, shortfall)


def zero_unless_negative(margins: list[Size]) -> Tensor:
    """The same check as `tensor([0])`. It also finds an empty axis, which export rules out."""
    zero = torch.zeros(1, dtype=torch.int64, device="cpu")  # On a GPU, a bad index is fatal.
    failures = zero
    for margin in margins:
        failures = failures + (zero + margin < 0).long()
    return zero.index_select(0, failures)


def copy_unless_negative(x: Tensor, margins: list[Size]) -> Tensor:
    """A copy of x, with that check."""
    index = zero_unless_negative(margins).to(x.device)
    return x.unsqueeze(0).index_select(0, index).squeeze(0)


def widths_unless_negative(smaller: Size, larger: Size, margins: list[Size]) -> tuple[Size, Size]:
    """The same widths, with that check. Its zero is moved from the larger to the smaller.

    Export is not told that this is zero, or it would simplify the check away. It still sees that
    the sum is unchanged, so a padded size that was fixed stays so.
    """
    zero = zero_unless_negative(margins)[0]
    if isinstance(margins[0], Tensor):  # The sizes of torch.jit.trace are tensors.
        return smaller + zero, larger - zero
    moved: Size = zero.item()
    assume(moved >= 0)
    assume(moved <= 1)
    assume(larger - moved >= 0)
    return smaller + moved, larger - moved
