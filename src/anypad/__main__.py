"""`python -m anypad`: pad a small array with each installed library, and show what is active."""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from textwrap import indent
from typing import Any

from . import __version__, pad
from ._adapters import adapter_for
from ._core import settings
from ._engine.executors import cuda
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
_HAS_GPU: dict[str, Callable[[Any], Any]] = {
    "cupy": lambda cupy: True,
    "jax": lambda jax: jax.default_backend() != "cpu",
    "tensorflow": lambda tf: tf.config.get_visible_devices("GPU"),
    "mlx": lambda mlx: mlx.core.default_device() == mlx.core.gpu,
}
# One axis and two take different ways through some libraries.
_ROW, _PADDED_ROW = [1, 2, 3], [3, 2, 1, 2, 3, 2, 1]


def _torch_gpu(torch: Any) -> str | None:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.mps.device_count() else None


def _way_on_gpu(x: Any) -> str:
    """What has just padded that array, and if that was not the CUDA kernel, why not."""
    lib = adapter_for(x)[0]
    if lib.memory is None:
        return f"{lib.name}'s own operators, as always"
    if (failure := cuda.FAILURES.get(lib.name)) == "":
        return "the CUDA kernel"
    if failure:
        return f"ordinary operators, as the CUDA kernel failed:\n{indent(failure, ' ' * 6)}"
    if settings.PURE:
        return "ordinary operators, as ANYPAD_PURE is set"
    return "ordinary operators, as the CUDA kernel needs an NVIDIA GPU, and with PyTorch, Linux"


def _padded(make: Callable[[Any], Any], on_gpu: bool) -> tuple[bool, str]:
    """Whether the arrays that a function makes are padded rightly, and a line about it."""
    try:
        row, plane = make(_ROW), make([_ROW, _ROW])
    except Exception as error:  # a missing driver or a broken install, which is not ours to mend
        return True, f"makes no array here: {type(error).__name__}: {error}"
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "anypad could not")  # The line will say it.
            row, plane = pad(row, 2, "reflect"), pad(plane, 2, "reflect")
        cells = [int(row[i]) for i in range(row.shape[0])]
        corner = [int(plane[0, i]) for i in range(plane.shape[1])]
    except Exception as error:
        return False, f"{type(error).__name__}: {error}"
    way = f" on the GPU, by {_way_on_gpu(row)}" if on_gpu else ""
    return cells == corner == _PADDED_ROW, f"{cells}{way}"


def report(package: str) -> Iterator[tuple[bool, str]]:
    """For each device that is tried, whether anypad is in order with this library, and a line."""
    if find_spec(package) is None:
        yield True, "not installed"
        return
    module, maker = _LIBRARIES[package]
    try:
        xp = import_module(module)
        library, make = sys.modules[package], getattr(xp, maker)
        on_gpu = package in _HAS_GPU and bool(_HAS_GPU[package](library))
        device = _torch_gpu(library) if package == "torch" else None
    except Exception as error:
        yield True, f"installed, but does not load here: {type(error).__name__}: {error}"
        return
    version, (right, line) = getattr(library, "__version__", None), _padded(make, on_gpu)
    lacks_gpu = (package == "torch" or package in _HAS_GPU) and not on_gpu and not device
    yield right, f"{version or xp.__version__:<14}{line}{', and it finds no GPU' * lacks_gpu}"
    if device:
        right, line = _padded(partial(make, device=device), True)
        yield right, f"{'':<14}{line}"


def main() -> int:
    active = "not built" if host.kernel is None else "active"
    print(f"anypad {__version__} on Python {sys.version.split()[0]}")
    print(f"C kernel: {'switched off by ANYPAD_PURE' if settings.PURE else active}")
    unproven = "on" if settings.UNPROVEN and not settings.PURE else "off"
    print(f"CUDA adjoint and filter: {unproven} (see ANYPAD_UNPROVEN_KERNELS)")
    print('pad([1, 2, 3], 2, "reflect"):')
    status = 0
    for package in _LIBRARIES:
        for right, line in report(package):
            print(f"  {package:<18}{line}{'' if right else '  WRONG'}", flush=True)
            status |= not right
    return status


if __name__ == "__main__":
    sys.exit(main())
