"""The C kernel, which is optional: loading it, and binding it to a request.

It reads a call's widths, values and memory itself, and plans it afresh each time. It gives None for
anything out of the ordinary, so that Python raises every error.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.memory import Memory
from .._modes import VALUE_OPTIONS
from .._modes.boundary import FIELDS
from .packing import MOST_AXES, Items, Operation, pack

try:
    kernel: Any = import_module("._host", __package__)
except ImportError:
    kernel = None

_MOST_THREADS = 8  # Memory is saturated by then.


@cache
def last_cache() -> int:
    """The bytes of cache that one core can count on. sysconf gives a whole socket's."""
    try:
        with open("/sys/devices/system/cpu/cpu0/cache/index3/size", "rb") as file:
            return min(int(file.read().strip().removesuffix(b"K")) << 10, 64 << 20)
    except (OSError, ValueError):
        return 32 << 20


def _threads_for(memory: Memory, nbytes: int, read: int) -> tuple[int, int, bool]:
    """The threads for a large output, their lender, and whether to write around the cache.

    `read` is the bytes that the input spans.
    """
    count, lender = memory.threads()
    # OpenMP ends the threads that a smaller team leaves out, so it gets all of them.
    count = count if lender else min(count, nbytes // settings.STARTED_BYTES, _MOST_THREADS)
    spills = nbytes >= settings.STREAMED_BYTES and nbytes + min(read, nbytes) > last_cache()
    return count, lender, spills and kernel.streaming_pays()


def bind_recall(kept: dict[type, Any]) -> tuple[Callable[..., Array], Callable[..., Any]]:
    """The functions of c/recall.h, for shortcuts that are kept by the array's type and a key."""
    if kernel is None:
        return (lambda *_: None,) * 2
    return kernel.bind_recall(kept, FIELDS, VALUE_OPTIONS)  # type: ignore[no-any-return]


def items_of(lib: Adapter, x: Array) -> Items:
    return Items(lib.dtype(x), x.itemsize, getattr(x.dtype, "isnative", True), x.ndim)


def kernel_for(
    lib: Adapter, x: Array, task: Operation, sides: Any, locate: Any, **flags: Any
) -> Callable[..., Array] | None:
    """The kernel as `run(x, extent, values, out)`, or None if it cannot take such arrays."""
    memory, items = lib.memory, items_of(lib, x)
    if kernel is None or memory is None or x.ndim > MOST_AXES:
        return None
    if task == "adjoint" and not items.word:
        return None
    if task in ("filter", "tap sums") and items.word != items.itemsize:
        return None
    functions = locate, memory.address, memory.allocate, memory.empty
    team = partial(_threads_for, memory)
    return kernel.bind(pack(items, task, sides, **flags), *functions, team)  # type: ignore[no-any-return]
