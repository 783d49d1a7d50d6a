"""Ghost cells beyond a pole or a fold: the mirrored cells, from elsewhere on another axis."""

from dataclasses import dataclass, replace

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import EVERY_KIND, SUMMABLE, Dtype
from .._core.grammar import axis_index
from .._core.mode import Mode, Share
from .._core.operations import computable
from .._core.plan import Span
from .._core.sizes import Shape, Size, Sizes, resized
from .copying import WRAP
from .mirrored import Ghosts


@dataclass(unsafe_hash=True)
class Across(Ghosts):
    """Of n cells, j comes from `(j + n/2) % n` at a pole, and `(shift - 1 - j) % p` at a fold."""

    along: int  # It is as the user gave it, until `for_rank` has checked it.
    shift: int | None  # None at a pole
    period: int | None  # p, or None if that is n

    kinds = EVERY_KIND
    linear_over = SUMMABLE
    lanes_alike = False

    @property
    def other_axis(self) -> int:
        return self.along

    def for_rank(self, ndim: int) -> Mode:
        return replace(self, along=axis_index(f"{self.label}'s along", self.along, ndim))

    def for_mask(self) -> Mode:
        return Across(self.label, self.on_node, self.along, self.shift, self.period)

    def check_span(self, sizes: Sizes, span: Span, shape: Shape) -> None:
        if self.along == span.axis:
            raise ValueError(
                f"{self.label} runs along axis {self.along}, so it cannot pad that axis too; give "
                f"a mode for each axis, as in {{latitude: {self.label}(longitude), longitude: "
                "'wrap'}"
            )
        super().check_span(sizes, span, shape)
        count = shape[self.along]
        sizes.check_axis(self.along, count)
        if self.shift is None and sizes.falls_short(0, count % 2, "Pole needs an even size"):
            raise ValueError(
                f"Pole takes its cells from half a turn away, so axis {self.along} needs an even "
                f"size, but has {count} cells"
            )
        rule = "Fold's period must lie within its axis"
        if self.period is not None and sizes.falls_short(count, self.period, rule):
            raise ValueError(
                f"Fold's period is {self.period}, but axis {self.along} has only {count} cells; "
                "give the number of cells after which that axis repeats"
            )

    def _turned(self, lib: Adapter, cells: Array, length: Size) -> Array:
        """One period of cells, in their places along the other axis and repeated to a length.

        Within one period, a second turn undoes the first.
        """
        count = lib.shape(cells)[self.along]
        if self.shift is None:
            skip = count // 2
        else:
            cells = lib.xp.flip(cells, axis=self.along)
            skip = -self.shift % lib.sizes.larger(count, 1)
        # To roll the cells is to take them from the border that wraps after them.
        return WRAP.border(lib, cells, Span(self.along, count, 1, skip, length, length, WRAP, None))

    def _from_sources(self, lib: Adapter, cells: Array) -> Array:
        """The cells that lie across the boundary from these."""
        if lib.sizes.any_zero(lib.shape(cells)):
            return cells
        count = lib.shape(cells)[self.along]
        if self.period is not None:
            cells = lib.cut(cells, self.along, 0, self.period)
        return self._turned(lib, cells, count)

    def _onto_sources(self, lib: Adapter, grad: Array) -> Array:
        """The adjoint of `_from_sources`. A cell beyond the period is the source of none."""
        if self.period is None or lib.sizes.any_zero(lib.shape(grad)):
            return self._from_sources(lib, grad)
        count = lib.shape(grad)[self.along]
        laps = Span(self.along, self.period, 1, 0, count, count, WRAP, None)
        sums = lib.copy(lib.stretch(lib.convert(0, grad), grad, self.along, count))
        for start, stop, cells in WRAP.adjoint(lib, grad, laps):
            sums = lib.accumulate(sums, self.along, start, stop, cells)
        turned = self._turned(lib, lib.cut(sums, self.along, 0, self.period), count)
        lined_up = resized((1,) * len(grad.shape), self.along, count)
        is_source = lib.xp.reshape(lib.arange(count, grad) < self.period, lined_up)
        return lib.xp.where(is_source, turned, lib.convert(0, grad))

    def _signed(self, lib: Adapter, cells: Array, sign: Array) -> Array:
        return cells

    def border(self, lib: Adapter, x: Array, span: Span, value: Array) -> Array:
        return self._signed(lib, self._from_sources(lib, self.mirror.border(lib, x, span)), value)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: Array) -> list[Share]:
        mirrored = self._onto_sources(lib, self._signed(lib, grad, value))
        return self.mirror.adjoint(lib, mirrored, span)


class AcrossWithSign(Across):
    """Its value says which cells change their sign, as a vector's components do."""

    takes_value = True

    @property
    def value_name(self) -> str:
        return f"{self.label}'s sign"

    def check_dtype(self, dtype: Dtype) -> None:
        if dtype.kind not in SUMMABLE:
            raise TypeError(f"{self.value_name} must be 1 for {dtype.name}, which has no sign")

    def _signed(self, lib: Adapter, cells: Array, sign: Array) -> Array:
        # A product would turn a complex infinity into NaN, and let an optimiser train the sign.
        cells = computable(lib, cells)
        sign = computable(lib, sign)
        sign = lib.xp.real(sign) if lib.dtype(sign).kind == "complex" else sign
        return lib.xp.where(sign < 0, -cells, cells)
