"""Arrays on a mesh: values, gradients, sharding, and what the compiled program moves."""

import math
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import strategies as st
from jax.sharding import NamedSharding, PartitionSpec

import anypad

from .. import oracle
from ..calls import RULES, calls, for_each
from ..conformance.test_stencil import corners
from ..conformance.test_window import windows
from ..matrix import assert_same, briefly, sample

COLLECTIVE = re.compile(r" = (.*) (?:all-[a-z-]+|collective-[a-z-]+|reduce-scatter)\(")
ROWS, GRID = (("a", "b"),), ("a", "b")  # four shards of one axis, or two of each of two


RECENT = jax.__version_info__ >= (0, 7)
needs_recent = pytest.mark.skipif(not RECENT, reason="Only the values are promised before JAX 0.7.")


def sharded(host, spec, kind):
    mesh = jax.sharding.Mesh(np.reshape(jax.devices("cpu"), (2, 2)), ("a", "b"))
    if kind != "auto":
        pytest.importorskip("jax", minversion="0.7")
        types = jax.sharding.AxisType
        kinds = types.Explicit, types.Auto if kind == "mixed" else types.Explicit
        mesh = jax.sharding.Mesh(mesh.devices, mesh.axis_names, axis_types=kinds)
    return jax.device_put(host, NamedSharding(mesh, PartitionSpec(*spec)))


def sizes_in(text):
    shapes = re.findall(r"\w\[([\d,]*)\]", text)
    return [math.prod(map(int, re.findall(r"\d+", shape))) for shape in shapes]


def moved(compiled):
    """The cells that one device receives from all collectives of a program."""
    return sum(sizes_in(" ".join(COLLECTIVE.findall(compiled.as_text()))))


def compiled_for(function, *arrays):
    return jax.jit(function).lower(*arrays).compile()


def with_gradients(function):
    """The function's result, and the gradients of a sum of it that treats no two cells alike."""

    def both(*arrays):
        result, backward = jax.vjp(function, *arrays)
        return result, *backward(jnp.sin(result))

    return both


def like_one_device(function, host, spec, kind, *others, keeps=True):
    x = sharded(host, spec, kind)
    expected, actual = [jax.jit(with_gradients(function))(one, *others) for one in (host, x)]
    for own, usual in zip(actual, expected, strict=True):
        assert_same(np.asarray(own), np.asarray(usual), False, 1000 * np.abs(usual).max(initial=1))
    assert not keeps or actual[0].sharding.is_equivalent_to(x.sharding, x.ndim)


KINDS = pytest.mark.parametrize("kind", ["auto", "explicit"])
MAINLY_EXPLICIT = pytest.mark.parametrize("kind", briefly(["auto", "explicit"], ["explicit"]))


@KINDS
@pytest.mark.parametrize("mode", briefly(oracle.MODES))
def test_sharding_on_unpadded_axes_is_kept_with_no_communication(mode, kind):
    host, widths = sample((4, 6, 5, 7)), {2: (1, 2), 3: (4, 9)}
    x = sharded(host, "ab", kind)
    function = compiled_for(lambda x: anypad.pad(x, widths, mode), x)
    result = function(x)
    assert result.sharding.is_equivalent_to(x.sharding, 4)
    assert_same(np.asarray(result), oracle.pad(host, widths, mode), False, 100)
    text = function.as_text()
    assert not [op for op in ("all-gather", "all-reduce", "all-to-all", "collective") if op in text]


@KINDS
@pytest.mark.parametrize("mode", [*briefly(oracle.MODES), anypad.Dirichlet(1)], ids=str)
def test_a_padded_axis_may_be_sharded(mode, kind):
    host, widths = sample((4, 6)), {0: (1, 2), 1: (4, 6)}
    result = anypad.pad(sharded(host, "ab", kind), widths, mode)
    assert_same(np.asarray(result), oracle.pad(host, widths, mode), False, 100)


@KINDS
def test_the_other_functions_take_sharded_arrays(kind):
    host, weight = sample((4, 2, 6)), sample((3, 2, 3))
    for function in (
        lambda x: anypad.fill_halo(x, {2: (1, 2)}, "wrap"),
        lambda x: anypad.pad_adjoint(x, {2: (1, 2)}, "reflect"),
        lambda x: anypad.window(x, {2: (-2, 3)}, "reflect"),
        lambda x: anypad.unpad(x, {2: (1, 2)}),
        lambda x: anypad.conv(x, weight, mode="wrap"),
        lambda x: anypad.correlate(x, weight[0], "wrap"),
        lambda x: anypad.correlate(x, weight, "wrap"),
    ):
        result = function(sharded(host, ["a", None, "b"], kind))
        assert_same(np.asarray(result), function(host.copy()), False, 100)


SPECS = st.sampled_from([ROWS, GRID, ("b",), (None, "a"), (None, "b", "a")])


@KINDS
@pytest.mark.full
def test_random_stencils_and_pads(kind):
    cases = calls(
        ["float32"], [*oracle.MODES, *RULES, *["user"] * (kind == "auto")], 6, sizes=(4, 8, 12)
    )

    @for_each(None, st.tuples(cases, SPECS), 150)
    def _(example):
        call, spec = example
        x, fn = sharded(call.x, spec[: call.x.ndim], kind), corners(call.widths)
        stencil = lambda x: anypad.stencil(fn, x, call.widths, call.mode, **call.options)  # noqa: E731
        scale, expected = 20 * np.abs(call.expected()).max(), call.expected()
        assert_same(np.asarray(call.pad(x)), expected, call.copies, scale)
        result = jax.jit(stencil)(x) if kind == "explicit" else stencil(x)
        assert_same(np.asarray(result), fn(expected), False, scale)
        assert not RECENT or result.sharding.is_equivalent_to(x.sharding, x.ndim)


def test_random_windows_on_explicit_axes(request):
    modes = [*RULES, *[mode for mode in oracle.MODES if mode != "linear_ramp"]]
    cases = windows(calls(["float32"], modes, 12, False, (2, 4, 6)))

    @for_each(None, cases, 150 if request.config.getoption("--full") else 2)
    def _(example):
        (call, bounds), index = example, [slice(None)] * example[0].x.ndim
        for axis, (start, stop) in bounds.items():
            bounds[axis] = start, stop - (stop - start) % 2  # so that the shards divide it
            index[axis] = slice(*[end + call.widths[axis][0] for end in bounds[axis]])
        x = sharded(call.x, GRID[: call.x.ndim], "explicit")
        box, whole = anypad.window(x, bounds, call.mode, **call.options), call.expected()
        assert_same(np.asarray(box), whole[tuple(index)], call.copies, 20 * np.abs(whole).max())


SIDES = {2: (anypad.Dirichlet(1), "wrap"), 3: ("reflect", anypad.Neumann(2))}
GLOBE = {2: anypad.Pole(3, sign=-1), 3: "wrap"}
CROSS, BOTH = corners({2: (1, 1), 3: (1, 1)}), {2: 1, 3: 1}


def scanned(x, rate):
    def step(u, _):
        return u + anypad.stencil(lambda p: rate * CROSS(p), u, BOTH, SIDES), None

    return jax.lax.scan(step, x, length=3)[0]


def mixed_channels(x, mix):
    fn = lambda p: mix * CROSS(p) - p.mean(1, keepdims=True)[..., 2:, 2:]  # noqa: E731
    return anypad.stencil(fn, x, BOTH, GLOBE, multiple=1)


def profiled(x, wall):
    return anypad.stencil(CROSS, x, BOTH, {2: "edge", 3: anypad.Dirichlet(wall)})


# Each takes an array of shape (2, 4, 8, 12), and arrays of the shapes that follow it.
FUNCTIONS = {
    "scan": (scanned, ()),
    "mixed channels": (mixed_channels, (4, 1, 1)),
    "conv": (lambda x, w, b: anypad.conv(x, w, b, mode=SIDES), (6, 4, 3, 3), (6,)),
    "strided conv": (lambda x, w: anypad.conv(x, w, stride=(2, 1), dilation=(1, 4)), (2, 4, 3, 2)),
    "correlate": (lambda x, k: anypad.correlate(x, k, GLOBE), (3, 4)),
    "separable": (lambda x, a, b: anypad.correlate(x, {2: a, 0: b}, "wrap"), (7,), (1,)),
    "profile": (profiled, (2, 1, 10, 1)),
    "vmap": (jax.vmap(lambda x: anypad.stencil(CROSS, x[None], BOTH, SIDES)[0]),),
}
LAYOUTS = {
    "grid": (None, None, *GRID),
    "rows": (None, None, *ROWS),
    "half the mesh": (None, None, None, "a"),
    "batch and rows": ("a", None, "b"),
    "channels and columns": (None, "a", None, "b"),
}


@KINDS
@pytest.mark.parametrize("name", briefly(FUNCTIONS, ["conv"]))
@pytest.mark.parametrize("layout", briefly(LAYOUTS, ["grid"]))
def test_filters_and_their_gradients(name, layout, kind):
    function, *shapes = FUNCTIONS[name]
    others = [sample(shape, seed=3 + i) / 4 for i, shape in enumerate(shapes)]
    chooses = kind == "auto" and "conv" in name and "channels" in layout  # for the new channels
    like_one_device(
        function, sample((2, 4, 8, 12)), LAYOUTS[layout], kind, *others, keeps=not chooses
    )


@pytest.mark.parametrize("name", briefly(["conv", "strided conv", "correlate"], ["correlate"]))
def test_a_weights_gradient_on_a_part_of_an_automatic_mesh(name):
    function, *shapes = FUNCTIONS[name]
    like_one_device(
        function, sample((2, 4, 8, 12)), (None, None, "b"), "auto", *map(sample, shapes)
    )


@pytest.mark.parametrize("name", briefly(["correlate", "conv"], []))
def test_the_gradient_of_a_very_large_kernel_on_a_part_of_an_automatic_mesh(name):
    host, kernel = sample((1, 1, 48, 48)), sample((23, 23)) / 500

    def loss(x, kernel):
        if name == "correlate":
            return jnp.sin(anypad.correlate(x, kernel, "wrap")).sum()
        return jnp.sin(anypad.conv(x, kernel[None, None], stride=(1, 2), dilation=(2, 1))).sum()

    actual = jax.jit(jax.grad(loss, (0, 1)))(sharded(host, (None, None, "b"), "auto"), kernel)
    for found, expected in zip(
        actual, jax.grad(loss, (0, 1))(jnp.asarray(host), kernel), strict=True
    ):
        assert_same(np.asarray(found), np.asarray(expected), False, 10 * np.abs(expected).max())


@pytest.mark.parametrize("how", ["in_shardings", "mixed mesh"])
def test_a_weights_gradient_where_the_mesh_is_not_seen_or_not_all_automatic(how):
    host, weight = sample((2, 4, 8, 12)), sample((3, 4, 3, 3))
    gradient = jax.grad(lambda w, x: jnp.sin(anypad.conv(x, w, mode="wrap")).sum())
    x = sharded(host, (None, None, "b"), "mixed" if how == "mixed mesh" else "auto")
    if how == "in_shardings":
        actual = jax.jit(gradient, in_shardings=(None, x.sharding))(weight, host)
    else:
        actual = jax.jit(gradient)(weight, x)
    assert_same(np.asarray(actual), np.asarray(gradient(weight, jnp.asarray(host))), False, 10_000)


@pytest.mark.parametrize("spec", briefly([("a",), ("a", "b"), ("a", None, "b")], [("a",)]), ids=str)
def test_a_weights_gradient_where_no_explicit_axis_exchanges_cells(spec):
    def function(x, weight):
        return anypad.conv(x, weight, padding=2, stride=2, mode="edge")

    like_one_device(
        function, sample((2, 4, 8, 12)), spec, "explicit", sample((2, 4, 3, 3)), keeps=len(spec) < 3
    )


@needs_recent
@pytest.mark.parametrize("jitted", briefly([False, True], [True]))
def test_a_function_that_pools_gets_the_whole_axis_or_shards_that_suit_its_multiple(jitted):
    def pooled(p, scale):
        blocks = jnp.pad(p[1:-1], (0, -(len(p) - 2) % 4)).reshape(-1, 4)
        return jnp.repeat(blocks.sum(1), 4)[: len(p) - 2] * scale

    def reshaped(p, scale):
        return jnp.repeat(p[1:-1].reshape(-1, 4).sum(1), 4) * scale

    def call(fn, host, is_traced=False, **keywords):
        def run(x, scale):
            return anypad.stencil(lambda p: fn(p, scale if is_traced else 2), x, 1, **keywords)

        return (jax.jit(run) if jitted else run)(sharded(host, ("a",), "explicit"), 2.0)

    host = sample(32)
    assert_same(
        np.asarray(call(pooled, host, multiple=4)), np.asarray(pooled(np.pad(host, 1), 2)), False
    )
    with pytest.raises(ValueError, match="shards start at"):
        call(pooled, host[:28], multiple=4)
    for fn, is_traced in [(pooled, False), (reshaped, True)]:
        with pytest.warns(UserWarning, match="joins the array's chunks or shards"):
            result = call(fn, host[:28], is_traced)
        assert_same(np.asarray(result), np.asarray(fn(np.pad(host[:28], 1), 2.0)), False)
        assert result.sharding == sharded(host[:28], ("a",), "explicit").sharding


def test_an_array_that_is_replicated_on_explicit_axes():
    host, widths, mode = sample((4,)), {0: (1, 6)}, {0: ("wrap", "constant")}
    result = anypad.pad(sharded(host, (), "explicit"), widths, mode)
    assert_same(np.asarray(result), oracle.pad(host, widths, mode))


@pytest.mark.full
@pytest.mark.parametrize("kind", ["auto", "explicit", "mixed"])
def test_an_eager_gradient_is_compiled_once(kind, caplog):
    pytest.importorskip("jax", minversion="0.8")  # for `set_mesh`
    host, function = sample((1, 1, 8, 12)), with_gradients(COSTED["conditions"])
    x = sharded(host, LAYOUTS["grid"], kind)
    with jax.set_mesh(x.sharding.mesh):
        found = function(x)
        with jax.log_compiles():
            function(x)
    assert "Compiling" not in caplog.text
    for actual, expected in zip(found, function(host), strict=True):  # That input is NumPy's.
        assert_same(np.asarray(actual), np.asarray(expected), False, 100)
        assert actual.sharding.is_equivalent_to(x.sharding, 4)


def test_random_pads_under_vmap_on_automatic_axes(request):
    # JAX 0.10 aborts on the gradient of any sort of uneven shards, such as a part of a lane.
    modes = [*RULES, *[mode for mode in oracle.MODES if mode != "median"]]
    cases = calls(["float32"], modes, 3, sizes=(8, 32, 28))

    @for_each(None, st.tuples(cases, SPECS), 150 if request.config.getoption("--full") else 2)
    def _(example):
        call, spec = example
        host, spec = np.stack([call.x, call.x[::-1] / 2]), (None, *spec[: call.x.ndim])
        like_one_device(jax.vmap(call.pad), host, spec, "auto", keeps=False)


@needs_recent
@KINDS
@pytest.mark.parametrize("layout", ["batch and rows", "channels and columns"])
@pytest.mark.full
def test_eager_filters_keep_the_sharding_and_are_compiled_once(layout, kind, caplog):
    host = sample((2, 4, 8, 12))
    x = sharded(host, LAYOUTS[layout], kind)
    for function, *shapes in (FUNCTIONS["conv"], FUNCTIONS["mixed channels"]):
        others = [sample(shape) for shape in shapes]
        result = function(x, *[sharded(one, (), kind) for one in others])
        assert_same(np.asarray(result), function(host, *others), False, 1000)
        assert result.sharding.is_equivalent_to(x.sharding, 4)
        with jax.log_compiles():
            function(x, *[sharded(one, (), kind) for one in others])
    assert "Compiling" not in caplog.text
    with jax.log_compiles():
        jax.jit(lambda x: x + 1)(x)
    assert "Compiling" in caplog.text


WEIGHT = np.ones((1, 1, 3, 3), "float32")
COSTED = {
    "stencil": lambda x: anypad.stencil(CROSS, x, BOTH, "wrap"),
    "conditions": lambda x: anypad.stencil(CROSS, x, BOTH, SIDES),
    "conv": lambda x: anypad.conv(x, WEIGHT, mode="reflect"),
    "correlate": lambda x: anypad.correlate(x, WEIGHT[0, 0], "edge"),
    "scan": lambda x: scanned(x, 0.1),
}


@needs_recent
@MAINLY_EXPLICIT
@pytest.mark.parametrize("name", briefly(COSTED, ["conv"]))
@pytest.mark.parametrize("layout", briefly(["rows", "grid"], ["grid"]))
def test_only_the_halo_travels_at_ten_times_the_size(name, layout, kind):
    def cost(*shape):
        x = sharded(np.zeros((1, 1, *shape), "float32"), LAYOUTS[layout], kind)
        program = compiled_for(with_gradients(COSTED[name]), x)
        assert all(one.is_equivalent_to(x.sharding, 4) for one in program.output_shardings)
        # In a backward pass, XLA's own partitioning makes zeros that are as long as a whole axis.
        text = (compiled_for(COSTED[name], x) if kind == "auto" else program).as_text()
        return moved(program), max(sizes_in(text)) / (x.size / 4)

    (small, _), (large, largest) = cost(512, 192), cost(5120, 1920)
    layer = 192 if layout == "rows" else 256 + 96
    assert 0 < small <= (48 if kind == "auto" else 4) * (layer + 2)
    assert large <= 10 * small
    assert largest <= 1.01, "no array is much larger than a shard"


def test_a_gathered_array_is_counted():
    x = sharded(np.zeros((8, 6), "float32"), ROWS, "auto")
    everywhere = NamedSharding(x.sharding.mesh, PartitionSpec())
    assert moved(jax.jit(lambda x: x + 1, out_shardings=everywhere).lower(x).compile()) == 48


@pytest.mark.parametrize("mode", briefly(oracle.NUMPYS, ["constant", "edge", "wrap", "mean"]))
@pytest.mark.parametrize("width", briefly([1, 2, (3, 5), (0, 4), 15, 40, 150], [2]))
@pytest.mark.parametrize("spec", briefly([ROWS, GRID], [GRID]), ids=str)
def test_pad_moves_no_more_than_jnp_pad(mode, width, spec):
    x = sharded(np.zeros((128, 48), "float32"), spec, "auto")
    ours, theirs = [
        moved(compiled_for(lambda x, f=f: f(x, width, mode), x)) for f in (anypad.pad, jnp.pad)
    ]
    assert ours <= theirs


@MAINLY_EXPLICIT
@pytest.mark.parametrize("count", briefly([3, 8], [3]))
def test_a_stencil_may_change_sharded_channels(kind, count):
    def fn(p):
        slope = p[:, 2:] - p[:, :-2]
        return slope.sum(0, keepdims=True) * np.arange(count, dtype="float32")[:, None]

    def function(x):
        return anypad.stencil(fn, x, {1: 1}, "wrap", multiple=1)

    like_one_device(function, sample((4, 8)), "ab", kind, keeps=False)


@MAINLY_EXPLICIT
def test_missing_cells_are_skipped_on_shards(kind):
    host = sample((4, 8))
    host[1, 3:5] = np.nan

    def function(x):
        return anypad.correlate(x, [[1, 2, 1]] * 3, constant_values=np.nan, skip_nan=True)

    like_one_device(function, host, "ab", kind)
