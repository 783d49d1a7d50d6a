"""Checks on sizes that an exported or traced graph makes each time it runs.

ONNX has no assertion, and its exporters drop PyTorch's. So a check is an index that is out of
range where it fails, into an array that the result is made from.
"""

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ..._core.sizes import Size
from .private import assume, has_static_value, holds_at_any_size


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


def symbol_unless_negative(size: Size, margins: list[Size]) -> Size:
    """A symbolic size, read back from a tensor that has that check.

    Only an ONNX export may use this. Any other also asserts the range that it infers for the new
    symbol, which holds only for axes of at least 2 cells.
    """
    # The reading must be the last step. Export would replace any arithmetic after it by the equal
    # size that it already has, and then drop the check as unused.
    checked: Size = (zero_unless_negative(margins)[0] + size).item()
    assume(checked == size)
    # Export does not equate the two if the size depends on data. A pad by the checked one would
    # then have a result of unknown size.
    return checked if has_static_value(checked - size) else size
