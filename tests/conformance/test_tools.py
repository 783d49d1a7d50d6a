"""Under each tracer and exporter, a call gives the values that it gives eagerly, or is refused."""

import sys
from itertools import product

import numpy as np
import pytest

import anypad
from anypad import Constant, Dirichlet, Fold, Neumann, Pole, Robin, compat, widths

from .. import oracle
from ..matrix import assert_same, briefly, sample

# The tools warn of their own deprecations, and of what they cannot optimise.
pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning",
    "ignore::DeprecationWarning",
    "ignore::UserWarning",
    "ignore:torch.tensor results are registered as constants",
    "ignore:Converting a tensor to a Python integer",  # A trace fixes a kernel's size.
)

TOOLS = [
    "aot_eager", "export", "function", "fx", "inductor", "jit", "jit onnx", "jit.trace", "onnx",
    "strict export", "xla",
]  # fmt: skip
WIDE, THIN, BOTH = {1: (1, 2), 2: (3, 11)}, {1: (1, 0), 2: (2, 1)}, {1: 1, 2: 1}
WALLS = {1: (Dirichlet(2.0), Neumann(1, spacing=0.5)), 2: ("wrap", Robin(2, 1, 5))}
GLOBE = {1: (Pole(2, sign=-1), Fold(2, shift=1)), 2: "wrap"}
SEAM = {1: Fold(0, period=1), 2: "wrap"}  # An export fixes the number of periods in an axis.
TAPS, WEIGHT = [[0.5, 0, -1], [0, 0.25, 2]], sample((3, 2, 3, 3)).tolist()


class Doubled(anypad.Boundary):
    def border(self, array, axis, side, width):
        return 2 * array[(slice(None),) * axis + (slice(width),)]


def shape_of(x):
    """TensorFlow's own `shape` has None for a size that is unknown."""
    tf = sys.modules.get("tensorflow")
    return tf.unstack(tf.shape(x)) if tf is not None and tf.is_tensor(x) else x.shape


def padding(mode, pairs=WIDE, **options):
    return lambda x: anypad.pad(x, pairs, mode, **options)


def folding(mode, **options):
    return lambda x: anypad.pad_adjoint(x, THIN, mode, **options)


def filled_in_place(x):
    """The buffer is used afterwards, and not what `fill_halo` returns."""
    buffer = x + 0
    result = anypad.fill_halo(buffer, THIN, "wrap")
    return buffer if type(x).__module__.startswith("torch") else result


STATISTICS = [*map(padding, oracle.STATISTICS), padding("median", stat_length=(2, 6))]
LINES = [
    padding("linear_ramp", end_values=(3, -7)),
    padding("extrapolate"),
    padding("antisymmetric"),
    padding("reflect", reflect_type="odd"),
    padding("symmetric", reflect_type="odd"),
]
# Each family is traced as one function, of an array of that dtype.
FAMILIES = {
    "copying": ("float32", [*map(padding, oracle.COPYING), padding("constant", constant_values=7)]),
    "statistics": ("float32", STATISTICS),
    "lines": ("float32", LINES),
    "NaN": ("float32", STATISTICS),
    "int32 statistics": ("int32", STATISTICS),
    "int64 statistics": ("int64", STATISTICS),
    "uint8 statistics": ("uint8", STATISTICS),
    "int8 extremes": ("int8", [padding("maximum"), padding("minimum")]),
    "int32 lines": ("int32", [*LINES, padding("linear_ramp", end_values=-2.5)]),
    "int64 lines": ("int64", LINES[:1]),
    "rules": (
        "float32",
        [
            padding(WALLS, THIN),
            padding(GLOBE, THIN),
            padding(Constant([[[1]], [[2]]])),
            padding(Fold(2, shift=2, period=4), {1: 1}),
            padding(Doubled(), THIN),
            lambda x: anypad.pad(x, {1: 1, 2: (3, 0)}, {1: "wrap", 2: Constant(x[:, :, -3:] * 2)}),
            lambda x: anypad.pad(x, THIN, {1: "wrap", 2: Dirichlet(x[:, :, :1])}),
        ],
    ),
    "adjoints": (
        "float32",
        [*map(folding, [*oracle.COPYING, "mean", "linear_ramp", "extrapolate", WALLS, SEAM])],
    ),
    "parts": (
        "float32",
        [
            lambda x: anypad.fill_halo(x + 0, THIN, WALLS),
            filled_in_place,
            lambda x: anypad.fill_halo(x + 0, THIN, {1: "empty", 2: "reflect"}),
            lambda x: anypad.window(x, {1: (-2, 3), 2: (4, 12)}, "symmetric"),
            lambda x: anypad.window(x, {2: (-2, 7)}, "extrapolate"),
            lambda x: anypad.unpad(x, THIN),
            lambda x: compat.torch_pad(x, (-1, 2, 1, 0), "circular"),
            lambda x: compat.onnx_pad(x, [-1, 2], axes=[2], mode="reflect"),
        ],
    ),
    "sizes": (
        "float32",
        [
            lambda x: anypad.pad_to(x, (7, 7), "reflect", side="both", larger="crop"),
            lambda x: anypad.pad_to(x, (7, 9), larger="keep"),
            lambda x: anypad.pad_to(x, multiple=(4, 3), side="before"),
            lambda x: anypad.pad(x, widths.same(shape_of(x), (3, 4), stride=2), "edge"),
            lambda x: anypad.pad_stack([x[0], x[1, :, 1:]], "edge", side="both", axis=1),
            lambda x: anypad.unpad_stack(x, [3, 2], axis=1, side="both")[1],
        ],
    ),
    "limits": (
        "float32",
        [
            lambda x: anypad.pad_to(x, (None, 7), side="before", crop_side="both", larger="crop"),
            lambda x: anypad.pad_stack([x[0], x[1, :, 1:]], axis=1, max_size=7, larger="crop"),
            lambda x: anypad.pad_stack([x[0], x[1, 1:]], buckets=[(4, 8), None], larger="keep"),
            lambda x: anypad.pad_stack([{"a": x[0]}, {"a": x[1, 1:]}], side={0: "before"})["a"],
            lambda x: anypad.pad_stack([x[0] > 0, x[1, 1:] > 0], dtype="int32", constant_values=3),
        ],
    ),
    "images": (
        "uint8",
        [
            lambda x: anypad.correlate(x, TAPS, "reflect", dtype="uint8"),
            lambda x: anypad.correlate(x, TAPS, constant_values=0.5, dtype=np.float32),
            lambda x: anypad.correlate(x, {1: TAPS[1], 2: TAPS[0]}, "wrap", dtype="int32"),
        ],
    ),
    "NaN skipped": (
        "float32",
        [
            lambda x: anypad.correlate(x, TAPS, constant_values=np.nan, skip_nan=True),
            lambda x: anypad.correlate(x, {1: TAPS[1], 2: [1, 1]}, "maximum", skip_nan=True),
        ],
    ),
    "filters": (
        "float32",
        [
            lambda x: anypad.stencil(lambda p: p[:, 2:] - p[:, :-2], x, {1: 1}, "wrap"),
            lambda x: anypad.stencil(lambda p: p[:1, 2:] - p[1:, :-2], x, {1: 1}, "edge"),
            lambda x: anypad.correlate(x, TAPS, "reflect"),
            lambda x: anypad.correlate(x, {1: TAPS[0], 2: TAPS[1]}, WALLS),
            lambda x: anypad.conv(x[None], WEIGHT, mode="wrap", stride=2),
        ],
    ),
}


def tracing(backend, tool):
    if tool not in backend.tools or backend.variant.endswith(("pure", "large")):
        pytest.skip("not this library's tool, or the same graph as another variant's")


def data(family, shape):
    x = sample(shape, FAMILIES[family][0])
    if family.startswith("NaN"):
        x[0, 0, 1] = x[1, -1, -1] = x[1, 2, 3] = np.nan
    return x


QUICK = list(product(["NaN", "int64 statistics", "adjoints", "parts"], ["jit onnx"]))


@pytest.mark.parametrize("case", briefly(product(FAMILIES, TOOLS), QUICK), ids="-".join)
def test_the_values_are_those_of_an_eager_call(backend, monkeypatch, case):
    family, tool = case
    tracing(backend, tool)
    dtype, calls = FAMILIES[family]
    backend.need(dtype)
    monkeypatch.setattr(backend, "declared", "h + 3, 2*w + 4", raising=False)
    traced = backend.traced(tool, lambda x: [call(x) for call in calls], data(family, (2, 6, 8)))
    for shape in [(2, 6, 8), (2, 5, 6), (2, 9, 14)]:
        x = data(family, shape)
        for index, (result, call) in enumerate(zip(traced(x), calls, strict=True)):
            print("call", index, "at", shape)
            assert_same(result, call(x), family == "copying", 1000)


# A call that takes the shape (2, 6, 8), and shapes that it refuses.
REFUSALS = {
    "pad_to": (lambda x: anypad.pad_to(x, 11, axis=2), [(2, 6, 12)]),
    "pad_to both": (lambda x: anypad.pad_to(x, 11, "edge", axis=2, side="both"), [(2, 6, 12)]),
    "to_size": (lambda x: anypad.pad(x, widths.to_size(shape_of(x), (11,))), [(2, 6, 14)]),
    "negative": (lambda x: anypad.pad(x, {2: (shape_of(x)[2] - 5, 0)}, "mean"), [(2, 6, 4)]),
    "pad_stack": (lambda x: anypad.pad_stack([x[0], x[1]], size=(11,)), [(2, 6, 12)]),
    "mask": (lambda x: anypad.pad_stack([x[0]], size=(11,), return_mask=True)[1], [(2, 6, 12)]),
    "unpad_stack": (lambda x: anypad.unpad_stack(x, [5, 2], axis=1)[0], [(2, 6, 4)]),
    "unpad": (lambda x: anypad.unpad(x, {2: (0, 5)}), [(2, 6, 4), (2, 6, 3)]),
    "crop": (lambda x: compat.torch_pad(x, (1, -5), "circular"), [(2, 6, 4)]),
    "bounds": (lambda x: anypad.window(x, {2: (5, shape_of(x)[2])}, "wrap"), [(2, 6, 4)]),
    "Pole": (padding(Pole(2), {1: 1}), [(2, 6, 7)]),
    "mirror": (padding(Dirichlet(1), {2: 4}), [(2, 6, 3)]),
    "node": (padding(Neumann(1, centering="node"), {2: 1}), [(2, 6, 1)]),
    "filter": (lambda x: anypad.correlate(x, [1] * 9, Dirichlet(1)), [(2, 6, 3)]),
    "conv": (
        lambda x: anypad.conv(x[:, None], [[[[1.0] * 3]]], padding="valid", dilation=2),
        [(2, 6, 4), (2, 6, 3)],
    ),
    "halo": (lambda x: anypad.fill_halo(x + 0, {2: 2}, Dirichlet(1)), [(2, 6, 5), (2, 6, 3)]),
    "adjoint": (lambda x: anypad.pad_adjoint(x, {2: 2}, Dirichlet(1)), [(2, 6, 5), (2, 6, 3)]),
    "profile": (
        lambda x: anypad.pad(x, BOTH, {1: "edge", 2: Constant(x[:, :, :1][:, :7])}),
        [(2, 12, 8)],
    ),
    "block": (lambda x: anypad.pad(x, {2: (6, 0)}, Constant(x[:, :, 2:])), [(2, 6, 9)]),
    "period": (padding(Fold(2, period=6), {1: 1}), [(2, 6, 5)]),
    "user's": (padding(Doubled(), {2: (0, 4)}), [(2, 6, 1)]),
    **{
        f"empty {mode}": (padding(mode, {2: (1, 0)}), [(2, 6, 0)])
        for mode in ("edge", "symmetric", "wrap", "mean", "maximum", "linear_ramp")
    },
}


QUICK = [*product(REFUSALS, ["jit onnx", "function"]), ("pad_to", "onnx"), ("Pole", "export")]


@pytest.mark.parametrize("case", briefly(product(REFUSALS, TOOLS), QUICK), ids="-".join)
def test_a_size_that_an_eager_call_refuses_gives_no_result(backend, case):
    name, tool = case
    tracing(backend, tool)
    if name == "block" and tool.endswith("export") and backend.name == "torch":
        pytest.skip("the block fixes the axis's size, so PyTorch refuses to make that dynamic")
    (call, shapes), x = REFUSALS[name], sample((2, 6, 8))
    try:
        traced = backend.traced(tool, lambda x: [call(x)], x)
    except ValueError as error:
        assert (backend.name, tool) == ("jax", "export")
        assert "declare it in jax.export.symbolic_shape" in str(error)
        return
    assert_same(traced(x)[0], call(x), False, 100)
    for shape in shapes:
        with pytest.raises(ValueError):
            call(sample(shape))
        with pytest.raises(Exception):  # noqa: B017 (each runtime has errors of its own)
            traced(sample(shape))
