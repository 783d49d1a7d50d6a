"""Widths for common purposes, and from other libraries' layouts.

Each function returns `{axis: (before, after)}`, ready for `pad`, `unpad` and `padded_shape`.
Axes keep the sign they were given with, and trailing axes are negative, so the same widths fit
an array that has gained or lost leading axes.
"""

from typing import TypeAlias

from ._adapters import sizes_for
from ._core import grammar
from ._core.fitting import (
    WITHIN_TARGET,
    Side,
    halves,
    reach,
    read_sides,
    same_total,
    signed_axes,
    split,
    to_next_multiple,
    trailing_axes,
)
from ._core.grammar import Axes, End, Pair
from ._core.sizes import PartialShape, Size, Sizes
from ._engine.cache import remembered
from ._padding.door import public_without_array

__all__ = [
    "causal", "from_edges", "from_onnx", "from_torch", "leading", "same", "to_multiple", "to_size",
    "trailing",
]  # fmt: skip

_Widths: TypeAlias = dict[int, Pair]


def _given_axes(name: str, axis: object) -> list[int]:
    """Axes as they were given, where there is no rank to check them against."""
    axes = [grammar.integer(name, entry) for entry in grammar.entries(name, axis)]
    if len(set(axes)) != len(axes):
        raise ValueError(f"{name} names an axis twice: {grammar.show(axis)}; name each once")
    return axes


def _axes(name: str, value: object, axis: Axes, ndim: int) -> list[int]:
    """The axes that the entries of `value` refer to."""
    return trailing_axes(name, value, ndim) if axis is None else signed_axes(axis, ndim)


def _known_size(shape: PartialShape, axis: int) -> Size:
    size = shape[axis]
    if size is None:
        raise ValueError(f"shape {shape} has no size for axis {axis}, and the width depends on it")
    return size


def _sequence(name: str, value: object) -> list[object]:
    if grammar.length(value) is None:
        raise TypeError(f"{name} must be a sequence, but is {grammar.show(value)}")
    return grammar.entries(name, value)


def _flat(name: str, value: object, sizes: Sizes) -> list[Size]:
    """A sequence of widths that has two for each axis, in any order."""
    numbers = [grammar.integer(name, entry, sizes) for entry in _sequence(name, value)]
    if len(numbers) % 2 == 1:
        raise ValueError(f"{name} has {len(numbers)} numbers; it needs two for each axis")
    return numbers


def _pairs(pairs: object) -> list[Pair]:
    rows = _sequence("pairs", pairs)
    sizes = sizes_for(pairs)
    if not all(grammar.is_bare_pair(row) for row in rows):
        raise ValueError(f"pairs is {grammar.show(pairs)}; give (before, after) for each axis")
    checked = [_flat("pairs", row, sizes) for row in rows]
    return [(before, after) for before, after in checked]


@public_without_array
def to_size(
    shape: object, size: object, *, axis: Axes = None, side: Side = "after", odd: End = "after"
) -> _Widths:
    """Widths that grow axes to a size. An axis that is already larger is an error.

    Without `axis`, a tuple of sizes names the trailing axes, and one number needs a 1-D shape.
    With `side="both"`, `odd` is the side that gets the odd cell.

    Examples
    --------
    >>> to_size((3, 5, 6), (8, 8), side="both")
    {-2: (1, 2), -1: (1, 1)}
    """
    read_sides(side, odd)
    sizes = sizes_for([shape, size]).noting()
    shape = grammar.read_shape(sizes, shape)
    axes = _axes("size", size, axis, len(shape))
    goals = grammar.positives("size", size, len(axes), sizes, least=0)
    larger_side = odd if side == "both" else side
    widths = {}
    for index, goal in zip(axes, goals, strict=True):
        length = _known_size(shape, index)
        if sizes.falls_short(goal, length, WITHIN_TARGET):
            raise ValueError(
                f"axis {index} has {length} cells, already more than size {goal}; to crop, "
                "use anypad.pad_to or anypad.window"
            )
        before, after = split(goal - length, side, odd)
        if larger_side == "after":
            before, after = sizes.enforced_by(before, after)
        else:
            after, before = sizes.enforced_by(after, before)
        widths[index] = before, after
    return widths


@public_without_array
def to_multiple(
    shape: object, multiple: object, *, axis: Axes = None, side: Side = "after", odd: End = "after"
) -> _Widths:
    """Widths that grow axes to the next multiple. The other arguments are as in `to_size`.

    Examples
    --------
    >>> to_multiple((1, 3, 30, 32), 16, axis=(2, 3))
    {2: (0, 2), 3: (0, 0)}
    """
    read_sides(side, odd)
    sizes = sizes_for([shape, multiple])
    shape = grammar.read_shape(sizes, shape)
    axes = _axes("multiple", multiple, axis, len(shape))
    steps = grammar.positives("multiple", multiple, len(axes), sizes)
    widths = {}
    for index, step in zip(axes, steps, strict=True):
        total = to_next_multiple(_known_size(shape, index), step)
        widths[index] = split(total, side, odd, halves(total))
    return widths


def _read_sweeps(
    sizes: Sizes,
    ndim: int,
    kernel_size: object,
    stride: object,
    dilation: object,
    axis: Axes,
    odd: object,
) -> list[tuple[int, Size, Size]]:
    """For each axis of a convolution: that axis, the cells that the kernel covers, the stride."""
    read_sides("both", odd)
    axes = _axes("kernel_size", kernel_size, axis, ndim)
    taps = grammar.positives("kernel_size", kernel_size, len(axes), sizes)
    strides = grammar.positives("stride", stride, len(axes))
    dilations = grammar.positives("dilation", dilation, len(axes))
    return [(axes[i], reach(taps[i], dilations[i]), strides[i]) for i in range(len(axes))]


@public_without_array
def same(
    shape: object,
    kernel_size: object,
    *,
    stride: object = 1,
    dilation: object = 1,
    axis: Axes = None,
    odd: End = "after",
) -> _Widths:
    """Widths that make a convolution's output `ceil(size / stride)` long, as TensorFlow's SAME.

    Without `axis`, a tuple of kernel sizes names the trailing axes.

    Examples
    --------
    >>> same((1, 3, 8, 9), (3, 3), stride=2)
    {-2: (0, 1), -1: (1, 1)}
    """
    sizes = sizes_for([shape, kernel_size])
    shape = grammar.read_shape(sizes, shape)
    sweeps = remembered(_read_sweeps, sizes, len(shape), kernel_size, stride, dilation, axis, odd)
    widths = {}
    for index, span, step in sweeps:
        total = span - 1
        if step != 1:  # Otherwise the axis's size does not matter, and may be unknown.
            total = same_total(sizes, _known_size(shape, index), span, step)
        widths[index] = split(total, "both", odd, halves(total))
    return widths


@public_without_array
def causal(
    kernel_size: object, *, stride: object = 1, dilation: object = 1, axis: Axes = -1
) -> _Widths:
    """Widths that let a convolution's output keep its length and see no later cell.

    A stride takes `stride - 1` cells off the width, so that each output ends on the last cell of
    its stride. The output is then `size // stride` long.

    Examples
    --------
    >>> causal(3, dilation=4)
    {-1: (8, 0)}
    >>> causal(4, stride=2)
    {-1: (2, 0)}
    """
    axes = _given_axes("axis", axis)
    sizes = sizes_for(kernel_size)
    taps = grammar.positives("kernel_size", kernel_size, len(axes), sizes)
    strides = grammar.positives("stride", stride, len(axes))
    dilations = grammar.positives("dilation", dilation, len(axes))
    widths = {}
    for i, index in enumerate(axes):
        span = reach(taps[i], dilations[i])
        if sizes.less(span, strides[i]):
            raise ValueError(
                f"stride is {strides[i]}, more than the kernel's span of {span}; crop the "
                f"start of the axis by {strides[i] - span} instead of padding it"
            )
        widths[index] = span - strides[i], 0
    return widths


@public_without_array
def from_torch(flat: object) -> _Widths:
    """From PyTorch's flat list, which starts at the last axis.

    Examples
    --------
    >>> from_torch((1, 2, 3, 4))
    {-1: (1, 2), -2: (3, 4)}
    """
    return _from_torch("flat", flat)


def _from_torch(name: str, flat: object) -> _Widths:
    numbers = _flat(name, flat, sizes_for(flat))
    pairs = zip(numbers[0::2], numbers[1::2], strict=True)
    return {-count: pair for count, pair in enumerate(pairs, 1)}


@public_without_array
def from_onnx(pads: object, axes: object = None) -> _Widths:
    """From ONNX's list of all beginnings and then all ends.

    Examples
    --------
    >>> from_onnx([1, 2, 3, 4], axes=[2, 3])
    {2: (1, 3), 3: (2, 4)}
    """
    numbers = _flat("pads", pads, sizes_for(pads))
    count = len(numbers) // 2
    keys = list(range(count)) if axes is None else _given_axes("axes", axes)
    if len(keys) != count:
        raise ValueError(f"pads has {len(numbers)} numbers; it needs two for each of {keys}")
    return {key: (numbers[i], numbers[count + i]) for i, key in enumerate(keys)}


@public_without_array
def from_edges(top: int, bottom: int, left: int, right: int, *, layout: str = "NCHW") -> _Widths:
    """From an image's four edges. `layout` has a letter for each axis, H and W among them.

    Examples
    --------
    >>> from_edges(1, 2, 3, 4, layout="HWC")
    {-3: (1, 2), -2: (3, 4)}
    """
    if not isinstance(layout, str) or any(layout.upper().count(letter) != 1 for letter in "HW"):
        raise ValueError(
            f"layout is {grammar.show(layout)}; give a letter for each axis, with one H and one W, "
            "as in 'NCHW' or 'HWC'"
        )
    edges = [top, bottom, left, right]
    top, bottom, left, right = _flat("top, bottom, left and right", edges, sizes_for(edges))
    rows = layout.upper().index("H") - len(layout)
    columns = layout.upper().index("W") - len(layout)
    return {rows: (top, bottom), columns: (left, right)}


@public_without_array
def trailing(pairs: object) -> _Widths:
    """From pairs for the last axes, in ascending order.

    Examples
    --------
    >>> trailing([(1, 2), (3, 4)])
    {-2: (1, 2), -1: (3, 4)}
    """
    rows = _pairs(pairs)
    return {i - len(rows): row for i, row in enumerate(rows)}


@public_without_array
def leading(pairs: object, *, batch_axes: int = 0) -> _Widths:
    """From pairs for the first axes, after some that are left alone.

    Examples
    --------
    >>> leading([(1, 2), (3, 4)], batch_axes=1)
    {1: (1, 2), 2: (3, 4)}
    """
    first = grammar.positive("batch_axes", batch_axes, least=0)
    return {first + i: row for i, row in enumerate(_pairs(pairs))}
