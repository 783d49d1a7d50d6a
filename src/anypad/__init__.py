"""Pad any array, with one meaning, at the speed of a copy.

Examples
--------
>>> import anypad
>>> anypad.pad([1, 2, 3], (2, 1), "reflect")
array([3, 2, 1, 2, 3, 2])
"""

from ._core.loading import loading as _loading

TYPE_CHECKING = False  # `typing` takes longer to import than the rest of anypad
if TYPE_CHECKING:
    from . import compat, typing, widths
    from ._batches.pack import pack
    from ._batches.pad_packed import pad_packed
    from ._batches.pad_stack import pad_stack
    from ._batches.repad import repad
    from ._batches.unpad_stack import unpad_stack
    from ._filters.conv import conv
    from ._filters.correlate import correlate
    from ._filters.stencil import stencil
    from ._modes.boundary import Boundary
    from ._padding.adjoint import pad_adjoint
    from ._padding.conditions import Constant, Dirichlet, Neumann, Robin
    from ._padding.halo import fill_halo
    from ._padding.pad import pad
    from ._padding.pad_to import pad_to
    from ._padding.poles import Fold, Pole
    from ._padding.register import register
    from ._padding.shapes import index_map, padded_shape, unpad
    from ._padding.window import window
    from ._patches.add_patches import add_patches
    from ._patches.patches import patches
    from ._patches.stitch import stitch
    from ._patches.tile_starts import tile_starts

__version__ = "0.3.0"
__all__ = [
    "Boundary", "Constant", "Dirichlet", "Fold", "Neumann", "Pole", "Robin", "add_patches",
    "compat", "conv", "correlate", "fill_halo", "index_map", "pack", "pad", "pad_adjoint",
    "pad_packed", "pad_stack", "pad_to", "padded_shape", "patches", "register", "repad", "stencil",
    "stitch", "tile_starts", "typing", "unpad", "unpad_stack", "widths", "window",
]  # fmt: skip

# The module that each name is loaded from, on its first use.
_HOMES = {
    "Boundary": "_modes.boundary",
    "Constant": "_padding.conditions",
    "Dirichlet": "_padding.conditions",
    "Fold": "_padding.poles",
    "Neumann": "_padding.conditions",
    "Pole": "_padding.poles",
    "Robin": "_padding.conditions",
    "add_patches": "_patches.add_patches",
    "compat": "compat",
    "conv": "_filters.conv",
    "correlate": "_filters.correlate",
    "fill_halo": "_padding.halo",
    "index_map": "_padding.shapes",
    "pack": "_batches.pack",
    "pad": "_padding.pad",
    "pad_adjoint": "_padding.adjoint",
    "pad_packed": "_batches.pad_packed",
    "pad_stack": "_batches.pad_stack",
    "pad_to": "_padding.pad_to",
    "padded_shape": "_padding.shapes",
    "patches": "_patches.patches",
    "register": "_padding.register",
    "repad": "_batches.repad",
    "stencil": "_filters.stencil",
    "stitch": "_patches.stitch",
    "tile_starts": "_patches.tile_starts",
    "typing": "typing",
    "unpad": "_padding.shapes",
    "unpad_stack": "_batches.unpad_stack",
    "widths": "widths",
    "window": "_padding.window",
}

if not TYPE_CHECKING:  # a type checker should still report a misspelt name

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            with _loading:
                module = import_module(f".{_HOMES[name]}", __name__)
        except ModuleNotFoundError as error:
            if not str(error.name).startswith(f"{__name__}."):
                raise
            # A vendored copy may leave features out, and `help` must still work on it.
            raise AttributeError(f"{name} needs {error.name}, which this copy lacks") from error
        value = globals()[name] = module if _HOMES[name] == name else getattr(module, name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


del TYPE_CHECKING
