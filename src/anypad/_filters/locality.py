"""Whether a stencil's function is sure to give the same cells for a piece as for the whole array.

No test on cells could tell, since a function may look far away for only a few of them. So the
function is shown a stand-in, which has none, and allows only steps that are local.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .._adapters import is_instance
from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array
from .stand_in import Cut, Cuts, StandIn, Trial


def _cuts(ndim: int, lost: Mapping[int, int]) -> Cuts:
    return tuple([Cut(axis, lost[axis]) if axis in lost else None for axis in range(ndim)])


def _is_numpys(value: object) -> bool:
    return is_instance(value, "numpy", "ndarray")


def _may_differ(lib: Adapter, first: Any, second: Any) -> bool:
    """Whether two constants differ. Arrays that are traced or on a GPU are never read."""
    if first is second:
        return False
    if _is_numpys(first) or lib.owns(first):
        is_on_host = _is_numpys(first) or (lib.memory and lib.memory.place(first) == "host")
        return bool(is_on_host and ((first != second) & (first == first)).any())
    return repr(first) != repr(second)


def _constants_if_local(
    lib: Adapter, fn: Callable[[Any], object], x: Array, halos: Mapping[int, int]
) -> list[object] | None:
    """What the function combined with its argument, or None if it took a step of another kind."""
    trial = Trial(halos, lambda value: lib.owns(value) or _is_numpys(value))
    argument = StandIn(trial, _cuts(x.ndim, dict.fromkeys(halos, 0)), True, x.dtype)
    try:
        result = fn(argument)
    except Exception:  # If the function is at fault, it raises again for the array itself.
        return None
    if trial.has_ended or trial.inspected or type(result) is not StandIn:
        return None
    return trial.constants if result.cuts == _cuts(x.ndim, halos) else None


def _is_local_twice(
    lib: Adapter, fn: Callable[[Any], object], x: Array, halos: Mapping[int, int]
) -> bool:
    """A function that draws a random number would draw another for each piece."""
    first = _constants_if_local(lib, fn, x, halos)
    if first is None:
        return False
    second = _constants_if_local(lib, fn, x, halos)
    if second is None or len(second) != len(first):
        return False
    return not any(map(partial(_may_differ, lib), first, second))


def is_proven_local(
    lib: Adapter, fn: Callable[[Any], object], x: Array, halos: Mapping[int, int]
) -> bool:
    if compiling():  # torch.compile cannot follow a stand-in.
        return False
    if lib.memory is None:
        return _is_local_twice(lib, fn, x, halos)
    with lib.memory.attempt() as undo:
        is_local = _is_local_twice(lib, fn, x, halos)
        undo()
    return is_local
