"""PyTorch's DTensor. Its blocks are ordinary tensors, and so are worked on as any others."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx
from torch.distributed.tensor import DTensor, Placement, Replicate, Shard

from ..._core.adapter import Adapter
from ..._core.shards import Piece, Wanted, Work, shard_ranges
from ..._core.sizes import Shape, Size, resized
from .adapter import ADAPTER as PLAIN
from .adapter import TorchAdapter
from .dtensor_closures import call_on_piece
from .dtensor_exchange import assembled, exchange
from .dtensor_parts import axis_of, from_part, on_mesh, part_of


class _Tied(torch.autograd.Function):  # type: ignore[misc]
    """A block that depends on some values, so that every process takes part in summing their
    gradients, even one that has no cell to use them for."""

    @staticmethod
    def forward(ctx: FunctionCtx, block: Tensor, *values: Tensor) -> Tensor:
        ctx.shapes = [value.shape for value in values]
        return block.view_as(block)

    @staticmethod
    def backward(ctx: FunctionCtx, grad: Tensor) -> tuple[Tensor, ...]:
        return grad, *[grad.new_zeros(shape) for shape in ctx.shapes]


class _Shards:
    """The blocks of a DTensor in one call. See `Shards`, and for the arguments `Adapter.shards`."""

    lib: Adapter = PLAIN

    def __init__(
        self, x: DTensor, exchanged: Collection[int], whole: Collection[int], shape: Shape
    ) -> None:
        self.mesh = x.device_mesh
        self.shape = tuple(x.shape)
        self.result_shape = shape
        self.placements: list[Placement] = []  # of the blocks
        self.result_placements: list[Placement] = []
        self.dims: dict[int, int] = {}  # the mesh's dimension for each axis that exchanges cells
        for dim, placement in enumerate(x.placements):
            axis = axis_of(placement)
            is_touched = axis in exchanged or axis in whole
            if axis is None or (is_touched and type(placement) is not Shard):
                self.placements.append(Replicate())
                self.result_placements.append(Replicate())
                continue
            self.result_placements.append(placement)
            if axis in whole or axis in self.dims:
                self.placements.append(Replicate())
                continue
            self.placements.append(placement)
            if axis in exchanged:
                self.dims[axis] = dim
        self.counts = {axis: self.mesh.size(dim) for axis, dim in self.dims.items()}

    def _index(self, axis: int) -> int:
        """Which of an axis's shards this process has."""
        return int(self.mesh.get_local_rank(self.dims[axis])) if axis in self.dims else 0

    def mine(self, axis: int, numbers: list[int]) -> int:
        return numbers[self._index(axis)]

    def fetch(self, block: Tensor, axis: int, requests: list[Wanted]) -> list[Tensor]:
        me = self._index(axis)
        pieces: list[list[list[Piece]]] = [
            [request.pieces(shard, self.shape[axis]) for request in requests]
            for shard in range(self.counts.get(axis, 1))
        ]
        received, starts = exchange(block, axis, pieces, me, self.mesh, self.dims.get(axis))
        return assembled(block, axis, pieces[me], me, received, starts)

    def _local(self, value: object, cut: Collection[int]) -> Any:
        """This process's part of a value or an operand, which is `cut` along those axes like x."""
        if isinstance(value, tuple):
            return tuple([self._local(part, cut) for part in value])
        if not isinstance(value, Tensor):
            return value
        placements = []
        summed_dims = []
        for dim, placement in enumerate(self.placements):
            axis = axis_of(placement)
            is_cut_alike = axis in cut and value.ndim > 0 and value.shape[axis] != 1
            placements.append(placement if is_cut_alike else Replicate())
            if axis is not None and not is_cut_alike:
                summed_dims.append(dim)
        return part_of(on_mesh(value, self.mesh), placements, summed_dims)

    def _result_block(
        self, work: Work, x: DTensor, values: Sequence[object], operands: Sequence[Tensor]
    ) -> Tensor:
        cut = [axis for axis in range(x.ndim) if axis not in self.counts]
        local_values = [self._local(value, cut) for value in values]
        block = self.block_of(x)
        tracked = [value for value in local_values if PLAIN.memory.tracked(value)]
        if tracked:
            block = _Tied.apply(block, *tracked)
        return work(self, block, local_values, [self._local(operand, ()) for operand in operands])

    def block_of(self, x: DTensor) -> Tensor:
        if list(x.placements) != self.placements:
            x = x.redistribute(self.mesh, self.placements)
        return x.to_local()

    def joined(self, block: Tensor, x: DTensor) -> DTensor:
        """The result from its blocks, less the spare cell of any that should be empty."""
        shape = self.result_shape
        for axis, count in self.counts.items():
            start, stop = shard_ranges(shape[axis], count)[self._index(axis)]
            if start == stop:
                block = block.narrow(axis, 0, 0)
        block = PLAIN.finish(block, x, shape)
        result = from_part(block, self.mesh, self.placements, shape, PLAIN.memory.order(x))
        if self.result_placements == self.placements:
            return result
        return result.redistribute(self.mesh, self.result_placements)

    def is_off_the_mesh(self) -> bool:
        return self.mesh.get_coordinate() is None

    def without_cells(self, x: DTensor) -> DTensor:
        """The result in a process that is off the mesh."""
        order = PLAIN.memory.order(x)
        return from_part(x.to_local(), self.mesh, self.result_placements, self.result_shape, order)

    def map(
        self, work: Work, x: DTensor, values: Sequence[object], operands: Sequence[Tensor]
    ) -> DTensor:
        if self.is_off_the_mesh():
            return self.without_cells(x)
        return self.joined(self._result_block(work, x, values, operands), x)

    def map_then(
        self,
        work: Work,
        x: DTensor,
        values: Sequence[object],
        function: Callable[[Tensor], Tensor],
        cut: Collection[int],
    ) -> DTensor:
        if self.is_off_the_mesh():
            return self.without_cells(x)
        block = self._result_block(work, x, values, ())
        apart = []
        shared = {}
        for dim, placement in enumerate(self.placements):
            axis = axis_of(placement)
            if axis in cut:
                apart.append(dim)
            elif axis is not None:
                shared[dim] = placement
        made, piece_shape = call_on_piece(function, block, x, apart, shared)
        for axis, size in enumerate(piece_shape):
            if axis not in cut:
                self.result_shape = resized(self.result_shape, axis, size)
        return self.joined(made, x)


class DTensorAdapter(TorchAdapter):
    name = "PyTorch DTensor"

    def convert(self, value: object, like: DTensor) -> DTensor:
        return on_mesh(super().convert(value, like), like.device_mesh)

    def placed(self, cells: Tensor, like: DTensor) -> DTensor:
        return on_mesh(super().placed(cells, like), like.device_mesh)

    def arange(self, count: Size, like: DTensor) -> DTensor:
        return on_mesh(super().arange(count, like), like.device_mesh)

    def cut(self, x: DTensor, axis: int, start: Size, stop: Size) -> DTensor:
        if axis not in map(axis_of, x.placements):
            return super().cut(x, axis, start, stop)
        shards = _Shards(x, [axis], (), resized(tuple(x.shape), axis, stop - start))
        if shards.is_off_the_mesh():
            return shards.without_cells(x)
        ranges = shard_ranges(stop - start, shards.counts.get(axis, 1))
        wanted = Wanted([(start + low, start + high) for low, high in ranges])
        [block] = shards.fetch(shards.block_of(x), axis, [wanted])
        return shards.joined(block, x)

    def unstack(self, x: DTensor, count: int) -> list[DTensor]:
        whole = [Replicate() if axis_of(own) == 0 else own for own in x.placements]
        # The DTensor of PyTorch 2.8 has no `unbind`.
        return Adapter.unstack(self, x.redistribute(x.device_mesh, whole), count)

    def is_sharded(self, x: DTensor) -> bool:
        return True

    def unsharded(self, x: DTensor) -> DTensor:
        raise TypeError(
            "starts, lengths and offsets do not work with a DTensor; give its .full_tensor(), or "
            "its .to_local() with this process's own"
        )

    def shards(
        self,
        x: DTensor,
        exchanged: Collection[int],
        whole: Collection[int],
        shape: Shape,
        weighted: bool = False,
    ) -> _Shards:
        return _Shards(x, exchanged, whole, shape)


ADAPTER = DTensorAdapter()
