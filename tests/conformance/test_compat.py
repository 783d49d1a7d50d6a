"""anypad.compat means the same on every library. tests/ecosystem holds it to the originals."""

import numpy as np
import pytest

from anypad import Constant, compat

from .. import oracle
from ..matrix import sample

X = sample((4, 5, 3), "uint8")
# Each call, and its meaning in the oracle's terms.
CALLS = {
    "torch constant": (
        lambda x: compat.torch_pad(x, (1, -1, -1, 2), value=3),
        oracle.pad(X[:, 1:, :-1], {1: (0, 2), 2: (1, 0)}, constant_values=3),
    ),
    "torch reflect": (
        lambda x: compat.torch_pad(x, (7, -1, 0, 9), "reflect"),
        oracle.pad(X, {1: (0, 9), 2: (7, 0)}, "reflect")[..., :-1],
    ),
    "torch circular": (
        lambda x: compat.torch_pad(x, (-1, 7), "circular"),
        oracle.pad(X[..., 1:], {2: (0, 7)}, "wrap"),
    ),
    "onnx constant": (
        lambda x: compat.onnx_pad(x, [-7, 1, 9, 0], [4], [1, -1]),
        oracle.pad(X, {1: (0, 9), 2: (1, 0)}, constant_values=4)[:, 7:],
    ),
    "onnx edge": (
        lambda x: compat.onnx_pad(x, [0, -1, 2, 1, 3, -1], mode="edge"),
        oracle.pad(X[:, 1:, :-1], {0: (0, 1), 1: (0, 3), 2: (2, 0)}, "edge"),
    ),
    "tf": (
        lambda x: compat.tf_pad(x, [[9, 0], [1, 2], [0, 0]], "SYMMETRIC"),
        oracle.pad(X, {0: (9, 0), 1: (1, 2)}, "symmetric"),
    ),
    "opencv colour": (
        lambda x: compat.copy_make_border(x, 1, 2, 3, 0, 0, (300, 2.5)),
        oracle.pad(X, {0: (1, 2), 1: (3, 0)}, Constant([255, 2, 0])),
    ),
    "opencv no value": (
        lambda x: compat.copy_make_border(x, 1, 0, 0, 0, 0, None),
        oracle.pad(X, {0: (1, 0)}),
    ),
    "opencv wrap": (
        lambda x: compat.copy_make_border(x, 1, 9, 3, 0, 3),
        oracle.pad(X, {0: (1, 9), 1: (3, 0)}, "wrap"),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_has_the_other_librarys_meaning(backend, name):
    call, expected = CALLS[name]
    backend.check(call(backend.array(X)), expected)


def test_cropping_more_than_there_is(backend):
    with pytest.raises(ValueError, match="crop more than the 3 cells"):
        compat.torch_pad(backend.array(np.ones(3, "float32")), (-2, -2))


@pytest.mark.parametrize("mode", ["constant", "circular"])
def test_torch_pad_checks_its_arguments_however_often_it_has_run(backend, mode):
    x, ours = backend.array(X), compat.mode_from("torch", mode)["mode"]
    for flat in backend.some([(1, 2), (1, 2), [0, 3, 2, 1], (1, 2, 3, 4, 5, 0)], [(1, 2)]):
        widths = {2 - i: tuple(flat[2 * i : 2 * i + 2]) for i in range(len(flat) // 2)}
        backend.check(compat.torch_pad(x, flat, mode), oracle.pad(X, widths, ours))
    backend.check(compat.torch_pad(x, (-1, 0), mode), X[..., 1:])
    for flat, keywords, error in [
        ((1, 2, 3), {}, ValueError),
        ((1, 1) * 4, {}, ValueError),
        ((1.0, 2), {}, TypeError),
        ((True, 2), {}, TypeError),
        (((1,), (2,)), {}, TypeError),
        ((1, 2), {"value": 256}, OverflowError if mode == "constant" else ValueError),
        ((1, 2), {"value": (2, 3)}, TypeError),
        ((1, 2), {"mode": "wrap"}, ValueError),
    ]:
        with pytest.raises(error):
            compat.torch_pad(x, flat, **{"mode": mode, **keywords})
