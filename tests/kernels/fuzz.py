"""All the kernels under AddressSanitizer and UBSan: `python -m tests.kernels.fuzz PLANS`."""

import ctypes
import importlib.util
import os
import random
import struct
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import anypad
from anypad._adapters.numpy import ADAPTER as NUMPY
from anypad._batches import by_kernel as stack_kernel
from anypad._batches import pad_stack as _pad_stack
from anypad._boxes import by_kernel as box_kernel
from anypad._core import settings
from anypad._core.memory import dense_strides
from anypad._engine import choice, running
from anypad._engine.cache import INDEX
from anypad._engine.request import read_request, separate
from anypad._filters import by_kernel as filter_kernel
from anypad._filters import correlate as _correlate
from anypad._kernels import host, packing
from anypad._padding import calls, shapes
from anypad._padding import pad_to as _pad_to
from anypad._padding import window as _window

from ..caches import forget_all
from . import boxes, cuda_on_host, filters, lanes, rows, stacks
from .plans import random_case
from .spellings import check_call, check_sized_call

# These levels build in half the time of -O1 with -g, and reports still name their lines.
FLAGS = ["-Og", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
SOURCES = sorted((Path(__file__).parents[2] / "src/anypad/_kernels/c").rglob("*.c"))
EXTREMES = [-1, 0, 1, 2, 3, 64, 65, 2**31, 2**60, -(2**60), 2**62, 2**63 - 1, -(2**63)]


def sanitized_kernel(folder):
    compiler = ["gcc", "-fPIC", "-fvisibility=hidden", *FLAGS]
    compiler += ["-I", sysconfig.get_paths()["include"]]
    # Without this, the compiler would itself run under the sanitizer's slow allocator.
    environment = {**os.environ, "LD_PRELOAD": ""}

    def compiled(source):
        unit = f"{folder}/{source.parent.name}-{source.stem}.o"
        subprocess.run([*compiler, "-c", source, "-o", unit], check=True, env=environment)
        return unit

    with ThreadPoolExecutor() as pool:
        units = list(pool.map(compiled, SOURCES))
    path = f"{folder}/_host.so"
    subprocess.run([*compiler, "-shared", *units, "-o", path], check=True, env=environment)
    spec = importlib.util.spec_from_file_location("_host", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    packing.learn_layout(module)  # No other build need be installed.
    return module


def same(actual, expected):
    return actual.shape == expected.shape and actual.tobytes() == expected.tobytes()


def spoil(rng, request):
    """A packed request with a few numbers changed, or cut short."""
    text = bytearray(request)
    for _ in range(rng.randint(1, 3)):
        at = 8 * rng.randrange(len(text) // 8)
        old = struct.unpack_from("q", request, at)[0]
        struct.pack_into("q", text, at, rng.choice([rng.choice(EXTREMES), old + 1, old - 1, -old]))
    return bytes(text[: rng.randrange(len(text))] if rng.random() < 0.05 else text)


class Teams(Counter):
    """Stands in for `host._threads_for`. It gives each seed its threads, and counts them."""

    # OpenMP's threads are borrowed as PyTorch's are.
    openmp = ctypes.CDLL("libgomp.so.1")._handle
    seed = 0

    def __call__(self, memory, nbytes, read):
        threads = {0: "own", 4: "borrowed"}.get(self.seed % 8, "one")
        streams = self.seed % 3 == 0
        self.update([threads, *["streamed"] * streams])
        return 1 if threads == "one" else 3, self.openmp * (threads == "borrowed"), streams


def as_tensors():
    """Have the kernels that are bound meanwhile find and allocate arrays as they do PyTorch's."""

    def locate(x):
        low, high = np.lib.array_utils.byte_bounds(x)
        strides = tuple(stride // x.itemsize for stride in x.strides)
        return x.ctypes.data, (x.ctypes.data - low) // x.itemsize, high - low, x.shape, strides

    def allocate(shape, strides, dtype):
        return np.ndarray(shape, dtype, strides=[stride * dtype.itemsize for stride in strides])

    spelled = {"locate_if_free": locate, "allocate": allocate, "address": lambda x: x.ctypes.data}
    return mock.patch.multiple(NUMPY.memory, locate_another=locate, **spelled)


def try_wide_border(seed):
    """Borders and rows that are long enough for streaming stores, at any alignment."""
    rng = random.Random(seed)
    size, dtype = rng.choice([1, 3, 1100, 5000]), rng.choice(["u1", "u4", "S7"])
    x = np.random.default_rng(seed).integers(0, 99, (rng.randint(1, 5), size)).astype(dtype)
    widths = [(rng.randrange(2), 1), (rng.randint(17_000, 30_000), rng.randrange(20_000))]
    mode = rng.choice(["constant", "edge", "reflect", "symmetric", "wrap"])
    assert same(anypad.pad(x, widths, mode), np.pad(x, widths, mode)), seed


def try_c_kernel(seed):
    """Returns how many malformed requests were refused."""
    case, rng = random_case(seed), random.Random(seed)
    assert same(anypad.window(case.x, case.bounds, case.mode, **case.options), case.expected)
    widths = {i: (-start, stop - case.x.shape[i]) for i, (start, stop) in case.bounds.items()}
    grad = np.random.default_rng(seed).integers(0, 9, case.expected.shape)
    if min(min(pair) for pair in widths.values()) >= 0:
        shape, dtype, skew = case.expected.shape, case.x.dtype, rng.randrange(16)
        strides = dense_strides(shape, rng.sample(range(len(shape)), len(shape)), dtype.itemsize)
        out = np.ndarray(shape, dtype, np.empty(case.expected.nbytes + skew, "u1"), skew, strides)
        assert same(anypad.pad(case.x, widths, case.mode, out=out, **case.options), case.expected)
        folded = anypad.pad_adjoint(grad.astype(rng.choice("fdF")), widths, case.mode)
        assert (folded == anypad.pad_adjoint(grad, widths, case.mode)).all()
    ramp, values = "linear_ramp", np.arange(grad.shape[-1], dtype="f8")
    rules = {axis: (anypad.Robin(1, 2, 3), anypad.Constant(values)) for axis in range(grad.ndim)}
    return (
        try_spoiled(rng, "window", case.x, case.bounds, case.mode, case.options)
        + try_spoiled(rng, "adjoint", grad * 1.0, widths, case.mode, {})
        + try_spoiled(rng, "pad", grad.astype(rng.choice("bHiqfd")), widths, ramp, {})
        + try_spoiled(rng, "pad", grad.astype(rng.choice("bHifd")), widths, "mean", {})
        + try_spoiled(rng, "halo", grad * 1.0, {0: 1}, rules, {})
    )


def try_filter(seed):
    """Returns whether a malformed request was refused."""
    rng = random.Random(seed)
    settings.VECTOR_BYTES = rng.choice([16, 32, 64])
    settings.TILE_BYTES, settings.TILE_RUN = rng.choice([(1, 1), (900, 99), (1 << 17, 1 << 14)])
    forget_all()  # They hold the settings.
    filters.check_c_kernel(seed)
    filters.check_conversion(seed)
    x, (widths, mode, _, options), *operands = filters.random_case(seed, False, True)[:4]
    return try_spoiled(rng, "filter", x, (widths, *operands), mode, options)


def try_stack(seed):
    """Returns whether a malformed request was refused."""
    batch, rng = stacks.check_stack(seed), random.Random(seed)
    x, side = batch.items[0], rng.choice(["before", "after", "both"])
    sizing = (
        host.SIZING,
        batch.target,
        None,
        side,
        "after",
        "crop",
        side,
        (9,) * len(batch.target),
        [[2, 9]] * len(batch.target),
    )
    extent = tuple(batch.items), sizing, seed % 2 == 0
    return try_spoiled(rng, "stack", x, extent, batch.mode, batch.options)


def try_boxes(seed):
    """Returns whether a malformed request, with malformed boxes, was refused."""
    case, rng = boxes.check_boxes(seed), random.Random(seed)
    task = rng.choice(["take boxes", "put boxes", "add boxes", "stitch"])
    x = case.x.real.astype(rng.choice("fd"))
    mode = "constant" if task == "stitch" else case.mode
    return try_spoiled(rng, task, x, boxes.spoiled_extent(rng, case, x.dtype), mode, {})


def try_spoiled(rng, task, x, extent, mode, options):
    """Whether a malformed request is refused. If it is not, the kernel must stay in its arrays."""
    binders = {"filter": partial(filter_kernel.bind, task), "stack": stack_kernel.bind}
    if task.endswith(("boxes", "stitch")):
        binders[task] = partial(box_kernel.bind, task)
    request_task = "pad" if task in binders else task
    request = read_request(request_task, NUMPY.dtype(x), x.ndim, mode, None, options)
    with mock.patch.object(host, "pack", lambda *a, **k: spoil(rng, packing.pack(*a, **k))):
        try:
            (run,), _ = binders.get(task, choice.shortcuts_for)(NUMPY, x, request)
            return run(x, extent, separate(mode, None, options)[1], None) is None
        except (ValueError, TypeError):
            return True


def try_cuda_kernel(count, folder):
    """Each variant is compiled, so the plans are those that a sample of the variants serves."""

    def launch(seed):
        case = random_case(seed, ["u1", "u2", ">u4", "u8", "c16"], most_axes=3)
        from_c = cuda_on_host.launch_from_c(case) if seed % 2 == 1 else None
        return case, from_c or cuda_on_host.launch_of(case, big=seed % 4 == 0)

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
        host.kernel, host._threads_for = sanitized_kernel(folder), (teams := Teams())
        running.recall, running._index_key = host.bind_recall(INDEX)
        host.SIZING = _pad_to.SIZING = _pad_stack.SIZING = host.kernel.sizing_mark()
        for module in (calls, _window, _correlate, _pad_to, _pad_stack, shapes):
            module.recall = running.recall
        settings.PURE, settings.THREAD_BYTES, refused, valid = False, 0, 0, 0
        for teams.seed in range(count):
            settings.SLAB_BYTES = random.Random(teams.seed).choice([1, 100, 2000, 1 << 18])
            refused += try_c_kernel(teams.seed) + try_filter(teams.seed) + try_stack(teams.seed)
            refused += try_boxes(teams.seed)
            with as_tensors() if teams.seed % 3 == 1 else nullcontext():
                valid += sum(check_call(10 * teams.seed + i) for i in range(10))
                valid += sum(check_sized_call(3 * teams.seed + i) for i in range(3))
                forget_all()
                for check in (rows.check_short_rows, rows.check_pixels, lanes.check_statistics):
                    check(teams.seed)
                stacks.check_stack(count + teams.seed)
                # As tensors, arrays that run backwards are declined.
                boxes.check_boxes(count + teams.seed, run=lambda function: function())
            if teams.seed % 24 in (0, 3, 12):  # streamed, on each kind of team
                try_wide_border(teams.seed)
                stacks.check_long_fill(teams.seed)
        assert len(teams) == 4, teams
        print(
            f"C kernel: {count} plans, filters, batches and boxes; launches by team: {dict(teams)}"
        )
        print(f"  {refused} of {8 * count} spoiled requests refused")
        print(f"  {13 * count} spellings agree with Python, {valid} of them valid", flush=True)
        print(f"CUDA kernel on the host: {count} plans, {try_cuda_kernel(count, folder)} variants")
        adjoints = cuda_on_host.check_adjoints(range(count // 5), folder, ["-O0", *FLAGS[2:]])
        print(f"CUDA adjoint on the host: {adjoints} plans")
        seeds = range(min(count // 20, 1000))
        variants = cuda_on_host.check_filters(seeds, folder, ["-O0", *FLAGS[2:]])
        print(f"CUDA filter on the host: {len(variants)} variants")
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
