"""Summing the gradients of the tensors that a stencil's function takes from outside.

Each process finds only its share of such a gradient. So where a tensor that all processes have in
common meets one that is a process's own, it passes through a door, whose backward pass is a sum.

A door must take nothing but a common tensor, and each way from the result to a parameter must pass
one. Neither is assumed. The processes compare any tensor of which they cannot know it, and the
recorded graph is searched for a way that has no door.
"""

from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch.autograd.function import BackwardCFunction
from torch.distributed.tensor import DTensor

from ..._core.array import Array
from .private import base_of, is_recorded_since, next_node_number

_WRITING = ("__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "__ipow__")
# The nodes by which DTensor gives one tensor another form.
_CONVERSIONS = ("_FromTorchTensorBackward", "_ToTorchTensorBackward", "RedistributeBackward")


def _each(function: Callable[[Any], Any], value: Any) -> Any:
    """A value, with a function applied to each tensor that it is or lists."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if type(value) is dict:
        return {key: _each(function, part) for key, part in value.items()}
    if not isinstance(value, (tuple, list)) or isinstance(value, torch.Size):
        return value
    parts = [_each(function, part) for part in value]
    return parts if isinstance(value, list) else tuple(parts)


def _tensors_in(value: Any) -> list[Array]:
    found: list[Array] = []
    _each(found.append, value)
    return found


def _is_recorded(value: Array) -> bool:
    return bool(value.requires_grad and torch.is_grad_enabled())


def _writes_in_place(function: Any) -> bool:
    name = getattr(function, "__name__", "")
    return name in _WRITING or (name.endswith("_") and not name.endswith("__"))


def _history(tensor: Array, ends: set[Any]) -> Iterator[Any]:
    """The nodes that autograd has recorded for a tensor, back to some ends and without them."""
    seen, nodes = {None, *ends}, [tensor.grad_fn]
    while nodes:
        if (node := nodes.pop()) not in seen:
            seen.add(node)
            yield node
            nodes += [before for before, _ in node.next_functions]


def _check_assignment(target: Array, index: Any) -> None:
    """DTensor would gather an axis to slice it, and write into that copy, with no error."""
    parts = index if isinstance(index, tuple) else (index,)
    if isinstance(target, DTensor) and not any(isinstance(i, (torch.Tensor, list)) for i in parts):
        pairs = zip(target.placements, target[index].placements, strict=True)
        if any(whole.is_shard() and not part.is_shard() for whole, part in pairs):
            raise ValueError(
                "fn assigns to a part of a sharded axis, which a DTensor would lose; build the "
                "result with torch.stack or torch.cat"
            )


class Outsiders(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Watches one call of a function on a piece.

    `door(tensor, as_dtensor)` is the door, and `is_common(tensor)` asks the other processes.
    """

    def __init__(
        self, piece: Array, door: Callable[[Array, bool], Array], is_common: Callable[[Array], bool]
    ) -> None:
        super().__init__()
        self.door, self.is_common = door, is_common
        self.first_node = next_node_number()
        self.own = WeakValueDictionary({id(piece): piece})
        self.derived: set[Any] = set()  # the nodes that were made from common tensors alone
        self.admitted: dict[Any, tuple[Array, Array]] = {}
        self.doors = {piece.grad_fn}  # the nodes by which a gradient may leave
        self.hides_a_parameter = False  # One met an own tensor while autograd was off.

    def _is_own(self, value: Array) -> bool:
        if id(value) in self.own or id(base_of(value)) in self.own:
            return True
        node = value.grad_fn
        while node is not None and node not in self.doors and node.name() in _CONVERSIONS:
            node = node.next_functions[0][0]
        if node is None or node in self.derived:
            return False
        if hasattr(node, "variable"):
            return id(node.variable) in self.own
        # It was made from the piece, or out of sight by a script, or else it is from outside.
        return node in self.doors or is_recorded_since(node, self.first_node)

    def _admitted_if_common(self, value: Array, spread: bool) -> Array:
        if not self.is_common(value):
            raise ValueError(
                f"fn makes a tensor of shape {tuple(value.shape)} from one that requires grad, and "
                "it differs between the processes, so its gradient cannot be summed; broadcast the "
                "parameter against the argument, and do not expand it or add noise to it"
            )
        return self._admitted(value, spread)

    def _admitted(self, value: Array, spread: bool) -> Array:
        admitted = self.door(value, spread)
        self.doors.add(admitted.grad_fn)
        return admitted

    def _inside(self, value: Array, spread: bool) -> Array:
        """A tensor that is not known to be this process's own, ready to meet one that is."""
        recorded = _is_recorded(value)
        self.hides_a_parameter |= value.requires_grad and not recorded
        if not (spread or recorded or isinstance(value, DTensor)):
            return value
        if (key := (id(value), value.grad_fn, spread, recorded)) not in self.admitted:
            is_new = recorded and value.grad_fn in self.derived
            admit = self._admitted_if_common if is_new else self._admitted
            self.admitted[key] = value, admit(value, spread)
        return self.admitted[key][1]

    def _own_among(self, given: list[Array]) -> list[Array]:
        own = [value for value in given if self._is_own(value)]
        if own or not any(map(_is_recorded, given)):
            return own
        # A tensor with no gradient leaves no trace of where it was made.
        return [value for value in given if not value.requires_grad and not self.is_common(value)]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__setitem__:
            _check_assignment(*args[:2])
        given, kwargs = _tensors_in((args, kwargs)), kwargs or {}
        own = {id(value): value for value in self._own_among(given)}
        if own:
            spread = any(isinstance(value, DTensor) for value in own.values())
            target = given[0]
            if _writes_in_place(func) and id(target) not in own and _is_recorded(target):
                target.copy_(self._admitted_if_common(target.clone(), spread))
                self.doors.add(target.grad_fn)  # Only zeros go back to what was overwritten.
                own[id(target)] = self.own[id(target)] = target
                self.own[id(base_of(target))] = base_of(target)
            args, kwargs = _each(
                lambda value: value if id(value) in own else self._inside(value, spread),
                (args, kwargs),
            )
        result = func(*args, **kwargs)
        for value in _tensors_in(result):
            if own and not any(value is operand for operand in given):
                self.own[id(value)] = value
            elif not own and value.grad_fn is not None:
                self.derived.add(value.grad_fn)
        return result

    def checked(self, result: Array) -> Array:
        """The function's result, unless its gradient would reach a parameter past every door."""
        if not self._is_own(result) and _is_recorded(result):
            result = self._admitted_if_common(result, isinstance(result, DTensor))
        nodes = list(_history(result, self.doors))
        for node in nodes:
            if hasattr(node, "variable") and id(node.variable) not in self.own:
                raise ValueError(
                    f"fn uses a tensor of shape {tuple(node.variable.shape)} that requires grad "
                    "inside a script or an autograd function, where its gradient cannot be summed "
                    "over the processes; use plain PyTorch code there, or detach that tensor"
                )
        functions = [node.name() for node in nodes if isinstance(node, BackwardCFunction)]
        if any(self.hides_a_parameter or "Checkpoint" in name for name in functions):
            raise ValueError(
                "fn has a reentrant checkpoint, or uses a tensor that requires grad while autograd "
                "is off, and gradients there cannot be summed over the processes; give "
                "use_reentrant=False, put the checkpoint around stencil, or detach that tensor"
            )
        return result
