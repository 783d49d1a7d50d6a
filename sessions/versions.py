"""The matrix on other versions of Python and of the array libraries."""

import nox

from backends import FACTS

from .common import ANY_PYTEST, CONDA, KERNEL_TESTS, MATRIX, pinned, pytest


@nox.session(**CONDA)
@nox.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"])
def pythons(session, version):
    """The kernel's tests, and the matrix on NumPy and array-api-strict, on each Python."""
    build = "*_cp314t" if version == "3.14t" else "*_cp314" if version == "3.14" else "*_cp*"
    session.conda_install(f"python={version.removesuffix('t')}.*={build}", channel="conda-forge")
    session.install(*ANY_PYTEST, "numpy>=2", *pinned("strict"), ".")
    pytest(session, "--backends", "numpy,strict", *(session.posargs or [*MATRIX, KERNEL_TESTS]))


@nox.session(python="3.10", **CONDA)
@nox.parametrize("name", [name for name, facts in FACTS.items() if facts["oldest"]])
def oldest(session, name):
    """The matrix on Python 3.10, with the oldest version of a library that anypad supports."""
    pins = FACTS[name]["oldest"]
    if pins[0].startswith("pytorch-cpu"):
        session.conda_install(pins[0], channel="conda-forge")
        pins = pins[1:]
    session.install(*ANY_PYTEST, *pins, "array-api-compat==1.12.0", ".")
    pytest(session, "--backends", name, *(session.posargs or MATRIX))


@nox.session(python="3.12", **CONDA)
def oldest_compiler(session):
    """The matrix on the first PyTorch on which one graph and export are promised."""
    session.conda_install("pytorch-cpu==2.8.0", "numpy", channel="conda-forge")
    session.install(*ANY_PYTEST, ".")
    pytest(session, "--backends", "torch", *(session.posargs or MATRIX))


@nox.session(python="3.14", reuse_venv=False, **CONDA)
@nox.parametrize("name", ["numpy", "jax", "torch"])
def newest(session, name):
    """The matrix on the newest release of a library, whichever that is today."""
    exporters = {"jax": ["absl-py", "flatbuffers"], "torch": ["onnxruntime", "onnxscript"]}
    session.install(*ANY_PYTEST, name, *exporters.get(name, []), ".")
    session.run("python", "-m", "anypad")  # It shows the versions.
    pytest(session, "--backends", name, *(session.posargs or MATRIX))
