"""Build the optional C kernel. Everything else is declared in pyproject.toml."""

import os
import sys
import sysconfig
from glob import glob

from setuptools import Extension, setup

GNU_OPTIONS = [
    "-O3",
    "-g0",
    # The units call each other directly, and their names cannot clash with another library's.
    "-fvisibility=hidden",
    # Without this, the speed of short rows varies by a tenth with where their loops happen to lie.
    "-falign-loops=32",
]
if sys.platform == "linux":
    GNU_OPTIONS.append("-fno-plt")  # It saves a jump in each call into Python.
MSVC_OPTIONS = ["/std:c11"]  # This also turns on the standard preprocessor.

if os.environ.get("ANYPAD_PURE", "0") not in ("", "0"):
    setup()
else:
    flags = [] if sys.platform == "win32" else ["-pthread"]
    # The limited API has the buffer protocol from 3.11, and no form for free-threaded builds.
    limited = sys.version_info >= (3, 11) and not sysconfig.get_config_var("Py_GIL_DISABLED")
    kernel = Extension(
        "anypad._kernels._host",
        sources=sorted(glob("src/anypad/_kernels/c/**/*.c", recursive=True)),
        depends=sorted(glob("src/anypad/_kernels/c/**/*.h", recursive=True)),
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if limited else [],
        extra_compile_args=[*flags, *GNU_OPTIONS] if flags else MSVC_OPTIONS,
        extra_link_args=flags,
        libraries=["m"] if flags else [],
        py_limited_api=limited,
        optional=True,
    )
    setup(ext_modules=[kernel], options={"bdist_wheel": {"py_limited_api": limited and "cp311"}})
