"""One heat solver, run on one device and on a mesh of four, where only halos travel.

The plate is held at 1 on the top, is insulated at the bottom, and is periodic from left to right.
The four devices are parts of the CPU, so this shows what moves, and not how fast.
"""

import re

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import anypad

jax.config.update("jax_num_cpu_devices", 4)
WALLS = {0: (anypad.Dirichlet(1), anypad.Neumann(0)), 1: "wrap"}


def laplacian(p):
    return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1]


@jax.jit
def solve(u):
    def step(u, _):
        return u + 0.2 * anypad.stencil(laplacian, u, 1, WALLS), None

    return jax.lax.scan(step, u, length=100)[0]


start = np.random.default_rng(0).random((512, 192), "float32")
alone = solve(start)

mesh = jax.make_mesh((2, 2), ("rows", "columns"), axis_types=(AxisType.Explicit,) * 2)
spread = jax.device_put(start, NamedSharding(mesh, PartitionSpec("rows", "columns")))
together = solve(spread)

program = solve.lower(spread).compile().as_text()
print("sharding of the result:", together.sharding.spec)
print("largest difference:", difference := np.abs(np.asarray(together) - alone).max())
print("received by a device in a step:", *re.findall(r"(\[[\d,]+\])\S* collective-perm", program))
assert difference < 1e-5 and together.sharding == spread.sharding
assert "all-gather" not in program and "all-to-all" not in program
