"""`conv`."""

from collections.abc import Callable, Mapping
from typing import Any

from ._adapters import adapter_for
from ._adapters.base import Adapter
from ._adapters.tiling import convolve_by_products
from ._calls import prepared
from ._core.convolution import Convolution, same_total
from ._core.dtypes import INEXACT, INTEGER
from ._core.grammar import Pair, axis_index, items, positive, positives, read_widths, show
from ._core.ops import Array
from ._core.plan import Plan
from ._core.planner import bind
from ._core.rules import is_function, read_rules
from ._core.sizes import Size, Sizes
from ._core.values import as_array, cast_value
from ._pad import pad
from ._types import ArrayT, ModeOrFunction, public


def _operand(adapter: Adapter, name: str, value: Any, x: Array) -> Array:
    """A weight or bias with the array's library, dtype and device."""
    if adapter.owns(value) and value.dtype == x.dtype:
        return adapter.convert(value, x)
    dtype = adapter.dtype(x)
    if dtype.kind in INTEGER and (adapter.owns(value) or items(value) is not None):
        own, array = adapter_for(value)
        if own.dtype(array).kind in INEXACT:
            raise TypeError(
                f"{name} is {own.dtype(array).name}, but the array is {dtype.name}; convert the "
                "array to a float first"
            )
    return as_array(adapter, cast_value(adapter, name, value, x, dtype), x)


def _read_geometry(
    adapter: Adapter, shape: tuple[Size, ...], weight: tuple[Size, ...], *arguments: Any
) -> Convolution:
    stride, dilation, groups, channel_axis = arguments
    count, ndim = len(weight) - 2, len(shape)
    if not 1 <= count <= 3 or any(adapter.equal(size, 0) for size in weight):
        raise ValueError(
            f"weight has shape {weight}; it must be (out, in/groups, *kernel) with 1 to 3 kernel "
            "axes, and not empty"
        )
    if ndim not in (count + 1, count + 2):
        raise ValueError(
            f"the array has shape {shape}, but a {count}-D weight needs {count} spatial axes, a "
            "channel axis, and optionally a batch axis before them"
        )
    first, channel = ndim - count - 1, axis_index("channel_axis", channel_axis, ndim)
    if channel not in (first, ndim - 1) or (not first and channel_axis == 1):
        raise ValueError(
            f"channel_axis is {channel_axis}; for an array {'with' if first else 'without'} a "
            f"batch axis it must be {first} (channels first) or -1 (channels last)"
        )
    groups = positive("groups", groups)
    if adapter.differ(shape[channel], weight[1] * groups) or adapter.differ(weight[0] % groups, 0):
        raise ValueError(
            f"weight has shape {weight}, but it must be (out, in/groups, *kernel) for in="
            f"{shape[channel]} channels and groups={groups}, with out a multiple of groups"
        )
    axes = tuple([axis for axis in range(first, ndim) if axis != channel])
    stride, dilation = positives("stride", stride, count), positives("dilation", dilation, count)
    return Convolution(axes, weight[2:], stride, dilation, groups, channel, bool(first))


def read_padding(
    sizes: Sizes, padding: Any, shape: tuple[Size, ...], spec: Convolution
) -> dict[int, Pair]:
    if isinstance(padding, str):
        if padding not in ("same", "valid", "causal"):
            raise ValueError(f"padding is {padding!r}; give 'same', 'valid', 'causal' or widths")
        pairs = []
        for axis, span, step in zip(spec.axes, spec.extents, spec.stride, strict=True):
            total = same_total(sizes, shape[axis], span, step) if padding == "same" else 0
            pairs.append((span - 1, 0) if padding == "causal" else (total // 2, total - total // 2))
        padding = pairs
    rows = None if isinstance(padding, Mapping) else items(padding)
    if rows is not None and len(rows) not in (1, len(spec.axes)):
        raise ValueError(
            f"padding has {len(rows)} entries for {len(spec.axes)} spatial axes; a flat tuple is "
            "one number per axis, and sides need nested pairs, as in ((before, after),)"
        )
    if rows is not None:
        padding = [[row] if items(row) is None else row for row in rows]
    return read_widths(sizes, padding, spec.axes, len(shape), "padding")[1]


def _job(
    adapter: Adapter,
    x: Array,
    weight: tuple[Size, ...],
    bias: tuple[Size, ...] | None,
    padding: Any,
    mode: Any,
    options: dict[str, Any],
    *geometry: Any,
) -> tuple[Plan, Callable[..., Array]]:
    shape = adapter.shape(x)
    spec = _read_geometry(adapter, shape, weight, *geometry)
    if bias is not None and adapter.shapes_differ(bias, weight[:1]):
        raise ValueError(f"bias has shape {bias}; it must be {weight[:1]}, one per output channel")
    widths = read_padding(adapter, padding, shape, spec)
    for axis, span in zip(spec.axes, spec.extents, strict=True):
        length = shape[axis] + sum(widths.get(axis, ()))
        if adapter.less(length, span):
            raise ValueError(
                f"axis {axis} has {length} cells with padding={show(padding)}, fewer than the "
                f"{span} that the kernel spans; pad more"
            )
    if is_function(mode):
        others = dict(zip(("stride", "dilation", "groups", "channel_axis"), geometry, strict=True))
        return (), lambda x, *operands: conv(
            pad(x, widths, mode, axis=spec.axes, **options), *operands, padding=0, **others
        )
    rules = read_rules(mode, options, list(spec.axes), list(widths), len(shape))
    plan = bind(adapter, x, widths, rules)
    own = adapter.prepare_conv(x, plan, spec)
    return plan, own or (lambda *operands: convolve_by_products(adapter, plan, spec, *operands))


@public
def conv(
    array: ArrayT,
    weight: Any,
    bias: Any = None,
    *,
    padding: Any = "same",
    mode: ModeOrFunction = "constant",
    stride: Any = 1,
    dilation: Any = 1,
    groups: int = 1,
    channel_axis: int = 1,
    **options: Any,
) -> ArrayT:
    """A 1-D, 2-D or 3-D cross-correlation, with any boundary.

    Examples
    --------
    >>> import numpy as np, anypad
    >>> anypad.conv(np.array([[[1.0, 2, 4]]]), [[[1, 0, -1]]], mode="wrap")
    array([[[ 2., -3.,  1.]]])

    Parameters
    ----------
    array
        `(batch, channels, *spatial)`, or with `channel_axis=-1`, `(batch, *spatial, channels)`.
        Without a batch axis, `channel_axis` is 0 or -1.
    weight, bias
        `(out, channels / groups, *kernel)` and `(out,)`. They are cast to the array's dtype.
    padding
        "same" (also strided; an odd cell goes after), "valid", "causal", one number, a number or
        a `(before, after)` pair per spatial axis, or `{axis: number or pair}`.
    mode, **options
        As in `pad`, with a row per spatial axis.
    stride, dilation
        One number, or one per spatial axis.
    groups
        How many groups the channels are split into, each with its own weights.

    Returns
    -------
    An array laid out like the input, with `out` channels.
    """
    adapter, x = adapter_for(array)
    if adapter.dtype(x).kind not in INEXACT and adapter.dtype(x).kind not in INTEGER:
        raise TypeError(f"conv is not defined for {adapter.dtype(x).name}; convert it to a float")
    weight = _operand(adapter, "weight", weight, x)
    bias = None if bias is None else _operand(adapter, "bias", bias, x)
    shapes = adapter.shape(weight), None if bias is None else adapter.shape(bias)
    arguments = (*shapes, padding, mode, options, stride, dilation, groups, channel_axis)
    result: ArrayT = prepared(_job, x, arguments)(x, weight, bias)
    return result
