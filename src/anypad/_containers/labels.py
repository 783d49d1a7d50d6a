"""xarray's `DataArray`: names for axes, and coordinates that go on beyond the ends."""

import math
import re
import sys
from collections.abc import Hashable, Mapping
from typing import Any, Protocol

from .._adapters.tracing import importing
from .._core.array import Array
from .._core.grammar import entries, spelled_axis
from .._core.sizes import Shape
from .coordinates import BoundsByDim, Dims, Variable, continued
from .wrapper import Before, Move, Wrapper


class LabelIndex(Protocol):
    """What is used of pandas's `Index`."""

    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> "LabelIndex": ...
    def equals(self, other: "LabelIndex", /) -> bool: ...


class Dataset(Protocol):
    """What is used of xarray's `Dataset`. One without data holds an array's coordinates."""

    coords: object
    sizes: Mapping[Hashable, int]
    indexes: Mapping[Hashable, LabelIndex]
    xindexes: Mapping[Hashable, object]
    variables: Mapping[Hashable, Variable]

    def isel(self, cuts: Mapping[Hashable, slice], /) -> "Dataset": ...
    def drop_vars(self, names: list[Hashable], /) -> "Dataset": ...
    def drop_dims(self, dims: list[Hashable], /, *, errors: str) -> "Dataset": ...
    def assign_coords(self, coords: Mapping[Hashable, object], /) -> "Dataset": ...


class DataArray(Protocol):
    """What is used of xarray's `DataArray`."""

    data: Array
    coords: Any
    dims: Dims
    dtype: object
    name: Hashable
    attrs: dict[Hashable, object]
    ndim: int
    shape: Shape
    sizes: Mapping[Hashable, int]
    indexes: Mapping[Hashable, LabelIndex]

    def __init__(
        self, data: Array, coords: object, dims: Dims, name: Hashable, attrs: object, /
    ) -> None: ...
    def transpose(self, *dims: Hashable) -> "DataArray": ...


def _no_borders(shape: Shape, axis: int, extra: int) -> int:
    return 0


def _has_default_indexes(coordinates: Dataset) -> bool:
    """Whether xarray would make the same indexes again, from the variables alone."""
    indexes = coordinates.xindexes
    of_dimensions = {name for name in coordinates.variables if name in coordinates.sizes}
    are_plain = all(type(index).__name__ == "PandasIndex" for index in indexes.values())
    return are_plain and set(indexes) == of_dimensions


def moved_coordinates(coordinates: Dataset, dims: Dims, shape: Shape, move: Move) -> object:
    """The `coords` for the result of a call on data with those dimensions and that shape."""
    sizes = coordinates.sizes
    cuts = {}
    beyond: BoundsByDim = {}
    for axis, (start, stop) in move.bounds(shape).items():
        dim = dims[axis]
        if dim in sizes and start >= 0 and stop <= sizes[dim]:
            cuts[dim] = slice(start, stop)
        else:
            beyond[dim] = start, stop
    if cuts:  # A coordinate that is only cut keeps its index, which may be of any kind.
        coordinates = coordinates.isel(cuts)
    stale = {
        name: variable
        for name, variable in coordinates.variables.items()
        if not beyond.keys().isdisjoint(variable.dims)
    }
    # A dimension's own coordinate goes on in the same way whatever the mode is.
    needs_modes = any(name not in dims for name in stale)
    modes = move.modes(shape) if needs_modes else {}
    kept = coordinates.drop_vars(list(stale))
    fresh: dict[Hashable, object] = {}
    for name, variable in stale.items():
        values = continued(move.window, name, variable, beyond, dims, modes)
        fresh[name] = variable.dims, values, variable.attrs
    if _has_default_indexes(kept):  # This is quicker, since to assign would first align them.
        return {**kept.variables, **fresh}
    return kept.assign_coords(fresh).coords


class Dimensions(Wrapper):
    """Names for axes."""

    def __init__(self, kind: type, dims: Dims) -> None:
        self.kind = kind
        self.dims = dims

    def axis(self, name: object) -> object:
        if not isinstance(name, str):
            return name
        if name in self.dims:
            return self.dims.index(name)
        number = spelled_axis(name)
        if not isinstance(number, int):
            raise ValueError(f"the array has no dimension {name!r}; it has {self.dims}")
        return number

    def check_argument(self, value: object) -> None:
        pandas = sys.modules["pandas"]
        if not isinstance(value, (pandas.Series, pandas.DataFrame)):
            return
        if not value.index.equals(pandas.RangeIndex(len(value))):
            raise TypeError(
                f"a {type(value).__name__}'s labels would be ignored; give a dict or a DataArray "
                "to go by labels, or its .to_numpy() to go by position"
            )

    def reworded(self, message: str) -> str:
        def named(match: "re.Match[str]") -> str:
            index = int(match[1])
            return f"dimension {self.dims[index]!r}" if index < len(self.dims) else match[0]

        return re.sub(r"\baxis (\d+)\b", named, message)


class Labels(Dimensions):
    """All of a DataArray but its data. `coordinates` is None if it has none."""

    kind: type[DataArray]

    def __init__(self, like: DataArray, coordinates: Dataset | None) -> None:
        super().__init__(sys.modules["xarray"].DataArray, like.dims)
        self.made_as = type(like)  # It may be a subclass.
        self.shape = like.shape
        self.name = like.name
        self.attrs = like.attrs
        self.coordinates = coordinates
        self.before: Before = _no_borders

    def _with(self, **changes: object) -> "Labels":
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **changes)
        return changed

    def data(self, array: Array) -> Array:
        """What a DataArray holds for the result of the call inside it."""
        return array

    def __call__(self, array: Array) -> DataArray:
        coordinates = self.coordinates
        if coordinates is not None and array.shape != self.shape:  # A stencil has changed it.
            sizes = zip(self.dims, self.shape, array.shape, strict=True)
            resized = [dim for dim, old, new in sizes if old != new and not math.isnan(new)]
            coordinates = coordinates.drop_dims(resized, errors="ignore")
        coords = None if coordinates is None else coordinates.coords
        return self.made_as(self.data(array), coords, self.dims, self.name, self.attrs)

    def moved(self, array: Array, move: Move) -> DataArray:
        if self.coordinates is None:
            return self(array)
        coords = moved_coordinates(self.coordinates, self.dims, self.shape, move)
        return self.made_as(self.data(array), coords, self.dims, self.name, self.attrs)

    def fill(self, name: str, value: object) -> object:
        if isinstance(value, self.kind) and value.ndim:
            raise TypeError(
                f"{name} holds a DataArray with dimensions; give it as mode=anypad.Constant(value)"
            )
        return self._profile(name, value)

    def with_borders(self, before: Before) -> "Labels":
        return self._with(before=before)

    def _lines_up(self, dim: Hashable, one: LabelIndex, other: LabelIndex) -> bool:
        """Whether two indexes are equal, or the longer is the shorter with this call's borders."""
        inner, outer = sorted([one, other], key=len)
        extra = len(outer) - len(inner)
        start = self.before(self.shape, self.dims.index(dim), extra) if extra > 0 else 0
        return outer[start : start + len(inner)].equals(inner)

    def _profile(self, name: str, value: object) -> object:
        """A DataArray's data, with its dimensions where the array has them."""
        if type(value) is tuple:
            return tuple([self._profile(name, entry) for entry in value])
        self.check_argument(value)
        if not isinstance(value, self.kind):
            return value
        own = {} if self.coordinates is None else self.coordinates.indexes
        for dim, size in value.sizes.items():
            if dim not in self.dims:
                raise ValueError(f"{name} has dimension {dim!r}, but the array has {self.dims}")
            is_comparable = dim in own and dim in value.indexes and size > 1
            if is_comparable and not self._lines_up(dim, value.indexes[dim], own[dim]):
                raise ValueError(
                    f"{name} has other labels along {dim!r} than the array has in those places; "
                    "reindex it first, or if it is a block, drop those labels"
                )
        data = value.transpose(*[dim for dim in self.dims if dim in value.dims]).data
        if value.ndim == 0:
            return data
        with_new_axes = tuple([slice(None) if dim in value.dims else None for dim in self.dims])
        return data[with_new_axes]

    def numbers(self, label: str, parts: dict[str, object]) -> dict[str, object]:
        return {name: self._profile(f"{label}'s {name}", part) for name, part in parts.items()}

    def kernel(self, weights: list[object], axis: object) -> tuple[list[object], object, Wrapper]:
        """Weights that are one DataArray run along the dimensions that it names."""
        if len(weights) == 1 and isinstance(weights[0], self.kind):
            labelled = weights[0]
            if axis is None:
                axis = labelled.dims
            elif set(labelled.dims) <= set(self.dims):
                weights = [labelled.transpose(*self._dims_named(axis))]
        bare = [one.data if isinstance(one, self.kind) else one for one in weights]
        return bare, axis, self

    def _dims_named(self, axis: object) -> list[Hashable]:
        """The dimensions that `axis=` selects, by name or by number."""
        indices: list[Any] = [self.axis(name) for name in entries("axis", axis)]
        return [self.dims[index] for index in indices]

    def check_out(self, out: Any) -> None:
        if out.dims != self.dims:
            raise ValueError(
                f"out has dimensions {out.dims}; it must have the input's, {self.dims}"
            )

    def check_writable(self, container: Any) -> None:
        if container.data is not container.data:
            raise TypeError("out holds no array of its own to write to; call its .load() first")

    def of_pieces(self) -> Wrapper:
        """Pieces have no coordinates, as xarray would align shifted slices by them."""
        return self._with(coordinates=None, before=_no_borders)

    def lined_up(self, result: Any) -> object:
        if set(result.dims) != set(self.dims):
            raise ValueError(f"fn returned dimensions {result.dims}; it must keep {self.dims}")
        return result if result.dims == self.dims else result.transpose(*self.dims)

    def of_result(self, returned: Any) -> Wrapper:
        if returned is None:
            return self
        return self._with(name=returned.name, attrs=returned.attrs)


def unwrap(x: DataArray) -> tuple[Array, Labels]:
    coordinates = x.coords.to_dataset() if x.coords else None
    if type(x.dtype).__module__.partition(".")[0] == "pandas":
        with importing():
            from .extension_arrays import ExtensionLabels
        labels = ExtensionLabels(x, coordinates)
        return labels.places(), labels
    return x.data, Labels(x, coordinates)
