"""JAX arrays and tracers."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding, PartitionSpec

from .._core.adjoint import fold
from .._core.blocks import refresh
from .._core.convolution import Convolution, channels_first, restored
from .._core.dtypes import INEXACT, Dtype, named
from .._core.ops import Array, Index
from .._core.plan import Plan, is_static, is_zeros, only_copies, result_shape, values, with_values
from .._core.portable import extend, rebuild
from .._core.sizes import Size
from .._core.values import is_number
from .base import Adapter, Call
from .jax_strategies import pad_by_shape

_Inconclusive = getattr(jax.errors, "InconclusiveDimensionOperation", None) or (
    jax.core.InconclusiveDimensionOperation  # its home before JAX 0.10
)
_HUGE = 1 << 30  # bytes


def _resharded(x: Array, spec: list[Any]) -> Array:
    sharding = jax.typeof(x).sharding
    if spec == list(sharding.spec):
        return x
    mesh = sharding.mesh if isinstance(x, jax.core.Tracer) else x.sharding.mesh
    return jax.sharding.reshard(x, NamedSharding(mesh, PartitionSpec(*spec)))


def _gathered(x: Array, axes: list[int]) -> Array:
    """x, whole along those axes. A mesh with explicit axes allows no uneven pieces."""
    spec = jax.typeof(x).sharding.spec
    return _resharded(x, [None if i in axes else names for i, names in enumerate(spec)])


def _sharded_like(result: Array, x: Array) -> Array:
    """The result with x's explicit sharding again, on each axis that it divides."""
    sharding, spec = jax.typeof(x).sharding, []
    for size, names in zip(result.shape, sharding.spec, strict=False):
        listed = (names,) if isinstance(names, str) else names or ()
        spec.append(None if size % math.prod(sharding.mesh.shape[n] for n in listed) else names)
    return _resharded(result, spec)


class JaxAdapter(Adapter):
    name = "JAX"
    mutable = False
    lazy = True

    def cacheable(self, kind: type) -> bool:
        return not issubclass(kind, jax.core.Tracer)

    def owns(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def symbol(self, value: Any) -> Size | None:
        return value if jax.export.is_symbolic_dim(value) else None

    def less(self, a: Size, b: Size) -> bool:
        try:
            return bool(a < b)
        except _Inconclusive:  # JAX has no other way to ask
            return False

    def larger(self, a: Size, b: Size) -> Size:
        return jax.core.max_dim(a, b)

    def dtype(self, x: Array) -> Dtype:
        return named(x.dtype.name)

    def widest(self, kind: str, like: Array) -> str:
        return kind + ("64" if jax.config.jax_enable_x64 else "32")

    def place(self, like: Array) -> dict[str, Any]:
        return {}  # a new array is uncommitted, and follows the one it is combined with

    def scalar(self, value: Any, like: Array) -> Array:
        return jnp.asarray(np.array(value, like.dtype))

    def convert(self, value: Any, like: Array) -> Array:
        if not self.owns(value):
            return jnp.asarray(np.asarray(value, like.dtype))
        concrete = self.cacheable(type(value)) and self.cacheable(type(like))
        if concrete and value.committed and value.devices() != like.devices():
            single = len(like.devices()) == 1
            value = jax.device_put(value, like.sharding) if single else np.asarray(value)
        return jnp.asarray(value, like.dtype)

    def copy(self, x: Array) -> Array:
        return jnp.copy(x)

    def cut(self, x: Array, axis: int, start: Size, stop: Size) -> Array:
        x = _gathered(x, [axis])
        if self.static(start) and self.static(stop) and self.static(x.shape[axis]):
            return lax.slice_in_dim(x, start, stop, axis=axis)
        return lax.dynamic_slice_in_dim(x, start, stop - start, axis=axis)

    def take(self, x: Array, index: Array, axis: int) -> Array:
        at = x.at[(slice(None),) * axis + (index,)]
        return at.get(mode="promise_in_bounds", wrap_negative_indices=False)

    def assign(self, x: Array, index: Index, value: Array) -> Array:
        # XLA copies a whole buffer that one slice update both reads and writes. It runs a scatter
        # in place, unless that has a single index, which it turns back into a slice update.
        ranges = [range(size)[part] for size, part in zip(x.shape, index, strict=True)]
        long = [axis for axis, cells in enumerate(ranges) if len(cells) > 1]
        if not long:
            return x.at[index].set(value)
        axis = min(long, key=lambda axis: len(ranges[axis]))
        cells = jnp.arange(ranges[axis].start, ranges[axis].stop)
        at = x.at[(*index[:axis], cells, *index[axis + 1 :])]
        return at.set(value, unique_indices=True, mode="promise_in_bounds")

    def accumulate(self, x: Array, axis: int, start: Size, stop: Size, value: Array) -> Array:
        return x.at[(slice(None),) * axis + (slice(start, stop),)].add(value)

    def map_rows(self, function: Callable[[Array], Array], x: Array) -> Array:
        return jax.vmap(function)(x)

    def arrange(self, result: Array, like: Array) -> Array:
        if not jax.typeof(like).weak_type or result.dtype != like.dtype:
            return result
        convert = lax.convert_element_type_p  # no function makes an array weak
        return convert.bind(result, new_dtype=result.dtype, weak_type=True, sharding=None)

    def signature(self, x: Array) -> Hashable:
        return x.shape, x.dtype, x.sharding

    def _call(self, run: Callable[..., Array], x: Array, plan: Plan) -> Call:
        """Compile once for the plan, whatever its values."""
        if not is_static(self, x.shape, plan):
            return lambda x: self.arrange(run(self, x, plan), x)
        # Each distinct number is passed once, and the plan says where it goes.
        keys = [repr(v) if is_number(v) else id(v) for v in values(plan)]
        found = {key: v for key, v in zip(keys, values(plan), strict=True) if v is not None}
        slots = [list(found).index(key) if key in found else None for key in keys]
        given = [np.array(v, x.dtype) if is_number(v) else v for v in found.values()]
        bare = with_values(plan, slots)
        if math.prod(result_shape(x.shape, plan)) * x.dtype.itemsize < _HUGE:
            return lambda x: _compiled(run, bare, x, *given)
        # JAX 0.10 aborts the process on reading a result whose allocation failed unnoticed.
        return lambda x: jax.block_until_ready(_compiled(run, bare, x, *given))

    def prepare(self, x: Array, plan: Plan) -> Call:
        simple = is_static(self, x.shape, plan) and only_copies(plan) and x.size > 0
        plain = (
            simple and not any(axis.crops for axis in plan) and not any(jax.typeof(x).sharding.spec)
        )
        return self._call(pad_by_shape if plain else extend, x, plan)

    def prepare_halo(self, padded: Array, plan: Plan) -> Call:
        return self._call(refresh if is_static(self, padded.shape, plan) else rebuild, padded, plan)

    def prepare_adjoint(self, grad: Array, plan: Plan) -> Call:
        return self._call(fold, grad, plan)

    def prepare_conv(self, x: Array, plan: Plan, spec: Convolution) -> Callable[..., Array] | None:
        if self.dtype(x).kind not in INEXACT:
            return None
        native = is_zeros(plan) and all(self.static(w) for a in plan for w in (a.before, a.after))
        zeros = {axis.axis: (axis.before, axis.after) for axis in plan if native}
        pad = self.prepare(x, () if zeros else plan)
        widths = [zeros.get(axis, (0, 0)) for axis in spec.axes]

        def call(x: Array, weight: Array, bias: Array) -> Array:
            x = _gathered(pad(x), [spec.channel_axis, *spec.axes])
            y = lax.conv_general_dilated(
                channels_first(self, x, spec), weight, spec.stride, widths,
                rhs_dilation=spec.dilation, feature_group_count=spec.groups,
            )  # fmt: skip
            y = y if bias is None else y + bias.reshape(1, -1, *[1] * len(spec.axes))
            return restored(self, y, spec)

        return call


JAX = JaxAdapter(jnp)


def _run(run: Callable[..., Array], plan: Plan, x: Array, *given: Array) -> Array:
    plan = with_values(plan, [slot if slot is None else given[slot] for slot in values(plan)])
    result = run(JAX, _gathered(x, [axis.axis for axis in plan]), plan)
    return JAX.arrange(_sharded_like(result, x), x)


_compiled = jax.jit(_run, static_argnums=(0, 1), inline=True)
