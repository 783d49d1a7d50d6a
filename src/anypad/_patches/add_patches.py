"""`add_patches`."""

from dataclasses import dataclass
from typing import cast

from .._adapters import adapter_for, is_masked
from .._adapters.tracing import importing
from .._boxes import by_windows, moving
from .._boxes.boxes import Boxes
from .._boxes.calls import BoxesCall
from .._boxes.numbers import Numbers, read_numbers
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Shaped
from .._core.dtypes import INEXACT, INTEGER, SUMMABLE, Dtype
from .._core.grammar import Axes, Integers
from .._core.values import as_operand
from .._engine import targets
from .._padding.calls import as_given
from .._padding.door import Written, enter_or_be_a_node, public
from .starts import as_one_array, boxes_of, placed_axes


def _refuse_unseen_overflow(lib: Adapter, patches: Array, dtype: Dtype) -> None:
    """Refuse integers that may not fit the canvas's, unless their values can be checked."""
    own = lib.dtype(patches)
    if own.kind not in INTEGER or dtype.kind not in INTEGER:
        return
    lowest, highest = dtype.ends
    always_fits = all(lowest <= end <= highest for end in own.ends)
    if not always_fits and lib.host_extremes(patches) is None:
        raise TypeError(
            f"patches are {own.name}, and may not fit a canvas of {dtype.name}. They are traced, "
            "lazy or on a device, so that cannot be checked; convert one of the two"
        )


def _read_patches(lib: Adapter, canvas: Array, given: object) -> Array:
    """The patches, with the canvas's library, dtype and device."""
    dtype = lib.dtype(canvas)
    if dtype.kind not in SUMMABLE:
        raise TypeError(f"canvas is {dtype.name}, which cannot be summed; convert it to a number")
    own, patches = adapter_for(as_one_array(given))
    if is_masked(canvas) or is_masked(patches):
        targets.refuse_mask("add_patches")
    if own is not lib and own.name != "NumPy":
        raise TypeError(
            f"patches is a {own.name} array; give a NumPy array, or one of the canvas's library "
            f"({lib.name})"
        )
    if isinstance(given, (list, tuple)) and not given:  # It states no shape and no dtype.
        return lib.xp.reshape(lib.convert([], canvas), (0, *lib.shape(canvas)))
    if own.dtype(patches).kind in INEXACT and dtype.kind not in INEXACT:
        raise TypeError(
            f"patches are {own.dtype(patches).name}, and a canvas of {dtype.name} would cut them; "
            "convert one of the two"
        )
    if len(patches.shape) != len(canvas.shape) + 1:
        raise ValueError(
            f"patches has shape {own.shape(patches)}; it must have an axis of patches, and then "
            f"the canvas's {len(canvas.shape)} axes"
        )
    if own is lib and patches.dtype == canvas.dtype:
        return lib.convert(lib.unsharded(patches), canvas)
    if own is lib and not lib.sizes.any_zero(lib.shape(patches)):
        _refuse_unseen_overflow(lib, patches, dtype)
    return lib.unsharded(as_operand(lib, "patches", patches, canvas))


@dataclass
class AddPatchesCall(BoxesCall):
    """Its array is the canvas, and its extent is the starts."""

    patches: object = None

    extent_name = "starts"
    operand_fields = ("patches",)
    data_fields = ("array", "extent", "patches")
    is_in_place = True
    knows_stores = True

    def written(self) -> Written:
        return Written((self.array, self.patches, self.extent), self.keywords())

    def _checked(self, lib: Adapter, canvas: Array, starts: Numbers) -> tuple[Array, Boxes]:
        patches = _read_patches(lib, canvas, self.patches)
        notes = lib.sizes.noting()
        ndim = len(canvas.shape)
        axes = placed_axes(starts, self.axis, ndim, if_blank=ndim)
        boxes = boxes_of(lib, notes, patches, lib.shape(canvas), starts, axes)
        return notes.enforced(patches), boxes

    def with_numbers(self, lib: Adapter, x: Array, numbers: Numbers) -> Array:
        patches, boxes = self._checked(lib, x, numbers)
        targets.check_writable(lib, "canvas", x)
        targets.check_distinct_cells(lib, "canvas", x)
        (apart,) = targets.apart_from(lib, [patches], x)
        return moving.add(lib, x, apart, boxes)

    def on_store(self) -> object:
        with importing():
            from .._containers.stores import stand_in_for
        lib, like = adapter_for(stand_in_for(self.array))
        patches, boxes = self._checked(lib, like, read_numbers(lib, "starts", self.extent, like))
        store = cast(Array, self.array)
        by_windows.refuse_masked_places(store, boxes)
        by_windows.add_in_place(lib, store, patches, boxes)
        return self.array


@public(AddPatchesCall)
def add_patches(
    canvas: ArrayT | HostValues,
    patches: Shaped | HostValues,
    starts: Integers,
    *,
    axis: Axes = None,
) -> ArrayT:
    """Add each patch to an array at its place. The cells that lie outside are dropped.

    Examples
    --------
    >>> import numpy as np, anypad
    >>> anypad.add_patches(np.zeros(4), [[1, 2], [10, 20], [100, 200]], [-1, 1, 2])
    array([  2.,  10., 120., 200.])

    Parameters
    ----------
    canvas
        An array of any supported library, or a store, of which only the patches' places are read
        and written.
    patches
        An array with the patches along axis 0, or a list of them. They are cast to the canvas's
        dtype, but not from floats to integers. Integers must fit it: by their values in host
        memory, and elsewhere by their dtype.
    starts
        As in `patches`: where the first cell of each patch goes.
    axis
        The canvas's axes that a start's numbers refer to. By default, they are the last ones.

    Returns
    -------
    array
        `canvas` itself, or a new array where the library's arrays are immutable.
    """
    result: ArrayT = enter_or_be_a_node(
        AddPatchesCall, canvas, starts, "constant", axis, {}, None, patches
    )
    return as_given(canvas, result)
