"""The way of every pad: from a call to its request, and then to a kernel or else to a plan.

A request is kept, so that no new shape, width, value or `out` has its modes checked again. The C
kernel needs nothing else. Any other call is planned in Python, and its plan is kept by shape.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from .._adapters import BY_TYPE, as_lists
from .._adapters.tracing import compiling, importing
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import Task
from .._core.planner import Request
from .._kernels import host
from .._kernels.packing import Operation
from . import choice
from .cache import INDEX, REQUESTS, Cache
from .call import Call, Options
from .request import Given, read_request, separate
from .shortcuts import Shortcut, Shortcuts

if TYPE_CHECKING:
    from .job import Prepared
    from .planning import Plans

Binder: TypeAlias = Callable[[Adapter, Array, Request], Shortcuts]

# `recall` gives the result of an ordinary call of a kind that was met before, and None for any
# other call, a malformed one included. No compiler can follow it.
recall, _index_key = host.bind_recall(INDEX)


@dataclass(eq=False)
class Entry:
    """A request, with the kernels and the plans that have been made for it so far."""

    request: Request
    is_plain: bool  # Its arrays are of a type for which kernels and plans may be kept.
    kernels: dict[Hashable, Shortcuts]  # by the operation, and the dtype of the array that it reads
    plans: "Plans | None" = None

    def planner(self) -> "Plans":
        if self.plans is None:
            with importing():  # A program whose calls all suit the C kernel loads no executor.
                from .planning import Plans
            self.plans = Plans(self.request, self.is_plain)
        return self.plans


def _new_entry(task: Task, lib: Adapter, x: Array, call: Call, is_plain: bool) -> Entry:
    request = read_request(task, lib.dtype(x), len(x.shape), call.mode, call.axis, call.options)
    return Entry(request, is_plain, {})


def look_up(task: Task, lib: Adapter, x: Array, call: Call) -> tuple[Entry, Given]:
    """The entry of a call's request, and the values that the caller gave."""
    outline, given = separate(call.mode, call.axis, call.options)
    if lib.compiler is None and compiling():
        return _new_entry(task, lib, x, call, is_plain=False), given
    is_plain = type(x) in BY_TYPE
    key: Hashable
    if is_plain:
        key = task, lib, x.dtype, len(x.shape), outline
    else:
        key = task, lib, lib.dtype(x), len(x.shape), outline
    entry = REQUESTS.get(key)
    if entry is None:
        entry = REQUESTS.keep(key, _new_entry(task, lib, x, call, is_plain))
    return entry, given


def _add_to_index(kernels: tuple[Shortcut, ...], operation: str, x: Array, call: Call) -> None:
    key = _index_key(operation, x, call.extent, call.mode, call.axis, call.options, call.out)
    if key is None:
        return
    known = INDEX.setdefault(type(x), Cache())
    if key not in known:
        known.keep(key, kernels)


def _offer(
    entry: Entry,
    operation: str,
    bind: Binder,
    lib: Adapter,
    x: Array,
    call: Call,
    given: Given,
) -> Array | None:
    """The result of the first of an entry's kernels that takes the call."""
    if not entry.is_plain:
        return None
    key = operation, x.dtype
    bound = entry.kernels.get(key)
    if bound is None:
        bound = entry.kernels[key] = bind(lib, x, entry.request)
    kernels = bound.without_out if call.out is None else bound.with_out
    for kernel in kernels:
        result = kernel(x, as_lists(call.extent), given, call.out)
        if result is not None:
            _add_to_index(kernels, operation, x, call)
            return result
    return None


def offer_operation(
    operation: Operation,
    bind: Binder,
    lib: Adapter,
    x: Array,
    operands: object,
    mode: object,
    axis: object,
    options: Options,
    out: object = None,
) -> Array | None:
    """The result of another of the C kernel's operations on a padded x, or None if it declines.

    The operation reads `operands` in place of widths. `bind` is asked once for each request.
    """
    result: Array | None = recall(operation, x, operands, mode, axis, options, out)
    if result is not None:
        return result
    return offer_as(x, operation, bind, lib, x, Call(x, operands, mode, axis, options, out))


def offer_as(
    like: Array, operation: str, bind: Binder, lib: Adapter, x: Array, call: Call
) -> Array | None:
    """The same without the index, for an operation that pads x as if it had another's dtype."""
    entry, given = look_up("pad", lib, like, call)
    return _offer(entry, operation, bind, lib, x, call, given)


def prepare(task: Task, lib: Adapter, x: Array, call: Call) -> "Prepared":
    """A call, checked and planned, for a function that does more than run it once."""
    entry, given = look_up(task, lib, x, call)
    return entry.planner().prepare(lib, x, call, given)


def run(task: Task, lib: Adapter, x: Array, call: Call) -> object:
    """The result of a call on x, which is the call's array as its library has it."""
    entry, given = look_up(task, lib, x, call)
    if lib.memory is not None:
        result = _offer(entry, task, choice.shortcuts_for, lib, x, call, given)
        if result is not None:
            return result
    plans = entry.planner() if entry.plans is None else entry.plans  # This saves a call.
    _, values, program, _ = plans.prepare(lib, x, call, given)
    if call.out is None:
        return program(x, values)
    program(x, values, lib.accept(call.out))
    return call.out
