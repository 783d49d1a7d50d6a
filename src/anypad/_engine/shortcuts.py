"""The ways from a request straight to the C kernel, with no plan made in Python.

A shortcut is `run(x, extent, values, out)`, and takes the caller's own widths and values. It gives
None for a call that is not ordinary, which is then planned as any other.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias, cast

from .._adapters.tracing import importing
from .._core import operations, settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import Pair
from .._core.memory import Memory
from .._core.mode import Mode
from .._core.plan import AFTER, BEFORE, Span
from .._core.planner import Request, make_plan
from .._kernels import host
from .._kernels.packing import Operation, Storage
from .._modes.copying import copies
from .request import Given

Shortcut: TypeAlias = Callable[[Array, object, Given, object], Array | None]
# This kind of shortcut also gives the widths of the padded axes.
Reporting: TypeAlias = Callable[
    [Array, object, Given, object], tuple[Array, dict[int, Pair]] | None
]


class Shortcuts(NamedTuple):
    """Those to try in turn for a call without `out`, and for one with it."""

    without_out: tuple[Shortcut, ...] = ()
    with_out: tuple[Shortcut, ...] = ()


def may_take(x: Array, request: Request) -> bool:
    """Whether a shortcut may be tried at all, on any device."""
    if settings.PURE or request.by_function:
        return False
    return x.ndim > 0 and request.selected != []


def kernel_modes(lib: Adapter, x: Array, request: Request) -> list[Mode]:
    """The mode of every side, or none if no shortcut can take such arrays."""
    memory = lib.memory
    if memory is None or not may_take(x, request):
        return []
    if memory.locate_if_free is None and memory.place(x) != "host":
        return []
    return [mode for pair in request.sides.values() for mode, _ in pair]


def can_compute(lib: Adapter, x: Array, modes: list[Mode]) -> bool:
    """Whether each mode only copies, or has a formula or a reduction for x's dtype."""
    item = host.item_type(lib, x)
    return all(copies(mode) or item.formula(mode) or item.reduction(mode) for mode in modes)


def bound(
    operation: Operation,
    lib: Adapter,
    x: Array,
    request: Request,
    locate: Callable[[Array], object] | None,
    *,
    reports: bool = False,
    checked: bool = False,
    storage: Storage | None = None,
    on_cuda: host.OnCuda | None = None,
) -> Shortcut | None:
    """The kernel for a request, or None if it cannot take such arrays."""
    sides = {
        (axis, side): pair[side] for axis, pair in request.sides.items() for side in (BEFORE, AFTER)
    }
    return host.kernel_for(
        lib,
        x,
        operation,
        sides,
        locate,
        selected=request.selected,
        bare_pair=request.bare_pair,
        reports=reports,
        checked=checked,
        storage=storage,
        on_cuda=on_cuda,
    )


def _reporting(
    lib: Adapter, x: Array, request: Request, locate: Callable[[Array], object] | None
) -> Reporting | None:
    return cast("Reporting | None", bound(request.task, lib, x, request, locate, reports=True))


def writing(
    memory: Memory,
    shortcut: Shortcut,
    x: Array,
    extent: object,
    given: Given,
    out: object,
    like: Array | None = None,
) -> Array | None:
    """Offer a shortcut `out` to write to, or else x itself. It checks the shape and the strides.

    `like` has the result's dtype, if that is not x's.
    """
    target = x if out is None else out
    if not memory.takes_result(target, x if like is None else like):
        return None
    written = shortcut(x, extent, given, out)
    if written is not None:
        memory.mark_written(target)
    return written


def _then_uniform_borders(
    lib: Adapter,
    request: Request,
    place_interior: Reporting,
    x: Array,
    extent: object,
    given: Given,
    out: object,
) -> Array | None:
    """The kernel places the interior, and each mode makes the one layer that its border repeats."""
    made = place_interior(x, extent, given, out)
    if made is None:
        return None
    result, widths = made
    region = [slice(None)] * result.ndim  # It leaves out the borders that are still unwritten.
    for axis, (before, after) in widths.items():
        region[axis] = slice(before, -after if after else None)
    for axis, pair in widths.items():
        cells = result[tuple(region)]
        last_mode = None
        for side, (mode, _) in enumerate(request.sides[axis]):
            width = pair[side]
            if not width:
                continue
            if not (mode.same_on_both_sides and mode == last_mode):
                span = Span(axis, cells.shape[axis], side, 0, width, width, mode, None)
                layer = operations.cast(lib, mode.border(lib, cells, span, None), cells)
                last_mode = mode
            region[axis] = slice(-width, None) if side == AFTER else slice(width)
            result[tuple(region)] = layer
        region[axis] = slice(None)
    return result


def whole(
    lib: Adapter, memory: Memory, x: Array, request: Request, modes: list[Mode]
) -> Shortcut | None:
    """The shortcut in which the kernel makes every cell."""
    writes_borders = request.task in ("pad", "halo", "window")
    if all(map(copies, modes)) or (writes_borders and can_compute(lib, x, modes)):
        return bound(request.task, lib, x, request, memory.locate_if_free)
    return None


def with_uniform_borders(
    lib: Adapter, memory: Memory, x: Array, request: Request, modes: list[Mode]
) -> Shortcut | None:
    """The shortcut for statistics that the kernel cannot make, whose lanes the library reduces."""
    writes_borders = request.task in ("pad", "halo")
    if not writes_borders or not all(mode.uniform and not mode.takes_value for mode in modes):
        return None
    place_interior = _reporting(lib, x, request, memory.locate_if_free)
    if place_interior is None:
        return None
    return partial(_then_uniform_borders, lib, request, place_interior)


def recorded(
    lib: Adapter, memory: Memory, x: Array, request: Request, modes: list[Mode]
) -> Shortcut | None:
    """The shortcut that copies out of autograd's sight, with the adjoint as its gradient."""
    has_autograd = memory.locate_if_plain is not None
    if not has_autograd or request.task != "pad" or not all(map(copies, modes)):
        return None
    adjoint_request = replace(request, task="adjoint")
    forward = _reporting(lib, x, request, memory.locate_if_plain)
    adjoint = bound("adjoint", lib, x, adjoint_request, memory.locate, checked=True)
    if forward is None or adjoint is None:
        return None

    def backward(
        widths: "dict[int, Pair]", grad: Array, needed: "Sequence[bool]"
    ) -> "tuple[Array]":
        if memory.place(grad) == "host" and not memory.tracked(grad):
            result = adjoint(grad, widths, [], None)
            if result is None:  # It may not be dense. The gradient of a sum has strides of 0.
                grad = memory.arranged(grad, memory.order(grad))
                result = adjoint(grad, widths, [], None)
            if result is not None:
                return (result,)
        with importing():  # Compiled autograd follows this.
            from .choice import choose
            from .job import Job
        plan = make_plan(lib.sizes, adjoint_request, lib.shape(grad), widths, None)
        return (choose(Job("adjoint", lib, grad, plan, []))(grad, []),)

    return recording(memory, forward, backward)


def recording(
    memory: Memory,
    forward: Reporting,
    backward: Callable[[dict[int, Pair], Array, Sequence[bool]], tuple[Array]],
) -> Shortcut:
    """The shortcut for a tracked array. `backward` is given the widths before its own arguments."""

    def shortcut(x: Array, extent: object, given: Given, out: object) -> "Array | None":
        if not memory.tracked(x):
            return None
        # The kernel may yet decline, so it runs first, and autograd is then handed its result.
        made = forward(x, extent, given, out)
        if made is None:
            return None
        padded, widths = made
        return memory.record(lambda: padded, partial(backward, widths), (), x)

    return shortcut
