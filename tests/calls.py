"""Seeded random calls, in a form that both anypad and the oracle take."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import anypad

from . import oracle
from .matrix import is_inexact, sample

LINEAR = [*oracle.COPYING, "antisymmetric", "extrapolate", "mean", "linear_ramp"]


class Weighted(anypad.Boundary):
    """A user's rule that no strip could supply: it reads the far end of the axis."""

    def __init__(self, factor):
        self.factor = factor

    def border(self, array, axis, side, width):
        start = 0 if side == "after" else array.shape[axis] - width
        index = [slice(None)] * len(array.shape)
        index[axis] = slice(start, start + width)
        return array[tuple(index)] * self.factor


@dataclass(slots=True)
class Slotted(anypad.Boundary):
    """A user's rule with no entry in its `__dict__`."""

    factor: Any

    def border(self, array, axis, side, width):
        return Weighted(self.factor).border(array, axis, side, width)


class Sides(NamedTuple):
    before: Any
    after: Any


class Call(NamedTuple):
    x: np.ndarray
    widths: dict
    mode: dict
    options: dict

    @property
    def copies(self):
        modes = [one for pair in self.mode.values() for one in pair]
        plain = all(one in oracle.COPYING or isinstance(one, anypad.Constant) for one in modes)
        return plain and self.options.get("reflect_type") != "odd"

    def expected(self, x=None):
        return oracle.pad(self.x if x is None else x, self.widths, self.mode, **self.options)

    def pad(self, x, **keywords):
        return anypad.pad(x, self.widths, self.mode, **self.options, **keywords)

    def check(self, backend, actual, expected=None):
        """Compare with the oracle, allowing for the way that steep borders magnify rounding."""
        whole = self.expected()
        scale = (
            None
            if self.copies or not is_inexact(whole.dtype)
            else 20 * np.abs(whole).max(initial=1)
        )
        backend.check(actual, whole if expected is None else expected, self.copies, scale)


def rule_named(draw, name, x, axis, width, along, padded=None, blocks=True):
    """A rule, or "wrap" if it does not suit. `padded` has other sizes that a value may have."""

    def face(layers=1):
        longer = padded or {}
        sizes = [[1, n, longer.get(i, n)] for i, n in enumerate(x.shape)]
        sizes[axis] = [layers]
        return [draw(st.sampled_from(choices)) for choices in sizes]

    def now_and_then(number):
        varies = draw(st.sampled_from([False, False, True]))
        return number * (2 + sample(face(), "float64", 6)) if varies else number

    value = sample(face(), x.dtype, 5) if draw(st.booleans()) else 1
    if name == "Constant":
        if blocks and width > 1 and draw(st.booleans()):
            value = sample(face(width), x.dtype, 5)
        return anypad.Constant(value)
    if width > x.shape[axis]:
        return "wrap"
    centering = draw(st.sampled_from(["cell", "node"] if width < x.shape[axis] else ["cell"]))
    if name == "Pole" and along not in (None, axis):
        signs = [1, -1, np.where(sample(face(), bool), -1, 1)] if x.dtype.kind in "ifc" else [1]
        how = {"sign": signs[draw(st.integers(0, len(signs) - 1))], "centering": centering}
        if x.shape[along] % 2 == 0 and draw(st.booleans()):
            return anypad.Pole(along, **how)
        period = draw(st.sampled_from([None, *range(1, x.shape[along] + 1)]))
        return anypad.Fold(along - x.ndim, shift=draw(st.integers(-2, 6)), period=period, **how)
    if name == "Pole" or not is_inexact(x.dtype):
        return "wrap"
    if name == "Neumann":
        return anypad.Neumann(value, spacing=now_and_then(0.25), centering=centering)
    if name == "Robin":
        a, b, spacing = map(now_and_then, (2, 0.5, 0.5))
        return anypad.Robin(a, b, value, spacing=spacing, centering=centering)
    return Weighted(-0.5) if name == "user" else anypad.Dirichlet(value, centering=centering)


RULES = ["Constant", "Dirichlet", "Neumann", "Robin", "Pole"]  # "Pole" also draws folds.


@st.composite
def calls(draw, dtypes, modes, widest=7, corners=True, sizes=(1, 2, 3, 4, 5)):
    """With `corners`, a value may be a block, or have the padded size of an earlier axis."""
    shape = draw(
        st.lists(st.integers(0, len(sizes) - 1).map(sizes.__getitem__), min_size=1, max_size=3)
    )
    x = sample(shape, draw(st.sampled_from(dtypes)), draw(st.integers(0, 9)))
    usable = [m for m in modes if x.dtype != bool or m not in ("antisymmetric", "extrapolate")]
    widths, names, options = {}, {}, {}
    for axis in draw(st.lists(st.sampled_from(range(x.ndim)), min_size=1, unique=True)):
        widths[axis] = tuple(draw(st.sampled_from([1, 2, 0, 3, widest])) for _ in range(2))
        names[axis] = [draw(st.sampled_from(usable)) for _ in range(2)]
    along = draw(st.sampled_from(range(x.ndim))) if "Pole" in modes else None
    mode, padded = dict.fromkeys(widths), {}
    # Whether or not a pole puts `along` later, any other axis stays before those above it.
    for axis in sorted(widths):
        arguments = along, padded if corners else {}, corners
        mode[axis] = tuple(
            rule_named(draw, name, x, axis, width, *arguments) if name in [*RULES, "user"] else name
            for name, width in zip(names[axis], widths[axis], strict=True)
        )
        if axis != along or not any("Pole" in pair for pair in names.values()):
            padded[axis] = x.shape[axis] + sum(widths[axis])
    used = {one for pair in mode.values() for one in pair if isinstance(one, str)}
    for option, users, values in [
        ("constant_values", {"constant"}, [0, 1, 3]),
        ("end_values", {"linear_ramp"}, [0, 1, 3]),
        ("stat_length", set(oracle.STATISTICS), [None, 1, 2, 9]),
    ]:
        if used & users:
            options[option] = {i: draw(st.tuples(*[st.sampled_from(values)] * 2)) for i in widths}
    if used & {"reflect", "symmetric"} and set(modes) - set(oracle.COPYING):
        options["reflect_type"] = draw(st.sampled_from(["even", "odd"]))
    return Call(x, widths, mode, options)


def for_each(backend, strategy, count, **more):
    """Run the decorated function at once, on the backend's share of that many seeded examples."""
    share = backend.effort * (1 if backend.full else 0.4) if backend else 1
    examples = settings(max_examples=max(int(count * share), 2), **more)
    return lambda function: examples(given(strategy)(function))()


def everyday(backend):
    """The dtypes in which a chain of computed borders can be compared with the oracle."""
    return [d for d in backend.dtypes if not is_inexact(d) or np.dtype(d).itemsize >= 4]


def floats(backend):
    return [dtype for dtype in ("float32", "float64") if backend.has(dtype)]
