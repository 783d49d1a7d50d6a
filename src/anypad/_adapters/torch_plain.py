"""What a kernel may use behind PyTorch's back: plain memory, and idle threads."""

import ctypes
import multiprocessing
import os
from typing import Any

import torch
from torch.autograd import forward_ad

from .._core.ops import Array

_C = torch._C
PLAIN = (torch.Tensor, torch.nn.Parameter)
_PROCESS = os.getpid()
_OPENMP = getattr(ctypes.CDLL(_C.__file__), "GOMP_parallel", None) if os.name == "posix" else None


def openmp_address() -> int:
    """How to start PyTorch's own threads, or 0. They do not survive a fork."""
    forked = os.getpid() != _PROCESS or multiprocessing.parent_process() is not None
    return 0 if forked or _OPENMP is None else ctypes.cast(_OPENMP, ctypes.c_void_p).value or 0


def _only_default_device() -> bool:
    """Whether the active function modes just set a default device, and so watch nothing."""
    modes = torch.overrides._get_current_function_mode_stack()
    return all(type(mode).__name__ == "DeviceContext" for mode in modes)


def is_plain(x: Array) -> bool:
    """Whether x's memory holds its values, and nothing but autograd watches what is done to it."""
    return bool(
        not torch.compiler.is_dynamo_compiling()
        and type(x) in PLAIN
        and _C._has_storage(x)
        and not _C._are_functorch_transforms_active()
        and forward_ad._current_level < 0
        and not _C._len_torch_dispatch_stack()
        and not _C._is_tracing()
        and (not _C._is_torch_function_mode_enabled() or _only_default_device())
        and not (x.is_nested or x.is_quantized or x.is_conj() or x.is_neg())
        and (x.is_cpu or x.is_cuda)
        and x.data_ptr()
    )


def needs_grad(*tensors: Any) -> bool:
    wanted = [t.requires_grad for t in tensors if isinstance(t, torch.Tensor)]
    return bool(torch.is_grad_enabled() and any(wanted))
