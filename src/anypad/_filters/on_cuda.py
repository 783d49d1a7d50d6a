"""One filter, with its borders, in one launch on CUDA memory."""

from .._core.array import Array
from .._core.sizes import shrunk
from .._engine.executors import cuda
from .._engine.job import Job
from .._kernels.cuda.filter import PlacedFilter, plan_filter
from .._kernels.filters import Filter, halos_of


def filter_on_cuda(job: Job, one: Filter, bias: Array | None) -> Array | None:
    """The job's padded array, filtered, or None. The weights and the bias are like the array."""
    memory = job.lib.memory
    order = cuda.result_order(job)
    if memory is None or order is None or job.lib.dtype(job.x).name not in ("float32", "float64"):
        return None
    if any(array is not None and memory.place(array) != "cuda" for array in (one.weights, bias)):
        return None
    placed = PlacedFilter(memory.layout(one.weights), one.axes, one.dilation)
    placed_bias = None if bias is None else memory.layout(bias)
    launch = plan_filter(job.plan, memory.layout(job.x), order, placed, placed_bias)
    shape = shrunk(job.result_shape(), halos_of((one,)))
    program = cuda.launching(job, launch, shape, order)
    return None if program is None else program(job.x, job.values, job.out)
