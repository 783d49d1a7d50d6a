"""`unpad_stack`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from .._adapters import adapter_for
from .._core import grammar
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues
from .._core.fitting import Side, Sides, roomier, signed_axes, split, trailing_axes
from .._core.grammar import Axes, End
from .._core.sizes import Shape, Size, Sizes
from .._core.sizing import sides_along
from .._padding.calls import PadCall, perform
from .._padding.door import PublicCall, Written, enter, public, unless_none
from .items import blame, listed

Own: TypeAlias = dict[int, Size]  # an item's size on each axis that was padded
_IS_A_MASK = "shapes is a mask; give the items' shapes, or lengths such as mask.sum(1)"


def _is_unclear(axes: list[int]) -> bool:
    """Whether a size for each of these axes could also be read as a whole shape, in its order."""
    count = len(axes)
    as_whole = [axis % count for axis in axes if -count <= axis < count]
    names_every_axis = sorted(as_whole) == list(range(count))
    return names_every_axis and as_whole != sorted(as_whole)


def _sizes_by_axis(sizes: Sizes, shape: object, axes: list[int] | None, ndim: int) -> Own:
    """The sizes that one entry of `shapes` gives. `axes` have the signs that they were given."""
    count = grammar.length(shape)
    if axes is None:
        axes = trailing_axes("its shape", shape, ndim)
    elif count == len(axes):
        if _is_unclear(axes):
            raise ValueError(
                f"its shape is {grammar.show(shape)}, which could be a whole shape or follow "
                f"axis={tuple(axes)}; give the axes in ascending order"
            )
    elif count is not None:  # It is a whole shape.
        if not all(-count <= axis < count for axis in axes):
            raise ValueError(
                f"its shape is {grammar.show(shape)}; give the item's whole shape, or a size for "
                f"each of axis={tuple(axes)}"
            )
        whole = grammar.entries("its shape", shape)
        shape = [whole[axis] for axis in axes]
    given = grammar.positives("its shape", shape, len(axes), sizes, 0)
    return {axis % ndim: size for axis, size in zip(axes, given, strict=True)}


def _check_fits(sizes: Sizes, whole: Shape, own: Own) -> None:
    for axis, size in own.items():
        sizes.check_axis(axis, whole[axis])
        if sizes.falls_short(whole[axis], size, "a batch must be as large as its items"):
            raise ValueError(
                f"its shape has {size} cells on axis {axis}, but the batch has only {whole[axis]}; "
                "for an item that was cropped, give the size that it was cropped to"
            )


def _rows(lib: Adapter, shapes: object, batch_shape: Shape) -> tuple[object, ...]:
    """The entries of `shapes`. An array is read at once, unless its values are not known yet."""
    shapes = grammar.without_table(shapes)
    if "bool" in str(getattr(shapes, "dtype", "")):
        raise TypeError(_IS_A_MASK)
    count = grammar.length(shapes)
    if count is not None:
        _check_count(lib.sizes, count, batch_shape)
    is_traced = lib.compiler is not None and lib.owns(shapes) and not lib.compiler.is_eager(shapes)
    if hasattr(shapes, "tolist") and not is_traced:
        shapes = shapes.tolist()
    most = None
    if batch_shape and lib.sizes.static(batch_shape[0]):
        # One more entry than there are items shows that there are too many.
        most = batch_shape[0] + 1
    rows = listed("shapes", shapes, most)
    _check_count(
        lib.sizes, len(rows), batch_shape, may_have_more=count is None and len(rows) == most
    )
    if rows and all(_is_a_masks_row(row, batch_shape) for row in rows):
        raise TypeError(
            f"{_IS_A_MASK}. If its ones and zeros are sizes, give each shape as a tuple"
        )
    return rows


def _check_count(
    sizes: Sizes, count: Size, batch_shape: Shape, may_have_more: bool = False
) -> None:
    if not batch_shape or sizes.differ(batch_shape[:1], (count,)):
        entries = "or more entries" if may_have_more else "entries"
        raise ValueError(
            f"shapes has {count} {entries}, but the batch has shape {batch_shape}; give one for "
            "each item along its axis 0"
        )


def _is_a_masks_row(row: Any, batch_shape: Shape) -> bool:
    """Whether it is ones and zeros, one for each cell along an axis of the batch."""
    count = None if isinstance(row, tuple) else grammar.length(row)
    known_sizes = [size for size in batch_shape[1:] if type(size) is int]
    if count is None or count < 2 or count not in known_sizes:
        return False
    if not isinstance(row, list):
        row = [grammar.integer("shapes", row[i]) for i in range(count)]
    return all(type(entry) is int and entry in (0, 1) for entry in row)


def _checked_sizes(sizes: Sizes, whole: Shape, row: object, axes: list[int] | None) -> Own:
    own = _sizes_by_axis(sizes, row, axes, len(whole))
    _check_fits(sizes, whole, own)
    return own


def _own_sizes(sizes: Sizes, whole: Shape, rows: tuple[object, ...], axis: object) -> list[Own]:
    """Each item's checked sizes. `whole` is the shape of one in the batch."""
    axes = None if axis is None else signed_axes(axis, len(whole))
    if rows and set(map(type, rows)) == {int} and sizes.static(*whole):
        lengths = cast("tuple[int, ...]", rows)
        with suppress(ValueError):  # The extremes speak for the others, unless one is at fault.
            _checked_sizes(sizes, whole, min(lengths), axes)
            padded_axes = _checked_sizes(sizes, whole, max(lengths), axes)
            return [dict.fromkeys(padded_axes, length) for length in lengths]
    owns = []
    for index, row in enumerate(rows):
        try:
            owns.append(_checked_sizes(sizes, whole, row, axes))
        except (TypeError, ValueError) as error:
            blame(index, error)
    return owns


def _cut_out(
    lib: Adapter, batch: Array, owns: list[Own], sides: dict[int, Side], odd: End
) -> list[Array]:
    items = lib.unstack(batch, len(owns))
    whole = lib.shape(batch)[1:]
    for index, own in enumerate(owns):
        for axis, size in own.items():
            if not lib.sizes.equal(size, whole[axis]):
                start = split(whole[axis] - size, sides.get(axis, "after"), odd)[0]
                items[index] = lib.cut(items[index], axis, start, start + size)
    return items


def _in_few_programs(
    lib: Adapter, batch: Array, owns: list[Own], sides: dict[int, Side], odd: End
) -> list[Array]:
    """For a library that compiles each cut. The batch is given a round size first."""
    assert lib.compiler is not None
    items: list[Array] | None = lib.compiler.without_compiling(
        lambda views: _cut_out(*adapter_for(views[0]), owns, sides, odd), [batch]
    )
    if items is not None:
        return items
    spare = {}
    for axis, size in enumerate(batch.shape[1:]):
        is_padded = all(axis in own for own in owns)
        if is_padded and any(own[axis] != size for own in owns):
            spare[axis + 1] = split(roomier(size) - size, sides.get(axis, "after"), odd)
    return _cut_out(lib, perform(PadCall, batch, spare, "constant", None, {}), owns, sides, odd)


@dataclass
class UnstackCall(PublicCall):
    """Its extent is the items' shapes."""

    side: object = "after"
    odd: object = "after"

    def written(self) -> Written:
        keywords = {**unless_none(axis=self.axis), "side": self.side, "odd": self.odd}
        return Written((self.array, self.extent), keywords)

    def run(self, lib: Adapter, x: Array) -> list[Array]:
        odd: End = grammar.choice("odd", self.odd, "before", "after")
        whole = lib.shape(x)
        rows = _rows(lib, self.extent, whole)
        notes = lib.sizes.noting()
        notes.require_among(whole[0], [len(rows)], "a batch must have an item for each shape")
        owns = _own_sizes(notes, whole[1:], rows, self.axis)
        ndim = len(whole) - 1
        has_rows = grammar.length(self.side) not in (None, 1) and len(owns) > 0
        axes = list(owns[0]) if has_rows else list(range(ndim))
        sides = sides_along("side", self.side, axes, ndim)
        x = notes.enforced(x)
        if lib.compiler is not None and lib.compiler.is_eager(x):
            return _in_few_programs(lib, x, owns, sides, odd)
        return _cut_out(lib, x, owns, sides, odd)


@public(UnstackCall)
def unpad_stack(
    batch: ArrayT | HostValues,
    shapes: Iterable[object],
    *,
    axis: Axes = None,
    side: Sides = "after",
    odd: End = "after",
) -> list[ArrayT]:
    """Cut each item back out of a batch, or out of a model's output for it.

    Examples
    --------
    >>> import anypad
    >>> anypad.unpad_stack([[1, 2, 3], [0, 0, 4]], [3, 1], side="before")
    [array([1, 2, 3]), array([4])]

    Parameters
    ----------
    batch
        An array with the items along axis 0.
    shapes
        For each item, its whole shape, or its size on each axis that was padded. An array of
        lengths works too.
    axis
        The items' own axes that were padded. The others are left whole, whatever `shapes` says
        of them, so give it for a model's output. Without it, a tuple names the trailing axes, and
        one number needs 1-D items.
    side, odd
        As they were given to `pad_stack`.

    Returns
    -------
    list
        A list of the items. They are views, where the library has views.
    """
    items: list[ArrayT] = enter(batch, UnstackCall(batch, shapes, axis=axis, side=side, odd=odd))
    return items
