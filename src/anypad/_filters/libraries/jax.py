"""XLA's convolution, and a way around the wrong gradients that it has on some meshes."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero

from ..._adapters.jax.names import shard_map, type_of
from ..._adapters.jax.shards import concrete, gathered
from ..._core.adapter import Adapter
from ..._core.dtypes import INEXACT
from ..._core.grammar import Pair
from ..convolution import Convolution, channels_first, channels_restored
from .base import Bilinear, Convolutions

_MOST_TAPS = 512  # to make one by one, since each takes some milliseconds to compile
# In the gradient of shifted slices, XLA may make the result anew for each tap.
_DIFFERENTIATED_TAPS = 9


def _own(spec: Convolution, zeros: list[Pair] | str, x: Array, weight: Array) -> Array:
    return lax.conv_general_dilated(
        x, weight, spec.stride, zeros, rhs_dilation=spec.dilation, feature_group_count=spec.groups
    )


def _by_taps(spec: Convolution, x: Array, weight: Array) -> Array:
    """The convolution of a padded array, as a matrix product for each tap."""
    x = x.reshape(x.shape[0], spec.groups, weight.shape[1], *x.shape[2:])
    weight = weight.reshape(spec.groups, -1, weight.shape[1], math.prod(spec.taps))
    lengths = [size - reach + 1 for size, reach in zip(x.shape[3:], spec.reaches, strict=True)]
    starts = np.array(list(np.ndindex(spec.taps)), "int32") * np.array(spec.dilation, "int32")
    strided = (..., *[slice(None, None, step) for step in spec.stride])

    def product(cells: Array, tap: Array) -> Array:
        return jnp.einsum("ngc...,goc->ngo...", cells[strided], tap)

    @jax.checkpoint  # type: ignore[untyped-decorator]  # Else every tap's cells would be kept.
    def product_from(start: Array, tap: Array) -> Array:
        cells = x
        for i, length in enumerate(lengths):
            cells = lax.dynamic_slice_in_dim(cells, start[i], length, 3 + i)
        return product(cells, tap)

    def add_product(so_far: Array, start_and_tap: "tuple[Array, Array]") -> "tuple[Array, None]":
        return so_far + product_from(*start_and_tap), None

    if len(starts) > _MOST_TAPS:  # A loop compiles at once, but moves whole shards.
        taps = jnp.moveaxis(weight, -1, 0)
        result, _ = lax.scan(add_product, product_from(starts[0], taps[0]), (starts[1:], taps[1:]))
    else:
        result = 0
        for k, start in enumerate(starts.tolist()):
            cells = [slice(i, i + length) for i, length in zip(start, lengths, strict=True)]
            result += product(x[(..., *cells)], weight[..., k])
    return lax.collapse(result, 1, 3)


def may_miscount(x: Array) -> bool:
    """Whether XLA may get the gradients of its own convolution of x wrong.

    Where an older XLA splits a spatial axis over a part of a mesh, it sums the weight's gradient
    over the whole. If it also splits the channels, the array's is wrong within built-in zeros.
    """
    if jax.__version_info__ >= (0, 12, 2) or jax.device_count() < 4:
        return False
    known = concrete(x)
    if known is not None:
        return hasattr(known, "sharding") and not known.sharding.is_fully_replicated
    if shard_map is None or type_of(x).sharding.mesh.empty:
        return True  # Any mesh may yet be given to `jit`.
    mesh = type_of(x).sharding.mesh
    return bool(mesh.auto_axes) and len(mesh.auto_axes + mesh.explicit_axes) > 1


def _with_derivatives_of(function: Bilinear, same: Bilinear) -> Bilinear:
    """A function that is linear in each of two arrays, with its derivatives made by `same`."""
    product = jax.custom_jvp(function)

    def derivative(
        given: "tuple[Array, Array]", changes: "tuple[Array, Array]"
    ) -> "tuple[Array, Array]":
        pairs = [(changes[0], given[1]), (given[0], changes[1])]
        terms = [same(*pair) for pair in pairs if SymbolicZero not in map(type, pair)]
        return product(*given), sum(terms[1:], terms[0])

    product.defjvp(derivative, symbolic_zeros=True)
    return product  # type: ignore[no-any-return]


class JaxConvolutions(Convolutions):
    def can_convolve(self, lib: Adapter, x: Array, zeros: list[Pair]) -> bool:
        are_known = lib.sizes.static(*[width for pair in zeros for width in pair])
        return are_known and lib.dtype(x).kind in INEXACT

    def convolve(
        self,
        lib: Adapter,
        spec: Convolution,
        zeros: list[Pair],
        x: Array,
        weight: Array,
        bias: Array | None,
    ) -> Array:
        x = channels_first(lib, gathered(x, [spec.channel_axis, *spec.axes]), spec)
        if may_miscount(x):
            product = _with_derivatives_of(partial(_own, spec, "VALID"), partial(_by_taps, spec))
            y = product(jnp.pad(x, [(0, 0), (0, 0), *zeros]), weight)
        else:
            y = _own(spec, zeros, x, weight)
        if bias is not None:
            y = y + bias.reshape(1, -1, *[1] * len(spec.axes))
        return channels_restored(lib, y, spec)

    def beats_slices(self, x: Array, taps: int) -> bool:
        return taps > _MOST_TAPS  # XLA makes a far faster loop of slices.

    def differentiable(
        self, x: Array, taps: int, by_slices: Bilinear, by_convolution: Bilinear
    ) -> Bilinear:
        if taps <= _DIFFERENTIATED_TAPS or may_miscount(x):
            return by_slices
        return _with_derivatives_of(by_slices, by_convolution)


CONVOLUTIONS: Convolutions = JaxConvolutions()
