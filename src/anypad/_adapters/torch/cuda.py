"""Tensors on an NVIDIA GPU: launching on PyTorch's stream, and uploading host values."""

import ctypes
from functools import partial

import torch
from torch import Tensor

from ..._core.cuda import Cuda, CudaKernel, OwnOperator
from ..._core.memory import Location
from ..cuda_graphs import words_of
from . import cuda_driver, cuda_operators, memory
from .memory import INTERNALS, is_bare, is_hidden_from_the_profiler, locate


def _is_capturing(x: Tensor) -> bool:
    """Whether work on a CUDA tensor is being captured into a graph."""
    with torch.cuda.device(x.device):
        return bool(torch.cuda.is_current_stream_capturing())


def _pinned_copy(host: Tensor) -> Tensor:
    return torch.empty(host.shape, dtype=host.dtype, device="cpu", pin_memory=True).copy_(host)


def to_gpu(value: object, like: Tensor) -> Tensor:
    """Host cells with the dtype and device of a plain CUDA tensor, also within a CUDA graph."""
    host = torch.as_tensor(value, dtype=like.dtype, device="cpu").contiguous()
    if not _is_capturing(like):
        # An upload may read its source at any later time. PyTorch keeps pinned memory until then,
        # and nobody else can change this copy.
        return _pinned_copy(host).to(like.device, non_blocking=True)
    words = words_of(ctypes.string_at(host.data_ptr(), host.nbytes))
    result = like.new_empty(len(words), dtype=torch.int64)
    for index, word in enumerate(words):
        result[index].fill_(word)  # To assign the number would upload it.
    return result.view(like.dtype)[: host.numel()].view(host.shape)


class TorchCuda(Cuda):
    allocate = staticmethod(Tensor.new_empty_strided)
    address = staticmethod(Tensor.data_ptr)
    device_number = staticmethod(Tensor.get_device)

    @staticmethod
    def locate_if_plain(x: Tensor) -> Location | None:
        if not x.is_cuda or is_hidden_from_the_profiler():
            return None
        return locate(x) if is_bare(x) else None

    @staticmethod
    def locate_if_free(x: Tensor) -> Location | None:
        if not x.is_cuda or is_hidden_from_the_profiler():
            return None
        tracked = x.requires_grad and torch.is_grad_enabled()
        return locate(x) if not tracked and is_bare(x) else None

    def is_usable(self) -> bool:
        return memory.GPU_PLACE == "cuda"

    def load(self, source: str, device: int) -> CudaKernel | str:
        loaded = cuda_driver.load(source, torch.version.cuda, device)
        if isinstance(loaded, str):
            return loaded
        launch = cuda_driver.launcher(loaded)
        current_stream = INTERNALS.cuda_stream

        def kernel(out: Tensor, x: Tensor, argument: bytes, blocks: int, threads: int) -> None:
            launch(out.data_ptr(), x.data_ptr(), argument, blocks, threads, current_stream(device))

        return kernel

    def own_pad(self, mode: str, like: Tensor) -> OwnOperator | None:
        if mode not in cuda_operators.MODES or like.dtype not in cuda_operators.DTYPES:
            return None
        return partial(cuda_operators.padded, mode)

    def own_adjoint(self, mode: str, like: Tensor, most_terms: int) -> OwnOperator | None:
        # It sums in the tensor's own dtype, which must be wide.
        if mode not in cuda_operators.MODES or like.dtype not in (torch.float32, torch.float64):
            return None
        return partial(cuda_operators.folded, mode, most_terms)
