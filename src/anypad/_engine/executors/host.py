"""The executor for host memory: the C kernel, for a call that Python has checked."""

from ..._core.array import Array
from ..._core.memory import OUTSIDE_ITS_STORAGE
from ..._core.plan import Span, Values, spans
from ..._core.values import rank
from ..._kernels.host import item_type, kernel_for
from ..._kernels.packing import WIDEST_FORMULA, ItemType
from ..._modes.copying import copies, only_copies
from ..job import Fills, Job, KernelRun, Program
from . import blocks


def _is_ordinary(value: Array, ndim: int) -> bool:
    """Whether a formula can read a value, which a mode may have put into a form of its own."""
    if isinstance(value, tuple):
        return False
    axes = rank(value)
    return axes is None or axes <= ndim


def _can_make(item: ItemType, span: Span, values: Values) -> bool:
    if copies(span.mode) or item.reduction(span.mode):
        return True
    formula = item.formula(span.mode)
    if formula is None:
        return False
    if span.slot is not None and not _is_ordinary(values[span.slot], item.ndim):
        return False
    per_cell, offset = formula.widest
    widest = min(per_cell * span.size + offset, WIDEST_FORMULA)
    return span.size > 1 and span.width <= widest


def _suits_the_kernel(job: Job) -> bool:
    if job.place != "host" or not job.suits_a_kernel():
        return False
    if job.is_one_pass():
        return True
    if not job.plan or job.task not in ("pad", "halo"):
        return False
    item = item_type(job.lib, job.x)
    return all(_can_make(item, span, job.values) for span in spans(job.plan))


def _extent(job: Job) -> dict[int, tuple[int, int]]:
    """A window's bounds, or else the widths."""
    if job.task == "window":
        return {axis.axis: (axis.start, axis.stop) for axis in job.plan}
    return {axis.axis: (-axis.start, axis.stop - axis.size) for axis in job.plan}


def prepare(job: Job) -> Program | None:
    lib = job.lib
    task = job.task
    plan = job.plan
    if lib.memory is None or not _suits_the_kernel(job):
        return None
    sides = {(span.axis, span.side): (span.mode, span.slot) for span in spans(plan)}
    kernel = kernel_for(lib, job.x, task, sides, lib.memory.locate, checked=True)
    if kernel is None:
        return None
    extent = _extent(job)
    computes = not only_copies(plan)

    def with_fills(fills: Fills) -> KernelRun:
        return lambda x, out: kernel(x, extent, fills, out)

    launch = job.kernel_program(with_fills)

    def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
        result: Array | None = launch(x, values, out)
        if result is not None:
            return result
        # The kernel declines a checked call for two reasons. If a float went out of range or was
        # invalid, the library does the work again, so that it can warn. Else memory is missing.
        again = blocks.prepare(Job(task, lib, x, plan, values, out)) if computes else None
        if again is None:
            raise ValueError(OUTSIDE_ITS_STORAGE)
        return again(x, values, out)

    return program
