"""`Pole` and `Fold`. The random cases of the other files draw them too."""

import numpy as np
import pytest

import anypad
from anypad import Dirichlet, Fold, Pole

from .. import oracle
from ..matrix import sample
from .test_stencil import corners

SIGNS = np.array([1, -1, -1])


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        (Pole(1), [3, 4, 1, 2], [11, 12, 9, 10]),
        (Pole(-1, sign=-1, centering="node"), [-7, -8, -5, -6], [-7, -8, -5, -6]),
        (Fold(1), [4, 3, 2, 1], [12, 11, 10, 9]),
        (Fold(1, shift=1, sign=[1, -1, 1, 1]), [1, -4, 3, 2], [9, -12, 11, 10]),
        (Fold(1, shift=-1, centering="node"), [7, 6, 5, 8], [7, 6, 5, 8]),
    ],
    ids=repr,
)
def test_ghost_cells_by_hand(backend, rule, before, after):
    x = np.arange(1, 13, dtype="int32").reshape(3, 4)
    expected = np.array([before, *x, after], "int32")
    backend.check(anypad.pad(backend.array(x), {0: 1}, rule), expected)
    backend.check(rule.border(backend.array(x), 0, "after", 1), expected[-1:])


def test_a_fold_with_a_period_repeats_its_first_column(backend):
    x, rule = backend.array(np.arange(5, dtype="float32")[None]), Fold(1, shift=2, period=4)
    padded = anypad.pad(x, {0: (0, 1)}, rule)
    backend.check(padded, np.array([[0, 1, 2, 3, 4], [1, 0, 3, 2, 1]], "float32"))
    grad = backend.array(np.array([[0, 0, 0, 0, 0], [1, 2, 4, 8, 16]], "float32"))
    expected = np.array([[2, 17, 8, 4, 0]], "float32")
    backend.check(anypad.pad_adjoint(grad, {0: (0, 1)}, rule), expected)


def test_a_period_may_be_the_whole_axis(backend):
    grad = backend.array(sample((4, 6)))
    expected = backend.host(anypad.pad_adjoint(grad, {0: (0, 1)}, Fold(1)))
    backend.check(anypad.pad_adjoint(grad, {0: (0, 1)}, Fold(1, period=6)), expected)


def test_a_pole_without_a_sign_keeps_every_dtypes_bits(backend):
    for dtype in backend.some(backend.dtypes, ["bool"]):
        x = sample((3, 4), dtype)
        expected = np.concatenate([x[1::-1, [2, 3, 0, 1]], x, x[-1:, ::-1]])
        backend.check(anypad.pad(backend.array(x), {0: (2, 1)}, (Pole(1), Fold(1))), expected)


@pytest.mark.parametrize("other", ["wrap", "constant", Dirichlet(3)], ids=str)
def test_the_corners_do_not_depend_on_which_axis_comes_first(backend, other):
    x, south = sample((3, 6)), anypad.Constant(7)
    rows = anypad.pad(x, {0: (1, 2)}, (south, Fold(1, shift=1, sign=-1)))
    expected = anypad.pad(rows, {1: (2, 1)}, other).T
    array, mode = backend.array(x.T.copy()), {0: other, 1: (south, Fold(0, shift=1, sign=-1))}
    backend.check(anypad.pad(array, {0: (2, 1), 1: (1, 2)}, mode), expected, False)
    # These have no cell beyond the fold, and so may be plain copies.
    backend.check(anypad.pad(array, {0: (2, 1), 1: (1, 0)}, mode), expected[:, :4], False)
    backend.check(anypad.window(array, [(-2, 2), (-1, 2)], mode), expected[:4, :3], False)


@pytest.mark.parametrize("first", ["latitude", "longitude"])
@pytest.mark.parametrize("wraps", [True, False])
def test_every_function_crosses_the_poles(backend, first, wraps):
    row, column = (0, 1) if first == "latitude" else (1, 0)
    x = sample((4, 6, 3) if row == 0 else (6, 4, 3))
    mode = {row: (Pole(column, sign=SIGNS), Fold(column, centering="node")), column: "wrap"}
    widths = {row: (1, 1), column: (1, 1)} if wraps else {row: (1, 1)}
    array, padded, fn = backend.array(x), oracle.pad(x, widths, mode), corners(widths)
    backend.check(anypad.pad(array, widths, mode), padded)
    backend.check(anypad.fill_halo(anypad.pad(array, widths), widths, mode), padded)
    backend.check(anypad.stencil(fn, array, widths, mode), fn(padded), False)
    backend.check(anypad.pad_to(array, padded.shape, mode, side="both"), padded)
    backend.check(anypad.pad_stack([array], mode, size=padded.shape, side="both"), padded[None])
    box = anypad.window(array, {row: (-1, 1), column: (1, 3)}, mode)
    backend.check(box, padded.take([0, 1], row).take([1 + wraps, 2 + wraps], column))
    kernel = sample((3, 3) if wraps else (3, 1) if row == 0 else (1, 3))
    expected = oracle.correlate(padded, kernel, (0, 1))
    backend.check(anypad.correlate(array, kernel, mode, axis=(0, 1)), expected, False, 50)
    weight = np.broadcast_to(kernel, (3, 1, *kernel.shape))
    result = anypad.conv(array, weight, mode=mode, groups=3, channel_axis=-1)
    backend.check(result, expected, False, 50)
    grad = sample(padded.shape, seed=1)
    folded = backend.host(anypad.pad_adjoint(backend.array(grad), widths, mode))
    assert np.vdot(x, folded) == pytest.approx(np.vdot(padded, grad), rel=1e-5)


def test_an_empty_axis_has_nothing_to_turn(backend):
    for rule in (Pole(1), Fold(1, shift=1)):
        padded = anypad.pad(backend.array(sample((2, 0))), {0: 1}, rule)
        backend.check(padded, sample((4, 0)))
        backend.check(anypad.pad_adjoint(padded, {0: 1}, rule), sample((2, 0)))


@pytest.mark.parametrize(
    ("dtype", "mode", "error", "message"),
    [
        ("float32", lambda: {0: Pole(1), 1: "wrap"}, ValueError, "even size, but has 3"),
        ("float32", lambda: Fold(1), ValueError, "cannot pad that axis too"),
        ("float32", lambda: {0: Fold(1), 1: Fold(0)}, ValueError, "needs this axis first"),
        ("float32", lambda: {0: Fold(2), 1: "wrap"}, ValueError, "along names axis 2"),
        ("float32", lambda: {0: Fold("x"), 1: "wrap"}, TypeError, "along must be made of int"),
        ("float32", lambda: {0: Fold(1, centering="node"), 1: "wrap"}, ValueError, "1 to mirror"),
        ("float32", lambda: {0: Fold(1, sign=[1, -1]), 1: "wrap"}, ValueError, "sign has shape"),
        ("float32", lambda: Pole(1, sign=0), ValueError, "sign is 0"),
        ("float32", lambda: Pole(1, sign=[1, 2]), ValueError, "must be 1 or -1"),
        ("float32", lambda: Pole(1.0), TypeError, "along must be made of integers"),
        ("float32", lambda: Fold(1, shift=0.5), TypeError, "shift must be made of integers"),
        ("float32", lambda: Fold(1, period=0), ValueError, "period is 0"),
        ("float32", lambda: {0: Fold(1, period=4), 1: "wrap"}, ValueError, "has only 3 cells"),
        ("uint8", lambda: {0: Fold(1, sign=-1), 1: "wrap"}, OverflowError, "Fold's sign is -1"),
        ("bool", lambda: {0: Fold(1, sign=-1), 1: "wrap"}, TypeError, "must be 1 for bool"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pole_is_named_and_the_buffer_untouched(backend, dtype, mode, error, message):
    host = sample((6, 5), dtype)
    buffer = backend.array(host)
    with pytest.raises(error, match=message):
        anypad.fill_halo(buffer, {0: 2, 1: 1}, mode())
    backend.check(buffer, host)
