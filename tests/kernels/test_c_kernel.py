"""The C kernel: right on random plans with any number of threads, and wary of its buffers."""

import threading

import numpy as np
import pytest

import anypad
from anypad._kernels import host

from ..matrix import assert_same, sample
from .cuda_on_host import geometry_of
from .plans import Case, random_case


@pytest.mark.parametrize("threads", [1, 3])
def test_random_plans(threads):
    for seed in range(1500):
        case = random_case(seed)
        out = anypad.window(case.x, case.bounds, case.mode, **case.options)
        out[...] = 9
        host.kernel.pad(host.program(geometry_of(case)), out, case.x, threads)
        assert out.tobytes() == case.expected.tobytes(), seed


@pytest.mark.parametrize("mode", ["constant", "wrap"])
def test_an_output_that_is_written_past_the_cache(monkeypatch, mode):
    monkeypatch.setattr(host, "streams", lambda nbytes: True)
    x, widths = sample((71, 1403, 3), "uint8"), [(1, 2), (701, 9500), (0, 0)]
    assert_same(anypad.pad(x, widths, mode), np.pad(x, widths, mode))


def test_every_bound_is_checked_against_the_buffers():
    x = sample((3, 4))
    program = host.program(geometry_of(Case(None, 0, x, {1: (-1, 5)}, "wrap", {}, None)))
    out = np.zeros((3, 6), "float32")
    for arguments, message in [
        ((program[:-1], out, x), "malformed plan"),
        ((program, out[:2], x), "too small"),
        ((program, np.zeros((3, 12), "float32")[:, ::2], x), "not dense"),
        ((program, out, x[:2]), "outside the unpadded buffer"),
        ((program, out, x[::-1]), "outside the unpadded buffer"),
        ((program, out, out), "overlap"),
    ]:
        with pytest.raises(ValueError, match=message):
            host.kernel.pad(*arguments, 1)
    assert not out.any()


@pytest.mark.parametrize("shape", [(40, 300, 90), (1, 1200, 900)])
def test_the_adjoint_has_the_same_bits_on_any_number_of_threads(monkeypatch, shape):
    grad, results = sample(shape), []
    for threads in (1, 2, 5):
        monkeypatch.setattr(host, "allowed_threads", lambda threads=threads: threads)
        results.append(anypad.pad_adjoint(grad, {1: (30, 7), 2: (5, 40)}, "reflect"))
        assert_same(results[-1], results[0])


def test_omp_num_threads_is_respected(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert host.allowed_threads() == 1


def test_many_threads_get_right_answers(monkeypatch):
    monkeypatch.setattr(anypad._calls, "MOST_CALLS", 7)
    wrong = []

    def work(first):
        for seed in range(first, first + 150):
            case = random_case(seed % 40)
            x = sample((800, 800), seed=seed) if seed % 50 == 0 else case.x
            if anypad.pad(x, 2, "wrap").tobytes() != np.pad(x, 2, "wrap").tobytes():
                wrong.append(seed)

    threads = [threading.Thread(target=work, args=(150 * i,)) for i in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong
