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
from ..._modes.copying import EDGE, WRAP, Copying
from .portable import border_cells, extend_axis

_MOST_LAPS = 32


def _is_better_joined(axis: Axis, devices: int) -> bool:
    """Whether the borders are two plain slices, which XLA knows, or one is about a shard wide."""
    copied = [span for span in axis.spans if isinstance(span.mode, Copying)]
    slices = [span for span in copied if span.mode == WRAP or span.length == 1]
    layered = [span for span in axis.spans if not span.mode.uniform and span.mode != EDGE]
    return len(slices) == 2 or any(2 * devices * span.length > span.size for span in layered)


def _joined(lib: Adapter, x: Array, axis: Axis, earlier: Plan, values: Values) -> Array:
    """Concatenate. A border that wraps several times is a copy of x for each, and no gather."""
    parts = []
    for span in axis.spans:
        laps = span.mode == WRAP and span.length <= _MOST_LAPS * span.size
        step = span.size if laps else span.length
        parts += [span.moved(i, min(step, span.length - i)) for i in range(0, span.length, step)]
    return extend_axis(lib, x, replace(axis, spans=tuple(parts)), earlier, values)


def _surrounded(lib: Adapter, x: Array, axis: Axis, earlier: Plan, values: Values) -> Array:
    """Make room along the axis, and then put each border there."""
    assert lib.compiler is not None
    index, ones = axis.axis, (1,) * x.ndim
    widths = resized(((0, 0),) * x.ndim, index, axis.widths)
    result = lib.compiler.surround(x, lib.convert(0, x), widths)
    position = lib.xp.reshape(lib.arange(axis.length, x), resized(ones, index, axis.length))
    for span in axis.spans:
        cells = border_cells(lib, x, values, span, earlier)
        # Under `vmap`, the XLA of JAX 0.10 overwrites a single layer of a sharded axis wrongly.
        if not rank(cells) or cells.shape[index] == 1:
            result = lib.xp.where(span.is_beyond(position + axis.start), cells, result)
        else:
            starts = resized((0,) * x.ndim, index, span.start - axis.start)
            result = lib.compiler.overwrite(
                result, lib.stretch(cells, x, index, span.length), starts
            )
    return result


def padded(lib: Adapter, x: Array, plan: Plan, values: Values) -> Array:
    assert lib.compiler is not None
    for i, axis in enumerate(plan):
        how = _joined if _is_better_joined(axis, lib.compiler.device_count()) else _surrounded
        x = how(lib, x, axis, plan[:i], values)
    return x
