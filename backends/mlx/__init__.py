import ml_dtypes
import mlx.core as mx
import numpy as np

from tests.matrix import Backend


class Library(Backend):
    xp, kind = mx, mx.array

    def array(self, host):
        host = np.array(host)
        if host.dtype == ml_dtypes.bfloat16:
            return mx.array(host.view("uint16")).view(mx.bfloat16)
        return mx.array(host, getattr(mx, host.dtype.name.replace("bool", "bool_")))

    def host(self, x):
        if x.dtype == mx.bfloat16:
            return np.array(x.view(mx.uint16)).view(ml_dtypes.bfloat16)
        return np.array(x)

    def device(self, x):
        return None

    def compile(self, function):
        return mx.compile(function)

    def vjp(self, function, arguments, cotangent):
        return mx.vjp(function, list(arguments), [cotangent])[1]
