import dask
import dask.array as da
import numpy as np

from tests.matrix import Backend


class Library(Backend):
    xp, kind, mutable = da, da.Array, False
    effort = 0.4

    def context(self):
        return dask.config.set(scheduler="synchronous")

    def array(self, host):
        host = np.array(host)
        return da.from_array(host, chunks=[max(3, size // 3) for size in host.shape])

    def host(self, x):
        result = np.asarray(x.compute())
        assert (result.shape, result.dtype) == (x.shape, x.dtype), "the metadata was wrong"
        return result

    def device(self, x):
        return None
