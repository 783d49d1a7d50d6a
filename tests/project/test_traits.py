"""An executor asks a mode for a trait, and never tests which mode it is."""

import ast
from collections.abc import Mapping
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType, UnionType
from typing import get_args

import pytest

import anypad
from anypad._core.mode import Mode
from anypad._modes import NAMES, all_named, find_mode, named

PACKAGE = Path(anypad.__file__).parent
FOLDERS = ["_engine", "_kernels", "_filters", "_batches", "_boxes", "_patches"]
FILES = sorted(path for folder in FOLDERS for path in (PACKAGE / folder).rglob("*.py"))
FILES.remove(PACKAGE / "_filters/stand_in.py")  # Its "maximum" is the libraries' function.


def subclasses(kind):
    return [one for child in kind.__subclasses__() for one in (child, *subclasses(child))]


def words_for_modes():
    """Each string that tells a mode: its name, its label, or the name of its class."""
    for path in (PACKAGE / "_modes").glob("[!_]*.py"):
        import_module(f"anypad._modes.{path.stem}")
    ours = [kind for kind in subclasses(Mode) if kind.__module__.startswith("anypad.")]
    labels = [mode.label for mode in all_named().values()]
    return {*NAMES, *labels, *[kind.__name__ for kind in ours]}


WORDS = words_for_modes()
# Calls whose result holds a mode if an argument does. Any other call merely uses its arguments.
CONVERTERS = {
    "tuple", "list", "set", "frozenset", "dict", "sorted", "zip", "enumerate", "type", "id", "str",
    "repr", "hash", "fromkeys", "get_args", named.__name__, find_mode.__name__,
}  # fmt: skip
# Calls that compare their arguments, with each other or with the object whose method they are.
COMPARERS = {
    "isinstance", "issubclass", "eq", "ne", "is_", "is_not", "contains", "__eq__", "__ne__",
    "__contains__", "startswith", "endswith", "index", "count", "get", "pop", "setdefault",
    "fromkeys", "isdisjoint", "issubset", "issuperset", "intersection",
}  # fmt: skip
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def is_or_holds_a_mode(value):
    if isinstance(value, str):
        return value in WORDS
    if isinstance(value, Mapping):
        return any(map(is_or_holds_a_mode, value.items()))
    if isinstance(value, (tuple, list, set, frozenset)):
        return any(map(is_or_holds_a_mode, value))
    if isinstance(value, UnionType):
        return is_or_holds_a_mode(get_args(value))
    if isinstance(value, type):
        return value is not Mode and Mode in value.__mro__
    return isinstance(value, Mode)


def called(call):
    """The last name of a call's function."""
    return getattr(call.func, "id", None) or getattr(call.func, "attr", None)


def within(scope):
    """The nodes of a module or a function, less the insides of the functions that it defines."""
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, FUNCTIONS):
            yield from within(node)


class Source:
    """One module's syntax tree, and what its imports from anypad stand for."""

    def __init__(self, text, package):
        self.tree = ast.parse(text)
        self.imports = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), package)
                self.imports.update(
                    {one.asname or one.name: (module, one.name) for one in node.names}
                )

    def imported(self, node):
        """The object that a name stands for, if it is imported, or is part of one that is."""
        if isinstance(node, ast.Attribute):
            owner = self.imported(node.value)
            return (
                getattr(owner, node.attr, None) if isinstance(owner, (ModuleType, type)) else None
            )
        if not isinstance(node, ast.Name) or node.id not in self.imports:
            return None
        module, name = self.imports[node.id]
        try:
            owner = import_module(module)
            return (
                getattr(owner, name) if hasattr(owner, name) else import_module(f"{module}.{name}")
            )
        except ImportError:  # It is the code for an array library that is not installed.
            return None

    def holds(self, node, names):
        """Whether an expression is or holds a mode, its class or its name. The `names` do."""
        if isinstance(node, ast.Constant):
            return is_or_holds_a_mode(node.value)
        if isinstance(node, ast.Name):
            return node.id in names or is_or_holds_a_mode(self.imported(node))
        if isinstance(node, ast.Attribute):
            is_ours = node.attr in names and getattr(node.value, "id", None) in ("self", "cls")
            is_imported = is_or_holds_a_mode(self.imported(node))
            return is_ours or is_imported or self.holds(node.value, names)
        if isinstance(node, ast.Call):
            owner = getattr(node.func, "value", None)
            if called(node) == "split" and isinstance(owner, ast.Constant):
                return is_or_holds_a_mode(owner.value.replace(",", " ").split())
            arguments = node.args if called(node) in CONVERTERS else []
            return any(self.holds(part, names) for part in (node.func, *arguments))
        if isinstance(node, (ast.Compare, ast.Lambda)):
            return False
        return any(self.holds(child, names) for child in ast.iter_child_nodes(node))

    def names_in(self, scope, outer):
        """The variables that hold a mode in a scope, given those that do around it."""
        names = set(outer)
        bindings = []
        if isinstance(scope, FUNCTIONS):
            given = scope.args
            positional = [*given.posonlyargs, *given.args]
            names -= {one.arg for one in (*positional, *given.kwonlyargs)}
            defaults = [
                *zip(reversed(positional), reversed(given.defaults), strict=False),
                *zip(given.kwonlyargs, given.kw_defaults, strict=True),
            ]
            for parameter, default in defaults:
                # A parameter whose default is one name is the caller's mode, and may be any.
                if default is not None and not isinstance(default, ast.Constant):
                    bindings.append((ast.Name(parameter.arg), default))
        for node in within(scope):
            if isinstance(node, ast.Assign):
                bindings += [(target, node.value) for target in node.targets]
            elif isinstance(node, (ast.AnnAssign, ast.AugAssign, ast.NamedExpr)) and node.value:
                bindings.append((node.target, node.value))
            elif isinstance(node, (ast.For, ast.comprehension)):
                bindings.append((node.target, node.iter))
        while True:
            targets = [target for target, value in bindings if self.holds(value, names)]
            parts = [part for target in targets for part in ast.walk(target)]
            found = {part.id for part in parts if isinstance(part, ast.Name)}
            if found <= names:
                return names
            names |= found

    def lines_in(self, scope, outer=()):
        """The line of each test of a mode."""
        names = self.names_in(scope, outer)
        for node in within(scope):
            if isinstance(node, FUNCTIONS):
                yield from self.lines_in(node, names)
            elif any(self.holds(part, names) for part in compared_by(node)):
                yield node.lineno


def compared_by(node):
    """The expressions that a node compares, matches or uses as keys."""
    if isinstance(node, ast.Compare):
        operands = [node.left, *node.comparators]
        is_against_none = any(getattr(one, "value", ...) is None for one in operands)
        return [] if is_against_none else operands
    if isinstance(node, ast.MatchValue):
        return [node.value]
    if isinstance(node, ast.MatchClass):
        return [node.cls]
    if isinstance(node, ast.MatchMapping):
        return node.keys
    if isinstance(node, ast.Dict):
        return [key for key in node.keys if key is not None]
    if isinstance(node, ast.DictComp):
        return [node.key]
    if isinstance(node, ast.Subscript):
        return [node.value, node.slice] if is_a_look_up(node) else []
    if isinstance(node, ast.Call) and called(node) == "dict":
        return [*node.args, *[ast.Constant(keyword.arg) for keyword in node.keywords]]
    if isinstance(node, ast.Call) and called(node) in COMPARERS:
        is_keyed = called(node) in ("get", "pop", "setdefault", "fromkeys")  # Then comes a value.
        return [node.func, *(node.args[:1] if is_keyed else node.args)]
    return []


def is_a_look_up(subscript):
    """Whether it is more than a type, such as `list[Fill]`."""
    generics = ("list", "tuple", "dict", "set", "type", "Literal", "Sequence", "Callable")
    return getattr(subscript.value, "id", None) not in generics


def lines_that_test_a_mode(text, package="anypad._engine"):
    source = Source(text, package)
    return sorted(set(source.lines_in(source.tree)))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(PACKAGE).as_posix())
def test_no_executor_tests_which_mode_it_has(path, no_caches):
    text = path.read_text(encoding="utf-8")
    package = ".".join(["anypad", *path.relative_to(PACKAGE).parts[:-1]])
    lines = text.splitlines()
    found = [f"{n}: {lines[n - 1].strip()}" for n in lines_that_test_a_mode(text, package)]
    assert not found, "ask for a trait of `Mode` instead:\n" + "\n".join(found)


IMPORTS = """\
from .. import _modes
from .._core.mode import Mode
from .._modes import FILL_NAMES, ONLY_COPYING, copying, name_of, named
from .._modes.copying import EDGE, WRAP, WRAP as RING, Copying, Fill
from .._modes.statistics import Mean
"""
TESTS_OF_A_MODE = [
    "isinstance(mode, Copying)",
    "isinstance(mode, (int, Mean))",
    "isinstance(mode, Copying | Fill)",
    "isinstance(mode, copying.Fill)",
    "isinstance(mode, type(EDGE))",
    "issubclass(type(mode), Fill)",
    "type(mode) is Fill",
    "type(mode).__name__ == 'Fill'",
    "mode == WRAP",
    "RING != mode",
    "mode is EDGE",
    "mode is not _modes.copying.EDGE",
    "mode in (EDGE, WRAP)",
    "mode in ONLY_COPYING.values()",
    "mode == named('edge')",
    "mode.label == EDGE.label",
    "mode.label == \"mode 'edge'\"",
    "mode.label.startswith(\"mode 'edge'\")",
    "name_of(mode) == 'wrap'",
    "name in ('edge', 'wrap')",
    "name not in {'edge', 'wrap'}",
    "name in 'edge wrap'.split()",
    "name in FILL_NAMES",
    "name in _modes.NAMES[:2]",
    "operator.eq(mode, WRAP)",
    "[EDGE, WRAP].index(mode)",
    "any(mode is one for one in (EDGE, WRAP))",
    "{EDGE: 1}[mode]",
    "{'wrap': 1}.get(name)",
    "dict(edge=1)",
    "dict.fromkeys(FILL_NAMES, 1)",
    "{name: 1 for name in FILL_NAMES}",
    "table[WRAP]",
    "ONLY_COPYING[name]",
    "CHEAP = ('edge', 'wrap')\ndef f(name):\n    return name in CHEAP",
    "CHEAP = frozenset(['edge'])\nALSO = CHEAP | {'x'}\nname in ALSO",
    "KINDS: tuple = (Copying, Fill)\nisinstance(mode, KINDS)",
    "CYCLES = [(WRAP, 0)]\nfor one, margin in CYCLES:\n    mode is one",
    "def f(mode):\n    ring = WRAP\n    return mode == ring",
    "def f(mode, wanted=EDGE):\n    return mode == wanted",
    "def f(mode):\n    from .._modes.mirrored import REFLECT\n    return mode == REFLECT",
    "class A:\n    CHEAP = ('edge',)\n    def f(self, name):\n        return name in self.CHEAP",
    "f = lambda mode: mode == WRAP",
    "match mode:\n    case Copying(): pass",
    "match mode:\n    case copying.EDGE: pass",
    "match name:\n    case 'x' | 'wrap': pass",
]
USES_OF_A_MODE = [
    "mode.copies_cells and not mode.wraps",
    "isinstance(mode, Mode)",
    "mode == first.mode",
    "Span(0, size, side, 0, n, n, EDGE, None)",
    "spans = [Span(0, 1, 0, 0, 1, 1, EDGE, None)]\nspans[0] == other",
    "pad(x, 1, 'constant').shape == shape",
    "{'mode': 'constant'}",
    "options.get('mode', 'constant')",
    "def f(mode='constant'):\n    return type(mode) is str",
    "def f():\n    mode = 'constant'\ndef g(mode, other):\n    return mode == other",
    "fills: list[Fill] = []",
    "task in ('pad', 'window')",
]


@pytest.mark.parametrize("sample", TESTS_OF_A_MODE)
def test_each_spelling_of_a_test_is_found(sample):
    text = IMPORTS + sample
    assert lines_that_test_a_mode(text) == [len(text.splitlines())]


@pytest.mark.parametrize("sample", USES_OF_A_MODE)
def test_to_use_a_mode_is_not_to_test_it(sample):
    assert lines_that_test_a_mode(IMPORTS + sample) == []
