"""`pad_stack`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, overload

from .._adapters import BY_TYPE, adapter_for
from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Shaped, Unpack
from .._core.fitting import Larger, Sides
from .._core.grammar import Axes, End, entries, show
from .._engine import targets
from .._engine.call import Options
from .._engine.request import read_modes, separate
from .._engine.running import recall
from .._kernels.host import SIZING
from .._modes import ModeOptions, ModeOrFunction, is_function
from .._modes.copying import copies
from .._padding.conditions import Constant
from .._padding.door import Written, enter, public, unless_none
from .._padding.pad_to import SizingCall, axes_as_spelled, suits_host_views
from .by_kernel import Batch, Stacking, stack_by_kernel
from .destination import Destination, cast_batch, cast_items, commutes, placed, read_destination
from .fields import stack_fields
from .items import Items, listed, read_items
from .stacking import stacked


def _on_host_views(views: Items, how: Stacking) -> Batch:
    lib, first = adapter_for(views[0])
    batch = stack_by_kernel(lib, first, views, how)
    return stacked(*read_items(views), how) if batch is None else batch


def _quickly(lib: Adapter, like: Array, items: Items, how: Stacking) -> Batch | None:
    """The batch, if the items are in host memory and need no more checks than the kernel's."""
    if lib.compiler is None:
        return stack_by_kernel(lib, like, items, how)
    if not suits_host_views(lib, how.mode, how.options, how.out):
        return None
    made = lib.compiler.without_compiling(lambda views: _on_host_views(views, how), items)
    return None if made is None else Batch(*made)


def _first_number(items: tuple[object, ...]) -> object:
    """The first entry of items that may be lists of numbers, or None."""
    for item in items:
        if type(item) is not list:
            return None
        if item:
            return item[0]
    return None


def given_fills(mode: object, options: Options) -> list[object]:
    """The values that the caller has given for constant borders."""
    if (type(mode) is str and not options) or is_function(mode):
        return []
    fills = []
    if "constant_values" in options:
        _, given = separate("constant", None, {"constant_values": options["constant_values"]})
        fills = given[1:]
    rows = mode.values() if isinstance(mode, Mapping) else entries("mode", mode)
    for row in rows:
        fills += [rule.value for rule in entries("mode", row) if isinstance(rule, Constant)]
    return fills


def _only_copies(how: Stacking, ndim: int) -> bool:
    """Whether every border cell is a copy or a fill."""
    if is_function(how.mode):
        return False
    modes = read_modes(how.mode, how.options, how.fit.axes, ndim)
    return all(copies(mode) for pair in modes.values() for mode in pair)


def _differ_in_dtype(items: Items) -> bool:
    return len({getattr(item, "dtype", None) for item in items}) > 1


def _is_whole(fill: object) -> bool:
    return type(fill) is int or (type(fill) is float and fill.is_integer())


@dataclass
class StackCall(SizingCall):
    """Its array is the iterable of items."""

    return_mask: object = False
    dtype: object = None
    like: object = None

    items: Items = ()  # They are listed once, since the iterable may be a generator.
    are_checked = False

    def _all_keywords(self) -> dict[str, object]:
        own = {"size": self.extent, "return_mask": self.return_mask}
        return {**own, **unless_none(dtype=self.dtype, like=self.like), **self.keywords()}

    def written(self) -> Written:
        return Written((self.array, self.mode), self._all_keywords())

    def _listed(self) -> tuple[Any, ...]:
        items: tuple[Any, ...] = tuple(self.items) or listed("arrays", self.array)
        if not items:
            raise ValueError(f"arrays is {show(self.array)}, which has no item; give at least one")
        self.items = items
        return items

    def has_container(self, array: object) -> bool:
        return isinstance(self._listed()[0], Mapping)

    def in_container(self) -> object:
        keywords = {"mode": self.mode, **self._all_keywords()}
        batches, masks = stack_fields(StackCall.function, self.items, keywords)
        is_asked_for = isinstance(self.return_mask, Mapping) or self.return_mask
        return (batches, masks) if is_asked_for else batches

    def accepted(self, known: Adapter | None) -> tuple[Adapter, Array]:
        """The library, and an array like the items. Those that the kernel may take, it checks."""
        items = self._listed()
        if not compiling():
            lib = BY_TYPE.get(type(items[0]))
            if lib is not None:
                return lib, self.items[0]
            kind = type(_first_number(items))  # The kernel reads lists of plain numbers itself.
            if kind in (int, float) and self._holds_the_fills(kind):
                return adapter_for([kind()])
        return self._check_items()

    def _holds_the_fills(self, kind: type) -> bool:
        fills = given_fills(self.mode, self.options)
        return all(type(fill) is kind or _is_whole(fill) for fill in fills)

    def _check_items(self) -> tuple[Adapter, Array]:
        will_be_cast = self.dtype is not None
        fills = [] if compiling() or will_be_cast else given_fills(self.mode, self.options)
        lib, self.items = read_items(self.items, self.out, fills, will_be_cast)
        self.are_checked = True
        return lib, self.items[0]

    def _cast_afterwards(
        self, lib: Adapter, x: Array, how: Stacking, to: Destination
    ) -> Batch | None:
        """The batch, if the kernel can make it in the items' own dtype. One cast then does."""
        if self.dtype is not None:
            if compiling() or not _only_copies(how, len(x.shape)):
                return None
            if not commutes(lib.dtype(x), given_fills(self.mode, self.options), to):
                return None
            if lib.compiler is not None and _differ_in_dtype(self.items):
                return None  # Its views would be refused, where the kernel only declines.
        batch = _quickly(lib, x, self.items, how)
        if batch is None:
            return None
        with suppress(ValueError, OverflowError):  # The other way names the item that is at fault.
            return Batch(cast_batch(lib, batch.cells, to), batch.mask)
        return None

    def _sent(self, lib: Adapter, x: Array, how: Stacking, to: Destination) -> Batch | None:
        """The batch at its destination, or None if the items must be checked first."""
        batch = self._cast_afterwards(lib, x, how, to)
        if batch is None and not self.are_checked:
            return None
        if batch is None:
            items = cast_items(lib, self.items, to)
            batch = _quickly(lib, items[0], items, how) or stacked(lib, items, how)
        cells = placed(lib, batch.cells, to)
        if self.out is not None:
            out = targets.checked_out(to.lib, self.out, cells, to.lib.shape(cells), "the batch")
            targets.store(to.lib, out, cells)
        return Batch(cells, None if batch.mask is None else placed(lib, batch.mask, to, True))

    def run(self, lib: Adapter, x: Array) -> object:
        fit = self.fit(lib.sizes, len(x.shape))
        how = Stacking(fit, self.mode, self.options, bool(self.return_mask), self.out, self.axis)
        to = None
        if self.dtype is not None or self.like is not None:
            to = read_destination(lib, x, self.dtype, self.like)
        if to is None:
            batch = _quickly(lib, x, self.items, how)
        else:
            batch = self._sent(lib, x, replace(how, out=None), to)
        if batch is None and not self.are_checked:
            return self.run(*self._check_items())
        cells, mask = stacked(lib, self.items, how) if batch is None else batch
        result = cells if self.out is None else self.out
        return (result, mask) if self.return_mask else result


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
    A new array in C order with the items along axis 0, or `out`. With `return_mask`, that and the
    mask. For mappings, each is a dict. A field of text is a list, and only fields with axes have
    masks.
    """
    is_ordinary = type(arrays) in (list, tuple) and dtype is None and like is None
    if not compiling() and is_ordinary and arrays:
        items = tuple(arrays)
        axes = (
            axes_as_spelled(items[0], size, multiple, max_size, buckets) if axis is None else axis
        )
        sizing = SIZING, size, multiple, side, odd, larger, crop_side, max_size, buckets
        result = recall("stack", items[0], (items, sizing, return_mask), mode, axes, options, out)
        if result is not None:
            return result
    call = StackCall(
        arrays, size, mode, axis, options, out, multiple, side, odd, larger, crop_side, max_size,
        buckets, return_mask, dtype, like,
    )  # fmt: skip
    return enter(arrays, call)
