"""A temperature and a wind on a latitude-longitude grid, and on a grid with a northern fold."""

import numpy as np

import anypad


def fields(latitude, longitude):
    """A smooth scalar on the sphere and its gradient. The formulas hold beyond the poles too."""
    latitude, longitude = np.broadcast_arrays(np.radians(latitude), np.radians(longitude))
    scalar = np.cos(latitude) * np.cos(longitude) + np.sin(latitude)
    eastward = -np.sin(longitude)
    northward = np.cos(latitude) - np.sin(latitude) * np.cos(longitude)
    return np.stack([scalar, eastward, northward], axis=-1)


def globe(halo):
    """Cells of ten degrees, with that many more on each side."""
    rows, columns = np.arange(-halo, 18 + halo) + 0.5, np.arange(-halo, 36 + halo) + 0.5
    return fields(-90 + 10 * rows[:, None], 10 * columns)


def cap(halo):
    """Elliptic coordinates around a seam between two poles, as in the north of a tripolar grid."""
    rows, columns = np.arange(8 + halo) + 0.5, np.arange(-halo, 36 + halo) + 0.5
    z = np.cosh((8 - rows[:, None]) / 8 + 1j * np.radians(10 * columns))
    return np.sin(z.real) + z.imag


# Beyond a pole, east and north point the other way, so the wind's components change their sign.
over_the_poles = {0: anypad.Pole(along=1, sign=[1, -1, -1]), 1: "wrap"}
over_the_seam = {0: anypad.Fold(along=1), 1: "wrap"}

for name, padded, exact in [
    ("Pole", anypad.pad(globe(0), {0: 2, 1: 2}, over_the_poles), globe(2)),
    ("Fold", anypad.pad(cap(0), {0: (0, 2), 1: 2}, over_the_seam), cap(2)),
]:
    error = np.abs(padded - exact).max()
    print(f"{name}: the largest error in the halo, corners included, is {error:.1e}")
    assert error < 1e-12
