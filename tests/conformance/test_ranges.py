"""A border that a float can hold is right, however large or small the numbers it comes from."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import anypad
from anypad import Dirichlet, Neumann, Robin

from ..calls import floats

SIZES = {"float32": [1e-33, 1e-24, 1, 3e21, 3e38], "float64": [1e-300, 1e-170, 1, 3e150, 1.7e308]}


def is_held(exact, dtype):
    """Whether a number is 0, or well within the normal floats."""
    info = np.finfo(dtype)
    return exact == 0 or Fraction(float(info.tiny)) * 2**10 < abs(exact) < Fraction(float(info.max))


def assert_close(actual, exact, scale, dtype):
    assert np.isfinite(actual)
    assert abs(Fraction(float(actual)) - exact) <= 16 * Fraction(float(np.finfo(dtype).eps)) * scale


def ghost(a, b, value, distance, mirrored):
    a, b, value, distance, mirrored = map(Fraction, (a, b, value, distance, mirrored))
    return (value - mirrored * (a / 2 - b / distance)) / (a / 2 + b / distance)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of the lanes whose ghosts are out of range
@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize(("a", "b"), [(1, 0), (0, 1), (2, 1), (1e-20, -3), (-5e10, 3e-9)])
def test_ghost_cells(backend, a, b, width):
    for dtype in floats(backend):
        sizes = SIZES[dtype]
        lanes = np.array(list(itertools.product(sizes, [0, *sizes, -sizes[-1]])), dtype)
        x, values = lanes[:, [0, 0]], lanes[:, 1:]
        spacings = [*sizes[1:4], np.array([0.5], dtype)]
        for spacing in spacings if backend.effort >= 0.5 or backend.full else spacings[2:4]:
            rule = Robin(a, b, values, spacing=spacing)
            padded = backend.host(anypad.pad(backend.array(x), {1: (0, width)}, rule))
            distance = (2 * width - 1) * Fraction(np.asarray(spacing).item())
            for (cell, value), actual in zip(lanes.tolist(), padded[:, -1], strict=True):
                exact = ghost(a, b, value, distance, cell)
                if is_held(exact, dtype):
                    # XLA drops a subnormal term.
                    least = Fraction(float(np.finfo(dtype).tiny / np.finfo(dtype).eps))
                    assert_close(actual, exact, abs(exact) + Fraction(cell) + least, dtype)


@pytest.mark.parametrize("spacing", [1e-36, 0.1, 3e21, 3e38])
def test_a_gradient_of_zero_copies_exactly(backend, spacing):
    x = np.array([[1e-24, 2e-24], [0.1, 3e38], [-np.inf, 1 / 3]], "float32")
    for width in (1, 2):
        result = anypad.pad(backend.array(x), {1: width}, Neumann(0, spacing=spacing))
        backend.check(result, np.pad(x, [(0, 0), (width, width)], "symmetric"))


@pytest.mark.parametrize("rule", [Neumann(spacing=1e39), Neumann(spacing=1e-39), Robin(1e40, 0, 1)])
def test_coefficients_beyond_the_dtype_are_refused(backend, rule):
    with pytest.raises(OverflowError, match="outside float32's range"):
        anypad.pad(backend.array(np.ones(3, "float32")), 1, rule)


def test_lines_between_the_largest_floats(backend):
    for dtype in floats(backend):
        unit = 2.0 ** (np.finfo(dtype).maxexp - 3)  # Eight of them are too many.
        for cells, width, keywords, expected in [
            ([6, 6], 4, {"mode": "linear_ramp", "end_values": -6 * unit}, [3, 0, -3, -6]),
            ([7, 6], 2, {"mode": "reflect", "reflect_type": "odd"}, [5, 4]),
            ([7, 6], 1, {"mode": "reflect", "reflect_type": "odd"}, [5]),
            ([7, 4], 3, {"mode": "extrapolate"}, [1, -2, -5]),
            ([7, 5], 1, {"mode": "median"}, [6]),
            ([7, 5], 1, {"mode": Dirichlet(6 * unit)}, [7]),
        ]:
            result = anypad.pad(
                backend.array(np.array(cells, dtype) * unit), (0, width), **keywords
            )
            backend.check(result, np.array(cells + expected, dtype) * unit)


def test_the_median_of_tiny_floats_is_rounded_once():
    x = np.array([5e-324, 2.5e-323])
    assert anypad.pad(x, 1, "median")[0] == 1.5e-323


def test_a_long_ramp_from_a_tiny_edge(backend):
    for dtype in floats(backend):
        edge = np.finfo(dtype).tiny * np.array(37.1, dtype)
        result = anypad.pad(backend.array(edge[None]), (0, 1000), "linear_ramp")
        exact = Fraction(float(edge)) * Fraction(9, 10)
        assert_close(backend.host(result)[100], exact, exact / 4, dtype)
