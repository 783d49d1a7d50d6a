"""Any other array that follows the array API standard."""

from functools import lru_cache
from typing import Any

import array_api_compat

from .._core.ops import Array
from .base import Adapter


class StandardAdapter(Adapter):
    def __init__(self, xp: Any, mutable: bool) -> None:
        super().__init__(xp)
        self.name = xp.__name__
        self.mutable = mutable

    def accept(self, array: Any) -> Array:
        if None in tuple(array.shape):
            raise ValueError(
                f"the array has an unknown size, shape {array.shape}; compute it first"
            )
        return array

    def owns(self, value: object) -> bool:
        standard = hasattr(value, "__array_namespace__")
        return standard and array_api_compat.array_namespace(value) is self.xp

    def widest(self, kind: str, like: Array) -> str:
        info = getattr(self.xp, "__array_namespace_info__", None)
        has_64 = info is None or kind + "64" in info().dtypes(**self.place(like))
        return kind + ("64" if has_64 else "32")

    def place(self, like: Array) -> dict[str, Any]:
        return {"device": array_api_compat.device(like)}

    def same_device(self, a: Array, b: Array) -> bool:
        return self.place(a) == self.place(b)


@lru_cache(maxsize=32)
def _adapter(xp: Any, mutable: bool) -> Adapter:
    return StandardAdapter(xp, mutable)


def standard(array: Array) -> Adapter:
    mutable = hasattr(array, "__setitem__") and array_api_compat.is_writeable_array(array)
    return _adapter(array_api_compat.array_namespace(array), mutable)
