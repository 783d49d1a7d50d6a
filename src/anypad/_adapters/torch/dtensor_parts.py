"""Between a DTensor and the part of it that one process holds."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor
from torch.distributed.tensor import DeviceMesh, DTensor, Partial, Placement, Replicate

from ..._core.memory import dense_strides


def axis_of(placement: Placement) -> int | None:
    """The axis that a placement cuts, if it cuts one."""
    return getattr(placement, "dim", None)


def on_mesh(value: Tensor, mesh: DeviceMesh) -> DTensor:
    """A tensor as a DTensor on that mesh. A plain one counts as replicated."""
    if not torch.is_grad_enabled():
        value = value.detach()  # DTensor would warn.
    if isinstance(value, DTensor):
        if value.device_mesh == mesh:
            return value
        value = value.full_tensor()
    return DTensor.from_local(value, mesh, [Replicate()] * mesh.ndim)


def part_of(value: DTensor, placements: list[Placement], summed: Collection[int]) -> Tensor:
    """This process's part of a DTensor, so placed. Its gradient is `summed` over those dimensions
    of the mesh."""
    of_gradient = [Partial() if dim in summed else own for dim, own in enumerate(placements)]
    return value.redistribute(value.device_mesh, placements).to_local(grad_placements=of_gradient)


def from_part(
    part: Tensor,
    mesh: DeviceMesh,
    placements: list[Placement],
    shape: Sequence[int],
    order: Sequence[int],
) -> DTensor:
    """A DTensor of that shape, from parts that may be uneven and are dense in that order."""
    strides = dense_strides(shape, order, 1)
    return DTensor.from_local(part, mesh, placements, shape=torch.Size(shape), stride=strides)
