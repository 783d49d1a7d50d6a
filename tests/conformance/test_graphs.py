"""A call can be captured into a CUDA graph: it uploads nothing, and waits for nothing."""

import numpy as np
import pytest

import anypad

from .. import oracle
from ..matrix import sample

pytestmark = pytest.mark.gpu
SHAPE, WIDTHS = (2, 3, 8, 10), {2: (1, 2), 3: (3, 1)}
COLOUR, TAPS = [[[1]], [[-2.5]], [[3]]], [[0, 1, 0], [1, -4, 2], [0, 3, 0]]
RULES = {
    "Dirichlet": anypad.Dirichlet(1),
    "a list": anypad.Constant(COLOUR),
    "a NumPy array": anypad.Constant(sample((3, 1, 1), "float64")),
    "coefficients": anypad.Robin(COLOUR, 20, COLOUR),
    "Pole": {2: anypad.Pole(3, sign=[[[1]], [[-1]], [[1]]]), 3: "wrap"},
}
CALLS = {
    **{
        name: lambda x, mode=mode: anypad.pad(x, WIDTHS, mode)
        for name, mode in [*zip(oracle.MODES, oracle.MODES, strict=True), *RULES.items()]
    },
    "many laps": lambda x: anypad.window(x, {3: (-95, 99)}, "antisymmetric"),
    "halo": lambda x: anypad.fill_halo(x + 0, WIDTHS, "wrap"),
    "adjoint": lambda x: anypad.pad_adjoint(x, WIDTHS, "reflect"),
    "correlate": lambda x: anypad.correlate(x, TAPS, "wrap"),
    "separable": lambda x: anypad.correlate(x, {2: [1, 2], 3: np.arange(11.0) / 9}, "edge"),
    "conv": lambda x: anypad.conv(x, [[TAPS] * 3], [7], mode="wrap"),
    "stencil": lambda x: anypad.stencil(lambda p: p[..., 2:] * 2, x, {3: 1}, "wrap"),
    "batch": lambda x: anypad.pad_stack([x[0, :, :n] for n in range(1, 9)] * 2, "edge"),
    "a batch's colour": lambda x: anypad.pad_stack([x[0], x[1, :, 3:]], RULES["a list"], axis=1),
    "patches": lambda x: anypad.patches(x, [[-1, 7], [3, 2]], (3, 4), "reflect"),
    "stitch": lambda x: anypad.stitch(x, [[-1, 7], [3, 2]], (9, 12), weight=[[1], [2]] * 4),
    "repad": lambda x: anypad.repad(x, (x[:, 0, 0, 0] > 0) * 2 + 1, 1, "wrap"),
    "pack": lambda x: anypad.pack(x, (x[:, 0, 0, 0] > 0) * 2 + 1, total=6)[0],
    "pad_packed": lambda x: anypad.pad_packed(x[0], [0, 1, 3], "edge"),
    "a function": lambda x: anypad.pad(x[0], {2: 1}, lambda row, *_: row[1:2] + row, axis=2),
}


@pytest.fixture
def backend(backend):
    if backend.capture is None:
        pytest.skip("it captures no graphs")
    return backend


def replayed(backend, call, host):
    """The result for `host` of a graph that was captured with other values."""
    x = backend.array(np.zeros_like(host))
    call(x)  # It compiles the kernels.
    result, replay = backend.capture(lambda: call(x))
    call(backend.array(host[::-1].copy()))  # An ordinary call must not disturb the graph.
    x[...] = backend.array(host)
    replay()
    return result


@pytest.mark.parametrize("name", CALLS)
def test_a_replay_gives_the_result_for_new_values(backend, name):
    if backend.name == "cupy" and name in ("median", "conv"):
        pytest.skip("CuPy cannot capture its sort or its matrix product")
    host = sample(SHAPE)
    backend.check(replayed(backend, CALLS[name], host), CALLS[name](host), False, 100)


def test_a_listed_value_keeps_every_bit(backend):
    for dtype in backend.dtypes:
        host, fill = sample((2, 5), dtype), sample(5, dtype, seed=1)
        fill[0] = -0.0
        rule = anypad.Constant(fill.tolist())
        result = replayed(backend, lambda x, rule=rule: anypad.pad(x, {0: (1, 0)}, rule), host)
        backend.check(result, np.vstack([fill, host]))


def test_a_large_host_value_is_refused_with_the_way_out(backend):
    x = backend.array(sample((2, 1025)))
    with pytest.raises(ValueError, match=r"4100 bytes, .* move it to the device"):
        backend.capture(lambda: anypad.pad(x + 1, {0: 1}, anypad.Constant(sample(1025))))
    rule = anypad.Constant(backend.array(sample(1025)))
    result = replayed(backend, lambda x: anypad.pad(x, {0: (1, 0)}, rule), sample((2, 1025)))
    backend.check(result[0], sample(1025))
