"""The CUDA kernels under CuPy: strides, devices, memory and size. compute-sanitizer runs the random
cases."""

import warnings

import cupy
import numpy as np
import pytest

import anypad
from anypad._adapters import cupy as adapter
from anypad._engine import cuda_kernels
from anypad._engine.cache import Cache
from anypad._filters.by_kernel import filter_by_kernel

from .. import oracle
from ..kernels import filters
from ..kernels.plans import random_case
from ..matrix import assert_same, sample

LIBRARY = "cupy"


@pytest.fixture
def launched(backend, monkeypatch):
    """The source of each kernel that is launched.

    Each array has an allocation of its own, so that compute-sanitizer sees where it ends.
    """
    sources, own = [], adapter.CupyCuda.load

    def load(cuda, source, device):
        kernel = own(cuda, source, device)
        if isinstance(kernel, str):
            return kernel
        return lambda *arguments: sources.append(source) or kernel(*arguments)

    monkeypatch.setattr(adapter.CupyCuda, "load", load)
    monkeypatch.setattr(cuda_kernels, "CUDA_KERNELS", Cache())
    with cupy.cuda.using_allocator(None):
        yield sources


def test_random_strides_and_alignments(backend, launched):
    for seed in range(60):
        case = random_case(seed, items=["u1", "u2", "u4", "u8", "c16"], aligned=True)
        memory = cupy.asarray(case.memory).data + case.offset
        x = cupy.ndarray(case.x.shape, case.x.dtype, memory, case.x.strides)
        backend.check(anypad.window(x, case.bounds, case.mode, **case.options), case.expected)
    assert len(launched) == (0 if backend.variant == "pure" else 60)


def test_random_folds(backend, launched):
    for seed in range(60):
        case = random_case(seed)
        widths = {i: (-start, stop - case.x.shape[i]) for i, (start, stop) in case.bounds.items()}
        if min(min(pair) for pair in widths.values()) >= 0:
            grad = np.random.default_rng(seed).integers(0, 9, case.expected.shape)
            grad = grad.astype("fdFe"[seed // 15])
            result = anypad.pad_adjoint(backend.array(grad), widths, case.mode)
            backend.check(result, anypad.pad_adjoint(grad, widths, case.mode))
    assert len(launched) > 15 if backend.variant == "kernel-unproven" else not launched


def test_random_filters(backend, launched):
    if backend.variant != "kernel-unproven":
        pytest.skip("it calls the kernel itself")
    cases = [filters.random_case(seed, aligned=True) for seed in range(30)]
    for x, borders, (one,), bias, _, expected in [c for c in cases if len(c.filters) == 1]:
        one = one._replace(weights=backend.array(one.weights))
        bias = None if bias is None else backend.array(bias)
        result = filter_by_kernel(adapter.ADAPTER, backend.array(x), borders, (one,), bias)
        assert np.array_equal(backend.host(result), expected)
    assert len(launched) > 15


@pytest.mark.parametrize("mode", oracle.COPYING)
def test_a_copying_mode_is_one_launch(backend, mode):
    if backend.variant != "kernel":
        pytest.skip("it takes no kernel")
    x = backend.array(sample((8, 9, 10)))
    anypad.pad(x, (1, 7), mode)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        anypad.pad(x, (1, 7), mode)
        graph = stream.end_capture().debug_dot_str()
    assert graph.count("anypad") == 1 and "->" not in graph


def test_a_median_which_cannot_be_captured_runs_on_the_current_stream(backend):
    host = sample((8, 9, 10))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        result = anypad.pad(backend.array(host), (1, 7), "median")
        stream.synchronize()
    backend.check(result, anypad.pad(host, (1, 7), "median"), False, 100)


ELSEWHERE = {
    "pad": lambda x, on: anypad.pad(x, 1, "wrap"),
    "fill": lambda x, on: anypad.pad(x, {2: 1}, anypad.Constant(on(sample((3, 1))))),
    "mean": lambda x, on: anypad.pad(x, 1, "mean"),
    "adjoint": lambda x, on: anypad.pad_adjoint(x, {2: 1}, "edge"),
    "conv": lambda x, on: anypad.conv(x, on(sample((2, 3, 3))), on(sample(2)), mode="wrap"),
    "depthwise": lambda x, on: anypad.conv(x, on(sample((3, 1, 3))), [1, 2, 3], groups=3),
    "correlate": lambda x, on: anypad.correlate(x, on(sample(3)), "reflect"),
    "stencil": lambda x, on: anypad.stencil(lambda p: p[..., 2:] * 2, x, {2: 1}, "wrap"),
    "pad_to": lambda x, on: anypad.pad_to(x, (4, 5), larger="crop"),
    "batch": lambda x, on: anypad.pad_stack([x[0], x[1, 1:]], return_mask=True)[1],
    "onnx": lambda x, on: anypad.compat.onnx_pad(x, [0, 0, -1, 0, 0, 2], on(np.float32(3))),
}


@pytest.mark.parametrize("name", ELSEWHERE)
def test_work_is_done_on_the_arrays_device_and_operands_go_there(backend, name):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    host = sample((2, 3, 7))
    with cupy.cuda.Device(1):
        x = backend.array(host)
    ELSEWHERE[name](backend.array(host), backend.array)  # What this keeps must not serve x.
    result = ELSEWHERE[name](x, backend.array)
    assert (result.device.id, cupy.cuda.runtime.getDevice()) == (1, 0)
    assert_same(result.get(), ELSEWHERE[name](host, np.asarray), False, 10)


def test_rocm_is_handed_no_cuda_source(backend, launched, monkeypatch):
    monkeypatch.setattr(adapter, "_IS_ROCM", True)  # CuPy's own flag would switch its compiler.
    host = sample((2, 3, 7))
    for call in ELSEWHERE.values():
        backend.check(call(backend.array(host), backend.array), call(host, np.asarray), False, 10)
    assert not launched


def test_a_kernel_that_does_not_compile_is_one_warning_with_the_log(backend, monkeypatch):
    if backend.variant != "kernel":
        pytest.skip("it takes no kernel")
    monkeypatch.setattr(cuda_kernels, "FAILURES", {})
    monkeypatch.setattr(cuda_kernels, "CUDA_KERNELS", Cache())
    monkeypatch.setattr(
        cuda_kernels, "source_text", lambda variant: f"#error spoiled {hash(variant)}"
    )
    host = sample((3, 4))
    for _ in range(2):
        with warnings.catch_warnings(), pytest.raises(RuntimeWarning, match="spoiled"):
            warnings.filterwarnings("error", "anypad could not")
            anypad.pad(backend.array(host), 2, "edge")
    with pytest.warns(RuntimeWarning, match="(?s)CUDA code for CuPy.*spoiled") as shown:
        for mode in oracle.COPYING:
            backend.check(anypad.pad(backend.array(host), 2, mode), np.pad(host, 2, mode))
    assert len(shown) == 1


@pytest.mark.hardware
@pytest.mark.parametrize("mode", oracle.COPYING)
def test_peak_memory_is_the_output_and_five_percent(backend, mode):
    x, pool = cupy.ones((2000, 2000), "float32"), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        result = anypad.pad(x, 8, mode)
    assert pool.total_bytes() <= 1.05 * result.nbytes


def test_more_than_four_billion_cells(backend):
    if cupy.cuda.Device().mem_info[0] < 16e9:
        pytest.skip("needs 16 GB of device memory")
    host = sample((70, 1001), "uint8")
    widths = [(35_000, 35_000), (31_000, 32_000)]
    result = anypad.pad(backend.array(host), widths, "reflect")
    assert result.size > 2**32
    rows, columns = [
        anypad.index_map(n, w, "reflect") for n, w in zip(host.shape, widths, strict=True)
    ]
    for i in (0, 33_555, 40_000, 67_107, len(rows) - 1):
        backend.check(result[i], host[rows[i]][columns])
    again = anypad.window(result, [(len(rows) - 2, len(rows) + 1), (-1, 5)], "wrap")
    backend.check(again, host[np.ix_([*rows[-2:], rows[0]], [columns[-1], *columns[:5]])])


def test_an_output_that_cannot_be_allocated_is_refused(backend):
    with pytest.raises(MemoryError):
        anypad.pad(cupy.ones(1), 2**45)


def test_many_views_with_long_strides_are_joined_whole(backend):
    """The views of `conv` on a huge array have such strides. Along one cell they need no memory."""
    memory = backend.array(np.arange(20, dtype="float32")).data
    pieces = [cupy.ndarray((1, 2), "float32", memory + 8 * i, (2**32 + 8, 4)) for i in range(10)]
    result = adapter.ADAPTER.xp.concat(pieces, axis=0)
    backend.check(result, np.arange(20, dtype="float32").reshape(10, 2))


@pytest.mark.hardware
def test_a_convolution_whose_planes_are_over_two_gigabytes_apart(backend):
    if cupy.cuda.Device().mem_info[0] < 24 << 30:
        pytest.skip("it needs 24 GB")
    x = cupy.ones((1, 2, 24000, 24000), "float32")
    x[0, 1] = 2
    result = anypad.conv(x, cupy.ones((1, 2, 1, 101), "float32"), mode="wrap", stride=(1000, 1))
    assert float(result.min()) == float(result.max()) == 303
