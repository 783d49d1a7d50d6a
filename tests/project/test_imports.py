"""Imports go one way, and load nothing that the user has not."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import anypad
from anypad._adapters import BY_TYPE, _checked_and_imported
from anypad._adapters.versions import OLDEST, is_older
from anypad._core.mode import Mode
from anypad._modes import VALUE_OPTIONS, all_named
from anypad._modes.copying import Fill
from backends import FACTS

PACKAGE = Path(anypad.__file__).parent
FILES = sorted(PACKAGE.rglob("*.py"))
# Each package imports only those before it. Those of one row do not import each other.
LAYERS = [
    ["_core"],
    ["_adapters"],
    ["_modes"],
    ["_kernels"],
    ["_engine"],
    ["_containers"],
    ["_padding"],
    ["_boxes"],
    ["_filters", "_batches", "_patches"],
    ["widths"],
    ["compat", "nn", "typing"],
    ["__init__"],
    ["__main__"],
]
HEIGHT = {name: height for height, row in enumerate(LAYERS) for name in row}
WITHOUT_LIBRARIES = {"_core", "_modes", "_kernels", "_engine"}
LIBRARIES = {"numpy", "torch", "jax", "cupy", "tensorflow", "dask", "mlx", "array_api_compat"}
CONTAINERS = {"xarray", "pandas", "pint", "astropy", "zarr", "h5py"}


def python(code, **keywords):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **keywords).stdout


def imported_by(path):
    """Each import of a file, at any depth: its line, whether it is ours, and its first name."""
    folders = path.relative_to(PACKAGE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from [(node.lineno, False, one.name.partition(".")[0]) for one in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.lineno, False, node.module.partition(".")[0]
        elif isinstance(node, ast.ImportFrom):
            start = folders[: len(folders) - node.level + 1]
            module = node.module.split(".") if node.module else []
            for one in node.names:
                first = [*start, *module, one.name][0]
                yield node.lineno, True, first if first in HEIGHT else "__init__"


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(PACKAGE).as_posix())
def test_imports_go_one_way(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    assert own in HEIGHT
    for line, is_ours, name in imported_by(path):
        if is_ours:
            assert name == own or HEIGHT[name] < HEIGHT[own], f"line {line} imports {name}"
        else:
            assert name not in {"anypad", *CONTAINERS}, f"line {line}"
            is_standard = name in {*sys.stdlib_module_names, "typing_extensions"}
            assert is_standard or own not in WITHOUT_LIBRARIES, f"line {line} imports {name}"


def test_no_two_files_define_a_type_of_the_same_name():
    homes = {}
    for path in sorted(Path(anypad.__file__).parent.rglob("*.py")):
        if path.name == "typing.py":  # It has users' names for types that are defined elsewhere.
            continue
        text = path.read_text(encoding="utf-8")
        for name in re.findall(r"^(?:class )?([A-Z]\w*[a-z]\w*)(?=[(:])", text, re.MULTILINE):
            homes.setdefault(name, set()).add(path)
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_an_inner_function_quotes_its_unions_and_generics():
    """Its annotations are evaluated in each call, which torch.compile cannot do for those."""
    annotations = []
    for path in Path(anypad.__file__).parent.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        for outer in [node for node in nodes if isinstance(node, ast.FunctionDef)]:
            for inner in ast.walk(outer):
                if isinstance(inner, ast.FunctionDef) and inner is not outer:
                    annotations += [inner.args, inner.returns]
    parts = [part for one in annotations if one is not None for part in ast.walk(one)]
    assert len(parts) > 100
    computed = [part for part in parts if isinstance(part, (ast.BinOp, ast.Subscript))]
    assert list(map(ast.unparse, computed)) == []


@pytest.mark.parametrize("mode", ["constant", "reflect", "mean", "linear_ramp"])
def test_a_first_pad_loads_only_what_it_uses(mode):
    code = f"import sys, numpy, anypad; anypad.pad(numpy.ones(3), 1, {mode!r}); print(*sys.modules)"
    ours = [name for name in python(code).split() if name.partition(".")[0] == "anypad"]
    assert len(ours) <= 45, ours


def test_a_mode_is_found_by_its_name_alone():
    assert all(mode.label == f"mode {name!r}" for name, mode in all_named().items())
    takes_values = [mode.option for mode in all_named().values() if mode.takes_value]
    assert set(VALUE_OPTIONS) == set(takes_values) - {None}


def test_a_mode_that_leaves_out_a_part_cannot_be_made():
    parts = {name: getattr(Fill, name) for name in ("kinds", "linear_over", "border", "adjoint")}
    type("Whole", (Mode,), parts)("whole")
    for name in parts:
        with pytest.raises(TypeError, match=name):
            type("Partial", (Mode,), {k: v for k, v in parts.items() if k != name})("partial")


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


@pytest.mark.parametrize(
    ("package", "version", "message"),
    [
        ("torch", "2.3.1+cpu", "PyTorch 2.4"),
        ("jax", "0.4.34", "JAX 0.4.35"),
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


@pytest.mark.parametrize(
    ("version", "expected"),
    [("0.4.34", True), ("0.3.99", True), ("0.4.9+cuda", True), ("0.4.35", False),
     ("0.10.0", False), ("0.5.0.dev20250101", False), ("1.0", False), ("unknown", False)],
)  # fmt: skip
def test_versions_compare_as_numbers(version, expected):
    assert is_older(version, (0, 4, 35)) == expected


def test_the_extras_and_the_oldest_tests_name_the_same_versions():
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8")
    for package in ("numpy", "torch", "jax"):
        floor = re.search(rf'"{package}>=([\d.]+)"', project)[1]
        assert f"=={floor}" in FACTS[package]["oldest"][0]
        if package in OLDEST:
            assert floor == ".".join(map(str, OLDEST[package][1]))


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
@pytest.mark.parametrize("module", ["_padding.door", "_adapters.numpy", "_containers.masks"])
def test_a_fork_while_another_thread_makes_its_first_call(module):
    python(FORK_DURING_AN_IMPORT.format(module=f"anypad.{module}"))
