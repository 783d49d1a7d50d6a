import numpy as np
import tensorflow as tf

from tests.matrix import Backend


class Library(Backend):
    xp, kind, mutable = tf, tf.Tensor, False
    effort = 0.5

    tools = ("function", "xla")

    def traced(self, tool, function, example):
        spec = tf.TensorSpec([*example.shape[:-2], None, None], example.dtype)
        graph = tf.function(function, [spec], jit_compile=tool == "xla")
        return lambda host: [self.host(result) for result in graph(self.array(host))]

    def array(self, host):
        return tf.constant(np.array(host))

    def host(self, x):
        return np.asarray(x.numpy())

    def compile(self, function):
        """A graph for which every size of the first argument is unknown."""

        graph = tf.function(function)

        def call(x, *others):
            unknown = tf.TensorSpec([None] * x.ndim, x.dtype)
            specs = map(tf.TensorSpec.from_tensor, others)
            return graph.get_concrete_function(unknown, *specs)(x, *others)

        return call

    def vjp(self, function, arguments, cotangent):
        with tf.GradientTape() as tape:
            tape.watch(arguments)
            result = function(*arguments)
        return tape.gradient(result, list(arguments), cotangent)
