"""Every way of padding, one family to a file, and how a name or a rule leads to its mode."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, get_args

from .._adapters.tracing import importing
from .._core.grammar import show
from .._core.mode import Mode
from .boundary import Boundary
from .copying import EDGE, WRAP, Empty, FillOption
from .mirrored import REFLECT, SYMMETRIC

ModeName: TypeAlias = Literal[
    "constant", "edge", "reflect", "symmetric", "wrap", "linear_ramp", "maximum", "mean",
    "median", "minimum", "empty", "antisymmetric", "extrapolate",
]  # fmt: skip
_OneMode: TypeAlias = ModeName | Boundary
_AxisModes: TypeAlias = _OneMode | Sequence[_OneMode]
# A key is an axis's number or its name. No narrower key type would accept a user's dict[int, ...].
Modes: TypeAlias = _OneMode | Sequence[_AxisModes] | Mapping[Any, _AxisModes]
ModeOrFunction: TypeAlias = Modes | Callable[..., object]


class ModeOptions(TypedDict, total=False):
    """The keywords of the named modes, so that a type checker sees a misspelt one."""

    constant_values: object
    end_values: object
    stat_length: object
    reflect_type: Literal["even", "odd"]


NAMES: tuple[str, ...] = get_args(ModeName)
ONLY_COPYING: dict[str, Mode] = {
    "constant": FillOption("mode 'constant'"),
    "edge": EDGE,
    "reflect": REFLECT,
    "symmetric": SYMMETRIC,
    "wrap": WRAP,
    "empty": Empty("mode 'empty'"),
}
FILL_NAMES = [name for name, mode in ONLY_COPYING.items() if mode.is_fill]
VALUE_OPTIONS = ("constant_values", "end_values")  # These give values, which no request holds.
SINGLE_OPTIONS = ("reflect_type",)  # These take one setting for all sides, and not the grammar.


def named(name: str) -> Mode:
    """The mode that has one of the `NAMES`. A family that computes is loaded on its first use."""
    if name in ONLY_COPYING:
        return ONLY_COPYING[name]
    with importing():
        if name in ("linear_ramp", "extrapolate"):
            from .ramp import NAMED
        elif name == "antisymmetric":
            from .signed import NAMED
        else:
            from .statistics import NAMED
    return NAMED[name]


def all_named() -> dict[str, Mode]:
    return {name: named(name) for name in NAMES}


def is_function(mode: object) -> bool:
    """Whether the mode is NumPy's per-vector callable."""
    return not isinstance(mode, (str, dict, tuple, list, Boundary, type)) and callable(mode)


def is_plain_zeros(mode: object, options: Mapping[str, object]) -> bool:
    """Whether a call's borders are the default ones, as a library's own convolution has them."""
    return type(mode) is str and mode == "constant" and not options


def is_name_of_no_fill(mode: object) -> bool:
    """Whether the mode is one name for all sides, and not that of a fill."""
    return type(mode) is str and mode not in FILL_NAMES


def name_of(mode: Mode) -> str:
    """The name of a mode that only copies. Every fill is "constant"."""
    if mode.is_fill:
        return "constant"
    return next(name for name, other in ONLY_COPYING.items() if other == mode)


def find_mode(mode: object) -> tuple[Mode, object]:
    """The mode that a name or a rule stands for, and its value if it brings one."""
    if isinstance(mode, Boundary):
        return mode._anypad_mode()
    if isinstance(mode, str):
        for name in NAMES:
            if name == mode:  # An enum's member may have another hash than its string.
                return named(name), 0
    raise ValueError(f"Unknown mode {show(mode)}: {_way_out(mode)}")


def _way_out(mode: object) -> str:
    """What to tell the caller who gave an unknown mode."""
    if isinstance(mode, str):
        if mode.lower() in NAMES:
            return f"it is spelled {mode.lower()!r} here"
        with importing():
            from .foreign import hint
        translation = hint(mode)
        if translation is not None:
            return translation
    elif isinstance(mode, type) and issubclass(mode, Boundary):
        return f"give an instance, {mode.__name__}(...), rather than the class"
    elif callable(mode):
        return "a function can only be the sole mode of pad; subclass Boundary instead"
    return f"choose from {', '.join(NAMES)}, or give a Boundary"
