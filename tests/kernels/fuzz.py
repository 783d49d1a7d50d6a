"""Both kernels under AddressSanitizer and UBSan: `python -m tests.kernels.fuzz PLANS`."""

import ctypes
import importlib.util
import os
import random
import struct
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import anypad
from anypad._adapters.base import Adapter
from anypad._core.layout import dense_strides
from anypad._kernels import host

from . import cuda_on_host
from .plans import random_case

FLAGS = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
SOURCE = Path(__file__).parents[2] / "src/anypad/_kernels/c/module.c"
EXTREMES = [-1, 0, 1, 2, 3, 64, 65, 2**31, 2**60, -(2**60), 2**62, 2**63 - 1, -(2**63)]


def sanitized_kernel(folder):
    path, include = f"{folder}/_host.so", sysconfig.get_paths()["include"]
    subprocess.run(
        ["gcc", "-shared", "-fPIC", *FLAGS, "-I", include, SOURCE, "-o", path], check=True
    )
    spec = importlib.util.spec_from_file_location("_host", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def same(actual, expected):
    return actual.shape == expected.shape and actual.tobytes() == expected.tobytes()


def spoil(rng, program):
    """A program with a few numbers changed, or cut short."""
    text = bytearray(program)
    numbers = 5 + 22 * struct.unpack_from("q", text)[0]
    for _ in range(rng.randint(1, 3)):
        at = 8 * rng.randrange(numbers)
        old = struct.unpack_from("q", program, at)[0]
        struct.pack_into("q", text, at, rng.choice([rng.choice(EXTREMES), old + 1, old - 1, -old]))
    return bytes(text[: rng.randrange(len(text))] if rng.random() < 0.05 else text)


def try_c_kernel(seed):
    """Returns how many malformed plans were refused."""
    case, rng = random_case(seed), random.Random(seed)
    host.streams = lambda nbytes: seed % 3 == 0
    host.useful_threads = lambda nbytes: 3 if seed % 8 == 0 else 1
    assert same(anypad.window(case.x, case.bounds, case.mode, **case.options), case.expected)
    widths = {i: (-start, stop - case.x.shape[i]) for i, (start, stop) in case.bounds.items()}
    if min(min(pair) for pair in widths.values()) >= 0:
        shape, dtype, skew = case.expected.shape, case.x.dtype, rng.randrange(16)
        strides = dense_strides(shape, rng.sample(range(len(shape)), len(shape)), dtype.itemsize)
        out = np.ndarray(shape, dtype, np.empty(case.expected.nbytes + skew, "u1"), skew, strides)
        assert same(anypad.pad(case.x, widths, case.mode, out=out, **case.options), case.expected)
        grad = np.random.default_rng(seed).integers(0, 9, shape)
        folded = anypad.pad_adjoint(grad.astype(rng.choice("fdF")), widths, case.mode)
        assert (folded == anypad.pad_adjoint(grad, widths, case.mode)).all()
    program, refused = host.program(cuda_on_host.geometry_of(case)), 0
    padded = np.zeros(case.expected.nbytes, "u1")
    for run in (
        lambda: host.kernel.pad(spoil(rng, program), padded, case.x, rng.choice([1, 1, 1, 2])),
        lambda: host.kernel.fold(spoil(rng, program), padded, case.x, 1, rng.choice([4, 8])),
    ):
        try:
            run()
        except ValueError:
            refused += 1
    return refused


def try_cuda_kernel(count, folder):
    """Each variant is compiled, so the plans are those that a sample of the variants serves."""

    def launch(seed):
        case = random_case(seed, ["u1", "u2", ">u4", "u8", "c16"], most_axes=3)
        return case, cuda_on_host.launch_of(case, big=seed % 4 == 0)

    variants = sorted({launch(seed)[1].variant for seed in range(min(count // 10, 1500))})
    kernels, done, seed = cuda_on_host.build(variants, folder, ["-O0", *FLAGS[2:]]), 0, 0
    while done < count:
        case, planned = launch(seed)
        if planned.variant in kernels:
            assert same(cuda_on_host.run(kernels, planned, case), case.expected), seed
            done += 1
        seed += 1
    return len(variants)


def main(count):
    if not hasattr(ctypes.CDLL(None), "__asan_init"):
        found = [["gcc", f"-print-file-name={name}"] for name in ("libasan.so", "libstdc++.so")]
        runtime = " ".join(subprocess.check_output(c, text=True).strip() for c in found)
        extra = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0"}
        command = [sys.executable, "-m", __spec__.name, str(count)]
        return subprocess.run(command, env={**os.environ, **extra}).returncode
    with tempfile.TemporaryDirectory() as folder:
        host.kernel, Adapter.pure = sanitized_kernel(folder), False
        anypad._calls.MOST_CALLS = 1
        refused = sum(try_c_kernel(seed) for seed in range(count))
        print(f"C kernel: {count} plans; {refused} of {2 * count} spoiled ones refused", flush=True)
        print(f"CUDA kernel on the host: {count} plans, {try_cuda_kernel(count, folder)} variants")
        folds = cuda_on_host.check_folds(range(count // 5), folder, ["-O0", *FLAGS[2:]])
        print(f"CUDA fold on the host: {folds} plans")
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
