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
_LEAST_ITEMSIZE = 4  # Narrower dtypes are widened to compute in.


def _columns(lib: Adapter, spec: Convolution, x: Array) -> Array:
    """(batch, channel, *spatial) as (batch, channel, tap, *positions): a copy for each tap."""
    batch, channels, *sizes = lib.shape(x)
    columns = lib.xp.reshape(x, (batch, channels, 1, *sizes))
    ndim = 3 + len(sizes)
    for i in reversed(range(len(sizes))):
        stride = spec.stride[i]
        length = (sizes[i] - spec.reaches[i]) // stride * stride + 1
        starts = [tap * spec.dilation[i] for tap in range(spec.taps[i])]
        indices = [along(3 + i, ndim, slice(start, start + length, stride)) for start in starts]
        columns = lib.xp.concat([columns[index] for index in indices], axis=2)
    return columns


def _product(
    lib: Adapter, spec: Convolution, padded: Array, weight: Array, bias: Array | None
) -> Array:
    """Convolve a padded array as one matrix product."""
    xp = lib.xp
    x = channels_first(lib, padded, spec)
    batch, channels, *sizes = lib.shape(x)
    positions = [spec.outputs(axis, size) for axis, size in zip(spec.axes, sizes, strict=True)]
    outputs = lib.shape(weight)[0]
    groups = spec.groups
    depth = channels // groups * math.prod(spec.taps)
    columns = _columns(lib, spec, computable(lib, x))
    columns = xp.reshape(columns, (batch, groups, depth, math.prod(positions)))
    rows = xp.reshape(computable(lib, weight), (1, groups, outputs // groups, depth))
    if lib.dtype(x).kind in INTEGER:  # Several libraries multiply no integer matrices.
        y = total(lib, rows[..., None] * columns[:, :, None, :, :], 3)
    else:
        y = rows @ columns
    y = xp.reshape(y, (batch, outputs, *positions))
    if bias is not None:
        y = y + xp.reshape(computable(lib, bias), (1, outputs, *[1] * len(positions)))
    return channels_restored(lib, cast(lib, y, x), spec)


def _by_halves(
    lib: Adapter, spec: Convolution, padded: Array, weight: Array, bias: Array | None
) -> Array:
    """The sum of two convolutions, each with half of the taps along the axis that has the most."""
    count = max(spec.taps)
    i = spec.taps.index(count)
    axis = spec.axes[i]
    dilation = spec.dilation[i]
    x = computable(lib, padded)
    parts = []
    for start, stop in evenly(count, 2):
        half = replace(spec, taps=resized(spec.taps, i, stop - start))
        cells = lib.cut(x, axis, start * dilation, lib.shape(x)[axis] - (count - stop) * dilation)
        half_weight = lib.cut(weight, 2 + i, start, stop)
        parts.append(by_products(lib, half, cells, half_weight, bias if start == 0 else None))
    return cast(lib, parts[0] + parts[1], padded)


def _most_positions(lib: Adapter, spec: Convolution, padded: Array, outputs: int) -> int:
    """How many cells of the result one product may make, so that its columns stay in cache."""
    dtype = lib.dtype(padded)
    depth = lib.shape(padded)[spec.channel_axis] * math.prod(spec.taps)
    items_for_each = depth * outputs if dtype.kind in INTEGER else depth + outputs
    is_on_gpu = lib.memory is not None and lib.memory.place(padded) in ("cuda", "other")
    budget = settings.PRODUCT_BYTES * _GPU_SCALE if is_on_gpu else settings.PRODUCT_BYTES
    items = budget // max(dtype.bits // 8, _LEAST_ITEMSIZE)
    return max(items // items_for_each, settings.PRODUCT_POSITIONS)


def by_products(
    lib: Adapter, spec: Convolution, padded: Array, weight: Array, bias: Array | None
) -> Array:
    """Convolve a padded array, in as many products as bound the memory of their columns."""
    if lib.lazy or not lib.sizes.static(*lib.shape(padded)):
        return _product(lib, spec, padded, weight, bias)
    if math.prod(spec.taps) > settings.PRODUCT_TAPS:
        return _by_halves(lib, spec, padded, weight, bias)
    shape = spec.positions(lib.shape(padded))
    axes = [axis for axis in spec.order if axis != spec.channel_axis]
    most = _most_positions(lib, spec, padded, lib.shape(weight)[0])
    wanted = math.prod([shape[axis] for axis in axes]) // most
    for axis in axes:
        count = min(wanted, shape[axis])
        if count > 1:
            reads = [spec.reads(axis, *ends) for ends in evenly(shape[axis], count)]
            parts = [lib.cut(padded, axis, *ends) for ends in reads]
            return join(lib, [by_products(lib, spec, part, weight, bias) for part in parts], axis)
    return _product(lib, spec, padded, weight, bias)
