"""An array with a shape and no cells. It takes only steps that are local whatever the cells are."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple, NoReturn

from .trial import Earlier, Trial

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
_OTHER_OPERATORS = ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert")
# Functions and methods that work cell by cell in every library that has them. All ufuncs do too.
_CELLWISE = (
    *_ARITHMETIC, *_OTHER_OPERATORS, "div", "remainder", "sign", "floor", "ceil", "square", "sqrt",
    "rsqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot",
    "atan2", "erf", "sigmoid", "relu", "gelu", "silu", "lerp", "maximum", "minimum", "clip",
    "clamp", "clamp_min", "clamp_max", "where", "isnan", "copy", "clone", "zeros_like", "ones_like",
)  # fmt: skip
_CONVERSIONS = ("astype", "to", "float", "double", "half", "long", "conj")  # They may not copy.
_CONCATENATIONS = ("concatenate", "concat", "cat")
_JOINS = ("stack", *_CONCATENATIONS)  # Their first argument is a list of arrays.
_KEYWORDS = ("min", "max", "a_min", "a_max", "alpha", "dtype")
_MOST_OPERANDS = 3  # A fourth would be an `out`.


class Extent(NamedTuple):
    """One axis of a stand-in."""

    size: int
    padded_axis: int | None  # the argument's axis that it runs along, if pieces are cut along that


_ONE_CELL = Extent(1, None)


def _by_method(name: str, x: object, *arguments: object, **keywords: object) -> object:
    return getattr(x, name)(*arguments, **keywords)


def _by_namespace(name: str, *arguments: Any, **keywords: object) -> object:
    import array_api_compat

    operands = arguments[0] if name in _JOINS else arguments
    arrays = [one for one in operands if array_api_compat.is_array_api_obj(one)]
    return getattr(array_api_compat.array_namespace(*arrays), name)(*arguments, **keywords)


def _reflected(function: Callable[[object, object], object], x: object, other: object) -> object:
    return function(other, x)


def _broadcast(trial: Trial, shapes: list[tuple[Extent, ...]]) -> tuple[Extent, ...]:
    """Along a padded axis, operands must be as long as each other, or be constants of one cell."""
    extents = []
    for lined_up in zip_longest(*map(reversed, shapes), fillvalue=_ONE_CELL):
        others = set(lined_up) - {_ONE_CELL}
        if len(others) > 1:
            trial.end()
        extents.append(others.pop() if others else _ONE_CELL)
    return tuple(reversed(extents))


def _cellwise(
    trial: Trial,
    function: Callable[..., object],
    arguments: Sequence[object],
    keywords: Mapping[str, object],
    is_view: bool = False,
) -> "StandIn":
    """The result of a step that combines the cells at each place."""
    shapes = []

    def operand(given: object) -> object:
        if type(given) is StandIn:
            shapes.append(given.extents)
            return given.slot
        value, shape = trial.constant(given)
        shapes.append(tuple([Extent(size, None) for size in shape]))
        return value

    named = {name: operand(given) for name, given in keywords.items()}
    slot = trial.record(function, [operand(given) for given in arguments], named)
    return StandIn(trial, slot, _broadcast(trial, shapes), is_view)


def _stack(
    trial: Trial, function: Callable[..., object], arrays: Sequence[Any], *axis: int, **named: int
) -> "StandIn":
    if any(type(one) is not StandIn or one.extents != arrays[0].extents for one in arrays):
        trial.end()
    (place,) = [*axis, *named.values()] or [0]
    extents = list(arrays[0].extents)
    extents.insert(place % (len(extents) + 1), Extent(len(arrays), None))
    slot = trial.record(function, [[one.slot for one in arrays], *axis], named)
    return StandIn(trial, slot, tuple(extents))


def _concatenate(
    trial: Trial, function: Callable[..., object], arrays: Sequence[Any], *axis: int, **named: int
) -> "StandIn":
    """Arrays may be joined along an axis that pieces are not cut along, such as the channels'."""
    if any(type(one) is not StandIn for one in arrays) or not named.keys() <= {"axis", "dim"}:
        trial.end()
    (place,) = [*axis, *named.values()] or [0]
    extents = list(arrays[0].extents)
    extents[place] = Extent(sum([one.shape[place] for one in arrays]), None)
    for one in arrays:
        own = list(one.extents)
        own[place] = own[place]._replace(size=extents[place].size)
        if own != extents:
            trial.end()
    slot = trial.record(function, [[one.slot for one in arrays], *axis], named)
    return StandIn(trial, slot, tuple(extents))


def _diff(
    function: Callable[..., object], x: "StandIn", n: int = 1, *axis: int, **named: int
) -> "StandIn":
    if len(axis) > 1 or not named.keys() <= {"axis", "dim"} or n < 1:
        x.trial.end()
    (place,) = [*axis, *named.values()] or [-1]
    shorter = x[(slice(None),) * (place % x.ndim) + (slice(n, None),)]
    slot = x.trial.record(function, [x.slot, n, *axis], named)
    return StandIn(x.trial, slot, shorter.extents)


def _call(
    trial: Trial, name: str, function: Callable[..., object], /, *arguments: Any, **keywords: Any
) -> "StandIn":
    """The result of a function or a method, which is known by its name."""
    if name == "stack":
        return _stack(trial, function, *arguments, **keywords)
    if name in _CONCATENATIONS:
        return _concatenate(trial, function, *arguments, **keywords)
    if name == "diff":
        return _diff(function, *arguments, **keywords)
    is_known = name in _CELLWISE or name in _CONVERSIONS
    has_plain_keywords = all(key in _KEYWORDS or keywords[key] is False for key in keywords)
    finds_indices = name == "where" and len(arguments) == 1
    if not is_known or not has_plain_keywords or finds_indices or len(arguments) > _MOST_OPERANDS:
        trial.end()
    takes_the_first_shape = name in _CONVERSIONS or name.endswith("_like")
    result = _cellwise(trial, function, arguments, keywords, is_view=name in _CONVERSIONS)
    if takes_the_first_shape and result.extents != arguments[0].extents:
        trial.end()
    return result


class _Namespace:
    """A stand-in's array API namespace."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self.__name__ = "anypad's stand-in"  # array-api-compat reads it.

    def __getattr__(self, name: str) -> Callable[..., "StandIn"]:
        if name not in (*_CELLWISE, *_CONVERSIONS, *_JOINS):
            self._trial.end()
        return partial(_call, self._trial, name, partial(_by_namespace, name))


class StandIn:
    __array_priority__ = 1000  # An array's operators then leave the step to this class.

    def __init__(
        self,
        trial: Trial,
        slot: Earlier,
        extents: tuple[Extent, ...],
        is_view: bool = False,
        dtype: object = None,
    ) -> None:
        self.trial = trial
        self.slot = slot
        self.extents = extents
        self.is_view = is_view
        self.shape = tuple([extent.size for extent in extents])
        self.ndim = len(extents)
        self._dtype = dtype  # It is known only for the argument and its slices.

    def __repr__(self) -> str:
        return f"<anypad.stencil's stand-in for an array of shape {self.shape}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["StandIn"]:
        return iter([self[index] for index in range(len(self))])

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this."""
        self.trial.note_type_check()
        return StandIn

    @property
    def dtype(self) -> object:
        return self.trial.end() if self._dtype is None else self._dtype

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # Libraries look for their protocols so.
            self.trial.note_type_check()
            raise AttributeError(name)
        if (name in _CELLWISE or name in _CONVERSIONS) and hasattr(self.trial.kind, name):
            return partial(_call, self.trial, name, partial(_by_method, name), self)
        self.trial.end()

    def _sliced(self, extent: Extent, part: slice) -> tuple[Extent, slice]:
        """What is left of an axis, and the slice that does the same to any piece."""
        cells = range(extent.size)[part]
        if extent.padded_axis is None:
            return Extent(len(cells), None), part
        if cells.step != 1 or len(cells) < self.trial.least[extent.padded_axis]:
            self.trial.end()
        cut_off_the_end = extent.size - cells.stop
        stop = -cut_off_the_end if cut_off_the_end else None
        return Extent(len(cells), extent.padded_axis), slice(cells.start, stop)

    def __getitem__(self, index: object) -> "StandIn":
        parts = list(index) if type(index) is tuple else [index]
        named = sum(part is not None and part is not Ellipsis for part in parts)
        remaining = list(self.extents)
        extents = []
        for place, part in enumerate(parts):
            if part is None:
                extents.append(_ONE_CELL)
            elif part is Ellipsis:
                extents += [remaining.pop(0) for _ in range(self.ndim - named)]
            elif type(part) is slice:
                extent, parts[place] = self._sliced(remaining.pop(0), part)
                extents.append(extent)
            elif type(part) is not int or remaining.pop(0).padded_axis is not None:
                self.trial.end()
        slot = self.trial.record(operator.getitem, [self.slot, tuple(parts)], {})
        return StandIn(self.trial, slot, (*extents, *remaining), is_view=True, dtype=self._dtype)

    def _unknown(self, *arguments: object, **keywords: object) -> NoReturn:
        self.trial.end()

    __array__ = __bool__ = __setitem__ = _unknown
    __reduce_ex__ = _unknown  # `copy` and `pickle` ask for this.

    def __array_namespace__(self, api_version: str | None = None) -> _Namespace:
        self.trial.forgive_type_checks()
        return _Namespace(self.trial)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *operands: object, **keywords: object
    ) -> "StandIn":
        if method != "__call__" or ufunc.signature or ufunc.nout != 1 or keywords:
            self.trial.end()
        return _cellwise(self.trial, ufunc, operands, {})

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        arguments: Sequence[object],
        keywords: Mapping[str, object],
    ) -> "StandIn":
        if function.__module__ != "numpy":  # `numpy.emath.sqrt` chooses its dtype by all the cells.
            self.trial.end()
        return _call(self.trial, function.__name__, function, *arguments, **keywords)

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., object],
        types: object,
        arguments: Sequence[Any],
        keywords: Mapping[str, object] | None = None,
    ) -> object:
        name = function.__name__.removeprefix("__").removesuffix("__")  # `add_` is in place.
        for operand in arguments[0] if name in _JOINS else arguments:
            if type(operand) is StandIn:
                return _call(operand.trial, name, function, *arguments, **(keywords or {}))
        return NotImplemented


def _operator(function: Callable[..., object], is_in_place: bool = False) -> Callable[..., StandIn]:
    def method(self: StandIn, *others: object) -> StandIn:
        if is_in_place and self.is_view:  # It would change only a part of another array.
            self.trial.end()
        return _cellwise(self.trial, function, [self, *others], {})

    return method


for _name in (*_ARITHMETIC, *_OTHER_OPERATORS):
    setattr(StandIn, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
for _name in _ARITHMETIC:
    _swapped = partial(_reflected, getattr(operator, f"__{_name}__"))
    setattr(StandIn, f"__r{_name}__", _operator(_swapped))
    setattr(StandIn, f"__i{_name}__", _operator(getattr(operator, f"__i{_name}__"), True))
