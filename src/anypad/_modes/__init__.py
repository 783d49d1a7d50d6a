"""Every way of padding, one family to a file, and the table of those that have a name."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from .._core.grammar import show
from .._core.mode import Mode
from .boundary import Boundary
from .copying import EDGE, WRAP, Empty, Fill, FillOption
from .foreign import hint
from .mirrored import REFLECT, SYMMETRIC, Antisymmetric
from .ramp import Extrapolate, LinearRamp
from .statistics import Maximum, Mean, Median, Minimum

ModeName: TypeAlias = Literal[
    "constant", "edge", "reflect", "symmetric", "wrap", "linear_ramp", "maximum", "mean",
    "median", "minimum", "empty", "antisymmetric", "extrapolate",
]  # fmt: skip

_OneMode: TypeAlias = ModeName | Boundary
_AxisModes: TypeAlias = _OneMode | Sequence[_OneMode]
Modes: TypeAlias = _OneMode | Sequence[_AxisModes] | Mapping[Any, _AxisModes]  # by number or name
ModeOrFunction: TypeAlias = Modes | Callable[..., object]

NAMED: dict[ModeName, Mode] = {
    "constant": FillOption("mode 'constant'"),
    "edge": EDGE,
    "reflect": REFLECT,
    "symmetric": SYMMETRIC,
    "wrap": WRAP,
    "linear_ramp": LinearRamp("mode 'linear_ramp'"),
    "maximum": Maximum("mode 'maximum'"),
    "mean": Mean("mode 'mean'"),
    "median": Median("mode 'median'"),
    "minimum": Minimum("mode 'minimum'"),
    "empty": Empty("mode 'empty'"),
    "antisymmetric": Antisymmetric("mode 'antisymmetric'"),
    "extrapolate": Extrapolate("mode 'extrapolate'"),
}
VALUE_OPTIONS = tuple([mode.option for mode in NAMED.values() if mode.takes_value and mode.option])
FILL_NAMES = [name for name, mode in NAMED.items() if isinstance(mode, Fill)]
SINGLE_OPTIONS = ("reflect_type",)  # These take one setting for all sides, and not the grammar.


def is_function(mode: Any) -> bool:
    """Whether the mode is NumPy's per-vector callable."""
    return not isinstance(mode, (str, dict, tuple, list, Boundary, type)) and callable(mode)


def is_plain_zeros(mode: Any, options: dict[str, Any]) -> bool:
    """Whether a call's borders are the default ones, as a library's own convolution has them."""
    return type(mode) is str and mode == "constant" and not options


def name_of(mode: Mode) -> ModeName:
    """The name of a mode that only copies. Every fill is "constant"."""
    if isinstance(mode, Fill):
        return "constant"
    return next(name for name, named in NAMED.items() if named == mode)


def find_mode(mode: Any) -> tuple[Mode, Any]:
    """The mode that a name or a rule stands for, and its value if it brings one."""
    if isinstance(mode, Boundary):
        return mode._anypad_mode()
    way_out = f"choose from {', '.join(NAMED)}, or give a Boundary"
    if isinstance(mode, str):
        for name, found in NAMED.items():
            if name == mode:
                return found, 0
        ours = mode.lower() in NAMED
        way_out = f"it is spelled {mode.lower()!r} here" if ours else hint(mode) or way_out
    elif isinstance(mode, type) and issubclass(mode, Boundary):
        way_out = f"give an instance, {mode.__name__}(...), rather than the class"
    elif callable(mode):
        way_out = "a function can only be the sole mode of pad; subclass Boundary instead"
    raise ValueError(f"Unknown mode {show(mode)}: {way_out}")
