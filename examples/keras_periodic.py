"""A Keras convolution on a ring of any length. tf.pad has no wrap mode."""

import keras
import numpy as np

import anypad


class PeriodicConv1D(keras.layers.Layer):
    def __init__(self, filters, kernel_size):
        super().__init__()
        self.filters, self.kernel_size = filters, kernel_size

    def build(self, shape):
        self.kernel = self.add_weight((self.filters, shape[-1], self.kernel_size), "zeros")

    def call(self, x):
        return anypad.conv(x, self.kernel, mode="wrap", channel_axis=-1)


keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((None, 1)), PeriodicConv1D(1, 3)])
model.compile(keras.optimizers.SGD(0.2), "mse")

# Learn to turn the ring by one cell, which no zero-padded layer can do at the seam.
x = np.random.default_rng(0).normal(size=(256, 8, 1)).astype("float32")
model.fit(x, np.roll(x, 1, axis=1), epochs=4, verbose=0)

longer = np.arange(13, dtype="float32").reshape(1, 13, 1)
error = np.abs(model.predict(longer, verbose=0) - np.roll(longer, 1, axis=1)).max()
print(f"largest error on a longer ring: {error:.1e}")
assert error < 1e-3
