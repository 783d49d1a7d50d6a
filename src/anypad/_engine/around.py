"""What is put around another program: a copy into `out`, and the record for autograd."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import Plan, Values
from .job import Job, Program

Chooser: TypeAlias = Callable[[Job], Program]


def then_stored(lib: Adapter, make: Program) -> Program:
    """Make the result apart from `out`, so that whatever watches sees one ordinary write."""

    def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
        assert out is not None
        lib.overwrite(out, make(x, values))
        return out

    return program


class Adjoint:
    """The backward pass of a plan that only copies. It reads no argument of the call again."""

    def __init__(self, lib: Adapter, plan: Plan, choose: Chooser) -> None:
        self.lib = lib
        self.plan = plan
        self.choose = choose
        # The last gradient's signature and program are one object, as threads may share it.
        self.last: tuple[Hashable, Program | None] = None, None

    def __call__(self, grad: Array, needed: Sequence[bool]) -> tuple[Array]:
        signature = self.lib.signature(grad)
        last_signature, program = self.last
        if program is None or signature is None or signature != last_signature:
            program = self.choose(Job("adjoint", self.lib, grad, self.plan, []))
            self.last = signature, program
        return (program(grad, []),)


def can_record(job: Job) -> bool:
    """Whether autograd is recording a job whose gradient is its plan's adjoint."""
    memory = job.lib.memory
    if not job.tracked or memory is None:
        return False
    only_copies = job.task == "pad" and not job.array_values and job.is_one_pass()
    return only_copies and len(job.plan) > 0 and memory.place_when_recorded(job.x) is not None


def recorded(job: Job, choose: Chooser) -> Program:
    """Run such a job out of autograd's sight, and give it that gradient."""
    memory = job.lib.memory
    assert memory is not None
    job.tracked = False
    forward = choose(job)
    backward = Adjoint(job.lib, job.plan, choose)

    def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
        return memory.record(lambda: forward(x, values), backward, (), x)

    return program
