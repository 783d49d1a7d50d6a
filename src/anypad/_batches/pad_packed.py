"""`pad_packed`."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, overload

from .._boxes import indices, moving
from .._boxes.borders import BoxBorders, read_borders
from .._boxes.boxes import Boxes, EachBox, PerBox, Track, at_least, clipped
from .._boxes.calls import BoxesCall
from .._boxes.numbers import Numbers, first_row
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Unpack
from .._core.fitting import Fit, Larger, Side
from .._core.grammar import Integers
from .._core.loading import loading
from .._core.plan import AFTER, BEFORE
from .._core.sizes import Size, Sizes
from .._core.sizing import read_fit
from .._engine.cache import remembered
from .._modes import ModeOptions, ModeOrFunction
from .._padding.door import Written, enter_or_be_a_node, public, unless_none
from .by_kernel import Stacking
from .lengths import check_not_empty
from .record import given_fills
from .stacking import stacked

if TYPE_CHECKING:
    import numpy as np

_PADDED_SIDES = {"before": [BEFORE], "after": [AFTER], "both": [BEFORE, AFTER]}


def _checked_lengths(notes: Sizes, offsets: "np.ndarray", count: Size) -> "np.ndarray":
    """The lengths between offsets into that many values."""
    lengths = offsets[1:] - offsets[:-1]
    if offsets[0] < 0:
        raise ValueError(f"item 0 starts at the offset {offsets[0]}; it must be at least 0")
    falls = offsets[1:] < offsets[:-1]
    if falls.any():
        row = first_row(falls)
        raise ValueError(
            f"item {row} ends at the offset {offsets[row + 1]}, before it starts at "
            f"{offsets[row]}; offsets must not fall. For lengths, give their running sum, after a 0"
        )
    if notes.falls_short(count, int(offsets[-1]), "an offset must not be beyond the values"):
        end = first_row(offsets > int(count))
        raise ValueError(
            f"item {max(end - 1, 0)} reaches the offset {offsets[end]}, but there are only {count} "
            "values"
        )
    return lengths


def _checked_target(notes: Sizes, fit: Fit, lengths: "np.ndarray") -> Size:
    longest = int(lengths.max(initial=0))
    (target,) = fit.target(notes, (longest,))
    if fit.too_long(notes, (longest,), (target,)) is not None:
        row = first_row(lengths > int(target))
        fit.check(notes, f"item {row}", (int(lengths[row]),), (target,))
    return target


@dataclass
class PadPackedCall(BoxesCall):
    """Its array is the values, and its extent is the offsets."""

    size: object = None
    multiple: object = None
    side: object = "after"
    larger: object = "raise"
    return_mask: object = False

    extent_name = "offsets"
    size_fields = ("size", "multiple")

    def written(self) -> Written:
        sizes = unless_none(size=self.size, multiple=self.multiple)
        words = {"side": self.side, "larger": self.larger, "return_mask": self.return_mask}
        return Written((self.array, self.extent, self.mode), {**sizes, **words, **self.keywords()})

    def accepted(self, known: Adapter | None) -> tuple[Adapter, Array]:
        lib, x = super().accepted(known)
        if known is None and isinstance(self.array, (list, tuple)):
            with loading:
                from .lists import with_common_dtype
            fills = given_fills(self.mode, self.options)  # As in `pad_stack`, no fill is cut.
            (x,) = with_common_dtype([self.array], [x], self.out, fills)
        return lib, x

    def with_numbers(self, lib: Adapter, x: Array, numbers: Numbers) -> object:
        shape = lib.shape(x)
        own = numbers.lib.shape(numbers.array)
        if len(shape) == 0:
            raise ValueError("values has no axis; give the items one after another along axis 0")
        lib.sizes.check_axis(0, shape[0])
        if len(own) != 1 or lib.sizes.equal(own[0], 0):
            raise ValueError(
                f"offsets has shape {own}; give a vector, with each item's start and the last's end"
            )
        fit = remembered(
            read_fit, lib.sizes, 1, self.size, self.multiple, 0, self.side, "after", self.larger
        )
        borders = read_borders(lib, x, (0,), self.mode, self.options)
        notes = lib.sizes.noting()
        if numbers.on_host:
            lengths = Numbers(numbers.lib, _checked_lengths(notes, numbers.array, shape[0]), True)
            target = _checked_target(notes, fit, lengths.array)
            if not lib.sizes.equal(target, 0):
                check_not_empty(lengths, borders, 0, _PADDED_SIDES[fit.rows[0].side])
        else:
            target = _target_unless_read(lib, fit, borders)
        x = notes.enforced(x)

        if borders.computing() is not None and own[0] > 1:
            cells, mask = self._row_by_row(lib, x, numbers.array, fit)
        else:
            boxes = _boxes(lib, numbers.beside(lib, x, target), shape[0], fit, target)
            cells = moving.gather(lib, x, boxes, borders, self.out)
            mask = indices.mask(lib, boxes, x) if self.return_mask else None
        result = cells if self.out is None else self.out
        return (result, mask) if self.return_mask else result

    def _row_by_row(
        self, lib: Adapter, x: Array, offsets: "np.ndarray", fit: Fit
    ) -> tuple[Array, Array | None]:
        rows = [lib.cut(x, 0, start, stop) for start, stop in pairwise(offsets.tolist())]
        how = Stacking(fit, self.mode, self.options, bool(self.return_mask), self.out, 0)
        return stacked(lib, rows, how)


def _target_unless_read(lib: Adapter, fit: Fit, borders: BoxBorders) -> Size:
    """The items' size in a call that does not depend on the offsets' values, or else an error."""
    if not fit.is_bounded or fit.larger != "crop":
        raise ValueError(
            "offsets are traced or on a GPU, so the longest item is not known; give size= and "
            "larger='crop'"
        )
    if borders.computing() is not None:
        raise ValueError(
            f"{borders.computing()} computes its cells, but offsets that are traced or on a GPU "
            "need a mode that copies them"
        )
    (target,) = fit.target(lib.sizes, (0,))
    return target


def _boxes(lib: Adapter, offsets: Numbers, count: Size, fit: Fit, target: Size) -> Boxes:
    """The items' boxes among that many values. Offsets that were not checked are made safe."""
    ends = offsets.array if offsets.on_host else clipped(lib, offsets.array, 0, count)
    rows = offsets.lib.shape(ends)[0] - 1
    origins = offsets.lib.cut(ends, 0, 0, rows)
    lengths: PerBox = offsets.lib.cut(ends, 0, 1, rows + 1) - origins
    if not offsets.on_host:
        lengths = at_least(lib, lengths, 0)
    before, _ = fit.widths(EachBox(offsets.lib), (lengths,), (target,))[0]
    return Boxes(rows, (Track(0, target, -before, origins, lengths),), offsets.on_host)


@overload
def pad_packed(
    values: ArrayT | HostValues, offsets: Integers, mode: ModeOrFunction = ..., *,
    size: object = ..., multiple: object = ..., side: Side = ..., larger: Larger = ...,
    return_mask: Literal[False] = ..., out: ArrayT | None = ..., **options: Unpack[ModeOptions],
) -> ArrayT: ...  # fmt: skip
@overload
def pad_packed(
    values: ArrayT | HostValues, offsets: Integers, mode: ModeOrFunction = ..., *,
    size: object = ..., multiple: object = ..., side: Side = ..., larger: Larger = ...,
    return_mask: Literal[True], out: ArrayT | None = ..., **options: Unpack[ModeOptions],
) -> tuple[ArrayT, ArrayT]: ...  # fmt: skip
@overload
def pad_packed(
    values: ArrayT | HostValues, offsets: Integers, mode: ModeOrFunction = ..., *,
    size: object = ..., multiple: object = ..., side: Side = ..., larger: Larger = ...,
    return_mask: bool, out: ArrayT | None = ..., **options: Unpack[ModeOptions],
) -> ArrayT | tuple[ArrayT, ArrayT]: ...  # fmt: skip
@public(PadPackedCall)
def pad_packed(
    values: object,
    offsets: Integers,
    mode: ModeOrFunction = "constant",
    *,
    size: object = None,
    multiple: object = None,
    side: Side = "after",
    larger: Larger = "raise",
    return_mask: bool = False,
    out: object = None,
    **options: Unpack[ModeOptions],
) -> Any:
    """Make a padded batch of items that lie one after another. `pack` undoes it.

    It equals `pad_stack` of the items `values[offsets[i]:offsets[i + 1]]`, along their axis 0.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad_packed([1, 2, 3], [0, 2, 3])
    array([[1, 2],
           [3, 0]])

    Parameters
    ----------
    values
        An array of any supported library, with the items one after another along axis 0.
    offsets
        Where each item starts, and where the last one ends: a list, a NumPy array, or an array of
        the values' library. Those that are traced or on a GPU need `size`, `larger="crop"`, and
        a mode that only copies.
    mode, size, multiple, side, larger, return_mask, out, **options
        As in `pad_stack`.

    Returns
    -------
    array or tuple
        A new array in C order with the items along axis 0, or `out`. With `return_mask`, that and
        the mask.
    """
    return enter_or_be_a_node(
        PadPackedCall, values, offsets, mode, None, options, out,
        size, multiple, side, larger, return_mask,
    )  # fmt: skip
