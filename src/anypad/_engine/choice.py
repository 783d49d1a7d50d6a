"""The one choice between the ways to run a pad: for a request, and then for a job.

Each way says for itself whether it applies, and none of them knows of another's place in the order.
"""

from functools import partial
from typing import TYPE_CHECKING

from .._adapters.tracing import importing
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.planner import Request
from . import shortcuts
from .shortcuts import Shortcuts

if TYPE_CHECKING:
    from .job import Job, Program


def shortcuts_for(lib: Adapter, x: Array, request: Request) -> Shortcuts:
    """The ways straight to the C kernel. A call that none of them takes becomes a job."""
    on_host = _shortcuts_on_host(lib, x, request)
    if lib.cuda is None or lib.memory is None or not lib.cuda.is_usable():
        return on_host
    with importing():
        from . import cuda_shortcuts
    on_cuda = cuda_shortcuts.shortcuts_for(lib, x, request, choose)
    # A request serves every device. Its later arrays mostly lie where its first does.
    first, second = (on_cuda, on_host) if lib.memory.place(x) == "cuda" else (on_host, on_cuda)
    return Shortcuts(first.without_out + second.without_out, first.with_out + second.with_out)


def _shortcuts_on_host(lib: Adapter, x: Array, request: Request) -> Shortcuts:
    memory = lib.memory
    modes = shortcuts.kernel_modes(lib, x, request)
    if memory is None or not modes:
        return Shortcuts()
    direct = shortcuts.whole(lib, memory, x, request, modes)
    if direct is None:
        direct = shortcuts.with_uniform_borders(lib, memory, x, request, modes)
    if direct is None:
        return Shortcuts()
    in_place = partial(shortcuts.writing, memory, direct)
    if request.task == "halo":
        return Shortcuts(without_out=(in_place,))
    recorded = shortcuts.recorded(lib, memory, x, request, modes)
    return Shortcuts((direct,) if recorded is None else (direct, recorded), (in_place,))


def _by_an_executor(job: "Job") -> "Program | None":
    """The program of the first executor that takes a job. None if all decline its `out`."""
    with importing():
        from .executors import blocks, compiled, cuda, host, native, portable, sharded
    for executor in (sharded, host, cuda, blocks, native, compiled):
        program: Program | None = executor.prepare(job)
        if program is not None:
            return program
    return portable.prepare(job) if job.out is None else None


def choose(job: "Job") -> "Program":
    """The program that runs a job."""
    with importing():  # A program whose calls all take a shortcut loads no executor.
        from . import around
        from .executors import lanes
    if job.out is None or job.may_write_out():
        if job.function is not None:
            return lanes.prepare(job, job.function, choose(job.within_zeros()))
        if around.can_record(job):
            return around.recorded(job, choose)
        program = _by_an_executor(job)
        if program is not None:
            if around.needs_wider_gradient(job):
                return around.with_wider_gradient(job, program, choose)
            return program
    return around.then_stored(job.lib, choose(job.without_out()))
