"""`pad_to`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

from .._adapters import is_cached
from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Unpack
from .._core.fitting import Fit, Larger, Sides
from .._core.grammar import Axes, End, length
from .._core.planner import check_size
from .._core.sizes import INTEGERS, Shape, Sizes
from .._core.sizing import read_fit
from .._engine.cache import remembered
from .._engine.call import Bounds, Options, bounds_of
from .._engine.choice import shortcuts_for
from .._engine.request import brings_arrays_or_code
from .._engine.running import offer_operation, recall
from .._kernels.host import SIZING
from .._kernels.packing import MOST_AXES
from .._modes import ModeOptions, ModeOrFunction, is_function
from .calls import FitCall, MovingCall, PadCall, perform
from .door import PublicCall, Written, enter, enter_or_be_a_node, public, unless_none

_TRAILING = {count: tuple(range(-count, 0)) for count in range(1, MOST_AXES + 1)}
_UNUSUAL = object()  # for axes that only the door can tell. The C index has no key for it.


def axes_as_spelled(
    array: object, size: object, multiple: object, max_size: object = None, buckets: object = None
) -> object:
    """The axes that may change, unchecked, for an ordinary call that has no `axis`."""
    if isinstance(size, (tuple, list)):
        return _TRAILING.get(len(size), _UNUSUAL)
    if isinstance(multiple, (tuple, list)):
        return _TRAILING.get(len(multiple), _UNUSUAL)
    if isinstance(max_size, (tuple, list)):
        return _TRAILING.get(len(max_size), _UNUSUAL)
    if size is None and multiple is None and max_size is None and buckets is None:
        return None
    rank = getattr(array, "ndim", None)
    return _TRAILING[1] if type(rank) is int and rank == 1 else _UNUSUAL


def axes_for_index(fit: Fit, axis: object) -> object:
    """The checked axes, spelled as the C index will see them in the next such call."""
    return _TRAILING.get(len(fit.rows), fit.axes) if fit.has_trailing_axes else axis


def sizing_of(fit: Fit) -> tuple[object, ...]:
    """What the C kernel reads in place of widths."""
    if not fit.rows:
        return ()
    _, goals, steps, limits, buckets, sides, crop_sides = zip(*fit.rows, strict=True)
    return SIZING, goals, steps, sides, fit.odd, fit.larger, crop_sides, limits, buckets


@dataclass
class SizingCall(PublicCall):
    """A call that brings arrays to a size, which is its extent."""

    multiple: object = None
    side: object = "after"
    odd: object = "after"
    larger: object = "raise"
    crop_side: object = None
    max_size: object = None
    buckets: object = None

    more_by_axis = ("multiple", "side", "crop_side")
    size_fields = ("extent", "multiple")

    def fit(self, sizes: Sizes, ndim: int) -> Fit:
        return remembered(
            read_fit,
            sizes,
            ndim,
            self.extent,
            self.multiple,
            self.axis,
            self.side,
            self.odd,
            self.larger,
            self.crop_side,
            self.max_size,
            self.buckets,
        )

    def keywords(self) -> dict[str, object]:
        words = {"side": self.side, "odd": self.odd, "larger": self.larger}
        optional = unless_none(
            multiple=self.multiple,
            crop_side=self.crop_side,
            max_size=self.max_size,
            buckets=self.buckets,
        )
        return {**optional, **words, **super().keywords()}


def known_shape(lib: Adapter, x: Array, axes: list[int]) -> Shape:
    """The shape of an array, which must have a size on those axes."""
    shape = lib.shape(x)
    for axis in axes:
        lib.sizes.check_axis(axis, shape[axis])
    return shape


def fitted(
    lib: Adapter,
    x: Array,
    fit: Fit,
    target: Shape,
    mode: object,
    options: Options,
    out: object = None,
) -> Array:
    """x with the target shape: padded where it is short, and then cropped where it is long."""
    sizes = lib.sizes
    shape = lib.shape(x)
    widths = fit.widths(sizes, shape, target)
    result: Array
    if not fit.may_crop(sizes, shape, target):
        result = perform(PadCall, x, widths, mode, fit.axes, options, out)
    elif is_function(mode):  # It must see whole vectors, so no window can use it.
        grown = {axis: [sizes.larger(width, 0) for width in pair] for axis, pair in widths.items()}
        padded = perform(PadCall, x, grown, mode, fit.axes, options)
        return fitted(lib, padded, fit, target, "constant", {}, out)
    else:
        result = perform(FitCall, x, bounds_of(shape, widths), mode, fit.axes, options, out)
    if not lib.mutable and not sizes.static(*shape):
        # A graph may not see that a size of its own, and the widths, add up to a fixed one.
        result = lib.finish(result, x, target)
    return result


def suits_host_views(lib: Adapter, mode: object, options: Options, out: object) -> bool:
    """Whether a call can do without the library's own arrays."""
    return out is None and not brings_arrays_or_code(lib, mode, options)


class PadToCall(SizingCall, MovingCall):
    def written(self) -> Written:
        return Written((self.array, self.extent, self.mode), self.keywords())

    def bounds(self, shape: Shape) -> Bounds:
        fit = self.fit(INTEGERS, len(shape))
        target = fit.target(INTEGERS, shape)
        fit.check(INTEGERS, "the array", shape, target)
        return bounds_of(shape, fit.widths(INTEGERS, shape, target))

    def along(self, shape: Shape, keys: Mapping[int, Hashable]) -> "PadToCall":
        fit = self.fit(INTEGERS, len(shape))
        target = fit.target(INTEGERS, shape)
        rows = [row for row in fit.rows if row.axis in keys]
        return replace(
            self,
            extent=tuple([target[row.axis] for row in rows]),
            multiple=None,
            axis=tuple([keys[row.axis] for row in rows]),
            side=tuple([row.side for row in rows]),
            crop_side=tuple([row.crop_side for row in rows]),
        )

    def has_rows(self) -> bool:
        by_axis = [self.extent, self.multiple, self.side, self.crop_side]
        return any(length(value) is not None for value in by_axis)

    def row_axes(self, shape: Shape) -> list[int]:
        return self.fit(INTEGERS, len(shape)).axes

    def run(self, lib: Adapter, x: Array) -> Array:
        fit = self.fit(lib.sizes, len(x.shape))
        shape = known_shape(lib, x, fit.axes)
        target = fit.target(lib.sizes, shape)
        fit.check(lib.sizes, "the array", shape, target)
        result = self._on_host(lib, x, fit, target)
        if result is None:
            result = fitted(lib, x, fit, target, self.mode, self.options, self.out)
        return result

    def _on_host(self, lib: Adapter, x: Array, fit: Fit, target: Shape) -> Array | None:
        """The result, if the C kernel can work out the widths, or a compiler can be spared."""
        if lib.memory is not None and is_cached(x):
            axes = axes_for_index(fit, self.axis)
            return offer_operation(
                "pad",
                shortcuts_for,
                lib,
                x,
                sizing_of(fit),
                self.mode,
                axes,
                self.options,
                self.out,
            )
        compiler = lib.compiler
        if compiler is None or not suits_host_views(lib, self.mode, self.options, self.out):
            return None

        def on_view(views: "list[Array]") -> Array:
            (view,) = views
            check_size(INTEGERS, target, lib.dtype(x))
            out = compiler.host_buffer(view, target)
            axes = axes_for_index(fit, self.axis)
            if recall("pad", view, sizing_of(fit), self.mode, axes, self.options, out) is None:
                enter(view, replace(self, array=view, out=out))
            return out

        return compiler.without_compiling(on_view, [x])


@public(PadToCall)
def pad_to(
    array: ArrayT | HostValues,
    size: object = None,
    mode: ModeOrFunction = "constant",
    *,
    multiple: object = None,
    axis: Axes = None,
    side: Sides = "after",
    odd: End = "after",
    larger: Larger = "raise",
    crop_side: Sides | None = None,
    out: ArrayT | None = None,
    **options: Unpack[ModeOptions],
) -> ArrayT:
    """Pad an array to a size or to a multiple, and crop it if that is asked for.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad_to([1, 2, 3], 6, "edge", side="both")
    array([1, 1, 2, 3, 3, 3])
    >>> anypad.pad_to([1, 2, 3], multiple=4, side="before")
    array([0, 1, 2, 3])
    >>> anypad.pad_to([[1, 2, 3]], (2, 2), larger="crop")
    array([[1, 2],
           [0, 0]])

    Parameters
    ----------
    array
        An array of any supported library. Lists become NumPy arrays.
    size
        One size, or one for each axis that may change. With None, an axis has its own.
    mode, **options
        As in `pad`, with an entry for each axis that may change.
    multiple
        One number, or one for each of those axes, to which the size is rounded up.
    axis
        The axes that may change. Without it, a tuple `size` or `multiple` names the trailing
        axes, and one number needs a 1-D array.
    side
        Where cells are added: "after", "before" or "both". One word, one for each axis that may
        change, or `{axis: word}`.
    odd
        With "both", the side that gains or loses the odd cell.
    larger
        What becomes of an axis that is beyond its size: "raise" an error, "keep" it as it is, or
        "crop" it.
    crop_side
        Where cells are cropped, spelled as `side` is. By default, it is the same.
    out
        An array to write into, with the result's shape, dtype and device.

    Returns
    -------
    array
        A new array with the input's library, dtype and device, or `out`.
    """
    result: ArrayT | None = None
    if not compiling():
        axes = axes_as_spelled(array, size, multiple) if axis is None else axis
        sizing = SIZING, size, multiple, side, odd, larger, crop_side, None, None
        result = recall("pad", array, sizing, mode, axes, options, out)
    if result is None:
        result = enter_or_be_a_node(
            PadToCall, array, size, mode, axis, options, out, multiple, side, odd, larger, crop_side
        )
    return result
