"""Running a local operation tile by tile, on any adapter."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from .._core.convolution import Convolution, channels_first, matrix_product, restored
from .._core.dtypes import INTEGER
from .._core.ops import Array
from .._core.plan import Plan, holds_arrays, is_static, result_shape
from .._core.sizes import resized
from .._core.tiles import Box, boxes, inner, joined, slices, tile
from .base import Adapter, Call
from .strided import StridedAdapter

_FEWEST_POSITIONS = 64  # in one strip; a thinner matrix product is slow


def reader(adapter: Adapter, x: Array, plan: Plan) -> Callable[[Box], Array]:
    """A function that gives a box of the padded array; a view of x, if the box lies inside."""
    calls: dict[Any, Call] = {}
    reusable = not holds_arrays(plan)

    def read(box: Box) -> Array:
        view, inside = x, inner(plan, box)
        for axis, ends in inside.items():
            view = adapter.cut(view, axis, *ends)
        signature = adapter.signature(view) if reusable else None
        key = signature, *[axis if axis in inside else (axis, ends) for axis, ends in box.items()]
        if signature is None or key not in calls:
            part = tile(adapter, plan, box)
            calls[key] = adapter.prepare(view, part) if part else lambda view: view
        return calls[key](view)

    return read


def assemble(
    adapter: Adapter,
    parts: Iterable[tuple[Box, Array]],
    shape: tuple[int, ...],
    like: Array,
    out: Array = None,
) -> Array:
    """One array from its tiles, each written as it comes where that is possible."""
    kept: list[tuple[Box, Array]] = []
    for box, piece in parts:
        # Autograd would copy the whole gradient once for each write into a shared buffer.
        tracked = getattr(piece, "requires_grad", False)
        if out is None and not kept and not tracked and isinstance(adapter, StridedAdapter):
            out = adapter.allocator(shape, adapter.order(like), piece)(piece)
        if out is None:
            kept.append((box, piece))
        else:
            out[slices(box, len(shape))] = piece
    return adapter.arrange(joined(adapter, kept, list(kept[0][0])), like) if kept else out


def convolve_by_products(
    adapter: Adapter, plan: Plan, spec: Convolution, x: Array, weight: Array, bias: Array
) -> Array:
    """Matrix products, over strips that are small enough for all their taps to stay in cache."""

    def product(padded: Array) -> Array:
        y = matrix_product(adapter, channels_first(adapter, padded, spec), weight, bias, spec)
        return restored(adapter, y, spec)

    outputs, own = adapter.shape(weight)[0], adapter.shape(x)
    shape, strips = resized(spec.positions(result_shape(own, plan)), spec.channel_axis, outputs), []
    if not adapter.lazy and is_static(adapter, own, plan):
        dtype = adapter.dtype(x)
        depth = own[spec.channel_axis] * math.prod(spec.kernel)
        each = (depth * outputs if dtype.kind in INTEGER else depth + outputs) * max(
            dtype.bits // 8, 4
        )
        least = {axis: 1 for axis in spec.order if axis != spec.channel_axis}
        strips = boxes(
            shape, least, max(adapter.product_bytes // each, _FEWEST_POSITIONS) * outputs
        )
    if len(strips) < 2:
        return adapter.arrange(product(adapter.prepare(x, plan)(x)), x)
    read = reader(adapter, x, plan)
    parts = ((b, product(read({i: spec.reads(i, *b[i]) for i in b}))) for b in strips)
    return assemble(adapter, parts, shape, x)
