"""`patches` equals `window` box by box, and `add_patches` and `stitch` put them back."""

import numpy as np
import pytest

import anypad

from .. import oracle
from ..boxes import gradient, need_a_tracer, random_patches, reads_its_own, seeds, spelled, window
from ..calls import everyday, floats
from ..matrix import briefly, is_inexact, sample

X = sample((2, 4, 5))
STARTS = np.array([[-1, 3], [2, -2], [1, 1]], "int32")


def test_patches_are_windows(backend):
    for seed in seeds(backend, 100):
        case = random_patches(seed, backend.dtypes)
        starts = spelled(backend, seed, case.starts)
        results = case.cut(backend.array(case.x), starts, return_mask=True)
        for result, expected in zip(results, case.expected(), strict=True):
            backend.check(result, expected)


def test_starts_on_the_host_take_modes_that_compute(backend):
    for seed in seeds(backend, 20):
        case = random_patches(seed, floats(backend), ["mean", "antisymmetric", "wrap", "maximum"])
        backend.check(case.cut(backend.array(case.x), case.starts), case.expected()[0], False)


@pytest.mark.parametrize("mode", ["reflect", "antisymmetric"])
def test_far_patches_cost_only_their_boxes(backend, mode):
    far = 12 * 10**8  # a multiple of every period
    result = anypad.patches(backend.array(X[0, :, 0]), [-far - 1, far + 2], 3, mode)
    expected = [window(X[0, :, 0], {0: (low, low + 3)}, mode, {})[0] for low in (-25, 26)]
    backend.check(result, np.stack(expected))


@pytest.mark.parametrize("shape", [(2, 1, 1), (1, 4, 1), (2, 1, 5)])
@pytest.mark.parametrize("batch_axis", [None, 0])
def test_a_fill_may_be_a_colour_or_a_profile(backend, shape, batch_axis):
    rule, starts = anypad.Constant(sample(shape, seed=1)), STARTS[:2]
    mode = {1: "wrap", 2: rule} if shape[1] > 1 else {1: rule, 2: ("reflect", "constant")}
    bounds = [{1: (top, top + 4), 2: (left, left + 3)} for top, left in starts]
    expected = np.stack([window(X, box, mode, {})[0] for box in bounds])
    if batch_axis is not None:
        expected = expected[[0, 1], [0, 1]]

    def cut(x, starts):
        return anypad.patches(x, starts, (4, 3), mode, batch_axis=batch_axis)

    backend.check(cut(backend.array(X), starts), expected)
    if backend.compile and backend.full:
        backend.check(backend.compile(cut)(backend.array(X), backend.array(starts)), expected)


def test_the_gradient_of_patches(backend):
    if backend.vjp is None:
        pytest.skip("no gradients")
    for seed in seeds(backend, 20):
        case = random_patches(seed, floats(backend))
        cotangent = sample(case.expected()[0].shape, case.x.dtype, 1)
        (result,) = backend.vjp(
            lambda x, case=case: case.cut(x, case.starts),
            [backend.array(case.x)],
            backend.array(cotangent),
        )
        expected = gradient(lambda x, case=case: case.expected(x)[0], case.x.shape, cotangent)
        backend.check(result, expected, False, 100)


def test_add_patches_adds_each_cell_at_its_place(backend):
    dtypes = [dtype for dtype in everyday(backend) if dtype != "bool"]
    for seed in seeds(backend, 60):
        case = random_patches(seed, dtypes, batches=False)
        patches = sample(case.expected()[0].shape, case.x.dtype, 1)
        canvas = backend.array(case.x)
        given = backend.array(patches) if seed % 2 else patches
        starts = spelled(backend, seed, case.starts)
        result = anypad.add_patches(canvas, given, starts, axis=case.axes)
        backend.check(result, case.added(case.x, patches), not is_inexact(case.x.dtype), 10)
        assert (result is canvas) == backend.mutable


def test_dropped_cells_leave_no_trace(backend):
    patches = np.array([[np.nan, 1], [np.inf, np.nan]], "float32")
    canvas = backend.array(np.array([2, 5, -0.0], "float32"))
    result = anypad.add_patches(canvas, backend.array(patches), backend.array(np.int32([-1, 3])))
    backend.check(result, np.array([3, 5, -0.0], "float32"))


def weighted_mean(case, patches, weight):
    zeros, weights = np.zeros(case.x.shape, "complex128"), np.broadcast_to(weight, patches.shape)
    sums, total = case.added(zeros, patches * weights), case.added(zeros, weights)
    mean = sums / np.where(total == 0, 1, total) * (total != 0)
    return (mean if patches.dtype.kind == "c" else mean.real).astype(patches.dtype)


def test_stitch_gives_the_weighted_mean(backend):
    dtypes = [name for name in backend.dtypes if is_inexact(name) and "float8" not in name]
    for seed in seeds(backend, 60):
        case = random_patches(seed, dtypes, batches=False)
        patches = sample(case.expected()[0].shape, case.x.dtype, 1)
        shape = [(size, 1)[seed >> axis & 1] for axis, size in enumerate(patches.shape[1:])]
        weight = None if seed % 4 == 3 else np.floor(sample(shape[seed % 2 :], "float32") + 1)
        result = anypad.stitch(
            backend.array(patches),
            spelled(backend, seed, case.starts),
            case.x.shape,
            axis=case.axes,
            weight=weight,
        )
        expected = weighted_mean(case, patches, 1.0 if weight is None else weight.astype(float))
        backend.check(result, expected, False, 4)


@pytest.mark.parametrize("overlap", [0, (1, 2)])
def test_tiles_are_stitched_back_into_their_array(backend, overlap):
    starts = anypad.tile_starts(X.shape, (3, 3), overlap=overlap)
    tiles = anypad.patches(backend.array(X), starts, (3, 3), "reflect")
    backend.check(anypad.stitch(tiles, starts, X.shape), X, overlap == 0)
    listed = [tiles[number, ...] for number in range(len(starts))]
    backend.check(anypad.stitch(listed, starts, X.shape[1:]), X, overlap == 0)


def test_the_gradients_of_putting_patches_back(backend):
    if backend.vjp is None:
        pytest.skip("no gradients")
    patches, weight = sample((3, 2, 3, 3), seed=1), sample((3, 3), seed=2) + 2
    cut = anypad.patches(X, STARTS, (3, 3))
    results = backend.vjp(
        lambda canvas, patches: anypad.add_patches(canvas * 2, patches, STARTS),
        [backend.array(X), backend.array(patches)],
        backend.array(X),
    )
    for result, expected in zip(results, [2 * X, cut], strict=True):
        backend.check(result, expected, False)

    results = backend.vjp(
        lambda patches, weight: anypad.stitch(patches, STARTS, X.shape, weight=weight),
        [backend.array(patches), backend.array(weight)],
        backend.array(X),
    )
    total = anypad.add_patches(np.zeros_like(X), np.broadcast_to(weight, patches.shape), STARTS)
    share = anypad.patches(X / np.where(total == 0, 1, total), STARTS, (3, 3))
    mean = anypad.patches(anypad.stitch(patches, STARTS, X.shape, weight=weight), STARTS, (3, 3))
    wanted = [share * weight, (share * (patches - mean)).sum((0, 1))]
    for result, expected in zip(results, wanted, strict=True):
        backend.check(result, expected, False, 10)


def test_a_dropped_cell_has_no_part_in_the_gradient_of_the_weight(backend):
    if backend.vjp is None:
        pytest.skip("no gradients")
    patches = backend.array(np.float32([[np.nan, 1], [3, 2], [4, np.nan]]))
    (result,) = backend.vjp(
        lambda weight: anypad.stitch(patches, [-1, 0, 1], (2,), weight=weight),
        [backend.array(np.float32([1, 1]))],
        backend.array(np.float32([1, 1])),
    )
    backend.check(result, np.float32([1, -1]), False)


def test_the_gradient_of_narrow_floats_is_summed_in_wider_ones(backend):
    backend.need("bfloat16")
    if backend.vjp is None:
        pytest.skip("no gradients")
    x, ones = np.ones(2, "bfloat16"), np.ones((1, 1024), "bfloat16")
    (result,) = backend.vjp(
        lambda x: anypad.patches(x, [1], 1024, "edge"), [backend.array(x)], backend.array(ones)
    )
    backend.check(result, np.array([0, 1024], "bfloat16"))


@pytest.mark.parametrize("seed", briefly(range(8), [3]))
def test_starts_may_be_traced(backend, seed):
    need_a_tracer(backend)
    case = random_patches(seed, ["float32"], batches=seed % 2)
    starts = backend.array(case.starts.astype("int32"))

    def cut_and_put_back(x, starts):
        patches, mask = case.cut(x, starts, return_mask=True)
        if case.batch_axis is not None:
            return patches, mask
        added = anypad.add_patches(x * 1, patches, starts, axis=case.axes)
        return (
            patches,
            mask,
            added,
            anypad.stitch(patches, starts, case.x.shape, axis=case.axes),
        )

    results = backend.compile(cut_and_put_back)(backend.array(case.x), starts)
    patches, mask = case.expected()
    wanted = [patches, mask]
    if case.batch_axis is None:
        wanted += [case.added(case.x, patches), weighted_mean(case, patches, 1.0)]
    for result, expected in zip(results, wanted, strict=True):
        backend.check(result, expected, False, 10)


def test_a_traced_start_may_have_any_value(backend):
    need_a_tracer(backend)
    x, starts = X[0, 0], np.array([2**31 - 1, -(2**31), 2**31 - 3], "int32")
    cut = backend.compile(
        lambda x, starts: [anypad.patches(x, starts, 4, m) for m in oracle.COPYING]
    )
    results = cut(backend.array(x), backend.array(starts))
    for mode, result in zip(oracle.COPYING, results, strict=True):
        windows = [anypad.window(x, (start, start + 4), mode) for start in starts.tolist()]
        backend.check(result, np.stack(windows))


def test_no_patches_and_no_cells(backend):
    x, empty = backend.array(X), backend.array(X[:, :0])
    for mode in ("edge", "mean"):
        backend.check(anypad.patches(x, [], (2, 3), mode), np.zeros((0, 2, 2, 3), "float32"))
    backend.check(anypad.patches(x, STARTS, (0, 3), "edge"), np.zeros((3, 2, 0, 3), "float32"))
    filled = anypad.patches(empty, STARTS, (2, 3), constant_values=7)
    backend.check(filled, np.full((3, 2, 2, 3), 7, "float32"))
    backend.check(anypad.stitch(filled, STARTS, (0, 5)), X[:, :0])
    nothing = backend.array(np.zeros((0, 2, 2, 3), "float32"))
    for shape in (X.shape, X.shape[1:]):
        backend.check(anypad.stitch(nothing, [], shape), np.zeros_like(X))
    backend.check(anypad.add_patches(x, [], []), X)


def test_out(backend):
    out = backend.array(np.zeros((3, 2, 2, 3), "float32"))
    for mode in ("wrap", "maximum"):
        expected = anypad.patches(X, STARTS, (2, 3), mode)
        for target, call, wanted in [
            (out, lambda x, out, m=mode: anypad.patches(x, STARTS, (2, 3), m, out=out), expected),
            (
                out[1, ...],
                lambda x, out, m=mode: anypad.window(x, [(-1, 1), (3, 6)], m, axis=(1, 2), out=out),
                expected[0],
            ),
        ]:
            if not backend.mutable:
                with pytest.raises(TypeError, match="immutable"):
                    call(backend.array(X), target)
                continue
            assert call(backend.array(X), target) is target
            backend.check(target, wanted)


def cutting(starts=STARTS, size=(2, 3), *mode, **keywords):
    return lambda x: anypad.patches(x, starts, size, *mode, **keywords)


ERRORS = [
    (cutting([[0, 1], [2]]), ValueError, r"starts\[1\] is \[2\]"),
    (cutting([[0, 1], [2, 0.5]]), TypeError, r"starts\[1\] holds 0.5"),
    (cutting([[0, 1], [True, 0]]), TypeError, r"starts\[1\] holds True"),
    (cutting([[0, 1], [2**70, 0]]), ValueError, r"starts\[1\] is too large"),
    (cutting([[0, 1], [0, -(2**62)]]), ValueError, r"starts\[1\] .* too far away"),
    (cutting(np.array([[0, 1], [2**63, 0]], "uint64")), ValueError, r"starts\[1\] is too large"),
    (cutting(STARTS * 1.0), TypeError, r"starts\[0\] .* float64"),
    (cutting((1, 2)), ValueError, r"starts\[0\] is one number.* shape \(n, 2\)"),
    (cutting(np.zeros((4, 3), int)), ValueError, r"starts\[0\] has shape \(3,\)"),
    (cutting(3), TypeError, "give a list or an array"),
    (cutting(size=2), ValueError, "name them with axis="),
    (cutting(batch_axis=0), ValueError, "2 samples along batch_axis, but 3 starts"),
    (cutting(batch_axis=1, axis=(1, 2)), ValueError, "which is batch_axis"),
    (cutting(STARTS, (2, 3), "linear_ramp"), ValueError, "depend on the width"),
    (cutting(STARTS, (2, 3), ("edge", "wrap")), ValueError, "could mean sides or axes"),
    (cutting(STARTS, (2, 3), {1: "edge"}), ValueError, "does not name axis 2"),
    (cutting(size=(2**31, 2**31)), ValueError, "too large for any array"),
    (lambda x: cutting(STARTS, (2, 3), "edge")(x[:, :0, :]), ValueError, "empty axis 1"),
    (lambda x: anypad.stitch(x, STARTS, (9, 9)), ValueError, "2 patches but 3 starts"),
    (lambda x: anypad.stitch(x, [0, 1], (3, 9)), ValueError, "4 cells on axis 0.* has 3"),
    (lambda x: anypad.stitch(x, [0, 1], (9,), weight=[1, 2]), ValueError, "does not broadcast"),
    (lambda x: anypad.stitch(x > 0, [0, 1], (9,)), TypeError, "convert them to floats"),
    (lambda x: anypad.add_patches(x, x, [0, 1]), ValueError, "an axis of patches"),
    (lambda x: anypad.add_patches(x > 0, X[None], [0]), TypeError, "cannot be summed"),
]


def test_errors(backend):
    for call, kind, message in ERRORS:
        with pytest.raises(kind, match=message):
            call(backend.array(X))
    with pytest.raises(TypeError, match="would cut them"):
        anypad.add_patches(backend.array(STARTS), np.ones((1, 1, 1)), [[0, 0]])
    if not reads_its_own(backend):
        with pytest.raises(ValueError, match="need a mode that copies"):
            anypad.patches(backend.array(X), backend.array(STARTS), (2, 3), "mean")
