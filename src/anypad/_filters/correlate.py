"""`correlate`."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any, Literal

from .._adapters import adapter_for, is_masked
from .._adapters.tracing import compiling
from .._containers import is_wrapper
from .._containers import opening as door
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues
from .._core.dtypes import INEXACT
from .._core.fitting import halves
from .._core.grammar import (
    Axes,
    choice,
    chosen_axes,
    is_bare_pair,
    key_axes,
    length,
    per_axis,
    show,
)
from .._core.values import as_operand
from .._engine.executors import sharded
from .._engine.executors.boxes import slices
from .._engine.job import Prepared
from .._engine.targets import apart_from, check_out_dtype, checked_out, refuse_mask, store
from .._kernels.filters import Filter, halos_of
from .._modes import ModeOrFunction, is_function
from .._padding.door import prepare, recall
from .._padding.pad import pad
from .._padding.tracers import divert, is_diverted, public_as_it_is
from . import separable
from .by_kernel import Borders, Filters, by_kernel, unpadded
from .convolution import within
from .tiles import stencil_strips, with_halos

_ONES = [(1,) * count for count in range(9)]
_TRAILING = [tuple(range(-count, 0)) for count in range(9)]


def _as_spelled(kernel: Any, axis: Any) -> tuple[Any, Any]:
    """The axes and the filters of an ordinary call, unchecked. The C kernel declines any other."""
    if type(kernel) is dict and axis is None:
        return tuple(kernel), tuple([(taps, (key,), (1,)) for key, taps in kernel.items()])
    count = getattr(kernel, "ndim", 0)
    if type(kernel) in (list, tuple):
        row = kernel
        while type(row) in (list, tuple) and row and count < len(_ONES):
            count, row = count + 1, row[0]
    if type(count) is not int or not 0 < count < len(_ONES):
        return None, None
    axes = _TRAILING[count] if axis is None else (axis,) if type(axis) is int else axis
    return axes, ((kernel, axes, _ONES[count]),)


def _weights(lib: Adapter, name: str, given: Any, x: Array) -> Array:
    if given is None or isinstance(given, str):
        raise TypeError(f"{name} is {given!r}; give its weights, as an array or as lists")
    weights = as_operand(lib, name, given, x)
    if not len(weights.shape) or lib.sizes.any_zero(lib.shape(weights)):
        raise ValueError(
            f"{name} has shape {tuple(weights.shape)}; it needs at least one axis, and one tap "
            "along each"
        )
    if any(size is None or isinstance(size, float) for size in weights.shape):
        raise ValueError(f"{name} has shape {weights.shape}; its sizes must be known")
    return weights


def _read_separable(lib: Adapter, x: Array, kernel: Any, axis: Axes) -> tuple[list[int], Filters]:
    keys, filters = key_axes("kernel", kernel, len(x.shape)), []
    axes = keys if axis is None else chosen_axes(axis, len(x.shape))
    if not keys:
        raise ValueError("kernel is an empty dict; give {axis: 1-D kernel} for at least one axis")
    for key, (spelled, given) in zip(keys, kernel.items(), strict=True):
        if key not in axes:
            raise ValueError(
                f"kernel names axis {key}, which is not among axis={tuple(axes)}; dict keys are "
                "always the array's own axes"
            )
        weights = _weights(lib, f"kernel[{spelled}]", given, x)
        if len(weights.shape) != 1:
            raise ValueError(
                f"kernel[{spelled}] has shape {tuple(weights.shape)}; each kernel in a dict must "
                "be 1-D, so flatten it"
            )
        filters.append(Filter(weights, (key,), (1,)))
    return axes, tuple(filters)


def _read_dense(lib: Adapter, x: Array, kernel: Any, axis: Axes) -> tuple[list[int], Filters]:
    weights, ndim = _weights(lib, "kernel", kernel, x), len(x.shape)
    count, axes = len(weights.shape), chosen_axes(axis, ndim)
    if count > ndim or (axis is not None and count != len(axes)):
        has = f"the array has {ndim}" if axis is None else f"axis={show(axis)} names {len(axes)}"
        raise ValueError(
            f"kernel has {count} axes but {has}; give one axis of the array for each of the "
            "kernel's, or {axis: 1-D kernel} for a separable filter"
        )
    return axes[-count:], (Filter(weights, tuple(axes[-count:]), (1,) * count),)


def _on_block(lib: Adapter, layouts: Any, block: Array, *weights: Array) -> Array:
    """Filter a chunk or a shard that has its halo. `layouts` are the filters less their weights."""
    pairs = zip(weights, layouts, strict=True)
    return unpadded(lib, block, tuple([Filter(taps, *layout) for taps, layout in pairs]))


def _in_strips(lib: Adapter, x: Array, pad: Prepared, filters: Filters, out: Array) -> Array | None:
    """The result, if the array is large and in host memory, and autograd is not recording."""
    halos, memory = halos_of(filters), lib.memory
    strips = stencil_strips(lib, x, pad.plan, {axis: halo for axis, halo in halos.items() if halo})
    if strips is None or memory is None:
        return None
    weights = [one.weights for one in filters]
    arrays = [array for array in (*weights, *pad.values, out) if lib.owns(array)]
    if memory.tracked(*arrays) or not all(map(memory.place, arrays)):
        return None
    out = memory.empty(x, x.shape) if out is None else out
    for box, piece in with_halos(lib, x, pad.plan, apart_from(lib, pad.values, out), halos, strips):
        unpadded(lib, piece, filters, out[slices(box, x.ndim)])
    return out


def _filtered(lib: Adapter, x: Array, pad: Prepared, filters: Filters) -> Array:
    """Pad and then filter: the whole array, or each of its shards or chunks."""
    reach, weights = within(halos_of(filters)), [one.weights for one in filters]
    layouts = tuple([(one.axes, one.dilation) for one in filters])
    found = lib.is_sharded(x) and sharded.for_filter(lib, x, pad.plan, reach, _on_block, layouts)
    if found:
        shards, work = found
        return shards.map(work, x, pad.values, weights)
    padded = pad.program(x, pad.values)
    if lib.chunks is not None:
        apply = partial(_on_block, lib.chunks.adapter, layouts)
        return lib.chunks.map_local(apply, padded, reach, pad.plan, weights)
    return unpadded(lib, padded, filters)


def _with_padding(lib: Adapter, x: Array, borders: Borders, filters: Filters, out: Array) -> Array:
    """The result of a call that no kernel takes as it is."""
    if is_function(borders.mode):  # Only `pad` itself can make such an array.
        padded = pad(x, borders.widths, borders.mode, axis=borders.axis, **borders.options)
        result = _filtered(lib, padded, Prepared((), [], lambda padded, _: padded), filters)
    else:
        prepared = prepare("pad", lib, x, *borders)
        result = separable.in_turn(lib, x, prepared, filters, _filtered)
        if result is None and (made := _in_strips(lib, x, prepared, filters, out)) is not None:
            return made
        result = _filtered(lib, x, prepared, filters) if result is None else result
    if lib.chunks is None and not lib.is_sharded(x):
        result = lib.finish(result, x, lib.shape(x))
    return result if out is None else store(out, result)


def _over_all_named_axes(borders: Borders, ndim: int) -> Borders:
    """The same borders, where a dict may name axes that the kernel does not run along."""
    given, own = {"mode": borders.mode, **borders.options}, chosen_axes(borders.axis, ndim)
    dicts = {name: value for name, value in given.items() if isinstance(value, Mapping)}
    named = [axis for name, value in dicts.items() for axis in key_axes(name, value, ndim)]
    if all(axis in own for axis in named):
        return borders
    for name, value in given.items():
        if name not in dicts and length(value) is not None and not is_bare_pair(value):
            given[name] = per_axis(name, value, own, ndim)  # Its rows are the kernel's axes.
    mode = given.pop("mode")
    return Borders(borders.widths, mode, None, given)


def _checked(
    array: Any, kernel: Any, mode: Any, axis: Any, odd: Any, out: Any, options: Any
) -> Any:
    if is_wrapper(array):
        keywords = {"mode": mode, "axis": axis, "odd": odd, **options}
        return door.filtered(correlate, array, kernel, out, keywords)
    odd, (lib, x) = choice("odd", odd, "before", "after"), adapter_for(array)
    if is_masked(x):
        refuse_mask("correlate")
    if lib.dtype(x).kind not in INEXACT:
        raise TypeError(
            f"correlate needs a floating or complex array, but this one is {lib.dtype(x).name}; "
            "convert it first"
        )
    with lib.scope(x) or nullcontext():
        read = _read_separable if isinstance(kernel, Mapping) else _read_dense
        axes, filters = read(lib, x, kernel, axis)
        pairs = {index: halves(halo) for index, halo in halos_of(filters).items()}
        widths = {index: pair if odd == "after" else pair[::-1] for index, pair in pairs.items()}
        # The C kernel finds a request again by the way in which its axes were spelled.
        spelled = None if compiling() else _as_spelled(kernel, axis)[0]
        misread = spelled is None or (axis is None and len(spelled) != len(axes))
        misread = misread or any(isinstance(key, str) for key in spelled or ())
        borders = Borders(widths, mode, axes if misread else spelled, options)
        if axis is None and not is_function(mode):
            borders = _over_all_named_axes(borders, len(x.shape))
        target = None if out is None else checked_out(lib, out, x, lib.shape(x))
        if target is not None:
            check_out_dtype(target, x)
            apart = zip(
                filters, apart_from(lib, [one.weights for one in filters], target), strict=True
            )
            filters = tuple([Filter(weights, one.axes, one.dilation) for one, weights in apart])
        result = by_kernel(lib, x, borders, filters, None, target)
        result = _with_padding(lib, x, borders, filters, target) if result is None else result
    return result if out is None else out


@public_as_it_is
def correlate(
    array: ArrayT | HostValues,
    kernel: Any,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    odd: Literal["before", "after"] = "after",
    out: ArrayT | None = None,
    **options: Any,
) -> ArrayT:
    """Filter an array, with any boundary. The result has the array's shape.

    It is the correlation of `pad(array, widths.same(...), mode)` with the kernel, wherever that
    fits whole. The kernel is not flipped, and every tap counts: a NaN under a zero gives NaN.

    Examples
    --------
    >>> import anypad
    >>> anypad.correlate([1.0, 2.0, 4.0, 8.0], [1, -2, 1], "wrap")
    array([  8.,   1.,   2., -11.])
    >>> anypad.correlate([[0.0, 4.0], [8.0, 0.0]], {0: [1, 1], 1: [0.5, 0.5]}, "edge")
    array([[6., 4.],
           [8., 0.]])

    Parameters
    ----------
    array
        A floating or complex array of any supported library.
    kernel
        An array or nested lists, or `{axis: 1-D kernel}` for the outer product of those, which is
        faster. It is cast to the array's dtype, and may be larger than the array.
    mode, **options
        As in `pad`, with a row for each of the kernel's axes. Without `axis`, a dict may name
        other axes too.
    axis
        The array's axis for each of the kernel's; the trailing ones by default.
    odd
        The side on which a kernel of even length reaches one cell further. SciPy's and OpenCV's
        filters have "before".
    out
        An array to write into, with the input's shape, dtype and device.

    Returns
    -------
    A new array with the input's library, dtype and device, or `out`.
    """
    result: ArrayT | None = None
    if not compiling() and type(odd) is str:
        axes, filters = _as_spelled(kernel, axis)
        result = recall("filter", array, (odd, filters, None), mode, axes, options, out)
    if result is None and is_diverted(array, kernel, mode, axis, odd, out, options):
        result = divert(correlate, array, kernel, mode, axis=axis, odd=odd, out=out, **options)
    return _checked(array, kernel, mode, axis, odd, out, options) if result is None else result
