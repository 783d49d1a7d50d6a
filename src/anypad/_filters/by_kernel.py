"""Running filters by a kernel where one applies, with gradients, for `correlate` and `conv`."""

from functools import partial
from typing import Any, NamedTuple

from .._adapters.tracing import compiling
from .._core import settings
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import Pair
from .._core.memory import Place
from .._core.operations import cast, computable, total
from .._engine.executors import cuda, host
from .._engine.job import Job
from .._engine.targets import store
from .._kernels.filters import Filter, halos_of, lined_up
from .._modes import is_function, is_plain_zeros
from .._padding.door import by_shortcut, prepare, run
from . import shifted

Filters = tuple[Filter, ...]  # No two of them run along the same axis.


class Borders(NamedTuple):
    """The arguments of a pad."""

    widths: dict[int, Pair]
    mode: Any
    axis: Any
    options: dict[str, Any]


def _zeros(widths: dict[int, Pair]) -> Borders:
    return Borders(widths, "constant", None, {})


def _launched(
    lib: Adapter, x: Array, borders: Borders, filters: Filters, bias: Array, out: Array
) -> Array | None:
    assert lib.memory is not None
    if lib.memory.place(x) == "host":
        return by_shortcut("filter", lib, x, (borders.widths, filters, bias), *borders[1:], out)
    if not settings.UNPROVEN or len(filters) > 1:
        return None
    plan, values, _ = prepare("pad", lib, x, *borders)
    return cuda.filtered(Job("pad", lib, x, plan, values, out), filters[0], bias)


def _input_gradient(lib: Adapter, grad: Array, widths: dict[int, Pair], one: Filter) -> Array:
    """It is the same filter turned about, within the zeros that the first one had no need of."""
    weights = one.weights
    for k, step in enumerate(one.dilation):
        weights = lib.xp.flip(weights, axis=k) if step and weights.shape[k] > 1 else weights
    pairs = [(axis, halo, *widths.get(axis, (0, 0))) for axis, halo in halos_of((one,)).items()]
    rest = _zeros({axis: (halo - before, halo - after) for axis, halo, before, after in pairs})
    turned = (one._replace(weights=weights),)
    result = by_kernel(lib, grad, rest, turned)
    return unpadded(lib, run("pad", grad, *rest), turned) if result is None else result


def _tap_sums(lib: Adapter, x: Array, grad: Array, widths: dict[int, Pair], one: Filter) -> Array:
    memory, sums = lib.memory, None
    assert memory is not None
    if memory.place(grad) == "host" and not memory.tracked(x, grad):
        empty = one._replace(weights=memory.new(one.weights, one.weights.shape))
        extent = widths, (empty,), lib.finish(grad, x, grad.shape)  # A sum's has strides of 0.
        sums = by_shortcut("tap sums", lib, x, extent, "constant", None, {}, None)
    if sums is None:
        return shifted.tap_sums(lib, run("pad", x, *_zeros(widths)), grad, one)
    return sums


def _gradients(
    lib: Adapter, widths: dict[int, Pair], one: Filter, grad: Array, needed: Any, *kept: Array
) -> tuple[Array, ...]:
    """Those of the array, the weights and the bias, which are differentiable in turn."""
    one, sums = one._replace(weights=kept[-1]), grad
    for axis in range(grad.ndim) if needed[2] else ():
        sums = sums if axis == one.axes[0] else total(lib, sums, axis)
    return (
        _input_gradient(lib, grad, widths, one) if needed[0] else None,
        _tap_sums(lib, kept[0], grad, widths, one) if needed[1] else None,
        lib.xp.reshape(sums, (-1,)) if needed[2] else None,
    )


def _can_record(borders: Borders, one: Filter) -> bool:
    """Whether the borders are zeros that the filter reaches across, alike on both sides.

    Autograd then keeps the input itself, as it does for the library's own convolution. With any
    other border it keeps the padded copy, so that the caller may go on to overwrite the input.
    """
    if not is_plain_zeros(borders.mode, borders.options):
        return False
    halos = halos_of((one,))
    return all(a == b <= halos[axis] for axis, (a, b) in borders.widths.items())


def _has_kernel(place: Place | None) -> bool:
    if settings.PURE:
        return False
    return settings.UNPROVEN if place == "cuda" else place == "host" and host.kernel is not None


def _unrecorded(lib: Adapter, x: Array, borders: Borders, one: Filter, bias: Array) -> Array:
    """The filtered array: by a kernel, or by ordinary operations if anything watches them."""
    if (result := by_kernel(lib, x, borders, (one,), bias)) is not None:
        return result
    result = shifted.filtered(lib, run("pad", x, *borders), one)
    if bias is not None:
        result = result + lined_up(lib, Filter(bias, one.axes[:1], (0,)), x.ndim)
    return lib.finish(result, x, result.shape)


def by_kernel(
    lib: Adapter,
    x: Array,
    borders: Borders,
    filters: Filters,
    bias: Array = None,
    out: Array = None,
) -> Array | None:
    """The filtered array, made with no padded copy, or None if no kernel takes the call.

    A bias has a value for each cell along the first axis of the one filter's weights.
    """
    memory, weights = lib.memory, [one.weights for one in filters]
    if memory is None or compiling() or is_function(borders.mode):
        return None
    if not memory.tracked(x, bias, out, *weights):
        return _launched(lib, x, borders, filters, bias, out) if memory.place(x) else None
    if out is not None or len(filters) > 1 or not _can_record(borders, filters[0]):
        return None
    if lib.dtype(x).name not in ("float32", "float64"):
        return None
    operands = [x, *weights] if bias is None else [x, *weights, bias]
    if not all(_has_kernel(memory.place_when_recorded(array)) for array in operands):
        return None
    forward = partial(_unrecorded, lib, x, borders, filters[0], bias)
    backward = partial(_gradients, lib, borders.widths, filters[0]._replace(weights=None))
    # For `conv` it keeps what the library's own does, which a checkpoint may run in its place.
    both = memory.tracked(weights[0]) or not all(filters[0].dilation)
    kept = (x, weights[0]) if both else (weights[0],)
    return memory.record_all(forward, backward, kept, x, weights[0], bias)


def suits_depthwise(
    lib: Adapter, x: Array, weight: Array, bias: Array, channel_axis: int, row: int, zeros: bool
) -> bool:
    """Whether to try a kernel for a convolution of a plain x that keeps its channels apart."""
    if lib.memory is None or not _has_kernel(lib.memory.place(x)):
        return False
    tracked = lib.memory.tracked(x, weight, bias)
    return lib.filters_faster(x, weight, channel_axis, row, zeros, tracked)


def padded_by_kernel(
    lib: Adapter, padded: Array, filters: Filters, bias: Array = None, out: Array = None
) -> Array | None:
    return by_kernel(lib, padded, _zeros({}), filters, bias, out)


def unpadded(lib: Adapter, padded: Array, filters: Filters, out: Array = None) -> Array:
    """Filter an array that has its borders, and so loses them."""
    if (result := padded_by_kernel(lib, padded, filters, None, out)) is not None:
        return result
    result = computable(lib, padded)
    for one in filters:
        one = Filter(computable(lib, one.weights), one.axes, one.dilation)
        made = padded_by_kernel(lib, result, (one,))
        result = shifted.filtered(lib, result, one) if made is None else made
    result = cast(lib, result, padded)
    return result if out is None else store(out, result)
