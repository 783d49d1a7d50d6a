"""One grammar, the same errors and the same fill values on every library."""

from fractions import Fraction

import numpy as np
import pytest

import anypad

from ..matrix import sample

X = sample((2, 3, 5))
LAST = [(0, 0), (0, 0), (1, 7)]


@pytest.mark.parametrize(
    ("pad_width", "axis", "meaning"),
    [
        (2, None, 2),
        ((2,), None, 2),
        ([1, 7], None, (1, 7)),
        ([[1, 7]], None, (1, 7)),
        (np.uint8(2), None, 2),
        (np.array(2), None, 2),
        (np.array(LAST, "uint64"), None, LAST),
        ([[1], [0], [2]], None, [(1, 1), (0, 0), (2, 2)]),
        ({-1: (1, 7)}, None, LAST),
        ({np.int64(2): [1, 7], 0: 0}, None, LAST),
        ((1, 7), -1, LAST),
        ([(1, 7), (2, 0)], (2, 0), [(2, 0), (0, 0), (1, 7)]),
        ({2: (1, 7)}, [0, -1], LAST),
        (1, (), 0),
    ],
    ids=str,
)
def test_spellings_of_widths(backend, pad_width, axis, meaning):
    result = anypad.pad(backend.array(X), pad_width, "wrap", axis=axis)
    backend.check(result, np.pad(X, meaning, "wrap"))
    assert anypad.padded_shape(X.shape, pad_width, axis=axis) == result.shape
    backend.check(anypad.unpad(result, pad_width, axis=axis), X)


def test_widths_may_be_an_array_of_the_library(backend):
    widths = backend.array(np.array(LAST, "int32"))
    backend.check(anypad.pad(backend.array(X), widths), np.pad(X, LAST))


def test_axes_are_padded_in_ascending_order_however_they_are_named(backend):
    result = anypad.pad(backend.array(X), 1, axis=(2, 0), constant_values=[(1, 2), (3, 4)])
    widths = [(1, 1), (0, 0), (1, 1)]
    backend.check(result, np.pad(X, widths, constant_values=[(3, 4), (0, 0), (1, 2)]))


def test_an_axis_missing_from_an_options_dict_takes_the_default(backend):
    result = anypad.pad(backend.array(X), 1, constant_values={1: 4})
    backend.check(result, np.pad(X, 1, constant_values=[[0], [4], [0]]))


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        ([(1, -1)], {}, ValueError, "anypad.window"),
        ([1.0], {}, TypeError, "pad_width must be made of integers"),
        ([True], {}, TypeError, "pad_width must be made of integers"),
        ([None], {}, TypeError, "pad_width must be made of integers"),
        ([(1, 2, 3)], {}, ValueError, "pad_width has 3 values"),
        ([[(1, 1)] * 2], {}, ValueError, "2 pairs but the array has 3 axes"),
        ([(1, 2)], {"axis": (0, 1)}, ValueError, "sides or axes"),
        ([{3: 1}], {}, ValueError, "names axis 3"),
        ([{2: 1, -1: 1}], {}, ValueError, "an axis twice"),
        ([{0: 1}], {"axis": 1}, ValueError, "not among axis"),
        ([1], {"axis": (1, -2)}, ValueError, "an axis twice"),
        ([1, ("wrap", "edge")], {}, ValueError, "sides or axes"),
        ([1, {0: "wrap"}], {}, ValueError, "does not name axis 1"),
        ([0, "replicate"], {}, ValueError, "PyTorch's 'replicate' is 'edge'"),
        ([0, "mirror"], {}, ValueError, "'mirror' is 'reflect'"),
        ([0, "BORDER_REFLECT"], {}, ValueError, "is 'symmetric'"),
        ([0, "REFLECT"], {}, ValueError, "spelled 'reflect'"),
        ([0, anypad.Dirichlet], {}, ValueError, "give an instance"),
        ([0, "edge"], {"constant_values": 0}, ValueError, "constant_values is not used"),
        ([0], {"value": 1}, ValueError, "Unknown option 'value'"),
        ([0, "reflect"], {"reflect_type": "od"}, ValueError, "reflect_type is 'od'"),
        ([1], {"constant_values": (1, 2, 3)}, ValueError, "anypad.Constant"),
        ([1], {"constant_values": "1"}, TypeError, "constant_values must be a number"),
        ([1], {"constant_values": (None, 1)}, TypeError, "constant_values must be a number"),
        ([1, "mean"], {"stat_length": -1}, ValueError, "stat_length is -1"),
        ([2**40], {}, ValueError, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_their_cause(backend, arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        anypad.pad(backend.array(X), *arguments, **keywords)


@pytest.mark.parametrize(
    ("dtype", "value", "stored"),
    [
        ("uint64", 2**64 - 1, 2**64 - 1),
        ("int64", -(2**63), -(2**63)),
        ("uint32", np.uint32(2**32 - 1), 2**32 - 1),
        ("int8", -2.9, -2),
        ("uint8", True, 1),
        ("bool", 2, True),
        ("float32", Fraction(1, 4), 0.25),
        ("float32", 2 + 0j, 2),
        ("float32", -np.inf, -np.inf),
        ("float32", 2**60 + 2**36 + 1, 2**60 + 2**37),
        ("float64", 0.1, 0.1),
        ("float64", 1e300, 1e300),
        ("float16", 1 + 2**-11 + 2**-40, 1 + 2**-10),
        ("bfloat16", 1 + 2**-8 + 2**-40, 1 + 2**-7),
        ("complex64", 1 - 2j, 1 - 2j),
        ("uint8", 256, OverflowError),
        ("uint8", -1, OverflowError),
        ("int32", np.int64(2**31), OverflowError),
        ("float16", 70000, OverflowError),
        ("float32", 1e39, OverflowError),
        ("float32", 10**400, OverflowError),
        pytest.param("int8", 10**5000, OverflowError, id="too long to print"),
        ("int16", np.inf, ValueError),
        ("bool", np.nan, ValueError),
        ("float32", 1j, ValueError),
        ("float8_e4m3fn", np.inf, ValueError),
    ],
    ids=lambda value: str(value)[:24],
)
def test_fill_values_are_stored_exactly_or_refused(backend, dtype, value, stored):
    backend.need(dtype)
    x = backend.array(np.zeros(1, dtype))
    for keywords in ({"constant_values": value}, {"mode": anypad.Constant([value])}):
        if isinstance(stored, type):
            with pytest.raises(stored, match=r"(constant_values|Constant's value) is"):
                anypad.pad(x, (1, 0), **keywords)
        else:
            backend.check(anypad.pad(x, (1, 0), **keywords), np.array([stored, 0], dtype))


def test_a_fill_value_may_be_an_array_of_the_library(backend):
    value = backend.array(np.array([4, 5], "int32"))
    result = anypad.pad(backend.array(X), 1, constant_values=value)
    backend.check(result, np.pad(X, 1, constant_values=(4, 5)))


def test_a_cached_call_never_answers_for_another(backend):
    x = backend.array(np.ones(1, "float32"))
    for _ in range(2):
        for value in (0.0, -0.0, 0, False, 1, np.float32(-0.0), np.int32(-(2**31))):
            expected = np.array([value, 1, value], "float32")
            backend.check(anypad.pad(x, 1, constant_values=value), expected)
            backend.check(anypad.pad(x, 1, anypad.Constant(value)), expected)
        assert anypad.pad(x, 1).shape == anypad.pad(x, np.int64(1)).shape == (3,)
        for width in (1.0, True, np.int64(1).view("float64"), np.int64(1).tobytes()):
            with pytest.raises(TypeError, match="integers"):
                anypad.pad(x, width)


def test_arguments_are_read_anew_after_they_change(backend):
    x, widths, value = backend.array(np.ones(1, "float32")), [1, 0], np.array(2.0)
    anypad.pad(x, widths, constant_values=value)
    widths[1], value[...] = 1, 3
    backend.check(anypad.pad(x, widths, constant_values=value), np.array([3, 1, 3], "float32"))


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric", "wrap", ("wrap", "edge")])
def test_index_map_is_the_padded_range(backend, mode):
    for size, widths in [(1, (2, 1)), (3, (1, 7)), (4, 0), (0, 0)]:
        cells = anypad.index_map(size, widths, mode)
        assert all(type(cell) is int for cell in cells)
        backend.check(
            anypad.pad(backend.array(np.arange(size, dtype="int32")), widths, mode),
            np.array(cells, "int32"),
        )
        assert backend.host(anypad.index_map(size, widths, mode, xp=backend.xp)).tolist() == cells


def test_unpad_refuses_widths_that_leave_less_than_nothing(backend):
    assert anypad.unpad(backend.array(X), {2: (2, 3)}).shape == (2, 3, 0)
    with pytest.raises(ValueError, match="only 5 cells"):
        anypad.unpad(backend.array(X), {2: 3})


def test_unpad_is_a_view(backend):
    if not backend.has_views:
        pytest.skip("the library promises no views")
    x = backend.array(np.zeros(4, "int32"))
    anypad.unpad(x, (1, 0))[...] = 1
    backend.check(x, np.array([0, 1, 1, 1], "int32"))


@pytest.mark.parametrize("time", [np.datetime64("2020-01-01", "ns"), np.timedelta64(5, "ns")])
def test_a_time_is_no_number(backend, time):
    x = backend.array(np.zeros((2, 2), "float32"))
    anypad.pad(x, 1, constant_values=np.int64(1))  # A kept kernel must decline it too.
    for value in (time, np.array(time)):
        with pytest.raises(TypeError, match="must be a number"):
            anypad.pad(x, 1, constant_values=value)
    for value in (time, [time, time], np.array([time, time])):
        with pytest.raises(TypeError, match="must be a number"):
            anypad.pad(x, {0: 1}, anypad.Constant(value))
