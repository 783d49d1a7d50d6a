"""What is padded."""

from typing import NamedTuple

import numpy as np

COPYING = ["constant", "edge", "reflect", "symmetric", "wrap"]
COMPUTED = ["linear_ramp", "maximum", "mean", "median", "minimum", "reflect odd"]


class Workload(NamedTuple):
    group: str
    name: str
    shape: tuple
    axes: tuple
    width: int
    dtype: str = "float32"
    order: tuple | None = None  # the axes in memory, outermost first
    modes: list = COPYING

    @property
    def pairs(self):
        return tuple(
            (self.width,) * 2 if i in self.axes else (0, 0) for i in range(len(self.shape))
        )

    def data(self):
        order = self.order or range(len(self.shape))
        stored = np.random.default_rng(0).integers(0, 256, [self.shape[i] for i in order], "uint8")
        return stored.astype(self.dtype).transpose(np.argsort(order))

    def scaled(self, factor):
        """The same kind of array, with a longer first axis."""
        shape = (self.shape[0] * factor, *self.shape[1:])
        return self._replace(shape=shape, name=f"{self.name}, first axis x{factor}")


LAST = (0, 2, 3, 1)
SMALL = [
    Workload("small", "64 samples by 4", (64,), (0,), 4),
    Workload("small", "32x32 by 2", (32, 32), (0, 1), 2),
]
LARGE = [
    Workload("large", "16x160000 by 200", (16, 160000), (1,), 200),
    Workload("large", "1080x1920x3 uint8 by 16", (1080, 1920, 3), (0, 1), 16, "uint8"),
    Workload("large", "16x64x56x56 by 1", (16, 64, 56, 56), (2, 3), 1),
    Workload("large", "64x256x14x14 by 1", (64, 256, 14, 14), (2, 3), 1),
    Workload("large", "16x64x56x56 channels-last", (16, 64, 56, 56), (2, 3), 1, order=LAST),
    Workload("large", "64x256x14x14 channels-last", (64, 256, 14, 14), (2, 3), 1, order=LAST),
    Workload("large", "16x56x56x64 by 1", (16, 56, 56, 64), (1, 2), 1),
    Workload("large", "128x128x128 float64 by 2", (128, 128, 128), (0, 1, 2), 2, "float64"),
    Workload("large", "4096x4096 by 8", (4096, 4096), (0, 1), 8),
]
OTHERS = [
    Workload("unusual", "2000x3000 transposed by 8", (2000, 3000), (0, 1), 8, order=(1, 0)),
    Workload("unusual", "256x8 by 8000", (256, 8), (1,), 8000),
    Workload("computed", "1500x1500 by 8", (1500, 1500), (0, 1), 8, modes=COMPUTED),
    Workload("computed", "8x32x56x56 by 2", (8, 32, 56, 56), (2, 3), 2, modes=COMPUTED),
    Workload(
        "computed", "720x1280x3 uint8 by 16", (720, 1280, 3), (0, 1), 16, "uint8", None, COMPUTED
    ),
]
ON_HOST = [*SMALL, *LARGE, *OTHERS]
# A GPU needs 64 MB and more before memory, and not the launch, sets the pace.
ON_GPU = [
    *ON_HOST,
    *[w.scaled(16)._replace(group="64 MB up") for w in LARGE if w.shape[0] != 4096 and not w.order],
    LARGE[-1]._replace(group="64 MB up"),
]


def keywords(mode):
    name, _, odd = mode.partition(" ")
    return {"mode": name, "reflect_type": "odd"} if odd else {"mode": name}
