"""`correlate` beside astropy and OpenCV, on images and on arrays with holes."""

import tracemalloc

import numpy as np
import pytest

import anypad

from ..conformance.test_correlate_data import DENSE, as_dtype, with_holes, without_nan
from ..matrix import assert_same, sample

convolution = pytest.importorskip("astropy.convolution")
cv2 = pytest.importorskip("cv2")
da = pytest.importorskip("dask.array")
xr = pytest.importorskip("xarray")


@pytest.mark.filterwarnings("ignore:nan_treatment='interpolate'")
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"boundary": "wrap"}, {"mode": "wrap"}),
        ({"boundary": "extend"}, {"mode": "edge"}),
        ({"fill_value": 2.5}, {"constant_values": 2.5}),
        ({"fill_value": np.nan}, {"constant_values": np.nan}),
    ],
    ids=str,
)
def test_skip_nan_is_astropys_interpolation(theirs, ours):
    x = with_holes((2, 15, 18), "float64")[0]
    masked = np.ma.array(np.nan_to_num(x, nan=99), mask=np.isnan(x))
    lopsided = np.abs(sample((3, 5), "float64"))
    kernels = [convolution.Gaussian2DKernel(1, 0.5), convolution.Box2DKernel(3), lopsided]
    for kernel in kernels:
        expected = convolution.convolve(x, kernel, normalize_kernel=False, **theirs)
        flipped = kernel[::-1, ::-1] if kernel is lopsided else kernel
        assert_same(anypad.correlate(x, flipped, skip_nan=True, **ours), expected, False)
        result = anypad.correlate(masked, flipped, skip_nan=True, **ours)
        assert_same(result.data, expected, False)
        assert_same(result.mask, np.isnan(expected))


def test_astropys_kernels_may_be_the_parts_of_a_separable_one():
    x, bell = sample((9, 12), "float64"), convolution.Gaussian1DKernel(1)
    expected = convolution.convolve(x, convolution.Gaussian2DKernel(1), "wrap")
    assert_same(anypad.correlate(x, {0: bell, 1: bell}, "wrap"), expected, False)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
def test_an_image_is_filtered_as_opencv_does(dtype):
    image = sample((70, 90, 3), dtype)
    kernel = DENSE.astype("float32")
    result = anypad.correlate(image, kernel, "reflect", axis=(0, 1), odd="before", dtype=dtype)
    assert_same(result, cv2.filter2D(image, -1, kernel))
    bell = cv2.getGaussianKernel(7, 1.3).ravel()
    result = anypad.correlate(image, {0: bell, 1: bell}, "reflect", dtype=dtype)
    assert np.abs(result.astype(int) - cv2.sepFilter2D(image, -1, bell, bell)).max() <= 1


@pytest.mark.parametrize("skip_nan", [False, True])
def test_an_image_is_never_copied_as_floats(skip_nan):
    image = sample((700, 900, 3), "uint8")
    for _ in range(2):
        tracemalloc.start()
        anypad.correlate(image, DENSE, "edge", axis=(0, 1), dtype="uint8", skip_nan=skip_nan)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 1.5 * image.nbytes


def test_the_order_in_memory_and_of_bytes_is_kept():
    x = np.asfortranarray(sample((5, 6), "int16"))
    expected = as_dtype(without_nan(x, DENSE), "int16")
    for given in (x, x, x.astype(">i2")):
        result = anypad.correlate(given, DENSE, dtype=given.dtype)
        assert result.flags.f_contiguous
        assert_same(result, expected.astype(given.dtype))


@pytest.mark.parametrize(
    "wrap", [lambda x: x, lambda x: da.from_array(x, 2)], ids=["one", "chunks"]
)
def test_a_masked_image_with_a_masked_border(wrap):
    x = np.ma.array([10, 99, 99, 99, 21, 30], "uint8", mask=[0, 1, 1, 1, 0, 0])
    for border in ({"constant_values": np.ma.masked}, {"mode": anypad.Constant(np.ma.masked)}):
        for dtype in ("uint8", "float32"):
            result = anypad.correlate(wrap(x), [0.25] * 3, skip_nan=True, dtype=dtype, **border)
            result = result.compute() if hasattr(result, "compute") else result
            assert result.dtype == dtype
            assert result.mask.tolist() == [0, 0, 1, 0, 0, 0]
            assert result[-1] == as_dtype(np.array(0.75 * 25.5), dtype)
    assert x.data[1] == 99
    with pytest.raises(ValueError, match="give skip_nan=True"):
        anypad.correlate(wrap(x), [1, 1], dtype="uint8")


def test_a_masked_out_gets_the_mask():
    x = np.ma.array([1.0, 2, 3], mask=[1, 0, 0])
    out = np.ma.zeros(3)
    assert anypad.correlate(x, [2], skip_nan=True, out=out) is out
    assert out.tolist() == [None, 4, 6]


def test_labels_are_kept():
    u = xr.DataArray(np.array([1, 2, 5], "uint8"), {"x": [0, 10, 20]}, name="u")
    result = anypad.correlate(
        u, {"x": [0.5, 0.5]}, constant_values=np.nan, skip_nan=True, dtype="f4"
    )
    xr.testing.assert_identical(result, u.copy(data=np.array([1.5, 3.5, 5], "float32")))


def test_a_stencil_drops_the_labels_of_channels_that_it_changes():
    u = xr.DataArray(sample((3, 4)), {"band": list("rgb"), "x": range(4)})
    result = anypad.stencil(lambda p: p[:2, 2:] - p[1:, :-2], u, {"x": 1}, "wrap")
    assert result.sizes == {"band": 2, "x": 4}
    assert list(result.coords) == ["x"]


def test_a_chunk_must_have_the_channels_that_dask_was_told_of():
    x = da.from_array(np.arange(8)[:, None] % 4, (4, 1))
    one_hot = anypad.stencil(lambda p: np.eye(p.max() + 1)[p[1:-1, 0]], x, {0: 1}, multiple=1)
    with pytest.raises(ValueError, match="must not depend on the cells"):
        one_hot.compute()
