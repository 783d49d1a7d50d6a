"""`correlate` equals padding and then a plain sum over the kernel."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import strategies as st

import anypad
from anypad._core import settings

from .. import oracle
from ..calls import RULES, Call, floats, for_each, rule_named
from ..matrix import sample


def expected_of(x, kernel, mode="constant", axes=None, **options):
    axes = range(x.ndim - np.ndim(kernel), x.ndim) if axes is None else axes
    widths = {i: ((k - 1) // 2, k // 2) for i, k in zip(axes, np.shape(kernel), strict=True)}
    return oracle.correlate(oracle.pad(x, widths, mode, **options), kernel, axes)


@st.composite
def filters(draw, dtypes, modes):
    shape = draw(st.lists(st.sampled_from([3, 1, 2, 5, 11]), min_size=1, max_size=3))
    x, odd = (
        sample(shape, draw(st.sampled_from(dtypes))),
        draw(st.sampled_from(["after", "before"])),
    )
    axes = draw(st.lists(st.sampled_from(range(x.ndim)), min_size=1, unique=True))
    counts = [draw(st.sampled_from([3, 1, 2, 4, 8][: 6 - len(axes)])) for _ in axes]
    widths, mode, along = {}, {}, draw(st.sampled_from(range(x.ndim)))
    for axis, count in zip(axes, counts, strict=True):
        widths[axis] = ((count - 1) // 2, count // 2)[:: 1 if odd == "after" else -1]
        names = [draw(st.sampled_from(modes)) for _ in range(2)]
        mode[axis] = tuple(
            name if name in oracle.MODES else rule_named(draw, name, x, axis, width, along)
            for name, width in zip(names, widths[axis], strict=True)
        )
    kernel = sample(counts, x.dtype, 1)
    if draw(st.booleans()):
        kernel = {axis: sample(n, x.dtype, axis) for axis, n in zip(axes, counts, strict=True)}
    return Call(x, widths, mode, {}), kernel, tuple(axes), odd


@pytest.mark.parametrize("modes", [oracle.COPYING, [*oracle.MODES, *RULES, "user"]], ids=len)
def test_correlate_equals_pad_then_sum(backend, modes):
    @for_each(backend, filters(floats(backend), modes), 50)
    def _(example):
        call, dense, axes, odd = example
        if isinstance(dense, dict):
            kernel = {axis: backend.array(taps) for axis, taps in dense.items()}
            dense = reduce(np.multiply.outer, dense.values())
        else:
            kernel = backend.array(dense)
        result = anypad.correlate(backend.array(call.x), kernel, call.mode, axis=axes, odd=odd)
        padded = call.expected()
        scale = 20 * max(np.abs(padded).max(), 1) * np.abs(dense).sum()
        backend.check(result, oracle.correlate(padded, dense, axes), False, scale)


PROFILE = sample((5, 1, 1), seed=3)


@pytest.mark.own_size
@pytest.mark.parametrize(
    "keywords",
    [
        {"mode": "reflect"},
        {"constant_values": {0: (1, 2), 2: (3, -1)}},
        {"mode": {0: ("wrap", "mean"), 1: anypad.Constant(PROFILE), 2: "linear_ramp"}},
        {"mode": {0: "extrapolate", 1: "antisymmetric", 2: anypad.Dirichlet(PROFILE)}},
        {"mode": {0: ("median", "constant"), 1: "wrap", 2: "maximum"}, "constant_values": 2},
        {"mode": {0: "maximum", 1: "linear_ramp", 2: "edge"}},
    ],
    ids=["copies", "fills", "affine", "a profile", "statistics", "neither"],
)
def test_a_separable_filter_may_take_its_axes_in_turn(backend, monkeypatch, keywords):
    monkeypatch.setattr(settings, "FEW_CELLS", 0)
    monkeypatch.setattr(settings, "MOST_GROWTH", 1)
    x, taps = sample((5, 3, 4)), {0: sample(4), 1: sample(5, seed=1), 2: sample(2, seed=2)}
    result = anypad.correlate(backend.array(x), taps, **keywords)
    expected = expected_of(x, reduce(np.multiply.outer, taps.values()), **keywords)
    backend.check(result, expected, False, 300)


def test_one_dict_of_walls_serves_a_kernel_along_any_axis(backend):
    x, walls = sample((4, 5)), {0: anypad.Dirichlet(0), 1: "wrap"}
    for axis in (0, 1):
        result = anypad.correlate(backend.array(x), {axis: [1, 2, 4]}, walls)
        backend.check(result, expected_of(x, [1, 2, 4], walls, [axis]), False, 100)
    result = anypad.correlate(backend.array(x), [1, 2], ["constant"], constant_values={0: 5, 1: 3})
    backend.check(result, expected_of(x, [1, 2], constant_values=3), False, 100)
    with pytest.raises(ValueError, match="Unknown mode 'warp'"):
        anypad.correlate(backend.array(x), {1: [1, 2]}, {0: "warp", 1: "wrap"})
    with pytest.raises(ValueError, match="not among axis"):
        anypad.correlate(backend.array(x), [1, 2], walls, axis=1)


def test_spellings_of_a_kernel_and_its_axes(backend):
    x, down, across = sample((2, 4, 5)), [1, 2, 4], [1, -3]
    kernel, array = np.outer(down, across), backend.array(x)
    for _ in range(2):  # The second time, the C kernel finds the request by itself.
        for given, axis in [
            (kernel, None),
            (kernel.tolist(), (1, -1)),
            (list(kernel), None),
            ([range(n, -4 * n, -4 * n) for n in down], None),
            (backend.array(kernel.T.astype("int32")), [2, 1]),
            ({-1: across, 1: np.array(down)}, None),
            ({"-1": across, "1": down}, None),
            ({np.int64(1): tuple(down), 2: across}, (1, 2)),
        ]:
            result = anypad.correlate(array, given, "symmetric", axis=axis)
            backend.check(result, expected_of(x, kernel, "symmetric"), False, 100)


def test_rows_of_options_follow_the_kernels_axes(backend):
    x, kernel, fills = sample((2, 4, 5)), sample((3, 2)), ((1, 2), (3, 4))
    for axes in [(1, 2), (2, 0), (1, 2), (2, 0)]:
        by_axis, axis = dict(zip(axes, fills, strict=True)), None if axes == (1, 2) else axes
        result = anypad.correlate(backend.array(x), kernel, axis=axis, constant_values=fills)
        backend.check(result, expected_of(x, kernel, axes=axes, constant_values=by_axis), False, 50)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex64"])
def test_other_dtypes(backend, dtype):
    backend.need(dtype)
    x, kernel = sample((4, 6), dtype), sample((3, 3), dtype, 1)
    result = anypad.correlate(backend.array(x), backend.array(kernel), "wrap")
    backend.check(result, expected_of(x, kernel, "wrap"), False)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_every_tap_counts_and_no_other_cell_does(backend, bad):
    x, kernel = np.ones((6, 21), "float32"), [[0, 1, 0], [0, 0, 1]]
    x[2, 0] = bad
    result = backend.host(anypad.correlate(backend.array(x), kernel, "wrap"))
    np.testing.assert_array_equal(result, expected_of(x, kernel, "wrap"))
    assert (~np.isfinite(result)).sum() == 6 and np.isnan(result).sum() >= 4


def test_an_empty_batch_and_a_function_as_mode(backend):
    backend.check(anypad.correlate(backend.array(sample((0, 4))), [1, 2], "edge"), sample((0, 4)))
    x, kernel = sample(6), sample(3)
    result = anypad.correlate(backend.array(x), kernel, lambda vector, *_: vector + 1)
    backend.check(result, oracle.correlate(np.pad(x, 1) + 1, kernel, [0]), False, 50)


def test_a_kernel_of_many_taps(backend):
    x, kernel = sample((2, 9)), sample(520)
    result = anypad.correlate(backend.array(x), kernel, "reflect")
    backend.check(result, expected_of(x, kernel, "reflect"), False, 1000)


@pytest.mark.parametrize("mode", ["wrap", anypad.Neumann(1)], ids=str)
def test_out(backend, mode):
    x, buffer = sample((5, 4)), sample((5, 8), seed=1)
    array, out = backend.array(x), backend.array(buffer[:, :4])
    if not backend.mutable:
        with pytest.raises(TypeError, match="immutable"):
            anypad.correlate(array, [1, 2], mode, out=out)
        return
    for _ in range(2):
        for bad, error, message in [
            (array, ValueError, "shares memory"),
            (backend.array(buffer), ValueError, "out has shape"),
            (backend.array(x.astype("complex64")), TypeError, "out has dtype"),
        ]:
            with pytest.raises(error, match=message):
                anypad.correlate(array, [[1], [2]], mode, out=bad)
        backend.check(array, x)
        for out in (backend.array(buffer[:, :4]), backend.array(buffer)[:, ::2]):
            kernel = out[:3, :2] if backend.name != "strict" else backend.array(buffer[:3, :2])
            expected = expected_of(x, backend.host(kernel).copy(), mode)
            assert anypad.correlate(array, kernel, mode, out=out) is out
            backend.check(out, expected, False, 200)


@pytest.mark.parametrize("shapes", [[(3, 3)], [(2, 5)], [3, 2]], ids=str)
@pytest.mark.parametrize("mode", ["constant", "reflect", anypad.Dirichlet(1)], ids=str)
def test_gradients_reach_the_array_and_the_kernel(backend, mode, shapes):
    if backend.vjp is None:
        pytest.skip("the library has no autograd")
    hosts, grad = [sample((2, 3, 4)), *map(sample, shapes)], sample((2, 3, 4))

    def ours(x, *taps):
        kernel = dict(zip((2, 1), taps, strict=True)) if len(taps) > 1 else taps[0]
        return anypad.correlate(x, kernel, mode, axis=(2, 1))

    def run(x, *taps):
        return expected_of(x, reduce(np.multiply.outer, taps), mode, (2, 1))

    results = backend.vjp(ours, [backend.array(host) for host in hosts], backend.array(grad))
    for i, host in enumerate(hosts):
        units = np.eye(host.size, dtype="float32").reshape(-1, *host.shape)
        changes = [run(*hosts[:i], host + unit, *hosts[i + 1 :]) - run(*hosts) for unit in units]
        expected = np.reshape([np.vdot(change, grad) for change in changes], host.shape)
        backend.check(results[i], expected, False, 200)


@pytest.mark.parametrize(
    ("kernel", "keywords", "message"),
    [
        (2.0, {}, "at least one axis"),
        ([], {}, "one tap"),
        ([[[1]]], {}, "kernel has 3 axes but the array has 2"),
        ([1, 2], {"axis": (0, 1)}, "names 2"),
        ([[1, 2]], {"axis": (0, -2)}, "twice"),
        ([[1]], {"axis": (0, 0)}, "twice"),
        ([[1, 2], [3]], {}, "kernel"),
        ([1j], {}, "imaginary"),
        ({}, {}, "empty dict"),
        ({0: [[1, 2]]}, {}, "must be 1-D"),
        ({0: [1, 2]}, {"axis": 1}, "not among"),
        ({0: [1], -2: [1, 2]}, {}, "twice"),
        ([1, 2], {"odd": "left"}, "odd"),
        ([1, 2], {"mode": "mirror"}, "reflect"),
        ([1, 2], {"mode": "edge", "constant_values": 1}, "constant_values"),
        ([[1, 2]] * 2, {"mode": ("wrap", "edge")}, "sides or axes"),
    ],
    ids=str,
)
def test_errors(backend, kernel, keywords, message):
    x = backend.array(sample((3, 4)))
    if backend.name in ("numpy", "torch"):  # What the C kernel keeps from good calls hides none.
        for good in ([1, 2], [[1, 2]] * 2, {0: [1, 2]}):
            anypad.correlate(x, good)
    with pytest.raises(ValueError, match=message):
        anypad.correlate(x, kernel, **keywords)


def test_what_is_no_kernel(backend):
    x = backend.array(sample((3, 4)))
    for kernel in (None, "sobel", {0: None}):
        with pytest.raises(TypeError, match="give its weights"):
            anypad.correlate(x, kernel)
    if backend.name in ("torch", "jax"):
        with pytest.raises(TypeError, match="stack them"):
            anypad.correlate(x, [x[0, :], x[1, :]])


def test_integers_are_refused(backend):
    with pytest.raises(TypeError, match="floating or complex"):
        anypad.correlate(backend.array(sample(4, "int32")), [1, 2])
