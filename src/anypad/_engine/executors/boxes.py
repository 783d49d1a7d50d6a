"""Covering a shape with boxes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from ..._core.array import Index

Box: TypeAlias = dict[int, tuple[int, int]]  # half-open ranges; an axis that is missing is whole


def evenly(size: int, count: int) -> list[tuple[int, int]]:
    """That many ranges of about one length, which cover an axis."""
    return [(size * i // count, size * (i + 1) // count) for i in range(count)]


def _counts(
    shape: Sequence[int], least: dict[int, int], cells: int, steps: Mapping[int, int]
) -> dict[int, int]:
    """Into how many parts each axis is cut, if it is."""
    counts = {}
    in_a_box = math.prod(shape)
    for axis, shortest in least.items():
        if in_a_box <= 2 * cells:
            break
        length = max(shortest, cells * shape[axis] // in_a_box, steps.get(axis, 1))
        count = shape[axis] // length
        if count > 1:
            counts[axis] = count
            in_a_box //= count
    return counts


def _part(size: int, count: int, index: int, step: int) -> tuple[int, int]:
    """One of that many parts of an axis. Each starts at a multiple of the step."""
    start, stop = [size * i // count // step * step for i in (index, index + 1)]
    is_last = index == count - 1
    return start, size if is_last else stop


def boxes(
    shape: Sequence[int], least: dict[int, int], cells: int, steps: Mapping[int, int] = {}
) -> Iterator[Box]:
    """Boxes of about that many cells, in row-major order of `least`; none if the shape is small.

    Only the axes in `least` are cut, earlier ones first, and each no shorter than its entry. An
    axis in `steps` is cut at multiples of that. The boxes are made as they are asked for.
    """
    counts = _counts(shape, least, cells, steps)
    if not counts:
        return
    for number in range(math.prod(counts.values())):
        box = {}
        for axis, count in reversed(counts.items()):
            number, index = divmod(number, count)
            box[axis] = _part(shape[axis], count, index, steps.get(axis, 1))
        yield dict(reversed(box.items()))


def slices(box: Box, ndim: int) -> Index:
    return tuple([slice(*box[axis]) if axis in box else slice(None) for axis in range(ndim)])
