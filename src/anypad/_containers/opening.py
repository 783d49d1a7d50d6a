"""A call on a container, as the same call on the array inside it.

Each function here rewrites the call's record for that array, and is handed `enter` to run it.
"""

import math
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any, TypeAlias, TypeVar

from .._adapters import is_instance, is_wrapper
from .._core.array import Array
from .._core.grammar import MOST_ENTRIES, is_listed
from .._core.mode import Mode
from .._core.sizes import Shape
from .._engine.call import Call
from .._engine.request import read_modes
from .._modes import SINGLE_OPTIONS, VALUE_OPTIONS, is_function
from .._modes.boundary import FIELDS
from . import opened
from .wrapper import Move, Window, Wrapper

CallT = TypeVar("CallT", bound=Call)
Change: TypeAlias = Callable[[object], object]

_OURS = __name__.removesuffix("_containers.opening")  # what the names of our modules start with


def _each(value: Any, change: Change, depth: int = 2) -> object:
    """A value, or sequences of them, with each one changed."""
    if depth and is_listed(value) and len(value) <= MOST_ENTRIES:  # The grammar refuses any more.
        return tuple([_each(entry, change, depth - 1) for entry in value])
    return change(value)


def _by_number(wrapper: Wrapper, rows: Mapping[object, object]) -> dict[object, object]:
    numbered = {wrapper.axis(key): row for key, row in rows.items()}
    if len(numbered) != len(rows):
        raise ValueError(f"the keys {list(rows)} name an axis twice; name each once")
    return numbered


def _keyed(wrapper: Wrapper, value: object, change: Change | None = None) -> object:
    """An argument in the one grammar, with numbers as its keys and each single value changed."""
    wrapper.check_argument(value)
    if not isinstance(value, Mapping):
        return value if change is None else _each(value, change)
    rows = _by_number(wrapper, value)
    if change is None:
        return rows
    return {axis: _each(row, change) for axis, row in rows.items()}


def _axes(wrapper: Wrapper, axis: object) -> object:
    return None if axis is None else _each(axis, wrapper.axis)


def _rule(wrapper: Wrapper, rule: object) -> object:
    """A built-in rule for the array inside. A user's own is handed that array as it is."""
    for kind, names in FIELDS.items():
        if isinstance(rule, kind) and type(rule).border is kind.border:  # type: ignore[attr-defined]
            parts = {name: getattr(rule, name) for name in names}
            if "along" in parts:
                parts["along"] = wrapper.axis(parts["along"])
            return kind(**wrapper.numbers(kind.__name__, parts))
    return rule


def _option(wrapper: Wrapper, name: str, value: object) -> object:
    if name in VALUE_OPTIONS:
        return _keyed(wrapper, value, partial(wrapper.fill, name))
    return _keyed(wrapper, value) if name == "stat_length" else value


def _translate_borders(call: Call, wrapper: Wrapper) -> None:
    """Give a call the mode and the options for the array inside."""
    for name in call.more_by_axis:
        setattr(call, name, _keyed(wrapper, getattr(call, name)))
    if not is_function(call.mode):
        call.mode = _keyed(wrapper, call.mode, partial(_rule, wrapper))
        call.options = {name: _option(wrapper, name, one) for name, one in call.options.items()}


class _MaskedAsNan(Wrapper):
    def fill(self, name: str, value: Any) -> object:
        if name != "constant_values" or not is_instance(value, "numpy.ma", "MaskedArray"):
            return value
        return (value if value.dtype.kind == "c" else value.astype(float)).filled(math.nan)

    def numbers(self, label: str, parts: dict[str, object]) -> dict[str, object]:
        if label != "Constant":
            return parts
        return {name: self.fill("constant_values", part) for name, part in parts.items()}


def with_masked_fills_as_nan(call: CallT) -> CallT:
    """The call, for a masked array whose masked cells have become NaN."""
    _translate_borders(call, _MaskedAsNan(object, lambda array: array))
    return call


def _cells_before(call: Call, shape: Shape, axis: int, extra: int) -> int:
    """For a call that adds borders, or else that takes an array which has them."""
    start, stop = call.bounds(shape).get(axis, (0, shape[axis]))
    if start < 0:
        return -start
    return start if shape[axis] - (stop - start) == extra else 0


def translate(call: Call, array: object, wrapper: Wrapper) -> None:
    """Make a call whose extent is in the one grammar into that for the array inside."""
    call.array = array
    call.extent = _keyed(wrapper, call.extent)
    call.axis = _axes(wrapper, call.axis)
    _translate_borders(call, wrapper.with_borders(partial(_cells_before, call)))


def _opened_if_alike(wrapper: Wrapper, value: object) -> tuple[Any, Wrapper | None]:
    """`opened`, for a value of the wrapper's own kind."""
    if isinstance(value, wrapper.kind) and is_wrapper(value):
        return opened(value)
    return value, None


def _check_out(of_result: Wrapper | None, of_out: Wrapper | None, out: object) -> None:
    if (of_result is None) != (of_out is None):
        kind = "plain array" if of_result is None else of_result.kind.__name__
        raise TypeError(f"out is a {type(out).__name__}; it must be a {kind}, as the result is")
    if of_result is not None and of_out is not None:
        of_result.check_out(of_out)
        of_out.check_writable(out)


def reword(error: Exception, wrapper: Wrapper) -> None:
    """Let anypad's own errors speak in the container's terms."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    if frame.f_globals["__name__"].startswith(_OURS) and len(error.args) == 1:
        error.args = (wrapper.reworded(str(error)),)


def _run(call: CallT, enter: Callable[[CallT], Array], of_result: Wrapper) -> Array:
    """Run a translated call, whose `out` is still the caller's own."""
    try:
        if call.out is None:
            return enter(call)
        target, of_out = _opened_if_alike(of_result, call.out)
        _check_out(of_result, of_out, call.out)
        call.out = target
        with (of_out or of_result).writing(target):
            return enter(call)
    except (TypeError, ValueError) as error:
        reword(error, of_result)
        raise


def modes_of(call: Call, shape: Shape) -> dict[int, list[Mode]]:
    if is_function(call.mode):
        return {}
    options = {name: call.options[name] for name in SINGLE_OPTIONS if name in call.options}
    return read_modes(call.mode, options, call.row_axes(shape), len(shape))


def moved(
    call: CallT, enter: Callable[[CallT], Array], window: Window, is_in_place: bool
) -> object:
    """The result of a call that adds or removes cells, or that rewrites some in place."""
    container = call.array
    out = call.out
    array, wrapper = opened(container)
    translate(call, array, wrapper)
    if is_in_place:
        with wrapper.writing(array):
            result = _run(call, enter, wrapper)
    else:
        result = _run(call, enter, wrapper)
    if out is not None:
        return out
    if result is array and _holds_itself(container, array):
        return container
    if is_in_place:
        return wrapper(result)
    return wrapper.moved(result, Move(call.bounds, partial(modes_of, call), window))


def _holds_itself(container: object, array: Array) -> bool:
    """Whether a container gave its own array. One in a file may have given a copy."""
    if isinstance(container, type(array)):
        return True
    again, _ = opened(container)
    return again is array


def weighted(call: CallT, enter: Callable[[CallT], Array], odd_is_before: bool) -> object:
    """The result of a call that keeps the shape, and whose extent is weights around each cell."""
    array, wrapper = opened(call.array)
    weights: object
    if isinstance(call.extent, Mapping):
        wrapper.check_argument(call.extent)
        by_axis = _by_number(wrapper, call.extent)
        kernels, _, of_result = wrapper.kernel(list(by_axis.values()), tuple(by_axis))
        weights = dict(zip(by_axis, kernels, strict=True))
        axis = call.axis
    else:
        (weights,), axis, of_result = wrapper.kernel([call.extent], call.axis)

    def cells_before(shape: Shape, axis: int, extra: int) -> int:
        return (extra + 1) // 2 if odd_is_before else extra // 2

    out = call.out
    call.array = array
    call.extent = weights
    call.axis = _axes(wrapper, axis)
    _translate_borders(call, wrapper.with_borders(cells_before))
    result = _run(call, enter, of_result)
    return of_result(result) if out is None else out


def in_pieces(call: CallT, enter_with: Callable[[CallT, Change], Array], fn: Change) -> object:
    """The result of a call that gives pieces to a user's function, in containers of this kind.

    `enter_with` runs the call with another function in the place of `fn`.
    """
    array, wrapper = opened(call.array)
    target, of_out = _opened_if_alike(wrapper, call.out)
    of_pieces = wrapper.of_pieces()
    returned: list[Wrapper | None] = []
    # Dask stores `on_piece` in its graph, so without `out` that holds on to nothing large.
    out = call.out
    of_whole = None if out is None else wrapper

    def on_piece(piece: Any) -> object:
        result = fn(of_pieces(piece))
        if isinstance(result, of_pieces.kind):
            result = of_pieces.lined_up(result)
        cells, of_result = _opened_if_alike(of_pieces, result)
        if not returned:
            returned.append(None if of_result is None else of_result.of_pieces())
        if of_whole is not None:
            _check_out(of_whole.of_result(of_result), of_out, out)
        return cells

    translate(call, array, wrapper)
    call.out = target
    try:
        with nullcontext() if of_out is None else of_out.writing(target):
            result = enter_with(call, on_piece)
    except (TypeError, ValueError) as error:
        reword(error, wrapper)
        raise
    if out is not None:
        return out
    rewrap = wrapper.of_result(returned[0])
    return result if rewrap is None else rewrap(result)
