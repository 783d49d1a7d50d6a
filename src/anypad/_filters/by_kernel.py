"""Running filters by a kernel where one applies, with gradients, for `correlate` and `conv`."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from .._adapters.tracing import compiling
from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import Pair
from .._core.memory import Memory, Place
from .._core.mode import Mode
from .._core.operations import cast, computable, total
from .._core.planner import Request
from .._engine import running, shortcuts
from .._engine.job import Job
from .._engine.shortcuts import Shortcuts
from .._engine.targets import store
from .._kernels import host
from .._kernels.filters import Filter, halos_of, is_depthwise, weights_along
from .._kernels.packing import Operation
from .._modes import is_plain_zeros
from .._modes.copying import copies
from . import shifted
from .libraries import convolutions_of
from .libraries.base import Depthwise
from .local import Borders, padded, planned, zeros
from .on_cuda import filter_on_cuda

Filters: TypeAlias = tuple[Filter, ...]  # No two of them run along the same axis.


class FilterOperands(NamedTuple):
    """What the C kernel reads in place of widths, to filter or to sum the taps' gradients."""

    widths: dict[int, Pair]
    filters: Filters  # For sums, the weights are the array that gets them.
    bias_or_grad: Array | None


def takes_borders(lib: Adapter, x: Array, modes: list[Mode]) -> bool:
    """Whether the C kernel can make these borders for each tile of an array like x."""
    needs_whole_lanes = any(mode.uniform and not copies(mode) for mode in modes)
    return len(modes) > 0 and not needs_whole_lanes and shortcuts.can_compute(lib, x, modes)


def bind(operation: Operation, lib: Adapter, x: Array, request: Request) -> Shortcuts:
    """The C kernel for one of those two operations, if it can make the request's borders."""
    if lib.memory is None or not takes_borders(lib, x, shortcuts.kernel_modes(lib, x, request)):
        return Shortcuts()
    kernel = shortcuts.bound(operation, lib, x, request, lib.memory.locate_if_free)
    if kernel is None:
        return Shortcuts()
    return Shortcuts((kernel,), (partial(shortcuts.writing, lib.memory, kernel),))


def by_c_kernel(
    operation: Operation,
    lib: Adapter,
    x: Array,
    borders: Borders,
    operands: FilterOperands,
    out: Array | None = None,
) -> Array | None:
    _, mode, axis, options = borders
    binder = partial(bind, operation)
    return running.offer_operation(operation, binder, lib, x, operands, mode, axis, options, out)


def _on_cuda(
    lib: Adapter,
    x: Array,
    borders: Borders,
    filters: Filters,
    bias: Array | None,
    out: Array | None,
) -> Array | None:
    if not settings.UNPROVEN or len(filters) > 1:
        return None
    pad = planned(lib, x, borders)
    if not pad.is_divisible:
        return None
    return filter_on_cuda(Job("pad", lib, x, pad.plan, pad.values, out), filters[0], bias)


def _input_gradient(lib: Adapter, grad: Array, widths: dict[int, Pair], one: Filter) -> Array:
    """It is the same filter turned about, within the zeros that the first one had no need of."""
    weights = one.weights
    for axis, dilation in enumerate(one.dilation):
        if dilation is not None and weights.shape[axis] > 1:
            weights = lib.xp.flip(weights, axis=axis)
    rest = {}
    for axis, halo in halos_of((one,)).items():
        before, after = widths.get(axis, (0, 0))
        rest[axis] = halo - before, halo - after
    turned = (one._replace(weights=weights),)
    result = filter_by_kernel(lib, grad, zeros(rest), turned)
    return unpadded(lib, padded(grad, zeros(rest)), turned) if result is None else result


def _tap_sums(lib: Adapter, x: Array, grad: Array, widths: dict[int, Pair], one: Filter) -> Array:
    memory = lib.memory
    assert memory is not None
    if memory.place(grad) == "host" and not memory.tracked(x, grad):
        empty = one._replace(weights=memory.new(one.weights, one.weights.shape))
        dense_grad = lib.finish(grad, x, grad.shape)  # That of a sum has strides of 0.
        sums = by_c_kernel(
            "tap sums", lib, x, zeros(widths), FilterOperands(widths, (empty,), dense_grad)
        )
        if sums is not None:
            return sums
    return shifted.tap_sums(lib, padded(x, zeros(widths)), grad, one)


def _bias_gradient(lib: Adapter, grad: Array, channel_axis: int | None) -> Array:
    for axis in range(grad.ndim):
        if axis != channel_axis:
            grad = total(lib, grad, axis)
    return lib.xp.reshape(grad, (-1,))


def _gradients(
    lib: Adapter,
    widths: dict[int, Pair],
    axes: tuple[int | None, ...],
    dilation: tuple[int | None, ...],
    grad: Array,
    needed: Sequence[bool],
    *kept: Array,
) -> tuple[Array | None, ...]:
    """Those of the array, the weights and the bias, which are differentiable in turn."""
    *inputs, weights = kept  # The array has been kept if the weights may need a gradient.
    one = Filter(weights, axes, dilation)
    for_array, for_weights, for_bias = needed
    return (
        _input_gradient(lib, grad, widths, one) if for_array else None,
        _tap_sums(lib, inputs[0], grad, widths, one) if for_weights else None,
        _bias_gradient(lib, grad, axes[0]) if for_bias else None,
    )


def _can_record(borders: Borders, one: Filter) -> bool:
    """Whether the borders are zeros that the filter reaches across, alike on both sides.

    Autograd then keeps the input itself, as it does for the library's own convolution. With any
    other border it keeps the padded copy, so that the caller may go on to overwrite the input.
    """
    if not is_plain_zeros(borders.mode, borders.options):
        return False
    halos = halos_of((one,))
    for axis, (before, after) in borders.widths.items():
        if before != after or after > halos[axis]:
            return False
    return True


def _has_kernel(place: Place | None) -> bool:
    if settings.PURE:
        return False
    if place == "cuda":
        return settings.UNPROVEN
    return place == "host" and host.kernel is not None


def _unrecorded(lib: Adapter, x: Array, borders: Borders, one: Filter, bias: Array | None) -> Array:
    """The filtered array: by a kernel, or by ordinary operations if anything watches them."""
    result = filter_by_kernel(lib, x, borders, (one,), bias)
    if result is not None:
        return result
    result = shifted.filtered(lib, padded(x, borders), one)
    if bias is not None:
        result = result + weights_along(lib, Filter(bias, one.axes[:1], (None,)), x.ndim)
    return lib.finish(result, x, result.shape)


def _recorded(
    lib: Adapter, memory: Memory, x: Array, borders: Borders, one: Filter, bias: Array | None
) -> Array | None:
    """The filtered array as one step for autograd, or None."""
    if not _can_record(borders, one) or lib.dtype(x).name not in ("float32", "float64"):
        return None
    arrays = [x, one.weights] if bias is None else [x, one.weights, bias]
    if not all(_has_kernel(memory.place_when_recorded(array)) for array in arrays):
        return None
    forward = partial(_unrecorded, lib, x, borders, one, bias)
    backward = partial(_gradients, lib, borders.widths, one.axes, one.dilation)
    # For `conv` it keeps what the library's own does, which a checkpoint may run in its place.
    keeps_array = is_depthwise(one) or memory.tracked(one.weights)
    kept = (x, one.weights) if keeps_array else (one.weights,)
    return memory.record(forward, backward, kept, x, one.weights, bias)


def filter_by_kernel(
    lib: Adapter,
    x: Array,
    borders: Borders,
    filters: Filters,
    bias: Array | None = None,
    out: Array | None = None,
) -> Array | None:
    """The filtered array, made with no padded copy, or None if no kernel takes the call.

    A bias has a value for each cell along the first axis of the one filter's weights.
    """
    memory = lib.memory
    if memory is None or compiling():
        return None
    if memory.tracked(x, bias, out, *[one.weights for one in filters]):
        if out is not None or len(filters) > 1:
            return None
        return _recorded(lib, memory, x, borders, filters[0], bias)
    place = memory.place(x)
    if place == "host":
        return by_c_kernel(
            "filter", lib, x, borders, FilterOperands(borders.widths, filters, bias), out
        )
    return _on_cuda(lib, x, borders, filters, bias, out) if place == "cuda" else None


def suits_depthwise(lib: Adapter, layer: Depthwise) -> bool:
    """Whether to try a kernel for a convolution of a plain array that keeps its channels apart."""
    if lib.memory is None or not _has_kernel(lib.memory.place(layer.x)):
        return False
    return convolutions_of(lib).yields_to_kernel(lib, layer)


def unpadded(lib: Adapter, piece: Array, filters: Filters, out: Array | None = None) -> Array:
    """Filter an array that has its borders, and so loses them."""
    result = filter_by_kernel(lib, piece, zeros({}), filters, None, out)
    if result is not None:
        return result
    result = computable(lib, piece)
    for one in filters:
        widened = Filter(computable(lib, one.weights), one.axes, one.dilation)
        made = filter_by_kernel(lib, result, zeros({}), (widened,))
        result = shifted.filtered(lib, result, widened) if made is None else made
    result = cast(lib, result, piece)
    return result if out is None else store(lib, out, result)
