"""Seeded random calls against PyTorch, ONNX Runtime, OpenCV, SciPy, PyWavelets and py-pde."""

import cv2
import numpy as np
import pytest
import pywt
import scipy.ndimage
import scipy.sparse

import anypad
from anypad import compat

from ..matrix import assert_same, sample
from . import originals


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_torch_pad(rng, mode):
    for _ in range(200):
        count = rng.integers(1, 4)
        x, flat = sample(rng.integers(3, 7, count + rng.integers(1, 3))), []
        for size in x.shape[::-1][:count]:
            pair = rng.integers(-(size - 1) // 2 + 1, size, 2)
            # Wrapping more than what a crop leaves, PyTorch returns unwritten memory.
            flat += np.minimum(
                pair, size + min(pair.min(), 0) if mode == "circular" else size
            ).tolist()
        value = 2.5 if mode == "constant" else None
        assert_same(
            compat.torch_pad(x, flat, mode, value), originals.torch_pad(x, flat, mode, value)
        )


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_onnx_pad(rng, mode):
    for _ in range(100):
        x = sample(rng.integers(4, 8, rng.integers(1, 5)), rng.choice(["float32", "int64"]))
        axes = (
            rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)] - x.ndim * rng.integers(2)
        ).tolist()
        axes = axes if rng.integers(2) else None
        pads = rng.integers(-1, 3, 2 * len(axes or x.shape))
        arguments = (x, pads, rng.choice([None, 7]), axes, mode)
        assert_same(compat.onnx_pad(*arguments), originals.onnx_pad(*arguments))


def test_an_onnx_crop_eats_into_the_other_sides_fill():
    x = sample(3)
    assert_same(compat.onnx_pad(x, [-4, 3], 7), originals.onnx_pad(x, [-4, 3], 7))


@pytest.mark.parametrize("border", [0, 1, 2, 3, 4, cv2.BORDER_REFLECT | cv2.BORDER_ISOLATED])
def test_copy_make_border(rng, border):
    for _ in range(150):
        shape = (*rng.integers(1, 6, 2), *[[], [2], [3], [4]][rng.integers(4)])
        x, edges = (
            sample(shape, rng.choice(["uint8", "int16", "float32"])),
            rng.integers(0, 9, 4).tolist(),
        )
        value = [7, -3.5, (2.5, 300), (1, 2, 3), (1e9, 2, 3, 4)][rng.integers(5)]
        expected = cv2.copyMakeBorder(x, *edges, border, value=value)
        assert_same(compat.copy_make_border(x, *edges, border, value), expected)


@pytest.mark.parametrize(
    "name",
    [
        "constant",
        "grid-constant",
        "nearest",
        "reflect",
        "grid-mirror",
        "mirror",
        "wrap",
        "grid-wrap",
    ],
)
def test_the_filters_equal_ndimage(rng, name):
    for _ in range(30):
        count = rng.integers(1, 4)
        x, weight = (
            sample(rng.integers(1, 6, count), "f8"),
            sample(rng.choice([1, 3, 5], count), "f8"),
        )
        result = anypad.conv(x[None, None], weight[None, None], **compat.mode_from("ndimage", name))
        assert_same(result[0, 0], scipy.ndimage.correlate(x, weight, mode=name), False, 500)
        weight, keywords = (
            sample(rng.integers(1, 8, count), "f8"),
            compat.mode_from("ndimage", name),
        )
        result = anypad.correlate(x, weight, odd="before", **keywords)
        assert_same(result, scipy.ndimage.correlate(x, weight, mode=name), False, 2000)


@pytest.mark.parametrize("border", ["CONSTANT", "REPLICATE", "REFLECT", "REFLECT_101"])
def test_correlate_equals_opencv(rng, border):
    number = getattr(cv2, f"BORDER_{border}")
    keywords = {"odd": "before", **compat.mode_from("opencv", number)}
    for _ in range(30):
        image = sample((*rng.choice([1, 2, 5, 40, 130], 2), *[3] * rng.integers(2)))
        kernel = sample(rng.integers(1, 8, 2))
        result = anypad.correlate(image, kernel, axis=(0, 1), **keywords)
        assert_same(result, cv2.filter2D(image, -1, kernel, borderType=number), False, 200)
        down, across = [sample(rng.integers(1, 32)) for _ in range(2)]
        result = anypad.correlate(image, {0: down, 1: across}, **keywords)
        assert_same(
            result, cv2.sepFilter2D(image, -1, across, down, borderType=number), False, 2000
        )


@pytest.mark.parametrize("name", sorted(set(pywt.Modes.modes) - {"periodization"}))
def test_pywavelets(rng, name):
    for _ in range(60):
        x = sample(rng.integers(2, 6, rng.integers(1, 3)), "float64")
        widths = rng.integers(1, 14, (x.ndim, 2))  # PyWavelets fails at width 0
        assert_same(
            anypad.pad(x, widths, **compat.mode_from("pywt", name)),
            pywt.pad(x, widths, name),
            False,
        )


def test_unknown_names_list_the_known_ones():
    with pytest.raises(
        ValueError, match="Unknown PyWavelets mode 'periodization': choose from zero"
    ):
        compat.mode_from("pywt", "periodization")
    with pytest.raises(ValueError, match="Unknown library 'keras'"):
        compat.mode_from("keras", "reflect")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_ghost_cells_equal_py_pdes():
    import pde

    grid, profile = pde.CartesianGrid([(0, 2), (0, 1)], (4, 5)), np.linspace(1, 2, 5)
    field = pde.ScalarField(grid, sample((4, 5), "float64"))
    field.set_ghost_cells({
        "x-": {"value": profile},
        "x+": {"derivative": 3},
        "y-": {"type": "mixed", "value": 2, "const": 5},
        "y+": {"derivative": -1},
    })  # fmt: skip
    mode = {
        0: (anypad.Dirichlet(profile), anypad.Neumann(3, spacing=0.5)),
        1: (anypad.Robin(2, 1, 5, spacing=0.2), anypad.Neumann(-1, spacing=0.2)),
    }
    padded = anypad.pad(field.data, 1, mode)
    for faces in (np.s_[1:-1, :], np.s_[:, 1:-1]):  # py-pde leaves the corners alone
        assert_same(padded[faces], field._data_full[faces], False)


def test_host_array_likes_become_arrays():
    import pandas
    import PIL.Image

    assert anypad.pad(pandas.Series([1, 2], ["units", "b"]), 1).tolist() == [0, 1, 2, 0]
    assert anypad.pad(PIL.Image.new("RGB", (3, 2)), 1, axis=(0, 1)).shape == (4, 5, 3)
