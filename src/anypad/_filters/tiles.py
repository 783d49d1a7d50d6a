"""Running a local function tile by tile, so that the whole padded array never has to exist."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import Plan, Task, Values, needed_whole, spans
from .._core.values import rank
from .._engine.choice import choose
from .._engine.executors.boxes import Box, boxes
from .._engine.job import Job, Program


def stencil_strips(
    lib: Adapter, x: Array, plan: Plan, halos: dict[int, int], steps: Mapping[int, int] = {}
) -> Iterator[Box] | None:
    """Cache-sized boxes of a stencil's result, or None if it is better made whole.

    They start at multiples of `steps`.
    """
    memory = lib.memory
    if memory is None or memory.place(x) != "host" or memory.tracked(x):
        return None
    if any(span.mode.outweighs_a_copy(span.size) for span in spans(plan)):
        return None  # Strips overlap, and each corner needs whole borders of the earlier axes.
    order, cut = memory.order(x), halos.keys() - needed_whole(plan)
    # A strip of one layer has no smaller part on which a function could be checked.
    least = {axis: max(settings.STRIP_HALOS * halos[axis], 2) for axis in order if axis in cut}
    if order and order[-1] in least:
        least[order[-1]] = max(least[order[-1]], settings.STRIP_ROW)
    cells = max(settings.STRIP_BYTES * memory.operator_threads() // x.itemsize, 1)
    strips = boxes(x.shape, least, cells, steps)
    first = next(strips, None)
    return None if first is None else chain([first], strips)


def _reader(lib: Adapter, x: Array, plan: Plan, values: Values) -> Callable[[Box], Array]:
    """A function that gives a box of the padded array; a view of x, if the box lies inside."""
    programs: dict[Any, Program] = {}

    def read(box: Box) -> Array:
        view, given, axes = x, values, {axis.axis: axis for axis in plan}
        for index, (low, high) in box.items():
            start = axes[index].start
            own = axes[index] = axes[index].window(start + low, start + high)
            if not own.spans:  # It lies inside, so x and the values that run along it are cut.
                del axes[index]
                view = lib.cut(view, index, own.start, own.stop)
                for slot in {s.slot for s in spans(tuple(axes.values())) if s.slot is not None}:
                    if rank(given[slot]) and given[slot].shape[index] > 1:
                        shift = own.widths[0] if given[slot].shape[index] > own.size else 0
                        cut = lib.cut(given[slot], index, own.start + shift, own.stop + shift)
                        given = [*given[:slot], cut, *given[slot + 1 :]]
        part = tuple(axes.values())
        key = (lib.signature(view), part)
        if part and key not in programs:
            task: Task = "window" if any(axis.crops for axis in part) else "pad"
            programs[key] = choose(Job(task, lib, view, part, given))
        if part:
            return programs[key](view, given)
        # The first piece shows whether autograd records the function, so it must be safe to keep.
        return view if any(low for low, _ in box.values()) else lib.copy(view)

    return read


def with_halos(
    lib: Adapter, x: Array, plan: Plan, values: Values, halos: dict[int, int], strips: Iterator[Box]
) -> Iterator[tuple[Box, Array]]:
    """Each strip of the result, with the piece of the padded array that it is made from."""
    read = _reader(lib, x, plan, values)
    for box in strips:
        yield box, read({axis: (start, stop + halos[axis]) for axis, (start, stop) in box.items()})
