"""The CUDA kernel on a real device: launches, streams, strides, memory and size."""

import cupy
import numpy as np
import pytest

import anypad

from .. import oracle
from ..kernels.plans import random_case
from ..matrix import sample

LIBRARY = "cupy"


@pytest.fixture
def no_pool():
    """An allocation for each array, so that compute-sanitizer sees where it ends."""
    with cupy.cuda.using_allocator(None):
        yield


def test_random_folds(backend, no_pool):
    for seed in range(40):
        case = random_case(seed)
        widths = {i: (-start, stop - case.x.shape[i]) for i, (start, stop) in case.bounds.items()}
        if min(min(pair) for pair in widths.values()) >= 0:
            grad = np.random.default_rng(seed).integers(0, 9, case.expected.shape)
            grad = grad.astype("efdF"[seed % 4])
            result = anypad.pad_adjoint(backend.array(grad), widths, case.mode)
            backend.check(result, anypad.pad_adjoint(grad, widths, case.mode))


def test_random_strides_and_alignments(backend, no_pool):
    for seed in range(60):
        case = random_case(seed, items=["u1", "u2", "u4", "u8", "c16"], aligned=True)
        memory = cupy.asarray(case.memory).data + case.offset
        x = cupy.ndarray(case.x.shape, case.x.dtype, memory, case.x.strides)
        backend.check(anypad.window(x, case.bounds, case.mode, **case.options), case.expected)


@pytest.mark.parametrize("mode", [*oracle.MODES, anypad.Dirichlet(1)], ids=str)
def test_a_call_can_be_captured_on_the_current_stream(backend, mode):
    """Capture fails on any synchronisation or upload, and records only its own stream's work."""
    host, stream = sample((8, 9, 10)), cupy.cuda.Stream(non_blocking=True)
    with stream:
        x = cupy.zeros(host.shape, host.dtype)
        anypad.pad(x, (1, 7), mode)
        if mode != "median":  # CuPy's sort may synchronise
            stream.begin_capture()
            result = anypad.pad(x, (1, 7), mode)
            graph = stream.end_capture()
            x.set(host)
            graph.launch(stream)
            if backend.variant == "kernel" and mode in oracle.COPYING:
                assert graph.debug_dot_str().count("anypad") == 1
                assert "->" not in graph.debug_dot_str()
        else:
            x.set(host)
            result = anypad.pad(x, (1, 7), mode)
        stream.synchronize()
    backend.check(result, anypad.pad(host, (1, 7), mode), False, 100)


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
