"""Without a GPU: the CUDA source compiles with NVRTC, and gives the oracle's result on the host."""

import mmap
import re

import numpy as np
import pytest
from cuda.bindings import nvrtc

from anypad._kernels.cuda import launch as cuda

from .. import oracle
from ..matrix import assert_same, briefly, sample
from . import cuda_on_host, filters
from .plans import Case, random_case

CASES = [random_case(seed, ["u1", "u2", "u4", "u8", "c16"], aligned=True) for seed in range(150)]


def test_the_source_equals_the_oracle_on_the_host(tmp_path):
    launches = [cuda_on_host.launch_of(case, big=i % 4 == 0) for i, case in enumerate(CASES)]
    from_c = [(case, cuda_on_host.launch_from_c(case)) for case in CASES]
    planned = [*zip(CASES, launches, strict=True), *[pair for pair in from_c if pair[1]]]
    assert len(planned) > 1.9 * len(CASES), "the C kernel did not plan them"
    variants = sorted({launch.variant for _, launch in planned})
    for name in ("BIG", "WIDE", "GROUPED", "FILLS", "BLOCKS"):
        assert {bool(dict(variant)[name]) for variant in variants} == {False, True}
    kernels = cuda_on_host.build(variants, tmp_path)
    for case, launch in planned:
        assert_same(cuda_on_host.run(kernels, launch, case), case.expected)


def test_new_sizes_widths_and_fill_values_make_no_new_variant():
    def variant(rng, mode, row):
        x = sample((*rng.integers(2, 9, 2), rng.integers(6, 30), rng.integers(*row)))
        bounds = {i: (-int(rng.integers(1, 5)), x.shape[i] + 2) for i in (2, 3)}
        options = {"constant_values": rng.random()} if mode == "constant" else {}
        return cuda_on_host.launch_of(Case(None, 0, x, bounds, mode, options, None)).variant

    rng, rows = np.random.default_rng(0), [(6, 64), (64, 200)]
    found = {variant(rng, mode, row) for mode in oracle.COPYING * 20 for row in rows}
    assert len(found) == 4, "for short rows and long ones, each with a fill and without"


def test_the_adjoint_equals_the_portable_one_on_the_host(tmp_path):
    assert cuda_on_host.check_adjoints(range(200), tmp_path) > 50


@pytest.mark.parametrize(
    ("shape", "width", "mode", "most"),
    [
        ((8, 8, 8), 9, "edge", 1000),
        ((8, 8, 8), 10, "edge", 1331),
        ((1, 1), 15, "edge", 961),  # Both borders land on the one cell.
        ((1, 1), 16, "edge", 1089),
        ((3,) * 6, 1, "reflect", 729),
        ((3,) * 7, 1, "reflect", 2187),
        ((2,) * 7, 1, "wrap", 128),
    ],
)
def test_the_adjoint_leaves_a_long_sum_in_a_corner_to_operators(shape, width, mode, most):
    grad = np.ones([size + 2 * width for size in shape], "float32")
    launch, expected = cuda_on_host.adjoint_of(grad, width, mode)
    assert expected.max() == most
    assert (launch is None) == (most > 1024)


def test_the_filter_equals_plain_sums_on_the_host(tmp_path):
    variants = cuda_on_host.check_filters(range(100), tmp_path)
    for name in ("BIG", "WIDE", "FILLS", "OWN", "PADDED"):
        assert {bool(dict(variant)[name]) for variant in variants} == {False, True}


def test_the_last_blocks_of_a_huge_output(tmp_path):
    x, size = sample(1001, "uint8"), 2**32 + 4099
    case = Case(None, 0, x, {0: (-5, size - 5)}, "wrap", {}, None)
    launch = cuda_on_host.launch_of(case)
    output = np.frombuffer(mmap.mmap(-1, size), "uint8")  # only its last pages are ever touched
    kernels = cuda_on_host.build([launch.variant], tmp_path)
    cuda_on_host.call(kernels, launch, output.ctypes.data, x.ctypes.data, launch.blocks - 3)
    assert_same(output[-5000:], x[np.arange(size - 5005, size - 5) % 1001])


def compiled(variant, architecture):
    program = nvrtc.nvrtcCreateProgram(cuda.source_text(variant).encode(), b"pad.cu", 0, [], [])[1]
    (status,) = nvrtc.nvrtcCompileProgram(program, 1, [f"-arch={architecture}".encode()])
    # C must never write into a `bytes`: Python shares those of one byte, as an empty log is.
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    text = bytearray(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetPTX(program, text)
    return text.decode()


@pytest.mark.parametrize("architecture", briefly(["sm_75", "sm_90"], ["sm_90"]))
def test_the_source_compiles_to_wide_stores_and_no_division(architecture):
    for i, case in enumerate(CASES[:12]):
        variant = cuda_on_host.launch_of(case, big=i % 4 == 0).variant
        text = compiled(variant, architecture)
        assert re.search(r"st\.global\.(v4\.[ub]32|v2\.[ub]64)", text)
        assert not re.search(r"\b(div|rem)\.[us]", text)
    for dtype in ("float16", "bfloat16", "float32", "float64"):
        launch = cuda_on_host.adjoint_of(sample((3, 5, 7), dtype), {1: 1, 2: 2}, "edge")[0]
        assert not re.search(r"\b(div|rem|atom|red)\.", compiled(launch.variant, architecture))
    for i, case in enumerate(filters.random_case(seed, aligned=True) for seed in range(8)):
        if len(case.filters) == 1:
            text = compiled(cuda_on_host.filter_of(case, big=i == 0).variant, architecture)
            assert not re.search(r"\b(div|rem)\.[us]|\.local", text)
