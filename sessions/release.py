"""The checks of what is published."""

import re
import shutil
from pathlib import Path
from zipfile import ZipFile

import nox

from .common import CONDA, MYPY, ROOT, pinned

AUDITORS = ["twine==7.0.0", "auditwheel==6.8.2", "patchelf", "abi3audit==0.0.26"]


def audit(session, wheel, folder):
    """The wheel keeps to the limited API of its tag, and needs no library that Linux may lack."""
    session.run("abi3audit", "--strict", "--summary", wheel)
    session.run("auditwheel", "repair", "--wheel-dir", folder, wheel)
    (repaired,) = folder.glob("*manylinux*.whl")
    with ZipFile(repaired) as archive:
        bundled = [name for name in archive.namelist() if name.startswith("anypad.libs/")]
    if bundled:
        session.error(f"the kernel links to {bundled}")


def test_as_a_release_does(session, sdist, folder):
    """Run cibuildwheel's commands on the installed wheel, with the tests that the sdist holds."""
    shutil.unpack_archive(sdist, folder)
    (project,) = folder.iterdir()
    settings = nox.project.load_toml(project / "pyproject.toml")["tool"]["cibuildwheel"]
    session.install(*settings["test-requires"])
    with session.chdir(project):
        for command in settings["test-command"]:
            session.run(*command.split())


@nox.session(reuse_venv=False)
def package(session):
    """Build the sdist and both wheels into dist/, audit them, and use each from elsewhere."""
    dist, elsewhere = ROOT / "dist", Path(session.create_tmp()).resolve()
    shutil.rmtree(dist, ignore_errors=True)
    session.install(*AUDITORS, "build", MYPY, "pyright[nodejs]", *pinned("numpy"))
    session.run("python", "-m", "build", "--outdir", dist, silent=True)
    (sdist,) = dist.glob("*.tar.gz")
    pure = ["pip", "wheel", "--no-deps", "--no-cache-dir", "-w", dist, sdist]
    session.run(*pure, env={"ANYPAD_PURE": "1"}, silent=True)
    (abi3,), (plain,) = dist.glob("*-cp311-abi3-*.whl"), dist.glob("*-py3-none-any.whl")
    audit(session, abi3, elsewhere / "repaired")
    session.run("twine", "check", "--strict", sdist, abi3, plain)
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
    test_as_a_release_does(session, sdist, elsewhere / "source")
    program = shutil.copy(ROOT / "tests/project/typed_user.py", elsewhere)
    session.run("mypy", "--strict", "--config-file=", program)
    session.run("pyright", program)
    session.install(*pinned("torch"))
    session.run("pip", "uninstall", "-y", "numpy", silent=True)
    session.run("python", "-I", check, "torch", "kernel")


@nox.session(venv_backend="none")
def tag(session):
    """Check a release's tag, and point the README's links at it: `-- TAG REPOSITORY_URL`.

    It rewrites README.md, because PyPI shows that page without the files that it links to.
    """
    if len(session.posargs) != 2:
        session.error("give the tag and the repository's URL")
    name, repository = session.posargs
    source = (ROOT / "src/anypad/__init__.py").read_text(encoding="utf-8")
    version = re.search(r'^__version__ = "(.+)"', source, re.MULTILINE)[1]
    if name != f"v{version}":
        session.error(f"the tag is {name}, but for this version it must be v{version}")
    if f"\n## {version}\n" not in (ROOT / "docs/changelog.md").read_text(encoding="utf-8"):
        session.error(f"docs/changelog.md has no section for {version}")

    readme = ROOT / "README.md"
    text = readme.read_text(encoding="utf-8")
    if "git+URL@COMMIT" in text:
        session.error("README.md still says that anypad is not on PyPI; see CONTRIBUTING.md")
    text = re.sub(r"\]\((?!https?:)([^)]+\.png)\)", rf"]({repository}/raw/{name}/\1)", text)
    text = re.sub(r"\]\((?!https?:|#)([^)]+)\)", rf"]({repository}/blob/{name}/\1)", text)
    readme.write_text(text, encoding="utf-8")


@nox.session(**CONDA)
def workflows(session):
    """actionlint on GitHub's workflows, and shellcheck on the scripts in them."""
    session.conda_install("actionlint", "shellcheck", channel="conda-forge")
    session.run("actionlint")
