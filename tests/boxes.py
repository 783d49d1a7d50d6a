"""Seeded random patches and rows, with what they must give, worked out box by box by the oracle."""

import random
from typing import NamedTuple

import numpy as np
import pytest

import anypad

from . import oracle
from .matrix import sample


def random_modes(rng, axes, names):
    """One mode for all sides, or one for each, and their options."""
    if rng.random() < 0.4:
        mode = dict.fromkeys(axes, (rng.choice(names),) * 2)
    else:
        mode = {axis: (rng.choice(names), rng.choice(names)) for axis in axes}
    if not any("constant" in pair for pair in mode.values()) or rng.random() < 0.3:
        return mode, {}
    fills = {axis: (rng.randrange(4), rng.randrange(4)) for axis in axes}
    return mode, {"constant_values": rng.choice([1, fills])}


def window(x, bounds, mode, options):
    """A box of the padded array, and which of its cells are x's own, along each axis."""
    widths = {i: (max(-low, 0), max(high - x.shape[i], 0)) for i, (low, high) in bounds.items()}
    box = oracle.pad(x, widths, mode, **options)
    mask = np.array(True)
    for axis, (low, high) in sorted(bounds.items()):
        positions = np.arange(low, high)
        box = box.take(positions + widths[axis][0], axis)
        mask = mask[..., None] & (positions >= 0) & (positions < x.shape[axis])
    return box, mask


class Patches(NamedTuple):
    x: np.ndarray
    starts: np.ndarray
    size: tuple
    axes: tuple
    batch_axis: int | None
    mode: dict
    options: dict

    def cut(self, x, starts, **keywords):
        keywords |= {"axis": self.axes, "batch_axis": self.batch_axis, **self.options}
        return anypad.patches(x, starts, self.size, self.mode, **keywords)

    def expected(self, x=None):
        """The patches and their mask."""
        boxes, masks = [], []
        for number, start in enumerate(self.starts.tolist()):
            ends = zip(self.axes, start, self.size, strict=True)
            bounds = {axis: (low, low + size) for axis, low, size in ends}
            box, mask = window(self.x if x is None else x, bounds, self.mode, self.options)
            boxes.append(box if self.batch_axis is None else box.take(number, self.batch_axis))
            masks.append(mask)
        return np.stack(boxes), np.stack(masks)

    def added(self, canvas, patches):
        """The canvas with the patches added, cell by cell."""
        result = canvas.copy()
        for start, patch in zip(self.starts, patches, strict=True):
            for cell in np.ndindex(patch.shape):
                place = np.array(cell)
                place[list(self.axes)] += start
                if (place >= 0).all() and (place < canvas.shape).all():
                    result[(*place, ...)] += patch[(*cell, ...)]
        return result


def random_patches(seed, dtypes, modes=oracle.COPYING, batches=True, longest=5):
    rng = random.Random(seed)
    shape = [rng.randint(1, longest) for _ in range(rng.randint(1, 3))]
    count = rng.randint(1, 4)
    batch_axis = None
    if batches and rng.random() < 0.3:
        batch_axis = rng.randint(0, len(shape))
        shape.insert(batch_axis, count)
    others = [axis for axis in range(len(shape)) if axis != batch_axis]
    axes = tuple(rng.sample(others, rng.randint(1, len(others))))
    size = tuple(rng.randint(1, longest + 1) for _ in axes)
    reach = rng.choice([1, 3, 8])
    starts = [[rng.randint(-reach, shape[i] + reach - 1) for i in axes] for _ in range(count)]
    x = sample(shape, rng.choice(dtypes), seed)
    return Patches(x, np.array(starts), size, axes, batch_axis, *random_modes(rng, axes, modes))


class Rows(NamedTuple):
    batch: np.ndarray
    lengths: np.ndarray  # a column for each axis
    widths: dict
    side: str
    mode: dict
    options: dict

    def repad(self, batch, lengths):
        keywords = {"axis": tuple(self.widths), "side": self.side, **self.options}
        return anypad.repad(batch, lengths, self.widths, self.mode, **keywords)

    def expected(self, batch=None):
        rows = []
        batch = self.batch if batch is None else batch
        for row, lengths in zip(batch, self.lengths.tolist(), strict=True):
            real, widths = row[None], {}
            for (axis, (before, after)), length in zip(self.widths.items(), lengths, strict=True):
                spare = batch.shape[axis] - length
                first = spare if self.side == "before" else 0
                real = real.take(range(first, first + length), axis)
                widths[axis] = before + first, after + spare - first
            rows.append(oracle.pad(real, widths, self.mode, **self.options))
        return np.concatenate(rows)


def random_rows(seed, dtypes, longest=5):
    rng = random.Random(seed)
    shape = [rng.randint(1, 4), *[rng.randint(1, longest) for _ in range(rng.randint(1, 3))]]
    axes = rng.sample(range(1, len(shape)), rng.randint(1, min(2, len(shape) - 1)))
    names = rng.choice([oracle.COPYING, oracle.COPYING, ["constant"]])
    least = 0 if names == ["constant"] else 1
    lengths = [[rng.randint(least, shape[axis]) for axis in axes] for _ in range(shape[0])]
    widths = {axis: (rng.choice([0, 1, 7]), rng.choice([0, 2, 6])) for axis in axes}
    batch = sample(shape, rng.choice(dtypes), seed)
    side = rng.choice(["before", "after"])
    return Rows(batch, np.array(lengths), widths, side, *random_modes(rng, axes, names))


class Packed(NamedTuple):
    values: np.ndarray
    offsets: np.ndarray
    keywords: dict
    mode: dict
    options: dict

    def pad(self, values, offsets, **keywords):
        keywords = {**self.keywords, **self.options, **keywords}
        return anypad.pad_packed(values, offsets, self.mode, **keywords)

    def expected(self, values=None):
        """The batch and its mask."""
        rows = np.split(self.values if values is None else values, self.offsets)[1:-1]
        longest, multiple = max(map(len, rows)), self.keywords["multiple"] or 1
        target = -(-(self.keywords["size"] or longest) // multiple) * multiple
        target = max(target, longest) if self.keywords["larger"] == "keep" else target
        boxes = []
        for row in rows:
            spare = target - len(row)
            before = {"after": 0, "before": spare, "both": int(spare / 2)}[self.keywords["side"]]
            bounds = {0: (-before, target - before)}
            if "linear_ramp" in self.mode[0] and spare < 0:
                boxes.append(window(row, bounds, "edge", {}))
            else:
                boxes.append(window(row, bounds, self.mode, self.options))
        return [np.stack(parts) for parts in zip(*boxes, strict=True)]


def random_packed(seed, dtypes, modes=oracle.COPYING, traced=False, longest=6):
    rng = random.Random(seed)
    names = rng.choice([modes, modes, ["constant"]])
    least = 0 if names == ["constant"] else 1
    lengths = [rng.randint(least, longest) for _ in range(rng.randint(1, 4))]
    offsets = np.cumsum([rng.choice([0, 0, 2]), *lengths])
    shape = (offsets[-1] + rng.choice([0, 0, 1]), *rng.choice([(), (3,), (2, 1)]))
    larger = "crop" if traced else rng.choice(["raise", "keep", "crop"])
    keywords = {
        "size": rng.choice([None, longest]) if larger == "raise" else rng.randint(1, longest + 2),
        "multiple": rng.choice([None, None, 3]),
        "side": rng.choice(["after", "before", "both"]),
        "larger": larger,
    }
    values = sample(shape, rng.choice(dtypes), seed)
    return Packed(values, offsets, keywords, *random_modes(rng, [0], names))


def gradient(copy, shape, cotangent):
    """The gradient of a function that only copies cells, found by following their numbers."""
    first = 10  # Every fill is lower.
    sources = copy(np.arange(first, first + np.prod(shape)).reshape(shape))
    is_copy = sources >= first
    sums = np.bincount(sources[is_copy] - first, cotangent[is_copy], np.prod(shape))
    return sums.reshape(shape).astype(cotangent.dtype)


def seeds(backend, count):
    """The backend's share of that many."""
    return range(max(int(count * backend.effort * (1 if backend.full else 0.25)), 1))


def spelled(backend, seed, numbers, may_be_own=True):
    """Integers as a list, a NumPy array, or one of the library's."""
    if seed % 3 == 0:
        return numbers.tolist()
    return backend.array(numbers.astype("int32")) if seed % 3 == 1 and may_be_own else numbers


def need_a_tracer(backend):
    if backend.compile is None or backend.variant.endswith(("pure", "large")):
        pytest.skip("no compiler, or the same graph as another variant's")
    if backend.name == "mlx" and not backend.full:
        pytest.skip("On the CPU, MLX takes seconds to build each kernel.")


def reads_its_own(backend):
    """Whether the values of the library's integers are at hand."""
    if backend.name == "jax":  # In a rehearsal, its GPU is a CPU.
        return backend.device(backend.array(np.zeros(1))).platform == "cpu"
    return not backend.variant.startswith("cuda") and backend.name != "cupy"
