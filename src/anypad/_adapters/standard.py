"""Any other array that follows the array API standard."""

import math
import sys
from functools import lru_cache
from typing import Any

import array_api_compat

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.operations import cast

_DLPACK_CPU = 1


class StandardAdapter(Adapter):
    def __init__(self, xp: Any, mutable: bool) -> None:
        self.name, self.xp, self.mutable = xp.__name__, xp, mutable

    def owns(self, value: object) -> bool:
        standard = hasattr(type(value), "__array_namespace__")
        return standard and array_api_compat.array_namespace(value) is self.xp

    def accept(self, array: Any) -> Array:
        if None in tuple(array.shape):
            raise ValueError(
                f"the array has an unknown size, shape {array.shape}; compute it first"
            )
        return array

    def device(self, x: Array) -> Any:
        return array_api_compat.device(x)

    def widest(self, kind: str, like: Array) -> str:
        info = getattr(self.xp, "__array_namespace_info__", None)
        early = getattr(self.xp, "__array_api_version__", "2023.12") < "2023.12"  # It cannot say.
        has_64 = info is None or early or kind + "64" in info().dtypes(device=self.device(like))
        return kind + ("64" if has_64 else "32")

    def convert(self, value: Any, like: Array) -> Array:
        value = cast(self, value, like) if self.owns(value) else value
        return self.xp.asarray(value, dtype=like.dtype, device=self.device(like))

    def host_extremes(self, x: Array) -> Any:
        numpy, place = sys.modules.get("numpy"), getattr(x, "__dlpack_device__", None)
        on_host = place is not None and place()[0] == _DLPACK_CPU
        return numpy.atleast_1d(numpy.from_dlpack(x)) if numpy and on_host else None

    def arange(self, count: int, like: Array) -> Array:
        dtype = getattr(self.xp, self.widest("int", like))
        return self.xp.arange(count, dtype=dtype, device=self.device(like))

    def copy(self, x: Array) -> Array:
        return self.xp.asarray(x, copy=True)

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        if key is None:
            return super().sort(x, axis)
        # This is `take_along_axis`, which the standard has only from 2024.12.
        xp, size, step = self.xp, x.shape[axis], math.prod(x.shape[axis + 1 :])
        order = xp.reshape(xp.argsort(key, axis=axis, stable=True), (-1,))
        cell = self.arange(math.prod(x.shape), x)
        index = cell + (cast(self, order, cell) - cell // step % size) * step
        return xp.reshape(xp.take(xp.reshape(x, (-1,)), index, axis=0), x.shape)


class RegisteredAdapter(StandardAdapter):
    """For a class whose arrays do not name their namespace."""

    def __init__(self, kind: type, xp: Any) -> None:
        self.name, self.xp, self.mutable = kind.__name__, xp, hasattr(kind, "__setitem__")
        self.kind = kind

    def owns(self, value: object) -> bool:
        return isinstance(value, self.kind)

    def device(self, x: Array) -> Any:
        return getattr(x, "device", None)


_REGISTERED: dict[type, Adapter] = {}
_adapter = lru_cache(maxsize=32)(StandardAdapter)


def registered(kind: type, xp: Any) -> Adapter:
    if kind not in _REGISTERED or _REGISTERED[kind].xp is not xp:
        _REGISTERED[kind] = RegisteredAdapter(kind, xp)
    return _REGISTERED[kind]


def standard(array: Array) -> Adapter:
    mutable = hasattr(array, "__setitem__") and array_api_compat.is_writeable_array(array)
    return _adapter(array_api_compat.array_namespace(array), mutable)
