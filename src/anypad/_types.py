"""What public functions are declared with."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from ._core.rules import Boundary, ModeName


class Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=Shaped)
FunctionT = TypeVar("FunctionT")
HostValues: TypeAlias = Sequence[Any] | complex  # these become NumPy arrays

_Side: TypeAlias = ModeName | Boundary
_Sides: TypeAlias = _Side | Sequence[_Side]
Mode: TypeAlias = _Side | Sequence[_Sides] | Mapping[int, _Sides]
ModeOrFunction: TypeAlias = Mode | Callable[..., Any]


def public(function: FunctionT) -> FunctionT:
    """Keep TensorFlow's autograph from rewriting all of anypad, which takes it many seconds."""
    function.autograph_info__ = None  # type: ignore[attr-defined]
    return function
