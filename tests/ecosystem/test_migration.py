"""Each row of the migration table, but for those whose library is in another environment."""

import cv2
import jax
import numpy as np
import pytest
import pywt
import torch
from astropy.convolution import convolve
from scipy import ndimage

import anypad

from ..documents import migrations
from ..matrix import sample
from . import originals

X = sample((2, 3, 5, 6))
# These do not run from Python, so their rows are held to their documented order of sides.
DOCUMENTED = {
    "PadImage(pads=[1, 2, 3, 4], mode='edge')": np.pad(X, [(0, 0), (0, 0), (1, 3), (2, 4)], "edge"),
    "x.pad((1, 2, 3, 4), 0.0)": np.pad(X, [(0, 0), (0, 0), (3, 4), (1, 2)]),
    "x.pad([(1, 2), (3, 4)], PadMode::Reflect)": np.pad(
        X, [(0, 0), (0, 0), (1, 2), (3, 4)], "reflect"
    ),
    "new ZeroPaddingLayer(1, 2, 3, 4)": np.pad(X, [(0, 0), (0, 0), (1, 2), (3, 4)]),
    "Padding: paddings=[1, 2, 3, 4], input_dims=3": np.pad(X, [(0, 0), (1, 2), (3, 4), (0, 0)]),
}
NAMES = {
    "anypad": anypad,
    "widths": anypad.widths,
    "compat": anypad.compat,
    "pad": anypad.pad,
    "F": torch.nn.functional,
    "pad_sequence": torch.nn.utils.rnn.pad_sequence,
    "clips": [torch.from_numpy(sample((n, 2), seed=n)) for n in (3, 5, 1)],
    "cv2": cv2,
    "ndimage": ndimage,
    "pywt": pywt,
    "np": np,
    "jnp": jax.numpy,
    "lax": jax.lax,
    "w": sample((4, 3, 3, 3)),
    "Pad": originals.onnx_pad,
    "image": sample((5, 6, 3), "uint8"),
    "signal": sample(5, "f8"),
    "convolve": convolve,
    "holes": np.array([1, np.nan, 4, 8, 3]),
    "photo": sample((5, 6, 3), "f8"),
    "k": sample((4, 3), "f8"),
    "u": sample(4, "f8"),
    "v": sample(3, "f8", 1),
    "waves": sample(7, "c16"),
    "z": sample(4, "c16", 1),
}
# These run in libraries/test_tensorflow.py, and in downstream/.
ELSEWHERE = ("TensorFlow", "Keras", "librosa", "MONAI", "Flax", "transformers")
ROWS = [row for row in migrations() if row[0] not in ELSEWHERE]


@pytest.mark.parametrize(("library", "theirs", "ours"), ROWS, ids=[row[1] for row in ROWS])
def test_a_row(library, theirs, ours):
    convert = {"PyTorch": torch.from_numpy, "JAX": jax.numpy.asarray}.get(library, np.asarray)
    names = {**NAMES, "x": convert(X)}
    expected = np.asarray(DOCUMENTED[theirs] if theirs in DOCUMENTED else eval(theirs, names))
    # A convolution's float32 sums are rounded in another order. Every other row is exact.
    rounding = 1e-5 if theirs.startswith("lax.conv") else 0
    result = np.asarray(eval(ours, names))
    np.testing.assert_allclose(result, expected, rtol=1e-12, atol=rounding, strict=True)


def test_the_table_was_read():
    assert len({row[0] for row in migrations()}) == 17
