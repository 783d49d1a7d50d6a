"""The base class of rules, and the mode that runs a user's own."""

from collections.abc import Mapping
from types import MemberDescriptorType
from typing import Any, NoReturn, TypeVar

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.dtypes import EVERY_KIND, Dtype
from .._core.grammar import End
from .._core.mode import Mode, Share
from .._core.plan import Plan, Span
from .._core.sizes import resized
from .._core.values import refuse_masked

_Rule = TypeVar("_Rule")

SIDES: tuple[End, End] = ("before", "after")
# For each built-in rule's class, the attribute that is its value, and then those of its settings.
FIELDS: dict[type, tuple[str, ...]] = {}


def attributes(rule: object) -> dict[str, object]:
    """All that an object holds, its slots included."""
    if type(rule) in FIELDS:  # PyTorch 2.8 cannot compile `vars`.
        return {name: getattr(rule, name) for name in type(rule).__annotations__}
    found = dict(vars(rule))
    if not hasattr(rule, "__slots__"):
        return found
    for kind in type(rule).__mro__:
        for name, member in vars(kind).items():
            if isinstance(member, MemberDescriptorType) and hasattr(rule, name):
                found[name] = getattr(rule, name)
    return found


def rule_with(kind: type[_Rule], parts: Mapping[str, object]) -> _Rule:
    """A rule of that class with those attributes. Stored torch.fx graphs name this function."""
    rule = object.__new__(kind)
    for name, part in parts.items():
        object.__setattr__(rule, name, part)
    return rule


class Boundary:
    """Base class of rules that can be given as `mode`.

    Examples
    --------
    >>> import anypad
    >>> class Doubled(anypad.Boundary):
    ...     def border(self, array, axis, side, width):
    ...         return 2 * (array[:width] if side == "before" else array[-width:])
    >>> anypad.pad([1, 2, 3], (1, 2), Doubled())
    array([2, 1, 2, 3, 4, 6])

    A rule is immutable: an attribute can be set once, normally in `__init__`.
    """

    __module__ = __name__.rpartition("._modes")[0]

    def border(self, array: Any, axis: int, side: End, width: int) -> Any:
        """Return one border of `array`, which is the whole unpadded input.

        The result has the array's library, dtype and shape, but `width` cells along the
        non-negative `axis`, in ascending index order. `side` is "before" or "after".
        """
        raise NotImplementedError(
            f"{type(self).__name__} must define border(self, array, axis, side, width)"
        )

    def _anypad_mode(self) -> tuple[Mode, object]:
        return UsersRule(type(self).__name__), self

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__:
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"cannot change {name!r}: a {type(self).__name__} is immutable; make a new one"
        )

    def __repr__(self) -> str:
        public = {name: value for name, value in attributes(self).items() if name[0] != "_"}
        fields = [f"{name}={value!r}" for name, value in public.items()]
        return f"{type(self).__name__}({', '.join(fields)})"


class UsersRule(Mode):
    """Its value is first the rule, and then the whole border that the rule returned."""

    kinds = EVERY_KIND
    linear_over = ()
    takes_value = True
    value_per_side = True
    needs_width = True
    needs_cells = False
    may_hold_arrays = True

    def depth(self, span: Span) -> int:
        return 0

    def cast(self, lib: Adapter, value: object, x: Array, dtype: Dtype) -> Any:
        return value  # It is the rule, which `fit` calls.

    def fit(self, lib: Adapter, value: Boundary, x: Array, span: Span, earlier: Plan) -> Array:
        name = f"{self.label}.border"
        side = SIDES[span.side]
        border = value.border(x, span.axis, side, span.width)
        if not lib.owns(border):
            raise TypeError(
                f"{name} returned a {type(border).__name__}; it must return an array of the "
                f"input's library ({lib.name})"
            )
        if border.dtype != x.dtype:
            raise TypeError(
                f"{name} returned dtype {border.dtype}; cast it to the array's, {x.dtype}"
            )
        expected = resized(lib.shape(x), span.axis, span.width)
        if lib.sizes.differ(lib.shape(border), expected):
            raise ValueError(
                f"{name} returned shape {tuple(border.shape)} for the side {side} axis "
                f"{span.axis}; it must return {expected}"
            )
        refuse_masked(f"what {name} returned", border)
        notes = lib.sizes.noting()
        for size, wanted in zip(lib.shape(border), expected, strict=True):
            notes.require_among(size, [wanted], f"{name} must return a border's shape")
        checked: Array = notes.enforced(lib.convert(border, x))
        return checked

    def border(self, lib: Adapter, x: Array, span: Span, value: Array) -> Array:
        start = span.skip if span.side else span.width - span.skip - span.length
        return lib.cut(value, span.axis, start, start + span.length)

    def adjoint(self, lib: Adapter, grad: Array, span: Span, value: object) -> list[Share]:
        raise NotImplementedError(f"{self.label} is not known to be linear")


class ModeAsRule(Boundary):
    """A mode and its value, as a rule."""

    def __init__(self, mode: Mode, value: object = 0) -> None:
        self.parts = mode, value

    def _anypad_mode(self) -> tuple[Mode, object]:
        return self.parts
