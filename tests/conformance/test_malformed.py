"""Whatever the arguments, a call gives a right answer or our own error, everywhere alike."""

import traceback
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import strategies as st

import anypad
from anypad import compat, widths

from ..calls import for_each
from ..matrix import sample

LEAVES = st.sampled_from([
    0, 1, 2, -1, 3, True, 1.0, 0.5, np.nan, 1j, None, ..., "", "1", "edge", "wrap", "mean", "same",
    "constant", "both", "odd", b"edge", np.int8(1), np.float32(1), np.array([1, 2]), np.zeros(0),
    np.array([[1.5]]), object(), int, {1}, slice(1), range(2), 2**70, anypad.Dirichlet(1),
])  # fmt: skip
KEYS = st.sampled_from([0, 1, -1, 2, "0", None, 1.5, (0, 1)])
JUNK = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3).map(tuple) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)
COMMON = {"pad_width": 1, "mode": "constant", "axis": None}
SIDES = {"axis": (0, 1), "side": "both", "odd": "after"}
# Each function, the name of its array, and good arguments, of which one or two are replaced.
ON_ARRAYS = [
    (anypad.pad, "array", {**COMMON, "constant_values": 1}),
    (anypad.pad, "array", {**COMMON, "mode": "mean", "stat_length": 1}),
    (anypad.pad, "array", {**COMMON, "mode": "linear_ramp", "end_values": 1}),
    (anypad.pad, "array", {**COMMON, "mode": "reflect", "reflect_type": "odd"}),
    (anypad.unpad, "array", {"pad_width": 1, "axis": None}),
    (anypad.fill_halo, "padded", COMMON),
    (anypad.pad_adjoint, "grad", COMMON),
    (anypad.window, "array", {"bounds": (-1, 2), "mode": "edge", "axis": None}),
    (lambda **k: anypad.stencil(lambda p: p[1:-1, 1:-1], **k), "array", COMMON),
    (anypad.conv, "array", {
        "weight": [[[1, 2]] * 4], "bias": None, "padding": 1, "mode": "wrap", "stride": 1,
        "dilation": 1, "groups": 1, "channel_axis": 0,
    }),
    (anypad.correlate, "array", {"kernel": [[1, 2]], "mode": "wrap", "axis": None, "odd": "after"}),
    (anypad.correlate, "array", {"kernel": [[1, 2]], "dtype": "int16", "skip_nan": True}),
    (lambda array, **k: anypad.pad_stack([array], **k), "array", {
        "size": (None, 6), "max_size": 3, "buckets": [2, 8], "side": "both", "larger": "crop",
        "crop_side": ("before", "after"), "dtype": "int16",
    }),
    (compat.torch_pad, "input", {"pad": (1, -1), "mode": "constant", "value": 1}),
    (compat.onnx_pad, "data", {
        "pads": (1, -1), "constant_value": 1, "axes": [0], "mode": "constant",
    }),
    (compat.tf_pad, "tensor", {"paddings": [(1, 0)] * 2, "mode": "CONSTANT", "constant_values": 1}),
    (compat.copy_make_border, "src", {
        "top": 1, "bottom": 0, "left": 0, "right": 1, "borderType": 0, "value": 1,
    }),
]  # fmt: skip
WITHOUT_ARRAYS = [
    (anypad.index_map, {
        "size": 3, "pad_width": 1, "mode": "edge", "xp": None, "device": None,
    }),
    (anypad.padded_shape, {"shape": (2, 3), "pad_width": 1, "axis": None}),
    (anypad.Neumann, {"gradient": 0, "spacing": 1, "centering": "cell"}),
    (anypad.Robin, {"a": 1, "b": 1, "value": 0}),
    (anypad.Fold, {"along": 1, "sign": -1, "shift": 0, "period": 2, "centering": "cell"}),
    (compat.mode_from, {"library": "opencv", "name": 1}),
    (widths.to_size, {"shape": (2, 3), "size": 4, **SIDES}),
    (widths.to_multiple, {"shape": (2, 3), "multiple": 4, **SIDES}),
    (widths.same, {
        "shape": (2, 3), "kernel_size": (3,), "stride": 2, "dilation": 1, "axis": None,
    }),
    (widths.causal, {"kernel_size": 3, "stride": 2, "dilation": 1, "axis": -1}),
    (widths.from_torch, {"flat": (1, 2)}),
    (widths.from_onnx, {"pads": (1, 2), "axes": None}),
    (widths.from_edges, {"top": 1, "bottom": 1, "left": 1, "right": 1, "layout": "HW"}),
    (widths.trailing, {"pairs": [(1, 2)]}),
    (widths.leading, {"pairs": [(1, 2)], "batch_axes": 0}),
]  # fmt: skip


def spoiled(good):
    changes = st.dictionaries(st.sampled_from(list(good)), JUNK, min_size=1, max_size=2)
    return changes.map(lambda change: {**good, **change})


def outcome(function, keywords):
    """The result, or the type of an error that a `raise` of ours made."""
    try:
        return function(**keywords)
    except (TypeError, ValueError, OverflowError) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        if "anypad" not in frame.filename or not frame.line.startswith("raise"):
            raise
        return type(error)


@pytest.mark.own_size
@pytest.mark.filterwarnings("ignore:anypad.stencil joins")  # Junk may leave a sliced axis unpadded.
@pytest.mark.parametrize(("function", "name", "good"), ON_ARRAYS)
def test_junk_gets_the_same_outcome_as_on_numpy(backend, function, name, good):
    @for_each(backend, spoiled(good), 60)
    def _(keywords):
        expected = outcome(function, {name: sample((4, 5)), **keywords})
        x = backend.array(sample((4, 5)))
        actual = outcome(function, {name: x, **keywords})
        if isinstance(expected, type):
            assert actual is expected
            backend.check(x, sample((4, 5)))
        else:
            backend.check(actual, expected, exact=False)


def test_junk_never_touches_out(backend):
    @for_each(backend, spoiled({**COMMON, "constant_values": 1}), 60)
    def _(keywords):
        out = backend.array(sample((6, 7)))
        result = outcome(
            anypad.pad, {"array": backend.array(sample((4, 5))), "out": out, **keywords}
        )
        expected = (
            sample((6, 7)) if isinstance(result, type) else anypad.pad(sample((4, 5)), **keywords)
        )
        backend.check(out, expected, exact=False)


@pytest.mark.parametrize(("function", "good"), WITHOUT_ARRAYS)
def test_junk_without_arrays_gets_our_own_errors(function, good):
    assert not isinstance(outcome(function, good), type)

    @for_each(None, spoiled(good), 150)
    def _(keywords):
        result = outcome(function, keywords)
        if isinstance(result, dict) and function is not compat.mode_from:
            assert all(type(n) is int for axis, pair in result.items() for n in (axis, *pair))


CLASSES = [int, complex, str, tuple, dict, np.float32, np.ndarray, np.ma.MaskedArray, Fraction]


@pytest.mark.parametrize("junk", CLASSES, ids=lambda kind: kind.__name__)
def test_a_class_in_place_of_any_argument_gets_our_own_error(junk):
    cases = [(function, {name: sample((4, 5))}, good) for function, name, good in ON_ARRAYS]
    for function, array, good in [*cases, *[(f, {}, good) for f, good in WITHOUT_ARRAYS]]:
        for name in good:
            for value in (junk, (junk, junk)):
                outcome(function, {**array, **good, name: value})
    assert outcome(anypad.pad, {"array": junk, "pad_width": 1}) is TypeError
    for keywords in ({"constant_values": junk}, {"mode": anypad.Constant([junk])}):
        with pytest.raises(TypeError, match="must be a number"):
            anypad.pad([1], 1, **keywords)
