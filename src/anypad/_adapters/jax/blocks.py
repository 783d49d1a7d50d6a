"""The blocks of a JAX array on a mesh, which are worked on under `shard_map`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding, PartitionSpec

from ..._core.adapter import Adapter
from ..._core.plan import Values
from ..._core.shards import Shards, Wanted, Work
from ..._core.sizes import Shape, resized
from ..._core.values import is_number
from .names import shard_map
from .shards import (
    Mesh,
    Spec,
    entry_of,
    explicit_spec,
    known_sharding,
    names_in,
    resharded,
    shard_count,
    where_even,
    without,
)


def _numbers_as_arrays(values: Values, like: jax.Array) -> Values:
    return [np.array(value, like.dtype) if is_number(value) else value for value in values]


def _holders(wanted: Wanted, shard: int, size: int) -> set[int]:
    """The shards that hold some of the cells that one shard wants."""
    return {holder for holder, _, _ in wanted.pieces(shard, size) if holder is not None}


@dataclass(unsafe_hash=True)
class _Shards:
    """JAX's `Shards`. Equal ones share their compiled programs."""

    lib: Adapter
    shape: Shape
    mesh: Mesh
    mesh_axes: tuple[str, ...]  # those that the blocks are spread over, if not all
    block_spec: Spec
    counts: dict[int, int] = field(hash=False)
    result_spec: Spec

    def mine(self, axis: int, numbers: list[int]) -> int | jax.Array:
        if len(set(numbers)) == 1:
            return numbers[0]
        return jnp.asarray(numbers)[lax.axis_index(self.block_spec[axis])]

    def fetch(self, block: jax.Array, axis: int, requests: list[Wanted]) -> list[jax.Array]:
        return [self._fetched(block, axis, wanted) for wanted in requests]

    def _fetched(self, block: jax.Array, axis: int, wanted: Wanted) -> jax.Array:
        """All devices fetch alike, measured from their own blocks, and cut out what they want."""
        step = block.shape[axis]
        count = len(wanted.ranges)
        first_start, first_stop = wanted.ranges[0]
        length = first_stop - first_start  # Every shard wants as many cells.
        holders = [_holders(wanted, shard, self.shape[axis]) for shard in range(count)]
        starts = {}  # measured from the shard's own block, if any shard holds what it wants
        for shard, (start, _) in enumerate(wanted.ranges):
            if holders[shard]:
                starts[shard] = start - shard * step
        if not starts:
            return jnp.zeros(resized(block.shape, axis, length), block.dtype)

        low = min(starts.values())
        high = max(starts.values()) + length
        parts = []
        for hop in range(low // step, (high - 1) // step + 1):  # how far ahead the sender is
            part_start = max(low - hop * step, 0)
            part_stop = min(high - hop * step, step)
            part = lax.slice_in_dim(block, part_start, part_stop, axis=axis)
            moves = []
            for receiver in starts:
                sender = (receiver + hop) % count
                if sender != receiver and sender in holders[receiver]:
                    moves.append((sender, receiver))
            if moves:
                part = lax.ppermute(part, self.block_spec[axis], moves)
            parts.append(part)

        offset = self.mine(axis, [starts.get(shard, low) - low for shard in range(count)])
        return lax.dynamic_slice_in_dim(jnp.concatenate(parts, axis), offset, length, axis)

    def _placed(self, x: jax.Array, spec: Spec) -> jax.Array:
        """x, sharded so along the mesh's explicit axes. The others are the compiler's to move."""
        entries = []
        for entry in spec:
            explicit = [name for name in names_in(entry) if name in self.mesh.explicit_axes]
            entries.append(entry_of(explicit))
        return resharded(x, tuple(entries), self.mesh)

    def _mapped(
        self,
        function: Callable[..., jax.Array],
        arrays: list[jax.Array],
        specs: list[Spec],
        made: Spec,
    ) -> jax.Array:
        """A function of a block of each array, as an array that is sharded as `made` says."""
        on_blocks = shard_map(
            function,
            mesh=self.mesh,
            in_specs=tuple([PartitionSpec(*spec) for spec in specs]),
            out_specs=PartitionSpec(*made),
            axis_names=set(self.mesh_axes),
            check_vma=False,
        )
        return on_blocks(*map(self._placed, arrays, specs))

    def _pieces_spec(self, cut: tuple[int, ...]) -> Spec:
        """The spec of an array that has the pieces along a new first axis."""
        names = [name for axis in cut for name in names_in(self.block_spec[axis])]
        return entry_of(names), *without(self.block_spec, cut)

    # If these were inlined, an eager gradient would compile each of their steps on every call.
    @partial(jax.jit, static_argnums=(0, 1, 2))
    def _run(
        self,
        work: Work,
        cut: tuple[int, ...] | None,
        x: jax.Array,
        values: Values,
        operands: Sequence[jax.Array | None],
    ) -> jax.Array:
        """The result, or with axes that are `cut`, its pieces along a new first axis."""
        leaves, tree = jax.tree.flatten((values, list(operands)))

        def on_block(block: jax.Array, *own_leaves: jax.Array) -> jax.Array:
            own_values, own_operands = jax.tree.unflatten(tree, own_leaves)
            made = work(self, block, own_values, own_operands)
            return made if cut is None else made[None]

        specs = [self.block_spec]
        value_spec = without(self.block_spec, self.counts)
        for value in jax.tree.leaves(values):
            specs.append(where_even(self.mesh, value_spec, value.shape))
        for _ in jax.tree.leaves(list(operands)):
            specs.append(())  # Each device gets the whole of it.

        if cut is not None:
            return self._mapped(on_block, [x, *leaves], specs, self._pieces_spec(cut))
        result = self._mapped(on_block, [x, *leaves], specs, self.block_spec)
        if self.mesh.explicit_axes:
            return self._placed(result, self.result_spec)
        sharding = NamedSharding(self.mesh, PartitionSpec(*self.result_spec))
        return lax.with_sharding_constraint(result, sharding)

    @partial(jax.jit, static_argnums=(0, 1))
    def _joined(self, cut: tuple[int, ...], pieces: jax.Array) -> jax.Array:
        specs = [self._pieces_spec(cut)]
        result = self._mapped(lambda piece: piece[0], [pieces], specs, self.block_spec)
        return self._placed(result, self.result_spec) if self.mesh.explicit_axes else result

    def map(
        self, work: Work, x: jax.Array, values: Values, operands: Sequence[jax.Array | None]
    ) -> jax.Array:
        result = self._run(work, None, x, _numbers_as_arrays(values, x), operands)
        return self.lib.finish(result, x, result.shape)

    def map_then(
        self,
        work: Work,
        x: jax.Array,
        values: Values,
        function: Callable[[jax.Array], jax.Array],
        cut: Collection[int],
    ) -> jax.Array:
        # Under `shard_map` the function could use no array from outside, and an eager call would
        # compile each of its operations anew. Under `vmap` it is ordinary code.
        pieces = self._run(work, tuple(cut), x, _numbers_as_arrays(values, x), ())
        made = jax.vmap(function)(pieces)
        shape = [self.shape[axis] if axis in cut else n for axis, n in enumerate(made.shape[1:])]
        result_spec = where_even(self.mesh, self.result_spec, tuple(shape))
        uneven = [axis for axis, entry in enumerate(result_spec) if not entry]
        resized = replace(
            self, block_spec=without(self.block_spec, uneven), result_spec=result_spec
        )
        joined: jax.Array = resized._joined(tuple(cut), made)
        return joined


def shards_of(
    lib: Adapter,
    x: jax.Array,
    exchanged: Collection[int],
    whole: Collection[int],
    shape: Shape,
    weighted: bool,
) -> Shards | None:
    """See `Adapter.shards`. There are none unless cells are exchanged among even shards, or
    weights meet explicit ones, over which JAX's convolution cannot sum a gradient."""
    sharding = known_sharding(x)
    if sharding is None or x.size == 0 or not lib.sizes.static(*shape):
        return None
    mesh, spec, mesh_axes = sharding
    result_spec = where_even(mesh, spec, shape)
    uneven = [axis for axis, entry in enumerate(spec) if entry and not result_spec[axis]]
    block_spec = without(spec, [*whole, *uneven])
    counts = {axis: shard_count(mesh, block_spec[axis]) for axis in exchanged if block_spec[axis]}
    exchanges_evenly = bool(counts) and set(uneven).isdisjoint(exchanged)
    weights_meet_shards = weighted and bool(explicit_spec(x))
    if not exchanges_evenly and not weights_meet_shards:
        return None
    return _Shards(lib, x.shape, mesh, mesh_axes, block_spec, counts, result_spec)
