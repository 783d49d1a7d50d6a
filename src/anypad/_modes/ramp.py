"""The modes that draw a straight line from the edge."""

import math
from functools import partial

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import ARITHMETIC, INEXACT, INTEGER, SIGNED, SUMMABLE, Dtype
from .._core.mode import CastValue, Formula, Mode, Share
from .._core.operations import astype, computable, multiplier
from .._core.plan import Span
from .._core.sizes import Size
from .._core.values import is_number, python_number
from . import integers
from .borders import distances, edge, long_total, onto_edge
from .copying import EDGE, LAST_BUT_ONE, ONE, Copying, rising
from .mirrored import REFLECT
from .ranges import in_range

_ANY_WIDTH = (0, 1 << 30)
_MOST_TICKS = 2.0**63  # A date or a duration is an int64.
_NOT_A_TIME = -(2**63)
# b b | a b c d | c c
_SECOND = Copying("the second sample", before=rising(ONE, ONE), after=rising(LAST_BUT_ONE, ONE))


def _ramp(near: Array, end: Array, steps: Array | Size, width: Array | Size) -> Array:
    return steps * ((near - end) / width) + end


def _line(near: Array, second: Array, distance: Array | Size) -> Array:
    return near + distance * (near - second)


def _times_or_none(lib: Adapter, near: Array, second: Array, distance: Array | Size) -> Array:
    """A line of dates or durations. Those that their unit cannot hold are NaT."""
    # The line is drawn through integers, since NumPy 2.6 raises an error if a date overflows.
    near_ticks, second_ticks = [astype(lib, cells, "int64") for cells in (near, second)]
    roughly = _line(astype(lib, near_ticks, "float64"), second_ticks, distance)
    are_times = (near_ticks != _NOT_A_TIME) & (second_ticks != _NOT_A_TIME)
    is_held = are_times & (abs(roughly) < _MOST_TICKS)
    line = _line(near_ticks, second_ticks, distance)
    ticks = lib.xp.where(is_held, line, lib.convert(_NOT_A_TIME, near_ticks))
    return lib.xp.astype(ticks, near.dtype)


class LinearRamp(Mode):
    """From the edge to an end value, here 0: 0 2 | 4 5 6 | 3 0."""

    option = "end_values"
    kinds = ARITHMETIC
    linear_over = INEXACT
    takes_value = True
    needs_width = True

    def depth(self, span: Span) -> int:
        return 1

    def cast(self, lib: Adapter, value: object, x: Array, dtype: Dtype) -> CastValue:
        stored = super().cast(lib, value, x, dtype)
        if dtype.kind not in INTEGER or not is_number(stored):
            return stored
        end = python_number(self.value_name, value)
        end = end.real if isinstance(end, complex) else end
        if end == stored:
            return stored
        # NumPy ramps from the end as given, and floors afterwards, so the fraction is kept.
        whole = math.floor(end)
        checked = super().cast(lib, whole, x, dtype)
        return lib.convert(checked, x), end - whole

    def border(
        self, lib: Adapter, x: Array, span: Span, value: Array | tuple[Array, float]
    ) -> Array:
        end, fraction = value if isinstance(value, tuple) else (value, None)
        near = edge(lib, x, span, span.side)
        distance = distances(lib, span, x)
        kind = lib.dtype(x).kind
        width = lib.sizes.larger(span.width, 1)
        if kind == "bool":
            return end | (near & (distance < width))
        if kind in INTEGER:
            return integers.ramp(lib, near, end, distance, width, fraction)
        near = computable(lib, near)
        end = computable(lib, end)
        steps = multiplier(lib, width - distance, near)
        if kind in ("object", "duration"):
            return end + (near - end) * steps / width
        ramp = partial(_ramp, steps=steps, width=multiplier(lib, width, near))
        return in_range(lib, ramp, (near, end))

    def formula(self, dtype: Dtype) -> Formula | None:
        if dtype.kind not in INTEGER:
            return Formula(
                lambda of: _ramp(of.edge, of.value, of.width - of.distance, of.width),
                EDGE,
                _ANY_WIDTH,
            )
        if dtype.name == "uint64":
            return None
        # A kernel computes 8 and 16 bits in int32, and the others in int64.
        ramp = integers.short_ramp if dtype.bits <= 32 else integers.long_ramp
        widest = _ANY_WIDTH
        if dtype.bits <= 16:
            widest = (0, 2 ** (integers.INT32_ROOM - dtype.bits) - 1)
        return Formula(lambda of: ramp(of.edge, of.value, of.distance, of.width), EDGE, widest)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object) -> list[Share]:
        steps = multiplier(lib, span.width - distances(lib, span, grad), grad)
        weight = steps / multiplier(lib, span.width, grad)
        return [onto_edge(lib, grad * weight, span, span.side)]


class Extrapolate(Mode):
    """The line through the last two samples: -3 -1 | 1 3 4 | 5 6."""

    kinds = (*SIGNED, "date")
    linear_over = SUMMABLE

    def depth(self, span: Span) -> int:
        return 2

    def border(self, lib: Adapter, x: Array, span: Span, value: object) -> Array:
        if lib.sizes.equal(span.size, 1):
            return x
        near = computable(lib, edge(lib, x, span, span.side))
        # The nearest reflected cell is the second sample, or the edge if there is no other.
        second = computable(lib, REFLECT.border(lib, x, span.moved(0, 1)))
        distance = multiplier(lib, distances(lib, span, x), near)
        if lib.dtype(x).kind in ("date", "duration"):
            return _times_or_none(lib, near, second, distance)
        return in_range(lib, partial(_line, distance=distance), (near, second))

    def formula(self, dtype: Dtype) -> Formula:
        return Formula(lambda of: _line(of.edge, of.mirrored, of.distance), _SECOND, _ANY_WIDTH)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object) -> list[Share]:
        slope = grad * multiplier(lib, distances(lib, span, grad), grad)
        second = REFLECT.adjoint(lib, -long_total(lib, slope, span.axis), span.moved(0, 1))
        return [onto_edge(lib, grad + slope, span, span.side), *second]


NAMED: dict[str, Mode] = {
    "linear_ramp": LinearRamp("mode 'linear_ramp'"),
    "extrapolate": Extrapolate("mode 'extrapolate'"),
}
