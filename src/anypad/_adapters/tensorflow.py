"""TensorFlow tensors, eager or in a graph whose sizes may be unknown."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import tensorflow as tf

from .._core.convolution import Convolution, channels_first, restored
from .._core.dtypes import Dtype, named
from .._core.ops import Array
from .._core.plan import Plan, result_shape
from .._core.portable import extend
from .._core.sizes import Size
from .base import Adapter, Call

_NAMESPACE = SimpleNamespace(
    real=tf.math.real,
    imag=tf.math.imag,
    conj=tf.math.conj,
    isnan=lambda x: x != x,
    broadcast_to=tf.broadcast_to,
    reshape=tf.reshape,
    permute_dims=tf.transpose,
    where=tf.where,
)


class TensorFlowAdapter(Adapter):
    name = "TensorFlow"
    mutable = False

    def owns(self, value: object) -> bool:
        return isinstance(value, tf.Variable) or hasattr(type(value), "__tf_tensor__")

    def accept(self, array: Any) -> Array:
        array = tf.convert_to_tensor(array)
        if array.shape.rank is None:
            raise ValueError("the tensor has an unknown rank; state it with tf.ensure_shape")
        return array

    # An unknown size is a 0-d int64 tensor of the graph.

    def symbol(self, value: Any) -> Size | None:
        if not tf.is_symbolic_tensor(value) or not value.dtype.is_integer or value.shape.rank:
            return None
        known = tf.get_static_value(value)
        return tf.cast(value, tf.int64) if known is None else int(known)

    def larger(self, a: Size, b: Size) -> Size:
        return max(a, b) if self.static(a) and self.static(b) else tf.maximum(_long(a), _long(b))

    def shape(self, x: Array) -> tuple[Size, ...]:
        return tuple(tf.shape(x, tf.int64)[i] if n is None else n for i, n in enumerate(x.shape))

    def dtype(self, x: Array) -> Dtype:
        return named(tf.as_dtype(x.dtype).name)

    def scalar(self, value: Any, like: Array) -> Array:
        return self.convert(value, like)

    def convert(self, value: Any, like: Array) -> Array:
        if self.owns(value):
            return self.cast(tf.convert_to_tensor(value), like)
        if like.dtype == tf.string:
            return tf.constant(str(value) if isinstance(value, int) else value, tf.string)
        return tf.constant(np.asarray(value, like.dtype.as_numpy_dtype))

    def arange(self, count: Size, like: Array) -> Array:
        return tf.range(_long(count))

    def number(self, size: Size, like: Array) -> Any:
        return size if self.static(size) else self.cast(size, like)

    def copy(self, x: Array) -> Array:
        return tf.identity(x)

    def astype(self, x: Array, name: str) -> Array:
        dtype = tf.as_dtype(name)
        whole_to_complex = dtype.is_complex and not x.dtype.is_complex
        return tf.cast(tf.cast(x, dtype.real_dtype) if whole_to_complex else x, dtype)

    def cast(self, x: Array, like: Array) -> Array:
        return self.astype(x, like.dtype.name)

    def every(self, x: Array, axis: int, start: Size, count: Size, step: int) -> Array:
        return self.take(x, self.arange(count, x) * step + start, axis)

    def cut(self, x: Array, axis: int, start: Size, stop: Size) -> Array:
        return self._at_rank_3(x, axis, stop - start, lambda x: x[:, _long(start) : _long(stop)])

    def flip(self, x: Array, axis: int) -> Array:
        return self._at_rank_3(x, axis, self.shape(x)[axis], lambda x: x[:, ::-1])

    def take(self, x: Array, index: Array, axis: int) -> Array:
        # Off axis 0, the gradient is a dense tensor.
        return self._at_rank_3(x, axis, self.shape(index)[0], lambda x: tf.gather(x, index, axis=1))

    def _at_rank_3(self, x: Array, axis: int, length: Size, change: Call) -> Array:
        """Change one axis with the others merged, as most operators stop at 5 or 8 axes."""
        shape, outer, inner = self.shape(x), 1, 1
        for i, size in enumerate(shape):
            outer, inner = outer * (size if i < axis else 1), inner * (size if i > axis else 1)
        changed = change(tf.reshape(x, [outer, shape[axis], inner]))
        return tf.reshape(changed, [*shape[:axis], length, *shape[axis + 1 :]])

    def border(self, cells: Array, x: Array, axis: int, length: Size) -> Array:
        shape = (*self.shape(x)[:axis], length, *self.shape(x)[axis + 1 :])
        if cells.shape.rank == 0:
            return tf.fill(shape, cells)
        if len(shape) <= 5:
            return tf.broadcast_to(cells, shape)
        for i, size in enumerate(shape):
            cells = self._at_rank_3(cells, i, size, partial(self._spread, size))
        return cells

    def _spread(self, size: Size, x: Array) -> Array:
        return self.border(x, x, 1, size)

    def concat(self, pieces: Sequence[Array], axis: int) -> Array:
        return tf.concat(list(pieces), axis)

    def sum(self, x: Array, axis: int, name: str | None = None) -> Array:
        return tf.reduce_sum(self.astype(x, name) if name else x, axis, keepdims=True)

    def max(self, x: Array, axis: int) -> Array:
        return tf.reduce_max(x, axis, keepdims=True)

    def min(self, x: Array, axis: int) -> Array:
        return tf.reduce_min(x, axis, keepdims=True)

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        swap = [*range(x.shape.rank)]
        swap[axis], swap[-1] = swap[-1], axis
        key = tf.transpose(x if key is None else key, swap)
        descending = tf.math.top_k(key[..., ::-1], tf.shape(key)[-1]).indices  # stable
        index = tf.shape(key)[-1] - 1 - descending[..., ::-1]
        return tf.transpose(tf.gather(tf.transpose(x, swap), index, batch_dims=len(swap) - 1), swap)

    def map_rows(self, function: Callable[[Array], Array], x: Array) -> Array:
        return tf.map_fn(function, x)

    def prepare(self, x: Array, plan: Plan) -> Call:
        known = [n if self.static(n) else None for n in result_shape(self.shape(x), plan)]

        widths = [w for axis in plan if not axis.crops for w in (axis.before, axis.after)]

        def call(x: Array) -> Array:
            for width in [w for w in widths if not self.static(w)]:
                tf.debugging.assert_non_negative(width, "pad_width has a negative width")
            with tf.device(x.device or None):
                result = extend(self, x, plan)
            result.set_shape(known)
            return result

        return call

    def prepare_conv(self, x: Array, plan: Plan, spec: Convolution) -> Callable[..., Array] | None:
        if not x.dtype.is_floating:
            return None
        pad, count = self.prepare(x, plan), len(spec.axes)
        direct = spec.batched and spec.channel_axis > spec.axes[0]
        # On the CPU, TensorFlow takes neither groups nor a stride together with a dilation.
        strides = spec.stride if max(spec.dilation) == 1 else (1,) * count

        def call(x: Array, weight: Array, bias: Array) -> Array:
            x = pad(x)
            if not direct:
                x = tf.transpose(channels_first(self, x, spec), [0, *range(2, count + 2), 1])
            filters = tf.split(tf.transpose(weight, [*range(2, count + 2), 1, 0]), spec.groups, -1)
            parts = zip(tf.split(x, spec.groups, -1), filters, strict=True)
            y = tf.concat(
                [tf.nn.convolution(*p, strides, dilations=spec.dilation) for p in parts], -1
            )
            if strides != spec.stride:
                y = y[(slice(None), *[slice(None, None, step) for step in spec.stride])]
            y = y if bias is None else y + bias
            if direct:
                return y
            return restored(self, tf.transpose(y, [0, count + 1, *range(1, count + 1)]), spec)

        return call


def _long(size: Size) -> Array:
    return tf.convert_to_tensor(size, tf.int64)


TENSORFLOW = TensorFlowAdapter(_NAMESPACE)
