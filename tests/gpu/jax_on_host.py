"""A stand-in for JAX's CUDA: anypad chooses its operations as for a GPU, and the CPU runs them."""

import jax

from anypad._adapters.jax.adapter import Xla


def install():
    devices = jax.devices
    jax.devices = lambda backend=None: devices("cpu" if backend == "cuda" else backend)
    Xla.fuses_gathers = lambda self, x: False
    Xla.without_compiling = lambda self, function, arrays: None
