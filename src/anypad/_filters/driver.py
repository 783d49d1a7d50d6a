"""The one driver of `correlate`, `conv` and `stencil`: by strips, shards, chunks or all at once."""

import warnings
from collections.abc import Callable

from .._adapters.tracing import compiling
from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import Pair
from .._core.loading import loading
from .._core.plan import Axis, Plan, Values, needed_whole, result_shape, widths_of
from .._core.sizes import resized
from .._engine.executors.sharded import Blockwise
from .._engine.job import Prepared
from .._engine.targets import apart_from, check_out_shape, store
from . import strips
from .local import Borders, Local, padded, planned


def apply(
    lib: Adapter, x: Array, borders: Borders, local: Local, out: Array | None = None
) -> Array:
    """A local function of x within those borders. A checked `out` gets the result.

    The pad is planned in Python only if the array may be cut into strips or is in shards.
    """
    if (local.takes_strips and _is_large_on_host(lib, x)) or lib.is_sharded(x):
        return apply_planned(lib, x, planned(lib, x, borders), local, out)
    result = _whole_or_in_chunks(lib, x, lambda x: padded(x, borders), borders.widths, local)
    return _delivered(lib, result, out)


def apply_planned(
    lib: Adapter, x: Array, pad: Prepared, local: Local, out: Array | None = None
) -> Array:
    """The same, for a pad that has been planned."""
    if pad.is_divisible and local.takes_strips and _is_large_on_host(lib, x):
        joined = _in_strips(lib, x, pad, local, out)
        if joined is not None:
            return joined
    made_whole = None if pad.is_divisible else pad.program(x, pad.values)
    result = None
    if lib.is_sharded(x) and made_whole is not None:
        result = _in_shards(lib, made_whole, (), [], local)
    elif lib.is_sharded(x):
        result = _in_shards(lib, x, pad.plan, pad.values, local)
    if result is None:

        def add_borders(x: Array) -> Array:
            return pad.program(x, pad.values) if made_whole is None else made_whole

        widths = {axis.axis: widths_of(pad.plan, axis.axis) for axis in pad.plan}
        result = _whole_or_in_chunks(lib, x, add_borders, widths, local)
    return _delivered(lib, result, out)


def _delivered(lib: Adapter, result: Array, out: Array | None) -> Array:
    if out is None:
        return result
    check_out_shape(lib, out, lib.shape(result))  # A stencil's function may have changed it.
    return store(lib, out, result)


def _is_large_on_host(lib: Adapter, x: Array) -> bool:
    memory = lib.memory
    if memory is None or memory.place(x) != "host":
        return False
    return x.nbytes > settings.STRIP_BYTES and not memory.tracked(x)


def _in_strips(
    lib: Adapter, x: Array, pad: Prepared, local: Local, out: Array | None
) -> Array | None:
    """The result, made with no padded copy, or None if it is better or only right made whole."""
    assert lib.memory is not None
    boxes = strips.boxes_for(lib, x, pad.plan, local.halos, local.multiples)
    if boxes is None or not local.suits_strips(lib, pad.values, out):
        return None
    values = pad.values if out is None else apart_from(lib, pad.values, out)
    with lib.memory.attempt() as undo:
        if not local.takes_pieces(lib, x):
            undo()
            return None
        for box, piece in strips.with_halos(lib, x, pad.plan, values, local.halos, boxes):
            out = local.write_strip(lib, x, piece, box, out)
            if out is None:
                undo()
                return None
    return out


def _must_be_joined(lib: Adapter, x: Array, local: Local, split: list[int]) -> bool:
    """Whether the function must get these axes whole, though x is in pieces along them."""
    if not split or local.takes_pieces(lib, x):
        return False
    if not compiling():  # A warning would break the graph.
        warnings.warn(
            f"anypad.stencil joins the array's chunks or shards along axes {split}, because it "
            "cannot tell that fn reads only near cells. If fn does, give multiple=1, or multiple=n "
            "if it pools by n cells. If it needs the whole, call fn(anypad.pad(...))",
            stacklevel=1,
        )
    return True


def _in_shards(lib: Adapter, x: Array, plan: Plan, values: Values, local: Local) -> Array | None:
    """The result, for which devices exchange only halos. None leaves the work to the library."""
    geometry = local.geometry()
    shape = geometry.positions(result_shape(x.shape, plan))
    whole = []
    if local.channels:
        shape = resized(shape, geometry.channel_axis, local.channels)
        whole.append(geometry.channel_axis)
    exchanged = [*geometry.axes, *needed_whole(plan)]
    shards = lib.shards(x, exchanged, whole, shape, len(local.operands) > 0)
    if shards is None:
        return None
    split = [axis for axis in geometry.axes if shards.counts.get(axis, 1) > 1]
    if _must_be_joined(lib, x, local, split):
        shards = lib.shards(x, exchanged, [*whole, *split], shape, weighted=True)
        if shards is None:
            return None
    # An axis with no border still needs its neighbours' cells.
    planned_axes = [axis.axis for axis in plan]
    for axis in geometry.axes:
        if axis in shards.counts and axis not in planned_axes:
            plan = (*plan, Axis(axis, x.shape[axis], 0, x.shape[axis], (), crops=False))
    return local.on_shards(shards, Blockwise("pad", plan, geometry), x, values)


def _whole_or_in_chunks(
    lib: Adapter,
    x: Array,
    add_borders: Callable[[Array], Array],
    widths: dict[int, Pair],
    local: Local,
) -> Array:
    if lib.chunks is None:
        return local.on_whole(lib, x, add_borders)
    with loading:
        from .libraries.dask import cut_axes, map_chunks
    split = [axis for axis in cut_axes(x) if axis in local.geometry().axes]
    is_joined = not split or _must_be_joined(lib, x, local, split)
    on_chunk = local.on_chunk(lib.chunks.adapter)
    result: Array = map_chunks(on_chunk, add_borders(x), widths, local, is_joined)
    return result
