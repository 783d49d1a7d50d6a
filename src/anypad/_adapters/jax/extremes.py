"""Maxima and minima whose gradient is right under `jit`.

JAX's own gradient looks for the cells that equal the result. XLA may compute those cells a second
time and round them otherwise, so that none does, and the gradient is lost or NaN. As of JAX 0.10.2,
an optimization barrier does not stop that.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp

from ..._core.sizes import resized


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _extreme(is_maximum: bool, axis: int, x: jax.Array) -> jax.Array:
    return (jnp.max if is_maximum else jnp.min)(x, axis=axis, keepdims=True)


def _with_tangent(
    is_maximum: bool, axis: int, primals: tuple[jax.Array], tangents: tuple[jax.Array]
) -> tuple[jax.Array, jax.Array]:
    """The first such cell is found by its index. Any that tie with it then take equal shares."""
    (x,), (tangent,) = primals, tangents
    result: jax.Array = _extreme(is_maximum, axis, x)
    first = (jnp.argmax if is_maximum else jnp.argmin)(x, axis=axis, keepdims=True)
    positions = jnp.arange(x.shape[axis]).reshape(resized((1,) * x.ndim, axis, x.shape[axis]))
    total: Callable[[jax.Array], jax.Array] = partial(jnp.sum, axis=axis, keepdims=True)
    of_first = total(jnp.where(positions == first, tangent, 0))
    ties = x == result
    count = jnp.maximum(total(ties.astype(x.dtype)), 1)
    return result, of_first + total(jnp.where(ties, tangent - of_first, 0)) / count


_extreme.defjvp(_with_tangent)


def extreme(is_maximum: bool, x: jax.Array, axis: int, keepdims: bool) -> jax.Array:
    if not keepdims or not jnp.issubdtype(x.dtype, jnp.floating):
        return (jnp.max if is_maximum else jnp.min)(x, axis=axis, keepdims=keepdims)
    result: jax.Array = _extreme(is_maximum, axis % x.ndim, x)
    return result
