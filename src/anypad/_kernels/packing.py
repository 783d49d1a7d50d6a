"""A request as the bytes that the C kernel reads. The layout and the numbers are c/request.h's."""

import struct
from typing import Any, Literal, NamedTuple, TypeAlias

from .._core import settings
from .._core.dtypes import INTEGER, Dtype
from .._core.mode import Formula, Mode, Operands
from .._core.plan import Task
from .._modes.borders import LONGEST_SUM
from .._modes.copying import EDGE, Copying, Fill
from .._modes.corners import corner_mode

# What the kernel can do with a request. It can also filter the padded array without making it, sum
# the gradient of each of a filter's taps, and stack many arrays.
Operation: TypeAlias = Task | Literal["filter", "tap sums", "stack"]

_TASKS = {"pad": 0, "window": 1, "adjoint": 2, "halo": 3, "filter": 4, "tap sums": 5, "stack": 6}
_OTHER, _FLOAT = 0, 4
_FORMATS = {"bool": 1, "int": 2, "uint": 3, "float": _FLOAT, "complex": _FLOAT}
_UNNAMED, _CYCLE, _FILLED, _KEPT, _COMPUTED = range(5)
_MIRRORED, _EDGE, _VALUE, _DISTANCE, _WIDTH = range(5)
_NUMBER, _NEGATE, _ADD, _SUBTRACT, _MULTIPLY, _DIVIDE = range(5, 11)

MOST_AXES = 64
WIDEST_FORMULA = 1 << 24
FOLDED = {"float32": 4, "complex64": 4, "float64": 8, "complex128": 8}  # bytes in one float


def _operator(operation: int, swapped: bool = False) -> Any:
    return lambda a, b: _Expression(operation, *((b, a) if swapped else (a, b)))


class _Expression:
    """Stands for an array in a formula, and records what is done to it."""

    def __init__(self, operation: int, *operands: Any) -> None:
        self.operation, self.operands = operation, operands

    __add__, __radd__ = _operator(_ADD), _operator(_ADD, True)
    __sub__, __rsub__ = _operator(_SUBTRACT), _operator(_SUBTRACT, True)
    __mul__, __rmul__ = _operator(_MULTIPLY), _operator(_MULTIPLY, True)
    __truediv__, __rtruediv__ = _operator(_DIVIDE), _operator(_DIVIDE, True)
    __floordiv__ = _operator(_DIVIDE)  # The kernel floors a quotient of integers.

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __neg__(self) -> "_Expression":
        return _Expression(_NEGATE, self, self)


def _add_step(steps: dict[bytes, tuple[int, bool]], node: Any) -> tuple[int, bool]:
    """Add a step after those that it needs. Gives its index, and whether it reads any cell."""
    if not isinstance(node, _Expression):
        return steps.setdefault(struct.pack("4qd", _NUMBER, 0, 0, 0, node), (len(steps), False))
    left, right = [_add_step(steps, operand) for operand in node.operands] or [(0, False)] * 2
    varies = node.operation < _DISTANCE or left[1] or right[1]
    step = struct.pack("4qd", node.operation, left[0], right[0], varies, 0)
    return steps.setdefault(step, (len(steps), varies))


def _steps(formula: Formula, *distance_and_width: Any) -> list[bytes]:
    steps: dict[bytes, tuple[int, bool]] = {}
    cells = [_Expression(operand) for operand in (_MIRRORED, _EDGE, _VALUE)]
    _add_step(steps, formula.compute(Operands(*cells, *distance_and_width)))
    return list(steps)


class Items(NamedTuple):
    """What the kernel needs to know of an array before any call."""

    dtype: Dtype
    itemsize: int
    native: bool  # in byte order
    ndim: int

    def formula(self, mode: Mode) -> Formula | None:
        """The mode's formula, if it has one and the kernel can compute in these items."""
        whole = self.dtype.kind in INTEGER and self.dtype.bits >= 8
        suited = self.native and (whole or self.dtype.name in ("float32", "float64"))
        return mode.formula(self.dtype) if suited else None

    @property
    def word(self) -> int:
        """The bytes of one float, if the kernel can add these items, and else 0."""
        return FOLDED.get(self.dtype.name, 0) if self.native else 0

    @property
    def format(self) -> int:
        dtype = self.dtype
        number = _FORMATS.get(dtype.kind, _OTHER) if self.native and dtype.bits >= 8 else _OTHER
        ieee = dtype.digits and dtype.has_infinity
        return _OTHER if number == _FLOAT and not ieee else number


def _side(items: Items, task: Operation, side: int, given: Any, steps: list[bytes]) -> list[int]:
    """A side's numbers. Its formula is added to `steps`. A side that has none is left unwritten."""
    mode, slot = given or (None, None)
    kind, cycle, widest, formulas = _UNNAMED if mode is None else _KEPT, EDGE, (0, 0), [0] * 4
    if isinstance(mode, Copying):
        kind, cycle = _CYCLE, mode
    elif isinstance(mode, Fill) and not (task == "halo" and mode.keeps_halo):
        kind = _FILLED
    elif mode is not None and (formula := items.formula(mode)) is not None:
        kind, cycle, widest, formulas = _COMPUTED, formula.mirror, formula.widest, []
        # For a single layer, Python works out all that depends on the distance alone.
        for known in [(1, 1), (_Expression(_DISTANCE), _Expression(_WIDTH))]:
            own = _steps(formula, *known)
            formulas += [len(steps), len(own)]
            steps += own
    terms = [*cycle.terms(side), *corner_mode(mode or EDGE).terms(side), widest]
    return [kind, -1 if slot is None else slot, *[n for term in terms for n in term], *formulas]


def pack(
    items: Items,
    task: Operation,
    sides: dict[tuple[int, int], tuple[Mode, int | None]],
    *,
    selected: list[int] | None = None,
    bare_pair: bool = False,
    checked: bool = False,
    reports: bool = False,
) -> bytes:
    """`sides` maps an axis and a side to a mode and its slot."""
    dtype, rows = items.dtype, range(items.ndim) if selected is None else selected
    numbers = [_TASKS[task], items.ndim, items.itemsize, items.format]
    numbers += [dtype.bits // (2 if dtype.kind == "complex" else 1), dtype.digits, checked, reports]
    numbers += [len(rows), task != "window" and len(selected or ()) == 2, bare_pair]
    numbers += [items.word, LONGEST_SUM, 2 * settings.THREAD_BYTES, settings.SLAB_BYTES]
    numbers += [settings.TILE_BYTES, settings.TILE_RUN, settings.VECTOR_BYTES]
    steps: list[bytes] = []
    for axis in range(items.ndim):
        numbers.append(rows.index(axis) if axis in rows else -1)
        for side in (0, 1):
            numbers += _side(items, task, side, sides.get((axis, side)), steps)
    return struct.pack(f"{len(numbers)}q", *numbers) + b"".join(steps)
