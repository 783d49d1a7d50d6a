"""`pad_stack`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, overload

from .._adapters import BY_TYPE, adapter_for
from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Unpack
from .._core.fitting import Larger, Side
from .._core.grammar import Axes, End, entries, show
from .._engine.call import Options
from .._engine.request import separate
from .._engine.running import recall
from .._kernels.host import SIZING
from .._modes import ModeOptions, ModeOrFunction, is_function
from .._padding.conditions import Constant
from .._padding.door import Written, enter, public
from .._padding.pad_to import SizingCall, axes_as_spelled, suits_host_views
from .by_kernel import Batch, Stacking, stack_by_kernel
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


@dataclass
class StackCall(SizingCall):
    """Its array is the iterable of items."""

    return_mask: object = False

    # `accepted` sets these.
    items: Items = field(init=False)
    are_checked = False

    def written(self) -> Written:
        keywords = {"size": self.extent, "return_mask": self.return_mask, **self.keywords()}
        return Written((self.array, self.mode), keywords)

    def accepted(self, known: Adapter | None) -> tuple[Adapter, Array]:
        """The library, and an array like the items. Those that the kernel may take, it checks."""
        items: tuple[Any, ...] = listed("arrays", self.array)
        if not items:
            raise ValueError(f"arrays is {show(self.array)}, which has no item; give at least one")
        self.items = items
        if not compiling():
            lib = BY_TYPE.get(type(items[0]))
            if lib is not None:
                return lib, self.items[0]
            kind = type(_first_number(items))  # The kernel reads lists of plain numbers itself.
            if kind in (int, float) and self._holds_the_fills(kind):
                return adapter_for([kind()])
        return self._check_items()

    def _holds_the_fills(self, kind: type) -> bool:
        return all(type(fill) in (int, kind) for fill in given_fills(self.mode, self.options))

    def _check_items(self) -> tuple[Adapter, Array]:
        fills = [] if compiling() else given_fills(self.mode, self.options)
        lib, self.items = read_items(self.items, self.out, fills)
        self.are_checked = True
        return lib, self.items[0]

    def run(self, lib: Adapter, x: Array) -> object:
        fit = self.fit(lib.sizes, len(x.shape))
        how = Stacking(fit, self.mode, self.options, bool(self.return_mask), self.out, self.axis)
        batch = _quickly(lib, x, self.items, how)
        if batch is None and not self.are_checked:
            return self.run(*self._check_items())
        cells, mask = stacked(lib, self.items, how) if batch is None else batch
        result = cells if self.out is None else self.out
        return (result, mask) if self.return_mask else result


@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *, size: object = ...,
    multiple: object = ..., axis: Axes = ..., side: Side = ..., odd: End = ...,
    larger: Larger = ..., return_mask: Literal[False] = ..., out: ArrayT | None = ...,
    **options: Unpack[ModeOptions],
) -> ArrayT: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *, size: object = ...,
    multiple: object = ..., axis: Axes = ..., side: Side = ..., odd: End = ...,
    larger: Larger = ..., return_mask: Literal[True], out: ArrayT | None = ...,
    **options: Unpack[ModeOptions],
) -> tuple[ArrayT, ArrayT]: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *, size: object = ...,
    multiple: object = ..., axis: Axes = ..., side: Side = ..., odd: End = ...,
    larger: Larger = ..., return_mask: bool, out: ArrayT | None = ...,
    **options: Unpack[ModeOptions],
) -> ArrayT | tuple[ArrayT, ArrayT]: ...  # fmt: skip
@public(StackCall)
def pad_stack(
    arrays: Iterable[object],
    mode: ModeOrFunction = "constant",
    *,
    size: object = None,
    multiple: object = None,
    axis: Axes = None,
    side: Side = "after",
    odd: End = "after",
    larger: Larger = "raise",
    return_mask: bool = False,
    out: object = None,
    **options: Unpack[ModeOptions],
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

    Parameters
    ----------
    arrays
        Any iterable of items that share a library, a dtype, a device and a rank. Lists become
        NumPy arrays of one dtype, which holds the fill too.
    size
        The size of each axis that may change. By default, it is the largest item's.
    axis
        The items' own axes that may change. Without it, a tuple `size` or `multiple` names the
        trailing axes, and one number needs 1-D items. With none of these, every axis may change.
    mode, multiple, side, odd, **options
        As in `pad_to`.
    larger
        What becomes of an item that is beyond `size`: "raise" an error, "crop" it, or "keep" it
        and grow the batch to the largest item.
    return_mask
        Whether to return a mask too, which is True on the items' own cells. It has the batch axis,
        and the axes that may change.
    out
        An array to write the batch into, with its shape, dtype and device.

    Returns
    -------
    A new array in C order with the items along axis 0, or `out`. With `return_mask`, that and the
    mask.
    """
    if not compiling() and type(arrays) in (list, tuple) and arrays:
        items = tuple(arrays)
        axes = axes_as_spelled(items[0], size, multiple) if axis is None else axis
        operands = items, (SIZING, size, multiple, side, odd, larger), return_mask
        result = recall("stack", items[0], operands, mode, axes, options, out)
        if result is not None:
            return result
    call = StackCall(
        arrays, size, mode, axis, options, out, multiple, side, odd, larger, return_mask
    )
    return enter(arrays, call)
