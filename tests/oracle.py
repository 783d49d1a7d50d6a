"""Padding defined cell by cell, in exact or double arithmetic. It shares no code with anypad."""

import itertools
import math
from fractions import Fraction

import numpy as np

COPYING = ["constant", "edge", "reflect", "symmetric", "wrap"]
STATISTICS = ["maximum", "mean", "median", "minimum"]
NUMPYS = [*COPYING, *STATISTICS, "linear_ramp"]
MODES = [*NUMPYS, "antisymmetric", "extrapolate"]


def source(i, n, mode):
    """The input cell that position i copies, found by bouncing between the ends."""
    assert n, "an empty axis has no cell to copy"
    while not 0 <= i < n:
        if mode == "edge" or n == 1:
            i = 0 if i < 0 else n - 1
        elif mode == "wrap":
            i += n if i < 0 else -n
        else:
            repeat = mode == "symmetric"
            i = -i - repeat if i < 0 else 2 * (n - 1) + repeat - i
    return i


def _mirrored(lane, i, repeat, turn):
    n = len(lane)
    if 0 <= i < n:
        return lane[i]
    end, image = (lane[0], -i - repeat) if i < 0 else (lane[-1], 2 * (n - 1) + repeat - i)
    return turn(end, _mirrored(lane, image, repeat, turn))


def _statistic(cells, mode):
    if not cells or any(cell != cell for cell in cells):
        return math.nan
    ordered, n = sorted(cells, key=lambda cell: (cell.real, cell.imag)), len(cells)
    if mode in ("maximum", "minimum"):
        return ordered[-1 if mode == "maximum" else 0]
    cells = cells if mode == "mean" else ordered[(n - 1) // 2 : n // 2 + 1]
    return sum(cells) / Fraction(len(cells))


def _numbers(rule):
    """A built-in rule's value or sign, and after that a condition's a, b and spacing."""
    name = type(rule).__name__
    if name in ("Constant", "Pole", "Fold"):
        return [rule.value if name == "Constant" else rule.sign]
    a, b = {"Dirichlet": (1, 0), "Neumann": (0, 1)}.get(name) or (rule.a, rule.b)
    return [rule.gradient if name == "Neumann" else rule.value, a, b, getattr(rule, "spacing", 1)]


def _ghost(lane, k, rule, numbers):
    """Ghost cell k before the lane."""
    (value, a, b, spacing), node = numbers, rule.centering == "node"
    inner, distance = lane[k - 1 + node], (2 * k - 1 + node) * spacing
    return (value - inner * (a / 2 - b / distance)) / (a / 2 + b / distance)


def _cell(lane, i, width, mode, value, odd, kind):
    n = len(lane)
    k, inward = (-i, lane) if i < 0 else (i - n + 1, lane[::-1])
    if not isinstance(mode, str):
        return _ghost(inward, k, mode, value)
    if mode in STATISTICS:
        result = _statistic(inward[:value], mode)
        return round(result) if kind in "iu" else result
    if mode == "linear_ramp":
        end = Fraction(value) if kind in "biu" else value
        result = end + (inward[0] - end) * Fraction(width - k, width)
        return math.floor(result) if kind in "iu" else result
    if mode == "antisymmetric":
        return _mirrored(lane, i, True, lambda end, cell: -cell)
    if mode == "extrapolate":
        return inward[0] + k * (inward[0] - inward[min(1, n - 1)])
    if n > 1 and odd and kind == "b":
        return _mirrored(lane, i, mode == "symmetric", lambda end, cell: 2 * end - cell != 0)
    return (
        _mirrored(lane, i, mode == "symmetric", lambda end, cell: 2 * end - cell)
        if n > 1
        else lane[0]
    )


def _stored(value, dtype):
    if dtype.kind in "iu":
        return np.array(int(value) % 2 ** (8 * dtype.itemsize), f"u{dtype.itemsize}").view(dtype)
    return np.array(complex(value) if dtype.kind == "c" else float(value)).astype(dtype)


def _sides(option, axis, default=None):
    value = option.get(axis, default) if isinstance(option, dict) else option
    return value if isinstance(value, tuple) else (value, value)


def order(ndim, modes):
    """Of the orders of axes in which each pole comes before the axis that it runs along, the one
    that is first in a dictionary."""
    rules = [(i, one) for i in range(ndim) for one in _sides(modes, i) if hasattr(one, "along")]
    pairs = [(i, one.along % ndim) for i, one in rules]
    for axes in itertools.permutations(range(ndim)):
        if all(axes.index(i) <= axes.index(along) for i, along in pairs):
            return axes


def _faces(mode, original, axis, side, width, earlier, modes):
    """A rule object's numbers or border, continued over the borders of the `earlier` axes."""
    if type(mode).__module__ != "anypad":
        faces = [mode.border(original, axis, ("before", "after")[side], width)]
    else:
        faces = [np.array(one, original.dtype, ndmin=original.ndim) for one in _numbers(mode)]
    for face in faces:
        for other, n in enumerate(original.shape):
            before, after = earlier.get(other, (0, 0))
            if other != axis and face.shape[other] != before + n + after:
                ways = ["wrap" if one == "wrap" else "edge" for one in _sides(modes, other)]
                ends, own = (-before, n + after), face.shape[other]
                face = face.take([source(i, own, ways[i >= 0]) for i in range(*ends)], other)
        yield np.moveaxis(face, axis, -1)


def _across(x, where, axis, i, rule):
    """The cell that a pole or a fold has at position i of the lane `where`."""
    index, along = [*where[:axis], None, *where[axis:]], rule.along % x.ndim
    j, n = index[along], x.shape[along]
    if hasattr(rule, "shift"):
        index[along] = (rule.shift - 1 - j) % (rule.period or n)
    else:
        index[along] = (j + n // 2) % n
    index[axis] = source(i, x.shape[axis], "reflect" if rule.centering == "node" else "symmetric")
    return x[tuple(index)]


def pad(
    x,
    widths,
    mode="constant",
    constant_values=0,
    end_values=0,
    stat_length=None,
    reflect_type="even",
):
    """`widths` is {axis: (before, after)}. The others are a value, a pair, or a dict of those."""
    original, kind = x, x.dtype.kind
    axes = [axis for axis in order(x.ndim, mode) if axis in widths]
    for axis in axes:
        (before, after), n = widths[axis], x.shape[axis]
        result = np.empty((*x.shape[:axis], before + n + after, *x.shape[axis + 1 :]), x.dtype)
        old, new = np.moveaxis(x, axis, -1), np.moveaxis(result, axis, -1)
        new[..., before : before + n] = old
        for side, positions in enumerate([range(-before, 0), range(n, n + after)]):
            one, width, face = _sides(mode, axis, "edge")[side], len(positions), None
            option = {"constant": constant_values, "linear_ramp": end_values}.get(one, stat_length)
            value = _sides(option, axis, None if one in STATISTICS else 0)[side]
            odd = reflect_type == "odd" and one in ("reflect", "symmetric")
            if width and not isinstance(one, str):
                earlier = {other: widths[other] for other in axes[: axes.index(axis)]}
                face, *others = _faces(one, original, axis, side, width, earlier, mode)
            for where, i in itertools.product(np.ndindex(old.shape[:-1]), positions):
                cell = (*where, before + i)
                if one == "constant":
                    new[cell] = value
                elif one in COPYING and not odd:
                    new[cell] = old[(*where, source(i, n, one))]
                elif hasattr(one, "along"):
                    mirrored, flips = _across(x, where, axis, i, one), face[where].item() == -1
                    new[cell] = _stored(-mirrored.item(), x.dtype) if flips else mirrored
                elif face is not None and not hasattr(one, "centering"):
                    new[cell] = face[where][positions.index(i) % face.shape[-1]]
                else:
                    value = value if face is None else [f[where].item() for f in (face, *others)]
                    exact = _cell(old[where].tolist(), i, width, one, value, odd, kind)
                    new[cell] = _stored(exact, x.dtype)
        x = result
    return x.copy()


def correlate(padded, kernel, axes):
    """The sum of one shifted slice for each tap, in double arithmetic."""
    kernel, result = np.asarray(kernel), 0
    for tap in np.ndindex(kernel.shape):
        index = [slice(None)] * padded.ndim
        for axis, first, count in zip(axes, tap, kernel.shape, strict=True):
            index[axis] = slice(first, padded.shape[axis] - (count - 1 - first))
        wide = np.complex128 if padded.dtype.kind == "c" else np.float64
        result = result + padded[tuple(index)].astype(wide) * kernel[tap].astype(wide)
    return result.astype(padded.dtype)
