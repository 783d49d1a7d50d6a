"""Every function gives the same result under the library's compiler, at several sizes."""

import itertools

import pytest

import anypad
from anypad import Constant, Dirichlet, Fold, Neumann, Pole, Robin, compat

from .. import oracle
from ..matrix import briefly, sample

WIDTHS = {1: (1, 2), 2: (3, 11)}
MIXED = {
    1: (Dirichlet(2.0), Neumann(1, spacing=0.5)),
    2: ("wrap", Robin(2, 1, 5, centering="node")),
}


def with_exact_corners(x, v):
    """The value has the padded length, a has the unpadded one, and the spacing has neither."""
    rows = x[:, :, :1]
    rule = Robin(rows + 2, 1, anypad.pad(rows, {1: 1}, "mean"), spacing=v + 2)
    return anypad.pad(x, 1, {1: "wrap", 2: (rule, Dirichlet(rule.value))}, axis=(1, 2))


FUNCTIONS = {
    **{mode: lambda x, v, mode=mode: anypad.pad(x, WIDTHS, mode) for mode in oracle.MODES},
    "odd": lambda x, v: anypad.pad(x, WIDTHS, "reflect", reflect_type="odd"),
    "stat_length": lambda x, v: anypad.pad(x, WIDTHS, "median", stat_length=(2, 6)),
    "fills": lambda x, v: anypad.pad(x, WIDTHS, constant_values=(0.1, v[0, 0, 0])),
    "conditions": lambda x, v: anypad.pad(x, {1: 2, 2: 1}, MIXED),
    "values": lambda x, v: anypad.pad(x, 2, {1: Constant(v), 2: Dirichlet(v)}, axis=(1, 2)),
    "corners": with_exact_corners,
    "poles": lambda x, v: anypad.pad(x, {1: 2, 2: 1}, {1: (Pole(0), Fold(2, shift=1)), 2: "wrap"}),
    "signs": lambda x, v: anypad.pad(x, {1: 1, 2: 2}, {1: "wrap", 2: Fold(1, sign=v * 0 - 1)}),
    "halo": lambda x, v: anypad.fill_halo(x + 0, {1: 1, 2: 1}, MIXED),
    "adjoint": lambda x, v: anypad.pad_adjoint(x, {1: 1, 2: (0, 2)}, "reflect"),
    "window": lambda x, v: anypad.window(x, {1: (-2, 3), 2: (4, 12)}, "symmetric"),
    "computed window": lambda x, v: anypad.window(x, {2: (-2, 7)}, "extrapolate"),
    "stencil": lambda x, v: anypad.stencil(lambda p: p[:, 2:] - p[:, :-2], x, {1: 1}, "wrap"),
    "filter": lambda x, v: anypad.correlate(x, [[0.5, 0, -1], [0, 0.25, 0]], "wrap"),
    "separable": lambda x, v: anypad.correlate(x, {1: v[:, 0, 0], 2: [0.25, 0.5, 0.25]}, MIXED),
    "unpad": lambda x, v: anypad.unpad(x, {1: (1, 0), 2: 1}),
    "crop": lambda x, v: compat.torch_pad(x, (-1, 2, 1, 0), "circular"),
}


@pytest.fixture
def compiler(backend):
    if backend.compile is None or backend.variant.endswith(("pure", "large", "x64")):
        pytest.skip("no compiler, or the same as another variant's")
    return backend


# Starting a compiler costs more than one more function does, so several are compiled as one.
GROUPS = {
    "copying": [*oracle.COPYING, "fills"],
    "computed": ["mean", "stat_length", "linear_ramp", "odd", "antisymmetric", "extrapolate"],
    "rules": ["conditions", "values", "halo"],
    "science": ["corners", "poles", "signs"],
    "others": ["adjoint", "window", "computed window", "stencil", "unpad", "crop"],
    "filters": ["filter", "separable"],
    "alike": ["maximum", "minimum", "median"],
}
assert sorted(name for names in GROUPS.values() for name in names) == sorted(FUNCTIONS)


@pytest.mark.parametrize("group", briefly(GROUPS, ["copying", "rules"]))
def test_compiled_equals_eager(compiler, group):
    names, value = GROUPS[group], sample((2, 1, 1))
    compiled = compiler.compile(lambda x, v: [FUNCTIONS[name](x, v) for name in names])
    for x in (sample((2, 6, 8)), sample((2, 7, 11))):
        results = compiled(compiler.array(x), compiler.array(value))
        for name, result in zip(names, results, strict=True):
            compiler.check(result, FUNCTIONS[name](x, value), name in oracle.COPYING)


@pytest.mark.full
def test_compiled_integers_stay_exact(compiler):
    x, modes = sample((2, 5, 6), "int32"), ["mean", "median", "linear_ramp"]
    compiled = compiler.compile(lambda x: [anypad.pad(x, {2: (3, 11)}, mode) for mode in modes])
    for mode, result in zip(modes, compiled(compiler.array(x)), strict=True):
        compiler.check(result, oracle.pad(x, {2: (3, 11)}, mode))


@pytest.mark.parametrize(
    "case",
    briefly(itertools.product(["constant", "reflect"], [1, 2]), [("constant", 1), ("reflect", 2)]),
    ids=str,
)
def test_compiled_conv(compiler, case):
    def function(x, weight):
        return anypad.conv(x, weight, mode=case[0], stride=case[1])

    compiled, weight = compiler.compile(function), sample((3, 2, 3))
    for x in (sample((4, 2, 7)), sample((4, 2, 8))):
        result = compiled(compiler.array(x), compiler.array(weight))
        compiler.check(result, function(x, weight), False, 50)


def test_compiled_sizes_and_batches(compiler):
    def function(x, y):
        batch, mask = anypad.pad_stack([x, y], "edge", axis=0, side="both", return_mask=True)
        first, second = anypad.unpad_stack(batch, [y.shape] * 2, axis=0)
        return [
            anypad.pad_to(x, 8, "reflect", axis=0, side="both", larger="crop"),
            anypad.pad_to(x, 8, axis=0, larger="keep"),
            anypad.pad_to(x, multiple=4, axis=0, side="before"),
            anypad.pad_stack([x, y], size=12, axis=0, constant_values=2),
            first,
            second,
            batch,
            mask,
        ]

    compiled, y = compiler.compile(function), sample((7, 2), seed=1)
    for x in (sample((5, 2)), sample((11, 2))):
        results = compiled(compiler.array(x), compiler.array(y))
        for result, expected in zip(results, function(x, y), strict=True):
            compiler.check(result, expected)
