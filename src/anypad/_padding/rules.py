"""What the built-in rules share: they are immutable, compare by value, and are JAX pytrees."""

import sys
from collections.abc import Hashable
from contextlib import suppress
from datetime import date, time, timedelta
from functools import partial
from numbers import Number
from typing import Any, Literal

from .._adapters import adapter_for
from .._adapters.tracing import compiling
from .._core.dtypes import DTYPES
from .._core.grammar import End, axis_index, choice, is_listed, positive, without_table
from .._core.mode import Mode
from .._core.values import checked_lists, is_number, python_number
from .._modes.boundary import FIELDS, SIDES, Boundary, ModeAsRule, attributes, rule_with
from .calls import WindowCall, perform

Centering = Literal["cell", "node"]

_IMMUTABLE = (Number, str, bytes, date, time, timedelta)
_PYTREES: set[type] = set()  # the classes that JAX has been told of


def frozen(value: Any) -> Any:
    """Sequences as tuples, so that a rule cannot change. An array is kept as it is."""
    return tuple([frozen(entry) for entry in value]) if is_listed(value) else value


def number_or_array(name: str, value: Any) -> Any:
    """A Python number from any host spelling of one. Anything with axes, or that is another
    library's, is kept as a value is."""
    value = value if is_number(value) else without_table(value)
    numpy = type(value).__module__ == "numpy"
    if is_number(value) or (numpy and not value.ndim and not compiling()):
        return python_number(name, value)
    if is_listed(value):
        checked_lists(name, value, DTYPES["complex128"])
        return frozen(value)
    kept = not isinstance(value, type) and (hasattr(value, "shape") or hasattr(value, "units"))
    return value if kept else python_number(name, value)


def is_readable(value: Any) -> bool:
    """Whether it is a sequence or a NumPy array, whose numbers can be checked at once."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and not compiling() and type(value) in (tuple, numpy.ndarray)


def _identity(value: Any) -> Any:
    """What rules are compared by. An array may change, so it is equal only to itself."""
    if isinstance(value, tuple):
        return tuple([_identity(entry) for entry in value])
    numpy_scalar = hasattr(value, "__array_interface__") and isinstance(value, Hashable)
    by_value = numpy_scalar or isinstance(value, _IMMUTABLE)
    return (type(value), repr(value)) if by_value else id(value)


def _flatten(rule: "BuiltIn") -> tuple[list[Any], Hashable]:
    """A rule's leaves, with their keys, and all else about it."""
    import numpy as np  # JAX has loaded it.

    key, leaves = sys.modules["jax.tree_util"].GetAttrKey, rule._leaves()
    rest = [(name, None if name in leaves else part) for name, part in attributes(rule).items()]
    listed = {name: np.asarray(leaf) for name, leaf in leaves.items() if type(leaf) is tuple}
    return [(key(name), listed.get(name, leaf)) for name, leaf in leaves.items()], tuple(rest)


def _unflatten(kind: type, rest: Any, leaves: Any) -> Any:
    """JAX puts any object in place of a leaf, so nothing is checked."""
    remaining = iter(leaves)
    return rule_with(kind, {name: next(remaining) if part is None else part for name, part in rest})


def _register_with_jax(kind: type) -> None:
    """Make a class a pytree, if the user has imported JAX."""
    if compiling() or kind in _PYTREES or kind not in FIELDS:
        return
    register = getattr(sys.modules.get("jax.tree_util"), "register_pytree_with_keys", None)
    if register is not None:
        with suppress(ValueError):  # The user, or another thread, has registered it.
            register(kind, _flatten, partial(_unflatten, kind))
        _PYTREES.add(kind)


class BuiltIn(Boundary):
    """A rule that has a mode of its own. Its public attributes are all its state and its pickle.

    Its class becomes a pytree when a rule is made, unpickled or used after JAX was imported.
    """

    def __init__(self) -> None:
        _register_with_jax(type(self))

    def __setstate__(self, state: Any) -> None:
        for parts in state if isinstance(state, tuple) else [state]:  # A subclass may have slots.
            for name, part in (parts or {}).items():
                object.__setattr__(self, name, part)
        _register_with_jax(type(self))

    def _own_mode(self) -> tuple[Mode, Any]:
        raise NotImplementedError

    def _leaves(self) -> dict[str, Any]:
        """The attributes that JAX may trace."""
        raise NotImplementedError

    def _anypad_mode(self) -> tuple[Mode, Any]:
        _register_with_jax(type(self))
        return self._own_mode() if type(self).border is BuiltIn.border else super()._anypad_mode()

    def border(self, array: Any, axis: int, side: End, width: int) -> Any:
        lib, x = adapter_for(array)
        axis, width = axis_index("axis", axis, len(x.shape)), positive("width", width, lib.sizes, 0)
        start = -width if choice("side", side, *SIDES) == "before" else lib.shape(x)[axis]
        rule = ModeAsRule(*self._own_mode())
        return perform(WindowCall, x, {axis: (start, start + width)}, rule, axis, {})

    def __setattr__(self, name: str, value: object) -> None:
        if type(self).__module__ == Boundary.__module__ and name not in type(self).__annotations__:
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._state() == other._state()

    def __hash__(self) -> int:
        return hash(self._state())

    def _state(self) -> Any:
        return _identity(tuple({**attributes(self), **self._leaves()}.values()))
