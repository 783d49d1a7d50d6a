"""The in-place executor: write the borders of a buffer whose interior is already there."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .borders import border
from .maps import cycle, runs
from .ops import Array, Index, Ops
from .plan import Axis, Plan, Span
from .rules import FILLED, INDEXED, STATISTICS
from .sizes import Size

_THIN = 4


class Step(NamedTuple):
    """buffer[target] = make(buffer[source]), or a plain copy if there is no `make`."""

    target: Index
    source: Index
    make: Callable[[Array], Array] | None = None


def interior(plan: Plan, ndim: int) -> Index:
    index = [slice(None)] * ndim
    for axis in plan:
        index[axis.axis] = slice(axis.before, axis.before + axis.size)
    return tuple(index)


def _copies(ops: Ops, axis: Axis, span: Span, at: Callable[..., Index]) -> list[Step]:
    """The block copies that make a border in a copying mode."""
    pattern = cycle(ops, span.rule.mode, span.size, span.side)
    origin, done, steps = axis.before + span.start, 0, []
    # Libraries stage a copy within one buffer in a temporary, so a step is a small share of it.
    longest = max(axis.length // 24, 20)
    for run in [p for r in runs(pattern, span.start, span.length) for p in r.split(longest)]:
        target = at(origin + done, origin + done + run.length)
        low, high = axis.before + run.cells[0], axis.before + run.cells[1]
        if run.step >= 0:
            steps.append(Step(target, at(low, high)))
        elif ops.steps_back:
            steps.append(Step(target, at(high - 1, low - 1 if low else None, -1)))
        else:
            steps.append(Step(target, at(low, high), partial(ops.flip, axis=span.axis)))
        done += run.length
    limit = max(longest // pattern.period, 1) * pattern.period  # whole periods repeat by doubling
    while done < span.length:
        count = min(done, limit, span.length - done)
        steps.append(Step(at(origin + done, origin + done + count), at(origin, origin + count)))
        done += count
    return steps


def _same_on_both_sides(ops: Ops, axis: Axis) -> bool:
    """Whether both borders hold one statistic of the same cells."""
    first, second = axis.rules
    whole = first.setting is None and second.setting is None
    return (
        first.mode in STATISTICS and first.mode == second.mode and whole and ops.static(axis.before)
    )


def _axis_steps(
    ops: Ops, axis: Axis, region: Index, keep_empty: bool, by_layer: bool
) -> list[Step]:
    def at(start: Size, stop: Size, step: int | None = None) -> Index:
        return (*region[: axis.axis], slice(start, stop, step), *region[axis.axis + 1 :])

    steps = []
    for side in (0, 1):
        span = axis.span(side)
        rule, start = span.rule, axis.before + span.start
        if ops.equal(span.length, 0) or (keep_empty and rule.mode == "empty"):
            continue
        target = at(start, start + span.length)
        if rule.mode in INDEXED and axis.static(ops):
            steps += _copies(ops, axis, span, at)
        elif rule.mode in FILLED and ops.assigns_numbers:
            steps.append(Step(target, (), lambda _, value=rule.value: value))  # type: ignore[misc]
        elif side and _same_on_both_sides(ops, axis):
            steps.append(Step(target, at(0, 1)))
        elif by_layer and span.length <= _THIN and rule.mode not in STATISTICS:
            for i in range(span.length):
                make = partial(border, ops, span=span.part(i, 1))
                steps.append(Step(at(start + i, start + i + 1), region, make))
        else:
            steps.append(Step(target, region, partial(border, ops, span=span)))
    return steps


def border_steps(
    ops: Ops, plan: Plan, ndim: int, keep_empty: bool = False, innermost: int | None = None
) -> list[Step]:
    """The steps that write every border. With `keep_empty`, mode "empty" writes nothing.

    A thin border of the `innermost` axis is computed a layer at a time, for longer inner loops.
    """
    steps = []
    for i, axis in enumerate(plan):
        steps += _axis_steps(
            ops, axis, interior(plan[i:], ndim), keep_empty, axis.axis == innermost
        )
    return steps


def run_steps(ops: Ops, buffer: Array, steps: list[Step]) -> Array:
    for target, source, make in steps:
        cells = buffer[source]
        buffer = ops.assign(buffer, target, cells if make is None else make(cells))
    return buffer


def refresh(ops: Ops, padded: Array, plan: Plan) -> Array:
    """Write every border of a padded buffer."""
    return run_steps(ops, padded, border_steps(ops, plan, len(padded.shape), True))
