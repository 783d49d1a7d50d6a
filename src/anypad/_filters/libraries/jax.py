"""XLA's convolution, and a way around the wrong gradients that it has on some meshes."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._adapters.jax.names import shard_map, type_of
from ..._adapters.jax.shards import concrete
from ..._core.adapter import Compiler
from ..._core.array import Array
from ..convolution import Convolution

MOST_TAPS = 512  # to make one by one, since each takes some milliseconds to compile


def _own(spec: Convolution, zeros: Any, x: Array, weight: Array) -> Array:
    geometry = spec.stride, zeros, None, spec.dilation, None, spec.groups
    return lax.conv_general_dilated(x, weight, *geometry)


def _by_taps(spec: Convolution, x: Array, weight: Array) -> Array:
    """The convolution of a padded array, as a matrix product for each tap."""
    x = x.reshape(x.shape[0], spec.groups, weight.shape[1], *x.shape[2:])
    weight = weight.reshape(spec.groups, -1, weight.shape[1], math.prod(spec.kernel))
    lengths = [size - span + 1 for size, span in zip(x.shape[3:], spec.reaches, strict=True)]
    starts = np.array(list(np.ndindex(spec.kernel)), "int32") * np.array(spec.dilation, "int32")
    strided = (..., *[slice(None, None, step) for step in spec.stride])

    def product(cells: Array, tap: Array) -> Array:
        return jnp.einsum("ngc...,goc->ngo...", cells[strided], tap)

    def product_from(start: Array, tap: Array) -> Array:
        cells = x
        for i, length in enumerate(lengths):
            cells = lax.dynamic_slice_in_dim(cells, start[i], length, 3 + i)
        return product(cells, tap)

    if len(starts) > MOST_TAPS:  # A loop compiles at once, but moves whole shards.
        taps = jnp.moveaxis(weight, -1, 0)
        term = jax.checkpoint(product_from)  # Else the cells of every tap would be kept.
        first, rest = term(starts[0], taps[0]), (starts[1:], taps[1:])
        result = lax.scan(lambda so_far, one: (so_far + term(*one), None), first, rest)[0]
    else:
        result = 0
        for k, start in enumerate(starts.tolist()):
            cells = [slice(i, i + length) for i, length in zip(start, lengths, strict=True)]
            result += product(x[(..., *cells)], weight[..., k])
    return lax.collapse(result, 1, 3)


def may_miscount(x: Array) -> bool:
    """Where an older XLA splits a spatial axis over a part of a mesh, it sums the weight's gradient
    over the whole. If it also splits the channels, the array's is wrong within built-in zeros."""
    if jax.__version_info__ >= (0, 12, 2) or jax.device_count() < 4:
        return False
    if (known := concrete(x)) is not None:
        return hasattr(known, "sharding") and not known.sharding.is_fully_replicated
    if shard_map is None or (mesh := type_of(x).sharding.mesh).empty:
        return True  # Any mesh may yet be given to `jit`.
    return bool(mesh.auto_axes) and len(mesh.auto_axes + mesh.explicit_axes) > 1


def convolved(xla: Compiler, spec: Convolution, zeros: Any, x: Array, weight: Array) -> Array:
    """Convolve an array of (batch, channel, *spatial) within some zeros."""
    if not xla.may_miscount(x):
        return _own(spec, zeros, x, weight)
    product = xla.bilinear(lambda x, w: _own(spec, "VALID", x, w), partial(_by_taps, spec))
    return product(jnp.pad(x, [(0, 0), (0, 0), *zeros]), weight)
