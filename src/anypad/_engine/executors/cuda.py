"""The executor for CUDA memory: one launch for a plan that only copies, or for its adjoint."""

from ..._core import settings
from ..._core.array import Array
from ..._core.memory import Order
from ..._core.sizes import Shape
from ..._kernels.cuda.adjoint import plan_adjoint
from ..._kernels.cuda.launch import STORE_BYTES, THREADS, Launch
from ..._kernels.cuda.pad import plan_pad
from ..cuda_kernels import loaded
from ..job import Fills, Job, KernelRun, Program


def result_order(job: Job) -> Order | None:
    """The order of the result's axes in memory, or None if no kernel here suits the job."""
    memory = job.lib.memory
    if memory is None or job.place != "cuda" or job.array_values:
        return None
    if not job.is_one_pass() or not job.suits_a_kernel():
        return None
    return memory.order(job.x) if job.out is None else memory.layout(job.out).dense_order()


def launching(job: Job, launch: Launch | None, shape: Shape, order: Order) -> Program | None:
    memory = job.lib.memory
    cuda = job.lib.cuda
    assert memory is not None and cuda is not None
    if launch is None:
        return None
    kernel = loaded(job.lib, cuda.device_number(job.x), launch.variant)
    if kernel is None:
        return None

    def with_fills(fills: Fills) -> KernelRun:
        argument = launch.argument(fills)

        def run(x: Array, out: "Array | None") -> Array:
            if out is None:
                out = memory.empty(x, shape, order)
            kernel(out, x, argument, launch.blocks, THREADS)
            return out

        return run

    return job.kernel_program(with_fills)


def prepare(job: Job) -> Program | None:
    memory = job.lib.memory
    order = result_order(job)
    if memory is None or order is None:
        return None
    shape = job.result_shape()
    if job.task == "adjoint":
        if not settings.UNPROVEN:
            return None
        launch = plan_adjoint(job.plan, shape, order, job.lib.dtype(job.x))
    else:
        if job.out is not None and memory.layout(job.out).address % STORE_BYTES != 0:
            return None
        launch = plan_pad(job.plan, memory.layout(job.x), order)
    return launching(job, launch, shape, order)
