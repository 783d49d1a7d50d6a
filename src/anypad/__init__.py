"""Pad any array, with one meaning, at the speed of a copy.

>>> import anypad
>>> anypad.pad([1, 2, 3], (2, 1), "reflect")
array([3, 2, 1, 2, 3, 2])
"""

from . import compat, widths
from ._adjoint import pad_adjoint
from ._boundaries import Constant, Dirichlet, Neumann, Robin
from ._conv import conv
from ._core.rules import Boundary
from ._halo import fill_halo
from ._pad import pad
from ._shapes import index_map, padded_shape, unpad
from ._stencil import stencil
from ._window import window

__version__ = "0.1.0"
__all__ = [
    "Boundary",
    "Constant",
    "Dirichlet",
    "Neumann",
    "Robin",
    "compat",
    "conv",
    "fill_halo",
    "index_map",
    "pad",
    "pad_adjoint",
    "padded_shape",
    "stencil",
    "unpad",
    "widths",
    "window",
]
