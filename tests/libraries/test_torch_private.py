"""What anypad takes from behind PyTorch's public interface, and the threads that it borrows."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import anypad

PACKAGE = Path(anypad.__file__).parent
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only there are threads borrowed")


def python(code, **environment):
    command, env = [sys.executable, "-c", code], {**os.environ, **environment}
    subprocess.run(command, check=True, timeout=120, env=env)


def test_private_names_are_in_one_place():
    paths = [*PACKAGE.glob("_adapters/torch*.py"), PACKAGE / "_torchscript.py", PACKAGE / "_fx.py"]
    for path in [path for path in paths if path.name != "torch_private.py"]:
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
from anypad import _calls
from anypad._adapters import torch as adapter, torch_memory, torch_private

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
    _calls.REQUESTS.clear(), _calls.PLANS.clear(), _calls.SHORTCUTS.clear()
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
