"""The benchmarks, and the run on a GPU."""

import nox

from .common import living_in, pinned
from .downstream import install_downstream


@nox.session
def benchmark(session):
    """Time anypad beside a copy and each library's own pad. See docs/performance.md."""
    session.install(*pinned("numpy", "torch", "jax"), "-r", "requirements-test.txt", "-e", ".")
    session.run("python", "-m", "benchmarks", *session.posargs)


@nox.session
def benchmark_tensorflow(session):
    """Time anypad beside tf.pad."""
    session.install(*pinned(*living_in("tensorflow")), "-e", ".")
    session.run("python", "-m", "benchmarks", "tensorflow-calls", *session.posargs)


@nox.session
def benchmark_models(session):
    """Time converted models beside their originals, and batches beside other collators."""
    install_downstream(session)
    session.run("python", "-m", "benchmarks", "models", "collators", *session.posargs)


@nox.session(venv_backend="none")
def gpu(session):
    """The GPU matrix, compute-sanitizer and benchmark, with what this environment has."""
    session.run("python", "-m", "tests.gpu", *session.posargs)
