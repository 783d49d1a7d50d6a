"""NumPy's callable mode: a function that fills the borders of one vector at a time."""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.grammar import Pair
from ..._core.memory import inverse
from ..._core.plan import Values, widths_of
from ..._core.values import refuse_masked
from ..job import Job, LaneFunction, Program
from .sharded import Blockwise


def _visit(
    lib: Adapter, function: Callable[..., object], extra: tuple[object, ...], vector: Array
) -> Array:
    """One vector, after the function has written into it or has returned a new one."""
    lib = lib if lib.chunks is None else lib.chunks.adapter
    result = cast("Array", function(vector, *extra))  # It may also be None, or anything else.
    if not hasattr(result, "shape") or len(result.shape) == 0:
        if not lib.mutable:
            raise TypeError(
                f"the mode function returned {result!r}; {lib.name} arrays are immutable, so it "
                "must return the padded vector"
            )
        return vector
    if lib.sizes.differ(lib.shape(result), lib.shape(vector)):
        raise ValueError(
            f"the mode function returned shape {tuple(result.shape)}; it must return the whole "
            f"padded vector, of shape {tuple(vector.shape)}"
        )
    refuse_masked("what the mode function returned", result)
    return lib.convert(result, vector)


def visit_lanes(
    lib: Adapter,
    x: Array,
    function: Callable[..., object],
    widths: dict[int, Pair],
    keywords: dict[str, object],
) -> Array:
    """Call the function on every vector of the zero-padded x, along each axis in `widths`."""
    shape = lib.shape(x)
    if lib.sizes.any_zero(shape):
        return x
    for axis in sorted(widths):
        order = (*[other for other in range(len(shape)) if other != axis], axis)
        moved = tuple([shape[other] for other in order])
        rows = lib.xp.reshape(lib.xp.permute_dims(x, order), (math.prod(moved[:-1]), shape[axis]))
        visit = partial(_visit, lib, function, (widths[axis], axis, keywords))
        rows = lib.map_rows(visit, rows)
        x = lib.xp.permute_dims(lib.xp.reshape(rows, moved), inverse(order))
    return x


def prepare(job: Job, lanes: LaneFunction, within_zeros: Program) -> Program:
    """The program that pads with zeros, and then has the function fill the borders."""
    lib = job.lib
    plan = job.plan
    shape = job.result_shape()
    widths = {axis: widths_of(plan, axis) for axis in lanes.axes}
    visit = partial(visit_lanes, function=lanes.function, widths=widths, keywords=lanes.keywords)

    def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
        shards = lib.shards(x, (), widths, shape) if lib.is_sharded(x) else None
        if shards is None:
            return lib.finish(visit(lib, within_zeros(x, values)), x, shape)
        others = [axis for axis in range(len(shape)) if axis not in widths]
        zeros = Blockwise("pad", plan)
        return shards.map_then(zeros, x, values, partial(visit, shards.lib), others)

    return program
