"""A convolution as matrix products, for a library or a dtype that has no other."""

import math
from dataclasses import replace

from .._core import settings
from .._core.adapter import Adapter, along
from .._core.array import Array
from .._core.dtypes import INTEGER
from .._core.operations import cast, computable, join, total
from .._core.sizes import resized
from .._engine.executors.boxes import evenly
from .convolution import Convolution, channels_first, channels_restored

_GPU_SCALE = 64  # A GPU needs matrix products this much larger than the host does.


def _product(lib: Adapter, spec: Convolution, padded: Array, weight: Array, bias: Array) -> Array:
    """Convolve a padded array as one matrix product. It takes a copy of the array for each tap."""
    xp, x = lib.xp, channels_first(lib, padded, spec)
    batch, channels, *sizes = lib.shape(x)
    taps = xp.reshape(computable(lib, x), (batch, channels, 1, *sizes))
    for i in reversed(range(len(sizes))):
        sizes[i] = (sizes[i] - spec.reaches[i]) // spec.stride[i] + 1
        reach = (sizes[i] - 1) * spec.stride[i] + 1
        starts = [k * spec.dilation[i] for k in range(spec.taps[i])]
        every = [along(3 + i, 3 + len(sizes), slice(s, s + reach, spec.stride[i])) for s in starts]
        taps = xp.concat([taps[index] for index in every], axis=2)
    outputs, groups = lib.shape(weight)[0], spec.groups
    depth = channels // groups * math.prod(spec.taps)
    columns = xp.reshape(taps, (batch, groups, depth, math.prod(sizes)))
    rows = xp.reshape(computable(lib, weight), (1, groups, outputs // groups, depth))
    if lib.dtype(x).kind in INTEGER:  # Several libraries multiply no integer matrices.
        y = total(lib, rows[..., None] * columns[:, :, None, :, :], 3)
    else:
        y = rows @ columns
    y = xp.reshape(y, (batch, outputs, *sizes))
    if bias is not None:
        y = y + xp.reshape(computable(lib, bias), (1, outputs, *[1] * len(sizes)))
    return channels_restored(lib, cast(lib, y, x), spec)


def _by_halves(lib: Adapter, spec: Convolution, padded: Array, weight: Array, bias: Array) -> Array:
    """The sum of two convolutions, each with half of the kernel's longest axis."""
    i, x, parts = spec.taps.index(max(spec.taps)), computable(lib, padded), []
    axis, count, step = spec.axes[i], spec.taps[i], spec.dilation[i]
    for start, stop in evenly(count, 2):
        half = replace(spec, taps=resized(spec.taps, i, stop - start))
        cells = lib.cut(x, axis, start * step, lib.shape(x)[axis] - (count - stop) * step)
        taps = lib.cut(weight, 2 + i, start, stop)
        parts.append(by_products(lib, half, cells, taps, None if start else bias))
    return cast(lib, parts[0] + parts[1], padded)


def by_products(lib: Adapter, spec: Convolution, padded: Array, *operands: Array) -> Array:
    """Matrix products, over strips that are small enough for all their taps to stay in cache."""
    own, outputs, dtype = lib.shape(padded), lib.shape(operands[0])[0], lib.dtype(padded)
    shape, axes = spec.positions(own), [axis for axis in spec.order if axis != spec.channel_axis]
    if not lib.lazy and lib.sizes.static(*own):
        if math.prod(spec.taps) > settings.PRODUCT_TAPS:
            return _by_halves(lib, spec, padded, *operands)
        depth = own[spec.channel_axis] * math.prod(spec.taps)
        taps = depth * outputs if dtype.kind in INTEGER else depth + outputs
        on_gpu = lib.memory is not None and lib.memory.place(padded) in ("cuda", "other")
        budget = settings.PRODUCT_BYTES * (_GPU_SCALE if on_gpu else 1) // max(dtype.bits // 8, 4)
        most = max(budget // taps, settings.PRODUCT_POSITIONS)
        for axis in axes:
            count = min(math.prod([shape[axis] for axis in axes]) // most, shape[axis])
            if count > 1:
                reads = [spec.reads(axis, *ends) for ends in evenly(shape[axis], count)]
                strips = [lib.cut(padded, axis, *ends) for ends in reads]
                return join(lib, [by_products(lib, spec, s, *operands) for s in strips], axis)
    return _product(lib, spec, padded, *operands)
