"""One adapter for each array library, and the choice between them.

A library is only ever found in `sys.modules`: if the user has not imported it, no array is its.
"""

import sys
from typing import Any

from .._core.ops import Array
from .._core.sizes import INTEGERS, Sizes
from .base import Adapter

# Array types whose calls may be cached. `adapter_for` fills it, outside any compiler.
BY_TYPE: dict[type, Adapter] = {}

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
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def _is(array: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(array, kind)


def _refusal(array: object, reason: str) -> TypeError:
    kind = type(array)
    return TypeError(f"cannot pad a {kind.__module__}.{kind.__qualname__}: {reason}")


def _find(array: Any) -> Adapter:
    if _is(array, "torch", "Tensor"):
        from .torch import TORCH

        return TORCH
    if _is(array, "jax", "Array"):
        from .jax import JAX

        return JAX
    if _is(array, "cupy", "ndarray"):
        from .cupy import CUPY

        return CUPY
    convertible = "tensorflow" in sys.modules and hasattr(type(array), "__tf_tensor__")
    if convertible or _is(array, "tensorflow", "Variable"):
        from .tensorflow import TENSORFLOW

        return TENSORFLOW
    if _is(array, "mlx.core", "array"):
        from .mlx import MLX

        return MLX
    if _is(array, "dask.array", "Array"):
        from .dask import DASK

        return DASK
    if _is(array, "tensorflow", "SparseTensor") or _is(array, "tensorflow", "RaggedTensor"):
        raise _refusal(array, "its sparse or ragged storage would be lost; make it dense first")
    # Attributes are looked up where a label or a field of the same name cannot answer.
    names = set(dir(type(array))) | set(getattr(array, "__dict__", ()))
    for name, reason in _MEANINGFUL.items():
        if name in names:
            raise _refusal(array, reason)
    if _is(array, "numpy.ma", "MaskedArray"):
        from .masked import MASKED

        return MASKED
    if not _is(array, "numpy", "ndarray") and not _is(array, "numpy", "generic"):
        if "__array_namespace__" in names:
            from .standard import standard

            return standard(array)
        if names & _FOREIGN:
            raise _refusal(array, "its library is not supported; convert it to one that is")
    try:
        from .numpy import NUMPY
    except ImportError as error:
        raise _refusal(array, "it would become a NumPy array, and NumPy is missing") from error
    return NUMPY


def adapter_for(array: Any) -> tuple[Adapter, Array]:
    """The adapter for an input, and the input as an array of that library."""
    remembers = not compiling()
    adapter = BY_TYPE.get(type(array)) if remembers else None
    if adapter is None:
        adapter = _find(array)
        if remembers and adapter.cacheable(type(array)):
            BY_TYPE[type(array)] = adapter
    return adapter, adapter.accept(array)


def sizes_for(values: Any) -> Sizes:
    """The arithmetic for some sizes, nested in any way, that come with no array."""
    if compiling():
        return _sizes_of("torch")
    if isinstance(values, dict):
        values = list(values.values())
    if not isinstance(values, (tuple, list)):
        return _sizes_of(type(values).__module__.partition(".")[0])
    for value in values:
        sizes = sizes_for(value)
        if sizes is not INTEGERS:
            return sizes
    return INTEGERS


def _sizes_of(library: str) -> Sizes:
    if library == "torch":
        from .torch import TORCH

        return TORCH
    if library == "jax":
        from .jax import JAX

        return JAX
    if library == "tensorflow":
        from .tensorflow import TENSORFLOW

        return TENSORFLOW
    return INTEGERS
