"""A boundary condition's coefficients, brought to sizes at which no step overflows."""

from collections.abc import Callable
from typing import NamedTuple

from .._core.array import Operand
from .._core.values import is_number


class Terms(NamedTuple):
    """A condition, scaled so that neither `of_cell` nor `of_slope` is much larger than 1:

    of_cell*(ghost + mirrored) + of_slope*(ghost - mirrored)/(cells apart) = 2*of_value*value
    """

    of_cell: Operand
    of_slope: Operand
    of_value: Operand


def is_zero(coefficient: object) -> bool:
    """Whether it is the number 0. An array is never read."""
    return is_number(coefficient) and coefficient == 0


def terms_of_numbers(a: complex, b: complex, spacing: float) -> tuple[complex, complex, complex]:
    """The fields of the `Terms` of `a*u + b*du/dn = value`."""
    if b == 0 or abs(a) / 2 * spacing >= abs(b):
        return 1, b / a * 2 / spacing, 1 / a
    return a / 2 * spacing / b, 1, spacing / 2 / b


class ArrayTerms(NamedTuple):
    """`Terms` whose `of_value` is left as a fraction, since that may be beyond the dtype."""

    of_cell: Operand
    of_slope: Operand
    numerator: Operand
    denominator: Operand


def terms_of_arrays(
    a: Operand, b: Operand, spacing: Operand, size: Callable[[Operand], Operand]
) -> ArrayTerms:
    """The same, where some of the three are arrays. `size` gives an absolute value."""
    if is_zero(b):
        return ArrayTerms(1, 0, 1, a)
    if is_zero(a):
        return ArrayTerms(0, 1, spacing / 2, b)
    common = size(a) / 2 + size(b) / 2
    of_cell = a / common / 2 * spacing
    of_slope = b / common
    larger = size(of_cell) + size(of_slope)
    return ArrayTerms(of_cell / larger, of_slope / larger, spacing / larger / 2, common)
