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
# conda-forge has every Python, and small builds of older PyTorch.
CONDA = {"venv_backend": "micromamba|mamba|conda", "venv_params": ["-c", "conda-forge"]}
ANY_PYTEST = ["pytest", "pytest-xdist", "hypothesis", "ml_dtypes"]  # for any Python
ZIG = "ziglang==0.17.1"
KERNEL = sorted((ROOT / "src/anypad/_kernels/c").rglob("*.c"))

nox.options.sessions = ["lint", "tests", "tensorflow", "sanitize", "docs"]
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True


def pinned(*names):
    return [requirement for name in names for requirement in FACTS[name]["pinned"]]


def living_in(environment):
    return [name for name, facts in FACTS.items() if facts["environment"] == environment]


def use_the_source(session):
    """This is quicker than an install, and builds nothing while another session does."""
    session.install("array-api-compat")
    session.env["PYTHONPATH"] = str(ROOT / "src")


def pytest(session, *arguments):
    session.run("pytest", "-q", "-n", "auto", "--dist", "worksteal", *arguments, env=ONE_THREAD)


@nox.session
def lint(session):
    """ruff on all code, and mypy on the source and on the mistakes that it must catch."""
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
    session.install("mkdocs==1.6.1", "mkdocs-material==9.8.3")
    session.run("mkdocs", "build", "--strict")


@nox.session(**CONDA)
@nox.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"])
def pythons(session, version):
    """The kernel's tests, and the matrix on NumPy and array-api-strict, on each Python."""
    build = "*_cp314t" if version == "3.14t" else "*_cp314" if version == "3.14" else "*_cp*"
    session.conda_install(f"python={version.removesuffix('t')}.*={build}", channel="conda-forge")
    session.install(*ANY_PYTEST, "numpy>=2", *pinned("strict"), ".")
    tests = session.posargs or [*MATRIX, "tests/kernels/test_c_kernel.py"]
    pytest(session, "--backends", "numpy,strict", *tests)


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


@nox.session(reuse_venv=False)
def newest(session):
    """PyTorch's newest release has every private name that anypad uses, and passes its tests."""
    session.install(*ANY_PYTEST, "torch>=2.14", "numpy", ".")
    names = "private", "checkpoints", "convert", "converted_models"
    tests = [f"tests/libraries/test_torch_{name}.py" for name in names]
    pytest(session, "--backends", "torch", *(session.posargs or tests))


@nox.session
def system(session):
    """The kernel's tests, and the matrix on NumPy, PyTorch and JAX, on any operating system."""
    session.install(*PYTEST, *pinned("numpy", "torch", "jax"), ".")
    pytest(session, "--backends", "numpy,torch,jax", *MATRIX, "tests/kernels/test_c_kernel.py")


def cross_compile(session, target, output, *flags):
    limited = "-DPy_LIMITED_API=0x030B0000"
    compiler = [
        "python",
        "-m",
        "ziglang",
        "cc",
        "-target",
        target,
        "-shared",
        "-O3",
        "-g0",
        "-fvisibility=hidden",
        "-falign-loops=32",
        "-Wall",
    ]
    session.run(*compiler, "-Werror", limited, *KERNEL, *flags, "-o", output)


@nox.session
@nox.parametrize("machine", ["aarch64", "i386"])
def emulated(session, machine):
    """The kernel's tests on Debian's Python under qemu. Needs mmdebstrap and qemu-user-static."""
    session.install(ZIG)
    root = Path(session.create_tmp()).resolve() / "debian"
    if not root.exists():
        packages = "--include=python3-numpy,python3-pytest,python3-hypothesis,libpython3-dev"
        debian = f"--architectures={machine.replace('aarch64', 'arm64')}"
        session.run(
            "mmdebstrap", "--variant=extract", debian, packages, "trixie", root, external=True
        )
        (root / "lib").symlink_to("usr/lib")
    site, libraries = root / "usr/lib/python3/dist-packages", root / f"usr/lib/{machine}-linux-gnu"
    shutil.copytree(ROOT / "src/anypad", site / "anypad", dirs_exist_ok=True)
    headers = ["-I", root / "usr/include/python3.13", "-idirafter", root / "usr/include"]
    target = f"{machine.replace('i386', 'x86')}-linux-gnu"
    cross_compile(session, target, site / "anypad/_kernels/_host.abi3.so", *headers)
    search = f"LD_LIBRARY_PATH={libraries}:{libraries}/blas:{libraries}/lapack"
    # The default Arm core signs pointers, which qemu is very slow at.
    qemu = [f"qemu-{machine}-static", *(["-cpu", "neoverse-n1"] if machine == "aarch64" else [])]
    python = [*qemu, "-L", root, "-E", search, root / "usr/bin/python3.13"]
    session.run(*python, "-m", "tests.kernels.bare", external=True)
    if machine == "aarch64":  # The other tests need ml_dtypes, which has no 32-bit wheel.
        wheel = [
            "--platform=manylinux_2_28_aarch64",
            "--python-version=3.13",
            "--only-binary=:all:",
        ]
        session.install(*wheel, "--no-deps", "--upgrade", f"--target={site}", "ml_dtypes")
        tests = ["--backends=numpy", "tests/kernels/test_c_kernel.py"]
        session.run(*python, "-m", "pytest", "-q", *tests, external=True)


@nox.session(**CONDA)
@nox.parametrize("system", ["osx-arm64", "osx-64", "win-64"])
def cross(session, system):
    """Compile and link the kernel for another system, against its own Python. Nothing is run."""
    session.install(ZIG)
    python = Path(session.create_tmp()).resolve() / "python"
    shutil.rmtree(python, ignore_errors=True)
    fetch = ["create", "-qy", "--no-deps", "-c", "conda-forge", "-p", python, "python=3.11"]
    session.run(session.venv_backend, *fetch, env={"CONDA_SUBDIR": system}, external=True)
    if system == "win-64":
        flags = ["-I", python / "include", python / "libs/python3.lib"]
        cross_compile(session, "x86_64-windows-gnu", python / "_host.pyd", *flags)
    else:
        flags = ["-I", python / "include/python3.11", "-undefined", "dynamic_lookup"]
        target = "aarch64-macos" if system == "osx-arm64" else "x86_64-macos"
        cross_compile(session, target, python / "_host.abi3.so", *flags)


def install_downstream(session):
    libraries = ["kornia==0.9.2", "timm==1.0.32", "monai==1.6.2", "ptwt==1.0.1", "librosa==0.11.0"]
    session.install(*PYTEST, "torch==2.14.1", "torchvision==0.29.1", *libraries, "-e", ".")
    session.install("diffusers==0.44.0", "transformers==5.27.1", "keras==3.16.0")
    session.install("onnx", "onnxscript", "onnxruntime")


@nox.session
def downstream(session):
    """Other libraries give the same results with anypad swapped in, and their models convert."""
    install_downstream(session)
    names = ["swaps", "converted", "collators"]
    tests = session.posargs or [f"tests/downstream/{name}.py" for name in names]
    # One process runs them all, so that the times to compile are shown, and are not disturbed.
    pytest(session, "-n", "0", "--backends", "torch", *tests)


@nox.session(reuse_venv=False)
def package(session):
    """Build the sdist and both wheels into dist/, and use each, and a git URL, from elsewhere."""
    dist, elsewhere = ROOT / "dist", Path(session.create_tmp()).resolve()
    shutil.rmtree(dist, ignore_errors=True)
    session.install("build", MYPY, "pyright[nodejs]", *pinned("numpy"))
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
    session.run("pyright", program)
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


@nox.session
def benchmark_models(session):
    """Time converted models beside their originals, and batches beside other collators."""
    install_downstream(session)
    session.run("python", "-m", "benchmarks", "models", "collators", *session.posargs)


@nox.session(venv_backend="none")
def gpu(session):
    """The GPU matrix, compute-sanitizer and benchmark, with what this environment has."""
    session.run("python", "-m", "tests.gpu", *session.posargs)
