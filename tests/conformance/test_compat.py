"""anypad.compat means the same on every library. tests/ecosystem holds NumPy's to the originals."""

import numpy as np
import pytest

from anypad import compat

from ..matrix import sample

CALLS = {
    "torch constant": lambda x: compat.torch_pad(x, (1, -1, -1, 2), value=3),
    "torch reflect": lambda x: compat.torch_pad(x, (7, -1, 0, 9), "reflect"),
    "torch circular": lambda x: compat.torch_pad(x, (-1, 7), "circular"),
    "onnx constant": lambda x: compat.onnx_pad(x, [-7, 1, 9, 0], [4], [1, -1]),
    "onnx edge": lambda x: compat.onnx_pad(x, [0, -1, 2, 1, 3, -1], mode="edge"),
    "tf": lambda x: compat.tf_pad(x, [[9, 0], [1, 2], [0, 0]], "SYMMETRIC"),
    "opencv colour": lambda x: compat.copy_make_border(x, 1, 2, 3, 0, 0, (300, 2.5)),
    "opencv no value": lambda x: compat.copy_make_border(x, 1, 0, 0, 0, 0, None),
    "opencv wrap": lambda x: compat.copy_make_border(x, 1, 9, 3, 0, 3),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_same_result_as_on_numpy(backend, name):
    x = sample((4, 5, 3), "uint8")
    backend.check(CALLS[name](backend.array(x)), CALLS[name](x))


def test_cropping_more_than_there_is(backend):
    with pytest.raises(ValueError, match="crop more than the 3 cells"):
        compat.torch_pad(backend.array(np.ones(3, "float32")), (-2, -2))
