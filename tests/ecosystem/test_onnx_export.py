"""Models with anypad's layers run in ONNX Runtime and in OpenCV's dnn module."""

import cv2
import numpy as np
import pytest
import torch

import anypad.nn

from .. import oracle
from ..matrix import briefly, sample
from .originals import run_onnx

# The exporter warns of PyTorch's own deprecations.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

MIXED = {2: ("edge", "symmetric"), 3: ("wrap", "reflect")}


def exported(mode, path, **keywords):
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        anypad.nn.Pad({2: (1, 2), 3: (9, 0)}, mode),
        anypad.nn.Conv2d(3, 2, 3, padding="same", padding_mode=mode),
    ).eval()
    torch.onnx.export(model, (torch.rand(2, 3, 6, 7),), path, external_data=False, **keywords)
    return lambda x: model(torch.from_numpy(x)).detach().numpy()


@pytest.mark.parametrize("mode", [*briefly(oracle.COPYING, ["constant"]), MIXED], ids=str)
def test_onnx_runtime_with_a_dynamic_batch_and_size(tmp_path, mode):
    sizes = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    eager = exported(mode, tmp_path / "model.onnx", dynamic_shapes=[sizes])
    for x in (sample((1, 3, 2, 3)), sample((3, 3, 11, 20))):
        np.testing.assert_allclose(run_onnx(tmp_path / "model.onnx", x), eager(x), atol=1e-5)


def test_opencv_dnn_at_a_fixed_size(tmp_path):
    eager = exported(MIXED, tmp_path / "model.onnx")
    network, x = cv2.dnn.readNetFromONNX(str(tmp_path / "model.onnx")), sample((2, 3, 6, 7))
    network.setInput(x)
    np.testing.assert_allclose(network.forward(), eager(x), atol=1e-5)
