"""All the boxes in one call of the C kernel. `offer` gives None if the kernel declines."""

from functools import partial

from .._adapters import is_cached
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.planner import Request
from .._engine import running, shortcuts
from .._engine.shortcuts import Shortcuts
from .._kernels.packing import BoxOperation
from .._modes.copying import copies
from .borders import BoxBorders
from .boxes import Boxes


def bind(operation: BoxOperation, lib: Adapter, x: Array, request: Request) -> Shortcuts:
    memory = lib.memory
    modes = shortcuts.kernel_modes(lib, x, request)
    if memory is None or not modes or not all(map(copies, modes)):
        return Shortcuts()
    kernel = shortcuts.bound(operation, lib, x, request, memory.locate_if_free)
    if kernel is None:
        return Shortcuts()
    writing = partial(shortcuts.writing, memory, kernel)
    if operation == "take boxes":
        return Shortcuts((kernel,), (writing,))
    return Shortcuts(without_out=(writing,))


def offer(
    operation: BoxOperation,
    lib: Adapter,
    x: Array,
    boxes: Boxes,
    borders: BoxBorders,
    stacked: Array | None = None,
    weights: Array | None = None,
    out: object = None,
) -> Array | None:
    """The stacked boxes of x, or else x once they have been written to it."""
    if not boxes.on_host or lib.memory is None or not is_cached(x) or lib.memory.tracked(x):
        return None
    operands = boxes.count, boxes.tracks, boxes.sample_axis, stacked, weights
    return running.offer_operation(
        operation,
        partial(bind, operation),
        lib,
        x,
        operands,
        borders.mode,
        borders.axes,
        borders.options,
        out,
    )
