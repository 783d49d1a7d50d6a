"""Build the optional C kernel. Everything else is declared in pyproject.toml."""

import os
import sys
from glob import glob

from setuptools import Extension, setup

if os.environ.get("ANYPAD_PURE", "0") not in ("", "0"):
    setup()
else:
    flags = [] if sys.platform == "win32" else ["-pthread"]
    kernel = Extension(
        "anypad._executors._host",
        sources=["src/anypad/_executors/c/module.c"],
        depends=sorted(glob("src/anypad/_executors/c/*.h")),
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        extra_compile_args=[*flags, "-O3", "-g0"] if flags else [],
        extra_link_args=flags,
        libraries=["m"] if flags else [],
        py_limited_api=True,
        optional=True,
    )
    setup(ext_modules=[kernel], options={"bdist_wheel": {"py_limited_api": "cp311"}})
