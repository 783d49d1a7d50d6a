"""What a filter asks of a library. The defaults are for one that has no convolution."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.grammar import Pair
from ..convolution import Convolution

Bilinear: TypeAlias = Callable[[Array, Array], Array]  # a function of an array and weights


class Depthwise(NamedTuple):
    """A convolution that filters each channel into one."""

    x: Array
    weight: Array
    bias: Array | None
    channel_axis: int
    row: int  # the length of the result's rows
    within_zeros: bool  # Its borders are the default ones, or there are none.


class Convolutions:
    """`zeros` has the widths before and after each spatial axis."""

    def can_convolve(self, lib: Adapter, x: Array, zeros: list[Pair]) -> bool:
        """Whether the library can convolve an array of x's dtype within such zeros."""
        return False

    def convolve(
        self,
        lib: Adapter,
        spec: Convolution,
        zeros: list[Pair],
        x: Array,
        weight: Array,
        bias: Array | None,
    ) -> Array:
        raise NotImplementedError

    def beats_slices(self, x: Array, taps: int) -> bool:
        """Whether its convolution filters x better than shifted slices do."""
        return False

    def by_windows(self, x: Array, weights: Array, taps: dict[int, int]) -> Array | None:
        """x filtered through a view of all its windows, if that is better than shifted slices.

        `taps` has their number on each axis. The weights are lined up with x.
        """
        return None

    def differentiable(
        self, x: Array, taps: int, by_slices: Bilinear, by_convolution: Bilinear
    ) -> Bilinear:
        """`by_slices`, with the derivatives of whichever of the two has the better ones."""
        return by_slices

    def yields_to_kernel(self, lib: Adapter, layer: Depthwise) -> bool:
        """Whether anypad's kernel is the better way for a depthwise convolution."""
        return False


class OnlyKernels(Convolutions):
    """For NumPy and CuPy, whose other way is a matrix product."""

    def yields_to_kernel(self, lib: Adapter, layer: Depthwise) -> bool:
        return lib.dtype(layer.x).name in ("float32", "float64")
