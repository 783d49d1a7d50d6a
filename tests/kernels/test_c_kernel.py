"""The C kernel: right on random plans with any number of threads, and wary of its buffers."""

import threading
from collections import deque

import numpy as np
import pytest

import anypad
from anypad._adapters.numpy import ADAPTER as NUMPY
from anypad._batches import record as _stack
from anypad._core import settings
from anypad._engine import choice
from anypad._engine.cache import Cache
from anypad._engine.request import read_request
from anypad._kernels import host, packing

from ..caches import plan_count
from ..matrix import assert_same, sample
from . import boxes, filters, lanes, rows, stacks
from .plans import random_case
from .spellings import check_call, check_sized_call, in_fresh_python

pytestmark = pytest.mark.usefixtures("no_caches")


@pytest.mark.parametrize("threads", [1, 3])
def test_random_plans(monkeypatch, as_if_large, threads):
    used = []
    monkeypatch.setattr(
        host, "_threads_for", lambda *_: used.append(1) or (threads, 0, threads > 1)
    )
    for seed in range(1000):
        case = random_case(seed)
        result = anypad.window(case.x, case.bounds, case.mode, **case.options)
        assert result.tobytes() == case.expected.tobytes(), seed
    assert len(used) > 950, "the kernel did not run them"


@pytest.mark.parametrize("check", [rows.check_short_rows, rows.check_pixels])
def test_random_rows(check):
    for seed in range(2000):
        check(seed)
    assert not plan_count(), "the kernel did not run them"


@pytest.mark.parametrize(("slab", "threads"), [(2000, 3), (settings.SLAB_BYTES, 1)])
def test_random_statistics(monkeypatch, slab, threads):
    monkeypatch.setattr(settings, "SLAB_BYTES", slab)
    monkeypatch.setattr(settings, "THREAD_BYTES", 1)
    monkeypatch.setattr(host, "_threads_for", lambda *_: (threads, 0, False))
    for seed in range(slab, slab + 400):
        lanes.check_statistics(seed)
    assert plan_count() < 40, "the kernel did not run them"


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32"])
@pytest.mark.parametrize("length", [2**23, 2**24 + 2**20])
def test_the_sum_behind_an_integer_mean_does_not_overflow(dtype, length):
    largest = np.iinfo(dtype).max
    assert anypad.pad(np.full(length, largest, dtype), (1, 0), "mean")[0] == largest


def test_a_float_mean_of_a_long_lane_keeps_its_digits():
    x = np.full((2**21, 2), 0.1, "float32")
    for cells in (x, x[:, 0].copy()):
        assert_same(anypad.pad(cells, {0: 1}, "mean")[:1], cells[:1], exact=False, scale=0.1)


@pytest.mark.parametrize("threads", [1, 3])
def test_random_batches(monkeypatch, as_if_large, threads):
    declined, in_python = [], _stack.stacked
    monkeypatch.setattr(host, "_threads_for", lambda *_: (threads, 0, threads > 1))
    monkeypatch.setattr(_stack, "stacked", lambda *call: declined.append(1) or in_python(*call))
    for seed in range(300 * threads, 300 * threads + 300):
        stacks.check_stack(seed)
    assert len(declined) < 60
    for seed in range(30):
        stacks.check_long_fill(seed)


@pytest.mark.parametrize("threads", [1, 3])
def test_random_boxes(monkeypatch, as_if_large, threads):
    monkeypatch.setattr(host, "_threads_for", lambda *_: (threads, 0, False))
    for seed in range(100 * threads, 100 * threads + 100):
        boxes.check_boxes(seed)


def test_no_number_of_threads_changes_a_bit_of_a_stitch(monkeypatch, as_if_large):
    starts = np.random.default_rng(0).integers(-9, 50, (300, 2))
    patches, weight = sample((300, 11, 37)), sample((11, 37), seed=1) + 2
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(host, "_threads_for", lambda *_, count=threads: (count, 0, False))
        results.append(anypad.stitch(patches, starts, (50, 60), weight=weight))
    assert_same(*results)


@pytest.mark.parametrize("vector", [16, 32, 64])
@pytest.mark.parametrize(("tile", "threads"), [(1, 3), (2000, 1), (settings.TILE_BYTES, 1)])
def test_random_filters(monkeypatch, vector, tile, threads):
    """A machine that lacks a width of vector runs the next narrower one."""
    sizes = {"VECTOR_BYTES": vector, "TILE_BYTES": tile, "TILE_RUN": tile // 8, "THREAD_BYTES": 1}
    for name, value in sizes.items():
        monkeypatch.setattr(settings, name, max(value, 1))
    monkeypatch.setattr(host, "_threads_for", lambda *_: (threads, 0, False))
    summed = sum(filters.check_c_kernel(tile + seed) for seed in range(250))
    assert summed > 150
    assert sum(filters.check_conversion(tile + seed) for seed in range(150)) > 50


def test_a_filter_has_the_same_bits_wherever_a_cell_lies_and_on_any_threads(monkeypatch):
    x, kernel = sample((611, 1013)), sample((5, 3))
    monkeypatch.setattr(settings, "STARTED_BYTES", 1 << 19)
    expected = np.roll(anypad.correlate(x, kernel, "wrap"), (1, 3), (0, 1))
    for threads in (1, 2, 5):
        monkeypatch.setattr(NUMPY.memory, "threads", lambda _, threads=threads: (threads, 0))
        assert_same(anypad.correlate(np.roll(x, (1, 3), (0, 1)), kernel, "wrap"), expected)


@pytest.mark.parametrize("large", [False, True])
def test_the_kernel_reads_arguments_and_computes_as_python_does(monkeypatch, request, large):
    if large:
        for name in ("SLAB_BYTES", "THREAD_BYTES"):
            monkeypatch.setattr(settings, name, 1)
        monkeypatch.setattr(host, "_threads_for", lambda _, n, read: (1 + n % 3, 0, True))
    count = 4000 if request.config.getoption("--full") else 1500
    valid = sum(check_call(4000 * large + seed) for seed in range(count))
    assert count / 4 < valid < 3 * count / 4


def test_the_kernel_reads_sizes_as_python_does(request):
    count = 6000 if request.config.getoption("--full") else 1500
    valid = sum(check_sized_call(seed) for seed in range(count))
    assert count / 4 < valid < 3 * count / 4


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "int32"])
@pytest.mark.parametrize("shape", [(300, 1100), (90, 40, 33), (50, 700, 3)], ids=str)
def test_computed_borders_of_many_tiles_and_slabs(dtype, shape):
    x, widths = sample(shape, dtype), {0: (9, 20), 1: (35, 2)}
    rules = [anypad.Robin(2, 1, sample(shape[2:], dtype))] if "float" in dtype else []
    for mode in ["linear_ramp", "reflect", *["extrapolate"] * (dtype != "uint8"), *rules]:
        options = {"reflect_type": "odd"} if mode == "reflect" else {}
        with in_fresh_python():
            expected = anypad.pad(x, widths, mode, **options)
        # On a large array, Python rounds a condition's coefficients from doubles.
        assert_same(anypad.pad(x, widths, mode, **options), expected, isinstance(mode, str))
    assert not plan_count(), "the kernel did not run them"


@pytest.mark.parametrize("mode", ["constant", "wrap"])
def test_wide_borders_that_are_written_around_the_cache(as_if_large, mode):
    x, widths = sample((71, 1403, 3), "uint8"), [(1, 2), (701, 9500), (0, 0)]
    assert_same(anypad.pad(x, widths, mode), np.pad(x, widths, mode))


def test_an_out_that_does_not_fit_is_declined_untouched():
    x, buffer = sample((3, 4)), np.zeros((3, 12), "float32")
    (run,), _ = choice.shortcuts_for(
        NUMPY, x, read_request("pad", NUMPY.dtype(x), 2, "wrap", None, {})
    )
    fitting = buffer.ravel()[:18].reshape(3, 6)
    for source, out in [
        (x, fitting[:2]),
        (x, buffer[:, ::2]),
        (x, fitting.view("int16")[:, :6]),
        (x, fitting[::-1]),
        (buffer[:, :4], fitting),
    ]:
        assert run(source, {1: 1}, [], out) is None
    assert not buffer.any()
    assert run(x, {1: 1}, [], fitting) is fitting
    with pytest.raises(ValueError, match="malformed request"):
        host.kernel.bind(packing.pack(host.item_type(NUMPY, x), "pad", {})[:-8], *[None] * 7)


@pytest.mark.parametrize("shape", [(40, 300, 90), (1, 1200, 900)])
def test_the_adjoint_has_the_same_bits_on_any_number_of_threads(monkeypatch, shape):
    grad, results = sample(shape), []
    monkeypatch.setattr(settings, "STARTED_BYTES", 1 << 19)
    for threads in (1, 2, 5):
        monkeypatch.setattr(NUMPY.memory, "threads", lambda _, threads=threads: (threads, 0))
        results.append(anypad.pad_adjoint(grad, {1: (30, 7), 2: (5, 40)}, "reflect"))
        assert_same(results[-1], results[0])


def test_omp_num_threads_is_respected(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert NUMPY.memory.threads(8) == (1, 0)


def test_many_threads_get_right_answers(monkeypatch):
    monkeypatch.setattr(Cache, "limit", 7)
    right = []

    def work(first):
        for seed in range(first, first + 150):
            case = random_case(seed % 40)
            x = sample((800, 800), seed=seed) if seed % 50 == 0 else case.x
            fill = seed % 99
            for keywords in ({"mode": "wrap"}, {"constant_values": fill}):
                for widths in (2, deque([2, 2])):  # The second is planned in Python.
                    result = anypad.pad(x, widths, **keywords)
                    right.append(result.tobytes() == np.pad(x, 2, **keywords).tobytes())

    threads = [threading.Thread(target=work, args=(150 * i,)) for i in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 4800
