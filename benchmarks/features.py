"""The functions around `pad`, and how time and memory grow."""

import os
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np

import anypad

from .pads import ours
from .timing import compare
from .workloads import LARGE


def peak(function):
    """The most bytes that NumPy holds during a call, beyond its result."""
    tracemalloc.start()
    result = function()
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return used - result.nbytes


def laplace(p):
    return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1]


def numpy_suite(rng):
    for dtype in ("float32", "float64"):
        x = rng.random((1024, 1024), dtype)
        for mode in ("constant", "reflect", "wrap"):
            own, buffer = partial(np.pad, x, 1, mode), np.pad(x, 1, constant_values=9)
            halo = partial(anypad.fill_halo, buffer, 1, mode)
            assert np.array_equal(halo(), own())
            yield "fill_halo", f"1024x1024 {dtype}", mode, compare({"anypad": halo, "own": own})
    for workload in [w for w in LARGE if w.dtype != "uint8"]:
        x = workload.data()
        grad = anypad.pad(x, workload.pairs, "edge")
        adjoint = partial(anypad.pad_adjoint, grad, workload.pairs, "reflect")
        padded = anypad.pad(x, workload.pairs, "reflect")
        assert (adjoint() * x).sum(dtype="f8") == (padded * grad).sum(dtype="f8")
        times = compare({"anypad": adjoint, "copy": partial(grad.copy, "K")})
        yield "pad_adjoint", workload.name, "reflect", times
    for dtype in ("float32", "float64"):
        x = rng.random((4096, 4096), dtype)
        contenders = {
            "anypad": partial(anypad.stencil, laplace, x, 1, "reflect"),
            "own": lambda x=x: laplace(np.pad(x, 1, "reflect")),
        }
        assert np.array_equal(contenders["anypad"](), contenders["own"]())
        memory = {"memory": peak(contenders["anypad"]) / x.nbytes}
        yield "stencil", f"4096x4096 {dtype}", "reflect", {**compare(contenders), **memory}
    for workload in (LARGE[-1], LARGE[3].scaled(4)):
        for factor in (1, 10):
            pad = partial(ours(workload, "reflect"), workload.scaled(factor).data())
            result = pad()
            times = compare({"anypad": pad, "copy": result.copy})
            name = f"{result.nbytes / 1e6:.0f} MB, rows of {workload.shape[-1]}"
            yield "growth", name, "reflect", {**times, "memory": peak(pad) / result.nbytes}
    env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    for name, setup, timed in [
        ("import anypad", "pass", "import anypad"),
        ("then the first pad, NumPy being loaded", "import numpy, anypad", "anypad.pad([1], 1)"),
    ]:
        code = (
            f"from time import perf_counter as now; {setup}; t = now(); {timed}; print(now() - t)"
        )
        runs = [subprocess.check_output([sys.executable, "-c", code], env=env) for _ in range(9)]
        yield "import", name, "", {"anypad": np.median([float(run) for run in runs])}


def conv_suite(rng):
    import torch
    import torch.nn.functional as F

    shapes = [(1, 4, 8), (8, 64, 14), (8, 64, 56), (4, 16, 128), (1, 3, 256), (1, 32, 256)]
    for batch, channels, side in [*shapes, (4, 16, 256), (1, 16, 512), (1, 8, 1024)]:
        x, weight = torch.rand(batch, channels, side, side), torch.rand(channels, channels, 3, 3)
        for mode, name in (("reflect", "reflect"), ("wrap", "circular")):
            contenders = {
                "anypad": lambda x=x, w=weight, mode=mode: anypad.conv(x, w, mode=mode),
                "own": lambda x=x, w=weight, name=name: F.conv2d(F.pad(x, [1] * 4, name), w),
                "zeros": lambda x=x, w=weight: F.conv2d(x, w, padding=1),
            }
            torch.testing.assert_close(contenders["anypad"](), contenders["own"]())
            yield "conv", "x".join(map(str, x.shape)), mode, compare(contenders)
