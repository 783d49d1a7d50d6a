"""One adapter for each array library, and the choice between them.

A library is only ever found in `sys.modules`: if the user has not imported it, no array is its.
It may be half imported by another thread, or too old, so nothing in it is taken for granted.
"""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from .._core.adapter import RAGGED, Adapter, Array
from .._core.grammar import is_listed
from .._core.sizes import INTEGERS, Sizes
from .versions import require_recent

# The array types whose calls may be cached. `adapter_for` fills it, outside any compiler.
BY_TYPE: dict[type, Adapter] = {}

# The module and name of each array type, and the file here whose ADAPTER takes it.
_ARRAYS = [
    ("jax", "Array", "jax"),
    ("cupy", "ndarray", "cupy"),
    ("tensorflow", "Variable", "tensorflow"),
    ("mlx.core", "array", "mlx"),
    ("dask.array", "Array", "dask"),
]
_MEANINGFUL = {
    "units": "its units would be lost; pad its magnitude",
    "unit": "its unit would be lost; pad its value",
    "coords": "its labels would be lost; pad its .data",
    "nnz": "its sparse storage would be lost; make it dense first",
}
# Marks of a tensor whose device, graph or laziness NumPy would lose.
_FOREIGN = {"__dlpack__", "__cuda_array_interface__", "__dask_graph__", "__torch_function__"}


def compiling() -> bool:
    """Whether torch.compile is reading this code. It must not see a cache."""
    ask = getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", None)
    return ask is not None and ask() is True


def is_cached(x: Array) -> bool:
    return not compiling() and type(x) in BY_TYPE


def is_instance(array: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(array, kind)


def is_masked(array: object) -> bool:
    return is_instance(array, "numpy.ma", "MaskedArray")


def as_lists(value: Any) -> Any:
    """A small NumPy array of integers as lists, and anything else as it is."""
    plain = type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)
    return value.tolist() if plain and value.dtype.kind in "iu" and 0 < value.size <= 128 else value


def _refusal(array: object, reason: str) -> TypeError:
    kind = type(array)
    return TypeError(f"cannot pad a {kind.__module__}.{kind.__qualname__}: {reason}")


def _load(name: str) -> Adapter:
    if not compiling():
        require_recent(name)
    # torch.compile can follow an import statement, but not import_module.
    if name == "torch":
        from .torch import ADAPTER
    elif name == "numpy":
        from .numpy import ADAPTER  # type: ignore[assignment]
    else:
        return import_module(f".{name}", __name__).ADAPTER  # type: ignore[no-any-return]
    return ADAPTER


def _find(array: Any) -> Adapter:
    if type(array) is list and "numpy" in sys.modules:  # A batch may have thousands.
        return _load("numpy")
    if is_instance(array, "torch", "Tensor"):
        return _load("torch")
    for module, name, file in _ARRAYS:
        if is_instance(array, module, name):
            return _load(file)
    if "tensorflow" in sys.modules and hasattr(type(array), "__tf_tensor__"):
        return _load("tensorflow")
    if is_instance(array, "tensorflow", "SparseTensor"):
        raise _refusal(array, _MEANINGFUL["nnz"])
    if is_instance(array, "tensorflow", "RaggedTensor"):
        raise _refusal(array, f"it is ragged, and {RAGGED}")
    if isinstance(array, type):
        raise TypeError(f"cannot pad the class {array.__name__}; give an array")
    # Attributes are looked up where a label or a field of the same name cannot answer.
    names = set(dir(type(array))) | set(getattr(array, "__dict__", ()))
    for name, reason in _MEANINGFUL.items():
        if name in names:
            raise _refusal(array, reason)
    if not is_instance(array, "numpy", "ndarray") and not is_instance(array, "numpy", "generic"):
        if "__array_namespace__" in names:
            from .standard import standard

            return standard(array)
        if names & _FOREIGN:
            raise _refusal(array, "its library is not supported; convert it to one that is")
    try:
        return _load("numpy")
    except ImportError as error:
        raise _refusal(array, "it would become a NumPy array, and NumPy is missing") from error


def adapter_for(array: Any) -> tuple[Adapter, Array]:
    """The adapter for an input, and the input as its library's array. A mask is still on it."""
    remembers = not compiling()
    lib = BY_TYPE.get(type(array)) if remembers else None
    if lib is not None:
        return lib, lib.accept(array)
    lib = _find(array)
    if is_masked(array):
        return lib, array
    x = lib.accept(array)
    if remembers and lib.signature(x) is not None:
        BY_TYPE[type(x)] = lib
    return lib, x


def watcher_of(array: Any) -> Adapter | None:
    """The adapter for an array whose class sees each function call. It asks the array nothing."""
    if not is_instance(array, "torch", "Tensor"):
        return None
    lib = BY_TYPE.get(sys.modules["torch"].Tensor) or _load("torch")
    return lib if lib.memory is not None and lib.memory.is_watched(array) else None


def _library_of(values: Any) -> str | None:
    """The library with symbolic sizes that something among the values comes from."""
    if not isinstance(values, (tuple, list)):
        library = type(values).__module__.partition(".")[0]
        if library in ("torch", "jax", "tensorflow"):
            return library
        values = list(values.values()) if isinstance(values, Mapping) else values
        if not is_listed(values) or isinstance(values, range):
            return None
    for value in values:
        if type(value) is not int and (found := _library_of(value)):
            return found
    return None


def sizes_for(values: Any) -> Sizes:
    """The arithmetic for some sizes, nested in any way, that come with no array."""
    library = "torch" if compiling() else _library_of(values)
    return INTEGERS if library is None else _load(library).sizes
