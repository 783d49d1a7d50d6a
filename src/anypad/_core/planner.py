"""From a request, a shape and widths to a plan."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .dtypes import Dtype
from .grammar import Pair, read_bounds, read_widths, show
from .mode import Mode
from .plan import Axis, Plan, Span, Task, result_shape
from .sizes import Shape, Sizes

_LARGEST = 2**62  # bytes; beyond it, some libraries' own size arithmetic overflows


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
    order: list[int] | None  # in which axes are padded, if a mode has a say in that
    bare_pair: bool  # The mode is a bare pair, which is unclear if several axes are padded.
    by_function: bool  # The mode is a user's function of each vector, and the sides are its zeros.


def check_size(sizes: Sizes, shape: Shape, dtype: Dtype) -> None:
    total = max(dtype.bits // 8, 1)
    for size in shape:
        if sizes.static(size):
            total *= max(size, 1)
    if total > _LARGEST:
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


def read_extent(sizes: Sizes, request: Request, shape: Shape, extent: Any) -> dict[int, Pair]:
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
    reads = [(i, m.other_axis) for i, pair in modes.items() for m in pair]
    reads = [(i, other) for i, other in reads if other is not None and other != i]
    order: list[int] = []
    for _ in range(ndim if reads else 0):
        left = [axis for axis in range(ndim) if axis not in order]
        awaiting = [other for i, other in reads if i in left]
        order.append(([axis for axis in left if axis not in awaiting] or left)[0])
    return order or None


def _check_order(plan: Plan) -> None:
    for i, axis in enumerate(plan):
        for span in axis.spans:
            if span.mode.other_axis in [earlier.axis for earlier in plan[:i]]:
                raise ValueError(
                    f"{span.mode.label} on axis {axis.axis} runs along axis "
                    f"{span.mode.other_axis}, whose own mode needs this axis first; give one of "
                    "them another mode"
                )


def _axis(
    sizes: Sizes, request: Request, index: int, shape: Shape, widths: Pair, mode: Any
) -> Axis:
    size, crops, spans, lengths = shape[index], request.task == "window", [], [0, 0]
    sizes.check_axis(index, size)
    for side, width in enumerate(widths):
        if sizes.static(width) and width <= 0:
            continue
        if index not in request.sides:
            raise ValueError(f"mode={show(mode)} does not name axis {index}, which is padded")
        length = lengths[side] = sizes.larger(width, 0) if crops else width
        span = Span(index, size, side, 0, length, width, *request.sides[index][side])
        span.mode.check_span(sizes, span, shape)
        spans.append(span)
    if crops and sizes.equal(widths[0] + size + widths[1], 0):
        lengths = [0, 0]  # An empty window needs no pad to cover it.
    axis = Axis(
        index, size, -widths[0], size + widths[1], tuple(spans), crops, (lengths[0], lengths[1])
    )
    return axis.window(axis.start, axis.stop) if crops and sizes.static(size, *widths) else axis


def make_plan(
    sizes: Sizes, request: Request, shape: Shape, widths: dict[int, Pair], mode: Any
) -> Plan:
    """The plan for an array of that shape. `mode` is the caller's argument, for messages."""
    if request.bare_pair:
        padded = [i for i, pair in widths.items() if any(not sizes.less(w, 1) for w in pair)]
        if len(padded) > 1:
            raise ValueError(
                f"mode={show(mode)} with {len(padded)} padded axes could mean sides or axes; name "
                f"them, as in {{{padded[0]}: 'wrap', {padded[1]}: ('edge', 'constant')}}"
            )
    if request.task in ("halo", "adjoint"):
        shape = inner_shape(sizes, shape, widths)
    order = sorted(widths) if request.order is None else [i for i in request.order if i in widths]
    plan = tuple([_axis(sizes, request, i, shape, widths[i], mode) for i in order])
    if request.order is not None:
        _check_order(plan)
    check_size(sizes, result_shape(shape, plan), request.dtype)
    return plan
