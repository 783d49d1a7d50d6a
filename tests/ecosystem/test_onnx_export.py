"""Models with anypad's layers run in ONNX Runtime and in OpenCV's dnn module."""

import itertools
import math
from functools import partial

import cv2
import numpy as np
import onnx
import pytest
import torch
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from torch.export import Dim

import anypad.nn
from anypad import widths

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


@pytest.mark.parametrize("mode", [*briefly(oracle.COPYING, []), MIXED], ids=str)
def test_onnx_runtime_with_a_dynamic_batch_and_size(tmp_path, mode):
    sizes = dict.fromkeys((0, 2, 3), Dim.DYNAMIC)
    eager = exported(mode, tmp_path / "model.onnx", dynamic_shapes=[sizes])
    for x in (sample((1, 3, 2, 3)), sample((3, 3, 11, 20))):
        np.testing.assert_allclose(run_onnx(tmp_path / "model.onnx", x), eager(x), atol=1e-5)


def test_a_filter_is_one_convolution(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            return anypad.correlate(x, [[0, 1, 0], [1, -4, 2], [0, 3, 0]], "edge")

    path, sizes = tmp_path / "model.onnx", dict.fromkeys((0, 2, 3), Dim.DYNAMIC)
    torch.onnx.export(Model().eval(), (torch.rand(2, 3, 6, 7),), path, dynamic_shapes=[sizes])
    assert [node.op_type for node in onnx.load(path).graph.node].count("Conv") == 1
    for x in (sample((1, 3, 2, 3)), sample((3, 3, 11, 20))):
        np.testing.assert_allclose(run_onnx(path, x), Model()(x), atol=1e-5)


def test_opencv_dnn_at_a_fixed_size(tmp_path):
    eager = exported(MIXED, tmp_path / "model.onnx")
    network, x = cv2.dnn.readNetFromONNX(str(tmp_path / "model.onnx")), sample((2, 3, 6, 7))
    network.setInput(x)
    np.testing.assert_allclose(network.forward(), eager(x), atol=1e-5)


EXTENTS = {
    "fixed": lambda shape: {2: (1, 2), 3: (7, 0)},
    "same": lambda shape: widths.same(shape, (3, 3), stride=2),
    "to_multiple": lambda shape: widths.to_multiple(shape, (8, 8), side="both"),
}
CASES = [*itertools.product(["constant", "edge", "reflect"], EXTENTS), ("wrap", "fixed")]


@pytest.mark.parametrize(
    "case", briefly(CASES, [("constant", "same"), ("reflect", "fixed")]), ids=str
)
def test_a_pad_is_one_node(tmp_path, case):
    class Model(torch.nn.Module):
        def forward(self, x):
            return anypad.pad(x, EXTENTS[case[1]](x.shape), case[0])

    least, path = 8 if case[0] in ("reflect", "wrap") else 1, tmp_path / "model.onnx"
    sizes = {0: Dim("n"), 2: Dim("h", min=least), 3: Dim("w", min=least)}
    torch.onnx.export(Model().eval(), (torch.rand(2, 3, 21, 22),), path, dynamic_shapes=[sizes])
    graph = onnx.load(path).graph
    on_cells = [node.op_type for node in graph.node if graph.input[0].name in node.input]
    assert [name for name in on_cells if name != "Shape"] == ["Pad"]
    assert graph.node[-1].op_type == "Pad"
    assert case[1] != "fixed" or len(graph.node) == 1
    for x in (sample((1, 3, least, least)), sample((3, 3, 11, 24))):
        np.testing.assert_array_equal(run_onnx(path, x), Model()(x))


@pytest.mark.filterwarnings("ignore:Constant folding")
@pytest.mark.parametrize("mode", oracle.COPYING)
def test_the_exporter_for_torch_jit_at_any_rank(tmp_path, mode):
    for shape, axis in [((5,), 0), ((4, 5), 1), ((4, 5), None), ((2, 3, 4, 5), (2, 3))]:
        layer, x, path = anypad.nn.Pad(1, mode, axis=axis), sample(shape), tmp_path / "model.onnx"
        torch.onnx.export(layer, (torch.from_numpy(x),), path, dynamo=False)
        np.testing.assert_array_equal(run_onnx(path, x), layer(x))


def test_pad_to_pads_or_crops_a_dynamic_length(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            return anypad.pad_to(x, (8,), "reflect", side="both", larger="crop")

    path = tmp_path / "model.onnx"
    torch.onnx.export(Model().eval(), (torch.rand(2, 5),), path, dynamic_shapes=[{1: Dim.DYNAMIC}])
    for x in (sample((2, 3)), sample((2, 8)), sample((2, 13))):
        np.testing.assert_array_equal(run_onnx(path, x), Model()(x))


def output_shape(path):
    return [size.dim_value for size in onnx.load(path).graph.output[0].type.tensor_type.shape.dim]


PADS = {
    "F.pad": lambda x, pairs: torch.nn.functional.pad(x, pairs[-1]),
    "anypad": anypad.pad,
}


def through_a_program(model, x, path, sizes, strict):
    program = torch.export.export(model, (x,), dynamic_shapes=sizes, strict=strict)
    shortest = torch.ones(1, *x.shape[1:])
    assert torch.equal(program.module()(shortest), model(shortest))
    torch.onnx.export(program, (), path)


EXPORTS = {
    "at once": lambda model, x, path, sizes: torch.onnx.export(
        model, (x,), path, dynamic_shapes=sizes
    ),
    "a program": partial(through_a_program, strict=False),
    "a strict program": partial(through_a_program, strict=True),
}
SIDES = [("after", "after"), ("before", "after"), ("both", "after"), ("both", "before")]
QUICK = [("F.pad", SIDES[1], "a program"), ("anypad", SIDES[2], "at once")]


@pytest.mark.parametrize(
    "case", briefly(list(itertools.product(PADS, SIDES, EXPORTS)), QUICK), ids=str
)
def test_widths_to_a_size_do_not_crop_in_any_pad(tmp_path, case):
    pad, (side, odd), export = case

    class Model(torch.nn.Module):
        def forward(self, x):
            # Export puts an earlier node in the place of any later one with the same value.
            x = x + (5 - x.shape[0])
            return PADS[pad](x, widths.to_size(x.shape, (5,), side=side, odd=odd))

    path = tmp_path / "model.onnx"
    length = Dim.DYNAMIC if side == "both" else Dim("length", max=5)
    EXPORTS[export](Model().eval(), torch.rand(3), path, [{0: length}])
    assert output_shape(path) == [5]
    for x in (sample(1), sample(4), sample(5)):
        np.testing.assert_array_equal(run_onnx(path, x), Model()(torch.from_numpy(x)))
    for x in (sample(6), sample(8)):
        with pytest.raises(InvalidArgument, match="out of data bounds"):
            run_onnx(path, x)


@pytest.mark.parametrize("pad", briefly(list(PADS), ["F.pad"]))
def test_a_length_that_depends_on_data_is_padded_to_a_fixed_size(tmp_path, pad):
    class Model(torch.nn.Module):
        def forward(self, x):
            positive = x[x > 0]
            return PADS[pad](positive, widths.to_size(positive.shape, 3))

    path = tmp_path / "model.onnx"
    torch.onnx.export(Model().eval(), (torch.tensor([1.0, 0, 0, 0]),), path)
    assert output_shape(path) == [3]
    assert run_onnx(path, np.float32([4, -1, 7, 0])).tolist() == [4, 7, 0]
    with pytest.raises(InvalidArgument, match="out of data bounds"):
        run_onnx(path, np.float32([4, 1, 7, 2]))


FLAT_WIDTHS = {
    "fixed": lambda n: (1, 2, 0, 1),
    "cropping": lambda n: (1, -1, 0, 1),
    "to a multiple": lambda n: (0, math.ceil(n / 8) * 8 - n, 0, 0),
    "to a size": lambda n: (0, 9 - n, 0, 0),
}
F_PAD_CASES = [
    *[("constant", name) for name in ("fixed", "cropping", "to a multiple", "to a size")],
    ("replicate", "fixed"),
    ("reflect", "fixed"),
    ("circular", "fixed"),
]


@pytest.mark.parametrize("case", briefly(F_PAD_CASES, [("constant", "to a multiple")]), ids=str)
def test_torch_pad_exports_the_nodes_that_f_pad_does(tmp_path, case):
    mode, flat = case[0], FLAT_WIDTHS[case[1]]

    class Model(torch.nn.Module):
        def forward(self, x):
            return pad(x, flat(x.shape[-1]), mode)

    nodes, path = [], tmp_path / "model.onnx"
    sizes = [{2: Dim.AUTO, 3: Dim.AUTO}]
    for pad in (torch.nn.functional.pad, anypad.compat.torch_pad):  # noqa: B007
        torch.onnx.export(Model().eval(), (torch.rand(2, 3, 4, 5),), path, dynamic_shapes=sizes)
        nodes.append([node.op_type for node in onnx.load(path).graph.node])
    assert nodes[0] == nodes[1]
    for x in (sample((2, 3, 4, 8)), sample((2, 3, 4, 11))):
        np.testing.assert_array_equal(run_onnx(path, x), Model()(torch.from_numpy(x)))
