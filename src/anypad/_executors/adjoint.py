"""The portable adjoint: each border, added to the cells that it was made from."""

from .._core.adapter import Adapter, Array
from .._core.arrays import cast, computable
from .._core.plan import Plan


def _fold(lib: Adapter, grad: Array, plan: Plan) -> Array:
    # Earlier axes are folded first, on a view, so that the interior is copied only once.
    if not plan:
        return lib.copy(grad)
    last, earlier = plan[-1], plan[:-1]
    result = _fold(lib, last.cut(lib, grad), earlier)
    for span in [span for span in last.spans if span.mode.needs_cells]:
        strip = last.cut(lib, grad, span)
        for other in earlier:  # One at a time, the steps grow only with the square of the rank.
            strip = _fold(lib, strip, (other,))
        for share in span.mode.adjoint(lib, strip, span):
            result = lib.accumulate(result, last.axis, *share)
    return result


def fold(lib: Adapter, grad: Array, plan: Plan, values: object = None) -> Array:
    """The gradient of a plan's input, from that of its result. Sums run in a fixed order."""
    return cast(lib, _fold(lib, computable(lib, grad), plan), grad)
