"""xarray's `DataArray`: names for axes, and coordinates that go on beyond the ends."""

import math
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from .._core.adapter import Array
from .._core.grammar import Pair, entries
from .._window import window
from .wrapper import Locate, Wrapper


def _extrapolated(data: Array, bounds: dict[int, Pair]) -> Array:
    """Integers become int64, unless the new labels can be seen to fit their own dtype."""
    readable = type(data) is np.ndarray
    if data.dtype.kind not in "iu" or (readable and data.max() >= 2**63):
        return window(data, bounds, "extrapolate")
    wide = window(data.astype(np.int64), bounds, "extrapolate")
    return narrow if readable and ((narrow := wide.astype(data.dtype)) == wide).all() else wide


def _holds(index: Any, labels: Any) -> bool:
    """Whether those labels stand side by side in the index, which may have the padded length."""
    starts = index.get_indexer_for(labels[:1])
    return any(i >= 0 and index[i : i + len(labels)].equals(labels) for i in starts)


def _continued(coordinate: Any, bounds: dict[Hashable, Pair]) -> tuple[Any, ...]:
    """A coordinate over those bounds, as its dimensions, its data and its attributes."""
    dtype, own = coordinate.dtype, isinstance(coordinate.dtype, np.dtype)  # or else pandas's
    data = (
        coordinate.data
        if own
        else np.asarray(coordinate.data, object if dtype.kind in "MO" else None)
    )
    box = {axis: bounds[name] for axis, name in enumerate(coordinate.dims) if name in bounds}
    dated = data.size and type(data) is np.ndarray and hasattr(data.flat[0], "year")
    if data.size and (dtype.kind in "iufcmM" or (dated and dtype.name != "category")):
        data = _extrapolated(data, box)
        data = sys.modules["pandas"].Index(data, dtype) if dated and not own else data
    else:
        data = window(data.astype(object), box, constant_values=math.nan)
    return coordinate.dims, data, coordinate.attrs


class Labels(Wrapper):
    """All of a DataArray but its data. `coordinates` is a Dataset, or None if it has none."""

    def __init__(self, like: Any, coordinates: Any) -> None:
        self.kind, self.made_as = sys.modules["xarray"].DataArray, type(like)
        self.dims, self.shape, self.name, self.attrs = like.dims, like.shape, like.name, like.attrs
        self.coordinates = coordinates

    def _with(self, **changes: Any) -> "Labels":
        changed = object.__new__(Labels)
        vars(changed).update(vars(self), **changes)
        return changed

    def __call__(self, array: Array) -> Any:
        coords = None if self.coordinates is None else self.coordinates.coords
        return self.made_as(array, coords, self.dims, self.name, self.attrs)

    def moved(self, array: Array, locate: Locate) -> Any:
        if self.coordinates is None:
            return self(array)
        bounds = {self.dims[axis]: ends for axis, ends in locate(self.shape).items()}
        sizes, kept = self.coordinates.sizes, self.coordinates
        inside = {n: (a, b) for n, (a, b) in bounds.items() if a >= 0 and b <= sizes.get(n, -1)}
        beyond = {name: ends for name, ends in bounds.items() if name not in inside}
        kept = kept.isel({name: slice(*ends) for name, ends in inside.items()})
        # A coordinate that is only cut keeps its index, which may be of any kind.
        stale = {n: one for n, one in kept.variables.items() if beyond.keys() & set(one.dims)}
        fresh = {name: _continued(one, beyond) for name, one in stale.items()}
        return self._with(coordinates=kept.drop_vars(list(stale)).assign_coords(fresh))(array)

    def axis(self, name: Any) -> Any:
        if not isinstance(name, str):
            return name
        if name not in self.dims:
            raise ValueError(f"the array has no dimension {name!r}; it has {self.dims}")
        return self.dims.index(name)

    def fill(self, name: str, value: Any) -> Any:
        if isinstance(value, self.kind) and value.ndim:  # type: ignore[attr-defined]
            raise TypeError(
                f"{name} holds a DataArray with dimensions; give it as mode=anypad.Constant(value)"
            )
        return self._profile(name, value)

    def _profile(self, name: str, value: Any) -> Any:
        """A DataArray's data, with its dimensions where the array has them."""
        if type(value) is tuple:
            return tuple([self._profile(name, entry) for entry in value])
        if not isinstance(value, sys.modules["xarray"].DataArray):
            return value
        own = {} if self.coordinates is None else self.coordinates.indexes
        for dim, size in value.sizes.items():
            if dim not in self.dims:
                raise ValueError(f"{name} has dimension {dim!r}, but the array has {self.dims}")
            comparable = dim in own and dim in value.indexes and 1 < len(own[dim]) <= size
            if comparable and not _holds(value.indexes[dim], own[dim]):
                raise ValueError(
                    f"{name} has other labels along {dim!r} than the array; reindex it first"
                )
        data = value.transpose(*[dim for dim in self.dims if dim in value.dims]).data
        spread = tuple([slice(None) if dim in value.dims else None for dim in self.dims])
        return data[spread] if value.ndim else data

    def numbers(self, label: str, parts: dict[str, Any]) -> dict[str, Any]:
        return {name: self._profile(f"{label}'s {name}", part) for name, part in parts.items()}

    def kernel(self, kernels: list[Any], axis: Any) -> tuple[list[Any], Any, Wrapper]:
        """A kernel that is a DataArray runs along the dimensions that it names."""
        first: Any = kernels[0] if len(kernels) == 1 else None
        if isinstance(first, sys.modules["xarray"].DataArray):
            if axis is None:
                axis = first.dims
            elif set(first.dims) <= set(self.dims):
                given = [self.axis(name) for name in entries("axis", axis)]
                first = first.transpose(*[self.dims[index] for index in given])
            kernels = [first]
        labelled = sys.modules["xarray"].DataArray
        return [one.data if isinstance(one, labelled) else one for one in kernels], axis, self

    def check_out(self, out: Any) -> None:
        if out.dims != self.dims:
            raise ValueError(
                f"out has dimensions {out.dims}; it must have the input's, {self.dims}"
            )

    def of_pieces(self) -> Wrapper:
        """Pieces have no coordinates, as xarray would align shifted slices by them."""
        return self._with(coordinates=None)

    def lined_up(self, result: Any) -> Any:
        if set(result.dims) != set(self.dims):
            raise ValueError(f"fn returned dimensions {result.dims}; it must keep {self.dims}")
        return result if result.dims == self.dims else result.transpose(*self.dims)

    def of_result(self, returned: Any) -> Wrapper:
        return self if returned is None else self._with(name=returned.name, attrs=returned.attrs)


def unwrap(x: Any) -> tuple[Array, Labels]:
    return x.data, Labels(x, x.coords.to_dataset() if x.coords else None)
