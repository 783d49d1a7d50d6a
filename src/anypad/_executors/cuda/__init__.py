"""The executor for CUDA memory: one launch for a plan that only copies, or for its adjoint."""

from collections.abc import Callable

from ..._core.adapter import Array
from .. import settings
from ..job import Job, Program
from .launch import THREADS, plan_fold, plan_pad, source_text


def prepare(job: Job) -> Program | None:
    memory, x, plan, folds = job.lib.memory, job.x, job.plan, job.task == "adjoint"
    if memory is None or job.place != "cuda" or job.array_values:
        return None
    if not job.is_one_pass() or not job.suits_a_kernel():
        return None
    source, order, shape = memory.layout(x), memory.order(x), job.result_shape()
    if job.out is not None:
        order = memory.layout(job.out).dense_order() or order
    if folds:
        launch = plan_fold(plan, shape, order, job.lib.dtype(x)) if settings.UNPROVEN else None
    else:
        aligned = job.out is None or memory.layout(job.out).address % 16 == 0
        launch = plan_pad(plan, source, order) if aligned else None
    bind = launch and memory.cuda_kernel(source_text(launch.variant), x)
    if launch is None or bind is None:
        return None

    def with_fills(fills: list[bytes]) -> Callable[..., Array]:
        start = bind(launch.argument(fills), launch.blocks, THREADS)

        def run(x: Array, out: Array) -> Array:
            out = memory.empty(x, shape, order) if out is None else out
            start(out, x)
            return out

        return run

    return job.kernel_program(with_fills)
