"""xarray's `Dataset`: each variable is padded or cut along those of the dimensions that it has."""

import sys
from collections.abc import Callable, Hashable, Mapping
from copy import copy
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from .._core.blame import REFUSALS, raise_again
from .._core.grammar import has_rows, per_axis, show
from .._core.mode import Mode
from .._core.sizes import Shape
from .._core.values import is_number
from .._engine.call import Call
from .._engine.request import read_modes
from .._modes import VALUE_OPTIONS, is_function
from .._modes.boundary import FIELDS
from . import opening
from .labels import Dimensions, moved_coordinates
from .wrapper import Move, Window

Enter: TypeAlias = Callable[[Any], Any]  # gives the result of a call's record
Names: TypeAlias = dict[int, Hashable]  # a variable's axes, by their number in the Dataset

_MIRRORS = {"cell": "symmetric", "node": "reflect"}  # by centering


class PerVariable(NamedTuple):
    """What the function does with one variable."""

    enter: Enter
    check: Enter  # It writes nothing, and raises what a call that writes would.
    copying: Callable[[object, object], Any]  # the record of a call that copies an array to `out`
    window: Window


class _OnlyNames(Dimensions):
    """The variables have their axes in any order, so a number names none."""

    def axis(self, name: object) -> object:
        if name not in self.dims:
            raise ValueError(f"the Dataset has no dimension {name!r}; it has {self.dims}")
        return self.dims.index(name)


def _values_by_variable(call: Call, dataset: Any) -> dict[str, Mapping[Hashable, object]]:
    """The options that are dicts of the variables' names."""
    found = {}
    for option in () if is_function(call.mode) else VALUE_OPTIONS:
        value = call.options.get(option)
        if isinstance(value, Mapping) and any(key in dataset.data_vars for key in value):
            unknown = [key for key in value if key not in dataset.data_vars]
            if unknown:
                raise ValueError(f"{option} names variables, but the Dataset has no {unknown[0]!r}")
            found[option] = value
    return found


def _check_order_is_given(call: Call, dims: tuple[Hashable, ...]) -> None:
    borders = [] if is_function(call.mode) else [call.mode, *call.options.values()]
    goes_by_position = call.has_rows() or any(map(has_rows, borders))
    if call.axis is None and goes_by_position and len(dims) > 1:
        raise ValueError(
            f"a Dataset's dimensions {dims} have no order; name them in a dict, or with axis="
        )


def _on_own_dims(rule: object, dims: tuple[Hashable, ...]) -> object:
    """A pole or a fold is a plain mirror for a variable that is the same all along it."""
    if isinstance(rule, (tuple, list)):
        return tuple([_on_own_dims(side, dims) for side in rule])
    crossing: Any = rule
    if "along" not in FIELDS.get(type(rule), ()) or crossing.along in dims:
        return rule
    if not is_number(crossing.sign) or crossing.sign != 1:
        raise ValueError(f"it lacks {crossing.along!r}, so {show(rule)} needs a sign of 1")
    return _MIRRORS[crossing.centering]


class _Padding:
    """One call on a Dataset. `numbered` is that call as if for one array with all dimensions."""

    def __init__(self, call: Call) -> None:
        self.call = call
        dataset: Any = call.array
        self.dataset = dataset
        self.dims = tuple(dataset.sizes)
        self.shape: Shape = tuple(dataset.sizes.values())
        self.names = _OnlyNames(type(self.dataset), self.dims)
        self.by_variable = _values_by_variable(call, self.dataset)
        self.numbered = copy(call)
        shared = {**call.options, **dict.fromkeys(self.by_variable, 0)}
        if shared.get("constant_values", 0) is None:  # Each variable decides what that means.
            del shared["constant_values"]
        self.numbered.options = shared
        _check_order_is_given(self.numbered, self.dims)
        opening.translate(self.numbered, None, self.names)
        self.bounds = self.numbered.bounds(self.shape)
        self.selected = self.numbered.row_axes(self.shape)
        self.modes: dict[int, list[Mode]] = {}
        if not is_function(call.mode):
            numbered = self.numbered
            self.modes = read_modes(numbered.mode, numbered.options, self.selected, len(self.dims))

    def _rows(self, name: str, value: object, own: Names) -> object:
        """An argument in the one grammar, for a variable that has these of the dimensions."""
        if not isinstance(value, Mapping) and not has_rows(value):
            return value
        if isinstance(value, Mapping):
            value = {self.names.axis(dim): row for dim, row in value.items()}
        pairs = per_axis(name, value, self.selected, len(self.dims))
        return {own[axis]: pair for axis, pair in pairs.items() if axis in own}

    def _options(self, name: Hashable, own: Names) -> dict[str, object]:
        """Those that the modes of a variable's dimensions use."""
        used = {mode.option for axis in own for mode in self.modes.get(axis, ())}
        options = {}
        for option, value in self.call.options.items():
            if option in self.by_variable:
                if name not in self.by_variable[option]:
                    continue
                value = self.by_variable[option][name]
            if option in used:
                options[option] = self._rows(option, value, own)
        return options

    def call_for(self, name: Hashable) -> Call | None:
        """The call for one variable, or None if the call leaves all of its dimensions alone."""
        variable = self.dataset.variables[name]
        own: Names = {}
        for axis in self.selected:
            if self.dims[axis] in variable.dims:
                own[axis] = variable.dims.index(self.dims[axis])
        # A function visits each selected dimension, even one that gets no border.
        touched = self.selected if is_function(self.call.mode) else self.bounds
        if own.keys().isdisjoint(touched):
            return None
        call = self.numbered.along(self.shape, own)
        call.out = None
        call.mode = self.call.mode
        call.options = self.call.options
        if not is_function(call.mode):
            mode = self._rows("mode", call.mode, own)
            if isinstance(mode, dict):
                call.mode = {dim: _on_own_dims(pair, variable.dims) for dim, pair in mode.items()}
            else:
                call.mode = _on_own_dims(mode, variable.dims)
            call.options = self._options(name, own)
        if isinstance(call.mode, str):
            call.array = sys.modules["xarray"].DataArray(variable)
        else:  # A rule's values are lined up by these labels.
            call.array = self.dataset[name].reset_coords(drop=True)
        return call

    def each(self, enter: Enter) -> dict[Hashable, Any]:
        """The result for each variable that has a call, as a DataArray."""
        results = {}
        for name in self.dataset.data_vars:
            try:
                call = self.call_for(name)
                if call is not None:
                    results[name] = enter(call)
            except REFUSALS as error:
                raise_again(error, f"variable {name!r}: {error}")
        return results


def _store(out: Any, result: Any, steps: PerVariable) -> None:
    """Copy each variable of a result into that of `out`, once all are known to suit."""
    if not isinstance(out, sys.modules["xarray"].Dataset):
        raise TypeError(f"out is a {type(out).__name__}; it must be a Dataset, as the result is")
    for name, made in result.data_vars.items():
        target = out.data_vars.get(name)
        if target is None or (target.dims, target.shape) != (made.dims, made.shape):
            raise ValueError(f"out needs a variable {name!r} with the sizes {dict(made.sizes)}")
        if target.dtype != made.dtype:
            raise TypeError(f"out's {name!r} is {target.dtype}; it must be {made.dtype}")
        try:
            steps.check(steps.copying(made, target))
        except REFUSALS as error:
            raise_again(error, f"variable {name!r}: {error}")
    for name, made in result.data_vars.items():
        steps.copying(made, out[name]).again()


def moved(call: Call, steps: PerVariable, is_in_place: bool, gives_views: bool) -> object:
    """`opening.moved`, for a Dataset."""
    dataset: Any = call.array
    try:
        padding = _Padding(call)
    except (TypeError, ValueError) as error:
        opening.reword(error, _OnlyNames(type(dataset), tuple(dataset.sizes)))
        raise
    if is_in_place:
        padding.each(steps.check)
    results = padding.each(steps.enter)
    if is_in_place and all(x.data is dataset.variables[name].data for name, x in results.items()):
        return dataset

    variables = {}
    for name in dataset.data_vars:
        if name in results:
            variables[name] = results[name].variable
        else:
            variables[name] = dataset.variables[name].copy(deep=not (is_in_place or gives_views))
    coords = dataset.coords
    if not is_in_place:
        move = Move(
            padding.numbered.bounds, partial(opening.modes_of, padding.numbered), steps.window
        )
        coords = moved_coordinates(coords.to_dataset(), padding.dims, padding.shape, move)
    result = type(dataset)(variables, coords, dataset.attrs)
    if call.out is None:
        return result
    _store(call.out, result, steps)
    return call.out
