"""A border that a float can hold is right, however large or small the numbers it comes from."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import anypad
from anypad import Dirichlet, Neumann, Robin

from ..calls import floats
from ..matrix import finfo, sample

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


@pytest.mark.parametrize("spacing", [1e-39, 1e-36, 0.1, 3e21, 3e38, 1e39])
def test_a_gradient_of_zero_copies_exactly(backend, spacing):
    x = np.array([[1e-24, 2e-24], [0.1, 3e38], [-np.inf, 1 / 3]], "float32")
    for width in (1, 2):
        result = anypad.pad(backend.array(x), {1: width}, Neumann(0, spacing=spacing))
        backend.check(result, np.pad(x, [(0, 0), (width, width)], "symmetric"))


# The dtype, then a, b, the value and the spacing. A number or its factor is outside the dtype.
BEYOND_THE_DTYPE = [
    ("float32", 0, 1, 1e-46, 3e21),
    ("float32", 0, 1, -3e-44, 1e10),
    ("float32", 0, 1, 1e45, 1e-20),
    ("float32", 0, 1, 3e-30, 1e39),
    ("float32", 0, 1, 3e30, 1e-46),
    ("float32", 1e-30, 0, 1e-46, 1),
    ("float32", 1e40, 0, 1e30, 1),
    ("float32", 2e-46, 1e-46, 3e-46, 0.5),
    ("float32", 2e45, -3e50, 1e44, 7),
    ("float32", 0, 1e-20, 1e-30, 1e30),
    ("bfloat16", 0, 1, 1e-46, 3e21),
    ("float16", 0, 1, 1e-7, 1e5),
    ("float16", 0, 1, 1e6, 1e-7),
    ("float16", 1e-6, 0, 1e-8, 1),
    ("float16", 2e-7, 1e-7, 3e-8, 0.5),
]
SPELLINGS = {
    "numbers": lambda a, b, value, spacing: (a, b, value, spacing),
    "a listed value": lambda a, b, value, spacing: (a, b, [[value], [value]], spacing),
    "an array value": lambda a, b, value, spacing: (a, b, np.full((2, 1), value), spacing),
    "an array spacing": lambda a, b, value, spacing: (a, b, value, np.full((2, 1), spacing)),
    "all arrays": lambda *numbers: [np.full((2, 1), float(number)) for number in numbers],
}


def rule_of(a, b, value, spacing):
    if np.ndim(a) == 0 and (a, b) == (0, 1):
        return Neumann(value, spacing=spacing)
    return Robin(a, b, value, spacing=spacing)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_numbers_beyond_the_dtype_give_the_right_ghost_cells(backend, spelling):
    for dtype, a, b, value, spacing in BEYOND_THE_DTYPE:
        if not backend.has(dtype):
            continue
        # The second lane has cells as large as its ghosts, so that both terms count.
        size = float(ghost(a, b, value, spacing, 0))
        x = np.array([[0, 0], [-size / 4, -size / 2]]).astype(dtype)
        rule = rule_of(*SPELLINGS[spelling](a, b, value, spacing))
        padded = backend.host(anypad.pad(backend.array(x), {1: (0, 2)}, rule))
        assert padded.dtype == dtype
        exact = [
            [float(ghost(a, b, value, (2 * k - 1) * Fraction(spacing), lane[-k])) for k in (1, 2)]
            for lane in x.astype("float64").tolist()
        ]
        roundings = 8 if dtype == "float32" else 1
        tolerance = roundings * float(finfo(dtype).eps)
        np.testing.assert_allclose(padded[:, 2:].astype("float64"), exact, tolerance)


def test_a_tiny_dirichlet_value_is_rounded_only_in_its_ghost_cell(backend):
    backend.need("float16")
    value = 3.1e-5  # It is subnormal, and twice it is normal.
    padded = anypad.pad(backend.array(np.zeros(1, "float16")), (0, 1), Dirichlet(value))
    backend.check(padded, np.array([0, 2 * value], "float16"))


# The dtype of the array, that of the rule's own arrays, a, b, the value and the spacing.
OWN_ARRAYS = [
    *[(dtype, "float64", *numbers) for dtype, *numbers in BEYOND_THE_DTYPE],
    ("float32", "float64", 0, 1, 1e40, 1e-10),
    ("complex64", "float64", 0, 1, 1e-46, 3e21),
    ("float16", "float32", 0, 1, 1e-9, 1e6),
    ("float16", "float32", 0, 1, 1e6, 1e-7),
    ("float16", "int32", 0, 1000, 100000, 1),
    ("float32", "float32", 0, 1e-25, 1e-30, 1e25),
    ("float32", "float32", 0, 1e25, 1e30, 1e-25),
    ("float32", "float32", 1e-30, 1e30, 1e30, 1e-20),
]


@pytest.mark.parametrize("arrays", [(2,), (2, 3), (0, 1, 2, 3)], ids=["value", "spacing", "all"])
def test_the_librarys_own_arrays_are_scaled_before_they_are_cast(backend, arrays):
    for dtype, own, *numbers in OWN_ARRAYS:
        is_refused = len(arrays) == 1 and own == dtype  # Its factor is then a number out of range.
        needed = [dtype, own, "complex128" if dtype == "complex64" else own]
        if is_refused or not all(map(backend.has, needed)):
            continue
        a, b, value, spacing = numbers
        parts = [
            backend.array(np.full(1, number, own)) if index in arrays else number
            for index, number in enumerate(numbers)
        ]
        rule = Robin(*parts[:3], spacing=parts[3])
        padded = backend.host(anypad.pad(backend.array(np.zeros(1, dtype)), (0, 1), rule))
        assert padded.dtype == dtype
        exact = float(ghost(a, b, value, Fraction(spacing), 0))
        tolerance = 8 * float(finfo(dtype).eps)
        np.testing.assert_allclose(complex(padded[1]), exact, tolerance, err_msg=str(numbers))


@pytest.mark.parametrize("spacing", [1e46, np.full((1, 1), 1e46)], ids=["a number", "an array"])
def test_a_scaled_value_goes_wherever_another_does(backend, spacing):
    x, profile = sample((4, 5)), sample((4, 1), "float64", seed=1)
    tiny = {0: ("wrap", Neumann(3e-46, spacing=1e46)), 1: Neumann(profile * 1e-46, spacing=spacing)}
    usual = {0: ("wrap", Neumann(3)), 1: Neumann(profile)}
    weights = sample((3, 3), seed=2)
    for function in [
        lambda x, mode: anypad.pad(x, 2, mode),
        lambda x, mode: anypad.window(x, [(1, 6), (-2, 3)], mode),
        lambda x, mode: anypad.fill_halo(anypad.pad(x, 1), 1, mode),
        lambda x, mode: anypad.pad_adjoint(anypad.pad(x, 1, "edge"), 1, mode),
        lambda x, mode: anypad.correlate(x, weights, mode),
        lambda x, mode: anypad.correlate(x, {0: weights[0], 1: weights[1]}, mode),
    ]:
        backend.check(function(backend.array(x), tiny), function(x, usual), False, 100)


@pytest.mark.parametrize(
    "rule", [Neumann(1, spacing=1e40), Dirichlet(1e39), Neumann([1e45], spacing=[1e-3])], ids=str
)
def test_numbers_whose_ghost_cells_are_beyond_the_dtype_are_refused(backend, rule):
    with pytest.raises(OverflowError, match="outside float32's range"):
        anypad.pad(backend.array(np.ones(3, "float32")), 1, rule)


def test_a_number_beyond_the_dtype_is_refused_beside_an_array_that_is_not_read(backend):
    x, own = backend.array(np.ones(3, "float32")), backend.array(np.ones(1, "float32"))
    if isinstance(own, np.ndarray):
        pytest.skip("NumPy's arrays are read")
    for rule in (Neumann(1e-46, spacing=own), Neumann(own, spacing=1e-39), Robin([1e-46], 0, own)):
        with pytest.raises(OverflowError, match="outside float32's range"):
            anypad.pad(x, 1, rule)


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
