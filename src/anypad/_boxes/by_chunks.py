"""Adding patches to a Dask array, chunk by chunk. Importing this module imports Dask."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import TypeAlias

import dask.array as da
import numpy as np

from .._core.sizes import Shape
from .boxes import Boxes

Adder: TypeAlias = Callable[[np.ndarray, np.ndarray, Boxes], np.ndarray]  # It changes no argument.


def zeros(like: da.Array, shape: Shape) -> da.Array:
    return da.zeros(shape, dtype=like.dtype)


def _touching(boxes: Boxes, edges: list[np.ndarray]) -> dict[tuple[int, ...], list[int]]:
    """The patches that touch each chunk. A key has the chunk's number along each track."""
    ranges = []
    for track in boxes.tracks:
        own = edges[track.axis]
        firsts = np.searchsorted(own[1:], track.start, "right")
        stops = np.searchsorted(own[:-1], track.start + track.length, "left")
        ranges.append(map(range, firsts.tolist(), stops.tolist()))
    touching = defaultdict(list)
    for number, chunks in enumerate(zip(*ranges, strict=True)):
        for key in product(*chunks):
            touching[key].append(number)
    return touching


def added(x: da.Array, stacked: da.Array, boxes: Boxes, add: Adder) -> da.Array:
    """Each chunk of the result depends only on the patches that touch it."""
    edges = [np.cumsum([0, *lengths]) for lengths in x.chunks]
    touching = _touching(boxes, edges)
    blocks = np.empty(x.numblocks, object)
    for index in np.ndindex(x.numblocks):
        block = x.blocks[index]
        numbers = touching.get(tuple([index[axis] for axis in boxes.axes()]))
        if numbers is not None:
            part = [slice(own[i], own[i + 1]) for own, i in zip(edges, index, strict=True)]
            tracks = []
            for track in boxes.tracks:
                start = track.start[numbers] - part[track.axis].start
                tracks.append(track._replace(start=start, size=block.shape[track.axis]))
                part[track.axis] = slice(None)
            patches = stacked[(slice(None), *part)][numbers].rechunk(-1)
            own_boxes = replace(boxes, count=len(numbers), tracks=tuple(tracks))
            block = da.map_blocks(
                add, block[None], patches, own_boxes, chunks=block[None].chunks, meta=patches._meta
            )[0]
        blocks[index] = block
    return da.block(blocks.tolist())
