"""The manual's recipe for vendoring gives a copy that works, under another name."""

import re
import shutil
import subprocess
import sys

import pytest

from ..documents import ROOT

PAGE = (ROOT / "docs/vendoring.md").read_text(encoding="utf-8")
CORE = """
import pickle, pydoc, numpy as np
from mylib._anypad._kernels import host
from mylib._anypad._kernels.cuda import launch

assert host.kernel is None and "__global__" in launch.source_text(())
assert not hasattr(anypad, "conv") and "pad_to" in pydoc.render_doc(anypad)
x = np.array([1.0, 2.0])
rule = pickle.loads(pickle.dumps(anypad.Constant(7)))
assert anypad.pad(x, 1, (rule, "wrap")).tolist() == [7, 1, 2, 1]
assert anypad.pad(np.ma.masked_equal(x, 1), (0, 1), "wrap").tolist() == [None, 2, None]
assert anypad.pad_to(x, 3, "mean").tolist() == [1, 2, 1.5]
assert anypad.window(x, (-1, 1), anypad.Dirichlet()).tolist() == [-1, 1]
assert anypad.fill_halo(np.array([0, 5, 0]), 1, "edge").tolist() == [5, 5, 5]
assert anypad.pad_adjoint([1, 2, 3], 1, "edge").tolist() == [6]
assert anypad.unpad(x, anypad.widths.causal(2)).tolist() == [2]
assert anypad.compat.torch_pad([1], (1, 0)).tolist() == [0, 1]
"""
BESIDE_THE_INSTALLED = """
import anypad as installed, jax, torch

for copy in (installed, anypad):
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    padded = torch.compile(lambda x: copy.pad(x, (0, 3), "wrap"), backend="eager", fullgraph=True)
    (padded(x).sum() + copy.pad(x, (1, 0), "edge").sum()).backward()
    assert x.grad.tolist() == [5, 3]
    ghost = lambda rule: copy.pad(jax.numpy.ones(2), 1, rule)[0]
    assert jax.grad(ghost)(copy.Dirichlet(3)).value == 2
"""
# A call for each row of the table of further folders, by the row's first name.
FEATURES = {
    "correlate": "assert anypad.stencil(lambda p: p[2:], anypad.correlate([1.0], [2]), 1)[0] == 0",
    "pad_stack": "assert anypad.repad(anypad.pad_stack([[1], [2, 3]]), [1, 1]).sum() == 3",
    "patches": "assert anypad.stitch(anypad.patches([1.0, 2.0], [1], 1), [0], (1,))[0] == 2",
    "convert": "import torch\nfrom mylib._anypad import nn\n"
    "layer = nn.convert(nn.Conv1d(1, 1, 3, padding=1), 'wrap')\n"
    "assert layer(torch.ones(1, 1, 4)).std() < 1e-6",
}


@pytest.fixture
def project(tmp_path):
    """A folder with a clone, and a library into which the recipe has copied the core."""
    built = shutil.ignore_patterns("_host.*", "__pycache__")
    shutil.copytree(ROOT / "src/anypad", tmp_path / "anypad/src/anypad", ignore=built)
    shutil.copy(ROOT / "LICENSE", tmp_path / "anypad")
    (tmp_path / "mylib").mkdir()
    recipe = re.search(r"(?s)```sh\n(.*?)```", PAGE)[1]
    subprocess.run(["sh", "-ec", recipe], cwd=tmp_path, check=True)
    (tmp_path / "anypad").rename(tmp_path / "clone")  # It must not pass for a package.
    return tmp_path


def run(project, code, without=("anypad",)):
    blocked = f"import sys; sys.modules.update(dict.fromkeys({without}))"
    example = re.search(r"(?s)```py\n(.*?)```", PAGE)[1]
    subprocess.run([sys.executable, "-c", f"{blocked}\n{example}\n{code}"], cwd=project, check=True)


def test_the_core_needs_nothing_else(project):
    run(project, CORE, without=("anypad", "array_api_compat"))


@pytest.mark.full
def test_a_copy_works_beside_the_installed_package(project):
    run(project, BESIDE_THE_INSTALLED, without=())


@pytest.mark.parametrize(
    "name", [*[*FEATURES][:3], pytest.param("convert", marks=pytest.mark.full)]
)
def test_a_feature_needs_only_the_folders_that_are_listed(project, name):
    folders = re.search(rf"(?m)^\|[^|]*`{name}`[^|]*\|(.*)\|$", PAGE)[1]
    for folder in re.findall(r"`(\w+)`", folders):
        shutil.copytree(project / "clone/src/anypad" / folder, project / "mylib/_anypad" / folder)
    run(project, FEATURES[name])
