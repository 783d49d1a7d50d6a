"""The record of a call of `pad_stack`, which chooses the way to its batch."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .._adapters import BY_TYPE, adapter_for
from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import entries, flag, show
from .._engine import targets
from .._engine.call import Options
from .._engine.request import read_modes, separate
from .._modes import find_mode, is_function
from .._modes.copying import copies
from .._padding.conditions import Constant
from .._padding.door import Written, unless_none
from .._padding.pad_to import SizingCall, suits_host_views
from .by_kernel import Batch, Stacking, stack_by_kernel
from .destination import (
    Destination,
    as_numpy,
    cast_batch,
    cast_items,
    commutes,
    must_cross_by_numpy,
    numpy_vector,
    placed,
    read_destination,
    vector_like,
)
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


def first_number(items: tuple[object, ...]) -> object:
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
    if isinstance(how.mode, str):
        return copies(find_mode(how.mode)[0]) and "reflect_type" not in how.options
    modes = read_modes(how.mode, how.options, how.fit.axes, ndim)
    return all(copies(mode) for pair in modes.values() for mode in pair)


def _differ_in_dtype(items: Items) -> bool:
    dtypes = [getattr(item, "dtype", None) for item in items]
    return any(dtype != dtypes[0] for dtype in dtypes)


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
        is_by_field = isinstance(self.return_mask, Mapping)
        is_asked_for = is_by_field or flag("return_mask", self.return_mask)
        keywords = {"mode": self.mode, **self._all_keywords()}
        batches, masks = stack_fields(StackCall.function, self.items, keywords)
        return (batches, masks) if is_asked_for else batches

    def accepted(self, known: Adapter | None) -> tuple[Adapter, Array]:
        """The library, and an array like the items. Those that the kernel may take, it checks."""
        items = self._listed()
        if not compiling():
            lib = BY_TYPE.get(type(items[0]))
            if lib is not None:
                return lib, self.items[0]
            kind = type(first_number(items))  # The kernel reads lists of plain numbers itself.
            if kind in (int, float) and self._holds_the_fills(kind):
                return adapter_for(numpy_vector(kind))
        return self._check_items()

    def _holds_the_fills(self, kind: type) -> bool:
        fills = given_fills(self.mode, self.options)
        return all(type(fill) is kind or _is_whole(fill) for fill in fills)

    def _check_items(self) -> tuple[Adapter, Array]:
        will_be_cast = self.dtype is not None
        fills = [] if compiling() or will_be_cast else given_fills(self.mode, self.options)
        lib, self.items = read_items(self.items, self.out, fills, self.dtype)
        self.are_checked = True
        return lib, self.items[0]

    def _cast_afterwards(
        self, lib: Adapter, x: Array, how: Stacking, to: Destination
    ) -> Batch | None:
        """The batch, if it can be made in the items' own dtype, and then be cast as a whole."""
        if self.dtype is not None:
            if compiling() or not _only_copies(how, len(x.shape)):
                return None
            if not commutes(lib.dtype(x), given_fills(self.mode, self.options), to):
                return None
            # Unchecked items go only to the kernel, which declines those of several dtypes.
            if (self.are_checked or lib.compiler is not None) and _differ_in_dtype(self.items):
                return None
        batch = _quickly(lib, x, self.items, how)
        if batch is None and self.are_checked:
            batch = stacked(lib, self.items, how)
        if batch is None:
            return None
        with suppress(ValueError, OverflowError):  # The other way names the item that is at fault.
            return Batch(cast_batch(lib, batch.cells, to), batch.mask)
        return None

    def _sent(self, lib: Adapter, x: Array, how: Stacking, to: Destination) -> Batch | None:
        """The batch at its destination, or None if the items must be checked first."""
        vector = vector_like(to) if isinstance(self.items[0], list) else None
        if vector is not None:  # The kernel reads lists straight into the batch.
            batch = stack_by_kernel(to.lib, vector, self.items, replace(how, out=self.out))
            if batch is not None:
                return batch
        batch = self._cast_afterwards(lib, x, how, to)
        if batch is None and not self.are_checked:
            return None
        if batch is None:
            items = cast_items(lib, self.items, to)
            batch = _quickly(lib, items[0], items, how) or stacked(lib, items, how)
        cells = placed(batch.cells, to)
        if self.out is not None:
            out = targets.checked_out(to.lib, self.out, cells, to.lib.shape(cells), "the batch")
            targets.store(to.lib, out, cells)
        mask = None if batch.mask is None else placed(batch.mask, to, is_mask=True)
        return Batch(cells, mask)

    def run(self, lib: Adapter, x: Array) -> object:
        if must_cross_by_numpy(lib, self.like):
            lib, _ = self._check_items()
            return replace(self, array=as_numpy(lib, self.items), items=()).again()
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
