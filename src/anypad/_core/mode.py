"""What a way of padding must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from .adapter import Adapter
from .array import Array
from .dtypes import Dtype
from .sizes import Shape, Size, Sizes, resized
from .values import cast_value, rank

if TYPE_CHECKING:
    from .plan import Plan, Span


class Share(NamedTuple):
    """Cells to add to the input's gradient from `start` to `stop`. They may broadcast."""

    start: Size
    stop: Size
    cells: Array


class Operands(NamedTuple):
    """What a formula may make a border cell from."""

    mirrored: Any  # the cell that the formula's `mirror` would copy there
    edge: Any  # the input's last cell on that side
    value: Any
    distance: Any  # from the edge, 1 being the nearest
    width: Any


class Formula(NamedTuple):
    """A border in plain arithmetic, which a kernel can follow. The axis has two cells or more."""

    compute: Callable[[Operands], Any]
    mirror: Any  # a mode that copies by a cycle
    widest: tuple[int, int]  # (a, b): it holds for widths up to a * size + b


@dataclass(unsafe_hash=True)
class Mode(ABC):
    """One way of padding. Equal modes pad alike. A mode never changes, and holds no array."""

    label: str  # what messages call it

    option: ClassVar[str | None] = None  # the keyword that gives its value or its setting
    takes_value: ClassVar[bool] = False  # The option is a value, which no plan holds.
    value_per_side: ClassVar[bool] = False  # No two sides can share what `fit` makes of a value.
    is_fill: ClassVar[bool] = False  # Each cell of its border is its value.
    may_hold_arrays: ClassVar[bool] = False  # Only its borders will show them to autograd.
    needs_cells: ClassVar[bool] = True  # It cannot extend an empty axis.
    needs_width: ClassVar[bool] = False  # A cell depends on the width, so no window can use it.
    uniform: ClassVar[bool] = False  # All the cells of one lane's border are the same.
    keeps_halo: ClassVar[bool] = False  # `fill_halo` leaves its side as it is.
    lanes_alike: ClassVar[bool] = True  # Its adjoint is the same in each lane, and stays in it.

    @property
    @abstractmethod
    def kinds(self) -> tuple[str, ...]:
        """The kinds of dtype that it is defined for."""

    @property
    @abstractmethod
    def linear_over(self) -> tuple[str, ...]:
        """The kinds of dtype in which it is linear or affine, and so has an adjoint."""

    @abstractmethod
    def border(self, lib: Adapter, x: Array, span: "Span", value: Any) -> Array:
        """Cells that broadcast to the span. x is padded along the earlier axes only."""

    @abstractmethod
    def adjoint(self, lib: Adapter, grad: Array, span: "Span", value: Any) -> list[Share]:
        """What the gradient of a border adds to that of the cells it was made from."""

    def outweighs_a_copy(self, size: int) -> bool:
        """Whether its border costs more than a copy of the array, and so should be made once."""
        return False

    def formula(self, dtype: Dtype) -> Formula | None:
        """What `border` computes for integers and real floats, if that is plain arithmetic."""
        return None

    @property
    def same_on_both_sides(self) -> bool:
        """Whether a uniform border can be copied from the other end of its axis."""
        return False

    @property
    def other_axis(self) -> int | None:
        """An axis that it reads the whole of, and that is therefore padded after its own."""
        return None

    def depth(self, span: "Span") -> int:
        """How many of the cells nearest to its side a static border is made from, at most."""
        return int(span.size)

    def for_mask(self) -> "Mode | None":
        """The mode that pads a mask along with it. None if a cell has several sources."""
        return None

    def for_rank(self, ndim: int) -> "Mode":
        """The mode for an array with that many axes."""
        return self

    def configured(self, setting: Any) -> "Mode":
        """The mode that a setting of its option selects."""
        return self

    def check_dtype(self, dtype: Dtype) -> None:
        if dtype.kind not in self.kinds:
            raise TypeError(f"{self.label} is not defined for {dtype.name}; use a copying mode")

    def check_span(self, sizes: Sizes, span: "Span", shape: Shape) -> None:
        if self.needs_cells and sizes.falls_short(span.size, 1, "an empty axis has no border"):
            raise ValueError(
                f"cannot extend empty axis {span.axis} with {self.label}, which needs a cell to "
                "start from; use 'constant' or 'empty'"
            )

    @property
    def value_name(self) -> str:
        """What messages call its value."""
        return self.option or f"{self.label}'s value"

    def cast(self, lib: Adapter, value: Any, x: Array, dtype: Dtype) -> Any:
        """Check a value against the dtype, whatever the shape and the widths."""
        return cast_value(lib, self.value_name, value, x, dtype)

    def fit(self, lib: Adapter, value: Any, x: Array, span: "Span", earlier: "Plan") -> Any:
        """Check a value that has been cast against the unpadded x, and give it as many axes."""
        return lined_up(lib, self.value_name, value, x, span, earlier)


def lined_up(lib: Adapter, name: str, value: Any, x: Array, span: "Span", earlier: "Plan") -> Any:
    """An array value with as many axes as x. It must broadcast against a face of x, but may have
    the padded size of any axis that is padded earlier."""
    if not rank(value):
        return value
    sizes, face, own = lib.sizes, resized(lib.shape(x), span.axis, 1), lib.shape(value)
    full = (1,) * (len(face) - len(own)) + own
    pairs = zip(full[: len(face)], face, strict=True)
    spread = [n if sizes.equal(m, 1) else m for m, n in pairs]
    for axis in earlier:
        if not sizes.differ((spread[axis.axis],), (axis.padded_size,)):
            spread[axis.axis] = axis.size
    if len(own) > len(face) or sizes.differ(tuple(spread), face):
        padded = [f", or give axis {a.axis} its padded size, {a.padded_size}" for a in earlier]
        raise ValueError(
            f"{name} has shape {own}, which does not broadcast to {face}, the array's shape with "
            f"padded axis {span.axis} at length 1; add axes of length 1 to line it up"
            + "".join(padded)
        )
    value = value if len(own) == len(face) else lib.xp.reshape(value, full)
    if sizes.static(*full, *face):
        return value
    notes, padded_sizes = sizes.noting(), {axis.axis: axis.padded_size for axis in earlier}
    for index, size in enumerate(full):
        allowed = [1, face[index], *([padded_sizes[index]] if index in padded_sizes else [])]
        notes.require_among(size, allowed, f"{name} must broadcast against the array")
    return notes.enforced(value)
