"""A `DataArray` of categorical data, which is padded as its codes."""

import sys
from typing import Any, NoReturn

import numpy as np

from .._core.array import Array
from .._core.grammar import show
from .labels import DataArray, Dataset, Labels
from .wrapper import Wrapper

# No mode computes with a record. A code is one more than in pandas, so that the default fill of 0
# is a missing value.
_CODES = np.dtype([("code", np.int64)])


def _refuse(what: str) -> NoReturn:
    raise TypeError(f"{what} cannot take categorical data; convert it with .astype first")


class Categories(Labels):
    def __init__(self, like: DataArray, coordinates: Dataset | None) -> None:
        super().__init__(like, coordinates)
        self.pandas = sys.modules["pandas"]
        self.values = self.pandas.Series(like.data).array

    def codes(self) -> np.ndarray:
        return (self.values.codes.astype(np.int64) + 1).view(_CODES)

    def data(self, array: np.ndarray) -> Array:
        codes = array["code"] - 1
        values: Array = self.pandas.Categorical.from_codes(codes, dtype=self.values.dtype)
        return values

    def fill(self, name: str, value: Any) -> object:
        if getattr(value, "shape", None) == ():
            value = value.item()
        is_single = self.pandas.api.types.is_scalar(value)
        if is_single and self.pandas.isna(value):
            return np.zeros((), _CODES)
        categories = self.values.categories
        if not self.pandas.api.types.is_hashable(value) or value not in categories:
            raise ValueError(
                f"{name} is {show(value)}, which is not among the categories "
                f"{show(list(categories))}; add it to them, or give None for a missing value"
            )
        return np.array((categories.get_loc(value) + 1,), _CODES)

    def numbers(self, label: str, parts: dict[str, object]) -> dict[str, object]:
        if label != "Constant":
            _refuse(label)
        return {name: self.fill(f"{label}'s {name}", part) for name, part in parts.items()}

    def reworded(self, message: str) -> str:
        return super().reworded(message).replace(str(_CODES), "categorical")

    def check_out(self, out: Wrapper) -> None:
        _refuse("out")

    def of_pieces(self) -> Wrapper:
        _refuse("stencil")
