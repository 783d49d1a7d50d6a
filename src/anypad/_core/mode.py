"""What a way of padding must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from .adapter import Adapter
from .array import Array
from .cycle import Cycle
from .dtypes import Dtype
from .sizes import Shape, Size, Sizes, resized
from .values import cast_value, rank

if TYPE_CHECKING:
    from .plan import Plan, Span

# A scale of 0 or 1 and an offset, which stand for scale * size + offset.
Term: TypeAlias = tuple[int, int]
# The terms of a `Cycle`'s first, forward, top and backward.
CycleTerms: TypeAlias = tuple[Term, Term, Term, Term]
# A checked number, an array, or a tuple that only the mode's own methods can read.
CastValue: TypeAlias = "Array | complex | tuple[object, ...]"


class Share(NamedTuple):
    """Cells to add to the input's gradient from `start` to `stop`. They may broadcast."""

    start: Size
    stop: Size
    cells: Array


class Operands(NamedTuple):
    """What a formula may make a border cell from.

    For a kernel they are stand-ins for arrays, which record the arithmetic that is done with them.
    """

    mirrored: Array  # the cell that the formula's `mirror` would copy there
    edge: Array  # the input's last cell on that side
    value: Array
    distance: "Array | int"  # from the edge, 1 being the nearest
    width: "Array | int"


class Formula(NamedTuple):
    """A border in plain arithmetic, which a kernel can follow. The axis has two cells or more."""

    compute: Callable[[Operands], Array]
    mirror: "Mode"  # one that copies cells
    widest: Term  # It holds for widths up to this.


class Reducer(Enum):
    """The statistics that a kernel has loops for."""

    MEAN = auto()
    MAXIMUM = auto()
    MINIMUM = auto()


class Reduction(NamedTuple):
    """A border that repeats a statistic of each lane, which a kernel can make."""

    reducer: Reducer
    nearest: int | None  # how many of the nearest cells count, if not all


@dataclass(unsafe_hash=True)
class Mode(ABC):
    """One way of padding. Equal modes pad alike. A mode never changes, and holds no array.

    An executor asks a mode for the traits below, and never tests which mode it is. A `value` is
    what the mode's own `cast` and `fit` have made, so each subclass gives it its own type.
    """

    label: str  # what messages call it

    option: ClassVar[str | None] = None  # the keyword that gives its value or its setting
    takes_value: ClassVar[bool] = False  # The option is a value, which no plan holds.
    value_per_side: ClassVar[bool] = False  # No two sides can share what `fit` makes of a value.
    is_fill: ClassVar[bool] = False  # Each cell of its border is its value.
    copies_cells: ClassVar[bool] = False  # Each cell of its border is the one that `cycle` names.
    repeats_edge: ClassVar[bool] = False  # It copies cells, and only the one at the edge.
    wraps: ClassVar[bool] = False  # It copies cells, as if the axis were a ring.
    may_hold_arrays: ClassVar[bool] = False  # Only its borders will show them to autograd.
    needs_cells: ClassVar[bool] = True  # It cannot extend an empty axis.
    needs_width: ClassVar[bool] = False  # A cell depends on the width, so no window can use it.
    uniform: ClassVar[bool] = False  # All the cells of one lane's border are the same.
    keeps_halo: ClassVar[bool] = False  # `fill_halo` leaves its side as it is.
    lanes_alike: ClassVar[bool] = True  # Its adjoint is the same in each lane, and stays in it.

    # NumPy's name for it, if a library's own pad may be able to make it.
    library_pad: ClassVar[str | None] = None
    # For that, the axis must be this much longer than the border. None if any width will do.
    library_pad_margin: ClassVar[int | None] = None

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

    def terms(self, side: int) -> CycleTerms:
        """The `cycle` of one side for any size, if the mode `copies_cells`."""
        raise NotImplementedError(f"{self.label} does not copy cells")

    def cycle(self, sizes: Sizes, size: Size, side: int) -> Cycle:
        """Which input cell each position on one side copies, if the mode `copies_cells`."""
        terms = self.terms(side)
        numbers = [size + offset if scale == 1 else offset for scale, offset in terms]
        first, forward, top, backward = numbers
        *_, (_, backward_offset) = terms
        if backward_offset < 0:  # A short axis has no cell to pass on the way back.
            backward = sizes.larger(backward, 0)
        return Cycle(first, forward, top, backward)

    def outweighs_a_copy(self, size: int) -> bool:
        """Whether its border costs more than a copy of the array, and so should be made once."""
        return False

    def reduction(self) -> Reduction | None:
        """Its border as a reduction, if it is one."""
        return None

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

    def for_any_width(self) -> "Mode":
        """The mode for a call that has no width, such as a window."""
        return self

    def configured(self, setting: object) -> "Mode":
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

    def cast(self, lib: Adapter, value: object, x: Array, dtype: Dtype) -> CastValue:
        """Check a value against the dtype, whatever the shape and the widths."""
        checked: CastValue = cast_value(lib, self.value_name, value, x, dtype)
        return checked

    def fit(self, lib: Adapter, value: Any, x: Array, span: "Span", earlier: "Plan") -> CastValue:
        """Check a value that has been cast against the unpadded x, and give it as many axes."""
        return lined_up(lib, self.value_name, value, x, span, earlier)


def lined_up(
    lib: Adapter,
    name: str,
    value: Array,
    x: Array,
    span: "Span",
    earlier: "Plan",
    layers: Size = 1,
) -> Array:
    """An array value with as many axes as x. A value that has no axes is left as it is.

    It must broadcast against so many layers of a face of x, but may have the padded size of an
    earlier axis.
    """
    if not rank(value):
        return value
    face = resized(lib.shape(x), span.axis, layers)
    given = lib.shape(value)
    shape = (1,) * (len(face) - len(given)) + given
    if len(given) > len(face) or _cannot_broadcast(lib.sizes, shape, face, earlier):
        padded = [f", or give axis {a.axis} its padded size, {a.padded_size}" for a in earlier]
        or_one = "" if lib.sizes.equal(layers, 1) else " (for a block) or 1"
        raise ValueError(
            f"{name} has shape {given}, which does not broadcast to {face}, the array's shape with "
            f"padded axis {span.axis} at length {layers}{or_one}; add axes of length 1 to line "
            "it up" + "".join(padded)
        )
    if len(given) < len(face):
        value = lib.xp.reshape(value, shape)
    if lib.sizes.static(*shape, *face):
        return value

    # What a trace cannot decide is checked when its graph runs.
    notes = lib.sizes.noting()
    padded_sizes = {axis.axis: axis.padded_size for axis in earlier}
    for index, size in enumerate(shape):
        allowed = [1, face[index]]
        if index in padded_sizes:
            allowed.append(padded_sizes[index])
        notes.require_among(size, allowed, f"{name} must broadcast against the array")
    checked: Array = notes.enforced(value)
    return checked


def _cannot_broadcast(sizes: Sizes, shape: Shape, face: Shape, earlier: "Plan") -> bool:
    """Whether some size is for certain not 1, nor the face's, nor an earlier axis's padded one."""
    spread = [
        wanted if sizes.equal(size, 1) else size for size, wanted in zip(shape, face, strict=True)
    ]
    for axis in earlier:
        if not sizes.differ((spread[axis.axis],), (axis.padded_size,)):
            spread[axis.axis] = axis.size
    return sizes.differ(tuple(spread), face)
