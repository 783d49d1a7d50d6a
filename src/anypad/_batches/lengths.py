"""The checks on the lengths of a padded batch's items."""

from typing import TYPE_CHECKING

from .._boxes.borders import BoxBorders
from .._boxes.boxes import clipped
from .._boxes.numbers import Numbers, differs, first_row
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.sizes import Sizes

if TYPE_CHECKING:
    import numpy as np


def _check_range(notes: Sizes, lengths: "np.ndarray", axis: int, size: int) -> None:
    if lengths.size == 0:
        return
    if lengths.min() < 0:
        row = first_row(lengths < 0)
        raise ValueError(f"item {row} has the length {lengths[row]}; it must be at least 0")
    if notes.falls_short(size, int(lengths.max()), "a length must not be beyond its item"):
        row = first_row(lengths > int(size))
        raise ValueError(
            f"item {row} has the length {lengths[row]}, but the batch has only {size} cells on "
            f"axis {axis}; give the lengths that its items were cropped to"
        )


def read_lengths(
    lib: Adapter, notes: Sizes, batch: Array, lengths: Numbers, axes: tuple[int, ...]
) -> list[Numbers]:
    """A vector for each axis, within its size: checked if it is on the host, and else clipped."""
    shape = lib.shape(batch)
    own = lengths.lib.shape(lengths.array)
    count, *row = own
    is_flat = len(row) == 0 and (len(axes) == 1 or lib.sizes.equal(count, 0))
    has_other_rows = not is_flat and lib.sizes.differ(tuple(row), (len(axes),))
    if has_other_rows or differs(notes, count, shape[0], "each item must have a length"):
        wanted = (shape[0],) if len(axes) == 1 else (shape[0], len(axes))
        raise ValueError(
            f"lengths has shape {own}; it must have shape {wanted}, with a length for each item of "
            f"the batch along each of axes {axes}. For a mask, give its sum"
        )
    vectors = []
    for column, axis in enumerate(axes):
        lib.sizes.check_axis(axis, shape[axis])
        vector = lengths.array if is_flat else lengths.array[:, column]
        if lengths.on_host:
            _check_range(notes, vector, axis, shape[axis])
        else:
            vector = clipped(lib, vector, 0, shape[axis])
        vectors.append(Numbers(lengths.lib, vector, lengths.on_host))
    return vectors


def check_not_empty(lengths: Numbers, borders: BoxBorders, axis: int, sides: list[int]) -> None:
    """Refuse an empty item, if a side on which it would be continued needs a cell."""
    needy = borders.needing_cells(axis, sides)
    if needy is None or not lengths.on_host:
        return
    host: np.ndarray = lengths.array
    if not host.all():
        raise ValueError(
            f"item {first_row(host == 0)} is empty, and {needy.label} needs a cell to start from; "
            "use 'constant', or leave the item out"
        )
