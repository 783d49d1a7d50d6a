"""Without a GPU: the way from `pad` to a launch, for CuPy and for PyTorch, on stand-ins."""

import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import anypad
from anypad import __main__ as command_line
from anypad._adapters.torch import cuda as torch_cuda
from anypad._adapters.torch import cuda_driver
from anypad._adapters.torch import memory as torch_memory
from anypad._core import settings
from anypad._engine import cuda_kernels
from backends.torch import Library

from .. import oracle
from ..caches import plan_count
from ..documents import ROOT
from ..gpu import torch_on_host
from ..matrix import assert_same, sample

HOST = sample((3, 5))


REHEARSED = {
    "cupy": "executors or graphs or cached_call or out_may or (correlate and test_out) "
    "or (test_cupy and not random)",
    "torch": "test_torch_cuda or test_torch_storage",
}


@pytest.mark.parametrize("library", REHEARSED)
def test_a_part_of_the_rehearsal(library):
    command = [sys.executable, "-m", "pytest", "-q", "--gpu", "--rehearse", "--backends", library]
    command += ["-k", REHEARSED[library], "tests/conformance"]
    run = subprocess.run([*command, "tests/libraries"], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-4000:]


@pytest.fixture
def driver(monkeypatch, no_caches):
    """PyTorch's tensors go to a stand-in for the driver, by way of the real NVRTC."""
    driver = torch_on_host.Driver()
    torch_on_host.pretend(monkeypatch, driver)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(cuda_kernels, "FAILURES", {})
    yield driver
    assert torch_on_host.PRIMARY not in driver.contexts, "a context was left current"


def test_pytorchs_calls_reach_the_driver(driver, monkeypatch):
    torch_on_host.without_nvrtc(monkeypatch)
    monkeypatch.setattr(settings, "UNPROVEN", True)
    for fill in (1.5, -0.0):
        result = anypad.pad(torch.from_numpy(HOST), 2, constant_values=(fill, 3))
        assert_same(result.numpy(), np.pad(HOST, 2, constant_values=(fill, 3)))
    x = torch.from_numpy(HOST).requires_grad_()
    anypad.pad(x, 1, "wrap").sum().backward()
    assert_same(x.grad.numpy(), anypad.pad_adjoint(np.ones((5, 7), "float32"), 1, "wrap"))
    assert driver.streams == [torch_on_host.STREAM] * 4
    kernel, expected = sample((3, 3)), np.pad(HOST, 1, "reflect")
    result = anypad.correlate(torch.from_numpy(HOST), kernel, "reflect")
    assert_same(result.numpy(), oracle.correlate(expected, kernel, (0, 1)), False, 20)
    assert len(driver.streams) == 5
    x.grad = None
    anypad.correlate(x, kernel).sum().backward()
    expected = oracle.correlate(np.pad(np.ones_like(HOST), 1), kernel[::-1, ::-1], (0, 1))
    assert_same(x.grad.numpy(), expected, False, 20)
    assert len(driver.streams) == 7


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ([], torch_on_host.PRIMARY),
        ([("another device's", 1)], torch_on_host.PRIMARY),
        ([("a green context", 0)], ("a green context", 0)),
        ([torch_on_host.SEPARATE], torch_on_host.SEPARATE),
    ],
)
def test_a_launch_stays_in_a_context_of_its_device(driver, monkeypatch, current, expected):
    torch_on_host.without_nvrtc(monkeypatch)
    driver.contexts = list(current)
    assert_same(anypad.pad(torch.from_numpy(HOST), 2, "wrap").numpy(), np.pad(HOST, 2, "wrap"))
    assert (driver.launched_in, driver.contexts) == ([expected], current)


def test_a_new_shape_is_not_planned_in_python(driver, monkeypatch):
    torch_on_host.without_nvrtc(monkeypatch)
    for size in range(5, 9):
        host = sample((size, size + 1))
        x = torch.from_numpy(host).requires_grad_(size % 2 == 0)
        result = anypad.pad(x, size % 3 + 1, constant_values=size)
        assert_same(result.detach().numpy(), np.pad(host, size % 3 + 1, constant_values=size))
    assert (len(driver.streams), plan_count()) == (4, 0)


def test_an_upload_is_made_from_a_pinned_copy(driver, monkeypatch):
    copies = []
    monkeypatch.setattr(
        torch_cuda, "_pinned_copy", lambda x: copies.append(x.clone()) or copies[-1]
    )
    uploaded = torch_cuda.to_gpu(HOST, torch.zeros(1))
    assert uploaded is copies[0]
    assert_same(uploaded.numpy(), HOST)


def test_autocast_does_not_round_a_filter_on_a_gpu(driver, monkeypatch):
    torch_on_host.without_nvrtc(monkeypatch)
    with torch.autocast("cpu", torch.bfloat16):
        result = anypad.correlate(torch.from_numpy(HOST), sample((3, 3)), "wrap")
    expected = oracle.correlate(np.pad(HOST, 1, "wrap"), sample((3, 3)), (0, 1))
    assert_same(result.numpy(), expected, False, 20)


@pytest.mark.parametrize(
    ("capability", "start"),
    [((9, 0), b"\x7fELF"), ((9, 9), b".target sm_90"), ((99, 0), b".target")],
)
def test_a_gpu_that_nvrtc_does_not_know_gets_ptx(driver, capability, start):
    driver.capability = capability
    loaded = cuda_driver.load('extern "C" __global__ void anypad() {}', "13.0", 0)
    assert not isinstance(loaded, str), loaded
    assert any(line.startswith(start) for line in driver.images[-1].raw.splitlines())


@pytest.mark.parametrize(
    ("version", "name"), [("11.8", "libnvrtc.so.11.2"), ("12.4", "libnvrtc.so.12")]
)
def test_nvrtc_is_found_in_its_wheel_after_its_builtins(monkeypatch, tmp_path, version, name):
    opened, folder = [], tmp_path / "site [1]/nvidia/cuda_nvrtc/lib"
    monkeypatch.setattr(cuda_driver.ctypes, "CDLL", lambda path: opened.append(path) or Mock())
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site [1]")])
    cuda_driver._compiler(version)
    folder.mkdir(parents=True)
    for path in (files := [folder / f"libnvrtc-builtins.so.{version}", folder / name]):
        path.touch()
    cuda_driver._compiler(version)
    assert opened == [name, *map(str, files)]


FAULTS = {
    "NVRTC_ERROR_COMPILATION.*anypad.cu.1.*spoiled": lambda patch, driver: patch.setattr(
        cuda_kernels, "source_text", lambda variant: f"#error spoiled {hash(variant)}"
    ),
    "libnvrtc.so.99": lambda patch, driver: patch.setattr(torch.version, "cuda", "99.0"),
    "-arch=sm_35.*invalid value": lambda patch, driver: setattr(driver, "capability", (3, 5)),
    "load the kernel: CUDA_ERROR_UNSUPPORTED_PTX_VERSION": lambda patch, driver: setattr(
        driver, "cuModuleLoadData", lambda *_: 222
    ),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_kernel_that_cannot_be_built_is_one_warning_with_the_cause(driver, monkeypatch, cause):
    FAULTS[cause](monkeypatch, driver)
    with pytest.warns(RuntimeWarning, match=f"(?s)code for PyTorch.*{cause}") as shown:
        for mode in ("constant", "wrap"):
            assert_same(anypad.pad(torch.from_numpy(HOST), 2, mode).numpy(), np.pad(HOST, 2, mode))
    assert len(shown) == 1 and not driver.streams


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ((settings, "PURE", False), "by anypad's CUDA code"),
        ((settings, "PURE", True), "by ordinary operators, as ANYPAD_PURE is set"),
        ((torch_memory, "GPU_PLACE", "other"), "by ordinary operators, as the CUDA code needs"),
        ((torch_on_host.Driver, "cuDeviceGet", lambda *_: 101), "find the device: error 101"),
    ],
)
def test_the_command_line_says_what_ran_on_the_gpu(driver, monkeypatch, change, said):
    torch_on_host.without_nvrtc(monkeypatch)
    monkeypatch.setattr(command_line, "_torch_gpu", lambda torch: "cpu")
    monkeypatch.setattr(*change)
    monkeypatch.setattr(command_line.warnings, "warn", lambda *_, **__: None)
    _, (right, line) = command_line.report("torch")
    assert right and said in line
    assert bool(driver.streams) == (said == "by anypad's CUDA code")


def test_a_host_value_reaches_a_graph_as_the_arguments_of_launches(driver, monkeypatch):
    backend, filled, fill_ = Library("torch", "kernel"), [], torch.Tensor.fill_
    monkeypatch.setattr(
        torch.Tensor, "fill_", lambda x, word: filled.append(word) or fill_(x, word)
    )
    for dtype in backend.dtypes:
        host, fill = sample((2, 5), dtype), sample(5, dtype, seed=1)
        with torch_on_host.capturing():
            result = anypad.pad(backend.array(host), {0: (1, 0)}, anypad.Constant(fill.tolist()))
        assert_same(backend.host(result), np.vstack([fill, host]))
        assert np.array(filled, "int64").tobytes()[: fill.nbytes] == fill.tobytes()
        filled.clear()
