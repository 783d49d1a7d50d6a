"""Boxes by one gather or one scatter, on any library and under any tracer.

The axes up to the last that boxes vary along are merged, so that there is a single index. Given
one for each axis, a library may make each of them as large as the result.
"""

import math
from dataclasses import dataclass

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import INEXACT
from .._core.mode import Mode
from .._core.operations import cast, computable, has_narrow_gradient, with_gradient_of
from .._core.plan import AFTER, BEFORE, Values
from .._core.sizes import Shape
from .._core.values import rank
from .._modes.copying import corner_mode
from .borders import BoxBorders
from .boxes import Boxes, EachBox, PerBox, Track, at_most, clipped, is_vector
from .numbers import as_index

_MOST_INT32_CELLS = 2**31 - 1


@dataclass
class _Positions:
    """The positions along one track, with an entry for each box."""

    lib: Adapter
    steps: Array  # from a box's start
    start: Array
    size: PerBox  # a column, or one size
    near: Array  # the positions, with a box that is far away moved up to its real cells

    def is_beyond(self, side: int) -> Array:
        beyond: Array = self.near >= self.size if side == AFTER else self.near < 0
        return beyond

    def _remainder(self, numbers: Array, period: PerBox) -> Array:
        return numbers % period if is_vector(period) else self.lib.remainder(numbers, period)

    def _copied(self, mode: Mode, side: int, size: PerBox) -> Array:
        """The real cell that each position would copy, if both sides had one side's cycle."""
        lib = self.lib
        if mode.is_fill or mode.repeats_edge:
            return clipped(lib, self.near, 0, size - 1)
        sizes = EachBox(lib) if is_vector(size) else lib.sizes
        cycle = mode.cycle(sizes, size, side)
        # Reducing the start first keeps any sum inside the index's range.
        period = cycle.period
        phase = self._remainder(self.start, period) + self.steps
        if sizes.at_least(period, lib.shape(self.steps)[1]):  # XLA is slow to divide each cell.
            phase = lib.xp.where(phase < period, phase, phase - period)
        else:
            phase = self._remainder(phase, period)
        return cycle.cells_at(lib, sizes, phase)

    def sources(self, modes: list[Mode]) -> Array:
        """The real cell that each position copies. A fill, or an empty row, gets the nearest."""
        size = EachBox(self.lib).larger(self.size, 1)
        before, after = modes
        cells = self._copied(before, BEFORE, size)
        if before == after:
            return cells
        return self.lib.xp.where(self.is_beyond(AFTER), self._copied(after, AFTER, size), cells)


def _column(lib: Adapter, boxes: Boxes, numbers: PerBox, like: Array) -> PerBox:
    if not is_vector(numbers):
        return numbers
    vector = as_index(lib, numbers, like) if boxes.on_host else numbers
    return vector[:, None]


def _positions(lib: Adapter, boxes: Boxes, track: Track, like: Array) -> _Positions:
    start = _column(lib, boxes, track.start, like)
    size = _column(lib, boxes, track.size, like)
    if not is_vector(start):
        start = size * 0 + start
    steps = lib.arange(track.length, like)[None, :]
    near = clipped(lib, start, -track.length, size) + steps
    return _Positions(lib, steps, start, size, near)


def _along(rows: Array, axis: int, ndim: int) -> Array:
    """A row for each box, laid along one of the `ndim` axes that follow the boxes' own."""
    return rows[(slice(None), *[None] * axis, slice(None), *[None] * (ndim - axis - 1))]


def _merged(lib: Adapter, x: Array, sources: dict[int, Array]) -> tuple[Array, Array, Shape]:
    """x with its first axes merged, the index into those, and the shape of the cells at it."""
    shape = lib.shape(x)
    count = max(sources) + 1
    cells = math.prod(list(shape[:count]))
    if lib.widest("int", x) == "int32" and lib.sizes.less(_MOST_INT32_CELLS, cells):
        raise ValueError(
            f"the array has shape {shape}, too large for {lib.name}'s 32-bit indices; turn on its "
            "64-bit types"
        )
    index = lib.arange(1, x)
    for axis in range(count):
        own = sources[axis] if axis in sources else lib.arange(shape[axis], x)[None, :]
        index = index[..., None] * shape[axis] + _along(own, axis, axis + 1)
    index_shape = lib.shape(index)
    flat_index = lib.xp.reshape(index, (math.prod(list(index_shape)),))
    return lib.xp.reshape(x, (cells, *shape[count:])), flat_index, (*index_shape, *shape[count:])


def _taken(lib: Adapter, x: Array, sources: dict[int, Array]) -> Array:
    rows, index, shape = _merged(lib, x, sources)
    cells = lib.xp.take(rows, index, axis=0)
    if has_narrow_gradient(lib, x):
        cells = with_gradient_of(lib, cells, lib.xp.take(computable(lib, rows), index, axis=0))
    return lib.xp.reshape(cells, shape)


class _Index:
    """The boxes of one array. Here they keep the sample axis, with one cell."""

    def __init__(self, lib: Adapter, x: Array, boxes: Boxes, borders: BoxBorders) -> None:
        self.lib = lib
        self.boxes = boxes
        self.borders = borders
        self.ndim = len(x.shape)
        self.positions: dict[int, _Positions] = {}
        self.sources: dict[int, Array] = {}
        for track in boxes.tracks:
            positions = _positions(lib, boxes, track, x)
            cells = positions.sources(borders.modes(track.axis))
            if is_vector(track.origin):  # An empty row may lie at the very end.
                last = lib.sizes.larger(lib.shape(x)[track.axis], 1) - 1
                cells = cells + at_most(lib, _column(lib, boxes, track.origin, x), last)
            self.positions[track.axis] = positions
            self.sources[track.axis] = cells
        if boxes.sample_axis is not None:
            self.sources[boxes.sample_axis] = lib.arange(boxes.count, x)[:, None]

    def fills(self) -> list[tuple[Array, int | None, int]]:
        """The cells that copy none, in the order of padding, with their slot and their axis.

        No slot stands for the zeros of an empty row, which only a check on the host would refuse.
        """
        found: list[tuple[Array, int | None, int]] = []
        for axis in sorted(self.positions):
            positions = self.positions[axis]
            for side, (mode, slot) in enumerate(self.borders.request.sides[axis]):
                if mode.is_fill:
                    cells = positions.is_beyond(side)
                    found.append((_along(cells, axis, self.ndim), slot, axis))
                elif is_vector(positions.size) and not self.boxes.on_host:
                    cells = positions.is_beyond(side) & (positions.size < 1)
                    found.append((_along(cells, axis, self.ndim), None, axis))
        return found

    def value_at(self, value: Array, own_axis: int) -> Array:
        """One axis's fill for each box. Along other axes, it follows the cells."""
        lib = self.lib
        if not rank(value):
            return value
        sources = {}
        for axis, cells in self.sources.items():
            if lib.sizes.equal(lib.shape(value)[axis], 1):
                continue
            if axis in self.positions and axis < own_axis:
                corners: list[Mode] = [corner_mode(mode) for mode in self.borders.modes(axis)]
                cells = self.positions[axis].sources(corners)
            sources[axis] = cells
        return _taken(lib, value, sources) if sources else value[None, ...]


def _with_a_cell(lib: Adapter, x: Array, boxes: Boxes) -> Array:
    """x, with zeros along each track that has no cell. A gather needs one, even to discard it."""
    for track in boxes.tracks:
        if lib.sizes.equal(lib.shape(x)[track.axis], 0):
            layer = lib.stretch(lib.convert(0, x), x, track.axis, 1)
            x = lib.xp.concat([x, layer], axis=track.axis)
    return x


def gather(lib: Adapter, x: Array, boxes: Boxes, borders: BoxBorders, values: Values) -> Array:
    """The stacked boxes, in modes that only copy. The values are arrays."""
    index = _Index(lib, x, boxes, borders)
    cells = _taken(lib, _with_a_cell(lib, x, boxes), index.sources)
    fills = index.fills()
    is_filled = None
    for position, (is_beyond, slot, axis) in enumerate(fills):
        value = lib.convert(0, x) if slot is None else values[slot]
        is_filled = is_beyond if is_filled is None else is_filled | is_beyond
        is_shared = position + 1 < len(fills) and fills[position + 1][1] == slot
        if not is_shared or rank(value):  # Sides that have the same number take one pass.
            cells = lib.xp.where(is_filled, index.value_at(value, axis), cells)
            is_filled = None
    cells = cast(lib, cells, x)  # NumPy's `where` gives the machine's own byte order.
    return lib.xp.reshape(cells, boxes.stacked_shape(lib.shape(x)))


def scatter(lib: Adapter, x: Array, stacked: Array, boxes: Boxes, borders: BoxBorders) -> Array:
    """x with each cell of the boxes added to the cell that it would copy. x may be written to."""
    index = _Index(lib, x, boxes, borders)
    rows, flat_index, shape = _merged(lib, x, index.sources)
    cells = lib.xp.reshape(stacked, shape)
    is_dropped = None
    for is_beyond, _, _ in index.fills():
        is_dropped = is_beyond if is_dropped is None else is_dropped | is_beyond
    if is_dropped is not None:
        nothing = -0.0 if lib.dtype(x).kind in INEXACT else 0  # Adding 0.0 would change -0.0.
        cells = lib.xp.where(is_dropped, lib.convert(nothing, x), cells)
    added = lib.xp.reshape(cells, (lib.shape(flat_index)[0], *lib.shape(rows)[1:]))
    return lib.xp.reshape(lib.scatter_add(rows, flat_index, added), lib.shape(x))


def mask(lib: Adapter, boxes: Boxes, like: Array) -> Array:
    """Which cells of the boxes are real. It has the boxes' own axis, and the tracks' in order."""
    by_axis = {track.axis: track for track in boxes.tracks}
    result = None
    for place, axis in enumerate(sorted(by_axis)):
        track = by_axis[axis]
        start = _column(lib, boxes, track.start, like)
        size = _column(lib, boxes, track.size, like)
        if is_vector(start):
            start = clipped(lib, start, -track.length, size)
        steps = lib.arange(track.length, like)[None, :]
        is_real = steps < size - start
        if is_vector(start) or not lib.sizes.equal(start, 0):
            is_real = is_real & (steps >= -start)
        lined_up = _along(is_real, place, len(by_axis))
        result = lined_up if result is None else result & lined_up
    assert result is not None
    return result
