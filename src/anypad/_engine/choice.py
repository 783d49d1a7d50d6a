"""The one choice between the ways to run a plan."""

from collections.abc import Hashable, Sequence

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.memory import Memory
from .._core.plan import Plan, Values
from .executors import blocks, compiled, cuda, host, lanes, native, portable, sharded
from .job import Job, Program

# The fastest comes first. What none of them takes is left to the portable executor.
EXECUTORS = (sharded, compiled, host, cuda, blocks, native)


def choose(job: Job) -> Program:
    """The program that runs a job."""
    if job.out is not None and (job.tracked or not job.place or job.function is not None):
        return _then_stored(job)
    if job.function is not None:
        within_zeros = choose(Job(job.task, job.lib, job.x, job.plan, job.values))
        return lanes.prepare(job, job.function, within_zeros)
    memory = job.lib.memory
    if job.tracked and memory is not None and _suits_the_adjoint(memory, job):
        return _recorded(memory, job)
    for executor in EXECUTORS:
        program: Program | None = executor.prepare(job)
        if program is not None:
            return program
    return portable.prepare(job) if job.out is None else _then_stored(job)


def _then_stored(job: Job) -> Program:
    """Make the result apart from `out`, so that whatever watches sees one ordinary write."""
    make = choose(Job(job.task, job.lib, job.x, job.plan, job.values, None, job.function))

    def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
        assert out is not None
        out[...] = make(x, values)
        return out

    return program


class Adjoint:
    """The backward pass of a plan that only copies. It reads no argument of the call again."""

    def __init__(self, lib: Adapter, plan: Plan) -> None:
        self.lib = lib
        self.plan = plan
        # The last gradient's signature and program are one object, as threads may share it.
        self.last: tuple[Hashable, Program | None] = None, None

    def __call__(self, grad: Array, needed: Sequence[bool]) -> tuple[Array]:
        signature = self.lib.signature(grad)
        last_signature, program = self.last
        if program is None or signature is None or signature != last_signature:
            program = choose(Job("adjoint", self.lib, grad, self.plan, []))
            self.last = signature, program
        return (program(grad, []),)


def _suits_the_adjoint(memory: Memory, job: Job) -> bool:
    only_copies = job.task == "pad" and not job.array_values and job.is_one_pass()
    return only_copies and len(job.plan) > 0 and memory.place_when_recorded(job.x) is not None


def _recorded(memory: Memory, job: Job) -> Program:
    """Run the job out of autograd's sight, and give it the plan's adjoint as its gradient."""
    job.tracked = False
    forward = choose(job)
    backward = Adjoint(job.lib, job.plan)

    def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
        return memory.record(lambda: forward(x, values), backward, (), x)

    return program
