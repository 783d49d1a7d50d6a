"""Between a DTensor and the part of it that one process holds."""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate

from ..._core.array import Array
from ..._core.memory import dense_strides


def axis_of(placement: Any) -> int | None:
    return getattr(placement, "dim", None)


def on_mesh(value: Array, mesh: Any) -> Array:
    """A tensor as a DTensor on that mesh. A plain one counts as replicated."""
    value = value if torch.is_grad_enabled() else value.detach()  # DTensor would warn.
    if isinstance(value, DTensor):
        if value.device_mesh == mesh:
            return value
        value = value.full_tensor()
    return DTensor.from_local(value, mesh, [Replicate()] * mesh.ndim)


def part_of(value: Array, placements: list[Any], summed: Collection[int]) -> Array:
    """This process's part of a DTensor, so placed. Its gradient is `summed` over those dimensions
    of the mesh."""
    of_gradient = [Partial() if dim in summed else own for dim, own in enumerate(placements)]
    return value.redistribute(value.device_mesh, placements).to_local(grad_placements=of_gradient)


def from_part(
    part: Array, mesh: Any, placements: list[Any], shape: Sequence[int], order: Sequence[int]
) -> Array:
    """A DTensor of that shape, from parts that may be uneven and are dense in that order."""
    strides = dense_strides(shape, order, 1)
    return DTensor.from_local(part, mesh, placements, shape=torch.Size(shape), stride=strides)
