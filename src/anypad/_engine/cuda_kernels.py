"""Compiling each variant of a CUDA kernel once, and saying why one could not be."""

import warnings

from .._core.adapter import Adapter
from .._core.cuda import CudaKernel
from .._kernels.cuda.launch import Variant, source_text
from .cache import CUDA_KERNELS

# For each library that has tried a kernel: the first thing that went wrong, or "" if nothing has.
FAILURES: dict[str, str] = {}


def loaded(lib: Adapter, device: int, variant: Variant) -> CudaKernel | None:
    """The kernel on that device, or None. A library's first failure is shown as a warning."""
    assert lib.cuda is not None
    key = lib, device, variant
    kernel = CUDA_KERNELS.get(key)
    if kernel is None:
        kernel = CUDA_KERNELS.keep(key, lib.cuda.load(source_text(variant), device))
    shown = FAILURES.setdefault(lib.name, "")
    if not isinstance(kernel, str):
        return kernel
    if not shown:
        warnings.warn(
            f"anypad could not build its CUDA code for {lib.name}, and uses ordinary operators, "
            f"which give the same results more slowly. The cause:\n{kernel}",
            RuntimeWarning,
            stacklevel=1,
        )
        FAILURES[lib.name] = kernel  # Where the warning is made an error, every call raises it.
    return None
