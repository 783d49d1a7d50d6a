"""CuPy arrays."""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import TypeGuard

import cupy
import numpy as np

from .._core.adapter import Adapter, namespace
from .._core.cuda import Cuda, CudaKernel
from .._core.memory import Layout, Location, Place
from .._core.sizes import Shape, Size
from .._core.values import is_number
from .cuda_graphs import words_of
from .numpy import NumpyAdapter, NumpyMemory

_IS_ROCM: bool = cupy.cuda.runtime.is_hip
# To concatenate more arrays, CuPy uploads their addresses, and their strides as 32-bit numbers.
_MOST_JOINED = 8
_LONGEST_JOINED_REACH = 2**31 - 1  # bytes
_ANY_STORAGE = 2**62  # bytes; a CuPy array's memory cannot shrink under it
_ALIGNMENT = 16  # bytes; a kernel's plan depends on where an array starts within so many


@cache
def _by_value(nbytes: int) -> np.dtype:
    """CuPy passes a structured array of one item by value."""
    return np.dtype([("bytes", "u1", nbytes)])


def _launch(
    kernel: "cupy.RawKernel",
    output: cupy.ndarray,
    source: cupy.ndarray,
    argument: bytes,
    blocks: int,
    threads: int,
) -> None:
    plan = np.frombuffer(argument, _by_value(len(argument)))
    kernel((blocks,), (threads,), (output, source, plan))


def _is_capturing() -> bool:
    """Whether work is being captured into a graph, which CuPy cannot do on ROCm."""
    return not _IS_ROCM and bool(cupy.cuda.get_current_stream().is_capturing())


def _captured(host: np.ndarray) -> cupy.ndarray:
    """A NumPy array on the current device, with no upload."""
    words = words_of(host.tobytes())
    result = cupy.empty(len(words), cupy.int64)
    for index, word in enumerate(words):
        result[index].fill(word)
    return result.view(host.dtype)[: host.size].reshape(host.shape)


def _reaches_far(x: cupy.ndarray) -> bool:
    reach = sum([abs(stride) * size for size, stride in zip(x.shape, x.strides, strict=True)])
    return bool(reach > _LONGEST_JOINED_REACH)


def _concat(arrays: list[cupy.ndarray], axis: int) -> cupy.ndarray:
    while len(arrays) > _MOST_JOINED and (_is_capturing() or any(map(_reaches_far, arrays))):
        starts = range(0, len(arrays), _MOST_JOINED)
        arrays = [cupy.concatenate(arrays[start : start + _MOST_JOINED], axis) for start in starts]
    return cupy.concatenate(arrays, axis)


class CupyMemory(NumpyMemory):
    new = staticmethod(lambda like, shape: cupy.empty(shape, like.dtype))

    def place(self, x: cupy.ndarray) -> Place:
        return "other" if _IS_ROCM else "cuda"

    def layout(self, x: cupy.ndarray) -> Layout:
        return Layout(x.data.ptr, x.shape, x.strides, x.itemsize)

    def unwritable(self, x: cupy.ndarray) -> None:
        return None


class CupyCuda(Cuda):
    address = staticmethod(lambda x: x.data.ptr)
    device_number = staticmethod(lambda x: x.data.device_id)

    @staticmethod
    def locate_if_free(x: cupy.ndarray) -> Location | None:
        data = x.data
        if data.device_id != cupy.cuda.runtime.getDevice():
            return None  # The door makes its device current, and then offers it again.
        itemsize = x.itemsize
        strides = []
        for stride in x.strides:
            if stride % itemsize != 0:
                return None
            strides.append(stride // itemsize)
        return data.ptr, 0, _ANY_STORAGE, x.shape, strides

    @staticmethod
    def allocate(like: cupy.ndarray, shape: Shape, strides: Sequence[int]) -> cupy.ndarray:
        if strides[-1] == 1:
            return cupy.empty(shape, like.dtype)
        channels_last = (0, *range(2, len(shape)), 1)  # The C kernel asks for no other order.
        return ADAPTER.memory.empty(like, shape, channels_last)

    def is_usable(self) -> bool:
        return not _IS_ROCM

    def load(self, source: str, device: int) -> CudaKernel | str:
        kernel = cupy.RawKernel(source, "anypad")
        try:
            kernel.compile()  # That device is the current one.
        except (cupy.cuda.compiler.CompileException, OSError, RuntimeError) as error:
            return f"{type(error).__name__}: {error}"
        return partial(_launch, kernel)


class CupyAdapter(NumpyAdapter):
    """NumPy's interface, on a GPU."""

    name = "CuPy"
    package = "cupy"
    memory = CupyMemory()
    cuda = CupyCuda()
    xp = namespace(
        cupy,
        astype=NumpyAdapter.xp.astype,
        concat=_concat,
        permute_dims=cupy.transpose,
        stack=lambda arrays: _concat([x[None] for x in arrays], 0),
    )

    def owns(self, value: object) -> TypeGuard[cupy.ndarray]:
        return isinstance(value, cupy.ndarray)

    def accept(self, array: object) -> cupy.ndarray:
        return array

    def scope(self, x: cupy.ndarray, name: str) -> AbstractContextManager[object] | None:
        return None if x.data.device_id == cupy.cuda.runtime.getDevice() else x.device

    def signature(self, x: cupy.ndarray) -> Hashable:
        data = x.data
        return x.shape, x.strides, data.ptr % _ALIGNMENT, data.device_id

    def device(self, x: cupy.ndarray) -> object:
        return x.device

    def convert(self, value: object, like: cupy.ndarray) -> cupy.ndarray:
        if not is_number(value):
            if not self.owns(value) and _is_capturing():
                return _captured(np.asarray(value, like.dtype))
            return cupy.asarray(value, like.dtype)  # It copies one from another device.
        # Neither uploads. `full` would clear memory for a value that equals zero, as -0.0 does.
        if like.dtype.kind == "b":
            return cupy.full((), value, bool)
        return cupy.positive(like.dtype.type(value))

    def placed(self, cells: cupy.ndarray, like: cupy.ndarray) -> cupy.ndarray:
        return Adapter.placed(self, cells, like)

    def host_cells(self, x: cupy.ndarray) -> None:
        return None

    def host_integers(self, x: cupy.ndarray) -> None:
        return None

    def arange(self, count: Size, like: cupy.ndarray) -> cupy.ndarray:
        return cupy.arange(count, dtype=cupy.int64)

    def scatter_add(self, x: cupy.ndarray, index: cupy.ndarray, rows: cupy.ndarray) -> cupy.ndarray:
        # CuPy adds atomically, which a GPU does for no complex number and no narrow integer.
        if x.dtype.kind == "c":
            self.scatter_add(x.real, index, rows.real)
            self.scatter_add(x.imag, index, rows.imag)
        elif x.dtype.kind in "iu" and x.itemsize < 4:
            sums = self.scatter_add(x.astype("int32"), index, rows.astype("int32"))
            x[...] = sums.astype(x.dtype)
        elif x.dtype == "int64":
            cupy.add.at(x.view("uint64"), index, rows.view("uint64"))
        else:
            cupy.add.at(x, index, rows)
        return x

    def sort(self, x: cupy.ndarray, axis: int, key: cupy.ndarray | None = None) -> cupy.ndarray:
        if key is None:
            return cupy.sort(x, axis)
        return cupy.take_along_axis(x, cupy.argsort(key, axis), axis)  # always stable

    def own_reduction(self, function: str, x: cupy.ndarray, axis: int) -> cupy.ndarray | None:
        if function == "mean" and x.dtype.char in "fd":
            return x.mean(axis, keepdims=True)
        return None


ADAPTER = CupyAdapter()
