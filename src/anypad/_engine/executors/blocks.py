"""The in-place executor: copy the interior into a buffer, and then write each border."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from types import EllipsisType
from typing import Any, NamedTuple

from ..._core import settings
from ..._core.adapter import Adapter
from ..._core.array import Array, Index
from ..._core.plan import (
    Axis,
    Plan,
    Span,
    Values,
    axes_read,
    is_static,
    result_shape,
    unpadded_shape,
)
from ..._core.sizes import Shape, resized
from ..._core.values import as_arrays
from ..._modes.copying import Copying, Fill, only_copies
from ..job import Job, Program
from .boxes import boxes, slices
from .portable import border_cells, piece_length, pieces

_THIN = 4  # layers; see `_steps`


class Step(NamedTuple):
    """buffer[target] = make(buffer[source], values), or a plain copy if there is no `make`."""

    target: Index
    source: Index | EllipsisType
    make: Callable[[Array, Values], Array] | None = None


def _interior(plan: Plan, ndim: int) -> Index:
    index = [slice(None)] * ndim
    for axis in plan:
        index[axis.axis] = slice(-axis.start, axis.size - axis.start)
    return tuple(index)


def _at(region: Index, axis: Axis, start: int, count: int, step: int = 1) -> Index:
    """The region, but with `count` cells along one axis, from the position `start` on."""
    first = start - axis.start
    stop = first + count * step
    return resized(region, axis.axis, slice(first, stop if stop >= 0 else None, step))


def _copies(lib: Adapter, axis: Axis, span: Span, mode: Copying, region: Index) -> list[Step]:
    """The block copies that make a border in a copying mode."""
    at, cycle = partial(_at, region, axis), mode.cycle(lib.sizes, span.size, span.side)
    done, steps = 0, []
    # Libraries stage a copy within one buffer in a temporary, so a step is a small share of it.
    longest = max(axis.length // 24, 20)
    for run in cycle.runs(span.start, span.length):
        for offset in range(0, run.length, longest):
            count, first = min(longest, run.length - offset), run.start + offset * run.step
            target, done = at(span.start + done, count), done + count
            if run.step == 0:
                steps.append(Step(target, at(first, 1)))
            elif run.step > 0 or lib.steps_back:
                steps.append(Step(target, at(first, count, run.step)))
            else:
                flip = lambda cells, _: lib.xp.flip(cells, axis=axis.axis)  # noqa: E731
                steps.append(Step(target, at(first - count + 1, count), flip))
    limit = max(longest // cycle.period, 1) * cycle.period  # Whole periods repeat by doubling.
    while done < span.length:
        count = min(done, limit, span.length - done)
        steps.append(Step(at(span.start + done, count), at(span.start, count)))
        done += count
    return steps


def _steps(
    lib: Adapter, plan: Plan, shape: Shape, halo: bool, single: bool, innermost: int | None = None
) -> list[Step]:
    """The steps that write every border of an array whose interior has that shape.

    `single` says that no value is an array with axes. A thin border of the `innermost` axis is
    computed a layer at a time, for longer inner loops.
    """
    steps = []
    for i, axis in enumerate(plan):
        region, first = _interior(plan[i:], len(shape)), axis.spans[0]
        for span in [span for span in axis.spans if not (halo and span.mode.keeps_halo)]:
            mode, target = span.mode, _at(region, axis, span.start, span.length)
            if isinstance(mode, Copying):
                steps += _copies(lib, axis, span, mode, region)
            elif isinstance(mode, Fill) and single:
                steps.append(Step(target, ..., partial(_value, span.slot)))
            elif span is not first and mode == first.mode and mode.same_on_both_sides:
                steps.append(Step(target, _at(region, axis, axis.start, 1)))
            else:
                step = piece_length(lib, span, result_shape(shape, plan[:i]))
                thin = axis.axis == innermost and span.length <= _THIN and not mode.uniform
                for part in pieces(span, 1 if thin else step):
                    make = partial(border_cells, lib, span=part, earlier=plan[:i])
                    steps.append(Step(_at(region, axis, part.start, part.length), region, make))
    return steps


def _value(slot: Any, _: Array, values: Values) -> Array:
    return values[slot]


def _write(lib: Adapter, steps: list[Step], buffer: Array, values: Values) -> Array:
    values = values and as_arrays(lib, values, buffer)
    for target, source, make in steps:
        cells = buffer[source]
        buffer = lib.assign(buffer, target, cells if make is None else make(cells, values))
    return buffer


def refresh(lib: Adapter, padded: Array, plan: Plan, values: Values) -> Array:
    """Write every border of a padded buffer."""
    steps = _steps(lib, plan, unpadded_shape(padded.shape, plan), True, False)
    return _write(lib, steps, padded, values)


def prepare(job: Job) -> Program | None:
    lib, plan, memory, shape = job.lib, job.plan, job.lib.memory, job.x.shape
    if job.task == "halo" and lib.mutable and not job.tracked and is_static(lib.sizes, shape, plan):
        halo = _steps(lib, plan, unpadded_shape(shape, plan), True, job.single_values)
        return lambda x, values, out=None: _write(lib, halo, x, values)
    if job.task != "pad" or memory is None or not job.place or job.tracked:
        return None
    order, padded = memory.order(job.x), result_shape(shape, plan)
    budget, inside = settings.STRIP_BYTES * memory.operator_threads(), _interior(plan, len(shape))
    large = bool(plan) and job.x.nbytes > budget and job.place == "host"
    steps = _steps(lib, plan, shape, False, job.single_values, order[-1] if large else None)
    slabs, in_rows = [], order == tuple(range(len(shape)))
    if large and job.single_values:  # Finish each cache-sized slab of the outer axes in turn.
        whole = axes_read(plan)
        outer = dict.fromkeys(takewhile(lambda index: index not in whole, order), 1)
        cells = (1 if only_copies(plan) else 4) * budget // 2 // job.x.itemsize + 1
        slabs = [slices(box, len(shape)) for box in boxes(padded, outer, cells)]

    def program(x: Array, values: Values, out: Array = None) -> Array:
        if out is None:
            out = memory.new(x, padded) if in_rows else memory.empty(x, padded, order)
        for target, source in ((out[slab], x[slab]) for slab in slabs) if slabs else [(out, x)]:
            target[inside] = source
            _write(lib, steps, target, values)
        return out

    return program
