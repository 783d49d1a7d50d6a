"""`python -m anypad`: pad a small array with each installed library, and show what is active."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from textwrap import indent
from types import ModuleType
from typing import Any, NamedTuple

from . import __version__, pad
from ._adapters import adapter_for
from ._core import settings
from ._engine import cuda_kernels
from ._kernels import host

# The module of each library, and the function in it that makes an array.
_LIBRARIES = {
    "numpy": ("numpy", "asarray"),
    "cupy": ("cupy", "asarray"),
    "torch": ("torch", "tensor"),
    "jax": ("jax.numpy", "asarray"),
    "tensorflow": ("tensorflow", "constant"),
    "mlx": ("mlx.core", "array"),
    "dask": ("dask.array", "asarray"),
    "array_api_strict": ("array_api_strict", "asarray"),
}
# For the libraries that put a new array on a GPU by themselves: whether they have one.
_HAS_GPU: dict[str, Callable[[ModuleType], bool]] = {
    "cupy": lambda cupy: True,
    "jax": lambda jax: jax.default_backend() != "cpu",
    "tensorflow": lambda tf: bool(tf.config.get_visible_devices("GPU")),
    "mlx": lambda mlx: mlx.core.default_device() == mlx.core.gpu,
}
_ROW = [1, 2, 3]
_PADDED_ROW = [3, 2, 1, 2, 3, 2, 1]
_VERSION_WIDTH = 14  # characters


class Finding(NamedTuple):
    """What is known of one library on one device."""

    is_in_order: bool  # Nothing is wrong with anypad, though the library may not work.
    line: str


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _torch_gpu(torch: ModuleType) -> str | None:
    if torch.cuda.is_available():
        return "cuda"
    if torch.mps.device_count() > 0:
        return "mps"
    return None


def _way_on_gpu(x: object) -> str:
    """What has just padded that array, and if that was not the CUDA kernel, why not."""
    lib, _ = adapter_for(x)
    if lib.memory is None:
        return f"{lib.name}'s own operators, as always"
    failure = cuda_kernels.FAILURES.get(lib.name)
    if failure == "":
        return "anypad's CUDA code"
    if failure is not None:
        return f"ordinary operators, as the CUDA code failed:\n{indent(failure, ' ' * 6)}"
    if settings.PURE:
        return "ordinary operators, as ANYPAD_PURE is set"
    return "ordinary operators, as the CUDA code needs an NVIDIA GPU, and with PyTorch, Linux"


def _try_padding(make: Callable[[Sequence[object]], Any], on_gpu: bool) -> Finding:
    """Whether the arrays that a function makes from lists are padded rightly."""
    try:  # One axis and two take different ways through some libraries.
        row = make(_ROW)
        plane = make([_ROW, _ROW])
    except Exception as error:  # a missing driver or a broken install, which is not ours to mend
        return Finding(True, f"makes no array here: {_described(error)}")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "anypad could not")  # The line will say it.
            row = pad(row, 2, "reflect")
            plane = pad(plane, 2, "reflect")
        cells = [int(row[i]) for i in range(row.shape[0])]
        top_cells = [int(plane[0, i]) for i in range(plane.shape[1])]
    except Exception as error:
        return Finding(False, _described(error))
    line = str(cells)
    if on_gpu:
        line += f" on the GPU, by {_way_on_gpu(row)}"
    return Finding(cells == _PADDED_ROW and top_cells == _PADDED_ROW, line)


def report(package: str) -> Iterator[Finding]:
    """A finding for each device on which this library is tried."""
    if find_spec(package) is None:
        yield Finding(True, "not installed")
        return
    module_name, maker_name = _LIBRARIES[package]
    try:
        module = import_module(module_name)
        library = sys.modules[package]
        make = getattr(module, maker_name)
        starts_on_gpu = package in _HAS_GPU and _HAS_GPU[package](library)
        other_device = _torch_gpu(library) if package == "torch" else None
    except Exception as error:
        yield Finding(True, f"installed, but does not load here: {_described(error)}")
        return

    version = getattr(library, "__version__", None)
    if version is None:  # MLX has it in its core alone.
        version = module.__version__
    is_in_order, line = _try_padding(make, starts_on_gpu)
    can_use_gpu = package == "torch" or package in _HAS_GPU
    if can_use_gpu and not starts_on_gpu and other_device is None:
        line += ", and it finds no GPU"
    yield Finding(is_in_order, f"{version:<{_VERSION_WIDTH}}{line}")

    if other_device is not None:
        is_in_order, line = _try_padding(partial(make, device=other_device), on_gpu=True)
        yield Finding(is_in_order, " " * _VERSION_WIDTH + line)


def _c_kernel_state() -> str:
    if settings.PURE:
        return "switched off by ANYPAD_PURE"
    return "not built" if host.kernel is None else "active"


def main() -> int:
    print(f"anypad {__version__} on Python {sys.version.split()[0]}")
    print(f"C extension: {_c_kernel_state()}")
    unproven = "on" if settings.UNPROVEN and not settings.PURE else "off"
    print(f"CUDA adjoint and filter: {unproven} (see ANYPAD_UNPROVEN_KERNELS)")
    print('pad([1, 2, 3], 2, "reflect"):')
    status = 0
    for package in _LIBRARIES:
        for is_in_order, line in report(package):
            if not is_in_order:
                line += "  WRONG"
                status = 1
            print(f"  {package:<18}{line}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
