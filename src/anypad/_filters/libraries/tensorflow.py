"""TensorFlow's convolution, which wants its channels last."""

import tensorflow as tf

from ..._core.adapter import Adapter
from ..._core.grammar import Pair
from ..convolution import Convolution, channels_first, channels_restored
from .base import Convolutions


def _channels_last(spec: Convolution, x: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """On the CPU, TensorFlow takes neither groups nor a stride together with a dilation."""
    count = len(spec.axes)
    is_dilated = max(spec.dilation) > 1
    strides = (1,) * count if is_dilated else spec.stride
    weight = tf.transpose(weight, [*range(2, count + 2), 1, 0])
    groups = zip(tf.split(x, spec.groups, -1), tf.split(weight, spec.groups, -1), strict=True)
    parts = [
        tf.nn.convolution(cells, taps, strides, dilations=spec.dilation) for cells, taps in groups
    ]
    y = tf.concat(parts, -1)
    if strides == spec.stride:
        return y
    return y[(slice(None), *[slice(None, None, step) for step in spec.stride])]


def _require_channels(
    lib: Adapter, spec: Convolution, x: tf.Tensor, weight: tf.Tensor, bias: tf.Tensor | None
) -> None:
    """TensorFlow would take more channels as more groups, and would broadcast a bias."""
    outputs, inputs, *_ = lib.shape(weight)
    channels = lib.shape(x)[spec.channel_axis]
    lib.sizes.require_among(channels, [inputs * spec.groups], "the channels must suit the weight")
    if bias is not None:
        lib.sizes.require_among(lib.shape(bias)[0], [outputs], "the bias must suit the weight")


class TensorFlowConvolutions(Convolutions):
    def can_convolve(self, lib: Adapter, x: tf.Tensor, zeros: list[Pair]) -> bool:
        has_no_zeros = all(lib.sizes.equal(width, 0) for pair in zeros for width in pair)
        return has_no_zeros and bool(x.dtype.is_floating)

    def convolve(
        self,
        lib: Adapter,
        spec: Convolution,
        zeros: list[Pair],
        x: tf.Tensor,
        weight: tf.Tensor,
        bias: tf.Tensor | None,
    ) -> tf.Tensor:
        _require_channels(lib, spec, x, weight, bias)
        count = len(spec.axes)
        has_its_layout = spec.batched and spec.channel_axis > spec.axes[0]
        if not has_its_layout:
            x = tf.transpose(channels_first(lib, x, spec), [0, *range(2, count + 2), 1])
        y = _channels_last(spec, x, weight)
        if bias is not None:
            y = y + bias
        if has_its_layout:
            return y
        return channels_restored(lib, tf.transpose(y, [0, count + 1, *range(1, count + 1)]), spec)

    def beats_slices(self, x: tf.Tensor, taps: int) -> bool:
        return True


CONVOLUTIONS: Convolutions = TensorFlowConvolutions()
