"""The strips of a large array, each with its halo, so that no whole padded array has to exist."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import chain

from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import Axis, Plan, Task, Values, needed_whole, spans
from .._core.values import rank
from .._engine.choice import choose
from .._engine.executors.boxes import Box, boxes
from .._engine.job import Job, Program


def boxes_for(
    lib: Adapter, x: Array, plan: Plan, halos: Mapping[int, int], multiples: Mapping[int, int]
) -> Iterator[Box] | None:
    """Cache-sized boxes of a local function's result, or None if it is better made whole."""
    memory = lib.memory
    assert memory is not None
    if any(span.mode.outweighs_a_copy(span.size) for span in spans(plan)):
        return None  # Strips overlap, and each corner needs whole borders of the earlier axes.
    order = memory.order(x)
    may_be_cut = halos.keys() - needed_whole(plan)
    least = {
        axis: max(settings.STRIP_HALOS * halos[axis], 1) for axis in order if axis in may_be_cut
    }
    if order and order[-1] in least:
        least[order[-1]] = max(least[order[-1]], settings.STRIP_ROW)
    cells = max(settings.STRIP_BYTES * memory.operator_threads() // x.itemsize, 1)
    strips = boxes(x.shape, least, cells, multiples)
    first = next(strips, None)
    return None if first is None else chain([first], strips)


def _values_inside(lib: Adapter, values: Values, rest: Plan, inside: Axis) -> Values:
    """The values of the rest of a plan, cut to a range that lies inside the array."""
    values = list(values)
    for slot in {span.slot for span in spans(rest) if span.slot is not None}:
        value = values[slot]
        if rank(value) and value.shape[inside.axis] > 1:
            has_padded_size = value.shape[inside.axis] > inside.size
            shift = inside.widths[0] if has_padded_size else 0
            values[slot] = lib.cut(value, inside.axis, inside.start + shift, inside.stop + shift)
    return values


def _narrowed(
    lib: Adapter, x: Array, plan: Plan, values: Values, box: Box
) -> tuple[Array, Plan, Values]:
    """A view of x, a plan and values that give a box of the padded array."""
    axes = {axis.axis: axis for axis in plan}
    for index, (low, high) in box.items():
        start = axes[index].start
        part = axes[index].window(start + low, start + high)
        if part.spans:
            axes[index] = part
        else:
            del axes[index]
            x = lib.cut(x, index, part.start, part.stop)
            values = _values_inside(lib, values, tuple(axes.values()), part)
    return x, tuple(axes.values()), values


def with_halos(
    lib: Adapter,
    x: Array,
    plan: Plan,
    values: Values,
    halos: Mapping[int, int],
    strips: Iterable[Box],
) -> Iterator[tuple[Box, Array]]:
    """Each strip of the result, with the piece of the padded array that it is made from."""
    programs: dict[Hashable, Program] = {}
    for number, box in enumerate(strips):
        wider = {axis: (start, stop + halos[axis]) for axis, (start, stop) in box.items()}
        view, rest, own_values = _narrowed(lib, x, plan, values, wider)
        if not rest:
            # The first piece shows whether autograd records the function, so it is safe to keep.
            yield box, lib.copy(view) if number == 0 else view
            continue
        key = lib.signature(view), rest
        if key not in programs:
            task: Task = "window" if any(axis.crops for axis in rest) else "pad"
            programs[key] = choose(Job(task, lib, view, rest, own_values))
        yield box, programs[key](view, own_values)
