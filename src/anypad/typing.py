"""Types for the arguments of a function of your own that passes them on to anypad.

| Name | Is |
| --- | --- |
| `Mode` | whatever `pad` takes as `mode`: a name, a rule, those by side or by axis, or a function |
| `PadWidth` | whatever it takes as `pad_width` |
| `Axis` | whatever it takes as `axis`, None included |
| `Side` | `"before"`, `"after"` or `"both"`, as `pad_to` takes it |

Examples
--------
>>> import anypad
>>> from anypad.typing import Mode, PadWidth
>>> def framed(x, width: PadWidth, mode: Mode = "edge", fill: float | None = None):
...     return anypad.pad(x, width, mode, constant_values=fill)
>>> framed([1, 2], 1)
array([1, 1, 2, 2])
"""

from typing import TypeAlias

from ._core import fitting as _fitting
from ._core import grammar as _grammar
from ._modes import ModeOrFunction as _ModeOrFunction

__all__ = ["Axis", "Mode", "PadWidth", "Side"]

Mode: TypeAlias = _ModeOrFunction
PadWidth: TypeAlias = _grammar.Widths
Axis: TypeAlias = _grammar.Axes
Side: TypeAlias = _fitting.Side
