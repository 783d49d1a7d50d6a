"""`stitch`."""

from dataclasses import dataclass

from .._adapters import adapter_for
from .._boxes import by_kernel, indices, moving
from .._boxes.boxes import Boxes
from .._boxes.calls import BoxesCall
from .._boxes.numbers import Numbers
from .._core import grammar
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues
from .._core.dtypes import INEXACT
from .._core.grammar import Axes, Integers
from .._core.operations import cast, computable
from .._core.planner import check_size
from .._core.sizes import Shape, Sizes
from .._core.values import as_operand
from .._engine import targets
from .._padding.door import Written, enter_or_be_a_node, public, unless_none
from .starts import as_one_array, boxes_of, placed_axes


def _whole_shape(sizes: Sizes, shape: object, patch: Shape, axes: list[int]) -> Shape:
    """The result's shape, from all of it or from its sizes along the axes."""
    count = len(grammar.entries("shape", shape))
    given = grammar.positives("shape", shape, count, sizes, least=0)
    if count == len(patch):
        return given
    if count != len(axes):
        raise ValueError(
            f"shape is {grammar.show(shape)}; give a size for each of a patch's {len(patch)} axes, "
            f"or for each of axes {tuple(axes)}"
        )
    whole = list(patch)
    for axis, size in zip(axes, given, strict=True):
        whole[axis] = size
    return tuple(whole)


def _read_weight(lib: Adapter, weight: object, cells: Array) -> Array:
    """The weight, with the rank of one patch."""
    array = lib.unsharded(as_operand(lib, "weight", 1 if weight is None else weight, cells))
    patch = lib.shape(cells)[1:]
    own = lib.shape(array)
    shape = (1,) * (len(patch) - len(own)) + own
    pairs = zip(shape, patch, strict=False)
    spread = tuple([whole if lib.sizes.equal(size, 1) else size for size, whole in pairs])
    if len(own) > len(patch) or lib.sizes.differ(spread, patch):
        raise ValueError(
            f"weight has shape {own}, which does not broadcast to one patch's, {patch}; add axes "
            "of length 1 to line it up"
        )
    return lib.xp.reshape(array, shape)


def _by_kernel(
    lib: Adapter, cells: Array, weight: Array, boxes: Boxes, shape: Shape
) -> Array | None:
    memory = lib.memory
    if memory is None or not boxes.on_host or memory.tracked(cells, weight):
        return None
    if memory.place(cells) != "host" or memory.place(weight) != "host":
        return None
    weights = memory.new(cells, lib.shape(cells)[1:])
    weights[...] = weight
    if not moving.is_in_c_order(lib, cells):
        cells = memory.arranged(cells, tuple(range(cells.ndim)))
    result = memory.new(cells, shape)
    borders = moving.in_zeros(lib, result, boxes)
    return by_kernel.offer("stitch", lib, result, boxes, borders, cells, weights)


def _by_sums(lib: Adapter, cells: Array, weight: Array, boxes: Boxes, shape: Shape) -> Array:
    if lib.sizes.any_zero(shape):  # JAX would move an empty quotient to its default device.
        return moving.spread(lib, cells, boxes, shape, "constant")
    if lib.may_differentiate(weight):  # A NaN that is dropped must not reach the weight's gradient.
        inside = indices.mask(lib, boxes, cells)
        spread_axes = [slice(None) if axis in boxes.axes() else None for axis in range(len(shape))]
        cells = lib.xp.where(inside[(slice(None), *spread_axes)], cells, lib.convert(0, cells))
    sums = moving.spread(lib, cells * weight, boxes, shape, "constant")
    # Along an axis of channels, one sum of the weights serves them all.
    weights_shape = list(lib.shape(weight))
    for track in boxes.tracks:
        weights_shape[track.axis] = shape[track.axis]
    weights = lib.xp.broadcast_to(weight, boxes.stacked_shape(tuple(weights_shape)))
    weight_sums = moving.spread(lib, weights, boxes, tuple(weights_shape), "constant")
    zero = lib.convert(0, cells)
    is_bare = weight_sums == zero
    divisor = lib.xp.where(is_bare, lib.convert(1, cells), weight_sums)
    return lib.xp.where(is_bare, zero, sums / divisor)


@dataclass
class StitchCall(BoxesCall):
    """Its array is the patches, and its extent is their starts."""

    shape: object = None
    weight: object = None

    extent_name = "starts"
    operand_fields = ("weight",)
    size_fields = ("shape",)

    def written(self) -> Written:
        keywords = unless_none(axis=self.axis, weight=self.weight)
        return Written((self.array, self.extent, self.shape), keywords)

    def accepted(self, known: Adapter | None) -> tuple[Adapter, Array]:
        return adapter_for(as_one_array(self.array))

    def on_masked(self, lib: Adapter, x: Array) -> object:
        targets.refuse_mask("stitch")

    def with_numbers(self, lib: Adapter, x: Array, numbers: Numbers) -> Array:
        dtype = lib.dtype(x)
        if dtype.kind not in INEXACT:
            raise TypeError(
                f"patches are {dtype.name}, which holds no mean; convert them to floats"
            )
        patch = lib.shape(x)[1:]
        sizes_given = len(grammar.entries("shape", self.shape))
        axes = placed_axes(numbers, self.axis, len(patch), min(sizes_given, len(patch)))
        shape = _whole_shape(lib.sizes, self.shape, patch, axes)
        check_size(lib.sizes, shape, dtype)
        notes = lib.sizes.noting()
        boxes = boxes_of(lib, notes, x, shape, numbers, axes)
        cells = computable(lib, notes.enforced(x))
        weight = _read_weight(lib, self.weight, cells)
        result = _by_kernel(lib, cells, weight, boxes, shape)
        if result is None:
            result = _by_sums(lib, cells, weight, boxes, shape)
        return cast(lib, result, x)


@public(StitchCall)
def stitch(
    patches: ArrayT | HostValues,
    starts: Integers,
    shape: object,
    *,
    axis: Axes = None,
    weight: object = None,
) -> ArrayT:
    """Put patches back together. Where they overlap, a cell is their weighted mean.

    Examples
    --------
    >>> import anypad
    >>> anypad.stitch([[1.0, 2.0], [6.0, 8.0]], [0, 1], (4,))
    array([1., 4., 8., 0.])
    >>> anypad.stitch([[1.0, 2.0], [6.0, 8.0]], [0, 1], (4,), weight=[3, 1])
    array([1., 5., 8., 0.])

    Parameters
    ----------
    patches
        A floating or complex array with the patches along axis 0, or a list of them.
    starts
        As in `patches`: where the first cell of each patch goes. Cells outside are dropped.
    shape
        The result's shape, or only its sizes along the axes of a start.
    axis
        The result's axes that a start's numbers refer to. By default, they are the last ones.
    weight
        An array that broadcasts against one patch. By default, all cells weigh the same.

    Returns
    -------
    array
        A new array in C order, with the patches' library, dtype and device. A cell of no weight is
        0.
    """
    result: ArrayT = enter_or_be_a_node(
        StitchCall, patches, starts, "constant", axis, {}, None, shape, weight
    )
    return result
