"""A stand-in for CuPy, with two devices and graphs. NumPy computes, and CUDA source runs as C++.

It has only the names that CuPy has. Like CuPy, it takes no host array as an operand and does not
become one. It also refuses to compute on an array that is not on the current device, and to upload
or read values during capture. It says nothing about CuPy's own results, or about a device.
"""

import ctypes
import operator
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from types import ModuleType, SimpleNamespace

import cupy as real
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..kernels.cuda_on_host import kernel_for

_devices = [0]  # Each `with` adds one, and the last is current.
_captures = []  # the graph that is being captured, if any


class Device:
    mem_info = (0, 0)

    def __init__(self, device=None):
        self.id = _devices[-1] if device is None else getattr(device, "id", device)

    def __eq__(self, other):
        return self.id == getattr(other, "id", None)

    def __repr__(self):
        return f"<CUDA Device {self.id}>"

    def __enter__(self):
        _devices.append(self.id)

    def __exit__(self, *error):
        _devices.pop()

    def synchronize(self):
        _not_in_capture("synchronising")


class Graph(list):
    """The name and the function of each launch."""

    def launch(self, stream=None):
        with np.errstate(all="ignore"):
            for _, function in self:
                function()

    def debug_dot_str(self):
        return " -> ".join(name for name, _ in self)


class Stream(nullcontext):
    def __init__(self, non_blocking=False):
        super().__init__(self)

    synchronize, end_capture = Device.synchronize, _captures.pop

    def begin_capture(self):
        _captures.append(Graph())

    def is_capturing(self):
        return bool(_captures)


def _not_in_capture(what):
    if _captures:
        raise RuntimeError(f"{what} is not permitted while a stream is capturing")


def _check_devices(operands):
    assert all(x.device == Device() for x in operands), "an operand is not on the current device"


def _queue(name, function, operands):
    _check_devices(operands)
    if _captures:
        _captures[0].append((name, function))
    else:
        Graph([(name, function)]).launch()


def _unwrapped(value, operands):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if type(value) in (list, tuple):
        return type(value)(_unwrapped(entry, operands) for entry in value)
    if not isinstance(value, ndarray):
        return value
    operands.append(value)
    return value.cells


def _bound(function, arguments, keywords):
    """The call on NumPy's arrays, and the stand-in's among its arguments."""
    operands = []
    keywords = {name: _unwrapped(value, operands) for name, value in keywords.items()}
    return partial(function, *_unwrapped(arguments, operands), **keywords), operands


def _wrapped(cells, device):
    if cells.dtype.char not in "?bhilqBHILQefdFD":
        raise ValueError(f"Unsupported dtype {cells.dtype}")
    x = object.__new__(ndarray)
    x.cells, x.device = cells, device
    return x


def _computed(function, *arguments, **keywords):
    call, operands = _bound(function, arguments, keywords)
    with np.errstate(all="ignore"):
        result = call()
    if not isinstance(result, (np.ndarray, np.generic)):
        return result
    result = np.asarray(result)
    for x in operands:
        if np.may_share_memory(result, x.cells):
            return _wrapped(result, x.device)
    _check_devices(operands)
    if _captures and function not in (np.empty, np.empty_like):
        _queue("operator", lambda: np.copyto(result, call()), operands)
    return _wrapped(result, Device())


def _written(function, *arguments, **keywords):
    _queue("operator", *_bound(function, arguments, keywords))


def _read(function):
    return lambda x: _not_in_capture("reading a value") or function(x.cells)


class Pointer(SimpleNamespace):
    def __add__(self, offset):
        return Pointer(**{**vars(self), "offset": offset})

    def copy_from_device_async(self, source, nbytes):
        ctypes.memmove(self.ptr, source.ptr, nbytes)


class ndarray(NDArrayOperatorsMixin):
    __module__ = "cupy"
    get, item, tolist = _read(np.array), _read(np.ndarray.item), _read(np.ndarray.tolist)
    __bool__, __int__, __float__, __complex__ = map(_read, (bool, int, float, complex))
    __repr__ = _read(repr)
    __dlpack__ = __cuda_array_interface__ = None

    def __init__(self, shape, dtype, memptr, strides):
        self.cells = np.ndarray(shape, dtype, memptr.cells, memptr.offset, strides)
        self.device = Device(memptr.device_id)

    @property
    def data(self):
        return Pointer(ptr=self.cells.ctypes.data, device_id=self.device.id, cells=self.cells)

    def __getattr__(self, name):
        getattr(real.ndarray, name)
        if not callable(value := getattr(self.cells, name)):
            return _wrapped(value, self.device) if isinstance(value, np.ndarray) else value
        return partial(_written if name == "fill" else _computed, getattr(np.ndarray, name), self)

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        if ufunc is np.matmul:
            _not_in_capture("cuBLAS")
        if "out" not in keywords:
            return _computed(getattr(ufunc, method), *inputs, **keywords)
        _written(getattr(ufunc, method), *inputs, **keywords)
        return keywords["out"][0]

    def __len__(self):
        return len(self.cells)

    def __getitem__(self, index):
        index = index if type(index) is tuple else (index,)
        ending = () if any(part is ... for part in index) else (...,)  # One cell is a view too.
        return _computed(operator.getitem, self, index + ending)

    def __setitem__(self, index, value):
        _written(operator.setitem, self, index, value)


def asarray(value, dtype=None):
    if not isinstance(value, ndarray):
        _not_in_capture("an upload")
        return _wrapped(np.array(value, dtype), Device())
    value = value if value.device == Device() else _wrapped(value.cells.copy(), Device())
    return value if dtype is None else value.astype(dtype, copy=False)


def concatenate(arrays, axis=0):
    if len(arrays) > 8:
        _not_in_capture("the upload of many arrays' addresses")
        assert all(abs(stride) < 2**31 for x in arrays for stride in x.strides), "CuPy cuts these"
    return _computed(np.concatenate, arrays, axis)


def sort(x, axis=-1):
    _not_in_capture("Thrust's sort")
    return _computed(np.sort, x, axis)


class RawKernel:
    def __init__(self, source, name):
        self.source = source

    def compile(self):
        try:
            kernel_for(self.source)
        except subprocess.CalledProcessError as error:
            raise real.cuda.compiler.CompileException(error.stderr, self.source, "", ()) from None

    def __call__(self, grid, block, arguments):
        *arrays, plan = arguments
        pointers = [ctypes.c_void_p(x.data.ptr) for x in arrays]
        launch = partial(kernel_for(self.source), *pointers, plan.tobytes(), 0, *grid, *block)
        _queue("anypad", lambda alive=arrays: launch(), arrays)


def _from_numpy(name):
    getattr(real, name)
    value = getattr(np, name)
    return value if isinstance(value, type) or not callable(value) else partial(_computed, value)


def _ndimage_correlate(*arguments, **keywords):
    from scipy import ndimage

    return _computed(ndimage.correlate, *arguments, **keywords)


def _add_at(x, index, rows):
    if x.dtype.name not in ("int32", "uint32", "uint64", "float16", "float32", "float64"):
        raise TypeError(f"cupy.add.at does not support {x.dtype}")
    _written(np.add.at, x, index, rows)


def install():
    cupy = sys.modules["cupy"] = ModuleType("cupy")
    cupy.__getattr__, cupy.__spec__, cupy.__version__ = _from_numpy, real.__spec__, "stand-in"
    for own in (ndarray, asarray, concatenate, sort, RawKernel):
        setattr(cupy, own.__name__, own)
    cupy.argsort = partial(_computed, np.argsort, kind="stable")
    cupy.add = SimpleNamespace(at=_add_at)
    cupy.cuda = SimpleNamespace(
        Device=Device,
        MemoryPool=partial(SimpleNamespace, malloc=None),
        Stream=Stream,
        get_current_stream=Stream,
        using_allocator=nullcontext,
        compiler=real.cuda.compiler,
        runtime=SimpleNamespace(
            getDevice=lambda: _devices[-1], getDeviceCount=lambda: 2, is_hip=False
        ),
    )
    sys.modules["cupyx.scipy.ndimage"] = SimpleNamespace(correlate=_ndimage_correlate)
