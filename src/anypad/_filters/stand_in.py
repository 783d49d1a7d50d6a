"""An array with no cells, which allows only steps that are local whatever the cells are.

Along a padded axis, those are a slice that is measured from the two ends, and arithmetic cell by
cell. Any other step ends the trial, and so does asking for a size, since a piece has another.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Number
from typing import Any, NamedTuple, NoReturn, TypeAlias

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
_OTHER_OPERATORS = ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert")
# Functions and methods that work cell by cell in every library that has them. All ufuncs do too.
_CELLWISE = (
    *_ARITHMETIC, *_OTHER_OPERATORS, "div", "remainder", "sign", "floor", "ceil", "square", "sqrt",
    "rsqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot",
    "sigmoid", "relu", "maximum", "minimum", "clip", "clamp", "where", "isnan", "copy", "clone",
)  # fmt: skip
_CONVERSIONS = ("astype", "to", "float", "double", "half", "conj")  # These may make no copy.
_KEYWORDS = ("min", "max", "a_min", "a_max", "alpha", "dtype")
_MOST_OPERANDS = 3  # A fourth would be an `out`.


class Cut(NamedTuple):
    """An axis along which the array may be in pieces."""

    axis: int  # of the function's argument
    lost: int  # how many cells have been sliced off it


Cuts: TypeAlias = tuple[Cut | None, ...]  # None is an axis that every piece has whole.


@dataclass
class Trial:
    """What one call of a function has done with its stand-ins."""

    halos: Mapping[int, int]
    is_array: Callable[[object], bool]  # whether something broadcasts by position
    constants: list[object] = field(default_factory=list)
    inspected: set[int] = field(default_factory=set)  # stand-ins whose type was asked for, by id
    has_ended: bool = False

    def end(self) -> NoReturn:
        self.has_ended = True  # The function may catch the error.
        raise TypeError("anypad.stencil's stand-in for an array does not take this step")

    def _check_constant(self, value: object, cuts: Cuts) -> None:
        """It must be the same at every place along the cut axes."""
        if (
            value is None
            or isinstance(value, (type, str))
            or "dtype" in type(value).__name__.lower()
        ):
            return
        self.constants.append(value)
        shape = () if isinstance(value, Number) else getattr(value, "shape", None)
        if shape is None or len(shape) > len(cuts) or (shape and not self.is_array(value)):
            self.end()
        for size, cut in zip(reversed(shape), reversed(cuts), strict=False):
            if cut is not None and size != 1:
                self.end()

    def cellwise(self, operands: Sequence[object], is_view: bool = False) -> "StandIn":
        """The result of a step that combines the cells at each place."""
        all_cuts = [one.cuts for one in operands if type(one) is StandIn]
        if not all_cuts:
            self.end()
        widest = max(all_cuts, key=len)
        for cuts in all_cuts:
            if (None,) * (len(widest) - len(cuts)) + cuts != widest:
                self.end()
        for operand in operands:
            if type(operand) is not StandIn:
                self._check_constant(operand, widest)
        return StandIn(self, widest, is_view)

    def _stack(self, arrays: Sequence[object], axis: int = 0, dim: int = 0) -> "StandIn":
        if any(type(array) is not StandIn for array in arrays):
            self.end()
        cuts = self.cellwise(arrays).cuts
        place = (axis or dim) % (len(cuts) + 1)
        return StandIn(self, (*cuts[:place], None, *cuts[place:]), is_view=False)

    def call(self, name: str, *arguments: Any, **keywords: Any) -> "StandIn":
        """The result of the function or method of that name."""
        if name == "stack":
            return self._stack(*arguments, **keywords)
        is_known = name in _CELLWISE or name in _CONVERSIONS
        has_plain_keywords = all(key in _KEYWORDS or not keywords[key] for key in keywords)
        finds_indices = name == "where" and len(arguments) == 1
        if not is_known or not has_plain_keywords or finds_indices:
            self.end()
        if len(arguments) > _MOST_OPERANDS:
            self.end()
        return self.cellwise([*arguments, *keywords.values()], name in _CONVERSIONS)

    def forgive(self, operands: Sequence[object]) -> None:
        """A library asks for its operands' types before it hands a step over."""
        self.inspected -= set(map(id, operands))


class _Namespace:
    """A stand-in's array API namespace."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial

    def __getattr__(self, name: str) -> Callable[..., "StandIn"]:
        return partial(self._trial.call, name)


class StandIn:
    """What a function gets in a trial. It knows how much each cut axis has lost, and no size."""

    __array_priority__ = 1000  # An array's operators then leave the step to this class.

    def __init__(self, trial: Trial, cuts: Cuts, is_view: bool, dtype: object = None) -> None:
        self.trial = trial
        self.cuts = cuts
        self.is_view = is_view
        self.ndim = len(cuts)
        self._dtype = dtype  # It is known only for the argument and its slices.

    def __repr__(self) -> str:
        return "<a stand-in for an array, on which anypad.stencil tries its function>"

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this. The function might take another branch for an array."""
        self.trial.inspected.add(id(self))
        return StandIn

    @property
    def dtype(self) -> object:
        return self.trial.end() if self._dtype is None else self._dtype

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # Libraries look for their protocols so.
            raise AttributeError(name)
        if name in _CELLWISE or name in _CONVERSIONS:
            return partial(self.trial.call, name, self)
        self.trial.end()

    def _shortened(self, cut: Cut, part: object) -> Cut:
        if not isinstance(part, slice) or part.step not in (None, 1):
            self.trial.end()
        before = 0 if part.start is None else operator.index(part.start)
        after = 0 if part.stop is None else -operator.index(part.stop)
        is_from_the_ends = before >= 0 and (part.stop is None or after > 0)
        lost = cut.lost + before + after
        if not is_from_the_ends or lost > self.trial.halos[cut.axis]:
            self.trial.end()
        return Cut(cut.axis, lost)

    def __getitem__(self, index: object) -> "StandIn":
        parts = list(index) if type(index) is tuple else [index]
        if not any(part is Ellipsis for part in parts):
            parts.append(Ellipsis)
        unnamed = self.ndim - sum(part is not None and part is not Ellipsis for part in parts)
        remaining = list(self.cuts)
        cuts: list[Cut | None] = []
        for part in parts:
            if part is None:
                cuts.append(None)
            elif part is Ellipsis:
                cuts += [remaining.pop(0) for _ in range(unnamed)]
            elif (cut := remaining.pop(0)) is not None:
                cuts.append(self._shortened(cut, part))
            elif type(part) is slice:
                cuts.append(None)
            elif type(part) is not int:
                self.trial.end()
        return StandIn(self.trial, tuple(cuts), is_view=True, dtype=self._dtype)

    def _operator(self, *others: object) -> "StandIn":
        return self.trial.cellwise([self, *others])

    def _reflected(self, other: object) -> "StandIn":
        self.trial.forgive([self])
        return self._operator(other)

    def _in_place(self, other: object) -> "StandIn":
        if self.is_view:  # It would change only a part of another array.
            self.trial.end()
        return self._operator(other)

    def _unknown(self, *arguments: object, **keywords: object) -> NoReturn:
        self.trial.end()

    __array__ = __bool__ = __iter__ = __len__ = __setitem__ = _unknown

    def __array_namespace__(self, api_version: str | None = None) -> _Namespace:
        self.trial.forgive([self])
        return _Namespace(self.trial)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *operands: object, **keywords: object
    ) -> "StandIn":
        self.trial.forgive(operands)
        if method != "__call__" or ufunc.signature or ufunc.nout != 1 or keywords:
            self.trial.end()
        return self.trial.cellwise(operands)

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        arguments: Sequence[Any],
        keywords: Mapping[str, object] | None = None,
    ) -> "StandIn":
        name = function.__name__.removeprefix("__").removesuffix("__")  # `add_` is in place.
        self.trial.forgive(arguments[0] if name == "stack" else arguments)
        return self.trial.call(name, *arguments, **(keywords or {}))

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., object],
        types: object,
        arguments: Sequence[Any],
        keywords: Mapping[str, object] | None = None,
    ) -> object:
        operands = arguments[0] if function.__name__ == "stack" else arguments
        for operand in operands:
            if type(operand) is StandIn:
                return operand.__array_function__(function, types, arguments, keywords)
        return NotImplemented


for _name in _ARITHMETIC:
    setattr(StandIn, f"__{_name}__", StandIn._operator)
    setattr(StandIn, f"__r{_name}__", StandIn._reflected)
    setattr(StandIn, f"__i{_name}__", StandIn._in_place)
for _name in _OTHER_OPERATORS:
    setattr(StandIn, f"__{_name}__", StandIn._operator)
