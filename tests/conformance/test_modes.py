"""Every mode gives the oracle's values, for any dtype, rank, width and memory layout."""

import json
from pathlib import Path

import numpy as np
import pytest

import anypad

from .. import oracle
from ..calls import RULES, calls, everyday, floats, for_each
from ..matrix import sample

LINES = (Path(__file__).parents[1] / "data/hard_cases.jsonl").read_text().splitlines()
CASES = [json.loads(line) for line in LINES]
WITH_ODD = [*oracle.MODES, "reflect odd", "symmetric odd"]


def split(mode):
    mode, _, odd = mode.partition(" ")
    return mode, {"reflect_type": "odd"} if odd else {}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_calls_that_other_libraries_get_wrong(backend, case):
    backend.need(case["dtype"])
    x = backend.array(np.array(case["array"], case["dtype"]))
    options = {key: np.nan if value == "nan" else value for key, value in case["options"].items()}
    if "raises" in case:
        with pytest.raises((OverflowError, ValueError)) as caught:
            anypad.pad(x, case["pad_width"], case["mode"], **options)
        assert caught.type.__name__ == case["raises"]
    else:
        result = anypad.pad(x, case["pad_width"], case["mode"], **options)
        backend.check(result, np.array(case["expected"], case["dtype"]))


@pytest.mark.parametrize("mode", WITH_ODD)
def test_every_mode_on_every_dtype(backend, mode):
    mode, options = split(mode)
    # Copying treats all dtypes alike, so one copying mode covers them. The other modes have a
    # path for each kind, and for narrow and wide types within it.
    kinds = ["bool", "int8", "uint32", "uint64", "float16", "float64", "complex64", "float8_e5m2"]
    copies = mode in oracle.COPYING and not options
    chosen = backend.dtypes if mode == "reflect" and copies else ["float32"] if copies else kinds
    for dtype in backend.some(backend.dtypes, chosen):
        if dtype == "bool" and mode in ("antisymmetric", "extrapolate"):
            continue
        x = sample((2, 4), dtype)
        result = anypad.pad(backend.array(x), {1: (2, 9)}, mode, **options)
        backend.check(result, oracle.pad(x, {1: (2, 9)}, mode, **options), copies)


def test_any_mix_of_copying_modes(backend):
    @for_each(backend, calls(backend.dtypes, oracle.COPYING, widest=12), 100)
    def _(call):
        call.check(backend, call.pad(backend.array(call.x)))


def test_any_mix_of_named_modes(backend):
    @for_each(backend, calls(everyday(backend), oracle.MODES), 100)
    def _(call):
        call.check(backend, call.pad(backend.array(call.x)))


def test_any_mix_with_rules(backend):
    @for_each(backend, calls(floats(backend), [*RULES, "user", "wrap", "mean", "constant"]), 60)
    def _(call):
        call.check(backend, call.pad(backend.array(call.x)))


@pytest.mark.parametrize("mode", oracle.COPYING)
def test_copying_keeps_every_bit(backend, mode):
    bits = np.array([0x7FC12345, 0x80000000, 0x00000001, 0xFF800000, 0xFFC00001], "uint32")
    x, options = bits.view("float32"), {"constant_values": -0.0} if mode == "constant" else {}
    result = anypad.pad(backend.array(x), (3, 7), mode, **options)
    backend.check(result, oracle.pad(x, {0: (3, 7)}, mode, **options))


@pytest.mark.parametrize("mode", oracle.COPYING)
def test_long_rows_and_wide_borders(backend, mode):
    for shape, widths in [
        ((5, 301), [(1, 2), (70, 3)]),
        ((9, 130, 3), [(2, 0), (17, 5), (0, 0)]),
        ((3, 2), [(0, 1), (2001, 3000)]),
    ]:
        for dtype in backend.some(["uint8", "float32"], ["uint8"]):
            x = sample(shape, dtype)
            backend.check(anypad.pad(backend.array(x), widths, mode), np.pad(x, widths, mode))


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "maximum"])
def test_nine_axes(backend, mode):
    x = sample((2, 1, 3, 1, 2, 1, 1, 2, 2), "int32")
    widths = [(i % 3 == 0, i % 4 == 0) for i in range(9)]
    widths = np.array(widths, int)
    backend.check(anypad.pad(backend.array(x), widths, mode), np.pad(x, widths, mode))


@pytest.mark.parametrize("mode", WITH_ODD)
def test_nothing_to_pad(backend, mode):
    mode, options = split(mode)
    for shape, widths, result in [((), 2, ()), ((2, 3), 0, (2, 3)), ((0, 3), {1: (1, 5)}, (0, 9))]:
        x = sample(shape)
        expected = x if x.size else np.empty(result, "float32")
        backend.check(anypad.pad(backend.array(x), widths, mode, **options), expected)


@pytest.mark.parametrize("mode", [*oracle.MODES, "empty"])
def test_only_a_fill_extends_an_empty_axis(backend, mode):
    x = backend.array(np.empty((2, 0), "float32"))
    if mode == "constant":
        backend.check(anypad.pad(x, 1, constant_values=4), np.full((4, 2), 4, "float32"))
    elif mode == "empty":
        assert anypad.pad(x, 1, mode).shape == (4, 2)
    else:
        with pytest.raises(ValueError, match="empty axis 1"):
            anypad.pad(x, 1, mode)


def test_empty_keeps_the_interior(backend):
    x = sample((2, 3))
    backend.check(anypad.unpad(anypad.pad(backend.array(x), (1, 7), "empty"), (1, 7)), x)


@pytest.mark.parametrize("mode", oracle.STATISTICS)
def test_statistics_propagate_nan(backend, mode):
    x = np.array([[1, np.nan, 2, 5, 0], [3, 1, 4, 1, 6], [np.inf, 1, 2, 3, 4]], "float32")
    result = anypad.pad(backend.array(x), {1: 1}, mode)
    np.testing.assert_array_equal(backend.host(result), np.pad(x, [(0, 0), (1, 1)], mode))


@pytest.mark.parametrize("mode", ["mean", "median", "linear_ramp"])
def test_integers_are_exact_at_the_ends_of_their_range(backend, mode):
    for dtype in [name for name in backend.dtypes if "int" in name]:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        x = np.array([[high, high - 1, high, high - 1], [low, high, low + 1, high]], dtype)
        options = {"end_values": (int(low), int(high))} if mode == "linear_ramp" else {}
        result = anypad.pad(backend.array(x), {1: (7, 3)}, mode, **options)
        backend.check(result, oracle.pad(x, {1: (7, 3)}, mode, **options))


def test_a_statistic_of_no_cells_is_nan_or_an_error(backend):
    x = backend.array(np.array([1, 2], "float32"))
    assert np.isnan(backend.host(anypad.pad(x, 1, "mean", stat_length=0))[[0, 3]]).all()
    with pytest.raises(ValueError, match="stat_length is 0"):
        anypad.pad(x, 1, "maximum", stat_length=0)


@pytest.mark.parametrize("mode", ["constant", "reflect", "wrap", "mean"])
def test_strided_input(backend, mode):
    host = sample((6, 5, 9))
    index = (slice(1, None, 2), slice(None), slice(2, 8, 3))
    result = anypad.pad(backend.array(host)[index], (1, 4), mode)
    backend.check(result, np.pad(host[index], (1, 4), mode), mode != "mean")


@pytest.mark.parametrize("width", [0, 1])
def test_the_result_shares_no_memory(backend, width):
    if not backend.mutable:
        pytest.skip("arrays are immutable")
    x = backend.array(sample(3))
    anypad.pad(x, width, "edge")[...] = 9
    backend.check(x, sample(3))


def test_a_function_may_return_its_vector(backend):
    seen = set()

    def doubled(vector, widths, axis, keywords):
        seen.add((widths, axis))
        return vector * keywords["factor"] + axis

    x = sample((2, 3, 2))
    result = anypad.pad(backend.array(x), {1: (1, 2)}, doubled, axis=(2, 1), factor=2)
    backend.check(result, (np.pad(x, [(0, 0), (1, 2), (0, 0)]) * 2 + 1) * 2 + 2, exact=False)
    assert seen == {((1, 2), 1), ((0, 0), 2)}


def test_a_function_may_write_into_its_vector(backend):
    def number(vector, widths, axis, keywords):
        if backend.mutable or backend.name == "dask":  # Dask hands over NumPy's vectors
            vector[: widths[0]] = axis + 5

    x = sample((2, 3))
    if backend.mutable or backend.name == "dask":
        backend.check(anypad.pad(backend.array(x), (2, 1), number), np.pad(x, (2, 1), number))
    else:
        with pytest.raises(TypeError, match="must return the padded vector"):
            anypad.pad(backend.array(x), (2, 1), number)
