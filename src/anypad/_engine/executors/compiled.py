"""The executor for a library with a compiler: one compiled function for each plan."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ..._core import settings
from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.plan import Axis, Plan, Span, Values, axes_read, is_static, result_shape, spans
from ..._core.sizes import Shape, resized
from ..job import Job, Program
from . import native, partitioned
from .adjoint import fold
from .blocks import refresh
from .portable import extend, extend_axis, full_border, gather_axis, put_fills, take_sources

_FARTHEST_MOVED = 1 << 30  # Twice this still fits a 32-bit index.


def _overwritten(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    """Place the interior, then write over each border with one that is made from x alone."""
    assert lib.compiler is not None
    starts, overwrite, first = [0] * x.ndim, lib.compiler.overwrite, spans(plan)[0].slot
    for axis in plan:
        starts[axis.axis] = -axis.start
    ground = lib.convert(0, x) if first is None else values[first]
    result = overwrite(lib.xp.broadcast_to(ground, result_shape(x.shape, plan)), x, starts)
    if first is not None and all(span.slot == first for span in spans(plan)):
        return result
    for i, axis in enumerate(plan):
        for span in axis.spans:
            starts[axis.axis] = span.start - axis.start
            if span.slot is None:
                cells = extend(lib, full_border(lib, x, values, span), plan[:i], values)
            else:
                shape = resized(result_shape(x.shape, plan[:i]), axis.axis, span.length)
                cells = lib.xp.broadcast_to(values[span.slot], shape)
            result = overwrite(result, cells, starts)
        starts[axis.axis] = 0
    return result


def _gathered(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    """One gather for each axis. Borders of whole pixels along the last are concatenated."""
    for axis in plan[:-1]:
        x = gather_axis(lib, x, axis, (), values)
    in_cells = plan[-1].axis < x.ndim - 1
    return (extend_axis if in_cells else gather_axis)(lib, x, plan[-1], (), values)


def _in_fewest_passes(plan: Plan, shape: Shape) -> Callable[..., Array]:
    """How to run a pad that only copies, if the compiler fuses gathers and not concatenations."""
    last, fills = plan[-1], any(span.slot is not None for span in spans(plan))
    in_cells = last.axis < len(shape) - 1  # The last padded axis moves pixels, not single items.
    small = in_cells and math.prod(shape[last.axis + 1 :]) <= settings.SMALL_PIXEL
    if (len(plan) == 1 and not (fills and last.length > 2 * last.size)) or (fills and small):
        return extend
    if fills or not (in_cells or last.size <= settings.SHORT_ROW):
        return _overwritten
    return _gathered


def _moved(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    """A window that only copies, from the starts that are the last of the values."""
    assert lib.compiler is not None
    placed = list(zip(plan, values[-1], strict=True))
    for axis, start in placed:
        x = x if axis.spans else lib.compiler.cut(x, start, axis.length, axis.axis)
    for axis, start in placed:
        x = take_sources(lib, x, axis, start) if axis.spans else x
    for axis, start in placed:  # Between two gathers, a fill would keep them from being fused.
        x = put_fills(lib, x, axis, start, (), values)
    return x


def _anywhere(axis: Axis) -> Axis:
    """A window's axis, with nothing of its place left but the borders that it touches."""
    touched = [Span(s.axis, s.size, s.side, 0, 1, 1, s.mode, s.slot) for s in axis.spans]
    return Axis(axis.axis, axis.size, 0, axis.length, tuple(touched), True)


@lru_cache(maxsize=1024)
def _compiled(lib: Adapter, run: Any, plan: Plan, nbytes: int) -> Program:
    assert lib.compiler is not None
    axes = axes_read(plan)
    return lib.compiler.compile(lambda x, values: run(lib, x, plan, values), axes, nbytes)


def prepare(job: Job) -> Program | None:
    lib, x, plan = job.lib, job.x, job.plan
    if lib.compiler is None or not is_static(lib.sizes, x.shape, plan):
        return None
    run = {"halo": refresh, "adjoint": fold}.get(job.task, extend)
    simple, nbytes = (
        plan and job.is_one_pass() and x.size,
        math.prod(job.result_shape()) * x.itemsize,
    )
    if plan and job.task == "pad" and x.size:
        if lib.compiler.may_partition(x):
            run, fuses = partitioned.padded, False
        elif fuses := bool(simple) and lib.compiler.fuses_gathers(x):
            run = _in_fewest_passes(plan, x.shape)
        # The library's own pad is as fast as overwriting, and slower than the other ways that fuse.
        traced = lib.signature(x) is None
        if traced and (run is _overwritten or not fuses) and (own := native.prepare(job)):
            return own
    near = all(max(-axis.start, axis.stop, axis.size) < _FARTHEST_MOVED for axis in plan)
    if simple and job.task == "window" and near and lib.compiler.is_on_one_device(x):
        # A new place must not be compiled anew. In a trace or on shards, a fixed one is better.
        program = _compiled(lib, _moved, tuple(map(_anywhere, plan)), nbytes)
        starts = tuple([axis.start for axis in plan])
        return lambda x, values, out=None: program(x, [*values, starts])
    return _compiled(lib, run, plan, nbytes)
