"""`window` equals padding and then slicing."""

import pytest
from hypothesis import strategies as st

import anypad

from .. import oracle
from ..calls import RULES, Weighted, calls, everyday, for_each
from ..matrix import sample


@st.composite
def windows(draw, strategy):
    call, bounds = draw(strategy), {}
    for axis, (before, after) in call.widths.items():
        ends = st.integers(-before, call.x.shape[axis] + after)
        bounds[axis] = tuple(sorted([draw(ends), draw(ends)]))
    return call, bounds


@pytest.mark.parametrize(
    "modes",
    [oracle.COPYING, [*RULES, *[mode for mode in oracle.MODES if mode != "linear_ramp"]]],
    ids=["copying", "any"],
)
def test_a_window_is_a_slice_of_the_padded_array(backend, modes):
    @for_each(backend, windows(calls(everyday(backend), modes, widest=12, corners=False)), 80)
    def _(example):
        call, bounds = example
        index = [slice(None)] * call.x.ndim
        for axis, ends in bounds.items():
            index[axis] = slice(*[end + call.widths[axis][0] for end in ends])
        result = anypad.window(backend.array(call.x), bounds, call.mode, **call.options)
        call.check(backend, result, call.expected()[tuple(index)])


@pytest.mark.parametrize("mode", [*oracle.COPYING, "antisymmetric"])
@pytest.mark.parametrize("far", [12 * 10**14, -12 * 10**14])
def test_a_far_window_costs_only_its_box(backend, mode, far):
    x, near = sample((2, 3)), 24 if far > 0 else -48  # 12 is a multiple of every period
    result = anypad.window(backend.array(x), (far + 1, far + 20), mode, axis=1)
    backend.check(result, oracle.pad(x, {1: (48, 48)}, mode)[:, near + 49 : near + 68])


@pytest.mark.parametrize(
    ("bounds", "mode", "message"),
    [
        ((0, 2), "linear_ramp", "depend on the width"),
        ((0, 2), Weighted(1), "depend on the width"),
        ((0, -1), "edge", "never counts from the end"),
        (3, "edge", "give a .start, stop. pair"),
        ([slice(0, 1), (0, 1)], "edge", "give a .start, stop. pair"),
    ],
)
def test_window_errors(backend, bounds, mode, message):
    with pytest.raises(ValueError, match=message):
        anypad.window(backend.array(sample((2, 3))), bounds, mode)
