"""The modes of a call on boxes, checked once for all of them."""

from dataclasses import dataclass

from .._core.adapter import Adapter
from .._core.array import Array
from .._core.grammar import show
from .._core.mode import Mode
from .._core.plan import Span, Values
from .._core.planner import Request
from .._engine.call import Call, Options
from .._engine.request import Given, cast_values
from .._engine.running import look_up
from .._modes import name_of
from .._modes.copying import copies


@dataclass
class BoxBorders:
    """The arguments as they were given, and what they ask for. Their rows refer to `axes`."""

    mode: object
    axes: tuple[int, ...]
    options: Options
    request: Request
    given: Given

    def modes(self, axis: int) -> list[Mode]:
        """The mode before an axis, and the one after it."""
        return [mode for mode, _ in self.request.sides[axis]]

    def computing(self) -> str | None:
        """What messages call the first mode that does more than copy, if there is one."""
        if self.request.by_function:
            return "a function as mode"
        for pair in self.request.sides.values():
            for mode, _ in pair:
                if not copies(mode):
                    return mode.label
        return None

    def needing_cells(self, axis: int, sides: list[int]) -> Mode | None:
        """The first mode, on those sides of an axis, that cannot continue an empty row."""
        modes = self.modes(axis)
        for side in sides:
            if modes[side].needs_cells:
                return modes[side]
        return None

    def with_zeros(self) -> object:
        """Modes that only copy, as a `mode` that holds nothing of the caller's. Fills are zeros."""
        if type(self.mode) is str:
            return self.mode
        return {axis: tuple([name_of(mode) for mode in self.modes(axis)]) for axis in self.axes}

    def fills(self, lib: Adapter, x: Array) -> Values:
        """The checked value in each slot, if the modes only copy. An array gets x's rank."""
        values = cast_values(lib, x, self.request, self.given)
        shape = lib.shape(x)
        for axis, pair in self.request.sides.items():
            for side, (mode, slot) in enumerate(pair):
                if slot is not None:
                    span = Span(axis, shape[axis], side, 0, 1, 1, mode, slot)
                    values[slot] = mode.for_any_width().fit(lib, values[slot], x, span, ())
        return values


def read_borders(
    lib: Adapter, x: Array, axes: tuple[int, ...], mode: object, options: Options
) -> BoxBorders:
    """Any box may reach outside along any of the axes, so each must have a mode."""
    entry, given = look_up("pad", lib, x, Call(x, None, mode, axes, options))
    request = entry.request
    if request.bare_pair and len(axes) > 1:
        raise ValueError(
            f"mode={show(mode)} with {len(axes)} axes could mean sides or axes; name them, as in "
            f"{{{axes[0]}: 'wrap', {axes[1]}: ('edge', 'constant')}}"
        )
    for axis in axes:
        if axis not in request.sides:
            raise ValueError(f"mode={show(mode)} does not name axis {axis}, which may be padded")
    return BoxBorders(mode, axes, options, request, given)
