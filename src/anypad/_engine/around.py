"""What is put around another program: a copy into `out`, and what autograd needs."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.operations import computable, has_narrow_gradient, with_gradient_of
from .._core.plan import Plan, Span, Values, spans
from .._modes.copying import only_copies
from .job import Job, Program

Chooser: TypeAlias = Callable[[Job], Program]

_FEW_COPIES = 16  # of one cell, whose gradients a narrow float still sums well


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
    is_one_copy = job.task == "pad" and not job.array_values and job.is_one_pass()
    return is_one_copy and len(job.plan) > 0 and memory.place_when_recorded(job.x) is not None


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


def _gathers_many_copies(job: Job, span: Span) -> bool:
    sizes = job.lib.sizes
    if not span.mode.copies_cells or sizes.at_least(_FEW_COPIES, span.length):
        return False
    # A padded edge is a broadcast, whose gradient is a wide sum. PyTorch, the one library with
    # both gradients and a `memory`, may gather it or use its own operator instead.
    if span.mode.repeats_edge and job.task == "pad" and job.lib.memory is None:
        return False
    few = _FEW_COPIES * span.mode.cycle(sizes, span.size, span.side).period
    return not sizes.at_least(few, span.length)


def needs_wider_gradient(job: Job) -> bool:
    """Whether the library would sum the gradients of many copies of a cell in a narrow float."""
    if job.task not in ("pad", "window") or not has_narrow_gradient(job.lib, job.x):
        return False
    memory = job.lib.memory
    if memory is not None and not job.tracked and memory.place_when_recorded(job.x) is not None:
        return False  # `recorded` gives it a gradient.
    gathers_many = [_gathers_many_copies(job, span) for span in spans(job.plan)]
    return only_copies(job.plan) and any(gathers_many)


def with_wider_gradient(job: Job, narrow: Program, choose: Chooser) -> Program:
    """Run such a job on wider floats too."""
    lib = job.lib

    def program(x: Array, values: Values, out: "Array | None" = None) -> Array:
        wide_x = computable(lib, x)
        wide_values = [computable(lib, one) if lib.owns(one) else one for one in values]
        wide = choose(Job(job.task, lib, wide_x, job.plan, wide_values))(wide_x, wide_values)
        copies = narrow(x, values)
        return lib.finish(with_gradient_of(lib, copies, wide), x, lib.shape(copies))

    return program
