"""The rules for grids that cover a sphere."""

import sys
from typing import Any, cast

from .._core.grammar import choice, integer, positive, show
from .._core.mode import Mode
from .._core.values import is_number
from .._modes.boundary import FIELDS, Boundary
from .._modes.sphere import Across, AcrossWithSign
from .rules import BuiltIn, Centering, is_readable, number_or_array


def _sign(value: object) -> object:
    """A sign, checked unless it is another library's array."""
    sign = number_or_array("sign", value)
    if is_number(sign):
        is_valid = sign in (1, -1)
    elif is_readable(sign):
        is_valid = sys.modules["numpy"].isin(sign, (1, -1)).all()
    else:
        return sign
    if not is_valid:
        raise ValueError(f"sign is {show(value)}; it must be 1 or -1, or an array of them")
    return sign


class _Crossing(BuiltIn):
    """A rule whose border is the mirrored rows, taken from elsewhere along another axis."""

    along: int | str
    sign: object
    centering: Centering

    def __init__(self, along: int | str, sign: object, centering: Centering) -> None:
        super().__init__()
        self.along = along if isinstance(along, str) else integer("along", along)
        self.sign = _sign(sign)
        self.centering = choice("centering", centering, "cell", "node")

    def _mode(self, label: str, shift: int | None, period: int | None) -> tuple[Mode, object]:
        keeps_sign = is_number(self.sign) and self.sign == 1
        kind = Across if keeps_sign else AcrossWithSign
        on_node = self.centering == "node"
        along = cast(int, self.along)  # `for_rank` refuses a name that no container has replaced.
        return kind(label, on_node, along, shift, period), self.sign

    def _leaves(self) -> dict[str, object]:
        if is_number(self.sign) or type(self.sign) is tuple:
            return {}
        return {"sign": self.sign}


class Pole(_Crossing):
    """Cross the pole of a latitude-longitude grid: the mirrored rows, half a turn away.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([[1, 2, 3, 4], [5, 6, 7, 8]], {0: 1}, anypad.Pole(along=1))
    array([[3, 4, 1, 2],
           [1, 2, 3, 4],
           [5, 6, 7, 8],
           [7, 8, 5, 6]])

    Parameters
    ----------
    along
        The axis that runs around the pole. Of its n cells, j comes from `(j + n/2) % n`, so n must
        be even. It is padded after the axis that has the pole, and so owns their corners.
    sign
        1, or -1 for a vector's component. An array of them broadcasts as in `Constant`.
    centering
        "cell" if the pole lies half a cell outside the edge row, "node" if it lies on it.
    """

    __module__ = Boundary.__module__
    along: int | str
    sign: Any
    centering: Centering

    def __init__(
        self, along: int | str, *, sign: object = 1, centering: Centering = "cell"
    ) -> None:
        super().__init__(along, sign, centering)

    def _own_mode(self) -> tuple[Mode, object]:
        return self._mode("Pole", None, None)


class Fold(_Crossing):
    """Cross the seam of a tripolar grid: the mirrored rows, reversed.

    Examples
    --------
    >>> import anypad
    >>> anypad.pad([[1, 2, 3, 4], [5, 6, 7, 8]], {0: (0, 1)}, anypad.Fold(along=1, sign=-1))
    array([[ 1,  2,  3,  4],
           [ 5,  6,  7,  8],
           [-8, -7, -6, -5]])

    Parameters
    ----------
    along
        The axis that runs along the seam.
    shift
        Of that axis's n cells, j comes from `(shift - 1 - j) % n`.
    period
        It takes the place of n, for an axis that repeats its first cells at its end.
    sign, centering
        As in `Pole`.
    """

    __module__ = Boundary.__module__
    along: int | str
    sign: Any
    shift: int
    period: int | None = None  # Pickles of formats 1 and 2 lack it.
    centering: Centering

    def __init__(
        self,
        along: int | str,
        *,
        sign: object = 1,
        shift: int = 0,
        period: int | None = None,
        centering: Centering = "cell",
    ) -> None:
        super().__init__(along, sign, centering)
        self.shift = integer("shift", shift)
        self.period = None if period is None else positive("period", period)

    def _own_mode(self) -> tuple[Mode, object]:
        return self._mode("Fold", self.shift, self.period)


FIELDS[Pole] = ("sign", "along", "centering")
FIELDS[Fold] = ("sign", "along", "shift", "period", "centering")
