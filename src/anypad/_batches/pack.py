"""`pack`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._adapters import is_masked
from .._boxes import by_kernel, by_windows, moving
from .._boxes.boxes import Boxes, PerBox, Track, at_most
from .._boxes.calls import BoxesCall
from .._boxes.numbers import Numbers, as_index, first_row
from .._core import grammar
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues
from .._core.grammar import End, Integers
from .._core.loading import loading
from .._core.operations import cast
from .._core.planner import check_size
from .._core.sizes import Size, Sizes
from .._padding.calls import PadCall, perform
from .._padding.door import Written, enter_or_be_a_node, public, unless_none
from .lengths import read_lengths

if TYPE_CHECKING:
    import numpy as np


@dataclass
class _Packing:
    """Where the items of a batch go. The vectors are on the host if the boxes are."""

    boxes: Boxes  # of the values, which give the batch back
    offsets: Numbers
    total: Size


def _by_kernel(lib: Adapter, batch: Array, packing: _Packing) -> Array | None:
    memory = lib.memory
    boxes = packing.boxes
    if memory is None or not boxes.on_host or memory.place(batch) != "host":
        return None
    values = memory.new(batch, (packing.total, *batch.shape[2:]))
    offsets: np.ndarray = packing.offsets.array
    end = int(offsets[-1])
    if end < packing.total:
        values[end:] = lib.convert(0, batch)
    borders = moving.in_zeros(lib, values, boxes)
    return by_kernel.offer("put boxes", lib, values, boxes, borders, batch)


def _by_slices(lib: Adapter, batch: Array, packing: _Packing) -> Array:
    """For a library of chunks, which cannot merge two axes."""
    count, _, *rest = lib.shape(batch)
    rows = [] if count > 0 else [moving.zeros(lib, batch, (0, *rest))]
    for number, (track,) in enumerate(by_windows.each_box(packing.boxes)):
        rows.append(lib.cut(batch[number, ...], 0, -track.start, track.size - track.start))
    real = lib.xp.concat(rows, axis=0)
    spare = packing.total - lib.shape(real)[0]
    values: Array = perform(PadCall, real, {0: (0, spare)}, "constant", None, {})
    return values


def _sources(batch_width: Size, packing: _Packing) -> Array:
    """For each value, its place in the flattened batch. Those after the last item get any place."""
    own = packing.offsets.lib
    offsets = packing.offsets.array
    (track,) = packing.boxes.tracks
    count = packing.boxes.count
    # A value's row is the number of rows that end at it or before it.
    no_ends = own.arange(packing.total + 1, offsets) * 0
    ends = own.cut(offsets, 0, 1, count + 1)
    row_ends = own.cut(own.scatter_add(no_ends, ends, ends * 0 + 1), 0, 0, packing.total)
    rows = at_most(own, own.running_sum(row_ends), count - 1)
    shifts = own.arange(count, offsets) * batch_width - track.start - track.origin
    places = own.arange(packing.total, offsets) + own.xp.take(shifts, rows, axis=0)
    return at_most(own, places, count * batch_width - 1)


def _by_gather(lib: Adapter, batch: Array, packing: _Packing) -> Array:
    count, width, *rest = lib.shape(batch)
    total = packing.total
    flat = lib.xp.reshape(batch, (count * width, *rest))
    if lib.sizes.any_zero((count, width)):
        zeros: Array = perform(PadCall, flat, {0: (0, total)}, "constant", None, {})
        return zeros
    values = lib.xp.take(flat, as_index(lib, _sources(width, packing), batch), axis=0)
    end: PerBox = packing.offsets.array[-1]
    if packing.offsets.on_host:
        end = int(end)
        if end == total:
            return values
    is_real = lib.arange(total, batch) < end
    lined_up = lib.xp.reshape(is_real, (total, *[1] * len(rest)))
    return cast(lib, lib.xp.where(lined_up, values, lib.convert(0, batch)), batch)


def _packed(lib: Adapter, batch: Array, packing: _Packing) -> Array:
    """The values. Their gradient is `pad_packed`, with zeros."""
    boxes = packing.boxes
    if is_masked(batch):
        with loading:
            from .._adapters import masked
        data, mask = masked.data_and_mask(batch)
        packed_mask = None if mask is None else _packed(lib, mask, packing)
        with_mask: Array = masked.joined(_packed(lib, data, packing), packed_mask, batch)
        return with_mask
    if lib.chunks is not None:
        return _by_slices(lib, batch, packing)

    def forward() -> Array:
        values = _by_kernel(lib, batch, packing)
        return _by_gather(lib, batch, packing) if values is None else values

    def backward(grad: Array, needed: "Sequence[bool]") -> "tuple[Array]":
        return (moving.gather(lib, grad, boxes, moving.in_zeros(lib, grad, boxes)),)

    if lib.memory is not None and moving.is_recorded(lib, batch, boxes):
        return lib.memory.record(forward, backward, (), batch)
    return forward()


def _checked_total(notes: Sizes, given: object, offsets: Numbers) -> Size:
    total = None if given is None else grammar.positive("total", given, notes, least=0)
    if not offsets.on_host:
        if total is None:
            raise ValueError(
                "lengths are traced or on a GPU, so their sum is not known; give total="
            )
        return total
    host: np.ndarray = offsets.array
    needed = int(host[-1])
    if total is not None and notes.falls_short(total, needed, "total must hold every item"):
        row = first_row(host[1:] > int(total))
        raise ValueError(
            f"item {row} ends at {host[row + 1]}, beyond total={total}; the items need {needed}"
        )
    return needed if total is None else total


@dataclass
class PackCall(BoxesCall):
    """Its array is the batch, and its extent is the lengths."""

    side: object = "after"
    total: object = None

    extent_name = "lengths"
    size_fields = ("total",)

    def written(self) -> Written:
        keywords = {"side": self.side, **unless_none(total=self.total)}
        return Written((self.array, self.extent), keywords)

    def with_numbers(self, lib: Adapter, x: Array, numbers: Numbers) -> tuple[Array, Array]:
        shape = lib.shape(x)
        if len(shape) < 2:
            raise ValueError(
                f"batch has shape {shape}; it needs an axis of items, and one of cells"
            )
        count, width, *rest = shape
        is_at_end = grammar.choice("side", self.side, "before", "after") == "before"
        notes = lib.sizes.noting()
        (lengths,) = read_lengths(lib, notes, x, numbers, (1,))
        own = lengths.lib
        zero = own.arange(1, lengths.array)
        ends = own.running_sum(own.xp.concat([zero, lengths.array], axis=0))
        total = _checked_total(notes, self.total, Numbers(own, ends, lengths.on_host))
        check_size(lib.sizes, (total, *rest), lib.dtype(x))

        offsets = Numbers(own, ends, lengths.on_host).beside(lib, x, count, width, total)
        lengths = lengths.beside(lib, x, count, width, total)
        if not offsets.on_host:
            offsets.array = at_most(lib, offsets.array, total)
        origins = offsets.lib.cut(offsets.array, 0, 0, count)
        start = lengths.array - width if is_at_end else 0
        boxes = Boxes(count, (Track(0, width, start, origins, lengths.array),), offsets.on_host)
        values = _packed(lib, notes.enforced(x), _Packing(boxes, offsets, total))
        # The sum is on x's device, and is not the array that a backward pass reads.
        return values, as_index(lib, offsets.array, x) + lib.arange(1, x)


@public(PackCall)
def pack(
    batch: ArrayT | HostValues, lengths: Integers, *, side: End = "after", total: int | None = None
) -> tuple[ArrayT, ArrayT]:
    """Put the real cells of a padded batch one item after another. `pad_packed` undoes it.

    Examples
    --------
    >>> import anypad
    >>> anypad.pack([[1, 2], [3, 0]], [2, 1])
    (array([1, 2, 3]), array([0, 2, 3]))

    Parameters
    ----------
    batch
        An array of any supported library, with the items along axis 0 and their cells along axis 1.
    lengths
        How many real cells each item has: a list, a NumPy array, or an array of the batch's
        library.
    side
        Where the padding lies: "after" the real cells, or "before" them.
    total
        How many values to give, with zeros after the last item. By default it is the sum of the
        lengths. Lengths that are traced or on a GPU need it.

    Returns
    -------
    tuple
        The values, and the offsets at which each item starts and the last one ends. Both are new
        arrays of the batch's library, on its device.
    """
    result: tuple[ArrayT, ArrayT] = enter_or_be_a_node(
        PackCall, batch, lengths, "constant", None, {}, None, side, total
    )
    return result
