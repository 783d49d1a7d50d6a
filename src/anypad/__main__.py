"""`python -m anypad`: pad a small array with each installed library, and show what is active."""

import sys
from importlib import import_module
from importlib.util import find_spec

from . import __version__, pad
from ._executors import host, settings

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
# One axis and two take different ways through some libraries.
_ROW, _PADDED_ROW = [1, 2, 3], [3, 2, 1, 2, 3, 2, 1]


def report(package: str) -> tuple[bool, str]:
    """Whether anypad is in order with this library, and a line about it."""
    if find_spec(package) is None:
        return True, "not installed"
    module, maker = _LIBRARIES[package]
    try:
        xp = import_module(module)
        row, plane = getattr(xp, maker)(_ROW), getattr(xp, maker)([_ROW, _ROW])
    except Exception as error:  # a missing driver or a broken install, which is not ours to mend
        return True, f"installed, but makes no array here: {type(error).__name__}"
    version = getattr(sys.modules[package], "__version__", None) or xp.__version__
    try:
        row, plane = pad(row, 2, "reflect"), pad(plane, 2, "reflect")
        cells = [int(row[i]) for i in range(row.shape[0])]
        corner = [int(plane[0, i]) for i in range(plane.shape[1])]
    except Exception as error:
        return False, f"{version:<12} {type(error).__name__}: {error}"
    kernel = " (CUDA kernel)" if package == "cupy" and not settings.PURE else ""
    return cells == corner == _PADDED_ROW, f"{version:<12} {cells}{kernel}"


def main() -> int:
    active = "not built" if host.kernel is None else "active"
    print(f"anypad {__version__} on Python {sys.version.split()[0]}")
    print(f"C kernel: {'switched off by ANYPAD_PURE' if settings.PURE else active}")
    print('pad([1, 2, 3], 2, "reflect"):')
    status = 0
    for package in _LIBRARIES:
        right, line = report(package)
        print(f"  {package:<18}{line}{'' if right else '  WRONG'}", flush=True)
        status |= not right
    return status


if __name__ == "__main__":
    sys.exit(main())
