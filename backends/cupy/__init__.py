import cupy

from tests.matrix import Backend


class Library(Backend):
    xp, kind, has_views = cupy, cupy.ndarray, True

    def array(self, host):
        return cupy.asarray(host)

    def host(self, x):
        return x.get()
