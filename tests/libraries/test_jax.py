"""JAX's transforms, weak types, export and sharding."""

import itertools

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import NamedSharding, PartitionSpec

import anypad
from anypad._adapters.jax.names import enable_x64
from anypad._engine.executors.compiled import compiled_once

from .. import oracle
from ..matrix import FAMILIES, assert_same, briefly, sample

LIBRARY = "jax"
WIDTHS = {1: (1, 2), 2: (4, 9)}


@pytest.mark.parametrize("mode", ["constant", "reflect", "median", "linear_ramp"])
def test_vmap(backend, mode):
    x = sample((2, 3, 5))
    result = jax.vmap(lambda row: anypad.pad(row, [(1, 2), (4, 9)], mode))(backend.array(x))
    backend.check(result, oracle.pad(x, WIDTHS, mode), False)


def test_a_traced_fill_value_is_batched_and_compiled_once(backend):
    x, traces = backend.array(np.zeros(1, "float32")), []

    @jax.jit
    def function(value):
        traces.append(value)
        return anypad.pad(x, (1, 0), constant_values=value)

    assert [function(value).tolist() for value in (1.0, 2.0)] == [[1, 0], [2, 0]]
    assert len(traces) == 1
    assert jax.vmap(function)(jnp.arange(2.0)).tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize("mode", ["constant", "reflect", ("wrap", anypad.Constant(7))], ids=str)
def test_a_window_is_not_compiled_anew_at_each_place(backend, mode):
    host, rule = sample((9, 11)), {0: mode, 1: "symmetric"}
    x, whole = backend.array(host), oracle.pad(host, {0: (30, 30), 1: (30, 30)}, rule)
    places, before = (
        itertools.product(range(-20, 20, 3), range(-2, 7)),
        compiled_once.cache_info().misses,
    )
    for row, column in places:
        box = anypad.window(x, [(row, row + 3), (column, column + 4)], rule)
        backend.check(box, whole[30 + row : 33 + row, 30 + column : 34 + column])
    assert compiled_once.cache_info().misses - before <= 6, (
        "once for each set of borders it touches"
    )


def test_a_window_passes_a_transfer_guard_and_keeps_automatic_shards():
    x = jnp.asarray(sample((4, 8)))
    with jax.transfer_guard("disallow"):
        box = anypad.window(x, {1: (-2, 10)}, "wrap")
    mesh = jax.sharding.Mesh(jax.devices("cpu"), ("columns",))
    x = jax.device_put(x, NamedSharding(mesh, PartitionSpec(None, "columns")))
    sharded = anypad.window(x, {1: (-2, 10)}, "wrap")
    assert sharded.sharding.spec == x.sharding.spec
    assert_same(np.asarray(sharded), np.asarray(box))


def test_nothing_traced_is_left_in_the_cache(backend):
    x = backend.array(sample(3))
    for mode in ("constant", anypad.Constant([2.0]), "reflect"):
        with jax.checking_leaks():
            inside = jax.jit(lambda mode=mode: anypad.pad(x, 1, mode))()
        backend.check(anypad.pad(x, 1, mode), np.asarray(inside))


@pytest.mark.parametrize("mode", ["constant", "reflect", "mean"])
def test_weak_types_stay_weak(backend, mode):
    for x in (jnp.full((3,), 2.0), jnp.full((3,), 2), jnp.full((3,), 2, "float32")):
        result = anypad.pad(x, 4, mode)
        assert (result.dtype, result.weak_type) == (x.dtype, x.weak_type)


def test_the_large_variant_does_take_the_path_of_long_rows(backend):
    traced = jax.make_jaxpr(lambda x: anypad.pad(x, 1, "wrap"))(backend.array(sample((3, 4))))
    on_cpu = jax.default_backend() == "cpu"
    assert ("dynamic_update_slice" in str(traced)) == (backend.variant == "large" and on_cpu)


@pytest.mark.parametrize("fill", [0, -0.0, np.nan])
def test_a_traced_constant_pad_is_jaxs_own(backend, fill):
    def function(x):
        return anypad.pad(x, WIDTHS, constant_values=fill)

    host = sample((2, 3, 5))
    x, symbolic = backend.array(host), jax.export.symbolic_shape("b, h, w")
    for shape in (x.shape, symbolic):
        steps = jax.make_jaxpr(function)(jax.ShapeDtypeStruct(shape, x.dtype)).eqns
        assert [step.primitive.name for step in steps] == ["pad"]
    backend.check(jax.jit(function)(x), function(host))
    assert_same(np.asarray(jax.grad(lambda x: function(x).sum())(x)), np.ones_like(host))
    assert jax.jit(function)(jnp.full((1, 1, 1), 2.0)).weak_type


def test_a_traced_width_is_a_clear_error():
    for width in (1, jnp.array([1, 2])):
        with pytest.raises(TypeError, match="static_argnames"):
            jax.jit(anypad.pad)(jnp.ones(3), width)


def test_equal_rules_share_a_compilation():
    traces = []
    function = jax.jit(lambda x, mode: traces.append(1) or anypad.pad(x, 1, mode), static_argnums=1)
    for value in (0.0, 0.0, -0.0):
        function(jnp.ones(2), anypad.Constant(value))
    assert len(traces) == 2


@pytest.mark.parametrize("mode", briefly([*oracle.MODES, "odd"], [*FAMILIES, "odd"]))
def test_export_with_symbolic_sizes(mode):
    options = {"mode": "reflect", "reflect_type": "odd"} if mode == "odd" else {"mode": mode}
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, h, w"), "float32")
    exported = jax.export.export(jax.jit(lambda x: anypad.pad(x, WIDTHS, **options)))(spec)
    assert exported.out_avals[0].shape == anypad.padded_shape(spec.shape, WIDTHS)
    for x in (sample((1, 1, 2)), sample((2, 5, 12))):
        assert_same(np.asarray(exported.call(x)), oracle.pad(x, WIDTHS, **options), False, 100)


def test_export_with_widths_from_symbolic_sizes():
    def function(x):
        return anypad.pad(x, anypad.widths.to_multiple(x.shape, 4, side="both"), "reflect")

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), "float32")
    exported = jax.export.export(jax.jit(function))(spec)
    for x in (sample(5), sample(8)):
        assert_same(np.asarray(exported.call(x)), function(x))


def test_fill_halo_reuses_a_donated_buffer(backend):
    refresh = jax.jit(lambda x: anypad.fill_halo(x, 1, "wrap"), donate_argnums=0)
    host = sample((258, 258))
    buffer = backend.array(host) + 0
    address = buffer.unsafe_buffer_pointer()
    assert refresh.lower(buffer).compile().memory_analysis().temp_size_in_bytes < host.nbytes / 10
    result = refresh(buffer)
    assert result.unsafe_buffer_pointer() == address
    backend.check(result, np.pad(host[1:-1, 1:-1], 1, "wrap"))


@pytest.mark.parametrize(
    "eager",
    [
        lambda x: anypad.conv(x, [[[1, 2, 3]]], stride=2),
        lambda x: anypad.correlate(x, [1, 2, 3], "reflect"),
        lambda x: anypad.correlate(x, range(11), "reflect"),
    ],
)
def test_export_of_a_convolution(eager):
    function = jax.jit(eager)
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("1, 1, n"), "float32")
    exported = jax.export.export(function)(spec)
    for x in (sample((1, 1, 5)), sample((1, 1, 8))):
        assert_same(np.asarray(exported.call(x)), eager(x), False)


@pytest.mark.full
def test_derivatives_of_a_large_filter_do_not_grow_with_it(backend):
    x, kernel = jnp.asarray(sample((5, 6))), jnp.asarray(sample((3, 4), seed=1))

    def filtered(x, kernel):
        return anypad.correlate(x, kernel, "wrap")

    def transposed(kernel):
        return str(jax.make_jaxpr(jax.vjp(filtered, x, kernel)[1])(x)).count(" = ")

    if backend.variant != "partitioned":  # There an older XLA needs a gradient for each tap.
        assert transposed(jnp.ones((9, 9), "float32")) == transposed(kernel)
    expected = np.asarray(filtered(x, kernel))
    assert_same(np.asarray(jax.jvp(filtered, (x, kernel), (x, kernel))[1]), 2 * expected, False, 50)
    mixed = jax.jacfwd(jax.jacrev(filtered, 1))(x, kernel)
    assert_same(np.einsum("abijkl,ij,kl->ab", mixed, kernel, x), expected, False, 50)


def test_64_bit_arrays_keep_their_dtype_once_x64_is_off():
    host = np.array([[[2**40 + 1, 5, -(2**50), 7]]])
    with enable_x64(True):
        x = jnp.asarray(host)
    with enable_x64(False):
        for function in (
            lambda x: anypad.pad(x, {2: 1}, constant_values=2**41),
            lambda x: anypad.pad(x, {2: 1}, "mean"),
            lambda x: anypad.pad(x, {2: 1}, lambda vector, *_: vector),
            lambda x: anypad.pad_adjoint(x, {2: 1}, "wrap"),
            lambda x: anypad.unpad(x, {2: (0, 1)}),
            lambda x: anypad.stencil(lambda p: p[..., 2:], x, {2: 1}, "edge"),
            lambda x: anypad.conv(x, [[[1, 2]]]),
            lambda x: anypad.compat.torch_pad(x, (-1, 2), "circular"),
        ):
            assert_same(np.asarray(function(x)), function(host))
        assert not jax.config.jax_enable_x64


def test_a_fill_value_is_not_waited_for():
    x = jnp.ones(3)
    slow = jax.jit(lambda m, steps: jax.lax.fori_loop(0, steps, lambda _, a: a @ m, m).trace())
    for steps in (1, 300):  # The first round compiles everything.
        fill = slow(jnp.eye(400), steps)
        results = [anypad.pad(x, 1, constant_values=value) for value in (fill, (fill, 1))]
        pending = not fill.is_ready()
        assert [float(result[0]) for result in results] == [400, 400]
    assert pending


@pytest.mark.parametrize("mode", ["maximum", "minimum"])
def test_an_extreme_of_computed_cells_has_its_gradient_under_jit(mode):
    """XLA computes the wall's cells twice, and rounds them in two ways."""
    wall = anypad.Robin(2, 2 + sample((1, 8, 1)) / 2, sample((1, 1, 8), seed=1), spacing=0.5)
    modes = {0: ("constant", wall), 1: (anypad.Constant(1), mode), 2: "constant"}

    def gradient(x):
        result, backward = jax.vjp(jax.vmap(lambda one: anypad.pad(one, 1, modes)), x)
        return backward(jnp.sin(result))[0]

    x = sample((2, 8, 8, 8))
    np.testing.assert_allclose(jax.jit(gradient)(x), gradient(x), atol=1e-5)
    tied = jax.grad(lambda x: anypad.pad(x, (0, 1), mode)[-1])(jnp.ones(4))
    assert tied.tolist() == [0.25] * 4
