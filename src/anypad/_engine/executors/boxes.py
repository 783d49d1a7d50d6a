"""Covering a shape with boxes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from ..._core.array import Index

Box: TypeAlias = dict[int, tuple[int, int]]  # half-open ranges; an axis that is missing is whole


def evenly(size: int, count: int) -> list[tuple[int, int]]:
    return [(size * i // count, size * (i + 1) // count) for i in range(count)]


def boxes(
    shape: Sequence[int], least: dict[int, int], cells: int, steps: Mapping[int, int] = {}
) -> Iterator[Box]:
    """Boxes of about that many cells, in row-major order of `least`; none if the shape is small.

    Only the axes in `least` are cut, earlier ones first, and each no shorter than its entry. An
    axis in `steps` is cut at multiples of that. The boxes are made as they are asked for.
    """
    total, counts = math.prod(shape), {}
    for axis, shortest in least.items():
        if total > 2 * cells:
            length = max(shortest, cells * shape[axis] // total, steps.get(axis, 1))
            if (count := shape[axis] // length) > 1:
                counts[axis] = count
                total //= count
    for number in range(math.prod(counts.values()) if counts else 0):
        box = {}
        for axis, count in reversed(counts.items()):
            number, index = divmod(number, count)
            size, step = shape[axis], steps.get(axis, 1)
            start, stop = [size * i // count // step * step for i in (index, index + 1)]
            box[axis] = start, size if index == count - 1 else stop
        yield dict(reversed(box.items()))


def slices(box: Box, ndim: int) -> Index:
    return tuple([slice(*box.get(axis, (None,))) for axis in range(ndim)])
