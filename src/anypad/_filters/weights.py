"""Reading the `kernel` of `correlate`, and the borders that it needs."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from .._adapters import is_instance
from .._adapters.tracing import compiling
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.fitting import halves
from .._core.grammar import End, chosen_axes, is_bare_pair, key_axes, length, per_axis, show
from .._core.values import as_operand
from .._engine.call import Call
from .._kernels.filters import Filter, halos_of
from .._modes import is_function
from .by_kernel import Filters
from .local import Borders

WeightCheck: TypeAlias = Callable[[str, object, Array], None]  # of a name, a spelling and weights

_MOST_SPELLED = 8  # axes of the weights, for a call that the C index is asked about
_ONES = [(1,) * count for count in range(_MOST_SPELLED + 1)]
_TRAILING = [tuple(range(-count, 0)) for count in range(_MOST_SPELLED + 1)]


def as_spelled(kernel: object, axis: object) -> tuple[object, object]:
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
    spelled = None if compiling() else as_spelled(kernel, axis)[0]
    if not isinstance(spelled, (tuple, list)) or len(spelled) != len(checked):
        return checked
    return checked if any(isinstance(key, str) for key in spelled) else spelled


def _weights(lib: Adapter, name: str, given: Any, x: Array, check: WeightCheck | None) -> Array:
    if given is None or isinstance(given, str):
        raise TypeError(f"{name} is {given!r}; give its weights, as an array or as lists")
    if not compiling() and is_instance(given, "astropy.convolution", "Kernel"):
        given = given.array
    weights = as_operand(lib, name, given, x)
    if not len(weights.shape) or lib.sizes.any_zero(lib.shape(weights)):
        raise ValueError(
            f"{name} has shape {tuple(weights.shape)}; it needs at least one axis, and one tap "
            "along each"
        )
    if any(size is None or isinstance(size, float) for size in weights.shape):
        raise ValueError(f"{name} has shape {weights.shape}; its sizes must be known")
    if check is not None:
        check(name, given, weights)
    return weights


def _read_separable(
    lib: Adapter, x: Array, kernel: Mapping[object, object], axis: object, check: WeightCheck | None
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
        weights = _weights(lib, f"kernel[{spelled}]", given, x, check)
        if len(weights.shape) != 1:
            raise ValueError(
                f"kernel[{spelled}] has shape {tuple(weights.shape)}; each kernel in a dict must "
                "be 1-D, so flatten it"
            )
        filters.append(Filter(weights, (key,), (1,)))
    return axes, tuple(filters)


def _read_dense(
    lib: Adapter, x: Array, kernel: object, axis: object, check: WeightCheck | None
) -> tuple[list[int], Filters]:
    weights = _weights(lib, "kernel", kernel, x, check)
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


def read_filters(
    lib: Adapter, x: Array, call: Call, odd: End, check: WeightCheck | None
) -> tuple[Borders, Filters]:
    """The borders and the filters of a call, whose weights get the dtype and the device of x."""
    if isinstance(call.extent, Mapping):
        axes, filters = _read_separable(lib, x, call.extent, call.axis, check)
    else:
        axes, filters = _read_dense(lib, x, call.extent, call.axis, check)
    widths = {}
    for axis, halo in halos_of(filters).items():
        smaller, larger = halves(halo)
        widths[axis] = (smaller, larger) if odd == "after" else (larger, smaller)
    spelled = _axes_for_index(call.extent, call.axis, axes)
    borders = Borders(widths, call.mode, spelled, call.options)
    if call.axis is None and not is_function(call.mode):
        borders = _over_all_named_axes(borders, len(x.shape))
    return borders, filters
