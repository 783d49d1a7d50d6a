"""What anypad takes from behind PyTorch's public interface, and the threads that it borrows."""

import ast
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.fx.experimental import symbolic_shapes

import anypad
from anypad._adapters.torch import private as torch_private
from anypad._adapters.tracing import fx_may_be_tracing
from backends.torch import ONE_GRAPH

PACKAGE = Path(anypad.__file__).parent
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only there are threads borrowed")


def python(code, **environment):
    command, env = [sys.executable, "-c", code], {**os.environ, **environment}
    subprocess.run(command, check=True, timeout=120, env=env)


def test_private_names_are_in_one_place():
    adapters = [path for path in PACKAGE.glob("_adapters/torch/*.py") if "dtensor" not in path.name]
    others = [
        "_padding/torchscript.py",
        "nn/_scripted.py",
        "_padding/fx.py",
        "_filters/libraries/torch.py",
    ]
    assert len(adapters) > 5
    for path in [*adapters, *[PACKAGE / name for name in others]]:
        if path.name in ("private.py", "cuda_driver.py", "openmp.py"):  # Two of them use ctypes.
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            name = node.attr if isinstance(node, ast.Attribute) else ""
            assert not name.startswith("_") or name.endswith("__"), (path.name, name)
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = ".".join([node.module, *[alias.name for alias in node.names]])
                assert "._" not in names and "experimental" not in names, path.name


WITHOUT_EACH = """
import sys, numpy as np, torch
from importlib import reload
from torch.fx.experimental import symbolic_shapes
import anypad
from anypad._adapters.torch import adapter, memory as torch_memory, private as torch_private
from anypad._engine.cache import INDEX, REQUESTS

class Tagged(torch.Tensor):
    pass

def check():
    host = np.arange(12.0).reshape(3, 4)
    expected, x = np.pad(host, 2, "reflect"), torch.tensor(host, requires_grad=True)
    for one in (x.detach(), x, x.detach().as_subclass(Tagged)):
        for _ in range(2):
            result = anypad.pad(one, 2, "reflect")
            assert type(result) is type(one) and result.tolist() == expected.tolist()
    with torch.device("cpu"):
        anypad.pad(x, 2, "reflect").sum().backward()
    assert x.grad.tolist() == anypad.pad_adjoint(expected * 0 + 1, 2, "reflect").tolist()
    assert torch.vmap(lambda row: anypad.pad(row, 1))(x).shape == (3, 6)

find, asked = torch_private._find, set()
def start(gone):
    def without(module, name, otherwise):
        asked.add(name)
        return otherwise if name == gone else find(module, name, otherwise)
    torch_private._find = without
    reload(torch_memory)
    adapter.TorchAdapter.memory = torch_memory.TorchMemory()
    REQUESTS.clear()
    INDEX.clear()
    check()

start(None)
assert len(asked) >= 10
for name in sorted(asked):
    start(name)

for name in ("guard_or_false", "statically_known_true", "has_static_value"):
    vars(symbolic_shapes).pop(name, None)
assert [torch_private.guard(b) for b in (True, False)] == [True, False]
assert torch_private.has_static_value(3)
"""


def test_each_private_name_may_be_gone():
    python(WITHOUT_EACH)


BORROWING = """
import os, torch
def threads():
    return set(os.listdir("/proc/self/task"))
def pad():
    import anypad
    x = torch.arange(9 * 500 * 500.0).reshape(9, 500, 500)
    return anypad.pad(x, {2: 1}, "wrap").numpy()[:, :, 1:-1].tobytes() == x.numpy().tobytes()
"""


@on_linux
@pytest.mark.full
def test_a_large_team_keeps_its_threads():
    steps = "torch.set_num_threads(70); torch.ones(1 << 23).sin(); before = threads()"
    python(f"{BORROWING}\n{steps}\nassert pad(); torch.ones(1 << 23); assert threads() == before")


@on_linux
def test_a_fork_before_the_first_pad_is_noticed():
    python(
        f"{BORROWING}\nimport signal\n"
        "torch.set_num_threads(3)\n"
        "x = torch.ones(9, 500, 500).sin()\n"
        "if os.fork() == 0:\n"
        "    signal.alarm(30)\n"
        "    import anypad\n"
        "    os._exit(anypad.pad(x, 1, 'wrap').shape != (11, 502, 502))\n"
        "assert os.wait()[1] == 0"
    )


# A second runtime, which runs each parallel loop on the calling thread and counts it.
RUNTIME = """
int loops;
void GOMP_parallel(void (*work)(void *), void *job, unsigned n, unsigned f) { loops++; work(job); }
int omp_get_thread_num(void) { return 0; }
int omp_get_num_threads(void) { return 1; }
"""


@on_linux
@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
@pytest.mark.full
def test_a_preloaded_runtime_is_the_one_that_lends(tmp_path):
    library = str(tmp_path / "runtime.so")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=RUNTIME, text=True, check=True)
    python(
        "import ctypes, torch, anypad\n"
        "loops = ctypes.c_int.in_dll(ctypes.CDLL(None), 'loops')\n"
        "torch.set_num_threads(3)\n"
        "x = torch.ones(9, 500, 500)\n"
        "before = loops.value\n"
        "result = anypad.pad(x, 1, 'wrap')\n"
        "assert loops.value == before + 1 and result.numpy().min() == 1",
        LD_PRELOAD=library,
    )


def test_no_private_name_is_missing_from_this_release(monkeypatch):
    """`nox -s newest` runs this on the newest one. A name that is gone makes calls slower."""
    missing, find = [], torch_private._find

    def noting(module, name, otherwise):
        missing.extend([] if hasattr(sys.modules.get(module), name) else [name])
        return find(module, name, otherwise)

    monkeypatch.setattr(torch_private, "_find", noting)
    internals, x = torch_private.Internals(torch), torch.ones(3, requires_grad=True)
    first = torch_private.next_node_number()
    earlier, later = x * 2, x * 3
    assert not torch_private.is_recorded_since(earlier.grad_fn, first + 1)
    assert torch_private.is_recorded_since(later.grad_fn, first + 1)
    torch_private.assume(True)
    assert not fx_may_be_tracing()
    assert (internals.dual_level(), internals.is_zero_tensor(x)) == (-1, False)
    assert torch_private.base_of(x[1:]) is x
    assert inspect.isbuiltin(torch_private.direct_apply(Identity))
    assert hasattr(torch.ops.aten, "_unsafe_index")
    if ONE_GRAPH:
        assert not torch_private.is_exporting()
        size = torch.sym_max(symbolic_shapes.ShapeEnv().create_unbacked_symint(), 0)
        assert torch_private.holds_at_any_size(size)
        assert torch_private.is_never_negative(size)
        for name in ("guard_or_false", "statically_known_true", "has_static_value"):
            assert hasattr(symbolic_shapes, name)
    absent = set() if torch.version.cuda else {"_cuda_getCurrentRawStream"}
    if not ONE_GRAPH:
        absent.add("_top_saved_tensors_default_hooks")
    if torch.__version__ < "2.5":
        absent.add("_empty_strided_cpu")
    if torch.__version__ >= "2.15":
        absent.add("_is_exporting_flag")  # The public function has taken its place.
    assert set(missing) <= absent


class Identity(torch.autograd.Function):
    pass
