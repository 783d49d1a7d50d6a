"""The geometry of a convolution, and its portable form as a matrix product."""

import math
from typing import NamedTuple

from .borders import lifted
from .dtypes import INTEGER
from .layout import inverse
from .ops import Array, Ops
from .sizes import Size, Sizes


class Convolution(NamedTuple):
    """A checked cross-correlation. The tuples have an entry for each spatial axis."""

    axes: tuple[int, ...]
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int = 1
    channel_axis: int = 1
    batched: bool = True

    @property
    def extents(self) -> list[Size]:
        """How many input cells one output cell spans."""
        return [extent(k, d) for k, d in zip(self.kernel, self.dilation, strict=True)]

    @property
    def order(self) -> tuple[int, ...]:
        """The array's axes as (batch, channel, *spatial)."""
        return (*((0,) if self.batched else ()), self.channel_axis, *self.axes)

    def positions(self, padded: tuple[Size, ...]) -> tuple[Size, ...]:
        """A padded shape, with the result's sizes on the spatial axes."""
        shape = list(padded)
        for axis, span, step in zip(self.axes, self.extents, self.stride, strict=True):
            shape[axis] = (padded[axis] - span) // step + 1
        return tuple(shape)

    def reads(self, axis: int, start: int, stop: int) -> tuple[int, int]:
        """The range of padded cells that a range of output cells is made from."""
        if axis not in self.axes:
            return start, stop
        i = self.axes.index(axis)
        return start * self.stride[i], (stop - 1) * self.stride[i] + self.extents[i]


def extent(kernel: Size, dilation: Size) -> Size:
    return (kernel - 1) * dilation + 1


def same_total(sizes: Sizes, size: Size, span: Size, stride: Size) -> Size:
    """The padding that makes the output's length the input's over the stride, rounded up."""
    if sizes.equal(stride, 1):
        return span - 1
    return sizes.larger(span - 1 - (size + stride - 1) % stride, 0)


def channels_first(ops: Ops, x: Array, spec: Convolution) -> Array:
    """x as (batch, channel, *spatial)."""
    if spec.channel_axis > spec.axes[0]:
        x = ops.permute(x, spec.order)
    return x if spec.batched else ops.reshape(x, (1, *ops.shape(x)))


def restored(ops: Ops, y: Array, spec: Convolution) -> Array:
    """The inverse of `channels_first`."""
    y = y if spec.batched else ops.reshape(y, ops.shape(y)[1:])
    return ops.permute(y, inverse(spec.order)) if spec.channel_axis > spec.axes[0] else y


def matrix_product(ops: Ops, x: Array, weight: Array, bias: Array, spec: Convolution) -> Array:
    """Convolve a padded (batch, channel, *spatial) array. It takes a copy of x for each tap."""
    batch, channels, *sizes = ops.shape(x)
    taps = ops.reshape(lifted(ops, x), (batch, channels, 1, *sizes))
    for i in reversed(range(len(sizes))):
        sizes[i] = (sizes[i] - spec.extents[i]) // spec.stride[i] + 1
        starts = [k * spec.dilation[i] for k in range(spec.kernel[i])]
        taps = ops.concat([ops.every(taps, 3 + i, s, sizes[i], spec.stride[i]) for s in starts], 2)
    outputs, groups = ops.shape(weight)[0], spec.groups
    depth = channels // groups * math.prod(spec.kernel)
    columns = ops.reshape(taps, (batch, groups, depth, math.prod(sizes)))
    rows = ops.reshape(lifted(ops, weight), (1, groups, outputs // groups, depth))
    if ops.dtype(x).kind in INTEGER:  # several libraries multiply no integer matrices
        y = ops.sum(rows[..., None] * columns[:, :, None, :, :], 3)
    else:
        y = rows @ columns
    y = ops.reshape(y, (batch, outputs, *sizes))
    if bias is not None:
        y = y + ops.reshape(lifted(ops, bias), (1, outputs, *[1] * len(sizes)))
    return ops.cast(y, x)
