"""Calling a user's function on one process's piece of a DTensor."""

import ctypes
import hashlib
from typing import Any

import torch
from torch.distributed.tensor import DeviceMesh, DTensor, Replicate

from ..._core.array import Array
from .dtensor_outsiders import Outsiders
from .dtensor_parts import axis_of, from_part, on_mesh, part_of


def _submesh(mesh: Any, dims: list[int]) -> Any:
    """The processes that differ from this one only along those dimensions."""
    if len(dims) == mesh.ndim:
        return mesh
    place = [slice(None) if dim in dims else at for dim, at in enumerate(mesh.get_coordinate())]
    groups, names = [mesh.get_group(dim) for dim in dims], tuple(map(str, dims))
    ranks = mesh.mesh[tuple(place)]
    return DeviceMesh.from_group(groups, mesh.device_type, ranks, mesh_dim_names=names)


def _is_common(value: Array, mesh: Any, apart: list[int]) -> bool:
    """Whether the processes along those dimensions of the mesh have the same tensor."""
    if not apart or (isinstance(value, DTensor) and value.device_mesh == mesh):
        return True
    local = value.to_local() if isinstance(value, DTensor) else value
    host = local.detach().cpu().resolve_conj().resolve_neg().contiguous()
    digest = hashlib.sha256(ctypes.string_at(host.data_ptr(), host.nbytes)).digest()
    found = {(tuple(host.shape), digest)}
    for dim in apart:
        gathered: list[Any] = [None] * mesh.size(dim)
        torch.distributed.all_gather_object(gathered, found, mesh.get_group(dim))
        found = set().union(*gathered)
    return len(found) == 1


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

    def door(value: Array, as_dtensor: bool) -> Array:
        value, dims = on_mesh(value, mesh), shared if as_dtensor else {}
        own = [p if dim in dims else Replicate() for dim, p in enumerate(value.placements)]
        local = part_of(value, own, apart)
        return spread(local, [own[dim] for dim in dims], value) if dims else local

    piece = spread(block, placements, x) if shared else block
    if compiling:
        result = function(piece)
    else:
        with Outsiders(piece, door, lambda value: _is_common(value, mesh, apart)) as outsiders:
            result = function(piece)
        result = outsiders.checked(result) if apart else result
    return result.redistribute(submesh, placements).to_local() if shared else result
