"""From a request, a shape and widths to a plan."""

from dataclasses import dataclass
from typing import NamedTuple

from .dtypes import Dtype
from .grammar import Pair, read_bounds, read_widths, show
from .mode import Mode
from .plan import AFTER, BEFORE, Axis, Plan, Span, Task, result_shape
from .sizes import Shape, Sizes

_MOST_BYTES = 2**62  # Beyond it, some libraries' own size arithmetic overflows.


class Slot(NamedTuple):
    """A value that a call will need."""

    mode: Mode  # which checks it
    position: int  # among the values that the caller gave


@dataclass(frozen=True, eq=False)
class Request:
    """A call's checked modes, for one rank and dtype. It knows no shape, width, value or `out`."""

    task: Task
    dtype: Dtype
    selected: list[int] | None  # the axes that `axis=` names
    sides: dict[int, list[tuple[Mode, int | None]]]  # the mode and slot before and after each axis
    slots: list[Slot | None]
    order: list[int] | None  # the axes in the order of padding, if a mode has a say in that
    bare_pair: bool  # The mode is a bare pair, which is unclear if several axes are padded.
    by_function: bool  # The mode is a user's function of each vector, and the sides are its zeros.


def check_size(sizes: Sizes, shape: Shape, dtype: Dtype) -> None:
    """Refuse a result that no array could hold."""
    nbytes = max(dtype.bits // 8, 1)
    for size in shape:
        if sizes.static(size):
            nbytes *= max(size, 1)
    if nbytes > _MOST_BYTES:
        raise ValueError(f"the result would have shape {shape}, which is too large for any array")


def inner_shape(sizes: Sizes, padded: Shape, widths: dict[int, Pair]) -> Shape:
    """The shape of a padded array's interior."""
    shape = list(padded)
    for axis, (before, after) in widths.items():
        sizes.check_axis(axis, shape[axis])
        if sizes.falls_short(shape[axis], before + after, "a padded axis must hold its borders"):
            raise ValueError(
                f"pad_width is ({before}, {after}) on axis {axis}, which has only {shape[axis]} "
                "cells; give the padded array, with the widths that it was padded by"
            )
        shape[axis] = shape[axis] - before - after
    return tuple(shape)


def read_extent(sizes: Sizes, request: Request, shape: Shape, extent: object) -> dict[int, Pair]:
    """The widths of each axis that changes. Those that a window's bounds give may be negative."""
    if request.task != "window":
        return read_widths(sizes, extent, request.selected, len(shape))
    widths = {}
    for axis, (start, stop) in read_bounds(sizes, extent, request.selected, len(shape)).items():
        if not (sizes.equal(start, 0) and sizes.equal(stop, shape[axis])):
            widths[axis] = (-start, stop - shape[axis])
    return widths


def padding_order(modes: dict[int, list[Mode]], ndim: int) -> list[int] | None:
    """The axes in ascending order, but each after those that read along it. None if none does."""
    readers: dict[int, list[int]] = {}  # for an axis, those whose borders read along it
    for axis, pair in modes.items():
        for mode in pair:
            other = mode.other_axis
            if other is not None and other != axis:
                readers.setdefault(other, []).append(axis)
    if not readers:
        return None
    order: list[int] = []
    for _ in range(ndim):
        left = [axis for axis in range(ndim) if axis not in order]
        waiting = [axis for axis in readers for reader in readers[axis] if reader in left]
        ready = [axis for axis in left if axis not in waiting]
        # Axes may wait for each other. `_check_order` refuses that, if both are really padded.
        order.append(ready[0] if ready else left[0])
    return order


def _check_order(plan: Plan) -> None:
    """Refuse a border that reads along an axis which has been padded before it."""
    earlier: list[int] = []
    for axis in plan:
        for span in axis.spans:
            if span.mode.other_axis in earlier:
                raise ValueError(
                    f"{span.mode.label} on axis {axis.axis} runs along axis "
                    f"{span.mode.other_axis}, whose own mode needs this axis first; give one of "
                    "them another mode"
                )
        earlier.append(axis.axis)


def _check_bare_pair(sizes: Sizes, widths: dict[int, Pair], mode: object) -> None:
    """Refuse two modes for several padded axes."""
    padded = []
    for axis, (before, after) in widths.items():
        if not (sizes.less(before, 1) and sizes.less(after, 1)):
            padded.append(axis)
    if len(padded) > 1:
        raise ValueError(
            f"mode={show(mode)} with {len(padded)} padded axes could mean sides or axes; name "
            f"them, as in {{{padded[0]}: 'wrap', {padded[1]}: ('edge', 'constant')}}"
        )


def _plan_axis(
    sizes: Sizes, request: Request, index: int, shape: Shape, widths: Pair, given_mode: object
) -> Axis:
    """One axis of a plan. Only a window's widths may be negative."""
    size = shape[index]
    sizes.check_axis(index, size)
    crops = request.task == "window"
    spans = []
    lengths = [0, 0]  # of the borders before and after
    for side, width in enumerate(widths):
        if sizes.static(width) and width <= 0:
            continue
        if index not in request.sides:
            raise ValueError(f"mode={show(given_mode)} does not name axis {index}, which is padded")
        mode, slot = request.sides[index][side]
        lengths[side] = sizes.larger(width, 0) if crops else width
        span = Span(index, size, side, 0, lengths[side], width, mode, slot)
        mode.check_span(sizes, span, shape)
        spans.append(span)

    before, after = widths
    if crops and sizes.equal(before + size + after, 0):
        lengths = [0, 0]  # An empty window needs no pad to cover it.
    pad_widths = lengths[BEFORE], lengths[AFTER]
    axis = Axis(index, size, -before, size + after, tuple(spans), crops, pad_widths)
    if crops and sizes.static(size, before, after):
        return axis.window(axis.start, axis.stop)
    return axis


def make_plan(
    sizes: Sizes, request: Request, shape: Shape, widths: dict[int, Pair], mode: object
) -> Plan:
    """The plan for an array of that shape. `mode` is the caller's argument, for messages."""
    if request.bare_pair:
        _check_bare_pair(sizes, widths, mode)
    if request.task in ("halo", "adjoint"):  # Their array is the padded one.
        shape = inner_shape(sizes, shape, widths)
    if request.order is None:
        order = sorted(widths)
    else:
        order = [axis for axis in request.order if axis in widths]
    plan = tuple([_plan_axis(sizes, request, axis, shape, widths[axis], mode) for axis in order])
    if request.order is not None:
        _check_order(plan)
    check_size(sizes, result_shape(shape, plan), request.dtype)
    return plan
