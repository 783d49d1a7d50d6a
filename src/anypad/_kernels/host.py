"""The launcher of the C kernel, which is optional."""

import math
import os
import struct
from functools import cache
from importlib import import_module
from typing import Any

from .geometry import Geometry

try:
    kernel: Any = import_module("._host", __package__)
except ImportError:
    kernel = None

_PATTERN = 256  # bytes of each fill that the kernel gets ready-made
_BYTES_PER_THREAD = 1 << 20  # below this, starting a thread costs more than it saves
_MOST_THREADS = 8  # memory is saturated by then


@cache
def _last_cache() -> int:
    """The bytes of cache that one core can count on. sysconf gives a whole socket's."""
    try:
        with open("/sys/devices/system/cpu/cpu0/cache/index3/size", "rb") as file:
            return min(int(file.read().strip().removesuffix(b"K")) << 10, 64 << 20)
    except (OSError, ValueError):
        return 32 << 20


def streams(nbytes: int) -> bool:
    """Whether to write an output past the cache, since it would not fit there with its input."""
    return nbytes >= 4 << 20 and 2 * nbytes > _last_cache()


def program(layout: Geometry) -> bytes:
    """A geometry as the kernel reads it; `read_plan` in c/plan.h is the other end."""
    patterns = [fill * -(-_PATTERN // len(fill)) for fill in layout.fills]
    numbers = [len(layout.levels), layout.cell, len(patterns), len(patterns[0]) if patterns else 0]
    numbers.append(streams(layout.cell * math.prod(level.length for level in layout.levels)))
    for stride, before, inside, after in layout.levels:
        numbers += (stride, *before, *inside, *after)
    return struct.pack(f"{len(numbers)}q", *numbers) + b"".join(patterns)


def useful_threads(nbytes: int) -> int:
    return max(1, min(nbytes // _BYTES_PER_THREAD, _MOST_THREADS))


def allowed_threads() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS if that is fewer."""
    usable = getattr(os, "sched_getaffinity", None)
    cores = len(usable(0)) if usable else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) > 0 else cores
