"""`correlate` on data as it comes: integers with `dtype`, and missing cells with `skip_nan`."""

from functools import reduce

import numpy as np
import pytest

import anypad
from anypad import Constant, Dirichlet, Neumann, Pole

from ..matrix import assert_same, briefly, sample
from .test_correlate import expected_of

NAN = np.nan
# Every sum of these with small integers is exact in float32, and some end in a half.
DENSE = np.array([[0.25, -0.5, 0], [1, 0.75, 0.5]])
APART = {1: np.array([0.5, 1]), 2: np.array([-0.25, 0.5, 0.75])}
BORDERS = {
    "zeros": {},
    "fills": {"constant_values": {1: (0.5, 300), 2: (-7.25, 1)}},
    "wrap": {"mode": "wrap"},
    "a fill and a wall": {"mode": {1: Constant(0.5), 2: (Dirichlet(-3), "reflect")}},
    "a wall and a fill": {"mode": {1: "extrapolate", 2: (Neumann(2), Constant(1000))}},
    "a colour": {"mode": Constant([[[0.5]], [[-2]]])},
    "statistics": {"mode": {1: "maximum", 2: "median"}},
    "a pole": {"mode": {1: Pole(2, sign=-1), 2: "wrap"}},
}


def dense(kernel):
    return reduce(np.multiply.outer, kernel.values()) if isinstance(kernel, dict) else kernel


def as_dtype(exact, dtype):
    if np.dtype(dtype).kind not in "iu":
        return exact.astype(dtype)
    limits = np.iinfo(dtype)
    cells = [min(max(round(cell), limits.min), limits.max) for cell in exact.ravel().tolist()]
    return np.array(cells, dtype).reshape(exact.shape)


def without_nan(x, kernel, axes=None, **keywords):
    """The definition, cell by cell."""
    kernel = np.asarray(dense(kernel))
    axes = range(x.ndim - kernel.ndim, x.ndim) if axes is None else axes
    widths = {i: ((k - 1) // 2, k // 2) for i, k in zip(axes, kernel.shape, strict=True)}
    padded = anypad.pad(x.astype(np.result_type(x, float)), widths, **keywords)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape, axes)
    result = np.full(x.shape, NAN, padded.dtype)
    for place in np.ndindex(x.shape):
        counts = ~np.isnan(windows[place])
        if kernel[counts].sum() != 0:
            scale = kernel.sum() / kernel[counts].sum()
            result[place] = (kernel * windows[place])[counts].sum() * scale
    return result


def with_holes(shape=(2, 5, 8), dtype="float32"):
    x = sample(shape, dtype)
    x[sample(shape, bool, 1)] = NAN
    x[0, 1:4, 2:6] = NAN
    return x


def test_the_fill_is_not_cut_to_the_arrays_dtype(backend):
    x = backend.array(np.array([1, 2, 3], "uint8"))
    result = anypad.correlate(x, [1, 1, 1], constant_values=0.1, dtype="float32")
    backend.check(result, np.array([3.1, 6, 5.1], "float32"), False)


@pytest.mark.parametrize("borders", BORDERS)
def test_integers_are_filtered_as_floats_and_rounded_to_even(backend, borders):
    x = sample((2, 5, 22), "uint8")
    for kernel in (DENSE, APART):
        exact = expected_of(x.astype(float), dense(kernel), **BORDERS[borders])
        assert (exact % 1 == 0.5).any() and exact.max() > 255
        for _ in range(2):  # The second time, the C kernel finds the request by itself.
            result = anypad.correlate(backend.array(x), kernel, dtype="uint8", **BORDERS[borders])
            backend.check(result, as_dtype(exact, "uint8"))


PAIRS = [
    "bool float32", "bool uint8", "uint8 int16", "uint8 float64", "int8 int8", "uint16 uint16",
    "uint16 uint8", "int16 float32", "int16 uint16", "int32 int32", "int32 float32", "uint32 int8",
    "int64 int64", "float32 uint8", "float32 int32", "float32 uint64", "float32 float16",
    "float16 float32", "float64 float32", "float64 int16", "uint8 complex64", "uint8 bfloat16",
]  # fmt: skip


@pytest.mark.parametrize("pair", PAIRS)
def test_any_dtype_to_any_other(backend, pair):
    source, target = pair.split()
    backend.need(source)
    backend.need(target)
    x = sample((2, 3, 37), "int16" if source[-2:] in ("32", "64") else source).astype(source)
    x = x % 1024 if source == "uint32" or target == "float16" else x
    result = anypad.correlate(backend.array(x), DENSE, "reflect", dtype=target)
    backend.check(result, as_dtype(expected_of(x.astype(float), DENSE, "reflect"), target))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "uint32", "int64", "uint64"])
def test_an_integer_result_is_clipped_and_nan_is_zero(backend, dtype):
    backend.need(dtype)
    x = np.array([1e30, -1e30, np.inf, -np.inf, NAN, 2.5, 3.5, -0.5] * 5, "float32")
    limits = np.iinfo(dtype)
    expected = np.array([limits.max, limits.min, limits.max, limits.min, 0, 2, 4, 0] * 5, dtype)
    backend.check(anypad.correlate(backend.array(x), [1], dtype=dtype), expected)


def test_wide_integers_keep_their_digits(backend):
    backend.need("complex128")  # MLX has float64 on some devices only, and so never widens to it.
    x = np.array([2**30 + 1, 2**30 + 4, 2**30 + 9], "int32")
    result = anypad.correlate(backend.array(x), [-1, 1], "edge", dtype="float32")
    backend.check(result, np.array([3, 5, 0], "float32"))


def test_spellings_of_a_dtype(backend):
    x = backend.array(np.array([1, 2, 200], "uint8"))
    for dtype in (x.dtype, "uint8", "u1", np.uint8, np.dtype("uint8")) * 2:
        backend.check(anypad.correlate(x, [1, 1.5], dtype=dtype), np.array([4, 255, 200], "uint8"))
    assert backend.host(anypad.correlate(x, [0.5], dtype=float)).tolist() == [0.5, 1, 100]


def test_weights_and_fills_of_the_images_own_dtype(backend):
    x = sample((4, 9), "int16")
    kernel = np.array([[1, 2], [0, -1]], "int16")
    expected = as_dtype(expected_of(x.astype(float), kernel, constant_values=7), "float32")
    for fill in (7, backend.array(np.array(7, "int16")), 7):
        result = anypad.correlate(
            backend.array(x), backend.array(kernel), Constant(fill), dtype="float32"
        )
        backend.check(result, expected)


@pytest.mark.parametrize("mode", ["wrap", "mean"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_out_has_the_results_dtype(backend, mode, dtype):
    if not backend.mutable:
        pytest.skip("the library's arrays are immutable")
    x = sample((4, 4), "int8")
    expected = as_dtype(expected_of(x.astype(float), DENSE, mode), dtype)
    for _ in range(2):
        out = backend.array(np.zeros((4, 4), dtype))
        assert anypad.correlate(backend.array(x), DENSE, mode, dtype=dtype, out=out) is out
        backend.check(out, expected)
        with pytest.raises(TypeError, match="out has dtype"):
            anypad.correlate(backend.array(x), DENSE, mode, dtype=dtype, out=backend.array(x))


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        ("uint8", {}, "give dtype='float32'"),
        ("bool", {"skip_nan": True}, "give dtype='float32'"),
        ("uint8", {"dtype": "bool"}, "a filter gives numbers"),
        ("uint8", {"dtype": "floot"}, "dtype is 'floot'"),
        ("uint8", {"dtype": 8}, "dtype is 8"),
        ("uint8", {"dtype": ["uint8"]}, "dtype is"),
        ("uint8", {"dtype": "U3"}, "dtype for numbers"),
        ("complex64", {"dtype": "float32"}, "give a complex one"),
        ("float32", {"skip_nan": "no"}, "True or False"),
    ],
    ids=str,
)
def test_what_is_refused(backend, source, keywords, message):
    with pytest.raises(TypeError, match=message):
        anypad.correlate(backend.array(sample(4, source)), [1, 2], **keywords)


def test_a_mean_that_leaves_out_holes_and_the_outside(backend):
    x = backend.array(np.array([1, NAN, 4, 8], "float32"))
    result = anypad.correlate(x, [1 / 3] * 3, constant_values=NAN, skip_nan=True)
    backend.check(result, np.array([1, 2.5, 6, 6], "float32"), False)
    x = backend.array(np.array([1, 2, 4, 250], "uint8"))
    result = anypad.correlate(x, [1 / 3] * 3, constant_values=NAN, skip_nan=True, dtype="uint8")
    backend.check(result, np.array([2, 2, 85, 127], "uint8"), False)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("borders", [*BORDERS, "outside"])
def test_missing_cells_count_for_nothing(backend, borders):
    x = with_holes()
    keywords = BORDERS.get(borders, {"constant_values": NAN})
    for kernel in (DENSE, APART) * 2:
        expected = without_nan(x, kernel, **keywords).astype("float32")
        assert np.isnan(expected).any() and np.isfinite(expected).sum() > 30
        result = anypad.correlate(backend.array(x), kernel, skip_nan=True, **keywords)
        backend.check(result, expected, False)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
def test_missing_cells_of_other_dtypes(backend, dtype):
    backend.need(dtype)
    x = with_holes(dtype=dtype)
    result = anypad.correlate(backend.array(x), DENSE, "edge", skip_nan=True)
    backend.check(result, without_nan(x, DENSE, mode="edge").astype(dtype), False)


@pytest.mark.parametrize(
    "kernel", [[1, -2, 1], [0.1, 0.2, -0.3], [0], {0: [1], 1: [1, -1]}], ids=str
)
def test_a_kernel_that_sums_to_zero_cannot_skip(backend, kernel):
    x = backend.array(sample((3, 4)))
    for good in ([1, 2, 3], {0: [1], 1: [1, 1]}):
        anypad.correlate(x, good, skip_nan=True)
    with pytest.raises(ValueError, match="sums to 0"):
        anypad.correlate(x, kernel, skip_nan=True)
    if backend.has("float64") and not isinstance(kernel, dict):
        with pytest.raises(ValueError, match="sums to 0"):
            anypad.correlate(x, np.array(kernel, "float32"), skip_nan=True, dtype="float64")


def test_taps_that_cancel_or_all_but_vanish_give_nan(backend):
    x = backend.array(np.array([1, 2, 3, NAN], "float32"))
    result = anypad.correlate(x, [0.1, 0.6, -0.7, 1], "wrap", skip_nan=True)
    assert np.isnan(backend.host(result)).tolist() == [False, True, False, False]
    x = backend.array(np.array([5, NAN, NAN], "float32"))
    for tail, beside in [(1e-15, 5), (1e-25, NAN), (1e-40, NAN)]:
        result = anypad.correlate(x, [tail, 1, tail], "edge", skip_nan=True)
        backend.check(result, np.array([5, beside, NAN], "float32"), False)


def test_the_tails_of_a_bell_have_finite_gradients(backend):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    x = np.where(abs(np.arange(40) - 20) < 14, NAN, 100).astype("float32")
    bell = np.exp(-(np.arange(-14, 15) ** 2) / 2).astype("float32")
    results = backend.vjp(
        lambda x, kernel: anypad.correlate(x, kernel, "edge", skip_nan=True),
        [backend.array(x), backend.array(bell)],
        backend.array(np.ones(40, "float32")),
    )
    assert all(np.isfinite(backend.host(result)).all() for result in results)


def test_such_a_kernel_that_cannot_be_read_gives_nan(backend):
    x = backend.array(sample(4))
    try:
        result = anypad.correlate(x, backend.array(np.array([1, -1], "f")), skip_nan=True)
    except ValueError as error:
        assert "sums to 0" in str(error)
    else:
        assert np.isnan(backend.host(result)).all()


def test_such_a_kernel_never_gives_integers(backend):
    def run(x, kernel):
        return anypad.correlate(x, kernel, skip_nan=True, dtype="uint8")

    arrays = backend.array(sample(4)), backend.array(np.array([1, -1], "float32"))
    message = "sums? to 0"
    with pytest.raises((ValueError, TypeError), match=message):
        run(*arrays)
    if backend.compile is not None:
        # Each compiler has its own type of error.
        with pytest.raises(Exception, match=backend.hidden_error or message):
            backend.compile(run)(*arrays)


MODES = ["reflect", "constant", "linear_ramp", "mean", "maximum", "median"]


@pytest.mark.parametrize("mode", briefly(MODES, ["constant", "maximum"]))
def test_gradients_beside_missing_cells_are_finite_and_right(backend, mode):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    keywords = {"mode": mode, **({"constant_values": NAN} if mode == "constant" else {})}
    hosts = [sample((4, 6)), np.abs(sample((2, 3), seed=1)) + 1]
    hosts[0][:2, :3] = NAN
    grad = sample((4, 6), seed=2)

    def ours(x, kernel):
        return anypad.correlate(x, kernel, skip_nan=True, **keywords)

    def loss(x, kernel):
        return np.nansum(without_nan(x, kernel, **keywords) * grad)

    results = backend.vjp(ours, [backend.array(host) for host in hosts], backend.array(grad))
    wide = [host.astype(float) for host in hosts]
    for i, host in enumerate(wide):
        steps = 1e-6 * np.eye(host.size).reshape(-1, *host.shape)
        changes = [loss(*wide[:i], host + step, *wide[i + 1 :]) - loss(*wide) for step in steps]
        expected = np.reshape(changes, host.shape) * 1e6
        assert_same(backend.host(results[i]), expected.astype("float32"), False, 100)


def test_the_kernel_gets_a_gradient_from_an_integer_image(backend):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    x = backend.array(np.array([1, 2, 4], "uint8"))
    (result,) = backend.vjp(
        lambda kernel: anypad.correlate(x, kernel, "edge", dtype="float32"),
        [backend.array(sample(2))],
        backend.array(np.ones(3, "float32")),
    )
    backend.check(result, np.array([7, 10], "float32"))


def test_a_coefficient_beside_missing_cells_has_a_finite_gradient(backend):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    x = backend.array(np.array([NAN, 2, 4], "float32"))
    (result,) = backend.vjp(
        lambda spacing: anypad.correlate(x, [1, 1, 1], Neumann(3, spacing=spacing), skip_nan=True),
        [backend.array(np.array(1, "float32"))],
        backend.array(np.ones(3, "float32")),
    )
    backend.check(result, np.array(3, "float32"), False)
