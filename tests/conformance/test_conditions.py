"""Boundary conditions with exact corners, and with coefficients that are arrays."""

import numpy as np
import pytest

import anypad
from anypad import Dirichlet, Neumann, Robin
from anypad._adapters import adapter_for

from .. import oracle
from ..matrix import sample
from .test_stencil import corners


def centres(n, width=0):
    return (np.arange(-width, n + width) + 0.5) / n


def test_a_value_of_the_padded_length_makes_a_linear_field_exact(backend):
    x, y = centres(3, 2)[:, None], centres(4, 2)
    plane, widths = (2 * x + 3 * y).astype("float32"), {0: (2, 2), 1: (2, 2)}
    inner, along = anypad.unpad(plane, 2), backend.array(2 * x.astype("float32"))
    # On the last side, b is 1 or 2 by the unpadded row, and the value is by the padded one.
    b = np.array([[1.0], [2], [2]])
    last = Robin(1, b, 2 * x + 3 + 3 * np.pad(b, [(2, 2), (0, 0)], "edge"), spacing=1 / 4)
    array, ends = backend.array(inner), (Dirichlet(3 * y[2:-2]), Neumann(2, spacing=1 / 3))
    for rule in (last, Dirichlet(along + 3)):
        mode = {0: ends, 1: (Dirichlet(along), rule)}
        backend.check(anypad.pad(array, 2, mode), plane, False, 20)
        backend.check(anypad.fill_halo(anypad.pad(array, 2), 2, mode), plane, False, 20)
        result = anypad.stencil(corners(widths), array, 2, mode)
        backend.check(result, corners(widths)(plane), False, 20)


def test_a_windows_value_has_the_length_of_the_pad_that_covers_it(backend):
    x, value = sample((3, 2)), sample((5, 1), seed=1)
    for rule in (
        anypad.Constant(value),
        Neumann(1, spacing=value + 2),
        Neumann(value, spacing=[[1], [2], [3]]),
    ):
        mode = {0: "edge", 1: rule}
        padded = oracle.pad(x, {0: (2, 0), 1: (0, 1)}, mode)
        for stop in (-1, 1, 3):
            result = anypad.window(backend.array(x), [(-2, stop), (1, 3)], mode)
            backend.check(result, padded[: stop + 2, 1:], False)


def test_only_an_earlier_axis_may_have_its_padded_length(backend):
    x = backend.array(sample((3, 3)))
    with pytest.raises(ValueError, match=r"does not broadcast to \(1, 3\)"):
        anypad.pad(x, 1, {0: Dirichlet(np.ones(5)), 1: "edge"})
    with pytest.raises(ValueError, match="give axis 0 its padded size, 5"):
        anypad.pad(x, 1, {0: "edge", 1: Dirichlet(np.ones((4, 1)))})


def field(x, y):
    return np.sin(x + 1) * np.exp(y)


def unpadded(n, y):
    return field(centres(n), y)


def sampled_beyond_the_ends(n, y):
    return field(centres(n, 1), y)


def padded_by_the_conditions(n, y):
    return anypad.pad(unpadded(n, y), 1, (Dirichlet(field(0, y)), Dirichlet(field(1, y))))


@pytest.mark.parametrize(
    ("profile", "largest", "mean"),
    [(unpadded, -1, 1), (sampled_beyond_the_ends, 0, 2), (padded_by_the_conditions, 1, 2)],
)
def test_the_order_at_which_a_cross_derivative_converges(profile, largest, mean):
    errors = []
    for n in (64, 128):
        c = centres(n)
        mode = {
            0: (Dirichlet(field(0, c)), Dirichlet(field(1, c))),
            1: (Dirichlet(profile(n, 0)[:, None]), Dirichlet(profile(n, 1)[:, None])),
        }
        p = anypad.pad(field(c[:, None], c), 1, mode)
        derivative = (p[2:, 2:] - p[2:, :-2] - p[:-2, 2:] + p[:-2, :-2]) * n * n / 4
        error = np.abs(derivative - np.cos(c[:, None] + 1) * np.exp(c))
        errors.append([error.max(), error.mean()])
    np.testing.assert_allclose(np.log2(np.divide(*errors)), [largest, mean], atol=0.1)


@pytest.mark.parametrize("shape", [(), (3, 1)], ids=["one", "a profile"])
def test_every_number_of_a_condition_receives_its_gradient(backend, shape):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    x, widths, grad = sample((3, 4), "float64"), {0: (1, 0), 1: (2, 1)}, sample((4, 7), seed=1)
    numbers = [np.asarray(2 + sample(shape, "float64", seed)) for seed in range(4)]

    def mode(a, b, value, spacing):
        return {0: "wrap", 1: (Robin(a, b, value, spacing=spacing), Neumann(b, spacing=spacing))}

    def loss(i, step):
        moved = [number + step * (k == i) for k, number in enumerate(numbers)]
        return np.vdot(oracle.pad(x, widths, mode(*moved)), grad)

    array, *given = [backend.array(one.astype("float32")) for one in (x, *numbers)]
    results = backend.vjp(
        lambda *v: anypad.pad(array, widths, mode(*v)), given, backend.array(grad)
    )
    for i, result in enumerate(results):
        steps = 1e-6 * np.eye(numbers[i].size).reshape(-1, *shape)
        expected = np.reshape([(loss(i, step) - loss(i, -step)) / 2e-6 for step in steps], shape)
        backend.check(result, expected.astype("float32"), False, 200)


def test_the_adjoint_conjugates_an_array_of_coefficients(backend):
    backend.need("complex64")
    x, grad = sample((3, 4), "complex64"), sample((3, 7), "complex64", 1)
    rule = Robin(backend.array(sample((3, 1), "complex64", 2)), 3, 0)
    padded = backend.host(anypad.pad(backend.array(x), {1: (1, 2)}, rule))
    folded = backend.host(anypad.pad_adjoint(backend.array(grad), {1: (1, 2)}, rule))
    assert np.vdot(x, folded) == pytest.approx(np.vdot(padded, grad), rel=1e-5)


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (lambda: Neumann(spacing=[[1], [0], [1]]), ValueError, "must be positive"),
        (lambda: Neumann(spacing=np.array([1j])), ValueError, "must be positive"),
        (lambda: Robin(np.array([np.inf]), 1, 0), ValueError, "must be finite"),
        (lambda: Robin(np.array(["1"]), 1, 0), TypeError, "a must be made of numbers"),
        (lambda: Robin([1, [2]], 1, 0), ValueError, "a has rows of different lengths"),
        (lambda: Robin(None, 1, 0), TypeError, "a must be a number"),
        (lambda: Robin([[1], [0], [1]], 0, 0), ValueError, "imposes nothing"),
        (lambda: Robin(2, np.array([[1], [-3], [-5]]), 0), ValueError, "singular.*ghost cell 2"),
        (lambda: Robin([1j], 1, 0), ValueError, "no imaginary part"),
        (lambda: Robin(1, [1, 2], 0), ValueError, "Robin's b has shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_coefficient_is_named_and_the_buffer_untouched(backend, rule, error, message):
    host = sample((5, 6))
    buffer = backend.array(host)
    with pytest.raises(error, match=message):
        anypad.fill_halo(buffer, {0: 1, 1: 2}, {0: "wrap", 1: rule()})
    backend.check(buffer, host)


def test_a_coefficient_in_host_memory_is_checked_whichever_librarys_it_is(backend):
    def own(*numbers):
        return backend.array(np.array(numbers, "float32"))

    lib, x = adapter_for(own(1, 2, 4))
    if backend.name != "numpy" and lib.host_cells(x) is None:
        pytest.skip("its arrays are not read")
    for rule, message in [
        (lambda: Neumann(1, spacing=own(-1)), "spacing .* positive"),
        (lambda: Robin(own(2), -1, 1), "singular.*ghost cell 1"),
        (lambda: Robin(own(0), own(0), 1), "singular"),
        (lambda: Robin(1, own(np.inf), 1), "b .* finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            anypad.pad(x, 1, rule())
