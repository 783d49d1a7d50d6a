"""A `DataArray` of one of pandas's own dtypes, such as categories, padded as its cells' places."""

import sys
from typing import Any, NoReturn

import numpy as np

from .._core.array import Array
from .._core.grammar import show
from .labels import DataArray, Dataset, Labels
from .wrapper import Wrapper

# No mode computes with a record. Places count from 1, so the default fill of 0 is a missing value.
_PLACES = np.dtype([("place", np.intp)])


class ExtensionLabels(Labels):
    def __init__(self, like: DataArray, coordinates: Dataset | None) -> None:
        super().__init__(like, coordinates)
        self.pandas = sys.modules["pandas"]
        self.cells = self.pandas.Series(like.data)
        self.fills: list[object] = []  # Each is a Series of one cell. They follow the data's.

    def places(self) -> np.ndarray:
        return np.arange(1, len(self.cells) + 1, dtype=np.intp).view(_PLACES)

    def data(self, array: np.ndarray) -> Array:
        every_cell = self.pandas.concat([self.cells, *self.fills]).array
        values: Array = every_cell.take(array["place"] - 1, allow_fill=True)
        return values

    def _refuse(self, what: str) -> NoReturn:
        raise TypeError(
            f"{what} cannot take {self.cells.dtype} data; convert it with .astype first"
        )

    def fill(self, name: str, value: Any) -> object:
        if isinstance(value, self.kind) and not value.ndim:  # Its `item` may crash on a category.
            value = np.asarray(value.values)[()]  # type: ignore[attr-defined]
        one = self.cells.array.take([-1], allow_fill=True)
        try:
            one[0] = value
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(
                f"{name} is {show(value)}, which {show(self.cells.dtype)} cannot hold; give one of "
                "its values, or None for a missing one"
            ) from error
        self.fills.append(self.pandas.Series(one))
        return np.array((len(self.cells) + len(self.fills),), _PLACES)

    def numbers(self, label: str, parts: dict[str, object]) -> dict[str, object]:
        if label != "Constant":
            self._refuse(label)
        return {name: self.fill(f"{label}'s {name}", part) for name, part in parts.items()}

    def reworded(self, message: str) -> str:
        return super().reworded(message).replace(str(_PLACES), f"{self.cells.dtype} data")

    def check_out(self, out: Wrapper) -> None:
        self._refuse("out")

    def of_pieces(self) -> Wrapper:
        self._refuse("stencil")
