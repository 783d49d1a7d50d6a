"""Masked arrays: the same plan runs on the data and on the mask."""

from dataclasses import replace
from typing import Any

from .._adapters import is_masked, masked
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import Plan, Span, Task, planned_as, result_shape
from .._core.planner import Request
from .._core.values import cast_value
from .._engine import targets
from .._engine.choice import choose
from .._engine.job import Job
from .._engine.request import fit_values
from .._modes.copying import Fill
from .._padding.door import check_and_choose, request_for


def _split_fills(request: Request, given: list[Any]) -> list[Any]:
    """Take the masks off the fills among the values. Gives each value's mask, or None."""
    masks: list[Any] = [None] * len(given)
    for slot in request.slots:
        if slot and isinstance(slot.mode, Fill) and is_masked(given[slot.position]):
            given[slot.position], masks[slot.position] = masked.split_fill(given[slot.position])
    return [slot and masks[slot.position] for slot in request.slots]


def _span_for_mask(span: Span) -> Span:
    if (mode := span.mode.for_mask()) is None:
        targets.refuse_mask(span.mode.label)
    return replace(span, mode=mode, slot=span.slot if mode.takes_value else None)


def _padded_mask(task: Task, lib: Adapter, mask: Array, plan: Plan, fills: list[Any]) -> Array:
    dtype = lib.dtype(mask)
    values = [cast_value(lib, "mask", False if v is None else v, mask, dtype) for v in fills]
    values = fit_values(lib, mask, task, plan, values)
    return choose(Job(task, lib, mask, plan, values))(mask, values)


def run_masked(task: Task, lib: Adapter, x: Array, out: Any, extent: Any, *arguments: Any) -> Array:
    if task == "adjoint":
        targets.refuse_mask("pad_adjoint")
    data, mask = masked.split(x)
    request, given, key = request_for(task, lib, data, *arguments)
    fills = _split_fills(request, given)
    plan, values, program = check_and_choose(
        lib, data, request, given, extent, arguments[0], None, key
    )
    plan = tuple([replace(axis, spans=tuple(map(_span_for_mask, axis.spans))) for axis in plan])
    if out is not None:
        targets.checked_out(lib, out, x, result_shape(x.shape, plan))
    data, in_place = program(data, values), task == "halo" and lib.mutable
    if mask is None and any(fill is not None for fill in fills):
        mask = masked.blank(x, in_place)
    if mask is not None:
        mask = _padded_mask(planned_as(task), lib, mask, plan, fills)
    result = x if in_place else masked.joined(data, mask, x)
    return result if out is None else targets.store(out, result)
