"""A call on a container, as the same call on the array inside it."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from .._core.array import Array
from .._core.grammar import Pair, chosen_axes, is_listed, read_bounds, read_widths
from .._core.mode import Mode
from .._core.sizes import INTEGERS, Shape
from .._engine.request import read_modes
from .._modes import SINGLE_OPTIONS, VALUE_OPTIONS, is_function
from .._modes.boundary import FIELDS
from . import is_wrapper, opened
from .wrapper import Locate, Wrapper


def grown(pad_width: Any, axis: Any, shape: Shape) -> dict[int, Pair]:
    widths = read_widths(INTEGERS, pad_width, axis, len(shape))
    return {i: (-before, shape[i] + after) for i, (before, after) in widths.items()}


def shrunk(pad_width: Any, axis: Any, shape: Shape) -> dict[int, Pair]:
    widths = read_widths(INTEGERS, pad_width, axis, len(shape))
    return {i: (before, shape[i] - after) for i, (before, after) in widths.items()}


def boxed(bounds: Any, axis: Any, shape: Shape) -> dict[int, Pair]:
    return read_bounds(INTEGERS, bounds, axis, len(shape))


def _each(value: Any, change: Callable[[Any], Any], depth: int = 2) -> Any:
    """A value, or sequences of them, with each one changed."""
    if depth and is_listed(value) and len(value) <= 512:  # The grammar refuses any more.
        return tuple([_each(entry, change, depth - 1) for entry in value])
    return change(value)


def _keyed(wrapper: Wrapper, value: Any, change: Any = None) -> Any:
    """An argument in the one grammar, with numbers as its keys and each single value changed."""
    wrapper.check_argument(value)
    if not isinstance(value, Mapping):
        return value if change is None else _each(value, change)
    rows = {
        wrapper.axis(key): row if change is None else _each(row, change)
        for key, row in value.items()
    }
    if len(rows) != len(value):
        raise ValueError(f"the keys {list(value)} name an axis twice; name each once")
    return rows


def _rule(wrapper: Wrapper, rule: Any) -> Any:
    """A built-in rule for the array inside. A user's own is handed that array as it is."""
    kinds: Any = [kind for kind in FIELDS if isinstance(rule, kind)]
    if not kinds or type(rule).border is not kinds[0].border:
        return rule
    parts = {name: getattr(rule, name) for name in FIELDS[kinds[0]]}
    if "along" in parts:
        parts["along"] = wrapper.axis(parts["along"])
    return kinds[0](**wrapper.numbers(kinds[0].__name__, parts))


def _keywords(wrapper: Wrapper, keywords: dict[str, Any]) -> dict[str, Any]:
    """`mode`, `axis` and the options, for the array inside."""
    result, own = dict(keywords), is_function(keywords.get("mode"))
    for name, value in keywords.items():
        if name == "axis":
            result[name] = value if value is None else _each(value, wrapper.axis)
        elif name == "mode" and not own:
            result[name] = _keyed(wrapper, value, partial(_rule, wrapper))
        elif name in VALUE_OPTIONS and not own:
            result[name] = _keyed(wrapper, value, partial(wrapper.fill, name))
        elif name == "multiple" or (name == "stat_length" and not own):
            result[name] = _keyed(wrapper, value)
    return result


def _opened_if(wrapper: Wrapper, value: Any) -> tuple[Any, Wrapper | None]:
    """`opened`, for a value of the wrapper's own kind."""
    alike = isinstance(value, wrapper.kind) and is_wrapper(value)
    return opened(value) if alike else (value, None)


def _check_out(result: Wrapper | None, out: Wrapper | None, given: Any) -> None:
    if (result is None) != (out is None):
        kind = "plain array" if result is None else result.kind.__name__
        raise TypeError(f"out is a {type(given).__name__}; it must be a {kind}, as the result is")
    if result is not None and out is not None:
        result.check_out(out)


@contextmanager
def _reworded(wrapper: Wrapper) -> Iterator[None]:
    """Let anypad's own errors speak in the container's terms."""
    try:
        yield
    except (TypeError, ValueError) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        is_ours = frame.f_globals["__name__"].startswith(
            __name__.partition("._containers")[0] + "."
        )
        if is_ours and len(error.args) == 1:
            error.args = (wrapper.reworded(str(error)),)
        raise


def _call(function: Any, array: Array, wrapper: Wrapper, out: Any, extent: Any, more: Any) -> Any:
    with _reworded(wrapper):
        if out is None:
            return function(array, extent, **more)
        target, around = _opened_if(wrapper, out)
        _check_out(wrapper, around, out)
        with (around or wrapper).writing(target):
            return function(array, extent, out=target, **more)


def _cells_before(locate: Locate, shape: Shape, axis: int, extra: int) -> int:
    """For a call that adds borders, or else that takes an array which has them."""
    start, stop = locate(shape).get(axis, (0, shape[axis]))
    return int(-start if start < 0 else start if shape[axis] - (stop - start) == extra else 0)


def _read_modes(locate: Locate, keywords: dict[str, Any], shape: Shape) -> dict[int, list[Mode]]:
    if is_function(keywords["mode"]):
        return {}
    options = {name: keywords[name] for name in SINGLE_OPTIONS if name in keywords}
    # The rows of `pad_to` refer to the axes that may change, which its other arguments choose.
    axes = (
        list(locate(shape)) if "larger" in keywords else chosen_axes(keywords["axis"], len(shape))
    )
    return read_modes(keywords["mode"], options, axes, len(shape))


def through(
    function: Callable[..., Array],
    place: Callable[[Any, Any, Shape], dict[int, Pair]],
    container: Any,
    extent: Any,
    out: Any,
    keywords: dict[str, Any],
    in_place: bool = False,
) -> Any:
    """`function(container, extent, out=out, **keywords)`. `place` says where its result lies, or
    for a function that works `in_place`, the interior."""
    array, wrapper = opened(container)
    extent = _keyed(wrapper, extent)
    locate = partial(place, extent, _keywords(wrapper, {"axis": keywords["axis"]})["axis"])
    keywords = _keywords(wrapper.with_borders(partial(_cells_before, locate)), keywords)
    with wrapper.writing(array) if in_place else nullcontext():
        result = _call(function, array, wrapper, out, extent, keywords)
    if out is not None:
        return out
    # A container that gave a copy of its array, as one in a file may, was not written to.
    if result is array and (isinstance(container, type(array)) or opened(container)[0] is array):
        return container
    if in_place:
        return wrapper(result)
    return wrapper.moved(result, locate, partial(_read_modes, locate, keywords))


def filtered(function: Any, container: Any, kernel: Any, out: Any, keywords: Any) -> Any:
    """`correlate`, which is the function."""
    array, wrapper = opened(container)
    if isinstance(kernel, Mapping):
        keys = _keyed(wrapper, kernel)
        kernels, _, made = wrapper.kernel(list(keys.values()), tuple(keys))
        kernel, axis = dict(zip(keys, kernels, strict=True)), keywords["axis"]
    else:
        (kernel,), axis, made = wrapper.kernel([kernel], keywords["axis"])
    odd_before = keywords["odd"] == "before"
    bordered = wrapper.with_borders(lambda shape, axis, extra: (extra + odd_before) // 2)
    keywords = _keywords(bordered, {**keywords, "axis": axis})
    result = _call(function, array, made, out, kernel, keywords)
    return made(result) if out is None else out


def stenciled(function: Any, fn: Any, container: Any, widths: Any, out: Any, keywords: Any) -> Any:
    """`stencil`, which is the function. `fn` gets its pieces in containers of the same kind."""
    array, wrapper = opened(container)
    (target, around), pieces = _opened_if(wrapper, out), wrapper.of_pieces()
    returned: list[Wrapper | None] = []
    # Dask stores `apply` in its graph, so without `out` it holds on to nothing large.
    check = None if out is None else lambda one: _check_out(wrapper.of_result(one), around, out)

    def apply(piece: Array) -> Array:
        result = fn(pieces(piece))
        result = pieces.lined_up(result) if isinstance(result, pieces.kind) else result
        result, own = _opened_if(pieces, result)
        if not returned:
            returned.append(own and own.of_pieces())
        if check is not None:
            check(own)
        return result

    widths = _keyed(wrapper, widths)
    locate = partial(grown, widths, _keywords(wrapper, {"axis": keywords["axis"]})["axis"])
    keywords = _keywords(wrapper.with_borders(partial(_cells_before, locate)), keywords)
    with _reworded(wrapper), nullcontext() if around is None else around.writing(target):
        result = function(apply, array, widths, out=target, **keywords)
    if out is not None:
        return out
    made = wrapper.of_result(returned[0])
    return result if made is None else made(result)
