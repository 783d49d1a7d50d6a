"""Containers: what they add to an array is taken off at the door, and put back on the result."""

import sys
from importlib import import_module

from .._adapters import is_instance
from .._adapters.registry import KINDS, Registration, registration_for
from .._adapters.tracing import importing
from .._core.array import Array
from .._core.grammar import show
from .wrapper import Wrapper

# The module and name of each container that comes with anypad, and where its `unwrap` is. It is
# registered when it is first met, as its library is never imported here.
_INCLUDED = [
    ("xarray", "DataArray", "labels", "unwrap"),
    ("pint", "Quantity", "units", "unwrap_pint"),
    ("astropy.units", "Quantity", "units", "unwrap_astropy"),
]


def _register_included(container: object) -> Registration:
    module, name, file, function = next(
        row for row in _INCLUDED if is_instance(container, *row[:2])
    )
    with importing():
        unwrap = getattr(import_module(f".{file}", __name__), function)
    kind = getattr(sys.modules[module], name)
    return KINDS.setdefault(kind, Registration(kind, unwrap, None))


def opened(container: object) -> tuple[Array, Wrapper]:
    """The array inside something that `is_wrapper`, and all else about it."""
    registration = registration_for(container)
    if registration is None:
        registration = _register_included(container)
    kind = registration.kind
    assert registration.unwrap is not None
    parts = registration.unwrap(container)
    if not isinstance(parts, tuple) or len(parts) != 2 or not callable(parts[1]):
        raise TypeError(
            f"the unwrap of {kind.__name__} returned {show(parts)}; it must return (array, rewrap)"
        )
    array, rewrap = parts
    if array is container:
        raise TypeError(f"the unwrap of {kind.__name__} must return the array inside it")
    return array, rewrap if isinstance(rewrap, Wrapper) else Wrapper(kind, rewrap)
