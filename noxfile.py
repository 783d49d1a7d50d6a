"""The checks that CI runs, which a plain `nox` runs too. `nox --list` shows all the others."""

import sys
from importlib import import_module
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent))

from sessions.common import MATRIX, MYPY, PYTEST, ROOT, living_in, pinned, pytest

RUFF = "ruff==0.17.8"

nox.options.sessions = ["lint", "tests", "tensorflow", "sanitize", "docs"]
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True


def use_the_source(session):
    """This is quicker than an install, and builds nothing while another session does."""
    session.install("array-api-compat")
    session.env["PYTHONPATH"] = str(ROOT / "src")


@nox.session
def lint(session):
    """ruff on all code, and mypy on the source and on the mistakes that it must catch."""
    session.install(RUFF, MYPY)
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")


@nox.session
def tests(session):
    """The conformance matrix and all other tests, but for TensorFlow's."""
    libraries = pinned(*living_in("main"))
    session.install(*PYTEST, *libraries, "-r", "requirements-test.txt", "-e", ".")
    pytest(session, "-rf", *session.posargs)


@nox.session
def tensorflow(session):
    """The matrix on TensorFlow."""
    session.install(*PYTEST, *pinned(*living_in("tensorflow")))
    use_the_source(session)
    pytest(session, "--backends", ",".join(living_in("tensorflow")), *MATRIX, *session.posargs)


@nox.session
def sanitize(session):
    """The kernels under ASan and UBSan. The full run is `nox -s sanitize -- 100000`."""
    session.install(*PYTEST, *pinned("numpy"))
    use_the_source(session)  # It builds a kernel of its own.
    session.run("python", "-m", "tests.kernels.fuzz", *(session.posargs or ["100"]))


@nox.session
def docs(session):
    """Build the manual into site/. Its examples are run by `tests`."""
    session.install("mkdocs==1.6.1", "mkdocs-material==9.8.3", "mkdocstrings-python==2.0.12")
    session.install(RUFF)  # mkdocstrings wraps long signatures with it.
    session.run("mkdocs", "build", "--strict")


for topic in ("versions", "platforms", "downstream", "release", "measuring"):
    import_module(f"sessions.{topic}")
