"""What a container may say about a call."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from .._core.array import Array
from .._core.mode import Mode
from .._core.sizes import Shape

if TYPE_CHECKING:
    import numpy as np

# Takes the input's shape, an axis, and how many cells its two borders have together. It gives how
# many of those lie before the axis.
Before: TypeAlias = Callable[[Shape, int, int], int]


class Window(Protocol):
    """`anypad.window`, for labels of any kind."""

    def __call__(
        self, labels: object, bounds: object, mode: object = "constant", **options: object
    ) -> "np.ndarray": ...


class Move(NamedTuple):
    """Where the cells of a call's result lie. The first two functions take the input's shape."""

    bounds: Callable[[Shape], dict[int, tuple[int, int]]]  # of each axis that changes
    modes: Callable[[Shape], dict[int, list[Mode]]]  # There are none for a function.
    window: Window


class Wrapper:
    """A `rewrap`, with the hooks that labels and units need.

    Most hooks take an argument as the caller gave it, and give the one for the array inside. By
    default, that is the same.
    """

    def __init__(self, kind: type, rewrap: Callable[[Array], object]) -> None:
        self.kind = kind
        self.rewrap = rewrap

    def __call__(self, array: Array) -> object:
        return self.rewrap(array)

    def moved(self, array: Array, move: Move) -> object:
        """Wrap a result that has more or fewer cells."""
        return self(array)

    def with_borders(self, before: Before) -> "Wrapper":
        """The wrapper for a call whose borders lie so."""
        return self

    def reworded(self, message: str) -> str:
        """An error's message about the array inside, in the container's own terms."""
        return message

    def writing(self, array: Array) -> AbstractContextManager[None]:
        """The context for writing into the array inside. It may refuse what was written."""
        return nullcontext()

    def axis(self, name: object) -> object:
        """The number of an axis, if the container knows it by that name."""
        return name

    def check_argument(self, value: object) -> None:
        """Refuse an argument that means something else beside this container than for its array."""

    def fill(self, name: str, value: object) -> object:
        """One of `constant_values` or `end_values`."""
        return value

    def numbers(self, label: str, parts: dict[str, object]) -> dict[str, object]:
        """The attributes of a built-in rule."""
        return parts

    def kernel(self, weights: list[object], axis: object) -> tuple[list[object], object, "Wrapper"]:
        """The arrays in `correlate`'s `kernel` and their axes, and the wrapper of its result."""
        return weights, axis, self

    def check_out(self, out: "Wrapper") -> None:
        """Refuse an `out` of the same kind that would give the result another meaning."""

    def check_writable(self, container: object) -> None:
        """Refuse this wrapper's own container as `out`, if it has only lent a copy of its cells."""

    def of_pieces(self) -> "Wrapper":
        """The wrapper of the pieces that a stencil's function gets."""
        return self

    def lined_up(self, result: object) -> object:
        """What a stencil's function returned, of the same kind, with its axes in order."""
        return result

    def of_result(self, returned: "Wrapper | None") -> "Wrapper | None":
        """The wrapper of a stencil's result, from that of what its function returned."""
        return returned
