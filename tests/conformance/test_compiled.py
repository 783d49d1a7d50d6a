"""Every function gives the same result under the library's compiler, at several sizes."""

import pytest

import anypad
from anypad import Constant, Dirichlet, Neumann, Robin, compat

from .. import oracle
from ..matrix import sample

WIDTHS = {1: (1, 2), 2: (3, 11)}
MIXED = {
    1: (Dirichlet(2.0), Neumann(1, spacing=0.5)),
    2: ("wrap", Robin(2, 1, 5, centering="node")),
}
FUNCTIONS = {
    **{mode: lambda x, v, mode=mode: anypad.pad(x, WIDTHS, mode) for mode in oracle.MODES},
    "odd": lambda x, v: anypad.pad(x, WIDTHS, "reflect", reflect_type="odd"),
    "stat_length": lambda x, v: anypad.pad(x, WIDTHS, "median", stat_length=(2, 6)),
    "fills": lambda x, v: anypad.pad(x, WIDTHS, constant_values=(0.1, v[0, 0, 0])),
    "conditions": lambda x, v: anypad.pad(x, {1: 2, 2: 1}, MIXED),
    "values": lambda x, v: anypad.pad(x, 2, {1: Constant(v), 2: Dirichlet(v)}, axis=(1, 2)),
    "halo": lambda x, v: anypad.fill_halo(x + 0, {1: 1, 2: 1}, MIXED),
    "adjoint": lambda x, v: anypad.pad_adjoint(x, {1: 1, 2: (0, 2)}, "reflect"),
    "window": lambda x, v: anypad.window(x, {1: (-2, 3), 2: (4, 12)}, "symmetric"),
    "computed window": lambda x, v: anypad.window(x, {2: (-2, 7)}, "extrapolate"),
    "stencil": lambda x, v: anypad.stencil(lambda p: p[:, 2:] - p[:, :-2], x, {1: 1}, "wrap"),
    "unpad": lambda x, v: anypad.unpad(x, {1: (1, 0), 2: 1}),
    "crop": lambda x, v: compat.torch_pad(x, (-1, 2, 1, 0), "circular"),
}


@pytest.fixture
def compiler(backend):
    if backend.compile is None or backend.variant.endswith(("pure", "large", "x64")):
        pytest.skip("no compiler, or the same as another variant's")
    return backend


@pytest.mark.parametrize("name", FUNCTIONS)
def test_compiled_equals_eager(compiler, name):
    compiled, value = compiler.compile(FUNCTIONS[name]), compiler.array(sample((2, 1, 1)))
    for shape in [(2, 6, 8), (2, 7, 11)]:
        x = compiler.array(sample(shape))
        expected = compiler.host(FUNCTIONS[name](x, value))
        compiler.check(compiled(x, value), expected, name in oracle.COPYING)


@pytest.mark.parametrize("mode", ["mean", "median", "linear_ramp"])
def test_compiled_integers_stay_exact(compiler, mode):
    x = sample((2, 5, 6), "int32")
    result = compiler.compile(FUNCTIONS[mode])(compiler.array(x), compiler.array(sample(1)))
    compiler.check(result, oracle.pad(x, WIDTHS, mode))


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_compiled_conv(compiler, mode, stride):
    def function(x, weight):
        return anypad.conv(x, weight, mode=mode, stride=stride)

    compiled, weight = compiler.compile(function), compiler.array(sample((3, 2, 3)))
    for size in (7, 8):
        x = compiler.array(sample((4, 2, size)))
        compiler.check(compiled(x, weight), compiler.host(function(x, weight)), False, 50)
