"""Running the CUDA source on the host, with the launcher's own variant, argument and grid."""

import copy
import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np

from anypad._adapters.numpy import ADAPTER as NUMPY
from anypad._core.memory import dense_strides
from anypad._engine.call import Call
from anypad._engine.executors.adjoint import adjoint
from anypad._engine.running import look_up, prepare
from anypad._engine.shortcuts import bound
from anypad._kernels.cuda import launch as cuda
from anypad._kernels.cuda.adjoint import plan_adjoint
from anypad._kernels.cuda.filter import PlacedFilter, plan_filter
from anypad._kernels.cuda.pad import plan_pad, variant_from_c
from anypad._kernels.host import OnCuda

from . import filters
from .plans import random_case

SHIMS = Path(__file__).with_suffix(".h")


def launch_of(case, big=False):
    """The launch, with its whole argument."""
    x, memory = case.x, NUMPY.memory
    plan, values, _, _ = prepare(
        "window", NUMPY, x, Call(x, case.bounds, case.mode, None, case.options)
    )
    launch = plan_pad(plan, memory.layout(x), memory.order(x), big)
    fills = [None if value is None else memory.encode(value, x) for value in values]
    return launch._replace(plan=launch.argument(fills))


def launch_from_c(case):
    """The same, as the C kernel plans it for a library on a GPU. None if it declines."""
    launches = []

    def launch(result, x, macros, argument):
        blocks = cuda.blocks_for(result.nbytes, cuda.STORE_BYTES)
        launches.append(cuda.Launch(variant_from_c(macros), argument, [], blocks))
        return True

    def allocate(like, shape, strides):
        order = tuple(sorted(range(len(shape)), key=lambda axis: -strides[axis]))
        return NUMPY.memory.empty(like, shape, order)

    x, lib = case.x, copy.copy(NUMPY)
    lib.cuda = SimpleNamespace(allocate=allocate, address=lambda x: x.ctypes.data)
    entry, given = look_up("window", NUMPY, x, Call(x, case.bounds, case.mode, None, case.options))
    plan = bound("window", lib, x, entry.request, None, on_cuda=OnCuda(launch, None))
    plan(x, case.bounds, given, None)
    return launches[0] if launches else None


def adjoint_of(grad, widths, mode):
    """The adjoint's launch, or None, and what it must give."""
    plan = prepare("adjoint", NUMPY, grad, Call(grad, widths, mode)).plan
    expected, order = np.ascontiguousarray(adjoint(NUMPY, grad, plan, [])), tuple(range(grad.ndim))
    return plan_adjoint(plan, expected.shape, order, NUMPY.dtype(grad)), expected


def check_adjoints(seeds, folder, flags=("-O0",)):
    """Run the adjoint on random gradients, whose sums are exact. Gives how many the kernel took."""
    adjoints = []
    for seed in seeds:
        case = random_case(seed)
        widths = {i: (-start, stop - case.x.shape[i]) for i, (start, stop) in case.bounds.items()}
        if min(min(pair) for pair in widths.values()) >= 0:
            dtype = ["float32", "float64", "complex64", ml_dtypes.bfloat16][seed % 4]
            grad = np.random.default_rng(seed).integers(0, 9, case.expected.shape).astype(dtype)
            adjoints.append((grad, *adjoint_of(grad, widths, case.mode)))
    adjoints = [entry for entry in adjoints if entry[1] is not None]
    kernels = build({launch.variant for _, launch, _ in adjoints}, folder, flags)
    for grad, launch, expected in adjoints:
        result = np.empty_like(expected)
        call(kernels, launch, result.ctypes.data, grad.ctypes.data)
        assert result.tobytes() == expected.tobytes()
    return len(adjoints)


def filter_of(case, big=False):
    """The filter's launch, with its whole argument."""
    x, memory, (one,) = case.x, NUMPY.memory, case.filters
    plan, values, _, _ = prepare("pad", NUMPY, x, Call(x, *case.borders))
    one = PlacedFilter(memory.layout(one.weights), one.axes, one.dilation)
    bias = None if case.bias is None else memory.layout(case.bias)
    launch = plan_filter(plan, memory.layout(x), memory.order(x), one, bias, big)
    fills = [None if value is None else memory.encode(value, x) for value in values]
    return launch._replace(plan=launch.argument(fills))


def check_filters(seeds, folder, flags=("-O0",)):
    """Run random filters, and return the variants that they took."""
    cases = [filters.random_case(seed, aligned=True) for seed in seeds]
    cases = [case for case in cases if len(case.filters) == 1]
    launches = [filter_of(case, big=i % 4 == 0) for i, case in enumerate(cases)]
    kernels = build({launch.variant for launch in launches}, folder, flags)
    for case, launch in zip(cases, launches, strict=True):
        assert np.array_equal(run(kernels, launch, case), case.expected)
    return list(kernels)


def build(variants, folder, flags=("-O0",)):
    """One library with every variant, each in a namespace of its own."""
    kernels = build_sources([cuda.source_text(variant) for variant in variants], folder, flags)
    return dict(zip(variants, kernels, strict=True))


@cache
def kernel_for(source):
    """One source as a function. If it does not compile, the error has the log."""
    with tempfile.TemporaryDirectory() as folder:
        return build_sources([source], folder, quiet=True)[0]


def build_sources(sources, folder, flags=("-O0",), quiet=False):
    parts = [f'#include "{SHIMS}"']
    for i, source in enumerate(sources):
        forget = [f"#undef {name}" for name in re.findall(r"(?m)^#define (\w+)", source)]
        source = re.sub(r'asm\("cvt.*\((\w+)\) : .*\((\w+)\)\);', r"convert(\1, \2);", source)
        parts += [f"namespace v{i} {{", source.replace('extern "C" ', ""), "}", *forget]
        parts.append(
            f'extern "C" void run{i}(void *o, void *x, char *plan, int a, int b, int n)'
            f"{{ launch(v{i}::anypad, o, x, plan, a, b, n); }}"
        )
    path = Path(tempfile.mkdtemp(dir=folder)) / "variants.cpp"
    path.write_text("\n".join(parts))
    command = ["g++", "-shared", "-fPIC", "-fno-strict-aliasing", *flags, path, "-o", f"{path}.so"]
    subprocess.run(command, check=True, stderr=subprocess.PIPE if quiet else None, text=True)
    library = ctypes.CDLL(f"{path}.so")
    return [library[f"run{i}"] for i in range(len(sources))]


def call(kernels, launch, output, source, first_block=0):
    pointers = ctypes.c_void_p(output), ctypes.c_void_p(source)
    kernels[launch.variant](*pointers, launch.plan, first_block, launch.blocks, cuda.THREADS)


def run(kernels, launch, case):
    shape, dtype = case.expected.shape, case.x.dtype
    memory = np.full(case.expected.nbytes, 0xAB, "u1")
    assert memory.ctypes.data % 16 == 0
    call(kernels, launch, memory.ctypes.data, case.x.ctypes.data)
    strides = dense_strides(shape, NUMPY.memory.order(case.x), dtype.itemsize)
    return np.ndarray(shape, dtype, memory, 0, strides)
