"""NumPy's callable mode: a function that fills the borders of one vector at a time."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from .grammar import Pair
from .layout import inverse
from .ops import Array, Ops


def _visit(ops: Ops, function: Callable[..., Any], extra: tuple[Any, ...], vector: Array) -> Array:
    ops = ops.of_chunks()
    result = function(vector, *extra)
    if not hasattr(result, "shape") or len(result.shape) == 0:
        if not ops.mutable:
            raise TypeError(
                f"the mode function returned {result!r}; {ops.name} arrays are immutable, so it "
                "must return the padded vector"
            )
        return vector
    if ops.shapes_differ(ops.shape(result), ops.shape(vector)):
        raise ValueError(
            f"the mode function returned shape {tuple(result.shape)}; it must return the whole "
            f"padded vector, of shape {tuple(vector.shape)}"
        )
    return ops.convert(result, vector)


def visit_lanes(
    ops: Ops, x: Array, function: Callable[..., Any], widths: dict[int, Pair], keywords: Any
) -> Array:
    """Call the function on every vector of the zero-padded x, along each axis in `widths`."""
    shape = ops.shape(x)
    if any(ops.equal(size, 0) for size in shape):
        return x
    for axis in sorted(widths):
        order = (*[other for other in range(len(shape)) if other != axis], axis)
        moved = tuple([shape[other] for other in order])
        rows = ops.reshape(ops.permute(x, order), (math.prod(moved[:-1]), shape[axis]))
        rows = ops.map_rows(partial(_visit, ops, function, (widths[axis], axis, keywords)), rows)
        x = ops.permute(ops.reshape(rows, moved), inverse(order))
    return x
