"""The heat equation with a different condition on every wall, the same code on three libraries.

On the unit square, u = 1 + exp(-k t) sin(m x) cos(2 pi y) is held at 1 on the left, loses heat
through the right wall, and is periodic in y. The error falls fourfold when the cells are halved.
"""

import math

import jax
import numpy as np
import torch

import anypad

M, END = 2.0, 0.02
LOSS = -M / math.tan(M)  # for which du/dn + LOSS * (u - 1) = 0 on the right


def exact(n, t):
    x = (np.arange(n) + 0.5) / n
    decay = math.exp(-(M**2 + 4 * math.pi**2) * t)
    return 1 + decay * np.outer(np.sin(M * x), np.cos(2 * math.pi * x))


def laplacian(p):
    return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1]


def solve(u):
    n = u.shape[0]
    walls = {0: (anypad.Dirichlet(1), anypad.Robin(LOSS, 1, LOSS, spacing=1 / n)), 1: "wrap"}
    steps = n * n // 8
    for _ in range(steps):
        u = u + END / steps * n * n * anypad.stencil(laplacian, u, 1, walls)
    return u


with jax.enable_x64():
    for name, asarray in [
        ("NumPy", np.asarray),
        ("PyTorch", torch.asarray),
        ("JAX", jax.numpy.asarray),
    ]:
        errors = [
            np.abs(np.asarray(solve(asarray(exact(n, 0)))) - exact(n, END)).max() for n in (16, 32)
        ]
        order = math.log2(errors[0] / errors[1])
        print(f"{name:8} errors {errors[0]:.2e} and {errors[1]:.2e}: order {order:.2f}")
        assert 1.9 < order < 2.1
