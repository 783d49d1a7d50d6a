"""The ways to make a batch, and its mask."""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from .._adapters import is_cached, is_masked
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.fitting import Fit, roomier
from .._core.loading import loading
from .._core.planner import Request, check_size
from .._core.sizes import INTEGERS, Shape
from .._core.values import arrays_among, as_arrays, rank
from .._engine import targets
from .._engine.request import cast_values
from .._modes import is_function, name_of
from .._modes.boundary import UsersRule
from .._modes.copying import Fill, copies
from .._padding.door import by_shortcut, request_for, run
from .._padding.pad_to import fitted
from .items import Items, blame, common_target

Batch: TypeAlias = tuple[Array, Array]  # with its mask, or None


class Stacking(NamedTuple):
    """A call of `pad_stack`, less its items."""

    fit: Fit
    mode: Any
    options: dict[str, Any]
    with_mask: bool
    out: Array


def by_kernel(lib: Adapter, x: Array, items: Items, how: Stacking) -> Batch | None:
    """The C kernel's batch, if it takes the call. It checks that the items are like x."""
    memory, (fit, mode, options, with_mask, out) = lib.memory, how
    if memory is None or not is_cached(x) or is_function(mode):
        return None
    if memory.locate_if_free is not None and memory.locate_if_free(x) is None:
        return None

    def destination(largest: Shape) -> Batch | None:
        target = fit.target(INTEGERS, largest)
        shape = (len(items), *target)
        if fit.too_long(INTEGERS, largest, target) is not None:
            return None
        if out is not None and not (memory.takes_result(out, x) and out.shape == shape):
            return None
        if math.prod(shape) * x.itemsize > sys.maxsize:
            return None
        batch = memory.new(x, shape) if out is None else out
        if not with_mask:
            return batch, None
        return batch, memory.new_mask(x, (len(items), *[target[i] for i in sorted(fit.axes)]))

    placement = 2 + (fit.odd == "before") if fit.side == "both" else int(fit.side == "before")
    extent = tuple(items), placement, destination  # see c/stack.h
    made: Batch | None = by_shortcut("stack", lib, x, extent, mode, fit.axes, options, None)
    if made is not None and out is not None:
        memory.mark_written(out)
    return made


def _mask(lib: Adapter, items: Items, fit: Fit, target: Shape, batch: Array) -> Array:
    """The mask, made on the batch's device. Sizes go there as arguments, so nothing is uploaded."""
    axes, count, mask = sorted(fit.axes), len(items), None
    widths = [fit.widths(lib.sizes, lib.shape(x), target) for x in items]
    for k, axis in enumerate(axes):
        position, rows = lib.arange(target[axis], batch), []
        for before, after in [pairs[axis] for pairs in widths]:
            row = position >= before if fit.side == "before" else position < target[axis] - after
            rows.append(row & (position >= before) if fit.side == "both" else row)
        shape = (count, *[1] * k, target[axis], *[1] * (len(axes) - k - 1))
        lined_up = lib.xp.reshape(lib.stack(rows), shape)
        mask = lined_up if mask is None else mask & lined_up
    if mask is None:
        return lib.xp.reshape(lib.stack([lib.arange(1, batch) == 0] * count), (count,))
    notes = lib.sizes.noting()  # A graph may keep the mask, and drop the batch with its checks.
    for x in items:
        fit.too_long(notes, lib.shape(x), target)
    return notes.enforced(mask)


def _recorded(lib: Adapter, items: Items, how: Stacking, target: Shape, request: Request) -> Batch:
    """Stack out of autograd's sight, with each item's adjoint as the gradient."""
    assert lib.memory is not None
    fit, masks = how.fit, []
    shapes = [lib.shape(x) for x in items]
    # The caller's own arguments may have changed by the time of the backward pass.
    names = {axis: [name_of(mode) for mode, _ in pair] for axis, pair in request.sides.items()}

    def forward() -> Array:
        apart = how._replace(out=None)
        batch, mask = by_kernel(lib, items[0], items, apart) or stacked(lib, items, apart)
        masks.append(mask)
        return batch

    def share(grad: Array, shape: Shape) -> Array:
        widths = fit.widths(INTEGERS, shape, target)
        grown = {axis: (max(a, 0), max(b, 0)) for axis, (a, b) in widths.items()}
        kept = run("adjoint", grad, grown, names, None, {})
        return kept if kept.shape == shape else fitted(lib, kept, fit, shape, "constant", {})

    def backward(grad: Array, needed: Sequence[bool]) -> list[Array]:
        parts = lib.unstack(lib.finish(grad, grad, lib.shape(grad)), len(shapes))
        return [share(parts[i], shapes[i]) if needed[i] else None for i in range(len(shapes))]

    return lib.memory.record_all(forward, backward, (), *items), masks.pop()


def _common_fill(lib: Adapter, request: Request, values: list[Any], fit: Fit, target: Shape) -> Any:
    """The one value that every border cell has, if it also suits every item."""
    sides = [side for axis in fit.axes for side in request.sides.get(axis, [(None, None)])]
    if request.bare_pair or not sides or sides[0][1] is None:
        return None
    if not all(isinstance(mode, Fill) and slot == sides[0][1] for mode, slot in sides):
        return None
    value = values[sides[0][1]]
    own = lib.shape(value) if rank(value) else ()
    lined_up = enumerate(own, len(target) - len(own))
    suits = all(i >= 0 and (n == 1 or (i not in fit.axes and n == target[i])) for i, n in lined_up)
    return value if suits else None


def _filled(lib: Adapter, items: Items, fit: Fit, fill: Any, batch: Array) -> Array:
    """Fill the whole batch, and copy each item into it. A GPU needs one launch for each."""
    batch[...] = targets.apart_from(lib, as_arrays(lib, [fill], batch), batch)[0]
    target = lib.shape(batch)[1:]
    for index, x in enumerate(items):
        shape = lib.shape(x)
        place, kept = [slice(None)] * len(shape), [slice(None)] * len(shape)
        for axis, (before, after) in fit.widths(INTEGERS, shape, target).items():
            place[axis] = slice(max(before, 0), target[axis] - max(after, 0))
            kept[axis] = slice(max(-before, 0), shape[axis] + min(after, 0))
        batch[(index, *place)] = x[tuple(kept)] if fit.larger == "crop" else x
    return batch


def _each(lib: Adapter, items: Items, how: Stacking, target: Shape, batch: Array = None) -> Items:
    """Fit the items one by one, into a batch if there is one."""
    results = []
    for index, x in enumerate(items):
        place = None if batch is None else batch[index, ...]
        try:
            results.append(fitted(lib, x, how.fit, target, how.mode, how.options, place))
        except (TypeError, ValueError) as error:
            blame(index, error)
    return results


def _in_few_programs(lib: Adapter, items: Items, how: Stacking, target: Shape) -> Array:
    """For a library that compiles each pad. An item's own pad must not depend on the others'
    sizes, so it goes to a round size, and the batch is cut back."""
    fit, room = how.fit, list(target)
    for axis in fit.axes:
        if any(lib.shape(x)[axis] != lib.shape(items[0])[axis] for x in items):
            room[axis] = roomier(target[axis])
    batch = lib.stack(_each(lib, items, how, tuple(room)))
    for axis, (before, _) in fit.widths(INTEGERS, target, tuple(room)).items():
        batch = lib.cut(batch, axis + 1, before, before + target[axis])
    return batch


def _joined(lib: Adapter, items: Items, how: Stacking, target: Shape) -> Array:
    padded = _each(lib, items, how, target)
    if is_masked(items[0]):
        with loading:
            from .._adapters import masked
        return masked.stacked(lib, padded)
    return lib.stack(padded)


def _checked_out(lib: Adapter, items: Items, out: Any, shape: Shape) -> Array:
    buffer = targets.checked_out(lib, out, items[0], shape, "item 0")
    targets.check_out_dtype(buffer, items[0])
    for index, x in enumerate(items):
        targets.check_apart(lib, buffer, x, f"item {index}")
    return buffer


def _by_best_way(lib: Adapter, items: Items, how: Stacking, target: Shape) -> Batch:
    """A batch, which may be `out`, and its mask if that came with it."""
    x, memory, fit, out = items[0], lib.memory, how.fit, how.out
    if is_function(how.mode) or is_masked(x):
        return _joined(lib, items, how, target), None
    request, given, _ = request_for("pad", lib, x, how.mode, fit.axes, how.options)
    values = cast_values(lib, x, request, given)
    modes = [mode for pair in request.sides.values() for mode, _ in pair]
    if lib.compiler is not None and fit.goals is None and not request.bare_pair:
        any_width = all(copies(mode) or mode.uniform for mode in modes)
        if any_width and all(map(lib.compiler.is_eager, items)):
            return _in_few_programs(lib, items, how, target), None
    arrays = [*items, *arrays_among(lib, values)]
    if memory is None:
        return _joined(lib, items, how, target), None
    # A user's rule may hold parameters, which only its borders will show.
    if memory.tracked(*arrays) or any(isinstance(mode, UsersRule) for mode in modes):
        only_copies = len(arrays) == len(items) and all(map(copies, modes))
        if only_copies and all(map(memory.place_when_recorded, items)):
            return _recorded(lib, items, how, target, request)
        return _joined(lib, items, how, target), None
    if not all(map(memory.place, arrays)):
        return _joined(lib, items, how, target), None
    fill = _common_fill(lib, request, values, fit, target)
    if fill is None or out is None or not memory.place(out) or memory.tracked(out):
        out = memory.new(x, (len(items), *target))  # An error must leave the caller's untouched.
    if fill is None:
        _each(lib, items, how, target, out)
    return out if fill is None else _filled(lib, items, fit, fill, out), None


def stacked(lib: Adapter, items: Items, how: Stacking) -> Batch:
    """The batch of items that are known to be alike. This raises every error that is left."""
    target = common_target(lib, items, how.fit)
    shape = (len(items), *target)
    check_size(lib.sizes, shape, lib.dtype(items[0]))
    out = None if how.out is None else _checked_out(lib, items, how.out, shape)
    # PyTorch 2.8's compiler can neither slice a named tuple nor follow `_replace`.
    checked = Stacking(how.fit, how.mode, how.options, how.with_mask, out)
    batch, mask = _by_best_way(lib, items, checked, target)
    if how.with_mask and mask is None:
        mask = _mask(lib, items, how.fit, target, batch)
    if out is not None and batch is not out:
        targets.store(out, batch)
    return batch if out is None else how.out, mask
