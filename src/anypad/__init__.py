"""Pad any array, with one meaning, at the speed of a copy.

>>> import anypad
>>> anypad.pad([1, 2, 3], (2, 1), "reflect")
array([3, 2, 1, 2, 3, 2])
"""

from ._core.loading import loading as _loading

TYPE_CHECKING = False  # `typing` takes longer to import than the rest of anypad
if TYPE_CHECKING:
    from . import compat, widths
    from ._adjoint import pad_adjoint
    from ._boundaries import Constant, Dirichlet, Neumann, Robin
    from ._containers import register
    from ._conv import conv
    from ._correlate import correlate
    from ._halo import fill_halo
    from ._modes.boundary import Boundary
    from ._pad import pad
    from ._pad_to import pad_to
    from ._poles import Fold, Pole
    from ._shapes import index_map, padded_shape, unpad
    from ._stack import pad_stack
    from ._stencil import stencil
    from ._unstack import unpad_stack
    from ._window import window

__version__ = "0.3.0"
__all__ = [
    "Boundary", "Constant", "Dirichlet", "Fold", "Neumann", "Pole", "Robin", "compat", "conv",
    "correlate", "fill_halo", "index_map", "pad", "pad_adjoint", "pad_stack", "pad_to",
    "padded_shape", "register", "stencil", "unpad", "unpad_stack", "widths", "window",
]  # fmt: skip

# The module that each name is loaded from, on its first use.
_HOMES = {
    "Boundary": "_modes.boundary",
    **dict.fromkeys(["Constant", "Dirichlet", "Neumann", "Robin"], "_boundaries"),
    **dict.fromkeys(["Fold", "Pole"], "_poles"),
    **dict.fromkeys(["index_map", "padded_shape", "unpad"], "_shapes"),
    **{name: f"_{name}" for name in ("conv", "correlate", "pad", "pad_to", "stencil", "window")},
    **{name: name for name in ("compat", "widths")},
    "fill_halo": "_halo",
    "pad_adjoint": "_adjoint",
    "pad_stack": "_stack",
    "register": "_containers",
    "unpad_stack": "_unstack",
}

if not TYPE_CHECKING:  # a type checker should still report a misspelt name

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with _loading:
            module = import_module(f".{_HOMES[name]}", __name__)
        value = globals()[name] = module if _HOMES[name] == name else getattr(module, name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


del TYPE_CHECKING
