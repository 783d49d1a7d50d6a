"""The geometry of a convolution."""

from collections.abc import Mapping
from dataclasses import dataclass

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.fitting import reach
from .._core.grammar import Pair
from .._core.memory import inverse
from .._core.sizes import Shape, Size


@dataclass(unsafe_hash=True)
class Convolution:
    """A checked cross-correlation. The tuples have an entry for each spatial axis."""

    axes: tuple[int, ...]
    taps: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int = 1
    channel_axis: int = 1
    batched: bool = True

    @property
    def reaches(self) -> list[Size]:
        """How many input cells one output cell spans."""
        return [reach(k, d) for k, d in zip(self.taps, self.dilation, strict=True)]

    @property
    def no_zeros(self) -> list[Pair]:
        """The widths of a convolution that adds no border by itself."""
        return [(0, 0)] * len(self.axes)

    @property
    def order(self) -> tuple[int, ...]:
        """The array's axes as (batch, channel, *spatial)."""
        return (*((0,) if self.batched else ()), self.channel_axis, *self.axes)

    def outputs(self, axis: int, padded: Size) -> Size:
        """The result's size along an axis that has that many cells with its borders."""
        if axis not in self.axes:
            return padded
        i = self.axes.index(axis)
        return (padded - self.reaches[i]) // self.stride[i] + 1

    def positions(self, padded: Shape) -> Shape:
        """A padded shape, with the result's sizes on the spatial axes."""
        return tuple([self.outputs(axis, size) for axis, size in enumerate(padded)])

    def reads(self, axis: int, start: int, stop: int) -> tuple[int, int]:
        """The range of padded cells that a range of output cells is made from."""
        if axis not in self.axes:
            return start, stop
        i = self.axes.index(axis)
        return start * self.stride[i], (stop - 1) * self.stride[i] + self.reaches[i]


def within(halos: Mapping[int, int]) -> Convolution:
    """The geometry of a local function that shrinks each of some axes by its halo."""
    ones = (1,) * len(halos)
    return Convolution(tuple(halos), tuple([halo + 1 for halo in halos.values()]), ones, ones)


def channels_first(lib: Adapter, x: Array, spec: Convolution) -> Array:
    """x as (batch, channel, *spatial)."""
    if spec.channel_axis > spec.axes[0]:
        x = lib.xp.permute_dims(x, spec.order)
    return x if spec.batched else lib.xp.reshape(x, (1, *lib.shape(x)))


def channels_restored(lib: Adapter, y: Array, spec: Convolution) -> Array:
    """The inverse of `channels_first`."""
    y = y if spec.batched else lib.xp.reshape(y, lib.shape(y)[1:])
    return lib.xp.permute_dims(y, inverse(spec.order)) if spec.channel_axis > spec.axes[0] else y
