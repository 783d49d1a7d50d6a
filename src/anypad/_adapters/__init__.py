"""One adapter for each array library, and the choice between them.

A library is only ever found in `sys.modules`: if the user has not imported it, no array is its.
It may be half imported by another thread, or too old, so nothing in it is taken for granted.
"""

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from .._core.adapter import RAGGED, Adapter
from .._core.array import Array
from .._core.grammar import is_listed
from .._core.loading import loading
from .._core.sizes import INTEGERS, Sizes
from .refusals import FOREIGN, attribute_names, check_plain, refusal
from .registry import Registration, registration_for
from .tracing import compiling
from .versions import require_recent

if TYPE_CHECKING:
    import dask.array as da
    import numpy as np
    import torch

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
LIBRARY_TYPES = [
    ("numpy", "ndarray"),
    ("torch", "Tensor"),
    *[(module, name) for module, name, _ in _ARRAYS],
]
# The module and name of each container that is known without `register`.
_INCLUDED_WRAPPERS = [("xarray", "DataArray"), ("pint", "Quantity"), ("astropy.units", "Quantity")]
_INCLUDED_NAMES = ("DataArray", "Quantity")
_MOST_LISTED = 128  # cells: a pair of widths for each of NumPy's 64 axes


def is_cached(x: object) -> bool:
    """Whether calls on arrays of this type may be cached, and the caches may be read now."""
    return not compiling() and type(x) in BY_TYPE


def is_instance(array: object, module: str, name: str) -> bool:
    """`isinstance`, for a class whose module need not be loaded."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(array, kind)


def is_masked(array: object) -> bool:
    """Whether it is one of NumPy's masked arrays, or a Dask array of those."""
    if type(array).__name__ == "Array" and is_instance(array, "dask.array", "Array"):
        chunked: da.Array = array
        return is_instance(chunked._meta, "numpy.ma", "MaskedArray")
    return is_instance(array, "numpy.ma", "MaskedArray")


def _classes_of(array: object) -> tuple[type, ...]:
    """torch.compile cannot list those of a Parameter, whose bases are of no interest here."""
    kind = type(array)
    return (kind,) if compiling() and kind.__name__ == "Parameter" else kind.__mro__


def is_wrapper(array: object) -> bool:
    """Whether it is a container around an array: one that is registered, or known without that."""
    registration = registration_for(array)
    if registration is not None:
        return registration.unwrap is not None
    # For any other array, torch.compile must not come to depend on which modules are loaded.
    for kind in _classes_of(array):
        if kind.__name__ in _INCLUDED_NAMES:
            return any(is_instance(array, module, name) for module, name in _INCLUDED_WRAPPERS)
    return False


def is_dataset(array: object) -> bool:
    """Whether it is one of xarray's Datasets."""
    has_the_name = any([kind.__name__ == "Dataset" for kind in _classes_of(array)])  # noqa: C419 (faster to trace)
    return has_the_name and is_instance(array, "xarray", "Dataset")


def is_store(array: object) -> bool:
    """Whether it is an array in a file, which NumPy would read whole or not at all."""
    kind = type(array)
    if not hasattr(kind, "__getitem__") or isinstance(array, (list, tuple)):
        return False
    if is_instance(array, "numpy", "ndarray"):
        return False
    is_chunked = hasattr(kind, "chunks") or "chunks" in getattr(array, "__dict__", ())
    if hasattr(kind, "__array__") and not is_chunked:
        return False
    return {"shape", "dtype"} <= attribute_names(array) and _find(array).name == "NumPy"


def as_lists(value: object) -> object:
    """A small NumPy array of integers as lists, and anything else as it is."""
    if type(value) is not getattr(sys.modules.get("numpy"), "ndarray", None):
        return value
    array: np.ndarray = value
    if array.dtype.kind in "iu" and 0 < array.size <= _MOST_LISTED:
        return array.tolist()
    return value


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
        from .torch.adapter import ADAPTER as TORCH

        return TORCH
    if name == "dtensor":
        from .torch.dtensor import ADAPTER as DTENSOR

        return DTENSOR
    if name == "jax":
        from .jax.adapter import ADAPTER as JAX

        return JAX
    if name == "numpy":
        from .numpy import ADAPTER as NUMPY

        return NUMPY
    adapter: Adapter = import_module(f".{name}", __name__).ADAPTER
    return adapter


def _is_dtensor(tensor: object) -> bool:
    # For any other tensor, torch.compile must not come to depend on whether that module is loaded.
    for kind in _classes_of(tensor):
        if kind.__name__ == "DTensor":
            return is_instance(tensor, "torch.distributed.tensor", "DTensor")
    return False


def _registered(array: object, registration: Registration) -> Adapter:
    if registration.namespace is None:
        check_plain(array, attribute_names(array))
        raise refusal(array, "this call takes no container; give the array inside it")
    if registration.adapter is None:
        with loading:
            from .standard import RegisteredAdapter
        registration.adapter = RegisteredAdapter(registration.kind, registration.namespace)
    return registration.adapter


def _find(array: object) -> Adapter:
    if type(array) is list and "numpy" in sys.modules:  # A batch may have thousands.
        return _load("numpy")
    registration = registration_for(array)
    if registration is not None:
        return _registered(array, registration)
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
    names = attribute_names(array)
    check_plain(array, names)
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


def adapter_for(array: object) -> tuple[Adapter, Array]:
    """The adapter for an input, and the input as its library's array. A mask is still on it."""
    may_cache = not compiling()
    lib = BY_TYPE.get(type(array)) if may_cache else None
    if lib is not None:
        return lib, lib.accept(array)
    lib = _find(array)
    if is_masked(array):
        return lib, cast(Array, array)
    x = lib.accept(array)
    if may_cache and lib.signature(x) is not None:
        BY_TYPE[type(x)] = lib
    return lib, x


def watcher_of(array: object) -> Adapter | None:
    """The adapter for an array whose class sees each function call. It asks the array nothing."""
    if not is_instance(array, "torch", "Tensor"):
        return None
    lib = BY_TYPE.get(sys.modules["torch"].Tensor)
    if lib is None:
        lib = _load("torch")
    tensor: torch.Tensor = array
    if lib.memory is not None and lib.memory.is_watched(tensor):
        return lib
    return None


def _library_of(values: Any) -> str | None:
    """The library with symbolic sizes that something among the values comes from."""
    if not isinstance(values, (tuple, list)):
        library = type(values).__module__.partition(".")[0]
        if library in ("torch", "jax", "tensorflow"):
            return library
        if isinstance(values, Mapping):
            values = list(values.values())
        if not is_listed(values) or isinstance(values, range):
            return None
    for value in values:
        if type(value) is not int:
            found = _library_of(value)
            if found is not None:
                return found
    return None


def sizes_for(values: object) -> Sizes:
    """The arithmetic for some sizes, nested in any way, that come with no array."""
    library = "torch" if compiling() else _library_of(values)
    return INTEGERS if library is None else _load(library).sizes
