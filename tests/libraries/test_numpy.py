"""What only NumPy has: other dtypes, subclasses, layouts and files."""

import importlib.util
import os
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

import anypad
from anypad._core import settings

from .. import oracle
from ..matrix import assert_same, sample

LIBRARY = "numpy"
pytestmark = pytest.mark.usefixtures("backend")

ODD_ARRAYS = [
    np.array(["a", "bcd", "ef"]),
    np.array([b"a", b"bcd"]),
    np.array(["2020-01-01", "2021-06-01", "NaT"], "datetime64[D]"),
    np.array([1, 5, 2], "timedelta64[s]"),
    np.array([(1, 2.5), (3, 4.5)], [("a", "u1"), ("b", "f8")]),
    np.array([(1, "x"), (3, None)], [("a", "u1"), ("b", "O")]),
    np.array([Fraction(1, 3), "text", None], object),
    np.array([1, 2, 300], ">i4"),
    np.array([1, 2, 3], np.longdouble) / 3,
]
if np.lib.NumpyVersion(np.__version__) >= "2.0.0":
    ODD_ARRAYS.append(np.array(["a", "a longer string than fits inline"], np.dtypes.StringDType()))


@pytest.mark.parametrize("mode", oracle.COPYING)
@pytest.mark.parametrize("x", ODD_ARRAYS, ids=lambda x: str(x.dtype))
def test_dtypes_of_numpy_alone(x, mode):
    result, expected = anypad.pad(x, (2, 5), mode), np.pad(x, (2, 5), mode)
    assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())


def test_an_array_of_one_object_and_no_axis_is_not_nested():
    cell = Fraction(1, 3)
    x = np.array(cell, object)
    assert anypad.pad(x, 0)[()] is cell
    assert anypad.pad(x, 0, out=np.empty((), object))[()] is cell
    assert anypad.pad_stack([x, x])[1] is cell


@pytest.mark.parametrize("mode", [*oracle.STATISTICS, "linear_ramp"])
@pytest.mark.parametrize("dtype", [">f8", ">u2", "longdouble"])
def test_computed_modes_keep_an_unusual_dtype(mode, dtype):
    x = np.array([4, 12, 20], dtype)
    result = anypad.pad(x, 2, mode)
    assert (result.dtype, result.tolist()) == (x.dtype, np.pad(x, 2, mode).tolist())


def test_fills_for_text_and_dates():
    assert anypad.pad(np.array(["ab"]), 1, constant_values=("<", ">")).tolist() == ["<", "ab", ">"]
    dates = np.array(["2020-01-01"], "datetime64[D]")
    assert str(anypad.pad(dates, 1, constant_values=np.datetime64("1999-12-31"))[0]) == "1999-12-31"
    with pytest.raises(TypeError, match="mode 'mean' is not defined for <U2"):
        anypad.pad(np.array(["ab"]), 1, "mean")


def test_references_are_counted():
    item = object()
    x, before = np.array([item], object), sys.getrefcount(item)
    padded = anypad.pad(x, 50, "wrap")
    assert sys.getrefcount(item) == before + padded.size


@pytest.mark.parametrize("mode", [*oracle.COPYING, "mean"])
def test_layouts(mode):
    base = sample((4, 5, 6, 7))
    unaligned = np.frombuffer(b"x" + base.tobytes(), "float32", offset=1).reshape(base.shape)
    for x in (base.T, base[::-1, :, ::-2], np.broadcast_to(base[:1, :, :1], base.shape), unaligned):
        result, expected = anypad.pad(x, (1, 2), mode), np.pad(x, (1, 2), mode)
        np.testing.assert_allclose(result, expected, 0, 1e-6 if mode == "mean" else 0)
        assert result.strides == expected.strides
        assert result.flags.writeable
    channels_last = base.transpose(0, 3, 1, 2)
    assert anypad.pad(channels_last, {2: 1}, mode).transpose(0, 2, 3, 1).flags.c_contiguous


def test_host_values_become_arrays():
    for value in ([1, 2], (1, 2), range(1, 3), np.array([1, 2]).view(np.recarray)):
        result = anypad.pad(value, 1)
        assert type(result) is np.ndarray
        assert result.tolist() == [0, 1, 2, 0]
    assert anypad.pad(5, 1) == np.array(5)


def test_an_unknown_librarys_tensor_is_refused_by_name():
    class Tensor:
        def __dlpack__(self):
            raise AssertionError

    with pytest.raises(TypeError, match="Tensor: its library is not supported"):
        anypad.pad(Tensor(), 1)


@pytest.mark.parametrize("unit", ["M", "D", "ns"])
def test_extrapolate_continues_dates(unit):
    counts = np.array([[5, 7, 12], [-3, 0, 1]]) + (2**60 if unit == "ns" else 0)
    x, expected = counts.astype(f"M8[{unit}]"), anypad.pad(counts, (2, 3), "extrapolate")
    assert_same(anypad.pad(x, (2, 3), "extrapolate"), expected.astype(x.dtype))
    assert_same(anypad.window(x, {1: (4, 6)}, "extrapolate"), expected[2:4, 6:].astype(x.dtype))
    x[0, 0] = "NaT"
    assert np.isnat(anypad.pad(x[0], 1, "extrapolate")).tolist() == [1, 1, 0, 0, 0]


@pytest.mark.parametrize("dtype", ["M8[D]", "m8[s]"])
def test_not_a_time_as_the_fill(dtype):
    result = anypad.pad(np.ones(1, dtype), 1, constant_values="NaT")
    assert np.isnat(result).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("dtype", "fill"), [("m8[D]", np.datetime64("2020-01-01")), ("M8[D]", np.timedelta64(1, "D"))]
)
def test_a_date_is_no_duration(dtype, fill):
    with pytest.raises(TypeError, match="cannot hold"):
        anypad.pad(np.ones(1, dtype), 1, constant_values=fill)


def test_a_buffer_must_be_writable_on_every_call():
    buffer = np.zeros(5)
    anypad.fill_halo(buffer, 1)
    buffer.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        anypad.fill_halo(buffer, 1)
    with pytest.raises(ValueError, match="read-only"):
        anypad.pad(np.zeros(3), 1, out=buffer)
    with pytest.raises(ValueError, match="cells overlap"):
        anypad.pad(np.zeros(3), 1, out=np.lib.stride_tricks.as_strided(np.zeros(1), (5,), (0,)))


def peak(function):
    function()
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.own_size
@pytest.mark.parametrize("mode", oracle.COPYING)
@pytest.mark.parametrize(
    ("shape", "widths"),
    [((1500, 1500), 8), ((512, 8), {1: 4000}), ((64, 256, 14, 14), {2: 1, 3: 1})],
)
def test_peak_memory_is_the_output_and_five_percent(mode, shape, widths):
    x = np.ones(shape, "float32")
    result, used = peak(lambda: anypad.pad(x, widths, mode))
    assert used <= 1.05 * result.nbytes


@pytest.mark.own_size
def test_a_stencil_streams_from_file_to_file(tmp_path):
    x, out = [np.memmap(tmp_path / name, "float32", "w+", shape=(4096, 4096)) for name in "xy"]
    x[...] = sample(x.shape)

    def laplace(p):
        return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1]

    result, used = peak(lambda: anypad.stencil(laplace, x, 1, "reflect", out=out))
    assert result is out
    assert used < 0.1 * x.nbytes
    np.testing.assert_array_equal(out, laplace(np.pad(x, 1, "reflect")))
    part = x[:9]
    assert anypad.fill_halo(part, 1, "wrap") is part


# These of NumPy 2.6 fix which bad options it notices when it pads nothing. anypad has its own rule.
BY_DESIGN = "skips_mode_validation or zero_padding_linear_ramp or validate_object_dtype"


@pytest.mark.own_size
def test_numpys_own_tests_pass(tmp_path):
    pytest.importorskip("numpy", minversion="2", reason="they expect other errors")
    tests = os.path.join(os.path.dirname(importlib.util.find_spec("numpy.lib").origin), "tests")
    with open(os.path.join(tests, "test_arraypad.py"), encoding="utf-8") as file:
        (tmp_path / "test_arraypad.py").write_text(file.read(), encoding="utf-8")
    (tmp_path / "pytest.ini").touch()  # Ours must not apply, wherever that folder lies.
    (tmp_path / "conftest.py").write_text(
        "import anypad, numpy, pytest\n"
        "numpy.pad, raises = anypad.pad, pytest.raises\n"
        "pytest.raises = lambda error, match=None: raises(error)\n"
    )
    pure = {"ANYPAD_PURE": str(int(settings.PURE))}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-k", f"not ({BY_DESIGN})"],
        cwd=tmp_path,
        env={**os.environ, **pure},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:]
    assert int(run.stdout.split(" passed")[0].split()[-1]) > 600


def test_a_mask_is_never_dropped():
    x, masked = sample((1, 1, 4)), np.ma.array([[[1.0, 2.0]]], "float32", mask=[[[1, 0]]])

    class Masking(anypad.Boundary):
        def border(self, array, axis, side, width):
            return masked[..., :width]

    for call, name in [
        (lambda: anypad.conv(x, masked), "weight"),
        (lambda: anypad.correlate(x, masked), "kernel"),
        (lambda: anypad.conv(x, masked.astype("float64")), "weight"),
        (lambda: anypad.conv(x, masked.data, masked[0, 0, :1]), "bias"),
        (lambda: anypad.pad(x, {2: 1}, Masking()), "border returned"),
        (lambda: anypad.pad(x, 0, lambda v, *_: np.ma.masked_all_like(v)), "function returned"),
        (lambda: anypad.pad(np.array(["a"]), 1, constant_values=np.ma.masked), "constant_values"),
    ]:
        with pytest.raises(ValueError, match=f"{name} is masked"):
            call()
    assert_same(anypad.conv(x, np.ma.array(masked.data)), anypad.conv(x, masked.data))


@pytest.mark.parametrize("mode", oracle.MODES)
@pytest.mark.parametrize("dtype", [">i4", ">f4"])
def test_every_function_keeps_the_byte_order(mode, dtype):
    calls = [
        lambda x: anypad.pad(x, {2: 9}, mode),
        lambda x: anypad.fill_halo(x, {2: 1}, mode),
        lambda x: anypad.conv(x, [[[1, 2]]], mode=mode),
        lambda x: anypad.correlate(x, [1, 2], mode) if dtype == ">f4" else x,
        lambda x: anypad.stencil(lambda p: p[..., 2:], x, {2: 1}, mode),
    ]
    if mode != "linear_ramp":
        calls += [lambda x, b=b: anypad.window(x, {2: b}, mode) for b in [(-1, 2), (7, 20)]]
    if mode in oracle.COPYING:
        calls.append(lambda x: anypad.pad_adjoint(x, {2: 1}, mode))
    for call in calls:
        result, expected = [call(np.array([[[1, 5, 2, 9]]], d)) for d in (dtype, dtype[1:])]
        assert (result.dtype, result.tolist()) == (np.dtype(dtype), expected.tolist())


def test_a_filter_of_swapped_bytes_writes_to_out():
    x = np.array([1, 5, 2, 9], ">f4")
    out = np.zeros_like(x)
    kernel = np.array([1, 2, 0], ">f4")
    assert anypad.correlate(x, kernel, anypad.Constant(x[3:]), out=out) is out
    assert out.tolist() == [11, 11, 9, 20]
    with pytest.raises(TypeError, match="out has dtype"):
        anypad.correlate(x, kernel, out=np.zeros(4, "<f4"))


def test_a_wall_of_a_filter_that_overflows_on_the_way_gives_the_right_cell():
    x = np.full(40, 3e38, "float32")
    assert_same(anypad.correlate(x, [1, 0, 0], "reflect", reflect_type="odd"), x)


@pytest.mark.parametrize("dtype", ["longdouble", "float64", "timedelta64[s]", "U2", object])
def test_a_fill_that_changes_is_read_anew(dtype):
    for function in (anypad.fill_halo, anypad.pad):
        value, other = np.array(7).astype(dtype), np.array(7).astype(dtype)
        function(np.zeros(3, dtype), 1, constant_values=value)
        value[...] = np.array(8).astype(dtype)
        for fill in (other, value):
            assert function(np.zeros(3, dtype), 1, constant_values=fill)[0] == fill


@pytest.mark.parametrize("channel_axis", [1, -1])
def test_a_convolution_keeps_c_order(channel_axis):
    x, weight = sample((2, 3, 3, 3)), sample((4, 3, 3, 3))
    assert anypad.conv(x, weight, mode="wrap", channel_axis=channel_axis).flags.c_contiguous


@pytest.mark.parametrize("value", [None, {"a": 1}, {1, 2}, iter([1]), print], ids=type)
def test_an_object_that_is_no_array_is_refused(value):
    with pytest.raises(TypeError, match="which is no array"):
        anypad.pad(value, 1)


def test_a_mask_inside_lists_is_not_dropped():
    row = np.ma.array([1.0, 2.0], mask=[0, 1])
    for rows in ([row, row], [[1.0, np.ma.masked]]):
        with pytest.raises(TypeError, match="mask would be lost"):
            anypad.pad(rows, 1)
        with pytest.raises(ValueError, match="mask would be lost"):
            anypad.correlate(np.ones((2, 2)), rows)
        with pytest.raises(ValueError, match="mask would be lost"):
            anypad.pad(np.ones((2, 2, 2)), {0: 1}, anypad.Constant(rows))
    assert anypad.pad([row[:1]], 0).tolist() == [[1]]


def test_a_fill_that_text_or_dates_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="'<pad>', which <U2 cannot hold; convert"):
        anypad.pad(np.array(["ab"]), 1, constant_values="<pad>")
    for late in ("3000-01-01", np.datetime64("3000-01-01")):
        with pytest.raises(OverflowError, match="cannot hold"):
            anypad.pad(np.array(["2000-01-01"], "M8[ns]"), 1, constant_values=late)


def test_a_date_beyond_its_units_range_is_not_a_time():
    dates = np.array(["2260-01-01", "2261-01-01"], "M8[ns]")
    assert np.isnat(anypad.pad(dates, (0, 2), "extrapolate")).tolist() == [0, 0, 0, 1]
