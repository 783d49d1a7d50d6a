"""`patches`."""

from dataclasses import dataclass
from typing import Any, Literal, cast, overload

from .._adapters import adapter_for
from .._adapters.tracing import importing
from .._boxes import by_windows, indices, moving
from .._boxes.borders import BoxBorders, read_borders
from .._boxes.boxes import Boxes
from .._boxes.calls import BoxesCall
from .._boxes.numbers import Numbers, differs, read_numbers
from .._core import grammar
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Unpack
from .._core.fitting import trailing_axes
from .._core.grammar import Axes, Integers
from .._core.plan import AFTER, BEFORE
from .._core.planner import check_size
from .._core.sizes import Shape, Sizes
from .._engine import targets
from .._engine.cache import remembered
from .._modes import ModeOptions, Modes
from .._padding.door import Written, enter_or_be_a_node, public, unless_none
from .starts import boxes_at


def _read_size(
    sizes: Sizes, ndim: int, size: object, axis: object, batch_axis: object
) -> tuple[tuple[int, ...], Shape, int | None]:
    """The axes that patches are cut along, their lengths there, and the batch's axis."""
    sample_axis = None
    if batch_axis is not None:
        sample_axis = grammar.axis_index("batch_axis", batch_axis, ndim)
    others = [index for index in range(ndim) if index != sample_axis]
    if axis is None:
        axes = [others[index] for index in trailing_axes("size", size, len(others))]
    else:
        axes = grammar.chosen_axes(axis, ndim)
    if sample_axis in axes:
        raise ValueError(f"axis names axis {sample_axis}, which is batch_axis; name only others")
    if not axes:
        raise ValueError("there is no axis to cut the patches along; give at least one")
    return tuple(axes), grammar.positives("size", size, len(axes), sizes, least=0), sample_axis


def _check_modes(notes: Sizes, boxes: Boxes, borders: BoxBorders) -> None:
    if borders.request.by_function:
        raise ValueError("patches cannot use a function as mode; pad the array first")
    for track in boxes.tracks:
        for mode in borders.modes(track.axis):
            if mode.needs_width:
                raise ValueError(
                    f"patches cannot use {mode.label}, whose values depend on the width; pad the "
                    "array first"
                )
        needy = borders.needing_cells(track.axis, [BEFORE, AFTER])
        if needy is not None and notes.falls_short(track.size, 1, "an empty axis has no border"):
            raise ValueError(
                f"cannot extend empty axis {track.axis} with {needy.label}, which needs a cell to "
                "start from; use 'constant'"
            )
    if not boxes.on_host and borders.computing() is not None:
        raise ValueError(
            f"{borders.computing()} computes its cells, but starts that are traced or on a GPU "
            "need a mode that copies them; pad the array first"
        )


@dataclass
class PatchesCall(BoxesCall):
    """Its extent is the starts."""

    size: object = None
    batch_axis: object = None
    return_mask: object = False

    extent_name = "starts"
    knows_stores = True
    size_fields = ("size",)

    def written(self) -> Written:
        keywords = {**unless_none(batch_axis=self.batch_axis), "return_mask": self.return_mask}
        arguments = self.array, self.extent, self.size, self.mode
        return Written(arguments, {**keywords, **self.keywords()})

    def _checked(
        self, lib: Adapter, notes: Sizes, x: Array, starts: Numbers
    ) -> tuple[Boxes, BoxBorders]:
        shape = lib.shape(x)
        axes, lengths, sample_axis = remembered(
            _read_size, lib.sizes, len(shape), self.size, self.axis, self.batch_axis
        )
        boxes = boxes_at(lib, x, shape, starts, axes, lengths)
        boxes.sample_axis = sample_axis
        rule = "each sample must have a start"
        if sample_axis is not None and differs(notes, boxes.count, shape[sample_axis], rule):
            raise ValueError(
                f"there are {shape[sample_axis]} samples along batch_axis, but {boxes.count} "
                "starts; give one for each"
            )
        borders = read_borders(lib, x, axes, self.mode, self.options)
        _check_modes(notes, boxes, borders)
        return boxes, borders

    def _answer(self, lib: Adapter, x: Array, boxes: Boxes, cells: Array) -> object:
        result = cells if self.out is None else self.out
        return (result, indices.mask(lib, boxes, x)) if self.return_mask else result

    def with_numbers(self, lib: Adapter, x: Array, numbers: Numbers) -> object:
        notes = lib.sizes.noting()
        boxes, borders = self._checked(lib, notes, x, numbers)
        cells = moving.gather(lib, notes.enforced(x), boxes, borders, self.out)
        return self._answer(lib, x, boxes, cells)

    def on_store(self) -> object:
        with importing():
            from .._containers.stores import stand_in_for
        lib, like = adapter_for(stand_in_for(self.array))
        starts = read_numbers(lib, "starts", self.extent, like)
        boxes, borders = self._checked(lib, lib.sizes, like, starts)
        shape = boxes.stacked_shape(like.shape)
        check_size(lib.sizes, shape, lib.dtype(like))
        target = None if self.out is None else targets.checked_out(lib, self.out, like, shape)
        cells = by_windows.gather(lib, cast(Array, self.array), like.shape, boxes, borders)
        if target is not None:
            targets.store(lib, target, cells)
        return self._answer(lib, like, boxes, cells)


@overload
def patches(
    array: ArrayT | HostValues, starts: Integers, size: object, mode: Modes = ..., *,
    axis: Axes = ..., batch_axis: int | None = ..., return_mask: Literal[False] = ...,
    out: ArrayT | None = ..., **options: Unpack[ModeOptions],
) -> ArrayT: ...  # fmt: skip
@overload
def patches(
    array: ArrayT | HostValues, starts: Integers, size: object, mode: Modes = ..., *,
    axis: Axes = ..., batch_axis: int | None = ..., return_mask: Literal[True],
    out: ArrayT | None = ..., **options: Unpack[ModeOptions],
) -> tuple[ArrayT, ArrayT]: ...  # fmt: skip
@overload
def patches(
    array: ArrayT | HostValues, starts: Integers, size: object, mode: Modes = ..., *,
    axis: Axes = ..., batch_axis: int | None = ..., return_mask: bool,
    out: ArrayT | None = ..., **options: Unpack[ModeOptions],
) -> ArrayT | tuple[ArrayT, ArrayT]: ...  # fmt: skip
@public(PatchesCall)
def patches(
    array: object,
    starts: Integers,
    size: object,
    mode: Modes = "constant",
    *,
    axis: Axes = None,
    batch_axis: int | None = None,
    return_mask: bool = False,
    out: object = None,
    **options: Unpack[ModeOptions],
) -> Any:
    """Cut many boxes of one size. Patch i is the `window` from `starts[i]` to `starts[i] + size`.

    Examples
    --------
    >>> import anypad
    >>> anypad.patches([1, 2, 3, 4], [-1, 1, 3], 3, "reflect")
    array([[2, 1, 2],
           [2, 3, 4],
           [4, 3, 2]])
    >>> anypad.patches([[1, 2, 3], [1, 2, 3]], [-1, 1], 2, "edge", batch_axis=0)
    array([[1, 1],
           [2, 3]])

    Parameters
    ----------
    array
        An array of any supported library, or a store, of which only the patches are read.
    starts
        Integers of shape `(n, k)` for k axes, or `(n,)` for one: a list, a NumPy array, or an
        array of the input's library, which may be traced. A negative start lies before cell 0.
    size
        One size, or one for each of the k axes.
    mode, **options
        As in `window`, with an entry for each of the k axes. Starts that are traced or on a GPU
        need modes that only copy.
    axis
        The array's axes that the patches are cut along. Without it, a tuple `size` names the
        trailing axes, and one number needs a 1-D array. Both pass over `batch_axis`, but the
        numbers in `axis` count all of the array's axes.
    batch_axis
        An axis of n samples. Patch i then comes from sample i alone, and lacks this axis.
    return_mask
        Whether to return a mask too, which is True on the array's own cells. It has the patches'
        first axis, and the k axes in their order in the array.
    out
        An array to write the patches into, with their shape, dtype and device.

    Returns
    -------
    array or tuple
        A new array in C order with the patches along axis 0, or `out`. With `return_mask`, that and
        the mask.
    """
    return enter_or_be_a_node(
        PatchesCall, array, starts, mode, axis, options, out, size, batch_axis, return_mask
    )
