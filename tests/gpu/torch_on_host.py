"""A stand-in for PyTorch's CUDA: anypad takes every tensor for a CUDA one, and its driver runs the
CUDA source as C++. It says nothing about PyTorch's CUDA operators, or about a device.
"""

import ctypes
import sys
from contextlib import contextmanager

import pytest
import torch

from anypad._adapters.torch import cuda as torch_cuda
from anypad._adapters.torch import cuda_driver
from anypad._adapters.torch import memory as torch_memory
from anypad._engine import cuda_kernels
from anypad._engine.cache import Cache

from ..kernels.cuda_on_host import kernel_for

STREAM = 77
DEVICE = 0
PRIMARY = "the primary context", DEVICE
SEPARATE = "a context that shares no kernel", DEVICE
INVALID_CONTEXT = 201
INVALID_HANDLE = 400


class Driver:
    """The driver's functions, as ctypes would call them. Each returns its status."""

    def __init__(self, capability=(9, 0)):
        self.capability = capability
        self.images = [None]
        self.separate_kernels = set()
        self.contexts = []  # The last is current. Each has a name and a device.
        # These have an entry for each launch.
        self.streams = []
        self.launched_in = []

    def cuGetErrorName(self, status, name):
        name._obj.value = {222: b"CUDA_ERROR_UNSUPPORTED_PTX_VERSION"}.get(status)

    def cuDeviceGetAttribute(self, value, attribute, device):
        value._obj.value = self.capability[attribute - 75]

    def cuDeviceGet(self, *arguments):
        return 0

    cuDevicePrimaryCtxRetain = cuDeviceGet

    def cuCtxPushCurrent_v2(self, context):
        self.contexts.append(PRIMARY)

    def cuCtxPopCurrent_v2(self, context):
        self.contexts.pop()

    def cuCtxGetDevice(self, device):
        if not self.contexts:
            return INVALID_CONTEXT
        _, device._obj.value = self.contexts[-1]
        return 0

    def cuCtxGetCurrent(self, context):
        context._obj.value = id(self.contexts[-1])

    def cuModuleLoadData(self, module, image):
        if self.contexts[-1] == SEPARATE:
            self.separate_kernels.add(len(self.images))
        module._obj.value = len(self.images)
        self.images.append(image)

    def cuModuleGetFunction(self, kernel, module, name):
        kernel._obj.value = module.value

    def cuLaunchKernel(self, kernel, blocks, _y, _z, threads, _ty, _tz, _shared, stream, *rest):
        assert self.contexts[-1][1] == DEVICE
        if (self.contexts[-1] == SEPARATE) != (kernel.value in self.separate_kernels):
            return INVALID_HANDLE
        self.launched_in.append(self.contexts[-1])
        output, x, plan = (ctypes.c_void_p * 3).from_buffer(rest[0])
        pointers = [ctypes.c_void_p.from_address(address) for address in (output, x)]
        kernel_for(self.images[kernel.value])(*pointers, ctypes.c_void_p(plan), 0, blocks, threads)
        self.streams.append(stream)
        return 0


def _is_asked_by_anypad():
    return sys._getframe(2).f_globals.get("__name__", "").startswith("anypad.")


def pretend(patch, driver):
    """Make anypad take CPU tensors for CUDA ones, and launch on that driver."""
    for name, answer in (("is_cpu", False), ("is_cuda", True)):
        own = getattr(torch._C.TensorBase, name).__get__

        def ask(x, answer=answer, own=own):
            return answer if _is_asked_by_anypad() and not x.is_meta else own(x)

        patch.setattr(torch.Tensor, name, property(ask), raising=False)
    patch.setattr(torch_memory, "GPU_PLACE", "cuda")
    patch.setattr(torch_cuda, "_is_capturing", lambda x: False)
    patch.setattr(torch_memory.INTERNALS, "cuda_stream", lambda device: STREAM)
    patch.setattr(torch_cuda, "_pinned_copy", torch.Tensor.clone)
    patch.setattr(cuda_driver, "_driver", lambda: driver)
    patch.setattr(cuda_kernels, "CUDA_KERNELS", Cache())  # No kernel may outlive the patch.


def without_nvrtc(patch):
    """Hand the driver the source itself, which it can run."""
    patch.setattr(cuda_driver, "_compiler", lambda version: None)
    patch.setattr(cuda_driver, "_compiled", lambda compiler, source, architecture: source)


@contextmanager
def capturing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch_cuda, "_is_capturing", lambda x: True)
        yield


def _capture(backend, function):
    """There is no graph. A replay calls the function again."""
    with capturing():
        result = function()

    def replay():
        with capturing():
            result.copy_(function())

    return result, replay


def install():
    from torch._dynamo.variables import ConstantVariable, TensorVariable

    from backends.torch import Library

    patch = pytest.MonkeyPatch()
    pretend(patch, Driver())
    without_nvrtc(patch)
    Library.gpu, Library.capture = "cpu", _capture
    # torch.compile cannot read the property that `pretend` sets.
    TensorVariable.method_attr_is_cpu = lambda self, tx: ConstantVariable.create(True)
    torch.cuda.synchronize = lambda: None
