"""Calling a user's function on one process's piece of a DTensor.

The function may use tensors from outside, such as a learned coefficient. Each process finds only
its own share of their gradients, so they meet the piece through a step that sums the shares.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch.distributed.tensor import DeviceMesh, DTensor, Replicate

from .._core.adapter import Array
from .dtensor_parts import axis_of, from_part, on_mesh, part_of


def _submesh(mesh: Any, dims: list[int]) -> Any:
    """The processes that differ from this one only along those dimensions."""
    if len(dims) == mesh.ndim:
        return mesh
    place = [slice(None) if dim in dims else at for dim, at in enumerate(mesh.get_coordinate())]
    groups, names = [mesh.get_group(dim) for dim in dims], tuple(map(str, dims))
    ranks = mesh.mesh[tuple(place)]
    return DeviceMesh.from_group(groups, mesh.device_type, ranks, mesh_dim_names=names)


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


def _history(tensor: Array, ends: set[Any]) -> Iterator[Any]:
    """The nodes that autograd has recorded for a tensor, back to some ends."""
    seen, nodes = {None}, [tensor.grad_fn]
    while nodes:
        if (node := nodes.pop()) not in seen:
            seen.add(node)
            yield node
            nodes += [] if node in ends else [before for before, _ in node.next_functions]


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


class _Outsiders(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Passes each other tensor through `admit`, where it meets one that was made from a piece."""

    def __init__(self, admit: Callable[[Array, bool], Array], piece: Array) -> None:
        super().__init__()
        self.admit = admit
        self.made = WeakValueDictionary({id(piece): piece})
        self.admitted: dict[Any, tuple[Array, Array]] = {}
        self.doors = {piece.grad_fn}  # the nodes by which a gradient may leave

    def _is_made(self, value: Array) -> bool:
        # A script, an extension or an autograd function makes its result out of this mode's sight.
        return id(value) in self.made or not self.doors.isdisjoint(_history(value, self.doors))

    def _inside(self, value: Array, spread: bool) -> Array:
        recorded = value.requires_grad and torch.is_grad_enabled()
        if not (spread or recorded or isinstance(value, DTensor)):
            return value
        if (key := (id(value), spread, recorded)) not in self.admitted:
            self.admitted[key] = value, self.admit(value, spread)
            self.doors.add(self.admitted[key][1].grad_fn)
        return self.admitted[key][1]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__setitem__:
            _check_assignment(*args[:2])
        given: list[Array] = []
        _each(given.append, (args, kwargs))
        made = {id(value): value for value in given if self._is_made(value)}
        if not made:
            return func(*args, **kwargs or {})
        spread = any(isinstance(value, DTensor) for value in made.values())
        args, kwargs = _each(
            lambda t: t if id(t) in made else self._inside(t, spread), (args, kwargs)
        )
        result = func(*args, **kwargs or {})
        _each(lambda value: self.made.setdefault(id(value), value), result)
        return result

    def check(self, result: Array) -> None:
        """Refuse a result whose gradient would reach a parameter without being summed."""
        for node in _history(result, self.doors):
            if hasattr(node, "variable") and id(node.variable) not in self.made:
                raise ValueError(
                    f"fn uses a tensor of shape {tuple(node.variable.shape)} that requires grad "
                    "inside a script or an autograd function, where its gradient cannot be summed "
                    "over the processes; use plain PyTorch code there, or detach that tensor"
                )


def call_on_piece(
    function: Any, block: Array, x: Array, apart: list[int], shared: dict[int, Any]
) -> Array:
    """The function's result for a block of x.

    Along the mesh's dimensions in `apart`, each process has a piece of its own. Along those in
    `shared`, which has their placements, several hold one piece, and that is a DTensor.
    """
    mesh, compiling = x.device_mesh, torch.compiler.is_dynamo_compiling()
    if compiling and torch.is_grad_enabled() and len(shared) < mesh.ndim:
        # A compiler cannot tell what is from outside, and a gradient would be wrong without that.
        return torch.compiler.disable(call_on_piece)(function, block, x, apart, shared)
    submesh, placements = _submesh(mesh, list(shared)) if shared else None, list(shared.values())

    def spread(local: Array, placements: list[Any], like: Array) -> Array:
        axes = [*map(axis_of, placements)]
        shape = [(like if axis in axes else local).shape[axis] for axis in range(local.ndim)]
        return from_part(local.contiguous(), submesh, placements, shape, range(local.ndim))

    def admit(value: Array, as_dtensor: bool) -> Array:
        value, dims = on_mesh(value, mesh), shared if as_dtensor else {}
        own = [p if dim in dims else Replicate() for dim, p in enumerate(value.placements)]
        local = part_of(value, own, apart)
        return spread(local, [own[dim] for dim in dims], value) if dims else local

    piece = spread(block, placements, x) if shared else block
    outsiders = None if compiling else _Outsiders(admit, piece)
    with outsiders or nullcontext():
        result = function(piece)
    if outsiders is not None and apart:
        outsiders.check(result)
    return result.redistribute(submesh, placements).to_local() if shared else result
