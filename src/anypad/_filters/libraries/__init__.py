"""Each library's own convolution, and when that is the better way."""

from functools import cache

from ..._adapters.tracing import compiling
from ..._core.adapter import Adapter
from ..._core.loading import loading
from .base import Convolutions, OnlyKernels

_NONE = Convolutions()
_ONLY_KERNELS = OnlyKernels()


def convolutions_of(lib: Adapter) -> Convolutions:
    return _imported(lib.package) if compiling() else _loaded(lib.package)


@cache
def _loaded(package: str) -> Convolutions:
    with loading:
        return _imported(package)


def _imported(package: str) -> Convolutions:
    # torch.compile can follow an import statement, but not import_module.
    if package == "torch":
        from .torch import CONVOLUTIONS
    elif package == "jax":
        from .jax import CONVOLUTIONS
    elif package == "tensorflow":
        from .tensorflow import CONVOLUTIONS
    else:
        return _ONLY_KERNELS if package in ("numpy", "cupy") else _NONE
    return CONVOLUTIONS
