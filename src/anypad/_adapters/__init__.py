"""One adapter for each array library, and the choice between them.

A library is only ever found in `sys.modules`: if the user has not imported it, no array is its.
It may be half imported by another thread, or too old, so nothing in it is taken for granted.
"""

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from .._core.adapter import RAGGED, Adapter
from .._core.array import Array
from .._core.grammar import is_listed
from .._core.loading import loading
from .._core.sizes import INTEGERS, Sizes
from .refusals import FOREIGN, attribute_names, check_plain, refusal
from .registry import Registration, registration_for
from .tracing import compiling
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
LIBRARY_TYPES = [("numpy", "ndarray"), ("torch", "Tensor"), *[entry[:2] for entry in _ARRAYS]]
# The module and name of each container that is known without `register`.
_INCLUDED_WRAPPERS = [("xarray", "DataArray"), ("pint", "Quantity"), ("astropy.units", "Quantity")]
_INCLUDED_NAMES = ("DataArray", "Quantity")


def is_cached(x: Array) -> bool:
    return not compiling() and type(x) in BY_TYPE


def is_instance(array: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(array, kind)


def is_masked(array: Any) -> bool:
    """Whether it is one of NumPy's masked arrays, or a Dask array of those."""
    chunked = type(array).__name__ == "Array" and is_instance(array, "dask.array", "Array")
    return is_instance(array._meta if chunked else array, "numpy.ma", "MaskedArray")


def is_wrapper(array: object) -> bool:
    """Whether it is a container around an array: one that is registered, or known without that."""
    registration = registration_for(array)
    if registration is not None:
        return registration.unwrap is not None
    # For any other array, torch.compile must not come to depend on which modules are loaded.
    for kind in type(array).__mro__:
        if kind.__name__ in _INCLUDED_NAMES:
            return any(is_instance(array, module, name) for module, name in _INCLUDED_WRAPPERS)
    return False


def is_store(array: object) -> bool:
    """Whether it is an array in a file, which NumPy would read whole or not at all."""
    kind = type(array)
    if not hasattr(kind, "__getitem__") or isinstance(array, (list, tuple)):
        return False
    is_chunked = hasattr(kind, "chunks") or "chunks" in getattr(array, "__dict__", ())
    if is_instance(array, "numpy", "ndarray") or (hasattr(kind, "__array__") and not is_chunked):
        return False
    return {"shape", "dtype"} <= attribute_names(array) and _find(array).name == "NumPy"


def as_lists(value: Any) -> Any:
    """A small NumPy array of integers as lists, and anything else as it is."""
    plain = type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)
    return value.tolist() if plain and value.dtype.kind in "iu" and 0 < value.size <= 128 else value


def _load(name: str) -> Adapter:
    return _imported(name) if compiling() else _checked_and_imported(name)


@cache
def _checked_and_imported(name: str) -> Adapter:
    require_recent(name)
    with loading:
        return _imported(name)


def _imported(name: str) -> Adapter:
    # torch.compile can follow an import statement, but not import_module.
    if name == "torch":
        from .torch.adapter import ADAPTER
    elif name == "dtensor":
        from .torch.dtensor import ADAPTER
    elif name == "jax":
        from .jax.adapter import ADAPTER  # type: ignore[assignment]
    elif name == "numpy":
        from .numpy import ADAPTER  # type: ignore[assignment]
    else:
        return import_module(f".{name}", __name__).ADAPTER  # type: ignore[no-any-return]
    return ADAPTER


def _is_dtensor(tensor: Any) -> bool:
    # For any other tensor, torch.compile must not come to depend on whether that module is loaded.
    named = any(kind.__name__ == "DTensor" for kind in type(tensor).__mro__)
    return named and is_instance(tensor, "torch.distributed.tensor", "DTensor")


def _registered(array: Any, entry: Registration) -> Adapter:
    if entry.namespace is None:
        check_plain(array, attribute_names(array))
        raise refusal(array, "this call takes no container; give the array inside it")
    with loading:
        from .standard import registered
    return registered(entry.kind, entry.namespace)


def _find(array: Any) -> Adapter:
    if type(array) is list and "numpy" in sys.modules:  # A batch may have thousands.
        return _load("numpy")
    if (entry := registration_for(array)) is not None:
        return _registered(array, entry)
    if is_instance(array, "torch", "Tensor"):
        return _load("dtensor" if _is_dtensor(array) else "torch")
    for module, name, file in _ARRAYS:
        if is_instance(array, module, name):
            return _load(file)
    if "tensorflow" in sys.modules and hasattr(type(array), "__tf_tensor__"):
        return _load("tensorflow")
    if is_instance(array, "tensorflow", "SparseTensor"):
        raise refusal(array, "its sparse storage would be lost; pad tf.sparse.to_dense(array)")
    if is_instance(array, "tensorflow", "RaggedTensor"):
        raise refusal(array, f"it is ragged, and {RAGGED}")
    if isinstance(array, type):
        raise TypeError(f"cannot pad the class {array.__name__}; give an array")
    check_plain(array, names := attribute_names(array))
    if not is_instance(array, "numpy", "ndarray") and not is_instance(array, "numpy", "generic"):
        if "__array_namespace__" in names:
            with loading:
                from .standard import standard
            return standard(array)
        if names & FOREIGN:
            raise refusal(
                array,
                "its library is not supported; convert it to one that is, or see anypad.register",
            )
    try:
        return _load("numpy")
    except ImportError as error:
        raise refusal(array, "it would become a NumPy array, and NumPy is missing") from error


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
