"""Running the CUDA source on the host, with the launcher's own variant, argument and grid."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np

from anypad import _window
from anypad._adapters.numpy import NUMPY
from anypad._core.layout import dense_strides
from anypad._kernels import cuda

SHIMS = Path(__file__).with_suffix(".h")


def geometry_of(case):
    plan = _window._job(NUMPY, case.x, case.bounds, case.mode, None, case.options)[0]
    return NUMPY.geometry(case.x, plan, NUMPY.order(case.x))


def launch_of(case, big=False):
    return cuda.plan_launch(geometry_of(case), NUMPY.memory(case.x), big)


def build(variants, folder, flags=("-O0",)):
    """One library with every variant, each in a namespace of its own."""
    parts = [f'#include "{SHIMS}"']
    for i, variant in enumerate(variants):
        source = cuda.source_text(variant).replace('extern "C" ', "")
        parts += [f"namespace v{i} {{", source, "}", *[f"#undef {name}" for name, _ in variant]]
        parts.append(
            f'extern "C" void run{i}(void *o, void *x, char *plan, unsigned a, unsigned b, unsigned n)'
            f"{{ launch(v{i}::anypad, o, x, plan, a, b, n); }}"
        )
    path = Path(folder) / "variants.cpp"
    path.write_text("\n".join(parts))
    command = ["g++", "-shared", "-fPIC", "-fno-strict-aliasing", *flags, path, "-o", f"{path}.so"]
    subprocess.run(command, check=True)
    library = ctypes.CDLL(f"{path}.so")
    return {variant: library[f"run{i}"] for i, variant in enumerate(variants)}


def call(kernels, launch, output, source, first_block=0):
    pointers = ctypes.c_void_p(output), ctypes.c_void_p(source)
    kernels[launch.variant](*pointers, launch.plan, first_block, launch.blocks, cuda.THREADS)


def run(kernels, launch, case):
    shape, dtype = case.expected.shape, case.x.dtype
    memory = np.full(case.expected.nbytes, 0xAB, "u1")
    assert memory.ctypes.data % 16 == 0
    call(kernels, launch, memory.ctypes.data, case.x.ctypes.data)
    strides = dense_strides(shape, NUMPY.order(case.x), dtype.itemsize)
    return np.ndarray(shape, dtype, memory, 0, strides)
