"""Calling a user's function on one process's piece of a DTensor.

The function may use tensors from outside, such as a learned coefficient. Each process finds only
its own share of their gradients, so they are let in through a step that sums the shares.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch.distributed.tensor import DeviceMesh, DTensor, Partial, Replicate

from .._core.adapter import Array
from .._core.memory import dense_strides


def on_mesh(value: Array, mesh: Any) -> Array:
    """A tensor as a DTensor on that mesh. A plain one counts as replicated."""
    value = value if torch.is_grad_enabled() else value.detach()  # DTensor would warn.
    if isinstance(value, DTensor):
        if value.device_mesh == mesh:
            return value
        value = value.full_tensor()
    return DTensor.from_local(value, mesh, [Replicate()] * mesh.ndim)


def _submesh(mesh: Any, dims: list[int]) -> Any:
    """The processes that differ from this one only along those dimensions."""
    if len(dims) == mesh.ndim:
        return mesh
    place = [slice(None) if dim in dims else at for dim, at in enumerate(mesh.get_coordinate())]
    groups, names = [mesh.get_group(dim) for dim in dims], tuple(map(str, dims))
    return DeviceMesh.from_group(
        groups, mesh.device_type, mesh.mesh[tuple(place)], mesh_dim_names=names
    )


def _each(function: Callable[[Any], Any], value: Any) -> Any:
    """A value, with a function applied to each tensor that it is or lists."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if not isinstance(value, (tuple, list)) or isinstance(value, torch.Size):
        return value
    parts = [_each(function, part) for part in value]
    return parts if isinstance(value, list) else tuple(parts)


def _descends(tensor: Array, ancestors: list[Array]) -> bool:
    """Whether autograd has recorded a way from one of some tensors to this one."""
    goals, seen, nodes = {one.grad_fn for one in ancestors} - {None}, {None}, [tensor.grad_fn]
    while goals and nodes and nodes[-1] not in goals:
        if (node := nodes.pop()) not in seen:
            seen.add(node)
            nodes += [before for before, _ in node.next_functions]
    return bool(goals and nodes)


class _Outsiders(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Passes each tensor from outside through `admit`, where a piece's function first uses it."""

    def __init__(self, admit: Callable[[Array], Array], piece: Array) -> None:
        super().__init__()
        self.admit, self.is_spread = admit, isinstance(piece, DTensor)
        self.known = {id(piece): (piece, piece)}  # each tensor, and what stands for it

    def _matters(self, value: Array) -> bool:
        recorded = value.requires_grad and torch.is_grad_enabled()
        return bool(self.is_spread or isinstance(value, DTensor) or recorded)

    def _note(self, made: Array) -> None:
        if self._matters(made):
            self.known[id(made)] = made, made

    def _inside(self, value: Array) -> Array:
        if id(value) in self.known:
            return self.known[id(value)][1]
        # A script, an extension or an autograd function makes its result out of this mode's sight.
        if not self._matters(value) or _descends(value, [new for _, new in self.known.values()]):
            return value
        inside = self.admit(value)
        self._note(inside)
        if inside.requires_grad == value.requires_grad:  # It may be met under `no_grad` first.
            self.known[id(value)] = value, inside
        return inside

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        keywords = {name: _each(self._inside, value) for name, value in (kwargs or {}).items()}
        result = func(*_each(self._inside, args), **keywords)
        _each(self._note, result)
        return result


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
    submesh = _submesh(mesh, list(shared)) if shared else None

    def spread(local: Array, placements: list[Any], like: Array) -> Array:
        if submesh is None:
            return local
        axes = [getattr(placement, "dim", None) for placement in placements]
        shape = [(like if axis in axes else local).shape[axis] for axis in range(local.ndim)]
        strides = dense_strides(tuple(shape), tuple(range(local.ndim)), 1)
        return DTensor.from_local(
            local.contiguous(), submesh, placements, shape=torch.Size(shape), stride=tuple(strides)
        )

    def admit(value: Array) -> Array:
        value = on_mesh(value, mesh)
        own = [p if dim in shared else Replicate() for dim, p in enumerate(value.placements)]
        summed = [Partial() if dim in apart else p for dim, p in enumerate(own)]
        local = value.redistribute(mesh, own).to_local(grad_placements=summed)
        return spread(local, [own[dim] for dim in shared], value)

    piece = spread(block, list(shared.values()), x)
    with nullcontext() if compiling else _Outsiders(admit, piece):
        result = function(piece)
    return (
        result
        if submesh is None
        else result.redistribute(submesh, list(shared.values())).to_local()
    )
