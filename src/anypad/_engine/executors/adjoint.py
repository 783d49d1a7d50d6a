"""The portable adjoint: each border, added to the cells that it was made from."""

from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.operations import cast, computable
from ..._core.plan import Plan, Values, spans
from ..._modes.borders import checked_in_graph
from ..._modes.corners import into_corners


def _all_axes_at_once(lib: Adapter, grad: Array, plan: Plan) -> Array:
    """Undo the earlier axes first, on a view, so that the interior is copied only once."""
    if not plan:
        return lib.copy(grad)
    last = plan[-1]
    earlier = plan[:-1]
    result = _all_axes_at_once(lib, last.cut(lib, grad), earlier)
    for span in last.spans:
        if not span.mode.needs_cells:
            continue
        strip = checked_in_graph(lib, last.cut(lib, grad, span), span)
        for other in earlier:  # One at a time, the steps grow only with the square of the rank.
            strip = _all_axes_at_once(lib, strip, (other,))
        for share in span.mode.adjoint(lib, strip, span, None):
            result = lib.accumulate(result, last.axis, *share)
    return result


def _axis_by_axis(lib: Adapter, grad: Array, plan: Plan, values: Values) -> Array:
    """Undo one axis at a time, from the last. That suits any mode, but takes a copy for each."""
    for position in reversed(range(len(plan))):
        axis = plan[position]
        result = lib.copy(axis.cut(lib, grad))
        for span in axis.spans:
            if not span.mode.needs_cells:
                continue
            value = None
            if span.slot is not None:
                value = into_corners(lib, values[span.slot], plan[:position])
            strip = checked_in_graph(lib, axis.cut(lib, grad, span), span)
            for share in span.mode.adjoint(lib, strip, span, value):
                result = lib.accumulate(result, axis.axis, *share)
        grad = result
    return grad


def adjoint(lib: Adapter, grad: Array, plan: Plan, values: Values) -> Array:
    """The gradient of a plan's input, from that of its result. Sums run in a fixed order."""
    wide = computable(lib, grad)
    if all(span.mode.lanes_alike for span in spans(plan)):
        result = _all_axes_at_once(lib, wide, plan)
    else:
        result = _axis_by_axis(lib, wide, plan, values)
    return cast(lib, result, grad)
