"""TensorFlow tensors, eager or in a graph whose sizes may be unknown."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from .._core.adapter import Adapter, namespace
from .._core.array import Array
from .._core.dtypes import Dtype, named
from .._core.grammar import NO_NEGATIVE_WIDTH
from .._core.sizes import Shape, Size, Sizes, resized

_PADS = {"constant": None, "reflect": "REFLECT", "symmetric": "SYMMETRIC"}
_PADDED = {
    tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.complex128,
    tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16,
}  # fmt: skip


def _long(size: Size) -> Array:
    return tf.convert_to_tensor(size, tf.int64)


def _checked(numbers: Array, rule: str) -> Array:
    """Numbers that are not negative. An operator that failed first would name no argument."""
    with tf.control_dependencies([tf.debugging.assert_non_negative(numbers, rule)]):
        return tf.identity(numbers)


def _with_nan(reduce: Callable[..., Array], x: Array, axis: int, keepdims: bool) -> Array:
    """The extreme of each lane, or NaN if it has one. Under XLA, `reduce` passes over a NaN."""
    extreme = reduce(x, axis, keepdims)
    if tf.executing_eagerly() or not x.dtype.is_floating:
        return extreme
    has_nan = tf.reduce_any(tf.math.is_nan(x), axis, keepdims)
    return tf.where(has_nan, tf.constant(np.nan, x.dtype), extreme)


def _shape(x: Array) -> Shape:
    return tuple(tf.shape(x, tf.int64)[i] if n is None else n for i, n in enumerate(x.shape))


def _astype(x: Array, dtype: Any) -> Array:
    whole_to_complex = dtype.is_complex and not x.dtype.is_complex
    return tf.cast(tf.cast(x, dtype.real_dtype) if whole_to_complex else x, dtype)


def _at_rank_3(x: Array, axis: int, length: Size, change: Callable[[Array], Array]) -> Array:
    """Change one axis with the others merged, as most operators stop at 5 or 8 axes."""
    shape, outer, inner = _shape(x), 1, 1
    for i, size in enumerate(shape):
        outer, inner = outer * (size if i < axis else 1), inner * (size if i > axis else 1)
    changed = change(tf.reshape(x, [outer, shape[axis], inner]))
    return tf.reshape(changed, resized(shape, axis, length))


def _take(x: Array, index: Array, axis: int) -> Array:
    # Off axis 0, the gradient is a dense tensor.
    return _at_rank_3(x, axis, _shape(index)[0], lambda x: tf.gather(x, index, axis=1))


def _sum(x: Array, axis: int, dtype: Any, keepdims: bool) -> Array:
    return tf.reduce_sum(x if dtype is None else _astype(x, dtype), axis, keepdims)


class GraphSizes(Sizes):
    """An unknown size is a 0-d int64 tensor of the graph."""

    def symbol(self, value: Any) -> Size | None:
        if not tf.is_symbolic_tensor(value) or not value.dtype.is_integer or value.shape.rank:
            return None
        known = tf.get_static_value(value)
        return tf.cast(value, tf.int64) if known is None else int(known)

    def larger(self, a: Size, b: Size) -> Size:
        return max(a, b) if self.static(a, b) else tf.maximum(_long(a), _long(b))

    def falls_short(self, size: Size, least: Size, rule: str) -> bool:
        self.require(size - least, rule)
        return self.less(size, least)

    def require(self, margin: Size, rule: str) -> None:
        if not self.static(margin):
            # XLA drops assertions, but refuses this shape. The second assertion keeps it in use.
            shape = tf.where(_checked(margin, rule) >= 0, [1], [-2])
            _checked(tf.reshape(0, shape), rule)


class TensorFlowAdapter(Adapter):
    name = "TensorFlow"
    package = "tensorflow"
    sizes = GraphSizes()
    mutable = False
    xp = namespace(
        tf,
        astype=_astype,
        conj=tf.math.conj,
        flip=lambda x, axis: _at_rank_3(x, axis, _shape(x)[axis], lambda x: x[:, ::-1]),
        imag=tf.math.imag,
        isnan=lambda x: x != x,
        max=partial(_with_nan, tf.reduce_max),
        min=partial(_with_nan, tf.reduce_min),
        permute_dims=tf.transpose,
        real=tf.math.real,
        sum=_sum,
        take=_take,
    )

    def owns(self, value: object) -> bool:
        return isinstance(value, tf.Variable) or hasattr(type(value), "__tf_tensor__")

    def accept(self, array: Any) -> Array:
        array = tf.convert_to_tensor(array)
        if array.shape.rank is None:
            raise ValueError("the tensor has an unknown rank; state it with tf.ensure_shape")
        return array

    def scope(self, x: Array) -> Any:
        return tf.device(x.device) if x.device else None

    def shape(self, x: Array) -> Shape:
        return _shape(x)

    def dtype(self, x: Array) -> Dtype:
        return named(tf.as_dtype(x.dtype).name)

    def device(self, x: Array) -> Any:
        return x.device if tf.executing_eagerly() else None

    def convert(self, value: Any, like: Array) -> Array:
        if self.owns(value):
            return _astype(tf.convert_to_tensor(value), like.dtype)
        if like.dtype == tf.string:
            return tf.constant(str(value) if isinstance(value, int) else value, tf.string)
        return tf.constant(np.asarray(value, like.dtype.as_numpy_dtype))

    def host_extremes(self, x: Array) -> Any:
        on_host = not tf.is_symbolic_tensor(x) and ":CPU:" in x.device
        return np.atleast_1d(x.numpy()) if on_host else None

    def arange(self, count: Size, like: Array) -> Array:
        return tf.range(_long(count))

    def copy(self, x: Array) -> Array:
        return tf.identity(x)

    def cut(self, x: Array, axis: int, start: Size, stop: Size) -> Array:
        return _at_rank_3(x, axis, stop - start, lambda x: x[:, _long(start) : _long(stop)])

    def stack(self, items: Sequence[Array]) -> Array:
        return tf.stack(items)

    def unstack(self, x: Array, count: int) -> list[Array]:
        return list(tf.unstack(x, count))

    def stretch(self, cells: Array, x: Array, axis: int, length: Size) -> Array:
        shape = resized(_shape(x), axis, length)
        if cells.shape.rank == 0:
            return tf.fill(shape, cells)
        if len(shape) <= 5:
            return tf.broadcast_to(cells, shape)
        for i, size in enumerate(shape):
            cells = _at_rank_3(cells, i, size, partial(lambda n, c: self.stretch(c, c, 1, n), size))
        return cells

    def sort(self, x: Array, axis: int, key: Array = None) -> Array:
        swap = [*range(x.shape.rank)]
        swap[axis], swap[-1] = swap[-1], axis
        key = tf.transpose(x if key is None else key, swap)
        descending = tf.math.top_k(key[..., ::-1], tf.shape(key)[-1]).indices  # stable
        index = tf.shape(key)[-1] - 1 - descending[..., ::-1]
        return tf.transpose(tf.gather(tf.transpose(x, swap), index, batch_dims=len(swap) - 1), swap)

    def map_rows(self, function: Callable[[Array], Array], x: Array) -> Array:
        return tf.map_fn(function, x)

    def finish(self, result: Array, like: Array, shape: Shape) -> Array:
        result.set_shape([size if self.sizes.static(size) else None for size in shape])
        return result

    def own_pad(self, x: Array, name: str, widths: Any, fill: Any) -> Any:
        if name not in _PADS or len(widths) > 5 or x.dtype not in _PADDED or 0 in x.shape:
            return None
        static = self.sizes.static(*[width for pair in widths for width in pair])
        pairs = tf.constant(np.array(widths, np.int64)) if static else _long(widths)
        pairs = pairs if static else _checked(pairs, NO_NEGATIVE_WIDTH)
        if _PADS[name] is None:
            if repr(fill) in ("0", "0.0"):  # More tools know this operator. -0.0 is another fill.
                return lambda x: tf.raw_ops.Pad(input=x, paddings=pairs)
            value = self.convert(fill, x)
            return lambda x: tf.raw_ops.PadV2(input=x, paddings=pairs, constant_values=value)
        if not tf.executing_eagerly():
            return None
        return lambda x: tf.raw_ops.MirrorPad(input=x, paddings=pairs, mode=_PADS[name])


ADAPTER = TensorFlowAdapter()
