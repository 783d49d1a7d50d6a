"""The ways to make a batch and its mask where the C kernel does not."""

from collections.abc import Sequence
from dataclasses import replace

from .._adapters import is_masked
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.fitting import Fit, Side, roomier
from .._core.loading import loading
from .._core.memory import Memory
from .._core.plan import Values
from .._core.planner import Request, check_size
from .._core.sizes import INTEGERS, Shape
from .._core.values import arrays_among, as_arrays, rank
from .._engine import targets
from .._engine.call import Call
from .._engine.request import cast_values
from .._engine.running import look_up
from .._modes import name_of
from .._modes.copying import copies
from .._padding.calls import AdjointCall, perform
from .._padding.pad_to import fitted
from .by_kernel import Batch, Stacking, stack_by_kernel
from .items import Items, blame, common_target


def _own_cells(side: Side, position: Array, size: int, before: int, after: int) -> Array:
    """Which positions along an axis of that size hold an item's own cells."""
    if side == "before":
        return position >= before
    is_before_the_end = position < size - after
    return is_before_the_end & (position >= before) if side == "both" else is_before_the_end


def _mask(lib: Adapter, items: Items, fit: Fit, target: Shape, batch: Array) -> Array:
    """The mask, made on the batch's device. Sizes go there as arguments, so nothing is uploaded."""
    sides = {row.axis: row.side for row in fit.rows}
    axes = sorted(fit.axes)
    count = len(items)
    widths = [fit.widths(lib.sizes, lib.shape(x), target) for x in items]
    mask = None
    for axis in axes:
        position = lib.arange(target[axis], batch)
        rows = [_own_cells(sides[axis], position, target[axis], *pairs[axis]) for pairs in widths]
        shape = (count, *[target[axis] if other == axis else 1 for other in axes])
        rows_along = lib.xp.reshape(lib.stack(rows), shape)
        mask = rows_along if mask is None else mask & rows_along
    if mask is None:
        true = lib.arange(1, batch) == 0
        return lib.xp.reshape(lib.stack([true] * count), (count,))
    notes = lib.sizes.noting()  # A graph may keep the mask, and drop the batch with its checks.
    for x in items:
        fit.too_long(notes, lib.shape(x), target)
    checked: Array = notes.enforced(mask)
    return checked


def _recorded(
    lib: Adapter, memory: Memory, items: Items, how: Stacking, target: Shape, request: Request
) -> Batch:
    """Stack out of autograd's sight, with each item's adjoint as the gradient."""
    fit = how.fit
    shapes = [lib.shape(x) for x in items]
    # The caller's own arguments may have changed by the time of the backward pass.
    names = {axis: [name_of(mode) for mode, _ in pair] for axis, pair in request.sides.items()}
    masks = []

    def forward() -> Array:
        without_out = replace(how, out=None)
        batch = stack_by_kernel(lib, items[0], items, without_out)
        if batch is None:
            batch = stacked(lib, items, without_out)
        masks.append(batch.mask)
        return batch.cells

    def share(grad: Array, shape: Shape) -> Array:
        widths = fit.widths(INTEGERS, shape, target)
        grown = {axis: (max(before, 0), max(after, 0)) for axis, (before, after) in widths.items()}
        kept: Array = perform(AdjointCall, grad, grown, names, None, {})
        if kept.shape == shape:
            return kept
        return fitted(lib, kept, fit.undoing_crops(), shape, "constant", {})

    def backward(grad: Array, needed: "Sequence[bool]") -> "list[Array | None]":
        parts = lib.unstack(lib.finish(grad, grad, lib.shape(grad)), len(shapes))
        rows = zip(parts, shapes, needed, strict=True)
        return [share(part, shape) if is_needed else None for part, shape, is_needed in rows]

    cells = memory.record(forward, backward, (), *items)
    return Batch(cells, masks.pop())


def _suits_every_item(lib: Adapter, fill: Array, fit: Fit, target: Shape) -> bool:
    """Whether a fill broadcasts against the target, and varies along no axis that may change."""
    shape = lib.shape(fill) if rank(fill) else ()
    if len(shape) > len(target):
        return False
    for axis, size in enumerate(shape, len(target) - len(shape)):
        if size != 1 and (axis in fit.axes or size != target[axis]):
            return False
    return True


def _common_fill(
    lib: Adapter, request: Request, values: Values, fit: Fit, target: Shape
) -> Array | complex | None:
    """The one value that every border cell has, if it also suits every item."""
    if request.bare_pair or not all(axis in request.sides for axis in fit.axes):
        return None
    sides = [side for axis in fit.axes for side in request.sides[axis]]
    slots = {slot for _, slot in sides}
    if len(slots) != 1 or not all(mode.is_fill for mode, _ in sides):
        return None
    slot = slots.pop()
    assert slot is not None
    fill: Array = values[slot]
    return fill if _suits_every_item(lib, fill, fit, target) else None


def _filled(lib: Adapter, items: Items, fit: Fit, fill: Array | complex, batch: Array) -> Array:
    """Fill the whole batch, and copy each item into it. A GPU needs one launch for each."""
    (apart,) = targets.apart_from(lib, as_arrays(lib, [fill], batch), batch)
    batch[...] = apart
    target = lib.shape(batch)[1:]
    for index, x in enumerate(items):
        shape = lib.shape(x)
        place = [slice(None)] * len(shape)
        kept = [slice(None)] * len(shape)
        for axis, (before, after) in fit.widths(INTEGERS, shape, target).items():
            place[axis] = slice(max(before, 0), target[axis] - max(after, 0))
            kept[axis] = slice(max(-before, 0), shape[axis] + min(after, 0))
        batch[(index, *place)] = x[tuple(kept)] if fit.larger == "crop" else x
    return batch


def _each(
    lib: Adapter, items: Items, how: Stacking, target: Shape, batch: Array | None = None
) -> Items:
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
    """For a library that compiles each pad.

    An item's own pad must not depend on the others' sizes. So it goes to a round size, and the
    batch is cut back.
    """
    fit = how.fit
    room = list(target)
    for axis in fit.axes:
        if any(lib.shape(x)[axis] != lib.shape(items[0])[axis] for x in items):
            room[axis] = roomier(target[axis])
    batch = lib.stack(_each(lib, items, how, tuple(room)))
    for axis, (before, _) in fit.widths(INTEGERS, target, tuple(room)).items():
        batch = lib.cut(batch, axis + 1, before, before + target[axis])
    return batch


def _joined(lib: Adapter, items: Items, how: Stacking, target: Shape) -> Batch:
    return Batch(lib.stack(_each(lib, items, how, target)), None)


def _with_masks(lib: Adapter, items: Items, how: Stacking, target: Shape) -> Batch:
    with loading:
        from .._adapters import masked
    return Batch(masked.stacked(lib, _each(lib, items, how, target)), None)


def _checked_out(lib: Adapter, items: Items, out: object, shape: Shape) -> Array:
    buffer = targets.checked_out(lib, out, items[0], shape, "item 0")
    targets.check_out_dtype(buffer, items[0].dtype)
    for index, x in enumerate(items):
        targets.check_apart(lib, buffer, x, f"item {index}")
    return buffer


def _by_best_way(
    lib: Adapter, items: Items, how: Stacking, target: Shape, out: Array | None
) -> Batch:
    """A batch, which may be `out`, and its mask if that came with it."""
    x = items[0]
    fit = how.fit
    if is_masked(x):
        return _with_masks(lib, items, how, target)
    entry, given = look_up("pad", lib, x, Call(x, None, how.mode, fit.axes, how.options))
    request = entry.request
    if request.by_function:
        return _joined(lib, items, how, target)
    values = cast_values(lib, x, request, given)
    modes = [mode for pair in request.sides.values() for mode, _ in pair]

    if lib.compiler is not None and not fit.is_bounded and not request.bare_pair:
        take_any_width = all(copies(mode) or mode.uniform for mode in modes)
        fills_suit = all(_suits_every_item(lib, value, fit, target) for value in values)
        if take_any_width and fills_suit and all(map(lib.compiler.is_eager, items)):
            return Batch(_in_few_programs(lib, items, how, target), None)
    memory = lib.memory
    if memory is None:
        return _joined(lib, items, how, target)

    array_values = arrays_among(lib, values)
    arrays = [*items, *array_values]
    if memory.tracked(*arrays) or any(mode.may_hold_arrays for mode in modes):
        only_copies = not array_values and all(map(copies, modes))
        if only_copies and all(map(memory.place_when_recorded, items)):
            return _recorded(lib, memory, items, how, target, request)
        return _joined(lib, items, how, target)
    if not all(map(memory.place, arrays)):
        return _joined(lib, items, how, target)

    shape = (len(items), *target)
    fill = _common_fill(lib, request, values, fit, target)
    if fill is None:
        cells = memory.new(x, shape)  # An error must leave the caller's `out` untouched.
        _each(lib, items, how, target, cells)
        return Batch(cells, None)
    if out is None or not memory.place(out) or memory.tracked(out):
        out = memory.new(x, shape)
    return Batch(_filled(lib, items, fit, fill, out), None)


def stacked(lib: Adapter, items: Items, how: Stacking) -> Batch:
    """The batch of items that are known to be alike. This raises every error that is left."""
    target = common_target(lib, items, how.fit)
    shape = (len(items), *target)
    check_size(lib.sizes, shape, lib.dtype(items[0]))
    out = None if how.out is None else _checked_out(lib, items, how.out, shape)
    cells, mask = _by_best_way(lib, items, how, target, out)
    if how.with_mask and mask is None:
        mask = _mask(lib, items, how.fit, target, cells)
    if out is not None and cells is not out:
        cells = targets.store(lib, out, cells)
    return Batch(cells, mask)
