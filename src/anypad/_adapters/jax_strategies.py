"""Which operations XLA turns into the fewest passes, for a static plan that only copies."""

import jax
import jax.numpy as jnp
from jax import lax

from .._core.gather import gather_axis
from .._core.ops import Array, Ops
from .._core.plan import Plan, result_shape
from .._core.portable import extend, extend_axis, full_border
from .._core.rules import FILLED

_SHORT_ROW = 128  # cells; up to here a gather of single cells beats writing columns


def _overwritten(ops: Ops, x: Array, plan: Plan) -> Array:
    """Place the interior, then write over each border with one that is made from x alone."""
    starts, first = [0] * x.ndim, plan[0].rules[0]
    for axis in plan:
        starts[axis.axis] = axis.before
    ground = first.value if first.mode in FILLED else ops.scalar(0, x)
    result = lax.dynamic_update_slice(
        jnp.broadcast_to(ground, result_shape(x.shape, plan)), x, starts
    )
    if all(rule.value is ground for axis in plan for rule in axis.rules):
        return result
    for k, axis in enumerate(plan):
        for span in (axis.span(0), axis.span(1)):
            starts[axis.axis] = axis.before + span.start
            if span.rule.mode in FILLED:
                shape = result_shape(x.shape, (*plan[:k], axis.window(0, span.length)))
                cells = jnp.broadcast_to(span.rule.value, shape)
            else:
                cells = extend(ops, full_border(ops, x, span), plan[:k])
            result = lax.dynamic_update_slice(result, cells, starts)
        starts[axis.axis] = 0
    return result


def pad_by_shape(ops: Ops, x: Array, plan: Plan) -> Array:
    """XLA's CPU code makes a pass for each concatenation, but fuses gathers into one."""
    if not plan or jax.default_backend() != "cpu":
        return extend(ops, x, plan)
    last = plan[-1]
    fills = any(rule.mode in FILLED for axis in plan for rule in axis.rules)
    in_cells = last.axis < x.ndim - 1  # the last padded axis moves pixels, not single items
    if len(plan) == 1 and not (fills and last.length > 2 * last.size):
        return extend(ops, x, plan)
    if fills and in_cells:
        return extend(ops, x, plan)
    if fills or not (in_cells or last.size <= _SHORT_ROW):
        return _overwritten(ops, x, plan)
    for axis in plan[:-1]:
        x = gather_axis(ops, x, axis)
    return extend_axis(ops, x, last) if in_cells else gather_axis(ops, x, last)
