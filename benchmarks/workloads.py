"""What is padded."""

import itertools
import math
from typing import NamedTuple

import numpy as np

import anypad
from anypad._kernels.host import last_cache

COPYING = ["constant", "edge", "reflect", "symmetric", "wrap"]
COMPUTED = ["linear_ramp", "maximum", "mean", "median", "minimum", "reflect odd"]
STATISTICS = ["maximum", "mean", "minimum"]
LINES = ["linear_ramp", "reflect odd", "antisymmetric", "extrapolate"]
RULES = {
    "Dirichlet": anypad.Dirichlet(3),
    "Neumann": anypad.Neumann(2, spacing=0.5),
    "Robin": anypad.Robin(2, 1, 5),
}
# The bytes of an output, as shares of the last cache. With its input, the first kind fits in.
SHARES = {"inside the cache": (1 / 12, 1 / 3), "beyond the cache": (1.1, 1.5)}


def near(rng, shape):
    """Each size, changed by up to a fifth."""
    return tuple(round(size * rng.uniform(0.8, 1.2)) for size in shape)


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

    def drawn(self, rng, nbytes=None):
        """The same kind of array with other sizes, and if that is given, about so many bytes."""
        shape = [n if n <= 4 else m for n, m in zip(self.shape, near(rng, self.shape), strict=True)]
        scaled = [i for i in self.axes if shape[i] > 100 and 0 in self.axes] or [0]
        factor = nbytes / math.prod(shape) / np.dtype(self.dtype).itemsize if nbytes else 1
        for i in scaled:
            shape[i] = max(round(shape[i] * factor ** (1 / len(scaled))), 1)
        return self._replace(shape=tuple(shape))


LAST = (0, 2, 3, 1)
SMALL = [
    Workload("small", "64 samples by 4", (64,), (0,), 4),
    Workload("small", "32x32 by 2", (32, 32), (0, 1), 2),
]
LARGE = [
    Workload("large", "audio, Nx160000 by 200", (16, 160000), (1,), 200),
    Workload("large", "a frame, HxWx3 uint8 by 16", (1080, 1920, 3), (0, 1), 16, "uint8"),
    Workload("large", "Nx64x56x56 by 1", (16, 64, 56, 56), (2, 3), 1),
    Workload("large", "Nx256x14x14 by 1", (64, 256, 14, 14), (2, 3), 1),
    Workload("large", "Nx64x56x56 channels-last", (16, 64, 56, 56), (2, 3), 1, order=LAST),
    Workload("large", "Nx256x14x14 channels-last", (64, 256, 14, 14), (2, 3), 1, order=LAST),
    Workload("large", "Nx56x56x64 by 1", (16, 56, 56, 64), (1, 2), 1),
    Workload("large", "a volume, float64 by 2", (160, 160, 160), (0, 1, 2), 2, "float64"),
    Workload("large", "a plane by 8", (4096, 4096), (0, 1), 8),
]
_COMPUTED = [
    Workload("", "1500x1500 by 8", (1500, 1500), (0, 1), 8),
    Workload("", "8x32x56x56 by 2", (8, 32, 56, 56), (2, 3), 2),
    Workload("", "128x128x128 float64 by 1", (128, 128, 128), (0, 1, 2), 1, "float64"),
    Workload("", "720x1280x3 uint8 by 16", (720, 1280, 3), (0, 1), 16, "uint8"),
]
OTHERS = [
    Workload("unusual", "2000x3000 transposed by 8", (2000, 3000), (0, 1), 8, order=(1, 0)),
    Workload("unusual", "256x8 by 8000", (256, 8), (1,), 8000),
    *[
        w._replace(group="lines and rules", modes=LINES + [*RULES] * (w.dtype != "uint8"))
        for w in _COMPUTED
    ],
    *[w._replace(group="statistics", modes=STATISTICS) for w in _COMPUTED],
    *[w._replace(group="median", modes=["median"]) for w in _COMPUTED],
]


def on_host(rng):
    """Workloads of one mode each. Every one has sizes of its own."""
    yield from SMALL
    for group, shares in SHARES.items():
        for kind, mode in itertools.product(LARGE, COPYING):
            nbytes = last_cache() * rng.uniform(*shares)
            yield kind.drawn(rng, nbytes)._replace(group=group, modes=[mode])
    for kind in OTHERS:
        yield from (kind.drawn(rng)._replace(modes=[mode]) for mode in kind.modes)


def beyond_launch(rng, kinds):
    """A GPU needs 64 MB and more before memory, and not the launch, sets the pace."""
    return [kind.drawn(rng, rng.uniform(7e7, 2e8))._replace(group="64 MB up") for kind in kinds]


def on_gpu(rng):
    """Workloads with the most telling first. There are fewer than on the host, to save time."""
    yield from [*beyond_launch(rng, LARGE), *SMALL]
    yield from (kind.drawn(rng)._replace(modes=COPYING[:3]) for kind in LARGE)
    yield from (
        kind.drawn(rng) for kind in OTHERS if kind.group == "unusual" or len(kind.shape) == 2
    )


def keywords(mode):
    name, _, odd = mode.partition(" ")
    return {"mode": name, "reflect_type": "odd"} if odd else {"mode": RULES.get(name, name)}
