"""The executor for an array that is spread over devices: each fetches only the cells it lacks.

Every device takes the same steps, as a compiled program must, and as collectives in a backward
pass need. So each makes every border, from whatever it has, and only those at the boundary use it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from ..._core.array import Array
from ..._core.plan import Axis, Plan, Span, Task, Values, axes_read, spans
from ..._core.shards import Ranges, Shards, Wanted, shard_ranges
from ..._core.sizes import INTEGERS
from ..._core.values import as_arrays, rank
from ..._modes.corners import into_corners
from ..job import Job, Program
from .portable import border_cells


def _own(shards: Shards, x: Array, axis: int, ranges: Ranges) -> Array:
    """This device's range of an array that is whole along the axis."""
    start = shards.mine(axis, [start for start, _ in ranges])
    count = shards.mine(axis, [stop - start for start, stop in ranges])
    assert isinstance(count, int)  # Where devices share one program, their blocks are alike.
    return shards.lib.xp.take(x, shards.lib.arange(count, x) + start, axis=axis)


def _value(
    shards: Shards, value: Array, span: Span, earlier: Plan, held: dict[int, Ranges]
) -> Array:
    """The part of a span's value that lies along a block. `held` has the blocks' ranges."""
    if not rank(value):
        return value
    value = into_corners(shards.lib, value, earlier)
    for axis, ranges in held.items():
        if value.shape[axis] != 1 and axis not in (span.axis, span.mode.other_axis):
            value = _own(shards, value, axis, ranges)
    return value


def _source(span: Span) -> tuple[int, int]:
    """The range of input cells that a border is made from."""
    if span.mode.copies_cells:
        runs = span.mode.cycle(INTEGERS, span.size, span.side).runs(span.start, span.length)
        ranges = [run.cells for run in runs]
        return min([start for start, _ in ranges]), max([stop for _, stop in ranges])
    depth = min(span.mode.depth(span), span.size)
    return (span.size - depth, span.size) if span.side else (0, depth)


def _border(shards: Shards, cells: Array, span: Span, value: Array | None) -> Array:
    """A border from its `_source`. It may have one layer, which stands for all."""
    lib = shards.lib
    axis = span.axis
    if span.mode.copies_cells:
        cycle = span.mode.cycle(INTEGERS, span.size, span.side)
        first, _ = _source(span)
        index = cycle.indices(lib, span.start, span.length, cells) - first
        return lib.xp.take(cells, index, axis=axis)
    along = span.mode.other_axis
    if along in shards.counts:
        whole = [(0, shards.shape[along])] * shards.counts[along]
        (cells,) = shards.fetch(cells, along, [Wanted(whole)])
    # To the mode, the cells are the whole axis, and its value is the only one.
    near = replace(span, size=cells.shape[axis], slot=None if span.slot is None else 0)
    border = border_cells(lib, cells, as_arrays(lib, [value], cells), near, ())
    layers = border.shape[axis] if rank(border) else 1
    border = lib.stretch(border, cells, axis, layers)
    if along in shards.counts:
        return _own(shards, border, along, shard_ranges(shards.shape[along], shards.counts[along]))
    return border


def _touches(span: Span, start: int, stop: int) -> bool:
    return max(start, span.start) < min(stop, span.start + span.length)


def _overlaid(shards: Shards, cells: Array, ranges: Ranges, span: Span, border: Array) -> Array:
    """The cells at this device's range of positions, with the border's in their places."""
    if not any(_touches(span, *ends) for ends in ranges):
        return cells
    lib = shards.lib
    axis = span.axis
    count = cells.shape[axis]
    index = lib.arange(count, cells)
    place = index + shards.mine(axis, [start - span.start for start, _ in ranges])
    inside = (place >= 0) & (place < span.length)
    index = lib.xp.where(inside, place % border.shape[axis] + count, index)
    return lib.xp.take(lib.xp.concat([cells, border], axis=axis), index, axis=axis)


def _in_three(wanted: Ranges, size: int) -> tuple[Ranges, Ranges, Ranges]:
    """Each range as a head, a middle and a tail, such that no middle has a border cell."""
    before = max([max(min(stop, 0) - start, 0) for start, stop in wanted])
    after = max([max(stop - max(start, size), 0) for start, stop in wanted])
    heads = []
    middles = []
    tails = []
    for start, stop in wanted:
        head_stop = min(start + before, stop)
        tail_start = max(stop - after, head_stop)
        heads.append((start, head_stop))
        middles.append((head_stop, tail_start))
        tails.append((tail_start, stop))
    return heads, middles, tails


def _wanted_source(span: Span, wanted: Ranges) -> Wanted:
    """A border's `_source`. A shard that has none of the border asks for cells nobody holds."""
    start, stop = _source(span)
    nowhere = (start - stop, 0)
    ranges = []
    for own_start, own_stop in wanted:
        has_some = _touches(span, own_start, own_stop)
        ranges.append((start, stop) if has_some else nowhere)
    return Wanted(ranges)


def _exchanged(
    shards: Shards, block: Array, axis: Axis, wanted: Ranges, values: dict[int, Array]
) -> Array:
    """The `wanted` positions of one extended axis. `values` are those of its sides."""
    # Once around, a wrapped border is a neighbour's cells like any others.
    wrapped = [span.side for span in axis.spans if span.mode.wraps and span.width <= span.size]
    borders = [span for span in axis.spans if span.side not in wrapped]
    heads, middles, tails = _in_three(wanted, axis.size)
    requests = [Wanted(ranges, wrapped) for ranges in (heads, middles, tails)]
    requests += [_wanted_source(span, wanted) for span in borders]
    head, middle, tail, *sources = shards.fetch(block, axis.axis, requests)
    for span, cells in zip(borders, sources, strict=True):
        border = _border(shards, cells, span, values.get(span.side))
        head = _overlaid(shards, head, heads, span, border)
        tail = _overlaid(shards, tail, tails, span, border)
    return shards.lib.xp.concat([head, middle, tail], axis=axis.axis)


class _Stage(NamedTuple):
    """One axis that exchanges cells, or some that each device can pad on its own."""

    plan: Plan
    exchanges: bool


def _stages(shards: Shards, plan: Plan) -> list[_Stage]:
    if not plan:
        return [_Stage((), exchanges=False)]  # It makes the copy.
    stages: list[_Stage] = []
    for axis in plan:
        exchanges = any(index in shards.counts for index in axes_read((axis,)))
        if stages and not exchanges and not stages[-1].exchanges:
            stages[-1] = _Stage((*stages[-1].plan, axis), exchanges=False)
        else:
            stages.append(_Stage((axis,), exchanges))
    return stages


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
        if self.reach is None:
            ranges = shard_ranges(axis.length, count)
        else:
            size = self.reach.outputs(axis.axis, axis.length)
            # A shard with no cell of the result makes the last one, which is then dropped.
            last = max(size - 1, 0)
            made = [(min(start, last), stop) for start, stop in shard_ranges(size, count)]
            ranges = [self.reach.reads(axis.axis, start, stop) for start, stop in made]
        return [(start + axis.start, stop + axis.start) for start, stop in ranges]

    def __call__(
        self, shards: Shards, block: Array, values: Values, operands: Sequence[Array | None]
    ) -> Array:
        from ..choice import choose  # That module imports this one.

        lib = shards.lib
        counts = shards.counts
        held = {index: shard_ranges(shards.shape[index], counts[index]) for index in counts}
        earlier: Plan = ()
        for plan, exchanges in _stages(shards, self.plan):
            by_slot: Values = [None] * len(values)
            by_side = {}
            for span in spans(plan):
                if span.slot is not None:
                    value = _value(shards, values[span.slot], span, earlier, held)
                    by_slot[span.slot] = value
                    by_side[span.side] = value
            if exchanges:
                (axis,) = plan
                wanted = self._wanted(axis, counts.get(axis.axis, 1))
                block = _exchanged(shards, block, axis, wanted, by_side)
                offset = axis.start
                held[axis.axis] = [(start - offset, stop - offset) for start, stop in wanted]
            else:
                if self.task == "halo":
                    block = lib.copy(block)
                block = choose(Job(self.task, lib, block, plan, by_slot))(block, by_slot)
            earlier += plan
        return block if self.then is None else self.then(lib, block, *operands)


def prepare(job: Job) -> Program | None:
    lib = job.lib
    if not lib.is_sharded(job.x):
        return None
    # A compiler that partitions can also reduce a lane where it lies, and pad to an uneven size.
    if lib.compiler is not None and lib.compiler.may_partition(job.x):
        return None
    axes = axes_read(job.plan)
    if job.task in ("pad", "window"):
        shards = lib.shards(job.x, axes, (), job.result_shape())
    else:  # Halos and adjoints are made from whole axes.
        shards = lib.shards(job.x, (), axes, job.result_shape())
    if shards is None:
        return None
    work = Blockwise(job.task, job.plan)

    def program(x: Array, values: Values, out: object = None) -> Array:
        result = shards.map(work, x, values, ())
        if work.task != "halo":
            return result
        x[...] = result
        return x

    return program
