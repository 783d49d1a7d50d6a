import numpy as np

from tests.matrix import Backend


class Library(Backend):
    xp, kind, has_views = np, np.ndarray, True

    def array(self, host):
        return np.array(host)

    def device(self, x):
        return "cpu"  # An array has the attribute only from NumPy 2.

    def host(self, x):
        return x
