"""Launching the CUDA kernel without CuPy, through the driver and the NVRTC that PyTorch ships."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import byref, c_char, c_char_p, c_int, c_size_t, c_uint, c_void_p
from functools import cache
from glob import escape, glob
from os.path import dirname
from typing import NamedTuple

_Arguments = c_char_p * 3  # where the kernel's two pointers and its plan lie
_POINTER_BYTES = 8
_INVALID_HANDLE = 400  # what a launch gives in a context that does not have the kernel
_CAPABILITY_MAJOR = 75  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
_CAPABILITY_MINOR = 76


class Loaded(NamedTuple):
    """A kernel, with the device that has it and that one's primary context."""

    device: int
    context: c_void_p
    kernel: c_void_p
    image: "ctypes.Array[c_char]"  # from which another context can load it too


@cache
def _driver() -> ctypes.CDLL:
    driver = ctypes.CDLL("libcuda.so.1")
    geometry = [c_uint] * 7  # three sizes of the grid, three of a block, and the shared bytes
    driver.cuLaunchKernel.argtypes = [c_void_p, *geometry, c_void_p, c_void_p, c_void_p]
    return driver


def _compiler(version: str) -> ctypes.CDLL:
    """The NVRTC of that CUDA version: from NVIDIA's wheel, or else wherever the loader finds it."""
    major = version.partition(".")[0]
    name = "libnvrtc.so.11.2" if major == "11" else f"libnvrtc.so.{major}"
    wheels = [
        path for site in sys.path for path in glob(f"{escape(str(site))}/nvidia/*/lib/{name}")
    ]
    if wheels:  # The wheel of CUDA 13.0 finds its builtins only if they are already loaded.
        for builtins in glob(f"{escape(dirname(wheels[0]))}/libnvrtc-builtins.so.*"):
            ctypes.CDLL(builtins)
    compiler = ctypes.CDLL(wheels[0] if wheels else name)
    compiler.nvrtcGetErrorString.restype = c_char_p
    return compiler


def _check(status: int, step: str) -> None:
    if status:
        name = c_char_p()
        _driver().cuGetErrorName(status, byref(name))
        error = name.value.decode() if name.value else f"error {status}"
        raise RuntimeError(f"CUDA could not {step}: {error}")


def _device(index: int) -> tuple[int, c_void_p, int]:
    """A device's handle, its primary context, and its architecture, such as 90."""
    driver = _driver()
    device = c_int()
    _check(driver.cuDeviceGet(byref(device), index), "find the device")
    major = c_int()
    minor = c_int()
    for part, attribute in ((major, _CAPABILITY_MAJOR), (minor, _CAPABILITY_MINOR)):
        _check(driver.cuDeviceGetAttribute(byref(part), attribute, device), "query the device")
    context = c_void_p()
    _check(driver.cuDevicePrimaryCtxRetain(byref(context), device), "enter the device")
    return device.value, context, 10 * major.value + minor.value


def _product(compiler: ctypes.CDLL, program: c_void_p, kind: str) -> "ctypes.Array[c_char]":
    """A program's "CUBIN", "PTX" or "ProgramLog"."""
    size = c_size_t()
    getattr(compiler, f"nvrtcGet{kind}Size")(program, byref(size))
    buffer = ctypes.create_string_buffer(size.value + 1)
    getattr(compiler, f"nvrtcGet{kind}")(program, buffer)
    return buffer


def _nearest_known(compiler: ctypes.CDLL, architecture: int) -> int:
    """The newest architecture up to that one which NVRTC knows, or else that one."""
    count = c_int()
    compiler.nvrtcGetNumSupportedArchs(byref(count))
    known = (c_int * count.value)()
    compiler.nvrtcGetSupportedArchs(known)
    return max([one for one in known if one <= architecture], default=architecture)


def _compiled(compiler: ctypes.CDLL, source: str, architecture: int) -> "ctypes.Array[c_char]":
    """Machine code. For a GPU that NVRTC does not know, it is PTX, which the driver translates."""
    nearest = _nearest_known(compiler, architecture)
    if nearest == architecture:
        option = f"-arch=sm_{nearest}"
        kind = "CUBIN"
    else:
        option = f"-arch=compute_{nearest}"
        kind = "PTX"
    options = (c_char_p * 2)(option.encode(), b"-std=c++17")  # That is the default only from 12.0.

    program = c_void_p()
    compiler.nvrtcCreateProgram(byref(program), source.encode(), b"anypad.cu", 0, None, None)
    status = compiler.nvrtcCompileProgram(program, len(options), options)
    product = _product(compiler, program, "ProgramLog" if status else kind)
    compiler.nvrtcDestroyProgram(byref(program))
    if status:
        error = compiler.nvrtcGetErrorString(status).decode()
        log = product.value.strip().decode(errors="replace")
        raise RuntimeError(f"{error} with {option}:\n{log}")
    return product


def _in_current_context(image: "ctypes.Array[c_char]") -> c_void_p:
    """Load a compiled kernel."""
    driver = _driver()
    module = c_void_p()
    kernel = c_void_p()
    _check(driver.cuModuleLoadData(byref(module), image), "load the kernel")
    _check(driver.cuModuleGetFunction(byref(kernel), module, b"anypad"), "load the kernel")
    return kernel


def load(source: str, version: str, index: int) -> Loaded | str:
    """The kernel on the device with that index, or what went wrong."""
    try:
        driver = _driver()
        device, context, architecture = _device(index)
        image = _compiled(_compiler(version), source, architecture)
        _check(driver.cuCtxPushCurrent_v2(context), "enter the device")
        try:
            kernel = _in_current_context(image)
        finally:
            driver.cuCtxPopCurrent_v2(None)
    except (OSError, RuntimeError) as error:
        return str(error)
    return Loaded(device, context, kernel, image)


def launcher(loaded: Loaded) -> Callable[[int, int, bytes, int, int, int], None]:
    """A function of the two arrays' addresses, the plan, the grid's two sizes and a stream."""
    device, primary_context, kernel, image = loaded
    driver = _driver()
    get_current_device = driver.cuCtxGetDevice
    launch_kernel = driver.cuLaunchKernel

    in_other_contexts: dict[int | None, c_void_p] = {}

    def kernel_for_another_context() -> c_void_p:
        """A context that a program has made itself, as PyCUDA does, shares no kernel."""
        context = c_void_p()
        _check(driver.cuCtxGetCurrent(byref(context)), "find the context")
        if context.value not in in_other_contexts:
            in_other_contexts[context.value] = _in_current_context(image)
        return in_other_contexts[context.value]

    def run(output: int, source: int, plan: bytes, blocks: int, threads: int, stream: int) -> None:
        output_bytes = output.to_bytes(_POINTER_BYTES, sys.byteorder)
        source_bytes = source.to_bytes(_POINTER_BYTES, sys.byteorder)
        arguments = _Arguments(output_bytes, source_bytes, plan)
        # The thread may have no context yet, or another device's. One of this device must stay
        # current: it may be a green context, whose null stream is not the primary context's.
        current = c_int()
        has_no_context = get_current_device(byref(current))
        must_enter = has_no_context or current.value != device
        if must_enter:
            _check(driver.cuCtxPushCurrent_v2(primary_context), "enter the device")
        status = launch_kernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, None)
        if must_enter:
            driver.cuCtxPopCurrent_v2(None)
        elif status == _INVALID_HANDLE:
            own = kernel_for_another_context()
            status = launch_kernel(own, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, None)
        if status:
            _check(status, "launch anypad's kernel (ANYPAD_PURE=1 does without it)")

    return run
