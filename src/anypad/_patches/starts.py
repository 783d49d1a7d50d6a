"""From the starts of patches to their boxes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._adapters import adapter_for
from .._boxes.boxes import Boxes, Track
from .._boxes.numbers import Numbers, differs, first_row
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import chosen_axes, integer, show
from .._core.sizes import Shape, Sizes

if TYPE_CHECKING:
    import numpy as np

_FARTHEST_BITS = {"int32": 31, "int64": 61}  # by the type that a library indexes with


def _check_near(lib: Adapter, x: Array, starts: "np.ndarray") -> None:
    bits = _FARTHEST_BITS[lib.widest("int", x)]
    farthest = 1 << bits
    if starts.size > 0 and not (-farthest < starts.min() and starts.max() < farthest):
        row = first_row((starts <= -farthest) | (starts >= farthest))
        raise ValueError(
            f"starts[{row}] is {show(starts[row].tolist())}, which is too far away; a start must "
            f"lie within 2**{bits}"
        )


def _is_blank(starts: Numbers) -> bool:
    """Whether it was made of `[]`, which does not say how many numbers a start has."""
    shape = starts.lib.shape(starts.array)
    return len(shape) == 1 and starts.lib.sizes.equal(shape[0], 0)


def boxes_at(
    lib: Adapter, x: Array, shape: Shape, starts: Numbers, axes: Sequence[int], lengths: Shape
) -> Boxes:
    """The boxes with those lengths along some axes of a shape. x is an array of the library."""
    own = starts.lib.shape(starts.array)
    count, *row = own
    is_flat = len(row) == 0 and (len(axes) == 1 or _is_blank(starts))
    if not is_flat and starts.lib.sizes.differ(tuple(row), (len(axes),)):
        first = f"has shape {tuple(row)}" if row else "is one number"
        raise ValueError(
            f"starts has shape {own}, so starts[0] {first}, but a patch needs one for each of axes "
            f"{tuple(axes)}; give the shape (n, {len(axes)})"
        )
    if starts.on_host:
        _check_near(lib, x, starts.array)
    tracks = []
    for column, (axis, length) in enumerate(zip(axes, lengths, strict=True)):
        lib.sizes.check_axis(axis, shape[axis])
        start = starts.array if is_flat else starts.array[:, column]
        tracks.append(Track(axis, length, start, 0, shape[axis]))
    return Boxes(count, tuple(tracks), starts.on_host)


def placed_axes(starts: Numbers, axis: object, ndim: int, if_blank: int) -> list[int]:
    """The axes along which patches are put back: those given, or one for each number of a start."""
    if axis is not None:
        axes = chosen_axes(axis, ndim)
    else:
        _, *row = starts.lib.shape(starts.array)
        count = integer("the shape of starts", row[0]) if len(row) > 0 else 1
        if _is_blank(starts):
            count = if_blank
        if count > ndim:
            raise ValueError(
                f"starts[0] has {count} numbers, but the result has {ndim} axes; give one for each "
                "of its last axes"
            )
        axes = list(range(ndim - count, ndim))
    if not axes:
        raise ValueError("there is no axis to put the patches along; give at least one")
    return axes


def boxes_of(
    lib: Adapter, notes: Sizes, patches: Array, shape: Shape, starts: Numbers, axes: list[int]
) -> Boxes:
    """The boxes of some patches in an array of that shape, which has their rank."""
    count, *lengths = lib.shape(patches)
    boxes = boxes_at(lib, patches, shape, starts, axes, tuple([lengths[axis] for axis in axes]))
    if differs(notes, boxes.count, count, "each patch must have a start"):
        raise ValueError(f"there are {count} patches but {boxes.count} starts; give one for each")
    for axis, (length, size) in enumerate(zip(lengths, shape, strict=True)):
        if axis not in axes and differs(notes, length, size, "a patch must span the other axes"):
            raise ValueError(
                f"a patch has {length} cells on axis {axis}, but the result has {size}; they may "
                f"differ only along axes {tuple(axes)}"
            )
    return boxes


def as_one_array(patches: object) -> object:
    """A list of a library's arrays as one of them, which NumPy would take for its own."""
    if not isinstance(patches, (list, tuple)) or not patches or not hasattr(patches[0], "shape"):
        return patches
    lib, first = adapter_for(patches[0])
    for number, patch in enumerate(patches):
        is_alike = lib.owns(patch) and patch.dtype == first.dtype
        if not is_alike or lib.sizes.differ(lib.shape(patch), lib.shape(first)):
            raise ValueError(
                f"patches[{number}] differs from patches[0] in its library, dtype or shape; all "
                "must have the same"
            )
    return patches if lib.name == "NumPy" else lib.stack(patches)
