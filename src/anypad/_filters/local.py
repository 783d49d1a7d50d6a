"""What a filter must say about itself, so that one driver can run it on any array."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import Pair
from .._core.plan import Values
from .._core.shards import Shards
from .._engine.call import Call, Options
from .._engine.executors.boxes import Box
from .._engine.executors.sharded import Blockwise
from .._engine.job import Prepared
from .._engine.running import prepare
from .._padding.calls import PadCall, perform
from .convolution import Convolution


class Borders(NamedTuple):
    """The pad beneath a filter. Only its widths have been checked."""

    widths: dict[int, Pair]
    mode: object
    axis: object
    options: Options


def zeros(widths: dict[int, Pair]) -> Borders:
    return Borders(widths, "constant", None, {})


def padded(x: Array, borders: Borders) -> Array:
    result: Array = perform(PadCall, x, borders.widths, borders.mode, borders.axis, borders.options)
    return result


def planned(lib: Adapter, x: Array, borders: Borders) -> Prepared:
    call = Call(x, borders.widths, borders.mode, borders.axis, borders.options)
    return prepare("pad", lib, x, call)


class Local:
    """A function of a padded array, each cell of whose result is made from a few near cells."""

    operands: tuple[Array | None, ...] = ()  # arrays that every piece needs whole
    channels = 0  # If it mixes the whole channel axis, the number that it makes of it.
    multiples: Mapping[int, int] = {}  # Pieces start at multiples of these.

    # These concern a function that can make its result strip by strip.
    takes_strips = False
    halos: Mapping[int, int] = {}  # how many cells shorter each axis becomes

    def geometry(self) -> Convolution:
        raise NotImplementedError

    def takes_pieces(self, lib: Adapter, x: Array) -> bool:
        """Whether it is known to give the same cells for a piece of x as for the whole."""
        return True

    def on_whole(self, lib: Adapter, x: Array, add_borders: Callable[[Array], Array]) -> Array:
        """The result for an array that is in one piece."""
        raise NotImplementedError

    def on_block(self) -> Callable[..., Array]:
        """A function of an adapter, a shard or a chunk with its halo, and the operands.

        It holds no array, and equals the one for another call that does the same.
        """
        raise NotImplementedError

    def on_shards(self, shards: Shards, exchange: Blockwise, x: Array, values: Values) -> Array:
        """The result, where `exchange` gives each device its block with the halo."""
        return shards.map(replace(exchange, then=self.on_block()), x, values, self.operands)

    def on_chunk(self, lib: Adapter) -> Callable[..., Array]:
        """A function of a chunk with its halo, and the operands. `lib` is that of the chunks."""
        return partial(self.on_block(), lib)

    def suits_strips(self, lib: Adapter, values: Values, out: Array | None) -> bool:
        """Whether strips may be tried with these values and this `out`."""
        return True

    def write_strip(
        self, lib: Adapter, x: Array, piece: Array, box: Box, out: Array | None
    ) -> Array | None:
        """Write a piece's result into a box of `out`, or of a new array, and give that array.

        None says that the function must get the whole padded array after all.
        """
        raise NotImplementedError
