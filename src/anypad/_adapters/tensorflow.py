"""TensorFlow tensors, eager or in a graph whose sizes may be unknown."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeGuard

import numpy as np
import tensorflow as tf

from .._core.adapter import Adapter, namespace
from .._core.dtypes import Dtype, dtype_named
from .._core.grammar import NO_NEGATIVE_WIDTH, Pair
from .._core.sizes import Shape, Size, Sizes, resized

_MOST_AXES = 5  # that TensorFlow's pads and broadcasts take
_MIRRORS = {"reflect": "REFLECT", "symmetric": "SYMMETRIC"}
# The dtypes that TensorFlow's own pads are used for.
_PADDED = {
    tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.complex128,
    tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16,
}  # fmt: skip


def _long(size: Size | Sequence[Pair]) -> tf.Tensor:
    return tf.convert_to_tensor(size, tf.int64)


def _checked(numbers: tf.Tensor, rule: str) -> tf.Tensor:
    """Numbers that are not negative. An operator that failed first would name no argument."""
    with tf.control_dependencies([tf.debugging.assert_non_negative(numbers, rule)]):
        return tf.identity(numbers)


def _with_nan(
    reduce: Callable[[tf.Tensor, int, bool], tf.Tensor], x: tf.Tensor, axis: int, keepdims: bool
) -> tf.Tensor:
    """The extreme of each lane, or NaN if it has one. Under XLA, `reduce` passes over a NaN."""
    extreme = reduce(x, axis, keepdims)
    if tf.executing_eagerly() or not x.dtype.is_floating:
        return extreme
    has_nan = tf.reduce_any(tf.math.is_nan(x), axis, keepdims)
    return tf.where(has_nan, tf.constant(np.nan, x.dtype), extreme)


def _shape(x: tf.Tensor) -> Shape:
    shape = list(x.shape)
    for axis, size in enumerate(shape):
        if size is None:
            shape[axis] = tf.shape(x, tf.int64)[axis]
    return tuple(shape)


def _astype(x: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    if dtype.is_complex and not x.dtype.is_complex:
        x = tf.cast(x, dtype.real_dtype)
    return tf.cast(x, dtype)


def _at_rank_3(
    x: tf.Tensor, axis: int, length: Size, change: Callable[[tf.Tensor], tf.Tensor]
) -> tf.Tensor:
    """Change one axis with the others merged, as most operators stop at 5 or 8 axes."""
    shape = _shape(x)
    outer = math.prod(shape[:axis])
    inner = math.prod(shape[axis + 1 :])
    changed = change(tf.reshape(x, [outer, shape[axis], inner]))
    return tf.reshape(changed, resized(shape, axis, length))


def _stretch_middle(x: tf.Tensor, length: Size) -> tf.Tensor:
    return tf.broadcast_to(x, resized(_shape(x), 1, length))


def _take(x: tf.Tensor, index: tf.Tensor, axis: int) -> tf.Tensor:
    # Off axis 0, the gradient is a dense tensor.
    return _at_rank_3(x, axis, _shape(index)[0], lambda x: tf.gather(x, index, axis=1))


def _flip(x: tf.Tensor, axis: int) -> tf.Tensor:
    return _at_rank_3(x, axis, _shape(x)[axis], lambda x: x[:, ::-1])


def _sum(x: tf.Tensor, axis: int, dtype: tf.DType | None, keepdims: bool) -> tf.Tensor:
    if dtype is not None:
        x = _astype(x, dtype)
    return tf.reduce_sum(x, axis, keepdims)


class GraphSizes(Sizes):
    """An unknown size is a 0-d int64 tensor of the graph."""

    def symbol(self, value: tf.Tensor) -> Size | None:
        if not tf.is_symbolic_tensor(value) or not value.dtype.is_integer:
            return None
        if value.shape.rank not in (0, None):
            return None
        known = tf.get_static_value(value)
        return tf.cast(value, tf.int64) if known is None else int(known)

    def larger(self, a: Size, b: Size) -> Size:
        if self.static(a, b):
            return max(a, b)
        symbol: Size = tf.maximum(_long(a), _long(b))
        return symbol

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
    has_scatter = True
    xp = namespace(
        tf,
        astype=_astype,
        conj=tf.math.conj,
        flip=_flip,
        imag=tf.math.imag,
        isnan=lambda x: x != x,
        max=partial(_with_nan, tf.reduce_max),
        min=partial(_with_nan, tf.reduce_min),
        permute_dims=tf.transpose,
        real=tf.math.real,
        sum=_sum,
        take=_take,
    )

    def owns(self, value: object) -> TypeGuard[tf.Tensor]:
        return isinstance(value, tf.Variable) or hasattr(type(value), "__tf_tensor__")

    def accept(self, array: object) -> tf.Tensor:
        x = tf.convert_to_tensor(array)
        if x.shape.rank is None:
            raise ValueError("the tensor has an unknown rank; state it with tf.ensure_shape")
        return x

    def scope(self, x: tf.Tensor, name: str) -> AbstractContextManager[object] | None:
        return tf.device(x.device) if x.device else None

    def shape(self, x: tf.Tensor) -> Shape:
        return _shape(x)

    def dtype(self, x: tf.Tensor) -> Dtype:
        return dtype_named(tf.as_dtype(x.dtype).name)

    def native_dtype(self, name: str, spelled: object) -> tf.DType | None:
        return getattr(tf.dtypes, name, None)

    def device(self, x: tf.Tensor) -> str | None:
        return x.device if tf.executing_eagerly() else None

    def convert(self, value: object, like: tf.Tensor) -> tf.Tensor:
        if self.owns(value):
            return _astype(tf.convert_to_tensor(value), like.dtype)
        if like.dtype == tf.string:
            return tf.constant(str(value) if isinstance(value, int) else value, tf.string)
        return tf.constant(np.asarray(value, like.dtype.as_numpy_dtype))

    def may_differentiate(self, x: tf.Tensor) -> bool:
        return True

    def host_cells(self, x: tf.Tensor) -> np.ndarray | None:
        on_host = not tf.is_symbolic_tensor(x) and ":CPU:" in x.device
        return np.atleast_1d(x.numpy()) if on_host else None

    def arange(self, count: Size, like: tf.Tensor) -> tf.Tensor:
        return tf.range(_long(count))

    def copy(self, x: tf.Tensor) -> tf.Tensor:
        return tf.identity(x)

    def cut(self, x: tf.Tensor, axis: int, start: Size, stop: Size) -> tf.Tensor:
        return _at_rank_3(x, axis, stop - start, lambda x: x[:, _long(start) : _long(stop)])

    def stack(self, items: Sequence[tf.Tensor]) -> tf.Tensor:
        return tf.stack(items)

    def unstack(self, x: tf.Tensor, count: int) -> list[tf.Tensor]:
        return list(tf.unstack(x, count))

    def stretch(self, cells: tf.Tensor, x: tf.Tensor, axis: int, length: Size) -> tf.Tensor:
        shape = resized(_shape(x), axis, length)
        if cells.shape.rank == 0:
            return tf.fill(shape, cells)
        if len(shape) <= _MOST_AXES:
            return tf.broadcast_to(cells, shape)
        for each_axis, size in enumerate(shape):
            cells = _at_rank_3(cells, each_axis, size, partial(_stretch_middle, length=size))
        return cells

    def scatter_add(self, x: tf.Tensor, index: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return tf.tensor_scatter_nd_add(x, index[:, None], rows)

    def running_sum(self, x: tf.Tensor) -> tf.Tensor:
        return tf.cumsum(x)

    def sort(self, x: tf.Tensor, axis: int, key: tf.Tensor | None = None) -> tf.Tensor:
        # `top_k` is stable, but works only along the last axis, and from the largest key down.
        # On the reversed keys, and read backwards, it gives a stable ascending order.
        swap = list(range(x.shape.rank))
        swap[axis], swap[-1] = swap[-1], swap[axis]
        key = tf.transpose(x if key is None else key, swap)
        size = tf.shape(key)[-1]
        descending = tf.math.top_k(key[..., ::-1], size).indices
        index = size - 1 - descending[..., ::-1]
        ordered = tf.gather(tf.transpose(x, swap), index, batch_dims=len(swap) - 1)
        return tf.transpose(ordered, swap)

    def map_rows(self, function: Callable[[tf.Tensor], tf.Tensor], x: tf.Tensor) -> tf.Tensor:
        return tf.map_fn(function, x)

    def finish(self, result: tf.Tensor, like: tf.Tensor, shape: Shape) -> tf.Tensor:
        result.set_shape([size if self.sizes.static(size) else None for size in shape])
        return result

    def own_pad(
        self, x: tf.Tensor, name: str, widths: Sequence[Pair], fill: complex | None
    ) -> Callable[[tf.Tensor], tf.Tensor] | None:
        if name != "constant" and name not in _MIRRORS:
            return None
        if len(widths) > _MOST_AXES or x.dtype not in _PADDED or 0 in x.shape:
            return None
        if self.sizes.static(*[width for pair in widths for width in pair]):
            pairs = tf.constant(np.array(widths, np.int64))
        else:
            pairs = _checked(_long(widths), NO_NEGATIVE_WIDTH)
        if name == "constant":
            if repr(fill) in ("0", "0.0"):  # More tools know this operator. -0.0 is another fill.
                return lambda x: tf.raw_ops.Pad(input=x, paddings=pairs)
            value = self.convert(fill, x)
            return lambda x: tf.raw_ops.PadV2(input=x, paddings=pairs, constant_values=value)
        if not tf.executing_eagerly():
            return None
        return lambda x: tf.raw_ops.MirrorPad(input=x, paddings=pairs, mode=_MIRRORS[name])


ADAPTER = TensorFlowAdapter()
