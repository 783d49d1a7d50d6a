"""Every example runs, and the manual's lists are whole."""

import doctest
import re
import runpy
from importlib import import_module

import pytest

import anypad
from backends import FACTS

from ..documents import PAGES, ROOT, code_blocks

MODULES = ["", ".nn", *sorted({f".{home}" for home in anypad._HOMES.values()})]


def run_session(text, names, title):
    test = doctest.DocTestParser().get_doctest(text, names, title, title, 0)
    assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
    names.update(test.globs)
    return len(test.examples)


@pytest.mark.filterwarnings("ignore:.*torch.jit.* deprecated")
@pytest.mark.filterwarnings("ignore:invalid escape sequence")  # in torchao's source
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page):
    names = {"__name__": "__main__"}
    for language, text in code_blocks(page):
        if language == "python":
            exec(text, names)
        else:
            assert run_session(text, names, page.name)


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    module = import_module(f"anypad{name}")
    own = [v for k, v in vars(module).items() if k[0] != "_" and name and callable(v)]
    texts = [v.__doc__ or "" for v in own if v.__module__ in (module.__name__, "anypad")]
    assert sum(run_session(text, dict(vars(module)), name) for text in [module.__doc__, *texts])


@pytest.mark.parametrize(
    "name", ["heat_equation", "heat_on_a_mesh", "globe", "tiled_inference", "periodic_network",
             "streaming", "cubed_sphere"]
)  # fmt: skip
def test_examples(name):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")


def test_the_table_of_modes():
    rows = re.findall(r"(?m)^\| `(\w+)`(, odd)? \| `(.*?)`", (ROOT / "docs/modes.md").read_text())
    assert len(rows) == 14
    for mode, odd, cells in rows:
        result = anypad.pad([1, 2, 5], 2, mode, **({"reflect_type": "odd"} if odd else {}))
        assert result.tolist() == [int(cell) for cell in re.findall(r"-?\d+", cells)]


def test_the_manual_names_the_versions_that_are_tested():
    page = (ROOT / "docs/backends.md").read_text(encoding="utf-8")
    for facts in FACTS.values():
        row = re.search(rf"(?m)^\| {facts['title']} \|.*", page)[0]
        for requirement in [*facts["oldest"][:1], facts["pinned"][0]]:
            assert requirement.partition("==")[2] in row


def test_the_reference_has_every_public_name():
    pages = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    documented = re.findall(r"(?m)^::: anypad\.(\w+)", pages)
    assert sorted(documented) == sorted([*anypad.__all__, "nn"])


def test_the_command_line(capsys):
    assert import_module("anypad.__main__").main() == 0
    assert "C extension: active" in capsys.readouterr().out
