"""`repad`."""

from dataclasses import dataclass

from .._boxes import moving
from .._boxes.borders import read_borders
from .._boxes.boxes import Boxes, Track
from .._boxes.calls import BoxesCall
from .._boxes.numbers import Numbers
from .._core import grammar
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Unpack
from .._core.grammar import Axes, End, Integers, Pair, Widths
from .._core.plan import AFTER, BEFORE
from .._core.sizes import Sizes
from .._engine.cache import remembered
from .._modes import ModeOptions, Modes
from .._padding.door import Written, enter_or_be_a_node, public
from .lengths import check_not_empty, read_lengths


def _read_widths(sizes: Sizes, ndim: int, pad_width: object, axis: object) -> dict[int, Pair]:
    """The widths of each axis that items have lengths along, in the order given."""
    axes = grammar.chosen_axes(axis, ndim)
    if not axes or 0 in axes:
        raise ValueError(
            f"axis is {grammar.show(axis)}; name the axes that the lengths run along, and not axis "
            "0, which is the batch's"
        )
    widths = grammar.read_widths(sizes, pad_width, axis, ndim)
    return {index: widths.get(index, (0, 0)) for index in axes}


@dataclass
class RepadCall(BoxesCall):
    """Its extent is the lengths."""

    pad_width: object = 0
    side: object = "after"

    extent_name = "lengths"
    size_fields = ("pad_width",)

    def written(self) -> Written:
        keywords = {**self.options, "axis": self.axis, "side": self.side}
        return Written((self.array, self.extent, self.pad_width, self.mode), keywords)

    def with_numbers(self, lib: Adapter, x: Array, numbers: Numbers) -> Array:
        shape = lib.shape(x)
        notes = lib.sizes.noting()
        is_at_end = grammar.choice("side", self.side, "before", "after") == "before"
        widths = remembered(_read_widths, notes, len(shape), self.pad_width, self.axis)
        axes = tuple(widths)
        borders = read_borders(lib, x, axes, self.mode, self.options)
        if borders.computing() is not None:
            raise ValueError(
                f"repad needs a mode that copies cells, and {borders.computing()} computes them; "
                "use unpad_stack and pad_stack for that"
            )
        sizes = [size for axis in axes for size in (shape[axis], *widths[axis])]
        tracks = []
        for axis, lengths in zip(axes, read_lengths(lib, notes, x, numbers, axes), strict=True):
            sides = [side for side in (BEFORE, AFTER) if not lib.sizes.equal(widths[axis][side], 0)]
            if not lib.sizes.equal(shape[axis], 0):
                sides.append(BEFORE if is_at_end else AFTER)
            check_not_empty(lengths, borders, axis, sides)
            lengths = lengths.beside(lib, x, *sizes)
            before, after = widths[axis]
            origin = shape[axis] - lengths.array if is_at_end else 0
            length = before + shape[axis] + after
            tracks.append(Track(axis, length, -before - origin, origin, lengths.array))
        boxes = Boxes(shape[0], tuple(tracks), lengths.on_host, sample_axis=0)
        result = moving.gather(lib, notes.enforced(x), boxes, borders)
        return lib.finish(result, x, boxes.stacked_shape(shape))


@public(RepadCall)
def repad(
    batch: ArrayT | HostValues,
    lengths: Integers,
    pad_width: Widths = 0,
    mode: Modes = "constant",
    *,
    axis: Axes = 1,
    side: End = "after",
    **options: Unpack[ModeOptions],
) -> ArrayT:
    """Pad each item of a padded batch again, from its true end. The old padding is never read.

    Examples
    --------
    >>> import anypad
    >>> anypad.repad([[1, 2, 3, 4], [5, 6, 0, 0]], [4, 2], 1, "edge")
    array([[1, 1, 2, 3, 4, 4],
           [5, 5, 6, 6, 6, 6]])
    >>> anypad.repad([[9, 1, 2], [9, 9, 3]], [2, 1], side="before")
    array([[0, 1, 2],
           [0, 0, 3]])

    Parameters
    ----------
    batch
        An array of any supported library, with the items along axis 0.
    lengths
        How many real cells each item has: integers of shape `(n,)`, or `(n, k)` for k axes. They
        are a list, a NumPy array, or an array of the batch's library, which may be traced.
    pad_width
        As in `pad`: the cells to add around the whole batch, along `axis`.
    mode, **options
        As in `pad`, but only modes that copy cells or fill them.
    axis
        The batch's axes that the lengths run along.
    side
        Where the old padding lies: "after" the real cells, or "before" them.

    Returns
    -------
    array
        A new array with the shape of `pad(batch, pad_width, axis=axis)`, and each real cell where
        `pad` puts it.
    """
    result: ArrayT = enter_or_be_a_node(
        RepadCall, batch, lengths, mode, axis, options, None, pad_width, side
    )
    return result
