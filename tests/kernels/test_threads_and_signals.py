"""The kernel needs little stack, and a long call of it can be interrupted."""

import subprocess
import sys

import numpy as np
import pytest

import anypad
from anypad._filters import separable

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs signals and small stacks")


def python(code):
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


IN_A_SMALL_STACK = """
import threading, numpy as np, anypad
from concurrent.futures import ThreadPoolExecutor

MODES = ["constant", "reflect", "linear_ramp", "extrapolate", "mean", anypad.Robin(2, 1, 5)]
DEEP = (2,) * 8 + (1,) * (22 if np.__version__ < "2" else 54)

def everything():
    for shape in [(6, 7), (3, 1100, 700), DEEP]:
        x, axes = np.ones(shape, "float32"), tuple(range(min(len(shape), 8)))
        for mode in MODES:
            anypad.fill_halo(anypad.pad(x, 1, mode, axis=axes), 1, mode, axis=axes)
            anypad.pad_adjoint(anypad.pad(x, 1, axis=axes), 1, mode, axis=axes)
            anypad.pad_stack([x, x[..., :-1] if x.ndim < 8 else x] * 2, mode, multiple=3, axis=axes)
            anypad.correlate(x, np.ones((2, 2)), mode, axis=(0, 1))
            anypad.correlate(x, {0: [1, 2], 1: [3, 4]}, mode)
        anypad.window(x, (-3, 3), "wrap", axis=axes)
    anypad.conv(np.ones((2, 3, 40, 50)), np.ones((3, 1, 3, 3)), groups=3, mode="wrap")
    return True

everything()  # Python itself needs a larger stack to import.
threading.stack_size(64 << 10)
with ThreadPoolExecutor(1) as pool:
    assert pool.submit(everything).result()
"""


def test_every_function_runs_in_a_stack_of_64_kilobytes():
    python(IN_A_SMALL_STACK)


INTERRUPTED = """
import signal, numpy as np, anypad

x, taps = np.ones((2000, 2000), "float32"), np.ones((201, 201), "float32")
out = np.zeros_like(x)

def interrupt_once_started(*_):
    if out[0, 0]:
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise KeyboardInterrupt

signal.signal(signal.SIGALRM, interrupt_once_started)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
try:
    anypad.correlate(x, taps, "edge", out=out)
except KeyboardInterrupt:
    pass
assert 0 < np.count_nonzero(out) < out.size / 2, np.count_nonzero(out)
"""


def test_a_signal_stops_a_long_filter_part_of_the_way():
    python(INTERRUPTED)


@pytest.mark.parametrize(("taps", "is_in_turn"), [(31, False), (501, True)])
def test_a_long_separable_filter_makes_no_huge_tile(monkeypatch, taps, is_in_turn):
    steps, prepared = [], separable._prepared
    monkeypatch.setattr(separable, "_prepared", lambda *given: steps.append(1) or prepared(*given))
    result = anypad.correlate(np.ones((600, 700)), dict.fromkeys((0, 1), np.ones(taps)), "edge")
    assert (result == taps**2).all()
    assert bool(steps) == is_in_turn
