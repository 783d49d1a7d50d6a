"""Boxes on the host, one at a time: for stores, masks and chunks, and for modes that compute."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from .._adapters import is_masked
from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array, Index
from .._core.grammar import per_axis
from .._core.loading import loading
from .._core.operations import cast, computable
from .._core.sizes import Shape
from .._core.values import refuse_masked
from .._engine.call import Bounds
from .._modes import SINGLE_OPTIONS
from .._padding.calls import WindowCall, perform
from .borders import BoxBorders
from .boxes import Boxes, PerBox, Track, is_vector

if TYPE_CHECKING:
    import numpy as np

OneBox: TypeAlias = list[Track]  # Each of its tracks has ints, and no vector.


_RECORDED_CALLS = 256  # One call that is traced or recorded counts as this many.


def _listed(numbers: PerBox, count: int) -> list[int]:
    if not is_vector(numbers):
        return [numbers] * count
    host: np.ndarray = numbers
    listed: list[int] = host.tolist()
    return listed


def each_box(boxes: Boxes) -> Iterator[OneBox]:
    columns = []
    for track in boxes.tracks:
        starts = _listed(track.start, boxes.count)
        origins = _listed(track.origin, boxes.count)
        sizes = _listed(track.size, boxes.count)
        ranges = zip(starts, origins, sizes, strict=True)
        columns.append([Track(track.axis, track.length, *own) for own in ranges])
    return map(list, zip(*columns, strict=True))


class _Windows:
    """Makes windows in a call's modes, whatever axes their bounds name."""

    def __init__(self, borders: BoxBorders, ndim: int) -> None:
        axes = list(borders.axes)
        self.mode = per_axis("mode", borders.mode, axes, ndim)
        self.options = {
            name: value if name in SINGLE_OPTIONS else per_axis(name, value, axes, ndim)
            for name, value in borders.options.items()
        }

    def __call__(self, x: object, bounds: Bounds) -> Array:
        result: Array = perform(WindowCall, x, bounds, self.mode, None, self.options)
        return result


def gather(lib: Adapter, x: Array, shape: Shape, boxes: Boxes, borders: BoxBorders) -> Array:
    """The stacked boxes of an array or a store that has that shape."""
    window = _Windows(borders, len(shape))
    sample_axis = boxes.sample_axis
    cells = []
    for number, box in enumerate(each_box(boxes)):
        real = x
        bounds = {} if sample_axis is None else {sample_axis: (number, number + 1)}
        for track in box:
            bounds[track.axis] = track.start, track.start + track.length
            if not lib.sizes.equal(track.size, shape[track.axis]):
                real = lib.cut(real, track.axis, track.origin, track.origin + track.size)
        cells.append(window(real, bounds))
    if not cells:  # An empty window has the right kind and dtype.
        empty = perform(WindowCall, x, dict.fromkeys(borders.axes, (0, 0)), "constant", None, {})
        return lib.xp.reshape(empty, boxes.stacked_shape(shape))
    if sample_axis is not None:
        cells = [box[(*[slice(None)] * sample_axis, 0, ...)] for box in cells]
    if is_masked(cells[0]):
        with loading:
            from .._adapters import masked
        with_mask: Array = masked.stacked(lib, cells)
        return with_mask
    return lib.stack(cells)


def covering_window(
    lib: Adapter, x: Array, boxes: Boxes, borders: BoxBorders
) -> tuple[Array, Boxes] | None:
    """One window that holds all the patches, and their boxes in it. None if that costs more."""
    bounds = {}
    tracks = []
    covered = 1 if boxes.sample_axis is None else boxes.count
    in_one_box = 1
    for track in boxes.tracks:
        starts: np.ndarray = track.start
        low = int(starts.min())
        high = int(starts.max()) + track.length
        bounds[track.axis] = low, high
        tracks.append(track._replace(start=starts - low, size=high - low))
        covered *= high - low
        in_one_box *= track.length
    # Where each window is a step of a graph, or has a gradient as large as x, many cost more.
    is_free = lib.memory is not None and lib.memory.place(x) and not lib.memory.tracked(x)
    call_cells = settings.CALL_CELLS if is_free else _RECORDED_CALLS * settings.CALL_CELLS
    if covered > boxes.count * (in_one_box + call_cells):
        return None
    return _Windows(borders, len(x.shape))(x, bounds), replace(boxes, tracks=tuple(tracks))


def overlap(box: OneBox, ndim: int) -> tuple[Index, Index] | None:
    """Where a patch's real cells lie in the array, and in the patch. None if it has none."""
    in_array = [slice(None)] * ndim
    in_patch = [slice(None)] * ndim
    for track in box:
        low = max(track.start, 0)
        high = min(track.start + track.length, track.size)
        if low >= high:
            return None
        in_array[track.axis] = slice(low, high)
        in_patch[track.axis] = slice(low - track.start, high - track.start)
    return tuple(in_array), tuple(in_patch)


def refuse_masked_places(store: Array, boxes: Boxes) -> None:
    """Read every place before any is written, as a sum would lose the mask of a cell there."""
    for box in each_box(boxes):
        places = overlap(box, len(store.shape))
        if places is not None:
            in_store, _ = places
            refuse_masked("what the store holds", store[in_store])


def add_in_place(lib: Adapter, x: Array, stacked: Array, boxes: Boxes) -> None:
    """Add patches to a store or a mutable array, one slice at a time."""
    for number, box in enumerate(each_box(boxes)):
        places = overlap(box, len(x.shape))
        if places is not None:
            in_array, in_patch = places
            cells = lib.accept(x[in_array])
            sums = computable(lib, cells) + computable(lib, stacked[(number, *in_patch)])
            x[in_array] = cast(lib, sums, cells)


def added(x: Array, stacked: Array, boxes: Boxes) -> Array:
    """The same for an immutable array. Each patch is padded to its whole shape."""
    for number, box in enumerate(each_box(boxes)):
        bounds = {track.axis: (-track.start, track.size - track.start) for track in box}
        x = x + perform(WindowCall, stacked[number, ...], bounds, "constant", None, {})
    return x
