"""A call on a container, as the same call on the array inside it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .._core.adapter import Array
from .._core.grammar import Pair, is_listed, read_bounds, read_widths
from .._core.sizes import INTEGERS, Shape
from .._modes import VALUE_OPTIONS, is_function
from .._modes.boundary import FIELDS
from . import is_wrapper, opened
from .wrapper import Wrapper


def grown(pad_width: Any, axis: Any, shape: Shape) -> dict[int, Pair]:
    widths = read_widths(INTEGERS, pad_width, axis, len(shape))
    return {i: (-before, shape[i] + after) for i, (before, after) in widths.items()}


def shrunk(pad_width: Any, axis: Any, shape: Shape) -> dict[int, Pair]:
    widths = read_widths(INTEGERS, pad_width, axis, len(shape))
    return {i: (before, shape[i] - after) for i, (before, after) in widths.items()}


def boxed(bounds: Any, axis: Any, shape: Shape) -> dict[int, Pair]:
    return read_bounds(INTEGERS, bounds, axis, len(shape))


def unmoved(*_: Any) -> dict[int, Pair]:
    return {}


def _each(value: Any, change: Callable[[Any], Any], depth: int = 2) -> Any:
    """A value, or sequences of them, with each one changed."""
    if depth and is_listed(value) and len(value) <= 512:  # The grammar refuses any more.
        return tuple([_each(entry, change, depth - 1) for entry in value])
    return change(value)


def _keyed(wrapper: Wrapper, value: Any, change: Any = None) -> Any:
    """An argument in the one grammar, with numbers as its keys and each single value changed."""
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
        elif name == "stat_length" and not own:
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


def _call(function: Any, array: Array, wrapper: Wrapper, out: Any, extent: Any, more: Any) -> Any:
    if out is None:
        return function(array, extent, **more)
    target, around = _opened_if(wrapper, out)
    _check_out(wrapper, around, out)
    return function(array, extent, out=target, **more)


def through(
    function: Callable[..., Array],
    locate: Callable[[Any, Any, Shape], dict[int, Pair]],
    container: Any,
    extent: Any,
    out: Any,
    keywords: dict[str, Any],
) -> Any:
    """`function(container, extent, out=out, **keywords)`. `locate` says where its result lies."""
    array, wrapper = opened(container)
    extent, keywords = _keyed(wrapper, extent), _keywords(wrapper, keywords)
    result = _call(function, array, wrapper, out, extent, keywords)
    if out is not None:
        return out
    # A container that gave a copy of its array, as one in a file may, was not written to.
    if result is array and (isinstance(container, type(array)) or opened(container)[0] is array):
        return container
    return wrapper.moved(result, partial(locate, extent, keywords["axis"]))


def filtered(function: Any, container: Any, kernel: Any, out: Any, keywords: Any) -> Any:
    """`correlate`, which is the function."""
    array, wrapper = opened(container)
    if isinstance(kernel, Mapping):
        keys = _keyed(wrapper, kernel)
        kernels, _, made = wrapper.kernel(list(keys.values()), tuple(keys))
        kernel, axis = dict(zip(keys, kernels, strict=True)), keywords["axis"]
    else:
        (kernel,), axis, made = wrapper.kernel([kernel], keywords["axis"])
    keywords = _keywords(wrapper, {**keywords, "axis": axis})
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

    widths, keywords = _keyed(wrapper, widths), _keywords(wrapper, keywords)
    result = function(apply, array, widths, out=target, **keywords)
    if out is not None:
        return out
    made = wrapper.of_result(returned[0])
    return result if made is None else made(result)
