"""A pytest plugin that stands NumPy in for CuPy, and runs the CUDA source on the host as C++.

It tests anypad's side of a launch with no GPU, and says nothing about CuPy or the device:

    python -m pytest -p tests.kernels.cupy_on_host --gpu --backends cupy tests/conformance
"""

import ctypes
import sys
import tempfile
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest


class Array(np.ndarray):
    device = "the stand-in's device"

    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data, device_id=0)

    def __getitem__(self, index):
        return _on_device(super().__getitem__(index))

    def get(self):
        return np.array(self)


def _on_device(value):
    return np.asarray(value).view(Array) if isinstance(value, (np.ndarray, np.generic)) else value


def _from_numpy(name):
    value = getattr(np, name)
    if isinstance(value, type) or not callable(value):
        return value
    return lambda *arguments, **keywords: _on_device(value(*arguments, **keywords))


def _raw_kernel(source, name):
    from .cuda_on_host import build_sources

    if "#define FLOAT 1\n" in source:
        pytest.skip("the fold converts float16 in the GPU's own assembly")
    with tempfile.TemporaryDirectory() as folder:
        (kernel,) = build_sources([source], folder)

    def launch(grid, block, arguments):
        pointers = [ctypes.c_void_p(array.data.ptr) for array in arguments[:2]]
        kernel(*pointers, arguments[2].tobytes(), 0, *grid, *block)

    return launch


cupy = sys.modules["cupy"] = ModuleType("cupy")
cupy.__getattr__, cupy.ndarray, cupy.RawKernel = _from_numpy, Array, _raw_kernel
cupy.asarray = lambda value, dtype=None: np.array(value, dtype).view(Array)
cupy.argsort = lambda x, axis: _on_device(np.argsort(x, axis, kind="stable"))
cupy.cuda = SimpleNamespace(
    Device=nullcontext, runtime=SimpleNamespace(getDevice=lambda: 0, is_hip=False)
)
