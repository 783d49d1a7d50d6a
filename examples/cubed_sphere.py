"""Fill the halos of a cubed sphere's six faces, each with blocks from its four neighbours."""

import itertools

import numpy as np

import anypad

CELLS = 24
HALO = 2
X, Y, Z = np.eye(3)
# Each face has its outward normal, and the directions in which its two axes run.
FACES = [(X, Y, Z), (Y, Z, X), (Z, X, Y), (-X, Z, Y), (-Y, X, Z), (-Z, Y, X)]


def block_beyond(fields, face, axis, sign):
    """The neighbour's cells beyond one edge of a face, turned to follow that face's axes."""
    normal, *directions = FACES[face]
    neighbour = next(i for i, other in enumerate(FACES) if other[0] @ directions[axis] == sign)
    directions[axis] = -sign * normal  # Over the edge, this axis bends down the side of the cube.
    cosines = np.array(directions) @ np.array(FACES[neighbour][1:]).T
    turned = fields[neighbour].transpose(np.abs(cosines).argmax(axis=1))
    turned = np.flip(turned, np.flatnonzero(cosines.sum(axis=1) < 0))
    return turned.take(range(HALO) if sign > 0 else range(-HALO, 0), axis)


def with_halo(fields, face):
    mode = {
        axis: tuple(anypad.Constant(block_beyond(fields, face, axis, sign)) for sign in (-1, 1))
        for axis in (0, 1)
    }
    return anypad.pad(fields[face], HALO, mode)


def sampled(face, halo):
    """A smooth field at the centres of a face's cells, and of so many more over each edge."""
    normal, first, second = FACES[face]
    centres = (np.arange(-halo, CELLS + halo) + 0.5) * 2 / CELLS - 1
    u, v = centres[:, None, None], centres[None, :, None]
    overhang = np.maximum(np.maximum(abs(u), abs(v)) - 1, 0)
    points = (1 - overhang) * normal + u.clip(-1, 1) * first + v.clip(-1, 1) * second
    points /= np.linalg.norm(points, axis=-1, keepdims=True)
    return np.sin(points @ [1, 2, 3])


fields = [sampled(face, 0) for face in range(6)]
errors = np.abs([with_halo(fields, face) - sampled(face, HALO) for face in range(6)])

# Only three faces meet at a vertex of the cube, so no cells lie in the corners of a halo.
for rows, columns in itertools.product([slice(HALO), slice(-HALO, None)], repeat=2):
    errors[:, rows, columns] = 0
print(f"The largest error in the halos is {errors.max():.1e}")
assert errors.max() < 1e-12
