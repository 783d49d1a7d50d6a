import array_api_strict as xp
import numpy as np

from tests.matrix import Backend


class Library(Backend):
    xp, kind = xp, type(xp.asarray(0))
    effort = 0.5

    def context(self):
        """The poorer device also has the oldest version of the standard."""
        oldest = self.variant == "no_float64"
        return xp.ArrayAPIStrictFlags(api_version="2023.12") if oldest else super().context()

    def has(self, dtype):
        return dtype in xp.__array_namespace_info__().dtypes(device=xp.Device(self.variant))

    def array(self, host):
        return xp.asarray(np.array(host), device=xp.Device(self.variant))

    def host(self, x):
        return np.from_dlpack(x.to_device(xp.Device("CPU_DEVICE")))
