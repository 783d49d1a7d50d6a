"""Keeping the tensors inside a layer's rules, so that they train, move and are saved with it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import torch

from .._core.grammar import is_listed
from .._modes import find_mode, is_function
from .._modes.boundary import Boundary, attributes, rule_with
from .._modes.foreign import TORCH_NAMES

_Change: TypeAlias = Callable[[object], object]
_Leaf: TypeAlias = torch.Tensor | torch.nn.Module
# A mode and its options as the user gave them. They are forwarded to a function that checks them.
_Arguments: TypeAlias = tuple[Any, dict[str, Any]]

_LEAVES = (torch.Tensor, torch.nn.Module)


def _unchanged(single: object) -> object:
    return single


def _plain(value: Any, change: _Change = _unchanged) -> object:
    """An argument in dicts and tuples, with `change` applied to each single value."""
    if type(value) is str or isinstance(value, _LEAVES):
        return change(value)
    if isinstance(value, Mapping):
        return {key: _plain(entry, change) for key, entry in value.items()}
    if is_listed(value):
        return tuple([_plain(entry, change) for entry in value])
    return change(value)


def _renamed(mode: object) -> object:
    """One mode by our name for it, if it has PyTorch's."""
    return TORCH_NAMES.get(mode, mode) if isinstance(mode, str) else mode


def plain_arguments(mode: object, options: dict[str, object]) -> _Arguments:
    """A mode by our names, and its options, in dicts and tuples of their own."""
    mode = TORCH_NAMES.get(mode, mode) if type(mode) is str else _plain(mode, _renamed)
    if not options:
        return mode, options
    return mode, {name: _plain(value) for name, value in options.items()}


def _parts(value: Any, everywhere: bool = True) -> dict[Any, object]:
    """What a container or a rule holds. Only `everywhere` looks in slots and named tuples."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Boundary):
        return attributes(value) if everywhere else vars(value)
    is_named_tuple = isinstance(value, tuple) and hasattr(value, "_make")
    if type(value) in (tuple, list) or (everywhere and is_named_tuple):
        return dict(enumerate(value))
    return {}


def _leaves_in(value: object, everywhere: bool = True) -> list[_Leaf]:
    """The tensors and modules inside modes or options, as they are met."""
    if isinstance(value, _LEAVES):
        return [value]
    parts = _parts(value, everywhere).values()
    return [leaf for part in parts for leaf in _leaves_in(part, everywhere)]


def _replaced(value: object, change: _Change) -> Any:
    """Modes or options, with `change` applied to each tensor and module inside them."""
    if isinstance(value, _LEAVES):
        return change(value)
    if not _leaves_in(value):
        return value
    parts = {key: _replaced(part, change) for key, part in _parts(value).items()}
    if isinstance(value, Mapping):
        return parts
    if isinstance(value, Boundary):
        return rule_with(type(value), parts)
    make_sequence: Callable[..., object] = getattr(value, "_make", type(value))
    return make_sequence(list(parts.values()))


class _Unquoted(str):
    __repr__ = str.__str__


class LayerWithRules(torch.nn.Module):  # type: ignore[misc]
    """Keeps the tensors inside a layer's rules in a child, `boundary`, as "0", "1" and so on.

    The rules still hold the tensors that they were made with, which `_adopted` lists. `_slots` has
    the name in `boundary` of what stands for each one now, after `.to()` for example.

    These attributes are a stored format. Format 1 of the pickles and state dicts (see
    docs/architecture.md) has only the first `_format_1_count` names. They keep their numbers, and
    the others are numbered after them.
    """

    _version = 2  # of the state dict
    _mode_attribute: str

    def _start(self, options: dict[str, object]) -> None:
        """The last step of making a layer, once its mode is set."""
        if options.get("constant_values", 0) is None:  # It counts as not given.
            del options["constant_values"]
        self._adopted: list[_Leaf] = []
        self._slots: list[str] = []
        self._adopt(self._leaves_of_format_1(options))
        self._format_1_count = len(self._slots)
        self.options = options  # `__setattr__` adopts the other tensors.
        mode, _ = self._current()
        if not is_function(mode):
            _plain(mode, find_mode)  # It raises for a mode that is unknown.

    def _leaves_of_format_1(self, options: dict[str, object]) -> list[_Leaf]:
        return _leaves_in([getattr(self, self._mode_attribute), options], everywhere=False)

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name in (self._mode_attribute, "options") and "options" in vars(self):
            self._adopt(_leaves_in(self._arguments()))

    def _arguments(self) -> _Arguments:
        """The mode and the options, around the tensors that they were made with."""
        return plain_arguments(getattr(self, self._mode_attribute), self.options)

    def _adopt(self, found: list[_Leaf]) -> None:
        """Register each new tensor, under the name of one that has gone if there is such a name."""
        new = {id(leaf): leaf for leaf in found}
        held = dict(zip(self._slots, self._adopted, strict=True))
        free_names = []
        for name, leaf in held.items():
            if id(leaf) in new:
                del new[id(leaf)]
            else:
                free_names.append(name)

        if new and not held:
            self.boundary = torch.nn.Module().train(self.training)
        for leaf in new.values():
            name = free_names.pop(0) if free_names else str(len(held))
            if name in held:
                delattr(self.boundary, name)
            if isinstance(leaf, (torch.nn.Parameter, torch.nn.Module)):
                setattr(self.boundary, name, leaf)
            else:
                self.boundary.register_buffer(name, leaf, persistent=False)
            held[name] = leaf
        self._slots = list(held)
        self._adopted = list(held.values())

    def _registered(self, leaf: _Leaf) -> _Leaf:
        """What stands for one of the rules' tensors now."""
        for adopted, name in zip(self._adopted, self._slots, strict=True):
            if leaf is adopted:
                return getattr(self.boundary, name)
        return leaf

    def _current(self) -> _Arguments:
        """The mode and the options, around the tensors that the layer holds now."""
        for leaf in self._adopted:
            if self._registered(leaf) is not leaf:
                current: _Arguments = _replaced(self._arguments(), self._registered)
                return current
        return self._arguments()

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        if "_adopted" in state:
            return
        # This is format 1, which has a slot for each time that a tensor is met.
        met = self._leaves_of_format_1(self.options)
        met += [getattr(self.boundary, name) for name in self._slots[len(met) :]]
        self._adopted = met[: len(self._slots)]
        self._format_1_count = len(set(self._slots))
        self._adopt(_leaves_in(self._arguments()))

    def _load_from_state_dict(
        self, state: dict[str, object], prefix: str, metadata: dict[str, int], *others: object
    ) -> None:
        is_format_1 = metadata.get("version", 1) < 2
        lacking = self._slots[self._format_1_count :]
        if is_format_1 and lacking:  # The layer keeps its own values for those.
            for key, tensor in self.boundary.state_dict(keep_vars=True).items():
                slot = key.partition(".")[0]
                if slot in lacking:
                    state.setdefault(f"{prefix}boundary.{key}", tensor)
        super()._load_from_state_dict(state, prefix, metadata, *others)

    def _shown(self, **arguments: object) -> str:
        """Those arguments and the options as text, with each tensor's name in its place."""
        names = {id(leaf): _Unquoted(f"boundary.{i}") for i, leaf in enumerate(self._adopted)}
        named = _replaced({**arguments, **self.options}, lambda leaf: names.get(id(leaf), leaf))
        return ", ".join(f"{name}={value!r}" for name, value in named.items())
