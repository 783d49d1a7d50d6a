"""The executor for an array that is spread over devices: each fetches only the cells it lacks.

Every device takes the same steps, as a compiled program must, and as collectives in a backward
pass need. So each makes every border, from whatever it has, and only those at the boundary use it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from ..._core.array import Array
from ..._core.plan import (
    Axis,
    Plan,
    Span,
    Task,
    Values,
    axes_read,
    spans,
)
from ..._core.shards import Ranges, Shards, Wanted, shard_ranges
from ..._core.sizes import INTEGERS
from ..._core.values import as_arrays, rank
from ..._modes.copying import WRAP, Copying
from ..._modes.corners import into_corners
from ..job import Job, Program
from .portable import border_cells


def _own(shards: Shards, x: Array, axis: int, ranges: Ranges) -> Array:
    """This device's range of an array that is whole along the axis."""
    start = shards.mine(axis, [start for start, _ in ranges])
    count = shards.mine(axis, [stop - start for start, stop in ranges])
    return shards.lib.xp.take(x, shards.lib.arange(count, x) + start, axis=axis)


def _value(shards: Shards, value: Any, span: Span, earlier: Plan, held: dict[int, Ranges]) -> Any:
    """The part of a span's value that lies along a block. `held` has the blocks' ranges."""
    value = into_corners(shards.lib, value, earlier)
    for axis, ranges in held.items() if rank(value) else ():
        if value.shape[axis] != 1 and axis not in (span.axis, span.mode.other_axis):
            value = _own(shards, value, axis, ranges)
    return value


def _source(span: Span) -> tuple[int, int]:
    """The range of input cells that a border is made from."""
    if isinstance(span.mode, Copying):
        runs = span.mode.cycle(INTEGERS, span.size, span.side).runs(span.start, span.length)
        return min([run.cells[0] for run in runs]), max([run.cells[1] for run in runs])
    depth = min(span.mode.depth(span), span.size)
    return (span.size - depth, span.size) if span.side else (0, depth)


def _border(shards: Shards, cells: Array, span: Span, value: Any) -> Array:
    """A border from its `_source`. It may have one layer, which stands for all."""
    lib, axis, along = shards.lib, span.axis, span.mode.other_axis
    if isinstance(span.mode, Copying):
        cycle = span.mode.cycle(INTEGERS, span.size, span.side)
        index = cycle.indices(lib, span.start, span.length, cells) - _source(span)[0]
        return lib.xp.take(cells, index, axis=axis)
    if along in shards.counts:
        size, count = shards.shape[along], shards.counts[along]
        (cells,) = shards.fetch(cells, along, [Wanted([(0, size)] * count)])
    slot = None if span.slot is None else 0
    near = Span(
        axis, cells.shape[axis], span.side, span.skip, span.length, span.width, span.mode, slot
    )
    border = border_cells(lib, cells, as_arrays(lib, [value], cells), near, ())
    border = lib.stretch(border, cells, axis, border.shape[axis] if rank(border) else 1)
    if along in shards.counts:
        return _own(shards, border, along, shard_ranges(size, count))
    return border


def _touches(span: Span, start: int, stop: int) -> bool:
    return max(start, span.start) < min(stop, span.start + span.length)


def _overlaid(shards: Shards, cells: Array, ranges: Ranges, span: Span, border: Array) -> Array:
    """The cells at this device's range of positions, with the border's in their places."""
    if not any(_touches(span, *ends) for ends in ranges):
        return cells
    lib, axis, count = shards.lib, span.axis, cells.shape[span.axis]
    index = lib.arange(count, cells)
    place = index + shards.mine(axis, [start - span.start for start, _ in ranges])
    inside = (place >= 0) & (place < span.length)
    index = lib.xp.where(inside, place % border.shape[axis] + count, index)
    return lib.xp.take(lib.xp.concat([cells, border], axis=axis), index, axis=axis)


def _in_three(wanted: Ranges, size: int) -> list[Ranges]:
    """Each range as a head, a middle and a tail, such that no middle has a border cell."""
    before = max([max(min(stop, 0) - start, 0) for start, stop in wanted])
    after = max([max(stop - max(start, size), 0) for start, stop in wanted])
    cuts = [(a, min(a + before, b), max(b - after, min(a + before, b)), b) for a, b in wanted]
    return [[(ends[i], ends[i + 1]) for ends in cuts] for i in range(3)]


def _exchanged(shards: Shards, block: Array, axis: Axis, wanted: Ranges, values: Any) -> Array:
    """The `wanted` positions of one extended axis. `values` are those of its sides."""
    # Once around, a wrapped border is a neighbour's cells like any others.
    wrapped = [span.side for span in axis.spans if span.mode == WRAP and span.width <= span.size]
    borders = [span for span in axis.spans if span.side not in wrapped]
    ranges = _in_three(wanted, axis.size)
    requests = [Wanted(part, wrapped) for part in ranges]
    for span in borders:  # A shard with no cell of this border asks for as many that nobody holds.
        a, b = _source(span)
        requests.append(Wanted([(a, b) if _touches(span, *own) else (a - b, 0) for own in wanted]))
    head, middle, tail, *fetched = shards.fetch(block, axis.axis, requests)
    for span, cells in zip(borders, fetched, strict=True):
        border = _border(shards, cells, span, values.get(span.side))
        head = _overlaid(shards, head, ranges[0], span, border)
        tail = _overlaid(shards, tail, ranges[2], span, border)
    return shards.lib.xp.concat([head, middle, tail], axis=axis.axis)


class Reach(Protocol):
    """Which padded cells each cell of a local function's result is made from."""

    def outputs(self, axis: int, padded: int) -> int:
        """The result's size along an axis that has that many cells with its borders."""

    def reads(self, axis: int, start: int, stop: int) -> tuple[int, int]:
        """The range of padded cells that a range of the result's cells is made from."""


@dataclass(unsafe_hash=True)
class Blockwise:
    """What each device does: its part of a plan, and `then(lib, block, *operands)`."""

    task: Task
    plan: Plan
    reach: Reach | None = None
    then: Callable[..., Array] | None = None  # Equal ones share a compiled program.

    def _wanted(self, axis: Axis, count: int) -> Ranges:
        """The positions that each shard needs, for its cells of the result."""
        size, ranges = axis.length, shard_ranges(axis.length, count)
        if self.reach is not None:
            size = self.reach.outputs(axis.axis, size)
            # A shard with no cell of the result makes the last one, which is then dropped.
            ranges = [(min(a, max(size - 1, 0)), b) for a, b in shard_ranges(size, count)]
            ranges = [self.reach.reads(axis.axis, *ends) for ends in ranges]
        return [(start + axis.start, stop + axis.start) for start, stop in ranges]

    def _steps(self, shards: Shards) -> list[tuple[bool, Plan]]:
        """Each axis that exchanges cells on its own, and the axes between those together."""
        steps: list[tuple[bool, Plan]] = []
        for axis in self.plan:
            exchanges = any(i in shards.counts for i in axes_read((axis,)))
            joins = steps and not exchanges and not steps[-1][0]
            steps.append((exchanges, (*steps.pop()[1], axis) if joins else (axis,)))
        return steps or [(False, ())]

    def __call__(self, shards: Shards, block: Array, values: Values, operands: Any) -> Array:
        from ..choice import choose

        lib, done = shards.lib, 0
        held = {i: shard_ranges(shards.shape[i], count) for i, count in shards.counts.items()}
        for exchanges, part in self._steps(shards):
            own, earlier, axis = [None] * len(values), self.plan[:done], part and part[0]
            valued = [(span, span.slot) for span in spans(part) if span.slot is not None]
            if exchanges and axis:
                wanted = self._wanted(axis, shards.counts.get(axis.axis, 1))
                sides = {s.side: _value(shards, values[i], s, earlier, held) for s, i in valued}
                block = _exchanged(shards, block, axis, wanted, sides)
                held[axis.axis] = [(a - axis.start, b - axis.start) for a, b in wanted]
            else:
                for span, slot in valued:
                    own[slot] = _value(shards, values[slot], span, earlier, held)
                block = lib.copy(block) if self.task == "halo" else block
                block = choose(Job(self.task, lib, block, part, own))(block, own)
            done += len(part)
        return block if self.then is None else self.then(lib, block, *operands)


def prepare(job: Job) -> Program | None:
    lib, plan = job.lib, job.plan
    # A compiler that partitions can also reduce a lane where it lies, and pad to an uneven size.
    if not lib.is_sharded(job.x) or (lib.compiler and lib.compiler.may_partition(job.x)):
        return None
    axes = axes_read(plan)
    grows = job.task in ("pad", "window")  # Halos and adjoints are made from whole axes.
    shards = lib.shards(job.x, axes if grows else (), () if grows else axes, job.result_shape())
    if shards is None:
        return None
    work = Blockwise(job.task, plan)

    def program(x: Array, values: Values, out: None = None) -> Array:
        result = shards.map(work, x, values, ())
        if work.task != "halo":
            return result
        x[...] = result
        return x

    return program
