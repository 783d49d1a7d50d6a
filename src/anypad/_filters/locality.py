"""A stencil's function as steps that give the same cells for a piece as for the whole array.

No test on cells could tell whether a function is local, since it may look far away for only a few
of them. So it is shown a stand-in, which has none.
"""

from collections.abc import Callable, Mapping
from typing import Any

from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array
from .stand_in import Extent, StandIn
from .trial import Earlier, Steps, Trial


def _extents(x: Array, added: Mapping[int, int]) -> tuple[Extent, ...]:
    """x's shape, with so many cells more on the padded axes."""
    extents = []
    for axis, size in enumerate(x.shape):
        is_padded = axis in added
        extents.append(Extent(size + added[axis], axis) if is_padded else Extent(size, None))
    return tuple(extents)


def local_steps(
    lib: Adapter, fn: Callable[[Any], object], x: Array, halos: Mapping[int, int]
) -> Steps | None:
    """What the function does to x with its halos, or None unless all of that is local."""
    if compiling() or not lib.sizes.static(*x.shape):  # torch.compile cannot follow a stand-in.
        return None
    trial = Trial(lib, type(x), {axis: x.shape[axis] for axis in halos})
    argument = StandIn(trial, Earlier(0), _extents(x, halos), is_view=True, dtype=x.dtype)
    try:
        result = trial.run(fn, argument)
    except Exception:  # If the function is at fault, it raises again for the array itself.
        return None
    if type(result) is not StandIn or result.ndim != len(x.shape):
        return None
    for axis, extent in enumerate(result.extents):
        wanted = Extent(x.shape[axis], axis) if axis in halos else Extent(extent.size, None)
        if extent != wanted:
            return None
    return trial.steps_to(result.slot)
