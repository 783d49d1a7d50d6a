"""`correlate`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from .._adapters.tracing import compiling, importing
from .._core.adapter import Adapter
from .._core.array import Array, ArrayT, HostValues, Unpack
from .._core.dtypes import INEXACT
from .._core.fitting import halves
from .._core.grammar import (
    Axes,
    choice,
    chosen_axes,
    is_bare_pair,
    key_axes,
    length,
    per_axis,
    show,
)
from .._core.values import as_operand
from .._engine.running import recall
from .._engine.targets import apart_from, check_out_dtype, checked_out, refuse_mask, store
from .._kernels.filters import Filter, halos_of
from .._modes import ModeOptions, ModeOrFunction, is_function
from .._padding.door import PublicCall, Written, enter_or_be_a_node, public
from . import driver, separable
from .by_kernel import Filters, filter_by_kernel
from .correlation import Correlation
from .local import Borders, planned

_MOST_SPELLED = 8  # axes of the weights, for a call that the C index is asked about
_ONES = [(1,) * count for count in range(_MOST_SPELLED + 1)]
_TRAILING = [tuple(range(-count, 0)) for count in range(_MOST_SPELLED + 1)]


def _as_spelled(kernel: object, axis: object) -> tuple[object, object]:
    """The axes and the filters of an ordinary call, unchecked. The C code declines any other.

    A filter is its weights, their axes and their dilation. A `Filter` would take longer to make.
    """
    if type(kernel) is dict and axis is None:
        return tuple(kernel), tuple([(taps, (key,), (1,)) for key, taps in kernel.items()])
    count = getattr(kernel, "ndim", 0)
    row = kernel
    while (type(row) is list or type(row) is tuple) and row and count <= _MOST_SPELLED:
        count += 1
        row = row[0]
    if type(count) is not int or not 0 < count <= _MOST_SPELLED:
        return None, None
    if axis is None:
        axis = _TRAILING[count]
    elif type(axis) is int:
        axis = (axis,)
    return axis, ((kernel, axis, _ONES[count]),)


def _axes_for_index(kernel: object, axis: object, checked: list[int]) -> object:
    """The checked axes, spelled as the C index will see them in the next such call."""
    spelled = None if compiling() else _as_spelled(kernel, axis)[0]
    if not isinstance(spelled, (tuple, list)) or len(spelled) != len(checked):
        return checked
    return checked if any(isinstance(key, str) for key in spelled) else spelled


def _weights(lib: Adapter, name: str, given: object, x: Array) -> Array:
    if given is None or isinstance(given, str):
        raise TypeError(f"{name} is {given!r}; give its weights, as an array or as lists")
    weights = as_operand(lib, name, given, x)
    if not len(weights.shape) or lib.sizes.any_zero(lib.shape(weights)):
        raise ValueError(
            f"{name} has shape {tuple(weights.shape)}; it needs at least one axis, and one tap "
            "along each"
        )
    if any(size is None or isinstance(size, float) for size in weights.shape):
        raise ValueError(f"{name} has shape {weights.shape}; its sizes must be known")
    return weights


def _read_separable(
    lib: Adapter, x: Array, kernel: Mapping[object, object], axis: object
) -> tuple[list[int], Filters]:
    keys = key_axes("kernel", kernel, len(x.shape))
    axes = keys if axis is None else chosen_axes(axis, len(x.shape))
    if not keys:
        raise ValueError("kernel is an empty dict; give {axis: 1-D kernel} for at least one axis")
    filters = []
    for key, (spelled, given) in zip(keys, kernel.items(), strict=True):
        if key not in axes:
            raise ValueError(
                f"kernel names axis {key}, which is not among axis={tuple(axes)}; dict keys are "
                "always the array's own axes"
            )
        weights = _weights(lib, f"kernel[{spelled}]", given, x)
        if len(weights.shape) != 1:
            raise ValueError(
                f"kernel[{spelled}] has shape {tuple(weights.shape)}; each kernel in a dict must "
                "be 1-D, so flatten it"
            )
        filters.append(Filter(weights, (key,), (1,)))
    return axes, tuple(filters)


def _read_dense(lib: Adapter, x: Array, kernel: object, axis: object) -> tuple[list[int], Filters]:
    weights = _weights(lib, "kernel", kernel, x)
    count = len(weights.shape)
    ndim = len(x.shape)
    axes = chosen_axes(axis, ndim)
    if count > ndim or (axis is not None and count != len(axes)):
        has = f"the array has {ndim}" if axis is None else f"axis={show(axis)} names {len(axes)}"
        raise ValueError(
            f"kernel has {count} axes but {has}; give one axis of the array for each of the "
            "kernel's, or {axis: 1-D kernel} for a separable filter"
        )
    return axes[-count:], (Filter(weights, tuple(axes[-count:]), (1,) * count),)


def _over_all_named_axes(borders: Borders, ndim: int) -> Borders:
    """The same borders, where a dict may name axes that the weights do not run along.

    In `correlate(u, {1: taps}, {0: wall, 1: "wrap"})`, the pad is then over all axes. So each
    argument that has a row for each filtered axis becomes a dict.
    """
    given = {"mode": borders.mode, **borders.options}
    own = chosen_axes(borders.axis, ndim)
    dicts = {name: value for name, value in given.items() if isinstance(value, Mapping)}
    named = [axis for name, value in dicts.items() for axis in key_axes(name, value, ndim)]
    if all(axis in own for axis in named):
        return borders
    for name, value in given.items():
        if name not in dicts and length(value) is not None and not is_bare_pair(value):
            given[name] = per_axis(name, value, own, ndim)  # Its rows are the kernel's axes.
    mode = given.pop("mode")
    return Borders(borders.widths, mode, None, given)


def _apart_from_out(lib: Adapter, filters: Filters, out: Array) -> Filters:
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


@dataclass
class CorrelateCall(PublicCall):
    """Its extent is the kernel."""

    odd: object = "after"

    takes_containers = True
    size_fields = ()

    def written(self) -> Written:
        return Written((self.array, self.extent, self.mode), {"odd": self.odd, **self.keywords()})

    def in_container(self) -> object:
        with importing():
            from .._containers.opening import weighted
        return weighted(self, CorrelateCall.again, odd_is_before=self.odd == "before")

    def on_masked(self, lib: Adapter, x: Array) -> Array:
        refuse_mask("correlate")

    def _in_native_order(self, lib: Adapter, x: Array) -> object:
        """Filter a NumPy array whose bytes are swapped, which no kernel can compute in."""
        out = None
        if self.out is not None:
            out = checked_out(lib, self.out, x, lib.shape(x))
            check_out_dtype(out, x)
        swapped: Any = x.dtype
        native = lib.xp.astype(x, swapped.newbyteorder())
        arguments, keywords = replace(self, array=native, out=None).written()
        result: Any = CorrelateCall.function(*arguments, **keywords)
        if out is None:
            return lib.xp.astype(result, x.dtype)
        out[...] = result
        return self.out

    def run(self, lib: Adapter, x: Array) -> object:
        odd = choice("odd", self.odd, "before", "after")
        if lib.dtype(x).kind not in INEXACT:
            raise TypeError(
                "correlate needs a floating or complex array, but this one is "
                f"{lib.dtype(x).name}; convert it first"
            )
        if lib.memory is not None and not getattr(x.dtype, "isnative", True):
            return self._in_native_order(lib, x)
        if isinstance(self.extent, Mapping):
            axes, filters = _read_separable(lib, x, self.extent, self.axis)
        else:
            axes, filters = _read_dense(lib, x, self.extent, self.axis)
        widths = {}
        for axis, halo in halos_of(filters).items():
            smaller, larger = halves(halo)
            widths[axis] = (smaller, larger) if odd == "after" else (larger, smaller)
        spelled = _axes_for_index(self.extent, self.axis, axes)
        borders = Borders(widths, self.mode, spelled, self.options)
        if self.axis is None and not is_function(self.mode):
            borders = _over_all_named_axes(borders, len(x.shape))
        if self.out is None:
            return _filtered(lib, x, borders, filters, None)
        out = checked_out(lib, self.out, x, lib.shape(x))
        check_out_dtype(out, x)
        _filtered(lib, x, borders, _apart_from_out(lib, filters, out), out)
        return self.out


@public(CorrelateCall)
def correlate(
    array: ArrayT | HostValues,
    kernel: object,
    mode: ModeOrFunction = "constant",
    *,
    axis: Axes = None,
    odd: Literal["before", "after"] = "after",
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

    Parameters
    ----------
    array
        A floating or complex array of any supported library.
    kernel
        An array or nested lists, or `{axis: 1-D kernel}` for the outer product of those, which is
        faster. It is cast to the array's dtype, and may be larger than the array.
    mode, **options
        As in `pad`, with a row for each of the kernel's axes. Without `axis`, a dict may name
        other axes too.
    axis
        The array's axis for each of the kernel's; the trailing ones by default.
    odd
        The side on which a kernel of even length reaches one cell further. SciPy's and OpenCV's
        filters have "before".
    out
        An array to write into, with the input's shape, dtype and device.

    Returns
    -------
    A new array with the input's library, dtype and device, or `out`.
    """
    result: ArrayT | None = None
    if not compiling() and type(odd) is str:
        axes, filters = _as_spelled(kernel, axis)
        # They are `FilterOperands` with no bias. `odd` stands for the widths that it decides.
        operands = odd, filters, None
        result = recall("filter", array, operands, mode, axes, options, out)
    if result is None:
        result = enter_or_be_a_node(CorrelateCall, array, kernel, mode, axis, options, out, odd)
    return result
