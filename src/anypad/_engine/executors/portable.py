"""The portable executor: any plan on any array, from slices, gathers and concatenation."""

import math
from collections.abc import Callable
from typing import TypeAlias

from ..._core import settings
from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.cycle import Run
from ..._core.operations import cast, join
from ..._core.plan import BEFORE, Axis, Plan, Span, Values, is_static, result_shape, spans
from ..._core.sizes import Shape, Size, resized
from ..._core.values import as_arrays
from ..._modes.borders import checked_in_graph, put_beside
from ..._modes.copying import has_layers, layers_at, only_copies, sources
from ..._modes.corners import into_corners
from ..job import Job, Program
from .adjoint import adjoint

Way: TypeAlias = Callable[[Adapter, Array, Plan, Values], Array]  # to run a whole plan

_MOST_CHUNKS = 100_000  # in one border
_MOST_PIECES = 64  # of a computed border that is not chunked
_SPARE_CELLS = 2  # A compiler specialises on a border of no cell, or of one.


def border_cells(lib: Adapter, x: Array, values: Values, span: Span, earlier: Plan) -> Array:
    """Cells that broadcast to a span. x is padded along the `earlier` axes only."""
    if span.mode.needs_cells and lib.sizes.any_zero(lib.shape(x)):
        return lib.cut(x, span.axis, 0, 1)  # There is no cell to compute.
    value = None if span.slot is None else into_corners(lib, values[span.slot], earlier)
    cells = cast(lib, span.mode.border(lib, x, span, value), x)
    return checked_in_graph(lib, cells, span)


def pieces(span: Span, step: int) -> list[Span]:
    """The span in ascending parts of at most that many layers."""
    if span.length <= step:
        return [span]
    return [span.part(i, min(step, span.length - i)) for i in range(0, span.length, step)]


def piece_length(lib: Adapter, span: Span, shape: Shape) -> Size:
    """How many layers of a border to compute at once. Temporaries are wider than the cells."""
    if lib.lazy or span.mode.uniform or span.length <= settings.PIECE_LAYERS:
        return span.length
    face = max(math.prod(resized(shape, span.axis, 1)), 1)
    return max(span.length // _MOST_PIECES, settings.PIECE_CELLS // face, settings.PIECE_LAYERS)


def full_border(lib: Adapter, x: Array, values: Values, span: Span, earlier: Plan = ()) -> Array:
    """A border with its whole shape."""
    parts = [span]
    if lib.chunks is not None:
        step = lib.chunks.piece_length(x, span.axis)
        if span.length > step * _MOST_CHUNKS:
            raise ValueError(
                f"a border of {span.length} cells is too large: it would take more than "
                f"{_MOST_CHUNKS} chunks of {step}; use larger chunks along axis {span.axis}"
            )
        parts = pieces(span, step)
    elif lib.sizes.static(span.length, span.skip, *lib.shape(x)):
        parts = pieces(span, piece_length(lib, span, lib.shape(x)))
    made = [border_cells(lib, x, values, part, earlier) for part in parts]
    whole = [lib.stretch(made[i], x, span.axis, part.length) for i, part in enumerate(parts)]
    return join(lib, whole, span.axis)


def take_sources(lib: Adapter, x: Array, axis: Axis, start: Size) -> Array:
    """The input cells that an axis copies, from a start that may be traced. Fills get edges."""
    return lib.xp.take(x, sources(lib, axis, start, x), axis=axis.axis)


def put_fills(
    lib: Adapter, x: Array, axis: Axis, start: Size, earlier: Plan, values: Values
) -> Array:
    """What `take_sources` gave, with the fills in their places."""
    for span in axis.spans:
        if span.mode.copies_cells:
            continue
        position = lib.arange(axis.length, x) + start
        cells = border_cells(lib, x, values, span.moved(0, span.width), earlier)
        if has_layers(lib, cells, axis.axis):
            cells = layers_at(lib, cells, span, position)
        outside = span.is_beyond(position)
        lined_up = lib.xp.reshape(outside, resized((1,) * len(x.shape), axis.axis, axis.length))
        x = lib.xp.where(lined_up, cells, x)
    return x


def gather_axis(lib: Adapter, x: Array, axis: Axis, earlier: Plan, values: Values) -> Array:
    """A whole axis whose modes only copy, as one gather. No size needs to be known."""
    only_fills = not any(span.mode.needs_cells for span in axis.spans)
    if only_fills and not lib.sizes.at_least(axis.size, 1):
        # A gather needs a cell, even to discard it.
        x = lib.xp.concat([x, lib.stretch(lib.convert(0, x), x, axis.axis, 1)], axis=axis.axis)
        position = lib.arange(axis.length, x) + axis.start
        inside = (position >= 0) & (position < axis.size)
        cells = lib.xp.take(x, lib.xp.where(inside, position, position * 0), axis=axis.axis)
    else:
        cells = take_sources(lib, x, axis, axis.start)
    return put_fills(lib, cells, axis, axis.start, earlier, values)


def _has_known_borders(lib: Adapter, axis: Axis) -> bool:
    if axis.crops:
        return is_static(lib.sizes, (), (axis,))
    return lib.sizes.static(*[span.length for span in axis.spans])


def _cut_from_a_pad(lib: Adapter, x: Array, axis: Axis, earlier: Plan, values: Values) -> Array:
    """One axis of a window, from a pad that covers it with cells to spare."""
    longer = tuple([span.moved(0, axis.widths[span.side] + _SPARE_CELLS) for span in axis.spans])
    whole = Axis(axis.axis, axis.size, axis.start, axis.stop, longer, crops=False)
    cover = extend_axis(lib, x, whole, earlier, values)
    before = sum([span.length for span in longer if span.side == BEFORE])
    index = lib.arange(axis.length, x) + (axis.start + before)
    return lib.xp.take(cover, index, axis=axis.axis)


def extend_axis(
    lib: Adapter,
    x: Array,
    axis: Axis,
    earlier: Plan,
    values: Values,
    kept: dict[int, Array] | None = None,
) -> Array:
    """A new array with one axis padded, or cut to its window. `kept` has borders by their side."""
    if not _has_known_borders(lib, axis):
        # A border of unknown length may be empty or a single cell. Compilers specialise on
        # both, so make no array of that length where one gather can do without.
        if only_copies((axis,)) and not kept and not lib.sizes.equal(axis.size, 0):
            return gather_axis(lib, x, axis, earlier, values)
        if axis.crops:
            return _cut_from_a_pad(lib, x, axis, earlier, values)
    parts = [lib.cut(x, axis.axis, *axis.inside()) if axis.crops else x]
    for span in axis.spans:
        if lib.sizes.equal(span.length, 0):
            continue
        if kept is not None and span.side in kept:
            put_beside(parts, span, kept[span.side])
        else:
            put_beside(parts, span, full_border(lib, x, values, span, earlier))
    return lib.xp.concat(parts, axis=axis.axis)


def _gather_box(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    """A static window whose modes only copy. It cuts every axis before it copies anything."""
    if not plan:
        return x
    last = plan[-1]
    earlier = plan[:-1]
    axis = last.axis

    def read(run: Run) -> Array:
        cells = _gather_box(lib, lib.cut(x, axis, *run.cells), earlier, values)
        return run.oriented(lib, cells, axis)

    def border(span: Span) -> Array:
        if not span.mode.copies_cells:
            shape = resized(result_shape(lib.shape(x), plan), axis, span.length)
            return lib.xp.broadcast_to(border_cells(lib, x, values, span, earlier), shape)
        cycle = span.mode.cycle(lib.sizes, span.size, span.side)
        once = join(lib, [read(run) for run in cycle.runs(span.start, span.length)], axis)
        if lib.shape(once)[axis] == span.length:
            return once
        return lib.xp.take(once, lib.arange(span.length, x) % cycle.period, axis=axis)

    parts = []
    start, stop = last.inside()
    # A box that is all fill still takes an empty cut of x, which ties it to x's gradient.
    if start < stop or not any(span.mode.copies_cells for span in last.spans):
        parts.append(_gather_box(lib, lib.cut(x, axis, start, stop), earlier, values))
    for span in last.spans:
        put_beside(parts, span, border(span))
    return join(lib, parts, axis)


def _is_one_box(lib: Adapter, plan: Plan, values: Values) -> bool:
    """Whether the plan suits `_gather_box`."""
    if lib.lazy or not any(axis.crops for axis in plan) or not is_static(lib.sizes, (), plan):
        return False
    fills = [values[span.slot] for span in spans(plan) if span.slot is not None]
    return only_copies(plan) and all(len(fill.shape) == 0 for fill in fills)


def extend(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    """Pad, or cut a window. The result shares no memory with x."""
    if not plan:
        return lib.copy(x)
    if _is_one_box(lib, plan, values):
        return lib.copy(_gather_box(lib, x, plan, values))
    gathers = lib.prefers_gathers() and only_copies(plan) and not lib.sizes.any_zero(lib.shape(x))
    for position, axis in enumerate(plan):
        if gathers:
            x = gather_axis(lib, x, axis, plan[:position], values)
        else:
            x = extend_axis(lib, x, axis, plan[:position], values)
    return x


def rebuild(lib: Adapter, padded: Array, plan: Plan, values: Values) -> Array:
    """A padded array with new borders, but for those that a mode keeps."""
    if not plan:
        return padded
    last = plan[-1]
    earlier = plan[:-1]
    x = rebuild(lib, last.cut(lib, padded), earlier, values)
    kept = {span.side: last.cut(lib, padded, span) for span in last.spans if span.mode.keeps_halo}
    return extend_axis(lib, x, last, earlier, values, kept)


def prepare(job: Job) -> Program:
    lib = job.lib
    plan = job.plan
    shape = job.result_shape()
    in_place = job.task == "halo" and lib.mutable
    way: Way = extend
    if job.task == "halo":
        way = rebuild
    elif job.task == "adjoint":
        way = adjoint

    def program(x: Array, values: Values, out: object = None) -> Array:
        if not in_place:
            return lib.finish(way(lib, x, plan, as_arrays(lib, values, x)), x, shape)
        # Autograd may keep the cells that a border is made from, so those must be a copy.
        x[...] = way(lib, lib.copy(x), plan, as_arrays(lib, values, x))
        return x

    return program
