"""xarray's Dataset, whose variables must come out as they do alone, and categorical data."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import anypad
from anypad import Constant, Dirichlet, Pole

from ..matrix import sample


@pytest.fixture
def weather():
    return xr.Dataset(
        {
            "t": (("time", "lat", "lon"), sample((2, 3, 4), "float64"), {"units": "K"}),
            "land": (("lon", "lat"), sample((4, 3), "int8")),
            "weight": ("lat", [0.5, 1, 0.6]),
            "station": ("time", ["a", "b"]),
            "version": 3,
        },
        {
            "time": pd.date_range("2020-01-01", periods=2, freq="D"),
            "lat": [-60.0, 0, 60],
            "lon": [0, 90, 180, 270],
            "area": ("lon", [1, 5, 2, 9]),
        },
        {"title": "weather"},
    )


def own(x, rows):
    return {dim: row for dim, row in rows.items() if dim in x.dims}


WIDTHS = {"lat": (1, 0), "lon": (1, 2)}
MODES = {"lat": "edge", "lon": ("wrap", "reflect")}
CALLS = {
    "pad": lambda x: anypad.pad(x, own(x, WIDTHS), own(x, MODES)),
    "fills": lambda x: anypad.pad(x, own(x, WIDTHS), constant_values=own(x, {"lon": (7, 8)})),
    "by axis": lambda x: anypad.pad(x, (2, 1), "maximum", axis="lat", stat_length=2),
    "unpad": lambda x: anypad.unpad(x, own(x, WIDTHS)),
    "window": lambda x: anypad.window(x, own(x, {"lat": (1, 2), "lon": (-2, 3)}), "wrap"),
    "adjoint": lambda x: anypad.pad_adjoint(x, {"lat": 1}, "wrap"),
    "halo": lambda x: anypad.fill_halo(x.copy(deep=True), {"lat": (0, 1)}, "edge"),
    "pad_to": lambda x: anypad.pad_to(x, None, "edge", multiple=4, axis="lat", side="before"),
    "crop": lambda x: anypad.pad_to(x, 2, axis="lat", larger="crop", crop_side={"lat": "before"}),
    "function": lambda x: anypad.pad(x, 1, lambda v, *_: v + 1, axis="lat"),
}


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_each_variable_comes_out_as_it_does_alone(weather, name, chunked):
    given = weather.chunk({"lon": 2}) if chunked else weather
    result = CALLS[name](given)
    assert list(result.data_vars) == list(weather.data_vars)
    assert result.attrs == weather.attrs
    assert (result.t.chunks is not None) == chunked
    for variable in ("t", "land", "weight"):
        xr.testing.assert_identical(result[variable], CALLS[name](weather[variable]))
    for variable in ("station", "version"):
        xr.testing.assert_identical(result[variable], weather[variable])


def test_only_unpad_and_fill_halo_share_memory(weather):
    padded = anypad.pad(weather, {"lon": 1})
    assert not any(np.shares_memory(padded[name].data, weather[name].data) for name in weather)
    inner = anypad.unpad(weather, {"lon": 1})
    assert all(np.shares_memory(inner[name].data, weather[name].data) for name in weather)
    assert anypad.fill_halo(weather, {"lon": 1}, "wrap") is weather
    assert (weather.land[0] == weather.land[2]).all()


def test_no_variable_is_written_before_all_are_checked(weather):
    before = weather.copy(deep=True)
    with pytest.raises(OverflowError, match="variable 'land'"):
        anypad.fill_halo(weather, {"lon": 1}, constant_values=999)
    out = xr.zeros_like(weather)
    with pytest.raises(TypeError, match="out's 'weight' is int64"):
        anypad.window(weather, {"lon": (1, 5)}, out=out.assign(weight=out.weight.astype(int)))
    xr.testing.assert_identical(weather, before)
    assert not out.t.any()
    assert anypad.window(weather, {"lon": (1, 5)}, "wrap", out=out) is out
    xr.testing.assert_equal(out, weather.roll(lon=-1))


def test_every_variable_of_out_must_take_a_write(tmp_path):
    given = xr.Dataset({"a": ("x", [1.0, 2]), "b": ("x", [1.0, 2])})
    out = xr.Dataset({"a": ("x", np.zeros(4)), "b": ("x", np.broadcast_to(0.0, 4))})
    with pytest.raises(ValueError, match="variable 'b': out cannot be written to"):
        anypad.pad(given, 1, out=out)
    assert not out.a.any()
    out.to_netcdf(tmp_path / "out.nc", engine="scipy")
    with xr.open_dataset(tmp_path / "out.nc", engine="scipy", cache=False) as in_a_file:
        for array, target in [(given, in_a_file), (given.a, in_a_file.a)]:
            with pytest.raises(TypeError, match="no array of its own"):
                anypad.pad(array, 1, out=target)


def test_a_dimension_may_be_named_by_a_number():
    result = anypad.pad(xr.Dataset({"b": ((1, 0), [[1, 2]])}), {0: 1})
    assert result.b.values.tolist() == [[0, 1, 2, 0]]


def test_rows_follow_the_names_in_axis(weather):
    by_rows = anypad.pad(
        weather,
        [(0, 1), (2, 0)],
        [("wrap",), ("constant",)],
        axis=("lon", "lat"),
        constant_values=5,
    )
    by_names = anypad.pad(
        weather, {"lon": (0, 1), "lat": (2, 0)}, {"lon": "wrap", "lat": Constant(5)}
    )
    xr.testing.assert_identical(by_rows, by_names)
    sized = anypad.pad_to(weather, (None, 5), axis=("lon", "lat"), constant_values=None)
    assert dict(sized.sizes) == {"time": 2, "lat": 5, "lon": 4}


def test_an_option_goes_to_the_variables_whose_modes_use_it(weather):
    modes = {"lat": "edge", "lon": "constant"}
    result = anypad.pad(weather, {"lat": 1, "lon": 1}, modes, constant_values=4)
    assert result.weight.values.tolist() == [0.5, 0.5, 1, 0.6, 0.6]
    assert (result.land[0] == 4).all()


def test_a_fill_for_each_variable(weather):
    result = anypad.pad(weather, {"lat": (1, 0)}, constant_values={"t": np.nan, "land": -1})
    first = result.isel(lat=0)
    assert first.t.isnull().all() and (first.land == -1).all() and first.weight == 0


def test_a_pole_mirrors_a_variable_that_has_no_longitude(weather):
    result = anypad.pad(weather, {"lat": 1}, Pole("lon"))
    xr.testing.assert_identical(result.t, anypad.pad(weather.t, {"lat": 1}, Pole("lon")))
    assert result.weight.values.tolist() == [0.5, 0.5, 1, 0.6, 0.6]
    xr.testing.assert_identical(anypad.pad(weather, {"lat": 1}, [Pole("lon")] * 2), result)


def test_a_profile_lines_up_with_each_variable(weather):
    fields = weather[["t"]].assign(u=weather.t.transpose("lon", "time", "lat"))
    result = anypad.pad(fields, {"lat": 1}, Dirichlet(weather.area.reset_coords(drop=True)))
    xr.testing.assert_allclose(result.t, result.u.transpose(*result.t.dims))
    assert result.t[0, 0, 1] == 2 * 5 - weather.t[0, 0, 1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: anypad.pad(x, {"depth": 1}), ValueError, "no dimension 'depth'"),
        (lambda x: anypad.pad(x, 1, axis=0), ValueError, "no dimension 0"),
        (lambda x: anypad.pad(x, [(1, 1)] * 3), ValueError, "have no order"),
        (lambda x: anypad.pad_to(x, (5, 5)), ValueError, "have no order"),
        (lambda x: anypad.pad_to(x, 2, axis="lon"), ValueError, "4 cells on dimension 'lon'"),
        (lambda x: anypad.pad(x, WIDTHS, {"lon": "wrap"}), ValueError, "variable 't'"),
        (lambda x: anypad.pad(x, WIDTHS, "wrap", constant_values=1), ValueError, "not used"),
        (lambda x: anypad.pad(x, WIDTHS, constant_values=np.nan), ValueError, "variable 'land'"),
        (lambda x: anypad.pad(x, WIDTHS, constant_values={"t": 1, "u": 1}), ValueError, "no 'u'"),
        (lambda x: anypad.pad(x, {"lat": 1}, Pole("lon", sign=-1)), ValueError, "'weight'.*sign"),
        (lambda x: anypad.pad(x, 0, out=x.t), TypeError, "must be a Dataset"),
        (lambda x: anypad.correlate(x, {"lon": [1]}), TypeError, "each array that it holds"),
    ],
)
def test_errors(weather, call, error, message):
    with pytest.raises(error, match=message):
        call(weather)


SOIL = pd.Categorical(["sand", "clay", None], ["loam", "sand", "clay"], ordered=True)


def categorical(values):
    x = xr.DataArray(values, {"x": [0, 1, 2]}, "x", "soil")
    if x.dtype != "category":
        pytest.skip("this xarray holds no categorical data")
    return x


@pytest.mark.parametrize(
    ("keywords", "ends"),
    [
        ({}, [None, None]),
        ({"mode": "reflect"}, ["clay", "clay"]),
        ({"mode": "wrap"}, [None, "sand"]),
        ({"constant_values": ("loam", np.nan)}, ["loam", None]),
        ({"constant_values": None}, [None, None]),
        ({"mode": Constant("clay")}, ["clay", "clay"]),
    ],
    ids=str,
)
def test_categorical_data_stays_categorical(keywords, ends):
    x = categorical(SOIL)
    expected = pd.Categorical([ends[0], *SOIL, ends[1]], dtype=SOIL.dtype)
    for result in (anypad.pad(x, 1, **keywords), anypad.pad(x.to_dataset(), 1, **keywords).soil):
        pd.testing.assert_extension_array_equal(pd.Series(result.data).array, expected)
        assert result.x.values.tolist() == [-1, 0, 1, 2, 3]
        xr.testing.assert_identical(anypad.unpad(result, 1), x)
        assert anypad.fill_halo(result, 1, "edge").to_series().iloc[0] == "sand"


def test_a_cell_of_the_array_is_a_fill():
    x = categorical(SOIL)
    assert anypad.pad(x, 1, constant_values=x[1]).to_series().iloc[0] == "clay"


@pytest.mark.parametrize(
    "values",
    [
        pd.array([2**60 + 1, 2, None], "Int64"),
        pd.array([True, False, None], "boolean"),
        pd.date_range("2020", periods=3, tz="Asia/Tokyo").array,
    ],
    ids=lambda values: str(values.dtype),
)
def test_pandas_other_dtypes_are_kept_too(values):
    dataset = xr.Dataset({"a": ("x", values)})
    if dataset.a.dtype != values.dtype:
        pytest.skip("this xarray does not hold the dtype")
    for keywords, first in [({}, -1), ({"mode": "wrap"}, 2), ({"constant_values": values[0]}, 0)]:
        result = anypad.pad(dataset, (1, 0), **keywords)
        expected = values.take([first, 0, 1, 2], allow_fill=True)
        pd.testing.assert_extension_array_equal(pd.Series(result.a.data).array, expected)


def test_categories_that_are_numbers_are_no_codes():
    result = anypad.pad_to(categorical(pd.Categorical([5, 0, 5])), 4, constant_values=0)
    assert result.to_series().tolist() == [5, 0, 5, 0]


def test_nothing_computes_with_categories():
    x = categorical(SOIL)
    for mode in ("mean", "maximum", "median", "linear_ramp", "antisymmetric", Dirichlet(0)):
        with pytest.raises(TypeError, match="category data"):
            anypad.pad(x, 1, mode)
    for call in (
        lambda: anypad.pad_adjoint(x, 1),
        lambda: anypad.correlate(x, [1]),
        lambda: anypad.stencil(lambda p: p[2:], x, 1),
        lambda: anypad.pad(x, 0, out=x.copy()),
    ):
        with pytest.raises(TypeError, match="category data"):
            call()
    with pytest.raises(ValueError, match=r"'peat', which Categorical.* cannot hold"):
        anypad.pad(x, 1, constant_values="peat")


def test_a_categorical_index_stays_categorical():
    index = pd.CategoricalIndex(["b", "a"], ["b", "a", "c"], name="x")
    result = anypad.pad(xr.DataArray([1, 2], {"x": index}), (0, 1))
    expected = pd.CategoricalIndex(["b", "a", None], dtype=index.dtype, name="x")
    pd.testing.assert_index_equal(result.indexes["x"], expected)
