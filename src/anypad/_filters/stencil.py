"""`stencil`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from .._adapters import adapter_for, is_masked
from .._containers import is_wrapper
from .._containers import opening as door
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues
from .._core.grammar import Axes, Widths, chosen_axes, key_axes, positives, show
from .._core.loading import loading
from .._core.plan import widths_of
from .._core.shards import Shards, shard_ranges
from .._engine.executors import sharded
from .._engine.executors.boxes import Box, slices
from .._engine.targets import apart_from, checked_out, kind_name, store
from .._modes import ModeOrFunction, is_function
from .._padding.door import prepare
from .._padding.pad import pad
from .._padding.tracers import is_diverted, public_as_it_is
from .convolution import within
from .locality import Trial, checked_on_chunks, checked_on_shards, overlapping
from .tiles import stencil_strips, with_halos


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
                f"the others, giving {expected}. If it pools by n cells, give multiple=n"
            )
        return result

    return apply


def _read_multiple(multiple: Any, axis: Any, ndim: int) -> dict[int, int]:
    """The number for each axis that `multiple` covers."""
    if isinstance(multiple, Mapping):
        axes, multiple = key_axes("multiple", multiple, ndim), list(multiple.values())
    else:
        axes = chosen_axes(axis, ndim)
    return dict(zip(axes, positives("multiple", multiple, len(axes)), strict=True))


def _joined_strips(
    lib: Adapter,
    apply: Callable[[Array], Array],
    pieces: Iterator[tuple[Box, Array]],
    trial: Trial | None,
    x: Array,
    out: Array,
) -> Array | None:
    """The result from those of its strips, or None if the function must get the whole array.

    With a `trial`, the function is not known to be local.
    """
    assert lib.memory is not None
    for box, piece in pieces:
        try:
            result = apply(piece)
            # Autograd would copy the whole gradient once for each write into a shared buffer.
            if lib.memory.tracked(result, out):
                return None
            if trial is not None and not trial.passes(piece, result, box, out):
                return None
        except Exception:
            if trial is None:
                raise
            return None  # It may take only some sizes. If it is at fault, it raises again.
        if out is None:
            out = lib.memory.empty(result, x.shape, lib.memory.order(x))
        if result.dtype != out.dtype:
            return None
        out[slices(box, x.ndim)] = result
    return out


def _check_shards(shards: Shards, steps: dict[int, int]) -> None:
    for axis, count in shards.counts.items():
        step, size = steps.get(axis, 1), shards.shape[axis]
        starts = [min(start, size - 1) for start, _ in shard_ranges(size, count)]
        if any(start % step for start in starts):
            raise ValueError(
                f"multiple is {step} on axis {axis}, but its shards start at {starts}; give the "
                f"axis a multiple of {step * count} cells, or do not shard it"
            )


def _unmasked(x: Array) -> Array:
    if not is_masked(x):
        return x
    with loading:
        from .._adapters import masked
    return masked.split(x)[0]


def _run(
    fn: Any, array: Any, pad_width: Any, mode: Any, axis: Any, multiple: Any, out: Any, options: Any
) -> Any:
    if is_diverted(array, pad_width, mode, axis, out, options):  # The tracer follows fn alone.
        result = fn(pad(array, pad_width, mode, axis=axis, **options))
        return result if out is None else out.copy_(result)
    if is_wrapper(array):
        keywords = {"mode": mode, "axis": axis, "multiple": multiple, **options}
        return door.stenciled(stencil, fn, array, pad_width, out, keywords)
    lib, x = adapter_for(array)
    whole = is_function(mode) or is_masked(x)  # Only `pad` itself can make such an array.
    with lib.scope(x) or nullcontext():
        how = ("constant", axis, {}) if whole else (mode, axis, options)
        plan, values, program = prepare("pad", lib, _unmasked(x), pad_width, *how)
        halos = {one.axis: sum(widths_of(plan, one.axis)) for one in plan}
        steps = {} if multiple is None else _read_multiple(multiple, axis, len(x.shape))
        target = None if out is None else checked_out(lib, out, x, lib.shape(x))
        values = values if out is None else apart_from(lib, values, target)
        apply = _checked(lib if lib.chunks is None else lib.chunks.adapter, fn, halos)
        if not whole and (strips := stencil_strips(lib, x, plan, halos, steps)):
            assert lib.memory is not None
            strips = overlapping(strips) if multiple is None else strips
            pieces = with_halos(lib, x, plan, values, halos, strips)
            with lib.memory.attempt() as undo:
                trial = Trial(lib, apply, halos) if multiple is None else None
                result = _joined_strips(lib, apply, pieces, trial, x, target)
                if result is not None:
                    return result if out is None else out
                undo()
        x = pad(x, pad_width, mode, axis=axis, **options) if whole else x
        rest = () if whole else plan
        if found := lib.is_sharded(x) and sharded.for_filter(lib, x, rest, within(halos)):
            shards, work = found
            _check_shards(shards, {i: step for i, step in steps.items() if i in halos})
            apply = _checked(shards.lib, fn, halos)
            if multiple is None:
                apply = checked_on_shards(shards, apply, halos)
            result = shards.map_then(work, x, values, apply, halos)
        else:
            padded = x if whole else program(x, values)
            if lib.chunks is not None:
                if multiple is None:
                    cut = {i: halo for i, halo in halos.items() if lib.chunks.count(x, i) > 1}
                    apply = checked_on_chunks(lib.chunks.adapter, apply, cut)
                return lib.chunks.map_local(apply, padded, within(halos), plan, (), steps=steps)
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
    multiple: int | Sequence[int] | Mapping[Any, int] | None = None,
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
        dtype. It may be called many times, on pieces cut along padded axes, so it must not change
        its argument or keep it. If a part of an array gives other cells than the whole, it gets
        the whole, or in chunks and shards is refused.
    array, pad_width, mode, axis, **options
        As in `pad`.
    multiple
        For a function that pools: pieces start at multiples of this, and `fn` is taken to be local
        without a check. One number, one for each of `axis`, or `{axis: number}`.
    out
        An array to write into, with the input's shape and the dtype that `fn` returns.

    Returns
    -------
    An array with the input's shape, or `out`.
    """
    if not callable(fn):
        raise TypeError(f"fn is {show(fn)}; give the function first, and then the array")
    result: ArrayT = _run(fn, array, pad_width, mode, axis, multiple, out, options)
    return result
