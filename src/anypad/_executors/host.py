"""The executor for host memory: the C kernel, which is optional.

The kernel reads a call's widths, fills and memory itself, and plans it afresh each time. It gives
None for anything out of the ordinary, so that Python raises every error.
"""

import struct
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

from .._core.adapter import Adapter, Array
from .._core.memory import Memory
from .._core.plan import spans
from .._core.planner import Request
from .._modes.borders import LONGEST_SUM
from .._modes.copying import Copying, copies
from . import settings
from .job import Job, Program

try:
    kernel: Any = import_module("._host", __package__)
except ImportError:
    kernel = None

# The numbers of c/request.h.
_TASKS = {"pad": 0, "window": 1, "adjoint": 2}
_OTHER, _BYTES, _FLOAT = 0, 1, 5
_FORMATS = {"bool": 2, "int": 3, "uint": 4, "float": _FLOAT, "complex": _FLOAT}
_CYCLE, _UNNAMED = -1, -2
_MOST_AXES = 64

_MOST_THREADS = 8  # Memory is saturated by then.
_FOLDED = {"float32": 4, "complex64": 4, "float64": 8, "complex128": 8}  # bytes in one float


@cache
def last_cache() -> int:
    """The bytes of cache that one core can count on. sysconf gives a whole socket's."""
    try:
        with open("/sys/devices/system/cpu/cpu0/cache/index3/size", "rb") as file:
            return min(int(file.read().strip().removesuffix(b"K")) << 10, 64 << 20)
    except (OSError, ValueError):
        return 32 << 20


def _threads_for(memory: Memory, nbytes: int) -> tuple[int, int, bool]:
    """The threads for a large output, their lender, and whether to write around the cache."""
    count, lender = memory.threads()
    # OpenMP ends the threads that a smaller team leaves out, so it gets all of them.
    count = count if lender else min(count, nbytes // settings.THREAD_BYTES, _MOST_THREADS)
    return count, lender, nbytes >= settings.STREAMED_BYTES and 2 * nbytes > last_cache()


def _kernel_for(
    lib: Adapter, x: Array, task: str, sides: Any, request: Request | None = None
) -> Callable[..., Array] | None:
    """The kernel as `run(x, extent, fills, out)`, or None if it cannot take such arrays.

    `sides` maps (axis, side) to a mode and its slot. With no request, the arguments have been
    checked, and the fills are bytes.
    """
    memory, dtype, native = lib.memory, lib.dtype(x), getattr(x.dtype, "isnative", True)
    word = _FOLDED.get(dtype.name, 0) if native else 0
    if kernel is None or memory is None or x.ndim > _MOST_AXES or (task == "adjoint" and not word):
        return None
    number = _FORMATS.get(dtype.kind, _OTHER) if native and dtype.bits >= 8 else _OTHER
    if number == _FLOAT and not (dtype.digits and dtype.has_infinity):  # It is not IEEE 754's.
        number = _OTHER
    selected = None if request is None else request.selected
    rows = range(x.ndim) if selected is None else selected
    code = [_TASKS[task], x.ndim, x.itemsize, number if request else _BYTES]
    code += [dtype.bits // (2 if dtype.kind == "complex" else 1), dtype.digits, len(rows)]
    code += [task != "window" and len(selected or ()) == 2, bool(request and request.bare_pair)]
    code += [word, LONGEST_SUM, 2 * settings.THREAD_BYTES]
    for axis in range(x.ndim):
        code.append(rows.index(axis) if axis in rows else -1)
        for side in (0, 1):
            mode, slot = sides.get((axis, side), (None, _UNNAMED))
            terms = (mode.before, mode.after)[side] if isinstance(mode, Copying) else [(0, 0)] * 4
            code += [_CYCLE if slot is None else slot, *[n for term in terms for n in term]]
    locate = memory.locate_if_free if request else memory.locate
    functions = locate, memory.address, memory.new, memory.empty, partial(_threads_for, memory)
    return partial(kernel.run, struct.pack(f"{len(code)}q", *code), *functions)


def shortcut(lib: Adapter, x: Array, request: Request) -> Callable[..., Array] | None:
    """The kernel for a request that only copies. It takes the caller's own widths and fills."""
    sides = {(axis, i): pair[i] for axis, pair in request.sides.items() for i in (0, 1)}
    no_axis = x.ndim == 0 or request.selected == []
    if settings.PURE or request.task not in _TASKS or lib.memory is None or no_axis:
        return None
    movable = lib.memory.locate_if_free is not None or lib.memory.place(x) == "host"
    suited = movable and all(copies(mode) for mode, _ in sides.values())
    return _kernel_for(lib, x, request.task, sides, request) if suited else None


def prepare(job: Job) -> Program | None:
    memory, plan, folds = job.lib.memory, job.plan, job.task == "adjoint"
    if memory is None or job.place != "host" or not job.suits_a_kernel():
        return None
    sides = {(span.axis, span.side): (span.mode, span.slot) for span in spans(plan)}
    run = _kernel_for(job.lib, job.x, "adjoint" if folds else "window", sides)
    extent = {a.axis: (-a.start, a.stop - a.size) if folds else (a.start, a.stop) for a in plan}

    def launch(fills: list[Any], x: Array, out: Array) -> Array:
        result = run and run(x, extent, fills, out)
        if result is None:
            raise ValueError("the array reaches outside its storage, which may have been freed")
        return result

    return None if run is None else job.kernel_program(lambda fills: partial(launch, fills))
