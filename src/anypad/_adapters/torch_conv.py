"""PyTorch's own convolution under any boundary, with no padded copy kept for backward."""

import math
from collections.abc import Callable
from typing import Any

import torch

from .._core.convolution import Convolution, channels_first, restored
from .._core.ops import Array
from .._core.plan import Plan, is_zeros, result_shape, values, with_values
from .base import Adapter
from .tiling import reader
from .torch_plain import is_plain, needs_grad

_CONVOLUTIONS = {1: torch.conv1d, 2: torch.conv2d, 3: torch.conv3d}
_LARGE_PLANE = 200 * 200  # cells; below it, padding again for backward is not worth the memory
_THIN = 1.1  # the most that padding may grow the input by, for the rim to be cheap
_LARGE_INPUT = 32 << 20  # bytes; below it, a padded copy costs less than the rim does


def _convolve(
    ops: Adapter, spec: Convolution, x: Array, weight: Array, bias: Array, zeros: Any = 0
) -> Array:
    convolve = _CONVOLUTIONS[len(spec.axes)]
    x = channels_first(ops, x, spec)
    y = convolve(x, weight, bias, spec.stride, zeros, spec.dilation, spec.groups)
    return restored(ops, y, spec)


def _own_padding(ops: Adapter, plan: Plan, spec: Convolution) -> list[Any] | None:
    """The widths as PyTorch takes them, if it can: it pads both sides alike."""
    if not all(ops.equal(axis.before, axis.after) for axis in plan):
        return None
    widths = {axis.axis: axis.before for axis in plan}
    return [widths.get(axis, 0) for axis in spec.axes]


def _by_rim(ops: Adapter, plan: Plan, spec: Convolution, x: Array, *operands: Array) -> Array:
    """Convolve with zeros around x, then make the output cells that saw a zero again."""
    weight, bias = operands
    y, read = (
        _convolve(ops, spec, x, weight, bias, _own_padding(ops, plan, spec)),
        reader(ops, x, plan),
    )
    for axis in plan:
        i, count = spec.axes.index(axis.axis), y.shape[axis.axis]
        low = min(-(-axis.before // spec.stride[i]), count)
        high = max((axis.before + axis.size - spec.extents[i]) // spec.stride[i] + 1, low)
        for start, stop in ((0, low), (high, count)):
            if start < stop:
                strip = read({axis.axis: spec.reads(axis.axis, start, stop)})
                ops.cut(y, axis.axis, start, stop).copy_(_convolve(ops, spec, strip, weight, bias))
    return y


class _Repadding(torch.autograd.Function):  # type: ignore[misc]
    """Saves the unpadded input, and pads it again for as long as backward takes."""

    @staticmethod
    def forward(ctx: Any, run: Any, ops: Adapter, plan: Plan, spec: Any, *tensors: Any) -> Array:
        ctx.ops, ctx.plan, ctx.spec = ops, plan, spec
        ctx.save_for_backward(*tensors)
        return run(*tensors[:3])

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Any, ...]:
        ops, spec, wanted = ctx.ops, ctx.spec, ctx.needs_input_grad[4:]
        x, weight, _, *fills = ctx.saved_tensors
        with torch.enable_grad():
            # Aliases keep the inputs independent, also where one was computed from another.
            x, *fills = [t if t is None else t.view_as(t) for t in (x, *fills)]
            given = [v if t is None else t for v, t in zip(values(ctx.plan), fills, strict=True)]
            padded = ops.prepare(x, with_values(ctx.plan, given))(x)
            padded = padded.to(grad.dtype)  # autocast may have lowered it
        of_padded, of_weight, of_bias = torch.ops.aten.convolution_backward(
            channels_first(ops, grad, spec), channels_first(ops, padded, spec),
            weight.to(grad.dtype),
            weight.shape[:1], spec.stride, [0] * len(spec.axes), spec.dilation, False,
            [0] * len(spec.axes), spec.groups, [padded.requires_grad, wanted[1], wanted[2]],
        )  # fmt: skip
        grads = [None, of_weight if wanted[1] else None, of_bias if wanted[2] else None]
        grads += [None] * len(fills)
        sources = {
            i: t for i, t in enumerate([x, None, None, *fills]) if t is not None and wanted[i]
        }
        if sources:
            found = torch.autograd.grad(
                padded, list(sources.values()), restored(ops, of_padded, spec),
                create_graph=torch.is_grad_enabled(), allow_unused=True,
            )  # fmt: skip
            for i, gradient in zip(sources, found, strict=True):
                grads[i] = gradient
        return (None, None, None, None, *grads)


def prepare_conv(ops: Adapter, x: Array, plan: Plan, spec: Convolution) -> Callable[..., Array]:
    zeros = _own_padding(ops, plan, spec)
    if zeros is not None and is_zeros(plan):
        return lambda x, weight, bias: _convolve(ops, spec, x, weight, bias, zeros)
    pad = ops.prepare(x, plan)

    def padded_first(x: Array, weight: Array, bias: Array) -> Array:
        return _convolve(ops, spec, pad(x), weight, bias)

    if not is_plain(x) or math.prod([x.shape[axis] for axis in spec.axes]) < _LARGE_PLANE:
        return padded_first
    thin = math.prod(result_shape(x.shape, plan)) < _THIN * x.numel()
    rim = zeros is not None and thin and x.is_cpu and x.nbytes >= _LARGE_INPUT and not ops.pure
    run = (lambda *operands: _by_rim(ops, plan, spec, *operands)) if rim else padded_first
    fills = [value if ops.owns(value) else None for value in values(plan)]

    def call(x: Array, weight: Array, bias: Array) -> Array:
        tensors = (x, weight, bias, *fills)
        if not all(t is None or is_plain(t) for t in tensors):
            return padded_first(x, weight, bias)
        if not needs_grad(*tensors):
            return run(x, weight, bias)
        if x.is_complex():  # convolution_backward takes none
            return padded_first(x, weight, bias)
        return _Repadding.apply(run, ops, plan, spec, *tensors)

    return call
