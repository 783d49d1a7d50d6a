"""Every check, as a nox session. Plain `nox` runs the ones that CI runs."""

import runpy
import shutil
from pathlib import Path

import nox

ROOT = Path(__file__).parent
FACTS = runpy.run_path(str(ROOT / "backends/__init__.py"))["FACTS"]
PYTEST = ["pytest==9.2.0", "pytest-xdist==3.9.0", "hypothesis==6.177.3", "ml_dtypes"]
MYPY = "mypy==2.5.0"
MATRIX = ["tests/conformance", "tests/libraries"]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}  # pytest already runs a process on each core
NO_KERNEL = {"ANYPAD_PURE": "1"}  # An install that needs no C kernel is quicker.

nox.options.sessions = ["lint", "tests", "tensorflow", "sanitize", "docs"]
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True


def pinned(*names):
    return [requirement for name in names for requirement in FACTS[name]["pinned"]]


def living_in(environment):
    return [name for name, facts in FACTS.items() if facts["environment"] == environment]


def pytest(session, *arguments):
    session.run("pytest", "-q", "-n", "auto", "--dist", "worksteal", *arguments, env=ONE_THREAD)


@nox.session
def lint(session):
    """ruff on all code, and mypy on the source."""
    session.install("ruff==0.17.8", MYPY)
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
    session.install(*PYTEST, *pinned(*living_in("tensorflow")), "-e", ".", env=NO_KERNEL)
    pytest(session, "--backends", ",".join(living_in("tensorflow")), *MATRIX, *session.posargs)


@nox.session
def sanitize(session):
    """Both kernels under ASan and UBSan. The full run is `nox -s sanitize -- 100000`."""
    session.install(*PYTEST, *pinned("numpy"), "-e", ".", env=NO_KERNEL)  # It builds its own.
    session.run("python", "-m", "tests.kernels.fuzz", *(session.posargs or ["500"]))


@nox.session
def docs(session):
    """Build the manual into site/. Its examples are run by `tests`."""
    session.install("mkdocs==1.6.1")
    session.run("mkdocs", "build", "--strict")


@nox.session(python=["3.11", "3.12", "3.13"])
def pythons(session):
    """The matrix on NumPy and array-api-strict, on each Python."""
    session.install(*PYTEST, *pinned("numpy", "strict"), "-e", ".")
    pytest(session, "--backends", "numpy,strict", *MATRIX)


@nox.session(python="3.11")
@nox.parametrize("name", [name for name, facts in FACTS.items() if facts["oldest"]])
def oldest(session, name):
    """The matrix on the oldest version of a library that anypad supports."""
    session.install(*PYTEST, *FACTS[name]["oldest"], "array-api-compat==1.12.0", "-e", ".")
    pytest(session, "--backends", name, *(session.posargs or MATRIX))


@nox.session(reuse_venv=False)
def package(session):
    """Build the sdist and both wheels into dist/, and use each, and a git URL, from elsewhere."""
    dist, elsewhere = ROOT / "dist", Path(session.create_tmp()).resolve()
    shutil.rmtree(dist, ignore_errors=True)
    session.install("build", MYPY, *pinned("numpy"))
    session.run("python", "-m", "build", "--outdir", dist, silent=True)
    (sdist,) = dist.glob("*.tar.gz")
    pure = ["pip", "wheel", "--no-deps", "--no-cache-dir", "-w", dist, sdist]
    session.run(*pure, env={"ANYPAD_PURE": "1"}, silent=True)
    (abi3,), (plain,) = dist.glob("*-cp311-abi3-*.whl"), dist.glob("*-py3-none-any.whl")
    url, check = f"git+{ROOT.as_uri()}", ROOT / "tests/project/installed.py"
    session.chdir(elsewhere)
    for source, env, kernel in [
        (sdist, {}, "kernel"),
        (url, {}, "kernel"),
        (url, {"CC": "false"}, "pure"),
        (plain, {}, "pure"),
        (abi3, {}, "kernel"),
    ]:
        session.install("--no-cache-dir", "--force-reinstall", str(source), env=env)
        session.run("python", "-I", check, "numpy", kernel)
    program = shutil.copy(ROOT / "tests/project/typed_user.py", elsewhere)
    session.run("mypy", "--strict", "--config-file=", program)
    session.install(*pinned("torch"))
    session.run("pip", "uninstall", "-y", "numpy", silent=True)
    session.run("python", "-I", check, "torch", "kernel")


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


@nox.session(venv_backend="none")
def gpu(session):
    """The GPU matrix and benchmark, with the CUDA builds that this environment has."""
    extras = [*PYTEST, "array-api-extra", "-e", "."]
    session.run("python", "-m", "pip", "install", "-q", *extras)
    names = ",".join(name for name, facts in FACTS.items() if facts["gpu_variants"])
    session.run("python", "-m", "pytest", "-q", "-n", "8", "--gpu", "--backends", names, *MATRIX)
    if shutil.which("compute-sanitizer"):
        chosen = ["--gpu", "--backends", "cupy", "tests/libraries", "-k", "random and kernel"]
        session.run("compute-sanitizer", "--error-exitcode=1", "python", "-m", "pytest", *chosen)
    session.run("python", "-m", "benchmarks", "--gpu")
