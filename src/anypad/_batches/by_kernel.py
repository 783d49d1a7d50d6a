"""A whole batch in one call of the C kernel, which checks every item before it writes the first."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

from .._adapters import is_cached
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.fitting import Fit
from .._core.memory import Locate
from .._core.planner import Request
from .._engine import running, shortcuts
from .._engine.call import Options
from .._engine.request import Given
from .._engine.shortcuts import Shortcut, Shortcuts
from .._padding.pad_to import axes_for_index, sizing_of
from .items import Items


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
    axis: object  # as the caller spelled it


def _if_free(
    locate_if_free: Locate, kernel: Shortcut, x: Array, extent: object, given: Given, out: object
) -> Array | None:
    """The kernel looks only at each item, so this asks once whether anything watches the call."""
    return None if locate_if_free(x) is None else kernel(x, extent, given, out)


def bind(lib: Adapter, x: Array, request: Request) -> Shortcuts:
    memory = lib.memory
    modes = shortcuts.kernel_modes(lib, x, request)
    if memory is None or not modes or not shortcuts.can_compute(lib, x, modes):
        return Shortcuts()
    kernel = shortcuts.bound("stack", lib, x, request, memory.locate_another)
    if kernel is None:
        return Shortcuts()
    if memory.locate_if_free is not None:
        kernel = partial(_if_free, memory.locate_if_free, kernel)
    return Shortcuts((kernel,), (partial(shortcuts.writing, memory, kernel),))


def stack_by_kernel(lib: Adapter, like: Array, items: Items, how: Stacking) -> Batch | None:
    """The batch, if the kernel takes the call and all items are like that array."""
    if lib.memory is None or not is_cached(like):
        return None
    operands = tuple(items), sizing_of(how.fit), how.with_mask  # C reads them in place of widths.
    axes = axes_for_index(how.fit, how.axis)
    made = running.offer_operation(
        "stack", bind, lib, like, operands, how.mode, axes, how.options, how.out
    )
    if made is None:
        return None
    if not how.with_mask:
        return Batch(made, None)
    return Batch(*cast("tuple[Array, Array]", made))
