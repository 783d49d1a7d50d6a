"""How a value that varies along a face is continued into the corners."""

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import Axis, Plan
from .._core.sizes import Shape
from .._core.values import rank
from .borders import put_beside
from .copying import corner_mode, sources


def _continued(lib: Adapter, value: Array, axis: Axis) -> Array:
    """A value over the positions of one earlier axis."""
    own = lib.shape(value)[axis.axis]
    before, _ = axis.widths
    if not lib.sizes.static(own, axis.size, axis.start, axis.stop):
        # It may yet turn out to have one cell, or the padded size. One gather serves every case.
        position = lib.arange(axis.length, value) + axis.start
        index = sources(lib, axis, axis.start, value, corner_mode)
        is_padded = position * 0 + own > axis.size
        index = lib.xp.where(is_padded, position + before, index)
        return lib.xp.take(value, lib.remainder(index, own), axis=axis.axis)
    if own > axis.size:
        return lib.cut(value, axis.axis, before + axis.start, before + axis.stop)
    parts = [lib.cut(value, axis.axis, *axis.inside())]
    for span in axis.spans:
        cells = corner_mode(span.mode).border(lib, value, span)
        put_beside(parts, span, lib.stretch(cells, value, axis.axis, span.length))
    return lib.xp.concat(parts, axis=axis.axis)


def into_corners(lib: Adapter, value: Array, earlier: Plan) -> Array:
    """Continue a value over the borders of the axes that were padded before its own."""
    if not rank(value):
        return value
    for axis in earlier:
        if not lib.sizes.equal(lib.shape(value)[axis.axis], 1):
            value = _continued(lib, value, axis)
    return value


def as_layers(lib: Adapter, values: list[Array], shape: Shape, axis: int, earlier: Plan) -> Array:
    """Several values for a face of an array of that shape, as one with a layer for each."""
    sizes = lib.sizes
    shapes = [lib.shape(value) for value in values if rank(value)]
    face = list(shape)
    for index in range(len(shape)):
        if index == axis or all(sizes.equal(own[index], 1) for own in shapes):
            face[index] = 1
    for other in earlier:
        lengths = [own[other.axis] for own in shapes]
        if not all(sizes.equal(n, 1) or sizes.at_least(other.size, n) for n in lengths):
            # One of them may have the padded size, and then all must have it.
            values = [into_corners(lib, value, (other.whole(),)) for value in values]
            face[other.axis] = other.padded_size
    return lib.xp.concat([lib.xp.broadcast_to(value, tuple(face)) for value in values], axis=axis)
