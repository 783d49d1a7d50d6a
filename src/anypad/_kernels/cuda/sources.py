"""The Plan of sources.cu, which says where each cell of a padded array comes from."""

import math
from typing import NamedTuple

from ..._core.memory import Layout
from ..._core.plan import Plan, Span, spans
from .launch import STORE_BYTES, as_counts, divisor
from .levels import Level, bit_for_each, cycle_of, first_run, is_wide

# From here on, indices take 64 bits. A phase and an index are added before they are divided, and
# the sum must stay below half of a Count's range.
BIG_FROM = 2**30

_NO_FILL = 0
_NO_CYCLE = [0] * 6  # a Border's phase, turn, back and period, which only a wide level reads


class Sources(NamedTuple):
    macros: dict[str, int]
    plan: bytes  # but for its fills
    slots: list[int]  # of the values of fills 1, 2 and so on
    big: bool  # Its Counts have 64 bits.

    @property
    def plan_bytes(self) -> int:
        """The size of the Plan with its fills."""
        return len(self.plan) + STORE_BYTES * len(self.slots)


def _numbered_fills(plan: Plan) -> tuple[list[int], dict[tuple[int, int], int]]:
    """The slots of the fills, and the number of the fill on each side of each axis.

    The numbers rise with the axes, because where fills meet, the higher number wins.
    """
    slots: list[int] = []
    numbers = {}
    for span in spans(plan):
        if span.slot is None:
            continue
        if not slots or slots[-1] != span.slot:
            slots.append(span.slot)
        numbers[span.axis, span.side] = len(slots)
    return slots, numbers


def _border(span: Span | None, step: int, fill: int, wide: bool, big: bool) -> list[int]:
    """A Border. `step` is the words from one input cell to the next."""
    if not wide:
        run = first_run(span)
        return [run.start * step, run.step * step, fill, *_NO_CYCLE]
    cycle = cycle_of(span)
    phase = 0 if span is None else span.start % cycle.period
    back = (cycle.top + cycle.forward) * step
    return [cycle.first * step, step, fill, phase, cycle.forward, back, *divisor(cycle.period, big)]


def _level(
    level: Level, word: int, fills: dict[tuple[int, int], int], wide: bool, big: bool
) -> list[int]:
    """A Level."""
    axis = level.axis
    step = level.stride // word
    sides = {span.side: span for span in axis.spans}
    first_kept, stop_kept = axis.inside()
    start = sides[0].length if 0 in sides else 0
    stop = start + stop_kept - first_kept
    base = (first_kept - start) * step
    numbers = [*divisor(axis.length, big), start, stop, base, step]
    for side in (0, 1):
        fill = fills.get((axis.axis, side), _NO_FILL)
        numbers += _border(sides.get(side), step, fill, wide, big)
    return numbers


def plan_sources(
    plan: Plan, source: Layout, levels: list[Level], cell: int, word: int, big: bool
) -> Sources:
    """`cell` and `word` are in bytes. `big` asks for 64-bit indices even if 32 would do."""
    slots, fills = _numbered_fills(plan)
    words_in_cell = cell // word
    words_in_row = levels[-1].axis.length * words_in_cell
    words = math.prod([level.axis.length for level in levels]) * words_in_cell
    low, high = [(end - source.address) // word for end in source.reach()]
    periods = [cycle_of(span).period for span in spans(plan)]
    sizes = [level.axis.size for level in levels]
    if max(words, high - low, *periods, *sizes) >= BIG_FROM:
        big = True

    wide = [is_wide(level.axis) for level in levels]
    numbers = [words, low, high, *divisor(words_in_row, big), *divisor(words_in_cell, big)]
    for level, level_is_wide in zip(levels, wide, strict=True):
        numbers += _level(level, word, fills, level_is_wide, big)
    unused_fill = bytes(STORE_BYTES)  # Fill 0 stands for none.
    macros = {"WORD": word, "BIG": big, "WIDE": bit_for_each(wide), "FILLS": len(slots)}
    return Sources(macros, as_counts(numbers, big) + unused_fill, slots, big)
