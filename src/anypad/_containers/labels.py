"""xarray's `DataArray`: names for axes, and coordinates that go on beyond the ends."""

import re
import sys
from typing import Any

from .._core.array import Array
from .._core.grammar import entries, spelled_axis
from .._core.sizes import Shape
from .coordinates import continued
from .wrapper import Before, Move, Wrapper


def _no_borders(shape: Shape, axis: int, extra: int) -> int:
    return 0


class Labels(Wrapper):
    """All of a DataArray but its data. `coordinates` is a Dataset, or None if it has none."""

    def __init__(self, like: Any, coordinates: Any) -> None:
        self.kind, self.made_as = sys.modules["xarray"].DataArray, type(like)
        self.dims, self.shape, self.name, self.attrs = like.dims, like.shape, like.name, like.attrs
        self.coordinates = coordinates
        self.before: Before = _no_borders

    def _with(self, **changes: Any) -> "Labels":
        changed = object.__new__(Labels)
        vars(changed).update(vars(self), **changes)
        return changed

    def __call__(self, array: Array) -> Any:
        coords = None if self.coordinates is None else self.coordinates.coords
        return self.made_as(array, coords, self.dims, self.name, self.attrs)

    def moved(self, array: Array, move: Move) -> Any:
        if self.coordinates is None:
            return self(array)
        bounds = {self.dims[axis]: ends for axis, ends in move.bounds(self.shape).items()}
        sizes, kept = self.coordinates.sizes, self.coordinates
        inside = {n: (a, b) for n, (a, b) in bounds.items() if a >= 0 and b <= sizes.get(n, -1)}
        beyond = {name: ends for name, ends in bounds.items() if name not in inside}
        kept = kept.isel({name: slice(*ends) for name, ends in inside.items()})
        # A coordinate that is only cut keeps its index, which may be of any kind.
        stale = {n: one for n, one in kept.variables.items() if beyond.keys() & set(one.dims)}
        modes = move.modes(self.shape) if stale.keys() - set(self.dims) else {}
        fresh = {
            name: (one.dims, continued(move.window, name, one, beyond, self.dims, modes), one.attrs)
            for name, one in stale.items()
        }
        return self._with(coordinates=kept.drop_vars(list(stale)).assign_coords(fresh))(array)

    def axis(self, name: Any) -> Any:
        if not isinstance(name, str):
            return name
        if name not in self.dims:
            if isinstance(number := spelled_axis(name), int):
                return number
            raise ValueError(f"the array has no dimension {name!r}; it has {self.dims}")
        return self.dims.index(name)

    def check_argument(self, value: Any) -> None:
        pandas = sys.modules["pandas"]
        is_table = isinstance(value, (pandas.Series, pandas.DataFrame))
        if is_table and not value.index.equals(pandas.RangeIndex(len(value))):
            raise TypeError(
                f"a {type(value).__name__}'s labels would be ignored; give a dict or a DataArray "
                "to go by labels, or its .to_numpy() to go by position"
            )

    def fill(self, name: str, value: Any) -> Any:
        if isinstance(value, self.kind) and value.ndim:  # type: ignore[attr-defined]
            raise TypeError(
                f"{name} holds a DataArray with dimensions; give it as mode=anypad.Constant(value)"
            )
        return self._profile(name, value)

    def with_borders(self, before: Before) -> "Labels":
        return self._with(before=before)

    def reworded(self, message: str) -> str:
        def named(match: re.Match[str]) -> str:
            index = int(match[1])
            return f"dimension {self.dims[index]!r}" if index < len(self.dims) else match[0]

        return re.sub(r"\baxis (\d+)\b", named, message)

    def _lines_up(self, dim: Any, one: Any, other: Any) -> bool:
        """Whether two indexes are equal, or the longer is the shorter with this call's borders."""
        inner, outer = sorted([one, other], key=len)
        extra = len(outer) - len(inner)
        start = self.before(self.shape, self.dims.index(dim), extra) if extra else 0
        return bool(outer[start : start + len(inner)].equals(inner))

    def _profile(self, name: str, value: Any) -> Any:
        """A DataArray's data, with its dimensions where the array has them."""
        if type(value) is tuple:
            return tuple([self._profile(name, entry) for entry in value])
        self.check_argument(value)
        if not isinstance(value, sys.modules["xarray"].DataArray):
            return value
        own = {} if self.coordinates is None else self.coordinates.indexes
        for dim, size in value.sizes.items():
            if dim not in self.dims:
                raise ValueError(f"{name} has dimension {dim!r}, but the array has {self.dims}")
            comparable = dim in own and dim in value.indexes and size > 1
            if comparable and not self._lines_up(dim, value.indexes[dim], own[dim]):
                raise ValueError(
                    f"{name} has other labels along {dim!r} than the array has in those places; "
                    "reindex it first"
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
        return self._with(coordinates=None, before=_no_borders)

    def lined_up(self, result: Any) -> Any:
        if set(result.dims) != set(self.dims):
            raise ValueError(f"fn returned dimensions {result.dims}; it must keep {self.dims}")
        return result if result.dims == self.dims else result.transpose(*self.dims)

    def of_result(self, returned: Any) -> Wrapper:
        return self if returned is None else self._with(name=returned.name, attrs=returned.attrs)


def unwrap(x: Any) -> tuple[Array, Labels]:
    return x.data, Labels(x, x.coords.to_dataset() if x.coords else None)
