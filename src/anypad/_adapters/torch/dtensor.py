"""PyTorch's DTensor. Its blocks are ordinary tensors, and so are worked on as any others."""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch.distributed.tensor import Replicate, Shard

from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.shards import Wanted, Work, shard_ranges
from ..._core.sizes import Shape, Size, resized
from .adapter import ADAPTER as PLAIN
from .adapter import TorchAdapter
from .dtensor_closures import call_on_piece
from .dtensor_parts import axis_of, from_part, on_mesh, part_of


class _Exchange(torch.autograd.Function):  # type: ignore[misc]
    """Send some rows to each process of a group, and receive some from each."""

    @staticmethod
    def forward(ctx: Any, rows: Array, sent: list[int], received: list[int], group: Any) -> Array:
        ctx.back = received, sent, group
        result = rows.new_empty((sum(received), *rows.shape[1:]))
        # Every backend can move bytes, and none can move every dtype.
        step = rows.shape[1:].numel() * rows.itemsize
        torch.distributed.all_to_all_single(
            result.view(-1).view(torch.uint8),
            rows.clone(memory_format=torch.contiguous_format).view(-1).view(torch.uint8),
            [count * step for count in received],
            [count * step for count in sent],
            group,
        )
        return result

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array, ...]:
        return _Exchange.apply(grad, *ctx.back), None, None, None


class _Tied(torch.autograd.Function):  # type: ignore[misc]
    """A block that depends on some values, so that every process takes part in summing their
    gradients, even one that has no cell to use them for."""

    @staticmethod
    def forward(ctx: Any, block: Array, *values: Array) -> Array:
        ctx.shapes = [value.shape for value in values]
        return block.view_as(block)

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array, ...]:
        return grad, *[grad.new_zeros(shape) for shape in ctx.shapes]


class _Shards:
    lib: Adapter = PLAIN

    def __init__(self, x: Array, exchanged: Any, whole: Any, shape: Shape) -> None:
        self.mesh, self.shape, self.result_shape = x.device_mesh, tuple(x.shape), shape
        self.placements: list[Any] = []  # of the blocks
        self.kept: list[Any] = []  # of the result
        self.dims: dict[int, int] = {}  # the mesh's dimension for each axis that exchanges cells
        for dim, placement in enumerate(x.placements):
            axis, simple = axis_of(placement), type(placement) is Shard
            if axis is None or (not simple and (axis in exchanged or axis in whole)):
                axis, placement = None, Replicate()
            self.kept.append(placement)
            if axis is None or axis in whole or axis in self.dims:
                placement = Replicate()
            elif axis in exchanged:
                self.dims[axis] = dim
            self.placements.append(placement)
        self.counts = {axis: self.mesh.size(dim) for axis, dim in self.dims.items()}

    def _index(self, axis: int) -> int:
        return int(self.mesh.get_local_rank(self.dims[axis])) if axis in self.dims else 0

    def mine(self, axis: int, numbers: list[int]) -> int:
        return numbers[self._index(axis)]

    def fetch(self, block: Array, axis: int, requests: list[Wanted]) -> list[Array]:
        me, count, concat = self._index(axis), self.counts.get(axis, 1), PLAIN.xp.concat
        pieces = [[one.pieces(k, self.shape[axis]) for one in requests] for k in range(count)]
        # Each move is a shard, and the holder, the first cell and the length of what it gets.
        moves = [(k, *piece) for k in range(count) for own in pieces[k] for piece in own]
        moves = [move for move in moves if move[1] not in (None, move[0])]
        received, starts = block, [0] * count
        if moves:
            sent, got, outgoing = [0] * count, [0] * count, [block.narrow(axis, 0, 0)]
            for k, holder, first, length in moves:
                if holder == me:
                    outgoing.append(block.narrow(axis, first, length))
                    sent[k] += length
                got[holder] += length if k == me else 0
            rows = concat(outgoing, axis).movedim(axis, 0)
            group = self.mesh.get_group(self.dims[axis])
            received = _Exchange.apply(rows, sent, got, group).movedim(0, axis)
            starts = [sum(got[:holder]) for holder in range(count)]
        results: list[Array] = []
        for own in pieces[me]:
            parts = []
            for holder, first, length in own:
                if holder is None:
                    parts.append(block.new_zeros(resized(block.shape, axis, length)))
                elif holder == me:
                    parts.append(block.narrow(axis, first, length))
                else:
                    parts.append(received.narrow(axis, starts[holder], length))
                    starts[holder] += length
            # The first result depends on the exchange in every process, as its gradient needs.
            parts += [] if results and parts else [received.narrow(axis, 0, 0)]
            results.append(parts[0] if len(parts) == 1 else concat(parts, axis))
        return results

    def _local(self, value: Any, cut: Collection[int]) -> Any:
        """This process's part of a value or an operand, which is `cut` along those axes like x."""
        if isinstance(value, tuple):
            return tuple([self._local(part, cut) for part in value])
        if not isinstance(value, torch.Tensor):
            return value
        own, summed = [], []
        for dim, placement in enumerate(self.placements):
            axis = axis_of(placement)
            alike = axis in cut and value.ndim > 0 and value.shape[axis] != 1
            own.append(placement if alike else Replicate())
            if axis is not None and not alike:
                summed.append(dim)
        return part_of(on_mesh(value, self.mesh), own, summed)

    def _block(self, work: Work, x: Array, values: list[Any], operands: Sequence[Array]) -> Array:
        cut = [axis for axis in range(x.ndim) if axis not in self.counts]
        values = [self._local(value, cut) for value in values]
        block = self.block_of(x)
        if tracked := [value for value in values if PLAIN.memory.tracked(value)]:
            block = _Tied.apply(block, *tracked)
        return work(self, block, values, [self._local(operand, ()) for operand in operands])

    def block_of(self, x: Array) -> Array:
        same = list(x.placements) == self.placements
        return (x if same else x.redistribute(self.mesh, self.placements)).to_local()

    def joined(self, block: Array, x: Array) -> Array:
        """The result from its blocks, less the spare cell of any that should be empty."""
        shape = self.result_shape
        for axis, count in self.counts.items():
            start, stop = shard_ranges(shape[axis], count)[self._index(axis)]
            block = block.narrow(axis, 0, 0) if start == stop else block
        block = PLAIN.finish(block, x, shape)
        result = from_part(block, self.mesh, self.placements, shape, PLAIN.memory.order(x))
        return result if self.kept == self.placements else result.redistribute(self.mesh, self.kept)

    def absent(self, x: Array) -> Array | None:
        """The result in a process that is not on the mesh, and so has no cells. Else None."""
        if self.mesh.get_coordinate() is not None:
            return None
        order = PLAIN.memory.order(x)
        return from_part(x.to_local(), self.mesh, self.kept, self.result_shape, order)

    def map(self, work: Work, x: Array, values: list[Any], operands: Sequence[Array]) -> Array:
        if (absent := self.absent(x)) is not None:
            return absent
        return self.joined(self._block(work, x, values, operands), x)

    def map_then(
        self, work: Work, x: Array, values: list[Any], function: Any, cut: Collection[int]
    ) -> Array:
        if (absent := self.absent(x)) is not None:
            return absent
        block, axes = self._block(work, x, values, ()), [*map(axis_of, self.placements)]
        apart = [dim for dim, axis in enumerate(axes) if axis in cut]
        shared = {
            dim: self.placements[dim] for dim, axis in enumerate(axes) if axis not in (None, *cut)
        }
        return self.joined(call_on_piece(function, block, x, apart, shared), x)


class DTensorAdapter(TorchAdapter):
    name = "PyTorch DTensor"

    def convert(self, value: Any, like: Array) -> Array:
        return on_mesh(super().convert(value, like), like.device_mesh)

    def arange(self, count: Size, like: Array) -> Array:
        return on_mesh(super().arange(count, like), like.device_mesh)

    def cut(self, x: Array, axis: int, start: Size, stop: Size) -> Array:
        if axis not in map(axis_of, x.placements):
            return super().cut(x, axis, start, stop)
        shards = _Shards(x, [axis], (), resized(tuple(x.shape), axis, stop - start))
        if (absent := shards.absent(x)) is not None:
            return absent
        ranges = shard_ranges(stop - start, shards.counts.get(axis, 1))
        wanted = Wanted([(start + a, start + b) for a, b in ranges])
        return shards.joined(shards.fetch(shards.block_of(x), axis, [wanted])[0], x)

    def unstack(self, x: Array, count: int) -> list[Array]:
        whole = [Replicate() if axis_of(own) == 0 else own for own in x.placements]
        # The DTensor of PyTorch 2.8 has no `unbind`.
        return Adapter.unstack(self, x.redistribute(x.device_mesh, whole), count)

    def is_sharded(self, x: Array) -> bool:
        return True

    def shards(
        self, x: Array, exchanged: Any, whole: Any, shape: Shape, weighted: bool = False
    ) -> Any:
        return _Shards(x, exchanged, whole, shape)


ADAPTER = DTensorAdapter()
