"""What the sessions share: the pinned tools, and the way to run pytest."""

from pathlib import Path

from backends import FACTS

ROOT = Path(__file__).parents[1]
PYTEST = ["pytest==9.2.0", "pytest-xdist==3.9.0", "hypothesis==6.177.3", "ml_dtypes"]
ANY_PYTEST = ["pytest", "pytest-xdist", "hypothesis", "ml_dtypes"]  # for any Python
MYPY = "mypy==2.5.0"
MATRIX = ["tests/conformance", "tests/libraries"]
KERNEL_TESTS = "tests/kernels/test_c_kernel.py"
ONE_THREAD = {"OMP_NUM_THREADS": "1"}  # pytest already runs a process on each core
# conda-forge has every Python, and small builds of older PyTorch.
CONDA = {"venv_backend": "micromamba|mamba|conda", "venv_params": ["-c", "conda-forge"]}


def pinned(*names):
    return [requirement for name in names for requirement in FACTS[name]["pinned"]]


def living_in(environment):
    return [name for name, facts in FACTS.items() if facts["environment"] == environment]


def pytest(session, *arguments):
    session.run("pytest", "-q", "-n", "auto", "--dist", "worksteal", *arguments, env=ONE_THREAD)
