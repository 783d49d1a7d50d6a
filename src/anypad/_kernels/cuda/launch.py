"""What launching a CUDA kernel takes: its variant, its by-value argument and its grid."""

import math
import struct
from functools import lru_cache
from typing import Any, NamedTuple

from ..._core.cycle import Cycle, Run
from ..._core.dtypes import Dtype
from ..._core.loading import loading
from ..._core.memory import Layout, Order, dense_strides
from ..._core.plan import Axis, Plan, Span, spans
from ..._core.sizes import INTEGERS, Shape
from ..._modes.borders import LONGEST_SUM
from ..._modes.copying import Copying
from ..filters import Filter

THREADS = 256
_MOST_BYTES = 4000  # a kernel's arguments may take 4 kB
_LONG_ROW = 256  # bytes; in shorter rows nearly every warp also meets a border
_CELLS = 4  # that one thread of the fold or of the filter makes
_UNROLLED = 49  # A filter of more taps keeps its loops, so that it compiles quickly.
# The fold's number for each dtype's float, and its bytes.
_FLOATS = {
    "bfloat16": (0, 2), "float16": (1, 2), "float32": (2, 4), "complex64": (2, 4),
    "float64": (3, 8), "complex128": (3, 8),
}  # fmt: skip

Variant = tuple[tuple[str, int], ...]


# The kernels' axes, outermost first, each with the unpadded array's stride in bytes.
Levels = list[tuple[Axis, int]]


class Launch(NamedTuple):
    variant: Variant
    plan: bytes  # the argument, but for its fills
    slots: list[int]  # of the values of fills 1, 2 and so on
    blocks: int

    def argument(self, fills: list[bytes]) -> bytes:
        return self.plan + b"".join(fills[slot] * (16 // len(fills[slot])) for slot in self.slots)


def _launch(own: dict[str, int], levels: Levels, plan: bytes, slots: Any, blocks: int) -> Launch:
    padded = sum(1 << k for k, (axis, _) in enumerate(levels) if axis.spans)
    size = len(plan) + 16 * len(slots)
    variant = {**own, "RANK": len(levels), "PADDED": padded, "THREADS": THREADS, "PLAN_BYTES": size}
    return Launch(tuple((name, int(n)) for name, n in variant.items()), plan, slots, blocks)


def _whole(size: int, stride: int) -> tuple[Axis, int]:
    return Axis(-1, size, 0, size, (), False), stride


def _levels(plan: Plan, source: Layout, order: Order) -> tuple[Levels, int]:
    """As few levels as possible, and the bytes that move as one: an item, or a run of them."""
    changed, levels, cell = {axis.axis: axis for axis in plan}, Levels(), source.itemsize
    for index in order:
        size, stride = source.shape[index], source.strides[index]
        if index in changed:
            levels.append((changed[index], stride))
        elif size != 1:
            merges = levels and levels[-1][0].axis < 0 and levels[-1][1] == size * stride
            levels.append(_whole(size * levels.pop()[0].size if merges else size, stride))
    if len(levels) > 1 and levels[-1][0].axis < 0 and levels[-1][1] == cell:
        cell *= levels.pop()[0].size
    return levels or [_whole(1, cell)], cell


def _divisor(value: int, bits: int) -> list[int]:
    """The value, and m and s for which n // value == (mulhi(n, m) + n) >> s."""
    shift = (value - 1).bit_length()
    return [value, ((1 << shift) - value << bits) // value + 1, shift]


def _packed(numbers: list[int], big: bool) -> bytes:
    code, bits = ("Q", 64) if big else ("I", 32)
    return struct.pack(f"<{len(numbers)}{code}", *[n % 2**bits for n in numbers])


def _source(span: Span | None) -> tuple[Cycle, int, Run]:
    """A border's cycle, its phase and its first run. A fill, or no border, reads cell 0."""
    if span is None or not isinstance(span.mode, Copying):
        return Cycle(0, 1), 0, Run(0, span.length if span else 1, int(not span or span.length == 1))
    cycle = span.mode.cycle(INTEGERS, span.size, span.side)
    return cycle, span.start % cycle.period, cycle.runs(span.start, span.length)[0]


def _is_wide(axis: Axis) -> bool:
    """Whether one of its borders is more than one run."""
    return any(_source(span)[2].length < span.length for span in axis.spans)


def _sources(
    plan: Plan, source: Layout, levels: Levels, cell: int, word: int, big: bool
) -> tuple[dict[str, int], bytes, list[int]]:
    """What sources.cu needs: its numbers, its Plan but for the fills, and the slots of those."""
    slots, fills, last = list[int](), {}, levels[-1][0]
    for span in [span for span in spans(plan) if span.slot is not None]:
        slots += [] if slots[-1:] == [span.slot] else [span.slot or 0]
        fills[span.axis, span.side] = len(slots)  # Where fills meet, the higher number wins.
    row, words = last.length * cell // word, math.prod(a.length for a, _ in levels) * cell // word
    low, high = [(end - source.address) // word for end in source.reach()]
    # A phase and an index are added before they are divided, and both must stay in range.
    periods = [_source(span)[0].period for span in spans(plan)] + [a.size for a, _ in levels]
    big = big or max(words, high - low, *periods) >= 2**30
    bits, wide = 64 if big else 32, [_is_wide(axis) for axis, _ in levels]
    numbers = [words, low, high, *_divisor(row, bits), *_divisor(cell // word, bits)]
    for (axis, stride), is_wide in zip(levels, wide, strict=True):
        sides, (first, stop), step = {s.side: s for s in axis.spans}, axis.inside(), stride // word
        start = sides[0].length if 0 in sides else 0
        numbers += [*_divisor(axis.length, bits), start, start + stop - first]
        numbers += [(first - start) * step, step]
        for side in (0, 1):
            (cycle, phase, run), fill = _source(sides.get(side)), fills.get((axis.axis, side), 0)
            if is_wide:
                numbers += [cycle.first * step, step, fill, phase, cycle.forward]
                numbers += [(cycle.top + cycle.forward) * step, *_divisor(cycle.period, bits)]
            else:
                numbers += [run.start * step, run.step * step, fill, 0, 0, 0, 0, 0, 0]
    wide_levels = sum(1 << k for k, is_wide in enumerate(wide) if is_wide)
    variant = {"WORD": word, "BIG": big, "WIDE": wide_levels, "FILLS": len(slots)}
    return variant, _packed(numbers, big) + bytes(16), slots


def plan_pad(plan: Plan, source: Layout, order: Order, big: bool = False) -> Launch | None:
    """How to fill a 16-byte-aligned output. None if the plan is too large for an argument."""
    levels, cell = _levels(plan, source, order)
    word, last = math.gcd(16, cell, source.address, *[v[1] for v in levels]), levels[-1][0]
    variant, text, slots = _sources(plan, source, levels, cell, word, big)
    if len(text) + 16 * len(slots) > _MOST_BYTES or 16 % source.itemsize:
        return None
    inside = (last.inside()[1] - last.inside()[0]) * cell
    variant["GROUPED"] = cell > word
    variant["BLOCKS"] = word < 16 and levels[-1][1] == cell and inside >= _LONG_ROW
    nbytes = math.prod(axis.length for axis, _ in levels) * cell
    return _launch(variant, levels, text, slots, -(-nbytes // (16 * THREADS)))


def plan_filter(
    plan: Plan, source: Layout, order: Order, one: Filter, bias: Layout | None, big: bool = False
) -> Launch | None:
    """How to filter floats into a dense result. The filter has its weights' Layout in their place.

    None if some array is not aligned to its items, or if the plan is too large for an argument.
    """
    item, weights, bias = source.itemsize, one.weights, bias or Layout(0, (1,), (0,), 0)
    rows = zip(one.axes, weights.shape, one.dilation, weights.strides, strict=True)
    taps = {axis: rest for axis, *rest in rows if axis is not None and rest[0] > 1}
    unpadded = [Axis(i, source.shape[i], 0, source.shape[i], (), False) for i in taps]
    levels, cell = _levels((*unpadded, *plan), source, order)
    levels += [_whole(cell // item, item)] if cell > item else []
    big = big or max(high - low for low, high in (weights.reach(), bias.reach())) >= 2**30 * item
    variant, text, slots = _sources(plan, source, levels, item, item, big)
    numbers, counts, cells, variant["OWN"] = [], [], 1, 0
    for k, (axis, _) in enumerate(levels):
        count, dilation, stride = taps.get(axis.axis, (1, 1, 0))
        dilation = dilation or 0
        counts.append(count if dilation else 1)
        variant["OWN"] |= (not dilation) << k
        length = axis.length - (count - 1) * dilation
        numbers += [*_divisor(length, 64 if variant["BIG"] else 32), counts[k], dilation]
        numbers, cells = [*numbers, stride // item], cells * length
    own = struct.pack("<2Q", weights.address, bias.address)
    own += _packed([cells, bias.strides[0] // item, *numbers], bool(variant["BIG"]))
    places = [n for array in (source, weights, bias) for n in (array.address, *array.strides)]
    if (
        math.gcd(*places) % item
        or len(levels) > 16
        or len(own + text) + 16 * len(slots) > _MOST_BYTES
    ):
        return None
    most = 15 if math.prod(counts) <= _UNROLLED else 1
    variant["TAPS"] = sum(count << 4 * k for k, count in enumerate(counts) if count <= most)
    variant["CELLS"], variant["FILTER_BYTES"] = _CELLS, len(own)
    launch = _launch(variant, levels, text, slots, -(-cells // (THREADS * _CELLS)))
    return launch._replace(plan=own + text)


def _most_terms(shares: list[list[int]]) -> int:
    """The most cells along one level that are added into one. See fold.cu for a Share."""
    return max(
        sum(count for low, cells, _, _, count in shares if low <= cell < low + cells)
        for cell, *_ in shares
    )


def plan_fold(plan: Plan, shape: Shape, order: Order, dtype: Dtype) -> Launch | None:
    """How to fold a dense gradient to that shape.

    None for a wide border, for 2**31 cells, or if one thread would add too many. In a corner, the
    counts of all the levels multiply.
    """
    if dtype.name not in _FLOATS:
        return None
    (kind, word), item = _FLOATS[dtype.name], dtype.bits // 8
    levels, cell = _levels(plan, Layout(0, shape, dense_strides(shape, order, item), item), order)
    levels += [_whole(cell // word, word)] if cell > word else []
    pitch, words = math.prod(a.length for a, _ in levels), math.prod(a.size for a, _ in levels)
    if pitch >= 2**31 or len(levels) > 32 or any(_is_wide(axis) for axis in plan):
        return None
    numbers, terms = [words], 1
    for axis, _ in levels:
        pitch, shares = pitch // axis.length, [[0, axis.size, -axis.start, 1, 1], [0] * 5, [0] * 5]
        for span in [span for span in axis.spans if span.slot is None]:
            run = _source(span)[2]
            (low, high), base = run.cells, span.start - axis.start - run.start * run.step
            shares[1 + span.side] = [low, high - low, base, run.step, 1 if run.step else run.length]
        numbers += [*_divisor(axis.size, 32), pitch, *shares[0], *shares[1], *shares[2]]
        terms *= _most_terms(shares)
    if terms > LONGEST_SUM:
        return None
    variant = {"FLOAT": kind, "CELLS": _CELLS, "BIG": 0}
    return _launch(variant, levels, _packed(numbers, False), [], -(-words // (THREADS * _CELLS)))


@lru_cache(maxsize=256)
def source_text(variant: Variant) -> str:
    """A kernel's source. Only integers are added to the files."""
    with loading:
        import pkgutil  # It is slow to import, and most programs launch nothing.
    kernel = "filter.cu" if "TAPS" in dict(variant) else "pad.cu"
    files = ["indices.cu", *(["fold.cu"] if "FLOAT" in dict(variant) else ["sources.cu", kernel])]
    text = b"".join(pkgutil.get_data(__package__ or "", name) or b"" for name in files).decode()
    return "".join(f"#define {name} {value:d}\n" for name, value in variant) + text
