"""The ways to run a checked call of `conv`: as a local function, or depthwise by a kernel."""

from collections.abc import Callable
from dataclasses import dataclass

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.plan import spans
from .._core.values import is_number
from .._engine.call import Call
from .._engine.job import Prepared
from .._engine.running import look_up
from .._kernels.filters import Filter
from .._modes import is_name_of_no_fill, is_plain_zeros
from .by_kernel import filter_by_kernel, suits_depthwise
from .convolution import Convolution
from .geometry import Geometry
from .libraries import convolutions_of
from .libraries.base import Depthwise
from .local import Borders, Local, padded, planned, zeros
from .products import by_products


def _has_only_zeros(pad: Prepared) -> bool:
    for span in spans(pad.plan):
        if not span.mode.is_fill or span.slot is None:
            return False
        fill = pad.values[span.slot]
        if not is_number(fill) or fill != 0:
            return False
    return True


def adds_only_zeros(lib: Adapter, x: Array, borders: Borders) -> bool:
    """Whether every border cell is 0. If so, the borders have also been checked."""
    widths, mode, axis, options = borders
    if is_plain_zeros(mode, options):
        return True
    if widths and is_name_of_no_fill(mode):
        return False
    entry, _ = look_up("pad", lib, x, Call(x, widths, mode, axis, options))
    request = entry.request
    if request.by_function:
        return False
    if not widths and not request.slots:
        return True
    # Only fills are planned here, so a user's rule is never asked twice.
    for index, pair in widths.items():
        for width, (one, _) in zip(pair, request.sides.get(index, []), strict=False):
            if not one.is_fill and not lib.sizes.equal(width, 0):
                return False
    return _has_only_zeros(planned(lib, x, borders))


@dataclass(frozen=True)
class _OnBlock:
    """Convolves a chunk or a shard that has its halo."""

    spec: Convolution

    def __call__(self, lib: Adapter, block: Array, weight: Array, bias: Array | None) -> Array:
        own = convolutions_of(lib)
        if own.can_convolve(lib, block, self.spec.no_zeros):
            return own.convolve(lib, self.spec, self.spec.no_zeros, block, weight, bias)
        return by_products(lib, self.spec, block, weight, bias)


class Convolving(Local):
    def __init__(
        self, checked: Geometry, borders: Borders, weight: Array, bias: Array | None
    ) -> None:
        self.checked = checked
        self.borders = borders
        self.weight = weight
        self.bias = bias
        self.operands = weight, bias
        self.channels = weight.shape[0]

    def geometry(self) -> Convolution:
        return self.checked.spec

    def on_block(self) -> Callable[..., Array]:
        return _OnBlock(self.checked.spec)

    def on_whole(self, lib: Adapter, x: Array, add_borders: Callable[[Array], Array]) -> Array:
        checked = self.checked
        needs_no_copy = checked.zeros is not None or not checked.widths
        if not needs_no_copy or not adds_only_zeros(lib, x, self.borders):
            return self._on_padded(lib, x, add_borders(x))
        if checked.own is None or checked.zeros is None:
            return self._on_padded(lib, x, x)
        return checked.own.convolve(lib, checked.spec, checked.zeros, x, self.weight, self.bias)

    def _on_padded(self, lib: Adapter, x: Array, cells: Array) -> Array:
        spec = self.checked.spec
        if self.checked.own is not None:
            return self.checked.own.convolve(
                lib, spec, spec.no_zeros, cells, self.weight, self.bias
            )
        result = by_products(lib, spec, cells, self.weight, self.bias)
        return lib.finish(result, x, lib.shape(result))

    def depthwise(self, lib: Adapter, x: Array) -> Array | None:
        """The convolution by a kernel, with its borders built in if that can make them, or None.

        For autograd it saves the very arrays that `on_whole` would, which a checkpoint may run in
        its place: the input within even zeros, and else the padded copy, with channels first.
        """
        spec = self.checked.spec
        borders = self.borders
        last = spec.axes[-1]
        row = x.shape[last] - self.checked.least[last] + 1
        within_zeros = not borders.widths or is_plain_zeros(borders.mode, borders.options)
        layer = Depthwise(x, self.weight, self.bias, spec.channel_axis, row, within_zeros)
        if lib.memory is None or not suits_depthwise(lib, layer):
            return None
        tracked = lib.memory.tracked(x, self.weight, self.bias)
        if tracked and spec.order != tuple(range(len(spec.axes) + 2)):
            return None
        axes = (spec.channel_axis, None, *spec.axes)
        filters = (Filter(self.weight, axes, (None, None, *spec.dilation)),)
        result = filter_by_kernel(lib, x, borders, filters, self.bias)
        if result is not None:
            return result
        is_even = all(before == after for before, after in borders.widths.values())
        if tracked and is_even and adds_only_zeros(lib, x, borders):
            return filter_by_kernel(lib, x, zeros(borders.widths), filters, self.bias)
        cells = padded(x, borders)
        result = filter_by_kernel(lib, cells, zeros({}), filters, self.bias)
        return self._on_padded(lib, x, cells) if result is None else result
