"""The one grammar of widths, modes and options: a value, a pair, pairs per axis, or a dict."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from .sizes import Size, Sizes

Pair: TypeAlias = tuple[Any, Any]
# Loose on purpose: any integer-like, any nesting of sequences or arrays, or a dict of those.
Widths: TypeAlias = Any
Axes: TypeAlias = int | Sequence[int] | None


def show(value: object) -> str:
    """A value for an error message, cut short."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def items(value: Any) -> list[Any] | None:
    """The entries of a sequence or array, or None for a single value."""
    if isinstance(value, (tuple, list, range)):
        return list(value)
    if value is None or isinstance(value, (int, float, str)):
        return None
    shape: Any = getattr(value, "shape", ())
    if not isinstance(shape, Sequence) and not hasattr(shape, "rank"):
        return None
    if len(shape) == 0:
        return None
    if hasattr(value, "__array_namespace__"):
        return [value[i, ...] for i in range(shape[0])]
    return value.tolist() if hasattr(value, "iloc") else [value[i] for i in range(shape[0])]


def integer(name: str, value: Any, sizes: Sizes | None = None) -> Size:
    """An int from any spelling of one. With `sizes`, that library's symbols pass too."""
    if type(value) is int:
        return value
    symbol = None if sizes is None else sizes.symbol(value)
    if symbol is not None:
        return symbol
    dtype = str(getattr(value, "dtype", ""))
    if not isinstance(value, bool) and "bool" not in dtype:
        if "int" in dtype and not hasattr(value, "__index__") and items(value) is None:
            return int(value)  # CuPy's 0-d arrays
        try:
            return int(operator.index(value))
        except (TypeError, RuntimeError):
            if "int" in dtype and items(value) is None:
                raise TypeError(
                    f"{name} holds a traced value, {show(value)}, but it decides the result's "
                    "shape; pass Python integers (under jax.jit, list it in static_argnames)"
                ) from None
    raise TypeError(f"{name} must be made of integers, but holds {show(value)}")


def positive(name: str, value: Any, sizes: Sizes | None = None, least: int = 1) -> Size:
    number = integer(name, value, sizes)
    if number < least if sizes is None else sizes.less(number, least):
        raise ValueError(f"{name} is {number}; it must be at least {least}")
    return number


def positives(
    name: str, value: Any, count: int, sizes: Sizes | None = None, least: int = 1
) -> tuple[Size, ...]:
    """A number for each of `count` axes, from one for all or one for each."""
    entries = items(value)
    if entries is not None and len(entries) not in (1, count):
        raise ValueError(
            f"{name} has {len(entries)} entries; give one, or one for each of {count} axes"
        )
    numbers = [positive(name, e, sizes, least) for e in ([value] if entries is None else entries)]
    return tuple(numbers * count if len(numbers) == 1 else numbers)


def read_shape(sizes: Sizes, shape: Any) -> tuple[Size, ...]:
    """A shape whose sizes are ints, symbols, or None where they are unknown."""
    entries = shape.as_list() if hasattr(shape, "as_list") else items(shape)
    if entries is None:
        raise TypeError(f"shape must be a sequence of sizes, but is {show(shape)}")
    unknown = [size is None or (isinstance(size, float) and size != size) for size in entries]
    return tuple(
        [
            None if unknown[i] else positive("shape", size, sizes, 0)
            for i, size in enumerate(entries)
        ]
    )


def axis_index(name: str, value: Any, ndim: int) -> int:
    index: int = integer(name, value)
    if not -ndim <= index < ndim:
        raise ValueError(f"{name} names axis {index}, but the array has {ndim} axes")
    # Indexing turns an axis that a compiler made symbolic back into a constant.
    return list(range(ndim))[index]


def chosen_axes(axis: Any, ndim: int, name: str = "axis") -> list[int]:
    """The non-negative axes that `axis=` selects, in the order given."""
    if axis is None:
        return list(range(ndim))
    entries = items(axis)
    axes = [axis_index(name, entry, ndim) for entry in ([axis] if entries is None else entries)]
    if len(set(axes)) != len(axes):
        raise ValueError(f"{name} names an axis twice: {show(axis)}; name each once")
    return axes


def is_bare_pair(value: Any) -> bool:
    entries = items(value)
    return entries is not None and len(entries) == 2 and all(items(e) is None for e in entries)


def _pair(name: str, value: Any) -> Pair:
    entries = items(value)
    if entries is None:
        return value, value
    if len(entries) not in (1, 2) or any(items(entry) is not None for entry in entries):
        raise ValueError(
            f"{name} has {show(value)} for one axis; give one value or a (before, after) pair"
            + _hint(name)
        )
    return entries[0], entries[-1]


def _hint(name: str) -> str:
    if name == "constant_values":
        return ". For a value per channel, use mode=anypad.Constant(value)"
    return ""


def per_axis(name: str, value: Any, axes: list[int], ndim: int) -> dict[int, Pair]:
    """A (before, after) pair for each of `axes` that the value covers."""
    if isinstance(value, Mapping):
        keys = chosen_axes(list(value.keys()), ndim, f"a key of {name}")
        for key in keys:
            if key not in axes:
                raise ValueError(
                    f"{name} names axis {key}, which is not among axis={tuple(axes)}; "
                    "dict keys are always the array's own axes"
                )
        return {key: _pair(name, row) for key, row in zip(keys, value.values(), strict=True)}
    rows = items(value)
    if rows is None or (len(rows) in (1, 2) and all(items(row) is None for row in rows)):
        return dict.fromkeys(axes, _pair(name, value))
    if rows and all(items(row) is None for row in rows):
        raise ValueError(
            f"{name} has {len(rows)} values, {show(value)}; give one value, a (before, after) "
            "pair, a pair per axis, or {axis: value or pair}" + _hint(name)
        )
    if len(rows) == 1:
        return dict.fromkeys(axes, _pair(name, rows[0]))
    if len(rows) != len(axes):
        whose = "the array has" if len(axes) == ndim else "axis= selects"
        raise ValueError(
            f"{name} has {len(rows)} pairs but {whose} {len(axes)} axes; give one pair per axis, "
            "or name axes as in {-1: (before, after)}" + _hint(name)
        )
    return {axis: _pair(name, row) for axis, row in zip(axes, rows, strict=True)}


def read_widths(
    sizes: Sizes, pad_width: Widths, axis: Any, ndim: int, name: str = "pad_width"
) -> tuple[list[int], dict[int, Pair]]:
    """The axes that rows refer to, and the checked widths of the padded ones."""
    axes = chosen_axes(axis, ndim)
    if axis is not None and len(axes) == 2 and is_bare_pair(pad_width):
        a, b = _pair(name, pad_width)
        raise ValueError(
            f"{name}={show(pad_width)} with two axes could mean sides or axes; write "
            f"(({a}, {b}), ({a}, {b})) for sides or (({a}, {a}), ({b}, {b})) for axes"
        )
    # A 0-d array has no axis to pad, but its widths are checked like any other's.
    spare = [] if axes or isinstance(pad_width, Mapping) or items(pad_width) == [] else [-1]
    widths = {}
    for index, pair in per_axis(name, pad_width, axes or spare, ndim).items():
        before, after = integer(name, pair[0], sizes), integer(name, pair[1], sizes)
        if sizes.less(before, 0) or sizes.less(after, 0):
            raise ValueError(
                f"{name} has a negative width, {show(pad_width)}; to crop, use anypad.window, "
                "or anypad.compat for another library's meaning of negative widths"
            )
        if index >= 0 and not (sizes.equal(before, 0) and sizes.equal(after, 0)):
            widths[index] = (before, after)
    return axes, widths
