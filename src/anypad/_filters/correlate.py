"""`correlate`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from .._adapters.tracing import compiling, importing
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Unpack
from .._core.casting import as_dtype, dtype_for_graph
from .._core.dtypes import INEXACT
from .._core.grammar import Axes, End, choice, flag
from .._engine.running import recall
from .._engine.targets import apart_from, check_out_dtype, checked_out, store
from .._kernels.filters import Filter
from .._modes import ModeOptions, ModeOrFunction
from .._padding.door import PublicCall, Written, enter_or_be_a_node, public, unless_none
from . import driver, separable
from .by_kernel import Filters, filter_by_kernel
from .conversion import (
    Casts,
    as_result,
    converted_by_kernel,
    index_name,
    read_casts,
    stand_in,
)
from .correlation import Correlation
from .local import Borders, planned, zeros
from .missing import check_sum, may_spread_nan, padded_apart_from_nan
from .weights import as_spelled, read_filters


def _apart_from_out(lib: Adapter, filters: Filters, out: Array | None) -> Filters:
    if out is None:
        return filters
    apart = apart_from(lib, [one.weights for one in filters], out)
    pairs = zip(filters, apart, strict=True)
    return tuple([Filter(weights, one.axes, one.dilation) for one, weights in pairs])


def _filtered(
    lib: Adapter, x: Array, borders: Borders, filters: Filters, out: Array | None
) -> Array:
    result = filter_by_kernel(lib, x, borders, filters, None, out)
    if result is not None:
        return result
    correlation = Correlation(filters, takes_strips=True)
    if len(filters) == 1:
        return driver.apply(lib, x, borders, correlation, out)
    pad = planned(lib, x, borders)
    result = separable.in_turn(lib, x, pad, filters)
    if result is None:
        return driver.apply_planned(lib, x, pad, correlation, out)
    return result if out is None else store(lib, out, result)


def _without_missing(
    lib: Adapter, x: Array, borders: Borders, filters: Filters, out: Array | None
) -> Array:
    if may_spread_nan(lib, x, borders):
        x = padded_apart_from_nan(lib, x, borders)
        borders = zeros({})
    correlation = Correlation(filters, takes_strips=True, skips_nan=True)
    return driver.apply(lib, x, borders, correlation, out)


@dataclass
class CorrelateCall(PublicCall):
    """Its extent is the kernel."""

    odd: object = "after"
    dtype: object = None
    skip_nan: object = False

    takes_containers = True
    size_fields = ()

    def written(self) -> Written:
        keywords = {"odd": self.odd, **unless_none(dtype=self.dtype), **self.keywords()}
        if self.skip_nan is not False:
            keywords["skip_nan"] = self.skip_nan
        return Written((self.array, self.extent, self.mode), keywords)

    def in_container(self) -> object:
        with importing():
            from .._containers.opening import weighted
        return weighted(self, CorrelateCall.again, odd_is_before=self.odd == "before")

    def on_masked(self, lib: Adapter, x: Array) -> object:
        """Masked cells are filtered as NaN, and the NaN cells of the result are masked."""
        with importing():
            from .._adapters import masked
            from .._containers.opening import with_masked_fills_as_nan
        if not flag("skip_nan", self.skip_nan):
            raise ValueError(
                "correlate has no meaning for a masked array's mask; give skip_nan=True to leave "
                "masked cells out, or use array.filled() first"
            )
        data, mask = masked.data_and_mask(x)
        casts = self._casts(lib, data)
        out = self._checked_out(lib, x, casts.result.native)
        cells = as_dtype(lib, data, casts.working)
        if mask is not None:
            cells = masked.with_nan(cells, mask)
        on_floats = replace(self, array=cells, out=None, dtype=None)
        floats = with_masked_fills_as_nan(on_floats).again()
        result = masked.joined(as_result(lib, floats, casts), lib.xp.isnan(floats), x)
        if out is None:
            return result
        store(lib, out, result)
        return self.out

    def _casts(self, lib: Adapter, x: Array) -> Casts:
        skips_nan = flag("skip_nan", self.skip_nan)
        name = "" if compiling() else index_name(self.dtype, self.skip_nan)
        return read_casts(lib, x, self.dtype, skips_nan, name)

    def _checked_out(self, lib: Adapter, x: Array, dtype: object) -> Array | None:
        if self.out is None:
            return None
        out = checked_out(lib, self.out, x, lib.shape(x))
        check_out_dtype(out, dtype)
        return out

    def _converted(self, lib: Adapter, x: Array, odd: End) -> Array:
        """The result of a call that has `dtype` or `skip_nan`, or whose array needs one."""
        casts = self._casts(lib, x)
        skips_nan = casts.skips_nan
        out = self._checked_out(lib, x, casts.result.native)
        like = stand_in(lib, x, casts)
        floats = as_dtype(lib, x, casts.working) if like is None else like
        check = partial(check_sum, lib, casts.result.info) if skips_nan else None
        borders, filters = read_filters(lib, floats, self, odd, check)
        filters = _apart_from_out(lib, filters, out)
        if like is not None:
            result = converted_by_kernel(lib, x, like, borders, filters, casts, out)
            if result is not None:
                return result
            floats = as_dtype(lib, x, casts.working)

        target = out if out is not None and out.dtype == floats.dtype else None
        if skips_nan:
            result = _without_missing(lib, floats, borders, filters, target)
        else:
            result = _filtered(lib, floats, borders, filters, target)
        if target is not None:
            return target
        result = as_result(lib, result, casts)
        if out is not None:
            return store(lib, out, result)
        is_one_array = lib.chunks is None and not lib.is_sharded(x)
        return lib.finish(result, x, lib.shape(x)) if is_one_array else result

    def run(self, lib: Adapter, x: Array) -> object:
        odd: End = choice("odd", self.odd, "before", "after")
        is_plain = self.dtype is None and self.skip_nan is False and lib.dtype(x).kind in INEXACT
        has_swapped_bytes = lib.memory is not None and not getattr(x.dtype, "isnative", True)
        if is_plain and not has_swapped_bytes:
            borders, filters = read_filters(lib, x, self, odd, check=None)
            out = self._checked_out(lib, x, x.dtype)
            result = _filtered(lib, x, borders, _apart_from_out(lib, filters, out), out)
        else:
            result = self._converted(lib, x, odd)
        return result if self.out is None else self.out


@public(CorrelateCall)
def correlate(
    array: ArrayT | HostValues,
    kernel: object,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    odd: Literal["before", "after"] = "after",
    dtype: object = None,
    skip_nan: bool = False,
    out: ArrayT | None = None,
    **options: Unpack[ModeOptions],
) -> ArrayT:
    """Filter an array, with any boundary. The result has the array's shape.

    It is the correlation of `pad(array, widths.same(...), mode)` with the kernel, wherever that
    fits whole. The kernel is not flipped, and every tap counts: a NaN under a zero gives NaN.

    Examples
    --------
    >>> import anypad
    >>> anypad.correlate([1.0, 2.0, 4.0, 8.0], [1, -2, 1], "wrap")
    array([  8.,   1.,   2., -11.])
    >>> anypad.correlate([[0.0, 4.0], [8.0, 0.0]], {0: [1, 1], 1: [0.5, 0.5]}, "edge")
    array([[6., 4.],
           [8., 0.]])
    >>> anypad.correlate([10, 20, 200], [0.5, 1, 0.25], "edge", dtype="uint8")
    array([ 20,  75, 255], dtype=uint8)
    >>> nan = float("nan")
    >>> anypad.correlate([1, nan, 4, 8], [1 / 3] * 3, constant_values=nan, skip_nan=True)
    array([1. , 2.5, 6. , 6. ])

    Parameters
    ----------
    array
        An array of any supported library. One of integers or booleans needs `dtype`, and a masked
        one needs `skip_nan`.
    kernel
        An array, nested lists or one of astropy's kernels, or `{axis: 1-D kernel}` for the outer
        product of those, which is faster. It is cast to the floats that the filter computes in,
        and may be larger than the array.
    mode, **options
        As in `pad`, with an entry for each of the kernel's axes. Without `axis`, a dict may name
        other axes too.
    axis
        The array's axis for each of the kernel's; the trailing ones by default.
    odd
        The side on which a kernel of even length reaches one cell further. SciPy's and OpenCV's
        filters have "before".
    dtype
        The result's, as a dtype or its name; by default the array's. The array is filtered as
        floats. An integer result is rounded half to even and clipped, and NaN becomes 0.
    skip_nan
        Whether NaN and masked cells count for nothing. Each result is then scaled by the kernel's
        sum over the sum of the taps that counted, and is NaN if those sum to 0.
    out
        An array to write into, with the result's shape, dtype and device.

    Returns
    -------
    array
        A new array with the input's library and device, or `out`.
    """
    result: ArrayT | None = None
    if compiling():
        dtype = None if dtype is None else dtype_for_graph(dtype)
    elif type(odd) is str:
        axes, filters = as_spelled(kernel, axis)
        # They are `FilterOperands` with no bias. `odd` stands for the widths that it decides.
        operands = odd, filters, None
        name = "filter" if dtype is None and skip_nan is False else index_name(dtype, skip_nan)
        result = recall(name, array, operands, mode, axes, options, out)
    if result is None:
        result = enter_or_be_a_node(
            CorrelateCall, array, kernel, mode, axis, options, out, odd, dtype, skip_nan
        )
    return result
