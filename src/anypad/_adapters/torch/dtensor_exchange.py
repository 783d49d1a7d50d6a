"""Swapping cells along one axis between the processes that hold a DTensor's blocks."""

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx
from torch.distributed import ProcessGroup
from torch.distributed.tensor import DeviceMesh

from ..._core.shards import Piece
from ..._core.sizes import resized
from .adapter import ADAPTER as PLAIN


class _Exchange(torch.autograd.Function):  # type: ignore[misc]
    """Send some rows to each process of a group, and receive some from each."""

    @staticmethod
    def forward(
        ctx: FunctionCtx, rows: Tensor, sent: list[int], received: list[int], group: ProcessGroup
    ) -> Tensor:
        ctx.way_back = (received, sent, group)
        result = rows.new_empty((sum(received), *rows.shape[1:]))
        # Every backend can move bytes, and none can move every dtype.
        row_bytes = rows.shape[1:].numel() * rows.itemsize
        torch.distributed.all_to_all_single(
            result.view(-1).view(torch.uint8),
            rows.clone(memory_format=torch.contiguous_format).view(-1).view(torch.uint8),
            [count * row_bytes for count in received],
            [count * row_bytes for count in sent],
            group,
        )
        return result

    @staticmethod
    def backward(ctx: FunctionCtx, grad: Tensor) -> tuple[Tensor, None, None, None]:
        return _Exchange.apply(grad, *ctx.way_back), None, None, None


def exchange(
    block: Tensor,
    axis: int,
    pieces: list[list[list[Piece]]],
    me: int,
    mesh: DeviceMesh,
    dim: int | None,
) -> tuple[Tensor, list[int]]:
    """The cells that shard `me` gets from the others, and where those from each shard start.

    `pieces` has those of each request of each shard. The shards lie along the mesh's dimension
    `dim`, which is None if the axis is whole. If no cell moves, the block is returned.
    """
    count = len(pieces)
    moves = []
    for receiver, requests in enumerate(pieces):
        for request in requests:
            for holder, start, length in request:
                if holder is not None and holder != receiver:
                    moves.append((receiver, holder, start, length))
    if not moves:
        return block, [0] * count

    outgoing = [block.narrow(axis, 0, 0)]
    sent = [0] * count
    received = [0] * count
    for receiver, holder, start, length in moves:
        if holder == me:
            outgoing.append(block.narrow(axis, start, length))
            sent[receiver] += length
        if receiver == me:
            received[holder] += length
    cells: Tensor = PLAIN.xp.concat(outgoing, axis)
    rows = _Exchange.apply(cells.movedim(axis, 0), sent, received, mesh.get_group(dim))
    starts = [sum(received[:holder]) for holder in range(count)]
    return rows.movedim(0, axis), starts


def assembled(
    block: Tensor,
    axis: int,
    requests: list[list[Piece]],
    me: int,
    received: Tensor,
    starts: list[int],
) -> list[Tensor]:
    """The cells of each request of shard `me`, from its block and from what `exchange` gave."""
    unread = list(starts)
    results: list[Tensor] = []
    for request in requests:
        parts = []
        for holder, start, length in request:
            if holder is None:
                parts.append(block.new_zeros(resized(block.shape, axis, length)))
            elif holder == me:
                parts.append(block.narrow(axis, start, length))
            else:
                parts.append(received.narrow(axis, unread[holder], length))
                unread[holder] += length
        # The first result depends on the exchange in every process, as its gradient needs.
        if not results or not parts:
            parts.append(received.narrow(axis, 0, 0))
        results.append(parts[0] if len(parts) == 1 else PLAIN.xp.concat(parts, axis))
    return results
