"""The executor for a library with a compiler: one compiled function for each plan."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from ..._core import settings
from ..._core.adapter import Adapter, Compiler
from ..._core.array import Array
from ..._core.plan import Axis, Plan, Values, axes_read, is_static, result_shape, spans
from ..._core.sizes import Shape, resized
from ..job import Job, Program
from . import partitioned
from .adjoint import adjoint
from .blocks import refresh
from .portable import Way, extend, extend_axis, full_border, gather_axis, put_fills, take_sources

Recipe = TypeVar("Recipe", bound=Hashable)

_FARTHEST_MOVED = 1 << 30  # Twice this still fits a 32-bit index.


def _overwritten(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    """Place the interior, then write over each border with one that is made from x alone."""
    assert lib.compiler is not None
    overwrite = lib.compiler.overwrite
    starts = [0] * x.ndim
    for axis in plan:
        starts[axis.axis] = -axis.start
    first_slot = spans(plan)[0].slot
    ground = lib.convert(0, x) if first_slot is None else values[first_slot]
    result = overwrite(lib.xp.broadcast_to(ground, result_shape(x.shape, plan)), x, starts)
    if first_slot is not None and all(span.slot == first_slot for span in spans(plan)):
        return result
    for position, axis in enumerate(plan):
        earlier = plan[:position]
        for span in axis.spans:
            starts[axis.axis] = span.start - axis.start
            if span.slot is None:
                cells = full_border(lib, x, values, span)
                if earlier:
                    cells = extend(lib, cells, earlier, values)
            else:
                shape = resized(result_shape(x.shape, earlier), axis.axis, span.length)
                cells = lib.xp.broadcast_to(values[span.slot], shape)
            result = overwrite(result, cells, starts)
        starts[axis.axis] = 0
    return result


def _gathered(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    """One gather for each axis. Borders of whole pixels along the last are concatenated."""
    for axis in plan[:-1]:
        x = gather_axis(lib, x, axis, (), values)
    last = plan[-1]
    if last.axis < x.ndim - 1:
        return extend_axis(lib, x, last, (), values)
    return gather_axis(lib, x, last, (), values)


def _in_fewest_passes(plan: Plan, shape: Shape) -> Way:
    """How to run a pad that only copies, if the compiler fuses gathers and not concatenations."""
    last = plan[-1]
    has_fills = any(span.slot is not None for span in spans(plan))
    moves_pixels = last.axis < len(shape) - 1  # and not single items
    is_mostly_fill = has_fills and last.length > 2 * last.size
    if len(plan) == 1 and not is_mostly_fill:
        return extend
    if has_fills:
        pixel = math.prod(shape[last.axis + 1 :])
        return extend if moves_pixels and pixel <= settings.SMALL_PIXEL else _overwritten
    wraps = all(span.mode.wraps for span in last.spans)
    short_row = settings.SHORT_WRAPPED_ROW if wraps else settings.SHORT_ROW
    return _gathered if moves_pixels or last.size <= short_row else _overwritten


def _moved(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    """A window that only copies, from the starts that are the last of the values."""
    assert lib.compiler is not None
    placed = list(zip(plan, values[-1], strict=True))
    for axis, start in placed:
        if not axis.spans:
            x = lib.compiler.cut(x, start, axis.length, axis.axis)
    for axis, start in placed:
        if axis.spans:
            x = take_sources(lib, x, axis, start)
    for axis, start in placed:  # Between two gathers, a fill would keep them from being fused.
        x = put_fills(lib, x, axis, start, (), values)
    return x


def _anywhere(axis: Axis) -> Axis:
    """A window's axis, with nothing of its place left but the borders that it touches."""
    touched = [replace(span, skip=0, length=1, width=1) for span in axis.spans]
    return Axis(axis.axis, axis.size, 0, axis.length, tuple(touched), crops=True)


@lru_cache(maxsize=1024)
def compiled_once(
    lib: Adapter,
    way: Callable[[Adapter, Array, Recipe, Values], Array],
    recipe: Recipe,
    axes: tuple[int, ...],
    nbytes: int,
) -> Program:
    """A way to follow a recipe, such as a plan. It reads along `axes`, and makes `nbytes`."""
    assert lib.compiler is not None
    return lib.compiler.compile(lambda x, values: way(lib, x, recipe, values), list(axes), nbytes)


def _compiled(lib: Adapter, way: Way, plan: Plan, nbytes: int) -> Program:
    return compiled_once(lib, way, plan, tuple(axes_read(plan)), nbytes)


def _fuses(job: Job, compiler: Compiler) -> bool:
    return job.is_one_pass() and not compiler.may_partition(job.x) and compiler.fuses_gathers(job.x)


def _way_to_pad(job: Job, compiler: Compiler) -> Way:
    if _fuses(job, compiler):
        return _in_fewest_passes(job.plan, job.x.shape)
    return partitioned.padded if compiler.may_partition(job.x) else extend


def outruns_own_pad(job: Job) -> bool:
    """Whether this executor takes a pad that has borders, and is faster than the library's own."""
    lib = job.lib
    compiler = lib.compiler
    if compiler is None or not is_static(lib.sizes, job.x.shape, job.plan):
        return False
    is_traced = lib.signature(job.x) is None
    if not is_traced or 0 in job.x.shape:
        return True
    # The library's own pad is as fast as overwriting, and slower than the other ways that fuse.
    return _fuses(job, compiler) and _way_to_pad(job, compiler) is not _overwritten


def _may_move(job: Job, compiler: Compiler) -> bool:
    """Whether one compiled window can serve every place, so that a new one is not compiled anew.

    In a trace or on shards, a fixed place is better.
    """
    is_near = all(max(-axis.start, axis.stop, axis.size) < _FARTHEST_MOVED for axis in job.plan)
    return is_near and job.is_one_pass() and compiler.is_on_one_device(job.x)


def _moving_program(job: Job, nbytes: int) -> Program:
    program = _compiled(job.lib, _moved, tuple(map(_anywhere, job.plan)), nbytes)
    starts = tuple([axis.start for axis in job.plan])
    return lambda x, values, out=None: program(x, [*values, starts])


def prepare(job: Job) -> Program | None:
    lib = job.lib
    plan = job.plan
    compiler = lib.compiler
    if compiler is None or not is_static(lib.sizes, job.x.shape, plan):
        return None
    nbytes = math.prod(job.result_shape()) * job.x.itemsize
    if job.task == "halo":
        return _compiled(lib, refresh, plan, nbytes)
    if job.task == "adjoint":
        return _compiled(lib, adjoint, plan, nbytes)
    if plan and 0 not in job.x.shape:
        if job.task == "pad":
            return _compiled(lib, _way_to_pad(job, compiler), plan, nbytes)
        if job.task == "window" and _may_move(job, compiler):
            return _moving_program(job, nbytes)
    return _compiled(lib, extend, plan, nbytes)
