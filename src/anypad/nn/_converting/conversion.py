"""What a converted model sees beyond its edges.

Each of PyTorch's functions with an edge has a handler. That takes a conversion, the function, its
number of spatial axes and then its own arguments, and gives None if it would change nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from torch import Tensor

from ..._adapters.torch.sizes import SIZES
from ..._core.grammar import Pair, integer, is_listed, show, spelled_axis
from ..._core.mode import Mode
from ..._engine.request import read_modes
from ..._modes import is_function
from ..._modes.sphere import Across
from ..._padding.calls import PadCall, perform
from .._conv import LEADING_AXES
from .._rule_tensors import plain_arguments
from .notices import name_unconverted

MOST_SPATIAL_AXES = 3

TorchFunction: TypeAlias = Callable[..., Any]  # one of PyTorch's functions
EndWidths: TypeAlias = dict[int, Pair]  # the widths for some axes, counted from the end


@dataclass(eq=False)
class Conversion:
    """Its fields are a stored format: see docs/architecture.md."""

    mode: Any
    options: dict[str, object]
    rank: int | None  # the most spatial axes that a layer of the model has, if any layer tells
    has_sources: bool  # whether each cell of a border is one of the input's
    is_for_a_pad_layer: bool = False  # What such a layer pads is an image for certain.
    outside_forward: str | None = None  # a running method whose edges are only to be named

    def is_empty(self) -> bool:
        return isinstance(self.mode, dict) and len(self.mode) == 0

    def covers(self, axis: int) -> bool:
        return not isinstance(self.mode, dict) or axis in self.mode

    def declines(self, operation: str, doubt: str | None) -> bool:
        """Whether to leave an edge that the mode covers as it is. If so, this names it."""
        if self.outside_forward is not None:
            operation = f"{operation} in {self.outside_forward}"
            doubt = "calls of functions are converted only within a forward"
        if doubt is not None:
            name_unconverted(operation, doubt)
        return doubt is not None

    def axes_of(self, operation: str, count: int) -> list[int]:
        """The axes to convert, for an operation along that many."""
        axes = [axis for axis in range(-count, 0) if self.covers(axis)]
        doubt = None
        if count == 1 and self.rank is not None and self.rank > 1:
            doubt = (
                "it runs along one axis, which may be channels or time in a model that has more. "
                "Convert its layer on its own, with the mode, or with {} to keep it"
            )
        return [] if not axes or self.declines(operation, doubt) else axes

    def borders_among(self, operation: str, pairs: list[Pair]) -> EndWidths:
        """Those of an operation's widths, one pair for each spatial axis, that are converted."""
        if all(is_zero(pair) for pair in pairs):
            return {}
        axes = self.axes_of(operation, len(pairs))
        return {axis: pairs[axis] for axis in axes if not is_zero(pairs[axis])}

    def extend(self, x: Tensor, borders: EndWidths) -> Tensor:
        axes = tuple(borders) if is_function(self.mode) else None
        return perform(PadCall, x, borders, self.mode, axes, dict(self.options))


def is_zero(pair: Pair) -> bool:
    return SIZES.equal(pair[0], 0) and SIZES.equal(pair[1], 0)


def padding_left(padding: list[int], borders: EndWidths) -> list[int]:
    """The padding that an operation still makes itself, once its input has these borders."""
    return [0 if axis in borders else padding[axis] for axis in range(-len(padding), 0)]


def per_axis(value: Any, count: int) -> list[Any]:
    """One of PyTorch's arguments, which is one number or one for each spatial axis."""
    values = list(value) if isinstance(value, Sequence) else [value]
    return values * count if len(values) == 1 else values


def _spatial_axis(key: object) -> int:
    axis = integer("a key of mode", spelled_axis(key))
    if not -MOST_SPATIAL_AXES <= axis < 0:
        raise ValueError(
            f"mode has the key {show(key)}; count the spatial axes from the end, as -1, -2 and -3"
        )
    return axis


def _keeps_cells(mode: Mode) -> bool:
    return mode.copies_cells or type(mode) is Across


def read_conversion(mode: object, options: dict[str, object], rank: int | None) -> Conversion:
    """Check the arguments of `convert`."""
    if is_listed(mode):
        raise ValueError(
            f"mode is {show(mode)}, which could mean sides or axes; give a dict, as in "
            '{-2: "edge", -1: "wrap"}'
        )
    if is_function(mode):
        return Conversion(mode, options, rank, has_sources=False)

    mode, options = plain_arguments(mode, options)
    count = rank or MOST_SPATIAL_AXES
    axes = list(range(-count, 0))
    if isinstance(mode, Mapping):
        axes = [_spatial_axis(key) for key in mode]
        count = max([count, *[-axis for axis in axes]])
    ndim = LEADING_AXES + count
    modes = read_modes(mode, options, [ndim + axis for axis in axes], ndim)
    if isinstance(mode, Mapping):
        mode = dict(zip(axes, mode.values(), strict=True))
    has_sources = all(_keeps_cells(one) for pair in modes.values() for one in pair)
    return Conversion(mode, options, rank, has_sources)
