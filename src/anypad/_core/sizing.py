"""Reading the arguments of `pad_to` and `pad_stack` as a `Fit`."""

from collections.abc import Mapping
from typing import Any

from . import grammar
from .fitting import AxisFit, Fit, Larger, Side, trailing_axes
from .grammar import End
from .sizes import Shape, Size, Sizes


def _side(name: str, word: object) -> Side:
    return grammar.choice(name, word, "before", "after", "both")


def sides_along(name: str, given: object, axes: list[int], ndim: int) -> dict[int, Side]:
    """The side of each axis that it covers, from one word, one for each of `axes`, or a dict."""
    if isinstance(given, Mapping):
        keys = grammar.key_axes(name, given, ndim)
        for key in keys:
            if key not in axes:
                raise ValueError(f"{name} names axis {key}, but only {tuple(axes)} may change")
        return {key: _side(name, word) for key, word in zip(keys, given.values(), strict=True)}
    words = [_side(name, word) for word in grammar.entries(name, given)]
    if len(words) == 1:
        return dict.fromkeys(axes, words[0])
    if len(words) != len(axes):
        raise ValueError(
            f"{name} has {len(words)} entries, but {len(axes)} axes may change; give one word, one "
            "for each of those, or {axis: word}"
        )
    return dict(zip(axes, words, strict=True))


def _numbers(sizes: Sizes, name: str, given: object, count: int, least: int) -> list[Size | None]:
    """A number or None for each axis, from one for all or one for each."""
    rows = grammar.entries(name, given)
    if len(rows) not in (1, count):
        raise ValueError(
            f"{name} has {len(rows)} entries; give one, or one for each of {count} axes"
        )
    numbers = [None if row is None else grammar.positive(name, row, sizes, least) for row in rows]
    return numbers * count if len(numbers) == 1 else numbers


def _is_nested(buckets: Any) -> bool:
    """Whether there are buckets for each axis, and not the same for all."""
    if not grammar.length(buckets):
        return False
    return buckets[0] is None or grammar.length(buckets[0]) is not None


def _ascending(given: Any) -> Shape:
    count = grammar.length(given)
    if not count:
        error = TypeError if count is None else ValueError
        raise error(f"buckets holds {grammar.show(given)}; give a list of sizes, or one per axis")
    return tuple(sorted({grammar.positive("buckets", given[i], least=0) for i in range(count)}))


def _buckets(given: object, count: int) -> list[Shape | None]:
    if not _is_nested(given):
        return [None if given is None else _ascending(given)] * count
    rows = grammar.entries("buckets", given)
    if len(rows) != count:
        raise ValueError(f"buckets has {len(rows)} lists; give one for each of {count} axes")
    return [None if row is None else _ascending(row) for row in rows]


def _axes_named_by(arguments: dict[str, object], ndim: int) -> list[int]:
    """The trailing axes that the first tuple among some arguments names, or else one number."""
    with_rows = [name for name, value in arguments.items() if grammar.length(value) is not None]
    name = with_rows[0] if with_rows else list(arguments)[-1]
    if name == "buckets" and not with_rows and ndim > 1:
        raise ValueError(
            f"buckets is one list, but the shape has {ndim} axes; name them with axis=, or give a "
            "list for each of the trailing axes"
        )
    return [ndim + index for index in trailing_axes(name, arguments[name], ndim)]


def read_fit(
    sizes: Sizes,
    ndim: int,
    size: object,
    multiple: object,
    axis: object,
    side: object,
    odd: object,
    larger: object,
    crop_side: object = None,
    max_size: object = None,
    buckets: object = None,
) -> Fit:
    """Check the arguments of `pad_to` or `pad_stack`."""
    # Flat buckets name no axes, and so count as one number does.
    flat_or_nested = buckets if buckets is None or _is_nested(buckets) else 0
    given = {"size": size, "multiple": multiple, "max_size": max_size, "buckets": flat_or_nested}
    given = {name: value for name, value in given.items() if value is not None}
    for name, value in given.items():
        if isinstance(value, Mapping):
            raise TypeError(f"{name} is {grammar.show(value)}; give a tuple, and its axes as axis=")
    has_trailing_axes = axis is None and len(given) > 0
    axes = _axes_named_by(given, ndim) if has_trailing_axes else grammar.chosen_axes(axis, ndim)
    count = len(axes)
    goals = _numbers(sizes, "size", size, count, least=0)
    steps = _numbers(sizes, "multiple", multiple, count, least=1)
    limits = _numbers(sizes, "max_size", max_size, count, least=0)
    bucket_rows = _buckets(buckets, count)
    if_larger: Larger = grammar.choice("larger", larger, "raise", "keep", "crop")
    sides = sides_along("side", side, axes, ndim)
    crop_sides = {} if crop_side is None else sides_along("crop_side", crop_side, axes, ndim)
    odd_end: End = grammar.choice("odd", odd, "before", "after")
    rows = []
    for i, index in enumerate(axes):
        own_side = sides.get(index, "after")
        own_crop = crop_sides.get(index, own_side)
        rows.append(
            AxisFit(index, goals[i], steps[i], limits[i], bucket_rows[i], own_side, own_crop)
        )
    return Fit(rows, odd_end, if_larger, has_trailing_axes)
