"""The maximum, mean, median and minimum of the cells nearest to one side."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import ARITHMETIC, INEXACT, INTEGER, Dtype, working
from .._core.grammar import integer
from .._core.mode import Mode, Reducer, Reduction, Share
from .._core.operations import astype, computable, multiplier, total
from .._core.plan import Span
from .._core.sizes import Size
from . import integers
from .borders import long_total
from .ranges import in_range

_COST_OF_SORTING = 16  # about how many cells can be copied in the time that it takes to sort one


@dataclass(unsafe_hash=True)
class Statistic(Mode):
    """Each lane's border repeats one number, which is made from the cells nearest to it."""

    length: int | None = None  # how many of the nearest cells count, if not all

    function: ClassVar[str]  # NumPy's name for it
    reducer: ClassVar[Reducer | None] = None
    option = "stat_length"
    uniform = True

    @property
    def same_on_both_sides(self) -> bool:
        return self.length is None

    def configured(self, setting: object) -> Mode:
        is_single = getattr(setting, "shape", None) == ()
        if is_single and hasattr(setting, "__array_interface__") and hasattr(setting, "item"):
            setting = setting.item()
        if isinstance(setting, float) and abs(setting) < math.inf:
            setting = round(setting)  # as NumPy does
        length = None if setting is None else integer("stat_length", setting)
        if length is not None and length < 0:
            raise ValueError(f"stat_length is {length}; it must not be negative")
        return type(self)(self.label, length)

    def check_dtype(self, dtype: Dtype) -> None:
        super().check_dtype(dtype)
        if self.length == 0 and not (dtype.kind in INEXACT and dtype.has_nan):
            raise ValueError(
                f"stat_length is 0, so {self.label} gives NaN, which {dtype.name} cannot hold"
            )

    def depth(self, span: Span) -> int:
        return int(span.size) if self.length is None else max(self.length, 1)

    def reduction(self) -> Reduction | None:
        if self.reducer is None or self.length == 0:
            return None
        return Reduction(self.reducer, self.length)

    def nearest(self, lib: Adapter, span: Span) -> tuple[Size, Size]:
        """The start and the count of the cells that it is taken over."""
        if self.length is None:
            return 0, span.size
        # This is the smaller of the two, in steps that a symbolic size can take.
        count = self.length + span.size - lib.sizes.larger(self.length, span.size)
        start = span.size - count if span.side else 0
        return start, count

    def border(self, lib: Adapter, x: Array, span: Span, value: object) -> Array:
        if self.length == 0:
            return lib.convert(math.nan, x)
        axis = span.axis
        start, count = self.nearest(lib, span)
        if self.length is not None and lib.sizes.static(count):
            x = lib.cut(x, axis, start, start + count)
        elif self.length is not None:  # A view would be compiled anew where it is the whole axis.
            x = lib.xp.take(x, lib.arange(count, x) + start, axis=axis)
        own = lib.own_reduction(self.function, x, axis)
        return self.reduce(lib, x, axis, count) if own is None else own

    @abstractmethod
    def reduce(self, lib: Adapter, x: Array, axis: int, count: Size) -> Array:
        """The statistic of the `count` cells along an axis, which is kept."""


class Mean(Statistic):
    function = "mean"
    reducer = Reducer.MEAN
    kinds = ARITHMETIC
    linear_over = INEXACT

    def reduce(self, lib: Adapter, x: Array, axis: int, count: Size) -> Array:
        dtype = lib.dtype(x)
        if dtype.kind == "bool":  # NumPy stores any nonzero mean as True.
            return lib.xp.max(astype(lib, x, "int8"), axis=axis, keepdims=True) != 0
        if dtype.kind in INTEGER:
            return integers.mean(lib, x, axis, count)
        summed = total(lib, x, axis, working(dtype))
        return summed / multiplier(lib, count, summed)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object) -> list[Share]:
        start, count = self.nearest(lib, span)
        if lib.sizes.equal(count, 0):
            return []
        share = long_total(lib, grad, span.axis) / multiplier(lib, count, grad)
        return [Share(start, start + count, share)]


class _ByOrder(Statistic):
    """A statistic that picks cells by their order, in a dtype that every library can order."""

    linear_over = ()

    def reduce(self, lib: Adapter, x: Array, axis: int, count: Size) -> Array:
        dtype = lib.dtype(x)
        if dtype.kind == "bool":  # NumPy stores a median of one half as True, so 2 stands for it.
            return self.pick(lib, astype(lib, x, "int8") * 2, axis, count) != 0
        if dtype.kind not in INTEGER:
            return self.pick(lib, computable(lib, x), axis, count)
        if dtype.bits == 8 or (dtype.kind == "int" and dtype.bits > 8):
            return self.pick(lib, x, axis, count)
        return integers.narrow(lib, self.pick(lib, integers.widen(lib, x), axis, count), x)

    @abstractmethod
    def pick(self, lib: Adapter, x: Array, axis: int, count: Size) -> Array:
        """`reduce`, for cells that the library can order."""

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object) -> list[Share]:
        raise NotImplementedError(f"{self.label} is not linear")


def _sorted(lib: Adapter, x: Array, axis: int) -> Array:
    if lib.dtype(x).kind != "complex":
        return lib.sort(x, axis)
    x = lib.sort(x, axis, lib.xp.imag(x))
    return lib.sort(x, axis, lib.xp.real(x))


def _keeping_nan(lib: Adapter, result: Array, x: Array, axis: int) -> Array:
    """The result, but NaN for each lane of x that holds one. Sorting alone would hide it."""
    if lib.dtype(x).kind == "complex":
        found = total(lib, lib.xp.where(lib.xp.isnan(x), x, lib.convert(0, x)), axis)
    else:
        found = lib.xp.max(x, axis=axis, keepdims=True)
    return lib.xp.where(lib.xp.isnan(found), found, result)


class Median(_ByOrder):
    function = "median"
    kinds = ARITHMETIC

    def outweighs_a_copy(self, size: int) -> bool:
        return self.length is None or _COST_OF_SORTING * self.length > size

    def pick(self, lib: Adapter, x: Array, axis: int, count: Size) -> Array:
        two = (lib.arange(2, x) + (count - 1)) // 2  # the same cell twice if the count is odd
        middle = lib.xp.take(_sorted(lib, x, axis), two, axis=axis)
        if lib.dtype(x).kind in INTEGER:
            return integers.mean(lib, middle, axis, 2)
        low = lib.cut(middle, axis, 0, 1)
        high = lib.cut(middle, axis, 1, 2)
        between = in_range(lib, lambda a, b: (a + b) / 2, (low, high))
        return _keeping_nan(lib, lib.xp.where(low == high, low, between), x, axis)


class Minimum(_ByOrder):
    function = "min"
    reducer = Reducer.MINIMUM
    kinds = (*ARITHMETIC, "date")

    def check_dtype(self, dtype: Dtype) -> None:
        if self.length == 0:
            raise ValueError(f"stat_length is 0, and {self.label} needs a cell; use 1 or more")
        super().check_dtype(dtype)

    def pick(self, lib: Adapter, x: Array, axis: int, count: Size) -> Array:
        if lib.dtype(x).kind != "complex":
            extreme = lib.xp.max if self.function == "max" else lib.xp.min
            return extreme(x, axis=axis, keepdims=True)
        start = count - 1 if self.function == "max" else 0
        picked = lib.cut(_sorted(lib, x, axis), axis, start, start + 1)
        return _keeping_nan(lib, picked, x, axis)


class Maximum(Minimum):
    function = "max"
    reducer = Reducer.MAXIMUM


NAMED: dict[str, Mode] = {
    "maximum": Maximum("mode 'maximum'"),
    "mean": Mean("mode 'mean'"),
    "median": Median("mode 'median'"),
    "minimum": Minimum("mode 'minimum'"),
}
