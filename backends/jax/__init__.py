import os
from contextlib import ExitStack
from unittest import mock

import jax
import jax.export
import jax.numpy as jnp
import numpy as np

from anypad._adapters.jax.adapter import Xla
from anypad._filters.libraries import jax as convolutions
from tests.matrix import Backend

# The tests of sharding need four devices.
if "jax_num_cpu_devices" not in jax.config.values:  # before JAX 0.5
    os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"
elif not jax.config.values["jax_num_cpu_devices"] > 1:
    jax.config.update("jax_num_cpu_devices", 4)


class Library(Backend):
    xp, kind, mutable = jnp, jax.Array, False
    declared = "h, w"
    effort = 0.2  # every call compiles

    tools = ("jit", "export")

    def traced(self, tool, function, example):
        function = jax.jit(function)
        if tool == "export":
            # It checks each call against these sizes, and refuses a trace that needs others.
            shape = (*example.shape[:-2], *jax.export.symbolic_shape(self.declared))
            function = jax.export.export(function)(jax.ShapeDtypeStruct(shape, example.dtype)).call
        return lambda host: [self.host(result) for result in function(self.array(host))]

    def has(self, dtype):
        return super().has(dtype) and jax.dtypes.canonicalize_dtype(dtype) == dtype

    @property
    def dtypes(self):
        """With x64 on the CPU, those that it adds."""
        added = [name for name in super().dtypes if name.endswith(("t64", "128"))]
        return added if self.variant == "x64" else super().dtypes

    def context(self):
        stack = ExitStack()
        stack.callback(jax.config.update, "jax_enable_x64", False)
        jax.config.update("jax_enable_x64", self.variant in ("x64", "cuda"))
        # Operations are chosen as if JAX had one device, or else as if each array were on a mesh.
        on_mesh = self.variant == "partitioned"
        stack.enter_context(mock.patch.object(Xla, "may_partition", lambda self, x: on_mesh))
        stack.enter_context(mock.patch.object(convolutions, "may_miscount", lambda x: on_mesh))
        stack.enter_context(jax.default_matmul_precision("float32"))
        return stack

    def array(self, host):
        device = jax.devices("cuda" if self.variant == "cuda" else "cpu")[-1]
        return jax.device_put(np.array(host), device)

    def host(self, x):
        return np.asarray(x)

    def compile(self, function):
        return jax.jit(function)

    def vjp(self, function, arguments, cotangent):
        return jax.vjp(function, *arguments)[1](cotangent)
