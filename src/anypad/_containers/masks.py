"""Masked arrays: the same plan runs on the data and on the mask."""

from dataclasses import replace

from .._adapters import is_masked, masked
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import Axis, Plan, Span, Task, planned_as, result_shape
from .._core.planner import Request
from .._core.values import cast_value
from .._engine import targets
from .._engine.call import Call
from .._engine.choice import choose
from .._engine.job import Job
from .._engine.planning import fit_values
from .._engine.request import Given
from .._engine.running import look_up


def _split_fills(request: Request, given: Given) -> list[object]:
    """Take the masks off the fills among the values. Gives the mask of each slot, or None."""
    masks: list[object] = [None] * len(given)
    for slot in request.slots:
        if slot is not None and slot.mode.is_fill and is_masked(given[slot.position]):
            fill, mask = masked.split_fill(given[slot.position])
            given[slot.position] = fill
            masks[slot.position] = mask
    return [None if slot is None else masks[slot.position] for slot in request.slots]


def _span_for_mask(span: Span) -> Span:
    mode = span.mode.for_mask()
    if mode is None:
        targets.refuse_mask(span.mode.label)
    return replace(span, mode=mode, slot=span.slot if mode.takes_value else None)


def _axis_for_mask(axis: Axis) -> Axis:
    return replace(axis, spans=tuple(map(_span_for_mask, axis.spans)))


def _padded_mask(task: Task, lib: Adapter, mask: Array, plan: Plan, fills: list[object]) -> Array:
    dtype = lib.dtype(mask)
    given = [False if fill is None else fill for fill in fills]
    values = [cast_value(lib, "mask", fill, mask, dtype) for fill in given]
    values = fit_values(lib, mask, task, plan, values)
    return choose(Job(task, lib, mask, plan, values))(mask, values)


def run_masked(task: Task, lib: Adapter, x: Array, call: Call) -> object:
    if task == "adjoint":
        targets.refuse_mask("pad_adjoint")
    data, mask = masked.data_and_mask(x)
    on_data = Call(data, call.extent, call.mode, call.axis, call.options)
    entry, given = look_up(task, lib, data, on_data)
    if entry.request.by_function:
        targets.refuse_mask("a function as mode")
    fills = _split_fills(entry.request, given)
    plan, values, program, _ = entry.planner().prepare(lib, data, on_data, given)
    plan = tuple(map(_axis_for_mask, plan))
    out = None
    if call.out is not None:
        out = targets.checked_out(lib, call.out, x, result_shape(x.shape, plan))

    is_in_place = task == "halo" and lib.mutable
    data = program(data, values)
    if mask is None and any(fill is not None for fill in fills):
        mask = masked.blank(x, is_in_place)
    if mask is not None:
        mask = _padded_mask(planned_as(task), lib, mask, plan, fills)
    result = x if is_in_place else masked.joined(data, mask, x)
    return result if out is None else targets.store(lib, out, result)
