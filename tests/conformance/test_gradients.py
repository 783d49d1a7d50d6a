"""`pad_adjoint` is the transpose of `pad`, and every library's autograd agrees with the oracle."""

import numpy as np
import pytest

import anypad

from .. import oracle
from ..calls import LINEAR, RULES, Weighted, calls, floats, for_each
from ..matrix import sample


def transposed(call, grad):
    """The oracle's Jacobian, column by column, applied to grad from the left."""
    zero = call.expected(np.zeros(call.x.shape))
    units = np.eye(call.x.size).reshape(-1, *call.x.shape)
    columns = [np.vdot(call.expected(unit) - zero, grad) for unit in units]
    return np.reshape(columns, call.x.shape).astype(grad.dtype)


def small(strategy):
    return strategy.filter(lambda call: call.x.size * call.expected().size < 4000)


def test_the_adjoint_is_the_transpose(backend):
    @for_each(backend, small(calls(floats(backend), [*LINEAR, *RULES])), 60)
    def _(call):
        grad = sample(call.expected().shape, call.x.dtype, 1)
        result = anypad.pad_adjoint(backend.array(grad), call.widths, call.mode, **call.options)
        expected = transposed(call, grad)
        backend.check(result, expected, False, 50 * np.abs(expected).max(initial=1))


@pytest.mark.parametrize("mode", [*oracle.COPYING, "antisymmetric", "extrapolate"])
def test_the_dot_product_identity(backend, mode):
    widths, rng = {0: (1, 0), 2: (2, 11), 3: 1}, np.random.default_rng(0)
    chosen = {"reflect": "int32", "wrap": "complex64"}.get(mode, "float32")
    for dtype in backend.some(["int32", "float32", "complex64"], [chosen]):
        x = rng.integers(-9, 9, (2, 3, 4, 70)).astype(dtype)
        grad = rng.integers(-9, 9, anypad.padded_shape(x.shape, widths)).astype(dtype)
        padded = backend.host(anypad.pad(backend.array(x), widths, mode))
        folded = backend.host(anypad.pad_adjoint(backend.array(grad), widths, mode))
        assert np.vdot(padded.astype(complex), grad) == np.vdot(x.astype(complex), folded)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "complex128"])
@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
def test_narrow_borders_of_a_strided_gradient(backend, mode, dtype):
    backend.need(dtype)
    widths, grad = {1: (1, 2), 2: (3, 0)}, np.random.default_rng(0).integers(-9, 9, (3, 9, 80, 4))
    expected = anypad.pad_adjoint(grad, widths, mode).astype(dtype)
    array = backend.array(grad.astype(dtype))
    backend.check(anypad.pad_adjoint(array, widths, mode), expected)
    backend.check(anypad.pad_adjoint(array[..., 1::2], widths, mode), expected[..., 1::2])


@pytest.mark.parametrize("mode", ["maximum", "median", "minimum", Weighted(1), np.sum])
def test_the_adjoint_refuses_what_is_not_linear(backend, mode):
    with pytest.raises(ValueError, match=r"linear or affine|sole mode of pad"):
        anypad.pad_adjoint(backend.array(sample(5)), 1, mode)


@pytest.fixture
def differentiable(backend):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    return backend


def test_autograd_gives_the_transpose(differentiable):
    backend = differentiable

    @for_each(backend, small(calls(floats(backend), [*LINEAR, *RULES, "user"])), 40)
    def _(call):
        grad = sample(call.expected().shape, call.x.dtype, 1)
        (result,) = backend.vjp(call.pad, [backend.array(call.x)], backend.array(grad))
        expected = transposed(call, grad)
        backend.check(result, expected, False, 50 * np.abs(expected).max(initial=1))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("maximum", [1, 1, 4, 1]), ("minimum", [1, 4, 1, 1]), ("median", [2.5, 1, 1, 2.5])],
)
def test_an_order_statistic_sends_its_gradient_to_the_chosen_cells(differentiable, mode, expected):
    x, ones = [differentiable.array(np.array(v, "float32")) for v in ([3, 1, 7, 4], [1] * 7)]
    (result,) = differentiable.vjp(lambda x: anypad.pad(x, (1, 2), mode), [x], ones)
    differentiable.check(result, np.array(expected, "float32"))


@pytest.mark.parametrize(
    ("keywords", "shape", "expected"),
    [
        (lambda v: {"constant_values": v}, (), 6),
        (lambda v: {"mode": "linear_ramp", "end_values": v}, (), 5),
        (lambda v: {"mode": anypad.Constant(v)}, (2, 1), 3),
        (lambda v: {"mode": anypad.Dirichlet(v)}, (2, 1), 6),
        (lambda v: {"mode": anypad.Neumann(v, spacing=2)}, (2, 1), 10),
    ],
)
def test_a_value_alone_receives_its_gradient(differentiable, keywords, shape, expected):
    x, value = differentiable.array(sample((2, 3))), differentiable.array(sample(shape))
    ones = differentiable.array(np.ones((2, 6), "float32"))
    (result,) = differentiable.vjp(
        lambda v: anypad.pad(x, {1: (1, 2)}, **keywords(v)), [value], ones
    )
    differentiable.check(result, np.full(shape, expected, "float32"), exact=False)


@pytest.mark.own_size
@pytest.mark.parametrize(
    ("inner", "widths", "mode"),
    [
        ((1,), {0: (10**6, 10**6)}, "edge"),
        ((2, 2), {0: (0, 400_000)}, "wrap"),
        ((1, 1, 1), dict.fromkeys(range(3), (0, 99)), "edge"),
    ],
    ids=["one row", "an outer axis", "a corner"],
)
def test_a_long_sum_keeps_its_digits(backend, inner, widths, mode):
    shape = anypad.padded_shape(inner, widths)
    result = anypad.pad_adjoint(backend.array(np.full(shape, 0.1, "float32")), widths, mode)
    expected = np.full(inner, 0.1 * np.prod(shape) / np.prod(inner))
    np.testing.assert_allclose(backend.host(result), expected, 2e-5)


@pytest.mark.parametrize("compiled", [False, True])
def test_many_copies_of_a_narrow_float_have_their_whole_gradient(backend, compiled):
    backend.need("bfloat16")
    if backend.vjp is None or (
        compiled and (backend.name != "torch" or backend.variant != "kernel")
    ):
        pytest.skip("no gradients, or no compiler that chooses other operators")

    def copies(x):
        windows = [anypad.window(x, (0, 1024), mode) for mode in ("edge", "wrap")]
        return sum([anypad.pad(x, (0, 1022), mode) for mode in ("edge", "wrap")] + windows)

    function = backend.compile(copies) if compiled else copies
    x, ones = np.ones(2, "bfloat16"), np.ones(1024, "bfloat16")
    (result,) = backend.vjp(function, [backend.array(x)], backend.array(ones))
    backend.check(result, np.array([1026, 3070], "bfloat16"), False)
