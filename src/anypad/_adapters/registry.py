"""The array types that `anypad.register` was told of."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class Registration(NamedTuple):
    """One of `unwrap` and `namespace` is None."""

    kind: type
    unwrap: Callable[[Any], Any] | None
    namespace: Any


KINDS: dict[type, Registration] = {}


def registration_for(array: object) -> Registration | None:
    """The entry of an array's class, or of the nearest of its bases."""
    if type(array) is getattr(sys.modules.get("torch"), "Tensor", None):
        return None  # If torch.compile saw the table, each new entry would make it compile again.
    found = None
    for kind, entry in list(KINDS.items()):
        if isinstance(array, kind) and (found is None or issubclass(kind, found.kind)):
            found = entry
    return found
