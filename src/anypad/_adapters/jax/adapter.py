"""JAX arrays and tracers."""

import sys
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._core.adapter import Adapter, namespace
from ..._core.array import Array, Index
from ..._core.dtypes import Dtype, named
from ..._core.sizes import Shape, Size, Sizes, resized
from ..._core.values import is_number
from .names import Inconclusive, enable_x64, type_of
from .shards import (
    concrete,
    gathered,
    is_on_explicit_mesh,
    known_sharding,
    may_partition,
    sharded_like,
    shards_of,
)

_HUGE = 1 << 30  # bytes
_NEEDS_X64 = {np.dtype(name) for name in ("int64", "uint64", "float64", "complex128")}


def _take(x: Array, index: Array, axis: int) -> Array:
    """`jnp.take`, less the work that it does for indices that are negative or too large."""
    others = tuple([other for other in range(x.ndim) if other != axis])
    numbers = lax.GatherDimensionNumbers(others, (axis,), (axis,))
    cell = resized(x.shape, axis, 1)
    return lax.gather(x, index[:, None], numbers, cell, mode="promise_in_bounds")


class JaxSizes(Sizes):
    def symbol(self, value: Any) -> Size | None:
        export = sys.modules.get("jax.export")  # JAX 0.5 does not load it, and may be unable to.
        return value if export is not None and export.is_symbolic_dim(value) else None

    def less(self, a: Size, b: Size) -> bool:
        try:
            return bool(a < b)
        except Inconclusive:  # JAX has no other way to ask.
            return False

    def falls_short(self, size: Size, least: Size, rule: str) -> bool:
        if self.less(size, least):
            return True
        self.require(size - least, rule)
        return False

    def require(self, margin: Size, rule: str) -> None:
        if not self.static(margin) and not self.at_least(margin, 0):
            raise ValueError(
                f"{rule}, and JAX cannot tell that {margin} >= 0; declare it in "
                f'jax.export.symbolic_shape, as with constraints=["{margin} >= 0"], or with a size '
                'such as "2*n" or "n + 4"'
            )

    def at_least(self, size: Size, least: Size) -> bool:
        return self.less(least - 1, size)

    def larger(self, a: Size, b: Size) -> Size:
        return jax.core.max_dim(a, b)


class Xla:
    cut = staticmethod(lax.dynamic_slice_in_dim)
    overwrite = staticmethod(lax.dynamic_update_slice)
    may_partition = staticmethod(may_partition)
    at_once = staticmethod(jax.ensure_compile_time_eval)
    device_count = staticmethod(jax.device_count)

    def surround(self, x: Array, fill: Array, widths: Any) -> Array:
        return lax.pad(x, fill, [(*pair, 0) for pair in widths])

    def compile(self, function: Any, axes: list[int], nbytes: int) -> Callable[..., Array]:
        @partial(jax.jit, inline=True)
        def anypad(x: Array, *values: Array) -> Array:
            result = sharded_like(function(gathered(x, axes), list(values)), x)
            return ADAPTER.finish(result, x, result.shape)

        def program(x: Array, values: list[Any], out: None = None) -> Array:
            values = values and [np.array(v, x.dtype) if is_number(v) else v for v in values]
            if values and type(values[-1]) is tuple:
                with jax.transfer_guard_host_to_device("allow"):  # Positions are no user's data.
                    result = anypad(x, *values)
            else:
                result = anypad(x, *values)
            # JAX 0.10 aborts the process on reading a result whose allocation failed unnoticed.
            return result if nbytes < _HUGE else jax.block_until_ready(result)

        return program

    def is_on_one_device(self, x: Array) -> bool:
        return not isinstance(x, jax.core.Tracer) and len(x.sharding.device_set) == 1

    def is_eager(self, x: Array) -> bool:
        return concrete(x) is not None

    def without_compiling(self, function: Any, arrays: Sequence[Array]) -> Any:
        x = arrays[0]
        if not self.is_on_one_device(x) or not isinstance(x.dtype, np.dtype):  # as a key's is not
            return None
        kind, sharding, (device,) = type(x), x.sharding, x.devices()
        if device.platform != "cpu" or any(
            type(a) is not kind or a.sharding != sharding for a in arrays
        ):
            return None
        with np.errstate(all="ignore"):  # JAX never warns.
            results = function([np.asarray(a) for a in arrays])
        with jax.default_device(device), ADAPTER.scope(x) or nullcontext():
            results = jax.device_put(
                results, sharding if any(a.committed for a in arrays) else None
            )
        if not all(a.weak_type for a in arrays):
            return results
        return jax.tree.map(lambda result: ADAPTER.finish(result, x, result.shape), results)

    def fuses_gathers(self, x: Array) -> bool:
        return jax.default_backend() == "cpu" and not is_on_explicit_mesh(x)


class JaxAdapter(Adapter):
    name = "JAX"
    package = "jax"
    sizes = JaxSizes()
    compiler = Xla()
    mutable = False
    lazy = True
    # The standard's names are JAX's own. A new array is uncommitted, and needs no device.
    xp = namespace(
        jnp, arange=jnp.arange, argsort=jnp.argsort, sort=jnp.sort, take=_take,
        take_along_axis=jnp.take_along_axis,
    )  # fmt: skip

    def owns(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def scope(self, x: Array) -> Any:
        """An array that was made with 64-bit types on would lose them in any operation now."""
        lost = x.dtype in _NEEDS_X64 and not jax.config.jax_enable_x64
        return enable_x64(True) if lost else None

    def signature(self, x: Array) -> Hashable | None:
        return None if isinstance(x, jax.core.Tracer) else (x.shape, x.sharding)

    def dtype(self, x: Array) -> Dtype:
        return named(x.dtype.name)

    def device(self, x: Array) -> Any:
        """None for an array that follows others to their devices."""
        return x.devices() if not isinstance(x, jax.core.Tracer) and x.committed else None

    def widest(self, kind: str, like: Array) -> str:
        return kind + ("64" if jax.config.jax_enable_x64 else "32")

    def arange(self, count: Size, like: Array) -> Array:
        cells = super().arange(count, like)
        devices = self.device(like) or ()
        return jax.device_put(cells, *devices) if len(devices) == 1 else cells

    def convert(self, value: Any, like: Array) -> Array:
        if not self.owns(value):
            return jnp.asarray(np.asarray(value, like.dtype))
        concrete = self.signature(value) and self.signature(like)
        if concrete and value.committed and value.devices() != like.devices():
            single = len(like.devices()) == 1
            value = jax.device_put(value, like.sharding) if single else np.asarray(value)
        return jnp.asarray(value, like.dtype)

    def host_extremes(self, x: Array) -> Any:
        if isinstance(x, jax.core.Tracer) or not x.is_fully_addressable:
            return None
        on_host = all(device.platform == "cpu" for device in x.devices())
        return np.atleast_1d(np.asarray(x)) if on_host else None

    def cut(self, x: Array, axis: int, start: Size, stop: Size) -> Array:
        x = gathered(x, [axis])
        if self.sizes.static(start, stop, x.shape[axis]):
            return lax.slice_in_dim(x, start, stop, axis=axis)
        return lax.dynamic_slice_in_dim(x, start, stop - start, axis=axis)

    def unstack(self, x: Array, count: int) -> list[Array]:
        return list(jnp.unstack(gathered(x, [0])))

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

    def finish(self, result: Array, like: Array, shape: Shape) -> Array:
        if not type_of(like).weak_type or result.dtype != like.dtype:
            return result
        convert = lax.convert_element_type_p  # No function makes an array weak.
        return convert.bind(result, new_dtype=result.dtype, weak_type=True, sharding=None)

    def is_sharded(self, x: Array) -> bool:
        return known_sharding(x) is not None and self.sizes.static(*x.shape)

    def shards(
        self, x: Array, exchanged: Any, whole: Any, shape: Shape, weighted: bool = False
    ) -> Any:
        return shards_of(self, x, exchanged, whole, shape, weighted)

    def own_pad(self, x: Array, name: str, widths: Any, fill: Any) -> Any:
        if fill is None:
            return None
        axes = [axis for axis, pair in enumerate(widths) if pair != (0, 0)]
        value, surround = np.array(fill, x.dtype), self.compiler.surround
        return lambda x: sharded_like(surround(gathered(x, axes), value, widths), x)


ADAPTER = JaxAdapter()
