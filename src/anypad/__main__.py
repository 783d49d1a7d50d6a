"""`python -m anypad`: pad a small array with each installed library, and show what is active."""

import sys
from importlib import import_module
from importlib.util import find_spec

from . import __version__, pad
from ._executors import host, settings

# The module of each library, and the function in it that makes an array.
_LIBRARIES = {
    "numpy": "asarray",
    "cupy": "asarray",
    "torch": "tensor",
    "jax.numpy": "asarray",
    "tensorflow": "constant",
    "mlx.core": "array",
    "dask.array": "asarray",
    "array_api_strict": "asarray",
}


def _report(module: str, maker: str) -> tuple[bool, str]:
    """Whether anypad is in order with this library, and a line about it."""
    package = module.partition(".")[0]
    if find_spec(package) is None:
        return True, "not installed"
    try:
        xp = import_module(module)
        x = getattr(xp, maker)([1, 2, 3])
    except Exception as error:  # a missing driver or a broken install, which is not ours to mend
        return True, f"installed, but makes no array here: {type(error).__name__}"
    version = getattr(sys.modules[package], "__version__", None) or xp.__version__
    result = pad(x, 2, "reflect")
    cells = [int(result[i]) for i in range(result.shape[0])]
    kernel = " (CUDA kernel)" if package == "cupy" and not settings.PURE else ""
    return cells == [3, 2, 1, 2, 3, 2, 1], f"{version:<12} {cells}{kernel}"


def main() -> int:
    active = "not built" if host.kernel is None else "active"
    print(f"anypad {__version__} on Python {sys.version.split()[0]}")
    print(f"C kernel: {'switched off by ANYPAD_PURE' if settings.PURE else active}")
    print('pad([1, 2, 3], 2, "reflect"):')
    status = 0
    for module, maker in _LIBRARIES.items():
        right, line = _report(module, maker)
        print(f"  {module.partition('.')[0]:<18}{line}{'' if right else '  WRONG'}", flush=True)
        status |= not right
    return status


if __name__ == "__main__":
    sys.exit(main())
