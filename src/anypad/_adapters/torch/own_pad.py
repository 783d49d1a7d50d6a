"""PyTorch's own pad, and the calls for which it is right."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn.functional import pad

from ..._core.array import Array
from ..._core.grammar import Pair
from ..versions import TRACED_TORCH, is_older
from .memory import is_mapped
from .sizes import SIZES, is_compiling_for_itself

RECENT = not is_older(torch.version.__version__, TRACED_TORCH)
_MODES = {"constant": "constant", "edge": "replicate", "reflect": "reflect", "wrap": "circular"}
# Those that every mode takes, in PyTorch and in ONNX Runtime. Bool has only some modes.
_DTYPES = (
    torch.float32, torch.float64, torch.float16, torch.bfloat16,
    torch.uint8, torch.int8, torch.int32, torch.int64,
)  # fmt: skip


def is_autocast(x: Array) -> bool:
    """Whether autocast may convert x in an operator that only moves cells."""
    half = x.dtype in (torch.float16, torch.bfloat16) and (x.is_cpu or x.is_cuda)
    return bool(half and torch.is_autocast_enabled(x.device.type))


def without_autocast(x: Array, function: Callable[..., Array], *arguments: Any) -> Array:
    if not is_autocast(x):
        return function(*arguments)
    with torch.autocast(x.device.type, enabled=False):
        return function(*arguments)


def _flat(widths: list[Pair]) -> list[Any]:
    return [width for pair in widths[::-1] for width in pair]


def _from_cells(x: Array, mode: str, widths: list[Pair], first: int) -> Array:
    """Pad from axis `first` on. F.pad wants one or two axes before those that it is given."""
    # If it finds just one, that may not be empty, as a batch can be. ONNX has no such rule.
    risky = first == 1 and not (SIZES.at_least(x.shape[0], 1) or torch.onnx.is_in_onnx_export())
    if first == 0 or risky:
        return _from_cells(x.unsqueeze(first), mode, [(0, 0), *widths], first + 1).squeeze(first)
    result = without_autocast(x, pad, x, _flat(widths[min(first, 2) :]), mode)
    # The graph of torch.jit.trace may be run under autocast, which widens the result.
    return result.to(x.dtype) if x.itemsize == 2 and torch.jit.is_tracing() else result


def own_pad(x: Array, name: str, widths: list[Pair], fill: Any) -> Callable[..., Array] | None:
    """See `Adapter.own_pad`."""
    mode, padded = _MODES.get(name), [not all(SIZES.equal(w, 0) for w in pair) for pair in widths]
    if mode is None or not (x.is_cpu or x.is_cuda or x.is_meta) or True not in padded:
        return None
    if not RECENT or (x.dtype not in _DTYPES and (x.dtype != torch.bool or fill is None)):
        return None
    if SIZES.any_zero(x.shape) or is_mapped(x):  # vmap may hide an empty axis.
        return None
    first = padded.index(True)
    if fill is not None:
        symbolic = torch.compiler.is_dynamo_compiling() and not SIZES.static(fill)
        if symbolic and abs(fill) < 2**63 and fill == int(fill):
            return None  # F.pad needs a graph for each value. A gather needs one for all integers.
        exact = x.dtype != torch.int64 or abs(fill) <= 2**53  # It passes through a double.
        return (lambda x: pad(x, _flat(widths[first:]), mode, fill)) if exact else None
    # "circular" branches on each width, and the ONNX exporter for torch.jit mistakes its axes.
    if mode == "circular" and (not SIZES.static(*_flat(widths)) or torch.jit.is_tracing()):
        return None
    # Inductor makes many passes of "circular". Up to PyTorch 2.13 at least, it also fails in the
    # gradient of "replicate" for channels-last, which it may choose by itself.
    poor = mode == "circular" or (mode == "replicate" and x.requires_grad)
    if poor and is_compiling_for_itself():
        return None
    if x.ndim - min(first, 2) > 3:
        return None
    return lambda x: _from_cells(x, mode, widths, first)
