"""xarray's DataArray, around NumPy, Dask and pint."""

import pickle

import cftime
import cloudpickle
import dask
import dask.array
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr

import anypad
from anypad import Constant, Dirichlet, Neumann, Pole

from ..matrix import assert_same, sample

HOST = sample((3, 4), "float64")
LAT, LON = [-60.0, 0.0, 50.0], [0, 90, 180, 270]
METRE = pint.get_application_registry().Unit("m")


def refuse(*arguments, **keywords):
    raise AssertionError("something was computed")


def globe(data=HOST):
    coords = {"lat": ("lat", LAT, {"units": "degrees"}), "lon": LON, "depth": 5}
    return xr.DataArray(data, coords, ("lat", "lon"), "u", {"about": "wind"})


def difference(p):
    return p[:, 2:] - p[:, :-2]


# A call with names, the same call with numbers, and the labels of its result.
CALLS = {
    "pad": (
        lambda x: anypad.pad(x, {"lat": 1, "lon": (0, 1)}, {"lat": Pole("lon"), "lon": "wrap"}),
        lambda x: anypad.pad(x, {0: 1, 1: (0, 1)}, {0: Pole(1), 1: "wrap"}),
        ([-120, *LAT, 100], [*LON, 360]),
    ),
    "options": (
        lambda x: anypad.pad(x, (2, 0), "mean", axis="lon", stat_length={"lon": 2}),
        lambda x: anypad.pad(x, (2, 0), "mean", axis=1, stat_length=2),
        (LAT, [-180, -90, *LON]),
    ),
    "a function": (
        lambda x: anypad.pad(x, (0, 1), lambda v, *_: v * 2, axis=["lon"]),
        lambda x: anypad.pad(x, {1: (0, 1)}) * 2,
        (LAT, [*LON, 360]),
    ),
    "unpad": (
        lambda x: anypad.unpad(x, {"lon": (1, 2)}), lambda x: x[:, 1:2], (LAT, [90])
    ),
    "window": (
        lambda x: anypad.window(x, {"lat": (1, 3), -1: (5, 7)}, "wrap"),
        lambda x: x[1:, 1:3],
        (LAT[1:], [450, 540]),
    ),
    "pad_to": (
        lambda x: anypad.pad_to(x, (6, 1), axis=("lon", "lat"), side="both", larger="crop"),
        lambda x: np.pad(x[1:2], [(0, 0), (1, 1)]),
        ([0], [-90, *LON, 360]),
    ),
    "fill_halo": (
        lambda x: anypad.fill_halo(x.copy(), {"lon": 1}, "wrap"),
        lambda x: x[:, [2, 1, 2, 1]],
        (LAT, LON),
    ),
    "pad_adjoint": (
        lambda x: anypad.pad_adjoint(x, {"lon": 1}, "wrap"),
        lambda x: x[:, 1:3] + x[:, [3, 0]],
        (LAT, LON[1:3]),
    ),
    "stencil": (
        lambda x: anypad.stencil(difference, x, {"lon": 1}, "wrap"),
        lambda x: np.roll(x, -1, 1) - np.roll(x, 1, 1),
        (LAT, LON),
    ),
    "correlate": (
        lambda x: anypad.correlate(x, {"lat": [1, 2, 3]}, {"lat": "edge"}),
        lambda x: anypad.correlate(x, [1, 2, 3], "edge", axis=0),
        (LAT, LON),
    ),
}  # fmt: skip


@pytest.mark.parametrize("inside", ["NumPy", "Dask", "pint", "pint and Dask"])
@pytest.mark.parametrize("name", CALLS)
def test_every_function_keeps_the_labels_and_what_is_inside(name, inside):
    named, numbered, (lat, lon) = CALLS[name]
    data = dask.array.from_array(HOST, 2) if "Dask" in inside else HOST
    x = globe(pint.Quantity(data, METRE) if "pint" in inside else data)
    with dask.config.set(scheduler=refuse):
        result = named(x)
    assert (result.dims, result.name, result.attrs) == (x.dims, "u", x.attrs)
    assert (result.indexes["lat"].tolist(), result.indexes["lon"].tolist()) == (lat, lon)
    assert (result.lat.attrs, result.lon.dtype, result.depth) == (x.lat.attrs, x.lon.dtype, 5)
    cells = result.data
    if "pint" in inside:
        assert cells.units == METRE
        cells = cells.magnitude
    assert type(cells) is type(data)
    assert_same(np.asarray(cells), numbered(HOST), False)


DAYS = pd.date_range("2020-03-27", periods=5, tz="UTC")
NOLEAP = [cftime.DatetimeNoLeap(2020, month, day) for month, day in [(2, 27), (2, 28), (3, 1)]]


@pytest.mark.parametrize(
    "expected",
    [
        np.array([0, 1, 2, 5, 8], "uint8"),
        np.array([0, 1, 2, 3, 4], "uint64") + 2**63,
        np.array([-0.5, 0, 0.5, 2, 3.5], "float32"),
        np.arange(5).astype("m8[s]"),
        DAYS,
        DAYS.tz_localize(None),
        pd.period_range("2020-11", periods=5, freq="M"),
        np.array([cftime.DatetimeNoLeap(2020, 2, 26), *NOLEAP, cftime.DatetimeNoLeap(2020, 3, 2)]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_numbers_and_dates_go_on_by_their_outermost_step(expected):
    whole = xr.DataArray(np.zeros(5), {"t": expected})
    result = anypad.pad(whole[1:-1], 1)
    xr.testing.assert_identical(result, whole)
    assert result.t.dtype == whole.t.dtype
    with_data = whole.assign_coords(other=("t", expected))
    for mode, cells in [("wrap", [4, 0, 1, 2, 3, 4]), ("mean", [None, 0, 1, 2, 3, 4])]:
        other = anypad.pad(with_data, (1, 0), mode).other
        assert other.isnull().values.tolist() == [cell is None for cell in cells]
        assert list(other.data[1:]) == list(with_data.other.data)
        assert cells[0] is None or other.data[0] == other.data[-1]


def test_even_floats_go_on_by_their_mean_step():
    lon = np.linspace(-180, 180, 21600, endpoint=False)
    for labels in (lon.astype("float32"), lon.round(4)):
        result = anypad.window(xr.DataArray(lon, {"lon": labels}), (10800, 32400), "wrap")
        assert result.lon.dtype == labels.dtype
        assert_same(result.lon.values[:10800], labels[10800:])
        assert abs(result.lon.values - (lon + 180)).max() < 0.01 / 60


MONTHS = xr.date_range("2021-01", periods=9, freq="MS")


@pytest.mark.parametrize(
    "expected",
    [
        *[pd.date_range("2020-10-01", periods=8, freq=f) for f in ("MS", "ME", "QE", "YS", "B")],
        pd.date_range("2021-03-23", periods=8, tz="Europe/Paris"),
        pd.date_range("2020-11-01", periods=8, freq="MS", tz="Europe/Paris"),
        MONTHS[:0:-1] + pd.Timedelta(days=14, hours=6),
        MONTHS[:-1] + (MONTHS[1:] - MONTHS[:-1]) / 2,
        xr.date_range("2020-10", periods=8, freq="ME", calendar="noleap", use_cftime=True),
        pd.DatetimeIndex([pd.Timestamp("2020-09-30") + pd.DateOffset(months=n) for n in range(8)]),
        pd.date_range("2020-10-01", periods=9, freq="MS").delete(3),
    ],
    ids=range(12),
)
def test_dates_go_on_by_their_frequency(expected):
    for labels in (expected[1:5], expected[[1, 2, 3, 4]].copy(), list(expected[1:5])):
        result = anypad.pad(xr.DataArray(np.zeros(4), {"t": labels}), (1, 3))
        assert list(result.indexes["t"]) == list(expected)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["2262-04-01", "2262-04-08"], "M8[ns]"),
        np.array(["2260-01-01", "2261-01-01"], "M8[ns]"),
        np.array([0, 2**62], "m8[ns]"),
        np.array([0, 2**62]),
    ],
    ids=["weeks", "years", "durations", "integers"],
)
def test_labels_that_their_dtype_cannot_hold_are_refused(labels):
    with pytest.raises(OverflowError, match="cannot continue the coordinate 't'"):
        anypad.pad(xr.DataArray([1, 2], {"t": labels}), (0, 2))


def test_a_dimension_that_is_not_padded_keeps_the_index_that_it_has():
    x = xr.DataArray(
        np.ones((2, 3)), {"t": [5, 7], "x": [0, 1, 2], "day": ("t", [1, 2])}, ("t", "x")
    )
    for given in (x, x.drop_indexes("t"), x.set_xindex("day")):
        result = anypad.pad(given, {"x": 1})
        xr.testing.assert_identical(result.isel(x=slice(1, -1)), given)
        assert set(result.xindexes) == set(given.xindexes)


def test_an_overflow_names_the_labels_that_were_asked_for():
    with pytest.raises(OverflowError, match=f"from {5 * 2**62} to {6 * 2**62}"):
        anypad.window(xr.DataArray([1, 2], {"t": [0, 2**62]}), (5, 7))


def test_any_other_coordinate_is_copied_where_the_data_is_and_missing_elsewhere():
    x = globe().assign_coords(
        area=("lon", [1, 5, 2, 9]), zone=("lat", list("abc")), cell=(("lon", "lat"), HOST.T)
    )
    wrapped = anypad.pad(x, {"lon": 2}, "wrap")
    assert_same(wrapped.area.values, np.array([2, 9, 1, 5, 2, 9, 1, 5]))
    crossed = anypad.pad(x, 1, {"lat": Pole("lon"), "lon": "wrap"})
    assert_same(crossed.cell.values.T, crossed.values)
    assert crossed.zone.values.tolist() == list("aabcc")
    mixed = anypad.pad_to(x, (6,), [("edge", Dirichlet(0))], side="both")
    np.testing.assert_array_equal(mixed.area, [1, 1, 5, 2, 9, np.nan])
    for keywords in ({"mode": "reflect", "reflect_type": "odd"}, {"mode": lambda *_: None}, {}):
        assert anypad.pad(x, 1, **keywords).zone.isnull().values.tolist() == [1, 0, 0, 0, 1]


def test_a_profile_of_the_padded_length_must_lie_where_the_borders_do():
    x = globe(sample((3, 4), "float64")).assign_coords(lat=[0, 1, 2])
    padded = anypad.pad(x, {"lat": (2, 1), "lon": 1})

    def walls(first, count):
        profile = xr.DataArray(np.ones(count), {"lat": np.arange(first, first + count)})
        return {"lat": "edge", "lon": Dirichlet(profile)}

    for call, first, count in [
        (lambda mode: anypad.pad(x, {"lat": (2, 1), "lon": 1}, mode), -2, 6),
        (lambda mode: anypad.stencil(lambda p: p[3:, 2:], x, [(2, 1), (1, 1)], mode), -2, 6),
        (lambda mode: anypad.correlate(x, np.ones((4, 3)), mode), -1, 6),
        (lambda mode: anypad.fill_halo(padded, {"lat": (2, 1), "lon": 1}, mode), 0, 3),
    ]:
        assert np.isfinite(call(walls(first, count))).all()
        for shift in (-1, 1):
            with pytest.raises(ValueError, match="other labels along 'lat'"):
                call(walls(first + shift, count))


def test_integer_labels_do_not_wrap_around():
    x = xr.DataArray([1, 2], {"i": np.array([0, 200], "uint8")})
    assert anypad.pad(x, 1).indexes["i"].tolist() == [-200, 0, 200, 400]


@pytest.mark.parametrize(
    "labels",
    [["a", "b"], [True, False], pd.Categorical([1, 2]), pd.interval_range(0, 2), np.zeros(0)],
    ids=["text", "truths", "categories", "intervals", "none"],
)
def test_other_labels_get_missing_values(labels):
    result = anypad.pad(xr.DataArray(np.zeros(len(labels)), {"k": labels}), (1, 2))
    assert result.k.isnull().values.tolist() == [True, *[False] * len(labels), True, True]
    assert list(result.k.values[1:-2]) == list(labels)


def test_a_coordinate_of_two_dimensions_stays_lazy():
    plane = dask.array.from_array(np.add.outer(10 * np.arange(4.0), np.arange(3)), 2)
    with dask.config.set(scheduler=refuse):
        result = anypad.pad(globe().assign_coords(h=(("lon", "lat"), plane)), {"lat": 1, 1: (0, 2)})
    expected = np.pad(plane.compute(), [(0, 2), (1, 1)], constant_values=np.nan)
    np.testing.assert_array_equal(result.h.values, expected)


def test_a_multi_index_survives_a_cut_and_the_padding_of_another_dimension():
    x = globe().expand_dims(t=[1, 2]).stack(cell=("lat", "lon"))
    assert anypad.pad(x, {"t": 1}).indexes["cell"].equals(x.indexes["cell"])
    xr.testing.assert_identical(anypad.unpad(x, {"cell": 2}), x[:, 2:-2])
    assert anypad.pad(x, {"cell": (0, 1)}, "wrap").lon.values[-2:].tolist() == [270, 0]


def test_values_and_kernels_line_up_by_name():
    x = globe()
    profile = x.isel(lon=0, drop=True)
    assert_same(anypad.pad(x, {"lon": 1}, Constant(profile)).data[:, -1], HOST[:, 0])
    assert anypad.pad(x, 1, constant_values=x.max()).data[0, 0] == HOST.max()
    mode = {"lat": "edge", "lon": Dirichlet(anypad.pad(profile, 1, "extrapolate"))}
    bare = {0: "edge", 1: Dirichlet(anypad.pad(HOST[:, :1], {0: 1}, "extrapolate"))}
    assert_same(anypad.pad(x, 1, mode).data, anypad.pad(HOST, 1, bare))
    kernel = xr.DataArray(sample((3, 2), "float64"), dims=("lon", "lat"))
    for axis in (None, ("lat", "lon"), (0, -1)):
        result = anypad.correlate(x, kernel, axis=axis)
        assert_same(result.data, anypad.correlate(HOST, kernel.data.T), False)


def test_units_inside_labels_are_converted():
    x = globe(pint.Quantity(HOST, METRE))
    slope = xr.DataArray(pint.Quantity(np.array([1.0, 2, 3]), "km / m"), dims="lat")
    result = anypad.pad(x, {"lon": (0, 1)}, Neumann(slope, spacing=pint.Quantity(2, "cm")))
    assert_same(result.data.magnitude[:, -1], HOST[:, -1] + [20, 40, 60], False)


def test_a_stencils_function_may_use_names():
    def slope(p):
        assert not p.coords
        return (p.isel(lon=slice(2, None)) - p.isel(lon=slice(-2))).T.rename("slope")

    result = anypad.stencil(slope, globe(), {"lon": 1})
    expected = globe(difference(np.pad(HOST, [(0, 0), (1, 1)]))).rename("slope")
    xr.testing.assert_identical(result, expected)
    bare = anypad.stencil(lambda p: difference(p.data), globe(), {"lon": 1})
    xr.testing.assert_identical(bare, expected.rename("u"))


def test_a_stencil_leaves_no_coordinates_in_a_dask_graph():
    x = xr.DataArray(dask.array.ones(10**5), {"t": np.arange(10**5)})
    stored = cloudpickle.dumps(anypad.stencil(lambda p: p[2:] * 3, x, 1, "edge").data)
    assert len(stored) < 10**5
    assert (pickle.loads(stored).compute() == 3).all()


def test_writing_in_place(tmp_path):
    x, out = globe(HOST.copy()), globe(np.zeros((3, 4)))
    assert anypad.fill_halo(x, {"lon": 1}, "wrap") is x
    assert anypad.pad(globe()[:, 1:3], {"lon": 1}, "wrap", out=out) is out
    xr.testing.assert_identical(x, out)
    assert anypad.stencil(difference, globe(), {"lon": 1}, out=out) is out
    assert_same(out.data, difference(np.pad(HOST, [(0, 0), (1, 1)])))
    globe().to_netcdf(tmp_path / "u.nc", engine="scipy")
    with xr.open_dataarray(tmp_path / "u.nc", engine="scipy", cache=False) as in_file:
        assert_same(anypad.fill_halo(in_file, {"lon": 1}, "wrap").values, x.data)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: anypad.pad(x, {"time": 1}), ValueError, "no dimension 'time'"),
        (lambda x: anypad.pad(x, {"-1": 5}, Dirichlet()), ValueError, "and dimension 'lon' has 4"),
        (lambda x: anypad.pad_to(x, (2, 4)), ValueError, "3 cells on dimension 'lat'"),
        (lambda x: anypad.pad(x, {"lat": 1, 0: 2}), ValueError, "twice"),
        (lambda x: anypad.pad(x, 1, constant_values=x[0, :2]), TypeError, "anypad.Constant"),
        (lambda x: anypad.pad(x, {0: 1}, Constant(x[0, ::-1])), ValueError, "other labels"),
        (lambda x: anypad.pad(x, {0: 1}, Constant(x[0].rename(lon="y"))), ValueError, "sion 'y'"),
        (
            lambda x: anypad.pad(x, 1, {0: "edge", 1: Constant(anypad.pad(x[:, 0], 1)[::-1])}),
            ValueError,
            "other labels along 'lat'",
        ),
        (lambda x: anypad.window(x, (0, 1), out=x), ValueError, "out has shape"),
        (lambda x: anypad.pad(x, 0, out=HOST.copy()), TypeError, "must be a DataArray"),
        (lambda x: anypad.pad(x[:, :3], 0, out=x[:, :3].T.copy()), ValueError, "out has dim"),
        (lambda x: anypad.stencil(lambda p: p[0], x, 0), ValueError, "fn returned dimensions"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(globe())


def test_short_decimal_labels_go_on_to_an_exact_zero():
    assert anypad.pad(xr.DataArray([1, 2, 3], {"t": [0.1, 0.2, 0.3]}), 1).t[0] == 0


def test_a_table_whose_labels_would_be_ignored_is_refused():
    x, profile = globe(), pd.Series([1.0, 2, 3, 4], index=[3, 2, 1, 0])
    for arguments in [(pd.Series({"lon": 1, "lat": 0}),), ({"lat": 1}, Constant(profile))]:
        with pytest.raises(TypeError, match="labels would be ignored"):
            anypad.pad(x, *arguments)
