"""What it takes to pad on an NVIDIA GPU, from a library whose arrays may lie there."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from .array import Array
from .grammar import Pair
from .memory import Locate
from .sizes import Shape

# kernel(output, input, argument, blocks, threads) starts it on the library's current stream.
CudaKernel: TypeAlias = Callable[[Array, Array, bytes, int, int], None]
# One of the library's own operators, as a function of an array and the widths of its padded axes.
# It gives None for a call in which it is not known to be right, or is slower.
OwnOperator: TypeAlias = Callable[[Array, dict[int, Pair]], Array | None]


class Cuda:
    """The part of an adapter that loads and launches CUDA kernels."""

    # These are as in `Memory`, but find only the arrays that a CUDA kernel may read.
    locate_if_free: Locate
    locate_if_plain: Locate | None = None
    # allocate(like, shape, strides in items) gives an unfilled, dense array on that one's device.
    allocate: Callable[[Array, Shape, Sequence[int]], Array]
    address: Callable[[Array], int]
    device_number: Callable[[Array], int]

    def is_usable(self) -> bool:
        """Whether this build of the library can launch anypad's kernels at all."""
        raise NotImplementedError

    def load(self, source: str, device: int) -> CudaKernel | str:
        """The kernel on that device, or the text that says why it cannot be built there."""
        raise NotImplementedError

    def own_pad(self, mode: str, like: Array) -> OwnOperator | None:
        """The library's pad in one of NumPy's modes, for arrays of that one's dtype."""
        return None

    def own_adjoint(self, mode: str, like: Array, most_terms: int) -> OwnOperator | None:
        """Its gradient. That may add up to `most_terms` cells into one, in any order."""
        return None
