"""Each library's own convolution, and when that is the better way."""

from ..._adapters.tracing import importing
from ..._core.adapter import Adapter
from .base import Convolutions, OnlyKernels

_NONE = Convolutions()
_ONLY_KERNELS = OnlyKernels()


def convolutions_of(lib: Adapter) -> Convolutions:
    package = lib.package
    if package in ("numpy", "cupy"):
        return _ONLY_KERNELS
    with importing():  # torch.compile can follow an import statement, but not import_module.
        if package == "torch":
            from .torch import CONVOLUTIONS
        elif package == "jax":
            from .jax import CONVOLUTIONS
        elif package == "tensorflow":
            from .tensorflow import CONVOLUTIONS
        else:
            return _NONE
    return CONVOLUTIONS
