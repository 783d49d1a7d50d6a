"""The modes in which each cell is a copy of an input cell, or of a value."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.cycle import Cycle
from .._core.dtypes import EVERY_KIND, SUMMABLE
from .._core.mode import Mode, Share
from .._core.operations import join
from .._core.plan import Axis, Plan, Span, spans
from .._core.sizes import Size, Sizes
from .borders import edge, long_total, onto_edge, whole_periods

Term: TypeAlias = tuple[int, int]  # (1, b) is the axis's size plus b, and (0, b) is b itself
ZERO, ONE, SIZE, LAST = (0, 0), (0, 1), (1, 0), (1, -1)


@dataclass(unsafe_hash=True)
class Copying(Mode):
    """A `Cycle` on each side. Its numbers are terms in the axis's size, which C can evaluate."""

    before: tuple[Term, Term, Term, Term]
    after: tuple[Term, Term, Term, Term]

    kinds = EVERY_KIND
    linear_over = SUMMABLE

    def for_mask(self) -> Mode:
        return self

    def terms(self, side: int) -> tuple[Term, Term, Term, Term]:
        return self.after if side else self.before

    def cycle(self, sizes: Sizes, size: Size, side: int) -> Cycle:
        terms = self.terms(side)
        first, forward, top, backward = [size + b if a else b for a, b in terms]
        return Cycle(first, forward, top, sizes.larger(backward, 0) if terms[3][1] else backward)

    def border(self, lib: Adapter, x: Array, span: Span, value: Any = None) -> Array:
        axis, cycle = span.axis, self.cycle(lib.sizes, span.size, span.side)
        if lib.sizes.equal(cycle.period, 1) or lib.sizes.equal(span.size, 1):
            return edge(lib, x, span, span.side)
        if lib.sizes.static(span.size, span.length, span.skip) and span.length <= cycle.period:
            runs = cycle.runs(span.start, span.length)
            return join(
                lib, [r.oriented(lib, lib.cut(x, axis, *r.cells), axis) for r in runs], axis
            )
        return lib.xp.take(x, cycle.indices(lib, span.start, span.length, x), axis=axis)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: Any = None) -> list[Share]:
        axis, cycle = span.axis, self.cycle(lib.sizes, span.size, span.side)
        if lib.sizes.equal(cycle.period, 1) or lib.sizes.equal(span.size, 1):
            return [onto_edge(lib, grad, span, span.side)]
        if not lib.sizes.static(span.size, span.length):
            return _shares_by_phase(lib, grad, span, cycle)
        shares, parts = [], [grad]
        if span.length > cycle.period:  # Summing whole periods first leaves a few operations.
            parts = whole_periods(lib, grad, axis, cycle.period)
        for part in parts:
            done = 0
            for run in cycle.runs(span.start, part.shape[axis]):
                cells = lib.cut(part, axis, done, done + run.length)
                shares.append(Share(*run.cells, run.oriented(lib, cells, axis)))
                done += run.length
        return shares


def _shares_by_phase(lib: Adapter, grad: Array, span: Span, cycle: Cycle) -> list[Share]:
    """For sizes that are unknown: sum the border's cells that have the same phase."""
    xp, axis, period, shape = lib.xp, span.axis, cycle.period, lib.shape(grad)
    first = lib.remainder(lib.arange(period, grad) - span.start, period)
    rounds = lib.arange((span.length + period - 1) // period + 1, grad) * period
    index = xp.reshape(rounds[:, None] + first[None, :], (-1,))
    with_zero = xp.concat([grad, lib.stretch(lib.convert(0, grad), grad, axis, 1)], axis=axis)
    index = xp.where(index < span.length, index, index * 0 + span.length)
    before, after = shape[:axis], shape[axis + 1 :]
    cells = xp.take(with_zero, index, axis=axis)
    stacked = xp.reshape(cells, (*before, lib.shape(rounds)[0], period, *after))
    summed = xp.reshape(long_total(lib, stacked, axis), (*before, period, *after))
    cell = lib.arange(span.size, grad)
    share = xp.take(summed, cell, axis=axis)
    if not lib.sizes.equal(cycle.backward, 0):
        # A slice for the way back could have one cell or none, on which a tracer specialises.
        phase = cycle.forward + cycle.top - cell
        is_passed = (phase >= cycle.forward) & (phase < period)
        back = xp.take(summed, xp.where(is_passed, phase, cell), axis=axis)
        lined_up = xp.reshape(is_passed, (*[1] * axis, span.size, *[1] * len(after)))
        share = xp.where(lined_up, share + back, share)
    return [Share(0, span.size, share)]


# a a | a b c d | d d
EDGE = Copying("mode 'edge'", (ZERO, ONE, ZERO, ZERO), (LAST, ONE, ZERO, ZERO))
# c d | a b c d | a b
WRAP = Copying("mode 'wrap'", (ZERO, SIZE, ZERO, ZERO), (ZERO, SIZE, ZERO, ZERO))


class Fill(Mode):
    """v v | a b c d | v v"""

    kinds = EVERY_KIND
    linear_over = SUMMABLE
    is_fill = True
    takes_value = True
    uniform = True
    needs_cells = False

    def for_mask(self) -> Mode:
        return self

    def depth(self, span: Span) -> int:
        return 0

    def border(self, lib: Adapter, x: Array, span: Span, value: Any) -> Array:
        return value

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: Any) -> list[Share]:
        return []


class FillOption(Fill):
    option = "constant_values"


class Empty(Fill):
    """Cells whose value is not promised. Where they must have one, it is the default fill."""

    keeps_halo = True


def copies(mode: Mode) -> bool:
    return isinstance(mode, (Copying, Fill))


def only_copies(plan: Plan) -> bool:
    return all(copies(span.mode) for span in spans(plan))


def _own_or_edge(mode: Mode) -> Copying:
    return mode if isinstance(mode, Copying) else EDGE


def sources(
    lib: Adapter, axis: Axis, start: Any, like: Array, copying: Any = _own_or_edge
) -> Array:
    """The input cell that each position of an axis copies, from a start that may be an array.

    `copying` gives the mode that stands for each border's. By default, a fill gets the edge.
    """
    position = index = lib.arange(axis.length, like) + start
    for span in axis.spans:
        cycle = copying(span.mode).cycle(lib.sizes, axis.size, span.side)
        cells = cycle.indices(lib, start, axis.length, like)
        index = lib.xp.where(span.is_beyond(position), cells, index)
    return index
