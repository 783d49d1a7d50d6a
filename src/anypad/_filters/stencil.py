"""`stencil`."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from .._adapters import adapter_for, is_masked
from .._adapters.tracing import importing
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Unpack
from .._core.grammar import (
    Axes,
    Widths,
    chosen_axes,
    entries,
    is_bare_pair,
    key_axes,
    positives,
    read_widths,
    show,
)
from .._core.plan import Values
from .._core.shards import Shards, shard_ranges
from .._core.sizes import INTEGERS, Shape, shrunk
from .._engine.cache import is_literal, remembered
from .._engine.executors.boxes import Box, slices
from .._engine.executors.sharded import Blockwise
from .._engine.targets import checked_out, kind_name
from .._kernels.packing import MOST_AXES
from .._modes import ModeOptions, ModeOrFunction
from .._padding.door import PublicCall, Written, enter, public, unless_none
from .._padding.pad import pad
from .._padding.shapes import padded_shape
from . import driver
from .convolution import Convolution, within
from .local import Borders, Local

Function: TypeAlias = Callable[[Array], Array]

# A tracer's stand-ins have none of the types that these two declare.
_traced_pad: Callable[..., Array] = pad
_traced_shape: Callable[..., object] = padded_shape


def _with_sizes_of(other: Shape, shape: Shape, padded_axes: Collection[int]) -> Shape:
    """A shape, with another's sizes on the axes that are not padded, if that has the same rank."""
    if len(other) != len(shape):
        return shape
    return tuple([size if axis in padded_axes else other[axis] for axis, size in enumerate(shape)])


def _checked(lib: Adapter, fn: Callable[[Array], Any], halos: Mapping[int, int]) -> Function:
    """fn, refusing a result that is not its argument less the borders along the padded axes."""

    def apply(piece: Array) -> Array:
        result: Array = fn(piece)
        if type(result) is not type(piece):
            result = _accepted(lib, result, piece)
        shape = lib.shape(result)
        expected = _with_sizes_of(shape, shrunk(lib.shape(piece), halos), halos)
        if lib.sizes.differ(shape, expected):
            raise ValueError(
                f"fn returned shape {tuple(result.shape)} for an argument of shape "
                f"{tuple(piece.shape)}; it must shrink each padded axis by its two widths and keep "
                f"the rank, as in {expected}. A reduction needs keepdims. If it pools by n cells, "
                "give multiple=n"
            )
        return result

    return apply


def _accepted(lib: Adapter, result: object, piece: Array) -> Array:
    if hasattr(result, "shape"):
        own, array = adapter_for(result)
        if own is lib and is_masked(array) == is_masked(piece):
            return array
    raise TypeError(
        f"fn returned a {type(result).__name__}; it must return an array of its argument's kind "
        f"({kind_name(lib, piece)})"
    )


def _read_multiple(multiple: object, axis: object, ndim: int) -> dict[int, int]:
    """The number for each axis that `multiple` covers."""
    if isinstance(multiple, Mapping):
        axes = key_axes("multiple", multiple, ndim)
        multiple = list(multiple.values())
    else:
        axes = chosen_axes(axis, ndim)
    return dict(zip(axes, positives("multiple", multiple, len(axes)), strict=True))


class _UsersFunction:
    """The function that the user gave, until its recorded steps take its place.

    Containers wrap this, so that they also wrap those steps.
    """

    def __init__(self, fn: Callable[[Any], object]) -> None:
        self.given = fn
        self.current = fn

    def __call__(self, piece: object) -> object:
        return self.current(piece)


class _Stencil(Local):
    """A user's function. With `multiples`, the user says that it is local."""

    def __init__(
        self,
        call: "StencilCall",
        halos: dict[int, int],
        multiples: dict[int, int] | None,
        takes_strips: bool,
    ) -> None:
        self.fn = call.fn
        self.users = call.users
        self.halos = halos
        self.is_said_to_be_local = multiples is not None
        self.multiples = {} if multiples is None else multiples
        self.takes_strips = takes_strips

    def geometry(self) -> Convolution:
        return within(self.halos)

    def takes_pieces(self, lib: Adapter, x: Array) -> bool:
        if self.is_said_to_be_local:
            return True
        with importing():
            from .locality import local_steps
        steps = local_steps(lib, self.users.given, x, self.halos)
        if steps is not None:
            self.users.current = steps
        return steps is not None

    def on_whole(self, lib: Adapter, x: Array, add_borders: Callable[[Array], Array]) -> Array:
        self.users.current = self.users.given  # Strips may have been tried, and undone.
        return _checked(lib, self.fn, self.halos)(add_borders(x))

    def on_chunk(self, lib: Adapter) -> Function:
        return _checked(lib, self.fn, self.halos)

    def on_shards(self, shards: Shards, exchange: Blockwise, x: Array, values: Values) -> Array:
        for axis in shards.counts:
            if axis in self.halos:
                _check_alignment(shards, axis, self.multiples.get(axis, 1))
        apply = _checked(shards.lib, self.fn, self.halos)
        return shards.map_then(exchange, x, values, apply, self.halos)

    def write_strip(
        self, lib: Adapter, x: Array, piece: Array, box: Box, out: Array | None
    ) -> Array | None:
        memory = lib.memory
        assert memory is not None
        result = _checked(lib, self.fn, self.halos)(piece)
        # Autograd would copy the whole gradient once for each write into a shared buffer.
        if memory.tracked(result, out):
            return None
        shape = _with_sizes_of(result.shape, x.shape, self.halos)
        if out is None:
            out = memory.empty(result, shape, memory.order(x))
        if result.dtype != out.dtype or shape != out.shape:
            return None
        out[slices(box, x.ndim)] = result
        return out


def _check_alignment(shards: Shards, axis: int, multiple: int) -> None:
    size = shards.shape[axis]
    count = shards.counts[axis]
    starts = [min(start, size - 1) for start, _ in shard_ranges(size, count)]
    if any(start % multiple for start in starts):
        raise ValueError(
            f"multiple is {multiple} on axis {axis}, but its shards start at {starts}; give the "
            f"axis a multiple of {multiple * count} cells, or do not shard it"
        )


def _padded_axes_as_spelled(pad_width: object, axis: object) -> list[int] | None:
    """For an array of unknown rank. None if all axes are padded, or the widths are traced."""
    if not is_literal(pad_width) or not is_literal(axis):
        return None
    if axis is not None or isinstance(pad_width, Mapping):
        # At twice the highest rank, an axis shows whether it was counted from the end.
        ndim = 2 * MOST_AXES
        widths = read_widths(INTEGERS, pad_width, axis, ndim)
        return [index if index < MOST_AXES else index - ndim for index in widths]
    rows = entries("pad_width", pad_width)
    if len(rows) <= 1 or is_bare_pair(pad_width):
        return None
    return list(read_widths(INTEGERS, pad_width, None, len(rows)))


@dataclass
class StencilCall(PublicCall):
    multiple: object = None
    fn: Callable[[Any], object] = field(kw_only=True)
    users: _UsersFunction = field(kw_only=True)  # It is `fn`, unless a container has wrapped that.

    takes_containers = True
    more_by_axis = ("multiple",)

    def written(self) -> Written:
        keywords = {**unless_none(multiple=self.multiple), **self.keywords()}
        return Written((self.users.given, self.array, self.extent, self.mode), keywords)

    def for_tracer(self) -> object:
        """The tracer is left to follow `fn`, between calls that pad, check and store."""
        padded = _traced_pad(self.array, self.extent, self.mode, axis=self.axis, **self.options)
        result: Array = self.fn(padded)  # type: ignore[assignment]
        restored: Any = _traced_shape(result.shape, self.extent, axis=self.axis)
        require = sys.modules["torch"]._assert  # It is public, and fx keeps it in a graph.
        rule = "fn must shrink each padded axis by its two widths and keep the rank"
        padded_axes = _padded_axes_as_spelled(self.extent, self.axis)
        if padded_axes is None:
            require(restored == padded.shape, rule)
        else:
            require(result.ndim == padded.ndim, rule)
            for axis in padded_axes:
                require(restored[axis] == padded.shape[axis], rule)
        return result if self.out is None else _traced_pad(result, 0, out=self.out)

    def in_container(self) -> object:
        with importing():
            from .._containers.opening import in_pieces
        return in_pieces(self, lambda inner, fn: replace(inner, fn=fn).again(), self.fn)

    def on_masked(self, lib: Adapter, x: Array) -> object:
        return self._run(lib, x, takes_strips=False)

    def run(self, lib: Adapter, x: Array) -> object:
        return self._run(lib, x, takes_strips=True)

    def _run(self, lib: Adapter, x: Array, takes_strips: bool) -> object:
        ndim = len(x.shape)
        widths = remembered(read_widths, lib.sizes, self.extent, self.axis, ndim)
        halos = {axis: widths[axis][0] + widths[axis][1] for axis in sorted(widths)}
        multiples = None
        if self.multiple is not None:
            multiples = _read_multiple(self.multiple, self.axis, ndim)
        out = None
        if self.out is not None:  # Only the function's result will show the other sizes.
            own_shape = lib.shape(self.out) if lib.owns(self.out) else ()
            out = checked_out(lib, self.out, x, _with_sizes_of(own_shape, lib.shape(x), halos))
        borders = Borders(widths, self.mode, self.axis, self.options)
        local = _Stencil(self, halos, multiples, takes_strips)
        result = driver.apply(lib, x, borders, local, out)
        return result if out is None else self.out


@public(StencilCall)
def stencil(
    fn: Callable[[Any], Any],
    array: ArrayT | HostValues,
    pad_width: Widths,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    multiple: int | Sequence[int] | Mapping[Any, int] | None = None,
    out: object = None,
    **options: Unpack[ModeOptions],
) -> ArrayT:
    """`fn(pad(array, ...))`, without the padded copy.

    Examples
    --------
    >>> import anypad
    >>> anypad.stencil(lambda p: p[2:] - p[:-2], [1, 2, 4, 8], 1, "edge")
    array([1, 3, 6, 4])

    Parameters
    ----------
    fn
        A function that shrinks each padded axis by its two widths, and may change the dtype and
        the sizes of the other axes. It may be called many times, so it must not change its
        argument or keep it. If it only slices and computes cell by cell, its steps are repeated on
        pieces of the padded axes. Any other gets those axes whole, unless `multiple` is given.
    array, pad_width, mode, axis, **options
        As in `pad`.
    multiple
        Says that `fn` gives the same cells for any piece that starts at a multiple of this: 1 for
        most, or the size of a pool. One number, one for each of `axis`, or `{axis: number}`.
    out
        An array to write into, with the result's shape and the dtype that `fn` returns.

    Returns
    -------
    array
        An array with the input's sizes on the padded axes, or `out`.
    """
    if not callable(fn):
        raise TypeError(f"fn is {show(fn)}; give the function first, and then the array")
    users = _UsersFunction(fn)
    call = StencilCall(array, pad_width, mode, axis, options, out, multiple, fn=users, users=users)
    result: ArrayT = enter(array, call)
    return result
