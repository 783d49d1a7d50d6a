"""From `mode` and its options to one rule for each side of each axis."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

from .foreign import hint
from .grammar import Pair, integer, is_bare_pair, per_axis, show
from .ops import Array

ModeName: TypeAlias = Literal[
    "constant", "edge", "reflect", "symmetric", "wrap", "linear_ramp", "maximum", "mean",
    "median", "minimum", "empty", "antisymmetric", "extrapolate",
]  # fmt: skip
Side: TypeAlias = Literal["before", "after"]
SIDES: tuple[Side, Side] = ("before", "after")

INDEXED = ("edge", "reflect", "symmetric", "wrap")  # every cell is a copy of some input cell
FILLED = ("constant", "empty")
STATISTICS = ("maximum", "mean", "median", "minimum")

# Each mode that can be named, and the option it reads.
_OPTION = {
    "constant": "constant_values",
    "edge": None,
    "reflect": "reflect_type",
    "symmetric": "reflect_type",
    "wrap": None,
    "linear_ramp": "end_values",
    **dict.fromkeys(STATISTICS, "stat_length"),
    "empty": None,
    "antisymmetric": None,
    "extrapolate": None,
}


class Rule(NamedTuple):
    """How one side is made.

    | mode                       | value             | setting                        |
    |----------------------------|-------------------|--------------------------------|
    | constant, empty            | the fill          |                                |
    | linear_ramp                | the end           | an integer ramp's end fraction |
    | a statistic                |                   | its length, or None            |
    | odd                        |                   | "reflect" or "symmetric"       |
    | robin                      | the imposed value | (a, b, spacing, centering)     |
    | user                       | the whole border  | the Boundary, until it is run  |
    """

    mode: str
    value: Any = None
    setting: Any = None
    source: str = ""  # the argument that the value came from, for messages


ZERO = Rule("constant", 0, None, "constant_values")
UNUSED = Rule("edge", None, "unused")  # stands on a side with no cells, and rules out no fast path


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

    __module__ = __name__.rpartition("._core")[0]

    def border(self, array: Array, axis: int, side: Side, width: int) -> Array:
        """Return one border of `array`, which is the whole unpadded input.

        The result has the array's library, dtype and shape, but `width` cells along the
        non-negative `axis`, in ascending index order. `side` is "before" or "after".
        """
        raise NotImplementedError(
            f"{type(self).__name__} must define border(self, array, axis, side, width)"
        )

    def _rule(self) -> Rule:
        return Rule("user", None, self, f"{type(self).__name__}.border")

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__:
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"cannot change {name!r}: a {type(self).__name__} is immutable; make a new one"
        )

    def __repr__(self) -> str:
        fields = [f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_"]
        return f"{type(self).__name__}({', '.join(fields)})"


def is_function(mode: Any) -> bool:
    """Whether the mode is NumPy's per-vector callable."""
    return not isinstance(mode, (str, Mapping, tuple, list, Boundary, type)) and callable(mode)


def check_mode(mode: Any) -> None:
    if isinstance(mode, Boundary) or (isinstance(mode, str) and mode in _OPTION):
        return
    way_out = f"choose from {', '.join(_OPTION)}, or give a Boundary"
    if isinstance(mode, str):
        ours = mode.lower() in _OPTION
        way_out = f"it is spelled {mode.lower()!r} here" if ours else hint(mode) or way_out
    elif isinstance(mode, type) and issubclass(mode, Boundary):
        way_out = f"give an instance, {mode.__name__}(...), rather than the class"
    elif callable(mode):
        way_out = "a function can only be the sole mode of pad; subclass Boundary instead"
    raise ValueError(f"Unknown mode {show(mode)}: {way_out}")


def _stat_length(mode: str, value: Any) -> int | None:
    if value is None:
        return None
    if hasattr(value, "__array_interface__"):
        value = value.item()
    if isinstance(value, float) and abs(value) < float("inf"):
        value = round(value)  # as NumPy does
    length: int = integer("stat_length", value)
    if length < 0:
        raise ValueError(f"stat_length is {length}; it must not be negative")
    if length == 0 and mode in ("maximum", "minimum"):
        raise ValueError(f"stat_length is 0, and there is no {mode} of no cells; use 1 or more")
    return length


def _rule(mode: Any, axis: int, side: int, given: dict[str, dict[int, Pair]], odd: bool) -> Rule:
    if isinstance(mode, Boundary):
        return mode._rule()
    option = _OPTION[mode]
    if option == "reflect_type" and odd:
        return Rule("odd", None, str(mode))
    if option is None or option == "reflect_type":
        return Rule(str(mode), 0 if mode == "empty" else None)
    pair = given.get(option, {}).get(axis)
    if option == "stat_length":
        return Rule(str(mode), None, None if pair is None else _stat_length(mode, pair[side]))
    return Rule(str(mode), 0 if pair is None else pair[side], None, option)


def read_rules(
    mode: Any, options: Mapping[str, Any], axes: list[int], padded: list[int], ndim: int
) -> dict[int, tuple[Rule, Rule]]:
    """The rules of every axis that `mode` covers, which include the `padded` ones."""
    if len(padded) > 1 and is_bare_pair(mode):
        raise ValueError(
            f"mode={show(mode)} with {len(padded)} padded axes could mean sides or axes; name "
            f"them, as in {{{padded[0]}: 'wrap', {padded[1]}: ('edge', 'constant')}}"
        )
    axes = axes or [-1]  # with no axis to pad, the arguments are still checked
    modes = per_axis("mode", mode, axes, ndim)
    used = []
    for pair in modes.values():
        for one in pair:
            check_mode(one)
            if isinstance(one, str):
                used.append(_OPTION[one])
    for axis in padded:
        if axis not in modes:
            raise ValueError(f"mode={show(mode)} does not name axis {axis}, which is padded")
    given = {}
    for name, value in options.items():
        if name not in used:
            users = [other for other, option in _OPTION.items() if option == name]
            raise ValueError(
                f"{name} is not used by mode={show(mode)}; it belongs to {', '.join(users)}"
                if users
                else f"Unknown option {name!r}; the options are constant_values, end_values, "
                "stat_length and reflect_type"
            )
        if name != "reflect_type":
            given[name] = per_axis(name, value, axes, ndim)
    kind = options.get("reflect_type", "even")
    if not isinstance(kind, str) or kind not in ("even", "odd"):
        raise ValueError(f"reflect_type is {show(kind)}; it must be 'even' or 'odd'")
    odd = kind == "odd"
    return {
        axis: (_rule(pair[0], axis, 0, given, odd), _rule(pair[1], axis, 1, given, odd))
        for axis, pair in modes.items()
    }
