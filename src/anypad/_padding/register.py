"""`register`."""

import sys
from collections.abc import Callable
from typing import Any

from .._adapters import BY_TYPE, LIBRARY_TYPES
from .._adapters.registry import KINDS, Registration
from .._core.grammar import show
from .._engine.cache import INDEX
from .door import declared


@declared
def register(
    kind: type, *, unwrap: Callable[[Any], object] | None = None, namespace: object = None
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
    if not isinstance(kind, type):
        raise TypeError(f"kind is {show(kind)}; give the class of the arrays")
    if (unwrap is None) == (namespace is None):
        raise TypeError("register needs either unwrap, for a wrapper, or namespace, but not both")
    if unwrap is not None and not callable(unwrap):
        raise TypeError(f"unwrap is {show(unwrap)}; give a function that returns (array, rewrap)")
    if unwrap is None and not hasattr(namespace, "concat"):
        raise TypeError(f"namespace is {show(namespace)}; give an array API namespace")
    own = [getattr(sys.modules.get(module), name, None) for module, name in LIBRARY_TYPES]
    own_bases = [base for one in own if isinstance(one, type) for base in one.__mro__]
    if kind is object or kind in own_bases:
        raise ValueError(f"kind is {show(kind)}, whose arrays anypad takes as they are")
    KINDS[kind] = Registration(kind, unwrap, namespace)
    for cache in (BY_TYPE, INDEX):
        for known in [known for known in list(cache) if kind in known.__mro__]:
            cache.pop(known, None)
