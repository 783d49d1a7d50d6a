"""Imports go one way, and load nothing that the user has not."""

import ast
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

import anypad
from anypad._adapters import BY_TYPE, _checked_and_imported
from anypad._adapters.versions import OLDEST
from anypad._core.mode import Mode
from anypad._modes import NAMED, ModeName
from anypad._modes.copying import Fill
from backends import FACTS

PACKAGE = Path(anypad.__file__).parent
# The folders that each folder may import from. The public functions lie above them all.
BELOW = {
    "_core": {"_core"},
    "_modes": {"_core", "_modes"},
    "_executors": {"_core", "_modes", "_executors"},
    "_adapters": {"_core", "_adapters"},
}
LIBRARIES = {"numpy", "torch", "jax", "cupy", "tensorflow", "dask", "mlx", "array_api_compat"}
CONTAINERS = {"xarray", "pandas", "pint", "astropy", "zarr", "h5py"}


def python(code, **keywords):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **keywords).stdout


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: path.name)
def test_imports_go_one_way(path):
    parts = path.relative_to(PACKAGE).parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = (*parts[: len(parts) - node.level], *(node.module or "").split("."))
            assert parts[0] not in BELOW or target[0] in BELOW[parts[0]], f"line {node.lineno}"
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            name = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
            assert name not in {"anypad", *CONTAINERS}
            assert parts[0] not in BELOW.keys() - {"_adapters"} or name in sys.stdlib_module_names


def test_only_the_modes_branch_on_a_modes_name():
    found = [
        f"{path.name}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare) and path.parent.name != "_modes"
        if path.name != "_torchscript.py"  # A script can hold no `Mode`.
        if any(isinstance(part, ast.Constant) and part.value in NAMED for part in ast.walk(node))
    ]
    assert not found


def test_a_mode_that_leaves_out_a_part_cannot_be_made():
    parts = {name: getattr(Fill, name) for name in ("kinds", "linear_over", "border", "adjoint")}
    type("Whole", (Mode,), parts)("whole")
    for name in parts:
        with pytest.raises(TypeError, match=name):
            type("Partial", (Mode,), {k: v for k, v in parts.items() if k != name})("partial")
    assert set(get_args(ModeName)) == set(NAMED)


@pytest.mark.parametrize(
    "modules",
    [
        "{'torch': Module('torch')}",
        "{'torch': Module('torch', Tensor=type('T', (), {}), compiler=Module('compiler'))}",
        "{name: Module(name) for name in ('torch', 'torch.compiler', 'jax', 'tensorflow', 'cupy')}",
        "dict.fromkeys(['torch', 'torch.compiler', 'jax', 'dask.array'], mock.MagicMock())",
        "dict.fromkeys(['torch', 'torch.compiler', 'jax'])",
    ],
    ids=["being imported", "too old", "all being imported", "mocked", "blocked"],
)
def test_a_library_that_is_not_in_play_may_be_in_any_state(modules):
    code = (
        "import sys, types, anypad\nfrom unittest import mock\n"
        "def Module(name, **names):\n"
        "    module = types.ModuleType(name); vars(module).update(names); return module\n"
        f"sys.modules.update({modules})\n"
        "print(anypad.pad([1, 2], anypad.widths.to_size((2,), 3), 'mean'))"
    )
    assert python(code) == "[1 2 2]\n"


def test_no_array_library_is_loaded():
    code = "import sys; from anypad import *; padded_shape((1,), 1); print(*sys.modules)"
    assert not LIBRARIES & set(python(code).split())
    code = "import sys, anypad; anypad.pad([1], 1); print(*sys.modules)"
    assert LIBRARIES & set(python(code).split()) == {"numpy"}


def test_the_very_first_use_may_be_under_torch_compile():
    python(
        "import torch, anypad\n"
        "graphs = []\n"
        "backend = lambda graph, inputs: graphs.append(graph) or graph\n"
        "f = lambda x: anypad.pad(x, 3, 'wrap')\n"
        "g = torch.compile(f, fullgraph=True, dynamic=True, backend=backend)\n"
        "assert all(g(x).equal(f(x)) for x in map(torch.rand, (4, 5, 6)))\n"
        "assert len(graphs) == 1, graphs"
    )


def test_a_renamed_vendored_copy(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "theirs/_padding")
    code = (
        "import pickle, sys; sys.modules['anypad'] = None\n"
        "from theirs import _padding as p\n"
        "from theirs._padding._executors import cuda, host\n"
        "rule = pickle.loads(pickle.dumps(p.Constant(7)))\n"
        "kernels = bool(host.kernel), 'global' in cuda.source_text(())\n"
        "print(p.pad([1, 2], 1, (rule, 'wrap')), *kernels)"
    )
    assert python(code, cwd=tmp_path) == "[7 1 2 1] True True\n"


@pytest.mark.parametrize(
    ("package", "version", "message"),
    [
        ("numpy", "1.25.2", "NumPy 1.26"),
        ("torch", "2.4.1+cpu", "PyTorch 2.5"),
        ("jax", "0.4.38", "JAX 0.5"),
    ],
)
def test_an_older_library_gets_one_sentence(monkeypatch, no_caches, package, version, message):
    module = import_module(package)
    x = getattr(module, "numpy", module).ones(3)
    monkeypatch.setattr(module, "__version__", version)
    for kind in list(BY_TYPE):
        monkeypatch.delitem(BY_TYPE, kind)
    _checked_and_imported.cache_clear()
    with pytest.raises(RuntimeError, match=f"^anypad needs {message} or later, and this is"):
        anypad.pad(x, 1)
    assert not next(import_module("anypad.__main__").report(package))[0]


def test_the_extras_and_the_oldest_tests_name_the_same_versions():
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8")
    for package, (_, (major, minor)) in OLDEST.items():
        assert f'"{package}>={major}.{minor}"' in project
        assert f"=={major}.{minor}." in FACTS[package]["oldest"][0]


FORK_DURING_AN_IMPORT = """
import os, signal, sys, threading, time, warnings, numpy.ma, anypad
warnings.simplefilter("ignore")  # Python 3.12 warns of any fork beside a thread.
started = threading.Event()

def pause(frame, event, argument):
    if frame.f_globals["__name__"] == {module!r} and not started.is_set():
        started.set()
        time.sleep(0.3)

def first_call():
    return anypad.pad(numpy.ma.array([1, 2]), 1, "wrap").tolist() == [2, 1, 2, 1]

threading.settrace(pause)
threading.Thread(target=first_call).start()
assert started.wait(30)
if os.fork() == 0:
    signal.alarm(20)
    os._exit(not first_call())
assert os.wait()[1] == 0
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no fork")
@pytest.mark.parametrize("module", ["_calls", "_adapters.numpy", "_containers.masks"])
def test_a_fork_while_another_thread_makes_its_first_call(module):
    python(FORK_DURING_AN_IMPORT.format(module=f"anypad.{module}"))
