"""Some filters as a local function, for the calls of `correlate` that no kernel takes whole."""

from collections.abc import Callable
from dataclasses import dataclass

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import Values
from .._core.sizes import shrunk
from .._engine.executors.boxes import Box, slices
from .._kernels.filters import Filter, TapLayout, halos_of
from .by_kernel import Filters, unpadded
from .convolution import Convolution, within
from .local import Local
from .missing import without_missing


def _filtered(
    lib: Adapter, piece: Array, filters: Filters, skips_nan: bool, out: Array | None = None
) -> Array:
    if skips_nan:
        return without_missing(lib, piece, filters, out)
    return unpadded(lib, piece, filters, out)


@dataclass(frozen=True)
class _OnBlock:
    """Filters a chunk or a shard. It holds the filters less their weights."""

    layouts: tuple[TapLayout, ...]
    skips_nan: bool

    def __call__(self, lib: Adapter, block: Array, *weights: Array) -> Array:
        pairs = zip(weights, self.layouts, strict=True)
        filters = [Filter(taps, axes, dilation) for taps, (axes, dilation) in pairs]
        return _filtered(lib, block, tuple(filters), self.skips_nan)


class Correlation(Local):
    def __init__(self, filters: Filters, takes_strips: bool, skips_nan: bool = False) -> None:
        self.skips_nan = skips_nan
        self.filters = filters
        self.operands = tuple([one.weights for one in filters])
        self.takes_strips = takes_strips
        self.halos = {axis: halo for axis, halo in halos_of(filters).items() if halo}

    def geometry(self) -> Convolution:
        return within(halos_of(self.filters))

    def on_whole(self, lib: Adapter, x: Array, add_borders: Callable[[Array], Array]) -> Array:
        padded = add_borders(x)
        result = _filtered(lib, padded, self.filters, self.skips_nan)
        if lib.is_sharded(x):
            return result
        return lib.finish(result, x, shrunk(lib.shape(padded), self.halos))

    def on_block(self) -> Callable[..., Array]:
        return _OnBlock(tuple([(one.axes, one.dilation) for one in self.filters]), self.skips_nan)

    def suits_strips(self, lib: Adapter, values: Values, out: Array | None) -> bool:
        memory = lib.memory
        assert memory is not None
        arrays = [array for array in (*self.operands, *values, out) if lib.owns(array)]
        return not memory.tracked(*arrays) and all(map(memory.place, arrays))

    def write_strip(
        self, lib: Adapter, x: Array, piece: Array, box: Box, out: Array | None
    ) -> Array:
        assert lib.memory is not None
        if out is None:
            out = lib.memory.empty(x, x.shape)
        _filtered(lib, piece, self.filters, self.skips_nan, out[slices(box, x.ndim)])
        return out
