"""Launching the CUDA kernel without CuPy, through the driver and the NVRTC that PyTorch ships."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from functools import lru_cache
from glob import escape, glob
from os.path import dirname
from typing import Any

_Arguments = ctypes.c_uint64 * 5  # two pointers, then the addresses of all three arguments
_CAPABILITY = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


@lru_cache(maxsize=1)
def _driver() -> Any:
    driver = ctypes.CDLL("libcuda.so.1")
    driver.cuLaunchKernel.argtypes = [c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p]
    return driver


@lru_cache(maxsize=4)
def _compiler(version: str) -> Any:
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


@lru_cache(maxsize=64)
def _device(index: int) -> tuple[c_void_p, int]:
    """A device's primary context, and its architecture, such as 90."""
    driver, device, context, major, minor = _driver(), c_int(), c_void_p(), c_int(), c_int()
    _check(driver.cuDeviceGet(byref(device), index), "find the device")
    for part, attribute in zip((major, minor), _CAPABILITY, strict=True):
        _check(driver.cuDeviceGetAttribute(byref(part), attribute, device), "query the device")
    _check(driver.cuDevicePrimaryCtxRetain(byref(context), device), "enter the device")
    return context, 10 * major.value + minor.value


def _product(compiler: Any, program: c_void_p, kind: str) -> Any:
    """A program's "CUBIN", "PTX" or "ProgramLog"."""
    size = c_size_t()
    getattr(compiler, f"nvrtcGet{kind}Size")(program, byref(size))
    buffer = ctypes.create_string_buffer(size.value + 1)
    getattr(compiler, f"nvrtcGet{kind}")(program, buffer)
    return buffer


def _compiled(compiler: Any, source: str, architecture: int) -> Any:
    """Machine code. For a GPU that NVRTC does not know, it is PTX, which the driver translates."""
    count, program = c_int(), c_void_p()
    compiler.nvrtcGetNumSupportedArchs(byref(count))
    known = (c_int * count.value)()
    compiler.nvrtcGetSupportedArchs(known)
    nearest = max([one for one in known if one <= architecture], default=architecture)
    target, kind = ("sm", "CUBIN") if nearest == architecture else ("compute", "PTX")
    option = f"-arch={target}_{nearest}"
    options = (c_char_p * 2)(option.encode(), b"-std=c++17")  # That is the default only from 12.0.
    compiler.nvrtcCreateProgram(byref(program), source.encode(), b"anypad.cu", 0, None, None)
    status = compiler.nvrtcCompileProgram(program, len(options), options)
    product = _product(compiler, program, "ProgramLog" if status else kind)
    compiler.nvrtcDestroyProgram(byref(program))
    if status:
        error, log = compiler.nvrtcGetErrorString(status), product.value.strip()
        raise RuntimeError(f"{error.decode()} with {option}:\n{log.decode(errors='replace')}")
    return product


@lru_cache(maxsize=256)
def load(source: str, version: str, index: int) -> tuple[c_void_p, c_void_p] | str:
    """A device's context and the kernel in it, or what went wrong."""
    module, kernel = c_void_p(), c_void_p()
    try:
        driver, (context, architecture) = _driver(), _device(index)
        image = _compiled(_compiler(version), source, architecture)
        _check(driver.cuCtxPushCurrent_v2(context), "enter the device")
        status = driver.cuModuleLoadData(byref(module), image)
        status = status or driver.cuModuleGetFunction(byref(kernel), module, b"anypad")
        driver.cuCtxPopCurrent_v2(None)
        _check(status, "load the kernel")
    except (OSError, RuntimeError) as error:
        return str(error)
    return context, kernel


def launcher(loaded: Any, argument: bytes, blocks: int, threads: int) -> Callable[..., None]:
    """A function of the output's address, the input's address and a stream."""
    driver, (context, kernel), plan = _driver(), loaded, ctypes.create_string_buffer(argument)
    push, start, pop = driver.cuCtxPushCurrent_v2, driver.cuLaunchKernel, driver.cuCtxPopCurrent_v2

    def run(output: int, source: int, stream: int) -> None:
        arguments = _Arguments()
        at = ctypes.addressof(arguments)
        arguments[:] = [output, source, at, at + 8, ctypes.addressof(plan)]
        push(context)  # this thread may have no context yet, or another device's
        status = start(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, at + 16, None)
        pop(None)
        if status:
            _check(status, "launch anypad's kernel (ANYPAD_PURE=1 does without it)")

    return run
