"""What the built-in rules share: they are immutable, compare by value, and are JAX pytrees."""

import sys
from collections.abc import Hashable, Iterable
from contextlib import suppress
from datetime import date, time, timedelta
from functools import partial
from numbers import Number
from typing import Any, Literal, TypeAlias

from .._adapters import adapter_for
from .._adapters.tracing import compiling
from .._core.dtypes import DTYPES
from .._core.grammar import End, axis_index, choice, is_listed, positive, without_table
from .._core.mode import Mode
from .._core.values import checked_lists, is_number, python_number
from .._modes.boundary import FIELDS, SIDES, Boundary, ModeAsRule, attributes, rule_with
from .calls import FitCall, perform

Centering: TypeAlias = Literal["cell", "node"]
# A rule's attributes by name, in order, with `...` in the place of each leaf.
_Structure: TypeAlias = tuple[tuple[str, object], ...]

_IMMUTABLE = (Number, str, bytes, date, time, timedelta)
_PYTREES: set[type] = set()  # the classes that JAX has been told of


def frozen(value: Any) -> object:
    """Sequences as tuples, so that a rule cannot change. An array is kept as it is."""
    if is_listed(value):
        return tuple([frozen(entry) for entry in value])
    return value


def number_or_array(name: str, value: object) -> object:
    """A Python number from any host spelling of one.

    Anything that has axes or a unit, or that is another library's, is kept as `frozen` keeps it.
    """
    if is_number(value):
        return python_number(name, value)
    given = without_table(value)
    is_numpy_scalar = type(given).__module__ == "numpy" and given.ndim == 0
    if is_number(given) or (is_numpy_scalar and not compiling()):
        return python_number(name, given)
    if is_listed(given):
        checked_lists(name, given, DTYPES["complex128"])
        return frozen(given)
    if not isinstance(given, type) and (hasattr(given, "shape") or hasattr(given, "units")):
        return given
    return python_number(name, given)


def is_readable(value: object) -> bool:
    """Whether it is a sequence or a NumPy array, whose numbers can be checked at once."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and not compiling() and type(value) in (tuple, numpy.ndarray)


def _identity(value: object) -> object:
    """What rules are compared by. An array may change, so it is equal only to itself."""
    if isinstance(value, tuple):
        return tuple([_identity(entry) for entry in value])
    is_numpy_scalar = hasattr(value, "__array_interface__") and isinstance(value, Hashable)
    if is_numpy_scalar or isinstance(value, _IMMUTABLE):
        return type(value), repr(value)
    return id(value)


def _flatten(rule: "BuiltIn") -> tuple[list[tuple[Hashable, object]], _Structure]:
    """A rule's leaves, with their keys, and all else about it."""
    import numpy as np  # JAX has loaded it.

    key_for = sys.modules["jax.tree_util"].GetAttrKey
    leaves = rule._leaves()
    keyed = []
    for name, leaf in leaves.items():
        # JAX would take a tuple apart, into a leaf for each number.
        whole = np.asarray(leaf) if type(leaf) is tuple else leaf
        keyed.append((key_for(name), whole))
    parts = attributes(rule)
    structure = [(name, ... if name in leaves else part) for name, part in parts.items()]
    return keyed, tuple(structure)


def _unflatten(kind: type, structure: _Structure, leaves: Iterable[object]) -> object:
    """JAX puts any object in place of a leaf, so nothing is checked."""
    remaining = iter(leaves)
    parts = {name: next(remaining) if part is ... else part for name, part in structure}
    return rule_with(kind, parts)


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

    def __setstate__(self, state: dict[str, object] | tuple[dict[str, object] | None, ...]) -> None:
        # A subclass that has slots gives two dicts, and either may be None.
        groups = state if isinstance(state, tuple) else (state,)
        for parts in groups:
            if parts is not None:
                for name, part in parts.items():
                    object.__setattr__(self, name, part)
        _register_with_jax(type(self))

    def _own_mode(self) -> tuple[Mode, object]:
        """The mode that makes its borders, and the value that the mode is given."""
        raise NotImplementedError

    def _leaves(self) -> dict[str, object]:
        """The attributes that JAX may trace."""
        raise NotImplementedError

    def _anypad_mode(self) -> tuple[Mode, object]:
        _register_with_jax(type(self))
        if type(self).border is BuiltIn.border:
            return self._own_mode()
        return super()._anypad_mode()  # A user's subclass makes its own borders.

    def border(self, array: object, axis: int, side: End, width: int) -> Any:
        lib, x = adapter_for(array)
        axis = axis_index("axis", axis, len(x.shape))
        width = positive("width", width, lib.sizes, least=0)
        side = choice("side", side, *SIDES)
        start = -width if side == "before" else lib.shape(x)[axis]
        mode, value = self._own_mode()
        bounds = {axis: (start, start + width)}
        return perform(FitCall, x, bounds, ModeAsRule(mode, value), axis, {})

    def __setattr__(self, name: str, value: object) -> None:
        # Only a user's subclass may have attributes that its class does not declare.
        if type(self).__module__ == Boundary.__module__ and name not in type(self).__annotations__:
            self.__delattr__(name)  # It raises the error that says a rule is immutable.
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._state() == other._state()

    def __hash__(self) -> int:
        return hash(self._state())

    def _state(self) -> object:
        parts = {**attributes(self), **self._leaves()}
        return _identity(tuple(parts.values()))
