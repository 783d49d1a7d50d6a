"""What is known of a JAX array's sharding, and how an explicit one is changed."""

import math
from collections.abc import Collection
from typing import NamedTuple, TypeAlias

import jax
from jax.sharding import NamedSharding, PartitionSpec

from ..._core.sizes import Shape
from .names import reshard, shard_map, type_of

MeshAxes: TypeAlias = str | tuple[str, ...] | None  # those that shard one axis of an array
Spec: TypeAlias = tuple[MeshAxes, ...]  # an entry for each axis of an array
Mesh: TypeAlias = "jax.sharding.Mesh | jax.sharding.AbstractMesh"


class Sharding(NamedTuple):
    """How an array is spread over a mesh."""

    mesh: Mesh
    spec: Spec
    mesh_axes: tuple[str, ...]  # those that the spec tells of, or none if it tells of all


def names_in(entry: MeshAxes) -> tuple[str, ...]:
    if entry is None:
        return ()
    return (entry,) if isinstance(entry, str) else entry


def entry_of(names: list[str]) -> MeshAxes:
    if not names:
        return None
    return names[0] if len(names) == 1 else tuple(names)


def shard_count(mesh: Mesh, entry: MeshAxes) -> int:
    lengths: list[int] = [mesh.shape[name] for name in names_in(entry)]
    return math.prod(lengths)


def where_even(mesh: Mesh, spec: Spec, shape: Shape) -> Spec:
    """The spec, on each axis that it divides. JAX allows no uneven shards."""
    is_empty = 0 in shape
    entries = []
    for entry, size in zip(spec, shape, strict=False):
        is_even = not is_empty and size % shard_count(mesh, entry) == 0
        entries.append(entry if is_even else None)
    return tuple(entries)


def without(spec: Spec, axes: Collection[int]) -> Spec:
    """The spec, with those axes whole."""
    return tuple([None if axis in axes else entry for axis, entry in enumerate(spec)])


def concrete(x: jax.Array) -> jax.Array | None:
    """The values of x, which may be NumPy's under an eager gradient, or None if it has none yet."""
    if not isinstance(x, jax.core.Tracer):
        return x
    if hasattr(jax.core.Tracer, "to_concrete_value"):
        return x.to_concrete_value()
    return getattr(x.aval, "val", None)  # Before JAX 0.4.36, the values were part of the type.


def _mesh(x: jax.Array) -> Mesh:
    if isinstance(x, jax.core.Tracer):
        return type_of(x).sharding.mesh
    return x.sharding.mesh


def explicit_spec(x: jax.Array) -> Spec:
    """The explicit mesh axes that shard each axis of x. It is empty if there are none."""
    if reshard is None:
        return ()
    spec = tuple(type_of(x).sharding.spec)
    return spec if any(spec) else ()


def is_on_explicit_mesh(x: jax.Array) -> bool:
    """Even if x is not sharded there, it cannot be written into an array that is on no mesh."""
    return shard_map is not None and bool(type_of(x).sharding.mesh.explicit_axes)


def resharded(x: jax.Array, spec: Spec, mesh: Mesh) -> jax.Array:
    """x, with that explicit sharding."""
    wanted = spec if any(spec) else ()
    if explicit_spec(x) == wanted:
        return x
    return reshard(x, NamedSharding(mesh, PartitionSpec(*spec)))


def gathered(x: jax.Array, axes: Collection[int]) -> jax.Array:
    """x, with no explicit sharding along those axes."""
    spec = explicit_spec(x)
    if not spec:
        return x
    return resharded(x, without(spec, axes), _mesh(x))


def sharded_like(result: jax.Array, x: jax.Array) -> jax.Array:
    """The result with x's explicit sharding again, on each axis that it divides."""
    spec = explicit_spec(x)
    if not spec:
        return result
    mesh = _mesh(x)
    return resharded(result, where_even(mesh, spec, result.shape), mesh)


def may_partition(x: jax.Array) -> bool:
    """Under `jit` an automatic sharding is not known yet, and often not even the mesh."""
    if not isinstance(x, jax.core.Tracer):
        return not x.sharding.is_fully_replicated and not explicit_spec(x)
    if shard_map is not None:
        mesh = _mesh(x)
        if not mesh.empty:
            return bool(mesh.auto_axes) and not explicit_spec(x)
    return bool(jax.device_count() > 1)


def known_sharding(x: jax.Array) -> Sharding | None:
    """That of an array that is sharded and has values, or that is explicitly sharded."""
    if shard_map is None:
        return None
    actual = getattr(concrete(x), "sharding", None)
    if isinstance(actual, NamedSharding) and any(actual.spec):
        context = jax.sharding.get_abstract_mesh()
        if context.empty or context == actual.mesh.abstract_mesh:
            unlisted = (None,) * (x.ndim - len(actual.spec))
            return Sharding(actual.mesh, (*actual.spec, *unlisted), ())
    spec = explicit_spec(x)
    if not spec:
        return None
    mesh = _mesh(x)
    is_mixed = len(set(mesh.axis_types)) > 1
    return Sharding(mesh, spec, mesh.explicit_axes if is_mixed else ())
