"""A request as the bytes that the C kernel reads.

c/request.h states the layout. The kernel describes it, and the fields are filled here by name.
"""

import struct
from contextlib import suppress
from importlib import import_module
from operator import itemgetter
from types import ModuleType
from typing import Literal, NamedTuple, TypeAlias, cast

from .._core import settings
from .._core.array import Array, NativeDtype
from .._core.dtypes import INTEGER, Dtype
from .._core.mode import Formula, Mode, Operands, Reducer, Reduction, Term
from .._core.plan import AFTER, BEFORE, Task
from .._modes.borders import LONGEST_SUM
from .._modes.copying import EDGE, corner_mode

# What the kernel can do with a request. It can also filter the padded array without making it, sum
# the gradient of each of a filter's taps, stack many arrays, and slice the interior out of one.
# It can copy boxes out of an array or into it, add them to it, and write their weighted mean.
BoxOperation: TypeAlias = Literal["take boxes", "put boxes", "add boxes", "stitch"]
Operation: TypeAlias = Task | BoxOperation | Literal["filter", "tap sums", "stack", "unpad"]

MOST_AXES = 64  # that the kernel has room for
WIDEST_FORMULA = 1 << 24  # cells; a float holds every distance up to here

_FLOAT_BYTES = {"float32": 4, "complex64": 4, "float64": 8, "complex128": 8}
_BITS_IN_A_BYTE = 8
_WIDEST_SUMMED_BITS = 32  # of an integer whose mean the kernel takes
_ALL_CELLS = 1 << 62

# Names in capitals, here and below, are those of constants in c/request.h.
_TASKS = {
    "pad": "PAD",
    "window": "WINDOW",
    "adjoint": "ADJOINT",
    "halo": "HALO",
    "filter": "FILTER",
    "tap sums": "TAP_SUMS",
    "stack": "STACK",
    "unpad": "UNPAD",
    "take boxes": "TAKE_BOXES",
    "put boxes": "PUT_BOXES",
    "add boxes": "ADD_BOXES",
    "stitch": "STITCH",
}
# The dtypes that a filter converts as it goes. None stands for the floats that it computes in.
STORAGES = {
    None: "AS_ITEMS",
    "bool": "AS_BOOL",
    "uint8": "AS_UINT8",
    "int8": "AS_INT8",
    "uint16": "AS_UINT16",
    "int16": "AS_INT16",
    "int32": "AS_INT32",
}
_WHOLE_FORMATS = {"bool": "BOOLEAN", "int": "SIGNED", "uint": "UNSIGNED"}
_CELL_OPERANDS = ("MIRRORED", "EDGE", "VALUE")
_STRUCT_CODES = {"i64": "q", "double": "d"}
_ZEROS = b""  # for a record that is not used; `struct` fills short bytes up with zeros


class _Record:
    """One struct of c/request.h."""

    def __init__(self, fields: dict[str, tuple[str, int]]) -> None:
        # A field that is not a number is another record, which comes as bytes.
        codes = [_STRUCT_CODES.get(c_type, f"{size}s") for c_type, size in fields.values()]
        self._struct = struct.Struct("=" + "".join(codes))
        self._in_order = itemgetter(*fields)

    def pack(self, **fields: float | bytes) -> bytes:
        """Its bytes, from every field by name."""
        return self._struct.pack(*self._in_order(fields))


# Both stay empty if the kernel is not built. Nothing is packed then.
_RECORDS: dict[str, _Record] = {}
_CONSTANTS: dict[str, int] = {}


def learn_layout(kernel: ModuleType) -> None:
    """Pack requests as that build of the kernel reads them."""
    records, constants = kernel.request_layout()
    _RECORDS.update({name: _Record(fields) for name, fields in records.items()})
    _CONSTANTS.update(constants)


with suppress(ImportError):
    learn_layout(import_module("._host", __package__))


class ItemType(NamedTuple):
    """What the kernel needs to know of an array before any call."""

    dtype: Dtype
    itemsize: int
    native: bool  # in byte order
    ndim: int

    @property
    def is_computable(self) -> bool:
        is_integer = self.dtype.kind in INTEGER and self.dtype.bits >= _BITS_IN_A_BYTE
        return self.native and (is_integer or self.dtype.name in ("float32", "float64"))

    def formula(self, mode: Mode) -> Formula | None:
        """The mode's formula, if it has one and the kernel can compute in these items."""
        return mode.formula(self.dtype) if self.is_computable else None

    def reduction(self, mode: Mode) -> Reduction | None:
        """The mode's reduction, if it has one and the kernel can make it in these items."""
        reduction = mode.reduction()
        if reduction is None or not self.is_computable:
            return None
        is_long_sum = self.dtype.kind in INTEGER and self.dtype.bits > _WIDEST_SUMMED_BITS
        return None if reduction.reducer is Reducer.MEAN and is_long_sum else reduction

    @property
    def word(self) -> int:
        """The bytes of one float, if the kernel can add these items, and else 0."""
        return _FLOAT_BYTES.get(self.dtype.name, 0) if self.native else 0


class Storage(NamedTuple):
    """What a filter does to its cells before and after it sums them. The names are `STORAGES`."""

    input_name: str | None = None
    result_name: str | None = None
    result_dtype: NativeDtype = None
    skips_nan: bool = False


def _format(item: ItemType) -> str:
    """How a number is stored in these items, if the kernel can store one."""
    dtype = item.dtype
    if not item.native or dtype.bits < _BITS_IN_A_BYTE:
        return "OTHER"
    if dtype.kind in ("float", "complex"):
        is_ieee = dtype.digits and dtype.has_infinity
        return "FLOATING" if is_ieee else "OTHER"
    return _WHOLE_FORMATS.get(dtype.kind, "OTHER")


_Operand: TypeAlias = "_Expression | float"


class _Expression:
    """Stands for an array in a formula, and records what is done to it."""

    def __init__(self, operation: str, *operands: _Operand) -> None:
        self.operation = operation
        self.operands = operands

    def __add__(self, other: _Operand) -> "_Expression":
        return _Expression("ADD", self, other)

    def __radd__(self, other: float) -> "_Expression":
        return _Expression("ADD", other, self)

    def __sub__(self, other: _Operand) -> "_Expression":
        return _Expression("SUBTRACT", self, other)

    def __rsub__(self, other: float) -> "_Expression":
        return _Expression("SUBTRACT", other, self)

    def __mul__(self, other: _Operand) -> "_Expression":
        return _Expression("MULTIPLY", self, other)

    def __rmul__(self, other: float) -> "_Expression":
        return _Expression("MULTIPLY", other, self)

    def __truediv__(self, other: _Operand) -> "_Expression":
        return _Expression("DIVIDE", self, other)

    def __rtruediv__(self, other: float) -> "_Expression":
        return _Expression("DIVIDE", other, self)

    def __floordiv__(self, other: _Operand) -> "_Expression":
        return _Expression("DIVIDE", self, other)  # The kernel floors a quotient of integers.

    def __mod__(self, other: _Operand) -> "_Expression":
        return self - self // other * other

    def __neg__(self) -> "_Expression":
        return _Expression("NEGATE", self, self)


def _add_step(steps: dict[bytes, int], node: _Operand) -> int:
    """Add a step after those that it needs, unless it is there already. Gives its index."""
    left = right = 0
    if isinstance(node, _Expression):
        operation = node.operation
        number = 0.0
        if node.operands:
            left = _add_step(steps, node.operands[0])
            right = _add_step(steps, node.operands[1])
    else:
        operation = "NUMBER"
        number = node
    packed = _RECORDS["Step"].pack(
        operation=_CONSTANTS[operation], left=left, right=right, number=number
    )
    return steps.setdefault(packed, len(steps))


class _Formulas:
    """The formulas of one request. Sides that have the same mode share them."""

    def __init__(self) -> None:
        self.steps: list[bytes] = []
        self._by_mode: dict[int, tuple[bytes, bytes]] = {}

    def add(self, mode: Mode, formula: Formula) -> tuple[bytes, bytes]:
        """The mode's formulas for a border of one layer, and for a wider one."""
        if id(mode) not in self._by_mode:
            # For a single layer, Python works out all that depends on the distance alone.
            one_layer = self._record(formula, distance=1, width=1)
            many_layers = self._record(formula, _Expression("DISTANCE"), _Expression("WIDTH"))
            self._by_mode[id(mode)] = one_layer, many_layers
        return self._by_mode[id(mode)]

    def _record(self, formula: Formula, distance: _Operand, width: _Operand) -> bytes:
        cells = [_Expression(name) for name in _CELL_OPERANDS]
        stand_ins = cast("list[Array]", [*cells, distance, width])
        own: dict[bytes, int] = {}
        _add_step(own, cast(_Operand, formula.compute(Operands(*stand_ins))))
        packed = _RECORDS["Formula"].pack(first_step=len(self.steps), step_count=len(own))
        self.steps.extend(own)
        return packed


def _term(term: Term) -> bytes:
    scale, offset = term
    return _RECORDS["Term"].pack(scale=scale, offset=offset)


def _cycle(terms: tuple[Term, Term, Term, Term]) -> bytes:
    first, forward, top, backward = [_term(term) for term in terms]
    return _RECORDS["Cycle"].pack(first=first, forward=forward, top=top, backward=backward)


def _side(
    item: ItemType,
    operation: Operation,
    side: int,
    mode: Mode,
    slot: int | None,
    formulas: _Formulas,
    reduces: bool,
) -> bytes:
    """A side that has a mode. Its formulas are added to `formulas`."""
    cycle: Mode = EDGE
    widest = one_layer = many_layers = _ZEROS
    reduction = item.reduction(mode) if reduces else None
    reducer = nearest = 0
    if reduction is not None:
        kind = "REDUCED"
        reducer = _CONSTANTS[reduction.reducer.name]
        nearest = _ALL_CELLS if reduction.nearest is None else min(reduction.nearest, _ALL_CELLS)
    elif mode.copies_cells:
        kind = "CYCLE"
        cycle = mode
    elif mode.is_fill and not (operation == "halo" and mode.keeps_halo):
        kind = "FILLED"
    else:
        formula = item.formula(mode)
        if formula is None:
            kind = "KEPT"
        else:
            kind = "COMPUTED"
            cycle = formula.mirror
            widest = _term(formula.widest)
            one_layer, many_layers = formulas.add(mode, formula)
    return _RECORDS["Side"].pack(
        kind=_CONSTANTS[kind],
        value=_CONSTANTS["NO_VALUE"] if slot is None else slot,
        cycle=_cycle(cycle.terms(side)),
        corner=_cycle(corner_mode(mode).terms(side)),
        reduction=reducer,
        nearest=nearest,
        widest=widest,
        one_layer=one_layer,
        many_layers=many_layers,
    )


def _unnamed_side() -> bytes:
    """A side that has no mode. The kernel declines a call that gives it a border."""
    return _RECORDS["Side"].pack(
        kind=_CONSTANTS["UNNAMED"],
        value=_CONSTANTS["NO_VALUE"],
        cycle=_ZEROS,
        corner=_ZEROS,
        reduction=0,
        nearest=0,
        widest=_ZEROS,
        one_layer=_ZEROS,
        many_layers=_ZEROS,
    )


def pack(
    item: ItemType,
    operation: Operation,
    sides: dict[tuple[int, int], tuple[Mode, int | None]],
    *,
    selected: list[int] | None = None,
    bare_pair: bool = False,
    checked: bool = False,
    reports: bool = False,
    storage: Storage | None = None,
) -> bytes:
    """`sides` maps an axis and a side to a mode and its slot."""
    dtype = item.dtype
    if storage is None:
        storage = Storage()
    rows = range(item.ndim) if selected is None else selected
    head = _RECORDS["Request"].pack(
        task=_CONSTANTS[_TASKS[operation]],
        rank=item.ndim,
        itemsize=item.itemsize,
        format=_CONSTANTS[_format(item)],
        bits=dtype.bits // 2 if dtype.kind == "complex" else dtype.bits,
        digits=dtype.digits,
        float_bytes=item.word,
        input_storage=_CONSTANTS[STORAGES[storage.input_name]],
        result_storage=_CONSTANTS[STORAGES[storage.result_name]],
        skips_nan=storage.skips_nan,
        checked=checked,
        reports=reports,
        row_count=len(rows),
        pair_unclear=operation != "window" and selected is not None and len(selected) == 2,
        bare_pair=bare_pair,
        widest_formula=WIDEST_FORMULA,
        most_terms=LONGEST_SUM,
        large_bytes=2 * settings.THREAD_BYTES,
        huge_page_bytes=settings.HUGE_PAGE_BYTES,
        slab_bytes=settings.SLAB_BYTES,
        tile_bytes=settings.TILE_BYTES,
        tile_run=settings.TILE_RUN,
        vector_bytes=settings.VECTOR_BYTES,
        most_growth=settings.MOST_GROWTH,
        few_cells=settings.FEW_CELLS,
        most_halo_work=settings.MOST_HALO_WORK,
    )
    axes: list[bytes] = []
    formulas = _Formulas()
    unnamed = _unnamed_side()
    reduces = not reports  # The widths are reported so that the library can reduce the lanes.
    for axis in range(item.ndim):
        both_sides = b""
        for side in (BEFORE, AFTER):
            if (axis, side) in sides:
                mode, slot = sides[axis, side]
                both_sides += _side(item, operation, side, mode, slot, formulas, reduces)
            else:
                both_sides += unnamed
        row = rows.index(axis) if axis in rows else _CONSTANTS["NO_ROW"]
        axes.append(_RECORDS["Axis"].pack(row=row, side=both_sides))
    return b"".join([head, *axes, *formulas.steps])
