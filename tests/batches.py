"""Seeded random batches, and what they must give by the oracle."""

import random
from typing import NamedTuple

import numpy as np

import anypad

from . import oracle
from .matrix import is_inexact, sample


def _for_each(axes, given):
    return dict(zip(axes, [given] * len(axes) if isinstance(given, str) else given, strict=True))


def _fitted(x, target, axes, sides, crop_sides, odd, mode, options):
    """Pad by the oracle, and then slice."""
    widths, kept = {}, [slice(None)] * x.ndim
    for axis in axes:
        gap = abs(target[axis] - x.shape[axis])
        is_cropped = target[axis] < x.shape[axis] and crop_sides is not None
        side = _for_each(axes, crop_sides if is_cropped else sides)[axis]
        before = {"after": 0, "before": gap, "both": (gap + (odd == "before")) // 2}[side]
        if target[axis] > x.shape[axis]:
            widths[axis] = before, gap - before
        else:
            kept[axis] = slice(before, before + target[axis])
    return oracle.pad(x, widths, mode, **options)[tuple(kept)]


class Batch(NamedTuple):
    items: list
    target: tuple
    mode: dict
    options: dict
    sizing: dict  # the other keywords, of which `axis` is always there

    def _by_oracle(self, items, mode, options):
        placing = [self.sizing.get(name) for name in ("axis", "side", "crop_side", "odd")]
        return np.stack([_fitted(x, self.target, *placing, mode, options) for x in items])

    def expected(self, items=None):
        return self._by_oracle(items or self.items, self.mode, self.options)

    def mask(self):
        ones = self._by_oracle([np.ones(x.shape, bool) for x in self.items], "constant", {})
        axes = range(len(self.target))
        return ones[(..., *[slice(None) if i in self.sizing["axis"] else 0 for i in axes])]

    def stack(self, items, **keywords):
        return anypad.pad_stack(items, self.mode, **self.options, **self.sizing, **keywords)

    def pad_to(self, x, **keywords):
        size = [self.target[axis] for axis in self.sizing["axis"]]
        placing = {
            name: self.sizing.get(name) for name in ("axis", "side", "odd", "larger", "crop_side")
        }
        return anypad.pad_to(x, size, self.mode, **self.options, **placing, **keywords)

    def check(self, backend, actual, index=...):
        modes = [one for pair in self.mode.values() for one in pair]
        copies = all(one in oracle.COPYING or isinstance(one, anypad.Constant) for one in modes)
        expected = self.expected()
        inexact = not copies and is_inexact(expected.dtype)
        scale = 20 * np.abs(expected).max(initial=1) if inexact else None
        backend.check(actual, expected[index], not inexact, scale)


def _add_limits_and_sides(rng, sizing, target, largest):
    axes, words = sizing["axis"], ["after", "before", "both"]
    for name in ("side", "crop_side"):
        if rng.random() < 0.4:
            sizing[name] = [rng.choice(words) for _ in axes]
    if "size" in sizing or rng.random() < 0.5:
        return
    sizing["larger"] = rng.choice(["keep", "crop", "crop"])
    sizing["buckets"] = [rng.choice([None, rng.sample(range(1, 9), 3)]) for _ in axes]
    sizing["max_size"] = [rng.choice([None, rng.randint(1, largest[axis] + 2)]) for axis in axes]
    for axis, buckets, most in zip(axes, sizing["buckets"], sizing["max_size"], strict=True):
        if buckets:
            target[axis] = min([n for n in buckets if n >= target[axis]], default=max(buckets))
        target[axis] = min(target[axis], most or target[axis])


def random_batch(seed, dtypes, modes, longest=6):
    """`modes` has names, and "colour" for a value on each cell of the axes that do not change."""
    rng = random.Random(seed)
    dtype, rank = rng.choice(dtypes), rng.choice([1, 1, 2, 2, 3])
    axes = rng.sample(range(rank), rng.randint(1, rank))
    fixed = [1 if axis in axes else rng.randint(1, 3) for axis in range(rank)]
    usable = [m for m in modes if dtype != "bool" or m not in ("antisymmetric", "extrapolate")]
    colour, alike = anypad.Constant(sample(fixed, dtype, 5)), rng.random() < 0.5
    chosen = rng.sample(usable, 1) if alike else usable
    names = {axis: (rng.choice(chosen), rng.choice(chosen)) for axis in axes}
    mode = {i: tuple(colour if m == "colour" else m for m in pair) for i, pair in names.items()}
    least = [int(any(m not in ("constant",) for m in names.get(i, ()))) for i in range(rank)]
    shapes = [
        [rng.randint(least[i], longest) if i in axes else fixed[i] for i in range(rank)]
        for _ in range(rng.choice([1, 2, 3, 5]))
    ]
    sizing = {"axis": tuple(axes), "side": rng.choice(["after", "before", "both", "both"])}
    sizing |= {"odd": rng.choice(["after", "before"]), "larger": "raise"}
    largest = np.max(shapes, 0).tolist()
    target = list(largest)
    if rng.random() < 0.5:
        sizing["larger"] = rng.choice(["raise", "keep", "crop", "crop"])
        for axis in axes:
            fewest = largest[axis] if sizing["larger"] == "raise" else 1
            target[axis] = rng.randint(fewest, longest + 2)
        sizing["size"] = [target[axis] for axis in axes]
    if rng.random() < 0.3:
        sizing["multiple"] = [rng.randint(1, 4) for _ in axes]
        for axis, step in zip(axes, sizing["multiple"], strict=True):
            target[axis] += -target[axis] % step
    _add_limits_and_sides(random.Random(-seed), sizing, target, largest)
    if sizing["larger"] == "keep":
        target = np.maximum(target, largest).tolist()
    options, used = {}, {name for pair in names.values() for name in pair}
    for option, user in [("constant_values", "constant"), ("end_values", "linear_ramp")]:
        if user in used:
            options[option] = rng.choice([1, 1, (1, 0), {axes[0]: (0, 1)}])
    items = [sample(shape, dtype, seed + i) for i, shape in enumerate(shapes)]
    return Batch(items, tuple(target), mode, options, sizing)
