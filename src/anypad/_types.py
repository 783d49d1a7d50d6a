"""The types that public functions are declared with."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from ._modes import ModeName
from ._modes.boundary import Boundary


class Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


if TYPE_CHECKING:  # The default is what a list or a number gives. Python 3.11 has no defaults.
    import typing_extensions

    ArrayT = typing_extensions.TypeVar("ArrayT", bound=Shaped, default=Any)
else:
    ArrayT = TypeVar("ArrayT", bound=Shaped)
HostValues: TypeAlias = Sequence[Any] | complex  # these become NumPy arrays

_Side: TypeAlias = ModeName | Boundary
_Sides: TypeAlias = _Side | Sequence[_Side]
Modes: TypeAlias = _Side | Sequence[_Sides] | Mapping[Any, _Sides]  # by number or name
ModeOrFunction: TypeAlias = Modes | Callable[..., Any]
