"""A whole batch in one call of the C kernel, which checks every item before it writes the first."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

from .._adapters import is_cached
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.fitting import Fit
from .._core.planner import Request
from .._core.sizes import INTEGERS, Shape
from .._engine import running, shortcuts
from .._engine.call import Options
from .._engine.shortcuts import Shortcuts
from .items import Items

# Where an item lies in its row of the batch. The C code has the same numbers.
_AT_START = 0
_AT_END = 1
_ODD_CELL_AFTER = 2
_ODD_CELL_BEFORE = 3


class Batch(NamedTuple):
    cells: Array
    mask: Array | None


@dataclass
class Stacking:
    """A call of `pad_stack`, less its items."""

    fit: Fit
    mode: object
    options: Options
    with_mask: bool
    out: object


def bind(lib: Adapter, x: Array, request: Request) -> Shortcuts:
    modes = shortcuts.kernel_modes(lib, x, request)
    if lib.memory is None or not modes or not shortcuts.can_compute(lib, x, modes):
        return Shortcuts()
    kernel = shortcuts.bound("stack", lib, x, request, lib.memory.locate_another)
    return Shortcuts() if kernel is None else Shortcuts(without_out=(kernel,))


def _placement(fit: Fit) -> int:
    if fit.side == "both":
        return _ODD_CELL_BEFORE if fit.odd == "before" else _ODD_CELL_AFTER
    return _AT_END if fit.side == "before" else _AT_START


def stack_by_kernel(lib: Adapter, like: Array, items: Items, how: Stacking) -> Batch | None:
    """The batch, if the kernel takes the call and all items are like that array."""
    memory = lib.memory
    if memory is None or not is_cached(like):
        return None
    if memory.locate_if_free is not None and memory.locate_if_free(like) is None:
        return None
    fit = how.fit

    def destination(largest: Shape) -> "Batch | None":
        """The arrays to write into. The kernel calls it with the largest size of each axis."""
        target = fit.target(INTEGERS, largest)
        shape = (len(items), *target)
        if target != largest and fit.too_long(INTEGERS, largest, target) is not None:
            return None
        if math.prod(shape) * like.itemsize > sys.maxsize:
            return None
        if how.out is None:
            cells = memory.new(like, shape)
        elif memory.takes_result(how.out, like) and how.out.shape == shape:
            cells = how.out
        else:
            return None
        if not how.with_mask:
            return Batch(cells, None)
        mask_shape = (len(items), *[target[axis] for axis in sorted(fit.axes)])
        return Batch(cells, memory.new_mask(like, mask_shape))

    operands = tuple(items), _placement(fit), destination  # C reads them in place of widths.
    batch = running.offer_operation(
        "stack", bind, lib, like, operands, how.mode, fit.axes, how.options
    )
    if not isinstance(batch, Batch):
        return None
    if how.out is not None:
        memory.mark_written(batch.cells)
    return batch
