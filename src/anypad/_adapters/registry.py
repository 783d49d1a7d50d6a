"""The array types that `anypad.register` was told of."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._core.adapter import Adapter


@dataclass
class Registration:
    """What `register` was given. One of `unwrap` and `namespace` is None."""

    kind: type
    unwrap: Callable[[Any], object] | None  # It takes an instance of `kind`.
    namespace: object
    adapter: Adapter | None = None  # for the namespace; it is made when the first array is met


KINDS: dict[type, Registration] = {}


def registration_for(array: object) -> Registration | None:
    """The entry of an array's class, or of the nearest of its bases."""
    if type(array) is getattr(sys.modules.get("torch"), "Tensor", None):
        return None  # If torch.compile saw the table, each new entry would make it compile again.
    found = None
    for kind, entry in list(KINDS.items()):  # Another thread may add to the table meanwhile.
        if isinstance(array, kind) and (found is None or issubclass(kind, found.kind)):
            found = entry
    return found
