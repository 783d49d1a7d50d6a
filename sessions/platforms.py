"""The C kernel on other systems and processors."""

import os
import shutil
from pathlib import Path

import nox

from .common import CONDA, KERNEL_TESTS, MATRIX, ONE_THREAD, PYTEST, ROOT, pinned, pytest

ZIG = "ziglang==0.17.1"
UNITS = sorted((ROOT / "src/anypad/_kernels/c").rglob("*.c"))
# With these, Clang builds the code that MSVC gets, and refuses GNU C.
AS_FOR_MSVC = ["-DANYPAD_PLAIN_C", "-std=c11", "-Wgnu", "-Wvla", "-Wpointer-arith"]
# Python's build asks Debian where the system's headers are, and would get glibc's.
MULTIARCH_QUESTIONS = {
    "python3.11": {"configure": "$CC --print-multiarch", "setup.py": "self.add_multiarch_paths()"}
}


def scratch(session):
    return Path(session.create_tmp()).resolve()


def cross_compile(session, target, output, *flags):
    compiler = ["python", "-m", "ziglang", "cc", "-target", target, "-shared"]
    as_in_a_wheel = ["-O3", "-g0", "-fvisibility=hidden", "-falign-loops=32"]
    checks = ["-Wall", "-Werror", "-DPy_LIMITED_API=0x030B0000"]
    session.run(*compiler, *as_in_a_wheel, *checks, *UNITS, *flags, "-o", output)


def copy_the_package(site):
    """Copy the source into a folder of packages, with no kernel. Give the kernel's folder."""
    shutil.rmtree(site / "anypad", ignore_errors=True)
    built = shutil.ignore_patterns("_host.*", "__pycache__")
    shutil.copytree(ROOT / "src/anypad", site / "anypad", ignore=built)
    return site / "anypad/_kernels"


def install_for(session, platform, version, site, *requirements):
    """Unpack another system's wheels into a folder."""
    system = [f"--platform={platform}", f"--python-version={version}", "--only-binary=:all:"]
    session.install(*system, "--upgrade", f"--target={site}", *requirements)


def foreign_python(session, system):
    """The folder of conda-forge's Python for another system."""
    folder = scratch(session) / "python"
    shutil.rmtree(folder, ignore_errors=True)
    create = ["create", "-qy", "-c", "conda-forge", "-p", folder, "python=3.11"]
    session.run(session.venv_backend, *create, env={"CONDA_SUBDIR": system}, external=True)
    return folder


@nox.session
def system(session):
    """The kernel's tests, and the matrix on NumPy, PyTorch and JAX, on any operating system."""
    session.install(*PYTEST, *pinned("numpy", "torch", "jax"), ".")
    pytest(session, "--backends", "numpy,torch,jax", *MATRIX, KERNEL_TESTS)


@nox.session
@nox.parametrize("machine", ["aarch64", "i386"])
def emulated(session, machine):
    """The kernel's tests on Debian's Python under qemu. Needs mmdebstrap and qemu-user-static."""
    session.install(ZIG)
    root = scratch(session) / "debian"
    if not root.exists():
        packages = "--include=python3-numpy,python3-pytest,python3-hypothesis,libpython3-dev"
        debian = f"--architectures={machine.replace('aarch64', 'arm64')}"
        session.run(
            "mmdebstrap", "--variant=extract", debian, packages, "trixie", root, external=True
        )
        (root / "lib").symlink_to("usr/lib")
    site = root / "usr/lib/python3/dist-packages"
    headers = ["-I", root / "usr/include/python3.13", "-idirafter", root / "usr/include"]
    target = f"{machine.replace('i386', 'x86')}-linux-gnu"
    cross_compile(session, target, copy_the_package(site) / "_host.abi3.so", *headers)
    libraries = root / f"usr/lib/{machine}-linux-gnu"
    search = f"LD_LIBRARY_PATH={libraries}:{libraries}/blas:{libraries}/lapack"
    # The default Arm core signs pointers, which qemu is very slow at.
    qemu = [f"qemu-{machine}-static", *(["-cpu", "neoverse-n1"] if machine == "aarch64" else [])]
    python = [*qemu, "-L", root, "-E", search, root / "usr/bin/python3.13"]
    session.run(*python, "-m", "tests.kernels.bare", external=True)
    if machine == "aarch64":  # The other tests use ml_dtypes, which has no 32-bit wheel.
        install_for(session, "manylinux_2_28_aarch64", "3.13", site, "--no-deps", "ml_dtypes")
        session.run(*python, "-m", "pytest", "-q", "--backends=numpy", KERNEL_TESTS, external=True)


@nox.session(**CONDA)
@nox.parametrize("system", ["osx-arm64", "osx-64"])
def cross(session, system):
    """Compile and link the kernel for macOS, against its own Python. Nothing is run."""
    session.install(ZIG)
    python = foreign_python(session, system)
    flags = ["-I", python / "include/python3.11", "-undefined", "dynamic_lookup"]
    target = "aarch64-macos" if system == "osx-arm64" else "x86_64-macos"
    cross_compile(session, target, python / "_host.abi3.so", *flags)


@nox.session(**CONDA)
@nox.parametrize("numpy", ["numpy==1.26.4", *pinned("numpy")], ids=["numpy1", "numpy2"])
def wine(session, numpy):
    """The kernel's tests, and the matrix on NumPy, on Windows's Python. Needs wine and wine64.

    NumPy 1 is run too, since its default integer has 32 bits on Windows.
    """
    session.install(ZIG)
    python = foreign_python(session, "win-64")
    site = python / "Lib/site-packages"
    # pip would choose among a package's own requirements by this system, and leave out colorama.
    install_for(session, "win_amd64", "3.11", site, *PYTEST, "colorama", "array-api-compat", numpy)
    flags = [*AS_FOR_MSVC, "-I", python / "include", python / "libs/python3.lib"]
    cross_compile(session, "x86_64-windows-gnu", copy_the_package(site) / "_host.pyd", *flags)
    env = {
        **ONE_THREAD,
        "WINEPREFIX": str(scratch(session) / "wine"),
        "WINEDEBUG": "-all",
        # Microsoft's C library comes with that Python. Wine's lacks functions that NumPy 2 calls.
        "WINEDLLOVERRIDES": "ucrtbase=native,builtin;mscoree,mshtml=",
        "WINEPATH": str(python / "Library/bin"),
    }
    tests = ["--backends=numpy", *(session.posargs or [*MATRIX, KERNEL_TESTS])]
    command = ["wine", python / "python.exe", "-m", "pytest", "-q", "-n", "auto", *tests]
    # Under Wine, Python cannot start if its output is a file, so it gets a pipe.
    session.log(session.run(*command, env=env, external=True, silent=True))


def build_for_musl(session, package, prefix, *options):
    """Build one of Debian's source packages with musl-gcc, and install it in a folder."""
    folder = scratch(session) / package
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tools = {"CC": "musl-gcc", "CPPFLAGS": f"-I{prefix}/include", "LDFLAGS": f"-L{prefix}/lib"}
    quietly = {"env": {**tools, "CFLAGS": "-O1 -g0 -fPIC"}, "external": True, "silent": True}
    with session.chdir(folder):
        session.run("apt-get", "source", "--download-only", package, **quietly)
        (archive,) = folder.glob("*.orig.tar.*z*")
        session.run("tar", "--extract", "--strip-components=1", "--file", archive, **quietly)
        for name, question in MULTIARCH_QUESTIONS.get(package, {}).items():
            script = folder / name
            script.write_text(script.read_text().replace(question, ""))
        session.run("./configure", f"--prefix={prefix}", *options, **quietly)
        session.run("make", f"--jobs={os.cpu_count()}", **quietly)
        session.run("make", "install", **quietly)


@nox.session
def musl(session):
    """The kernel's tests, and the matrix on NumPy, against musl, as on Alpine.

    It builds Python from Debian 12's source once. Needs musl-tools, and `deb-src` in apt's sources.
    """
    prefix = Path(session.cache_dir).resolve() / "musl"
    python = prefix / "bin/python3.11"
    if not python.exists():
        build_for_musl(session, "zlib", prefix, "--static")
        build_for_musl(session, "python3.11", prefix, "--disable-test-modules")
    site = prefix / "lib/python3.11/site-packages"
    # Wheels for a later musl have relocations that Debian 12's cannot read.
    requirements = ["numpy==2.1.3", "pytest", "pytest-xdist", "hypothesis", "setuptools"]
    install_for(session, "musllinux_1_1_x86_64", "3.11", site, *requirements, "array-api-compat")
    copy_the_package(site)
    build = ["build_ext", "--force", "--build-lib", site, "--build-temp", scratch(session)]
    session.run(python, "setup.py", "-q", *build, external=True)
    threads = "tests/kernels/test_threads_and_signals.py"
    tests = ["--backends=numpy", *(session.posargs or [*MATRIX, KERNEL_TESTS, threads])]
    session.run(python, "-m", "pytest", "-q", "-n", "auto", *tests, env=ONE_THREAD, external=True)
