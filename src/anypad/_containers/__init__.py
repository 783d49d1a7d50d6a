"""Containers: what they add to an array is taken off at the door, and put back at the exit."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from .._adapters import BY_TYPE, LIBRARY_TYPES, is_instance
from .._adapters.registry import KINDS, Entry, entry_for
from .._adapters.tracing import compiling
from .._core.array import Array
from .._core.grammar import show
from .._core.loading import loading
from .._padding.tracers import public_as_it_is
from .wrapper import Wrapper

# The module and name of each type that comes with anypad, and where its `unwrap` is. It is
# registered when it is first met, as its library is never imported here.
_INCLUDED = [
    ("xarray", "DataArray", "labels", "unwrap"),
    ("pint", "Quantity", "units", "unwrap_pint"),
    ("astropy.units", "Quantity", "units", "unwrap_astropy"),
]


@public_as_it_is
def register(
    kind: type, *, unwrap: Callable[[Any], Any] | None = None, namespace: Any = None
) -> None:
    """Teach anypad an array type from outside. Give either `unwrap` or `namespace`.

    Examples
    --------
    >>> import anypad
    >>> class Signal:
    ...     def __init__(self, samples, rate):
    ...         self.samples, self.rate = samples, rate
    >>> anypad.register(Signal, unwrap=lambda x: (x.samples, lambda new: Signal(new, x.rate)))
    >>> vars(anypad.pad(Signal([1, 2], 8000), 1, "edge"))
    {'samples': array([1, 1, 2, 2]), 'rate': 8000}

    Parameters
    ----------
    kind
        The class. Its subclasses count too, and a later call for it replaces this one.
    unwrap
        For a wrapper around any array that anypad takes: `unwrap(x)` returns `(array, rewrap)`,
        and `rewrap(result)` wraps an array of any shape as x is wrapped.
    namespace
        For arrays that have no `__array_namespace__`: their array API namespace.
    """
    with loading:
        from .._padding.door import SHORTCUTS
    if not isinstance(kind, type):
        raise TypeError(f"kind is {show(kind)}; give the class of the arrays")
    if (unwrap is None) == (namespace is None):
        raise TypeError("register needs either unwrap, for a wrapper, or namespace, but not both")
    if unwrap is not None and not callable(unwrap):
        raise TypeError(f"unwrap is {show(unwrap)}; give a function that returns (array, rewrap)")
    if unwrap is None and not hasattr(namespace, "concat"):
        raise TypeError(f"namespace is {show(namespace)}; give an array API namespace")
    own = [getattr(sys.modules.get(module), name, None) for module, name in LIBRARY_TYPES]
    if kind is object or any(isinstance(one, type) and kind in one.__mro__ for one in own):
        raise ValueError(f"kind is {show(kind)}, whose arrays anypad takes as they are")
    KINDS[kind] = Entry(kind, unwrap, namespace)
    for cache in (BY_TYPE, SHORTCUTS):
        for known in [known for known in list(cache) if kind in known.__mro__]:
            cache.pop(known, None)


def is_wrapper(array: Any) -> bool:
    traced = compiling()
    if not traced and type(array) in BY_TYPE:
        return False
    if (entry := entry_for(array)) is not None:
        return entry.unwrap is not None
    for module, name, file, function in () if traced else _INCLUDED:
        if is_instance(array, module, name):
            with loading:
                unwrap = getattr(import_module(f".{file}", __name__), function)
            register(getattr(sys.modules[module], name), unwrap=unwrap)
            return True
    return False


def opened(container: Any) -> tuple[Array, Wrapper]:
    """The array inside something that `is_wrapper`, and all else about it."""
    entry = entry_for(container)
    assert entry is not None
    assert entry.unwrap is not None
    parts = entry.unwrap(container)
    if not isinstance(parts, tuple) or len(parts) != 2 or not callable(parts[1]):
        raise TypeError(
            f"the unwrap of {entry.kind.__name__} returned {show(parts)}; it must return "
            "(array, rewrap)"
        )
    array, rewrap = parts
    if array is container:
        raise TypeError(f"the unwrap of {entry.kind.__name__} must return the array inside it")
    return array, rewrap if isinstance(rewrap, Wrapper) else Wrapper(entry.kind, rewrap)
