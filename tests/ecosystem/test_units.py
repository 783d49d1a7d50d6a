"""The quantities of pint and astropy."""

from collections import deque

import astropy.coordinates
import astropy.units
import jax
import numpy as np
import pint
import pytest
import xarray as xr
from astropy.table import Column
from astropy.utils.masked import Masked

import anypad
from anypad import Constant, Dirichlet, Neumann, Robin

from ..matrix import assert_same, sample

HOST = sample((3, 4), "float64")
PINT = pint.UnitRegistry()


@pytest.fixture(params=["pint", "astropy"])
def q(request):
    """A function that gives numbers a unit, and keeps their dtype."""
    if request.param == "pint":
        return PINT.Quantity
    return lambda value, unit: astropy.units.Quantity(value, unit, dtype=np.asarray(value).dtype)


def check(result, expected):
    assert type(result) is type(expected)
    parts = [
        (one.magnitude, one.units) if isinstance(one, pint.Quantity) else (one.value, one.unit)
        for one in (result, expected)
    ]
    assert parts[0][1] == parts[1][1]
    assert_same(parts[0][0], parts[1][0], False, 1000)


CALLS = {
    "pad": lambda x, v: anypad.pad(x, 1, constant_values={0: (v, 0), 1: np.nan}),
    "ramp": lambda x, v: anypad.pad(x, 2, "linear_ramp", end_values=v),
    "profile": lambda x, v: anypad.pad(x, {0: 1}, (Constant(v * np.arange(4)), Dirichlet([v] * 4))),
    "unpad": lambda x, v: anypad.unpad(x, 1),
    "window": lambda x, v: anypad.window(x, (-1, 2), Dirichlet(v)),
    "pad_to": lambda x, v: anypad.pad_to(x, (5, 2), Constant(v), larger="crop"),
    "fill_halo": lambda x, v: anypad.fill_halo(x.copy(), 1, constant_values=v),
    "stencil": lambda x, v: anypad.stencil(lambda p: p[2:] + v, x, {0: 1}, Constant(v)),
    "correlate": lambda x, v: anypad.correlate(x, [1, 2], constant_values=v),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_function_keeps_the_unit_and_converts_values(q, name):
    check(CALLS[name](q(HOST, "m"), q(0.25, "km")), q(CALLS[name](HOST, 250.0), "m"))


def test_the_numbers_of_a_condition_have_their_own_units(q):
    x, step = q(HOST, "K"), q(50, "cm")
    for rule, bare in [
        (Neumann(q(3, "K / m"), spacing=step), Neumann(3, spacing=0.5)),
        (Neumann(q(3, "mK")), Neumann(0.003)),
        (Neumann(spacing=step), Neumann()),
        (Robin(2, q(1, "m"), q(5, "K"), spacing=step), Robin(2, 1, 5, spacing=0.5)),
        (Robin(0, 1, q(3, "K / m"), spacing=step), Neumann(3, spacing=0.5)),
        (Robin(np.zeros(1), [1], q(3, "K / m"), spacing=step), Neumann(3, spacing=0.5)),
        (Robin(0, q(2, "W / (m K)"), q(6, "W / m**2"), spacing=step), Neumann(3, spacing=0.5)),
        (
            Robin(q(2, "W / (m**2 K)"), q(1, "W / (m K)"), q(5e3, "mW / m**2"), spacing=step),
            Robin(2, 1, 5, spacing=0.5),
        ),
    ]:
        check(anypad.pad(x, 2, rule), q(anypad.pad(HOST, 2, bare), "K"))


def test_degrees_celsius_convert_with_their_offset_and_gradients_without():
    x, kelvins = PINT.Quantity(HOST, "degC"), PINT.Quantity(283.15, "K")
    slope = Neumann(PINT.Quantity(3, "K / m"), spacing=PINT.Quantity(1, "m"))
    expected = anypad.pad(HOST, {0: 1}, (Dirichlet(10), Neumann(3)))
    check(anypad.pad(x, {0: 1}, (Dirichlet(kelvins), slope)), PINT.Quantity(expected, "degC"))
    for call in [
        lambda: anypad.pad(x, 1, Robin(2, 0, kelvins)),
        lambda: anypad.pad(x, 1, Robin(PINT.Quantity(2, "1 / m"), 0, 0)),
        lambda: anypad.correlate(x, PINT.Quantity([1, -1], "1 / m")),
    ]:
        with pytest.raises(ValueError, match="has an offset; convert the array"):
            call()


def test_a_coefficient_with_a_unit_needs_an_array_with_one(q):
    for rule in (Neumann(1, spacing=q(500, "m")), Robin(1, q(np.ones(1), "m"), 0)):
        with pytest.raises(TypeError, match="has a unit, but the array has none"):
            anypad.pad(HOST, 1, rule)


def test_a_function_or_a_kernel_may_change_the_unit(q):
    x, expected = q(HOST, "m"), np.diff(np.pad(HOST, [(0, 0), (0, 1)])) / 2
    speed = anypad.stencil(lambda p: (p[:, 1:] - p[:, :-1]) / q(2, "s"), x, {1: (0, 1)})
    check(speed, q(expected, "m / s"))
    check(anypad.correlate(x, q(np.array([-0.5, 0.5]), "1 / s")), speed)
    check(anypad.correlate(x, {0: q(np.ones(1), "kg"), 1: [-0.5, 0.5]}), q(expected, "m kg"))
    assert_same(anypad.stencil(lambda p: p[:, 1:] > p[:, :-1], x, {1: (0, 1)}), expected > 0)


def test_integers_stay_integers_and_lose_no_unit_to_rounding(q):
    x, fills = q(np.array([1, 2], "int64"), "cm"), (q(0.29, "m"), q(2**62 + 1, "cm"))
    expected = np.array([29, 1, 2, 2**62 + 1])
    check(anypad.pad(x, 1, constant_values=fills), q(expected, "cm"))


def test_writing_in_place(q):
    x, out = q(HOST.copy(), "m"), q(np.zeros((3, 4)), "m")
    assert anypad.fill_halo(x, 1, "edge") is x
    assert anypad.pad(q(HOST[1:2, 1:3], "m"), 1, "edge", out=out) is out
    check(x, out)
    for call in [
        lambda: anypad.pad(q(HOST, "km"), 0, out=out),
        lambda: anypad.stencil(lambda p: p * p, q(HOST, "m"), 0, out=out),
        lambda: anypad.correlate(q(HOST, "m"), q(np.ones(1), "s"), out=out),
    ]:
        with pytest.raises(ValueError, match="out is in 'm"):
            call()
    check(x, out)


def test_a_number_without_the_right_unit_is_refused(q):
    x, other = (
        q(HOST, "m"),
        PINT.Quantity(1, "m") if q is not PINT.Quantity else astropy.units.m * 1,
    )
    for keywords, message in [
        ({"constant_values": 5}, "constant_values is 5, but must be"),
        ({"constant_values": (0, np.float32(5))}, "but must be"),
        ({"constant_values": other}, "but must be"),
        ({"constant_values": q(5, "s")}, "does not convert"),
        ({"mode": Constant(np.array([0, 0, 1, 0]))}, "Constant's value is"),
        ({"mode": Neumann(q(1, "m"), spacing=q(1, "s"))}, "Neumann's gradient is"),
        ({"mode": Neumann(q(1, "m / s"))}, "with a spacing that has no unit"),
        ({"mode": Robin(1, 1, 0, spacing=q(1, "s"))}, "Robin's b is 1"),
        ({"mode": Neumann(spacing=q(-1, "s"))}, "must be positive"),
    ]:
        with pytest.raises(ValueError, match=message):
            anypad.pad(x, {0: 1}, **keywords)
    check(anypad.pad(q(HOST, ""), 1, Constant(5)), q(anypad.pad(HOST, 1, Constant(5)), ""))


def test_an_angle_keeps_its_class_and_its_settings():
    x = astropy.coordinates.Longitude([-10, 20], "deg", wrap_angle="180d")
    result = anypad.pad(x, 1, "wrap")
    assert (type(result), result.wrap_angle) == (type(x), x.wrap_angle)
    assert result.degree.tolist() == [20, -10, 20, -10]


def test_pint_around_a_mask_or_a_tracer():
    x = PINT.Quantity(np.ma.array([1.0, 2.0], mask=[0, 1]), "m")
    result = anypad.pad(x, 1, constant_values=(np.ma.masked, PINT.Quantity(1, "km")))
    assert result.magnitude.tolist() == [None, 1, None, 1000]

    def total(x, fill):
        padded = anypad.pad(PINT.Quantity(x, "m"), 1, constant_values=PINT.Quantity(fill, "km"))
        return padded.magnitude.sum()

    assert jax.grad(total, 1)(jax.numpy.ones(2), 1.0) == 2000


def test_a_temperature_with_an_offset_is_no_gradient(q):
    x, degree = q(HOST, "K"), q(1, "degC" if q is PINT.Quantity else "deg_C")
    with astropy.units.set_enabled_equivalencies(astropy.units.temperature()):
        for rule in (Neumann(degree), Robin(0, 1, [degree])):
            with pytest.raises(ValueError, match=r"is a difference, but .* offset"):
                anypad.pad(x, 1, rule)
        check(anypad.pad(x, 1, Dirichlet(degree)), q(anypad.pad(HOST, 1, Dirichlet(274.15)), "K"))


@pytest.mark.parametrize("make", [np.asarray, jax.numpy.float32], ids=["NumPy", "JAX"])
def test_an_array_with_no_unit_converts_a_ratio_and_refuses_any_other_unit(q, make):
    x = make(HOST)
    for call in [
        lambda half: anypad.correlate(x, half * np.ones(2)),
        lambda half: anypad.correlate(x, {0: [half, half]}),
        lambda half: anypad.conv(x[None], np.ones((1, 3, 2)) * half),
        lambda half: anypad.pad(x, 1, constant_values=half),
        lambda half: anypad.pad(x, {0: 1}, Dirichlet([[half] * 4])),
        lambda half: anypad.pad(x, 1, Neumann(1, spacing=half)),
    ]:
        assert_same(np.asarray(call(q(50, "percent"))), np.asarray(call(0.5)), False)
        with pytest.raises(TypeError, match="has a unit, but the array has none"):
            call(q(50, "cm"))


def test_a_unit_inside_lists_or_a_mask_is_not_dropped(q):
    row = q(np.ones(2), "m")
    for call in [
        lambda: anypad.pad([row, row], 1),
        lambda: anypad.pad([[row[0], 1]], 1),
        lambda: anypad.pad_stack([[row[0]], [row[1], row[0]]]),
        lambda: anypad.pad(np.ma.array(np.ones(2) * astropy.units.m, mask=[0, 1]), 1),
    ]:
        with pytest.raises(TypeError, match=r"units? would be lost"):
            call()


def test_an_angle_stays_within_the_limits_of_its_class():
    x = astropy.coordinates.Latitude([60, 80, 0], "deg")
    for call in [
        lambda: anypad.pad(x[:2], (0, 1), "extrapolate"),
        lambda: anypad.pad(x[:2].copy(), (0, 1), "extrapolate", out=x),
        lambda: anypad.fill_halo(x, (0, 1), "extrapolate"),
    ]:
        with pytest.raises(ValueError, match="Latitude angle"):
            call()
        assert x.degree.tolist() == [60, 80, 0]
    around = anypad.pad(astropy.coordinates.Longitude([330, 350], "deg"), (0, 1), "extrapolate")
    assert around.degree.tolist() == [330, 350, 10]


def test_a_filter_of_longitudes_or_latitudes_is_a_plain_angle():
    for kind in (astropy.coordinates.Longitude, astropy.coordinates.Latitude):
        result = anypad.correlate(kind([60.0, 70, 80], "deg"), [1, 0, -3], "edge")
        assert type(result) is astropy.coordinates.Angle
        assert result.degree.tolist() == [-150, -180, -170]


def test_a_columns_unit_counts():
    half = Column([50.0], unit="percent")
    assert anypad.correlate(np.ones(2), half).tolist() == [0.5, 0.5]
    assert anypad.pad(np.ones(1), 1, Constant(half)).tolist() == [0.5, 1, 0.5]


def test_no_kind_of_row_loses_its_unit_or_mask():
    rows = [
        Column([1.0, 2], unit="m"),
        Masked(np.ones(2), mask=[1, 0]),
        np.ma.array([1, 2], mask=[1, 0]),
        xr.DataArray(PINT.Quantity(np.ones(2), "m")),
    ]
    for row in rows:
        for sequence in (list, deque):
            with pytest.raises(TypeError, match="would be lost"):
                anypad.pad(sequence([row]), 1)
