"""The launcher of the CUDA kernels: the variant, the by-value plan and the grid."""

import math
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from .._core.layout import Memory
from .._core.maps import Cycle, runs
from .geometry import Geometry, Level, Stretch, whole

THREADS = 256
_MOST_BYTES = 4000  # a kernel's arguments may take 4 kB
_LONG_ROW = 256  # bytes; in shorter rows nearly every warp also meets a border
_CELLS = 4  # that one thread of the fold makes
_LONGEST_SUM = 1024  # cells; one thread adds up a whole edge border
# The fold's number for each dtype's float, and its bytes.
_FLOATS = {
    "bfloat16": (0, 2), "float16": (1, 2), "float32": (2, 4), "complex64": (2, 4),
    "float64": (3, 8), "complex128": (3, 8),
}  # fmt: skip

Variant = tuple[tuple[str, int], ...]


class Launch(NamedTuple):
    variant: Variant
    plan: bytes
    blocks: int


def _launch(own: dict[str, int], levels: list[Level], plan: bytes, blocks: int) -> Launch:
    padded = sum(1 << k for k, level in enumerate(levels) if not level.plain)
    variant = {
        **own,
        "RANK": len(levels),
        "PADDED": padded,
        "THREADS": THREADS,
        "PLAN_BYTES": len(plan),
    }
    return Launch(tuple((name, int(value)) for name, value in variant.items()), plan, blocks)


def _divisor(value: int, bits: int) -> list[int]:
    """The value, and m and s for which n // value == (mulhi(n, m) + n) >> s."""
    shift = (value - 1).bit_length()
    return [value, ((1 << shift) - value << bits) // value + 1, shift]


def _is_wide(stretch: Stretch) -> bool:
    if stretch.slot >= 0:
        return False
    parts = runs(Cycle(*stretch[3:]), stretch.phase, stretch.length)
    return len(parts) > 1 or sum(run.length for run in parts) < stretch.length


def _border(stretch: Stretch, step: int, wide: bool, bits: int) -> list[int]:
    length, slot, phase, first, forward, top, backward = stretch
    if wide:
        period = _divisor(forward + backward, bits)
        return [first * step, step, slot + 1, phase, forward, (top + forward) * step, *period]
    run = runs(Cycle(first, forward, top, backward), phase, max(length, 1))[0]
    return [run.start * step, run.step * step, slot + 1, 0, 0, 0, 0, 0, 0]


def _level(level: Level, word: int, wide: bool, bits: int) -> list[int]:
    step, start = level.stride // word, level.before.length
    return [
        *_divisor(level.length, bits),
        *(start, start + level.inside.length, (level.inside.first - start) * step, step),
        *_border(level.before, step, wide, bits),
        *_border(level.after, step, wide, bits),
    ]


def plan_launch(layout: Geometry, source: Memory, big: bool = False) -> Launch | None:
    """How to fill a 16-byte-aligned output. None if the plan is too large for an argument."""
    levels, cell, fills = layout
    word = math.gcd(16, cell, source.address, *[level.stride for level in levels])
    row = levels[-1].length * cell // word
    words = row * math.prod(level.length for level in levels[:-1])
    low, high = [(end - source.address) // word for end in source.reach()]
    # A phase and an index are added before they are divided, and both must stay in range.
    periods = [s.forward + s.backward for level in levels for s in level[1:]]
    big = big or max(words, high - low, *periods) >= 2**30
    bits = 64 if big else 32
    wide = [_is_wide(level.before) or _is_wide(level.after) for level in levels]
    numbers = [words, low, high, *_divisor(row, bits), *_divisor(cell // word, bits)]
    for level, is_wide in zip(levels, wide, strict=True):
        numbers += _level(level, word, is_wide, bits)
    plan = struct.pack(f"<{len(numbers)}{'Q' if big else 'I'}", *[n % 2**bits for n in numbers])
    plan += bytes(16) + b"".join(fill * (16 // len(fill)) for fill in fills)
    if len(plan) > _MOST_BYTES or 16 % source.itemsize:
        return None
    last = levels[-1]
    variant = {
        "WORD": word,
        "BIG": big,
        "WIDE": sum(1 << k for k, is_wide in enumerate(wide) if is_wide),
        "GROUPED": cell > word,
        "FILLS": len(fills),
        "BLOCKS": word < 16 and last.stride == cell and last.inside.length * cell >= _LONG_ROW,
    }
    return _launch(variant, levels, plan, -(-words * word // (16 * THREADS)))


def _share(stretch: Stretch, start: int) -> list[int]:
    """What a border that is one run, and begins at padded cell `start`, adds to the result."""
    if stretch.slot >= 0 or not stretch.length:
        return [0] * 5
    (run,) = runs(Cycle(*stretch[3:]), stretch.phase, stretch.length)
    low, high = run.cells
    return [low, high - low, start - run.start * run.step, run.step, 1 if run.step else run.length]


def plan_fold(layout: Geometry, dtype: str) -> Launch | None:
    """How to fold a dense gradient. None for a wide border, or a size beyond 32-bit indices."""
    if dtype not in _FLOATS:
        return None
    kind, word = _FLOATS[dtype]
    levels = [*layout.levels, *([whole(word, layout.cell // word)] if layout.cell > word else [])]
    borders = [stretch for level in levels for stretch in (level.before, level.after)]
    pitch, words = math.prod(v.length for v in levels), math.prod(v.inside.length for v in levels)
    if (
        pitch >= 2**31
        or len(levels) > 32
        or any(_is_wide(s) or s.length > _LONGEST_SUM for s in borders)
    ):
        return None
    numbers = [words]
    for level in levels:
        start, size, pitch = level.before.length, level.inside.length, pitch // level.length
        numbers += [*_divisor(size, 32), pitch, 0, size, start, 1, 1]
        numbers += [*_share(level.before, 0), *_share(level.after, start + size)]
    plan = struct.pack(f"<{len(numbers)}I", *[n % 2**32 for n in numbers])
    variant = {"FLOAT": kind, "CELLS": _CELLS, "BIG": 0}
    return _launch(variant, levels, plan, -(-words // (THREADS * _CELLS)))


def source_text(variant: Variant) -> str:
    """A kernel's source. Only integers are added to the files."""
    import pkgutil

    files = ["indices.cu", "fold.cu" if "FLOAT" in dict(variant) else "pad.cu"]
    text = b"".join(pkgutil.get_data(__name__, name) or b"" for name in files).decode()
    return "".join(f"#define {name} {value:d}\n" for name, value in variant) + text


@lru_cache(maxsize=256)
def _kernel(variant: Variant) -> Any:
    import cupy

    return cupy.RawKernel(source_text(variant), "anypad")


def launcher(launch: Launch) -> Callable[[Any, Any], None]:
    """A function of the output and the input, that launches on CuPy's current stream."""
    import numpy

    kernel, grid, block = _kernel(launch.variant), (launch.blocks,), (THREADS,)
    # CuPy passes a structured array of one item by value.
    plan = numpy.frombuffer(launch.plan, [("bytes", "u1", len(launch.plan))])
    return lambda output, source: kernel(grid, block, (output, source, plan))
