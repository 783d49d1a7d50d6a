"""PyTorch's own pad, and the calls for which it is right."""

from collections.abc import Callable
from typing import TypeAlias, cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..._core.grammar import Pair
from ..._core.sizes import Size
from ..versions import TRACED_TORCH, is_older
from .memory import is_mapped
from .sizes import SIZES, is_compiling_for_itself

Padder: TypeAlias = Callable[[Tensor], Tensor]

RECENT = not is_older(torch.version.__version__, TRACED_TORCH)
_MODES = {"constant": "constant", "edge": "replicate", "reflect": "reflect", "wrap": "circular"}
# Those that every mode takes, in PyTorch and in ONNX Runtime. Bool has only some modes.
_DTYPES = (
    torch.float32, torch.float64, torch.float16, torch.bfloat16,
    torch.uint8, torch.int8, torch.int32, torch.int64,
)  # fmt: skip
_EXACT_IN_A_DOUBLE = 2**53
_INT64_LIMIT = 2**63
# Outside "constant", F.pad pads up to three axes, which come after one or two others.
MOST_PADDED_AXES = 3
MOST_LEADING_AXES = 2


def is_autocast(x: Tensor) -> bool:
    """Whether autocast may convert x in an operator that only moves cells."""
    is_half = x.dtype in (torch.float16, torch.bfloat16) and (x.is_cpu or x.is_cuda)
    return bool(is_half and torch.is_autocast_enabled(x.device.type))


def without_autocast(x: Tensor, function: Callable[..., Tensor], *arguments: object) -> Tensor:
    if not is_autocast(x):
        return function(*arguments)
    with torch.autocast(x.device.type, enabled=False):
        return function(*arguments)


def _flat(widths: list[Pair]) -> list[Size]:
    """The widths in F.pad's order."""
    return [width for pair in widths[::-1] for width in pair]


def _from_cells(x: Tensor, mode: str, widths: list[Pair], first: int) -> Tensor:
    """Pad from axis `first` on. F.pad wants one or two axes before those that it is given."""
    # If it finds just one, that may not be empty, as a batch can be. ONNX has no such rule.
    may_be_refused = first == 1 and not (
        SIZES.at_least(x.shape[0], 1) or torch.onnx.is_in_onnx_export()
    )
    if first == 0 or may_be_refused:
        deeper = _from_cells(x.unsqueeze(first), mode, [(0, 0), *widths], first + 1)
        return deeper.squeeze(first)
    result = without_autocast(x, pad, x, _flat(widths[min(first, MOST_LEADING_AXES) :]), mode)
    # The graph of torch.jit.trace may be run under autocast, which widens the result.
    return result.to(x.dtype) if x.itemsize == 2 and torch.jit.is_tracing() else result


def _constant_padder(x: Tensor, widths: list[Pair], fill: float) -> Padder | None:
    """F.pad with a fill. `widths` are those of the last axes."""
    is_symbolic = torch.compiler.is_dynamo_compiling() and not SIZES.static(cast(Size, fill))
    if is_symbolic and abs(fill) < _INT64_LIMIT and fill == int(fill):
        return None  # F.pad needs a graph for each value. A gather needs one for all integers.
    if x.dtype == torch.int64 and abs(fill) > _EXACT_IN_A_DOUBLE:  # It passes through a double.
        return None
    return lambda x: pad(x, _flat(widths), "constant", fill)


def _copying_padder(x: Tensor, mode: str, widths: list[Pair], first: int) -> Padder | None:
    """F.pad in a mode that copies cells, from axis `first` on."""
    # "circular" branches on each width, and the ONNX exporter for torch.jit mistakes its axes.
    if mode == "circular" and (not SIZES.static(*_flat(widths)) or torch.jit.is_tracing()):
        return None
    # Inductor makes many passes of "circular". Up to PyTorch 2.13 at least, it also fails in the
    # gradient of "replicate" for channels-last, which it may choose by itself.
    compiles_poorly = mode == "circular" or (mode == "replicate" and x.requires_grad)
    if compiles_poorly and is_compiling_for_itself():
        return None
    if x.ndim - min(first, MOST_LEADING_AXES) > MOST_PADDED_AXES:
        return None
    return lambda x: _from_cells(x, mode, widths, first)


def own_pad(x: Tensor, name: str, widths: list[Pair], fill: float | None) -> Padder | None:
    """See `Adapter.own_pad`."""
    mode = _MODES.get(name)
    if mode is None or not RECENT or not (x.is_cpu or x.is_cuda or x.is_meta):
        return None
    is_filled_mask = x.dtype == torch.bool and fill is not None
    if x.dtype not in _DTYPES and not is_filled_mask:
        return None
    is_padded = [not (SIZES.equal(before, 0) and SIZES.equal(after, 0)) for before, after in widths]
    if True not in is_padded:
        return None
    if SIZES.any_zero(x.shape) or is_mapped(x):  # vmap may hide an empty axis.
        return None
    first = is_padded.index(True)
    if fill is None:
        return _copying_padder(x, mode, widths, first)
    return _constant_padder(x, widths[first:], fill)
