"""Samples that are mappings: each field is stacked on its own, with its own arguments."""

import os
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from .._adapters import adapter_for
from .._core.adapter import Adapter
from .._core.array import Array
from .._core.blame import REFUSALS, raise_again
from .._core.grammar import show, spelled_axis
from .._core.values import is_number
from .._engine import targets
from .._modes import is_function

Keywords: TypeAlias = dict[str, object]  # all arguments of `pad_stack` but the samples
Fields: TypeAlias = dict[Hashable, object]

_TEXT = (str, bytes, os.PathLike)
_FOR_NUMBERS = ("dtype", "like")  # the keywords that mean something for a field with no axes
# A dict for one of these is always by field. For any other keyword, its keys may be axes.
_NEVER_BY_AXIS = (
    "size", "multiple", "axis", "odd", "larger", "max_size", "buckets", "dtype", "like",
    "return_mask", "out",
)  # fmt: skip


class _Write(NamedTuple):
    """A batch that goes into its checked `out` once every field has been made."""

    lib: Adapter
    out: Array
    cells: Array


def _field_names(samples: Sequence[object], path: str) -> list[Hashable]:
    """The keys that all samples must have."""
    where = f"field {path}: " if path else ""
    names: list[Hashable] = []
    for index, sample in enumerate(samples):
        if not isinstance(sample, Mapping):
            raise TypeError(
                f"{where}sample {index} is {show(sample)}, but sample 0 is a mapping; all samples "
                "must have the same fields"
            )
        if index == 0:
            names = list(sample)
        unshared = [name for name in names if name not in sample]
        if not unshared and len(sample) != len(names):
            unshared = [name for name in sample if name not in names]
        if unshared:
            has, lacks = (index, 0) if unshared[0] in sample else (0, index)
            raise ValueError(
                f"{where}sample {lacks} lacks the field {unshared[0]!r}, which sample {has} has; "
                "all samples must have the same fields"
            )
    return names


def _is_by_field(keyword: str, value: object, names: list[Hashable], mode: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    unknown = [key for key in value if key not in names]
    if not unknown:
        return True
    if keyword not in _NEVER_BY_AXIS and len(unknown) == len(value):
        is_by_axis = all(hasattr(spelled_axis(key), "__index__") for key in value)
        if is_by_axis or (is_function(mode) and keyword not in ("side", "crop_side")):
            return False
    raise ValueError(f"{keyword} names the field {unknown[0]!r}, but the samples have {names}")


def _stays_a_list(values: list[object]) -> bool:
    """Whether the values are text, or lists of text or of mappings.

    The first one decides that is neither None nor empty.
    """
    for value in values:
        while type(value) in (list, tuple) and value:
            value = value[0]  # type: ignore[index]
        if value is not None and type(value) not in (list, tuple):
            return isinstance(value, (*_TEXT, Mapping))
    return False


def _has_no_axes(value: Any) -> bool:
    return is_number(value) or (hasattr(value, "shape") and len(value.shape) == 0)


class _Collator:
    """One call. `stack` is `pad_stack`."""

    def __init__(self, stack: Callable[..., Any]) -> None:
        self.stack = stack
        self.writes: list[_Write] = []

    def fields(
        self, samples: Sequence[Any], keywords: Keywords, path: str
    ) -> tuple[Fields, Fields]:
        """The batch of each field, and the masks of those that have one."""
        names = _field_names(samples, path)
        shared: Keywords = {}
        by_field: dict[str, Any] = {}
        for keyword, value in keywords.items():
            if _is_by_field(keyword, value, names, keywords.get("mode")):
                by_field[keyword] = value
            else:
                shared[keyword] = value
        if shared.get("out") is not None:
            raise TypeError(f"out is {show(shared['out'])}; for samples with fields, give a dict")
        batches: Fields = {}
        masks: Fields = {}
        for name in names:
            own = {keyword: rows[name] for keyword, rows in by_field.items() if name in rows}
            values = [sample[name] for sample in samples]
            own_path = f"{path}[{name!r}]" if path else repr(name)
            batches[name], mask = self._field(values, {**shared, **own}, own_path)
            if mask is not None:
                masks[name] = mask
        return batches, masks

    def _field(self, values: list[object], keywords: Keywords, path: str) -> tuple[object, object]:
        if isinstance(values[0], Mapping):
            batches, masks = self.fields(values, keywords, path)
            return batches, masks or None
        if _stays_a_list(values):
            if keywords.get("out") is not None:
                raise TypeError(f"field {path}: it becomes a list, and so takes no out")
            return values, None
        try:
            return self._arrays(values, keywords)
        except REFUSALS as error:
            cause = re.sub(r"\bitem (?=\d)", "sample ", str(error))
            raise_again(error, f"field {path}: {cause}")

    def _arrays(self, values: list[object], keywords: Keywords) -> tuple[object, object]:
        out = keywords.pop("out", None)
        if _has_no_axes(values[0]):
            keywords = {name: keywords[name] for name in _FOR_NUMBERS if name in keywords}
        made = self.stack(values, **keywords)
        batch, mask = made if keywords.get("return_mask") else (made, None)
        if out is None:
            return batch, mask
        lib, cells = adapter_for(batch)
        target = targets.checked_out(lib, out, cells, lib.shape(cells), "the batch")
        targets.check_out_dtype(target, cells.dtype)
        self.writes.append(_Write(lib, target, cells))
        return out, mask


def stack_fields(
    stack: Callable[..., Any], samples: Sequence[object], keywords: Keywords
) -> tuple[Fields, Fields]:
    """A dict of batches and one of masks. `stack` makes those of one field."""
    collator = _Collator(stack)
    made = collator.fields(samples, keywords, "")
    for write in collator.writes:
        targets.store(*write)
    return made
