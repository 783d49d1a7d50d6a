"""The functions that need widths and sizes, but no cell values."""

from typing import Any, Literal, TypeAlias

from .._adapters import is_cached, sizes_for
from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues
from .._core.cycle import Cycle
from .._core.dtypes import DTYPES
from .._core.grammar import Axes, Widths, positive, read_shape, read_widths, show
from .._core.plan import AFTER, BEFORE
from .._core.planner import Request, check_size, inner_shape
from .._core.sizes import INTEGERS
from .._engine import shortcuts
from .._engine.cache import remembered
from .._engine.request import read_modes
from .._engine.running import offer_operation, recall
from .._engine.shortcuts import Shortcuts
from .._modes import ONLY_COPYING
from .._modes.copying import Copying
from .calls import MovingCall, interior
from .door import Written, enter, public, public_without_array, unless_none
from .pad import pad

_IndexedMode: TypeAlias = Literal["edge", "reflect", "symmetric", "wrap"]


def _range(xp: Any, size: int, device: object) -> object:
    """The integers below a size, as an array of that namespace."""
    name = getattr(xp, "__name__", None)
    if name == "tensorflow":
        with xp.device(device):
            return xp.range(size)
    if name == "cupy":
        with xp.cuda.Device(device):
            return xp.arange(size)
    if not hasattr(xp, "arange"):
        raise TypeError(f"xp is {show(xp)}; it must be an array namespace, such as numpy")
    return xp.arange(size) if device is None else xp.arange(size, device=device)


def _copying_modes(mode: object) -> list[Copying]:
    """The modes before and after a single axis, which must both copy cells."""
    pair = read_modes(mode, {}, axes=[0], ndim=1).get(0, ())
    modes = [one for one in pair if isinstance(one, Copying)]
    if len(modes) < 2:
        names = [name for name, one in ONLY_COPYING.items() if isinstance(one, Copying)]
        raise ValueError(f"mode={show(mode)} has no index map; choose from {', '.join(names)}")
    return modes


def _copied_cells(cycle: Cycle, start: int, count: int) -> list[int]:
    """The input cell that each of `count` positions copies."""
    if count == 0:
        return []
    once: list[int] = []
    for run in cycle.runs(start, count):
        once += [run.start + i * run.step for i in range(run.length)]
    repeats = (count + len(once) - 1) // len(once)
    return (once * repeats)[:count]


@public_without_array
def index_map(
    size: int,
    pad_width: Widths,
    mode: _IndexedMode | tuple[_IndexedMode, _IndexedMode],
    *,
    xp: object = None,
    device: object = None,
) -> Any:
    """The input index that each cell of one padded axis copies.

    Examples
    --------
    >>> import anypad
    >>> anypad.index_map(3, (2, 4), "reflect")
    [2, 1, 0, 1, 2, 1, 0, 1, 2]

    Parameters
    ----------
    size
        The length of the unpadded axis.
    pad_width, mode
        One value or a `(before, after)` pair. A mode is "edge", "reflect", "symmetric" or "wrap".
    xp, device
        An array namespace such as `numpy` or `torch`, and a device of it.

    Returns
    -------
    list or array
        A list of ints, or with `xp`, an integer array.
    """
    sizes = INTEGERS if xp is None else sizes_for([size, pad_width])
    size = positive("size", size, sizes, least=0)
    before, after = read_widths(sizes, pad_width, axis=None, ndim=1).get(0, (0, 0))
    modes = _copying_modes(mode)
    if sizes.less(size, 1) and sizes.less(0, before + after):
        raise ValueError("size is 0, and an empty axis has no cell to copy")
    check_size(sizes, (before + size + after,), DTYPES["int64"])
    if xp is not None:
        return pad(_range(xp, size, device), pad_width, mode)
    if device is not None:
        raise ValueError(f"device={show(device)} needs xp, since a list has no device")
    cells_before = _copied_cells(modes[BEFORE].cycle(sizes, size, BEFORE), -before, before)
    cells_after = _copied_cells(modes[AFTER].cycle(sizes, size, AFTER), size, after)
    return [*cells_before, *range(size), *cells_after]


@public_without_array
def padded_shape(shape: object, pad_width: Widths, *, axis: Axes = None) -> tuple[Any, ...]:
    """The shape that `pad` would return. Sizes may be symbolic, and None stays None.

    Examples
    --------
    >>> import anypad
    >>> anypad.padded_shape((None, 3, 8), {0: 1, -1: (1, 2)})
    (None, 3, 11)
    """
    sizes = sizes_for([shape, pad_width])
    result = list(read_shape(sizes, shape))
    for index, (before, after) in read_widths(sizes, pad_width, axis, len(result)).items():
        size = result[index]
        if size is not None:
            result[index] = before + size + after
    return tuple(result)


def _bind_unpad(lib: Adapter, x: Array, request: Request) -> Shortcuts:
    if lib.memory is None or not shortcuts.kernel_modes(lib, x, request):
        return Shortcuts()
    kernel = shortcuts.bound("unpad", lib, x, request, lib.memory.shape_if_plain)
    return Shortcuts() if kernel is None else Shortcuts(without_out=(kernel,))


class UnpadCall(MovingCall):
    bounds = interior
    gives_views = True

    def written(self) -> Written:
        return Written((self.array, self.extent), unless_none(axis=self.axis))

    def run(self, lib: Adapter, x: Array) -> Array:
        notes = lib.sizes.noting()
        widths = remembered(read_widths, notes, self.extent, self.axis, len(x.shape))
        shape = inner_shape(notes, lib.shape(x), widths)
        if lib.memory is not None and is_cached(x):
            view = offer_operation(
                "unpad", _bind_unpad, lib, x, self.extent, self.mode, self.axis, self.options
            )
            if view is not None:
                return view
        x = notes.enforced(x)
        for axis, (before, _) in widths.items():
            x = lib.cut(x, axis, before, before + shape[axis])
        return x


@public(UnpadCall)
def unpad(array: ArrayT | HostValues, pad_width: Widths, *, axis: Axes = None) -> ArrayT:
    """The interior of a padded array; a view, where the library has views.

    Examples
    --------
    >>> import anypad
    >>> anypad.unpad([0, 0, 1, 2, 3], (2, 0))
    array([1, 2, 3])
    """
    result: ArrayT | None = None
    if not compiling():
        result = recall("unpad", array, pad_width, "constant", axis, {}, None)
    if result is None:
        result = enter(array, UnpadCall(array, pad_width, axis=axis))
    return result
