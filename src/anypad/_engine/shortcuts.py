"""The ways from a request straight to the C kernel, with no plan made in Python.

A shortcut is `run(x, extent, values, out)`, and takes the caller's own widths and values. It gives
None for a call that is not ordinary, which is then planned as any other.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import Pair
from .._core.memory import Memory
from .._core.mode import Mode
from .._core.operations import cast
from .._core.plan import Span
from .._core.planner import Request, make_plan
from .._modes.copying import copies
from .choice import choose
from .executors import host
from .job import Job

Shortcut: TypeAlias = Callable[..., Array]
Shortcuts: TypeAlias = tuple[Shortcut, ...]


def _modes(lib: Adapter, x: Array, request: Request) -> list[Mode]:
    """The mode of every side, or none if no shortcut can take such arrays."""
    memory = lib.memory
    if settings.PURE or memory is None or x.ndim == 0 or request.selected == []:
        return []
    movable = memory.locate_if_free is not None or memory.place(x) == "host"
    return [mode for pair in request.sides.values() for mode, _ in pair] if movable else []


def _kernel(lib: Adapter, x: Array, request: Request, locate: Any, **flags: bool) -> Any:
    sides = {(axis, i): pair[i] for axis, pair in request.sides.items() for i in (0, 1)}
    grammar: Any = {"selected": request.selected, "bare_pair": request.bare_pair}
    return host.kernel_for(lib, x, request.task, sides, locate, **grammar, **flags)


def _then_uniform_borders(lib: Adapter, request: Request, run: Shortcut, *call: Any) -> Array:
    """The kernel places the interior, and each mode makes the one layer that its border repeats."""
    if (made := run(*call)) is None:
        return None
    result, widths = made
    index = [slice(None)] * result.ndim
    for axis, (before, after) in widths.items():
        index[axis] = slice(before, -after or None)
    for axis, pair in widths.items():
        cells, last = result[tuple(index)], None
        for side, (mode, _) in enumerate(request.sides[axis]):
            if width := pair[side]:
                if not (mode.same_on_both_sides and mode == last):
                    span = Span(axis, cells.shape[axis], side, 0, width, width, mode, None)
                    layer, last = cast(lib, mode.border(lib, cells, span, None), cells), mode
                index[axis] = slice(-width, None) if side else slice(width)
                result[tuple(index)] = layer
        index[axis] = slice(None)
    return result


def _direct(lib: Adapter, x: Array, request: Request) -> Shortcut | None:
    """The shortcut for arrays that autograd is not recording."""
    if not (modes := _modes(lib, x, request)) or lib.memory is None:
        return None
    stacks, items = request.task == "stack", host.items_of(lib, x)
    locate = lib.memory.locate_another if stacks else lib.memory.locate_if_free
    in_place = request.task in ("pad", "halo")
    if all(copies(mode) or ((in_place or stacks) and items.formula(mode)) for mode in modes):
        return _kernel(lib, x, request, locate)  # type: ignore[no-any-return]
    uniform = in_place and all(mode.uniform and not mode.takes_value for mode in modes)
    run = _kernel(lib, x, request, locate, reports=True) if uniform else None
    return run and partial(_then_uniform_borders, lib, request, run)


def _recorded(lib: Adapter, x: Array, request: Request) -> Shortcut | None:
    """The shortcut that pads out of autograd's sight, with the adjoint as its gradient."""
    memory, modes = lib.memory, _modes(lib, x, request)
    if memory is None or memory.locate_if_plain is None or request.task != "pad" or not modes:
        return None
    adjoint = replace(request, task="adjoint")
    forward = _kernel(lib, x, request, memory.locate_if_plain, reports=True)
    fold = _kernel(lib, x, adjoint, memory.locate, checked=True)

    def backward(widths: dict[int, Pair], grad: Array) -> Array:
        result = None
        if memory.place(grad) == "host" and not memory.tracked(grad):
            result = fold(grad, widths, (), None)
            if result is None:  # It may not be dense. The gradient of a sum has strides of 0.
                grad = memory.arranged(grad, memory.order(grad))
                result = fold(grad, widths, (), None)
        if result is None:
            plan = make_plan(lib.sizes, adjoint, lib.shape(grad), widths, None)
            result = choose(Job("adjoint", lib, grad, plan, []))(grad, [])
        return result

    def run(x: Array, extent: Any, values: list[Any], out: None) -> Array:
        # The kernel may yet decline, so it runs first, and autograd is then handed its result.
        if not memory.tracked(x) or (made := forward(x, extent, values, out)) is None:
            return None
        padded, widths = made
        return memory.record(x, lambda _: padded, partial(backward, widths))

    return run if fold is not None and all(map(copies, modes)) else None


def _writing(memory: Memory, run: Shortcut, x: Array, extent: Any, values: Any, out: Any) -> Array:
    """Offer a shortcut `out` to write to, or else x itself. It checks the shape and the strides."""
    target = x if out is None else out
    if not memory.takes_result(target, x):
        return None
    if (result := run(x, extent, values, out)) is not None:
        memory.mark_written(target)
    return result


def prepare(lib: Adapter, x: Array, request: Request) -> tuple[Shortcuts, Shortcuts]:
    """The shortcuts to try in turn for a call without `out`, and for one with it."""
    if lib.memory is None or (direct := _direct(lib, x, request)) is None:
        return (), ()
    writing = (partial(_writing, lib.memory, direct),)
    if request.task == "halo":
        return writing, ()
    recorded = _recorded(lib, x, request)
    return (direct,) if recorded is None else (direct, recorded), writing
