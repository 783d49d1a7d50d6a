"""JAX arrays and tracers."""

import math
import sys
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TypeGuard, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.core import Tracer

from ..._core.adapter import Adapter, ArraysT, Compiled, NumberKind, namespace
from ..._core.array import Index
from ..._core.dtypes import Dtype, dtype_named
from ..._core.grammar import Pair
from ..._core.plan import Values
from ..._core.shards import Shards
from ..._core.sizes import Shape, Size, Sizes, resized
from ..._core.values import is_number
from ..versions import is_older
from .blocks import shards_of
from .extremes import extreme
from .names import Inconclusive, enable_x64, type_of
from .shards import (
    concrete,
    gathered,
    is_on_explicit_mesh,
    known_sharding,
    may_partition,
    sharded_like,
)

_HUGE = 1 << 30  # bytes
_ALIGNMENT = 64  # bytes; XLA copies host memory that is aligned to less
_NEEDS_X64 = {np.dtype(name) for name in ("int64", "uint64", "float64", "complex128")}


def _take(x: jax.Array, index: jax.Array, axis: int) -> jax.Array:
    """`jnp.take`, less the work that it does for indices that are negative or too large."""
    others = tuple([other for other in range(x.ndim) if other != axis])
    numbers = lax.GatherDimensionNumbers(others, (axis,), (axis,))
    cell = resized(x.shape, axis, 1)
    return lax.gather(x, index[:, None], numbers, cell, mode="promise_in_bounds")


class JaxSizes(Sizes):
    def symbol(self, value: object) -> Size | None:
        export = sys.modules.get("jax.export")  # JAX 0.5 does not load it, and may be unable to.
        if export is None or not export.is_symbolic_dim(value):
            return None
        return cast(Size, value)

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
        size: Size = jax.core.max_dim(a, b)
        return size


def _zero() -> jax.Array:
    return jnp.zeros((), "int32")


# Its result shows what becomes of any operation here: it may be traced, or put on a mesh.
_probe = jax.jit(_zero)

# Under vmap, JAX 0.5 drops an update that has unsigned starts. JAX 0.10 is known to keep it.
_MAPS_UNSIGNED_STARTS = not is_older(jax.__version__, (0, 10))


class Xla:
    """JAX's `Compiler`."""

    cut = staticmethod(lax.dynamic_slice_in_dim)
    may_partition = staticmethod(may_partition)
    device_count = staticmethod(jax.device_count)

    def surround(self, x: jax.Array, fill: jax.Array, widths: Sequence[Pair]) -> jax.Array:
        between_cells = 0
        return lax.pad(x, fill, [(before, after, between_cells) for before, after in widths])

    def overwrite(self, x: jax.Array, cells: jax.Array, starts: Sequence[int]) -> jax.Array:
        # JAX takes an unsigned start as it is. It is slow to trace the check of a signed one.
        is_small = max(x.shape) <= np.iinfo(np.int32).max
        unsigned = np.uint32 if is_small and _MAPS_UNSIGNED_STARTS else int
        return lax.dynamic_update_slice(x, cells, [unsigned(start) for start in starts])

    def compile(
        self, function: Callable[[jax.Array, Values], jax.Array], axes: Sequence[int], nbytes: int
    ) -> Compiled:
        @partial(jax.jit, inline=True)
        def anypad(x: jax.Array, *values: jax.Array) -> jax.Array:
            result = function(gathered(x, axes), list(values))
            result = sharded_like(result, x)
            return ADAPTER.finish(result, x, result.shape)

        def program(x: jax.Array, values: Values, out: "jax.Array | None" = None) -> jax.Array:
            if values:
                values = [
                    np.array(value, x.dtype) if is_number(value) else value for value in values
                ]
            if values and type(values[-1]) is tuple:
                with jax.transfer_guard_host_to_device("allow"):  # Positions are no user's data.
                    result = anypad(x, *values)
            else:
                result = anypad(x, *values)
            # JAX 0.10 aborts the process on reading a result whose allocation failed unnoticed.
            return result if nbytes < _HUGE else jax.block_until_ready(result)

        return program

    def is_on_one_device(self, x: jax.Array) -> bool:
        return not isinstance(x, Tracer) and len(x.sharding.device_set) == 1

    def is_eager(self, x: jax.Array) -> bool:
        return concrete(x) is not None

    def without_compiling(
        self, function: Callable[[list[np.ndarray]], ArraysT], arrays: Sequence[jax.Array]
    ) -> ArraysT | None:
        first = arrays[0]
        if not isinstance(first.dtype, np.dtype):  # That of a random key is not.
            return None
        if not self.is_on_one_device(first):
            return None
        (device,) = first.devices()
        if device.platform != "cpu":
            return None
        kind = type(first)
        sharding = first.sharding
        if any(type(x) is not kind or x.sharding != sharding for x in arrays):
            return None
        with jax.default_device(device):
            if not self.is_on_one_device(_probe()):
                return None

        with np.errstate(all="ignore"):  # JAX never warns.
            results = function([np.asarray(x) for x in arrays])

        is_committed = any(x.committed for x in arrays)
        scope = ADAPTER.scope(first, "pad_stack")
        # The cells never leave the host, so this is no transfer for a user to guard against.
        with jax.transfer_guard_host_to_device("allow"), nullcontext() if scope is None else scope:
            results = jax.device_put(results, sharding if is_committed else None)
        if all(x.weak_type for x in arrays):
            results = jax.tree.map(lambda x: ADAPTER.finish(x, first, x.shape), results)
        return results

    def host_buffer(self, like: np.ndarray, shape: Shape) -> np.ndarray:
        nbytes = math.prod(shape) * like.itemsize
        room = np.empty(nbytes + _ALIGNMENT, np.uint8)
        start = -room.ctypes.data % _ALIGNMENT
        return np.ndarray(shape, like.dtype, room, start)

    def fuses_gathers(self, x: jax.Array) -> bool:
        return jax.default_backend() == "cpu" and not is_on_explicit_mesh(x)


class JaxAdapter(Adapter):
    name = "JAX"
    package = "jax"
    sizes = JaxSizes()
    compiler = Xla()
    mutable = False
    lazy = True
    has_scatter = True
    # The standard's names are JAX's own. A new array is uncommitted, and needs no device.
    xp = namespace(
        jnp, arange=jnp.arange, argsort=jnp.argsort, sort=jnp.sort, take=_take,
        take_along_axis=jnp.take_along_axis, max=partial(extreme, True),
        min=partial(extreme, False),
    )  # fmt: skip

    def owns(self, value: object) -> TypeGuard[jax.Array]:
        return isinstance(value, jax.Array)

    def scope(self, x: jax.Array, name: str) -> AbstractContextManager[object] | None:
        """An array that was made with 64-bit types on would lose them in any operation now."""
        if x.aval.dtype in _NEEDS_X64 and not jax.config.jax_enable_x64:
            scope: AbstractContextManager[object] = enable_x64(True)
            return scope
        return None

    def signature(self, x: jax.Array) -> Hashable | None:
        return None if isinstance(x, Tracer) else (x.aval.shape, x.sharding)

    def dtype(self, x: jax.Array) -> Dtype:
        return dtype_named(x.dtype.name)

    def native_dtype(self, name: str, spelled: object) -> np.dtype | None:
        if not hasattr(jnp, name):
            return None
        dtype = np.dtype(getattr(jnp, name))
        return None if dtype in _NEEDS_X64 and not jax.config.jax_enable_x64 else dtype

    def device(self, x: jax.Array) -> set[jax.Device] | None:
        """None for an array that follows others to their devices."""
        return x.devices() if not isinstance(x, Tracer) and x.committed else None

    def widest(self, kind: NumberKind, like: jax.Array) -> str:
        return kind + ("64" if jax.config.jax_enable_x64 else "32")

    def arange(self, count: Size, like: jax.Array) -> jax.Array:
        return self.placed(super().arange(count, like), like)

    def convert(self, value: object, like: jax.Array) -> jax.Array:
        if not self.owns(value):
            return jnp.asarray(np.asarray(value, like.dtype))
        is_traced = isinstance(value, jax.core.Tracer) or isinstance(like, jax.core.Tracer)
        if not is_traced and value.committed and value.devices() != like.devices():
            is_on_one_device = len(like.devices()) == 1
            value = jax.device_put(value, like.sharding) if is_on_one_device else np.asarray(value)
        return jnp.asarray(value, like.dtype)

    def placed(self, cells: jax.Array, like: jax.Array) -> jax.Array:
        devices = self.device(like)
        if devices is None or len(devices) != 1:
            return jnp.asarray(cells)
        (device,) = devices
        return jax.device_put(cells, device)

    def may_differentiate(self, x: jax.Array) -> bool:
        return isinstance(x, Tracer)

    def host_cells(self, x: jax.Array) -> np.ndarray | None:
        if isinstance(x, Tracer) or not x.is_fully_addressable:
            return None
        on_host = all(device.platform == "cpu" for device in x.devices())
        return np.atleast_1d(np.asarray(x)) if on_host else None

    def copy(self, x: jax.Array) -> jax.Array:
        return x.copy()

    def cut(self, x: jax.Array, axis: int, start: Size, stop: Size) -> jax.Array:
        x = gathered(x, [axis])
        if self.sizes.static(start, stop, x.shape[axis]):
            return lax.slice_in_dim(x, start, stop, axis=axis)
        return lax.dynamic_slice_in_dim(x, start, stop - start, axis=axis)

    def unstack(self, x: jax.Array, count: int) -> list[jax.Array]:
        return list(jnp.unstack(gathered(x, [0])))

    def assign(self, x: jax.Array, index: Index, value: jax.Array) -> jax.Array:
        # XLA copies a whole buffer that one slice update both reads and writes. It runs a scatter
        # in place, unless that has a single index, which it turns back into a slice update.
        ranges = [range(size)[part] for size, part in zip(x.shape, index, strict=True)]
        long_axes = [axis for axis, cells in enumerate(ranges) if len(cells) > 1]
        if not long_axes:
            return x.at[index].set(value)
        shortest = min(long_axes, key=lambda axis: len(ranges[axis]))
        cells = jnp.arange(ranges[shortest].start, ranges[shortest].stop)
        scattered = (*index[:shortest], cells, *index[shortest + 1 :])
        return x.at[scattered].set(value, unique_indices=True, mode="promise_in_bounds")

    def accumulate(
        self, x: jax.Array, axis: int, start: Size, stop: Size, value: jax.Array
    ) -> jax.Array:
        if self.sizes.equal(start, 0) and self.sizes.equal(stop, x.shape[axis]):
            return x + value  # The XLA of JAX 0.10.2 aborts on a flip of a scatter to all cells.
        return x.at[(slice(None),) * axis + (slice(start, stop),)].add(value)

    def scatter_add(self, x: jax.Array, index: jax.Array, rows: jax.Array) -> jax.Array:
        return x.at[index].add(rows, mode="promise_in_bounds")

    def running_sum(self, x: jax.Array) -> jax.Array:
        return jnp.cumsum(x)

    def map_rows(self, function: Callable[[jax.Array], jax.Array], x: jax.Array) -> jax.Array:
        return jax.vmap(function)(x)

    def finish(self, result: jax.Array, like: jax.Array, shape: Shape) -> jax.Array:
        if not type_of(like).weak_type or result.dtype != like.dtype:
            return result
        convert = lax.convert_element_type_p  # No function makes an array weak.
        return convert.bind(result, new_dtype=result.dtype, weak_type=True, sharding=None)

    def is_sharded(self, x: jax.Array) -> bool:
        return known_sharding(x) is not None and self.sizes.static(*x.shape)

    def unsharded(self, x: jax.Array) -> jax.Array:
        return gathered(x, range(x.ndim))

    def shards(
        self,
        x: jax.Array,
        exchanged: Collection[int],
        whole: Collection[int],
        shape: Shape,
        weighted: bool = False,
    ) -> Shards | None:
        return shards_of(self, x, exchanged, whole, shape, weighted)

    def own_pad(
        self, x: jax.Array, name: str, widths: Sequence[Pair], fill: complex | None
    ) -> Callable[[jax.Array], jax.Array] | None:
        if fill is None:
            return None
        axes = [axis for axis, pair in enumerate(widths) if pair != (0, 0)]
        value = np.array(fill, x.dtype)

        def padded(x: jax.Array) -> jax.Array:
            result = self.compiler.surround(gathered(x, axes), value, widths)
            return sharded_like(result, x)

        return padded


ADAPTER = JaxAdapter()
