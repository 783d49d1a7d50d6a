"""The executor for host memory: the C kernel, which is optional.

The kernel reads a call's widths, values and memory itself, and plans it afresh each time. It gives
None for anything out of the ordinary, so that Python raises every error.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

from .._core.adapter import Adapter, Array
from .._core.memory import Memory
from .._core.plan import Span, Task, Values, spans
from .._modes import VALUE_OPTIONS
from .._modes.boundary import FIELDS
from .._modes.copying import copies
from . import blocks, settings
from .job import Job, Program
from .packing import MOST_AXES, WIDEST_FORMULA, Items, pack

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
    lib: Adapter, x: Array, task: Task, sides: Any, locate: Any, **flags: Any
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


def _can_make(items: Items, span: Span, values: Values) -> bool:
    if copies(span.mode):
        return True
    formula = items.formula(span.mode)
    if formula is None or (span.slot is not None and isinstance(values[span.slot], tuple)):
        return False
    widest = min(formula.widest[0] * span.size + formula.widest[1], WIDEST_FORMULA)
    return bool(span.size > 1 and span.width <= widest)


def prepare(job: Job) -> Program | None:
    lib, memory, task, plan = job.lib, job.lib.memory, job.task, job.plan
    if memory is None or job.place != "host" or not job.suits_a_kernel():
        return None
    one_pass, items = job.is_one_pass(), items_of(lib, job.x)
    if not one_pass and not (plan and task in ("pad", "halo")):
        return None
    if not one_pass and not all(_can_make(items, span, job.values) for span in spans(plan)):
        return None
    sides = {(span.axis, span.side): (span.mode, span.slot) for span in spans(plan)}
    run = kernel_for(lib, job.x, task, sides, memory.locate, checked=True)
    if run is None:
        return None
    crops = task == "window"
    extent = {a.axis: (a.start, a.stop) if crops else (-a.start, a.stop - a.size) for a in plan}
    launch = job.kernel_program(lambda fills: lambda x, out: run(x, extent, fills, out))
    computes = not all(copies(mode) for mode, _ in sides.values())

    def program(x: Array, values: Values, out: Array = None) -> Array:
        result = launch(x, values, out)
        if result is not None:
            return result
        # The kernel declines a checked call for two reasons. If a float went out of range or was
        # invalid, the library does the work again, so that it can warn. Else memory is missing.
        again = blocks.prepare(Job(task, lib, x, plan, values, out)) if computes else None
        if again is None:
            raise ValueError("the array reaches outside its storage, which may have been freed")
        return again(x, values, out)

    return program
