"""Imports go one way, and load nothing that the user has not."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import anypad

PACKAGE = Path(anypad.__file__).parent
LAYERS = ["_core", "_kernels", "_adapters"]  # the public functions lie above them all
LIBRARIES = {"numpy", "torch", "jax", "cupy", "tensorflow", "dask", "mlx", "array_api_compat"}


def python(code, **keywords):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **keywords).stdout


def layer(parts):
    return LAYERS.index(parts[0]) if parts and parts[0] in LAYERS else len(LAYERS)


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: path.name)
def test_imports_go_one_way(path):
    parts = path.relative_to(PACKAGE).parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = (*parts[: len(parts) - node.level], *(node.module or "").split("."))
            assert layer(target) <= layer(parts), f"line {node.lineno}"
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            name = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
            assert name != "anypad"
            assert parts[0] != "_core" or name in sys.stdlib_module_names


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
        "from theirs._padding._kernels import cuda, host\n"
        "rule = pickle.loads(pickle.dumps(p.Constant(7)))\n"
        "kernels = bool(host.kernel), 'global' in cuda.source_text(())\n"
        "print(p.pad([1, 2], 1, (rule, 'wrap')), *kernels)"
    )
    assert python(code, cwd=tmp_path) == "[7 1 2 1] True True\n"
