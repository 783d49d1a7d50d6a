"""Use an installed anypad, from outside the checkout: `installed.py LIBRARY kernel|pure`."""

import importlib
import importlib.util
import sys

import anypad
from anypad._kernels import host
from anypad._kernels.cuda import launch as cuda

library, kernel = sys.argv[1:]
xp = importlib.import_module(library)
assert "site-packages" in anypad.__file__
assert (host.kernel is not None) == (kernel == "kernel")
assert "__global__" in cuda.source_text(()) != cuda.source_text((("FLOAT", 2),))
assert library == "numpy" or importlib.util.find_spec("numpy") is None

x = xp.asarray([1.0, 2.0, 4.0])
assert anypad.pad(x, 1, ("reflect", anypad.Constant(7))).tolist() == [2, 1, 2, 4, 7]
assert anypad.pad(x, (1, 0), "median").tolist() == [2, 1, 2, 4]
assert anypad.conv(x[None, None], [[[1, 0, 0]]], mode="wrap").tolist() == [[[4, 1, 2]]]
