"""The executor for host memory: the C kernel, for a call that Python has checked."""

from ..._core.array import Array
from ..._core.plan import Span, Values, spans
from ..._kernels.host import items_of, kernel_for
from ..._kernels.packing import WIDEST_FORMULA, Items
from ..._modes.copying import copies
from ..job import Job, Program
from . import blocks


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
