"""The one grammar of widths, modes and options: a value, a pair, pairs per axis, or a dict."""

import operator
from collections import UserString
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Number
from typing import Any, Literal, SupportsIndex, TypeAlias, TypeGuard, TypeVar

from .array import Shaped
from .sizes import INTEGERS, PartialShape, Shape, Size, Sizes

Pair: TypeAlias = tuple[Size, Size]  # widths before and after an axis, or a start and a stop
_Width: TypeAlias = SupportsIndex | Shaped  # An array stands for one number, or for rows of them.
_Row: TypeAlias = _Width | Sequence[_Width]
# A key is an axis's number or its name. No narrower key type would accept a user's dict[int, ...].
Widths: TypeAlias = _Width | Sequence[_Row] | Mapping[Any, _Row]
Integers: TypeAlias = Shaped | Sequence[_Row]  # starts, lengths or offsets
Axes: TypeAlias = int | str | Sequence[int | str] | None  # Only a container has names.
End: TypeAlias = Literal["before", "after"]  # of an axis
Word = TypeVar("Word", bound=str)

NO_NEGATIVE_WIDTH = "a pad takes no negative width, and no axis that is beyond its size"
MOST_ENTRIES = 512  # two for each axis, in the library that allows the most

# These count as one value, even if they can be indexed.
_SINGLE = (int, float, str, bytes, bytearray, UserString, type, Number)
_FARTHEST_BOUND = 2**61
_NO_AXIS = -1  # stands in for an axis where there is none, so that widths are still checked
_MOST_SHOWN_BITS = 1024  # Python may refuse to print a longer integer.
_MOST_SHOWN_CHARACTERS = 80


def show(value: object) -> str:
    """A value for an error message, cut short."""
    if isinstance(value, int) and value.bit_length() > _MOST_SHOWN_BITS:
        return "a huge integer"
    text = repr(value)
    if len(text) <= _MOST_SHOWN_CHARACTERS:
        return text
    return text[: _MOST_SHOWN_CHARACTERS - len("...")] + "..."


def length(value: Any) -> int | None:
    """How many entries a sequence or an array has. None for a single value, which text is."""
    if isinstance(value, (tuple, list)):
        return len(value)
    if type(value) is dict:  # PyTorch 2.16 cannot guard the `hasattr` of one.
        return None
    if value is None or isinstance(value, _SINGLE) or not hasattr(value, "__getitem__"):
        return None
    if hasattr(value, "_anypad_mode"):  # A rule is one mode, whatever else it may be.
        return None
    shape: Any = getattr(value, "shape", None)
    if isinstance(shape, Sequence) or hasattr(shape, "rank"):  # TensorFlow's is no Sequence.
        return shape[0] if len(shape) > 0 else None
    if isinstance(value, Sequence) or hasattr(value, "as_list"):  # or one of TensorFlow's shapes
        return len(value)
    return None


def is_listed(value: object) -> bool:
    """Whether it is a sequence, and not an array."""
    return length(value) is not None and not hasattr(value, "shape")


def defines(kind: type, name: str) -> bool:
    """`hasattr`, for a name that NumPy's array lacks. torch.compile cannot ask that class."""
    return kind.__name__ != "ndarray" and hasattr(kind, name)


def without_table(value: Any) -> Any:
    """A data frame, a series or a `numpy.matrix` as a plain array, whose entries are its rows."""
    kind = type(value)
    if defines(kind, "to_numpy") and (defines(kind, "iloc") or defines(kind, "columns")):
        return value.to_numpy()
    return value.A if defines(kind, "getA") else value


def entries(name: str, value: object) -> list[object]:
    """The entries of a sequence or an array, or else the single value."""
    count = None if type(value) is int else length(value)
    if count is None:
        return [value]
    if count > MOST_ENTRIES:
        raise ValueError(f"{name} has {count} entries, far more than any array has axes")
    if isinstance(value, (tuple, list)):
        return list(value)
    rows = without_table(value)
    if hasattr(rows, "__array_namespace__"):  # The standard wants an index for every axis.
        return [rows[i, ...] for i in range(count)]
    return [rows[i] for i in range(count)]


def choice(name: str, value: object, *allowed: Word) -> Word:
    """One of some words, as a plain string."""
    if not isinstance(value, str) or value not in allowed:
        listed = ", ".join(repr(word) for word in allowed[:-1])
        raise ValueError(f"{name} is {show(value)}; it must be {listed} or {allowed[-1]!r}")
    return allowed[allowed.index(value)]


def flag(name: str, value: object) -> bool:
    """True or False, from one of Python's or NumPy's booleans, or from 1 or 0."""
    is_whole = isinstance(value, Integral) or type(value).__name__ in ("bool", "bool_")
    if not is_whole or value not in (0, 1):
        raise TypeError(f"{name} is {show(value)}; it must be True or False")
    return bool(value)


def integer(name: str, value: object, sizes: Sizes = INTEGERS) -> Size:
    """An int from any spelling of one. With a library's `sizes`, its symbols pass too."""
    if type(value) is int:
        return value
    if type(value) is not bool and isinstance(value, Integral) and hasattr(value, "__index__"):
        return int(value)
    symbol = sizes.symbol(value)
    if symbol is not None:
        return symbol
    number = _held_integer(name, value)
    if number is None:
        raise TypeError(f"{name} must be made of integers, but holds {show(value)}")
    return number


def _held_integer(name: str, value: Any) -> int | None:
    """The int in a 0-d array, or in anything else that can be an index. A boolean holds none."""
    dtype = "" if isinstance(value, type) else str(getattr(value, "dtype", ""))
    if isinstance(value, bool) or "bool" in dtype:
        return None
    is_integer_scalar = "int" in dtype and length(value) is None
    if is_integer_scalar and not hasattr(value, "__index__"):  # CuPy's 0-d arrays
        return int(value)
    try:
        return int(operator.index(value))
    except (TypeError, RuntimeError):
        if is_integer_scalar and name == "bounds":
            raise TypeError(
                f"bounds holds a traced value, {show(value)}, but window needs Python integers; "
                "anypad.patches takes traced starts, with a fixed size"
            ) from None
        if is_integer_scalar:
            raise TypeError(
                f"{name} holds a traced value, {show(value)}, but it decides the result's "
                "shape; pass Python integers (under jax.jit, list it in static_argnames)"
            ) from None
    return None


def positive(name: str, value: object, sizes: Sizes = INTEGERS, least: int = 1) -> Size:
    """An `integer` that is not below `least`."""
    number = integer(name, value, sizes)
    if sizes.less(number, least):
        raise ValueError(f"{name} is {number}; it must be at least {least}")
    return number


def are_plain(value: object, sizes: Sizes, least: int) -> TypeGuard[Shape]:
    """Whether it is a tuple of ints that need no more checking."""
    if sizes is not INTEGERS or not isinstance(value, tuple) or len(value) > MOST_ENTRIES:
        return False
    for number in value:  # noqa: SIM110 (a generator is slower)
        if type(number) is not int or number < least:
            return False
    return True


def positives(
    name: str, value: object, count: int, sizes: Sizes = INTEGERS, least: int = 1
) -> Shape:
    """A number for each of `count` axes, from one for all or one for each."""
    if are_plain(value, sizes, least) and len(value) == count:
        return tuple(value)
    given = entries(name, value)
    if len(given) not in (1, count):
        raise ValueError(
            f"{name} has {len(given)} entries; give one, or one for each of {count} axes"
        )
    numbers = [positive(name, entry, sizes, least) for entry in given]
    if len(numbers) == 1:
        return (numbers[0],) * count
    return tuple(numbers)


def read_shape(sizes: Sizes, shape: object) -> PartialShape:
    """A shape whose sizes are ints, symbols, or None where they are unknown."""
    if are_plain(shape, sizes, 0):
        return tuple(shape)
    if length(shape) is None:
        raise TypeError(f"shape must be a sequence of sizes, but is {show(shape)}")
    result: list[Size | None] = []
    for size in entries("shape", shape):
        is_nan = isinstance(size, float) and size != size  # Dask writes an unknown size so.
        if size is None or is_nan:
            result.append(None)
        else:
            result.append(positive("shape", size, sizes, least=0))
    return tuple(result)


def axis_index(name: str, value: object, ndim: int) -> int:
    """One checked axis, counted from the first."""
    index = integer(name, value)
    if not -ndim <= index < ndim:
        raise ValueError(f"{name} names axis {index}, but the array has {ndim} axes")
    # Indexing turns an axis that a compiler made symbolic back into a constant.
    return list(range(ndim))[index]


def chosen_axes(axis: object, ndim: int, name: str = "axis") -> list[int]:
    """The non-negative axes that `axis=` selects, in the order given."""
    if axis is None:
        return list(range(ndim))
    axes = [axis_index(name, entry, ndim) for entry in entries(name, axis)]
    if len(set(axes)) != len(axes):
        raise ValueError(f"{name} names an axis twice: {show(axis)}; name each once")
    return axes


def spelled_axis(key: object) -> object:
    """A dict's key, as a number if it is one in text. JSON writes every key so."""
    if isinstance(key, str) and key.isascii() and key.removeprefix("-").isdecimal():
        return int(key)
    return key


def key_axes(name: str, value: Iterable[object], ndim: int) -> list[int]:
    """The non-negative axes that a dict names."""
    return chosen_axes([spelled_axis(key) for key in value], ndim, f"a key of {name}")


def _is_flat(values: list[object]) -> bool:
    """Whether each is a single value."""
    return all(length(value) is None for value in values)


def is_bare_pair(value: object) -> bool:
    """Whether it is two single values, as in (1, 2), and not rows, as in ((1, 2), (3, 4))."""
    return length(value) == 2 and _is_flat(entries("a pair", value))


def has_rows(value: object) -> bool:
    """Whether it has a pair for each of several axes, which are known only by their order."""
    count = length(value)
    return count is not None and count > 1 and not _is_flat(entries("an argument", value))


def _hint(name: str) -> str:
    """What to add to a message about that argument's nesting."""
    if name == "constant_values":
        return ". For a value per channel, use mode=anypad.Constant(value)"
    return ""


def _pair(name: str, value: object) -> tuple[object, object]:
    """What lies before and after one axis, from one value for both or one for each."""
    if length(value) in (None, 1, 2):
        sides = entries(name, value)
        if _is_flat(sides):
            return sides[0], sides[-1]
    raise ValueError(
        f"{name} has {show(value)} for one axis; give one value or a (before, after) pair"
        + _hint(name)
    )


def per_axis(
    name: str, value: object, axes: list[int], ndim: int
) -> dict[int, tuple[object, object]]:
    """A (before, after) pair for each of `axes` that the value covers."""
    if isinstance(value, Mapping):
        keys = key_axes(name, value, ndim)
        for key in keys:
            if key not in axes:
                raise ValueError(
                    f"{name} names axis {key}, which is not among axis={tuple(axes)}; "
                    "dict keys are always the array's own axes"
                )
        return {key: _pair(name, row) for key, row in zip(keys, value.values(), strict=True)}
    rows = entries(name, value)
    if rows and _is_flat(rows):
        if len(rows) > 2:
            raise ValueError(
                f"{name} has {len(rows)} values, {show(value)}; give one value, a (before, after) "
                "pair, a pair per axis, or {axis: value or pair}" + _hint(name)
            )
        return dict.fromkeys(axes, (rows[0], rows[-1]))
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
    sizes: Sizes, pad_width: object, axis: object, ndim: int, name: str = "pad_width"
) -> dict[int, Pair]:
    """The checked widths of the padded axes."""
    axes = chosen_axes(axis, ndim)
    if axis is not None and len(axes) == 2 and is_bare_pair(pad_width):
        a, b = _pair(name, pad_width)
        raise ValueError(
            f"{name}={show(pad_width)} with two axes could mean sides or axes; write "
            f"(({a}, {b}), ({a}, {b})) for sides or (({a}, {a}), ({b}, {b})) for axes"
        )
    if not axes and not isinstance(pad_width, Mapping) and length(pad_width) != 0:
        axes = [_NO_AXIS]  # A 0-d array's widths are checked like any other's.
    widths = {}
    for index, pair in per_axis(name, pad_width, axes, ndim).items():
        before = integer(name, pair[0], sizes)
        after = integer(name, pair[1], sizes)
        is_negative = sizes.falls_short(before, 0, NO_NEGATIVE_WIDTH)
        if is_negative or sizes.falls_short(after, 0, NO_NEGATIVE_WIDTH):
            raise ValueError(
                f"{name} has a negative width, {show(pad_width)}; to crop, use anypad.window, "
                "or anypad.compat for another library's meaning of negative widths"
            )
        if index != _NO_AXIS and not (sizes.equal(before, 0) and sizes.equal(after, 0)):
            widths[index] = (before, after)
    return widths


def _range_as_pair(row: object) -> object:
    """A range as its own start and stop, and not as the numbers that it holds."""
    if isinstance(row, range) and row.step == 1:
        return row.start, row.stop
    return row


def read_bounds(sizes: Sizes, bounds: object, axis: object, ndim: int) -> dict[int, Pair]:
    """The checked (start, stop) of each axis that a window's bounds cover."""
    given: object
    if isinstance(bounds, Mapping):
        by_key = {key: _range_as_pair(row) for key, row in bounds.items()}
        rows = list(by_key.values())
        given = by_key
    elif isinstance(bounds, range) or is_bare_pair(bounds):
        given = rows = [_range_as_pair(bounds)]
    else:
        given = rows = [_range_as_pair(row) for row in entries("bounds", bounds)]
    if any(isinstance(row, range) or not is_bare_pair(row) for row in rows):
        raise ValueError(
            f"bounds is {show(bounds)}; give a (start, stop) pair, a pair per axis, or "
            "{axis: (start, stop)}"
        )
    result = {}
    for index, pair in per_axis("bounds", given, chosen_axes(axis, ndim), ndim).items():
        start = integer("bounds", pair[0], sizes)
        stop = integer("bounds", pair[1], sizes)
        if sizes.falls_short(stop, start, "bounds must not stop before they start"):
            raise ValueError(
                f"bounds stop at {stop} before they start at {start}; a negative bound lies before "
                "cell 0, and never counts from the end"
            )
        if sizes.less(start, -_FARTHEST_BOUND) or sizes.less(_FARTHEST_BOUND, stop):
            raise ValueError(f"bounds {show(pair)} are too far away; they must lie within 2**61")
        result[index] = (start, stop)
    return result
