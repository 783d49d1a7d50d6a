"""A separable filter with long halos, one axis at a time.

Padding every axis at once costs the product of their padded sizes. In turn, it costs their sum.
"""

import math
from dataclasses import replace

from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.operations import cast, computable, total
from .._core.plan import Axis, Plan, Span, Values, is_static, result_shape, spans
from .._core.values import as_arrays, rank
from .._engine.choice import choose
from .._engine.job import Job, Prepared
from .._kernels.filters import Filter
from .._modes.copying import EDGE
from .._modes.corners import into_corners
from . import driver, shifted
from .correlation import Correlation


def _pays(lib: Adapter, x: Array, plan: Plan) -> bool:
    shape = lib.shape(x)
    if len(plan) < 2 or not is_static(lib.sizes, shape, plan) or 0 in shape:
        return False
    halos = [axis.length - axis.size for axis in plan]
    tile = math.prod(min(axis.size, halo) or 1 for axis, halo in zip(plan, halos, strict=True))
    if tile * sum(halos) > settings.MOST_HALO_WORK:
        return True
    growths = [axis.length / axis.size for axis in plan]
    is_large = math.prod(result_shape(shape, plan)) > settings.FEW_CELLS
    return bool(is_large and math.prod(growths) > settings.MOST_GROWTH * max(growths))


def _prepared(lib: Adapter, x: Array, plan: Plan, values: Values) -> Prepared:
    used = [span.slot for span in spans(plan)]
    own = [value if slot in used else None for slot, value in enumerate(values)]
    return Prepared(plan, own, choose(Job("pad", lib, x, plan, own)))


def _is_affine(plan: Plan) -> bool:
    """Whether a filter along one axis may come before the padding of the later ones."""
    return all(span.mode.linear_over and span.mode.lanes_alike for span in spans(plan))


def _with_repeated_layers(
    lib: Adapter, x: Array, pad: Prepared
) -> tuple[Array, Plan, Values] | None:
    """The same pad as one that only copies, of an array that has one layer of each uniform border.

    None unless each axis has copies on both sides, or uniform borders on both.
    """
    thin = []
    rest = []
    for axis in pad.plan:
        if all(span.mode.copies_cells for span in axis.spans):
            rest.append(axis)
        elif all(span.mode.uniform for span in axis.spans):
            thin.append(_with_single_layers(axis))
            rest.append(_edges_beyond(thin[-1], axis))
        else:
            return None
    if any(rank(value) for value in pad.values):
        return None
    _, values, program, _ = _prepared(lib, x, tuple(thin), pad.values)
    return program(x, values), tuple(rest), []


def _with_single_layers(axis: Axis) -> Axis:
    """The pad that adds only the nearest layer of each of an axis's borders."""
    before, after = [min(width, 1) for width in axis.widths]
    nearest = axis.window(-before, axis.size + after)
    return replace(nearest, crops=False, widths=(before, after))


def _edges_beyond(thin: Axis, whole: Axis) -> Axis:
    """What pads the result of `thin` to the size of `whole`, by repeating its edges."""
    size = thin.length
    before = thin.start - whole.start
    after = whole.stop - thin.stop
    edges = [
        Span(thin.axis, size, side, 0, width, width, EDGE, None)
        for side, width in enumerate((before, after))
        if width
    ]
    return Axis(
        thin.axis, size, -before, size + after, tuple(edges), crops=False, widths=(before, after)
    )


def _filtered_value(lib: Adapter, value: Array, axis: Axis, one: Filter) -> Array:
    """A later axis's value, as the filter would leave it if that axis had been padded first."""
    if rank(value) and value.shape[axis.axis] != 1:
        return shifted.filtered(lib, into_corners(lib, value, (axis,)), one)
    return value * lib.xp.reshape(total(lib, one.weights, 0), ())


def _one_pass(lib: Adapter, x: Array, plan: Plan, values: Values, one: Filter) -> Array:
    pad = _prepared(lib, x, plan, values)
    return driver.apply_planned(lib, x, pad, Correlation((one,), takes_strips=False))


def in_turn(lib: Adapter, x: Array, pad: Prepared, filters: tuple[Filter, ...]) -> Array | None:
    """The filtered array, or None if it is better, or only right, to pad all axes at once."""
    if not pad.is_divisible or not _pays(lib, x, pad.plan):
        return None
    start = (
        (x, pad.plan, pad.values) if _is_affine(pad.plan) else _with_repeated_layers(lib, x, pad)
    )
    if start is None:
        return None
    result, plan, values = start
    result = computable(lib, result)
    values = as_arrays(lib, values, x)
    values = [None if value is None else computable(lib, value) for value in values]
    by_axis = {}
    for one in filters:
        by_axis[one.axes[0]] = Filter(computable(lib, one.weights), one.axes, one.dilation)
    for i, axis in enumerate(plan):
        one = by_axis.pop(axis.axis)
        step = (axis,) if axis.spans else ()
        result = _one_pass(lib, result, step, values, one)
        later = [span.slot for span in spans(plan[i + 1 :])]
        values = [
            _filtered_value(lib, value, axis, one) if slot in later else None
            for slot, value in enumerate(values)
        ]
    for one in by_axis.values():  # These have one tap, and so no border.
        result = _one_pass(lib, result, (), [], one)
    result = cast(lib, result, x)
    is_one_array = lib.chunks is None and not lib.is_sharded(x)
    return lib.finish(result, x, lib.shape(x)) if is_one_array else result
