"""Calling a user's function on one process's piece of a DTensor."""

import ctypes
import hashlib
from collections.abc import Callable

import torch
from torch import Tensor
from torch.distributed.tensor import DeviceMesh, DTensor, Placement, Replicate

from ..._core.sizes import Shape
from .dtensor_outsiders import Outsiders
from .dtensor_parts import axis_of, from_part, on_mesh, part_of


def _submesh(mesh: DeviceMesh, dims: list[int]) -> DeviceMesh:
    """The processes that differ from this one only along those dimensions."""
    if len(dims) == mesh.ndim:
        return mesh
    place = [slice(None) if dim in dims else at for dim, at in enumerate(mesh.get_coordinate())]
    groups = [mesh.get_group(dim) for dim in dims]
    names = tuple(map(str, dims))
    ranks = mesh.mesh[tuple(place)]
    return DeviceMesh.from_group(groups, mesh.device_type, ranks, mesh_dim_names=names)


def _is_common(value: Tensor, mesh: DeviceMesh, apart: list[int]) -> bool:
    """Whether the processes along those dimensions of the mesh have the same tensor."""
    if not apart or (isinstance(value, DTensor) and value.device_mesh == mesh):
        return True
    local = value.to_local() if isinstance(value, DTensor) else value
    host = local.detach().cpu().resolve_conj().resolve_neg().contiguous()
    digest = hashlib.sha256(ctypes.string_at(host.data_ptr(), host.nbytes)).digest()
    found = {(tuple(host.shape), digest)}
    for dim in apart:
        gathered = [found] * mesh.size(dim)  # Each entry is replaced by that process's own.
        torch.distributed.all_gather_object(gathered, found, mesh.get_group(dim))
        found = set().union(*gathered)
    return len(found) == 1


def call_on_piece(
    function: Callable[[Tensor], Tensor],
    block: Tensor,
    x: DTensor,
    apart: list[int],
    shared: dict[int, Placement],
) -> tuple[Tensor, Shape]:
    """This process's part of the function's result for a block of x, and that result's shape.

    Along the mesh's dimensions in `apart`, each process has a piece of its own. Along those in
    `shared`, which has their placements, several hold one piece, and that is a DTensor.
    """
    mesh = x.device_mesh
    compiling = torch.compiler.is_dynamo_compiling()
    if compiling and torch.is_grad_enabled() and len(shared) < mesh.ndim:
        # A compiler cannot tell what is from outside, and a gradient would be wrong without that.
        outside: Callable[..., tuple[Tensor, Shape]] = torch.compiler.disable(call_on_piece)
        return outside(function, block, x, apart, shared)
    submesh = _submesh(mesh, list(shared)) if shared else None
    piece_placements = list(shared.values())

    def spread(local: Tensor, placements: "list[Placement]", like: DTensor) -> DTensor:
        """A part of `like`, as a DTensor over the processes that share this piece."""
        shape = list(local.shape)
        for axis in map(axis_of, placements):
            if axis is not None:
                shape[axis] = like.shape[axis]
        return from_part(local.contiguous(), submesh, placements, shape, range(local.ndim))

    def admit(value: Tensor, as_dtensor: bool) -> Tensor:
        value = on_mesh(value, mesh)
        kept_dims = list(shared) if as_dtensor else []
        placements = [
            placement if dim in kept_dims else Replicate()
            for dim, placement in enumerate(value.placements)
        ]
        local = part_of(value, placements, apart)
        if not kept_dims:
            return local
        return spread(local, [placements[dim] for dim in kept_dims], value)

    piece = spread(block, piece_placements, x) if shared else block
    if compiling:
        result = function(piece)
    else:
        with Outsiders(piece, admit, lambda value: _is_common(value, mesh, apart)) as outsiders:
            result = function(piece)
        if apart:
            result = outsiders.checked(result)
    part = result.redistribute(submesh, piece_placements).to_local() if shared else result
    return part, tuple(result.shape)
