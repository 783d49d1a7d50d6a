"""The one choice of a way to take boxes out of an array, or to add them to it.

Each is the other's gradient. On the host, that is how the C kernel gets one.
"""

import math
from collections.abc import Sequence

from .._adapters import adapter_for, is_masked
from .._adapters.tracing import importing
from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.operations import cast, computable
from .._core.plan import Values
from .._core.planner import check_size
from .._core.sizes import Shape
from .._core.values import arrays_among, as_arrays, rank
from .._engine import targets
from . import by_kernel, by_windows, indices
from .borders import BoxBorders, read_borders
from .boxes import Boxes, is_vector


def zeros(lib: Adapter, like: Array, shape: Shape) -> Array:
    """A new array in C order."""
    if lib.chunks is not None:
        with importing():
            from . import by_chunks
        chunked: Array = by_chunks.zeros(like, shape)
        return chunked
    if lib.memory is not None and lib.memory.place(like):
        result = lib.memory.new(like, shape)
        result[...] = 0
        return result
    zero = cast(lib, lib.arange(1, like), like)  # JAX would put a converted 0 on no device.
    return lib.xp.reshape(lib.copy(lib.xp.broadcast_to(zero, (math.prod(list(shape)),))), shape)


def is_recorded(lib: Adapter, x: Array, boxes: Boxes) -> bool:
    """Whether autograd is recording x, and the work on it is to be one step for that."""
    memory = lib.memory
    if memory is None or not boxes.on_host or not memory.tracked(x):
        return False
    return memory.place_when_recorded(x) == "host"


def in_zeros(lib: Adapter, x: Array, boxes: Boxes) -> BoxBorders:
    """The borders of a call that drops the cells outside."""
    return read_borders(lib, x, boxes.axes(), "constant", {})


def _recorded_gather(lib: Adapter, x: Array, boxes: Boxes, borders: BoxBorders) -> Array:
    assert lib.memory is not None
    shape = lib.shape(x)
    mode = borders.with_zeros()

    def backward(grad: Array, needed: "Sequence[bool]") -> "tuple[Array]":
        return (spread(lib, grad, boxes, shape, mode),)

    return lib.memory.record(lambda: gather(lib, x, boxes, borders), backward, (), x)


def _computed(lib: Adapter, x: Array, boxes: Boxes, borders: BoxBorders) -> Array:
    """Patches in a mode that computes. Those that lie close together are cut from one window."""
    if boxes.count > 0 and lib.chunks is None:
        covered = by_windows.covering_window(lib, x, boxes, borders)
        if covered is not None:
            window, inside = covered
            return gather(lib, window, inside, in_zeros(lib, window, inside))
    return by_windows.gather(lib, x, lib.shape(x), boxes, borders)


def _is_quicker_box_by_box(lib: Adapter, x: Array, boxes: Boxes) -> bool:
    """Whether boxes on the host that the kernel has declined are better off without an index."""
    memory = lib.memory
    if memory is None or not boxes.on_host or memory.tracked(x):
        return False
    if memory.place(x) != "host" and lib.name != "NumPy":  # NumPy's objects have another place.
        return False
    cells = math.prod(boxes.stacked_shape(lib.shape(x)))
    if not is_in_c_order(lib, x):  # To merge its axes is to copy it.
        cells += math.prod(lib.shape(x))
    return boxes.count * settings.CALL_CELLS < cells


def _check_fills(lib: Adapter, boxes: Boxes, values: Values) -> None:
    for value in values:
        for track in boxes.tracks if rank(value) else ():
            if is_vector(track.size) and not lib.sizes.equal(lib.shape(value)[track.axis], 1):
                raise ValueError(
                    f"a fill varies along axis {track.axis}, where each item has a length of its "
                    "own; give it one cell there"
                )


def _gather_in_python(lib: Adapter, x: Array, boxes: Boxes, borders: BoxBorders) -> Array:
    if is_masked(x):
        return by_windows.gather(lib, x, lib.shape(x), boxes, borders)
    if lib.chunks is not None and boxes.count == 0:  # Dask cannot reshape every empty array.
        return zeros(lib, x, boxes.stacked_shape(lib.shape(x)))
    if borders.computing() is not None:
        return _computed(lib, x, boxes, borders)
    values = borders.fills(lib, x)
    _check_fills(lib, boxes, values)
    array_values = arrays_among(lib, values)
    memory = lib.memory
    if lib.chunks is not None:
        return by_windows.gather(lib, x, lib.shape(x), boxes, borders)
    if memory is not None and boxes.on_host and not memory.tracked(*array_values):
        if is_recorded(lib, x, boxes):
            return _recorded_gather(lib, x, boxes, borders)
        if _is_quicker_box_by_box(lib, x, boxes):
            return by_windows.gather(lib, x, lib.shape(x), boxes, borders)
    return indices.gather(lib, x, boxes, borders, as_arrays(lib, values, x))


def gather(lib: Adapter, x: Array, boxes: Boxes, borders: BoxBorders, out: object = None) -> Array:
    """The stacked boxes, or `out`. Only patches on the host may have modes that compute."""
    result = by_kernel.offer("take boxes", lib, x, boxes, borders, out=out)
    if result is not None:
        return result
    shape = boxes.stacked_shape(lib.shape(x))
    check_size(lib.sizes, shape, lib.dtype(x))
    if out is None:
        return _gather_in_python(lib, x, boxes, borders)
    target = targets.checked_out(lib, out, x, shape)
    targets.check_out_dtype(target, x.dtype)
    return targets.store(lib, target, gather(lib, x, boxes, borders))


def _added_to_a_chunk(chunk: Array, stacked: Array, boxes: Boxes) -> Array:
    """The chunk has a first axis of one cell, so that Dask can line it up with the patches."""
    lib, _ = adapter_for(chunk)
    return add(lib, lib.copy(chunk[0]), stacked, boxes)[None]


def is_in_c_order(lib: Adapter, x: Array) -> bool:
    """Whether x is known to be dense in C order, so that a reshaped x is a view of it."""
    if lib.memory is None or not lib.memory.place(x):
        return False
    return lib.memory.layout(x).is_dense(tuple(range(x.ndim)))


def _summed(lib: Adapter, x: Array, stacked: Array, boxes: Boxes, borders: BoxBorders) -> Array:
    """x with the boxes added, with no kernel. That may be x itself, a view of it, or new."""
    if lib.sizes.any_zero(lib.shape(x)):
        return x
    if lib.has_scatter:
        return indices.scatter(lib, x, stacked, boxes, borders)
    # Such a library has no gradients and no tracer, so these are patches on the host, in zeros.
    if lib.chunks is not None:
        with importing():
            from . import by_chunks
        chunked: Array = by_chunks.added(x, stacked, boxes, _added_to_a_chunk)
        return chunked
    if not lib.mutable:
        return by_windows.added(x, stacked, boxes)
    by_windows.add_in_place(lib, x, stacked, boxes)
    return x


def add(lib: Adapter, x: Array, patches: Array, boxes: Boxes) -> Array:
    """Add patches to x, in place if it is mutable. Their cells outside are dropped."""
    borders = in_zeros(lib, x, boxes)
    if by_kernel.offer("add boxes", lib, x, boxes, borders, patches) is not None:
        return x
    memory = lib.memory
    if memory is None or not memory.place(x) or not memory.place(patches):
        result = _summed(lib, x, patches, boxes, borders)
        if not lib.mutable or result is x:
            return result
        lib.overwrite(x, result)
    elif not memory.tracked(patches) and _is_quicker_box_by_box(lib, x, boxes):
        by_windows.add_in_place(lib, x, patches, boxes)
    elif is_in_c_order(lib, x):
        _summed(lib, x, patches, boxes, borders)  # It writes into a view of x.
    else:
        dense = memory.arranged(x, tuple(range(x.ndim)))
        lib.overwrite(x, _summed(lib, dense, patches, boxes, borders))
    return x


def spread(lib: Adapter, stacked: Array, boxes: Boxes, shape: Shape, mode: object) -> Array:
    """The boxes, added to zeros of that shape. Narrow floats are summed as wider ones."""

    def forward() -> Array:
        cells = computable(lib, stacked)
        x = zeros(lib, cells, shape)
        borders = read_borders(lib, x, boxes.axes(), mode, {})
        sums = by_kernel.offer("add boxes", lib, x, boxes, borders, cells)
        if sums is None:
            sums = _summed(lib, x, cells, boxes, borders)
        return cast(lib, sums, stacked)

    def backward(grad: Array, needed: "Sequence[bool]") -> "tuple[Array]":
        return (gather(lib, grad, boxes, read_borders(lib, grad, boxes.axes(), mode, {})),)

    if lib.memory is not None and is_recorded(lib, stacked, boxes):
        return lib.memory.record(forward, backward, (), stacked)
    return forward()
