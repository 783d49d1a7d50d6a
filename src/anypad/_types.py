"""The types in public signatures."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from ._core.rules import Boundary, ModeName


class Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=Shaped)
HostValues: TypeAlias = Sequence[Any] | complex  # these become NumPy arrays

_Side: TypeAlias = ModeName | Boundary
_Sides: TypeAlias = _Side | Sequence[_Side]
Mode: TypeAlias = _Side | Sequence[_Sides] | Mapping[int, _Sides]
ModeOrFunction: TypeAlias = Mode | Callable[..., Any]
