"""Summing the gradients of the tensors that a stencil's function takes from outside.

Each process finds only its share of such a gradient. So where a tensor that all processes have in
common meets one that is a process's own, it passes through a gate, whose backward pass is a sum.

A gate must take nothing but a common tensor, and each way from the result to a parameter must pass
one. Neither is assumed. The processes compare any tensor of which they cannot know it, and the
recorded graph is searched for a way that has no gate.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction
from torch.autograd.graph import Node
from torch.distributed.tensor import DTensor

from .private import base_of, is_recorded_since, next_node_number

_WRITING = ("__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "__ipow__")
# The nodes by which DTensor gives one tensor another form.
_CONVERSIONS = ("_FromTorchTensorBackward", "_ToTorchTensorBackward", "RedistributeBackward")


def _each(function: Callable[[Tensor], object], value: object) -> Any:
    """A value, with a function applied to each tensor that it is or lists."""
    if isinstance(value, Tensor):
        return function(value)
    if type(value) is dict:
        return {key: _each(function, part) for key, part in value.items()}
    if not isinstance(value, (tuple, list)) or isinstance(value, torch.Size):
        return value
    parts = [_each(function, part) for part in value]
    return parts if isinstance(value, list) else tuple(parts)


def _tensors_in(value: object) -> list[Tensor]:
    found: list[Tensor] = []
    _each(found.append, value)
    return found


def _is_recorded(value: Tensor) -> bool:
    return bool(value.requires_grad and torch.is_grad_enabled())


def _writes_in_place(function: object) -> bool:
    name = getattr(function, "__name__", "")
    return name in _WRITING or (name.endswith("_") and not name.endswith("__"))


def _history(tensor: Tensor, ends: set[Node]) -> Iterator[Node]:
    """The nodes that autograd has recorded for a tensor, back to some ends and without them."""
    seen = {None, *ends}
    waiting = [tensor.grad_fn]
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            yield node
            waiting += [earlier for earlier, _ in node.next_functions]


def _check_assignment(target: Tensor, index: object) -> None:
    """DTensor would gather an axis to slice it, and write into that copy, with no error."""
    parts = index if isinstance(index, tuple) else (index,)
    if not isinstance(target, DTensor) or any(isinstance(part, (Tensor, list)) for part in parts):
        return
    pairs = zip(target.placements, target[index].placements, strict=True)
    if any(whole.is_shard() and not part.is_shard() for whole, part in pairs):
        raise ValueError(
            "fn assigns to a part of a sharded axis, which a DTensor would lose; build the "
            "result with torch.stack or torch.cat"
        )


class Outsiders(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Watches one call of a function on a piece.

    `gate(tensor, as_dtensor)` is the gate, and `is_common(tensor)` asks the other processes.
    """

    def __init__(
        self,
        piece: Tensor,
        gate: Callable[[Tensor, bool], Tensor],
        is_common: Callable[[Tensor], bool],
    ) -> None:
        super().__init__()
        self.gate = gate
        self.is_common = is_common
        self.first_node = next_node_number()
        self.own = WeakValueDictionary({id(piece): piece})
        self.derived: set[Node] = set()  # the nodes that were made from common tensors alone
        # Each entry has a tensor, which keeps the id in its key from reuse, and what stands for it.
        self.admitted: dict[Hashable, tuple[Tensor, Tensor]] = {}
        self.gates = {piece.grad_fn}  # the nodes by which a gradient may leave
        self.hides_a_parameter = False  # One met an own tensor while autograd was off.

    def _is_own(self, value: Tensor) -> bool:
        if id(value) in self.own or id(base_of(value)) in self.own:
            return True
        node = value.grad_fn
        while node is not None and node not in self.gates and node.name() in _CONVERSIONS:
            node, _ = node.next_functions[0]
        if node is None or node in self.derived:
            return False
        if hasattr(node, "variable"):  # It is the node of a leaf.
            return id(node.variable) in self.own
        # It was made from the piece, or out of sight by a script, or else it is from outside.
        return node in self.gates or is_recorded_since(node, self.first_node)

    def _admitted_if_common(self, value: Tensor, as_dtensor: bool) -> Tensor:
        if not self.is_common(value):
            raise ValueError(
                f"fn makes a tensor of shape {tuple(value.shape)} from one that requires grad, and "
                "it differs between the processes, so its gradient cannot be summed; broadcast the "
                "parameter against the argument, and do not expand it or add noise to it"
            )
        return self._admitted(value, as_dtensor)

    def _admitted(self, value: Tensor, as_dtensor: bool) -> Tensor:
        admitted = self.gate(value, as_dtensor)
        self.gates.add(admitted.grad_fn)
        return admitted

    def _inside(self, value: Tensor, as_dtensor: bool) -> Tensor:
        """A tensor that is not known to be this process's own, ready to meet one that is."""
        recorded = _is_recorded(value)
        if value.requires_grad and not recorded:
            self.hides_a_parameter = True
        if not (as_dtensor or recorded or isinstance(value, DTensor)):
            return value
        key = (id(value), value.grad_fn, as_dtensor, recorded)
        if key not in self.admitted:
            is_new = recorded and value.grad_fn in self.derived
            admit = self._admitted_if_common if is_new else self._admitted
            self.admitted[key] = value, admit(value, as_dtensor)
        _, admitted = self.admitted[key]
        return admitted

    def _own_among(self, given: list[Tensor]) -> list[Tensor]:
        """Those of a call's tensors that are this process's own."""
        own = [value for value in given if self._is_own(value)]
        if own or not any(map(_is_recorded, given)):
            return own
        # A tensor with no gradient leaves no trace of where it was made.
        return [value for value in given if not value.requires_grad and not self.is_common(value)]

    def _take_over(self, target: Tensor, as_dtensor: bool) -> None:
        """Make a common tensor this process's own, before own cells are written into it."""
        target.copy_(self._admitted_if_common(target.clone(), as_dtensor))
        self.gates.add(target.grad_fn)  # Only zeros go back to what was overwritten.
        self.own[id(target)] = target
        self.own[id(base_of(target))] = base_of(target)

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: tuple[object, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        if kwargs is None:
            kwargs = {}
        if func is Tensor.__setitem__:
            _check_assignment(target=args[0], index=args[1])
        given = _tensors_in((args, kwargs))
        own = {id(value): value for value in self._own_among(given)}
        if own:
            as_dtensor = any(isinstance(value, DTensor) for value in own.values())
            target = given[0]
            if _writes_in_place(func) and id(target) not in own and _is_recorded(target):
                self._take_over(target, as_dtensor)
                own[id(target)] = target

            def ready(value: Tensor) -> Tensor:
                return value if id(value) in own else self._inside(value, as_dtensor)

            args, kwargs = _each(ready, (args, kwargs))
        result = func(*args, **kwargs)
        for value in _tensors_in(result):
            if own and not any(value is operand for operand in given):
                self.own[id(value)] = value
            elif not own and value.grad_fn is not None:
                self.derived.add(value.grad_fn)
        return result

    def checked(self, result: Tensor) -> Tensor:
        """The function's result, unless its gradient would reach a parameter past every gate."""
        if not self._is_own(result) and _is_recorded(result):
            result = self._admitted_if_common(result, isinstance(result, DTensor))
        nodes = list(_history(result, self.gates))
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
