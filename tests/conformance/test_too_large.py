"""Under a memory cap, an output that cannot exist is refused at once, and the process lives on."""

import subprocess
import sys
from pathlib import Path

import pytest

from backends import FACTS

CHILD = """
import resource, sys, numpy, anypad
from importlib import import_module
backend = import_module("backends." + sys.argv[1]).Library(*sys.argv[1:3])
x = backend.array(numpy.ones((2, 3), "float32"))
image = backend.array(numpy.ones((1, 1, 4, 4), "int32"))
calls = [
    lambda mode=mode, widths=widths: anypad.pad(x, widths, mode)
    for mode in ("constant", "wrap", "mean", "linear_ramp")
    for widths in (2**70, 2**31, {1: 2**45}, 2**20)
]
calls.append(lambda: anypad.conv(image, [[[[1, 2]]]], padding=10**6, mode="wrap"))
calls.append(lambda: anypad.index_map(3, 2**40, "wrap"))
backend.host(anypad.pad(x, 1, "wrap"))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**32, resource.RLIM_INFINITY))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for call in calls:
    try:
        result = call()
        if hasattr(result, "compute"):
            continue  # Dask holds no more than a chunk at a time
        backend.host(result)
    except Exception as error:
        print(type(error).__name__)
    else:
        sys.exit("it was not refused")
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) >> 10)
print(backend.host(anypad.pad(x, 1)).sum())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_size_that_cannot_be_allocated_is_refused(backend):
    if [backend.variant] != FACTS[backend.name]["variants"][:1]:
        pytest.skip("the cap is on host memory, and one variant is enough")
    if backend.name not in ("numpy", "jax") and not backend.full:
        pytest.skip("each library takes seconds to import in a new process")
    command = [sys.executable, "-c", CHILD, backend.name, backend.variant]
    run = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=200
    )
    assert run.returncode == 0, run.stdout + run.stderr[-2000:]
    *errors, megabytes, total = run.stdout.split()
    assert errors.count("ValueError") >= 8
    assert int(megabytes) < 500, "it worked towards the result before it refused"
    assert total == "6.0"
