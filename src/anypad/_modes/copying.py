"""The modes in which each cell is a copy of an input cell, or of a value."""

from collections.abc import Callable
from dataclasses import dataclass

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.cycle import Cycle
from .._core.dtypes import EVERY_KIND, SUMMABLE
from .._core.mode import CastValue, CycleTerms, Mode, Share, Term, lined_up
from .._core.operations import join
from .._core.plan import AFTER, BEFORE, Axis, Plan, Span, spans
from .._core.sizes import Size, resized
from .._core.values import rank
from .borders import edge, long_total, onto_edge, whole_periods

ZERO: Term = (0, 0)
ONE: Term = (0, 1)
SIZE: Term = (1, 0)
LAST: Term = (1, -1)
LAST_BUT_ONE: Term = (1, -2)


@dataclass(unsafe_hash=True)
class Copying(Mode):
    """A `Cycle` on each side. Its numbers are terms in the axis's size, which C can evaluate."""

    before: CycleTerms
    after: CycleTerms

    kinds = EVERY_KIND
    linear_over = SUMMABLE
    copies_cells = True

    def for_mask(self) -> Mode:
        return self

    def terms(self, side: int) -> CycleTerms:
        return self.after if side == AFTER else self.before

    def border(self, lib: Adapter, x: Array, span: Span, value: object = None) -> Array:
        axis = span.axis
        cycle = self.cycle(lib.sizes, span.size, span.side)
        if lib.sizes.equal(cycle.period, 1) or lib.sizes.equal(span.size, 1):
            return edge(lib, x, span, span.side)
        if lib.sizes.static(span.size, span.length, span.skip) and span.length <= cycle.period:
            runs = cycle.runs(span.start, span.length)
            pieces = [run.oriented(lib, lib.cut(x, axis, *run.cells), axis) for run in runs]
            return join(lib, pieces, axis)
        return lib.xp.take(x, cycle.indices(lib, span.start, span.length, x), axis=axis)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object = None) -> list[Share]:
        axis = span.axis
        cycle = self.cycle(lib.sizes, span.size, span.side)
        if lib.sizes.equal(cycle.period, 1) or lib.sizes.equal(span.size, 1):
            return [onto_edge(lib, grad, span, span.side)]
        if not lib.sizes.static(span.size, span.length):
            return _shares_by_phase(lib, grad, span, cycle)
        parts = [grad]
        if span.length > cycle.period:  # Summing whole periods first leaves a few operations.
            parts = whole_periods(lib, grad, axis, cycle.period)
        shares = []
        for part in parts:
            done = 0
            for run in cycle.runs(span.start, part.shape[axis]):
                cells = lib.cut(part, axis, done, done + run.length)
                shares.append(Share(*run.cells, run.oriented(lib, cells, axis)))
                done += run.length
        return shares


def _summed_by_phase(lib: Adapter, grad: Array, span: Span, period: Size) -> Array:
    """For each phase of a cycle, the sum of the border's cells that have it."""
    xp = lib.xp
    axis = span.axis
    shape = lib.shape(grad)
    first_with_phase = lib.remainder(lib.arange(period, grad) - span.start, period)
    laps = lib.arange((span.length + period - 1) // period + 1, grad) * period
    index = xp.reshape(laps[:, None] + first_with_phase[None, :], (-1,))
    # An index beyond the border's end reads a zero that is put there.
    with_zero = xp.concat([grad, lib.stretch(lib.convert(0, grad), grad, axis, 1)], axis=axis)
    index = xp.where(index < span.length, index, index * 0 + span.length)
    cells = xp.take(with_zero, index, axis=axis)
    by_lap = xp.reshape(cells, (*shape[:axis], lib.shape(laps)[0], period, *shape[axis + 1 :]))
    return xp.reshape(long_total(lib, by_lap, axis), resized(shape, axis, period))


def _shares_by_phase(lib: Adapter, grad: Array, span: Span, cycle: Cycle) -> list[Share]:
    """The adjoint for sizes that are unknown. Each cell takes the phases that pass it."""
    xp = lib.xp
    summed = _summed_by_phase(lib, grad, span, cycle.period)
    cell = lib.arange(span.size, grad)
    share = xp.take(summed, cell, axis=span.axis)
    if not lib.sizes.equal(cycle.backward, 0):
        # A slice for the way back could have one cell or none, on which a tracer specialises.
        phase = cycle.forward + cycle.top - cell
        is_passed = (phase >= cycle.forward) & (phase < cycle.period)
        back = xp.take(summed, xp.where(is_passed, phase, cell), axis=span.axis)
        along = xp.reshape(is_passed, resized((1,) * len(grad.shape), span.axis, span.size))
        share = xp.where(along, share + back, share)
    return [Share(0, span.size, share)]


class _Edge(Copying):
    """a a | a b c d | d d"""

    repeats_edge = True
    library_pad = "edge"


class _Wrap(Copying):
    """c d | a b c d | a b"""

    wraps = True
    library_pad = "wrap"
    library_pad_margin = 0


def rising(first: Term, count: Term) -> CycleTerms:
    """A cycle over some cells in ascending order, with no way back."""
    return first, count, ZERO, ZERO


EDGE: Copying = _Edge("mode 'edge'", before=rising(ZERO, ONE), after=rising(LAST, ONE))
WRAP: Copying = _Wrap("mode 'wrap'", before=rising(ZERO, SIZE), after=rising(ZERO, SIZE))


class Fill(Mode):
    """v v | a b c d | v v"""

    kinds = EVERY_KIND
    linear_over = SUMMABLE
    is_fill = True
    takes_value = True
    uniform = True
    needs_cells = False
    library_pad = "constant"

    def for_mask(self) -> Mode:
        return self

    def depth(self, span: Span) -> int:
        return 0

    def border(self, lib: Adapter, x: Array, span: Span, value: Array) -> Array:
        return value

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object) -> list[Share]:
        return []


class FillOrBlock(Fill):
    """u v | a b c d | u v

    Its value may be a block, which has a layer for each of the border's.
    """

    def for_any_width(self) -> Mode:
        return _FillWithoutWidth(self.label)

    def fit(self, lib: Adapter, value: Array, x: Array, span: Span, earlier: Plan) -> Array:
        return lined_up(lib, self.value_name, value, x, span, earlier, layers=span.width)

    def border(self, lib: Adapter, x: Array, span: Span, value: Array) -> Array:
        if not has_layers(lib, value, span.axis) or lib.sizes.equal(span.length, span.width):
            return value
        return layers_at(lib, value, span, lib.arange(span.length, value) + span.start)


class _FillWithoutWidth(Fill):
    """It says why it refuses a block."""

    def fit(self, lib: Adapter, value: Array, x: Array, span: Span, earlier: Plan) -> CastValue:
        axis_from_end = span.axis - len(x.shape)
        shape = lib.shape(value) if rank(value) else ()
        if len(shape) >= -axis_from_end and lib.sizes.less(1, shape[axis_from_end]):
            raise ValueError(
                f"{self.value_name} has shape {shape}, with several layers along axis {span.axis}. "
                "Only a call with widths takes a block as its border; pad the array and then "
                "slice it, or add axes of length 1 to line the value up"
            )
        return super().fit(lib, value, x, span, earlier)


def has_layers(lib: Adapter, value: Array, axis: int) -> bool:
    """Whether a value that has been lined up may vary along an axis."""
    return bool(rank(value)) and not lib.sizes.equal(lib.shape(value)[axis], 1)


def layers_at(lib: Adapter, block: Array, span: Span, position: Array) -> Array:
    """A block's layers at some positions of its axis. Any that lie outside it get some layer."""
    first = span.size if span.side == AFTER else -span.width
    index = lib.remainder(position - first, lib.shape(block)[span.axis])
    return lib.xp.take(block, index, axis=span.axis)


class FillOption(Fill):
    """A fill whose value is given by a keyword, and not by a rule."""

    option = "constant_values"


class Empty(Fill):
    """Cells whose value is not promised. Where they must have one, it is the default fill."""

    keeps_halo = True


def copies(mode: Mode) -> bool:
    """Whether each cell of its border is a copy, of an input cell or of its value."""
    return mode.copies_cells or mode.is_fill


def only_copies(plan: Plan) -> bool:
    return all(copies(span.mode) for span in spans(plan))


def _own_or_edge(mode: Mode) -> Mode:
    return mode if mode.copies_cells else EDGE


def sources(
    lib: Adapter,
    axis: Axis,
    start: Size,
    like: Array,
    copying: Callable[[Mode], Mode] = _own_or_edge,
) -> Array:
    """The input cell that each position of an axis copies, from a start that may be traced.

    `copying` gives the mode that stands for each border's. By default, a fill gets the edge.
    """
    modes = [copying(span.mode) for span in axis.spans]
    terms = [mode.terms(side) for mode in modes for side in (BEFORE, AFTER)]
    if terms and all(one == terms[0] for one in terms):
        # A cycle that serves both sides also runs through the axis itself.
        return modes[0].cycle(lib.sizes, axis.size, BEFORE).indices(lib, start, axis.length, like)
    position = lib.arange(axis.length, like) + start
    index = position
    for span in axis.spans:
        cycle = copying(span.mode).cycle(lib.sizes, axis.size, span.side)
        cells = cycle.indices(lib, start, axis.length, like)
        index = lib.xp.where(span.is_beyond(position), cells, index)
    return index


def corner_mode(mode: Mode) -> Copying:
    """How a later axis's array value is continued over a border of this mode."""
    return WRAP if mode.wraps else EDGE
