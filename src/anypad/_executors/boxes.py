"""Covering a shape with boxes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from .._core.adapter import Index

Box: TypeAlias = dict[int, tuple[int, int]]  # half-open ranges; an axis that is missing is whole


def evenly(size: int, count: int) -> list[tuple[int, int]]:
    return [(size * i // count, size * (i + 1) // count) for i in range(count)]


def boxes(shape: Sequence[int], least: dict[int, int], cells: int) -> Iterator[Box]:
    """Boxes of about that many cells, in row-major order of `least`; one empty Box if it is small.

    Only the axes in `least` are cut, earlier ones first, and each no shorter than its entry.
    """
    total, cuts = math.prod(shape), {}
    for axis, shortest in least.items():
        size = shape[axis]
        count = size // max(shortest, cells * size // total, 1) if total > 2 * cells else 1
        if count > 1:
            cuts[axis] = evenly(size, count)
            total //= count
    return (dict(zip(cuts, box, strict=True)) for box in itertools.product(*cuts.values()))


def slices(box: Box, ndim: int) -> Index:
    return tuple([slice(*box.get(axis, (None,))) for axis in range(ndim)])
