"""Under a memory cap, an output that cannot exist is refused at once, and the process lives on."""

import subprocess
import sys
from pathlib import Path

import pytest

from backends import FACTS

CHILD = """
import resource, sys, time, numpy, anypad
from importlib import import_module
backend = import_module("backends." + sys.argv[1]).Library(*sys.argv[1:])
x = backend.array(numpy.ones((2, 3), "float32"))
backend.host(anypad.pad(x, 1, "wrap"))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, resource.RLIM_INFINITY))
for mode in ("constant", "wrap", "mean", "linear_ramp"):
    for widths in (2**70, 2**31, {1: 2**45}, 2**20):
        start = time.thread_time()
        try:
            result = anypad.pad(x, widths, mode)
            if hasattr(result, "compute"):
                continue  # Dask holds no more than a chunk at a time
            backend.host(result)
        except Exception as error:
            print(mode, widths, type(error).__name__, round(time.thread_time() - start, 2))
        else:
            sys.exit("it was not refused")
print(backend.host(anypad.pad(x, 1)).sum())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_size_that_cannot_be_allocated_is_refused(backend):
    if [backend.variant] != FACTS[backend.name]["variants"][:1]:
        pytest.skip("the cap is on host memory, and one variant is enough")
    command = [sys.executable, "-c", CHILD, backend.name, backend.variant]
    run = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=120
    )
    print(run.stdout)
    assert run.returncode == 0, run.stdout + run.stderr[-2000:]
    assert run.stdout.count("ValueError") >= 8
    assert run.stdout.endswith("6.0\n")
