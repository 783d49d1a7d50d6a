"""`stencil`."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, overload

from ._adapters import adapter_for
from ._adapters.base import Adapter
from ._adapters.strided import StridedAdapter
from ._adapters.tiling import assemble, reader
from ._core.grammar import Axes, Widths, show
from ._core.ops import Array
from ._core.plan import Plan
from ._core.planner import plan_pad
from ._core.rules import is_function
from ._core.tiles import Box, boxes
from ._pad import apart_from, pad
from ._targets import check_out_dtype, checked_out
from ._types import ArrayT, HostValues, ModeOrFunction, public

_HALOS_PER_STRIP = 4  # so that the cells read twice stay a small share
_SHORTEST_ROW = 1024  # cells; a library's inner loop is slow on fewer


def _checked(adapter: Adapter, fn: Callable[[Any], Any], plan: Plan) -> Callable[[Array], Array]:
    """fn, refusing a result that is not its argument less the borders."""

    def apply(piece: Array) -> Array:
        result = fn(piece)
        alike = type(result) is type(piece)
        if not alike and not (hasattr(result, "shape") and adapter_for(result)[0] is adapter):
            raise TypeError(
                f"fn returned a {type(result).__name__}; it must return an array of its "
                f"argument's kind ({adapter.name})"
            )
        expected = list(adapter.shape(piece))
        for axis in plan:
            expected[axis.axis] = expected[axis.axis] - axis.before - axis.after
        if adapter.shapes_differ(adapter.shape(result), tuple(expected)):
            raise ValueError(
                f"fn returned shape {tuple(result.shape)} for an argument of shape "
                f"{tuple(piece.shape)}; it must shrink each padded axis by its two widths and keep "
                f"the others, giving {tuple(expected)}"
            )
        return result if alike else adapter.accept(result)

    return apply


def _strips(adapter: Adapter, x: Array, plan: Plan) -> list[Box]:
    if not isinstance(adapter, StridedAdapter) or (budget := adapter.strip_bytes(x)) is None:
        return []
    halos, order = {axis.axis: axis.before + axis.after for axis in plan}, adapter.order(x)
    least = {axis: _HALOS_PER_STRIP * halos[axis] for axis in order if axis in halos}
    if order and order[-1] in least:
        least[order[-1]] = max(least[order[-1]], _SHORTEST_ROW)
    return boxes(x.shape, least, max(budget // max(x.itemsize, 1), 1))


def _results(
    apply: Callable[[Array], Array],
    read: Callable[[Box], Array],
    plan: Plan,
    strips: list[Box],
    out: Array,
) -> Iterator[tuple[Box, Array]]:
    halos, dtype = {axis.axis: axis.before + axis.after for axis in plan}, None
    for box in strips:
        result = apply(read({i: (start, stop + halos[i]) for i, (start, stop) in box.items()}))
        if dtype is not None and result.dtype != dtype:
            raise TypeError(f"fn returned {dtype} and then {result.dtype}; it must keep to one")
        if out is not None:
            check_out_dtype(out, result)
        dtype = result.dtype
        yield box, result


@overload
def stencil(
    fn: Callable[[Any], Any],
    array: ArrayT,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    out: Any = None,
    **options: Any,
) -> ArrayT: ...
@overload
def stencil(
    fn: Callable[[Any], Any],
    array: HostValues,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    out: Any = None,
    **options: Any,
) -> Any: ...
@public
def stencil(
    fn: Callable[[Any], Any],
    array: Any,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    out: Any = None,
    **options: Any,
) -> Any:
    """`fn(pad(array, ...))`, without the padded copy.

    Examples
    --------
    >>> import anypad
    >>> anypad.stencil(lambda p: p[2:] - p[:-2], [1, 2, 4, 8], 1, "edge")
    array([1, 3, 6, 4])

    Parameters
    ----------
    fn
        A local function that shrinks each padded axis by its two widths, and may change the
        dtype. It may be called many times, on pieces cut along padded axes, so it must not depend
        on position, change its argument or keep it.
    array, pad_width, mode, axis, **options
        As in `pad`.
    out
        An array to write into, with the input's shape and the dtype that `fn` returns.

    Returns
    -------
    An array with the input's shape, or `out`.
    """
    if not callable(fn):
        raise TypeError(f"fn is {show(fn)}; give the function first, and then the array")
    adapter, x = adapter_for(array)
    with adapter.elsewhere(x) or nullcontext():
        if is_function(mode):
            plan = plan_pad(adapter, x, pad_width, "constant", axis, {})
        else:
            plan = plan_pad(adapter, x, pad_width, mode, axis, options)
        target = None if out is None else checked_out(adapter, out, x, adapter.shape(x))
        apply, strips = (
            _checked(adapter.of_chunks(), fn, plan),
            [] if is_function(mode) else _strips(adapter, x, plan),
        )
        if len(strips) > 1:
            read = reader(adapter, x, plan if out is None else apart_from(adapter, plan, target))
            parts = _results(apply, read, plan, strips, target)
            result = assemble(adapter, parts, x.shape, x, target)
            return result if out is None else out
        if is_function(mode):
            padded = pad(x, pad_width, mode, axis=axis, **options)
        else:
            padded = adapter.prepare(x, plan)(x)
        result = adapter.map_local(apply, padded, plan)
        if out is None:
            return result
        check_out_dtype(target, result)
        adapter.store(target, result)
    return out
