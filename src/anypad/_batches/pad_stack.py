"""`pad_stack`."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, overload

from .._adapters.tracing import compiling
from .._core.array import ArrayT, HostValues, Shaped, Unpack
from .._core.fitting import Larger, Sides
from .._core.grammar import Axes, End
from .._engine.running import recall
from .._kernels.host import SIZING
from .._modes import ModeOptions, ModeOrFunction
from .._padding.door import enter, public
from .._padding.pad_to import axes_as_spelled
from .destination import numpy_vector
from .record import StackCall, first_number


def _for_index(items: tuple[object, ...], dtype: object) -> object:
    """An array like the batch, if the C kernel may make that of these items. Else None."""
    if type(items[0]) is not list:
        return items[0] if dtype is None else None
    if dtype is not None:
        return numpy_vector(dtype)
    kind = type(first_number(items))
    return numpy_vector(kind) if kind is int or kind is float else None


class _Keywords(ModeOptions, total=False):
    """Those of `pad_stack` that do not decide the type of its result."""

    size: object
    multiple: object
    max_size: object
    buckets: object
    axis: Axes
    side: Sides
    odd: End
    larger: Larger
    crop_side: Sides | None
    dtype: object


@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *,
    return_mask: Literal[False] = ..., like: None = ..., out: ArrayT | None = ...,
    **keywords: Unpack[_Keywords],
) -> ArrayT: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *,
    return_mask: Literal[True], like: None = ..., out: ArrayT | None = ...,
    **keywords: Unpack[_Keywords],
) -> tuple[ArrayT, ArrayT]: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *,
    return_mask: bool, like: None = ..., out: ArrayT | None = ..., **keywords: Unpack[_Keywords],
) -> ArrayT | tuple[ArrayT, ArrayT]: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[Shaped | HostValues], mode: ModeOrFunction = ..., *,
    return_mask: Literal[False] = ..., like: ArrayT, out: ArrayT | None = ...,
    **keywords: Unpack[_Keywords],
) -> ArrayT: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[Shaped | HostValues], mode: ModeOrFunction = ..., *,
    return_mask: Literal[True], like: ArrayT, out: ArrayT | None = ...,
    **keywords: Unpack[_Keywords],
) -> tuple[ArrayT, ArrayT]: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[Mapping[Any, object]], mode: object = ..., **keywords: object
) -> Any: ...  # fmt: skip
@public(StackCall)
def pad_stack(
    arrays: Iterable[object],
    mode: object = "constant",
    *,
    size: object = None,
    multiple: object = None,
    max_size: object = None,
    buckets: object = None,
    axis: object = None,
    side: object = "after",
    odd: object = "after",
    larger: object = "raise",
    crop_side: object = None,
    dtype: object = None,
    like: object = None,
    return_mask: object = False,
    out: object = None,
    **options: object,
) -> Any:
    """Make one batch of items that differ in size. Item i of it is `pad_to` of that item.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad_stack([[1, 2, 3], [4], []])
    array([[1, 2, 3],
           [4, 0, 0],
           [0, 0, 0]])
    >>> batch, mask = anypad.pad_stack([[1, 2], [3]], "edge", side="before", return_mask=True)
    >>> batch.tolist(), mask.tolist()
    ([[1, 2], [3, 3]], [[True, True], [False, True]])
    >>> anypad.pad_stack([{"x": [1, 2], "y": 1}, {"x": [3], "y": 0}], constant_values={"x": -1})
    {'x': array([[ 1,  2],
           [ 3, -1]]), 'y': array([1, 0])}

    Parameters
    ----------
    arrays
        Any iterable of items that share a library, a dtype, a device and a rank. Lists become
        NumPy arrays of one dtype, which holds the fill too. Samples that are mappings are stacked
        field by field, and any other argument may then be a dict by field.
    size
        The size of each axis that may change. With None, it is the largest item's.
    max_size, buckets
        For a size that comes from the items: the most that it may be, and a list of sizes, to the
        next of which it is rounded up. Give one of either for all axes, or one for each.
    axis
        The items' own axes that may change. Without it, a tuple `size`, `multiple` or `max_size`
        names the trailing axes, and one number needs 1-D items. With none, every axis may change.
    mode, multiple, side, odd, crop_side, **options
        As in `pad_to`.
    larger
        What becomes of an item that is beyond `size`, `max_size` or the last bucket: "raise" an
        error, "crop" it, or "keep" it and grow the batch to the largest item.
    dtype
        A dtype or its name, to which the items are cast.
    like
        An array whose library and device the batch gets.
    return_mask
        Whether to return a mask too, which is True on the items' own cells. It has the batch axis,
        and the axes that may change.
    out
        An array to write the batch into, with its shape, dtype and device.

    Returns
    -------
    array, dict or tuple
        A new array in C order with the items along axis 0, or `out`. With `return_mask`, that and
        the mask. For mappings, each is a dict. A field of text is a list, and only fields with axes
        have masks.
    """
    if not compiling() and type(arrays) in (list, tuple) and arrays and like is None:
        items = tuple(arrays)
        x = _for_index(items, dtype)
        axes = axes_as_spelled(x, size, multiple, max_size, buckets) if axis is None else axis
        sizing = SIZING, size, multiple, side, odd, larger, crop_side, max_size, buckets
        result = recall("stack", x, (items, sizing, return_mask), mode, axes, options, out)
        if result is not None:
            return result
    call = StackCall(
        arrays, size, mode, axis, options, out, multiple, side, odd, larger, crop_side, max_size,
        buckets, return_mask, dtype, like,
    )  # fmt: skip
    return enter(arrays, call)
