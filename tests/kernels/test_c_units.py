"""The C kernel is ordinary translation units, and those that do the work know nothing of Python."""

import ctypes
import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "src/anypad/_kernels/c"
COMPILER = shutil.which("cc")


def compiled(*arguments):
    return subprocess.run([COMPILER, *arguments], capture_output=True, text=True)


@pytest.mark.skipif(COMPILER is None, reason="it needs a C compiler")
def test_the_working_units_compile_without_python():
    units = sorted(FOLDER.glob("*.c"))
    assert {"plan", "pad", "fold", "borders", "formula", "filter", "threads"} <= {
        unit.stem for unit in units
    }
    checked = compiled("-fsyntax-only", "-Werror=implicit-function-declaration", *units)
    assert checked.returncode == 0, checked.stderr
    # A compiler may find Python's headers with no option, so the list of headers is read too.
    headers = compiled("-M", *units).stdout
    assert "basics.h" in headers
    assert "Python.h" not in headers


def test_no_file_includes_a_unit():
    included = {}
    for path in FOLDER.rglob("*.[ch]"):
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE):
            included[name] = path.name
    assert "Python.h" in included
    assert {name: user for name, user in included.items() if not name.endswith(".h")} == {}


def test_the_library_exports_none_of_its_own_functions():
    library = ctypes.CDLL(import_module("anypad._kernels._host").__file__)
    declared = set()
    for header in FOLDER.rglob("*.h"):
        declared.update(re.findall(r"^\w+ \*?(\w+)\(", header.read_text(), re.MULTILINE))
    assert {"make_plan", "bind_request"} <= declared
    assert hasattr(library, "PyInit__host")
    assert [name for name in declared if hasattr(library, name)] == []
