"""The launch of pad.cu. For an ordinary call, c/cuda_launch.c makes the same."""

import math
import struct

from ..._core.memory import Layout, Order
from ..._core.plan import Plan
from .launch import (
    MOST_ARGUMENT_BYTES,
    STORE_BYTES,
    THREADS,
    Launch,
    Variant,
    blocks_for,
    variant_of,
)
from .levels import levels_of
from .sources import plan_sources

_LONG_ROW = 256  # bytes; in shorter rows nearly every warp also meets a border
# Those that c/cuda_launch.h lists, in its order.
MACROS = ("WORD", "WIDE", "FILLS", "GROUPED", "BLOCKS", "RANK", "PADDED", "PLAN_BYTES")


def variant_from_c(packed: bytes) -> Variant:
    """The variant of a launch that the C kernel has planned."""
    macros = dict(zip(MACROS, struct.unpack(f"={len(MACROS)}q", packed), strict=True))
    return tuple(sorted({**macros, "BIG": 0, "THREADS": THREADS}.items()))


def plan_pad(plan: Plan, source: Layout, order: Order, big: bool = False) -> Launch | None:
    """How to fill a 16-byte-aligned output.

    None if the plan is too large for an argument, or if whole items do not fill 16 bytes.
    """
    if STORE_BYTES % source.itemsize != 0:
        return None
    levels, cell = levels_of(plan, source, order)
    strides = [level.stride for level in levels]
    word = math.gcd(STORE_BYTES, cell, source.address, *strides)
    sources = plan_sources(plan, source, levels, cell, word, big)
    if sources.plan_bytes > MOST_ARGUMENT_BYTES:
        return None

    row = levels[-1]
    start, stop = row.axis.inside()
    has_long_rows = row.stride == cell and (stop - start) * cell >= _LONG_ROW
    macros = {
        **sources.macros,
        "GROUPED": cell > word,
        "BLOCKS": word < STORE_BYTES and has_long_rows,
    }
    variant = variant_of(macros, levels, sources.plan_bytes)
    nbytes = math.prod([level.axis.length for level in levels]) * cell
    return Launch(variant, sources.plan, sources.slots, blocks_for(nbytes, STORE_BYTES))
