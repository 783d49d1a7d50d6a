"""Any other array that follows the array API standard."""

import math
import sys
from functools import lru_cache
from typing import Protocol, TypeGuard, cast

import array_api_compat

from .._core import operations
from .._core.adapter import Adapter, NumberKind
from .._core.array import Array, Namespace, NativeDtype
from .._core.sizes import Size

_DLPACK_CPU = 1
_FIRST_WITH_INFO = "2023.12"  # Before this standard, a library cannot say what dtypes a device has.


class StandardNamespace(Namespace, Protocol):
    """A namespace that also makes arrays as the standard says, on a device."""

    __name__: str

    def arange(self, count: int, /, *, dtype: NativeDtype, device: object = None) -> Array: ...
    def asarray(
        self,
        value: object,
        /,
        *,
        dtype: NativeDtype = None,
        device: object = None,
        copy: bool | None = None,
    ) -> Array: ...


class StandardAdapter(Adapter):
    xp: StandardNamespace

    def __init__(self, xp: StandardNamespace, mutable: bool) -> None:
        self.name = xp.__name__
        self.xp = xp
        self.mutable = mutable

    def owns(self, value: object) -> TypeGuard[Array]:
        is_standard = hasattr(type(value), "__array_namespace__")
        return is_standard and array_api_compat.array_namespace(value) is self.xp

    def accept(self, array: object) -> Array:
        x = cast(Array, array)
        sizes: tuple[int | None, ...] = tuple(x.shape)
        if None in sizes:
            raise ValueError(f"the array has an unknown size, shape {x.shape}; compute it first")
        return x

    def device(self, x: Array) -> object:
        return array_api_compat.device(x)

    def widest(self, kind: NumberKind, like: Array) -> str:
        info = getattr(self.xp, "__array_namespace_info__", None)
        version = getattr(self.xp, "__array_api_version__", _FIRST_WITH_INFO)
        if info is None or version < _FIRST_WITH_INFO:
            return kind + "64"
        dtypes = info().dtypes(device=self.device(like))
        return kind + "64" if kind + "64" in dtypes else kind + "32"

    def convert(self, value: object, like: Array) -> Array:
        if self.owns(value):
            value = operations.cast(self, value, like)
        return self.xp.asarray(value, dtype=like.dtype, device=self.device(like))

    def host_cells(self, x: Array) -> Array | None:
        numpy = sys.modules.get("numpy")
        if numpy is None or not hasattr(x, "__dlpack_device__"):
            return None
        if x.__dlpack_device__()[0] != _DLPACK_CPU:
            return None
        cells: Array = numpy.atleast_1d(numpy.from_dlpack(x))
        return cells

    def host_integers(self, x: Array) -> Array:
        """The standard has no scatter, so they are read even from another device, one by one."""
        import numpy as np

        cells = self.host_cells(x)
        if cells is None:
            flat = self.xp.reshape(x, (-1,))
            numbers = [int(flat[i]) for i in range(flat.shape[0])]  # type: ignore[call-overload]
            cells = np.array(numbers, "int64").reshape(x.shape)
        return cells

    def arange(self, count: Size, like: Array) -> Array:
        dtype = getattr(self.xp, self.widest("int", like))
        return self.xp.arange(count, dtype=dtype, device=self.device(like))

    def copy(self, x: Array) -> Array:
        return self.xp.asarray(x, copy=True)

    def sort(self, x: Array, axis: int, key: Array | None = None) -> Array:
        if key is None:
            return super().sort(x, axis)
        # This is `take_along_axis`, which the standard has only from 2024.12. In the flattened
        # array, each cell comes from as many steps away as its source is along the axis.
        xp = self.xp
        step = math.prod(x.shape[axis + 1 :])
        order = xp.reshape(xp.argsort(key, axis=axis, stable=True), (-1,))
        cell = self.arange(math.prod(x.shape), x)
        source = operations.cast(self, order, cell)
        position = cell // step % x.shape[axis]
        index = cell + (source - position) * step
        taken = xp.take(xp.reshape(x, (-1,)), index, axis=0)
        return xp.reshape(taken, x.shape)


class RegisteredAdapter(StandardAdapter):
    """For a class whose arrays do not name their namespace. Its `Registration` keeps it."""

    def __init__(self, kind: type, xp: object) -> None:
        self.name = kind.__name__
        self.xp = cast(StandardNamespace, xp)
        self.mutable = hasattr(kind, "__setitem__")
        self.kind = kind

    def owns(self, value: object) -> TypeGuard[Array]:
        return isinstance(value, self.kind)

    def device(self, x: Array) -> object:
        return getattr(x, "device", None)


@lru_cache(maxsize=32)
def _shared_adapter(xp: StandardNamespace, mutable: bool) -> Adapter:
    """Like arrays must get the same object, since requests are kept by their adapter."""
    return StandardAdapter(xp, mutable)


def standard(array: object) -> Adapter:
    """The adapter for an array that has `__array_namespace__`."""
    mutable = hasattr(array, "__setitem__") and array_api_compat.is_writeable_array(array)
    return _shared_adapter(array_api_compat.array_namespace(array), mutable)
