"""From the arguments of `conv` to the checked geometry of its convolution."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import ge
from typing import NamedTuple

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.fitting import halves, same_total
from .._core.grammar import (
    Pair,
    axis_index,
    entries,
    key_axes,
    positive,
    positives,
    read_widths,
    show,
)
from .._core.planner import check_size
from .._core.sizes import Shape, Size, Sizes
from .._engine.cache import READINGS, is_literal, spelling
from .convolution import Convolution
from .libraries import convolutions_of
from .libraries.base import Convolutions


class Arguments(NamedTuple):
    """All of a call that decides its geometry, but for the array. Only the shapes are checked."""

    weight: Shape
    bias: Shape | None
    padding: object
    stride: object
    dilation: object
    groups: object
    channel_axis: object


@dataclass(frozen=True, eq=False)
class Geometry:
    spec: Convolution
    widths: dict[int, Pair]
    least: Shape  # the smallest array that it suits
    by_remainder: bool  # The widths depend on what the strides leave over, as those of "same" do.
    is_depthwise: bool  # Each channel is filtered into one, at every cell.
    own: Convolutions | None  # the library's own, if that takes the dtype
    zeros: list[Pair] | None  # the widths, if the library's own can add that many zeros by itself


def _read_spec(sizes: Sizes, shape: Shape, given: Arguments) -> Convolution:
    weight = given.weight
    count = len(weight) - 2
    ndim = len(shape)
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
    is_batched = ndim == count + 2
    first = 1 if is_batched else 0
    channel_axis = axis_index("channel_axis", given.channel_axis, ndim)
    # Without a batch axis, the default of 1 would pass for channels last on a 1-D signal.
    if channel_axis not in (first, ndim - 1) or (not is_batched and given.channel_axis == 1):
        raise ValueError(
            f"channel_axis is {given.channel_axis}; for an array "
            f"{'with' if is_batched else 'without'} a batch axis it must be {first} (channels "
            "first) or -1 (channels last)"
        )
    groups = positive("groups", given.groups)
    if sizes.differ((shape[channel_axis], weight[0] % groups), (weight[1] * groups, 0)):
        raise ValueError(
            f"weight has shape {weight}, but it must be (out, in/groups, *kernel) for in="
            f"{shape[channel_axis]} channels and groups={groups}, with out a multiple of groups"
        )
    axes = tuple([axis for axis in range(first, ndim) if axis != channel_axis])
    stride = positives("stride", given.stride, count)
    dilation = positives("dilation", given.dilation, count)
    return Convolution(axes, weight[2:], stride, dilation, groups, channel_axis, is_batched)


def _pair_for_word(sizes: Sizes, word: str, size: Size, reach: Size, step: int) -> Pair:
    if word == "valid":
        return 0, 0
    if word == "causal":
        return reach - 1, 0
    if word == "same":
        return halves(same_total(sizes, size, reach, step))
    raise ValueError(f"padding is {word!r}; give 'same', 'valid', 'causal' or widths")


def _rows(padding: object, spec: Convolution, ndim: int) -> dict[int, object]:
    """What `padding` has for each axis that it covers: a word, a number or a pair."""
    if isinstance(padding, Mapping):
        return dict(zip(key_axes("padding", padding, ndim), padding.values(), strict=True))
    rows = entries("padding", padding)
    if len(rows) == 1:
        rows *= len(spec.axes)
    if len(rows) != len(spec.axes):
        raise ValueError(
            f"padding has {len(rows)} entries for {len(spec.axes)} spatial axes; a flat "
            "tuple is one number or word per axis, and sides need nested pairs, as in ((1, 2),)"
        )
    return dict(zip(spec.axes, rows, strict=True))


def axes_kept_same(padding: object, spec: Convolution, ndim: int) -> list[int]:
    """The axes whose padding is "same"."""
    rows = _rows(padding, spec, ndim)
    return [axis for axis, row in rows.items() if isinstance(row, str) and row == "same"]


def read_padding(sizes: Sizes, padding: object, shape: Shape, spec: Convolution) -> dict[int, Pair]:
    rows = _rows(padding, spec, len(shape))
    for axis, reach, step in zip(spec.axes, spec.reaches, spec.stride, strict=True):
        row = rows.get(axis)
        if isinstance(row, str):
            rows[axis] = _pair_for_word(sizes, row, shape[axis], reach, step)
    return read_widths(sizes, rows, spec.axes, len(shape), "padding")


def read_geometry(lib: Adapter, notes: Sizes, x: Array, given: Arguments) -> Geometry:
    """`notes` takes the checks that a graph must make when it runs."""
    sizes = lib.sizes
    shape = lib.shape(x)
    spec = _read_spec(sizes, shape, given)
    outputs = given.weight[0]
    if given.bias is not None and sizes.differ(given.bias, (outputs,)):
        raise ValueError(
            f"bias has shape {given.bias}; it must be {(outputs,)}, one per output channel"
        )
    widths = read_padding(sizes, given.padding, shape, spec)
    pairs = [widths.get(axis, (0, 0)) for axis in spec.axes]
    least = [size if axis == spec.channel_axis else 0 for axis, size in enumerate(shape)]
    padded = list(shape)
    kept_same = axes_kept_same(given.padding, spec, len(shape))
    for axis, reach, (before, after) in zip(spec.axes, spec.reaches, pairs, strict=True):
        padded[axis] = before + shape[axis] + after
        least[axis] = reach - before - after
        # Where the padding makes even one cell long enough, a graph needs no check.
        if axis in kept_same or sizes.at_least(1, least[axis]):
            is_too_short = sizes.less(padded[axis], reach)
        else:
            rule = "an axis with its padding must be as long as the kernel"
            is_too_short = notes.falls_short(padded[axis], reach, rule)
        if is_too_short:
            raise ValueError(
                f"axis {axis} has {padded[axis]} cells with padding={show(given.padding)}, fewer "
                f"than the {reach} that the kernel spans; pad more"
            )
    check_size(sizes, tuple(padded), lib.dtype(x))

    is_strided = max(spec.stride) > 1
    keeps_channels = sizes.equal(outputs, spec.groups) and sizes.equal(given.weight[1], 1)
    own = convolutions_of(lib)
    return Geometry(
        spec=spec,
        widths=widths,
        least=tuple(least),
        by_remainder=len(kept_same) > 0 and is_strided,
        is_depthwise=keeps_channels and not is_strided,
        own=own if own.can_convolve(lib, x, spec.no_zeros) else None,
        zeros=pairs if own.can_convolve(lib, x, pairs) else None,
    )


def _remainders(spec: Convolution, shape: Shape) -> Shape:
    return tuple([shape[axis] % step for axis, step in zip(spec.axes, spec.stride, strict=True)])


def _suits(geometry: Geometry, shape: Shape) -> bool:
    channel_axis = geometry.spec.channel_axis
    is_large_enough = all(map(ge, shape, geometry.least))
    return is_large_enough and shape[channel_axis] == geometry.least[channel_axis]


def kept_geometry(lib: Adapter, x: Array, given: Arguments) -> Geometry:
    """`read_geometry`, kept for plain arrays of every size that its checks would let through."""
    shape = x.shape
    literals = tuple(given)
    key = lib, x.dtype, len(shape), spelling(literals)
    kept = READINGS.get(key)
    if isinstance(kept, Geometry) and kept.by_remainder:
        kept = READINGS.get((key, _remainders(kept.spec, shape)))
    if isinstance(kept, Geometry) and _suits(kept, shape):
        return kept
    geometry = read_geometry(lib, lib.sizes, x, given)
    if is_literal(literals):
        READINGS.keep(key, geometry)
        if geometry.by_remainder:
            READINGS.keep((key, _remainders(geometry.spec, shape)), geometry)
    return geometry
