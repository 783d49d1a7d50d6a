"""`conv`."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from operator import ge
from typing import Any

from .._adapters import adapter_for, is_cached, is_masked
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT
from .._core.dtypes import INEXACT, INTEGER, SUMMABLE, Dtype
from .._core.fitting import halves, same_total
from .._core.grammar import (
    Pair,
    axis_index,
    entries,
    length,
    positive,
    positives,
    read_widths,
    show,
)
from .._core.plan import spans
from .._core.sizes import Shape, Sizes
from .._core.values import as_operand, refuse_masked
from .._engine.executors import sharded
from .._engine.request import separate
from .._engine.targets import refuse_mask
from .._kernels.filters import Filter
from .._modes import FILL_NAMES, ModeOrFunction, is_function, is_plain_zeros
from .._modes.copying import Fill
from .._padding.door import PLANS, is_literal, prepare, run, spelling
from .._padding.pad import pad
from .._padding.tracers import public
from .by_kernel import Borders, by_kernel, padded_by_kernel, suits_depthwise
from .convolution import Convolution
from .products import adds_only_zeros, convolver, on_block


@dataclass(frozen=True, eq=False)
class _Geometry:
    spec: Convolution
    widths: dict[int, Pair]
    least: Shape  # the smallest array that it suits
    by_remainder: bool  # The widths depend on what the strides leave over, as those of "same" do.
    is_depthwise: bool  # Each channel is filtered into one, at every cell.


def _operand(lib: Adapter, dtype: Dtype, name: str, value: Any, x: Array) -> Array:
    """`as_operand`, but floats are not truncated for an array of integers."""
    if dtype.kind in INTEGER and (lib.owns(value) or length(value) is not None):
        refuse_masked(name, value)
        own, array = adapter_for(value)
        if own.dtype(array).kind in INEXACT:
            raise TypeError(
                f"{name} is {own.dtype(array).name}, but the array is {dtype.name}; convert the "
                "array to a float first"
            )
    return as_operand(lib, name, value, x)


def _read_spec(sizes: Sizes, shape: Shape, weight: Shape, *arguments: Any) -> Convolution:
    stride, dilation, groups, channel_axis = arguments
    count, ndim = len(weight) - 2, len(shape)
    if not 1 <= count <= 3 or sizes.any_zero(weight):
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
    if sizes.differ((shape[channel], weight[0] % groups), (weight[1] * groups, 0)):
        raise ValueError(
            f"weight has shape {weight}, but it must be (out, in/groups, *kernel) for in="
            f"{shape[channel]} channels and groups={groups}, with out a multiple of groups"
        )
    axes = tuple([axis for axis in range(first, ndim) if axis != channel])
    stride, dilation = positives("stride", stride, count), positives("dilation", dilation, count)
    return Convolution(axes, weight[2:], stride, dilation, groups, channel, bool(first))


def read_padding(sizes: Sizes, padding: Any, shape: Shape, spec: Convolution) -> dict[int, Pair]:
    if isinstance(padding, str):
        if padding not in ("same", "valid", "causal"):
            raise ValueError(f"padding is {padding!r}; give 'same', 'valid', 'causal' or widths")
        pairs = []
        for axis, span, step in zip(spec.axes, spec.reaches, spec.stride, strict=True):
            total = same_total(sizes, shape[axis], span, step) if padding == "same" else 0
            pairs.append((span - 1, 0) if padding == "causal" else halves(total))
        padding = pairs
    if not isinstance(padding, Mapping):
        padding = [[row] if length(row) is None else row for row in entries("padding", padding)]
        if len(padding) not in (1, len(spec.axes)):
            raise ValueError(
                f"padding has {len(padding)} entries for {len(spec.axes)} spatial axes; a flat "
                "tuple is one number per axis, and sides need nested pairs, as in ((1, 2),)"
            )
    return read_widths(sizes, padding, spec.axes, len(shape), "padding")


def _read_geometry(
    sizes: Sizes, shape: Shape, weight: Shape, bias: Shape | None, padding: Any, *arguments: Any
) -> _Geometry:
    spec = _read_spec(sizes, shape, weight, *arguments)
    if bias is not None and sizes.differ(bias, weight[:1]):
        raise ValueError(f"bias has shape {bias}; it must be {weight[:1]}, one per output channel")
    widths = read_padding(sizes, padding, shape, spec)
    least = [size if axis == spec.channel_axis else 0 for axis, size in enumerate(shape)]
    for axis, span in zip(spec.axes, spec.reaches, strict=True):
        cells = shape[axis] + sum(widths.get(axis, ()))
        least[axis] = span - sum(widths.get(axis, ()))
        if sizes.less(cells, span):
            raise ValueError(
                f"axis {axis} has {cells} cells with padding={show(padding)}, fewer than the "
                f"{span} that the kernel spans; pad more"
            )
    same = isinstance(padding, str) and padding == "same"
    depthwise = sizes.equal(weight[0], spec.groups) and sizes.equal(weight[1], 1)
    strided = max(spec.stride) > 1
    return _Geometry(spec, widths, tuple(least), same and strided, depthwise and not strided)


def _remainders(spec: Convolution, shape: Shape) -> Shape:
    return tuple([shape[axis] % step for axis, step in zip(spec.axes, spec.stride, strict=True)])


def _kept_geometry(lib: Adapter, x: Array, arguments: tuple[Any, ...]) -> _Geometry:
    """`_read_geometry`, kept for arrays of every size that its checks would let through."""
    shape = x.shape
    key = lib, x.dtype, len(shape), spelling(arguments)
    kept: _Geometry | None = PLANS.get(key)
    if kept and kept.by_remainder:
        kept = PLANS.get((key, _remainders(kept.spec, shape)))
    if kept and all(map(ge, shape, kept.least)):
        channel_axis = kept.spec.channel_axis
        if shape[channel_axis] == kept.least[channel_axis]:
            return kept
    geometry = _read_geometry(lib.sizes, lib.shape(x), *arguments)
    if is_literal(arguments):
        PLANS.keep(key, geometry)
        if geometry.by_remainder:
            PLANS.keep((key, _remainders(geometry.spec, shape)), geometry)
    return geometry


def _convolve(
    lib: Adapter,
    x: Array,
    geometry: _Geometry,
    keeps: bool,
    mode: Any,
    options: Any,
    *operands: Any,
) -> Array:
    """If it `keeps` the function that convolves, that is by the geometry and the modes."""
    widths = geometry.widths
    axes: Any = geometry.spec.axes
    outline: Any = mode
    given: list[Any] = []
    if type(mode) is str and not options:
        axes = None  # The widths name them, and a name is the same for all.
    elif is_function(mode):  # It makes the whole padded array, to which nothing is added.
        x = pad(x, widths, mode, axis=axes, **options)
        widths, mode, options, keeps = {}, "edge", {}, False
    elif keeps:
        outline, (_, *given) = separate(mode, None, options)
    if keeps and (convolve := PLANS.get((geometry, outline))):
        return convolve(x, lambda x: run("pad", x, widths, mode, axes, options), *operands)
    plan, values, program = prepared = prepare("pad", lib, x, widths, mode, axes, options)
    spec = geometry.spec
    if lib.is_sharded(x):
        channels = operands[0].shape[0]
        if found := sharded.for_filter(lib, x, plan, spec, on_block, spec, channels=channels):
            return found[0].map(found[1], x, values, operands)
    convolve = convolver(lib, spec, prepared, x)
    # Where every border is a fill, the way to convolve depends on the values that were given.
    if keeps and not (given and all(isinstance(span.mode, Fill) for span in spans(plan))):
        PLANS.keep((geometry, outline), convolve)
    return convolve(x, lambda x: program(x, values), *operands)


def _depthwise(
    lib: Adapter, x: Array, geometry: _Geometry, mode: Any, options: Any, weight: Array, bias: Array
) -> Array | None:
    """The convolution by a kernel, with its borders built in if that can make them, or None.

    For autograd it saves the very arrays that `_convolve` would, which a checkpoint may run in its
    place: the input within even zeros, and else the padded copy, as (batch, channel, *spatial).
    """
    spec, widths = geometry.spec, geometry.widths
    row = x.shape[spec.axes[-1]] - geometry.least[spec.axes[-1]] + 1
    zeros = not widths or is_plain_zeros(mode, options)
    if is_function(mode) or not suits_depthwise(
        lib, x, weight, bias, spec.channel_axis, row, zeros
    ):
        return None
    tracked = lib.memory is not None and lib.memory.tracked(x, weight, bias)
    if tracked and spec.order != tuple(range(len(spec.axes) + 2)):
        return None
    filters = (Filter(weight, (spec.channel_axis, None, *spec.axes), (0, 0, *spec.dilation)),)
    result = by_kernel(lib, x, Borders(widths, mode, spec.axes, options), filters, bias)
    if result is not None:
        return result
    if tracked and not (widths and type(mode) is str and mode not in FILL_NAMES):
        prepared = prepare("pad", lib, x, widths, mode, spec.axes, options)
        if adds_only_zeros(prepared) and all(before == after for before, after in widths.values()):
            return by_kernel(lib, x, Borders(widths, "constant", None, {}), filters, bias)
        padded = prepared.program(x, prepared.values)
    else:  # A new shape is not planned in Python.
        padded = run("pad", x, widths, mode, spec.axes, options)
    result = padded_by_kernel(lib, padded, filters, bias)
    if result is None:  # A rule of the user's own is not asked twice.
        unchanged = _Geometry(spec, {}, geometry.least, False, False)
        return _convolve(lib, padded, unchanged, False, "edge", {}, weight, bias)
    return result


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
    lib, x = adapter_for(array)
    if is_masked(x):
        refuse_mask("conv")
    if (dtype := lib.dtype(x)).kind not in SUMMABLE:
        raise TypeError(f"conv is not defined for {dtype.name}; convert it to a float")
    with lib.scope(x) or nullcontext():
        weight = _operand(lib, dtype, "weight", weight, x)
        bias = None if bias is None else _operand(lib, dtype, "bias", bias, x)
        shapes = lib.shape(weight), None if bias is None else lib.shape(bias)
        arguments = (*shapes, padding, stride, dilation, groups, channel_axis)
        if keeps := is_cached(x) and lib.signature(x) is not None and not lib.is_sharded(x):
            geometry = _kept_geometry(lib, x, arguments)
        else:
            geometry = _read_geometry(lib.sizes, lib.shape(x), *arguments)
        result: ArrayT | None = None
        if keeps and geometry.is_depthwise:
            result = _depthwise(lib, x, geometry, mode, options, weight, bias)
        if result is None:
            result = _convolve(lib, x, geometry, keeps, mode, options, weight, bias)
    return result
