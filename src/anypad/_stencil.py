"""`stencil`."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

from ._adapters import adapter_for, is_masked
from ._calls import prepare
from ._containers import door, is_wrapper
from ._core.adapter import Adapter, Array
from ._core.convolution import within
from ._core.grammar import Axes, Widths, show
from ._core.plan import widths_of
from ._executors import sharded
from ._executors.boxes import Box
from ._executors.tiles import assemble, reader, stencil_strips
from ._modes import is_function
from ._pad import pad
from ._targets import apart_from, check_out_dtype, checked_out, kind_name, store
from ._tracers import is_diverted, public_as_it_is
from ._types import ArrayT, HostValues, ModeOrFunction


def _checked(lib: Adapter, fn: Callable[[Any], Any], halos: dict[int, Any]) -> Callable[..., Array]:
    """fn, refusing a result that is not its argument less the borders."""

    def apply(piece: Array) -> Array:
        result = fn(piece)
        if type(result) is not type(piece):
            own, array = adapter_for(result) if hasattr(result, "shape") else (None, None)
            if own is not lib or is_masked(array) != is_masked(piece):
                raise TypeError(
                    f"fn returned a {type(result).__name__}; it must return an array of its "
                    f"argument's kind ({kind_name(lib, piece)})"
                )
            result = array
        expected = tuple([size - halos.get(i, 0) for i, size in enumerate(lib.shape(piece))])
        if lib.sizes.differ(lib.shape(result), expected):
            raise ValueError(
                f"fn returned shape {tuple(result.shape)} for an argument of shape "
                f"{tuple(piece.shape)}; it must shrink each padded axis by its two widths and keep "
                f"the others, giving {expected}"
            )
        return result

    return apply


def _results(
    apply: Any, read: Any, halos: dict[int, int], strips: list[Box], out: Array
) -> Iterator[tuple[Box, Array]]:
    dtype = None
    for box in strips:
        result = apply(read({i: (start, stop + halos[i]) for i, (start, stop) in box.items()}))
        if dtype is not None and result.dtype != dtype:
            raise TypeError(f"fn returned {dtype} and then {result.dtype}; it must keep to one")
        if out is not None:
            check_out_dtype(out, result)
        dtype = result.dtype
        yield box, result


def _unmasked(x: Array) -> Array:
    if not is_masked(x):
        return x
    from ._adapters import masked

    return masked.split(x)[0]


def _run(fn: Any, array: Any, pad_width: Any, mode: Any, axis: Any, out: Any, options: Any) -> Any:
    if is_diverted(array, pad_width, mode, axis, out, options):  # The tracer follows fn alone.
        result = fn(pad(array, pad_width, mode, axis=axis, **options))
        return result if out is None else out.copy_(result)
    if is_wrapper(array):
        keywords = {"mode": mode, "axis": axis, **options}
        return door.stenciled(stencil, fn, array, pad_width, out, keywords)
    lib, x = adapter_for(array)
    whole = is_function(mode) or is_masked(x)  # Only `pad` itself can make such an array.
    with lib.scope(x) or nullcontext():
        how = ("constant", axis, {}) if whole else (mode, axis, options)
        plan, values, program = prepare("pad", lib, _unmasked(x), pad_width, *how)
        halos = {one.axis: sum(widths_of(plan, one.axis)) for one in plan}
        target = None if out is None else checked_out(lib, out, x, lib.shape(x))
        apply = _checked(lib if lib.chunks is None else lib.chunks.adapter, fn, halos)
        if strips := [] if whole else stencil_strips(lib, x, plan, halos):
            read = reader(lib, x, plan, values if out is None else apart_from(lib, values, target))
            result = assemble(lib, _results(apply, read, halos, strips, target), x, target)
            if result is not None:
                return result if out is None else out
        x = pad(x, pad_width, mode, axis=axis, **options) if whole else x
        rest = () if whole else plan
        if found := lib.is_sharded(x) and sharded.for_filter(lib, x, rest, within(halos)):
            shards, work = found
            result = shards.map_then(work, x, values, _checked(shards.lib, fn, halos), halos)
        else:
            padded = x if whole else program(x, values)
            if lib.chunks is not None:
                return lib.chunks.map_local(apply, padded, within(halos), plan, ())
            result = apply(padded)
        return result if out is None else store(out, result)


@public_as_it_is
def stencil(
    fn: Callable[[Any], Any],
    array: ArrayT | HostValues,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    out: Any = None,
    **options: Any,
) -> ArrayT:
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
    result: ArrayT = _run(fn, array, pad_width, mode, axis, out, options)
    return result
