"""A grid that is periodic in longitude and crosses the poles, as a user's own Boundary."""

import numpy as np

import anypad


class AcrossThePole(anypad.Boundary):
    """Beyond a pole lie the nearest rows again, mirrored and half a turn away."""

    def border(self, array, axis, side, width):
        rows, columns = array.shape
        start = -width if side == "before" else rows
        bounds = [(start, start + width), (columns // 2, columns // 2 + columns)]
        return anypad.window(array, bounds, {0: "symmetric", 1: "wrap"})


def field(rows, columns):
    """A smooth function on the sphere, at cell centres. The formula holds beyond the poles too."""
    latitude = np.radians(-90 + 10 * (rows[:, None] + 0.5))
    longitude = np.radians(10 * (columns + 0.5))
    x, y = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude)
    return x + 2 * y * np.sin(latitude)


globe = field(np.arange(18), np.arange(36))
padded = anypad.pad(globe, 2, {0: AcrossThePole(), 1: "wrap"})
error = np.abs(padded - field(np.arange(-2, 20), np.arange(-2, 38))).max()
print(f"largest error in the halo, corners included: {error:.1e}")
assert error < 1e-12
