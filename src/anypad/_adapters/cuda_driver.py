"""Launching the CUDA kernel without CuPy, through the driver and the NVRTC that PyTorch loads."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from functools import lru_cache
from typing import Any

_Arguments = ctypes.c_uint64 * 5  # two pointers, then the addresses of all three arguments


@lru_cache(maxsize=4)
def _libraries(version: str) -> tuple[Any, Any] | None:
    if sys.platform != "linux":
        return None
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        compiler = ctypes.CDLL(f"libnvrtc.so.{version.partition('.')[0]}")
    except OSError:
        return None
    driver.cuLaunchKernel.argtypes = [c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p]
    return driver, compiler


def _check(status: int, step: str) -> None:
    if status:
        raise RuntimeError(
            f"anypad could not {step}: error {status}; set ANYPAD_PURE=1 to do without"
        )


@lru_cache(maxsize=64)
def _device(driver: Any, compiler: Any, index: int) -> tuple[c_void_p, int] | None:
    """A device's primary context and its architecture, if the compiler knows that."""
    device, context, major, minor, count = c_int(), c_void_p(), c_int(), c_int(), c_int()
    _check(driver.cuDeviceGet(byref(device), index), "find the device")
    for part, attribute in ((major, 75), (minor, 76)):  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
        _check(driver.cuDeviceGetAttribute(byref(part), attribute, device), "query the device")
    _check(compiler.nvrtcGetNumSupportedArchs(byref(count)), "query NVRTC")
    known, architecture = (c_int * count.value)(), 10 * major.value + minor.value
    _check(compiler.nvrtcGetSupportedArchs(known), "query NVRTC")
    if architecture not in known:
        return None
    _check(driver.cuDevicePrimaryCtxRetain(byref(context), device), "enter the device")
    return context, architecture


@lru_cache(maxsize=256)
def load(source: str, version: str, index: int) -> tuple[Any, c_void_p, c_void_p] | None:
    """The driver, a device's context and the compiled kernel, if CUDA can be reached."""
    libraries = _libraries(version)
    device = libraries and _device(*libraries, index)
    if libraries is None or device is None:
        return None
    driver, compiler = libraries
    program, size, module, kernel = c_void_p(), c_size_t(), c_void_p(), c_void_p()
    text, options = source.encode(), (c_char_p * 1)(b"-arch=sm_%d" % device[1])
    _check(compiler.nvrtcCreateProgram(byref(program), text, None, 0, None, None), "start NVRTC")
    _check(compiler.nvrtcCompileProgram(program, 1, options), "compile its kernel")
    _check(compiler.nvrtcGetCUBINSize(program, byref(size)), "read its kernel")
    binary = ctypes.create_string_buffer(size.value)
    _check(compiler.nvrtcGetCUBIN(program, binary), "read its kernel")
    compiler.nvrtcDestroyProgram(byref(program))
    _check(driver.cuCtxPushCurrent_v2(device[0]), "enter the device")
    status = driver.cuModuleLoadData(byref(module), binary)
    status = status or driver.cuModuleGetFunction(byref(kernel), module, b"anypad")
    driver.cuCtxPopCurrent_v2(None)
    _check(status, "load its kernel")
    return driver, device[0], kernel


def launcher(loaded: Any, argument: bytes, blocks: int, threads: int) -> Callable[..., None]:
    """A function of the output's address, the input's address and a stream."""
    (driver, context, kernel), plan = loaded, ctypes.create_string_buffer(argument)
    push, start, pop = driver.cuCtxPushCurrent_v2, driver.cuLaunchKernel, driver.cuCtxPopCurrent_v2

    def run(output: int, source: int, stream: int) -> None:
        arguments = _Arguments()
        at = ctypes.addressof(arguments)
        arguments[:] = [output, source, at, at + 8, ctypes.addressof(plan)]
        push(context)  # this thread may have no context yet, or another device's
        status = start(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, at + 16, None)
        pop(None)
        if status:
            _check(status, "launch its kernel")

    return run
