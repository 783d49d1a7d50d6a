"""The ways to run a plan, and the one choice between them."""

from typing import Any

from .._core.array import Array
from .._core.plan import Values
from .executors import blocks, compiled, cuda, host, native, portable, sharded
from .job import Job, Program

# The fastest comes first. Each `prepare` gives None for a job that it does not apply to.
EXECUTORS = (sharded, compiled, host, cuda, blocks, native)


def choose(job: Job) -> Program:
    """The program that runs a job."""
    if job.out is not None and (job.tracked or not job.place):
        return _then_stored(job)
    simple = job.task == "pad" and job.plan and not job.array_values and job.is_one_pass()
    memory = job.lib.memory
    if job.tracked and simple and memory is not None and memory.place_when_recorded(job.x):
        return _with_adjoint(job)
    for executor in EXECUTORS:
        program: Program | None = executor.prepare(job)
        if program is not None:
            return program
    return portable.prepare(job) if job.out is None else _then_stored(job)


def _then_stored(job: Job) -> Program:
    """Make the result apart from `out`, so that whatever watches sees one ordinary write."""
    make = choose(Job(job.task, job.lib, job.x, job.plan, job.values))

    def program(x: Array, values: Values, out: Array) -> Array:
        out[...] = make(x, values)
        return out

    return program


def _with_adjoint(job: Job) -> Program:
    """Run the job out of autograd's sight, and give it the plan's adjoint as its gradient."""
    lib, plan, memory = job.lib, job.plan, job.lib.memory
    assert memory is not None
    job.tracked = False
    forward, none = choose(job), Values()
    last: list[Any] = [(None, None)]  # the last gradient's signature, and the program for it

    def backward(grad: Array) -> Array:
        signature, (known, fold) = lib.signature(grad), last[0]
        if signature is None or signature != known:
            fold = choose(Job("adjoint", lib, grad, plan, none))
            last[0] = signature, fold
        return fold(grad, none)

    return lambda x, values, out=None: memory.record(x, lambda x: forward(x, values), backward)
