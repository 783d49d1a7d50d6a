"""`pad_stack`."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import Any, Literal, overload

from .._adapters import BY_TYPE, adapter_for
from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import ArrayT, HostValues
from .._core.fitting import Larger, Odd, Side
from .._core.grammar import Axes, entries, show
from .._engine.request import separate
from .._modes import ModeOrFunction, is_function
from .._modes.boundary import Boundary
from .._padding.conditions import Constant
from .._padding.pad_to import fit_for
from .._padding.tracers import public
from .items import Items, listed, read_items
from .stacking import Batch, Stacking, by_kernel, stacked


def _quickly(lib: Adapter, items: Items, how: Stacking) -> Batch | None:
    """The batch, if the items are in host memory and need no more checks than the kernel's."""
    if lib.compiler is None:
        return by_kernel(lib, items[0], items, how)
    if how.out is not None or is_function(how.mode):
        return None
    values = separate(how.mode, None, how.options)[1]
    if any(isinstance(value, Boundary) or lib.owns(value) for value in values):
        return None

    def on_host(views: Items) -> Batch:
        return by_kernel(*adapter_for(views[0]), views, how) or stacked(*read_items(views), how)

    return lib.compiler.without_compiling(on_host, items)  # type: ignore[no-any-return]


def _starts_with_an_int(items: Items) -> bool:
    """Whether the items may be lists of plain ints, which the kernel reads for itself."""
    for item in items:
        if type(item) is not list or item:
            return type(item) is list and type(item[0]) is int
    return False


def _fills(mode: Any, options: dict[str, Any]) -> list[Any]:
    """The values that the caller has given for constant borders."""
    if is_function(mode) or (type(mode) is str and not options):
        return []
    given = {name: value for name, value in options.items() if name == "constant_values"}
    rows = mode.values() if isinstance(mode, Mapping) else entries("mode", mode)
    rules = [one for row in rows for one in entries("mode", row) if isinstance(one, Constant)]
    return [*separate("constant", None, given)[1][1:], *[rule.value for rule in rules]]


def _are_ints(values: list[Any]) -> bool:
    return all(type(value) is int for value in values)


def _batch(
    items: Items, sizing: tuple[Any, ...], mode: Any, options: Any, with_mask: bool, out: Any
) -> Batch:
    """`sizing` has the arguments of `read_fit`."""
    made, traced, rest = None, compiling(), (mode, options, with_mask, out)
    if not traced and (lib := BY_TYPE.get(type(items[0]))) is not None:
        made = _quickly(lib, items, Stacking(fit_for(lib, items[0], sizing), *rest))
    elif not traced and _starts_with_an_int(items) and _are_ints(_fills(mode, options)):
        lib, like = adapter_for([0])
        made = by_kernel(lib, like, items, Stacking(fit_for(lib, like, sizing), *rest))
    if made is not None:
        return made
    lib, items = read_items(items, out, () if traced else _fills(mode, options))
    how = Stacking(fit_for(lib, items[0], sizing), *rest)
    with lib.scope(items[0]) or nullcontext():
        return _quickly(lib, items, how) or stacked(lib, items, how)


@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *, size: Any = ...,
    multiple: Any = ..., axis: Axes = ..., side: Side = ..., odd: Odd = ..., larger: Larger = ...,
    return_mask: Literal[False] = ..., out: ArrayT | None = ..., **options: Any,
) -> ArrayT: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *, size: Any = ...,
    multiple: Any = ..., axis: Axes = ..., side: Side = ..., odd: Odd = ..., larger: Larger = ...,
    return_mask: Literal[True], out: ArrayT | None = ..., **options: Any,
) -> tuple[ArrayT, ArrayT]: ...  # fmt: skip
@overload
def pad_stack(
    arrays: Iterable[ArrayT | HostValues], mode: ModeOrFunction = ..., *, size: Any = ...,
    multiple: Any = ..., axis: Axes = ..., side: Side = ..., odd: Odd = ..., larger: Larger = ...,
    return_mask: bool, out: ArrayT | None = ..., **options: Any,
) -> ArrayT | tuple[ArrayT, ArrayT]: ...  # fmt: skip
@public
def pad_stack(
    arrays: Iterable[Any],
    mode: ModeOrFunction = "constant",
    *,
    size: Any = None,
    multiple: Any = None,
    axis: Axes = None,
    side: Side = "after",
    odd: Odd = "after",
    larger: Larger = "raise",
    return_mask: bool = False,
    out: Any = None,
    **options: Any,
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
    if not (items := listed("arrays", arrays)):
        raise ValueError(f"arrays is {show(arrays)}, which has no item; give at least one")
    sizing = size, multiple, axis, side, odd, larger
    batch, mask = _batch(items, sizing, mode, options, bool(return_mask), out)
    return (batch, mask) if return_mask else batch
