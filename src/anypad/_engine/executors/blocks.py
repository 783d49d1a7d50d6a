"""The in-place executor: copy the interior into a buffer, and then write each border."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from types import EllipsisType
from typing import NamedTuple

from ..._core import settings
from ..._core.adapter import Adapter
from ..._core.array import Array, Index
from ..._core.cycle import Run
from ..._core.memory import Memory, Order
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
from ..._core.sizes import Shape
from ..._core.values import as_arrays
from ..._modes.copying import only_copies
from ..job import Job, Program
from .boxes import boxes, slices
from .portable import border_cells, piece_length, pieces

_THIN = 4  # layers; see `_steps`
# Libraries stage a copy within one buffer in a temporary, so a step is a small share of it.
_STEPS_IN_AN_AXIS = 24
_SHORTEST_STEP = 20  # layers
_COMPUTED_SLABS = 4  # Computed borders take more calls, so their slabs are this many times larger.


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
    index = list(region)
    index[axis.axis] = slice(first, stop if stop >= 0 else None, step)
    return tuple(index)


def _flipped(lib: Adapter, axis: int, cells: Array, values: Values) -> Array:
    return lib.xp.flip(cells, axis=axis)


def _value(slot: int, cells: Array, values: Values) -> Array:
    value: Array = values[slot]
    return value


def _copy(lib: Adapter, axis: Axis, region: Index, start: int, run: Run) -> Step:
    """The step that copies a run to the position `start`."""
    target = _at(region, axis, start, run.length)
    if run.step == 0:
        return Step(target, _at(region, axis, run.start, 1))
    if run.step > 0 or lib.steps_back:
        return Step(target, _at(region, axis, run.start, run.length, run.step))
    lowest, _ = run.cells
    return Step(target, _at(region, axis, lowest, run.length), partial(_flipped, lib, axis.axis))


def _copies(lib: Adapter, axis: Axis, span: Span, region: Index) -> list[Step]:
    """The block copies that make a border whose mode copies cells."""
    cycle = span.mode.cycle(lib.sizes, span.size, span.side)
    longest = max(axis.length // _STEPS_IN_AN_AXIS, _SHORTEST_STEP)
    steps = []
    done = 0
    for run in cycle.runs(span.start, span.length):
        for offset in range(0, run.length, longest):
            part = Run(run.start + offset * run.step, min(longest, run.length - offset), run.step)
            steps.append(_copy(lib, axis, region, span.start + done, part))
            done += part.length
    # Whole periods repeat by doubling.
    limit = max(longest // cycle.period, 1) * cycle.period
    while done < span.length:
        count = min(done, limit, span.length - done)
        target = _at(region, axis, span.start + done, count)
        steps.append(Step(target, _at(region, axis, span.start, count)))
        done += count
    return steps


def _steps(
    lib: Adapter,
    plan: Plan,
    shape: Shape,
    *,
    halo: bool,
    single: bool,
    innermost: int | None = None,
) -> list[Step]:
    """The steps that write every border of an array whose interior has that shape.

    `single` says that no value is an array with axes. A thin border of the `innermost` axis is
    computed a layer at a time, for longer inner loops.
    """
    steps = []
    for position, axis in enumerate(plan):
        earlier = plan[:position]
        region = _interior(plan[position:], len(shape))
        first = axis.spans[0]
        for span in axis.spans:
            mode = span.mode
            if halo and mode.keeps_halo:
                continue
            target = _at(region, axis, span.start, span.length)
            if mode.copies_cells:
                steps += _copies(lib, axis, span, region)
            elif mode.is_fill and single:
                assert span.slot is not None
                steps.append(Step(target, ..., partial(_value, span.slot)))
            elif span is not first and mode == first.mode and mode.same_on_both_sides:
                steps.append(Step(target, _at(region, axis, axis.start, 1)))
            else:
                is_thin = axis.axis == innermost and span.length <= _THIN and not mode.uniform
                layers = 1 if is_thin else piece_length(lib, span, result_shape(shape, earlier))
                for part in pieces(span, layers):
                    make = partial(border_cells, lib, span=part, earlier=earlier)
                    steps.append(Step(_at(region, axis, part.start, part.length), region, make))
    return steps


def _write(lib: Adapter, steps: list[Step], buffer: Array, values: Values) -> Array:
    if values:
        values = as_arrays(lib, values, buffer)
    for target, source, make in steps:
        cells = buffer[source]
        buffer = lib.assign(buffer, target, cells if make is None else make(cells, values))
    return buffer


def refresh(lib: Adapter, padded: Array, plan: Plan, values: Values) -> Array:
    """Write every border of a padded buffer."""
    steps = _steps(lib, plan, unpadded_shape(padded.shape, plan), halo=True, single=False)
    return _write(lib, steps, padded, values)


def _halo_program(job: Job) -> Program:
    lib = job.lib
    shape = unpadded_shape(job.x.shape, job.plan)
    steps = _steps(lib, job.plan, shape, halo=True, single=job.single_values)
    return lambda x, values, out=None: _write(lib, steps, x, values)


def _slabs(job: Job, order: Order, budget: int) -> list[Index]:
    """Parts of the outer, unpadded axes, each of which is finished while it is still in cache."""
    whole = axes_read(job.plan)
    outer = takewhile(lambda axis: axis not in whole, order)
    if not only_copies(job.plan):
        budget *= _COMPUTED_SLABS
    cells = budget // 2 // job.x.itemsize + 1  # Half the budget is for the input.
    padded = job.result_shape()
    return [slices(box, len(padded)) for box in boxes(padded, dict.fromkeys(outer, 1), cells)]


def _pad_program(job: Job, memory: Memory) -> Program:
    lib = job.lib
    plan = job.plan
    shape = job.x.shape
    padded = result_shape(shape, plan)
    # With no axis in its index, NumPy would store an array of one object in place of that object.
    inside = _interior(plan, len(shape)) if shape else ...
    order = memory.order(job.x)
    in_rows = order == tuple(range(len(shape)))
    budget = settings.STRIP_BYTES * memory.operator_threads()
    is_large = len(plan) > 0 and job.x.nbytes > budget and job.place == "host"
    innermost = order[-1] if is_large else None
    steps = _steps(lib, plan, shape, halo=False, single=job.single_values, innermost=innermost)
    slabs = _slabs(job, order, budget) if is_large and job.single_values else []

    def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
        if out is None:
            out = memory.new(x, padded) if in_rows else memory.empty(x, padded, order)
        if not slabs:
            out[inside] = x
            _write(lib, steps, out, values)
        for slab in slabs:
            target = out[slab]
            target[inside] = x[slab]
            _write(lib, steps, target, values)
        return out

    return program


def prepare(job: Job) -> Program | None:
    lib = job.lib
    if job.tracked:
        return None
    if job.task == "halo" and lib.mutable and is_static(lib.sizes, job.x.shape, job.plan):
        return _halo_program(job)
    if job.task == "pad" and lib.memory is not None and job.place:
        return _pad_program(job, lib.memory)
    return None
