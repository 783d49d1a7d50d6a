"""A pad in the operations that a compiler spreads well over devices, whichever way it shards them.

XLA moves a few layers for each of these. For a gather it may move the whole array, and for most
concatenations it moves every shard twice.
"""

from dataclasses import replace

from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.plan import Axis, Plan, Values
from ..._core.sizes import resized
from ..._core.values import rank
from .portable import border_cells, extend_axis

_MOST_LAPS = 32  # A border that wraps more often than this is gathered.


def _is_better_joined(axis: Axis, devices: int) -> bool:
    """Whether the borders are two plain slices, which XLA knows, or one is about a shard wide."""
    slices = 0
    for span in axis.spans:
        mode = span.mode
        if mode.wraps or (mode.copies_cells and span.length == 1):
            slices += 1
        layers_differ = not mode.uniform and not mode.repeats_edge
        if layers_differ and 2 * devices * span.length > span.size:
            return True
    return slices == 2


def _joined(lib: Adapter, x: Array, axis: Axis, earlier: Plan, values: Values) -> Array:
    """Concatenate. A border that wraps several times is a copy of x for each, and no gather."""
    parts = []
    for span in axis.spans:
        in_laps = span.mode.wraps and span.length <= _MOST_LAPS * span.size
        step = span.size if in_laps else span.length
        for skip in range(0, span.length, step):
            parts.append(span.moved(skip, min(step, span.length - skip)))
    return extend_axis(lib, x, replace(axis, spans=tuple(parts)), earlier, values)


def _surrounded(lib: Adapter, x: Array, axis: Axis, earlier: Plan, values: Values) -> Array:
    """Make room along the axis, and then put each border there."""
    assert lib.compiler is not None
    index = axis.axis
    widths = [axis.widths if other == index else (0, 0) for other in range(x.ndim)]
    result = lib.compiler.surround(x, lib.convert(0, x), widths)
    position = lib.xp.reshape(
        lib.arange(axis.length, x), resized((1,) * x.ndim, index, axis.length)
    )
    for span in axis.spans:
        cells = border_cells(lib, x, values, span, earlier)
        # Under `vmap`, the XLA of JAX 0.10 overwrites a single layer of a sharded axis wrongly.
        if not rank(cells) or cells.shape[index] == 1:
            result = lib.xp.where(span.is_beyond(position + axis.start), cells, result)
        else:
            starts = resized((0,) * x.ndim, index, span.start - axis.start)
            border = lib.stretch(cells, x, index, span.length)
            result = lib.compiler.overwrite(result, border, starts)
    return result


def padded(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    assert lib.compiler is not None
    devices = lib.compiler.device_count()
    for position, axis in enumerate(plan):
        pad_axis = _joined if _is_better_joined(axis, devices) else _surrounded
        x = pad_axis(lib, x, axis, plan[:position], values)
    return x
