"""Without a GPU: the way from `pad` to a launch, for CuPy and for PyTorch, on stand-ins."""

import ctypes
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import torch

import anypad
from anypad._adapters import cuda_driver, torch_memory
from anypad._adapters.torch import ADAPTER
from anypad._executors import settings

from .. import oracle
from ..documents import ROOT
from ..matrix import assert_same, sample
from .cuda_on_host import build_sources


def test_cupys_calls_reach_the_kernels():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.kernels.cupy_on_host", "--gpu"]
    command += [
        "--backends",
        "cupy",
        "-k",
        "executors or cached_call or out_may or (correlate and test_out)",
        "tests/conformance",
    ]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-4000:]


def test_pytorchs_calls_reach_the_driver(monkeypatch, no_caches, tmp_path):
    streams, kernels = [], []

    def load(source, version, index):
        def launch(kernel, blocks, _y, _z, threads, _ty, _tz, shared, stream, arguments, extra):
            output, x, plan = (ctypes.c_void_p * 3).from_address(arguments)
            pointers = [ctypes.c_void_p.from_address(address) for address in (output, x)]
            kernels[kernel](*pointers, ctypes.c_void_p(plan), 0, blocks, threads)
            streams.append(stream)

        kernels.extend(build_sources([source], tmp_path))
        driver = SimpleNamespace(
            cuLaunchKernel=launch, cuCtxPushCurrent_v2=id, cuCtxPopCurrent_v2=id
        )
        return driver, None, len(kernels) - 1

    monkeypatch.setattr(cuda_driver, "load", load)
    monkeypatch.setattr(torch_memory._TORCH, "cuda_stream", lambda device: 77)
    monkeypatch.setattr(ADAPTER.memory, "place", lambda x: "cuda")
    for name in ("locate_if_free", "locate_if_plain"):
        monkeypatch.setattr(ADAPTER.memory, name, lambda x: None)
    monkeypatch.setattr(settings, "UNPROVEN", True)
    host = sample((3, 5))
    for fill in (1.5, -0.0):
        result = anypad.pad(torch.from_numpy(host), 2, constant_values=(fill, 3))
        assert_same(result.numpy(), np.pad(host, 2, constant_values=(fill, 3)))
    x = torch.from_numpy(host).requires_grad_()
    anypad.pad(x, 1, "wrap").sum().backward()
    assert_same(x.grad.numpy(), anypad.pad_adjoint(np.ones((5, 7), "float32"), 1, "wrap"))
    assert streams == [77] * 4
    kernel, expected = sample((3, 3)), np.pad(host, 1, "reflect")
    result = anypad.correlate(torch.from_numpy(host), kernel, "reflect")
    assert_same(result.numpy(), oracle.correlate(expected, kernel, (0, 1)), False, 20)
    assert len(streams) == 5
    x.grad = None
    anypad.correlate(x, kernel).sum().backward()
    expected = oracle.correlate(np.pad(np.ones_like(host), 1), kernel[::-1, ::-1], (0, 1))
    assert_same(x.grad.numpy(), expected, False, 20)
    assert len(streams) == 7
