"""The portable adjoint: each border, added to the cells that it was made from."""

from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.operations import cast, computable
from ..._core.plan import Plan, Values, spans
from ..._modes.borders import checked_in_graph
from ..._modes.corners import into_corners


def _fold(lib: Adapter, grad: Array, plan: Plan) -> Array:
    # Earlier axes are folded first, on a view, so that the interior is copied only once.
    if not plan:
        return lib.copy(grad)
    last, earlier = plan[-1], plan[:-1]
    result = _fold(lib, last.cut(lib, grad), earlier)
    for span in [span for span in last.spans if span.mode.needs_cells]:
        strip = checked_in_graph(lib, last.cut(lib, grad, span), span)
        for other in earlier:  # One at a time, the steps grow only with the square of the rank.
            strip = _fold(lib, strip, (other,))
        for share in span.mode.adjoint(lib, strip, span, None):
            result = lib.accumulate(result, last.axis, *share)
    return result


def _fold_backwards(lib: Adapter, grad: Array, plan: Plan, values: Values) -> Array:
    """Undo one axis at a time, from the last. That suits any mode, but takes a copy for each."""
    for i, axis in list(enumerate(plan))[::-1]:
        result = lib.copy(axis.cut(lib, grad))
        for span in [span for span in axis.spans if span.mode.needs_cells]:
            value = None if span.slot is None else into_corners(lib, values[span.slot], plan[:i])
            strip = checked_in_graph(lib, axis.cut(lib, grad, span), span)
            for share in span.mode.adjoint(lib, strip, span, value):
                result = lib.accumulate(result, axis.axis, *share)
        grad = result
    return grad


def fold(lib: Adapter, grad: Array, plan: Plan, values: Values) -> Array:
    """The gradient of a plan's input, from that of its result. Sums run in a fixed order."""
    wide, alike = computable(lib, grad), all(span.mode.lanes_alike for span in spans(plan))
    result = _fold(lib, wide, plan) if alike else _fold_backwards(lib, wide, plan, values)
    return cast(lib, result, grad)
