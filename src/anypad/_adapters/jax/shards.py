"""JAX arrays on a mesh: what is known of their sharding, and their blocks under `shard_map`."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding, PartitionSpec

from ..._core.adapter import Adapter
from ..._core.array import Array
from ..._core.shards import Wanted, Work
from ..._core.sizes import Shape, resized
from ..._core.values import is_number
from .names import reshard, shard_map, type_of

Spec: TypeAlias = tuple[Any, ...]  # for each axis of an array: None, or mesh axes by name


def _names(entry: Any) -> tuple[str, ...]:
    return (entry,) if isinstance(entry, str) else entry or ()


def _entry(names: list[str]) -> Any:
    return names[0] if len(names) == 1 else tuple(names) or None


def _count(mesh: Any, entry: Any) -> int:
    return math.prod([mesh.shape[name] for name in _names(entry)])


def _dividing(mesh: Any, spec: Sequence[Any], shape: Shape) -> Spec:
    """The spec, on each axis that it divides. JAX allows no uneven shards."""
    pairs = zip(spec, shape, strict=False)
    return tuple([None if 0 in shape or n % _count(mesh, entry) else entry for entry, n in pairs])


def _without(spec: Sequence[Any], axes: Collection[int]) -> Spec:
    return tuple([None if axis in axes else entry for axis, entry in enumerate(spec)])


def concrete(x: Array) -> Any:
    """The values of x, which may be NumPy's under an eager gradient, or None if it has none yet."""
    return x.to_concrete_value() if isinstance(x, jax.core.Tracer) else x


def _mesh(x: Array) -> Any:
    return (type_of(x) if isinstance(x, jax.core.Tracer) else x).sharding.mesh


def explicit_spec(x: Array) -> Spec:
    """The explicit mesh axes that shard each axis of x. It is empty if there are none."""
    spec = tuple(type_of(x).sharding.spec) if reshard else ()
    return spec if any(spec) else ()


def is_on_explicit_mesh(x: Array) -> bool:
    """Even if x is not sharded there, it cannot be written into an array that is on no mesh."""
    return shard_map is not None and bool(type_of(x).sharding.mesh.explicit_axes)


def _resharded(x: Array, spec: Spec, mesh: Any) -> Array:
    if explicit_spec(x) == (spec if any(spec) else ()):
        return x
    return reshard(x, NamedSharding(mesh, PartitionSpec(*spec)))


def gathered(x: Array, axes: list[int]) -> Array:
    """x, with no explicit sharding along those axes."""
    return _resharded(x, _without(spec, axes), _mesh(x)) if (spec := explicit_spec(x)) else x


def sharded_like(result: Array, x: Array) -> Array:
    """The result with x's explicit sharding again, on each axis that it divides."""
    if not (spec := explicit_spec(x)):
        return result
    return _resharded(result, _dividing(_mesh(x), spec, result.shape), _mesh(x))


def may_partition(x: Array) -> bool:
    """Under `jit` an automatic sharding is not known yet, and often not even the mesh."""
    if not isinstance(x, jax.core.Tracer):
        return not x.sharding.is_fully_replicated and not explicit_spec(x)
    if shard_map is not None and not (mesh := _mesh(x)).empty:
        return bool(mesh.auto_axes) and not explicit_spec(x)
    return bool(jax.device_count() > 1)


def known_sharding(x: Array) -> tuple[Any, Spec, tuple[str, ...]] | None:
    """The mesh and the spec of an array that is sharded and has values, or is explicitly sharded.

    If the spec tells of only some of the mesh's axes, their names come last.
    """
    if shard_map is None:
        return None
    if isinstance(own := getattr(concrete(x), "sharding", None), NamedSharding) and any(own.spec):
        context = jax.sharding.get_abstract_mesh()
        if context.empty or context == own.mesh.abstract_mesh:
            return own.mesh, (*own.spec, *[None] * (x.ndim - len(own.spec))), ()
    if not (spec := explicit_spec(x)):
        return None
    mesh = _mesh(x)
    return mesh, spec, mesh.explicit_axes if len(set(mesh.axis_types)) > 1 else ()


@dataclass(unsafe_hash=True)
class _Shards:
    lib: Adapter
    shape: Shape
    mesh: Any
    manual: tuple[str, ...]  # the mesh's axes that the blocks are spread over, if not all
    spec: Spec  # of the blocks
    counts: dict[int, int] = field(hash=False)
    kept: Spec  # of the result

    def mine(self, axis: int, numbers: list[int]) -> Any:
        if len(set(numbers)) == 1:
            return numbers[0]
        return jnp.asarray(numbers)[lax.axis_index(self.spec[axis])]

    def fetch(self, block: Array, axis: int, requests: list[Wanted]) -> list[Array]:
        return [self._fetched(block, axis, wanted) for wanted in requests]

    def _fetched(self, block: Array, axis: int, wanted: Wanted) -> Array:
        """All devices fetch alike, measured from their own blocks, and cut out what they want."""
        ranges, size, step = wanted.ranges, self.shape[axis], block.shape[axis]
        count, length = len(ranges), ranges[0][1] - ranges[0][0]
        holders = [{piece[0] for piece in wanted.pieces(k, size)} - {None} for k in range(count)]
        starts = {k: ranges[k][0] - k * step for k in range(count) if holders[k]}
        if not starts:
            return jnp.zeros(resized(block.shape, axis, length), block.dtype)
        low, high, parts = min(starts.values()), max(starts.values()) + length, []
        for hop in range(low // step, (high - 1) // step + 1):
            ends = max(low - hop * step, 0), min(high - hop * step, step)
            part = lax.slice_in_dim(block, *ends, axis=axis)
            pairs = [((k + hop) % count, k) for k in starts if (k + hop) % count in holders[k]]
            moves = hop % count and pairs
            parts.append(lax.ppermute(part, self.spec[axis], pairs) if moves else part)
        start = self.mine(axis, [starts.get(k, low) - low for k in range(count)])
        return lax.dynamic_slice_in_dim(jnp.concatenate(parts, axis), start, length, axis)

    def _placed(self, x: Array, spec: Spec) -> Array:
        """x, sharded so along the mesh's explicit axes. The others are the compiler's to move."""
        names = [[n for n in _names(entry) if n in self.mesh.explicit_axes] for entry in spec]
        return _resharded(x, tuple(map(_entry, names)), self.mesh)

    def _mapped(self, function: Any, arrays: list[Array], specs: list[Spec], made: Spec) -> Array:
        return shard_map(
            function,
            mesh=self.mesh,
            in_specs=tuple([PartitionSpec(*spec) for spec in specs]),
            out_specs=PartitionSpec(*made),
            axis_names=set(self.manual),
            check_vma=False,
        )(*map(self._placed, arrays, specs))

    def _stacked(self, cut: tuple[int, ...]) -> Spec:
        """The spec of an array that has the pieces along a new first axis."""
        names = [name for axis in cut for name in _names(self.spec[axis])]
        return _entry(names), *_without(self.spec, cut)

    # If these were inlined, an eager gradient would compile each of their steps on every call.
    @partial(jax.jit, static_argnums=(0, 1, 2))
    def _run(self, work: Work, cut: Any, x: Array, values: list[Any], operands: Any) -> Array:
        """The result, or with axes that are `cut`, its pieces along a new first axis."""

        def on_block(block: Array, *leaves: Array) -> Array:
            made = work(self, block, *jax.tree.unflatten(tree, leaves))
            return made if cut is None else made[None]

        leaves, tree = jax.tree.flatten((values, list(operands)))
        along = _without(self.spec, self.counts)
        specs = [_dividing(self.mesh, along, value.shape) for value in jax.tree.leaves(values)]
        specs = [self.spec, *specs, *[()] * (len(leaves) - len(specs))]
        if cut is not None:
            return self._mapped(on_block, [x, *leaves], specs, self._stacked(cut))
        result = self._mapped(on_block, [x, *leaves], specs, self.spec)
        if not self.mesh.explicit_axes:
            return lax.with_sharding_constraint(
                result, NamedSharding(self.mesh, PartitionSpec(*self.kept))
            )
        return self._placed(result, self.kept)

    @partial(jax.jit, static_argnums=(0, 1))
    def _joined(self, cut: tuple[int, ...], pieces: Array) -> Array:
        return self._mapped(lambda piece: piece[0], [pieces], [self._stacked(cut)], self.spec)

    def _started(self, work: Work, cut: Any, x: Array, values: list[Any], operands: Any) -> Array:
        values = [np.array(value, x.dtype) if is_number(value) else value for value in values]
        return self._run(work, cut, x, values, operands)

    def map(self, work: Work, x: Array, values: list[Any], operands: Sequence[Array]) -> Array:
        result = self._started(work, None, x, values, operands)
        return self.lib.finish(result, x, result.shape)

    def map_then(
        self, work: Work, x: Array, values: list[Any], function: Any, cut: Collection[int]
    ) -> Array:
        # Under `shard_map` the function could use no array from outside, and an eager call would
        # compile each of its operations anew. Under `vmap` it is ordinary code.
        pieces = self._started(work, tuple(cut), x, values, ())
        return self._joined(tuple(cut), jax.vmap(function)(pieces))


def shards_of(
    lib: Adapter, x: Array, exchanged: Any, whole: Any, shape: Shape, weighted: bool
) -> Any:
    """See `Adapter.shards`. There are none unless cells are exchanged among even shards, or
    weights meet explicit ones, over which JAX's convolution cannot sum a gradient."""
    mesh, spec, manual = known_sharding(x) or (None, (), ())
    if not x.size or not lib.sizes.static(*shape):
        return None
    kept = _dividing(mesh, spec, shape)
    uneven = [axis for axis, names in enumerate(spec) if names and not kept[axis]]
    spec = _without(spec, [*whole, *uneven])
    counts = {axis: _count(mesh, spec[axis]) for axis in exchanged if spec[axis]}
    if not (weighted and explicit_spec(x)) and (not counts or set(uneven) & set(exchanged)):
        return None
    return _Shards(lib, x.shape, mesh, manual, spec, counts, kept)
