"""`tile_starts`."""

import math
from itertools import product

from .._core import grammar
from .._core.fitting import trailing_axes
from .._core.grammar import Axes
from .._padding.door import public_without_array

_MOST_TILES = 1 << 26  # Their list takes some gigabytes.


@public_without_array
def tile_starts(
    shape: object, size: object, *, overlap: object = 0, axis: Axes = None
) -> list[tuple[int, ...]]:
    """The starts of tiles that cover an array, for `patches` and `stitch`.

    Along an axis of n cells, with `step = size - overlap`, there are `ceil(n / step)` tiles. The
    first starts at `-(overlap // 2)`, so the array's edge lies as deep in a tile as a seam does.

    Examples
    --------
    >>> import anypad
    >>> anypad.tile_starts((3, 10, 7), (6, 6), overlap=2)
    [(-1, -1), (-1, 3), (3, -1), (3, 3), (7, -1), (7, 3)]

    Parameters
    ----------
    shape
        The array's shape.
    size
        One size of a tile, or one for each axis that is tiled.
    overlap
        How many cells a tile shares with the next: one number, or one for each of those axes.
    axis
        The axes that are tiled. Without it, a tuple `size` names the trailing axes, and one number
        needs a 1-D shape.

    Returns
    -------
    list
        A list with a tuple for each tile, in C order.
    """
    if grammar.length(shape) is None:
        raise TypeError(f"shape must be a sequence of sizes, but is {grammar.show(shape)}")
    sizes = grammar.entries("shape", shape)
    if axis is None:
        axes = trailing_axes("size", size, len(sizes))
    else:
        axes = grammar.chosen_axes(axis, len(sizes))
    lengths = grammar.positives("size", size, len(axes))
    overlaps = grammar.positives("overlap", overlap, len(axes), least=0)
    ranges = []
    counts = []
    for index, length, shared in zip(axes, lengths, overlaps, strict=True):
        if shared >= length:
            raise ValueError(f"overlap is {shared}; it must be less than the size, {length}")
        cells = grammar.positive("shape", sizes[index], least=0)
        step = length - shared
        first = -(shared // 2)
        ranges.append(range(first, first + cells, step))
        counts.append((cells + step - 1) // step)
    count = math.prod(counts)
    if count > _MOST_TILES:
        raise ValueError(f"there would be {count} tiles, more than 2**26; give a larger step")
    return list(product(*ranges)) if count > 0 else []
