"""The executor for CUDA memory: one launch for a plan that only copies, or for its adjoint."""

import warnings
from collections.abc import Callable

from ..._core import settings
from ..._core.array import Array
from ..._core.memory import Order
from ..._core.sizes import Shape
from ..._kernels.cuda.adjoint import plan_adjoint
from ..._kernels.cuda.launch import STORE_BYTES, THREADS, Launch, source_text
from ..._kernels.cuda.pad import plan_pad
from ..cache import CUDA_KERNELS
from ..job import Fills, Job, KernelRun, Program

# For each library that has tried a kernel: the first thing that went wrong, or "" if nothing has.
FAILURES: dict[str, str] = {}


def _loaded(job: Job, launch: Launch) -> Callable[..., Callable[..., None]] | None:
    """The kernel's `bind`, or None. A library's first failure is shown as a warning."""
    assert job.lib.memory is not None
    name = job.lib.name
    # CuPy's devices cannot be hashed, but their text has their number.
    key = job.lib, str(job.lib.device(job.x)), launch.variant
    bind = CUDA_KERNELS.get(key)
    if bind is None:
        bind = job.lib.memory.cuda_kernel(source_text(launch.variant), job.x)
        CUDA_KERNELS.keep(key, bind)
    shown = FAILURES.setdefault(name, "")
    if not isinstance(bind, str):
        return bind
    if not shown:
        warnings.warn(
            f"anypad could not build its CUDA code for {name}, and uses ordinary operators, "
            f"which give the same results more slowly. The cause:\n{bind}",
            RuntimeWarning,
            stacklevel=1,
        )
        FAILURES[name] = bind  # Where the warning is made an error, every call raises it.
    return None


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
    assert memory is not None
    if launch is None:
        return None
    bind = _loaded(job, launch)
    if bind is None:
        return None

    def with_fills(fills: Fills) -> KernelRun:
        start = bind(launch.argument(fills), launch.blocks, THREADS)

        def run(x: Array, out: "Array | None") -> Array:
            if out is None:
                out = memory.empty(x, shape, order)
            start(out, x)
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
